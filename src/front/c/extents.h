/* The extents that an entry's arrays are declared with, as expressions of its other slots. */
#ifndef FIRTH_FRONT_C_EXTENTS_H
#define FIRTH_FRONT_C_EXTENTS_H

#include "front/c/entry.h"
#include "front/c/syntax.h"

/* Fills each slot's `extents` from the array type of the same number. */
void firth_c_find_extents(firth_c_unit *unit, firth_c_entry *entry, const c_type *const *shapes);

#endif
