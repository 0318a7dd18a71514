// As much of CUDA C++ as Firth's kernels use. Like cuda_runtime.h, it brings some of libc with it.
#pragma once

#include "kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utility>

// nvcc.py deals with __global__ and __launch_bounds__.
#define __CUDACC__ 1
#define __device__
#define __host__
#define __constant__
#define __shared__ static // one block runs at a time
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))

extern "C" {
__attribute__((weak, visibility("default"))) const emulated::Kernel *emulated_kernels;
}

namespace emulated {

__attribute__((visibility("hidden"))) inline Thread *self;

template <class T> T argument(const unsigned long *slot) {
    T value;
    memcpy(&value, slot, sizeof value);
    return value;
}

template <class... Types, size_t... places>
void call(void (*kernel)(Types...), const unsigned long *arguments,
          std::index_sequence<places...>) {
    kernel(argument<Types>(arguments + places)...);
}

template <class... Types>
static void run(const void *symbol, Thread *thread, const unsigned long *arguments) {
    self = thread;
    call((void (*)(Types...))symbol, arguments, std::index_sequence_for<Types...>());
}

// nvcc.py puts one of these beside each kernel.
struct Listed : Kernel {
    template <class... Types> Listed(const char *called, void (*kernel)(Types...), int threads) {
        static const Parameter types[] = {{sizeof(Types), std::is_pointer_v<Types>}..., {}};
        Kernel::operator=({called, (const void *)kernel, threads, types, emulated::run<Types...>,
                           emulated_kernels});
        emulated_kernels = this;
    }
};

inline void wait_for_block(int line) {
    Thread *waiting = self;
    waiting->wait_for_block(waiting, line);
    self = waiting;
}

} // namespace emulated

#define threadIdx (emulated::self->index)
#define blockIdx (emulated::self->block)
#define blockDim (emulated::self->block_size)
#define gridDim (emulated::self->grid_size)
#define __syncthreads() emulated::wait_for_block(__LINE__)

#define EMULATED_ROUNDED(name, operator)                                                           \
    inline float __f##name##_rn(float a, float b) {                                                \
        return a operator b;                                                                       \
    }                                                                                              \
    inline double __d##name##_rn(double a, double b) {                                             \
        return a operator b;                                                                       \
    }
EMULATED_ROUNDED(add, +)
EMULATED_ROUNDED(sub, -)
EMULATED_ROUNDED(mul, *)
EMULATED_ROUNDED(div, /)

// The runtime API

typedef const emulated::Kernel *cudaFunction_t;
enum cudaError_t { cudaSuccess, cudaErrorInvalidDeviceFunction = 98 };

inline const char *cudaGetErrorString(cudaError_t status) {
    return status ? "invalid device function" : "no error";
}

inline cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *symbol) {
    for (*function = emulated_kernels; *function; *function = (*function)->next)
        if ((*function)->symbol == symbol) return cudaSuccess;
    return cudaErrorInvalidDeviceFunction;
}
