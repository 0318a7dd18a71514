/* Scheduling boxes (maps/box.h). Their trips are known to be independent, so they need no model:
 * each gets its loops and their styles directly. */
#ifndef FIRTH_LOOPS_BOXES_BOXES_H
#define FIRTH_LOOPS_BOXES_BOXES_H

#include "maps/product.h"
#include "steer/ask.h"

/* Makes a group of each box of the plan, for firth_realise. */
void firth_schedule_boxes(firth_maps *m);

/* Are a region of C's loops all boxes, which hold products that the passes over maps do more for
 * than the model would? They are marked if so. */
bool firth_is_layered(firth_maps *m);

/* Runs those passes. The arrays must not overlap, and every loop must have a trip. */
void firth_schedule_layers(firth_maps *m);

typedef struct firth_box_scheduler {
    firth_maps *maps;
    firth_code *code;
    bool in_threads;
    /* Inside a loop over blocks of rows: what comes before that loop, and the rows of all blocks.
     */
    firth_block *packs;
    firth_node *all_rows;
} firth_box_scheduler;

/* Adds the boxes, in styled loops, and whatever else the steps are. */
void firth_schedule_steps(firth_box_scheduler s, firth_block steps, firth_block *block);

/* The same, if the steps can run on a block of rows at a time. */
bool firth_schedule_by_rows(firth_box_scheduler s, firth_block steps, firth_block *block);

void firth_tile_product(firth_box_scheduler s, firth_box box, firth_product_map product,
                        firth_block *block);

/* Does so if they fit lanes better than the loop `rival`, which may be NULL. `around` holds all the
 * uses of the steps' scalars, or is empty if the steps do. */
bool firth_put_reductions_in_lanes(firth_box_scheduler s, firth_block *steps, firth_block around,
                                   firth_step *rival);

void firth_put_box_in_lanes(firth_box_scheduler s, firth_box box, firth_block *block);

/* Adds a box as one loop, which threads may share. `work` is in cycles, or NULL. */
void firth_add_shared_box(firth_box_scheduler s, firth_box box, firth_node *work,
                          firth_block *block);

/* Makes one loop of the last ones, as far as that leaves no division behind. */
void firth_merge_loops(firth_code *c, firth_box *box);

#endif
