add_library(warpcheck_reports STATIC json.cpp junit.cpp list.cpp terminal.cpp)
target_link_libraries(warpcheck_reports PUBLIC warpcheck_properties PRIVATE ${PUGIXML_LIBRARY})
target_include_directories(warpcheck_reports SYSTEM PRIVATE ${PUGIXML_INCLUDE_DIR})

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/html/CMakeLists.txt)
  add_subdirectory(html)
endif()
