# The loops of maps have no fixed lengths, so -O2 would leave them scalar.
set_source_files_properties(src/data/convert.c src/data/image_maps.c src/data/number_maps.c
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-trapping-math")

add_executable(bench_frames EXCLUDE_FROM_ALL bench/data/frames.c)
target_link_libraries(bench_frames PRIVATE firth_core)

if(NOT COMMAND add_api_test)
  return()
endif()
add_api_test(frames tests/data/frame_test.c)
if(NOT FIRTH_SANITIZE)
  # As for api/races, the files that threads meet in are built again.
  file(GLOB frame_sources CONFIGURE_DEPENDS src/data/*.c)
  add_api_test(frame_races tests/data/frame_test.c ${frame_sources} src/run/stream.c)
  target_compile_options(api_frame_races PRIVATE -fsanitize=thread)
  target_link_options(api_frame_races PRIVATE -fsanitize=thread)
endif()
