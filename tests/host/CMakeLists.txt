warpcheck_add_plugin(host_test_plugin SOURCES plugin.cu)
