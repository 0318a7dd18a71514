/* A file of weights: a header, and then the tensors of an inventory. emit/prelude/weights.in reads
 * it, and docs/formats.md describes it. Files are kept for years, so a change needs a new
 * version. */
#ifndef FIRTH_DRIVER_BUILT_WEIGHTS_FILE_H
#define FIRTH_DRIVER_BUILT_WEIGHTS_FILE_H

#include "front/onnx/weights/inventory.h"

typedef FIRTH_LIST(firth_bytes) firth_byte_parts;

firth_status firth_make_weights_file(const firth_inventory *inventory, const char *path,
                                     firth_byte_parts *parts, firth_error *error);

/* Defines `static const firth_weights_form NAME`: what a file must be like, for the code that the
 * inventory's models have become. */
void firth_print_weights_form(firth_text *out, const firth_inventory *inventory, const char *name);

#endif
