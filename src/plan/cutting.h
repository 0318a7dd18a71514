/* Keeping a plan's functions short. */
#ifndef FIRTH_PLAN_CUTTING_H
#define FIRTH_PLAN_CUTTING_H

#include "ir/code.h"

/* Changes the steps in place. False if no block was long. */
bool firth_cut_long_blocks(firth_code *c, firth_block *block);

/* Does the step give an array its place for good, so that any function can repeat it? */
bool firth_is_fixed_pointer(const firth_step *step);

#endif
