// Modules, and running a kernel. Blocks run in turn, and so do a block's threads, from one barrier
// to the next, forwards in one block and backwards in the next.
#include "device.h"
#include "kernel.h"

#include <cstring>
#include <dlfcn.h>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

using emulated::Kernel;
using emulated::Thread;
using emulated::Triple;

struct CUmod_st : Tracked<CUmod_st> {
    void *library;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    CONTEXT_CALL();
    if (memcmp(image, "emulated", 8) != 0) return CUDA_ERROR_INVALID_IMAGE;
    ssize_t bytes;
    memcpy(&bytes, (const char *)image + 8, 8);
    std::string path = std::string(getenv("TMPDIR") ?: "/tmp") + "/emulated-XXXXXX";
    int file = mkstemp(path.data());
    REQUIRE(write(file, (const char *)image + 16, bytes) == bytes);
    close(file);
    *module = new CUmod_st;
    (*module)->library = dlopen(path.c_str(), RTLD_NOW);
    unlink(path.c_str());
    if (!(*module)->library) broken_rule(__func__, dlerror());
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    COUNTED_CALL();
    REQUIRE(is_alive(module) && current_device() >= 0);
    dlclose(module->library);
    destroy(module);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    CONTEXT_CALL();
    REQUIRE(is_alive(module));
    auto *kernel = *(const Kernel **)dlsym(module->library, "emulated_kernels");
    while (kernel && kernel->symbol != dlsym(module->library, name))
        kernel = kernel->next;
    *function = (CUfunction)kernel;
    return kernel ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
    CONTEXT_CALL();
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    *value = ((const Kernel *)function)->most_threads;
    return CUDA_SUCCESS;
}

namespace {

struct Launch {
    const Kernel *kernel;
    Triple grid, block;
    std::vector<unsigned long> arguments;
};

// It changes stacks by the builtins, since swapcontext makes a system call each time.
struct Fiber : Thread {
    void *place[5];
    bool has_stack;
    int barrier; // its line, or 0 at the kernel's end
};

Fiber fibers[1024], *running;
void *scheduler[5];
const Launch *launch;

[[gnu::noinline]] void jump(void **place) {
    __builtin_longjmp(place, 1);
}

[[gnu::noinline]] void wait_for_block(Thread *self, int line) {
    auto *fiber = static_cast<Fiber *>(self);
    fiber->barrier = line;
    if (!__builtin_setjmp(fiber->place)) jump(scheduler);
}

void run_threads() {
    for (Fiber *self = running;; wait_for_block(self, 0))
        launch->kernel->run(launch->kernel->symbol, self, launch->arguments.data());
}

void start_fiber() {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_size = 512 << 10; // the most that CUDA gives a thread
    context.uc_stack.ss_sp = mmap(nullptr, context.uc_stack.ss_size, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    makecontext(&context, run_threads, 0);
    running->has_stack = true;
    setcontext(&context);
}

[[gnu::noinline]] void resume(Fiber *fiber) {
    running = fiber;
    if (__builtin_setjmp(scheduler)) return;
    if (fiber->has_stack) jump(fiber->place);
    start_fiber();
}

size_t volume(Triple size) {
    return size_t(size.x) * size.y * size.z;
}

Triple place_in(Triple size, size_t number) {
    return {unsigned(number % size.x), unsigned(number / size.x % size.y),
            unsigned(number / size.x / size.y)};
}

void run_block(Triple block) {
    static bool is_backwards;
    is_backwards = !is_backwards;
    size_t count = volume(launch->block);
    for (size_t i = 0; i < count; i++)
        fibers[i].block = block;
    do {
        for (size_t i = 0; i < count; i++)
            resume(&fibers[is_backwards ? count - 1 - i : i]);
        for (size_t i = 0; i < count; i++)
            if (fibers[i].barrier != fibers[0].barrier)
                broken_rule(launch->kernel->name, "all of a block's threads at one barrier");
    } while (fibers[0].barrier);
}

void run_grid(const Launch &what) {
    launch = &what;
    for (size_t i = 0; i < volume(what.block); i++)
        static_cast<Thread &>(fibers[i]) = {
            place_in(what.block, i), {}, what.block, what.grid, wait_for_block};
    for (size_t i = volume(what.grid); i-- > 0;)
        run_block(place_in(what.grid, i));
}

} // namespace

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned width,
                        unsigned height, unsigned depth, unsigned shared_bytes, CUstream stream,
                        void **arguments, void **extra) {
    CONTEXT_CALL();
    Launch what{(const Kernel *)function, {x, y, z}, {width, height, depth}, {}};
    REQUIRE(volume(what.grid) > 0 && x <= setting("EMULATED_GRID", INT32_MAX));
    REQUIRE(std::max(y, z) <= setting("EMULATED_GRID", 65535));
    REQUIRE(volume(what.block) > 0 && volume(what.block) <= size_t(what.kernel->most_threads));
    REQUIRE(depth <= 64 && !shared_bytes && !extra);
    for (auto *parameter = what.kernel->parameters; parameter->bytes; parameter++) {
        unsigned long value = 0;
        memcpy(&value, *arguments++, parameter->bytes);
        if (parameter->is_address && value && !is_near_device_memory((void *)value) &&
            !is_device_memory((void *)value, 0))
            broken_rule(what.kernel->name, "addresses on the device");
        what.arguments.push_back(value);
    }
    REQUIRE(8 * what.arguments.size() <= 4096);
    enqueue(stream, [what] { run_grid(what); });
    return CUDA_SUCCESS;
}
