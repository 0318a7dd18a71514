/* Unsigned arithmetic wraps, so a[i - 1] with an unsigned i is not affine. It rarely does wrap, and
 * whether it can is usually plain on entry. */
#include "loops/guards/guards.h"

#include "ir/polynomial.h"

typedef struct assumer {
    firth_guards *guards;
    const firth_scope *scope;
} assumer;

static firth_node *assume(const assumer *a, firth_node *node) {
    firth_poly *p = a->guards->poly;
    firth_code *c = p->code;
    firth_claims claims = {0};
    firth_node *plain = firth_widen(c, node, &claims), *test = firth_truth(c, true);
    if (!claims.count) return node;
    firth_poly_restart(p);
    FIRTH_EACH (claim, claims) {
        firth_node *holds = firth_always(p, a->scope, *claim);
        if (!holds) return node;
        test = firth_both(c, test, holds);
    }
    if (!firth_is_plausible(test)) return node;
    firth_require(a->guards, test);
    return plain;
}

static firth_node *assume_within(firth_rewriter *r, firth_node *node) {
    const assumer *a = r->data;
    if (firth_is_comparison(node) && firth_count_indices(r->code, node)) return assume(a, node);
    if (node->op != FIRTH_LOAD || !node->input_count) return node;
    firth_node *indices[FIRTH_MAX_RANK];
    for (int axis = 0; axis < node->input_count; axis++)
        indices[axis] = assume(a, node->inputs[axis]);
    return firth_element(r->code, node->variable, indices);
}

static firth_block assume_in(assumer a, firth_block block) {
    firth_code *c = a.guards->poly->code;
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = assume_within;
    r.data = &a;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_rewrite_step(&r, *each);
        if (step->kind == FIRTH_STEP_FOR) {
            step->begin = assume(&a, step->begin);
            step->end = assume(&a, step->end);
        }
        step->body =
            assume_in((assumer){a.guards, firth_enter(c, a.scope, step, false)}, step->body);
        step->other =
            assume_in((assumer){a.guards, firth_enter(c, a.scope, step, true)}, step->other);
        FIRTH_PUSH(c->arena, result, step);
    }
    return result;
}

void firth_assume_no_wrap(firth_guards *guards) {
    firth_code *c = guards->poly->code;
    c->body = assume_in((assumer){guards, NULL}, c->body);
}

firth_status firth_straighten_indices(firth_code *c, firth_error *error) {
    firth_guards guards;
    FIRTH_TRY(firth_open_guards(c, &guards, error));
    firth_assume_no_wrap(&guards);
    return FIRTH_OK;
}
