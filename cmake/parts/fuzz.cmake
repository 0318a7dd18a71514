# Random loop nests. tests/fuzz/fuzz.py --help says how to run more of them.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND)
  if(FIRTH_SANITIZE)
    # Here it is Firth that is tested. The plain run compiles such code with the optimiser.
    set(fuzz_range --seed 1000 --cases 40 --build quick)
    set(gradient_range --seed 1000 --cases 16)
  else()
    set(fuzz_range --seed 0 --cases 64)
    set(gradient_range --seed 0 --cases 36)
  endif()
  add_test(NAME fuzz
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/fuzz/fuzz.py ${fuzz_range}
                   --jobs 2 --max-failures 1 --firth ${PROJECT_BINARY_DIR}/firth
                   --failures ${PROJECT_BINARY_DIR}/fuzz)
  add_test(NAME fuzz_gradients
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/fuzz/gradients.py
                   ${gradient_range} --jobs 2 --no-shrink --firth ${PROJECT_BINARY_DIR}/firth)
  add_test(NAME fuzz_layouts COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/fuzz/layouts.py
                                     --firth ${PROJECT_BINARY_DIR}/firth)
  set_tests_properties(fuzz fuzz_gradients PROPERTIES PROCESSORS 2)
endif()
if(Python3_FOUND)
  add_test(NAME fuzz_csmith
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/fuzz/csmith.py --seed 1 --cases 6
                   --firth ${PROJECT_BINARY_DIR}/firth --failures ${PROJECT_BINARY_DIR}/fuzz)
  set_tests_properties(fuzz_csmith PROPERTIES SKIP_RETURN_CODE 77)
endif()
