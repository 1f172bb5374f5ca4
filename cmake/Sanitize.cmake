# Builds kernels for the host under ASan and UBSan. The preset "sanitize" includes this after
# project(), and any project that makes plug-ins can do the same.
include_guard(GLOBAL)

function(_warpcheck_sanitize_folder folder)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(launcher ${target} CXX_COMPILER_LAUNCHER)
    if(launcher MATCHES "host[_-]compile")
      target_compile_options(${target} PRIVATE -g1 -fsanitize=address,undefined)
    endif()
    # ASan's runtime must be in a program from its start. The harness itself keeps its speed.
    if(type STREQUAL EXECUTABLE OR launcher MATCHES "host[_-]compile")
      target_link_options(${target} PRIVATE -fsanitize=address -fsanitize=undefined)
    endif()
  endforeach()
  get_property(children DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _warpcheck_sanitize_folder(${child})
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL _warpcheck_sanitize_folder ${CMAKE_SOURCE_DIR})
