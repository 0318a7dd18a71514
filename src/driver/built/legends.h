/* The words that a trained model's numbers stand for, as comments for its header. */
#ifndef FIRTH_DRIVER_BUILT_LEGENDS_H
#define FIRTH_DRIVER_BUILT_LEGENDS_H

#include "driver/job.h"
#include "ir/program.h"

firth_status firth_print_legends(firth_text *out, const firth_model_file *file,
                                 const firth_program *program, firth_error *error);

#endif
