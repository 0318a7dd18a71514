# Each tests/embed/NAME_test.py is one test, found without registration. It counts as skipped if any
# of its cases is.
if(Python3_FOUND)
  file(GLOB embedding_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/embed/*_test.py)
  if(FIRTH_SANITIZE)
    # These spend their time in programs that are the same however Firth was built.
    list(FILTER embedding_tests EXCLUDE REGEX "/(hosts|neon|cmake)_test")
  endif()
  foreach(test IN LISTS embedding_tests)
    string(REGEX REPLACE "^tests/(.*)_test\\.py$" "\\1" name ${test})
    add_program_test(${name} ${test} --verbose)
  endforeach()
endif()
