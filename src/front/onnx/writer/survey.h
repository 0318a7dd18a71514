/* Loops over the elements of a tensor, which find whether each passes a test. */
#ifndef FIRTH_FRONT_ONNX_WRITER_SURVEY_H
#define FIRTH_FRONT_ONNX_WRITER_SURVEY_H

#include "front/onnx/writer/tensor.h"

typedef struct firth_survey {
    int rank;
    firth_node *strays; /* not 0 once an element has failed */
    firth_node *at[FIRTH_MAX_RANK], *element;
} firth_survey;

/* The element is converted to `type`. */
firth_survey firth_begin_survey(firth_writer *w, const firth_tensor *t, firth_type type);

/* True if every element has passed. */
firth_node *firth_end_survey(firth_writer *w, const firth_survey *s, firth_node *passes);

#endif
