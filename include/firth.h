/* Firth's C API: load an ONNX model or a C function, look at its inputs and results, and run it.
 *
 * Nothing here aborts, exits or prints, or changes a setting of the process. A call that fails
 * returns a status and describes the failure in `error`, which may be NULL.
 *
 * Any thread may make any call at any time, on one module too, except that firth_unload must be the
 * last call on its module. A module stays usable in the child of a fork. */
#ifndef FIRTH_H
#define FIRTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

typedef enum firth_status {
    FIRTH_OK,
    FIRTH_BAD_INPUT,   /* a fault in what the user gave */
    FIRTH_UNSUPPORTED, /* valid input that Firth does not take */
    FIRTH_NO_MEMORY,
    FIRTH_SYSTEM_ERROR, /* a file, a process or a library failed */
    FIRTH_INTERNAL_ERROR,
} firth_status;

enum { FIRTH_MESSAGE_SIZE = 4096 };

/* Written only by a call that fails. Names from the user's files need not be UTF-8. */
typedef struct firth_error {
    char message[FIRTH_MESSAGE_SIZE]; /* "file:line:col: error: reason" */
    int reason_offset;                /* where the reason starts */
} firth_error;

/* Data */

/* The element types of tensors, numbered as in ONNX. */
typedef enum firth_dtype {
    FIRTH_NO_DTYPE = 0,
    FIRTH_FLOAT32 = 1,
    FIRTH_UINT8 = 2,
    FIRTH_INT8 = 3,
    FIRTH_UINT16 = 4,
    FIRTH_INT16 = 5,
    FIRTH_INT32 = 6,
    FIRTH_INT64 = 7,
    FIRTH_BOOLEAN = 9,
    FIRTH_FLOAT16 = 10,
    FIRTH_FLOAT64 = 11,
    FIRTH_UINT32 = 12,
    FIRTH_UINT64 = 13,
    FIRTH_BFLOAT16 = 16,
} firth_dtype;

enum { FIRTH_MAX_RANK = 8, FIRTH_UNKNOWN_EXTENT = -1, FIRTH_UNKNOWN_RANK = -1 };

/* A dense row-major tensor, aligned for its element type. Rank 0 is one scalar. All zeros is "not
 * given". */
typedef struct firth_data {
    firth_dtype dtype;
    int rank;
    int64_t shape[FIRTH_MAX_RANK];
    void *elements;
    bool is_allocated; /* by firth_run: pass `elements` to firth_free */
} firth_data;

/* Loading */

typedef struct firth_module firth_module;

typedef enum firth_target {
    FIRTH_TARGET_CPU,
    FIRTH_TARGET_INTERPRETER, /* slow, checks every access, and needs no C compiler for a model */
} firth_target;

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

/* Start from all zeros. Everything is copied, except that progress.data must outlive the module: a
 * model whose inputs' values decide its axes is compiled when it runs. */
typedef struct firth_config {
    const char *const *sources; /* paths of .onnx and .c files, which are linked by name */
    int source_count;
    const void *model; /* the bytes of one more ONNX model, without external data; or NULL */
    size_t model_size;

    /* A C function, or a model by its file's name without ".onnx". NULL is the one model if there
     * is one that no C function calls, and otherwise the function that is clearly the main one. */
    const char *entry;

    const char *const *includes; /* folders, as for -I */
    int include_count;
    const char *const *defines; /* NAME or NAME=VALUE, as for -D */
    int define_count;
    const firth_size *sizes;
    int size_count;

    firth_target target;
    const char *cpu; /* "native" (or NULL), "avx2", "avx512", "neon" or "scalar" */
    int threads;     /* the most to use; 0 is OpenMP's choice */
    bool exact;      /* keep the source's arithmetic */
    firth_progress progress;
} firth_config;

/* Compiles the entry, or finds it in the cache. */
firth_status firth_load(const firth_config *config, firth_module **module, firth_error *error);

/* Takes NULL too. Results stay valid. */
void firth_unload(firth_module *module);

/* Inspecting */

/* An input or a result, as it is declared. */
typedef struct firth_info {
    const char *name;
    firth_dtype dtype;
    int rank;                           /* or FIRTH_UNKNOWN_RANK, as for a bare pointer in C */
    int64_t shape[FIRTH_MAX_RANK];      /* FIRTH_UNKNOWN_EXTENT where it varies */
    const char *labels[FIRTH_MAX_RANK]; /* the names of such axes, or NULL */
    bool is_optional; /* an input with an initializer, or one of C that may be inferred or zero */
    bool is_written;  /* an input of a C function that is also a result, of the same name */
} firth_info;

/* A model's optional inputs follow its others. A C function's inputs are its parameters, their
 * fields ("m.nx") and its globals; its results are those that it writes, and last "return". The
 * infos live as long as the module, and are NULL for an index out of range. */
int firth_input_count(const firth_module *module);
int firth_result_count(const firth_module *module);
const firth_info *firth_input_info(const firth_module *module, int index);
const firth_info *firth_result_info(const firth_module *module, int index);

/* Is the entry a model, and not a C function? */
bool firth_is_model(const firth_module *module);

/* Running */

/* Takes one firth_data for each input and for each result.
 *
 * A result whose `elements` is NULL is filled in whole, with memory that Firth allocates (never
 * NULL). Any other is the caller's storage, which must have the result's dtype and shape and
 * overlap no input. After a failure nothing is left allocated.
 *
 * A model never writes its inputs. A C function runs in this process and on the caller's arrays,
 * so a result that was given as an input is that very array. Its sizes are inferred from the
 * shapes of arrays, an array that it only writes starts as zeros unless it is given, and a scalar
 * may have any dtype that holds its value. */
firth_status firth_run(firth_module *module, const firth_data *inputs, firth_data *results,
                       firth_error *error);

/* Sets each result's dtype, rank and shape as firth_run would, and clears the rest. An extent that
 * only running tells is FIRTH_UNKNOWN_EXTENT. */
firth_status firth_shape_results(firth_module *module, const firth_data *inputs,
                                 firth_data *results, firth_error *error);

/* Frees the elements of a result that `is_allocated`. */
void firth_free(void *elements);

const char *firth_version(void); /* "0.1.0" */

#ifdef __cplusplus
}
#endif

#endif
