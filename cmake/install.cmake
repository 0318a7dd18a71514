# What `cmake --install` puts under a prefix. No file names that prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)

set_target_properties(firth PROPERTIES EXPORT_NAME command)
install(TARGETS firth firth_shared firth_static EXPORT FirthTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
if(TARGET firth_mpi)
  install(TARGETS firth_mpi DESTINATION ${plugin_folder})
endif()

# For find_package(Firth)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Firth)
write_basic_package_version_file(FirthConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT FirthTargets NAMESPACE Firth:: DESTINATION ${package_folder})
install(FILES cmake/FirthConfig.cmake cmake/Firth.cmake ${PROJECT_BINARY_DIR}/FirthConfigVersion.cmake
        DESTINATION ${package_folder})

# For pkg-config

file(RELATIVE_PATH pc_to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN linked_names " -l" pc_libraries)
configure_file(cmake/firth.pc.in firth.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/firth.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# For people

set(man ${PROJECT_BINARY_DIR}/man)
set(share ${CMAKE_INSTALL_DATADIR})
install(FILES ${man}/firth.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${man}/firth.bash DESTINATION ${share}/bash-completion/completions RENAME firth)
install(FILES ${man}/firth.fish DESTINATION ${share}/fish/vendor_completions.d)
if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
  install(FILES ${man}/firth.zsh DESTINATION ${share}/zsh/vendor-completions RENAME _firth)
else()
  install(FILES ${man}/firth.zsh DESTINATION ${share}/zsh/site-functions RENAME _firth)
endif()
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY docs examples TYPE DOC PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)
