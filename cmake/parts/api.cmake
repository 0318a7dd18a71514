# Each tests/api/NAME_test.c is one cmocka program, which tests/api/run.py starts among its models.
pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
find_package(Python3 COMPONENTS Interpreter)
if(NOT CMOCKA_FOUND OR NOT Python3_FOUND)
  return()
endif()

function(add_api_test name)
  add_executable(api_${name} ${ARGN})
  target_link_libraries(api_${name} PRIVATE firth_core PkgConfig::CMOCKA)
  add_test(NAME api/${name} COMMAND Python3::Interpreter tests/api/run.py $<TARGET_FILE:api_${name}>
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(api/${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endfunction()

add_api_test(streams tests/api/streams_test.c)
add_api_test(memory tests/api/memory_test.c)
if(FIRTH_SANITIZE)
  return()
endif()

add_api_test(gpu tests/gpu/api_test.c)
set(pocl /etc/OpenCL/vendors/pocl.icd)
set_tests_properties(api/gpu PROPERTIES
  ENVIRONMENT "OCL_ICD_VENDORS=${pocl};POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache")
if(NOT EXISTS ${pocl})
  set_tests_properties(api/gpu PROPERTIES DISABLED ON)
endif()

# The sanitizers' frames would not fit its small stacks.
add_library(api_plugin MODULE tests/api/plugin.c)
target_link_libraries(api_plugin PRIVATE firth_core)
add_api_test(hosts tests/api/hosts_test.c)
add_dependencies(api_hosts api_plugin)
target_compile_definitions(api_hosts PRIVATE PLUGIN="$<TARGET_FILE:api_plugin>")

# The files that threads meet in are built again, and take the place of the library's.
set(shared_by_threads api call compiler_thread heap program_call session signal stream waiting
                      workspace)
list(TRANSFORM shared_by_threads REPLACE "(.+)" "src/run/\\1.c")
add_api_test(races tests/api/streams_test.c ${shared_by_threads})
target_compile_options(api_races PRIVATE -fsanitize=thread)
target_link_options(api_races PRIVATE -fsanitize=thread)
