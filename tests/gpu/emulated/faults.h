// Counts calls and live objects, and fails a call on request. Tests find these with dlsym.
#pragma once

#include <mutex>

extern "C" {
// Fails the nth call from now of that function, or of any that can fail if the name is "".
void emulated_fail(const char *name, int nth, int status);
int emulated_is_fault_pending();
long emulated_count(const char *name); // of a function's calls, or "live"
}

extern std::recursive_mutex one_call_at_a_time;
void add_to_count(const char *name, long change);
int requested_fault(const char *name);
[[noreturn]] void broken_rule(const char *function, const char *rule);
long setting(const char *variable, long otherwise);

#define REQUIRE(rule) ((rule) ? (void)0 : broken_rule(__func__, #rule))

#define COUNTED_CALL()                                                                             \
    std::lock_guard<std::recursive_mutex> guard(one_call_at_a_time);                               \
    add_to_count(__func__, 1)

#define FALLIBLE_CALL(Status)                                                                      \
    COUNTED_CALL();                                                                                \
    if (int status = requested_fault(__func__)) return (Status)status
