/* The dfg front end: a file of MLIR becomes a network. */
#ifndef FIRTH_FRONT_DFG_IMPORT_H
#define FIRTH_FRONT_DFG_IMPORT_H

#include "front/c/unit.h"
#include "ir/network.h"
#include "poly/reach.h"

typedef struct firth_dfg_source {
    const char *path;
    const char *top;    /* its name, or NULL for the file's own */
    firth_c_unit *unit; /* has the functions without a body; may be NULL */
    firth_status (*measure_reach)(const firth_graph *g, firth_reach *reaches, firth_error *error);
    bool keeps_stops; /* for a derivative, as in front/c/link.h */
} firth_dfg_source;

/* `*network` is NULL if the file is sound but has no top. */
firth_status firth_dfg_import(firth_arena *arena, const firth_dfg_source *source,
                              const firth_network **network, firth_error *error);

#endif
