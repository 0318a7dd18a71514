/* From a parsed C unit to the text that replaces it: the order of the passes. */
#ifndef FIRTH_DRIVER_UNIT_COMPILE_H
#define FIRTH_DRIVER_UNIT_COMPILE_H

#include "driver/options.h"
#include "opt/pipeline.h"
#include "poly/reach.h"

typedef struct firth_loop_report {
    const char *function;
    firth_location location;
    bool is_taken;    /* false: left as written */
    const char *text; /* what was done, or why not and what would help */
} firth_loop_report;

typedef struct firth_output {
    const char *code;
    size_t sources_at;                   /* where in the code Firth's own ends */
    int launches;                        /* of a GPU's kernels and of a library's products */
    int whole_functions;                 /* those whose whole body is one kernel's */
    bool captures;                       /* it has the function that the options capture */
    FIRTH_LIST(firth_loop_report) loops; /* in source order */
} firth_output;

firth_status firth_compile(firth_arena *arena, firth_c_unit *unit, const firth_options *options,
                           firth_output *output, firth_error *error);

/* Prints a view of each region. `after` names the pass for IR and DOT; NULL is the last. */
firth_status firth_show(firth_text *out, firth_c_unit *unit, const firth_options *options,
                        firth_view view, const char *after, firth_error *error);

/* Takes the integer parameters that the options' sizes name to have those values. */
const firth_graph *firth_fix_sizes(const firth_graph *g, const firth_options *options);

/* Fills one reach for each parameter of a front end's graph. */
firth_status firth_measure_reach(const firth_graph *g, firth_reach *reaches, firth_error *error);

#endif
