#include "plan/lives.h"

#include "ir/walk.h"

#include <string.h>

typedef struct finder {
    const firth_plan *plan;
    firth_code *code;
    firth_lives *lives;
    firth_map life_of;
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

static firth_span *find_span(const firth_life *own, const firth_step *streams) {
    FIRTH_EACH (span, own->spans)
        if (span->streams == streams) return span;
    return NULL;
}

static void add_task(const finder *f, firth_life *own, const firth_step *streams,
                     const firth_task *task) {
    if (!find_span(own, streams)) {
        firth_span fresh = {.streams = streams};
        memcpy(fresh.first, task->after, sizeof fresh.first);
        FIRTH_PUSH(f->code->arena, own->spans, fresh);
    }
    firth_span *span = find_span(own, streams);
    span->last[task->stream] = task->after[task->stream];
    for (int stream = 0; stream < FIRTH_MOST_STREAMS; stream++)
        if (task->after[stream] < span->first[stream]) span->first[stream] = task->after[stream];
}

/* Arrays that swap pass their storage on under other names, so they never end. */
static void add_use(finder *f, firth_variable *array, const firth_scope *scope) {
    firth_life *own =
        array->ring ? extend(f, array, 0, INT32_MAX) : extend(f, array, f->now, f->now);
    own->last_use = f->now;
    for (; scope; scope = scope->outer)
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
        step->other = find_in(f, &(firth_scope){scope, step, true}, step->other);
        step->body = find_in(f, &(firth_scope){scope, step, false}, step->body);
        if (step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE)
            extend_over_loop(f, step, first);
    }
    return result;
}

firth_block firth_find_lives(const firth_plan *plan, firth_lives *lives) {
    finder f = {plan, plan->code, lives, {.arena = plan->code->arena}, 0};
    return find_in(&f, NULL, plan->code->body);
}

static bool ends_before(const firth_life *a, const firth_life *b) {
    if (a->last >= b->first) return false;
    FIRTH_EACH (earlier, a->spans) {
        const firth_span *later = find_span(b, earlier->streams);
        for (int stream = 0; later && stream < FIRTH_MOST_STREAMS; stream++)
            if (earlier->last[stream] > later->first[stream]) return false;
    }
    return true;
}

bool firth_lives_meet(const firth_life *a, const firth_life *b) {
    return !ends_before(a, b) && !ends_before(b, a);
}
