/* The values of an index that is chosen among others, as that of a maximum is. */
#ifndef FIRTH_POLY_CHOICES_H
#define FIRTH_POLY_CHOICES_H

#include "poly/poly.h"

/* A copy of the code's body that is only for finding the array's footprint. It runs once for each
 * value, from 0 up, that such an index of the array may have. */
firth_block firth_try_all_choices(firth_poly *p, firth_nodes elements);

#endif
