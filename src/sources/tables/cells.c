#include "sources/tables/cells.h"

#include "sources/growing.h"

typedef struct firth_table table;

enum { UNPLAIN_AT_FIRST = 16 };

static firth_status fail_ragged(const table *t, const firth_record *row, firth_error *error) {
    bool is_long = row->used > t->width;
    int count = is_long ? row->used : row->count;
    return firth_fail(
        error, firth_at_cell(t->path, row->start.line, is_long ? t->width : count), FIRTH_BAD_INPUT,
        "this row has %d cell%s, but %s %d%s", count, count == 1 ? "" : "s",
        t->layout.heading.has_names ? "the header has" : "the others have", t->width,
        is_long && t->layout.delimiter == ',' ? "; a cell that holds a comma needs quotes" : "");
}

firth_status firth_next_table_row(const table *t, firth_records *records, firth_record *row,
                                  firth_error *error) {
    for (;;) {
        FIRTH_TRY(firth_next_record(records, row, error));
        if (!row->count) return FIRTH_OK;
        bool fits = row->count >= t->width && row->used <= t->width;
        if (fits) return FIRTH_OK;
        bool is_blank = row->count == 1 && !row->cells[0].length;
        if (!is_blank && !firth_is_comment(row)) return fail_ragged(t, row, error);
    }
}

/* A column's values are integers until its first real. */
static void make_real(table *t, int index) {
    for (int64_t row = 0; row < t->rows; row++) {
        firth_number *cell = &t->cells[row * t->width + index];
        cell->real = (double)cell->integer;
    }
    t->columns[index].is_real = true;
}

static inline firth_number note_numeral(table *t, int index, const firth_numeral *n) {
    firth_table_column *column = &t->columns[index];
    column->numbers += !n->is_truth;
    column->truths += n->is_truth;
    column->has_integers |= !n->is_real;
    column->ambiguous_marks |= n->is_ambiguous * n->mark;
    column->sure_marks |= !n->is_ambiguous * n->mark;
    if (n->is_real && !column->is_real) make_real(t, index);
    return column->is_real == n->is_real ? n->value
                                         : (firth_number){.real = (double)n->value.integer};
}

static void read_record(table *t, const firth_record *row, firth_number *values) {
    for (int i = 0; i < t->width; i++) {
        firth_numeral n;
        values[i] =
            firth_parse_numeral(row->cells[i], &n) ? note_numeral(t, i, &n) : (firth_number){0};
    }
}

/* A line as programs write it is read in one pass, without first being split into cells. */
static bool read_plain_line(table *t, firth_position *at, firth_numeral *numerals,
                            firth_number *values) {
    firth_bytes rest = {t->text.start + at->offset, t->text.length - at->offset};
    size_t length = firth_parse_plain_line(rest, t->layout.delimiter, t->width, numerals);
    if (!length) return false;
    for (int i = 0; i < t->width; i++)
        values[i] = note_numeral(t, i, &numerals[i]);
    *at = (firth_position){at->offset + length, at->line + 1};
    return true;
}

firth_status firth_read_cells(table *t, firth_error *error) {
    firth_records *records =
        firth_open_records(t->arena, t->path, t->text, t->layout.delimiter, t->layout.rows);
    firth_position *at = firth_position_of(records);
    firth_growing *cells = firth_start_growing(t->arena), *lines = firth_start_growing(t->arena);
    size_t row_size = (size_t)t->width * sizeof *t->cells;
    firth_numeral *numerals = FIRTH_NEW_ARRAY(t->arena, firth_numeral, t->width);
    t->columns = FIRTH_NEW_ARRAY(t->arena, firth_table_column, t->width);
    for (int64_t unplain = 0;; t->rows++, cells->length += row_size) {
        FIRTH_TRY(firth_make_way(cells, row_size, error));
        t->cells = (void *)cells->bytes;
        firth_number *values = t->cells + t->rows * t->width;
        int64_t line = at->line;
        bool is_worth_trying = unplain <= UNPLAIN_AT_FIRST + t->rows / 2;
        if (!is_worth_trying || !read_plain_line(t, at, numerals, values)) {
            firth_record row;
            FIRTH_TRY(firth_next_table_row(t, records, &row, error));
            if (!row.count) break;
            read_record(t, &row, values);
            line = row.start.line;
            unplain++;
        }
        FIRTH_TRY(firth_add_bytes(lines, &line, sizeof line, error));
    }
    t->lines = (const void *)lines->bytes;
    for (const firth_table_column *column = t->columns; column < t->columns + t->width; column++)
        if (column->numbers == t->rows) t->sure_marks |= column->sure_marks;
    if (t->rows) return FIRTH_OK;
    return firth_fail(error, t->layout.heading.place, FIRTH_BAD_INPUT,
                      "the table has no rows below its header");
}
