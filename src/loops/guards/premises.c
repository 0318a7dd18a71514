/* The checks that any form of a region needs, whichever way its loops are scheduled. */
#include "loops/guards/guards.h"

firth_status firth_open_guards(firth_code *c, firth_guards *guards, firth_error *error) {
    *guards = (firth_guards){.tests = {.arena = c->arena}, .inspected = {.arena = c->arena}};
    FIRTH_TRY(firth_open_poly(c, &guards->poly, error));
    guards->poly->doubts_declared_lengths = true;
    return FIRTH_OK;
}

void firth_require(firth_guards *guards, firth_node *test) {
    firth_code *c = guards->poly->code;
    if (firth_get(&guards->tests, test)) return;
    firth_put(&guards->tests, test, test);
    firth_add_check(c, &c->checks, test);
}

/* An array whose size depends on the trip gets the largest. */
static firth_status fix_sizes(firth_poly *p, const firth_scope *scope, firth_block block,
                              firth_error *error) {
    firth_code *c = p->code;
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        for (int axis = 0; step->kind == FIRTH_STEP_DECLARE && axis < step->variable->rank;
             axis++) {
            firth_node **extent = &step->variable->extents[axis];
            firth_range range;
            if (firth_is_known_at_entry(c, *extent)) continue;
            if (!firth_find_range(p, scope, *extent, &range))
                return firth_fail(error, step->location, FIRTH_UNSUPPORTED,
                                  "the size of `%s` has no bound that is known on entry",
                                  step->variable->name);
            *extent = firth_select(c->pool, range.is_reached, range.high, firth_index(c, 0));
        }
        FIRTH_TRY(fix_sizes(p, firth_enter(c, scope, step, false), step->body, error));
        FIRTH_TRY(fix_sizes(p, firth_enter(c, scope, step, true), step->other, error));
    }
    return FIRTH_OK;
}

/* What the step reads to bound a loop, or to compare with an index, which may become a bound. */
static firth_nodes reads_as_bounds(firth_code *c, const firth_step *step) {
    if (step->begin) return firth_step_reads(c, step);
    firth_nodes reads = {0}, operations = step->value ? firth_operations(c, step->value) : reads;
    FIRTH_EACH (each, operations) {
        if (!firth_is_comparison(*each) || (*each)->inputs[0]->type != FIRTH_I64 ||
            firth_reads_memory(c, *each) || !firth_count_indices(c, *each))
            continue;
        firth_nodes loads = firth_loads(c, *each);
        FIRTH_EACH (load, loads)
            FIRTH_PUSH(c->arena, reads, *load);
    }
    return reads;
}

/* Trip counts are computed in i64, which needs some room. */
static void require_modest_bounds(firth_guards *guards) {
    firth_code *c = guards->poly->code;
    const int64_t limit = (int64_t)1 << 60;
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all) {
        firth_nodes reads = reads_as_bounds(c, *step);
        FIRTH_EACH (read, reads) {
            firth_type type = (*read)->type;
            if (!firth_is_known_at_entry(c, *read) || (*read)->variable->is_size ||
                (type != FIRTH_I64 && type != FIRTH_U64))
                continue;
            (*read)->variable->is_modest = true;
            firth_node *low = firth_index(c, -limit);
            firth_require(
                guards, firth_binary(c->pool, FIRTH_LE, *read, firth_number(c->pool, type, limit)));
            if (type == FIRTH_I64)
                firth_require(guards, firth_binary(c->pool, FIRTH_LE, low, *read));
        }
    }
}

/* Bounds that are data escape those checks. An empty range may end so far below its beginning that
 * the trip count wraps, so such a loop is entered only if it has a trip. */
firth_block firth_skip_empty_ranges(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        step->body = firth_skip_empty_ranges(c, step->body);
        step->other = firth_skip_empty_ranges(c, step->other);
        firth_node *runs = step->kind == FIRTH_STEP_FOR
                               ? firth_binary(c->pool, FIRTH_LT, step->begin, step->end)
                               : NULL;
        if (runs && firth_width_of(c, runs)) {
            firth_block loop = {0};
            FIRTH_PUSH(c->arena, loop, step);
            firth_add_if(c, &result, runs, loop, (firth_block){0});
        } else {
            FIRTH_PUSH(c->arena, result, step);
        }
    }
    return result;
}

/* What the front end, or the user, took for granted. */
static firth_status require_premises(firth_guards *guards, firth_error *error) {
    firth_code *c = guards->poly->code;
    FIRTH_EACH (each, c->arguments) {
        firth_variable *argument = *each;
        const firth_parameter *parameter = argument->parameter;
        if (parameter->is_fixed)
            firth_require(guards, firth_binary(c->pool, FIRTH_EQ, firth_value_of(c, argument),
                                               firth_number(c->pool, argument->type,
                                                            parameter->fixed_value)));
        if (!parameter->is_watched) continue;
        firth_footprint watched = firth_whole_footprint(c, argument);
        firth_poly_restart(guards->poly);
        const char *obstacle = firth_require_unwritten(guards, &watched);
        if (obstacle || firth_poly_failed(guards->poly))
            return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                              "a store may change `%s`; copy that to a local variable first",
                              argument->name);
    }
    return FIRTH_OK;
}

firth_status firth_require_basics(firth_guards *guards, firth_error *error) {
    FIRTH_TRY(fix_sizes(guards->poly, NULL, guards->poly->code->body, error));
    require_modest_bounds(guards);
    firth_assume_no_wrap(guards);
    return require_premises(guards, error);
}
