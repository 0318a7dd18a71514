/* Where a file of schedules meets boxes. Firth's own tree for a box is one mark, `product` or
 * `map`, above its loops. Any other tree is followed as a C kernel's is. */
#ifndef FIRTH_LOOPS_TREES_BOXES_H
#define FIRTH_LOOPS_TREES_BOXES_H

#include "maps/maps.h"

/* Adds the box as its entry has it. `schedule` adds it as Firth would. */
void firth_steer_box(firth_maps *m, firth_step *box, firth_box_rewrite *schedule,
                     firth_block *block);

#endif
