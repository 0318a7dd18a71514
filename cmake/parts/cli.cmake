# The program, and the tests that drive it.
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
find_package(Threads REQUIRED)
target_link_libraries(firth_core PUBLIC PkgConfig::XXHASH Threads::Threads ${CMAKE_DL_LIBS})
# The cache knows a build of Firth by this note.
target_link_options(firth_core PUBLIC LINKER:--build-id)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/mpi/")
add_executable(firth ${cli_sources})
target_link_libraries(firth PRIVATE firth_core PkgConfig::JANSSON)
# Taking the whole library also reports a name that is defined twice, which an archive would hide.
target_link_options(firth PRIVATE
                    LINKER:--whole-archive,$<TARGET_FILE:firth_core>,--no-whole-archive)
# For watched code: src/watch/hooks.h.
target_link_options(firth PRIVATE LINKER:--export-dynamic-symbol=firth_hook_*)

find_package(Python3 COMPONENTS Interpreter)
function(add_program_test name)
  add_test(NAME ${name} COMMAND Python3::Interpreter ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT FIRTH=$<TARGET_FILE:firth> TIMEOUT 600)
  # A test counts as skipped if any of its cases is.
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "\nOK \\(skipped=")
endfunction()

if(Python3_FOUND)
  # Each tests/kernels/**/NAME.c and tests/cli/NAME_test.py is one test, found without registration.
  file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/kernels/*.c)
  if(FIRTH_SANITIZE)
    set(kernel_checks --compiled)
  endif()
  foreach(kernel IN LISTS kernels)
    string(REGEX REPLACE "^tests/(.*)\\.c$" "\\1" name ${kernel})
    add_program_test(${name} tests/run_kernel.py ${kernel} ${kernel_checks})
  endforeach()

  file(GLOB cli_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/cli/*_test.py)
  foreach(test IN LISTS cli_tests)
    string(REGEX REPLACE "^tests/(.*)_test\\.py$" "\\1" name ${test})
    add_program_test(${name} ${test})
  endforeach()
endif()
