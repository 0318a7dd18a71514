/* Each file numbers its own words, so "steel" is 1 beside "brass" and 0 alone. Rows that meet a
 * trained model, or other rows, must first be numbered by the legend of those. */
#ifndef FIRTH_SOURCES_LEGEND_H
#define FIRTH_SOURCES_LEGEND_H

#include "sources/source.h"

/* Empty for arrays, whose numbers may stand for anything. */
firth_legend firth_legend_of(firth_arena *arena, const firth_source *source);

bool firth_has_words(firth_legend legend);
bool firth_is_same_legend(firth_legend a, firth_legend b);

/* Replaces the source by one with the `trained` legend, unless either legend is empty. A cell that
 * it has no number for is refused. `name` is the input's. */
firth_status firth_renumber_source(firth_arena *arena, const char *name, firth_legend trained,
                                   const firth_source **source, firth_error *error);

/* For legends of different lengths, which is no fault unless there are words to number. */
firth_status firth_refuse_other_width(firth_location where, const char *name, firth_legend own,
                                      firth_legend trained, firth_error *error);

#endif
