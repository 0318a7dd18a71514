#include "data/frame.h"

#include "base/spelling.h"
#include "run/memory/allocator.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Versions */

firth_frame_version *firth_hold_version(firth_frame_version *version) {
    atomic_fetch_add(&version->holds, 1);
    return version;
}

void firth_drop_version(firth_frame_version *version) {
    while (version && atomic_fetch_sub(&version->holds, 1) == 1) {
        firth_frame_version *earlier = version->earlier;
        firth_drop_arena(version->arena);
        version = earlier;
    }
}

typedef struct editing {
    firth_frame_version *earlier, *edited;
    firth_frame_edit *edit;
    const void *data;
} editing;

static firth_status edit_copy(firth_arena *arena, void *data, firth_error *error) {
    editing *e = data;
    firth_frame_version *version = e->edited = FIRTH_NEW(arena, firth_frame_version);
    *version = (firth_frame_version){.arena = arena, .earlier = e->earlier, .holds = 1};
    if (e->earlier) {
        version->all_rows = e->earlier->all_rows;
        FIRTH_EACH (column, e->earlier->columns)
            FIRTH_PUSH(arena, version->columns, *column);
        FIRTH_EACH (step, e->earlier->order)
            FIRTH_PUSH(arena, version->order, *step);
    }
    return e->edit(arena, version, e->data, error);
}

firth_status firth_edit_frame(firth_frame *frame, firth_frame_edit *edit, const void *data,
                              firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!frame) return FIRTH_REFUSE(error, "the frame is NULL");
    editing e = {.earlier = frame->version, .edit = edit, .data = data};
    firth_arena *kept;
    fenv_t callers;
    feholdexcept(&callers);
    firth_status status = firth_keep_arena(edit_copy, &e, &kept, error);
    fesetenv(&callers);
    if (status == FIRTH_OK) frame->version = e.edited;
    return status;
}

/* Handles */

static firth_status start_frame(firth_arena *arena, firth_frame_version *version, const void *data,
                                firth_error *error) {
    (void)arena;
    version->all_rows = *(const int64_t *)data;
    if (version->all_rows >= FIRTH_UNKNOWN_ROWS) return FIRTH_OK;
    return FIRTH_REFUSE(error, "a frame cannot have %" PRId64 " rows", version->all_rows);
}

firth_status firth_open_frame(int64_t rows, firth_frame **frame, firth_error *error) {
    firth_frame first = {0};
    if (frame) *frame = NULL;
    FIRTH_TRY(firth_edit_frame(&first, start_frame, &rows, error));
    firth_status status = firth_copy_frame(&first, frame, error);
    firth_drop_version(first.version);
    return status;
}

firth_status firth_copy_frame(const firth_frame *frame, firth_frame **copy, firth_error *error) {
    firth_error ignored;
    if (!error) error = &ignored;
    if (!copy) return FIRTH_REFUSE(error, "there is no place for the new frame");
    *copy = NULL;
    if (!frame) return FIRTH_REFUSE(error, "the frame is NULL");
    *copy = malloc(sizeof **copy);
    if (!*copy) return firth_fail_memory(error);
    (*copy)->version = firth_hold_version(frame->version);
    return FIRTH_OK;
}

void firth_close_frame(firth_frame *frame) {
    if (frame) firth_drop_version(frame->version);
    free(frame);
}

/* Columns */

static int index_of(const firth_frame_version *version, const char *name) {
    for (int i = 0; name && i < version->columns.count; i++)
        if (strcmp(version->columns.items[i]->info.name, name) == 0) return i;
    return -1;
}

firth_status firth_set_column(firth_arena *arena, firth_frame_version *version,
                              const firth_column *column, firth_error *error) {
    FIRTH_TRY(firth_check_form(&column->info, error));
    int index = index_of(version, column->info.name);
    if (index < 0)
        FIRTH_PUSH(arena, version->columns, column);
    else
        version->columns.items[index] = column;
    return FIRTH_OK;
}

const firth_column *firth_look_up_column(const firth_frame_version *version, const char *name) {
    int index = index_of(version, name);
    return index < 0 ? NULL : version->columns.items[index];
}

firth_status firth_check_column_name(const char *name, firth_error *error) {
    return name ? FIRTH_OK : FIRTH_REFUSE(error, "a column's name is NULL");
}

firth_status firth_need_column(firth_arena *arena, const firth_frame_version *version,
                               const char *name, const firth_column **column, firth_error *error) {
    FIRTH_TRY(firth_check_column_name(name, error));
    *column = firth_look_up_column(version, name);
    if (*column) return FIRTH_OK;
    firth_strings names = {0};
    FIRTH_EACH (other, version->columns)
        FIRTH_PUSH(arena, names, (*other)->info.name);
    const char *hint = firth_suggest_names(arena, name, names);
    if (!*hint && names.count) hint = firth_format(arena, "; it has %s", firth_join(arena, names));
    return FIRTH_REFUSE(error, "the frame has no column '%s'%s", firth_printable(arena, name),
                        hint);
}

firth_status firth_need_columns(firth_arena *arena, const firth_frame_version *version, int count,
                                const char *const *names, firth_columns *columns,
                                firth_error *error) {
    if (count < 0 || (count && !names))
        return FIRTH_REFUSE(error, "a list of columns is NULL, or has a negative count");
    *columns = (firth_columns){0};
    for (int i = 0; i < count; i++) {
        const firth_column *column;
        FIRTH_TRY(firth_need_column(arena, version, names[i], &column, error));
        if (column->compute)
            FIRTH_PUSH(arena, *columns, column);
        else
            FIRTH_EACH (member, column->inputs)
                FIRTH_PUSH(arena, *columns, *member);
    }
    return FIRTH_OK;
}

firth_status firth_need_inputs(firth_arena *arena, const firth_frame_version *version,
                               const firth_column_request *request, firth_columns *inputs,
                               firth_error *error) {
    FIRTH_TRY(firth_check_column_name(request->name, error));
    FIRTH_TRY(
        firth_need_columns(arena, version, request->input_count, request->inputs, inputs, error));
    if (inputs->count) return FIRTH_OK;
    return FIRTH_REFUSE(error, "'%s' must be made of at least one column", request->name);
}

static firth_status add_tuple(firth_arena *arena, firth_frame_version *version, const void *data,
                              firth_error *error) {
    const firth_column_request *request = data;
    firth_columns members;
    FIRTH_TRY(firth_need_inputs(arena, version, request, &members, error));
    firth_strings names = {0};
    FIRTH_EACH (member, members)
        FIRTH_PUSH(arena, names, (*member)->info.name);
    firth_column *tuple = firth_derive_column(arena, request->name, members, NULL, NULL);
    tuple->info = (firth_column_info){.name = tuple->info.name,
                                      .rank = FIRTH_UNKNOWN_RANK,
                                      .members = names.items,
                                      .member_count = names.count};
    return firth_set_column(arena, version, tuple, error);
}

firth_status firth_add_tuple(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, firth_error *error) {
    return firth_edit_frame(frame, add_tuple, &(firth_column_request){name, input_count, inputs},
                            error);
}

/* Inspecting */

int64_t firth_epoch_rows(const firth_frame_version *version) {
    const firth_order *order = &version->order;
    return order->count ? order->items[order->count - 1].rows : version->all_rows;
}

firth_status firth_need_rows(const firth_frame_version *version, int64_t *rows,
                             firth_error *error) {
    *rows = firth_epoch_rows(version);
    if (*rows != FIRTH_UNKNOWN_ROWS) return FIRTH_OK;
    return FIRTH_REFUSE(error, "the frame's number of rows is not known: state it, or first add an "
                               "array or a file");
}

int64_t firth_row_count(const firth_frame *frame) {
    return frame ? firth_epoch_rows(frame->version) : FIRTH_UNKNOWN_ROWS;
}

int firth_column_count(const firth_frame *frame) {
    return frame ? frame->version->columns.count : 0;
}

const firth_column_info *firth_column_at(const firth_frame *frame, int index) {
    if (index < 0 || index >= firth_column_count(frame)) return NULL;
    return &frame->version->columns.items[index]->info;
}

const firth_column_info *firth_column_named(const firth_frame *frame, const char *name) {
    return frame ? firth_column_at(frame, index_of(frame->version, name)) : NULL;
}

void firth_blame_row(const firth_frame *frame, const char *column, int64_t row, const char *reason,
                     firth_error *error) {
    if (!error) return;
    firth_error described; /* since the reason may lie in `error` */
    const firth_column *found = frame ? firth_look_up_column(frame->version, column) : NULL;
    if (!reason) reason = "";
    if (found)
        firth_describe_row(found, row, reason, &described);
    else
        firth_describe(&described, FIRTH_NOWHERE, "row %" PRId64 ": %s", row, reason);
    *error = described;
}
