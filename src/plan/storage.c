/* Storage. Small arrays of fixed size stay on the stack. All others share one allocation, made
 * before any side effect, in which arrays that never live at the same time share a slot. */
#include "plan/plan.h"

#include "maps/box.h"

enum { ALIGNMENT = 64, LARGEST_ON_STACK = 2048, STACK_BUDGET = 16384 };

/* Arrays that are a multiple of 4 KB apart contend for the same sets of the first cache. */
enum { STAGGER = 21 * ALIGNMENT, LEAST_STAGGERED = 1 << 17 };

/* In bytes. No machine has more, and sums of such sizes do not overflow. */
static const double largest_buffer = 0x1p48;

/* The steps, counted in order, during which an array holds something. */
typedef struct life {
    firth_variable *array;
    int first, last;
    const firth_step *launch; /* whose threads each have their own, or NULL */
    int last_use;             /* 0 if there is none */
    int carried_until; /* the end of the outermost loop around its first use that does not declare
                          it */
} life;

/* A stretch of the arena, for arrays that come one after another. */
typedef struct slot {
    int free_from;
    int64_t typical_size;
    firth_nodes sizes;
} slot;

typedef struct planner {
    firth_plan *plan;
    firth_code *code;
    FIRTH_LIST(life *) lives;
    firth_map life_of;
    FIRTH_LIST(slot) slots;
    firth_map held; /* sizes, to the scalars that hold them */
    firth_node *threads;
    int now;
} planner;

static life *extend(planner *p, firth_variable *array, int first, int last) {
    life *own = firth_get(&p->life_of, array);
    if (!own) {
        own = FIRTH_NEW(p->code->arena, life);
        *own = (life){.array = array, .first = first, .last = last};
        firth_put(&p->life_of, array, own);
        FIRTH_PUSH(p->code->arena, p->lives, own);
    }
    if (first < own->first) own->first = first;
    if (last > own->last) own->last = last;
    return own;
}

static bool is_temporary_array(const planner *p, const firth_variable *variable) {
    return variable->rank && variable->role == FIRTH_TEMPORARY &&
           !firth_get(&p->plan->in_arena, variable);
}

/* An array that a loop does not declare may carry values around it. */
static void extend_over_loop(planner *p, firth_step *loop, int first) {
    firth_block one = firth_single(p->code, loop);
    firth_variables named = firth_named_in(p->code, one),
                    declared = firth_declared_in(p->code, one);
    FIRTH_EACH (array, named) {
        if (!is_temporary_array(p, *array)) continue;
        bool is_own = firth_is_among(declared, *array);
        if (is_own && !loop->style.threads) continue;
        life *own = extend(p, *array, first, p->now);
        if (is_own) own->launch = loop;
        if (!is_own && own->first == first) own->carried_until = p->now;
    }
}

/* Returns a copy in which each launch has its own names for the arrays that it declares. */
static firth_block find_lives(planner *p, firth_block block) {
    firth_code *c = p->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(c, &result, **each);
        int first = ++p->now;
        firth_nodes uses = firth_step_reads(c, step);
        FIRTH_PUSH(c->arena, uses, step->target);
        FIRTH_EACH (use, uses)
            if (*use && is_temporary_array(p, (*use)->variable))
                extend(p, (*use)->variable, (*use)->variable->ring ? 0 : first,
                       (*use)->variable->ring ? INT32_MAX : first)
                    ->last_use = first;
        if (step->style.threads) {
            firth_rewriter r = firth_new_rewriter(c);
            firth_rename_all(&r, firth_declared_in(c, step->body));
            step->body = firth_rewrite_block(&r, step->body);
        }
        step->other = find_lives(p, step->other);
        step->body = find_lives(p, step->body);
        if (step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE)
            extend_over_loop(p, step, first);
    }
    return result;
}

firth_node *firth_has_sane_size(firth_code *c, const firth_variable *array, bool may_be_negative) {
    firth_node *test = firth_truth(c, true),
               *bytes = firth_number(c->pool, FIRTH_F64, firth_type_size(array->type));
    for (int axis = 0; axis < array->rank; axis++) {
        firth_node *extent = firth_without_traps(c, array->extents[axis]);
        if (!may_be_negative)
            test = firth_both(c, test, firth_at_most(c, firth_index(c, 0), extent));
        bytes =
            firth_binary(c->pool, FIRTH_MULTIPLY, bytes, firth_convert(c->pool, FIRTH_F64, extent));
    }
    firth_node *limit = firth_constant(c->pool, FIRTH_F64, (firth_scalar){.f64 = largest_buffer});
    if (may_be_negative)
        test = firth_binary(c->pool, FIRTH_LE, firth_unary(c->pool, FIRTH_NEGATE, limit), bytes);
    return firth_both(c, test, firth_binary(c->pool, FIRTH_LE, bytes, limit));
}

/* The free slot that is nearest in size; one that is too small would have to grow. */
static int choose_slot(planner *p, const life *own, int64_t size) {
    int best = p->slots.count;
    int64_t least_misfit = INT64_MAX;
    for (int i = 0; i < p->slots.count; i++) {
        const slot *candidate = &p->slots.items[i];
        int64_t misfit = candidate->typical_size < size ? 2 * (size - candidate->typical_size)
                                                        : candidate->typical_size - size;
        if (candidate->free_from > own->first || misfit >= least_misfit) continue;
        best = i;
        least_misfit = misfit;
    }
    if (best == p->slots.count) FIRTH_PUSH(p->code->arena, p->slots, (slot){0});
    slot *chosen = &p->slots.items[best];
    chosen->free_from = own->last < INT32_MAX ? own->last + 1 : own->last;
    if (size > chosen->typical_size) chosen->typical_size = size;
    return best;
}

/* With a lent arena, a negative size is left for the code's own checks to report. */
static void add_buffer(planner *p, const life *own, firth_node *bytes, firth_node *is_fine,
                       firth_block *block) {
    firth_code *c = p->code;
    firth_plan *plan = p->plan;
    if (plan->workspace && !firth_is_non_negative(c, (firth_block){0}, bytes))
        bytes = firth_greatest(c, bytes, firth_index(c, 0));
    int at = choose_slot(p, own, firth_typical(bytes) % (int64_t)largest_buffer);
    if (!firth_get(&p->held, is_fine)) {
        firth_put(&p->held, is_fine, is_fine);
        plan->is_sane = firth_both(c, plan->is_sane, is_fine);
        if (!plan->workspace) firth_add_check(c, block, is_fine);
    }
    firth_node *held = firth_get(&p->held, bytes);
    if (!held)
        held = firth_hold(c, block, firth_format(c->arena, "%s_bytes", own->array->name),
                          firth_round_up(c, bytes, ALIGNMENT));
    firth_put(&p->held, bytes, held);
    FIRTH_PUSH(c->arena, plan->buffers, (firth_buffer){own->array, held, own->launch != NULL, at});
    firth_put(&plan->in_arena, own->array, own->array);

    if (own->launch && !p->threads)
        p->threads = firth_hold(c, block, "max_threads", firth_most_threads(c));
    firth_node *size = own->launch ? firth_times(c, p->threads, held) : held;
    FIRTH_EACH (known, p->slots.items[at].sizes)
        if (*known == size) return;
    FIRTH_PUSH(c->arena, p->slots.items[at].sizes, size);
}

static void choose_buffers(planner *p, firth_block *block) {
    firth_code *c = p->code;
    int64_t on_stack = 0;
    FIRTH_EACH (each, p->lives) {
        const life *own = *each;
        if (!own->last_use) continue;
        const firth_variable *array = own->array;
        firth_node *bytes = firth_without_traps(
            c, firth_scale(c, firth_element_count(c, array), firth_type_size(array->type)));
        firth_node *is_fine = firth_has_sane_size(c, array, p->plan->workspace != NULL);
        int64_t fixed = bytes->op == FIRTH_CONSTANT && firth_is_constant(is_fine, true)
                            ? bytes->constant.integer
                            : 0;
        /* On the stack, an array lasts only as long as the block that holds its uses. */
        if (!array->ring && own->carried_until < own->last_use && fixed > 0 &&
            fixed <= LARGEST_ON_STACK && on_stack + fixed <= STACK_BUDGET)
            on_stack += fixed;
        else
            add_buffer(p, own, bytes, is_fine, block);
    }
}

/* Where each slot starts, and after them where the last one ends. */
static firth_nodes lay_out(const planner *p, firth_block *block) {
    firth_code *c = p->code;
    firth_nodes starts = {0};
    FIRTH_PUSH(c->arena, starts, firth_index(c, 0));
    FIRTH_EACH (each, p->slots) {
        firth_node *size = NULL;
        FIRTH_EACH (own, each->sizes)
            size = size ? firth_greatest(c, size, *own) : *own;
        if (each->typical_size >= LEAST_STAGGERED) size = firth_offset(c, size, STAGGER);
        FIRTH_PUSH(
            c->arena, starts,
            firth_hold(c, block, "offset", firth_plus(c, starts.items[starts.count - 1], size)));
    }
    return starts;
}

firth_step *firth_add_pointer(firth_code *c, firth_block *block, firth_variable *array,
                              firth_node *address) {
    return firth_add_step(
        c, block, (firth_step){.kind = FIRTH_STEP_POINT, .variable = array, .value = address});
}

void firth_check_pointer(firth_code *c, firth_block *block, firth_variable *array) {
    firth_node *null = firth_number(c->pool, FIRTH_I32, 0);
    firth_add_check(
        c, block,
        firth_not(c, firth_intrinsic(c, "same", FIRTH_BOOL, 0,
                                     FIRTH_ARGUMENTS(firth_address(c, array, NULL), null))));
}

static void place(const planner *p, const firth_buffer *buffer, firth_variable *arena,
                  firth_node *start, firth_block *block) {
    firth_code *c = p->code;
    firth_step *launch =
        (firth_step *)((const life *)firth_get(&p->life_of, buffer->array))->launch;
    if (!launch) {
        firth_add_pointer(c, block, buffer->array, firth_address(c, arena, start));
        return;
    }
    /* Without a team of its own, the number would be that of the host's thread. */
    firth_node *thread =
        firth_convert(c->pool, FIRTH_I64, firth_intrinsic(c, "thread_number", FIRTH_I32, 0, NULL));
    thread = firth_select(c->pool, firth_less(c, firth_index(c, 1), launch->value), thread,
                          firth_index(c, 0));
    firth_block body = {0};
    firth_add_pointer(
        c, &body, buffer->array,
        firth_address(c, arena, firth_plus(c, start, firth_times(c, thread, buffer->bytes))));
    firth_add_steps(c, &body, launch->body);
    launch->body = body;
}

/* Short lives for the pointers spare the C compiler much work in a long function. */
static void point_at_declarations(firth_code *c, firth_block body, firth_block *pointers) {
    firth_map places = {.arena = c->arena};
    FIRTH_EACH (step, *pointers)
        if (!(*step)->variable->ring) firth_put(&places, (*step)->variable, *step);
    firth_block all = firth_all_steps(c, body), early = {0};
    FIRTH_EACH (step, all) {
        const firth_step *pointer =
            (*step)->kind == FIRTH_STEP_DECLARE ? firth_get(&places, (*step)->variable) : NULL;
        if (pointer) **step = *pointer;
    }
    FIRTH_EACH (step, *pointers)
        if ((*step)->variable->ring) FIRTH_PUSH(c->arena, early, *step);
    *pointers = early;
}

/* The value, without the scalars that the steps set. */
static firth_node *written_out(firth_code *c, firth_block steps, firth_node *value) {
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (step, steps)
        firth_replace(&r, (*step)->target->variable, firth_rewrite(&r, (*step)->value));
    return firth_rewrite(&r, value);
}

static firth_variable *add_arena(const planner *p, firth_node *total, firth_block *block) {
    firth_code *c = p->code;
    firth_variable *arena = firth_new_buffer(c, "arena", FIRTH_U8, 1, &total);
    arena->may_coincide = true;
    firth_put(&p->plan->in_arena, arena, arena);
    firth_add_pointer(
        c, block, arena,
        firth_intrinsic(c, "allocate_scratch", FIRTH_VOID, 0, FIRTH_ARGUMENTS(total)));
    firth_check_pointer(c, block, arena);
    return arena;
}

firth_block firth_plan_storage(firth_plan *plan) {
    firth_code *c = plan->code;
    planner p = {plan, c, .life_of = {.arena = c->arena}, .held = {.arena = c->arena}};
    firth_block body = find_lives(&p, c->body), block = {0}, pointers = {0};
    plan->bytes = firth_index(c, 0);
    plan->is_sane = firth_truth(c, true);
    choose_buffers(&p, &block);
    if (!plan->buffers.count) return body;

    firth_nodes starts = lay_out(&p, &block);
    firth_node *total = starts.items[starts.count - 1];
    if (plan->workspace) plan->bytes = written_out(c, block, total);
    firth_variable *arena = plan->workspace ? plan->workspace : add_arena(&p, total, &block);
    FIRTH_EACH (buffer, plan->buffers)
        place(&p, buffer, arena, starts.items[buffer->slot], &pointers);
    if (plan->points_late) point_at_declarations(c, body, &pointers);
    firth_add_steps(c, &block, pointers);
    firth_add_steps(c, &block, body);
    if (plan->workspace) return block;
    firth_node *release = firth_intrinsic(c, "free_scratch", FIRTH_VOID, 0,
                                          FIRTH_ARGUMENTS(firth_address(c, arena, NULL)));
    firth_add_step(c, &block, (firth_step){.kind = FIRTH_STEP_EFFECT, .value = release});
    return block;
}
