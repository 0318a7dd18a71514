/* Gives a network's streams and tables their values: from files, pipes or numbers, or made up. */
#ifndef FIRTH_RUN_INPUTS_NETWORK_H
#define FIRTH_RUN_INPUTS_NETWORK_H

#include "run/inputs/model.h"
#include "run/network/module.h"
#include "run/pipes/inlet.h"

/* The values are the streams, the tables, and placeholders for the results. Tables are read, and
 * each stream gets an inlet. With `may_lack_streams`, that of a missing one stays unopened. */
firth_status firth_bind_network(firth_arena *arena, const firth_network *network,
                                const firth_inputs *inputs, bool may_lack_streams,
                                firth_model_values *bound, firth_inlet **inlets,
                                firth_error *error);

/* Reads the streams whole, and makes up the missing ones in whole rounds. */
firth_status firth_gather_streams(const firth_module *module, firth_inlet *inlets,
                                  const firth_guesses *guesses, firth_model_values *bound,
                                  firth_error *error);

/* The elements of each table that a folder or bundle has, and no start for the others. */
firth_status firth_find_tables(firth_arena *arena, const firth_network *network,
                               firth_strings folders, firth_bytes *tables, firth_error *error);

#endif
