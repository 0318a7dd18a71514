/* A product is a parallel nest whose body is
 *
 *     before; for k...: s = f(s, a(m, k)..., b(k, n)...); after
 *
 * for any f. Its loops sort into rows m, columns n, and a batch that both kinds of operand use. */
#ifndef FIRTH_LOOPS_GPU_PRODUCT_H
#define FIRTH_LOOPS_GPU_PRODUCT_H

#include "loops/gpu/mapper.h"

typedef struct firth_gpu_update {
    firth_box nest;
    firth_block batch, rows, columns, terms; /* loops from 0, outermost first */
    firth_block before, after;               /* the first only sets scalars */
    firth_node *sum, *next;                  /* s, and f */
    firth_nodes a, b;
    bool may_regroup;
} firth_gpu_update;

/* The operand as an array of its own, over the batch and the two kinds of loop that it uses. The
 * steps that fill it are added, unless it is prepared at load. Returns its element. */
firth_node *firth_lay_out_operand(const firth_mapper *g, const firth_gpu_update *u,
                                  firth_node *operand, firth_block outer, firth_block inner,
                                  firth_block *block);

void firth_tile_on_gpu(const firth_mapper *g, const firth_gpu_update *u, firth_block *block);

/* Is it a large sum of products of real numbers? */
bool firth_suits_library(firth_code *c, const firth_gpu_update *u);

/* Makes such a sum s + a b, of two strided matrices. Adds the steps that copy any other operand. */
void firth_make_matrices(const firth_mapper *g, firth_gpu_update *u, firth_block *block);

/* False if it does not suit. */
bool firth_multiply_by_library(const firth_mapper *g, const firth_gpu_update *u,
                               firth_block *block);

#endif
