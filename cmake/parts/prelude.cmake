# Embeds files as an array of lines, firth_NAME_lines.
function(embed_lines name)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(lines "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(REGEX REPLACE "([\\\\\"?])" "\\\\\\1" text "${text}")
    string(REPLACE "\n" "\",\n\"" text "${text}")
    string(APPEND lines "\"${text}\",\n")
  endforeach()
  file(CONFIGURE OUTPUT ${name}_lines.c @ONLY
       CONTENT "const char *const firth_@name@_lines[] = {\n@lines@0};\n")
  target_sources(firth_core PRIVATE ${PROJECT_BINARY_DIR}/${name}_lines.c)
endfunction()

file(GLOB prelude_templates CONFIGURE_DEPENDS src/emit/prelude/*.in)
embed_lines(prelude ${prelude_templates})

# The headers sort in the order in which they are needed.
file(GLOB runtime_headers CONFIGURE_DEPENDS src/flow/runtime/*.h)
file(GLOB runtime_sources CONFIGURE_DEPENDS src/flow/runtime/*.c)
embed_lines(runtime ${runtime_headers} ${runtime_sources})

embed_lines(gpu_calls ${PROJECT_SOURCE_DIR}/src/gpu/calls.h)
foreach(part common cuda opencl)
  file(GLOB gpu_headers CONFIGURE_DEPENDS src/gpu/${part}/*.h)
  file(GLOB gpu_sources CONFIGURE_DEPENDS src/gpu/${part}/*.c)
  embed_lines(gpu_${part} ${gpu_headers} ${gpu_sources})
endforeach()

# The prelude's tests write C, and compile it with each compiler that is installed.
add_executable(with_prelude tests/prelude/with_prelude.c)
target_link_libraries(with_prelude PRIVATE firth_core)

find_package(Python3 COMPONENTS Interpreter)
function(add_prelude_test name cpu compiler)
  add_test(NAME prelude_${name}
           COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/prelude/prelude_test.py
                   $<TARGET_FILE:with_prelude> ${cpu} ${compiler})
  set_tests_properties(prelude_${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
if(Python3_FOUND)
  add_prelude_test(scalar scalar "gcc -O0")
endif()
# These spend their time in programs that are the same however Firth was built.
if(Python3_FOUND AND NOT FIRTH_SANITIZE)
  add_prelude_test(neon neon "aarch64-linux-gnu-gcc -O2")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_prelude_test(avx2_gcc avx2 "gcc -O2 -march=native")
    add_prelude_test(avx2_clang avx2 "clang-19 -O2")
    add_prelude_test(avx512 avx512 "gcc -O1")
  endif()
endif()
