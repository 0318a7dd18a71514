/* The contraction engine. An update is a statement
 *
 *     c(m, n) = f(c(m, n), a(m, k)..., b(k, n)...)
 *
 * for any f: a product, a distance, a shortest path. The operands a and b are the largest
 * subexpressions that do without n or without m, so scaling, casts and transposes go into the
 * packing. Each c still takes its terms in the source's order. */
#ifndef FIRTH_LOOPS_PRODUCTS_CONTRACTION_H
#define FIRTH_LOOPS_PRODUCTS_CONTRACTION_H

#include "loops/schedule/schedule.h"
#include "loops/schedule/spans.h"

typedef struct firth_update {
    firth_variable *m, *n;
    firth_variables k; /* outermost first */
    firth_nodes a, b;
    int rows, columns, vectors; /* of the tile in registers */
} firth_update;

/* Is the piece an update along m and n, with all its other open loops for k? One that lacks a or b
 * is accepted too. */
bool firth_match_update(const firth_part *part, const firth_piece *piece, firth_variable *m,
                        firth_variable *n, firth_update *update);

/* Finds the best m and n for a piece, which may have further open loops over c. */
bool firth_find_update(const firth_part *part, const firth_piece *piece, firth_update *update);

bool firth_holds_contraction(const firth_part *part);

/* Could any piece of `part` write an operand that `piece` reads? */
bool firth_feeds_itself(const firth_part *part, const firth_piece *piece);

/* Adds the packing and the kernels for the piece, whose n spans at most `width`. `context` is what
 * is known of the parameters. False if the shape of its domain is beyond the engine. */
bool firth_add_product(const firth_part *part, const firth_piece *piece, const firth_update *update,
                       int width, __isl_keep isl_set *context, firth_block *block);

/* Room for the values of `index`, rounded up to a multiple, but at most `limit`. Known on entry. */
firth_node *firth_capacity(const firth_part *part, firth_variable *index, int multiple, int limit);

/* Products whose results feed other results, as in a factorisation. */
firth_tree *firth_schedule_in_place(const firth_part *part);

void firth_note_contraction(const firth_part *part, const firth_piece *piece,
                            const firth_update *update, const char *how);

#endif
