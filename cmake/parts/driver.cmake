# `firth cc` and compile_commands.json. Each tests/cc/NAME_test.py is one test.
if(Python3_FOUND)
  file(GLOB cc_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/cc/*_test.py)
  foreach(test IN LISTS cc_tests)
    string(REGEX REPLACE "^tests/(.*)_test\\.py$" "\\1" name ${test})
    add_program_test(${name} ${test})
  endforeach()
endif()
