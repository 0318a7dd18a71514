/* What the packing and the kernels of one product share. */
#ifndef FIRTH_LOOPS_PRODUCTS_ENGINE_H
#define FIRTH_LOOPS_PRODUCTS_ENGINE_H

#include "loops/products/contraction.h"

/* The operands that vary along m, or those that vary along n, and their panels. */
typedef struct firth_side {
    firth_variable *index;
    firth_nodes operands;
    firth_variables buffers;
    int width;             /* of a panel */
    bool is_by_rows;       /* a panel is [width][capacity], and not [depth][width] */
    firth_node *is_needed; /* where the source reads the operands */
    firth_span block;      /* what the buffers hold now */
} firth_side;

typedef struct firth_engine {
    firth_code *code;
    const firth_goal *goal;
    const firth_step *step;
    const firth_update *update;
    firth_side a, b;
    firth_span k[FIRTH_MAX_DEPTH]; /* the first is the block that is packed now */
    firth_node *depth;             /* how many terms that is */
    firth_node *capacity;          /* the most that it can be */
    firth_nodes limits;            /* each is >= 0 in the domain, which is otherwise a box */
} firth_engine;

/* Where term `q` of row or column `at` of a panel is kept. */
firth_node *firth_packed(const firth_engine *e, const firth_side *side, int operand,
                         firth_node *panel, firth_node *at, firth_node *q);

void firth_add_packing(const firth_engine *e, const firth_side *side, firth_block *block);

/* Updates the tile where two panels meet. */
void firth_add_kernel(const firth_engine *e, firth_node *a_panel, firth_node *b_panel,
                      firth_block *block);

#endif
