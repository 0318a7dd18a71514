# The libraries that Firth links to, as the target firth_dependencies. `linked_names` has them as a
# user of the static library names them, and `optional_parts` has a macro for each that was found.
add_library(firth_dependencies INTERFACE)
set(linked_names "")
set(optional_parts "")
set(missing_packages "")

# link_to(NAME HEADER PACKAGE) links libNAME, or adds its Debian package to the missing ones.
macro(link_to name header package)
  find_path(FIRTH_${name}_HEADERS ${header})
  find_library(FIRTH_${name}_LIBRARY ${name})
  if(FIRTH_${name}_HEADERS AND FIRTH_${name}_LIBRARY)
    target_include_directories(firth_dependencies SYSTEM INTERFACE ${FIRTH_${name}_HEADERS})
    target_link_libraries(firth_dependencies INTERFACE ${FIRTH_${name}_LIBRARY})
    list(APPEND linked_names ${name})
  else()
    list(APPEND missing_packages ${package})
  endif()
endmacro()

# Needed

link_to(isl isl/ctx.h libisl-dev)
link_to(protobuf-c protobuf-c/protobuf-c.h libprotobuf-c-dev)
link_to(xxhash xxhash.h libxxhash-dev)
link_to(jansson jansson.h libjansson-dev)
link_to(yaml yaml.h libyaml-dev)
link_to(csv csv.h libcsv-dev)
link_to(zip zip.h libzip-dev)
link_to(z zlib.h zlib1g-dev)

find_program(PROTOC_C protoc-c)
if(NOT PROTOC_C)
  list(APPEND missing_packages protobuf-c-compiler)
endif()

find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(SKBUILD OR FIRTH_NEEDS_PYTHON)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  find_package(Python3 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python3_Development.Module_FOUND)
    list(APPEND missing_packages python3-dev)
  endif()
  if(NOT DLPACK_INCLUDE_DIR)
    list(APPEND missing_packages libdlpack-dev)
  endif()
  set(python_is_needed REQUIRED)
endif()

if(missing_packages)
  list(JOIN missing_packages " " names)
  message(FATAL_ERROR "Firth needs libraries that are not installed. On Debian or Ubuntu, run\n"
                      "    sudo apt install ${names}\n"
                      "Add libclang-19-dev, or any version from 18 on, for Firth to read C.")
endif()

find_package(Threads REQUIRED)
target_link_libraries(firth_dependencies INTERFACE Threads::Threads ${CMAKE_DL_LIBS} m)
list(APPEND linked_names pthread ${CMAKE_DL_LIBS} m)
# The cache knows a build of Firth by this note.
target_link_options(firth_dependencies INTERFACE LINKER:--build-id)

# Optional

foreach(format JPEG PNG)
  string(TOLOWER ${format} name)
  find_package(${format} QUIET)
  if(${format}_FOUND)
    target_link_libraries(firth_dependencies INTERFACE ${format}::${format})
    list(APPEND linked_names ${name})
    list(APPEND optional_parts FIRTH_HAS_${format})
  else()
    message(STATUS "lib${name} was not found: ${format} images will be refused")
  endif()
endforeach()

# libclang is not linked, but loaded for the first C source.
set(llvm_roots "")
foreach(version RANGE 18 30)
  list(PREPEND llvm_roots /usr/lib/llvm-${version} /usr/lib64/llvm${version})
endforeach()
find_path(LIBCLANG_INCLUDE_DIR clang-c/Index.h HINTS ${llvm_roots} PATH_SUFFIXES include)
if(LIBCLANG_INCLUDE_DIR)
  find_library(LIBCLANG_LIBRARY clang HINTS ${LIBCLANG_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64)
  file(STRINGS ${LIBCLANG_INCLUDE_DIR}/clang-c/Index.h libclang_is_recent
       REGEX clang_getCursorBinaryOperatorKind)
endif()
if(LIBCLANG_LIBRARY AND libclang_is_recent)
  # Its name without a version comes only with the headers.
  file(REAL_PATH ${LIBCLANG_LIBRARY} libclang)
else()
  message(WARNING "libclang 18 or later was not found: this build will not read C")
endif()

if(NOT SKBUILD)
  find_package(MPI QUIET COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "Training under mpirun is left out")
endif()

find_package(Python3 3.10 ${python_is_needed} COMPONENTS Interpreter Development.Module NumPy)
