/* The names of a table's columns, and how a user's list picks among them. */
#ifndef FIRTH_SOURCES_TABLES_HEADING_H
#define FIRTH_SOURCES_TABLES_HEADING_H

#include "base/file.h"

typedef struct firth_heading {
    firth_location place; /* of the header, or else of the first row */
    bool has_names;
    firth_strings names; /* one for each column; without a header, its number from 1 */
    bool *is_in_all;     /* false for an index or a margin, which is taken only if it is named */
} firth_heading;

typedef FIRTH_LIST(int) firth_picks;

/* In lower case, and without spaces, underscores and the hyphens between letters. */
const char *firth_fold_name(firth_arena *arena, firth_bytes name);

/* The list has names, numbers from 1 and ranges (a..d), each of which a minus leaves out instead.
 * NULL takes all. */
firth_status firth_pick_columns(firth_arena *arena, const firth_heading *heading, const char *list,
                                firth_picks *picks, firth_error *error);

/* The first name in the list, as far as it can be told without a header. */
const char *firth_first_listed(firth_arena *arena, const char *list);

#endif
