/* The constant tensors of some models, as a file of weights holds them, and a fingerprint of all
 * else.
 *
 * Stored files must load in every later release, so neither may depend on how Firth compiles, and
 * the walk in inventory.c must not change. Nor do they depend on names. */
#ifndef FIRTH_FRONT_ONNX_WEIGHTS_INVENTORY_H
#define FIRTH_FRONT_ONNX_WEIGHTS_INVENTORY_H

#include "base/dtype.h"
#include "base/file.h"
#include "base/map.h"

enum { FIRTH_STORED_ALIGNMENT = 64 };

typedef struct firth_stored_tensor {
    firth_dtype dtype;
    firth_bytes elements;
    int64_t offset, room; /* the room is its bytes and the zeros that pad them */
    bool is_learnable;    /* see learned.h */
    bool is_fixed;        /* code has come to depend on its values */
} firth_stored_tensor;

typedef FIRTH_LIST(firth_stored_tensor *) firth_stored_tensors;

/* What a table of a program holds: these tensors end to end, in its own type. */
typedef struct firth_table_origin {
    firth_stored_tensors parts;
} firth_table_origin;

typedef struct firth_inventory {
    firth_arena *arena;
    firth_stored_tensors tensors;
    int64_t size;
    uint64_t fingerprint[2];
    firth_map by_message;
    const firth_error *obstacle; /* a tensor of a type that cannot be stored, or NULL */
} firth_inventory;

firth_inventory *firth_new_inventory(firth_arena *arena);

struct firth_onnx_model;

/* Adds the model, whose imports may then be given the inventory. */
firth_status firth_take_inventory(firth_inventory *inventory, const struct firth_onnx_model *model,
                                  firth_error *error);

#endif
