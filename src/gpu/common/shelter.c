/* Drivers compile code and start threads. The caller may have a small stack, or floating-point
 * traps that those threads would inherit, and wants to keep its handlers of signals, which LLVM and
 * PoCL replace. So such work has a thread of its own. */
#include "gpu/common/state.h"

enum { FIRTH_GPU_SIGNALS = 32, FIRTH_GPU_SHELTER_STACK_BYTES = 64 << 20 };

typedef struct firth_gpu_errand {
    int (*work)(void *argument);
    void *argument;
    firth_gpu_trouble *trouble; /* the caller's */
    int is_done;
} firth_gpu_errand;

/* A process that has not loaded libm has had no way to set a trap. */
static void firth_gpu_use_default_arithmetic(void) {
    int (*set)(const void *environment);
    if (!firth_gpu_bind(firth_gpu_dlopen(0, FIRTH_GPU_BIND_NOW), "fesetenv\0", &set))
        set(firth_gpu_offset(0, -1)); /* FE_DFL_ENV */
}

static void *firth_gpu_run_errand(void *argument) {
    firth_gpu_errand *errand = (firth_gpu_errand *)argument;
    firth_gpu_opaque handlers[FIRTH_GPU_SIGNALS], now, stack;
    __builtin_memset(handlers, 0, sizeof handlers);
    for (int i = 1; i < FIRTH_GPU_SIGNALS; i++)
        firth_gpu_sigaction(i, 0, &handlers[i]);
    firth_gpu_sigaltstack(0, &stack);
    firth_gpu_use_default_arithmetic();
    errand->is_done = errand->work(errand->argument);
    firth_gpu_sigaltstack(&stack, 0); /* a sanitizer unmaps it when the thread ends */
    for (int i = 1; i < FIRTH_GPU_SIGNALS; i++)
        if (!firth_gpu_sigaction(i, 0, &now) && now.room[0] != handlers[i].room[0])
            firth_gpu_sigaction(i, &handlers[i], 0);
    *errand->trouble = *firth_gpu_last_trouble();
    return 0;
}

FIRTH_GPU_OWN int firth_gpu_shelter(int (*work)(void *argument), void *argument) {
    firth_gpu_errand errand = {work, argument, firth_gpu_last_trouble(), 0};
    firth_gpu_opaque attributes;
    firth_gpu_bits thread;
    firth_gpu_attr_init(&attributes);
    firth_gpu_attr_setstacksize(&attributes, FIRTH_GPU_SHELTER_STACK_BYTES);
    int status = firth_gpu_start_thread(&thread, &attributes, firth_gpu_run_errand, &errand);
    firth_gpu_attr_destroy(&attributes);
    if (status)
        return firth_gpu_fail(FIRTH_GPU_BROKEN, "no thread could start for the GPU's driver");
    firth_gpu_join_thread(thread, 0);
    return errand.is_done;
}
