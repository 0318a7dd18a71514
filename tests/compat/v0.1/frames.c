/* Frames and iterators. Row r of table.csv has a = r and b = 10 r. */
#include "check.h"

enum { ROWS = 6 };

static const float tens[ROWS] = {0, 10, 20, 30, 40, 50};

static firth_iterator *iterate(const firth_frame *frame, const char *column, int64_t size) {
    firth_batching batching;
    CLEAR(batching);
    batching.columns = &column;
    batching.column_count = 1;
    batching.size = size;
    batching.last = FIRTH_LAST_SHORT;
    batching.prefetch = batching.workers = 1;
    firth_iterator *iterator;
    OK(firth_open_iterator(frame, &batching, &iterator, &error));
    return iterator;
}

/* Of all of a column's rows, end to end. */
static float element_of(const firth_frame *frame, const char *column, int index) {
    firth_iterator *iterator = iterate(frame, column, ROWS);
    const firth_batch *batch;
    OK(firth_next_batch(iterator, &batch, &error));
    float element = float_at(&batch->columns[batch->column_count - 1], index);
    OK(firth_close_iterator(iterator, &error));
    return element;
}

/* An Arrow stream of one table, whose column `c` holds `tens`. */

static void release_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    static struct ArrowSchema column = {"f", "c", NULL, 0, 0, NULL, NULL, release_schema, NULL};
    static struct ArrowSchema *columns[] = {&column};
    struct ArrowSchema table = {"+s", "", NULL, 0, 1, columns, NULL, release_schema, NULL};
    (void)stream;
    *out = table;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    static const void *buffers[] = {NULL, tens};
    static struct ArrowArray column = {ROWS, 0, 0, 2, 0, buffers, NULL, NULL, release_array, NULL};
    static struct ArrowArray *columns[] = {&column};
    struct ArrowArray table = {ROWS, 0, 0, 1, 1, buffers, columns, NULL, release_array, NULL};
    if (stream->private_data) table.release = NULL;
    stream->private_data = stream;
    *out = table;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return NULL;
}

static firth_frame *open_table(void) {
    const char *name = "a", *spec = "table.csv:a";
    firth_data array = floats(tens, ROWS, 0);
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, release_stream, NULL};
    firth_frame *frame;
    OK(firth_open_frame(FIRTH_UNKNOWN_ROWS, &frame, &error));
    OK(firth_add_files(frame, 1, &name, &spec, &error));
    OK(firth_add_maps(frame, "a", "a", "cast:float32", NULL, &error));
    OK(firth_add_array(frame, "b", &array, &error));
    OK(firth_add_arrow(frame, &stream, &error));
    CHECK(firth_row_count(frame) == ROWS && firth_column_count(frame) == 3 && !stream.release);
    CHECK(firth_column_named(frame, "b") == firth_column_at(frame, 1));
    CHECK(firth_column_at(frame, 1)->dtype == FIRTH_FLOAT32 && !firth_column_at(frame, 3));
    CHECK(element_of(frame, "a", 2) == 2 && element_of(frame, "c", 2) == 20);
    return frame;
}

/* Row r is its input r times over. */
static firth_status repeat(void *data, const firth_row *row, const firth_data *inputs,
                           firth_data *result, firth_error *failure) {
    (void)data;
    double draw = firth_draw_uniform(row, 0);
    CHECK(draw >= 0 && draw < 1 && row->epoch == 0 && !row->evaluation);
    result->shape[0] = row->number;
    firth_status status = firth_size_row(row, result, failure);
    for (int64_t i = 0; status == FIRTH_OK && i < row->number; i++)
        ((float *)result->elements)[i] = float_at(&inputs[0], 0);
    return status;
}

static void derive_columns(firth_frame *frame) {
    const char *both[] = {"a", "b"}, *x = "x", *parts[] = {"x", "c"};
    OK(firth_add_stack(frame, "x", 2, both, &error));
    OK(firth_add_join(frame, "joined", 2, parts, &error));
    OK(firth_add_tuple(frame, "tuple", 2, both, &error));
    firth_module *module = open_line();
    OK(firth_add_compiled(frame, "y", 1, &x, module, NULL, &error));
    firth_close_module(module);
    firth_column_info ragged;
    CLEAR(ragged);
    ragged.name = "ragged";
    ragged.dtype = FIRTH_FLOAT32;
    ragged.rank = 1;
    ragged.shape[0] = FIRTH_UNKNOWN_EXTENT;
    OK(firth_add_callback(frame, &ragged, 1, &both[1], repeat, NULL, &error));

    CHECK(firth_column_named(frame, "tuple")->member_count == 2);
    CHECK(element_of(frame, "x", 3) == 10 && element_of(frame, "joined", 8) == 20);
    CHECK(element_of(frame, "tuple", 4) == 40 && element_of(frame, "y", 1) == 33);
    CHECK(element_of(frame, "ragged", 11) == 20 && element_of(frame, "ragged", 12) == 0);
}

static void move_the_cursor(const firth_frame *frame) {
    firth_iterator *iterator = iterate(frame, "b", 4);
    const firth_batch *batch;
    CHECK(firth_batch_count(iterator) == 2);
    OK(firth_peek_batch(iterator, &batch, &error));
    CHECK(batch->count == 4 && firth_tell_cursor(iterator).position == 0);
    firth_cursor cursor = {1, 4};
    OK(firth_seek_cursor(iterator, cursor, &error));
    OK(firth_next_batch(iterator, &batch, &error));
    CHECK(batch->count == 2 && batch->rows[1] == 5 && batch->cursor.epoch == 1);
    OK(firth_next_batch(iterator, &batch, &error));
    CHECK(!batch && firth_tell_cursor(iterator).epoch == 2);
    OK(firth_close_iterator(iterator, &error));
}

static void reorder(firth_frame *frame) {
    firth_frame *copy, *taken;
    OK(firth_copy_frame(frame, &copy, &error));
    OK(firth_slice_frame(copy, 1, 5, &error));
    OK(firth_shard_frame(copy, 1, 2, &error));
    CHECK(firth_row_count(copy) == 2 && element_of(copy, "a", 1) == 4);
    firth_close_frame(copy);

    /* A seed gives the same orders in every release. */
    static const float shuffled[ROWS] = {1, 4, 5, 0, 2, 3}, held_out[2] = {4, 0};
    OK(firth_shuffle_frame(frame, 7, &error));
    for (int i = 0; i < ROWS; i++)
        CHECK(element_of(frame, "a", i) == shuffled[i]);
    OK(firth_split_frame(frame, 2, 7, &taken, &error));
    CHECK(firth_row_count(frame) == ROWS - 2 && firth_row_count(taken) == 2);
    CHECK(element_of(taken, "a", 0) == held_out[0] && element_of(taken, "a", 1) == held_out[1]);
    firth_close_frame(taken);
}

int main(void) {
    firth_frame *frame = open_table();
    derive_columns(frame);
    move_the_cursor(frame);
    reorder(frame);
    firth_close_frame(frame);
    return 0;
}
