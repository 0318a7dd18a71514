/* The names by which files of schedules know the loops of the sources. */
#ifndef FIRTH_FRONT_C_LOOP_NAMES_H
#define FIRTH_FRONT_C_LOOP_NAMES_H

#include "front/c/unit.h"
#include "steer/steering.h"

/* Of every function that has a body. The names live as long as the unit. */
void firth_c_name_loops(const firth_c_unit *unit, firth_steering *steering);

#endif
