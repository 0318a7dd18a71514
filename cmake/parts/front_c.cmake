# The C front end. Without libclang, absent.c stands in for the files that call it.
set(llvm_roots)
foreach(version RANGE 18 30)
  list(PREPEND llvm_roots /usr/lib/llvm-${version} /usr/lib64/llvm${version})
endforeach()
find_path(LIBCLANG_INCLUDE_DIR clang-c/Index.h HINTS ${llvm_roots} PATH_SUFFIXES include)
if(LIBCLANG_INCLUDE_DIR)
  find_library(LIBCLANG_LIBRARY clang HINTS ${LIBCLANG_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64)
  file(STRINGS ${LIBCLANG_INCLUDE_DIR}/clang-c/Index.h libclang_is_recent
       REGEX clang_getCursorBinaryOperatorKind)
endif()

file(GLOB_RECURSE front_sources CONFIGURE_DEPENDS src/front/c/*.c)
if(LIBCLANG_LIBRARY AND libclang_is_recent)
  list(FILTER front_sources EXCLUDE REGEX "/absent\\.c$")
  target_include_directories(firth_core SYSTEM PRIVATE ${LIBCLANG_INCLUDE_DIR})
  target_link_libraries(firth_core PUBLIC ${LIBCLANG_LIBRARY})
  # omp.h and quadmath.h come with the compiler, not with libclang.
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=include
                  OUTPUT_VARIABLE compiler_headers OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_source_files_properties(src/front/c/clang/parse.c PROPERTIES COMPILE_DEFINITIONS
                              "FIRTH_COMPILER_HEADERS=\"${compiler_headers}\"")
else()
  message(WARNING "libclang 18 or later was not found: this build will not read C")
  list(FILTER front_sources EXCLUDE REGEX "/front/c/clang/")
endif()
target_sources(firth_core PRIVATE ${front_sources})
