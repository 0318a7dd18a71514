# The public names are those of the functions that include/ declares, each at the start of a line.
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS include/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
set(public_names "")
foreach(header IN LISTS public_headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\n([a-z][a-z0-9_ *]*)?firth_[a-z0-9_]+\\(" heads "${text}")
  list(FILTER heads EXCLUDE REGEX "^\n(typedef|static) ")
  list(TRANSFORM heads REPLACE ".*[\n *](firth_[a-z0-9_]+)\\($" "\\1")
  list(APPEND public_names ${heads})
endforeach()

set(version_script ${PROJECT_BINARY_DIR}/public.map)
file(CONFIGURE OUTPUT ${version_script} CONTENT "{ global: @public_names@; local: *; };\n" @ONLY)
add_library(firth_shared SHARED $<TARGET_OBJECTS:firth_core>)
target_link_libraries(firth_shared PRIVATE firth_dependencies)
target_link_options(firth_shared PRIVATE LINKER:--version-script=${version_script})
set_target_properties(firth_shared PROPERTIES
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
                      LINK_DEPENDS ${version_script} EXPORT_NAME firth)

# The static library is one object, so that all other names can be local to it.
list(TRANSFORM public_names PREPEND --keep-global-symbol= OUTPUT_VARIABLE keep_public)
add_custom_command(OUTPUT whole.o
                   COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o whole.o
                           -Wl,--whole-archive $<TARGET_FILE:firth_core>
                   COMMAND ${CMAKE_OBJCOPY} --strip-debug ${keep_public} whole.o
                   DEPENDS firth_core ${version_script}
                   VERBATIM)
add_library(firth_static STATIC ${PROJECT_BINARY_DIR}/whole.o)
target_link_libraries(firth_static INTERFACE ${linked_names})
target_link_options(firth_static INTERFACE LINKER:--build-id)
set_target_properties(firth_static PROPERTIES EXPORT_NAME static)

foreach(library firth_shared firth_static)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME firth LINKER_LANGUAGE C)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(Firth::firth ALIAS firth_shared)
add_library(Firth::static ALIAS firth_static)
