# The Python package: in a wheel under scikit-build-core, and otherwise in build/python, for tests.
option(FIRTH_NEEDS_PYTHON "Fail if the Python package cannot be built" OFF)
if(SKBUILD OR FIRTH_NEEDS_PYTHON)
  set(python_is_needed REQUIRED)
endif()
find_package(Python3 3.10 ${python_is_needed} COMPONENTS Interpreter Development.Module NumPy)
find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h ${python_is_needed})
if(NOT Python3_FOUND OR NOT DLPACK_INCLUDE_DIR)
  message(STATUS "The Python package needs NumPy, and Python's and DLPack's headers: left out")
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/firth)
set(exports ${PROJECT_SOURCE_DIR}/python/native/exports.map)
file(GLOB native_sources CONFIGURE_DEPENDS python/native/*.c)

# Arrays on a GPU pass between the two extensions, so those share one runtime.
set(gpu_exports ${PROJECT_SOURCE_DIR}/python/native/gpu.map)
file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS src/gpu/*.c)
add_library(firth_gpu SHARED ${gpu_sources})
target_link_libraries(firth_gpu PRIVATE firth_core)
target_link_options(firth_gpu PRIVATE LINKER:--as-needed LINKER:--version-script=${gpu_exports})
set_target_properties(firth_gpu PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                                           LINK_DEPENDS ${gpu_exports})
install(TARGETS firth_gpu DESTINATION firth COMPONENT python EXCLUDE_FROM_ALL)

function(add_extension name)
  Python3_add_library(${name} MODULE WITH_SOABI ${native_sources} ${ARGN})
  target_compile_definitions(${name} PRIVATE FIRTH_EXTENSION=${name})
  target_include_directories(${name} SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE firth_gpu firth_core Python3::NumPy)
  target_link_options(${name} PRIVATE LINKER:--as-needed LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
                                           LINK_DEPENDS ${exports} INSTALL_RPATH $ORIGIN
                                           INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${name} DESTINATION firth COMPONENT python EXCLUDE_FROM_ALL)
endfunction()

# With absent.c ahead of the library, the linker takes nothing that needs libclang.
add_extension(_models src/front/c/absent.c)
add_extension(_sources)

add_custom_target(python DEPENDS _models _sources)
if(SKBUILD)
  set_target_properties(firth PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS firth DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/python/firth
     python/firth/*.*)
foreach(file IN LISTS package_files)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python/firth/${file} ${package}/${file} SYMBOLIC)
endforeach()

# Python was not built with the sanitizers, so it is given their library first, and the C++ library
# whose exceptions they intercept. It frees little at exit, so leaks are left to the program's tests.
function(add_package_test name)
  add_program_test(${name} ${ARGN})
  if(FIRTH_SANITIZE)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                    OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=detect_leaks=0
                                                          LD_PRELOAD=${asan}:libstdc++.so.6)
  endif()
endfunction()

# Each tests/onnx/NAME_test.py is one test, found without registration.
file(GLOB package_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/onnx/*_test.py
     tests/dfg/package_test.py tests/diff/package_test.py tests/diff/operators_test.py
     tests/diff/models_test.py tests/data/frame_*_test.py)
if(FIRTH_SANITIZE)
  # It builds programs with a sanitizer of its own.
  list(REMOVE_ITEM package_tests tests/onnx/streams_sanitizer_test.py)
endif()
foreach(test IN LISTS package_tests)
  string(REGEX REPLACE "^tests/(.*)_test\\.py$" "\\1" name ${test})
  add_package_test(${name} ${test})
endforeach()

set(node_tests tests/onnx/node_tests.py --jobs 2)
add_package_test(onnx/nodes_interpreted ${node_tests} --target interp)
add_package_test(onnx/nodes_compiled ${node_tests} --target cpu --sample)
set_tests_properties(onnx/nodes_interpreted onnx/nodes_compiled PROPERTIES PROCESSORS 2)
if(FIRTH_SANITIZE)
  set(fewer_forms --one-form)
endif()
add_package_test(diff/operators_sampled tests/diff/operators_sweep.py --sample --seeds 1
                 ${fewer_forms})
if(NOT FIRTH_SANITIZE)
  # The other tests ask for -O1, to save time.
  set_property(TEST onnx/nodes_compiled APPEND PROPERTY ENVIRONMENT FIRTH_CFLAGS=)
endif()
