#include "front/onnx/file/constants.h"

#include "front/onnx/file/mapping.h"
#include "front/onnx/nodes/operator.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A sparse tensor is made dense, so its values bound what a small file can ask for. */
enum { MOST_SPARSE_ELEMENTS = 1 << 30, SPAN_OF_ANY_SPARSE = 1 << 20, SPAN_OF_A_VALUE = 1 << 14 };

#define reject(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)

firth_decoder firth_new_decoder(firth_arena *arena, const firth_onnx_model *model) {
    return (firth_decoder){arena, model, {.arena = arena}, {.arena = arena}, {.arena = arena}};
}

/* External data. */

static const char *find_entry(firth_decoder *d, const FirthOnnx__Tensor *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external; i++) {
        const FirthOnnx__Entry *entry = tensor->external[i];
        if (strcmp(firth_name_text(d->arena, firth_field_bytes(entry->key)), key) == 0)
            return firth_name_text(d->arena, firth_field_bytes(entry->value));
    }
    return NULL;
}

static const char *resolve(firth_decoder *d, const char *path) {
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? firth_copy_string(d->arena, resolved) : NULL;
}

/* The path is interned. */
static firth_status locate(firth_decoder *d, const FirthOnnx__Tensor *tensor, const char **path,
                           firth_error *error) {
    const char *name = find_entry(d, tensor, "location");
    if (!name) return reject(error, "external data has no location");
    const char *shown = firth_printable(d->arena, name);
    if (!d->model->folder)
        return reject(error, "the external data \"%s\" needs the model to be read from a file",
                      shown);
    const char *folder = d->model->folder;
    const char *found =
        *name == '/' ? "" : resolve(d, firth_format(d->arena, "%s/%s", folder, name));
    if (!found)
        return reject(error, "cannot find the external data \"%s\": %s", shown, strerror(errno));
    if (!firth_is_beside(d->arena, found, d->model->path))
        return reject(error, "the external data \"%s\" is outside the model's folder", shown);
    struct stat about;
    if (stat(found, &about) != 0 || !S_ISREG(about.st_mode))
        return reject(error, "the external data \"%s\" is not a regular file", shown);
    *path = firth_intern(&d->paths, firth_bytes_of(found));
    return FIRTH_OK;
}

static firth_status read_amount(firth_decoder *d, const FirthOnnx__Tensor *tensor, const char *key,
                                size_t *amount, firth_error *error) {
    const char *text = find_entry(d, tensor, key);
    if (!text) return FIRTH_OK;
    if (!*text || text[strspn(text, "0123456789")])
        return reject(error, "the %s of external data is \"%s\", which is no count of bytes", key,
                      firth_printable(d->arena, text));
    *amount = strtoull(text, NULL, 10);
    return FIRTH_OK;
}

static firth_status find_external(firth_decoder *d, const FirthOnnx__Tensor *tensor, size_t length,
                                  firth_mapping *part, firth_error *error) {
    const char *path = NULL;
    size_t offset = 0;
    FIRTH_TRY(locate(d, tensor, &path, error));
    FIRTH_TRY(read_amount(d, tensor, "offset", &offset, error));
    FIRTH_TRY(read_amount(d, tensor, "length", &length, error));
    firth_mapping *file = firth_get(&d->files, path);
    if (!file) {
        file = FIRTH_NEW(d->arena, firth_mapping);
        FIRTH_TRY(firth_map_file(d->arena, path, file, error));
        firth_put(&d->files, path, file);
    }
    if (offset > file->bytes.length || length > file->bytes.length - offset)
        return reject(error, "%zu bytes at offset %zu are beyond the end of \"%s\", which has %zu",
                      length, offset, firth_printable(d->arena, firth_base_name(path)),
                      file->bytes.length);
    *part = (firth_mapping){{file->bytes.start + offset, length}, file->is_mapped};
    return FIRTH_OK;
}

firth_status firth_onnx_list_files(const firth_onnx_model *model, firth_strings *paths,
                                   firth_error *error) {
    firth_decoder d = firth_new_decoder(model->arena, model);
    *paths = (firth_strings){0};
    FIRTH_EACH (tensor, model->outside) {
        const char *path = NULL;
        firth_error inner;
        firth_status status = locate(&d, *tensor, &path, &inner);
        if (status != FIRTH_OK)
            return firth_fail(error, firth_in_file(model->path), status, "%s",
                              inner.message + inner.reason_offset);
        const char *name =
            firth_intern(&d.paths, firth_bytes_of(find_entry(&d, *tensor, "location")));
        if (!firth_get(&d.files, name)) FIRTH_PUSH(d.arena, *paths, name);
        firth_put(&d.files, name, name);
    }
    return FIRTH_OK;
}

/* Dense tensors. */

static firth_status read_shape(firth_decoded *t, size_t rank, const int64_t *extents,
                               firth_error *error) {
    if (rank > FIRTH_MAX_RANK)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                          "the rank is %zu, and at most %d is supported", rank, FIRTH_MAX_RANK);
    t->rank = (int)rank;
    t->count = 1;
    int64_t room = FIRTH_MOST_ELEMENTS;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t extent = t->extents[axis] = extents[axis];
        if (extent < 0 || extent > room)
            return reject(error, "the extent %" PRId64 " is negative or too large", extent);
        room /= extent ? extent : 1;
        t->count *= extent;
    }
    return FIRTH_OK;
}

static size_t element_size(const firth_decoded *t) {
    return (size_t)firth_type_size(firth_stored_type(t->dtype));
}

static firth_status take_bytes(firth_decoder *d, firth_decoded *t, firth_mapping part,
                               firth_error *error) {
    size_t length = (size_t)t->count * element_size(t);
    if (part.bytes.length != length)
        return reject(error, "there are %zu bytes of data, but the shape needs %zu",
                      part.bytes.length, length);
    t->elements = firth_aligned(d->arena, part, element_size(t));
    if (t->dtype != FIRTH_BOOLEAN) return FIRTH_OK;
    bool *truths = FIRTH_NEW_ARRAY(d->arena, bool, length);
    for (size_t i = 0; i < length; i++)
        truths[i] = part.bytes.start[i] != 0;
    t->elements = truths;
    return FIRTH_OK;
}

typedef struct listed {
    firth_type type;
    size_t count;
    const void *items;
} listed;

static listed find_list(const FirthOnnx__Tensor *m) {
    switch (m->dtype) {
    case FIRTH_FLOAT32: return (listed){FIRTH_F32, m->n_floats, m->floats};
    case FIRTH_FLOAT64: return (listed){FIRTH_F64, m->n_doubles, m->doubles};
    case FIRTH_INT64: return (listed){FIRTH_I64, m->n_int64s, m->int64s};
    case FIRTH_UINT32:
    case FIRTH_UINT64: return (listed){FIRTH_U64, m->n_uint64s, m->uint64s};
    default: return (listed){FIRTH_I32, m->n_int32s, m->int32s};
    }
}

static firth_status take_list(firth_decoder *d, firth_decoded *t, listed list, firth_error *error) {
    if (list.count != (size_t)t->count)
        return reject(error, "there are %zu elements, but the shape needs %" PRId64, list.count,
                      t->count);
    firth_type stored = firth_stored_type(t->dtype);
    t->elements = list.items;
    if (list.type == stored && list.count) return FIRTH_OK;
    char *narrow = firth_allocate(d->arena, list.count, element_size(t));
    for (size_t i = 0; i < list.count; i++) {
        const char *item = (const char *)list.items + i * (size_t)firth_type_size(list.type);
        firth_scalar value = firth_load_scalar(list.type, item);
        firth_store_scalar(stored, narrow + i * element_size(t),
                           firth_convert_scalar(stored, list.type, value));
    }
    t->elements = narrow;
    return FIRTH_OK;
}

static firth_status decode_dense(firth_decoder *d, const FirthOnnx__Tensor *message,
                                 firth_decoded *t, firth_error *error) {
    FIRTH_TRY(firth_take_dtype(message->dtype, &t->dtype, FIRTH_NOWHERE, error));
    FIRTH_TRY(read_shape(t, message->n_extents, message->extents, error));
    firth_mapping part = {firth_raw_data(message), d->model->is_mapped};
    if (message->is_external)
        FIRTH_TRY(find_external(d, message, (size_t)t->count * element_size(t), &part, error));
    return part.bytes.length ? take_bytes(d, t, part, error)
                             : take_list(d, t, find_list(message), error);
}

/* Sparse tensors. */

/* Of the value numbered i, or -1. An index is a position, or a row of subscripts. */
static int64_t sparse_position(const firth_decoded *t, const firth_decoded *indices, int64_t i) {
    const int64_t *numbers = indices->elements;
    if (indices->rank == 1) return numbers[i] < t->count ? numbers[i] : -1;
    int64_t position = 0;
    for (int axis = 0; axis < t->rank; axis++) {
        int64_t subscript = numbers[i * t->rank + axis];
        if (subscript < 0 || subscript >= t->extents[axis]) return -1;
        position = position * t->extents[axis] + subscript;
    }
    return position;
}

static firth_status decode_sparse(firth_decoder *d, const FirthOnnx__Sparse *message,
                                  firth_decoded *t, firth_error *error) {
    firth_decoded values = {0}, indices = {0};
    if (!message->values || !message->indices)
        return reject(error, "a sparse tensor lacks its values or its indices");
    FIRTH_TRY(decode_dense(d, message->values, &values, error));
    FIRTH_TRY(decode_dense(d, message->indices, &indices, error));
    FIRTH_TRY(read_shape(t, message->n_extents, message->extents, error));
    if (indices.dtype != FIRTH_INT64 || indices.extents[0] != values.count ||
        !(indices.rank == 1 || (indices.rank == 2 && indices.extents[1] == t->rank)))
        return reject(error, "the indices of a sparse tensor do not match its values and shape");
    if (t->count > MOST_SPARSE_ELEMENTS ||
        t->count > SPAN_OF_ANY_SPARSE + SPAN_OF_A_VALUE * values.count)
        return firth_fail(
            error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
            "a sparse tensor may span %d elements and %d more for each value, up to %d",
            SPAN_OF_ANY_SPARSE, SPAN_OF_A_VALUE, MOST_SPARSE_ELEMENTS);
    t->dtype = values.dtype;
    size_t size = element_size(t);
    char *dense = firth_allocate(d->arena, (size_t)t->count, size);
    for (int64_t i = 0; i < values.count; i++) {
        int64_t position = sparse_position(t, &indices, i);
        if (position < 0) return reject(error, "an index of a sparse tensor is out of range");
        memcpy(dense + (size_t)position * size, (const char *)values.elements + (size_t)i * size,
               size);
    }
    t->elements = dense;
    return FIRTH_OK;
}

firth_status firth_decode(firth_decoder *d, firth_onnx_constant constant,
                          const firth_decoded **weights, firth_error *error) {
    const void *message = firth_message_of(constant);
    if ((*weights = firth_get(&d->decoded, message))) return FIRTH_OK;
    firth_decoded *t = FIRTH_NEW(d->arena, firth_decoded);
    FIRTH_TRY(constant.dense ? decode_dense(d, constant.dense, t, error)
                             : decode_sparse(d, constant.sparse, t, error));
    firth_put(&d->decoded, message, t);
    *weights = t;
    return FIRTH_OK;
}
