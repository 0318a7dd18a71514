/* What Fourier transforms share with their windows and filters. */
#ifndef FIRTH_FRONT_ONNX_OPERATORS_FOURIER_H
#define FIRTH_FRONT_ONNX_OPERATORS_FOURIER_H

#include "front/onnx/nodes/operator.h"

/* The angle of `sign * part / whole` turns, in double. */
firth_node *firth_turns(firth_writer *w, firth_node *part, firth_node *whole, double sign);

/* The bins of a real signal's spectrum that do not mirror others. */
firth_node *firth_half_spectrum(firth_code *c, firth_node *length);

/* That it is at least `least`, and fits 32 bits. */
firth_status firth_check_length(firth_writer *w, firth_node *length, int least, const char *name);

#endif
