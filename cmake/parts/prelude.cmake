# Embeds the prelude's templates as an array of lines.
file(GLOB prelude_templates CONFIGURE_DEPENDS src/emit/prelude/*.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${prelude_templates})
set(prelude_lines "")
foreach(template IN LISTS prelude_templates)
  file(READ ${template} text)
  string(REGEX REPLACE "([\\\\\"?])" "\\\\\\1" text "${text}")
  string(REPLACE "\n" "\",\n\"" text "${text}")
  string(APPEND prelude_lines "\"${text}\",\n")
endforeach()
file(CONFIGURE OUTPUT prelude_lines.c @ONLY
     CONTENT "const char *const firth_prelude_lines[] = {\n@prelude_lines@0};\n")
target_sources(firth_core PRIVATE ${PROJECT_BINARY_DIR}/prelude_lines.c)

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
  add_prelude_test(neon neon "aarch64-linux-gnu-gcc -O2")
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_prelude_test(avx2_gcc avx2 "gcc -O2 -march=native")
    add_prelude_test(avx2_clang avx2 "clang-19 -O2")
    add_prelude_test(avx512 avx512 "gcc -O1")
  endif()
endif()
