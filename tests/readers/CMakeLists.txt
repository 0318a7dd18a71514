# A program for each reader. With FIRTH_FUZZ it is a fuzzer, which `./dev fuzz` runs. Otherwise it is
# a test that replays the inputs in kept/.
option(FIRTH_FUZZ "Link the readers' targets with libFuzzer; needs clang" OFF)
if(FIRTH_FUZZ)
  target_compile_options(firth_core PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_definitions(firth_core PRIVATE __SANITIZE_ADDRESS__) # as gcc does, for arenas
endif()

add_library(reader_contract STATIC contract.c arrays.c)
target_include_directories(reader_contract PUBLIC . $<TARGET_PROPERTY:firth_core,INCLUDE_DIRECTORIES>)
target_link_libraries(reader_contract PUBLIC firth_core)

# Each mutator is compiled in every build, so that it keeps compiling.
foreach(part mutator words text header model)
  add_library(reader_mutator_${part} OBJECT mutators/${part}.c)
  target_link_libraries(reader_mutator_${part} PRIVATE reader_contract)
  if(FIRTH_FUZZ)
    target_compile_options(reader_mutator_${part} PRIVATE -fno-sanitize=all)
  endif()
endforeach()

add_custom_target(readers)

function(add_reader name mutator)
  add_executable(reader_${name} targets/${name}.c)
  target_link_libraries(reader_${name} PRIVATE reader_contract)
  add_dependencies(readers reader_${name})
  if(FIRTH_FUZZ)
    target_link_options(reader_${name} PRIVATE -fsanitize=fuzzer)
    if(mutator)
      target_link_libraries(reader_${name} PRIVATE reader_mutator_mutator reader_mutator_words
                                                   reader_mutator_${mutator})
    endif()
  else()
    target_sources(reader_${name} PRIVATE replay.c)
    file(GLOB kept CONFIGURE_DEPENDS kept/${name}/*)
    add_command_test(readers/${name} reader_${name} ${kept})
  endif()
endfunction()

add_reader(onnx model)
add_reader(dfg text)
add_reader(schedule text)
add_reader(table text)
add_reader(npy header)
add_reader(safetensors header)
add_reader(idx "")
target_compile_definitions(reader_schedule PRIVATE KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels.c")
