#include "data/words.h"

#include "base/map.h"

/* Tracing */

/* The numbers in a row. Where they vary or are many, they are taken for an array without words. */
static int width_of(const firth_column *column) {
    enum { WIDEST = 1 << 20 };
    if (!firth_is_fixed(&column->info)) return 0;
    firth_data form = firth_form_of(&column->info);
    int64_t length = firth_length_from(&form, 0);
    return length > 0 && length <= WIDEST ? (int)length : 0;
}

static bool passes_words(const firth_column *column) {
    return column->transform || column->is_copy;
}

/* What a column with this legend adds to a join. An array's numbers count as quantities there. */
static int places_in(const firth_column *column, firth_legend legend) {
    return legend.count ? legend.count : width_of(column);
}

firth_legend firth_column_legend(firth_arena *arena, const firth_column *column) {
    firth_legend whole = {0};
    if (column->source) return firth_legend_of(arena, column->source);
    if (!passes_words(column)) return whole;
    if (column->inputs.count == 1) return firth_column_legend(arena, *column->inputs.items);
    bool is_known = false;
    FIRTH_EACH (input, column->inputs) {
        firth_legend part = firth_column_legend(arena, *input);
        is_known |= part.count > 0;
        for (int i = 0, places = places_in(*input, part); i < places; i++)
            FIRTH_PUSH(arena, whole, part.count ? part.items[i] : (firth_strings){0});
    }
    return is_known ? whole : (firth_legend){0};
}

firth_legend firth_trace_legend(firth_arena *arena, const firth_frame *frame, const char *name) {
    const firth_column *column = frame ? firth_look_up_column(frame->version, name) : NULL;
    return column ? firth_column_legend(arena, column) : (firth_legend){0};
}

static void gather(firth_arena *arena, const firth_column *column, firth_map *seen,
                   firth_legend *all) {
    if (firth_get(seen, column)) return;
    firth_put(seen, column, all);
    firth_legend own = column->source ? firth_legend_of(arena, column->source) : (firth_legend){0};
    FIRTH_EACH (words, own)
        if (words->count) FIRTH_PUSH(arena, *all, *words);
    FIRTH_EACH (input, column->inputs)
        gather(arena, *input, seen, all);
}

firth_legend firth_gather_words(firth_arena *arena, const firth_frame *frame, const char *name) {
    firth_legend all = {0};
    const firth_column *column = frame ? firth_look_up_column(frame->version, name) : NULL;
    if (column) gather(arena, column, &(firth_map){.arena = arena}, &all);
    return all;
}

/* Renumbering */

/* Columns never change, so those on the way to a renumbered source are copied. */
static firth_status renumber(firth_arena *arena, const char *name, firth_legend trained,
                             const firth_column **column, firth_error *error) {
    const firth_column *old = *column;
    firth_legend own = firth_column_legend(arena, old);
    if (own.count != trained.count || firth_is_same_legend(own, trained)) return FIRTH_OK;
    if (old->source) {
        const firth_source *source = old->source;
        FIRTH_TRY(firth_renumber_source(arena, name, trained, &source, error));
        *column = firth_source_column(arena, old->info.name, source);
        return FIRTH_OK;
    }
    firth_column *copy = firth_duplicate(arena, old, 1, sizeof *old);
    copy->inputs = (firth_columns){0};
    firth_strings *next = trained.items;
    FIRTH_EACH (each, old->inputs) {
        const firth_column *input = *each;
        int width = places_in(input, firth_column_legend(arena, input));
        FIRTH_TRY(renumber(arena, name, (firth_legend){next, width, width}, &input, error));
        FIRTH_PUSH(arena, copy->inputs, input);
        next += width;
    }
    if (old->info.class_count) {
        copy->info.classes = trained.items->items;
        copy->info.class_count = trained.items->count;
    }
    *column = copy;
    return FIRTH_OK;
}

firth_status firth_renumber_column(firth_arena *arena, firth_legend trained,
                                   const firth_column **column, firth_error *error) {
    if (!trained.count) return FIRTH_OK;
    const char *name = (*column)->info.name;
    firth_legend own = firth_column_legend(arena, *column);
    return own.count == trained.count
               ? renumber(arena, name, trained, column, error)
               : firth_refuse_other_width(FIRTH_NOWHERE, name, own, trained, error);
}

typedef struct request {
    const char *name;
    firth_legend trained;
} request;

static firth_legend copy_legend(firth_arena *arena, firth_legend legend) {
    firth_legend copy = {0};
    FIRTH_EACH (words, legend) {
        firth_strings own = {0};
        FIRTH_EACH (word, *words)
            FIRTH_PUSH(arena, own, firth_copy_string(arena, *word));
        FIRTH_PUSH(arena, copy, own);
    }
    return copy;
}

static firth_status renumber_named(firth_arena *arena, firth_frame_version *version,
                                   const void *data, firth_error *error) {
    const request *r = data;
    const firth_column *column;
    FIRTH_TRY(firth_need_column(arena, version, r->name, &column, error));
    FIRTH_TRY(firth_renumber_column(arena, copy_legend(arena, r->trained), &column, error));
    return firth_set_column(arena, version, column, error);
}

firth_status firth_renumber_in_frame(firth_frame *frame, const char *name, firth_legend trained,
                                     firth_error *error) {
    if (!trained.count) return FIRTH_OK;
    return firth_edit_frame(frame, renumber_named, &(request){name, trained}, error);
}
