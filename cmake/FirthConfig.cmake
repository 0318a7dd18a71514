# find_package(Firth) gives firth_add_library and, from an installed Firth, the targets Firth::firth,
# Firth::static and Firth::command.
include("${CMAKE_CURRENT_LIST_DIR}/FirthTargets.cmake" OPTIONAL)
include("${CMAKE_CURRENT_LIST_DIR}/Firth.cmake")
