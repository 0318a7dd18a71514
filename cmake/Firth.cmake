# firth_add_library(TARGET SOURCES source... [options]) makes a library of what `firth build` writes.
# docs/embedding.md lists the options. It needs CMake 3.20, and the language C.
include_guard(GLOBAL)
cmake_policy(VERSION 3.20)

if(TARGET Firth::command)
  set(FIRTH_EXECUTABLE $<TARGET_FILE:Firth::command> CACHE STRING "The command that builds")
else()
  find_program(FIRTH_EXECUTABLE firth HINTS ${CMAKE_CURRENT_LIST_DIR}/../build
               NO_CMAKE_FIND_ROOT_PATH REQUIRED)
endif()

# Appends to `words` the option with each value in turn.
function(_firth_add_words option)
  foreach(value IN LISTS ARGN)
    list(APPEND words ${option} "${value}")
  endforeach()
  set(words "${words}" PARENT_SCOPE)
endfunction()

function(_firth_make_absolute list base)
  set(paths "")
  foreach(path IN LISTS ${list})
    cmake_path(ABSOLUTE_PATH path BASE_DIRECTORY "${base}" NORMALIZE)
    list(APPEND paths "${path}")
  endforeach()
  set(${list} "${paths}" PARENT_SCOPE)
endfunction()

function(firth_add_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;FORTRAN;SMALL;EXACT;SERIAL"
                        "NAME;OUTPUT_NAME;CPU;TARGET;THREADS;WEIGHTS;INPUTS"
                        "SOURCES;ENTRY;VJP;JVP;JACOBIAN;SIZES;INCLUDE_DIRECTORIES;DEFINITIONS;OPTIONS;DEPENDS")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES OR NOT arg_SOURCES)
    message(FATAL_ERROR "firth_add_library(${target}) takes SOURCES, and a value for each option. "
                        "Not understood: ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(NOT C IN_LIST languages OR (arg_FORTRAN AND NOT Fortran IN_LIST languages))
    message(FATAL_ERROR "firth_add_library(${target}) needs the language C, and Fortran for FORTRAN")
  endif()
  foreach(list arg_SOURCES arg_INCLUDE_DIRECTORIES arg_INPUTS)
    _firth_make_absolute(${list} "${CMAKE_CURRENT_SOURCE_DIR}")
  endforeach()
  _firth_make_absolute(arg_WEIGHTS "${CMAKE_CURRENT_BINARY_DIR}")
  if(NOT DEFINED arg_OUTPUT_NAME)
    set(arg_OUTPUT_NAME ${target})
  endif()
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.firth")
  set(stem "${folder}/${arg_OUTPUT_NAME}")
  file(MAKE_DIRECTORY "${folder}")

  set(words "")
  foreach(option NAME CPU TARGET THREADS WEIGHTS INPUTS ENTRY VJP JVP JACOBIAN)
    string(TOLOWER --${option} flag)
    _firth_add_words(${flag} ${arg_${option}})
  endforeach()
  _firth_add_words(--size ${arg_SIZES})
  _firth_add_words(-I ${arg_INCLUDE_DIRECTORIES})
  _firth_add_words(-D ${arg_DEFINITIONS})
  foreach(option FORTRAN SMALL EXACT)
    if(arg_${option})
      string(TOLOWER --${option} flag)
      list(APPEND words ${flag})
    endif()
  endforeach()
  if(CMAKE_CROSSCOMPILING AND NOT arg_CPU AND NOT arg_SMALL)
    message(FATAL_ERROR "firth_add_library(${target}) needs CPU when cross-compiling")
  endif()
  set(launcher "")
  if(CMAKE_CROSSCOMPILING)
    # Weights are prepared on this machine, while CC may name the other's compiler.
    set(launcher ${CMAKE_COMMAND} -E env --unset=CC "FIRTH_CROSS_CC=${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS}")
  endif()

  set(code "${stem}.c" "${stem}.h")
  if(arg_FORTRAN)
    list(APPEND code "${stem}.f90")
  endif()
  if(arg_INPUTS)
    file(GLOB tables CONFIGURE_DEPENDS "${arg_INPUTS}" "${arg_INPUTS}/*.npy")
    list(APPEND arg_DEPENDS ${tables})
  endif()
  add_custom_command(
    OUTPUT ${code} ${arg_WEIGHTS}
    COMMAND ${launcher} ${FIRTH_EXECUTABLE} build ${arg_SOURCES} ${words} ${arg_OPTIONS}
            -o "${stem}.c" --depfile "${stem}.d"
    DEPENDS ${arg_SOURCES} ${arg_DEPENDS} ${FIRTH_EXECUTABLE}
    DEPFILE "${stem}.d"
    COMMENT "Building ${target} with Firth"
    VERBATIM)

  if(arg_SHARED)
    add_library(${target} SHARED ${code})
  elseif(arg_STATIC)
    add_library(${target} STATIC ${code})
  else()
    add_library(${target} ${code})
  endif()
  set_target_properties(${target} PROPERTIES Fortran_MODULE_DIRECTORY "${folder}")
  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}>"
                             PRIVATE ${arg_INCLUDE_DIRECTORIES})
  target_compile_definitions(${target} PRIVATE ${arg_DEFINITIONS})
  # The output holds the sources' text, so it includes the headers beside them.
  set(flags "$<$<OR:$<CONFIG:>,$<CONFIG:Debug>>:-O2>")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source PARENT_PATH beside)
    list(APPEND flags "-iquote${beside}")
  endforeach()
  set_source_files_properties("${stem}.c" PROPERTIES COMPILE_OPTIONS "${flags}")
  target_link_libraries(${target} PRIVATE m)
  if(arg_TARGET MATCHES "^(cuda|opencl)$")
    find_package(Threads REQUIRED)
    target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  endif()
  if(NOT arg_SERIAL AND NOT arg_SMALL)
    find_package(OpenMP REQUIRED COMPONENTS C)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_C)
  endif()
endfunction()
