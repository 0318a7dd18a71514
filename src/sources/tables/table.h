/* Tables of delimited text: CSV, TSV and their kin. */
#ifndef FIRTH_SOURCES_TABLES_TABLE_H
#define FIRTH_SOURCES_TABLES_TABLE_H

#include "sources/contents.h"
#include "sources/source.h"

typedef struct firth_table firth_table;

/* Fills in a source with the columns of the list (heading.h). `*known` starts as NULL, and
 * keeps what has been read for the next call. */
firth_status firth_rows_of_table(firth_arena *arena, const firth_contents *contents,
                                 firth_table **known, const char *list, firth_source *source,
                                 firth_error *error);

/* Could these be the first bytes of text? */
bool firth_starts_as_text(firth_bytes start);

#endif
