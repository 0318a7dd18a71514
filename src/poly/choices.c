#include "poly/choices.h"

#include "poly/bounds.h"

enum { MOST_INDICES = 4 };

typedef struct chooser {
    firth_poly *poly;
    firth_variables copies; /* the scalars whose values it may take */
    firth_node *highest;
} chooser;

static bool add_value(chooser *k, const firth_scope *scope, firth_node *value) {
    firth_code *c = k->poly->code;
    if (value->op == FIRTH_SELECT)
        return add_value(k, scope, value->inputs[1]) && add_value(k, scope, value->inputs[2]);
    if (value->op == FIRTH_LOAD && !value->input_count &&
        value->variable->role == FIRTH_TEMPORARY) {
        firth_include(c, &k->copies, value->variable);
        return true;
    }
    firth_range range;
    if (!firth_find_range(k->poly, scope, value, &range)) return false;
    k->highest = firth_greatest(c, k->highest, range.high);
    return true;
}

static bool add_values(chooser *k, const firth_scope *scope, firth_block block,
                       const firth_variable *scalar) {
    firth_code *c = k->poly->code;
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->target && step->target->variable == scalar &&
            (step->kind != FIRTH_STEP_ASSIGN || !add_value(k, scope, step->value)))
            return false;
        if (!add_values(k, firth_enter(c, scope, step, false), step->body, scalar) ||
            !add_values(k, firth_enter(c, scope, step, true), step->other, scalar))
            return false;
    }
    return true;
}

/* NULL if it is ever computed from itself, or from data. */
static firth_node *highest_value(firth_poly *p, firth_variable *index) {
    chooser k = {.poly = p, .highest = firth_index(p->code, 0)};
    firth_include(p->code, &k.copies, index);
    for (int i = 0; i < k.copies.count; i++)
        if (!add_values(&k, NULL, p->code->body, k.copies.items[i])) return NULL;
    return k.highest;
}

/* Only what reads the index is changed. */
static firth_block with_choice(firth_code *c, firth_block body, firth_variable *index,
                               firth_node *highest) {
    firth_block loops = {0};
    firth_step *loop =
        firth_add_for(c, &loops, "choice", firth_index(c, 0), firth_offset(c, highest, 1));
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, index, firth_narrow(c->pool, index->type, firth_value_of(c, loop->variable)));
    loop->body = firth_rewrite_block(&r, body);
    firth_block all = firth_all_steps(c, loop->body);
    FIRTH_EACH (step, all)
        if ((*step)->target == firth_rewrite(&r, firth_value_of(c, index)))
            (*step)->target = firth_value_of(c, index);
    return loops;
}

firth_block firth_try_all_choices(firth_poly *p, firth_nodes elements) {
    firth_code *c = p->code;
    firth_variables indices = {0};
    FIRTH_EACH (element, elements) {
        firth_nodes loads = firth_loads(c, *element);
        FIRTH_EACH (load, loads)
            if ((*load)->variable->role == FIRTH_TEMPORARY && !(*load)->variable->rank &&
                firth_is_integer((*load)->type))
                firth_include(c, &indices, (*load)->variable);
    }
    firth_block body = c->body;
    for (int i = 0; i < indices.count && i < MOST_INDICES; i++) {
        firth_node *highest = highest_value(p, indices.items[i]);
        if (highest) body = with_choice(c, body, indices.items[i], highest);
    }
    return body;
}
