cmake_minimum_required(VERSION 3.20)
project(fortran_host LANGUAGES C Fortran)

find_package(Firth REQUIRED PATHS ${PROJECT_SOURCE_DIR}/../../cmake) # installed, or in this clone
find_package(OpenMP REQUIRED COMPONENTS Fortran)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(model ${PROJECT_BINARY_DIR}/heating.onnx)
add_custom_command(OUTPUT ${model}
                   COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/make_onnx.py ${model}
                   DEPENDS make_onnx.py
                   VERBATIM)

firth_add_library(heating SOURCES ${model} VJP state FORTRAN)

add_executable(fortran_host main.f90)
target_link_libraries(fortran_host PRIVATE heating OpenMP::OpenMP_Fortran)
if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
  target_compile_options(fortran_host PRIVATE -std=f2008 -Wall -Wextra -ffpe-trap=invalid,zero,overflow)
endif()
