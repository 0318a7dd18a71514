/* Flat indices whose strides are unrelated sizes, as in a[i * si + j * sj + k]. Each stride gets an
 * axis of its own, which is right if no two places in the box that the nest reaches share an
 * offset. A test on entry tells, whichever stride turns out to be the longest. */
#ifndef FIRTH_POLY_STRIDES_H
#define FIRTH_POLY_STRIDES_H

#include "poly/axes.h"
#include "poly/poly.h"

/* The elements are of one array, and each is inside the scope of the same number. Fills `axes`,
 * which have no extents, and returns the test, or NULL if the elements are not of this kind. */
firth_node *firth_find_strides(firth_poly *p, firth_nodes elements,
                               const firth_scope *const *scopes, firth_variables changed,
                               firth_axes *axes);

#endif
