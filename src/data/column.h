/* A column is a rule for computing rows from the same rows of other columns. It never changes, so
 * any number of frames and threads share it. It computes a piece of a batch at a time. */
#ifndef FIRTH_DATA_COLUMN_H
#define FIRTH_DATA_COLUMN_H

#include "base/team.h"
#include "data/transforms.h"
#include "sources/source.h"

typedef struct firth_column firth_column;
typedef struct firth_piece firth_piece;
typedef FIRTH_LIST(const firth_column *) firth_columns;

typedef firth_status firth_compute(firth_piece *piece);

struct firth_column {
    firth_column_info info;
    firth_columns inputs;   /* or a tuple's members */
    firth_compute *compute; /* NULL for a tuple */
    const void *data;

    const firth_source *source;       /* if it is read from one */
    const firth_source *origin;       /* which tells where a row comes from, or NULL */
    const firth_transform *transform; /* if it is a map */
    uint64_t salt;                    /* of its random draws */
    bool is_image;
    bool is_copy;         /* a row is its inputs' rows end to end, perhaps cast */
    bool wants_many_rows; /* at once, even if they overflow the cache */
};

/* A column of the first input's form, without its classes or fields. There may be no input. */
firth_column *firth_derive_column(firth_arena *arena, const char *name, firth_columns inputs,
                                  firth_compute *compute, const void *data);
firth_column *firth_source_column(firth_arena *arena, const char *name, const firth_source *source);
firth_columns firth_one_column(firth_arena *arena, const firth_column *column);

bool firth_is_open(const firth_column_info *info);  /* only rows tell its dtype or rank */
bool firth_is_fixed(const firth_column_info *info); /* all of its rows have one known form */
bool firth_has_same_shape(const firth_column_info *a, const firth_column_info *b);

/* That batches can hold such rows, or that other columns can be built on them. */
firth_status firth_check_form(const firth_column_info *info, firth_error *error);
firth_status firth_check_stated(const firth_column_info *info, firth_error *error);

firth_data firth_form_of(const firth_column_info *info); /* a row without elements */
int64_t firth_dtype_size(firth_dtype dtype);
int64_t firth_length_from(const firth_data *data, int axis); /* the product of extents */

/* One row of a tensor whose first axis counts them. */
firth_data firth_row_at(const firth_data *rows, int64_t index);

/* Memory that is recycled, and only grows. It is aligned to 64 bytes. */
typedef struct firth_buffer {
    char *bytes;
    size_t size;
} firth_buffer;

/* Keeps the first `kept` bytes. A negative size stands for one that has overflowed. */
firth_status firth_grow_buffer(firth_buffer *buffer, int64_t size, int64_t kept,
                               firth_error *error);

/* Some rows of a column, as they are being computed. There is just one unless every column that the
 * batch needs is fixed, so the rows of a piece always have one form. */
struct firth_piece {
    const firth_column *column;
    int64_t count;
    const int64_t *rows;
    int64_t epoch;
    uint64_t seed;
    bool evaluation;

    firth_data *inputs;     /* the first axis counts rows */
    firth_data *row_inputs; /* room for as many */
    firth_data result;      /* likewise; of a fixed column it is ready to be filled */
    firth_buffer *storage, *scratch;
    firth_team team;

    int64_t failed_row;
    firth_error *error;
};

/* Makes the result ready for rows of this form, if the column is not fixed. */
firth_status firth_shape_piece(firth_piece *piece, const firth_data *form);

/* The same, with the first input's shape and the column's dtype. */
firth_status firth_shape_like_input(firth_piece *piece);

/* Copies one row into the result, which it shapes if need be. Fails if the column has other rows.
 */
firth_status firth_put_row(firth_piece *piece, int64_t index, const firth_data *row);
firth_status firth_check_row(firth_piece *piece, int64_t index, const firth_data *row);

firth_row firth_row_of(const firth_piece *piece, int64_t index);

/* Runs `work` in an arena that asks for no memory once it has seen the largest row. */
firth_status firth_with_scratch(firth_piece *piece, firth_arena_work *work, void *data);

void firth_describe_row(const firth_column *column, int64_t row, const char *reason,
                        firth_error *error);

/* Describes a fault in the piece's row of that index, and gives FIRTH_BAD_INPUT. */
firth_status firth_refuse_row(firth_piece *piece, int64_t index, const char *format, ...)
    FIRTH_PRINTF(3);

/* Puts the row's place before a failure that other code has described, or has left blank. */
firth_status firth_pass_failure(firth_piece *piece, int64_t index, firth_status status);

#endif
