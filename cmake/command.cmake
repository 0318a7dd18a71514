file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/src/cli/(main\\.c$|manual/|train/mpi/)")
add_library(firth_cli OBJECT ${command_sources})
target_link_libraries(firth_cli PUBLIC firth_core)

# Taking all of the core's objects reports a name that is defined twice, which its archive would hide.
add_executable(firth src/cli/main.c $<TARGET_OBJECTS:firth_core>)
add_executable(Firth::command ALIAS firth)
target_link_libraries(firth PRIVATE firth_cli)
# For watched code: src/watch/hooks.h.
target_link_options(firth PRIVATE LINKER:--export-dynamic-symbol=firth_hook_*)

# MPI is in a plug-in that only ranks load. The command finds it by its own place.
set(plugin_folder ${CMAKE_INSTALL_LIBDIR}/firth)
file(RELATIVE_PATH command_to_plugins ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/firth)
set_property(SOURCE src/cli/parts.c PROPERTY COMPILE_DEFINITIONS
             ${optional_parts} FIRTH_PLUGIN_FOLDER="${command_to_plugins}")
if(MPI_C_FOUND)
  add_library(firth_mpi MODULE src/cli/train/mpi/world.c)
  target_include_directories(firth_mpi PRIVATE src include)
  target_link_libraries(firth_mpi PRIVATE MPI::MPI_C)
  add_dependencies(firth firth_mpi)
endif()

# The manual page and the completions are printed from the command's own tables.
file(GLOB manual_sources CONFIGURE_DEPENDS src/cli/manual/*.c)
add_executable(write_manual ${manual_sources})
target_link_libraries(write_manual PRIVATE firth_cli)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
set(manual_files man/firth.1 man/firth.bash man/firth.zsh man/firth.fish)
add_custom_command(OUTPUT ${manual_files} COMMAND write_manual man DEPENDS write_manual VERBATIM)
add_custom_target(manual ALL DEPENDS ${manual_files})
