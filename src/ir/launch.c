#include "ir/launch.h"

#include "base/text.h"

firth_step *firth_add_launch(firth_code *c, firth_block *block, firth_location location,
                             firth_node *blocks, int block_threads, firth_block body) {
    firth_nodes extents = {0};
    for (int axis = 0; axis < 3; axis++)
        FIRTH_PUSH(c->arena, extents, axis ? firth_index(c, 1) : blocks);
    return firth_add_step(c, block,
                          (firth_step){FIRTH_STEP_LAUNCH, location, .block_threads = block_threads,
                                       .body = body, .arguments = extents});
}

bool firth_is_one_block(const firth_step *launch) {
    FIRTH_EACH (step, launch->body)
        if ((*step)->style.spread) return false;
    return true;
}

firth_node *firth_thread_in_block(firth_code *c) {
    return firth_intrinsic(c, "thread_in_block", FIRTH_I64, 0, NULL);
}

firth_node *firth_block_in_grid(firth_code *c) {
    return firth_intrinsic(c, "block_in_grid", FIRTH_I64, 0, NULL);
}

void firth_add_barrier(firth_code *c, firth_block *block) {
    firth_node *barrier = firth_intrinsic(c, "barrier", FIRTH_VOID, 0, NULL);
    firth_add_step(c, block, (firth_step){.kind = FIRTH_STEP_EFFECT, .value = barrier});
}

void firth_add_for_first_thread(firth_code *c, firth_block *block, firth_block steps) {
    firth_add_if(c, block,
                 firth_binary(c->pool, FIRTH_EQ, firth_thread_in_block(c), firth_index(c, 0)),
                 steps, (firth_block){0});
}

bool firth_is_device_work(const firth_step *step) {
    return step->kind == FIRTH_STEP_LAUNCH || (step->kind == FIRTH_STEP_CALL && !step->external);
}

bool firth_holds_device_work(firth_block block) {
    FIRTH_EACH (step, block)
        if (firth_is_device_work(*step) || firth_holds_device_work((*step)->body) ||
            firth_holds_device_work((*step)->other))
            return true;
    return false;
}

firth_nodes firth_step_expressions(firth_code *c, const firth_step *step) {
    firth_nodes expressions = {0};
    firth_node *own[] = {step->target, step->value, step->begin, step->end};
    for (int i = 0; i < FIRTH_COUNT(own); i++)
        if (own[i]) FIRTH_PUSH(c->arena, expressions, own[i]);
    FIRTH_EACH (argument, step->arguments)
        FIRTH_PUSH(c->arena, expressions, *argument);
    return expressions;
}

static void add_nodes(firth_code *c, firth_node *node, firth_map *seen, firth_nodes *nodes) {
    if (firth_get(seen, node)) return;
    firth_put(seen, node, node);
    FIRTH_PUSH(c->arena, *nodes, node);
    for (int i = 0; i < node->input_count; i++)
        add_nodes(c, node->inputs[i], seen, nodes);
}

static firth_nodes all_nodes(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block);
    firth_map seen = {.arena = c->arena};
    firth_nodes nodes = {0};
    FIRTH_EACH (step, all) {
        firth_nodes expressions = firth_step_expressions(c, *step);
        FIRTH_EACH (expression, expressions)
            add_nodes(c, *expression, &seen, &nodes);
    }
    return nodes;
}

bool firth_uses_type(firth_code *c, firth_block block, firth_type type) {
    firth_nodes nodes = all_nodes(c, block);
    FIRTH_EACH (node, nodes)
        if ((*node)->type == type) return true;
    return false;
}

const char *firth_gpu_obstacle(firth_code *c, firth_block block, bool exact) {
    if (firth_has_step(block, FIRTH_STEP_CALL)) return "it calls a C function";
    if (firth_has_step(block, FIRTH_STEP_RETURN)) return "it may stop at a fault";
    if (firth_has_step(block, FIRTH_STEP_SWAP)) return "it swaps arrays";
    firth_nodes nodes = all_nodes(c, block);
    FIRTH_EACH (node, nodes) {
        if ((*node)->type == FIRTH_LONG_DOUBLE) return "a GPU has no long double";
        if (exact && (*node)->op == FIRTH_MATH && !firth_math_is_exact((*node)->function))
            return firth_format(c->arena, "--exact asks for the bits of libm's %s",
                                firth_math_name((*node)->function));
    }
    return NULL;
}

int64_t firth_fixed_bytes(firth_code *c, const firth_variable *array) {
    const firth_node *count = firth_element_count(c, array);
    bool is_fixed = count->op == FIRTH_CONSTANT && count->constant.integer > 0 &&
                    count->constant.integer <= INT32_MAX;
    return is_fixed ? count->constant.integer * firth_type_size(array->type) : INT64_MAX;
}
