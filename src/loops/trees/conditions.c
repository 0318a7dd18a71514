/* Following a context, which becomes a test on entry, and a guard, which must always hold. */
#include "loops/trees/reading.h"

/* Gives it as a set of parameters, among which are the times of the bands above. */
static firth_status read_condition(firth_reading *r, const firth_branch *at, const firth_yaml *text,
                                   isl_set **condition, bool *has_times) {
    firth_sets sets;
    FIRTH_TRY(firth_read_sets(r, text, &sets));
    if (!sets.count) return FIRTH_REFUSE_TREE(r, text, "this %s never holds", text->key);
    isl_set *set = sets.items[0];
    int count = isl_set_dim(set, isl_dim_set);
    if (sets.count > 1 || (count && count != at->times.count))
        return FIRTH_REFUSE_TREE(r, text,
                                 "a %s is one set of the parameters, or of the %d members above it",
                                 text->key, at->times.count);
    *has_times = count && isl_set_involves_dims(set, isl_dim_set, 0, (unsigned)count);
    set = isl_set_copy(set);
    *condition = firth_keep_set(
        r->poly, *has_times ? isl_set_bind(isl_set_reset_tuple_id(isl_set_flatten(set)),
                                           firth_tuple(r->poly, at->times))
                            : isl_set_params(set));
    return FIRTH_OK;
}

static isl_set *instances_against(const firth_part *part, const firth_piece *piece,
                                  __isl_keep isl_set *condition) {
    return firth_instances_outside(piece,
                                   firth_instances_where(part, piece, isl_set_copy(condition)));
}

firth_status firth_check_guard(firth_reading *r, const firth_branch *at, const firth_yaml *guard) {
    isl_set *condition;
    bool has_times;
    FIRTH_TRY(read_condition(r, at, guard, &condition, &has_times));
    FIRTH_EACH (piece, at->part.pieces)
        FIRTH_TRY(firth_check_none(r, guard, piece, instances_against(&at->part, piece, condition),
                                   "this guard would skip",
                                   "; to assume something, use a `context`"));
    return FIRTH_OK;
}

firth_status firth_assume_context(firth_reading *r, firth_branch *at, const firth_yaml *context) {
    firth_poly *p = r->poly;
    isl_set *condition;
    bool has_times;
    FIRTH_TRY(read_condition(r, at, context, &condition, &has_times));
    isl_set *assumed = has_times ? firth_everywhere(p) : isl_set_copy(condition);
    for (int i = 0; has_times && i < at->part.pieces.count; i++) {
        isl_set *against = instances_against(&at->part, &at->part.pieces.items[i], condition);
        assumed = isl_set_subtract(assumed, firth_for_some(p, isl_set_params(against), at->times));
    }
    assumed = isl_set_coalesce(isl_set_intersect(assumed, isl_set_copy(r->given->assumed)));
    r->given->assumed = firth_keep_set(p, assumed);
    r->given->context_location = context->location;
    isl_set **domains = FIRTH_NEW_ARRAY(r->code->arena, isl_set *, at->part.pieces.count);
    for (int i = 0; i < at->part.pieces.count; i++)
        domains[i] = isl_set_intersect_params(isl_set_copy(at->part.pieces.items[i].domain),
                                              isl_set_copy(assumed));
    at->part = firth_select_instances(&at->part, domains);
    if (at->part.pieces.count) return FIRTH_OK;
    return FIRTH_REFUSE_TREE(r, context, "this context never holds when there is anything to run");
}
