/* y = a * exp(x) becomes t = exp(x); y = a * t, so that the slope of exp can read t. */
#include "diff/diff.h"

typedef struct namer {
    firth_block *block;
    const firth_step *step;
} namer;

static firth_node *name_if_costly(firth_rewriter *rewriter, firth_node *node) {
    const namer *n = rewriter->data;
    bool is_costly = (node->op == FIRTH_MATH && !firth_math_is_exact(node->function)) ||
                     (node->op == FIRTH_MATH && node->function == FIRTH_MATH_SQRT) ||
                     (node->op == FIRTH_DIVIDE && firth_is_floating(node->type));
    if (!is_costly) return node;
    firth_node *holder = firth_hold(rewriter->code, n->block, "t", node);
    n->block->items[n->block->count - 1]->location = n->step->location;
    return holder;
}

firth_block firth_name_costly_values(firth_diff *d, firth_block block) {
    firth_code *c = d->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step step = **each;
        if (step.kind != FIRTH_STEP_ASSIGN || !firth_is_active(d, step.target->variable)) {
            FIRTH_PUSH(c->arena, result, *each);
            continue;
        }
        firth_rewriter rewriter = firth_new_rewriter(c);
        rewriter.finish = name_if_costly;
        rewriter.data = &(namer){&result, *each};
        int first = result.count;
        step.value = firth_rewrite(&rewriter, step.value);
        for (int at = first; at < result.count; at++) {
            const firth_variable *holder = result.items[at]->target->variable;
            if (firth_has_slope(d, result.items[at]->value)) firth_put(&d->active, holder, holder);
            firth_put(&d->masked, holder, firth_get(&d->masked, step.target->variable));
        }
        firth_add_step(c, &result, step);
    }
    return result;
}
