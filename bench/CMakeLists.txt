# The parts of ./dev bench that call the library from C.
add_executable(bench_calls EXCLUDE_FROM_ALL embedding/calls.c)
target_link_libraries(bench_calls PRIVATE firth_core)
add_executable(bench_frames EXCLUDE_FROM_ALL data/frames.c)
target_link_libraries(bench_frames PRIVATE firth_core)
