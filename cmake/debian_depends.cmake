# Run by cpack: adds the packages of the libraries that the command links to, which are also those of
# libfirth. CPack's own search would take in the MPI plug-in, and so make MPI a need.
set(scratch "${CPACK_TOPLEVEL_DIRECTORY}/depends")
file(WRITE "${scratch}/debian/control" "")
file(MAKE_DIRECTORY "${CPACK_TEMPORARY_DIRECTORY}/DEBIAN") # which marks a package's root
execute_process(COMMAND dpkg-shlibdeps -O "${CPACK_TEMPORARY_DIRECTORY}/usr/bin/firth"
                WORKING_DIRECTORY "${scratch}"
                OUTPUT_VARIABLE linked OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE "${CPACK_TEMPORARY_DIRECTORY}/DEBIAN")
string(REPLACE "shlibs:Depends=" "" linked "${linked}")
string(PREPEND CPACK_DEBIAN_PACKAGE_DEPENDS "${linked}, ")
