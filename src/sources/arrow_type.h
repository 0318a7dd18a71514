/* The types of Arrow columns that can be rows: lists, to any depth, of numbers or of words. */
#ifndef FIRTH_SOURCES_ARROW_TYPE_H
#define FIRTH_SOURCES_ARROW_TYPE_H

#include "arrays/array.h"

#include <firth.h>

typedef enum firth_arrow_kind {
    FIRTH_ARROW_NUMBERS,
    FIRTH_ARROW_BITS,
    FIRTH_ARROW_DECIMALS,
    FIRTH_ARROW_STRINGS,
    FIRTH_ARROW_STRING_VIEWS,
    FIRTH_ARROW_DICTIONARY,
    FIRTH_ARROW_FIXED_LISTS,
    FIRTH_ARROW_LISTS,
    FIRTH_ARROW_LIST_VIEWS,
} firth_arrow_kind;

typedef struct firth_arrow_type {
    firth_arrow_kind kind;
    firth_type stored;                    /* of a number, an offset or an index */
    int64_t size;                         /* a fixed list's elements, or a decimal's bytes */
    int scale;                            /* a decimal's digits after the point */
    const struct firth_arrow_type *inner; /* of a list's elements, or a dictionary's values */

    firth_dtype dtype; /* of the innermost elements, once they are read */
    bool is_words;
} firth_arrow_type;

/* NULL for any other type. Lists add their axes to the shape. */
const firth_arrow_type *firth_parse_arrow_type(firth_arena *arena, const struct ArrowSchema *schema,
                                               firth_shape *shape);

/* Gives a fixed list the shape of its arrow.fixed_shape_tensor, if it is one whose axes are in
 * order. */
firth_status firth_take_tensor_shape(const struct ArrowSchema *schema, firth_shape *shape,
                                     firth_error *error);

#endif
