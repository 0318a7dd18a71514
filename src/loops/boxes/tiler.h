/* What the parts of a product's tiling share. */
#ifndef FIRTH_LOOPS_BOXES_TILER_H
#define FIRTH_LOOPS_BOXES_TILER_H

#include "loops/boxes/boxes.h"

typedef struct firth_tiler {
    firth_box_scheduler s;
    firth_code *code;
    firth_location location;
    firth_product_map p;
    int lanes, vectors, height, width; /* of a full tile */
    bool fits_lines;                   /* no tile runs over the end of the last loop over rows */
    firth_node *rows, *depth, *panels;
    firth_node *term;  /* its place in a panel, from the loops over terms */
    firth_node *start; /* of the batch's panels */
    firth_variable *packed;
} firth_tiler;

static inline bool firth_fills_panels(const firth_tiler *t) {
    return t->p.n->end->op == FIRTH_CONSTANT && t->p.n->end->constant.integer % t->width == 0;
}

/* Copies a first, if finding its elements takes a division for each term. */
void firth_straighten_a(firth_tiler *t, firth_box box, firth_block *block);

/* The last panel is filled up with copies of the last column, whose sums are dropped. */
void firth_pack_b(firth_tiler *t, firth_node *is_needed, firth_block *block);

/* Some rows by one panel. Past the last row, it repeats that row. `ahead` is an address to prefetch
 * for each term, or NULL. */
void firth_add_tile(const firth_tiler *t, firth_node *first_row, int height, bool may_pass_end,
                    firth_node *panel, firth_node *ahead, firth_block *block);

/* One row by a group of `count` panels. */
void firth_add_wide_tile(const firth_tiler *t, firth_node *row, firth_node *group, int count,
                         firth_block *body);

/* One row of the product's own loops, with b where it lies. */
void firth_add_unpacked_row(const firth_tiler *t, firth_block *block);

#endif
