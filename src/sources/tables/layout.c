/* The first records are split at each delimiter in turn. The best gives most of them one width,
 * a header of that width, and numbers.
 *
 * A header is a record with words where the others have numbers. What lies above it is a title,
 * and all below it are rows. In doubt the higher record is taken, since a header that is read as a
 * row is reported, while a row that is read as a title would be lost in silence. */
#include "sources/tables/layout.h"

#include "sources/contents.h"
#include "sources/tables/numeral.h"

#include <string.h>

enum { NONE = -1, MOST_SAMPLED = 200, FEWEST_SAMPLED = 8, MOST_SAMPLED_CELLS = 1 << 15 };

typedef enum cell_kind { MISSING, INTEGER, REAL, WORD } cell_kind;

typedef struct sampled {
    firth_record record; /* without cells, if its quotes are broken */
    cell_kind *kinds;
    int filled, numbers; /* cells */
    bool is_comment;
} sampled;

typedef struct sample {
    firth_arena *arena;
    firth_bytes text;
    char delimiter;
    FIRTH_LIST(sampled) records;
    firth_position end;
    int width;        /* the commonest */
    bool *is_numeric; /* each column */
    int header;       /* or NONE */
    int first_row;
    int merit;
} sample;

bool firth_is_comment(const firth_record *record) {
    if (!record->count) return false;
    firth_bytes first = record->cells[0];
    return firth_starts_with(first, first.length == 1 ? "#" : "# ");
}

/* Sampling */

/* Without a delimiter, 100,200,300 would pass for one number. */
static cell_kind kind_of(firth_bytes cell, char delimiter) {
    firth_numeral n;
    if (!firth_parse_numeral(cell, &n)) return firth_is_missing(cell) ? MISSING : WORD;
    if (delimiter == FIRTH_NO_DELIMITER && n.is_grouped && memchr(cell.start, ',', cell.length))
        return WORD;
    return n.is_real ? REAL : INTEGER;
}

static bool is_number(cell_kind kind) {
    return kind == INTEGER || kind == REAL;
}

/* NumPy writes its header as a comment. */
static void uncomment(firth_record *record, firth_bytes *cells, char delimiter) {
    if (cells[0].length > 1) {
        cells[0] = (firth_bytes){cells[0].start + 2, cells[0].length - 2};
    } else if (delimiter == ' ') {
        *record = (firth_record){record->start, cells + 1, record->count - 1, record->used - 1};
    }
}

static void keep_record(sample *s, firth_record record) {
    firth_bytes *cells = FIRTH_NEW_ARRAY(s->arena, firth_bytes, record.count);
    for (int i = 0; i < record.count; i++) {
        size_t length = record.cells[i].length;
        cells[i] =
            (firth_bytes){firth_duplicate(s->arena, record.cells[i].start, length, 1), length};
    }
    record.cells = cells;
    bool is_comment = firth_is_comment(&record);
    if (is_comment) uncomment(&record, cells, s->delimiter);
    sampled kept = {record, FIRTH_NEW_ARRAY(s->arena, cell_kind, record.count),
                    .is_comment = is_comment};
    for (int i = 0; i < record.count; i++) {
        kept.kinds[i] = kind_of(record.cells[i], s->delimiter);
        kept.filled += record.cells[i].length > 0;
        kept.numbers += is_number(kept.kinds[i]);
    }
    FIRTH_PUSH(s->arena, s->records, kept);
}

static void take_sample(sample *s) {
    firth_records *records =
        firth_open_records(s->arena, "", s->text, s->delimiter, (firth_position){0, 1});
    firth_record record;
    firth_error ignored;
    for (int64_t cells = 0;; cells += record.count) {
        bool is_whole = firth_next_record(records, &record, &ignored) == FIRTH_OK;
        s->end = record.start;
        int count = s->records.count;
        if ((is_whole && !record.count) || count == MOST_SAMPLED) return;
        if (count >= FEWEST_SAMPLED && cells > MOST_SAMPLED_CELLS) return;
        keep_record(s, record);
    }
}

/* The shape of the rows */

static const sampled *at(const sample *s, int index) {
    return &s->records.items[index];
}

static char first_byte(const sample *s, int index) {
    return s->text.start[at(s, index)->record.start.offset];
}

/* A row may start with #N/A. */
static bool is_remark(const sample *s, int index) {
    const sampled *r = at(s, index);
    if (first_byte(s, index) != '#') return false;
    return r->is_comment || !r->record.count || (!r->numbers && r->kinds[0] != MISSING);
}

static bool fits(const sample *s, const sampled *r) {
    return r->record.used <= s->width && r->record.count >= s->width;
}

static void find_width(sample *s) {
    int most = 0;
    s->width = 1;
    FIRTH_EACH (r, s->records) {
        int count = 0;
        FIRTH_EACH (other, s->records)
            count += other->record.count == r->record.count;
        if (r->record.count < 2 || count <= most) continue;
        most = count;
        s->width = r->record.count;
    }
}

static void find_numeric_columns(sample *s) {
    s->is_numeric = FIRTH_NEW_ARRAY(s->arena, bool, s->width);
    for (int column = 0; column < s->width; column++) {
        int numbers = 0, words = 0;
        FIRTH_EACH (r, s->records) {
            if (!fits(s, r)) continue;
            numbers += is_number(r->kinds[column]);
            words = numbers ? words + (r->kinds[column] == WORD) : 0;
        }
        s->is_numeric[column] = numbers > words / 3;
    }
}

/* Of its cells in the columns of numbers. */
static int count_kind(const sample *s, const sampled *r, cell_kind kind) {
    int count = 0;
    for (int column = 0; column < r->record.count && column < s->width; column++)
        count += s->is_numeric[column] && r->kinds[column] == kind;
    return count;
}

static int count_numbers(const sample *s, const sampled *r) {
    return count_kind(s, r, INTEGER) + count_kind(s, r, REAL);
}

/* The header */

/* Names such as pandas's 0, 1, 2, or years. */
static bool counts_up(const sample *s, int index) {
    enum { FIRST_YEAR = 1000 };
    const sampled *r = at(s, index);
    int64_t first = 0, count = 0;
    for (int column = 0; column < r->record.count; column++) {
        firth_numeral n;
        if (!firth_parse_plain_numeral(r->record.cells[column], &n)) continue;
        if (!count) first = n.value.integer;
        if (n.is_real || (uint64_t)n.value.integer - (uint64_t)first != (uint64_t)count++)
            return false;
    }
    if (count < 2 || (first && first < FIRST_YEAR) || index + 1 == s->records.count) return false;
    const sampled *next = at(s, index + 1);
    if (count_numbers(s, r) < count_numbers(s, next)) return true;
    return (count > 2 || first) && count_kind(s, next, REAL) >= count;
}

static bool is_row_of_numbers(const sample *s, int index) {
    const sampled *r = at(s, index);
    return !r->is_comment && fits(s, r) && count_numbers(s, r) &&
           count_numbers(s, r) >= count_kind(s, r, WORD);
}

/* The first without a word among its numbers, as a title or a header may have. */
static int find_sure_row(const sample *s) {
    int first = NONE;
    for (int index = 0; index < s->records.count; index++) {
        if (!is_row_of_numbers(s, index)) continue;
        if (!count_kind(s, at(s, index), WORD)) return index;
        if (first == NONE) first = index;
    }
    return first;
}

static bool could_be_header(const sample *s, int index, int row) {
    const sampled *r = at(s, index);
    int needed = at(s, row)->record.used;
    if (is_row_of_numbers(s, index)) return counts_up(s, index);
    return count_kind(s, r, WORD) && r->record.count >= needed &&
           (r->record.used >= needed || r->filled > 1);
}

static bool is_set_apart(const sample *s, int index) {
    return at(s, index + 1)->record.start.line > at(s, index)->record.start.line + 1;
}

static bool is_repeated_below(const sample *s, int index) {
    const firth_record *r = &at(s, index)->record;
    for (int below = index + 1; below < s->records.count; below++) {
        const firth_record *other = &at(s, below)->record;
        for (int i = 0; i < r->used && i < other->used; i++)
            if (r->cells[i].length && r->cells[i].length == other->cells[i].length &&
                memcmp(r->cells[i].start, other->cells[i].start, r->cells[i].length) == 0)
                return true;
    }
    return false;
}

static bool is_setting(firth_bytes cell) {
    return memchr(cell.start, '=', cell.length) || memchr(cell.start, ':', cell.length);
}

static bool is_phrase(firth_bytes cell) {
    return memchr(cell.start, ' ', cell.length) || is_setting(cell);
}

/* Of a record above one that could be the header. In a narrow table a title may be as wide. */
static bool is_title(const sample *s, int index) {
    const sampled *r = at(s, index);
    if (is_remark(s, index) || !fits(s, r) || r->filled < at(s, index + 1)->filled) return true;
    if (r->record.used > 2 || is_repeated_below(s, index + 1)) return false;
    bool is_surely_header = count_kind(s, at(s, index + 1), WORD) > 1; /* and not one bad cell */
    return is_surely_header || is_set_apart(s, index) || is_phrase(r->record.cells[0]) ||
           (r->numbers && r->kinds[0] == WORD);
}

static void take_header(sample *s, int index) {
    s->header = index;
    s->first_row = index + 1;
}

/* A record of several words just above the rows is their header, even if it does not fit them. */
static void settle_without_header(sample *s, int row) {
    for (s->first_row = row; s->first_row; s->first_row--) {
        const sampled *above = at(s, s->first_row - 1);
        if (is_remark(s, s->first_row - 1)) return;
        if (above->filled == 1 && !above->numbers && s->width > 1) return;
        if (above->filled > 2 * above->numbers && !fits(s, above)) {
            take_header(s, s->first_row - 1);
            return;
        }
    }
}

static bool find_header_over_numbers(sample *s) {
    int row = find_sure_row(s);
    if (row == NONE) return false;
    int index = row - 1;
    while (index >= 0 && !could_be_header(s, index, row))
        index--;
    if (counts_up(s, row) && (index < 0 || at(s, index)->filled < at(s, row)->filled)) index = row;
    while (index > 0 && !is_title(s, index - 1))
        index--;
    if (index >= 0)
        take_header(s, index);
    else
        settle_without_header(s, row);
    return true;
}

static bool is_title_over_words(const sample *s, int index) {
    const firth_record *r = &at(s, index)->record;
    if (!r->count || index + 1 == s->records.count) return false;
    if (r->used < at(s, index + 1)->record.used) return true;
    if (r->used > 1 || is_repeated_below(s, index)) return false;
    return is_setting(r->cells[0]) || (is_set_apart(s, index) && is_phrase(r->cells[0]));
}

/* Where all are words, only a header's never come again. */
static void find_header_over_words(sample *s) {
    int index = 0;
    while (is_title_over_words(s, index))
        index++;
    s->first_row = index;
    if (at(s, index)->record.count && !is_repeated_below(s, index)) take_header(s, index);
}

static bool find_named_header(sample *s, const char *wanted) {
    for (int index = 0; index < s->records.count; index++) {
        const sampled *r = at(s, index);
        for (int i = 0; r->filled * 2 >= s->width && i < r->record.used; i++) {
            if (r->kinds[i] != WORD) continue;
            if (strcmp(firth_fold_name(s->arena, r->record.cells[i]), wanted) != 0) continue;
            take_header(s, index);
            return true;
        }
        if (index && is_row_of_numbers(s, index) && is_row_of_numbers(s, index - 1)) break;
    }
    return false;
}

/* The delimiter */

static bool holds_any(const firth_record *record, const char *bytes) {
    for (const firth_bytes *cell = record->cells; cell < record->cells + record->used; cell++)
        for (const char *byte = bytes; *byte; byte++)
            if (memchr(cell->start, *byte, cell->length)) return true;
    return false;
}

/* Split at the wrong delimiter, a row may look like words; but they then hold the right one. */
static bool has_fitting_header(const sample *s) {
    if (s->header == NONE) return false;
    const firth_record *header = &at(s, s->header)->record;
    const char *others = s->delimiter == FIRTH_NO_DELIMITER ? "\t;|," : "\t;|";
    if (first_byte(s, s->header) != '"' && holds_any(header, others)) return false;
    return header->used <= s->width && header->used * 2 > s->width;
}

static int judge(const sample *s) {
    int rows = s->records.count - s->first_row, fitting = 0, numeric = 0;
    int64_t surplus = 0; /* of numbers over words */
    for (int index = s->first_row; index < s->records.count; index++) {
        fitting += fits(s, at(s, index));
        numeric += at(s, index)->numbers > 0;
        surplus += 2 * at(s, index)->numbers - at(s, index)->filled;
    }
    bool has_numbers = numeric && numeric * 2 >= rows, is_regular = fitting * 2 >= rows;
    bool has_header = has_fitting_header(s);
    if (s->delimiter == FIRTH_NO_DELIMITER) return has_numbers ? 3 + 2 * has_header : 1;
    bool is_convincing = has_numbers && is_regular && (has_header || surplus > 0);
    if (s->width == 1 || (s->delimiter == ' ' && !is_convincing)) return 0;
    if (!is_regular || !rows) return has_header ? 2 : 0;
    return 2 + has_numbers + 2 * has_header;
}

static sample try_delimiter(firth_arena *arena, firth_bytes text, char delimiter,
                            const char *wanted) {
    sample s = {arena, text, delimiter, .header = NONE};
    take_sample(&s);
    if (!s.records.count) return s;
    find_width(&s);
    find_numeric_columns(&s);
    bool is_named = wanted && find_named_header(&s, wanted);
    if (!is_named && !find_header_over_numbers(&s)) find_header_over_words(&s);
    s.merit = judge(&s);
    return s;
}

static bool is_empty_column(const sample *s, int column) {
    for (int index = s->first_row; index < s->records.count; index++) {
        const firth_record *row = &at(s, index)->record;
        if (column < row->used && row->cells[column].length) return false;
    }
    return true;
}

static void describe(firth_arena *arena, const sample *s, firth_heading *heading) {
    const firth_record *header = s->header == NONE ? NULL : &at(s, s->header)->record;
    int width = header ? header->used : 1;
    for (int index = s->first_row; index < s->records.count; index++) {
        int used = at(s, index)->record.used;
        if (used > width && used <= (header ? header->count : s->width)) width = used;
    }
    heading->has_names = header;
    heading->is_in_all = FIRTH_NEW_ARRAY(arena, bool, width);
    for (int i = 0; i < width; i++) {
        FIRTH_PUSH(arena, heading->names,
                   header ? firth_format(arena, "%.*s", (int)header->cells[i].length,
                                         header->cells[i].start)
                          : firth_format(arena, "%d", i + 1));
        bool has_name = header && header->cells[i].length, is_index = header && !i && !has_name;
        heading->is_in_all[i] = has_name || (!is_index && !is_empty_column(s, i));
    }
}

firth_status firth_find_table_layout(firth_arena *arena, const char *path, firth_bytes text,
                                     const char *wanted, firth_table_layout *layout,
                                     firth_error *error) {
    /* Of two with equal merit, the earlier is the less likely to stand inside a cell. */
    static const char delimiters[] = {'\t', ';', '|', ',', FIRTH_NO_DELIMITER, ' '};
    firth_arena *scratch = firth_child_arena(arena);
    if (wanted) wanted = firth_fold_name(scratch, firth_bytes_of(wanted));
    sample best = {0};
    for (int i = 0; i < FIRTH_COUNT(delimiters); i++) {
        sample s = try_delimiter(scratch, text, delimiters[i], wanted);
        if (s.merit > best.merit) best = s;
    }
    if (!best.merit)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT, "the file is empty");
    bool has_rows = best.first_row < best.records.count;
    *layout = (firth_table_layout){
        best.delimiter, .rows = has_rows ? at(&best, best.first_row)->record.start : best.end};
    firth_position top = best.header == NONE ? layout->rows : at(&best, best.header)->record.start;
    layout->heading.place = firth_at_cell(path, top.line, 0);
    describe(arena, &best, &layout->heading);
    firth_release(scratch);
    return FIRTH_OK;
}
