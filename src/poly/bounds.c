/* A value such as i * n + j - 1 is taken apart into n * (i) + 1 * (j) - 1: each factor that is
 * known on entry times a part that is affine. isl bounds each part over the loops and branches
 * around the value, and the products are left to run time. */
#include "poly/bounds.h"

#include "ir/evaluate.h"

#include <isl/ilp.h>

static const firth_vocabulary anything = {.takes_any = true};

static bool is_steady(firth_code *c, firth_node *value, const firth_map *assignments) {
    firth_nodes loads = firth_loads(c, value);
    FIRTH_EACH (load, loads) {
        const firth_variable *read = (*load)->variable;
        if (read->ring || firth_tally(assignments, read) > (read->rank ? 0 : 1)) return false;
    }
    return true;
}

/* Sees through the integer temporaries that keep one meaning wherever they are used. */
static firth_node *resolve(firth_poly *p, firth_node *node) {
    firth_code *c = p->code;
    if (!p->definitions) {
        p->definitions = FIRTH_NEW(c->arena, firth_rewriter);
        *p->definitions = firth_new_rewriter(c);
        firth_block all = firth_all_steps(c, c->body);
        firth_map assignments = {.arena = c->arena};
        FIRTH_EACH (step, all)
            if ((*step)->kind == FIRTH_STEP_ASSIGN)
                firth_add_tally(&assignments, (*step)->target->variable, 1);
        FIRTH_EACH (each, all) {
            const firth_step *step = *each;
            if (step->kind == FIRTH_STEP_ASSIGN && firth_is_integer(step->value->type) &&
                is_steady(c, step->target, &assignments) && is_steady(c, step->value, &assignments))
                firth_replace(p->definitions, step->target->variable,
                              firth_rewrite(p->definitions, step->value));
        }
    }
    return firth_widen(c, firth_rewrite(p->definitions, node), NULL);
}

typedef struct context {
    isl_set *values; /* of all atoms, inside the scope */
    bool is_exact;
    isl_set *entries; /* of those known on entry, for which the scope may run */
    firth_node *is_reached;
    firth_map ranges; /* of affine parts */
} context;

static bool is_plain(firth_code *c, firth_node *node) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads) {
        const firth_variable *read = (*load)->variable;
        if (read->rank || (read->role != FIRTH_INDEX && read->role != FIRTH_ARGUMENT)) return false;
    }
    return true;
}

/* The parts of a condition that still say the same further down in the branch. */
static isl_set *where_it_stays(firth_poly *p, firth_node *condition, bool truth,
                               firth_variables changed, bool *is_exact) {
    if (condition->op == FIRTH_NOT)
        return where_it_stays(p, condition->inputs[0], !truth, changed, is_exact);
    if (condition->op == FIRTH_AND || condition->op == FIRTH_OR) {
        isl_set *left = where_it_stays(p, condition->inputs[0], truth, changed, is_exact);
        isl_set *right = where_it_stays(p, condition->inputs[1], truth, changed, is_exact);
        bool needs_both = truth == (condition->op == FIRTH_AND);
        return needs_both ? isl_set_intersect(left, right) : isl_set_union(left, right);
    }
    if (firth_reads_memory(p->code, condition) || firth_uses_any(p->code, condition, changed)) {
        *is_exact = false;
        return firth_everywhere(p);
    }
    condition = resolve(p, condition);
    if (firth_is_comparison(condition) && firth_is_integer(condition->inputs[0]->type))
        *is_exact &= is_plain(p->code, condition) && condition->inputs[0]->type != FIRTH_U64;
    else
        *is_exact &= firth_is_known_at_entry(p->code, condition);
    return firth_where(p, &anything, condition, truth);
}

static isl_set *inside(firth_poly *p, const firth_scope *scope, bool *is_exact) {
    firth_code *c = p->code;
    const firth_step *step = scope->step;
    if (step->kind == FIRTH_STEP_FOR) {
        firth_node *begin = resolve(p, step->begin), *end = resolve(p, step->end);
        *is_exact &= is_plain(c, begin) && is_plain(c, end);
        return firth_between(p, &anything, begin, firth_value_of(c, step->variable), end);
    }
    if (step->kind == FIRTH_STEP_IF) {
        firth_variables changed = firth_changed_in(c, scope->in_other ? step->other : step->body);
        return where_it_stays(p, step->value, !scope->in_other, changed, is_exact);
    }
    *is_exact &= step->kind != FIRTH_STEP_WHILE || scope->in_other;
    return firth_everywhere(p);
}

/* Forgets the atoms that are not known on entry. `is_exact` stays true if they are all indices. */
static isl_set *on_entry(firth_poly *p, isl_set *set, bool *is_exact) {
    for (int i = isl_set_dim(set, isl_dim_param) - 1; i >= 0 && set; i--) {
        isl_id *id = isl_set_get_dim_id(set, isl_dim_param, (unsigned)i);
        firth_node *atom = isl_id_get_user(id);
        isl_id_free(id);
        if (atom && firth_is_known_at_entry(p->code, atom)) continue;
        *is_exact &= atom && atom->op == FIRTH_LOAD && atom->variable->role == FIRTH_INDEX;
        set = isl_set_project_out(set, isl_dim_param, (unsigned)i, 1);
    }
    return isl_set_coalesce(set);
}

static context *context_of(firth_poly *p, const firth_scope *scope) {
    const void *key = scope ? (const void *)scope : p;
    context *found = firth_get(&p->contexts, key);
    if (found) return found;
    found = FIRTH_NEW(p->code->arena, context);
    const context *outer = scope ? context_of(p, scope->outer) : NULL;
    *found = (context){.is_exact = !outer || outer->is_exact, .ranges = {.arena = p->code->arena}};
    isl_set *values =
        outer ? isl_set_intersect(inside(p, scope, &found->is_exact), isl_set_copy(outer->values))
              : firth_everywhere(p);
    found->values = firth_keep_set(p, isl_set_coalesce(values));
    firth_put(&p->contexts, key, found);
    return found;
}

static firth_node *test_for(firth_poly *p, isl_set *set) {
    return firth_from_set(p, set, context_of(p, NULL)->values);
}

static void find_entries(firth_poly *p, context *where) {
    if (where->is_reached) return;
    isl_set *entries = on_entry(p, isl_set_copy(where->values), &where->is_exact);
    where->entries = firth_keep_set(p, isl_set_coalesce(isl_set_remove_unknown_divs(entries)));
    where->is_reached = test_for(p, isl_set_copy(where->entries));
}

/* isl takes the equation of a stride, such as x = 11 e, for a bound. */
static bool is_bounded(isl_set *values) {
    isl_set *wider = isl_set_remove_divs(isl_set_copy(values));
    bool answer = isl_set_dim_is_bounded(wider, isl_dim_set, 0) == isl_bool_true;
    isl_set_free(wider);
    return answer;
}

/* A range whose `low` is NULL is unbounded. */
static const firth_range *range_of_part(firth_poly *p, context *where, firth_node *part) {
    firth_range *range = firth_get(&where->ranges, part);
    if (range) return range;
    range = FIRTH_NEW(p->code->arena, firth_range);
    firth_put(&where->ranges, part, range);
    range->is_exact = true;
    isl_set *values = isl_set_from_pw_aff(firth_affine(p, &anything, part));
    values = isl_set_intersect_params(values, isl_set_copy(where->values));
    values = firth_keep_set(p, on_entry(p, values, &range->is_exact));
    if (isl_set_is_empty(values) == isl_bool_true) {
        range->low = range->high = firth_index(p->code, 0);
    } else if (is_bounded(values)) {
        range->low = firth_from_affine(p, isl_set_dim_min(isl_set_copy(values), 0), where->entries);
        range->high =
            firth_from_affine(p, isl_set_dim_max(isl_set_copy(values), 0), where->entries);
    }
    return range;
}

int firth_count_indices(firth_code *c, firth_node *node) {
    firth_nodes loads = firth_loads(c, node);
    int count = 0;
    FIRTH_EACH (load, loads)
        count += (*load)->variable->role == FIRTH_INDEX;
    return count;
}

/* Parts peak together if the loops form a box, and each index moves them all one way. */
static bool peak_together(firth_code *c, const firth_scope *scope, firth_products sum) {
    for (; scope && sum.count > 1; scope = scope->outer) {
        const firth_step *step = scope->step;
        if (step->kind == FIRTH_STEP_IF && firth_count_indices(c, step->value) > 1) return false;
        if (step->kind != FIRTH_STEP_FOR) continue;
        if (firth_count_indices(c, step->begin) || firth_count_indices(c, step->end)) return false;
        int rising = 0, falling = 0, users = 0;
        FIRTH_EACH (each, sum) {
            const firth_node *slope = firth_slope(c, each->part, step->variable);
            users += firth_uses(c, each->part, step->variable);
            rising += slope && firth_typical(slope) > 0;
            falling += slope && firth_typical(slope) < 0;
        }
        if (users > 1 && rising != users && falling != users) return false;
    }
    return true;
}

bool firth_find_range(firth_poly *p, const firth_scope *scope, firth_node *value,
                      firth_range *range) {
    firth_code *c = p->code;
    context *where = context_of(p, scope);
    find_entries(p, where);
    firth_products sum = {0};
    firth_node *known = firth_without_traps(c, firth_take_apart(c, resolve(p, value), &sum));
    *range = (firth_range){where->is_reached, known, known, where->is_exact,
                           .has_slack = !peak_together(c, scope, sum)};
    FIRTH_EACH (each, sum) {
        const firth_range *part = range_of_part(p, where, each->part);
        if (!part->low) return false;
        firth_node *factor = firth_without_traps(c, each->factor);
        firth_node *low = firth_times(c, factor, part->low);
        firth_node *high = firth_times(c, factor, part->high);
        bool is_ordered = firth_is_constant(factor, 1);
        range->low = firth_plus(c, range->low, is_ordered ? low : firth_least(c, low, high));
        range->high = firth_plus(c, range->high, is_ordered ? high : firth_greatest(c, low, high));
        range->is_exact &= part->is_exact;
        range->is_by_form |= !part->is_exact;
    }
    return !firth_poly_failed(p);
}

/* Adds what the set's temporaries stand for, such as a quotient of two sizes. */
static isl_set *with_definitions(firth_poly *p, isl_set *set) {
    for (int i = isl_set_dim(set, isl_dim_param) - 1; i >= 0 && set; i--) {
        isl_id *id = isl_set_get_dim_id(set, isl_dim_param, (unsigned)i);
        firth_node *atom = isl_id_get_user(id);
        bool is_size = atom && atom->type == FIRTH_I64 && !firth_is_known_at_entry(p->code, atom);
        firth_node *value = is_size ? resolve(p, atom) : NULL;
        if (value && firth_is_known_at_entry(p->code, value))
            set =
                isl_set_intersect(set, isl_pw_aff_eq_set(isl_pw_aff_param_on_domain_id(
                                                             firth_everywhere(p), isl_id_copy(id)),
                                                         firth_affine(p, &anything, value)));
        isl_id_free(id);
    }
    return set;
}

firth_node *firth_never(firth_poly *p, const firth_scope *scope, isl_set *set) {
    bool is_exact = true;
    set = with_definitions(p, set);
    set =
        on_entry(p, isl_set_intersect(set, isl_set_copy(context_of(p, scope)->values)), &is_exact);
    return firth_not(p->code, test_for(p, isl_set_remove_unknown_divs(set)));
}

firth_node *firth_always(firth_poly *p, const firth_scope *scope, firth_claim claim) {
    firth_code *c = p->code;
    firth_range range;
    if (!firth_find_range(p, scope, claim.value, &range)) return NULL;
    firth_node *holds = firth_at_most(c, firth_index(c, claim.low), range.low);
    holds = firth_both(c, holds, firth_at_most(c, range.high, firth_index(c, claim.high)));
    holds = firth_both(c, holds, firth_at_most(c, range.low, range.high));
    return firth_either(c, firth_not(c, range.is_reached), holds);
}

typedef struct sample {
    int base, step; /* the size of the first argument, and of each next one over it */
} sample;

static bool sample_leaf(const firth_node *leaf, void *data, firth_scalar *value) {
    const sample *sizes = data;
    int64_t size = sizes->base + (int64_t)sizes->step * (leaf->variable->id % 16);
    *value = firth_convert_scalar(leaf->type, FIRTH_I64, (firth_scalar){.integer = size});
    return true;
}

bool firth_is_plausible(firth_node *test) {
    sample samples[] = {{8, 0}, {100, 0}, {8, 8}, {140, -8}, {3840, 0}};
    for (int i = 0; i < FIRTH_COUNT(samples); i++) {
        firth_scalar passes;
        if (firth_evaluate(test, sample_leaf, &samples[i], &passes) && passes.integer) return true;
    }
    return false;
}
