/* Storage. Small arrays of fixed size stay on the stack. All others share one allocation, made
 * before any side effect, in which arrays that never live at the same time share a slot. */
#include "plan/plan.h"

#include "ir/walk.h"

enum { ALIGNMENT = 64, LARGEST_ON_STACK = 2048, STACK_BUDGET = 16384 };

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

typedef struct planner {
    firth_plan *plan;
    firth_code *code;
    FIRTH_LIST(life *) lives;
    firth_map life_of;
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

static bool is_temporary_array(const firth_variable *variable) {
    return variable->rank && variable->role == FIRTH_TEMPORARY;
}

/* An array that a loop does not declare may carry values around it. */
static void extend_over_loop(planner *p, firth_step *loop, int first) {
    firth_block one = firth_single(p->code, loop);
    firth_variables named = firth_named_in(p->code, one),
                    declared = firth_declared_in(p->code, one);
    FIRTH_EACH (array, named) {
        if (!is_temporary_array(*array)) continue;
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
            if (*use && is_temporary_array((*use)->variable))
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

static firth_node *size_of(firth_code *c, const firth_variable *array) {
    return firth_without_traps(
        c, firth_scale(c, firth_element_count(c, array), firth_type_size(array->type)));
}

static firth_node *is_sane(firth_code *c, const firth_variable *array) {
    firth_node *test = firth_truth(c, true),
               *bytes = firth_number(c->pool, FIRTH_F64, firth_type_size(array->type));
    for (int axis = 0; axis < array->rank; axis++) {
        firth_node *extent = firth_without_traps(c, array->extents[axis]);
        test = firth_both(c, test, firth_at_most(c, firth_index(c, 0), extent));
        bytes =
            firth_binary(c->pool, FIRTH_MULTIPLY, bytes, firth_convert(c->pool, FIRTH_F64, extent));
    }
    firth_node *limit = firth_constant(c->pool, FIRTH_F64, (firth_scalar){.f64 = largest_buffer});
    return firth_both(c, test, firth_binary(c->pool, FIRTH_LE, bytes, limit));
}

static bool is_free_for(const planner *p, int slot, const life *wanted) {
    FIRTH_EACH (buffer, p->plan->buffers) {
        const life *other = firth_get(&p->life_of, buffer->array);
        if (buffer->slot == slot && other->first <= wanted->last && wanted->first <= other->last)
            return false;
    }
    return true;
}

static void choose_buffers(planner *p, firth_block *block) {
    firth_code *c = p->code;
    int64_t on_stack = 0;
    FIRTH_EACH (each, p->lives) {
        const life *own = *each;
        if (!own->last_use) continue;
        firth_node *bytes = size_of(c, own->array), *is_fine = is_sane(c, own->array);
        int64_t fixed = bytes->op == FIRTH_CONSTANT && firth_is_constant(is_fine, true)
                            ? bytes->constant.integer
                            : 0;
        /* On the stack, an array lasts only as long as the block that holds its uses. */
        if (!own->array->ring && own->carried_until < own->last_use && fixed > 0 &&
            fixed <= LARGEST_ON_STACK && on_stack + fixed <= STACK_BUDGET) {
            on_stack += fixed;
            continue;
        }
        firth_add_check(c, block, is_fine);
        int slot = 0;
        while (!is_free_for(p, slot, own))
            slot++;
        bytes = firth_hold(c, block, firth_format(c->arena, "%s_bytes", own->array->name),
                           firth_round_up(c, bytes, ALIGNMENT));
        FIRTH_PUSH(c->arena, p->plan->buffers,
                   (firth_buffer){own->array, bytes, own->launch != NULL, slot});
        firth_put(&p->plan->in_arena, own->array, own->array);
    }
}

/* Where each slot starts, and after them where the last one ends. */
static firth_nodes lay_out(const planner *p, firth_block *block) {
    firth_code *c = p->code;
    firth_node *threads =
        firth_convert(c->pool, FIRTH_I64, firth_intrinsic(c, "max_threads", FIRTH_I32, 0, NULL));
    firth_nodes starts = {0};
    FIRTH_PUSH(c->arena, starts, firth_index(c, 0));
    for (int slot = 0;; slot++) {
        firth_node *size = NULL;
        FIRTH_EACH (buffer, p->plan->buffers) {
            if (buffer->slot != slot) continue;
            if (buffer->is_private) threads = firth_hold(c, block, "max_threads", threads);
            firth_node *own =
                buffer->is_private ? firth_times(c, threads, buffer->bytes) : buffer->bytes;
            size = size ? firth_greatest(c, size, own) : own;
        }
        if (!size) return starts;
        FIRTH_PUSH(c->arena, starts,
                   firth_hold(c, block, "offset", firth_plus(c, starts.items[slot], size)));
    }
}

static void add_pointer(firth_code *c, firth_block *block, firth_variable *array,
                        firth_node *address) {
    firth_add_step(c, block,
                   (firth_step){.kind = FIRTH_STEP_POINT, .variable = array, .value = address});
}

static void place(const planner *p, const firth_buffer *buffer, firth_variable *arena,
                  firth_node *start, firth_block *block) {
    firth_code *c = p->code;
    firth_step *launch =
        (firth_step *)((const life *)firth_get(&p->life_of, buffer->array))->launch;
    if (!launch) {
        add_pointer(c, block, buffer->array, firth_address(c, arena, start));
        return;
    }
    /* Without a team of its own, the number would be that of the host's thread. */
    firth_node *thread =
        firth_convert(c->pool, FIRTH_I64, firth_intrinsic(c, "thread_number", FIRTH_I32, 0, NULL));
    thread = firth_select(c->pool, firth_less(c, firth_index(c, 1), launch->value), thread,
                          firth_index(c, 0));
    firth_block body = {0};
    add_pointer(
        c, &body, buffer->array,
        firth_address(c, arena, firth_plus(c, start, firth_times(c, thread, buffer->bytes))));
    firth_add_steps(c, &body, launch->body);
    launch->body = body;
}

firth_block firth_plan_storage(firth_plan *plan) {
    firth_code *c = plan->code;
    planner p = {plan, c, .life_of = {.arena = c->arena}};
    firth_block body = find_lives(&p, c->body), block = {0};
    choose_buffers(&p, &block);
    if (!plan->buffers.count) return body;

    firth_nodes starts = lay_out(&p, &block);
    firth_node *total = starts.items[starts.count - 1];
    firth_variable *arena = firth_new_buffer(c, "arena", FIRTH_U8, 1, &total);
    arena->may_coincide = true;
    firth_put(&plan->in_arena, arena, arena);
    firth_node *address = firth_address(c, arena, NULL);
    add_pointer(c, &block, arena,
                firth_intrinsic(c, "allocate_scratch", FIRTH_VOID, 0, FIRTH_ARGUMENTS(total)));
    firth_add_check(
        c, &block,
        firth_not(c,
                  firth_intrinsic(c, "same", FIRTH_BOOL, 0,
                                  FIRTH_ARGUMENTS(address, firth_number(c->pool, FIRTH_I32, 0)))));
    FIRTH_EACH (buffer, plan->buffers)
        place(&p, buffer, arena, starts.items[buffer->slot], &block);
    firth_add_steps(c, &block, body);
    firth_add_step(c, &block,
                   (firth_step){.kind = FIRTH_STEP_EFFECT,
                                .value = firth_intrinsic(c, "free_scratch", FIRTH_VOID, 0,
                                                         FIRTH_ARGUMENTS(address))});
    return block;
}
