/* The host's memory and libraries. */
#include "gpu/common/state.h"

FIRTH_GPU_OWN void *firth_gpu_zeros(long long bytes) {
    void *memory = __builtin_calloc((firth_gpu_size)(bytes > 0 ? bytes : 1), 1);
    if (!memory) firth_gpu_describe(FIRTH_GPU_FULL, "out of host memory for %lld bytes", bytes);
    return memory;
}

FIRTH_GPU_OWN int firth_gpu_lengthen(void *items, int *room, int needed,
                                     firth_gpu_size item_bytes) {
    long long count = firth_gpu_least(2LL * needed, __INT_MAX__);
    void *old, *longer = firth_gpu_zeros(count * (long long)item_bytes);
    if (!longer) return 0;
    __builtin_memcpy(&old, items, sizeof old);
    if (old) __builtin_memcpy(longer, old, (firth_gpu_size)*room * item_bytes);
    __builtin_free(old);
    __builtin_memcpy(items, &longer, sizeof longer);
    *room = (int)count;
    return 1;
}

FIRTH_GPU_OWN const char *firth_gpu_bind(void *library, const char *names, void *functions) {
    char *member = (char *)functions;
    for (const char *name = names; *name; name += __builtin_strlen(name) + 1) {
        void *function = firth_gpu_dlsym(library, name);
        if (!function) return name;
        __builtin_memcpy(member, &function, sizeof function);
        member += sizeof function;
    }
    return 0;
}
