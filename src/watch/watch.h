/* Passes that make code report on itself as it runs, through the hooks of watch/hooks.h. */
#ifndef FIRTH_WATCH_WATCH_H
#define FIRTH_WATCH_WATCH_H

#include "ir/program.h"

/* Times each kernel, and the loops and branches around kernels. It comes after the streams are
 * chosen, so the schedule is that of unwatched code. `guests` is as in maps/maps.h, or NULL. */
void firth_time_kernels(firth_code *c, const firth_map *guests);

/* Times all of the code as one kernel, whose work is that of `source`. */
void firth_time_routine(firth_code *c, firth_block source, firth_location location);

/* These show what each step writes, and report a NaN where it is stored. They come before anything
 * is fused or scheduled. A program then returns FIRTH_STOPPED; other code cannot stop itself. */
void firth_watch_program_values(const firth_program *program);
void firth_watch_region_values(firth_code *c);

/* A process of a network is one step, of whose arrays only the ports count. */
void firth_watch_routine_values(firth_code *c, firth_variables ports, firth_location location);

#endif
