/* Copies the columns of an Arrow stream, batch by batch, into dense rows. */
#include "sources/arrow_type.h"
#include "sources/growing.h"
#include "sources/source.h"
#include "sources/vocabulary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct ArrowArray arrow_array;

typedef enum flaw { NO_FLAW, HAS_NULL, IS_UNEVEN } flaw;

/* Followed by the row's extents. */
typedef struct row_entry {
    int64_t start; /* in bytes */
    int64_t flaw;
} row_entry;

typedef struct column {
    firth_source source;
    int64_t child; /* of a batch, or -1 if the batches are the column itself */
    const firth_arrow_type *type;
    firth_shape declared; /* with unknown extents for lists that may vary */
    firth_growing *elements;
    firth_growing *entries; /* empty until the first row that is unlike the others */
    size_t row_size;        /* of the rows before that */
    firth_vocabulary vocabulary;

    int64_t extents[FIRTH_MAX_RANK]; /* of the row that is being copied */
    flaw flaw;
    firth_error *error;
} column;

/* Elements. An index counts from the array's offset. */

static bool bit_at(const void *bits, int64_t at) {
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

static bool is_null(const arrow_array *array, int64_t index) {
    return array->null_count && array->buffers[0] &&
           !bit_at(array->buffers[0], array->offset + index);
}

static int64_t integer_at(const void *buffer, firth_type type, int64_t at) {
    return firth_load_scalar(type, (const char *)buffer + at * firth_type_size(type)).integer;
}

static double decimal_at(const firth_arrow_type *type, const arrow_array *array, int64_t at) {
    const uint8_t *bytes = (const uint8_t *)array->buffers[1] + at * type->size;
    int top = bytes[type->size - 1];
    long double value = top < 128 ? top : top - 256;
    for (int64_t i = type->size - 2; i >= 0; i--)
        value = value * 256 + bytes[i];
    return (double)(value / powl(10, type->scale));
}

/* A view is a length, and then a short string itself, or a prefix, a buffer and an offset. */
static firth_bytes word_at(const firth_arrow_type *type, const arrow_array *array, int64_t at) {
    enum { VIEW_SIZE = 16, LONGEST_INLINE = 12 };
    if (type->kind == FIRTH_ARROW_STRINGS) {
        int64_t start = integer_at(array->buffers[1], type->stored, at);
        size_t length = (size_t)(integer_at(array->buffers[1], type->stored, at + 1) - start);
        return (firth_bytes){length ? (const char *)array->buffers[2] + start : "", length};
    }
    const char *view = (const char *)array->buffers[1] + at * VIEW_SIZE;
    size_t length = (size_t)integer_at(view, FIRTH_I32, 0);
    if (length <= LONGEST_INLINE) return (firth_bytes){view + 4, length};
    const char *buffer = array->buffers[2 + integer_at(view, FIRTH_I32, 2)];
    return (firth_bytes){buffer + integer_at(view, FIRTH_I32, 3), length};
}

static firth_status copy_range(column *c, const firth_arrow_type *type, const arrow_array *array,
                               int64_t first, int64_t count, int axis);

static firth_status copy_list(column *c, const firth_arrow_type *type, const arrow_array *array,
                              int64_t at, int axis) {
    int64_t first = at * type->size, count = type->size;
    if (type->kind != FIRTH_ARROW_FIXED_LISTS) {
        first = integer_at(array->buffers[1], type->stored, at);
        count = type->kind == FIRTH_ARROW_LISTS
                    ? integer_at(array->buffers[1], type->stored, at + 1) - first
                    : integer_at(array->buffers[2], type->stored, at);
        if (c->extents[axis] >= 0 && c->extents[axis] != count) c->flaw = IS_UNEVEN;
        c->extents[axis] = count;
    }
    return copy_range(c, type->inner, array->children[0], first, count, axis + 1);
}

static firth_status copy_one(column *c, const firth_arrow_type *type, const arrow_array *array,
                             int64_t at, int axis) {
    firth_scalar value;
    switch (type->kind) {
    case FIRTH_ARROW_BITS: value.integer = bit_at(array->buffers[1], at); break;
    case FIRTH_ARROW_DECIMALS: value.f64 = decimal_at(type, array, at); break;
    case FIRTH_ARROW_STRINGS:
    case FIRTH_ARROW_STRING_VIEWS:
        value.integer = firth_number_word(&c->vocabulary, word_at(type, array, at));
        break;
    case FIRTH_ARROW_DICTIONARY:
        return copy_range(c, type->inner, array->dictionary,
                          integer_at(array->buffers[1], type->stored, at), 1, axis);
    default: return copy_list(c, type, array, at, axis);
    }
    size_t size = (size_t)firth_type_size(firth_stored_type(type->dtype));
    return firth_add_bytes(c->elements, &value, size, c->error);
}

static firth_status copy_range(column *c, const firth_arrow_type *type, const arrow_array *array,
                               int64_t first, int64_t count, int axis) {
    if (first < 0 || count < 0 || count > array->length - first)
        return firth_fail(c->error, firth_in_file(c->source.path), FIRTH_BAD_INPUT,
                          "an offset or an index lies outside its array");
    for (int64_t i = 0; array->null_count && i < count; i++)
        if (is_null(array, first + i)) c->flaw = HAS_NULL;
    if (c->flaw || !count) return FIRTH_OK;
    int64_t at = array->offset + first;
    if (type->kind == FIRTH_ARROW_NUMBERS) {
        int64_t size = firth_type_size(type->stored);
        return firth_add_bytes(c->elements, (const char *)array->buffers[1] + at * size,
                               (size_t)(count * size), c->error);
    }
    for (int64_t i = 0; i < count; i++)
        FIRTH_TRY(copy_one(c, type, array, at + i, axis));
    return FIRTH_OK;
}

/* Rows */

static size_t extents_size(const column *c) {
    return (size_t)c->declared.rank * sizeof *c->extents;
}

static firth_status add_entry(column *c, row_entry entry, const int64_t *extents) {
    FIRTH_TRY(firth_add_bytes(c->entries, &entry, sizeof entry, c->error));
    return firth_add_bytes(c->entries, extents, extents_size(c), c->error);
}

/* Rows need entries only if some have flaws or differ in shape. */
static firth_status note_row(column *c, size_t start) {
    firth_shape *shape = &c->source.shape;
    int64_t row = c->source.rows++;
    if (!row && !c->flaw) {
        memcpy(shape->extents, c->extents, extents_size(c));
        c->row_size = c->elements->length;
    }
    if (!c->entries->length) {
        if (!c->flaw && memcmp(shape->extents, c->extents, extents_size(c)) == 0) return FIRTH_OK;
        for (int64_t i = 0; i < row; i++)
            FIRTH_TRY(add_entry(c, (row_entry){i * (int64_t)c->row_size, NO_FLAW}, shape->extents));
    }
    for (int axis = 0; !c->flaw && axis < shape->rank; axis++)
        if (shape->extents[axis] != c->extents[axis]) shape->extents[axis] = FIRTH_UNKNOWN_EXTENT;
    return add_entry(c, (row_entry){(int64_t)start, c->flaw}, c->extents);
}

static firth_status copy_row(column *c, const arrow_array *array, int64_t index, bool is_absent) {
    size_t start = c->elements->length;
    memcpy(c->extents, c->declared.extents, extents_size(c));
    c->flaw = is_absent ? HAS_NULL : NO_FLAW;
    FIRTH_TRY(copy_range(c, c->type, array, index, 1, 0));
    for (int axis = 0; axis < c->declared.rank; axis++)
        if (c->extents[axis] < 0) c->extents[axis] = 0; /* inside an empty list */
    return note_row(c, start);
}

/* A category is a class even where no row has it, so the parts of a table agree. */
static void enter_categories(column *c, const arrow_array *array) {
    const firth_arrow_type *values = c->type->inner;
    if (c->type->kind != FIRTH_ARROW_DICTIONARY || !values->is_words || values->inner) return;
    const arrow_array *words = array->dictionary;
    for (int64_t i = 0; i < words->length; i++)
        if (!is_null(words, i))
            firth_number_word(&c->vocabulary, word_at(values, words, words->offset + i));
}

static firth_status copy_batch(column *c, const arrow_array *batch) {
    bool is_field = c->child >= 0;
    if (c->child >= batch->n_children)
        return firth_fail(c->error, firth_in_file(c->source.path), FIRTH_BAD_INPUT,
                          "a batch lacks this column of its schema");
    const arrow_array *array = is_field ? batch->children[c->child] : batch;
    int64_t first = is_field ? batch->offset : 0;
    enter_categories(c, array);
    bool is_plain = !c->type->inner && !array->null_count && !batch->null_count;
    if (is_plain && !c->entries->length) {
        c->source.rows += batch->length;
        c->row_size = (size_t)firth_type_size(firth_stored_type(c->source.dtype));
        return copy_range(c, c->type, array, first, batch->length, 0);
    }
    for (int64_t i = 0; i < batch->length; i++)
        FIRTH_TRY(copy_row(c, array, first + i, is_null(batch, i)));
    return FIRTH_OK;
}

static firth_status read_row(const firth_source *source, int64_t row, firth_arena *scratch,
                             firth_array *out, firth_error *error) {
    const column *c = source->data;
    const row_entry *entry =
        (const void *)(c->entries->bytes + (size_t)row * (sizeof *entry + extents_size(c)));
    if (entry->flaw)
        return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT, "row %" PRId64 " %s",
                          row,
                          entry->flaw == HAS_NULL ? "holds a null; drop or fill the nulls first"
                                                  : "holds lists of different lengths");
    firth_shape shape = {.rank = source->shape.rank};
    memcpy(shape.extents, entry + 1, extents_size(c));
    *out = firth_array_over(source->dtype, &shape, NULL);
    out->elements =
        firth_duplicate(scratch, c->elements->bytes + entry->start, firth_array_size(out), 1);
    return FIRTH_OK;
}

static firth_status finish_column(column *c) {
    FIRTH_TRY(firth_make_way(c->elements, 0, c->error));
    if (c->type->is_words)
        c->source.classes = firth_sort_classes(&c->vocabulary, (void *)c->elements->bytes,
                                               (int64_t)(c->elements->length / sizeof(int64_t)), 1);
    c->source.data = c;
    if (c->entries->length)
        c->source.read = read_row;
    else
        c->source.elements = c->elements->bytes;
    for (int axis = 0; !c->source.rows && axis < c->declared.rank; axis++)
        if (c->declared.extents[axis] < 0) c->source.shape.extents[axis] = 0;
    return FIRTH_OK;
}

/* The stream */

typedef struct reading {
    struct ArrowArrayStream *stream;
    struct ArrowSchema schema;
    arrow_array batch;
    FIRTH_LIST(column *) columns;
} reading;

static firth_status add_column(firth_arena *arena, reading *r, int64_t child, firth_error *error) {
    const struct ArrowSchema *schema = child < 0 ? &r->schema : r->schema.children[child];
    firth_shape shape = {0};
    const firth_arrow_type *type = firth_parse_arrow_type(arena, schema, &shape);
    if (!type) return FIRTH_OK;
    FIRTH_TRY(firth_take_tensor_shape(schema, &shape, error));
    const char *name = schema->name ? firth_copy_string(arena, schema->name) : "";
    const char *path = firth_format(arena, "Arrow column '%s'", firth_printable(arena, name));
    column *c = FIRTH_NEW(arena, column);
    *c = (column){{name, type->dtype, .shape = shape, .path = path},
                  child,
                  type,
                  shape,
                  firth_start_growing(arena),
                  firth_start_growing(arena),
                  .vocabulary.numbers.arena = arena,
                  .error = error};
    FIRTH_PUSH(arena, r->columns, c);
    return FIRTH_OK;
}

static firth_status check_call(const reading *r, int code, firth_error *error) {
    if (!code) return FIRTH_OK;
    const char *reason = r->stream->get_last_error(r->stream);
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_SYSTEM_ERROR, "the Arrow stream failed: %s",
                      reason ? reason : strerror(code));
}

static firth_status read_stream(firth_arena *arena, reading *r, firth_error *error) {
    FIRTH_TRY(check_call(r, r->stream->get_schema(r->stream, &r->schema), error));
    bool is_table = strcmp(r->schema.format, "+s") == 0;
    for (int64_t child = is_table ? 0 : -1; child < (is_table ? r->schema.n_children : 0); child++)
        FIRTH_TRY(add_column(arena, r, child, error));
    if (!r->columns.count)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                          "the Arrow stream has no column of numbers, words or lists of them");
    for (;;) {
        FIRTH_TRY(check_call(r, r->stream->get_next(r->stream, &r->batch), error));
        if (!r->batch.release) return FIRTH_OK;
        FIRTH_EACH (c, r->columns)
            FIRTH_TRY(copy_batch(*c, &r->batch));
        r->batch.release(&r->batch);
    }
}

static void release_stream(void *data) {
    struct ArrowArrayStream *stream = data;
    stream->release(stream);
}

static void release_parts(void *data) {
    reading *r = data;
    if (r->batch.release) r->batch.release(&r->batch);
    if (r->schema.release) r->schema.release(&r->schema);
}

firth_status firth_open_arrow(firth_arena *arena, struct ArrowArrayStream *stream,
                              firth_sources_of_rows *sources, firth_error *error) {
    if (!stream->release)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                          "the Arrow stream has been released, or read already");
    firth_arena *while_open = firth_child_arena(arena);
    firth_defer(while_open, release_stream, stream);
    reading *r = FIRTH_NEW(arena, reading);
    r->stream = stream;
    firth_defer(while_open, release_parts, r);
    firth_status status = read_stream(arena, r, error);
    firth_release(while_open);
    FIRTH_TRY(status);
    *sources = (firth_sources_of_rows){0};
    FIRTH_EACH (c, r->columns) {
        FIRTH_TRY(finish_column(*c));
        FIRTH_PUSH(arena, *sources, &(*c)->source);
    }
    return FIRTH_OK;
}
