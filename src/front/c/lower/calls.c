/* Calls of the user's helpers. A pure function of scalars is a graph of its own; any other is
 * expanded in place, with objects of its own for each call. */
#include "front/c/lower/lowering.h"

void firth_c_declare_variable(c_lowering *l, c_variable *variable) {
    const c_type *element = firth_c_element_type(variable->type);
    if (element->kind == C_OTHER)
        firth_c_refuse(l, "`%s` is %s, which is not supported", variable->name, element->name);
    firth_c_create(l, firth_c_variable_object(l, variable), NULL);
}

void firth_c_begin_frame(c_lowering *l, c_frame *frame) {
    l->frame = frame;
    frame->result = firth_c_local(l, frame, frame->function->result, "return");
    frame->returned.type = FIRTH_BOOL;
    firth_c_create(l, frame->result, NULL);
    firth_c_declare(l, &frame->returned, (c_value){.node = firth_c_early(l, FIRTH_BOOL, false)});
    l->jumps = (c_jumps){.on_return = &frame->returned, .first_flag = l->flags.count};
    FIRTH_PUSH(l->arena, l->flags, &frame->returned);
}

static c_frame *frame_for(c_lowering *l, const c_node *call) {
    for (const c_frame *frame = l->frame; frame; frame = frame->caller)
        if (frame->function == call->callee)
            firth_c_refuse(l, "`%s` is recursive; write it as a loop", call->callee->name);
    c_frame **known = (c_frame **)firth_c_map_at_pair(&l->frames, l->frame, call);
    if (!*known) {
        *known = FIRTH_NEW(l->facts, c_frame);
        **known = (c_frame){.caller = l->frame, .function = call->callee};
    }
    return *known;
}

static c_value expand(c_lowering *l, const c_node *call, const c_value *arguments) {
    c_definition *callee = call->callee;
    c_frame *caller = l->frame, *frame = frame_for(l, call);
    c_jumps jumps = l->jumps;
    firth_c_begin_frame(l, frame);
    for (int i = 0; i < call->count; i++) {
        c_variable *parameter = callee->parameters.items[i];
        firth_c_declare_variable(l, parameter);
        firth_c_store(l, firth_c_place_of(l, firth_c_variable_object(l, parameter)), arguments[i]);
    }
    firth_c_run(l, &callee->body, 1);
    l->flags.count--;
    l->jumps = jumps;
    l->frame = caller;
    l->g->here = call->location;
    if (callee->result->kind == C_VOID) return (c_value){0};
    return firth_c_load(l, firth_c_place_of(l, frame->result));
}

static c_value call_closed(c_lowering *l, const c_lowered *callee, const c_value *arguments) {
    const firth_graph *graph = callee->graph;
    firth_node **inputs = FIRTH_NEW_ARRAY(l->arena, firth_node *, graph->parameters.count);
    for (int i = 0; i < graph->parameters.count; i++) {
        if (!arguments[i].node) firth_c_refuse(l, "a pointer is passed as a number");
        inputs[i] = firth_convert(l->g, graph->parameters.items[i].type, arguments[i].node);
    }
    firth_c_spend(l, callee->size);
    firth_c_note_all(l, callee);
    return (c_value){.node = firth_result(l->g, firth_call(l->g, graph, inputs), 0)};
}

/* C leaves the order of arguments open; this is gcc's on x86-64. */
c_value firth_c_call(c_lowering *l, const c_node *call) {
    c_definition *callee = call->callee;
    if (call->type->kind == C_VOID && firth_c_try_failure(l, call)) return (c_value){0};
    c_value value;
    if (firth_c_try_foreign(l, call, &value)) return value;
    if (!callee->body) return firth_c_call_library(l, call);
    if (callee->is_weak && !l->is_entry)
        firth_c_refuse(l, "`%s` is weak, so the linker may choose another", callee->name);
    if (callee->is_interposable && !l->is_entry)
        firth_c_refuse(l,
                       "under -fPIC another library may replace `%s`; make it static, or add "
                       "-fno-semantic-interposition",
                       callee->name);
    if (callee->is_variadic)
        firth_c_refuse(l, "`%s` takes a variable number of arguments", callee->name);
    if (call->count != callee->parameters.count || !firth_c_same_type(call->type, callee->result))
        firth_c_refuse(l, "this call does not match the definition of `%s`", callee->name);
    c_value *arguments = FIRTH_NEW_ARRAY(l->arena, c_value, call->count);
    for (int i = call->count - 1; i >= 0; i--)
        arguments[i] = firth_c_value(l, call->children[i]);
    l->g->here = call->location;
    l->node = call;
    firth_c_note_helper(l, callee);
    bool keeps_calls = l->wishes || (l->link && l->link->keeps_stops);
    const c_lowered *closed =
        keeps_calls ? NULL : firth_c_closed_graph(l->unit, callee, l->depth + 8);
    return closed ? call_closed(l, closed, arguments) : expand(l, call, arguments);
}
