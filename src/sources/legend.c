#include "sources/legend.h"

#include "base/dictionary.h"
#include "sources/tables/numeral.h"
#include "sources/tables/records.h"

#include <string.h>

enum { NONE = -1 };

firth_legend firth_legend_of(firth_arena *arena, const firth_source *source) {
    firth_legend legend = source->legend;
    if (!legend.count && source->classes.count) FIRTH_PUSH(arena, legend, source->classes);
    return legend;
}

bool firth_has_words(firth_legend legend) {
    FIRTH_EACH (words, legend)
        if (words->count) return true;
    return false;
}

static bool are_same_words(firth_strings a, firth_strings b) {
    for (int i = 0; a.count == b.count && i < a.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0) return false;
    return a.count == b.count;
}

bool firth_is_same_legend(firth_legend a, firth_legend b) {
    for (int i = 0; a.count == b.count && i < a.count; i++)
        if (!are_same_words(a.items[i], b.items[i])) return false;
    return a.count == b.count;
}

/* Renumbering */

/* The work on one place of every row. */
typedef struct translation {
    firth_arena *arena;
    const char *name;
    const firth_source *source;
    firth_array *rows;
    int place, width;
    firth_strings own, trained;
} translation;

/* For each of the source's words, its number in training, or NONE. A model holds only UTF-8. */
static const int *match_words(const translation *t) {
    firth_dictionary known = {.arena = t->arena};
    FIRTH_EACH (word, t->trained)
        firth_enter_word(&known, firth_as_utf8(t->arena, *word), (void *)word);
    int *numbers = FIRTH_NEW_ARRAY(t->arena, int, t->own.count);
    for (int i = 0; i < t->own.count; i++) {
        const char **word =
            (const char **)firth_look_up(&known, firth_as_utf8(t->arena, t->own.items[i]));
        numbers[i] = word ? (int)(word - t->trained.items) : NONE;
    }
    return numbers;
}

/* Of the grades 1, 2, A and B, a file that has only the first two holds numbers. */
static int match_number(firth_strings words, long double number) {
    int found = NONE;
    for (int i = 0; i < words.count; i++) {
        firth_numeral n;
        if (!firth_parse_numeral(firth_bytes_of(words.items[i]), &n) || n.is_real ||
            (long double)n.value.integer != number)
            continue;
        if (found != NONE) return NONE; /* 1 and 01 */
        found = i;
    }
    return found;
}

static firth_status refuse_cell(const translation *t, int64_t index, firth_error *error) {
    const firth_source *source = t->source;
    firth_location where = firth_locate_row(source, index / t->width);
    if (source->cells) where = firth_at_cell(where.file, where.line, source->cells[t->place]);
    const char *cell = t->own.count ? t->own.items[(int)firth_get_real(t->rows, index)]
                                    : firth_format_element(t->arena, t->rows, index);
    const char *known = t->trained.count ? firth_join(t->arena, t->trained) : "numbers";
    return firth_fail(error, where, FIRTH_BAD_INPUT,
                      "'%s' is new to '%s', which was trained on %s%s",
                      firth_printable(t->arena, cell), t->name, firth_printable(t->arena, known),
                      t->width > 1 ? " in this column" : "");
}

static firth_status translate(const translation *t, firth_error *error) {
    if (are_same_words(t->own, t->trained)) return FIRTH_OK;
    const int *numbers = match_words(t);
    for (int64_t i = t->place, count = firth_array_length(t->rows); i < count; i += t->width) {
        long double own = firth_get_real(t->rows, i);
        int number = t->own.count ? numbers[(int)own] : match_number(t->trained, own);
        if (number == NONE) return refuse_cell(t, i, error);
        firth_set_real(t->rows, i, number);
    }
    return FIRTH_OK;
}

firth_status firth_refuse_other_width(firth_location where, const char *name, firth_legend own,
                                      firth_legend trained, firth_error *error) {
    if (!firth_has_words(own)) return FIRTH_OK;
    return firth_fail(error, where, FIRTH_BAD_INPUT,
                      "'%s' is given %d column%s, but was trained on %d", name, own.count,
                      own.count == 1 ? "" : "s", trained.count);
}

firth_status firth_renumber_source(firth_arena *arena, const char *name, firth_legend trained,
                                   const firth_source **source, firth_error *error) {
    firth_legend own = firth_legend_of(arena, *source);
    if (!own.count || !trained.count || firth_is_same_legend(own, trained)) return FIRTH_OK;
    if (own.count != trained.count)
        return firth_refuse_other_width(firth_in_file((*source)->path), name, own, trained, error);
    firth_array rows;
    FIRTH_TRY(firth_read_source(arena, *source, &rows, error));
    for (int i = 0; i < own.count; i++)
        FIRTH_TRY(translate(&(translation){arena, name, *source, &rows, i, own.count, own.items[i],
                                           trained.items[i]},
                            error));
    firth_source *renumbered = firth_duplicate(arena, *source, 1, sizeof **source);
    renumbered->elements = rows.elements;
    renumbered->legend = trained;
    if (trained.count == 1) renumbered->classes = *trained.items;
    *source = renumbered;
    return FIRTH_OK;
}
