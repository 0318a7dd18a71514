# The part of ./dev bench that calls the library from C.
add_executable(bench_calls EXCLUDE_FROM_ALL bench/embedding/calls.c)
target_link_libraries(bench_calls PRIVATE firth_core)
