/* From a file's bytes to protobuf-c's messages. */
#ifndef FIRTH_FRONT_ONNX_FILE_WIRE_H
#define FIRTH_FRONT_ONNX_FILE_WIRE_H

#include "base/file.h"

#include <onnx.pb-c.h>

enum {
    FIRTH_MOST_NODES = 1000000, /* in the file, and also with functions expanded */
    FIRTH_MOST_NESTING = 64,    /* of subgraphs and function calls */
    FIRTH_MOST_WIRE_DEPTH =
        3 * FIRTH_MOST_NESTING + 8, /* a subgraph is in an attribute of a node */
};

typedef struct firth_wire_field {
    uint64_t number;
    const char *start, *after_key;
    uint64_t integer;     /* if it is one */
    firth_bytes contents; /* if it has a length */
} firth_wire_field;

/* Moves `*at` past one field. False if that is damaged. */
bool firth_read_wire_field(const char **at, const char *end, firth_wire_field *field);

/* The messages point into `file`. */
firth_status firth_unpack_model(firth_arena *arena, const char *path, firth_bytes file,
                                const FirthOnnx__Model **model, firth_error *error);

/* A tensor's raw data, which stays in the file: the field only says where it is. */
firth_bytes firth_raw_data(const FirthOnnx__Tensor *tensor);

static inline firth_bytes firth_field_bytes(ProtobufCBinaryData field) {
    return (firth_bytes){field.len ? (const char *)field.data : "", field.len};
}

#endif
