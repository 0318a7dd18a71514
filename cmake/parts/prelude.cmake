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
