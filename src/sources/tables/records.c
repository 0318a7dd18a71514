#include "sources/tables/records.h"

#include <csv.h>
#include <limits.h>
#include <string.h>

enum {
    LONGEST_LINE = 64 << 20,
    LONGEST_QUOTED = 16 << 20, /* an open quote is reported then, and not at the end of the file */
    BUFFER_STEP = 1 << 16,
};

struct firth_records {
    firth_arena *arena;
    const char *path;
    firth_bytes text;
    firth_position at;
    size_t next_feed; /* the offset of the next line feed, as far as it has been sought */
    char delimiter;
    struct csv_parser parser;

    /* The record so far. Its cells lie in `bytes`, which has room for all of its lines. */
    FIRTH_LIST(firth_bytes) cells;
    char *bytes;
    size_t length, capacity;
    bool has_last_cell; /* "" counts: it is how a table of one column lacks a value */
};

firth_location firth_at_cell(const char *path, int64_t line, int cell) {
    return (firth_location){path, line <= INT_MAX ? (int)line : 0, .column = cell + 1};
}

static void add_cell(firth_records *r, firth_bytes cell) {
    if (r->cells.count < r->cells.capacity)
        r->cells.items[r->cells.count++] = cell;
    else
        FIRTH_PUSH(r->arena, r->cells, cell);
}

static void take_cell(void *text, size_t length, void *data) {
    firth_records *r = data;
    if (!text && r->delimiter == ' ') return;
    r->has_last_cell = text;
    firth_bytes cell = {r->bytes + r->length, length};
    if (text) memcpy(r->bytes + r->length, text, length);
    r->length += length;
    add_cell(r, cell);
}

/* Strict, or else an open quote would take the next one as its end, and all between as text. */
enum { OPTIONS = CSV_STRICT | CSV_STRICT_FINI | CSV_EMPTY_IS_NULL };

static void free_parser(void *parser) {
    csv_free(parser);
}

static void restart_parser(firth_records *r) {
    csv_free(&r->parser);
    csv_init(&r->parser, OPTIONS);
    csv_set_delim(&r->parser, (unsigned char)r->delimiter);
    csv_set_blk_size(&r->parser, BUFFER_STEP);
}

firth_records *firth_open_records(firth_arena *arena, const char *path, firth_bytes text,
                                  char delimiter, firth_position start) {
    firth_records *r = FIRTH_NEW(arena, firth_records);
    *r = (firth_records){arena, path, text, start, .delimiter = delimiter};
    firth_defer(arena, free_parser, &r->parser);
    restart_parser(r);
    return r;
}

firth_position *firth_position_of(firth_records *r) {
    return &r->at;
}

/* A line ends with a line feed after any number of returns, or with a return alone. */
static firth_bytes take_line(firth_records *r) {
    const char *start = r->text.start + r->at.offset, *end = r->text.start + r->text.length;
    if (r->next_feed <= r->at.offset) {
        const char *feed = memchr(start, '\n', (size_t)(end - start));
        r->next_feed = (size_t)((feed ? feed : end) - r->text.start);
    }
    const char *feed = r->text.start + r->next_feed;
    const char *last = memchr(start, '\r', (size_t)(feed - start));
    if (!last || (feed < end && feed - last <= 2 && feed[-1] == '\r')) last = feed;
    firth_bytes line = {start, (size_t)(last - start) + (last < end)};
    r->at = (firth_position){r->at.offset + line.length, r->at.line + 1};
    return line;
}

static void reserve(firth_records *r, size_t size) {
    if (size < r->capacity) return;
    char *moved = firth_allocate(r->arena, r->capacity = 2 * size, 1);
    if (r->length) memcpy(moved, r->bytes, r->length);
    FIRTH_EACH (cell, r->cells)
        cell->start = moved + (cell->start - r->bytes);
    r->bytes = moved;
}

/* A quote inside a cell that does not start with one is only text, as in 5" disk. */
static bool parse_line(firth_records *r, firth_bytes line) {
    for (size_t done = 0;;) {
        done += csv_parse(&r->parser, line.start + done, line.length - done, take_cell, NULL, r);
        if (done == line.length) return true;
        if (r->parser.quoted || csv_error(&r->parser) != CSV_EPARSE) return false;
        csv_set_opts(&r->parser, OPTIONS & ~CSV_STRICT);
        done += csv_parse(&r->parser, line.start + done, 1, take_cell, NULL, r);
        csv_set_opts(&r->parser, OPTIONS);
    }
}

static bool is_blank(char c) {
    return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\n');
}

static firth_bytes trim(const char *start, const char *end) {
    while (start < end && is_blank(*start))
        start++;
    while (start < end && is_blank(end[-1]))
        end--;
    return (firth_bytes){start, (size_t)(end - start)};
}

/* A bit for each of up to 64 bytes, set where it is the one sought. Eight are compared at a time,
 * and a product gathers their top bits. */
static uint64_t match_bytes(const char *bytes, size_t count, char sought) {
    const uint64_t ones = 0x0101010101010101, low = 0x7F * ones;
    uint64_t matches = 0;
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= count; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        word ^= ones * (unsigned char)sought;
        uint64_t zeros = ~(((word & low) + low) | word | low);
        matches |= zeros * 0x0002040810204081 >> 56 << at;
    }
    for (; at < count; at++)
        matches |= (uint64_t)(bytes[at] == sought) << at;
    return matches;
}

static inline void add_plain_cell(firth_records *r, const char *start, const char *end) {
    firth_bytes cell = trim(start, end);
    if (cell.length || r->delimiter != ' ') add_cell(r, cell);
}

/* A line without quotes has nothing to parse, and libcsv would take longer to copy its cells than
 * their numbers take to read. */
static void split_line(firth_records *r, firth_bytes line) {
    const char *start = line.start;
    for (size_t at = 0; at < line.length; at += 64) {
        size_t count = line.length - at < 64 ? line.length - at : 64;
        uint64_t ends = match_bytes(line.start + at, count, r->delimiter);
        for (; ends; ends &= ends - 1) {
            const char *end = line.start + at + __builtin_ctzll(ends);
            add_plain_cell(r, start, end);
            start = end + 1;
        }
    }
    add_plain_cell(r, start, line.start + line.length);
}

static bool parse_record(firth_records *r, firth_bytes line) {
    size_t start = r->at.offset - line.length;
    r->cells.count = 0;
    r->length = 0;
    r->has_last_cell = false;
    if (!memchr(line.start, '"', line.length)) {
        split_line(r, line);
        return true;
    }
    reserve(r, line.length);
    while (parse_line(r, line)) {
        if (r->at.offset == r->text.length) return csv_fini(&r->parser, take_cell, NULL, r) == 0;
        if (!r->parser.quoted) return true;
        if (r->at.offset - start > LONGEST_QUOTED) break;
        line = take_line(r);
        reserve(r, r->at.offset - start);
    }
    return false;
}

static firth_status fail_record(firth_records *r, firth_position start, firth_error *error) {
    bool lacks_memory = csv_error(&r->parser) > CSV_EPARSE;
    bool is_on_one_line = r->at.line == start.line + 1 && r->at.offset < r->text.length;
    restart_parser(r);
    r->at = start;
    r->next_feed = 0;
    take_line(r);
    if (lacks_memory) return firth_fail_memory(error);
    return firth_fail(error, firth_at_cell(r->path, start.line, r->cells.count), FIRTH_BAD_INPUT,
                      "the quote that opens this cell %s; a quote inside quotes is written twice",
                      is_on_one_line ? "is closed before the cell ends"
                                     : "is not closed at its end");
}

firth_status firth_next_record(firth_records *r, firth_record *record, firth_error *error) {
    while (r->at.offset < r->text.length) {
        *record = (firth_record){.start = r->at};
        firth_bytes line = take_line(r);
        if (line.length > LONGEST_LINE)
            return firth_fail(error, firth_at_cell(r->path, record->start.line, 0),
                              FIRTH_UNSUPPORTED, "this line is longer than %d MiB",
                              LONGEST_LINE >> 20);
        if (!parse_record(r, line)) return fail_record(r, record->start, error);
        record->cells = r->cells.items;
        record->used = record->count = r->cells.count;
        while (record->used && !record->cells[record->used - 1].length)
            record->used--;
        if (record->count == 1 && r->has_last_cell) record->used = 1;
        if (record->used) return FIRTH_OK;
    }
    *record = (firth_record){.start = r->at};
    return FIRTH_OK;
}
