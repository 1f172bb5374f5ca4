# The namespaced targets, the installed tree and the tarball.
#
# The program finds everything relative to itself, so the build folder is given the same shape as an
# installed copy, out of links.
include(CMakePackageConfigHelpers)

set(exported warpcheck)
add_executable(warpcheck::warpcheck ALIAS warpcheck)
foreach(name headers kernels kernels_host gemm suite host_compile host_runtime trace)
  set_target_properties(warpcheck_${name} PROPERTIES EXPORT_NAME ${name})
  list(APPEND exported warpcheck_${name})
endforeach()
add_library(warpcheck::suite ALIAS warpcheck_suite)
set_target_properties(warpcheck_host_runtime warpcheck_trace PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Gives a file or a folder of headers a place under the prefix.
function(_warpcheck_place source destination)
  cmake_path(GET destination PARENT_PATH parent)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${parent})
  file(REAL_PATH ${source} source)
  file(CREATE_LINK ${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
  if(NOT PROJECT_IS_TOP_LEVEL)
    return()
  elseif(IS_DIRECTORY ${source})
    install(DIRECTORY ${source}/ DESTINATION ${destination} ${ARGN})
  else()
    cmake_path(GET destination FILENAME name)
    install(FILES ${source} DESTINATION ${parent} RENAME ${name})
  endif()
endfunction()

# Links from an earlier run go first. One made through a link to a folder would replace a source file.
file(REMOVE_RECURSE ${PROJECT_BINARY_DIR}/include/warpcheck)
file(GLOB public CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} include/warpcheck/*)
foreach(entry IN LISTS public)
  _warpcheck_place(${PROJECT_SOURCE_DIR}/${entry} ${entry})
endforeach()
# Only the public headers are installed: those above, the production kernels' API, and what they
# include. Oracles are templates, so a user's operation needs the rules themselves.
foreach(folder core oracles)
  _warpcheck_place(${PROJECT_SOURCE_DIR}/${folder} include/warpcheck/support/${folder}
    FILES_MATCHING PATTERN *.h PATTERN *.hpp PATTERN operations EXCLUDE PATTERN engine EXCLUDE)
endforeach()
file(GLOB kernel_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/*.hpp)
foreach(name gemm hazards lt_matmul problem selection tiled)
  list(APPEND kernel_headers kernels/gemm/${name}.hpp)
endforeach()
foreach(header IN LISTS kernel_headers)
  _warpcheck_place(${PROJECT_SOURCE_DIR}/${header} include/warpcheck/support/${header})
endforeach()
_warpcheck_place(${PROJECT_SOURCE_DIR}/emulator/include include/warpcheck/host)
# With these two, a user needs neither DLPack nor Boost.
_warpcheck_place(${DLPACK_INCLUDE_DIR}/dlpack/dlpack.h include/warpcheck/support/dlpack/dlpack.h)
get_target_property(context Boost::context LOCATION)
_warpcheck_place(${context} lib/libwarpcheck_context.a)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(TARGETS ${exported} EXPORT warpcheck RUNTIME DESTINATION bin ARCHIVE DESTINATION lib
  INCLUDES DESTINATION include)
install(TARGETS warpcheck_operations warpcheck_subjects warpcheck_subjects_host warpcheck_vendor
  warpcheck_vendor_host LIBRARY DESTINATION lib)
install(DIRECTORY docs examples DESTINATION share/doc/warpcheck)
install(FILES README.md DESTINATION share/doc/warpcheck)

install(EXPORT warpcheck NAMESPACE warpcheck:: FILE Targets.cmake DESTINATION lib/cmake/warpcheck)
# Until 1.0, a minor release may break the interface.
write_basic_package_version_file(warpcheck-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/warpcheck-config.cmake cmake/Plugin.cmake
  ${PROJECT_BINARY_DIR}/warpcheck-config-version.cmake DESTINATION lib/cmake/warpcheck)

set(CPACK_GENERATOR TGZ)
set(package_name warpcheck-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_FILE_NAME ${package_name})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Differential testing of CUDA kernels")
include(CPack)
