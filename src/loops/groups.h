/* Each outermost loop is tried as a group: rewritten, modelled, scheduled, guarded and generated.
 * If that fails or gains nothing, the loop stays as it is, and the loops inside it are tried. */
#ifndef FIRTH_LOOPS_GROUPS_H
#define FIRTH_LOOPS_GROUPS_H

#include "loops/guards/guards.h"

/* Takes back the notes from `first` on, but for why loops are in order. */
void firth_retract_notes(firth_code *c, int first);

/* Adds the checks that any form of a region's code needs. */
firth_status firth_begin_region(firth_code *c, const firth_goal *goal, firth_guards *guards,
                                firth_outcome *outcome, firth_error *error);

/* The region's body, with a group of styled loops in place of each nest that gains. */
firth_block firth_schedule_groups(const firth_guards *guards, firth_block block);

/* Schedules the loops of a block for one thread, where arrays never overlap and nothing can be
 * tested on entry. False if none gains. */
bool firth_schedule_unguarded(firth_poly *p, const firth_goal *goal, const firth_map *mentions,
                              const firth_scope *scope, firth_block *block);

/* Guards a whole region as one group, whose loops must all have a trip. It is not scheduled. */
firth_status firth_guard_as_one_group(firth_code *c, const firth_goal *goal, bool *is_guarded,
                                      firth_error *error);

#endif
