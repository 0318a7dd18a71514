#include "loops/groups.h"

#include "loops/prepare/group.h"
#include "loops/trees/groups.h"
#include "opt/normalise.h"

typedef struct optimiser {
    firth_code *code;
    firth_poly *poly;
    const firth_goal *goal;
    firth_guards *guards; /* NULL where there is nothing to fall back on */
    firth_outcome *outcome;
    const firth_map *mentions;
    bool is_guarded; /* arrays are known not to overlap here */
    bool in_threads;
    const firth_map *names; /* of the loops, for a file of schedules; or NULL */
} optimiser;

static firth_block optimise_block(const optimiser *o, const firth_scope *scope, firth_block block);

static bool gains(const firth_goal *goal, const firth_tree *tree) {
    FIRTH_EACH (child, tree->children)
        if (gains(goal, *child)) return true;
    if (goal->is_for_gpu) return tree->style.is_independent;
    if (tree->kind == FIRTH_LEAF) return !tree->statement;
    return tree->style.threads || tree->style.vector || tree->tile;
}

/* An index that is not affine here may be inside the loop, as i * i + j is. */
static bool is_clearer_inside(const firth_nest *nest, const firth_tree *tree) {
    if (tree->kind != FIRTH_BAND || tree->style.is_independent) return false;
    FIRTH_EACH (statement, nest->statements)
        FIRTH_EACH (access, (*statement)->accesses)
            if (access->relation && !access->is_certain &&
                (*statement)->step->kind == FIRTH_STEP_ASSIGN && (*statement)->depth > 1)
                return true;
    return false;
}

/* The loops inside statements that isl cannot look into are groups of their own. */
static void optimise_leaves(const optimiser *outer, const firth_group *group, firth_tree *tree) {
    FIRTH_EACH (child, tree->children)
        optimise_leaves(outer, group, *child);
    if (!tree->statement || tree->in_vector || !firth_has_loop(tree->code)) return;
    optimiser o = *outer;
    o.mentions = &group->mentions;
    o.is_guarded = true;
    o.in_threads = tree->in_threads;
    if (o.names)
        o.names = firth_name_loops(o.code, tree->code, o.code->steering->current, tree->statement);
    tree->code = optimise_block(&o, tree->statement->scope, tree->code);
}

static const char *guard(const optimiser *o, firth_group *group, firth_block source,
                         firth_nest *nest, bool keeps_order) {
    firth_rely_on(group, nest, group->scope);
    FIRTH_EACH (test, group->tests)
        if (!firth_is_plausible(*test) || (!o->guards && !firth_is_constant(*test, true)))
            return "a subscript may run past the end of its row";
    const char *obstacle = o->is_guarded ? NULL
                                         : firth_require_apart(o->guards, group->scope, source,
                                                               keeps_order ? nest : NULL);
    if (obstacle || firth_poly_failed(o->poly) || !o->guards) return obstacle;
    firth_rely_on(group, nest, group->scope);
    FIRTH_EACH (test, group->tests)
        firth_require(o->guards, *test);
    FIRTH_EACH (premise, group->premises)
        firth_require(o->guards, *premise);
    return NULL;
}

static const char too_hard[] = "its dependences are too costly to work out";

/* Adds the group's new code, or returns false, with a reason if it is more than a lack of gain. */
static bool optimise_group(const optimiser *o, const firth_scope *scope, firth_block source,
                           firth_steered_group *steered, firth_block *block,
                           const char **obstacle) {
    firth_code *c = o->code;
    firth_poly_restart(o->poly);
    firth_group group = firth_prepare_group(o->poly, o->goal, o->mentions, scope, source);
    firth_nest *nest = firth_model_within(&group, scope, group.block);
    if (!nest) return false;
    firth_part whole = firth_whole(nest, o->goal, firth_find_dependences(nest));
    whole.in_threads = o->in_threads;
    if (firth_poly_failed(o->poly)) return false;
    firth_mark_group(steered);
    firth_tree *tree = firth_schedule(&whole);
    if (firth_poly_failed(o->poly) || !gains(o->goal, tree) || is_clearer_inside(nest, tree))
        tree = NULL;
    tree = firth_steer_group(steered, &whole, tree);
    if (!tree) return false;
    *obstacle = guard(o, &group, source, nest,
                      !*whole.is_reordered && !group.has_copies && !group.is_unblocked);
    if (*obstacle || firth_poly_failed(o->poly) || steered->gives_way) return false;

    optimise_leaves(o, &group, tree);
    firth_block loops;
    if (!firth_generate_group(steered, &whole, tree, o->guards, scope, &loops)) return false;
    o->outcome->has_unblocked |= group.is_unblocked;
    if (o->is_guarded)
        firth_add_steps(c, block, loops);
    else
        firth_add_step(c, block,
                       (firth_step){FIRTH_STEP_GROUP, source.items[0]->location, .body = loops,
                                    .source = source});
    return true;
}

void firth_retract_notes(firth_code *c, int first) {
    int kept = first;
    for (int i = first; i < c->notes.count; i++)
        if (c->notes.items[i].is_finding) c->notes.items[kept++] = c->notes.items[i];
    c->notes.count = kept;
}

static bool try_group(const optimiser *o, const firth_scope *scope, firth_block source,
                      firth_block *block) {
    firth_code *c = o->code;
    if (firth_has_step(source, FIRTH_STEP_SWAP)) return false;
    firth_steered_group steered = firth_begin_group(c, o->names, scope, source);
    int notes = c->notes.count;
    const char *obstacle = NULL;
    bool is_taken = optimise_group(o, scope, source, &steered, block, &obstacle);
    bool has_failed = firth_poly_failed(o->poly);
    firth_poly_heed_memory(o->poly);
    firth_end_group(&steered, obstacle || !has_failed ? obstacle : too_hard);
    if (is_taken) return o->outcome->gains = true;
    firth_retract_notes(c, notes);
    if (has_failed) c->notes.count = notes;
    if (obstacle) o->outcome->obstacle = obstacle;
    if (source.count == 1 && (obstacle || has_failed))
        firth_add_finding(
            c, source.items[0]->location,
            firth_format(c->arena, "in order, since %s", obstacle ? obstacle : too_hard));
    return false;
}

/* The end of the steps from `first` that might fuse into one loop. Many more loops than these would
 * be past isl's budget, and then none would be fused. */
static int end_of_run(firth_block block, int first) {
    enum { MOST_LOOPS = 32 };
    const firth_step *head = block.items[first];
    int end = first + 1;
    for (int at = end, loops = 1; at < block.count && loops < MOST_LOOPS; at++) {
        const firth_step *step = block.items[at];
        loops += step->kind == FIRTH_STEP_FOR;
        if (step->kind == FIRTH_STEP_FOR && step->begin == head->begin && step->end == head->end)
            end = at + 1;
        else if (step->kind != FIRTH_STEP_DECLARE &&
                 (step->kind != FIRTH_STEP_ASSIGN || step->target->input_count ||
                  step->value->op != FIRTH_CONSTANT))
            break;
    }
    return end;
}

static firth_block optimise_block(const optimiser *o, const firth_scope *scope, firth_block block) {
    firth_code *c = o->code;
    firth_block result = {0};
    for (int at = 0, tried = 0; at < block.count; at++) {
        firth_step *step = block.items[at];
        if (step->kind == FIRTH_STEP_FOR) {
            int end = at < tried ? at + 1 : end_of_run(block, at);
            if (end > at + 1 && try_group(o, scope, firth_slice(block, at, end), &result)) {
                at = end - 1;
                continue;
            }
            if (end > tried) tried = end;
            if (try_group(o, scope, firth_slice(block, at, at + 1), &result)) continue;
        }
        firth_step *copy = firth_add_step(c, &result, *step);
        copy->body = optimise_block(o, firth_enter(c, scope, step, false), step->body);
        copy->other = optimise_block(o, firth_enter(c, scope, step, true), step->other);
    }
    return result;
}

bool firth_schedule_unguarded(firth_poly *p, const firth_goal *goal, const firth_map *mentions,
                              const firth_scope *scope, firth_block *block) {
    firth_outcome outcome = {0};
    optimiser o = {p->code, p, goal, NULL, &outcome, mentions, true, true, NULL};
    *block = optimise_block(&o, scope, *block);
    return outcome.gains;
}

/* An inspection only reads, so it needs no guard. */
static firth_block optimise_inspection(firth_guards *guards, firth_block inspection) {
    optimiser o = *(const optimiser *)guards->data;
    firth_steering *steering = o.code->steering;
    firth_map mentions = {.arena = o.code->arena};
    firth_count_mentions(o.code, inspection, &mentions, 1);
    o.names = NULL;
    o.mentions = &mentions;
    o.outcome = &(firth_outcome){0};
    o.is_guarded = true;
    if (firth_poly_failed(o.poly)) return inspection;
    o.code->steering = NULL;
    inspection = optimise_block(&o, NULL, inspection);
    o.code->steering = steering;
    firth_poly_restart(o.poly);
    return inspection;
}

/* It lives in the arena, since the guards lead back to it. */
static optimiser *new_optimiser(firth_guards *guards, const firth_goal *goal,
                                firth_outcome *outcome, const firth_map *mentions) {
    firth_code *c = guards->poly->code;
    optimiser o = {c, guards->poly, goal, guards, outcome, .mentions = mentions};
    guards->optimise = optimise_inspection;
    return guards->data = firth_duplicate(c->arena, &o, 1, sizeof o);
}

firth_status firth_begin_region(firth_code *c, const firth_goal *goal, firth_guards *guards,
                                firth_outcome *outcome, firth_error *error) {
    firth_map *mentions = FIRTH_NEW(c->arena, firth_map);
    mentions->arena = c->arena;
    FIRTH_TRY(firth_open_guards(c, guards, error));
    guards->poly->may_test_strides = true;
    guards->is_thrifty = goal->test_share > 0;
    optimiser *o = new_optimiser(guards, goal, outcome, mentions);
    o->in_threads = goal->is_in_team;
    *outcome = (firth_outcome){0};
    if (!goal->exact) c->body = firth_order_extremes(c, c->body);
    FIRTH_TRY(firth_require_basics(guards, error));
    c->body = firth_skip_empty_ranges(c, c->body);
    firth_count_mentions(c, c->body, mentions, 1);
    o->names = firth_name_loops(c, c->body, NULL, NULL);
    outcome->overlaps = firth_start_overlaps(o->poly, c->body);
    return FIRTH_OK;
}

firth_block firth_schedule_groups(const firth_guards *guards, firth_block block) {
    return optimise_block(guards->data, NULL, block);
}

firth_status firth_guard_as_one_group(firth_code *c, const firth_goal *goal, bool *is_guarded,
                                      firth_error *error) {
    firth_map mentions = {.arena = c->arena};
    firth_guards guards;
    FIRTH_TRY(firth_open_guards(c, &guards, error));
    const optimiser *o = new_optimiser(&guards, goal, &(firth_outcome){0}, &mentions);
    FIRTH_TRY(firth_require_basics(&guards, error));
    firth_count_mentions(c, c->body, &mentions, 1);
    firth_poly_restart(o->poly);
    firth_group group = {o->poly, c, NULL, c->body, .mentions = mentions};
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR)
            FIRTH_PUSH(c->arena, group.tests, firth_less(c, (*step)->begin, (*step)->end));
    firth_nest *nest = firth_model_within(&group, NULL, c->body);
    *is_guarded = nest && !guard(o, &group, c->body, nest, false) && !firth_poly_failed(o->poly);
    return FIRTH_OK;
}
