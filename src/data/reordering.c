/* Shuffling, splitting, slicing and sharding each add steps to a frame's order. */
#include "data/frame.h"

#include <inttypes.h>

static firth_status shuffle(firth_arena *arena, firth_frame_version *version, const void *data,
                            firth_error *error) {
    firth_reordering step = {.kind = FIRTH_SHUFFLED, .seed = *(const uint64_t *)data};
    FIRTH_TRY(firth_need_rows(version, &step.rows, error));
    FIRTH_PUSH(arena, version->order, step);
    return FIRTH_OK;
}

firth_status firth_shuffle_frame(firth_frame *frame, uint64_t seed, firth_error *error) {
    return firth_edit_frame(frame, shuffle, &seed, error);
}

static void keep_places(firth_arena *arena, firth_frame_version *version, int64_t first,
                        int64_t stride, int64_t count) {
    FIRTH_PUSH(arena, version->order,
               (firth_reordering){FIRTH_STRIDED, count, .first = first, .stride = stride});
}

typedef struct selection {
    int64_t first, count;
} selection;

static firth_status slice(firth_arena *arena, firth_frame_version *version, const void *data,
                          firth_error *error) {
    const selection *s = data;
    int64_t rows;
    FIRTH_TRY(firth_need_rows(version, &rows, error));
    if (s->first < 0 || s->count < 0 || s->count > rows - s->first)
        return FIRTH_REFUSE(error, "cannot take %" PRId64 " rows at %" PRId64 " of %" PRId64,
                            s->count, s->first, rows);
    keep_places(arena, version, s->first, 1, s->count);
    return FIRTH_OK;
}

firth_status firth_slice_frame(firth_frame *frame, int64_t first, int64_t count,
                               firth_error *error) {
    return firth_edit_frame(frame, slice, &(selection){first, count}, error);
}

static firth_status shard(firth_arena *arena, firth_frame_version *version, const void *data,
                          firth_error *error) {
    const selection *s = data;
    int64_t rows;
    FIRTH_TRY(firth_need_rows(version, &rows, error));
    if (s->first < 0 || s->first >= s->count)
        return FIRTH_REFUSE(error, "there is no shard %" PRId64 " of %" PRId64 "; the first is 0",
                            s->first, s->count);
    keep_places(arena, version, s->first, s->count, rows / s->count + (s->first < rows % s->count));
    return FIRTH_OK;
}

firth_status firth_shard_frame(firth_frame *frame, int64_t index, int64_t count,
                               firth_error *error) {
    return firth_edit_frame(frame, shard, &(selection){index, count}, error);
}

typedef struct splitting {
    int64_t count;
    uint64_t seed;
    bool is_taken_part;
} splitting;

/* Earlier shuffles are frozen, or rows would cross between the parts from one epoch to the next. */
static firth_status keep_part(firth_arena *arena, firth_frame_version *version, const void *data,
                              firth_error *error) {
    const splitting *s = data;
    int64_t rows;
    FIRTH_TRY(firth_need_rows(version, &rows, error));
    if (s->count < 0 || s->count > rows)
        return FIRTH_REFUSE(error, "cannot split off %" PRId64 " rows of %" PRId64, s->count, rows);
    bool was_shuffled = false;
    uint64_t shuffle_seed = 0;
    FIRTH_EACH (step, version->order) {
        if (step->kind != FIRTH_SHUFFLED) continue;
        step->kind = FIRTH_FROZEN;
        was_shuffled = true;
        shuffle_seed = step->seed;
    }
    FIRTH_PUSH(arena, version->order, (firth_reordering){FIRTH_FROZEN, rows, .seed = s->seed});
    if (s->is_taken_part)
        keep_places(arena, version, 0, 1, s->count);
    else
        keep_places(arena, version, s->count, 1, rows - s->count);
    return was_shuffled ? shuffle(arena, version, &shuffle_seed, error) : FIRTH_OK;
}

firth_status firth_split_frame(firth_frame *frame, int64_t count, uint64_t seed,
                               firth_frame **taken, firth_error *error) {
    FIRTH_TRY(firth_copy_frame(frame, taken, error));
    firth_status status =
        firth_edit_frame(*taken, keep_part, &(splitting){count, seed, true}, error);
    if (status == FIRTH_OK)
        status = firth_edit_frame(frame, keep_part, &(splitting){count, seed, false}, error);
    if (status == FIRTH_OK) return FIRTH_OK;
    firth_close_frame(*taken);
    *taken = NULL;
    return status;
}
