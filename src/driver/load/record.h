/* What the cache remembers of a model, as bytes. Only the build of Firth that wrote a record reads
 * it, and only from an entry that is whole. */
#ifndef FIRTH_DRIVER_LOAD_RECORD_H
#define FIRTH_DRIVER_LOAD_RECORD_H

#include "driver/model_words.h"
#include "front/onnx/import.h"

/* One description of the format serves both ways: it is written if `out` is set, and else read. */
typedef struct firth_record {
    firth_arena *arena; /* for what is read */
    firth_text *out;
    const char *in;
    const char *model; /* the path in locations, which is not part of the record */
} firth_record;

void firth_transfer_declared(firth_record *r, firth_onnx_ports *ports, firth_strings *files,
                             firth_metadata *metadata);

/* All of the program but its code and its nodes. */
void firth_transfer_program(firth_record *r, firth_program *program, firth_needs *needs);

#endif
