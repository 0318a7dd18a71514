/* The careful reading of a column: what its marks mean, whether its words are classes, and which
 * of its cells is bad. */
#include "sources/tables/cells.h"
#include "sources/vocabulary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct firth_table table;

/* More words than this, nearly all different, are identifiers or free text. */
enum { MOST_SINGLE_WORDS = 100 };

typedef enum meaning { DECIMAL, THOUSANDS, UNKNOWN } meaning;

typedef struct witness {
    int64_t line; /* 0 until there is one */
    const char *text;
} witness;

typedef struct reading {
    table *table;
    int index;
    firth_table_column *column;
    bool is_words;
    firth_vocabulary vocabulary;
    firth_dictionary spellings; /* each word, folded, to its first witness */
    witness first_word, first_marked;
    int mark;      /* of the latter */
    bool has_real; /* once the marks are understood */
    firth_error *error;
} reading;

static const char *show(const reading *r, firth_bytes cell) {
    return firth_excerpt(r->table->arena, cell.start, cell.length);
}

static firth_status refuse(const reading *r, int64_t line, const char *reason) {
    const firth_heading *heading = &r->table->layout.heading;
    const char *name = heading->names.items[r->index];
    firth_location where = firth_at_cell(r->table->path, line, r->index);
    if (heading->has_names && *name)
        return firth_fail(r->error, where, FIRTH_BAD_INPUT, "column '%s': %s",
                          show(r, firth_bytes_of(name)), reason);
    return firth_fail(r->error, where, FIRTH_BAD_INPUT, "column %d: %s", r->index + 1, reason);
}

#define REFUSE(r, line, ...) refuse(r, line, firth_format((r)->table->arena, __VA_ARGS__))

/* Marks */

/* Of the mark in a numeral such as 1,234. The column's other cells tell, or else the table's. Where
 * they do not, semicolons go with decimal commas and all other delimiters with points. */
static meaning meaning_of(const table *t, const firth_table_column *column, int mark) {
    if (column->sure_marks) return column->sure_marks & mark ? DECIMAL : THOUSANDS;
    int usual = t->layout.delimiter == ';' ? FIRTH_COMMA : FIRTH_POINT, seen = t->sure_marks;
    if (seen == mark) return DECIMAL;
    if (seen) return seen == usual ? THOUSANDS : UNKNOWN;
    return mark == usual || (mark == FIRTH_POINT && !column->has_integers) ? DECIMAL : UNKNOWN;
}

static bool is_plain(const table *t, const firth_table_column *column) {
    int marks = column->sure_marks | column->ambiguous_marks;
    if (column->truths == t->rows) return true;
    if (column->numbers < t->rows || marks == (FIRTH_POINT | FIRTH_COMMA)) return false;
    return !column->ambiguous_marks || meaning_of(t, column, marks) == DECIMAL;
}

/* Cells */

static bool is_number(firth_bytes cell) {
    firth_numeral n;
    return firth_parse_numeral(cell, &n) && !n.is_truth;
}

static firth_status resolve_mark(reading *r, int64_t line, firth_bytes cell, firth_numeral *n) {
    meaning meant = n->is_ambiguous ? meaning_of(r->table, r->column, n->mark) : DECIMAL;
    if (meant == UNKNOWN)
        return REFUSE(
            r, line,
            "'%s' is ambiguous, since its %s may be a decimal mark or set thousands apart; "
            "save the table with decimal points and without thousands separators",
            show(r, cell), n->mark == FIRTH_COMMA ? "comma" : "point");
    if (meant == THOUSANDS) *n = (firth_numeral){.value.integer = firth_grouped_value(n)};
    if (!n->mark) return FIRTH_OK;
    if (!r->mark) {
        r->mark = n->mark;
        r->first_marked = (witness){line, show(r, cell)};
    }
    if (r->mark == n->mark) return FIRTH_OK;
    return REFUSE(r, line, "'%s' has another decimal mark than '%s' on line %" PRId64,
                  show(r, cell), r->first_marked.text, r->first_marked.line);
}

static const char *advise(const reading *r, int64_t line, firth_bytes cell) {
    const firth_table_layout *layout = &r->table->layout;
    if (firth_is_missing(cell)) return "; fill in or drop the rows that lack values";
    bool may_be_header = line == layout->rows.line && r->table->width <= 2;
    return may_be_header ? "; if this line is the header, ask for its columns by name" : "";
}

static firth_status read_number(reading *r, int64_t line, firth_bytes cell, firth_number *value) {
    firth_numeral n;
    if (!firth_parse_numeral(cell, &n) || n.is_truth)
        return REFUSE(r, line, "'%s' is not a number%s", show(r, cell), advise(r, line, cell));
    FIRTH_TRY(resolve_mark(r, line, cell, &n));
    r->has_real |= n.is_real;
    *value =
        r->column->is_real == n.is_real ? n.value : (firth_number){.real = (double)n.value.integer};
    return FIRTH_OK;
}

/* "Sun" and "sun." were surely meant as one class, though "a" and "A" may be two. */
static firth_status check_spelling(reading *r, int64_t line, firth_bytes cell) {
    enum { SHORTEST_CHECKED = 3 };
    firth_arena *arena = r->table->arena;
    firth_bytes bare = {cell.start, cell.length - (cell.start[cell.length - 1] == '.')};
    const char *folded = firth_fold_name(arena, bare);
    const witness *other = firth_look_up(&r->spellings, folded);
    if (other && strlen(folded) >= SHORTEST_CHECKED)
        return REFUSE(r, line,
                      "'%s' and '%s' on line %" PRId64 " would be two classes; spell them alike",
                      show(r, cell), other->text, other->line);
    witness first = {line, show(r, cell)};
    firth_enter_word(&r->spellings, folded, firth_duplicate(arena, &first, 1, sizeof first));
    return FIRTH_OK;
}

static firth_status read_word(reading *r, int64_t line, firth_bytes cell, firth_number *value) {
    int known = r->vocabulary.words.count;
    value->integer = firth_number_word(&r->vocabulary, cell);
    if (value->integer < known || is_number(cell)) return FIRTH_OK;
    if (!r->first_word.line) r->first_word = (witness){line, show(r, cell)};
    if (!firth_is_quantity(cell)) return check_spelling(r, line, cell);
    return REFUSE(r, line, "'%s' is neither a plain number nor the name of a class", show(r, cell));
}

static firth_status read_cell(reading *r, int64_t row, const firth_record *record) {
    firth_bytes cell = record->cells[r->index];
    firth_number *value = &r->table->cells[row * r->table->width + r->index];
    if (!cell.length) return refuse(r, record->start.line, "the cell is empty");
    return (r->is_words ? read_word : read_number)(r, record->start.line, cell, value);
}

/* Columns */

static bool is_one_word_among_numbers(firth_strings classes) {
    int words = 0;
    bool is_missing = true;
    FIRTH_EACH (class, classes) {
        if (is_number(firth_bytes_of(*class))) continue;
        words++;
        is_missing &= firth_is_missing(firth_bytes_of(*class));
    }
    return is_missing || (words == 1 && classes.count > 1);
}

/* As in "5 kg" and "12 kg". */
static bool share_a_unit(firth_strings classes) {
    const char *unit = NULL;
    FIRTH_EACH (class, classes) {
        const char *digits = *class + (**class == '-'),
                   *rest = digits + strspn(digits, "0123456789");
        if (rest == digits || (unit && strcmp(unit, rest) != 0)) return false;
        unit = rest;
    }
    return classes.count > 1;
}

static firth_status finish_words(reading *r) {
    const table *t = r->table;
    firth_strings classes =
        firth_sort_classes(&r->vocabulary, &t->cells[r->index].integer, t->rows, t->width);
    witness first = r->first_word;
    if (is_one_word_among_numbers(classes) || share_a_unit(classes))
        return REFUSE(r, first.line, "'%s' is not a number", first.text);
    if (classes.count > MOST_SINGLE_WORDS && classes.count > t->rows / 10 * 9)
        return REFUSE(r, first.line,
                      "'%s' and nearly all of the other words occur just once, so they are not "
                      "classes; leave the column out",
                      first.text);
    r->column->classes = classes;
    r->column->is_real = false;
    return FIRTH_OK;
}

static firth_status finish(reading *r) {
    const table *t = r->table;
    if (r->is_words) FIRTH_TRY(finish_words(r));
    for (int64_t row = 0; r->column->is_real && !r->has_real && row < t->rows; row++) {
        firth_number *cell = &t->cells[row * t->width + r->index];
        cell->integer = llround(cell->real);
    }
    r->column->is_real &= r->has_real;
    return FIRTH_OK;
}

firth_status firth_settle_columns(table *t, firth_picks picks, firth_error *error) {
    FIRTH_LIST(reading) readings = {0};
    FIRTH_EACH (index, picks) {
        firth_table_column *column = &t->columns[*index];
        if (column->is_settled) continue;
        column->is_settled = true;
        bool is_words =
            column->numbers * 2 < t->rows && !column->sure_marks && !column->ambiguous_marks;
        if (!is_plain(t, column))
            FIRTH_PUSH(t->arena, readings,
                       (reading){t, *index, column, is_words, .vocabulary.numbers.arena = t->arena,
                                 .spellings.arena = t->arena, .error = error});
    }
    firth_records *records =
        firth_open_records(t->arena, t->path, t->text, t->layout.delimiter, t->layout.rows);
    for (int64_t row = 0; readings.count && row < t->rows; row++) {
        firth_record record;
        FIRTH_TRY(firth_next_table_row(t, records, &record, error));
        if (!record.count)
            return firth_fail(error, firth_in_file(t->path), FIRTH_BAD_INPUT,
                              "the file changed while it was read");
        FIRTH_EACH (r, readings)
            FIRTH_TRY(read_cell(r, row, &record));
    }
    FIRTH_EACH (r, readings)
        FIRTH_TRY(finish(r));
    return FIRTH_OK;
}
