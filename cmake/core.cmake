file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c)
list(FILTER core_sources EXCLUDE REGEX "^src/cli/")
if(libclang)
  list(FILTER core_sources EXCLUDE REGEX "^src/front/c/absent\\.c$")
else()
  list(FILTER core_sources EXCLUDE REGEX "^src/front/c/clang/")
endif()

add_library(firth_core STATIC ${core_sources})
target_include_directories(firth_core PUBLIC src include)
target_link_libraries(firth_core PUBLIC firth_dependencies)

# Flags for single files

function(set_on_files property value)
  target_sources(firth_core PRIVATE ${ARGN}) # which fails if one has moved
  set_property(SOURCE ${ARGN} PROPERTY ${property} ${value})
endfunction()

# The loops of maps have no fixed lengths, so -O2 would leave them scalar.
set_on_files(COMPILE_OPTIONS "-O3;-fno-trapping-math"
             src/data/convert.c src/data/image_maps.c src/data/number_maps.c)
set_on_files(COMPILE_DEFINITIONS "${optional_parts}" src/sources/jpeg.c src/sources/png.c)
if(libclang)
  target_include_directories(firth_core SYSTEM PRIVATE ${LIBCLANG_INCLUDE_DIR})
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=include
                  OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_on_files(COMPILE_DEFINITIONS
               "FIRTH_BUILT_LIBCLANG=\"${libclang}\";FIRTH_BUILT_HEADERS=\"${compiler_headers}\""
               src/front/c/clang/libclang.c)
endif()

# The reader of ONNX's messages

set(onnx_schema ${PROJECT_SOURCE_DIR}/src/front/onnx)
set(onnx_reader ${PROJECT_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${onnx_reader})
add_custom_command(OUTPUT ${onnx_reader}/onnx.pb-c.c ${onnx_reader}/onnx.pb-c.h
                   COMMAND ${PROTOC_C} --proto_path=${onnx_schema} --c_out=${onnx_reader} onnx.proto
                   DEPENDS ${onnx_schema}/onnx.proto
                   VERBATIM)
target_sources(firth_core PRIVATE ${onnx_reader}/onnx.pb-c.c ${onnx_reader}/onnx.pb-c.h)
target_include_directories(firth_core SYSTEM PRIVATE ${onnx_reader})

# Text that is printed into built code

# Makes the array firth_NAME_lines of the files that match each pattern in turn, in sorted order.
function(embed_lines name)
  set(lines "")
  foreach(pattern IN LISTS ARGN)
    file(GLOB paths CONFIGURE_DEPENDS ${pattern})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
    foreach(path IN LISTS paths)
      file(READ ${path} text)
      string(REGEX REPLACE "([\\\\\"?])" "\\\\\\1" text "${text}")
      string(REPLACE "\n" "\",\n\"" text "${text}")
      string(APPEND lines "\"${text}\",\n")
    endforeach()
  endforeach()
  file(CONFIGURE OUTPUT ${name}_lines.c @ONLY
       CONTENT "const char *const firth_@name@_lines[] = {\n@lines@0};\n")
  target_sources(firth_core PRIVATE ${PROJECT_BINARY_DIR}/${name}_lines.c)
endfunction()

embed_lines(prelude src/emit/prelude/*.in)
embed_lines(runtime src/flow/runtime/*.h src/flow/runtime/*.c)
embed_lines(gpu_calls src/gpu/calls.h)
foreach(part common cuda opencl)
  embed_lines(gpu_${part} src/gpu/${part}/*.h src/gpu/${part}/*.c)
endforeach()
