#include "sources/tables/table.h"

#include "sources/tables/cells.h"

#include <fenv.h>
#include <iconv.h>
#include <string.h>

static bool is_utf16(firth_bytes text) {
    return firth_starts_with(text, "\xff\xfe") || firth_starts_with(text, "\xfe\xff");
}

bool firth_starts_as_text(firth_bytes start) {
    enum { ENOUGH = 512 };
    if (is_utf16(start)) return true;
    for (size_t i = 0; i < start.length && i < ENOUGH; i++) {
        unsigned char byte = (unsigned char)start.start[i];
        if (byte < '\t' || (byte > '\r' && byte < ' ')) return false;
    }
    return true;
}

/* As UTF-8, without a byte-order mark. */
static firth_status decode(firth_arena *arena, const firth_contents *file, firth_bytes *text,
                           firth_error *error) {
    static const char mark[] = "\ufeff";
    *text = file->bytes;
    if (firth_starts_with(*text, mark))
        *text = (firth_bytes){text->start + strlen(mark), text->length - strlen(mark)};
    if (!is_utf16(*text)) return FIRTH_OK;
    size_t left = text->length, room = left / 2 * 3;
    char *from = (char *)text->start, *start = firth_allocate(arena, room, 1), *to = start;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return firth_fail_errno(error, file->path, "convert from UTF-16");
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    *text = (firth_bytes){start, (size_t)(to - start)};
    if (!left) return FIRTH_OK;
    return firth_fail(error, firth_in_file(file->path), FIRTH_BAD_INPUT,
                      "it starts as UTF-16, but does not go on so");
}

static firth_location locate(const firth_source *source, int64_t row) {
    const int64_t *lines = source->data;
    return firth_at_cell(source->path, lines[row], *source->cells);
}

static bool is_whole_table(const firth_table *t, firth_picks picks, bool is_real) {
    for (int i = 0; i < picks.count; i++)
        if (picks.items[i] != i || t->columns[i].is_real != is_real) return false;
    return picks.count == t->width;
}

static const firth_number *gather(const firth_table *t, firth_picks picks, bool is_real) {
    if (is_whole_table(t, picks, is_real)) return t->cells;
    firth_number *numbers = FIRTH_NEW_ARRAY(t->arena, firth_number, t->rows * picks.count);
    firth_number *to = numbers;
    for (const firth_number *row = t->cells; row < t->cells + t->rows * t->width; row += t->width)
        FIRTH_EACH (index, picks)
            *to++ = t->columns[*index].is_real == is_real
                        ? row[*index]
                        : (firth_number){.real = (double)row[*index].integer};
    return numbers;
}

static void fill_source(const firth_table *t, firth_picks picks, firth_source *source) {
    bool is_real = false;
    FIRTH_EACH (index, picks) {
        is_real |= t->columns[*index].is_real;
        FIRTH_PUSH(t->arena, source->legend, t->columns[*index].classes);
        if (picks.count > 1)
            FIRTH_PUSH(t->arena, source->fields, t->layout.heading.names.items[*index]);
    }
    source->dtype = is_real ? FIRTH_FLOAT64 : FIRTH_INT64;
    source->is_type_free = true;
    source->rows = t->rows;
    source->elements = (const char *)gather(t, picks, is_real);
    source->locate = locate;
    source->data = (void *)t->lines;
    source->cells = picks.items;
    if (picks.count > 1) {
        source->shape = (firth_shape){1, {picks.count}};
    } else {
        source->name = t->layout.heading.names.items[*picks.items];
        source->classes = t->columns[*picks.items].classes;
    }
}

/* A name in the list may make a header of what was a title, with the same rows below it. */
static bool is_laid_out_as(const firth_table *t, const firth_table_layout *layout) {
    const firth_table_layout *own = &t->layout;
    return own->delimiter == layout->delimiter && own->rows.offset == layout->rows.offset &&
           own->heading.has_names == layout->heading.has_names &&
           own->heading.place.line == layout->heading.place.line;
}

static firth_status take_columns(firth_arena *arena, const firth_contents *contents,
                                 firth_table **known, const char *list, firth_source *source,
                                 firth_error *error) {
    firth_table *t = FIRTH_NEW(arena, firth_table);
    *t = (firth_table){arena, .path = contents->path};
    if (*known) t->text = (*known)->text;
    if (!*known) FIRTH_TRY(decode(arena, contents, &t->text, error));
    const char *wanted = list ? firth_first_listed(arena, list) : NULL;
    FIRTH_TRY(firth_find_table_layout(arena, t->path, t->text, wanted, &t->layout, error));
    t->width = t->layout.heading.names.count;
    firth_picks picks;
    FIRTH_TRY(firth_pick_columns(arena, &t->layout.heading, list, &picks, error));
    if (*known && is_laid_out_as(*known, &t->layout))
        t = *known;
    else
        FIRTH_TRY(firth_read_cells(t, error));
    *known = NULL; /* a failure leaves columns half settled */
    FIRTH_TRY(firth_settle_columns(t, picks, error));
    *known = t;
    fill_source(t, picks, source);
    return FIRTH_OK;
}

static void restore_mode(void *mode) {
    fesetenv(mode);
}

firth_status firth_rows_of_table(firth_arena *arena, const firth_contents *contents,
                                 firth_table **known, const char *list, firth_source *source,
                                 firth_error *error) {
    /* The caller may round another way, or trap on overflow. */
    firth_arena *meanwhile = firth_child_arena(arena);
    fenv_t *mode = FIRTH_NEW(meanwhile, fenv_t);
    fegetenv(mode);
    firth_defer(meanwhile, restore_mode, mode);
    fesetenv(FE_DFL_ENV);
    firth_status status = take_columns(arena, contents, known, list, source, error);
    firth_release(meanwhile);
    return status;
}
