/* The elements of a model's constant tensors, in each of their encodings. */
#ifndef FIRTH_FRONT_ONNX_FILE_CONSTANTS_H
#define FIRTH_FRONT_ONNX_FILE_CONSTANTS_H

#include "front/onnx/file/model.h"

typedef struct firth_decoded {
    firth_dtype dtype;
    int rank;
    int64_t extents[FIRTH_MAX_RANK], count;
    const void *elements; /* aligned, and of the stored type */
} firth_decoded;

typedef struct firth_decoder {
    firth_arena *arena;
    const firth_onnx_model *model;
    firth_dictionary paths;
    firth_map files, decoded; /* so that each is read once */
} firth_decoder;

firth_decoder firth_new_decoder(firth_arena *arena, const firth_onnx_model *model);

/* The error has no place: the caller knows it. */
firth_status firth_decode(firth_decoder *d, firth_onnx_constant constant,
                          const firth_decoded **weights, firth_error *error);

#endif
