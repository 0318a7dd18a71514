# The ONNX front end reads models with code that protoc-c generates.
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

set(onnx_folder ${PROJECT_SOURCE_DIR}/src/front/onnx)
set(onnx_generated ${PROJECT_BINARY_DIR}/onnx)
file(MAKE_DIRECTORY ${onnx_generated})
add_custom_command(
  OUTPUT ${onnx_generated}/onnx.pb-c.c ${onnx_generated}/onnx.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${onnx_folder} --c_out=${onnx_generated} onnx.proto
  DEPENDS ${onnx_folder}/onnx.proto
  VERBATIM)
target_sources(firth_core PRIVATE ${onnx_generated}/onnx.pb-c.c ${onnx_generated}/onnx.pb-c.h)
target_include_directories(firth_core SYSTEM PRIVATE ${onnx_generated})
target_link_libraries(firth_core PUBLIC PkgConfig::PROTOBUF_C)
