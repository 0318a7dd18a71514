# Each tests/dfg/NAME_test.py is one test, found without registration. It counts as skipped if any
# of its cases is. The test of the Python package is in python.cmake.
if(Python3_FOUND)
  file(GLOB network_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/dfg/*_test.py)
  list(REMOVE_ITEM network_tests tests/dfg/package_test.py)
  if(FIRTH_SANITIZE)
    # It builds programs with a sanitizer of its own.
    list(REMOVE_ITEM network_tests tests/dfg/thread_sanitizer_test.py)
  endif()
  foreach(test IN LISTS network_tests)
    string(REGEX REPLACE "^tests/(.*)_test\\.py$" "\\1" name ${test})
    add_program_test(${name} ${test} --verbose)
  endforeach()
endif()
