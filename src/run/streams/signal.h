/* Signals, as streams see them. Each time that one is queued it gets a new point, so a wait is not
 * disturbed when the signal is used again. A stream's lock is taken before a signal's. */
#ifndef FIRTH_RUN_STREAMS_SIGNAL_H
#define FIRTH_RUN_STREAMS_SIGNAL_H

#include "base/status.h"

/* A hold on a point, which keeps its signal too. */
typedef struct firth_point {
    firth_signal *signal;
    int number;
} firth_point;

/* Both give a hold. */
firth_status firth_add_point(firth_signal *signal, firth_point *point, firth_error *error);
firth_status firth_find_last_point(firth_signal *signal, firth_point *point, firth_error *error);

void firth_drop_point(firth_point point);

/* `error` is read unless the status is FIRTH_OK. */
void firth_reach_point(firth_point point, firth_status status, const firth_error *error);

/* Gives the status that it was reached with. Setting `*stop` and then rousing it ends the wait. */
firth_status firth_await_point(firth_point point, const int *stop, firth_error *error);
void firth_rouse_point(firth_point point);

#endif
