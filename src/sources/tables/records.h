/* The records of delimited text, one at a time and with their true lines, on libcsv. */
#ifndef FIRTH_SOURCES_TABLES_RECORDS_H
#define FIRTH_SOURCES_TABLES_RECORDS_H

#include "base/file.h"

/* As a delimiter, a space stands for any run of spaces, and this for none at all. */
enum { FIRTH_NO_DELIMITER = 0 };

typedef struct firth_position {
    size_t offset;
    int64_t line; /* from 1 */
} firth_position;

typedef struct firth_record {
    firth_position start;
    const firth_bytes *cells; /* without their quotes and the spaces around them */
    int count;                /* 0 once the text has ended */
    int used;                 /* the count without the empty cells at the end */
} firth_record;

typedef struct firth_records firth_records;

firth_records *firth_open_records(firth_arena *arena, const char *path, firth_bytes text,
                                  char delimiter, firth_position start);

/* Passes over records that hold nothing. The cells last until the next call. After a fault in the
 * quotes the record has its start, and the next call goes on from the line below that. */
firth_status firth_next_record(firth_records *records, firth_record *record, firth_error *error);

/* Where the next record will be sought. The caller may move it on by whole lines. */
firth_position *firth_position_of(firth_records *records);

/* A cell's place: its number, from 1, stands for the column. */
firth_location firth_at_cell(const char *path, int64_t line, int cell);

#endif
