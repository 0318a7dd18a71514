cmake_minimum_required(VERSION 3.20)
file(STRINGS include/firth/version.h version REGEX "^#define FIRTH_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(firth VERSION ${version} LANGUAGES C
        DESCRIPTION "Compiles C loops, ONNX models and dataflow networks into fast, standalone C")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(BUILD_TESTING "Build the tests, if what they need is installed" ${is_top_level})
option(FIRTH_NEEDS_PYTHON "Fail if the Python package cannot be built" OFF)
option(FIRTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The interpreter is an oracle for exact arithmetic, so nothing here may be fused.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-psabi -ffp-contract=off)
add_compile_definitions(_XOPEN_SOURCE=700)
if(FIRTH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/core.cmake)      # firth_core: all of src/ but the command, with every name visible
include(cmake/command.cmake)   # firth, its MPI plug-in, its manual page and completions
include(cmake/libraries.cmake) # libfirth.so and libfirth.a, which show only the public names
add_subdirectory(python)

if(NOT SKBUILD)
  add_custom_target(product DEPENDS firth firth_shared firth_static manual) # all that is installed
  include(cmake/install.cmake)
endif()
if(is_top_level AND NOT SKBUILD)
  include(cmake/debian.cmake)
  add_subdirectory(bench)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
