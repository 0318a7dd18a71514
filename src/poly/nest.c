#include "poly/nest.h"

#include "ir/polynomial.h"
#include "poly/strides.h"

#include <isl/space.h>

/* Dependences are found pair by pair. */
enum { MAX_STATEMENTS = 96 };

/* Each branch in the domains may double the pieces that isl cuts a loop into. */
enum { MAX_BRANCHES = 5 };

/* A place in the block while it is being modelled. */
typedef struct place {
    const firth_scope *scope;
    firth_vocabulary vocabulary;
    isl_set *where;
    bool is_certain;
    firth_statement *statement; /* that this is inside of, or NULL */
} place;

static place inside_loop(firth_poly *p, place at, const firth_step *loop) {
    firth_variables *indices = &at.vocabulary.indices;
    indices->capacity = indices->count;
    FIRTH_PUSH(p->code->arena, *indices, loop->variable);
    isl_set *trips = firth_between(p, &at.vocabulary, loop->begin,
                                   firth_value_of(p->code, loop->variable), loop->end);
    at.where = firth_keep_set(p, isl_set_intersect(trips, isl_set_copy(at.where)));
    at.scope = firth_enter(p->code, at.scope, loop, false);
    return at;
}

static place inside_branch(firth_poly *p, place at, const firth_step *branch, bool in_other) {
    isl_set *side = firth_where(p, &at.vocabulary, branch->value, !in_other);
    at.where = firth_keep_set(p, isl_set_coalesce(isl_set_intersect(side, isl_set_copy(at.where))));
    at.is_certain &= firth_is_affine(p, &at.vocabulary, branch->value);
    at.scope = firth_enter(p->code, at.scope, branch, in_other);
    return at;
}

static bool is_affine_loop(firth_poly *p, const place *at, const firth_step *step) {
    return step->kind == FIRTH_STEP_FOR && at->vocabulary.indices.count < FIRTH_MAX_DEPTH &&
           firth_is_affine(p, &at->vocabulary, step->begin) &&
           firth_is_affine(p, &at->vocabulary, step->end);
}

/* `if (i != j)`, or the two tests that keep x + k inside an image, would cut each inner loop at a
 * different place in each outer trip. A mask serves better. */
static bool is_better_masked(firth_code *c, firth_node *condition, firth_variables indices) {
    firth_nodes operations = firth_operations(c, condition);
    int cuts = 0;
    FIRTH_EACH (node, operations) {
        if (!firth_is_comparison(*node)) continue;
        int count = 0;
        FIRTH_EACH (index, indices)
            count += firth_uses(c, *node, *index);
        if (count > 1) cuts += (*node)->op == FIRTH_EQ || (*node)->op == FIRTH_NE ? 2 : 1;
    }
    return cuts > 1;
}

static bool is_affine_branch(firth_nest *nest, const place *at, const firth_step *step) {
    firth_poly *p = nest->poly;
    return step->kind == FIRTH_STEP_IF && firth_is_affine(p, &at->vocabulary, step->value) &&
           (firth_has_loop(step->body) || firth_has_loop(step->other) ||
            (!is_better_masked(p->code, step->value, at->vocabulary.indices) &&
             nest->branches++ < MAX_BRANCHES));
}

static void add_access(firth_nest *nest, const place *at, const firth_step *step,
                       firth_node *element, bool is_write) {
    firth_role role = element->variable->role;
    if (!element->variable->rank && (role == FIRTH_INDEX || role == FIRTH_ARGUMENT)) return;
    FIRTH_PUSH(nest->poly->code->arena, at->statement->accesses,
               (firth_access){.element = element,
                              .is_write = is_write,
                              .is_certain = at->is_certain,
                              .combiner = element == step->target ? step->combiner : 0,
                              .indices = at->vocabulary.indices,
                              .statement = at->statement,
                              .scope = at->scope,
                              .where = at->where});
}

static firth_statement *add_statement(firth_nest *nest, const place *at, firth_step *step) {
    firth_poly *p = nest->poly;
    firth_statement *statement = FIRTH_NEW(p->code->arena, firth_statement);
    *statement = (firth_statement){.order = nest->statements.count,
                                   .step = step,
                                   .scope = at->scope,
                                   .depth = at->vocabulary.indices.count,
                                   .indices = at->vocabulary.indices};
    const firth_scope *scope = at->scope;
    for (int depth = statement->depth; depth > 0; scope = scope->outer)
        if (scope->step->kind == FIRTH_STEP_FOR) statement->loops[--depth] = scope->step;
    statement->domain = firth_keep_set(
        p, isl_set_unbind_params(isl_set_copy(at->where), firth_tuple(p, statement->indices)));
    FIRTH_PUSH(p->code->arena, nest->statements, statement);
    return statement;
}

static void scan(firth_nest *nest, place at, firth_block block);

static void scan_step(firth_nest *nest, place at, firth_step *step) {
    firth_poly *p = nest->poly;
    if (step->kind == FIRTH_STEP_DECLARE) {
        int depth = at.statement ? at.statement->depth : at.vocabulary.indices.count;
        firth_add_tally(&nest->private_depths, step->variable, depth);
        return;
    }
    bool is_loop = is_affine_loop(p, &at, step);
    if (!at.statement && !is_loop && !is_affine_branch(nest, &at, step))
        at.statement = add_statement(nest, &at, step);
    if (at.statement) {
        firth_nodes reads = firth_step_reads(p->code, step);
        FIRTH_EACH (read, reads)
            add_access(nest, &at, step, *read, false);
        if (step->kind == FIRTH_STEP_ASSIGN) add_access(nest, &at, step, step->target, true);
    }
    if (is_loop) {
        scan(nest, inside_loop(p, at, step), step->body);
    } else if (step->kind == FIRTH_STEP_IF) {
        scan(nest, inside_branch(p, at, step, false), step->body);
        if (step->other.count) scan(nest, inside_branch(p, at, step, true), step->other);
    } else {
        at.is_certain = false;
        scan(nest, at, step->other);
        scan(nest, at, step->body);
    }
}

static void scan(firth_nest *nest, place at, firth_block block) {
    FIRTH_EACH (step, block)
        if (nest->statements.count <= MAX_STATEMENTS) scan_step(nest, at, *step);
}

int firth_shared_depth(const firth_statement *a, const firth_statement *b) {
    int depth = 0;
    while (depth < a->depth && depth < b->depth && a->loops[depth] == b->loops[depth])
        depth++;
    return depth;
}

int firth_depth_of(const firth_statement *statement, const firth_step *loop) {
    for (int depth = 0; depth < statement->depth; depth++)
        if (statement->loops[depth] == loop) return depth;
    return -1;
}

/* A scalar that a loop carries is first set outside it. So one that is only named inside some loops
 * is private to their trips. */
static void find_private_depth(firth_nest *nest, const firth_variable *scalar) {
    const firth_statement *first = NULL;
    int depth = 0;
    FIRTH_EACH (statement, nest->statements)
        FIRTH_EACH (access, (*statement)->accesses) {
            if (access->element->variable != scalar) continue;
            if (!first) first = *statement;
            depth = firth_shared_depth(first, *statement);
        }
    firth_add_tally(&nest->private_depths, scalar, depth);
}

/* Where the subscript is outside its axis. */
static isl_set *overrun(firth_poly *p, const firth_vocabulary *v, const firth_access *access,
                        firth_node *subscript, firth_node *extent) {
    isl_set *within = firth_between(p, v, firth_index(p->code, 0), subscript, extent);
    return firth_for_some(p, isl_set_subtract(isl_set_copy(access->where), within),
                          access->indices);
}

/* The elements that an access touches, as a set with the indices for parameters. */
static isl_set *touched(firth_nest *nest, firth_access *access, const firth_axes *axes,
                        const firth_subscripts *subscripts) {
    firth_poly *p = nest->poly;
    firth_vocabulary v = {access->indices, nest->changed, false};
    isl_set *elements = isl_set_universe(isl_space_set_alloc(p->isl, 0, 0));
    isl_set *overruns = isl_set_empty(isl_space_params_alloc(p->isl, 0));
    bool is_lost = false;
    for (int axis = 0; axis < axes->rank; axis++) {
        firth_node *subscript = subscripts->at[axis];
        bool is_known = firth_is_affine(p, &v, subscript);
        if (axis && is_known && axes->extents[axis] && firth_is_affine(p, &v, axes->extents[axis]))
            overruns =
                isl_set_union(overruns, overrun(p, &v, access, subscript, axes->extents[axis]));
        else if (axis)
            is_lost |= axis < axes->first_declared;
        access->is_certain &= is_known;
        elements = isl_set_flat_product(
            elements, is_known ? isl_set_from_pw_aff(firth_affine(p, &v, subscript))
                               : isl_set_universe(isl_space_set_alloc(p->isl, 0, 1)));
    }
    isl_set *runs = firth_for_some(p, isl_set_copy(access->where), access->indices);
    is_lost |= isl_set_is_subset(runs, overruns) != isl_bool_false;
    isl_set_free(runs);
    if (is_lost) {
        access->is_certain = false;
        isl_set_free(overruns);
        isl_set_free(elements);
        return isl_set_universe(isl_space_set_alloc(p->isl, 0, (unsigned)axes->rank));
    }
    overruns = isl_set_union(overruns, isl_set_copy(nest->violations));
    nest->violations = firth_keep_set(p, isl_set_coalesce(overruns));
    return elements;
}

static void relate(firth_nest *nest, firth_access *access, isl_set *elements) {
    firth_poly *p = nest->poly;
    const firth_statement *statement = access->statement;
    elements = isl_set_intersect_params(elements, isl_set_copy(access->where));
    for (int inner = statement->depth; inner < access->indices.count; inner++)
        elements = isl_set_project_out_param_id(
            elements, firth_atom_id(p, firth_value_of(p->code, access->indices.items[inner])));
    access->relation = firth_keep_map(
        p, isl_set_unbind_params_insert_domain(elements, firth_tuple(p, statement->indices)));
}

static bool is_to(const firth_access *access, const firth_variable *a, const firth_variable *b) {
    return access->element->variable == a || access->element->variable == b;
}

typedef FIRTH_LIST(firth_access *) accesses;

static bool are_affine(const firth_nest *nest, accesses all, const firth_axes *axes,
                       int first_axis) {
    for (int i = 0; i < all.count; i++) {
        firth_vocabulary v = {all.items[i]->indices, nest->changed, false};
        for (int axis = first_axis; axis < axes->rank; axis++)
            if (!firth_is_affine(nest->poly, &v, axes->subscripts[i].at[axis])) return false;
    }
    return true;
}

static void relate_along(firth_nest *nest, accesses all, const firth_axes *axes) {
    for (int i = 0; i < all.count; i++)
        relate(nest, all.items[i], touched(nest, all.items[i], axes, &axes->subscripts[i]));
}

static bool relate_by_strides(firth_nest *nest, accesses all, firth_nodes elements) {
    firth_arena *arena = nest->poly->code->arena;
    const firth_scope **scopes = FIRTH_NEW_ARRAY(arena, const firth_scope *, all.count);
    for (int i = 0; i < all.count; i++)
        scopes[i] = all.items[i]->scope;
    firth_axes axes;
    firth_node *premise = firth_find_strides(nest->poly, elements, scopes, nest->changed, &axes);
    if (!premise || firth_is_constant(premise, false) || !are_affine(nest, all, &axes, 0))
        return false;
    FIRTH_PUSH(arena, nest->premises, premise);
    relate_along(nest, all, &axes);
    return true;
}

/* isl knows nothing of the h * size of an outer loop, so it could be anywhere in a row. */
static bool has_unknown_product(firth_code *c, firth_node *subscript) {
    firth_polynomial terms = firth_polynomial_of(c, subscript);
    FIRTH_EACH (term, terms)
        if (term->degree > 1 && !firth_is_known_at_entry(c, firth_term_node(c, term))) return true;
    return false;
}

/* Could a test on entry show that each subscript stays within its row? */
static bool may_fit(const firth_nest *nest, accesses all, const firth_axes *axes) {
    if (!are_affine(nest, all, axes, 1)) return false;
    for (int i = 0; i < all.count; i++)
        for (int axis = 1; axis < axes->rank; axis++)
            if (has_unknown_product(nest->poly->code, axes->subscripts[i].at[axis])) return false;
    return true;
}

void firth_relate_together(firth_nest *nest, const firth_variable *written,
                           const firth_variable *read_only) {
    firth_code *c = nest->poly->code;
    accesses all = {0};
    firth_nodes elements = {0};
    FIRTH_EACH (statement, nest->statements)
        FIRTH_EACH (access, (*statement)->accesses) {
            if (!is_to(access, written, read_only)) continue;
            FIRTH_PUSH(c->arena, all, access);
            FIRTH_PUSH(c->arena, elements, access->element);
        }
    if (!all.count) return;
    firth_axes rows = firth_find_axes(c, elements, nest->changed);
    if (!nest->poly->may_test_strides || may_fit(nest, all, &rows) ||
        !relate_by_strides(nest, all, elements))
        relate_along(nest, all, &rows);
}

firth_nest *firth_model(firth_poly *p, const firth_scope *scope, firth_block block,
                        const firth_map *mentions) {
    firth_code *c = p->code;
    if (firth_has_step(block, FIRTH_STEP_SWAP)) return NULL;
    firth_nest *nest = FIRTH_NEW(c->arena, firth_nest);
    *nest = (firth_nest){.poly = p,
                         .changed = firth_changed_in(c, block),
                         .private_depths = {.arena = c->arena},
                         .violations =
                             firth_keep_set(p, isl_set_empty(isl_space_params_alloc(p->isl, 0)))};
    place outside = {.scope = scope,
                     .vocabulary = {.changed = nest->changed},
                     .where = firth_keep_set(p, firth_everywhere(p)),
                     .is_certain = true};
    scan(nest, outside, block);
    if (nest->statements.count > MAX_STATEMENTS) return NULL;

    firth_map here = {.arena = c->arena};
    firth_count_mentions(c, block, &here, 1);
    FIRTH_EACH (each, nest->changed) {
        const firth_variable *variable = *each;
        if (!variable->rank && variable->role == FIRTH_TEMPORARY &&
            firth_tally(&here, variable) >= firth_tally(mentions, variable))
            find_private_depth(nest, variable);
        firth_relate_together(nest, variable, NULL);
    }
    return firth_poly_failed(p) ? NULL : nest;
}
