/* A .safetensors file is eight bytes of length, a JSON header of that length such as
 *
 *   {"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {}}
 *
 * and then the tensors' bytes, in any order but without gaps or overlaps. */
#include "arrays/bundle.h"
#include "base/file.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LENGTH_SIZE = 8 };

static const char *const spellings[] = {
    [FIRTH_BOOLEAN] = "BOOL",  [FIRTH_INT8] = "I8",     [FIRTH_INT16] = "I16",
    [FIRTH_INT32] = "I32",     [FIRTH_INT64] = "I64",   [FIRTH_UINT8] = "U8",
    [FIRTH_UINT16] = "U16",    [FIRTH_UINT32] = "U32",  [FIRTH_UINT64] = "U64",
    [FIRTH_FLOAT16] = "F16",   [FIRTH_FLOAT32] = "F32", [FIRTH_FLOAT64] = "F64",
    [FIRTH_BFLOAT16] = "BF16",
};

typedef struct tensor {
    const char *name, *dtype;
    json_t *shape;
    json_int_t begin, end;
} tensor;

typedef struct tensor_file {
    firth_reader reader;
    int64_t data_start, data_size;
    FIRTH_LIST(tensor) tensors;
} tensor_file;

static firth_location place_of(const firth_bundle *bundle, const char *name) {
    return firth_in_file(firth_member_path(bundle, name));
}

static firth_dtype dtype_of(const tensor *t) {
    for (int dtype = 0; dtype < FIRTH_COUNT(spellings); dtype++)
        if (spellings[dtype] && strcmp(spellings[dtype], t->dtype) == 0) return (firth_dtype)dtype;
    return FIRTH_NO_DTYPE;
}

static bool read_shape(const json_t *extents, firth_shape *shape) {
    if (!json_is_array(extents) || json_array_size(extents) > FIRTH_MAX_AXES) return false;
    shape->rank = (int)json_array_size(extents);
    for (int axis = 0; axis < shape->rank; axis++) {
        const json_t *extent = json_array_get(extents, (size_t)axis);
        shape->extents[axis] = json_is_integer(extent) ? json_integer_value(extent) : -1;
    }
    return firth_count_elements(shape) >= 0;
}

static firth_status describe_tensor(const firth_bundle *bundle, const tensor *t, firth_array *array,
                                    firth_error *error) {
    firth_location where = place_of(bundle, t->name);
    firth_shape shape = {0};
    if (!dtype_of(t))
        return firth_fail(error, where, FIRTH_UNSUPPORTED, "the dtype '%.*s' is not supported",
                          (int)strspn(t->dtype, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"), t->dtype);
    if (!read_shape(t->shape, &shape))
        return firth_fail(error, where, FIRTH_BAD_INPUT, "the shape is not a possible one");
    *array = firth_array_over(dtype_of(t), &shape, NULL);
    if (firth_array_size(array) == (size_t)(t->end - t->begin)) return FIRTH_OK;
    return firth_fail(error, where, FIRTH_BAD_INPUT,
                      "the shape %s needs %zu bytes, and the offsets give %" PRId64,
                      firth_format_shape(bundle->arena, &shape), firth_array_size(array),
                      (int64_t)(t->end - t->begin));
}

static firth_status read_member(const firth_bundle *bundle, const firth_member *member,
                                firth_array *array, firth_error *error) {
    const tensor_file *file = bundle->file;
    const tensor *t = &file->tensors.items[member->place];
    FIRTH_TRY(describe_tensor(bundle, t, array, error));
    size_t size = firth_array_size(array);
    array->elements = firth_allocate(bundle->arena, size, 1);
    if (fseeko(file->reader.stream, file->data_start + t->begin, SEEK_SET) != 0 ||
        fread(array->elements, 1, size, file->reader.stream) != size)
        return firth_fail_errno(error, bundle->path, "read");
    firth_normalise_bools(array);
    return FIRTH_OK;
}

static firth_status view_member(const firth_bundle *bundle, const firth_member *member,
                                firth_bytes bytes, firth_stored *stored, firth_error *error) {
    const tensor_file *file = bundle->file;
    const tensor *t = &file->tensors.items[member->place];
    *stored = (firth_stored){0};
    FIRTH_TRY(describe_tensor(bundle, t, &stored->array, error));
    if ((int64_t)bytes.length != file->data_start + file->data_size)
        return firth_fail(error, firth_in_file(bundle->path), FIRTH_BAD_INPUT,
                          "the file changed while it was read");
    stored->array.elements = (char *)bytes.start + file->data_start + t->begin;
    return FIRTH_OK;
}

static void free_json(void *json) {
    json_decref(json);
}

static firth_status read_header(tensor_file *file, json_t **header, firth_error *error) {
    const firth_reader *reader = &file->reader;
    firth_location where = firth_in_file(reader->path);
    firth_text length, text;
    struct stat about;
    if (fstat(fileno(reader->stream), &about) != 0 || !S_ISREG(about.st_mode))
        return firth_fail(error, where, FIRTH_BAD_INPUT, "this is not a regular file");
    FIRTH_TRY(firth_read_at_most(reader, LENGTH_SIZE, &length, error));
    int64_t size =
        length.length == LENGTH_SIZE ? firth_load_scalar(FIRTH_I64, length.bytes).integer : -1;
    if (size < 0 || size > FIRTH_LONGEST_SAFETENSORS_HEADER || size > about.st_size - LENGTH_SIZE)
        return firth_fail(error, where, FIRTH_BAD_INPUT,
                          "this is not a .safetensors file, or it is cut off");
    file->data_start = LENGTH_SIZE + size;
    file->data_size = about.st_size - file->data_start;

    FIRTH_TRY(firth_read_at_most(reader, (size_t)size, &text, error));
    json_error_t fault;
    errno = 0; /* jansson blames the text for most allocations that fail */
    *header = json_loadb(text.bytes, text.length, JSON_REJECT_DUPLICATES, &fault);
    if (!*header && errno == ENOMEM) return firth_fail_memory(error);
    firth_defer(reader->arena, free_json, *header);
    if (json_is_object(*header)) return FIRTH_OK;
    return firth_fail(error, where, FIRTH_BAD_INPUT, "the header is damaged: %s",
                      *header ? "it is a list"
                              : firth_excerpt(reader->arena, fault.text, strlen(fault.text)));
}

static firth_status list_tensors(firth_bundle *bundle, json_t *header, firth_error *error) {
    tensor_file *file = bundle->file;
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        tensor t = {.name = json_object_iter_key(at)};
        if (strcmp(t.name, "__metadata__") == 0) continue;
        if (json_unpack(json_object_iter_value(at), "{s:s, s:o, s:[II!]}", "dtype", &t.dtype,
                        "shape", &t.shape, "data_offsets", &t.begin, &t.end) != 0)
            return firth_fail(error, place_of(bundle, t.name), FIRTH_BAD_INPUT,
                              "the header must give a dtype, a shape and two data_offsets");
        FIRTH_PUSH(bundle->arena, bundle->members, (firth_member){t.name, file->tensors.count});
        FIRTH_PUSH(bundle->arena, file->tensors, t);
    }
    return FIRTH_OK;
}

static int by_offsets(const void *left, const void *right) {
    const tensor *a = left, *b = right;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    return (a->end > b->end) - (a->end < b->end);
}

static firth_status check_offsets(const firth_bundle *bundle, firth_error *error) {
    const tensor_file *file = bundle->file;
    size_t count = (size_t)file->tensors.count;
    tensor *sorted = firth_duplicate(bundle->arena, file->tensors.items, count, sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_offsets);
    int64_t end = 0;
    for (const tensor *t = sorted; t < sorted + count; end = t++->end)
        if (t->begin != end || t->end < t->begin)
            return firth_fail(error, place_of(bundle, t->name), FIRTH_BAD_INPUT,
                              "the data_offsets leave a gap, overlap or run backwards");
    if (end == file->data_size) return FIRTH_OK;
    return firth_fail(error, firth_in_file(bundle->path), FIRTH_BAD_INPUT,
                      "%s: the tensors need %" PRId64 " bytes, and %" PRId64 " are there",
                      end > file->data_size ? "the file is cut off" : "there are extra bytes", end,
                      file->data_size);
}

firth_status firth_open_safetensors(firth_bundle *bundle, firth_error *error) {
    tensor_file *file = FIRTH_NEW(bundle->arena, tensor_file);
    json_t *header;
    bundle->file = file;
    bundle->read = read_member;
    bundle->view = view_member;
    FIRTH_TRY(firth_open_reader(bundle->arena, bundle->path, &file->reader, error));
    FIRTH_TRY(read_header(file, &header, error));
    bundle->metadata = json_object_get(header, "__metadata__");
    FIRTH_TRY(list_tensors(bundle, header, error));
    return check_offsets(bundle, error);
}
