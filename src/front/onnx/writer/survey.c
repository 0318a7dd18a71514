#include "front/onnx/writer/survey.h"

firth_survey firth_begin_survey(firth_writer *w, const firth_tensor *t, firth_type type) {
    firth_survey s = {t->rank, .strays = firth_let(w, firth_index(w->code, 0))};
    firth_begin_loops(w, t->rank, t->extents, s.at);
    s.element = firth_convert(w->pool, type, firth_at(w, t, s.at));
    return s;
}

firth_node *firth_end_survey(firth_writer *w, const firth_survey *s, firth_node *passes) {
    firth_node *strayed = firth_convert(w->pool, FIRTH_I64, firth_not(w->code, passes));
    firth_accumulate(w, FIRTH_ANY_BITS, s->strays, strayed);
    firth_end_loops(w, s->rank);
    return firth_equal(w, s->strays, firth_index(w->code, 0));
}
