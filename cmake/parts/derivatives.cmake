# Each tests/diff/NAME_test.py is one test, found without registration. Those that use the Python
# package are in python.cmake.
if(Python3_FOUND)
  file(GLOB derivative_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/diff/*_test.py)
  list(FILTER derivative_tests EXCLUDE REGEX "/(package|operators|models)_test")
  foreach(test IN LISTS derivative_tests)
    string(REGEX REPLACE "^tests/(.*)_test\\.py$" "\\1" name ${test})
    add_program_test(${name} ${test})
  endforeach()
endif()
