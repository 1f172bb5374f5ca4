# A simple RMSNorm and its faulty copies: one for each way in which a case can fail.
warpcheck_add_plugin(warpcheck_faulty SOURCES rmsnorm.cu)
