#include "opt/pipeline.h"

#include "ir/verify.h"
#include "opt/normalise.h"
#include "opt/passes.h"

#include <string.h>

static const struct {
    const char *name;
    const firth_graph *(*run)(const firth_graph *);
} passes[] = {
    {"front", firth_prune},
    {"inline", firth_inline},
    {"simplify", firth_simplify}, /* exposes the tests of counted loops */
    {"forkify", firth_forkify},
    {"fold", firth_simplify},
    {"unroll", firth_unroll},
    {"scalarise", firth_scalarise}, /* unrolling has made the indices constant */
    {"propagate", firth_simplify},
    {"reforkify", firth_forkify}, /* bounds may have come out of arrays */
    {"last", firth_simplify},
};

const char *firth_pass_name(int index) {
    return index < FIRTH_COUNT(passes) ? passes[index].name : NULL;
}

firth_status firth_run_passes(const firth_graph **g, const char *last, bool verifies,
                              firth_error *error) {
    for (int i = 0; i < FIRTH_COUNT(passes); i++) {
        *g = passes[i].run(*g);
        if (verifies) FIRTH_TRY(firth_verify(*g, error));
        if (last && strcmp(last, passes[i].name) == 0) break;
    }
    return FIRTH_OK;
}

firth_status firth_graph_to_code(firth_arena *arena, const firth_graph *g, firth_code **code,
                                 firth_error *error) {
    FIRTH_TRY(firth_run_passes(&g, NULL, false, error));
    FIRTH_EACH (node, g->nodes)
        if ((*node)->op == FIRTH_CALL) return firth_normalise_program(arena, g, code, error);
    return firth_normalise(arena, g, code, error);
}
