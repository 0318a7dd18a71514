/* Columns that arrays, files and Arrow streams hold. */
#include "base/file.h"
#include "data/frame.h"
#include "run/data.h"

#include <firth.h>

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

enum {
    /* Each page of a mapping that is touched stays in the process, with its neighbours. So the rows
     * of a file larger than this are read from the kernel's cache instead. */
    LARGEST_TOUCHED = 4 << 20,
    ROWS_AHEAD = 4,
    ROWS_A_TURN = 4, /* that one of a team reads */
};

static void normalise_bools(const firth_data *data) {
    if (data->dtype != FIRTH_BOOLEAN) return;
    firth_array array = firth_array_of(data);
    firth_normalise_bools(&array);
}

static inline void copy_rows(char *to, const char *from, const int64_t *rows, int64_t count,
                             int64_t size) {
    for (int64_t i = 0; i < count; i++) {
        if (i + ROWS_AHEAD < count) __builtin_prefetch(from + rows[i + ROWS_AHEAD] * size);
        memcpy(to + i * size, from + rows[i] * size, (size_t)size);
    }
}

static firth_status gather_from_memory(firth_piece *piece) {
    const firth_source *source = piece->column->source;
    int64_t size = firth_data_size(&piece->result) / piece->count;
    char *to = piece->result.elements;
    if (size == 4) /* a constant size makes each copy one move */
        copy_rows(to, source->elements, piece->rows, piece->count, 4);
    else if (size == 8)
        copy_rows(to, source->elements, piece->rows, piece->count, 8);
    else if (size)
        copy_rows(to, source->elements, piece->rows, piece->count, size);
    normalise_bools(&piece->result);
    return FIRTH_OK;
}

/* Gives the first row that could not be read, or `end`. */
static int64_t read_range(const firth_piece *piece, int64_t first, int64_t end) {
    const firth_source *source = piece->column->source;
    int64_t size = firth_data_size(&piece->result) / piece->count;
    for (int64_t i = first, run; i < end; i += run) {
        run = 1;
        while (i + run < end && piece->rows[i + run] == piece->rows[i] + run)
            run++;
        if (!firth_read_at(source->file, (char *)piece->result.elements + i * size,
                           (size_t)(run * size), source->offset + piece->rows[i] * size))
            return i;
    }
    return end;
}

typedef struct shared_reading {
    const firth_piece *piece;
    _Atomic int64_t taken;
    _Atomic bool has_failed;
} shared_reading;

static void read_share(void *data) {
    shared_reading *r = data;
    int64_t count = r->piece->count;
    for (int64_t first; (first = atomic_fetch_add(&r->taken, ROWS_A_TURN)) < count;) {
        int64_t end = first + ROWS_A_TURN < count ? first + ROWS_A_TURN : count;
        if (read_range(r->piece, first, end) < end) r->has_failed = true;
    }
}

static bool read_as_team(const firth_piece *piece) {
    const firth_team *team = &piece->team;
    bool is_in_order = piece->rows[piece->count - 1] - piece->rows[0] == piece->count - 1;
    if (!team->start || team->threads == 1 || piece->count < (int64_t)4 * ROWS_A_TURN ||
        is_in_order)
        return false;
    shared_reading reading = {.piece = piece};
    team->start(read_share, &reading, (unsigned)team->threads, 0);
    return !reading.has_failed;
}

/* What a team fails to read is read again alone, which finds the first bad row and its errno. */
static firth_status gather_from_file(firth_piece *piece) {
    int64_t done = read_as_team(piece) ? piece->count : read_range(piece, 0, piece->count);
    if (done < piece->count)
        return firth_pass_failure(piece, done, firth_fail_errno(piece->error, NULL, "read it"));
    normalise_bools(&piece->result);
    return FIRTH_OK;
}

typedef struct reading {
    firth_piece *piece;
    int64_t index;
} reading;

static firth_status read_row(firth_arena *scratch, void *data, firth_error *error) {
    const reading *r = data;
    const firth_source *source = r->piece->column->source;
    firth_array array;
    FIRTH_TRY(source->read(source, r->piece->rows[r->index], scratch, &array, error));
    firth_data row = firth_data_of(&array);
    return firth_put_row(r->piece, r->index, &row);
}

/* A source's own failures say where they are. */
static firth_status read_rows(firth_piece *piece) {
    for (int64_t i = 0; i < piece->count; i++) {
        piece->failed_row = piece->rows[i];
        FIRTH_TRY(firth_with_scratch(piece, read_row, &(reading){piece, i}));
    }
    normalise_bools(&piece->result);
    return FIRTH_OK;
}

static firth_compute *choose_reader(const firth_source *source) {
    if (!source->elements && source->read) return read_rows;
    if (!source->is_mapped) return gather_from_memory;
    int64_t row_size = firth_count_elements(&source->shape) * firth_dtype_size(source->dtype);
    return source->rows * row_size > LARGEST_TOUCHED ? gather_from_file : gather_from_memory;
}

static firth_status check_rows(const firth_frame_version *version, const char *name,
                               const firth_source *source, firth_error *error) {
    if (version->all_rows == FIRTH_UNKNOWN_ROWS || version->all_rows == source->rows)
        return FIRTH_OK;
    const char *other = "the frame", *quote = "";
    if (version->columns.count) other = version->columns.items[0]->info.name, quote = "'";
    return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                      "'%s' has %" PRId64 " rows, but %s%s%s has %" PRId64 "%s", name, source->rows,
                      quote, other, quote, version->all_rows,
                      firth_epoch_rows(version) == version->all_rows ? "" : " before it is cut");
}

firth_column *firth_source_column(firth_arena *arena, const char *name,
                                  const firth_source *source) {
    firth_column *column =
        firth_derive_column(arena, name, (firth_columns){0}, choose_reader(source), NULL);
    column->source = source;
    column->info = (firth_column_info){.name = column->info.name,
                                       .dtype = source->dtype,
                                       .rank = source->shape.rank,
                                       .classes = source->classes.items,
                                       .class_count = source->classes.count,
                                       .fields = source->fields.items,
                                       .field_count = source->fields.count};
    memcpy(column->info.shape, source->shape.extents, sizeof column->info.shape);
    column->is_image = source->dtype == FIRTH_UINT8 && source->shape.rank >= 2;
    if (source->path || source->locate) column->origin = source;
    return column;
}

static firth_status add_source(firth_arena *arena, firth_frame_version *version, const char *name,
                               const firth_source *source, firth_error *error) {
    FIRTH_TRY(check_rows(version, name, source, error));
    version->all_rows = source->rows;
    return firth_set_column(arena, version, firth_source_column(arena, name, source), error);
}

typedef struct array_request {
    const char *name;
    const firth_data *array;
} array_request;

static firth_status add_array(firth_arena *arena, firth_frame_version *version, const void *data,
                              firth_error *error) {
    const array_request *r = data;
    FIRTH_TRY(firth_check_column_name(r->name, error));
    if (!r->array) return FIRTH_REFUSE(error, "the array of '%s' is NULL", r->name);
    FIRTH_TRY(firth_check_host_data(r->array, r->name, FIRTH_NOWHERE, error));
    if (!r->array->rank)
        return FIRTH_REFUSE(error, "'%s' is one number, and has no axis of rows", r->name);
    firth_source *source = FIRTH_NEW(arena, firth_source);
    source->dtype = r->array->dtype;
    source->rows = r->array->shape[0];
    source->elements = r->array->elements;
    for (int axis = 1; axis < r->array->rank; axis++)
        source->shape.extents[source->shape.rank++] = r->array->shape[axis];
    return add_source(arena, version, r->name, source, error);
}

firth_status firth_add_array(firth_frame *frame, const char *name, const firth_data *array,
                             firth_error *error) {
    return firth_edit_frame(frame, add_array, &(array_request){name, array}, error);
}

typedef struct files_request {
    int count;
    const char *const *names, *const *specs;
} files_request;

static firth_status add_files(firth_arena *arena, firth_frame_version *version, const void *data,
                              firth_error *error) {
    const files_request *r = data;
    if (r->count < 0 || (r->count && !(r->names && r->specs)))
        return FIRTH_REFUSE(error, "a list of files is NULL, or has a negative count");
    firth_shelf *shelf = FIRTH_NEW(arena, firth_shelf);
    shelf->arena = arena;
    for (int i = 0; i < r->count; i++) {
        FIRTH_TRY(firth_check_column_name(r->names[i], error));
        if (!r->specs[i]) return FIRTH_REFUSE(error, "the file of '%s' is NULL", r->names[i]);
        const char *name = firth_copy_string(arena, r->names[i]);
        const firth_source *source;
        FIRTH_TRY(
            firth_open_source(shelf, firth_copy_string(arena, r->specs[i]), name, &source, error));
        FIRTH_TRY(add_source(arena, version, name, source, error));
    }
    return FIRTH_OK;
}

firth_status firth_add_files(firth_frame *frame, int count, const char *const *names,
                             const char *const *specs, firth_error *error) {
    return firth_edit_frame(frame, add_files, &(files_request){count, names, specs}, error);
}

static firth_status add_arrow(firth_arena *arena, firth_frame_version *version, const void *data,
                              firth_error *error) {
    struct ArrowArrayStream *stream = *(struct ArrowArrayStream *const *)data;
    if (!stream) return FIRTH_REFUSE(error, "the Arrow stream is NULL");
    firth_sources_of_rows sources = {0};
    FIRTH_TRY(firth_open_arrow(arena, stream, &sources, error));
    firth_strings names = {0};
    FIRTH_EACH (source, sources) {
        const char *name = (*source)->name;
        if (firth_has_string(names, name))
            return FIRTH_REFUSE(error, "the Arrow stream has two columns named '%s'", name);
        FIRTH_PUSH(arena, names, name);
        FIRTH_TRY(add_source(arena, version, name, *source, error));
    }
    return FIRTH_OK;
}

firth_status firth_add_arrow(firth_frame *frame, struct ArrowArrayStream *stream,
                             firth_error *error) {
    firth_status status = firth_edit_frame(frame, add_arrow, (const void *)&stream, error);
    if (stream && stream->release) stream->release(stream); /* it was never read */
    return status;
}
