#include "plan/lives.h"

#include "ir/walk.h"

#include <string.h>

/* The steps of one FIRTH_STEP_STREAMS. */
typedef struct period {
    int first, last;
} period;

/* An array's uses among its tasks. Both are as in firth_task's `after`. */
typedef struct firth_task_uses {
    const period *streams;
    int first[FIRTH_MOST_STREAMS]; /* what every use follows */
    int last[FIRTH_MOST_STREAMS];  /* the last use on each stream */
} task_uses;

typedef struct finder {
    const firth_plan *plan;
    firth_code *code;
    firth_lives *lives;
    firth_map life_of, periods;
    int now;
} finder;

static firth_life *extend(finder *f, firth_variable *array, int first, int last) {
    firth_life *own = firth_get(&f->life_of, array);
    if (!own) {
        own = FIRTH_NEW(f->code->arena, firth_life);
        *own = (firth_life){.array = array, .first = first, .last = last};
        firth_put(&f->life_of, array, own);
        FIRTH_PUSH(f->code->arena, *f->lives, own);
    }
    if (first < own->first) own->first = first;
    if (last > own->last) own->last = last;
    return own;
}

static bool is_temporary_array(const finder *f, const firth_variable *variable) {
    return variable->rank && variable->role == FIRTH_TEMPORARY &&
           !firth_get(&f->plan->in_arena, variable);
}

static task_uses *uses_among(const firth_life *own, const period *streams) {
    for (int i = own->in_tasks.count - 1; i >= 0; i--)
        if (own->in_tasks.items[i].streams == streams) return &own->in_tasks.items[i];
    return NULL;
}

static void add_task_uses(firth_arena *arena, firth_life *own, const task_uses *more) {
    task_uses *known = uses_among(own, more->streams);
    if (!known) FIRTH_PUSH(arena, own->in_tasks, *more);
    for (int stream = 0; known && stream < FIRTH_MOST_STREAMS; stream++) {
        if (more->first[stream] < known->first[stream]) known->first[stream] = more->first[stream];
        if (more->last[stream] > known->last[stream]) known->last[stream] = more->last[stream];
    }
}

static void add_task(const finder *f, firth_life *own, const firth_step *streams,
                     const firth_task *task) {
    task_uses use = {.streams = firth_get(&f->periods, streams)};
    memcpy(use.first, task->after, sizeof use.first);
    use.last[task->stream] = task->after[task->stream];
    add_task_uses(f->code->arena, own, &use);
}

/* Arrays that swap pass their storage on under other names, so they never end. */
static void add_use(finder *f, firth_variable *array, const firth_scope *scope) {
    firth_life *own =
        array->ring ? extend(f, array, 0, INT32_MAX) : extend(f, array, f->now, f->now);
    own->last_use = f->now;
    for (; scope && scope->outer; scope = scope->outer)
        if (scope->step->task) add_task(f, own, scope->outer->step, scope->step->task);
}

/* An array that a loop does not declare may carry values around it. */
static void extend_over_loop(finder *f, firth_step *loop, int first) {
    firth_block one = firth_single(f->code, loop);
    firth_variables named = firth_named_in(f->code, one);
    firth_map declared = firth_set_of(f->code, firth_declared_in(f->code, one));
    FIRTH_EACH (array, named) {
        if (!is_temporary_array(f, *array)) continue;
        bool is_own = firth_get(&declared, *array);
        if (is_own && !loop->style.threads) continue;
        firth_life *own = extend(f, *array, first, f->now);
        if (is_own) own->launch = loop;
        if (!is_own && own->first == first) own->carried_until = f->now;
    }
}

static firth_block find_in(finder *f, const firth_scope *scope, firth_block block) {
    firth_code *c = f->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(c, &result, **each);
        int first = ++f->now;
        firth_nodes uses = firth_step_reads(c, step);
        FIRTH_PUSH(c->arena, uses, step->target);
        FIRTH_EACH (use, uses)
            if (*use && is_temporary_array(f, (*use)->variable))
                add_use(f, (*use)->variable, scope);
        if (step->style.threads) {
            firth_rewriter r = firth_new_rewriter(c);
            firth_rename_all(&r, firth_declared_in(c, step->body));
            step->body = firth_rewrite_block(&r, step->body);
        }
        period *streams = step->kind == FIRTH_STEP_STREAMS ? FIRTH_NEW(c->arena, period) : NULL;
        if (streams) firth_put(&f->periods, step, streams);
        step->other = find_in(f, &(firth_scope){scope, step, true}, step->other);
        step->body = find_in(f, &(firth_scope){scope, step, false}, step->body);
        if (streams) *streams = (period){first, f->now};
        if (step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE)
            extend_over_loop(f, step, first);
    }
    return result;
}

firth_block firth_find_lives(const firth_plan *plan, firth_lives *lives) {
    firth_map empty = {.arena = plan->code->arena};
    return find_in(&(finder){plan, plan->code, lives, empty, empty, 0}, NULL, plan->code->body);
}

/* Streams that lie wholly within the life cannot make it meet any more than its steps do. */
firth_life *firth_join_lives(firth_arena *arena, firth_lives lives) {
    firth_life *whole = FIRTH_NEW(arena, firth_life);
    whole->first = INT32_MAX;
    FIRTH_EACH (each, lives) {
        if ((*each)->first < whole->first) whole->first = (*each)->first;
        if ((*each)->last > whole->last) whole->last = (*each)->last;
    }
    FIRTH_EACH (each, lives)
        FIRTH_EACH (uses, (*each)->in_tasks)
            if (uses->streams->first < whole->first || uses->streams->last > whole->last)
                add_task_uses(arena, whole, uses);
    return whole;
}

static bool ends_before(const firth_life *a, const firth_life *b) {
    if (a->last >= b->first) return false;
    FIRTH_EACH (earlier, a->in_tasks) {
        const task_uses *later =
            earlier->streams->last < b->first ? NULL : uses_among(b, earlier->streams);
        for (int stream = 0; later && stream < FIRTH_MOST_STREAMS; stream++)
            if (earlier->last[stream] > later->first[stream]) return false;
    }
    return true;
}

bool firth_lives_meet(const firth_life *a, const firth_life *b) {
    return !ends_before(a, b) && !ends_before(b, a);
}
