/* What the user asks of a compilation, whatever its sources. */
#ifndef FIRTH_DRIVER_OPTIONS_H
#define FIRTH_DRIVER_OPTIONS_H

#include "base/cpu.h"
#include "diff/derivative.h"
#include "front/c/unit.h"
#include "loops/gpu/gpu.h"
#include "steer/survey.h"

/* What code reports of each of its steps as it runs. */
typedef enum firth_watch { FIRTH_UNWATCHED, FIRTH_WATCH_TIMES, FIRTH_WATCH_VALUES } firth_watch;

/* How a GPU's kernels and runtime reach the code. */
typedef enum firth_gpu_form {
    FIRTH_LENT,     /* C that this process loads, and lends its runtime to */
    FIRTH_BUILT_C,  /* C that carries the runtime, and OpenCL's text or nvcc's fat binary */
    FIRTH_BUILT_CU, /* one file for nvcc. Printing it starts no compiler, on either target */
} firth_gpu_form;

/* What the C compiler makes of the loops that are left as written, which a kernel has to beat. */
typedef struct firth_rival {
    bool is_known;      /* if not, kernels take work of any size */
    bool vectorises;    /* loops of unknown length: gcc from -O3, clang from -O2 */
    bool is_native;     /* with vectors as wide as the kernels' */
    bool reorders_sums; /* -ffast-math */
} firth_rival;

/* A call whose inputs the built code is to save. */
typedef struct firth_capture {
    const char *function; /* or NULL. A unit that does not define it is compiled as ever */
    int64_t call;         /* counting from 1; 0 is the first too */
    const char *folder;   /* or NULL */
} firth_capture;

typedef struct firth_options {
    firth_c_sources sources;
    firth_strings entries;        /* the functions to compile; all if there are none */
    FIRTH_LIST(firth_size) sizes; /* kernels are built for these values and test them at entry */
    firth_cpu cpu;
    firth_target target; /* a GPU's, or else FIRTH_TARGET_CPU, even for the interpreter */
    firth_gpu_form gpu_form;
    bool allows_tf32;   /* in cuBLAS's products */
    int threads;        /* 0: as many as OpenMP offers when the code runs */
    const char *prefix; /* of the kernels' names, or NULL */
    bool exact;         /* keep the source's arithmetic */
    bool strict;        /* a loop left as written is an error */
    bool is_eager;      /* each region that is understood gets a kernel, even for no gain */
    bool keeps_loops;   /* none does */
    bool names_lines;   /* kernels have #line directives, for a debugger */
    bool keeps_queues;  /* no part of a network is fused */
    int64_t capacity;   /* of every channel between processes, which is then kept; or 0 */
    bool verify;        /* run the verifier after each pass */
    int streams;        /* the most, used wherever steps are independent; 0 goes by their cost */
    bool is_small;      /* for a board without a heap, stdio or threads */
    firth_watch watch;
    firth_capture capture;
    firth_rival rival;
    firth_strings only;  /* a model's results or inner values to compute; all results if none */
    firth_strings given; /* those that name a model's inner values make them inputs */
    firth_derivative derivative;
    firth_strings extents;               /* of C arrays, as NAME=EXPRESSION */
    const firth_schedule_file *schedule; /* or NULL. Entries for other sources are passed over */
    firth_survey *survey;                /* gets what a schedule could say, unless NULL */

    /* For finite differences: the program without its last derivative, and in double precision. */
    bool is_probe, is_promoted;
} firth_options;

static inline bool firth_is_for_gpu(const firth_options *options) {
    return options->target != FIRTH_TARGET_CPU;
}

static inline bool firth_is_for_nvcc(const firth_options *options) {
    return options->target == FIRTH_TARGET_CUDA && options->gpu_form == FIRTH_BUILT_CU;
}

static inline firth_gpu_goal firth_gpu_goal_of(const firth_options *options) {
    return (firth_gpu_goal){options->target == FIRTH_TARGET_CUDA, options->allows_tf32};
}

static inline int firth_most_streams(const firth_options *options) {
    return options->is_small ? 1 : options->streams;
}

/* The user's -D must not reach into Firth's own names, so code is printed between the two. */
void firth_print_macro_pragmas(firth_text *out, const firth_options *options, bool hides);

typedef enum firth_view {
    FIRTH_VIEW_IR,
    FIRTH_VIEW_DOT,
    FIRTH_VIEW_SCHEDULE,
    FIRTH_VIEW_PLAN,
} firth_view;

#endif
