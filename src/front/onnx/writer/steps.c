/* Scalars, loops and branches. */
#include "front/onnx/writer/facts.h"

typedef struct firth_opened {
    struct firth_opened *outer;
    firth_block *outer_block;
    firth_step step;
    int history;
} opened;

static firth_step *add_step(firth_writer *w, firth_step model) {
    model.location = w->location;
    return firth_add_step(w->code, w->block, model);
}

firth_node *firth_let(firth_writer *w, firth_node *value) {
    firth_variable *scalar = firth_new_variable(w->code, "v", FIRTH_TEMPORARY, value->type);
    firth_node *target = firth_value_of(w->code, scalar);
    firth_set(w, target, value);
    return target;
}

void firth_set(firth_writer *w, firth_node *target, firth_node *value) {
    add_step(w, (firth_step){FIRTH_STEP_ASSIGN, .target = target, .value = value});
}

void firth_accumulate(firth_writer *w, firth_combiner combiner, firth_node *total,
                      firth_node *term) {
    firth_set(w, total, firth_combine(w->code, combiner, total, term));
}

static void open_step(firth_writer *w, firth_step step) {
    opened *inner = FIRTH_NEW(w->arena, opened);
    *inner = (opened){w->opened, w->block, step, w->facts->history.count};
    inner->step.location = w->location;
    w->opened = inner;
    w->block = &inner->step.body;
}

firth_node *firth_begin_range(firth_writer *w, firth_node *begin, firth_node *end) {
    firth_variable *index = firth_new_variable(w->code, "i", FIRTH_INDEX, FIRTH_I64);
    index->typical = firth_typical(begin) / 2 + firth_typical(end) / 2;
    open_step(w, (firth_step){FIRTH_STEP_FOR, .variable = index, .begin = begin, .end = end,
                              .stride = 1});
    return firth_value_of(w->code, index);
}

firth_node *firth_begin_for(firth_writer *w, firth_node *count) {
    return firth_begin_range(w, firth_index(w->code, 0), count);
}

static void learn_count(firth_writer *w, firth_node *count) {
    firth_learn(w, firth_at_most(w->code, firth_index(w->code, 0), count));
    firth_learn(w, firth_less(w->code, count, firth_index(w->code, FIRTH_MOST_ELEMENTS)));
}

firth_node *firth_let_count(firth_writer *w, firth_node *value) {
    firth_node *count = firth_let(w, value);
    count->variable->is_size = true;
    count->variable->typical = firth_typical(value);
    firth_settle(w, count->variable);
    learn_count(w, count);
    return count;
}

void firth_learn_index(firth_writer *w) {
    const firth_step *loop = w->opened ? &w->opened->step : NULL;
    if (!loop || loop->kind != FIRTH_STEP_FOR || !firth_is_constant(loop->begin, 0)) return;
    firth_node *index = firth_value_of(w->code, loop->variable);
    learn_count(w, index);
    firth_learn(w, firth_less(w->code, index, loop->end));
}

void firth_begin_while(firth_writer *w, firth_node *test) {
    open_step(w, (firth_step){FIRTH_STEP_WHILE, .value = test});
}

void firth_begin_when(firth_writer *w, firth_node *test) {
    open_step(w, (firth_step){FIRTH_STEP_IF, .value = test});
}

void firth_begin_otherwise(firth_writer *w) {
    firth_forget(w, w->opened->history);
    w->block = &w->opened->step.other;
}

void firth_end(firth_writer *w) {
    const opened *inner = w->opened;
    const firth_step *step = &inner->step;
    firth_forget(w, inner->history);
    w->opened = inner->outer;
    w->block = inner->outer_block;
    if (step->kind != FIRTH_STEP_IF) {
        firth_add_step(w->code, w->block, *step);
        return;
    }
    int before = w->block->count;
    firth_add_if(w->code, w->block, step->value, step->body, step->other);
    if (step->value->op != FIRTH_CONSTANT && w->block->count > before)
        w->block->items[before]->location = step->location;
}

void firth_begin_loops(firth_writer *w, int count, firth_node *const *extents, firth_node **at) {
    for (int axis = 0; axis < count; axis++)
        at[axis] = firth_begin_for(w, extents[axis]);
}

void firth_end_loops(firth_writer *w, int count) {
    for (int axis = 0; axis < count; axis++)
        firth_end(w);
}
