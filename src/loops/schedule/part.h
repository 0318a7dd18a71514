/* A part of a nest that is still to be scheduled: some instances of some statements, inside the
 * loops that have been placed around them, with the dependences that those loops leave open. */
#ifndef FIRTH_LOOPS_SCHEDULE_PART_H
#define FIRTH_LOOPS_SCHEDULE_PART_H

#include "loops/loops.h"
#include "poly/nest.h"
#include "steer/ask.h"

typedef struct firth_piece {
    const firth_statement *statement; /* in at most one piece of a part */
    firth_step *step;
    isl_set *domain;
} firth_piece;

/* The signs that a dependence's distance can have. */
enum { FIRTH_FORWARD = 1, FIRTH_LEVEL = 2, FIRTH_BACKWARD = 4 };

typedef struct firth_edge {
    firth_dependence dependence;
    unsigned char signs[FIRTH_MAX_DEPTH]; /* along each shared loop; 0 until asked for */
} firth_edge;

typedef struct firth_part {
    firth_nest *nest;
    firth_poly *poly;
    firth_code *code;
    const firth_goal *goal;
    FIRTH_LIST(firth_piece) pieces; /* in the source's order */
    FIRTH_LIST(firth_edge *) edges;
    unsigned placed;          /* a bit for each depth; all pieces share those loops */
    firth_variables expanded; /* private scalars that now have storage for each trip */
    bool in_threads, in_vector, in_tile;
    bool *is_reordered; /* set when a statement is moved before an earlier one */
} firth_part;

typedef FIRTH_LIST(firth_part) firth_parts;

firth_part firth_whole(firth_nest *nest, const firth_goal *goal, firth_dependences dependences);

/* Lets a file of schedules make a choice for the kernel that the part is in. */
#define FIRTH_ASK_OF_PART(part, ...)                                                               \
    FIRTH_ASK((part)->code, (part)->pieces.items[0].step->location, __VA_ARGS__)

const firth_piece *firth_piece_of(const firth_part *part, const firth_statement *statement);

/* The pieces for which `keep` is true. */
firth_part firth_select_pieces(const firth_part *part, const bool *keep);

/* The instances that are in `domains`, one set for each piece, which are taken. */
firth_part firth_select_instances(const firth_part *part, isl_set **domains);

/* The instances for which low <= position < end; either bound may be NULL. */
firth_part firth_select_range(const firth_part *part, firth_node *low, firth_node *position,
                              firth_node *end);

/* What is left inside one trip of the shared loop at `depth`. */
firth_part firth_inside(const firth_part *part, int depth);

static inline bool firth_is_open(const firth_part *part, const firth_piece *piece, int depth) {
    return depth < piece->statement->depth && !(part->placed >> depth & 1U);
}

/* One of the loops that all pieces share. */
static inline const firth_step *firth_loop_at(const firth_part *part, int depth) {
    return part->pieces.items[0].statement->loops[depth];
}

/* The indices of the piece's loops that are not yet placed. */
firth_variables firth_open_indices(const firth_part *part, const firth_piece *piece);
int firth_open_count(const firth_part *part, const firth_piece *piece);

firth_block firth_steps_of(const firth_part *part);

/* How many outer loops, placed or not, all pieces share. */
int firth_common_depth(const firth_part *part);

/* The depth of the outermost open loop that all pieces share, or -1. */
int firth_first_open(const firth_part *part);

/* The variable's private depth, or 0 if it no longer ties its statements together. */
int firth_private_depth(const firth_part *part, const firth_variable *variable);

/* The arrays that each trip of the loop at `depth` has its own of. */
firth_variables firth_private_arrays(const firth_part *part, int depth);

unsigned firth_signs(firth_edge *edge, int depth);

/* From the statement's instances to an affine position. */
__isl_give isl_map *firth_position_map(const firth_part *part, const firth_statement *statement,
                                       firth_node *position);

/* The signs of position(sink) - position(source), for affine positions. */
unsigned firth_signs_between(const firth_part *part, const firth_edge *edge, firth_node *at_source,
                             firth_node *at_sink);

firth_vocabulary firth_vocabulary_of(const firth_part *part, const firth_piece *piece);

/* The piece's instances as a parameter set, and the instances in such a set. */
__isl_give isl_set *firth_bound_domain(const firth_part *part, const firth_piece *piece);
__isl_give isl_set *firth_instances_where(const firth_part *part, const firth_piece *piece,
                                          __isl_take isl_set *where);

/* Do the bounds of the loop at `depth` involve another open loop, or the other way round? */
bool firth_is_coupled(const firth_part *part, const firth_piece *piece, int depth);

/* The smallest parts that can run one after the other, in an order that they can run in. */
firth_parts firth_distribute(const firth_part *part);

/* Both parts' pieces, with the edges that `whole` has between them. */
firth_part firth_unite(const firth_part *whole, const firth_part *a, const firth_part *b);

#endif
