/* C for what a program's sizes alone decide, to be asked ahead of a run. It uses the prelude, and
 * the program must not have been compiled yet. */
#ifndef FIRTH_DRIVER_SHAPES_H
#define FIRTH_DRIVER_SHAPES_H

#include "emit/printer.h"
#include "ir/program.h"

typedef struct firth_shape_printer {
    firth_printer printer;
    firth_map is_defined; /* a set of scalars */
} firth_shape_printer;

/* Starts the body of a function, with the scalars that its parameter `sizes` decides. The others
 * may be `result`, `axis`, `bytes` and `extents`. */
firth_shape_printer firth_begin_shapes(firth_text *out, const firth_program *program);

/* NULL if it needs more than what is defined. No check guards its divisions here. */
const char *firth_express_shape(firth_shape_printer *s, firth_node *value);

/* What starts a function that names each port: with very many, it is not worth optimising. */
const char *firth_mark_of_ports(const firth_program *program);

/* static long long PREFIX_extent(int result, int axis, const long long *sizes), or -1. */
void firth_print_extents(firth_text *out, const firth_program *program, const char *prefix);

/* static void PREFIX_measure(const long long *sizes, long long *bytes), for each input and then
 * each result. Of one whose size is unknown, or beyond any memory, only a byte is sure. */
void firth_print_measures(firth_text *out, const firth_program *program, const char *prefix);

/* static int PREFIX_refusal(const long long *sizes): a fault that they are sure to meet, or 0. The
 * run itself might meet it only after it has written a result. */
void firth_print_refusal(firth_text *out, const firth_program *program, const char *prefix);

#endif
