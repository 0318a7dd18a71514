/* The table of `bench`: where a watched build spends its time. */
#ifndef FIRTH_CLI_WATCH_PROFILE_H
#define FIRTH_CLI_WATCH_PROFILE_H

#include "cli/request.h"
#include "run/timing.h"

#include <jansson.h>

/* Runs the race's first runner, a watched build, some times, and once more if the request wants a
 * trace. */
firth_status firth_profile(const firth_request *request, const firth_race *race,
                           firth_error *error);

/* The slowest kernels, or nothing if none was timed. */
void firth_print_profile(firth_arena *arena);

/* All of them, slowest first. */
json_t *firth_profile_as_json(firth_arena *arena);

#endif
