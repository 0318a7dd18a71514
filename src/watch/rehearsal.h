/* A rehearsal finds which elements a call of a C function will touch, and changes nothing. */
#ifndef FIRTH_WATCH_REHEARSAL_H
#define FIRTH_WATCH_REHEARSAL_H

#include "front/c/capture.h"
#include "ir/code.h"

/* Rewrites the code of the captive's graph to have no arguments, and to call the prelude's
 * capture.in in place of touching any array. `kept` gets a static local that it reads, or NULL. */
firth_status firth_rehearse(firth_code *c, const firth_c_captive *captive, const char **kept,
                            firth_error *error);

#endif
