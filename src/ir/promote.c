#include "ir/promote.h"

#include "ir/external.h"
#include "ir/walk.h"

typedef struct promoter {
    firth_code *code;
    firth_map done;
} promoter;

static firth_node *widened(const promoter *p, firth_node *value) {
    return value->type == FIRTH_F32 ? firth_convert(p->code->pool, FIRTH_F64, value) : value;
}

static firth_node *rebuild(const promoter *p, const firth_node *node, firth_node **inputs) {
    firth_graph *pool = p->code->pool;
    firth_node model = *node;
    if (model.type == FIRTH_F32) model.type = FIRTH_F64;
    switch (node->op) {
    case FIRTH_CONSTANT: return widened(p, (firth_node *)node);
    case FIRTH_CONVERT: return firth_convert(pool, model.type, inputs[0]);
    case FIRTH_BITCAST:
        return widened(p, firth_bitcast(pool, node->type,
                                        firth_convert(pool, node->inputs[0]->type, inputs[0])));
    case FIRTH_LOAD:
        model.type = node->variable->type;
        return widened(p, firth_with_inputs(p->code, &model, inputs));
    default: return firth_with_inputs(p->code, &model, inputs);
    }
}

static firth_node *promote(promoter *p, firth_node *node) {
    firth_node *result = node ? firth_get(&p->done, node) : NULL;
    if (result || !node) return result;
    firth_node **inputs = FIRTH_NEW_ARRAY(p->code->arena, firth_node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = promote(p, node->inputs[i]);
    result = rebuild(p, node, inputs);
    firth_put(&p->done, node, result);
    return result;
}

static firth_block promote_block(promoter *p, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(p->code, &result, **each);
        step->target = promote(p, step->target);
        step->value = promote(p, step->value);
        step->begin = promote(p, step->begin);
        step->end = promote(p, step->end);
        step->arguments = (firth_nodes){0};
        FIRTH_EACH (argument, (*each)->arguments)
            FIRTH_PUSH(p->code->arena, step->arguments, promote(p, *argument));
        step->body = promote_block(p, step->body);
        step->other = promote_block(p, step->other);
    }
    return result;
}

static bool holds_floats(const firth_node *node) {
    return node && (node->op == FIRTH_ADDRESS ? node->variable->type : node->type) == FIRTH_F32;
}

static firth_status check_calls(firth_code *c, firth_error *error) {
    firth_block steps = firth_all_steps(c, c->body);
    FIRTH_EACH (each, steps) {
        const firth_step *step = *each;
        bool has_floats = holds_floats(step->target);
        FIRTH_EACH (argument, step->arguments)
            has_floats |= holds_floats(*argument);
        if (step->external && has_floats)
            return firth_fail(error, step->location, FIRTH_UNSUPPORTED,
                              "%s takes or gives float, and is called as it is",
                              step->external->name);
    }
    return FIRTH_OK;
}

static void promote_port(firth_tensor_port *port, firth_variable *array) {
    if (port->dtype != FIRTH_FLOAT32) return;
    port->dtype = FIRTH_FLOAT64;
    array->type = FIRTH_F64;
}

firth_status firth_promote_to_double(firth_program *program, firth_strings varied,
                                     firth_error *error) {
    firth_code *c = program->code;
    FIRTH_TRY(check_calls(c, error));
    firth_variables named = firth_named_in(c, c->body);
    FIRTH_EACH (each, named)
        if ((*each)->type == FIRTH_F32 && (*each)->role == FIRTH_TEMPORARY)
            (*each)->type = FIRTH_F64;
    for (int i = 0; i < program->inputs.count; i++) {
        firth_tensor_port *port = &program->inputs.items[i];
        if (port->is_written || firth_has_string(varied, port->name))
            promote_port(port, c->arguments.items[program->sizes.count + i]);
    }
    for (int i = 0; i < program->results.count; i++)
        promote_port(&program->results.items[i], c->outputs.items[i]);

    promoter p = {c, {.arena = c->arena}};
    FIRTH_EACH (each, named)
        for (int axis = 0; axis < (*each)->rank; axis++)
            (*each)->extents[axis] = promote(&p, (*each)->extents[axis]);
    c->checks = promote_block(&p, c->checks);
    c->body = promote_block(&p, c->body);
    program->sizing = promote_block(&p, program->sizing);
    return FIRTH_OK;
}
