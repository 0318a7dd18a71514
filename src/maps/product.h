/* A product is a box whose body is
 *
 *     s = initial; for k...: s = s + a * b; epilogue
 *
 * where some loop n of the box moves b and not a. The loops that do not move b are its rows. */
#ifndef FIRTH_MAPS_PRODUCT_H
#define FIRTH_MAPS_PRODUCT_H

#include "maps/maps.h"

typedef struct firth_product_map {
    firth_block terms; /* the loops over k, from 0 */
    firth_node *sum, *initial, *a, *b;
    const firth_node *term; /* the multiplication, which may be of pairs */
    firth_block epilogue;
    firth_step *n;
    firth_block rows, batch; /* all the other loops */
    bool has_weights;        /* as b */
} firth_product_map;

bool firth_match_product(const firth_maps *m, firth_box box, firth_product_map *product);

#endif
