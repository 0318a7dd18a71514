# These are tests, and are found without registration:
#
#   FOLDER/NAME_test.py   FOLDER/NAME    run with $FIRTH naming the command; the rest is beside that
#   FOLDER/NAME_test.c    FOLDER/NAME    a cmocka program, which FOLDER/run.py starts if there is one
#   unit/NAME_test.c      NAME_test      likewise
#   kernels/**/NAME.c     kernels/NAME   checked by run_kernel.py
#
# A folder that needs more has a CMakeLists.txt of its own.
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_LIBRARY OR NOT TARGET python)
  message(STATUS "The tests need cmocka and the Python package: left out")
  return()
endif()

# Names of tests

# Not in a sanitized build: they have a sanitizer of their own, or stacks too small for one, or they
# spend their time in compilers and programs that are the same however Firth was built.
set(only_plain
    "api/(gpu|hosts|races|frame_races)" "compat/(built|install|symbols)" "docs/.*" dfg/thread_sanitizer
    "embed/(cmake|hosts|neon)" "gpu/.*" "mishaps/.*" onnx/streams_sanitizer
    "prelude_(avx.*|neon)" "train/(ranks|rules)")
set(sanitized_too gpu/runtime)

# With the label `sanitized`: those that most exercise readers, memory and threads. `./dev test`
# repeats only these, which keeps CI within its time.
set(usually_sanitized
    ".*_test" fuzz "api/.*" "cli/(cache|usage)" cc/commands "data/.*" "dfg/(arithmetic|syntax)"
    diff/check embed/weights gpu/runtime "kernels/(borders|indices|memory|privat).*"
    "onnx/(random_models|reader|session)" "readers/.*" train/resume)
set(too_slow_to_sanitize counted_loops_test)

# They start first, so that no processor is idle at the end.
set(longest docs/commands fuzz fuzz_gradients diff/operators_sampled diff/rewrite)
set(on_two_processors fuzz fuzz_gradients "onnx/nodes_.*")

foreach(names only_plain usually_sanitized longest on_two_processors)
  list(JOIN ${names} "|" choices)
  set(${names} "^(${choices})$")
endforeach()

# Adding a test

set(test_environment FIRTH=$<TARGET_FILE:firth>)
if(FIRTH_SANITIZE)
  # For onnx/support.py, with the C++ library whose exceptions the sanitizer intercepts.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND test_environment SANITIZER_PRELOAD=${asan}:libstdc++.so.6)
endif()

macro(return_unless_wanted name)
  if(FIRTH_SANITIZE AND ${name} MATCHES "${only_plain}" AND NOT ${name} IN_LIST sanitized_too)
    return()
  endif()
endmacro()

# A test counts as skipped if it exits with 77, or if any of its cases is skipped.
function(add_command_test name)
  return_unless_wanted(name)
  add_test(NAME ${name} COMMAND ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 900
                       SKIP_RETURN_CODE 77 SKIP_REGULAR_EXPRESSION "\nOK \\(skipped=")
  if(name MATCHES "${usually_sanitized}" AND NOT name IN_LIST too_slow_to_sanitize)
    set_tests_properties(${name} PROPERTIES LABELS sanitized)
  endif()
  if(name MATCHES "${longest}")
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
  if(name MATCHES "${on_two_processors}")
    set_tests_properties(${name} PROPERTIES PROCESSORS 2)
  endif()
endfunction()

function(add_python_test name script)
  add_command_test(${name} Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
endfunction()

function(add_test_program program)
  add_executable(${program} ${ARGN})
  target_link_libraries(${program} PRIVATE firth_core ${CMOCKA_LIBRARY})
endfunction()

# The program of api/streams is the target api_streams.
function(add_c_test name source)
  return_unless_wanted(name)
  string(REPLACE / _ program ${name})
  add_test_program(${program} ${source})
  cmake_path(REPLACE_FILENAME source run.py OUTPUT_VARIABLE launcher)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${launcher})
    add_python_test(${name} ${launcher} $<TARGET_FILE:${program}>)
  else()
    add_command_test(${name} ${program})
  endif()
endfunction()

# Those that are found

macro(find_tests list mode)
  file(${mode} ${list} CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
endmacro()

find_tests(tests GLOB */*_test.py */*_test.c)
foreach(test IN LISTS tests)
  string(REGEX REPLACE "_test\\.(py|c)$" "" name ${test})
  string(REGEX REPLACE "^unit/(.*)" "\\1_test" name ${name})
  if(test MATCHES "\\.py$")
    add_python_test(${name} ${test})
  else()
    add_c_test(${name} ${test})
  endif()
endforeach()

find_tests(kernels GLOB_RECURSE kernels/*.c)
if(FIRTH_SANITIZE)
  set(kernel_checks --compiled)
endif()
foreach(kernel IN LISTS kernels)
  string(REGEX REPLACE "\\.c$" "" name ${kernel})
  add_python_test(${name} run_kernel.py tests/${kernel} ${kernel_checks})
endforeach()

find_tests(folders GLOB */CMakeLists.txt)
foreach(folder IN LISTS folders)
  cmake_path(REMOVE_FILENAME folder)
  add_subdirectory(${folder})
endforeach()

target_link_libraries(curves_test PRIVATE firth_cli)

# The C API

if(NOT FIRTH_SANITIZE)
  add_library(api_plugin MODULE api/plugin.c)
  target_link_libraries(api_plugin PRIVATE firth_core)
  add_dependencies(api_hosts api_plugin)
  target_compile_definitions(api_hosts PRIVATE PLUGIN="$<TARGET_FILE:api_plugin>")

  set(pocl /etc/OpenCL/vendors/pocl.icd)
  set_property(TEST api/gpu APPEND PROPERTY ENVIRONMENT
               OCL_ICD_VENDORS=${pocl} POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/pocl-cache)
  if(NOT EXISTS ${pocl})
    set_tests_properties(api/gpu PROPERTIES DISABLED ON)
  endif()

  # The folders that threads meet in are built again, and take the place of the core's.
  file(GLOB_RECURSE threaded_sources CONFIGURE_DEPENDS ../src/run/*.c ../src/data/*.c)
  add_library(thread_sanitized OBJECT ${threaded_sources})
  target_link_libraries(thread_sanitized PUBLIC firth_core)
  target_compile_options(thread_sanitized PUBLIC -fsanitize=thread -O1 -g1)
  target_link_options(thread_sanitized PUBLIC -fsanitize=thread)
  add_c_test(api/races api/streams_test.c)
  add_c_test(api/frame_races api/frames_test.c)
  target_link_libraries(api_races PRIVATE thread_sanitized)
  target_link_libraries(api_frame_races PRIVATE thread_sanitized)
endif()

# The readers of rows

add_test_program(source_dump data/source_dump.c)

# The prelude, with each compiler and processor

add_test_program(with_prelude prelude/with_prelude.c)
function(add_prelude_test name cpu compiler)
  add_python_test(prelude_${name} prelude/check.py $<TARGET_FILE:with_prelude> ${cpu} ${compiler})
endfunction()
add_prelude_test(scalar scalar "gcc -O0")
add_prelude_test(neon neon "aarch64-linux-gnu-gcc -O2")
if(CMAKE_SYSTEM_PROCESSOR MATCHES x86_64)
  add_prelude_test(avx2_gcc avx2 "gcc -O2 -march=native")
  add_prelude_test(avx2_clang avx2 "clang-19 -O2")
  add_prelude_test(avx512 avx512 "gcc -O1")
endif()

# Sweeps and random programs. Each script's --help says how to run more.

if(FIRTH_SANITIZE)
  # Here it is Firth that is tested. The plain run compiles such code with the optimiser.
  set(nest_range --seed 1000 --cases 20 --build quick)
  set(gradient_range --seed 1000 --cases 16)
  set(operator_forms --one-form)
else()
  set(nest_range --seed 0 --cases 48)
  set(gradient_range --seed 0 --cases 36)
endif()
set(command --firth $<TARGET_FILE:firth>)
set(failures --failures ${PROJECT_BINARY_DIR}/fuzz)
add_python_test(fuzz fuzz/fuzz.py ${nest_range} --jobs 2 --max-failures 1 ${command} ${failures})
add_python_test(fuzz_gradients fuzz/gradients.py ${gradient_range} --jobs 2 --no-shrink ${command})
add_python_test(fuzz_layouts fuzz/layouts.py ${command})
add_python_test(fuzz_csmith fuzz/csmith.py --seed 1 --cases 6 ${command} ${failures})
add_python_test(diff/operators_sampled diff/operators_sweep.py --sample --seeds 1 ${operator_forms})
add_python_test(onnx/nodes_interpreted onnx/node_tests.py --jobs 2 --target interp)
add_python_test(onnx/nodes_compiled onnx/node_tests.py --jobs 2 --target cpu --sample)
if(NOT FIRTH_SANITIZE)
  # The other tests ask for -O1, to save time.
  set_property(TEST onnx/nodes_compiled APPEND PROPERTY ENVIRONMENT FIRTH_CFLAGS=)
endif()
