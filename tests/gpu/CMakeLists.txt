# The test of the GPU runtime, and the stand-ins that it and the others run on: emulated/README.md.
file(GLOB runtime_tests CONFIGURE_DEPENDS runtime/*.c)
add_test_program(gpu_runtime ${runtime_tests})

find_program(GXX g++)
find_path(CUDA_HEADERS cublasLt.h HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
find_path(OPENCL_HEADERS CL/cl.h)
find_library(OPENCL_LOADER OpenCL)

set(built ${PROJECT_BINARY_DIR}/emulated)
file(GLOB headers CONFIGURE_DEPENDS emulated/*.h)
file(MAKE_DIRECTORY ${built})
add_custom_target(stand_ins ALL)

# They are C++, and take none of the project's flags.
function(add_stand_in file)
  cmake_parse_arguments(its "" "HEADERS;LIBRARY" "SOURCES" ${ARGN})
  list(TRANSFORM its_SOURCES REPLACE "(.+)" "${CMAKE_CURRENT_SOURCE_DIR}/emulated/\\1.cpp")
  add_custom_command(OUTPUT ${built}/${file}
    COMMAND ${GXX} -std=c++17 -O1 -Wall -Wextra -shared -fPIC -I${its_HEADERS} ${its_SOURCES}
            -Wl,-soname,${file},--no-as-needed ${its_LIBRARY} -o ${built}/${file}
    DEPENDS ${its_SOURCES} ${headers} ${its_LIBRARY} VERBATIM)
  target_sources(stand_ins PRIVATE ${built}/${file})
endfunction()

if(GXX AND CUDA_HEADERS)
  add_stand_in(libcuda.so.1 HEADERS ${CUDA_HEADERS} SOURCES driver faults launch memory streams)
  add_stand_in(libcublasLt.so.13 HEADERS ${CUDA_HEADERS} SOURCES cublas LIBRARY ${built}/libcuda.so.1)
endif()
if(GXX AND OPENCL_HEADERS AND OPENCL_LOADER)
  add_stand_in(libwatched_opencl.so HEADERS ${OPENCL_HEADERS} SOURCES faults opencl
               LIBRARY ${OPENCL_LOADER})
endif()
