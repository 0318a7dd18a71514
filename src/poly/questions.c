#include "poly/questions.h"

#include "poly/bounds.h"

/* Integer scalars stay, since subscripts and bounds that read them are not affine. */
static firth_block slice(firth_code *c, firth_block block, const firth_variable *array) {
    firth_block kept = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        firth_block one = firth_single(c, step);
        if (!step->body.count && !step->other.count) {
            bool sets_integer = step->target && !step->target->variable->rank &&
                                !firth_is_floating(step->target->type);
            if (sets_integer || firth_is_among(firth_named_in(c, one), array))
                FIRTH_PUSH(c->arena, kept, step);
            continue;
        }
        firth_step copy = *step;
        copy.body = slice(c, step->body, array);
        copy.other = slice(c, step->other, array);
        if (copy.body.count || copy.other.count || firth_mentions_in(c, one, array))
            firth_add_step(c, &kept, copy);
    }
    return kept;
}

const firth_nest *firth_model_array(firth_poly *p, firth_block block, const firth_variable *array) {
    firth_code *c = p->code;
    block = slice(c, block, array);
    if (firth_has_step(block, FIRTH_STEP_CALL)) return NULL;
    firth_poly_restart(p);
    const firth_nest *nest = firth_model(p, NULL, block, &(firth_map){.arena = c->arena});
    if (!nest || !firth_is_constant(firth_never(p, NULL, isl_set_copy(nest->violations)), true))
        return NULL;
    return firth_poly_failed(p) ? NULL : nest;
}

static bool holds(firth_code *c, const firth_statement *statement, const firth_step *step) {
    firth_block all = firth_all_steps(c, firth_single(c, statement->step));
    FIRTH_EACH (each, all)
        if (*each == step) return true;
    return step->kind != FIRTH_STEP_ASSIGN;
}

static bool is_followed(const firth_nest *nest, const firth_statement *statement,
                        const firth_access *access) {
    FIRTH_EACH (writer, nest->statements)
        FIRTH_EACH (write, (*writer)->accesses)
            if (write->is_write && write->element->variable == access->element->variable &&
                firth_may_follow(statement, access, *writer, write))
                return true;
    return false;
}

bool firth_is_overwritten(const firth_nest *nest, const firth_step *step, const firth_node *element,
                          bool is_stored) {
    bool is_found = false;
    firth_poly_restart(nest->poly);
    FIRTH_EACH (statement, nest->statements)
        FIRTH_EACH (access, (*statement)->accesses) {
            if (access->element != element || access->is_write != is_stored ||
                !holds(nest->poly->code, *statement, step))
                continue;
            if (is_followed(nest, *statement, access)) return true;
            is_found = true;
        }
    return !is_found || firth_poly_failed(nest->poly);
}
