/* Storage. Small arrays of fixed size stay on the stack. All others share one allocation, made
 * before any side effect, in which arrays that never live at the same time share memory. A
 * GPU's arrays have such an arena of their own. */
#include "maps/box.h"
#include "plan/gpu/gpu.h"
#include "plan/packing.h"

enum { ALIGNMENT = 64, LARGEST_ON_STACK = 2048, STACK_BUDGET = 16384 };

/* Arrays that are a multiple of 4 KB apart contend for the same sets of the first cache. */
enum { STAGGER = 21 * ALIGNMENT, LEAST_STAGGERED = 1 << 17 };

/* In bytes. No machine has more, and sums of such sizes do not overflow. */
static const double largest_buffer = 0x1p48;
static const int64_t largest_typical = (int64_t)1 << 40;

typedef struct planner {
    firth_plan *plan;
    firth_code *code;
    firth_space space;
    int first_buffer;
    firth_parcels parcels; /* one for each of the plan's buffers from that on */
    firth_map held;        /* sizes, to the scalars that hold them */
    firth_node *threads;
} planner;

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
    firth_node *limit = firth_floating(c->pool, FIRTH_F64, largest_buffer);
    if (may_be_negative)
        test = firth_binary(c->pool, FIRTH_LE, firth_unary(c->pool, FIRTH_NEGATE, limit), bytes);
    return firth_both(c, test, firth_binary(c->pool, FIRTH_LE, bytes, limit));
}

/* With a lent arena, a negative size is left for the code's own checks to report. */
static void add_buffer(planner *p, firth_life *own, firth_node *bytes, firth_node *is_fine,
                       firth_block *block) {
    firth_code *c = p->code;
    firth_plan *plan = p->plan;
    if (plan->workspace && !firth_is_non_negative(c, (firth_block){0}, bytes))
        bytes = firth_greatest(c, bytes, firth_index(c, 0));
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
    FIRTH_PUSH(c->arena, plan->buffers,
               (firth_buffer){own->array, held, .is_private = own->launch != NULL});
    firth_put(&plan->in_arena, own->array, own->array);

    if (own->launch && !p->threads)
        p->threads = firth_hold(c, block, "max_threads", firth_most_threads(c));
    firth_node *size = own->launch ? firth_times(c, p->threads, held) : held;
    int64_t typical = firth_typical(firth_round_up(c, bytes, ALIGNMENT));
    typical = typical < ALIGNMENT         ? ALIGNMENT
              : typical < largest_typical ? typical
                                          : largest_typical;
    int stagger = typical >= LEAST_STAGGERED ? STAGGER : 0;
    FIRTH_PUSH(c->arena, p->parcels,
               (firth_parcel){own, firth_offset(c, size, stagger), .typical = typical + stagger});
}

static void choose_buffers(planner *p, firth_lives lives, firth_block *block) {
    firth_code *c = p->code;
    int64_t on_stack = 0;
    FIRTH_EACH (each, lives) {
        firth_life *own = *each;
        if (!own->last_use || own->array->space != p->space) continue;
        const firth_variable *array = own->array;
        firth_node *bytes = firth_without_traps(c, firth_bytes_in(c, array));
        firth_node *is_fine = firth_has_sane_size(c, array, p->plan->workspace != NULL);
        int64_t fixed = bytes->op == FIRTH_CONSTANT && firth_is_constant(is_fine, true)
                            ? bytes->constant.integer
                            : 0;
        /* On the stack, an array lasts only as long as the block that holds its uses. */
        if (p->space == FIRTH_ON_HOST && !array->ring && own->carried_until < own->last_use &&
            fixed > 0 && fixed <= LARGEST_ON_STACK && on_stack + fixed <= STACK_BUDGET)
            on_stack += fixed;
        else
            add_buffer(p, own, bytes, is_fine, block);
    }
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

void firth_move_array(firth_plan *plan, firth_block *start, firth_variable *array,
                      firth_node *address, firth_block *block) {
    firth_code *c = plan->code;
    if (!firth_get(&plan->in_arena, array))
        firth_add_pointer(c, start, array, firth_number(c->pool, FIRTH_I32, 0));
    firth_put(&plan->in_arena, array, array);
    firth_add_pointer(c, block, array, address)->target = firth_address(c, array, NULL);
}

void firth_add_reserving(firth_plan *plan, firth_block *start, firth_variable *array,
                         firth_variable *context, firth_block *block) {
    firth_code *c = plan->code;
    firth_node *old = firth_address(c, array, NULL), *bytes = firth_bytes_in(c, array);
    firth_add_check(c, block, firth_has_sane_size(c, array, false));
    firth_move_array(
        plan, start, array,
        array->space == FIRTH_ON_DEVICE
            ? firth_intrinsic(c, "gpu_reserve", FIRTH_VOID, 0, FIRTH_ARGUMENTS(old, bytes))
            : firth_intrinsic(c, "reserve", FIRTH_VOID, 0,
                              FIRTH_ARGUMENTS(firth_address(c, context, NULL), old, bytes)),
        block);
    firth_check_pointer(c, block, array);
}

static void place(firth_code *c, firth_buffer *buffer, const firth_parcel *parcel,
                  firth_variable *arena, firth_block *block) {
    firth_step *launch = parcel->life->launch;
    firth_node *start = parcel->start;
    buffer->typical_start = parcel->typical_start;
    buffer->typical_end = parcel->typical_start + parcel->typical;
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
    arena->space = p->space;
    firth_put(&p->plan->in_arena, arena, arena);
    const char *allocate = p->plan->runs_once ? "allocate_scratch" : "borrow_scratch";
    firth_add_pointer(c, block, arena,
                      p->space == FIRTH_ON_DEVICE
                          ? firth_intrinsic(c, "gpu_reserve", FIRTH_VOID, 0,
                                            FIRTH_ARGUMENTS(firth_index(c, 0), total))
                          : firth_intrinsic(c, allocate, FIRTH_VOID, 0, FIRTH_ARGUMENTS(total)));
    firth_check_pointer(c, block, arena);
    return arena;
}

static firth_block before_returns(firth_code *c, firth_block block, firth_step last) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_RETURN) firth_add_step(c, &result, last);
        firth_step *step = firth_add_step(c, &result, **each);
        step->body = before_returns(c, step->body, last);
        step->other = before_returns(c, step->other, last);
    }
    return result;
}

static firth_block plan_arena(firth_plan *plan, firth_space space, firth_lives lives,
                              firth_block body) {
    firth_code *c = plan->code;
    planner p = {plan, c, space, plan->buffers.count, .held = {.arena = c->arena}};
    firth_block block = {0}, pointers = {0};
    choose_buffers(&p, lives, &block);
    if (!p.parcels.count) return body;

    firth_node *total = firth_pack(c, p.parcels, &block);
    bool is_lent = plan->workspace && space == FIRTH_ON_HOST;
    plan->typical_peak[space] = firth_peak_of(c->arena, p.parcels);
    if (is_lent) plan->bytes = written_out(c, block, total);
    firth_variable *arena = is_lent ? plan->workspace : add_arena(&p, total, &block);
    for (int i = 0; i < p.parcels.count; i++)
        place(c, &plan->buffers.items[p.first_buffer + i], &p.parcels.items[i], arena, &pointers);
    if (plan->points_late) point_at_declarations(c, body, &pointers);
    firth_add_steps(c, &block, pointers);
    if (is_lent || space == FIRTH_ON_DEVICE) {
        firth_add_steps(c, &block, body);
        return block;
    }
    firth_step release = {
        .kind = FIRTH_STEP_EFFECT,
        .value = firth_intrinsic(c, plan->runs_once ? "free_scratch" : "return_scratch", FIRTH_VOID,
                                 0, FIRTH_ARGUMENTS(firth_address(c, arena, NULL)))};
    firth_add_steps(c, &block, before_returns(c, body, release));
    firth_add_step(c, &block, release);
    return block;
}

firth_block firth_plan_storage(firth_plan *plan) {
    firth_lives lives = {0};
    firth_block body = firth_find_lives(plan, &lives);
    plan->bytes = firth_index(plan->code, 0);
    plan->is_sane = firth_truth(plan->code, true);
    return plan_arena(plan, FIRTH_ON_HOST, lives, plan_arena(plan, FIRTH_ON_DEVICE, lives, body));
}
