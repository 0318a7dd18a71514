# Files of schedules.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  add_program_test(schedule/file tests/schedule/file_test.py)
  add_program_test(schedule/file_random tests/schedule/file_random_test.py)
endif()
if(COMMAND add_package_test)
  add_package_test(schedule/file_models tests/schedule/file_models_test.py)
endif()
