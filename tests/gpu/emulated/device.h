// What the stand-in's files share.
#pragma once

#include "faults.h"

#include <cuda.h>
#include <functional>
#include <set>

int current_device(); // or -1 without a context

#define CONTEXT_CALL()                                                                             \
    FALLIBLE_CALL(CUresult);                                                                       \
    REQUIRE(current_device() >= 0)

// A handle must be alive to be used.
template <class Object> struct Tracked {
    static inline auto &alive = *new std::set<const Tracked *>;

    Tracked() {
        alive.insert(this);
        add_to_count("live", 1);
    }
    ~Tracked() {
        alive.erase(this);
        add_to_count("live", -1);
    }
    Tracked(const Tracked &) = delete;
};

template <class Object> bool is_alive(const Object *object) {
    return Object::alive.count(object);
}

template <class Object> void destroy(const Object *object) {
    REQUIRE(is_alive(object));
    delete object;
}

// memory.cpp
bool is_near_device_memory(const void *address);
bool is_device_memory(const void *start, size_t bytes);
void expose_device_memory(bool is_exposed);

// streams.cpp
void enqueue(CUstream stream, std::function<void()> action);
bool is_captured(CUstream stream);
void finish_stream(CUstream stream);
void finish_all_streams();
