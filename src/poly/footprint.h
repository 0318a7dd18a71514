/* The part of each array that a block touches, as an interval that is known on entry. */
#ifndef FIRTH_POLY_FOOTPRINT_H
#define FIRTH_POLY_FOOTPRINT_H

#include "poly/bounds.h"

typedef struct firth_footprint {
    firth_variable *array;
    bool is_read, is_written;
    firth_node *unbounded; /* an element whose place cannot be bounded, or NULL */
    bool is_exact;
    bool is_loose; /* an index is data, and may stay far within what its form allows */
    FIRTH_LIST(firth_range) ranges; /* of the other elements' flat indices */
    firth_nodes elements;
} firth_footprint;

typedef FIRTH_LIST(firth_footprint) firth_footprints;

/* Calls `visit` for each Load that a block reads or assigns, scalars included. */
typedef void firth_element_visit(void *data, const firth_scope *scope, firth_node *element,
                                 bool is_write);
void firth_visit_elements(firth_code *c, const firth_scope *scope, firth_block block,
                          firth_element_visit *visit, void *data);

/* The caller's arrays that it names, and those that swap storage, which may be the caller's. */
firth_variables firth_callers_arrays_in(firth_code *c, firth_block block);

/* Of the arrays in `wanted` that the block touches. */
firth_footprints firth_find_footprints(firth_poly *p, const firth_scope *scope, firth_block block,
                                       firth_variables wanted);

firth_footprint firth_whole_footprint(firth_code *c, firth_variable *array);

/* Ranges that are reached under one condition become one. */
void firth_add_range(firth_code *c, firth_footprint *footprint, firth_range added);

/* Of an array and all that swap storage with it: each may be touched wherever any of them is. */
firth_footprint firth_merge_ring(firth_code *c, firth_footprints all, firth_variable *array);

/* The interval [first, end) around all ranges. If it is empty, first > end. */
firth_node *firth_first_of(firth_code *c, const firth_footprint *footprint);
firth_node *firth_end_of(firth_code *c, const firth_footprint *footprint);

/* Past any index, yet safe to scale to bytes. */
static const int64_t firth_far_away = (int64_t)1 << 56;

#endif
