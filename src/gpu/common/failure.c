/* Why a run failed, and how built code says so. */
#include "gpu/common/state.h"

FIRTH_GPU_OWN firth_gpu_trouble *firth_gpu_last_trouble(void) {
    static __thread firth_gpu_trouble trouble;
    return &trouble;
}

FIRTH_GPU_OWN void firth_gpu_describe(int cause, const char *format, ...) {
    firth_gpu_trouble *trouble = firth_gpu_last_trouble();
    __builtin_va_list arguments;
    __builtin_va_start(arguments, format);
    __builtin_vsnprintf(trouble->reason, sizeof trouble->reason, format, arguments);
    __builtin_va_end(arguments);
    trouble->cause = cause;
}

FIRTH_GPU_OWN const char *firth_gpu_failure(void) {
    firth_gpu_last_trouble()->cause = 0;
    return firth_gpu_last_trouble()->reason;
}

#ifdef FIRTH_GPU_ONLY

/* If a replacement returns, the region's own loops run on the host. */
#ifndef FIRTH_GPU_REPORT
#define FIRTH_GPU_REPORT(place, reason, has_failed) firth_gpu_report(place, reason, has_failed)

/* A region may be called millions of times, and one warning is enough. */
static int firth_gpu_is_news(const char *place) {
    static const char *told[64];
    for (int i = 0; i < 64; i++) {
        const char *found = 0;
        if (__atomic_compare_exchange_n(&told[i], &found, place, 0, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return 1;
        if (found == place) return 0;
    }
    return 1;
}

static void firth_gpu_report(const char *place, const char *reason, int has_failed) {
    if (has_failed || firth_gpu_is_news(place))
        firth_gpu_dprintf(2, "%s: %s: %s\n", place, has_failed ? "error" : "warning", reason);
    if (has_failed) firth_gpu_exit(1);
}
#endif

FIRTH_GPU_OWN void firth_gpu_notice(const char *place) {
    if (!place) return;
    int has_failed = firth_gpu_last_trouble()->cause != 0;
    const char *reason =
        has_failed ? firth_gpu_failure()
                   : "these loops run on the host, since their arrays overlap or another test on "
                     "entry failed";
    (void)reason;
    FIRTH_GPU_REPORT(place, reason, has_failed);
}

#endif
