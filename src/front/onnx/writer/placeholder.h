/* Placeholders. For `break` and `continue`, PyTorch writes Ifs in which one side gives a scalar
 * zero for a value that nothing will use, and the other a tensor of any rank. The result takes that
 * rank, with a flag that says whether it is real. Only Identity and If pass it on without
 * a check. */
#ifndef FIRTH_FRONT_ONNX_WRITER_PLACEHOLDER_H
#define FIRTH_FRONT_ONNX_WRITER_PLACEHOLDER_H

#include "front/onnx/writer/tensor.h"

static inline bool firth_may_be_placeholder(const firth_tensor *t) {
    const firth_node *value = t->known && !t->rank ? t->known[0] : NULL;
    return value && value->op == FIRTH_CONSTANT &&
           firth_convert_scalar(FIRTH_BOOL, value->type, value->constant).integer == 0;
}

static inline const firth_tensor *firth_real_only_if(firth_writer *w, const firth_tensor *t,
                                                     firth_node *test) {
    firth_tensor *flagged = firth_duplicate(w->arena, t, 1, sizeof *t);
    flagged->is_real = test;
    return flagged;
}

/* Before a use of `t`, which may be NULL. */
static inline firth_status firth_check_real(firth_writer *w, const firth_tensor *t) {
    if (!t || !t->is_real) return FIRTH_OK;
    return firth_check(
        w, t->is_real,
        "this uses the scalar side of an If whose sides differ in rank, which is not supported");
}

#endif
