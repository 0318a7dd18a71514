/* Unblocking: a product that is blocked by hand, for caches or for registers, gets blocks of one.
 *
 *     for (ii = 0; ii < n; ii += 8) ... for (i = 0; i < 8; i++) sum[i] += a[ii + i]...
 *
 * becomes `for (i = 0; i < n; i++) ... sum += a[i]...`, which the contraction engine blocks better.
 * That moves each loop over a block's points out to the loop over blocks, so within a block no
 * dependence may lead from a later point to an earlier one. */
#include "loops/prepare/group.h"

#include "ir/polynomial.h"
#include "loops/schedule/part.h"
#include "opt/normalise.h"

/* Three of a product, and one over blocks. */
enum { FEWEST_LOOPS = 4 };

/* Block b has the places from size * b + first, up to a size further or to `limit`. */
typedef struct blocking {
    int64_t size;
    firth_node *first, *limit; /* the second may be NULL */
} blocking;

typedef struct unblocker {
    firth_code *code;
    const firth_step *blocks; /* the loop over them */
    firth_variables changed, declared;
    firth_variable *place; /* the index of the new loop */
    blocking shape;
    firth_block points;  /* the loops over a block's */
    firth_nodes places;  /* for each of those, the place of a trip */
    firth_node *point;   /* the place, counted from its block's first */
    firth_map narrowed;  /* each declared array, to what is left of it */
    firth_map kept_axes; /* for each of those, 1 + a bit for each axis that is left */
    bool has_mixed_axes;
} unblocker;

static bool is_fixed(const unblocker *u, firth_node *node) {
    return !firth_uses_any(u->code, node, u->changed) && !firth_reads_memory(u->code, node);
}

static firth_node *start_of_block(const unblocker *u, int64_t size) {
    return firth_scale(u->code, firth_value_of(u->code, u->blocks->variable), size);
}

/* `shift` gets what turns the loop's index into a place. The size is 0 if it walks no block. */
static blocking find_blocking(const unblocker *u, const firth_step *loop, firth_node **shift) {
    firth_code *c = u->code;
    bool is_cut = loop->end->op == FIRTH_MIN;
    for (int side = 0; side <= is_cut; side++) {
        const firth_node *size =
            firth_minus(c, is_cut ? loop->end->inputs[side] : loop->end, loop->begin);
        if (size->op != FIRTH_CONSTANT || size->constant.integer < 2) continue;
        firth_node *start = start_of_block(u, size->constant.integer);
        *shift = is_fixed(u, loop->begin) ? start : firth_index(c, 0);
        blocking found = {size->constant.integer,
                          firth_minus(c, firth_plus(c, loop->begin, *shift), start),
                          is_cut ? firth_plus(c, loop->end->inputs[!side], *shift) : NULL};
        if (is_fixed(u, found.first) && (!is_cut || is_fixed(u, found.limit))) return found;
    }
    return (blocking){0};
}

/* A block's own array with an element for each point loses that axis. */
static firth_node *drop_point(firth_rewriter *r, firth_node *node) {
    unblocker *u = r->data;
    firth_code *c = u->code;
    if (node->op != FIRTH_LOAD || !firth_is_among(u->declared, node->variable)) return node;
    firth_variable *array = node->variable, *narrow = firth_get(&u->narrowed, array);
    firth_node *subscripts[FIRTH_MAX_RANK], *extents[FIRTH_MAX_RANK];
    int rank = 0, kept = 1;
    for (int axis = 0; axis < array->rank; axis++) {
        if (node->inputs[axis] == u->point) continue;
        subscripts[rank] = node->inputs[axis];
        extents[rank++] = array->extents[axis];
        kept += 1 << axis;
    }
    if (!narrow) {
        narrow = rank == array->rank ? array
                                     : firth_new_buffer(c, array->name, array->type, rank, extents);
        firth_put(&u->narrowed, array, narrow);
        firth_add_tally(&u->kept_axes, array, kept);
    }
    bool is_alike = firth_tally(&u->kept_axes, array) == kept;
    u->has_mixed_axes |= !is_alike;
    return is_alike ? firth_element(c, narrow, subscripts) : node;
}

static firth_block declare_narrowed(const unblocker *u, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        firth_variable *narrow =
            step->kind == FIRTH_STEP_DECLARE ? firth_get(&u->narrowed, step->variable) : NULL;
        if (narrow && !narrow->rank) continue;
        if (narrow) step->variable = narrow;
        step->body = declare_narrowed(u, step->body);
        step->other = declare_narrowed(u, step->other);
        FIRTH_PUSH(u->code->arena, result, step);
    }
    return result;
}

/* Adds the loop's trip at `place`, if the loop walks a block and its body needs nothing else. */
static bool add_point(unblocker *u, firth_step *loop, firth_block *result) {
    firth_code *c = u->code;
    firth_node *shift, *place = firth_value_of(c, u->place);
    blocking shape = find_blocking(u, loop, &shift);
    if (!shape.size) return false;
    if (u->points.count && (shape.size != u->shape.size || shape.first != u->shape.first ||
                            shape.limit != u->shape.limit))
        return false;
    u->point = firth_minus(c, place, firth_plus(c, start_of_block(u, shape.size), shape.first));
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = drop_point;
    r.data = u;
    firth_replace(&r, loop->variable, firth_minus(c, place, shift));
    firth_block trip = firth_rewrite_block(&r, loop->body);
    if (firth_mentions_in(c, trip, u->blocks->variable)) return false;
    u->shape = shape;
    FIRTH_PUSH(c->arena, u->points, loop);
    FIRTH_PUSH(c->arena, u->places, firth_plus(c, firth_value_of(c, loop->variable), shift));
    firth_add_steps(c, result, trip);
    return true;
}

/* False if an array is written outside every loop over points. */
static bool add_points(unblocker *u, firth_block block, firth_block *result) {
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_FOR) {
            unblocker trial = *u;
            trial.narrowed = trial.kept_axes = (firth_map){.arena = u->code->arena};
            trial.points = (firth_block){0};
            trial.places = (firth_nodes){0};
            if (add_point(&trial, step, &(firth_block){0}) && add_point(u, step, result)) continue;
        } else if (step->kind == FIRTH_STEP_ASSIGN
                       ? step->target->input_count
                       : step->kind != FIRTH_STEP_IF && step->kind != FIRTH_STEP_DECLARE) {
            return false;
        }
        firth_step *copy = firth_add_step(u->code, result, *step);
        copy->body = copy->other = (firth_block){0};
        if (!add_points(u, step->body, &copy->body) || !add_points(u, step->other, &copy->other))
            return false;
    }
    return true;
}

/* The loop over all places, whether or not it is legal, or NULL. */
static firth_step *join_blocks(firth_code *c, firth_step *blocks, unblocker *u) {
    *u = (unblocker){c,
                     blocks,
                     firth_changed_in(c, firth_single(c, blocks)),
                     firth_declared_in(c, blocks->body),
                     firth_clone_variable(c, blocks->variable),
                     .narrowed = {.arena = c->arena},
                     .kept_axes = {.arena = c->arena}};
    firth_step *loop = firth_copy_step(c, blocks);
    loop->body = (firth_block){0};
    if (!add_points(u, blocks->body, &loop->body) || !u->points.count || u->has_mixed_axes ||
        firth_mentions_in(c, loop->body, blocks->variable) ||
        !firth_mentions_in(c, loop->body, u->place))
        return NULL;
    loop->body = declare_narrowed(u, loop->body);
    loop->variable = u->place;
    loop->begin = firth_plus(c, firth_scale(c, blocks->begin, u->shape.size), u->shape.first);
    loop->end = firth_plus(c, firth_scale(c, blocks->end, u->shape.size), u->shape.first);
    if (u->shape.limit) loop->end = firth_least(c, loop->end, u->shape.limit);
    u->place->name = u->points.items[0]->variable->name;
    u->place->typical = firth_typical(loop->begin) / 2 + firth_typical(loop->end) / 2;
    return loop;
}

static firth_node *place_of(const unblocker *u, const firth_statement *statement) {
    for (int i = 0; i < u->points.count; i++)
        if (firth_depth_of(statement, u->points.items[i]) >= 0) return u->places.items[i];
    return NULL;
}

/* A statement outside the loops over points is repeated for each. */
static bool may_repeat(const unblocker *u, const firth_nest *nest,
                       const firth_statement *statement) {
    firth_variables of_points = firth_changed_in(u->code, u->points);
    if (firth_has_loop(firth_single(u->code, statement->step))) return false;
    FIRTH_EACH (access, statement->accesses) {
        const firth_variable *variable = access->element->variable;
        if (firth_is_among(of_points, variable) ||
            (access->is_write && (variable->rank || !firth_tally(&nest->private_depths, variable))))
            return false;
    }
    return true;
}

static bool keeps_dependences(firth_group *group, const firth_goal *goal, const firth_scope *scope,
                              const unblocker *u) {
    firth_nest *nest =
        firth_model_within(group, scope, firth_single(u->code, (firth_step *)u->blocks));
    if (!nest) return false;
    FIRTH_EACH (statement, nest->statements)
        if (!place_of(u, *statement) && !may_repeat(u, nest, *statement)) return false;
    firth_part whole = firth_whole(nest, goal, firth_find_dependences(nest));
    FIRTH_EACH (edge, whole.edges) {
        const firth_dependence *d = &(*edge)->dependence;
        firth_node *from = place_of(u, d->source), *to = place_of(u, d->sink);
        unsigned signs = from && to ? firth_signs_between(&whole, *edge, from, to) : FIRTH_LEVEL;
        /* What was a block's own becomes a point's. */
        bool is_private = firth_tally(&nest->private_depths, d->variable) > 0;
        if (signs & FIRTH_BACKWARD || (is_private && signs & FIRTH_FORWARD)) return false;
    }
    firth_rely_on(group, nest, scope);
    return !firth_poly_failed(group->poly);
}

static int depth_of(firth_block block) {
    int deepest = 0;
    FIRTH_EACH (step, block) {
        int body = depth_of((*step)->body) + ((*step)->kind == FIRTH_STEP_FOR),
            other = depth_of((*step)->other);
        if (body > deepest) deepest = body;
        if (other > deepest) deepest = other;
    }
    return deepest;
}

typedef struct search {
    firth_group *group;
    const firth_goal *goal;
    bool is_stuck; /* some loop over blocks has to stay */
} search;

static bool has_blocks_inside(const unblocker *u) {
    firth_block all = firth_all_steps(u->code, u->blocks->body);
    firth_node *shift;
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR && find_blocking(u, *step, &shift).size &&
            firth_is_constant(shift, 0))
            return true;
    return false;
}

static firth_block unblock(search *s, const firth_scope *scope, firth_block block) {
    firth_code *c = s->group->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_FOR && !s->is_stuck) {
            unblocker u;
            firth_step *joined = join_blocks(c, step, &u);
            if (joined && keeps_dependences(s->group, s->goal, scope, &u)) {
                FIRTH_EACH (point, u.points)
                    firth_add_note(c, (*point)->location,
                                   firth_format(c->arena, "joined with its blocks at line %d",
                                                step->location.line));
                firth_recount(s->group, firth_single(c, step), firth_single(c, joined));
                s->group->is_unblocked = true;
                step = joined;
            } else {
                s->is_stuck = has_blocks_inside(&u);
            }
        }
        firth_step *copy = firth_add_step(c, &result, *step);
        copy->body = unblock(s, firth_enter(c, scope, step, false), step->body);
        copy->other = unblock(s, firth_enter(c, scope, step, true), step->other);
    }
    return result;
}

bool firth_unblock(firth_group *group, const firth_goal *goal) {
    if (depth_of(group->block) < FEWEST_LOOPS) return false;
    search s = {group, goal, false};
    group->block = unblock(&s, group->scope, group->block);
    return group->is_unblocked && !s.is_stuck;
}

bool firth_seems_blocked(firth_code *c) {
    if (depth_of(c->body) < FEWEST_LOOPS) return false;
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, c->body, &mentions, 1);
    firth_block all = firth_all_steps(c, firth_forward(c, c->body, &mentions, true));
    unblocker u;
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR && depth_of(firth_single(c, *step)) >= FEWEST_LOOPS &&
            join_blocks(c, *step, &u))
            return true;
    return false;
}
