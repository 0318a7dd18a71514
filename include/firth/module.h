/* Modules: a model, a C function or a network, compiled and ready to run. */
#ifndef FIRTH_PUBLIC_MODULE_H
#define FIRTH_PUBLIC_MODULE_H

#include "data.h"

#include <stddef.h>

/* Opening */

typedef struct firth_module firth_module;

/* A symbolic axis of a model, or an integer parameter of a C function, to build for. */
typedef struct firth_size {
    const char *name;
    int64_t value;
} firth_size;

/* Told how far a long compilation has come, on the thread that called Firth. */
typedef struct firth_progress {
    void (*report)(void *data, const char *stage, int done, int total); /* or NULL */
    void *data;
} firth_progress;

/* The source of a module's workspaces, of arrays whose size depends on data, and of the results
 * that it allocates. Any thread may call it, several at once if several run the module. */
typedef struct firth_allocator {
    /* Gives NULL if it cannot. The size is a multiple of the alignment, and never 0. */
    void *(*allocate)(void *data, size_t size, size_t alignment);
    void (*release)(void *data, void *memory);
    void *data;
} firth_allocator;

/* A field with the name of one of the command's options means what that does. Everything is copied,
 * except that the `data` of the progress must last as long as the module and its queued runs, and
 * that of the allocator until its results are freed too. */
typedef struct firth_config {
    /* What to compile */

    const char *const *sources; /* paths of .onnx, .mlir and .c files, linked by name */
    int source_count;
    const void *model; /* the bytes of one more ONNX model, without external data; or NULL */
    size_t model_size;
    const char *const *includes; /* folders, as for -I */
    int include_count;
    const char *const *defines; /* NAME or NAME=VALUE, as for -D */
    int define_count;

    /* A C function, or a model by its file's name without ".onnx". NULL is the one model if there
     * is one that no C function calls, and otherwise the function that is clearly the main one.
     * With a network it names the top, and NULL is the file's own. */
    const char *entry;

    /* Which part. No list of names, here or below, may repeat one. */

    /* The results to give, in that order; none means all. A model's may be inner values, and only
     * what they need is computed. With a derivative they are those that count, and all are given.
     */
    const char *const *only;
    int only_count;
    const char *const *given; /* a model's inner values, as inputs after its required ones */
    int given_count;

    /* Derivatives, each for some inputs or weights. The first two together give Hessian-vector
     * products. */

    const char *const *vjp;
    int vjp_count;
    const char *const *jvp;
    int jvp_count;
    const char *const *jacobian;
    int jacobian_count;
    const char *const *extents; /* lengths of C arrays, as NAME=EXPRESSION */
    int extent_count;
    int64_t tape_budget; /* in bytes, or 0 for none */

    /* Networks */

    bool queues;      /* no part is fused */
    int64_t capacity; /* of every channel between processes, which is then kept; or 0 */
    int64_t tokens;   /* the most to take of each result, or 0 for all */

    /* The code */

    firth_target target;
    const char *cpu; /* "native" (or NULL), "avx2", "avx512", "neon" or "scalar" */
    const firth_size *sizes;
    int size_count;
    const char *schedule; /* the path of a file of schedules, or NULL */
    int threads;          /* the most to use; 0 is OpenMP's choice */
    int streams; /* the most chains of one run to overlap, or 0 by their cost; no firth_stream */
    bool exact;  /* keep the source's arithmetic */
    bool tf32;   /* CUDA's large products may round their factors to 10 bits */

    /* The caller's functions */

    firth_progress progress;
    firth_allocator allocator; /* all zeros is the C library's; it is not for a GPU's memory */

    uint64_t reserved[32];
} firth_config;

/* Compiles the entry, or finds it in the cache. For a GPU it first finds the driver and the device.
 * Threads: any. */
firth_status firth_open_module(const firth_config *config, firth_module **module,
                               firth_error *error);

/* Takes NULL too. Results stay valid. It does not wait for runs that are queued: they still happen,
 * and the last of them frees the module.
 * Threads: one, after every other call that takes the module has returned. */
void firth_close_module(firth_module *module);

/* Inspecting */

/* An input or a result, as it is declared. */
typedef struct firth_port_info {
    const char *name;
    firth_dtype dtype;                  /* FIRTH_NO_DTYPE if only a run tells */
    int rank;                           /* or FIRTH_UNKNOWN_RANK, as for a bare pointer in C */
    int64_t shape[FIRTH_MAX_RANK];      /* FIRTH_UNKNOWN_EXTENT where it varies */
    const char *labels[FIRTH_MAX_RANK]; /* the names of such axes, or NULL */
    int index;                          /* its place among the inputs, or among the results */

    bool is_optional; /* an input with an initializer, or one of C that may be inferred or zero */
    bool is_unused;   /* an input that the chosen part of a model does not read; it is optional */
    bool is_written;  /* an input of a C function that is also a result, of the same name */

    bool is_table;   /* an input of a network that is a global of its C sources, and no stream */
    bool is_endless; /* a result of a network that neither its inputs nor `tokens` can end */
    int64_t round;   /* a stream's tokens in one round of a network with fixed rates, or 0 */

    const char *of;      /* the input or result that this is a seed or a derivative of, or NULL */
    const void *initial; /* the elements of a weight that a derivative is taken for, or NULL */
} firth_port_info;

/* A model's inputs with initializers follow its others. A C function's inputs are its parameters,
 * their fields ("m.nx") and its globals; its results are those that it writes, and last "return". A
 * network's inputs are its streams, whose first axis counts tokens, and then its tables. A
 * derivative adds optional inputs, which are the weights that it is taken for and then its seeds,
 * and it adds results. The infos live as long as the module, and are NULL if there is no such one.
 * Threads: any, for all six. */
int firth_input_count(const firth_module *module);
const firth_port_info *firth_input_at(const firth_module *module, int index);
const firth_port_info *firth_input_named(const firth_module *module, const char *name);
int firth_result_count(const firth_module *module);
const firth_port_info *firth_result_at(const firth_module *module, int index);
const firth_port_info *firth_result_named(const firth_module *module, const char *name);

/* An entry that is neither is a C function.
 * Threads: any, for both. */
bool firth_is_model(const firth_module *module);
bool firth_is_network(const firth_module *module);

/* Is it for a GPU, and yet does all its work on the host? `firth explain` says why. Of a model that
 * is built anew for some inputs, this tells of the last build.
 * Threads: any. */
bool firth_stays_on_host(const firth_module *module);

/* Running */

/* Takes one firth_data for each input and for each result.
 *
 * A result whose `elements` is NULL is filled in whole, with memory that Firth allocates (never
 * NULL) and firth_free_data frees. Any other is storage, which must have the result's dtype and
 * shape and overlap no input and no other result. Only its elements change, so one run's results
 * can be the next one's storage. After a failure nothing is left allocated.
 *
 * A model never writes its inputs. A C function runs in this process and on the caller's arrays,
 * so a result that was given as an input is that very array. Its sizes are inferred from the
 * shapes of arrays, an array that it only writes starts as zeros unless it is given, and a scalar
 * may have any dtype that holds its value.
 *
 * A network starts afresh and runs over whole streams. An input's last axes are its token's shape,
 * and any before them count tokens. FIRTH_LEFT_OVER and FIRTH_MID_ROUND come with results.
 *
 * A seed has the dtype and shape of what it belongs to, or is one number of any dtype for every
 * element, or is left out for ones. It is never written. A derivative for an input has its shape.
 *
 * For a GPU, each input and result may be on its device, and is then not copied. A result without
 * elements is allocated on its `device`. The run is over when this returns. On CUDA it comes after
 * the work of the legacy default stream. A C function takes arrays on the device only if all of it
 * is compiled. If a test on entry sends it to its own loops, that is FIRTH_UNSUPPORTED.
 *
 * Threads: any, each with results of its own. Runs of a C function that has globals take turns. */
firth_status firth_run(firth_module *module, const firth_data *inputs, firth_data *results,
                       firth_error *error);

/* The same, but gives FIRTH_CANCELLED if it finds `*stop` nonzero, which another thread or a signal
 * handler may bring about. A model or a derivative looks before each trip of a loop and each long
 * kernel, and a plain C function or network only before it starts. `stop` may be NULL.
 * Threads: as firth_run. */
firth_status firth_run_until(firth_module *module, const firth_data *inputs, firth_data *results,
                             const volatile int *stop, firth_error *error);

/* Sets each result's dtype, rank and shape as firth_run would, and clears the rest. An extent that
 * only running tells is FIRTH_UNKNOWN_EXTENT.
 * Threads: any. */
firth_status firth_shape_results(firth_module *module, const firth_data *inputs,
                                 firth_data *results, firth_error *error);

#endif
