/* Tensors, on the host or on a GPU. */
#ifndef FIRTH_PUBLIC_DATA_H
#define FIRTH_PUBLIC_DATA_H

#include "status.h"

#include <stdbool.h>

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

/* What runs the code. A process has one device for each of the last two, which are its GPUs. */
typedef enum firth_target {
    FIRTH_TARGET_CPU = 0,
    FIRTH_TARGET_INTERP = 1, /* slow, checks every access, and needs no C compiler for a model */
    FIRTH_TARGET_CUDA = 2,
    FIRTH_TARGET_OPENCL = 3,
} firth_target;

/* A dense row-major tensor, aligned for its element type. Rank 0 is one scalar. All zeros is "not
 * given". */
typedef struct firth_data {
    firth_dtype dtype;
    int rank;
    int64_t shape[FIRTH_MAX_RANK];
    void *elements;

    /* FIRTH_TARGET_CPU for the host's memory, or the GPU that has the elements. For CUDA they are
     * any device pointer. For OpenCL they are what Firth gave, or a place inside that. */
    firth_target device;

    /* Firth sets these when it allocates the elements, for firth_free_data. */
    bool is_allocated;
    void (*release)(void *data, void *memory); /* of a module's allocator, or NULL */
    void *release_data;

    uint64_t reserved[3];
} firth_data;

/* Copies a tensor between the host and a GPU, or within either. If `to` has no elements, it is
 * filled in whole, with memory on its `device`. Otherwise it must have the same dtype and shape.
 * Threads: any. */
firth_status firth_transfer_data(const firth_data *from, firth_data *to, firth_error *error);

/* If Firth allocated the elements, frees them wherever they are, and sets them to NULL. It leaves
 * any other tensor alone, and takes NULL too. Free only one of the copies of a firth_data.
 * Threads: any. */
void firth_free_data(firth_data *data);

#endif
