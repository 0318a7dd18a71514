/* firth_measure_reach, remembered between runs, since it can take longer than a call. */
#ifndef FIRTH_DRIVER_LOAD_REACHES_H
#define FIRTH_DRIVER_LOAD_REACHES_H

#include "driver/cache/cache.h"
#include "poly/reach.h"

/* `key` stands for the graph. The expressions are good for firth_evaluate alone. */
firth_status firth_recall_reach(const firth_cache *cache, firth_key key, const firth_graph *g,
                                firth_reach *reaches, firth_error *error);

#endif
