# Tests of the GPU targets, and the stand-ins that they run on: tests/gpu/emulated/README.md.
if(NOT Python3_FOUND)
  return()
endif()

find_program(GXX g++)
find_path(CUDA_HEADERS cublasLt.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
find_path(OPENCL_HEADERS CL/cl.h)
find_library(OPENCL_LOADER OpenCL)

set(emulated ${PROJECT_SOURCE_DIR}/tests/gpu/emulated)
file(GLOB emulated_headers CONFIGURE_DEPENDS ${emulated}/*.h)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
add_custom_target(stand_ins ALL)

# They are C++, and take none of the project's flags.
function(add_stand_in file)
  cmake_parse_arguments(its "" "HEADERS;LIBRARY" "SOURCES" ${ARGN})
  list(TRANSFORM its_SOURCES REPLACE "(.+)" "${emulated}/\\1.cpp")
  add_custom_command(OUTPUT emulated/${file}
    COMMAND ${GXX} -std=c++17 -O1 -Wall -Wextra -shared -fPIC -I${its_HEADERS} ${its_SOURCES}
            -Wl,-soname,${file},--no-as-needed ${its_LIBRARY} -o emulated/${file}
    DEPENDS ${its_SOURCES} ${emulated_headers} ${its_LIBRARY} VERBATIM)
  target_sources(stand_ins PRIVATE emulated/${file})
endfunction()

if(GXX AND CUDA_HEADERS)
  add_stand_in(libcuda.so.1 HEADERS ${CUDA_HEADERS} SOURCES driver faults launch memory streams)
  add_stand_in(libcublasLt.so.13 HEADERS ${CUDA_HEADERS} SOURCES cublas
               LIBRARY ${PROJECT_BINARY_DIR}/emulated/libcuda.so.1)
endif()
if(GXX AND OPENCL_HEADERS AND OPENCL_LOADER)
  add_stand_in(libwatched_opencl.so HEADERS ${OPENCL_HEADERS} SOURCES faults opencl
               LIBRARY ${OPENCL_LOADER})
endif()

if(CMOCKA_FOUND)
  file(GLOB gpu_runtime_sources CONFIGURE_DEPENDS tests/gpu/runtime/*.c)
  add_executable(gpu_runtime ${gpu_runtime_sources})
  target_link_libraries(gpu_runtime PRIVATE firth_core PkgConfig::CMOCKA)
endif()

# Each tests/gpu/NAME_test.py is one test, found without registration. Most of their time goes to
# compilers and drivers, so only the runtime's own is sanitized.
file(GLOB gpu_tests CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} tests/gpu/*_test.py)
if(FIRTH_SANITIZE)
  list(FILTER gpu_tests INCLUDE REGEX "/runtime_test")
endif()
foreach(test IN LISTS gpu_tests)
  string(REGEX REPLACE "^tests/(.*)_test\\.py$" "\\1" name ${test})
  add_program_test(${name} ${test})
endforeach()
