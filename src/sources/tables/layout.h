/* Finds a table's delimiter, its header and its first row, from the start of its text. */
#ifndef FIRTH_SOURCES_TABLES_LAYOUT_H
#define FIRTH_SOURCES_TABLES_LAYOUT_H

#include "sources/tables/heading.h"
#include "sources/tables/records.h"

typedef struct firth_table_layout {
    char delimiter;
    firth_position rows; /* where they start */
    firth_heading heading;
} firth_table_layout;

/* `wanted` is a name that the header should hold, or NULL. It settles which record that is. */
firth_status firth_find_table_layout(firth_arena *arena, const char *path, firth_bytes text,
                                     const char *wanted, firth_table_layout *layout,
                                     firth_error *error);

/* Does it start with "#" and a space? */
bool firth_is_comment(const firth_record *record);

#endif
