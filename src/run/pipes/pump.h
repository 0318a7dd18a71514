/* Runs a flow to its end in bounded space, from an inlet for each input to an outlet for each
 * result. */
#ifndef FIRTH_RUN_PIPES_PUMP_H
#define FIRTH_RUN_PIPES_PUMP_H

#include "run/network/module.h"
#include "run/pipes/inlet.h"
#include "run/pipes/outlet.h"

firth_status firth_pump(firth_arena *arena, firth_flow *flow, firth_inlet *inlets,
                        firth_outlet *outlets, firth_error *error);

#endif
