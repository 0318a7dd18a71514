/* The track of `tune`: each build and each race runs in a process of its own, under a deadline, and
 * with a cache of its own inside a scratch folder. */
#ifndef FIRTH_CLI_TUNE_TRACK_H
#define FIRTH_CLI_TUNE_TRACK_H

#include "cli/tune/subject.h"
#include "run/isolate.h"
#include "run/tune/search.h"

/* The folder goes with the request's arena. Progress is told as seconds since `start`. */
firth_status firth_open_track(const firth_tuning_subject *subject,
                              firth_interruptions *interruptions, double start, firth_track *track,
                              firth_error *error);

#endif
