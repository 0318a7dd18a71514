/* A C compiler takes more than linear time over one function, so a block with very many kernels
 * becomes a row of tasks, which run in turn. */
#include "plan/cutting.h"

#include "ir/walk.h"

enum { MOST_UNCUT = 400, KERNELS_OF_A_TASK = 100 };

typedef struct cutter {
    firth_code *code;
    firth_block done, open;
    int kernels;       /* in the open steps */
    firth_map changed; /* by them */
} cutter;

/* Calls and loops. What is inside a group or a task is in a function of its own. */
static int count_kernels(firth_block block) {
    int count = 0;
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        switch (step->kind) {
        case FIRTH_STEP_CALL:
        case FIRTH_STEP_EFFECT:
        case FIRTH_STEP_GROUP:
        case FIRTH_STEP_TASK: count++; break;
        case FIRTH_STEP_POINT: count += step->target != NULL; break; /* which allocates */
        default:
            count += (step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE) +
                     count_kernels(step->body) + count_kernels(step->other);
        }
    }
    return count;
}

/* A task cannot end its caller, except with a fault. */
static bool may_finish(firth_block block) {
    FIRTH_EACH (step, block)
        if (((*step)->kind == FIRTH_STEP_RETURN && firth_is_constant((*step)->value, 0)) ||
            may_finish((*step)->body) || may_finish((*step)->other))
            return true;
    return false;
}

static void close_task(cutter *k) {
    static const firth_task in_turn = {0};
    if (k->kernels)
        firth_add_step(k->code, &k->done,
                       (firth_step){.kind = FIRTH_STEP_TASK, .body = k->open, .task = &in_turn});
    else
        firth_add_steps(k->code, &k->done, k->open);
    *k = (cutter){k->code, k->done, .changed = {.arena = k->code->arena}};
}

static bool reads_changed(const cutter *k, const firth_step *step) {
    firth_nodes reads = firth_step_reads(k->code, step);
    FIRTH_EACH (read, reads)
        if (firth_get(&k->changed, (*read)->variable)) return true;
    return false;
}

/* A new pointer stays outside the tasks, since later steps may need it. */
static void add_to_task(cutter *k, firth_step *step) {
    firth_code *c = k->code;
    firth_block one = firth_single(c, step);
    bool is_new_pointer = step->kind == FIRTH_STEP_POINT && !step->target;
    if (is_new_pointer || may_finish(one)) {
        if (!is_new_pointer || !firth_is_fixed_pointer(step) || reads_changed(k, step))
            close_task(k);
        FIRTH_PUSH(c->arena, k->done, step);
        return;
    }
    int kernels = count_kernels(one);
    if (kernels && (!k->kernels || k->kernels + kernels > KERNELS_OF_A_TASK)) close_task(k);
    FIRTH_PUSH(c->arena, k->open, step);
    k->kernels += kernels;
    firth_variables changed = firth_changed_in(c, one);
    FIRTH_EACH (variable, changed)
        if (!(*variable)->rank) firth_put(&k->changed, *variable, step);
}

bool firth_is_fixed_pointer(const firth_step *step) {
    if (step->kind != FIRTH_STEP_POINT || step->variable->ring) return false;
    firth_role role = step->variable->role;
    return step->value->op == FIRTH_ADDRESS || role == FIRTH_ARGUMENT || role == FIRTH_DATA;
}

bool firth_cut_long_blocks(firth_code *c, firth_block *block) {
    bool has_cut = false;
    FIRTH_EACH (each, *block) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_GROUP || step->style.threads) continue;
        has_cut |= firth_cut_long_blocks(c, &step->body);
        has_cut |= firth_cut_long_blocks(c, &step->other);
    }
    if (count_kernels(*block) <= MOST_UNCUT || block->items[0]->kind == FIRTH_STEP_TASK)
        return has_cut;
    cutter k = {c, .changed = {.arena = c->arena}};
    FIRTH_EACH (step, *block)
        add_to_task(&k, *step);
    close_task(&k);
    *block = k.done;
    return true;
}
