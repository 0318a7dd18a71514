/* Cutting code into functions. A group becomes a function so that its arrays can be restrict, and
 * so does whatever another thread may run: the body of a shared loop, and each task. */
#include "plan/plan.h"

#include "ir/walk.h"
#include "plan/cutting.h"
#include "plan/gpu/gpu.h"

typedef struct outliner {
    firth_plan *plan;
    firth_code *code;
    const char *prefix;
    firth_map mentions; /* in all the code */
    bool is_cut;
} outliner;

static bool is_local(const outliner *o, const firth_variable *variable, const firth_map *inside,
                     bool is_changed, bool is_thread) {
    if (variable->role == FIRTH_DATA) return true;
    if (variable->role == FIRTH_INDEX || (is_thread && !variable->rank)) return is_changed;
    if (variable->role != FIRTH_TEMPORARY || firth_get(&o->plan->in_arena, variable)) return false;
    return firth_tally(inside, variable) == firth_tally(&o->mentions, variable);
}

/* The arrays whose pointers a block sets: for the first time, and anew. */
typedef struct placements {
    firth_map placed, moved;
} placements;

static placements placements_in(firth_code *c, firth_block block) {
    placements found = {{.arena = c->arena}, {.arena = c->arena}};
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (each, all) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_POINT) firth_put(&found.placed, step->variable, step);
        if (step->kind == FIRTH_STEP_POINT && step->target)
            firth_put(&found.moved, step->variable, step);
        if (step->kind != FIRTH_STEP_SWAP) continue;
        firth_put(&found.moved, step->target->variable, step);
        firth_put(&found.moved, step->value->variable, step);
    }
    return found;
}

bool firth_has_launch(firth_block block) {
    FIRTH_EACH (step, block)
        if ((*step)->style.threads || firth_has_launch((*step)->body) ||
            firth_has_launch((*step)->other))
            return true;
    return false;
}

int firth_count_streams(const firth_step *streams) {
    int count = 0;
    FIRTH_EACH (step, streams->body)
        if ((*step)->task->stream >= count) count = (*step)->task->stream + 1;
    return count;
}

bool firth_has_vectors(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all) {
        const firth_node *value = (*step)->value;
        if (value &&
            (value->lanes || ((*step)->kind == FIRTH_STEP_EFFECT && value->input_count > 1)))
            return true;
    }
    return false;
}

static firth_block outline_block(outliner *o, firth_block block);

/* Once a block is cut, most of its pointers are needed only by tasks, which have their own. */
static firth_block without_idle_pointers(firth_code *c, firth_block block) {
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, block, &mentions, 1);
    firth_block kept = {0};
    FIRTH_EACH (step, block)
        if (!firth_is_fixed_pointer(*step) || (*step)->target ||
            firth_tally(&mentions, (*step)->variable))
            FIRTH_PUSH(c->arena, kept, *step);
    return kept;
}

/* Adds a call of a new function that runs `body`. */
static firth_step *add_call(outliner *o, const firth_step *step, firth_block body,
                            firth_block *block) {
    firth_code *c = o->code;
    firth_function *f = FIRTH_NEW(c->arena, firth_function);
    firth_variables named = firth_named_in(c, body);
    firth_map changed = firth_set_of(c, firth_changed_in(c, body)), inside = {.arena = c->arena};
    firth_count_mentions(c, body, &inside, 1);
    placements set = placements_in(c, body);
    firth_nodes arguments = {0};
    FIRTH_EACH (each, named) {
        firth_variable *variable = *each;
        bool is_changed = firth_get(&changed, variable);
        bool is_moved = step->task && firth_get(&set.moved, variable);
        if (!is_moved && (!firth_tally(&inside, variable) ||
                          is_local(o, variable, &inside, is_changed, step->style.threads)))
            continue;
        if (is_moved || (!variable->rank && is_changed)) {
            FIRTH_PUSH(c->arena, f->outputs, variable);
        } else if (!firth_get(&set.placed, variable)) {
            FIRTH_PUSH(c->arena, f->parameters, variable);
            FIRTH_PUSH(c->arena, arguments,
                       variable->rank ? firth_address(c, variable, NULL)
                                      : firth_value_of(c, variable));
        }
    }
    FIRTH_EACH (output, f->outputs)
        FIRTH_PUSH(c->arena, arguments, firth_address(c, *output, NULL));
    f->body = outline_block(o, body);
    f->location = step->location;
    f->is_task = step->task;
    f->is_optimised = !f->is_task;
    f->returns_status = f->is_task && firth_has_step(f->body, FIRTH_STEP_RETURN);
    if (f->returns_status) firth_add_return(c, &f->body, 0);
    f->effort = firth_effort_for(c, f->body);
    const char *kind = f->is_task ? "task" : step->style.threads ? "chunk" : "group";
    f->name = firth_format(c->arena, "%s_%s%d", o->prefix, kind, o->plan->functions.count + 1);
    FIRTH_PUSH(c->arena, o->plan->functions, f);
    return firth_add_step(
        c, block,
        (firth_step){
            .kind = FIRTH_STEP_CALL, .callee = f, .arguments = arguments, .task = step->task});
}

/* Small work never reaches OpenMP, whose regions cost even with one thread. Other work starts all
 * threads, since libgomp ends those that a team leaves out, and makes them anew for the next. */
static void add_launch(outliner *o, const firth_step *loop, firth_block *block) {
    firth_code *c = o->code;
    int pointers = 0;
    while (pointers < loop->body.count && loop->body.items[pointers]->kind == FIRTH_STEP_POINT)
        pointers++;
    firth_block shared = {0}, alone = {0};
    firth_step *launch = firth_add_step(c, &shared, *loop);
    launch->value = firth_most_threads(c);
    launch->body = firth_slice(loop->body, 0, pointers);
    add_call(o, loop, firth_slice(loop->body, pointers, loop->body.count), &launch->body);
    firth_step *serial = firth_add_step(c, &alone, *launch);
    serial->style.threads = false;
    serial->value = NULL;
    firth_add_if(c, block, firth_less(c, firth_index(c, 1), loop->value), shared, alone);
}

static void pass_up(firth_code *c, firth_node *status, firth_block *block) {
    firth_block leave = {0};
    firth_add_step(c, &leave, (firth_step){.kind = FIRTH_STEP_RETURN, .value = status});
    firth_add_if(c, block, firth_convert(c->pool, FIRTH_BOOL, status), leave, (firth_block){0});
}

static firth_node *new_status(firth_code *c) {
    return firth_value_of(c, firth_new_variable(c, "status", FIRTH_TEMPORARY, FIRTH_I32));
}

static void add_lone_task(outliner *o, const firth_step *task, firth_block *block) {
    firth_step *call = add_call(o, task, task->body, block);
    if (!call->callee->returns_status) return;
    call->target = new_status(o->code);
    pass_up(o->code, call->target, block);
}

/* Side by side, each task has one thread for its kernels. In turn, it has them all. */
static void add_streams(outliner *o, const firth_step *streams, firth_block *block) {
    firth_code *c = o->code;
    firth_node *status = new_status(c);
    firth_block together = {0}, in_turn = {0};
    firth_step *team = firth_add_step(c, &together, *streams);
    firth_node *needed = firth_hold(c, block, "team", streams->value);
    team->value = firth_most_threads(c);
    team->body = (firth_block){0};
    firth_rewriter alone = firth_new_rewriter(c);
    if (c->threads) firth_replace(&alone, c->threads->variable, firth_index(c, 1));
    FIRTH_EACH (task, streams->body) {
        firth_step *call = add_call(o, *task, (*task)->body, &in_turn);
        FIRTH_PUSH(c->arena, team->body, firth_rewrite_step(&alone, call));
        if (!call->callee->returns_status) continue;
        team->target = call->target = status;
        pass_up(c, status, &in_turn);
    }
    if (team->target) pass_up(c, status, &together);
    firth_add_if(c, block, firth_less(c, firth_index(c, 1), needed), together, in_turn);
}

static firth_block outline_block(outliner *o, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_GROUP) {
            add_call(o, step, step->body, &result);
        } else if (step->style.threads) {
            add_launch(o, step, &result);
        } else if (step->kind == FIRTH_STEP_STREAMS && o->plan->gpu) {
            firth_block in_turn = {0};
            firth_add_gpu_streams(o->code, step, &in_turn);
            firth_add_steps(o->code, &result, outline_block(o, in_turn));
        } else if (step->kind == FIRTH_STEP_STREAMS) {
            add_streams(o, step, &result);
        } else if (step->kind == FIRTH_STEP_TASK) {
            add_lone_task(o, step, &result);
        } else if (step->kind != FIRTH_STEP_DECLARE) {
            firth_step *copy = firth_add_step(o->code, &result, *step);
            copy->body = outline_block(o, step->body);
            copy->other = outline_block(o, step->other);
        }
    }
    return o->is_cut ? without_idle_pointers(o->code, result) : result;
}

/* A task finds for itself the arrays that never move, or it would take hundreds of parameters. */
static void point_in_tasks(firth_code *c, firth_block body) {
    firth_block all = firth_all_steps(c, body);
    firth_map places = {.arena = c->arena};
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        if (firth_is_fixed_pointer(step)) {
            firth_put(&places, step->variable, step);
        } else if (step->kind == FIRTH_STEP_TASK) {
            firth_variables named = firth_named_in(c, step->body);
            placements set = placements_in(c, step->body);
            firth_block steps = {0};
            FIRTH_EACH (array, named)
                if (firth_get(&places, *array) && !firth_get(&set.placed, *array))
                    FIRTH_PUSH(c->arena, steps, firth_get(&places, *array));
            firth_add_steps(c, &steps, step->body);
            step->body = steps;
        }
    }
}

firth_plan *firth_start_plan(firth_code *c) {
    firth_plan *plan = FIRTH_NEW(c->arena, firth_plan);
    *plan = (firth_plan){.code = c, .in_arena = {.arena = c->arena}};
    return plan;
}

void firth_finish_plan(firth_plan *plan, const char *prefix, firth_function entry) {
    firth_code *c = plan->code;
    firth_block body = firth_slice(c->checks, 0, c->checks.count);
    firth_add_steps(c, &body, firth_plan_storage(plan));
    if (entry.returns_status) firth_add_return(c, &body, 0);
    firth_rewriter r = firth_new_flattener(c, NULL);
    body = firth_rewrite_block(&r, body);
    bool is_cut = !plan->gpu && !entry.is_optimised && firth_cut_long_blocks(c, &body);
    if (!plan->gpu) point_in_tasks(c, body);

    outliner o = {plan, c, prefix, {.arena = c->arena}, is_cut};
    firth_count_mentions(c, body, &o.mentions, 1);
    entry.parameters = c->arguments;
    entry.outputs = c->outputs;
    entry.body = outline_block(&o, body);
    entry.effort = firth_effort_for(c, entry.body);
    FIRTH_PUSH(c->arena, plan->functions, firth_duplicate(c->arena, &entry, 1, sizeof entry));
}

firth_plan *firth_make_plan(firth_code *c, const char *prefix) {
    firth_plan *plan = firth_start_plan(c);
    firth_finish_plan(
        plan, prefix,
        (firth_function){firth_format(c->arena, "%s_run", prefix), .returns_status = true});
    return plan;
}

firth_plan *firth_make_kernel_plan(firth_code *c, firth_function entry) {
    firth_plan *plan = firth_start_plan(c);
    plan->workspace = firth_new_buffer(c, "workspace", FIRTH_U8, 1,
                                       FIRTH_ARGUMENTS(firth_index(c, FIRTH_UNKNOWN_EXTENT)));
    plan->workspace->may_coincide = true;
    firth_put(&plan->in_arena, plan->workspace, plan->workspace);
    firth_finish_plan(plan, entry.name, entry);
    if (plan->buffers.count)
        FIRTH_PUSH(c->arena, plan->functions.items[plan->functions.count - 1]->parameters,
                   plan->workspace);
    return plan;
}
