/* `if (c) a[i] = p; else a[i] = q;` becomes one Write, of a Phi, after the branch. */
#ifndef FIRTH_OPT_SINK_H
#define FIRTH_OPT_SINK_H

#include "opt/rebuild.h"

/* Copies the branch that way and returns true, if the last access of each side writes one element.
 * The rebuild's node hook must be firth_hold_back_write. */
bool firth_sink_write(firth_rebuild *r, const firth_construct *branch);

bool firth_hold_back_write(firth_rebuild *r, const firth_node *node);

#endif
