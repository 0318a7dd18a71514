/* A step waits for those that write what it uses, or use what it writes. It also waits for the
 * checks before it, since passes rely on what those have settled. The exception is a check on the
 * results of loops and branches alone: no pass sees through those, so only what comes from the same
 * ones can rely on it. */
#include "plan/order.h"

/* A bit for each loop or branch of the block, though several may share one. */
typedef uint64_t origins;

static const origins elsewhere = (origins)1 << 63;

/* What the steps so far have done with a variable. */
typedef struct history {
    int writer; /* the last, or -1 */
    firth_numbers readers;
    origins nearest; /* of its value, looking through kernels but not through loops or branches */
    origins all;
} history;

typedef struct effects {
    firth_variables reads, writes;
    bool is_check, is_barrier;
    origins nearest, all;
} effects;

typedef struct finder {
    const firth_ordering *ordering;
    firth_code *code;
    firth_map histories;
    firth_numbers *waits;
    effects *effects;
} finder;

/* Effects */

/* A kernel is given all its arrays by address, so its nest tells which it only reads. */
static void add_writes(firth_code *c, firth_step *step, firth_variables *writes) {
    firth_step alone = *step;
    alone.body = alone.other = (firth_block){0};
    firth_variables changed = firth_changed_in(c, firth_single(c, &alone)), named = {0}, set = {0};
    if (step->nest && changed.count) {
        firth_block nest = firth_single(c, (firth_step *)step->nest);
        named = firth_named_in(c, nest);
        set = firth_changed_in(c, nest);
    }
    FIRTH_EACH (variable, changed)
        if ((*variable)->role != FIRTH_INDEX &&
            (firth_is_among(set, *variable) || !firth_is_among(named, *variable)))
            FIRTH_PUSH(c->arena, *writes, *variable);
}

/* Subscripts are not flat yet, so they hide the extents that they will read. */
static void add_extents(firth_code *c, firth_variables *reads) {
    for (int i = 0, count = reads->count; i < count; i++) {
        firth_nodes loads = firth_extent_reads(c, reads->items[i]);
        FIRTH_EACH (load, loads)
            FIRTH_PUSH(c->arena, *reads, (*load)->variable);
    }
}

static bool gives_results(const finder *f, firth_block one, firth_variables writes) {
    firth_map inside = {.arena = f->code->arena};
    firth_count_mentions(f->code, one, &inside, 1);
    FIRTH_EACH (variable, writes)
        if ((*variable)->role == FIRTH_OUTPUT ||
            firth_tally(&inside, *variable) < firth_tally(&f->ordering->mentions, *variable))
            return true;
    return false;
}

static effects effects_of(const finder *f, firth_step *step) {
    firth_code *c = f->code;
    firth_block one = firth_single(c, step), all = firth_all_steps(c, one);
    effects e = {.reads = firth_named_in(c, one)};
    add_extents(c, &e.reads);
    FIRTH_EACH (inner, all) {
        add_writes(c, *inner, &e.writes);
        e.is_barrier |= (*inner)->external != NULL;
    }
    /* The checks inside a model's loop or branch guard nothing but its results. */
    e.is_check = firth_has_step(one, FIRTH_STEP_RETURN) &&
                 (f->ordering->repeats_loops || !gives_results(f, one, e.writes));
    return e;
}

/* Data */

static origins first_origin(const firth_variable *v) {
    bool is_weight = v->rank && v->role == FIRTH_DATA && firth_is_floating(v->type);
    return is_weight || v->role == FIRTH_INDEX ? 0 : elsewhere;
}

static history *history_of(finder *f, const firth_variable *variable) {
    history *h = firth_get(&f->histories, variable);
    if (!h) {
        h = FIRTH_NEW(f->code->arena, history);
        *h = (history){-1, .nearest = first_origin(variable)};
        firth_put(&f->histories, variable, h);
    }
    return h;
}

static void wait_for(const finder *f, int step, int earlier) {
    firth_numbers *waits = &f->waits[step];
    if (earlier < 0 || earlier == step ||
        (waits->count && waits->items[waits->count - 1] == earlier))
        return;
    FIRTH_PUSH(f->code->arena, *waits, earlier);
}

static void follow_data(finder *f, int at) {
    const effects *e = &f->effects[at];
    FIRTH_EACH (variable, e->reads) {
        history *h = history_of(f, *variable);
        wait_for(f, at, h->writer);
        FIRTH_PUSH(f->code->arena, h->readers, at);
    }
    FIRTH_EACH (variable, e->writes) {
        history *h = history_of(f, *variable);
        FIRTH_EACH (reader, h->readers)
            wait_for(f, at, *reader);
        h->readers.count = 0;
        h->writer = at;
    }
}

/* Checks */

static bool is_control(const firth_step *step) {
    return step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE ||
           (step->kind == FIRTH_STEP_IF && step->other.count);
}

/* Nothing is learnt about sizes from what a kernel makes of them, nor about the value that a step
 * replaces. */
static bool is_hidden(firth_code *c, firth_step *step, const effects *e,
                      const firth_variable *variable) {
    if (variable->rank) return false;
    if (step->nest) return variable->is_size || firth_is_among(e->writes, variable);
    if (step->kind != FIRTH_STEP_ASSIGN) return false;
    firth_nodes reads = firth_step_reads(c, step);
    FIRTH_EACH (read, reads)
        if ((*read)->variable == variable) return false;
    return variable == step->target->variable;
}

static void trace_origins(finder *f, firth_step *step, effects *e, int *controls) {
    FIRTH_EACH (variable, e->reads) {
        const history *h = history_of(f, *variable);
        if (!is_hidden(f->code, step, e, *variable)) e->nearest |= h->nearest;
        e->all |= h->all;
    }
    if (is_control(step) && !e->is_check) {
        e->nearest = (origins)1 << (*controls)++ % 63;
        e->all |= e->nearest;
    }
    FIRTH_EACH (variable, e->writes) {
        history *h = history_of(f, *variable);
        h->nearest = step->kind == FIRTH_STEP_DECLARE ? 0 : e->nearest ? e->nearest : elsewhere;
        h->all |= e->all;
    }
}

static bool is_static_declaration(firth_code *c, const firth_step *step) {
    if (step->kind != FIRTH_STEP_DECLARE) return false;
    const firth_variable *array = step->variable;
    for (int axis = 0; axis < array->rank; axis++)
        if (!firth_is_known_at_entry(c, array->extents[axis])) return false;
    return array->role == FIRTH_TEMPORARY && !array->ring;
}

static void follow_checks(finder *f, firth_block block) {
    firth_numbers narrow = {0};
    for (int at = 0, barrier = -1, fence = 0; at < block.count; at++) {
        const effects *e = &f->effects[at];
        if (is_static_declaration(f->code, block.items[at])) continue;
        wait_for(f, at, barrier);
        /* An array that is written in pieces is guarded whole. */
        origins all = e->all;
        FIRTH_EACH (variable, e->writes)
            all |= history_of(f, *variable)->all;
        FIRTH_EACH (check, narrow)
            if (f->effects[*check].nearest & all) wait_for(f, at, *check);
        for (; e->is_barrier && fence < at; fence++)
            wait_for(f, at, fence);
        bool is_narrow = e->nearest && !(e->nearest & elsewhere) && !f->ordering->repeats_loops;
        if (e->is_barrier || (e->is_check && !is_narrow))
            barrier = at;
        else if (e->is_check)
            FIRTH_PUSH(f->code->arena, narrow, at);
    }
}

firth_numbers *firth_find_order(const firth_ordering *ordering, firth_block block) {
    firth_arena *arena = ordering->code->arena;
    finder f = {ordering,
                ordering->code,
                {.arena = arena},
                FIRTH_NEW_ARRAY(arena, firth_numbers, block.count),
                FIRTH_NEW_ARRAY(arena, effects, block.count)};
    for (int at = 0, controls = 0; at < block.count; at++) {
        f.effects[at] = effects_of(&f, block.items[at]);
        follow_data(&f, at);
        trace_origins(&f, block.items[at], &f.effects[at], &controls);
    }
    follow_checks(&f, block);
    return f.waits;
}
