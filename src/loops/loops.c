/* Each outermost loop is tried as a group: rewritten, modelled, scheduled, guarded and generated.
 * If that fails or gains nothing, the loop stays as it is, and the loops inside it are tried. */
#include "loops/loops.h"

#include "loops/boxes/boxes.h"
#include "loops/group.h"
#include "loops/guards/rows.h"
#include "loops/lanes.h"
#include "loops/realise/realise.h"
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

/* The end of the steps from `first` that might fuse into one loop. */
static int end_of_run(firth_block block, int first) {
    const firth_step *head = block.items[first];
    int end = first + 1;
    for (int at = end; at < block.count; at++) {
        const firth_step *step = block.items[at];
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

static bool reads_an_index(firth_code *c, firth_node *node) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads)
        if ((*load)->variable->role == FIRTH_INDEX) return true;
    return false;
}

/* What the step reads to bound a loop, or to compare with an index, which may become a bound. */
static firth_nodes reads_as_bounds(firth_code *c, const firth_step *step) {
    if (step->begin) return firth_step_reads(c, step);
    firth_nodes reads = {0}, operations = step->value ? firth_operations(c, step->value) : reads;
    FIRTH_EACH (each, operations) {
        if (!firth_is_comparison(*each) || (*each)->inputs[0]->type != FIRTH_I64 ||
            firth_reads_memory(c, *each) || !reads_an_index(c, *each))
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

static firth_status require_basics(firth_guards *guards, firth_error *error) {
    FIRTH_TRY(fix_sizes(guards->poly, NULL, guards->poly->code->body, error));
    require_modest_bounds(guards);
    firth_assume_no_wrap(guards);
    return require_premises(guards, error);
}

static firth_guards new_guards(firth_code *c) {
    return (firth_guards){.tests = {.arena = c->arena},
                          .inspected = {.arena = c->arena},
                          .optimise = optimise_inspection};
}

/* The whole region is one group, but no dependences are needed. */
static bool guard_layers(const optimiser *o, firth_map *mentions) {
    firth_code *c = o->code;
    firth_count_mentions(c, c->body, mentions, 1);
    firth_poly_restart(o->poly);
    firth_group group = {o->poly, c, NULL, c->body, .mentions = *mentions};
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR)
            FIRTH_PUSH(c->arena, group.tests, firth_less(c, (*step)->begin, (*step)->end));
    firth_nest *nest = firth_model_within(&group, NULL, c->body);
    return nest && !guard(o, &group, c->body, nest, false) && !firth_poly_failed(o->poly);
}

firth_status firth_optimise_layers(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                   firth_error *error) {
    *outcome = (firth_outcome){0};
    if (!goal->exact) c->body = firth_order_extremes(c, c->body);
    firth_block source = c->body;
    firth_maps maps = firth_start_maps(c, &goal->cpu, goal->exact);
    if (!firth_is_layered(&maps)) return FIRTH_OK;
    c->body = source;

    firth_map mentions = {.arena = c->arena};
    firth_guards guards = new_guards(c);
    FIRTH_TRY(firth_open_poly(c, &guards.poly, error));
    optimiser o = {c, guards.poly, goal, &guards, outcome, &mentions, false, false, NULL};
    guards.data = &o;
    FIRTH_TRY(require_basics(&guards, error));
    if (!guard_layers(&o, &mentions) || !firth_is_layered(&maps)) return FIRTH_OK;
    firth_schedule_layers(&maps);
    if (!goal->exact && goal->cpu.has_fma) c->body = firth_contract(c, c->body);
    c->body = firth_realise(c, goal, c->body);
    c->checks = firth_realise(c, goal, c->checks);
    outcome->gains = true;
    return FIRTH_OK;
}

firth_status firth_keep_loops(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                              firth_error *error) {
    (void)goal;
    *outcome = (firth_outcome){0};
    firth_guards guards = new_guards(c);
    FIRTH_TRY(firth_open_poly(c, &guards.poly, error));
    return require_basics(&guards, error);
}

firth_status firth_begin_region(firth_code *c, const firth_goal *goal, firth_guards *guards,
                                firth_outcome *outcome, firth_error *error) {
    firth_map *mentions = FIRTH_NEW(c->arena, firth_map);
    optimiser *o = FIRTH_NEW(c->arena, optimiser);
    mentions->arena = c->arena;
    *guards = new_guards(c);
    FIRTH_TRY(firth_open_poly(c, &guards->poly, error));
    guards->poly->may_test_strides = true;
    guards->is_thrifty = goal->test_share > 0;
    *o = (optimiser){c,     guards->poly,     goal, guards, outcome, mentions,
                     false, goal->is_in_team, NULL};
    guards->data = o;
    *outcome = (firth_outcome){0};

    if (!goal->exact) c->body = firth_order_extremes(c, c->body);
    FIRTH_TRY(require_basics(guards, error));
    c->body = firth_skip_empty_ranges(c, c->body);
    firth_count_mentions(c, c->body, mentions, 1);
    o->names = firth_name_loops(c, c->body, NULL, NULL);
    outcome->overlaps = firth_start_overlaps(o->poly, c->body);
    return FIRTH_OK;
}

firth_block firth_schedule_groups(const firth_guards *guards, firth_block block) {
    return optimise_block(guards->data, NULL, block);
}

firth_status firth_optimise_loops(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                  firth_error *error) {
    if (!goal->exact && goal->cpu.has_fma) c->body = firth_contract(c, c->body);
    firth_guards guards;
    FIRTH_TRY(firth_begin_region(c, goal, &guards, outcome, error));
    firth_rows *rows;
    FIRTH_TRY(firth_require_rows_apart(&guards, goal, &rows, error));
    c->body = firth_realise(c, goal, firth_schedule_groups(&guards, c->body));
    c->checks = firth_realise(c, goal, c->checks);
    return firth_follow_tables(c, rows, error);
}

firth_status firth_optimise_blocks(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                   firth_error *error) {
    *outcome = (firth_outcome){0};
    if (!firth_seems_blocked(c)) return FIRTH_OK;
    FIRTH_TRY(firth_optimise_loops(c, goal, outcome, error));
    outcome->gains = outcome->has_unblocked;
    return FIRTH_OK;
}
