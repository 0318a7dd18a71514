/* The words behind a column's numbers (sources/legend.h). They are followed through maps and joins
 * to the sources, where they can be numbered afresh, but not through a callback or a function. */
#ifndef FIRTH_DATA_WORDS_H
#define FIRTH_DATA_WORDS_H

#include "data/frame.h"
#include "sources/legend.h"

/* Of a row before its maps. */
firth_legend firth_column_legend(firth_arena *arena, const firth_column *column);
firth_legend firth_trace_legend(firth_arena *arena, const firth_frame *frame, const char *name);

/* Every list of words that the column rests on, even through a function. */
firth_legend firth_gather_words(firth_arena *arena, const firth_frame *frame, const char *name);

/* Both are as firth_renumber_source. The first borrows the legend, and the second copies it. */
firth_status firth_renumber_column(firth_arena *arena, firth_legend trained,
                                   const firth_column **column, firth_error *error);
firth_status firth_renumber_in_frame(firth_frame *frame, const char *name, firth_legend trained,
                                     firth_error *error);

#endif
