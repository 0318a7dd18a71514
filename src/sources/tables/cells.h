/* The cells of a table. One quick pass reads all that are numbers, and notes what each column
 * holds. That settles most columns. Any other is read again, with care, if someone takes it. */
#ifndef FIRTH_SOURCES_TABLES_CELLS_H
#define FIRTH_SOURCES_TABLES_CELLS_H

#include "sources/tables/layout.h"
#include "sources/tables/numeral.h"

typedef struct firth_table_column {
    int64_t numbers, truths; /* of its cells */
    bool is_real;            /* its values are */
    bool has_integers;
    int sure_marks, ambiguous_marks;

    bool is_settled;
    firth_strings classes;
} firth_table_column;

struct firth_table {
    firth_arena *arena;
    const char *path;
    firth_bytes text;
    firth_table_layout layout;
    int width;
    int64_t rows;
    firth_number *cells; /* row by row */
    const int64_t *lines;
    firth_table_column *columns;
    int sure_marks; /* of the columns that hold only numbers */
};

/* Fills in a table that has its text and its layout. */
firth_status firth_read_cells(struct firth_table *table, firth_error *error);

/* Gives all the cells of these columns their values, or names a bad one. */
firth_status firth_settle_columns(struct firth_table *table, firth_picks picks, firth_error *error);

/* Like firth_next_record, but passes over comments and refuses ragged rows. */
firth_status firth_next_table_row(const struct firth_table *table, firth_records *records,
                                  firth_record *row, firth_error *error);

#endif
