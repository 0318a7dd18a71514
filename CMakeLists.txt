cmake_minimum_required(VERSION 3.20)
project(firth VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

option(FIRTH_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(FIRTH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

# The interpreter is an oracle for exact arithmetic, so nothing here may be fused.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-psabi -ffp-contract=off)
add_compile_definitions(_XOPEN_SOURCE=700 FIRTH_VERSION="${PROJECT_VERSION}")

find_package(PkgConfig REQUIRED)
pkg_check_modules(ISL REQUIRED IMPORTED_TARGET isl)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/(cli|front/c|emit/prelude)/")
add_library(firth_core STATIC ${library_sources})
target_include_directories(firth_core PUBLIC src include)
target_link_libraries(firth_core PUBLIC PkgConfig::ISL PkgConfig::JANSSON PkgConfig::ZIP
                      PkgConfig::YAML m)

enable_testing()
file(GLOB parts CONFIGURE_DEPENDS cmake/parts/*.cmake)
foreach(part IN LISTS parts)
  include(${part})
endforeach()

# The longest tests start first, so that no processor is idle at the end.
foreach(test fuzz fuzz_gradients diff/operators_sampled diff/rewrite)
  if(TEST ${test})
    set_tests_properties(${test} PROPERTIES COST 100)
  endif()
endforeach()
