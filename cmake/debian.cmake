# `cpack` makes a Debian package of what is installed. Configure with CMAKE_INSTALL_PREFIX=/usr.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The Firth authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Firth makes vectorised, threaded and differentiable C of plain loops, models
and networks. This package has the command, the library and its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
file(WRITE ${CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA} "activate-noawait ldconfig\n")

# Firth runs the C compiler, and libclang reads its own headers. The script adds what is linked.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc, libc6-dev")
if(libclang MATCHES "libclang-([0-9]+)")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS
         ", libclang1-${CMAKE_MATCH_1}, libclang-common-${CMAKE_MATCH_1}-dev")
endif()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_depends.cmake)
if(TARGET firth_mpi)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
endif()
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, opencl-icd")
include(CPack)
