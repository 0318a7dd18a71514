/* Makes operations, for the parser and for the processes that no text spells out. */
#include "front/dfg/syntax.h"

dfg_value *firth_dfg_new_value(dfg_module *m, const char *name, firth_location location,
                               const dfg_type *type) {
    dfg_value value = {m->value_count++, name, location, .type = type};
    return firth_duplicate(m->arena, &value, 1, sizeof value);
}

dfg_op *firth_dfg_new_op(dfg_module *m, dfg_region *parent, const char *name,
                         firth_location location) {
    dfg_op *op = FIRTH_NEW(m->arena, dfg_op);
    *op = (dfg_op){firth_look_up(&m->rules, name), name, location, .parent = parent};
    op->position = m->op_count++;
    op->end = m->op_count;
    if (op->rule && op->rule->flags & DFG_ENDS)
        parent->last = op;
    else
        FIRTH_PUSH(m->arena, parent->ops, op);
    return op;
}

void firth_dfg_add_operand(dfg_module *m, dfg_op *op, dfg_value *value, firth_location mention) {
    FIRTH_PUSH(m->arena, op->operands, value);
    FIRTH_PUSH(m->arena, op->mentions, mention);
    FIRTH_PUSH(m->arena, value->uses, op);
}

dfg_value *firth_dfg_add_result(dfg_module *m, dfg_op *op, const dfg_type *type) {
    dfg_value *value = firth_dfg_new_value(m, "result", op->location, type);
    value->region = op->parent;
    FIRTH_PUSH(m->arena, op->results, value);
    return value;
}

dfg_region *firth_dfg_add_region(dfg_module *m, dfg_op *owner, bool repeats) {
    dfg_region *region = FIRTH_NEW(m->arena, dfg_region);
    region->owner = owner;
    region->loop = repeats ? region : owner->parent->loop;
    FIRTH_PUSH(m->arena, owner->regions, region);
    return region;
}

dfg_region *firth_dfg_add_firing(dfg_module *m, dfg_definition *process) {
    dfg_op *loop = firth_dfg_new_op(m, process->body, "dfg.loop", process->location);
    dfg_region *trip = firth_dfg_add_region(m, loop, true);
    FIRTH_EACH (port, process->inputs) {
        dfg_op *pull = firth_dfg_new_op(m, trip, "dfg.pull", (*port)->location);
        firth_dfg_add_operand(m, pull, *port, pull->location);
        firth_dfg_add_result(m, pull, (*port)->type)->name = (*port)->name;
    }
    return trip;
}

void firth_dfg_add_push(dfg_module *m, dfg_region *region, dfg_value *value, dfg_value *port,
                        firth_location location) {
    dfg_op *push = firth_dfg_new_op(m, region, "dfg.push", location);
    firth_dfg_add_operand(m, push, value, location);
    firth_dfg_add_operand(m, push, port, location);
}

static dfg_value *pulled(const dfg_region *trip, int port) {
    return trip->ops.items[port]->results.items[0];
}

void firth_dfg_call_namesake(dfg_module *m, dfg_definition *process) {
    dfg_definition *function = firth_duplicate(m->arena, process, 1, sizeof *process);
    function->sort = DFG_FUNCTION;
    function->body = NULL;
    process->body = FIRTH_NEW(m->arena, dfg_region);
    dfg_region *trip = firth_dfg_add_firing(m, process);
    dfg_op *call = firth_dfg_new_op(m, trip, "func.call", process->location);
    call->target = function;
    for (int i = 0; i < process->inputs.count; i++)
        firth_dfg_add_operand(m, call, pulled(trip, i), call->location);
    FIRTH_EACH (port, process->outputs) {
        dfg_value *result = firth_dfg_add_result(m, call, (*port)->type);
        result->name = (*port)->name;
        firth_dfg_add_push(m, trip, result, *port, (*port)->location);
    }
}

dfg_definition *firth_dfg_new_copier(dfg_module *m, const char *name, firth_location location,
                                     dfg_value *input, dfg_values outputs, dfg_ops first) {
    dfg_definition *process = FIRTH_NEW(m->arena, dfg_definition);
    *process = (dfg_definition){DFG_PROCESS, name, location, .outputs = outputs,
                                .body = FIRTH_NEW(m->arena, dfg_region)};
    process->body->ops = first;
    if (!input) return process;
    FIRTH_PUSH(m->arena, process->inputs, input);
    dfg_region *trip = firth_dfg_add_firing(m, process);
    FIRTH_EACH (port, outputs)
        firth_dfg_add_push(m, trip, pulled(trip, 0), *port, location);
    return process;
}
