/* A source is one column of rows that a file, a folder or an Arrow stream holds. */
#ifndef FIRTH_SOURCES_SOURCE_H
#define FIRTH_SOURCES_SOURCE_H

#include "arrays/array.h"

typedef struct firth_source firth_source;

/* For each place in a row, the words that its numbers stand for: none where they are quantities. */
typedef FIRTH_LIST(firth_strings) firth_legend;

struct firth_source {
    const char *name; /* of the array or the column; for a whole file, its path */
    firth_dtype dtype;
    bool is_type_free; /* the user had no say in it, as with the numbers of a table */
    int64_t rows;
    firth_shape shape;     /* of a row; FIRTH_UNKNOWN_EXTENT where rows differ */
    firth_strings fields;  /* the names along a row's one axis, if a table has them */
    firth_strings classes; /* if its numbers stand for words: each one's, in order */
    firth_legend legend;   /* of a table */
    const int *cells;      /* and where each of those places is in a line */

    /* Dense rows in this machine's byte order, or NULL. They need not be aligned, and any nonzero
     * byte is a true bool. */
    const char *elements;
    bool is_mapped; /* they are a file's pages, which may be dropped and read again */
    int file;       /* if it is mapped: the open file, and where they start in it */
    int64_t offset;

    /* Without `elements`: gives one row, with its shape. `scratch` holds it. Any number of threads
     * may call it at once. */
    firth_status (*read)(const firth_source *source, int64_t row, firth_arena *scratch,
                         firth_array *out, firth_error *error);

    /* Where a row comes from, for messages: a file and line, or an image's path. NULL, or a place
     * without a line, is followed by the row's number. */
    firth_location (*locate)(const firth_source *source, int64_t row);
    const char *path;
    void *data;
};

typedef FIRTH_LIST(const firth_source *) firth_sources_of_rows;

/* The files that have been opened, so that each is read once however many columns it gives. Start
 * one as (firth_shelf){arena}. Its sources live as long as that arena. */
typedef struct firth_shelf {
    firth_arena *arena;
    struct firth_shelved *first;
} firth_shelf;

/* `spec` is a path, and after a colon what to take of it: "x.npy", "all.npz:x", "t.csv:a,b,c",
 * "images", "images:label". `name` is the column's, and chooses among a file's arrays if the spec
 * does not. */
firth_status firth_open_source(firth_shelf *shelf, const char *spec, const char *name,
                               const firth_source **source, firth_error *error);

/* The path in a spec. `part`, if it is not NULL, is given what follows the colon, or NULL. */
const char *firth_path_in_spec(firth_arena *arena, const char *spec, const char **part);

/* Would writing at the path destroy the spec's file, or one of its images? */
bool firth_is_read_for(firth_arena *arena, const char *path, const char *spec);

/* Is it a table, IDX, images or something gzipped? Nothing is read from a pipe. */
bool firth_holds_rows(firth_arena *arena, const char *path);

/* Reads the stream to its end and releases it, even if that fails. It gives a source for each of
 * its columns that holds numbers, lists of numbers or words. A null fails when its row is read. */
struct ArrowArrayStream;
firth_status firth_open_arrow(firth_arena *arena, struct ArrowArrayStream *stream,
                              firth_sources_of_rows *sources, firth_error *error);

/* All of the rows, as one array of its own. */
firth_status firth_read_source(firth_arena *arena, const firth_source *source, firth_array *array,
                               firth_error *error);

firth_location firth_locate_row(const firth_source *source, int64_t row);

#endif
