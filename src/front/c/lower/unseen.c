/* Calls that a rehearsal (front/c/capture.h) does not make: prints, timers, and functions from
 * other files. What they are given is still read, and what they give back is a value from outside.
 */
#include "front/c/lower/lowering.h"

#include "front/c/usage.h"

/* A string, or one of the C library's own variables, such as stderr. */
static bool is_never_captured(const c_node *argument) {
    const c_node *node = firth_c_without_casts(argument);
    if (node->op == C_CHOICE)
        return is_never_captured(node->children[1]) && is_never_captured(node->children[2]);
    return node->is_string || (node->op == C_VARIABLE && node->variable->is_system);
}

static bool is_local(const c_pointer *place) {
    FIRTH_EACH (object, place->objects)
        if (firth_c_root(*object)->storage != C_LOCAL && (*object)->storage != C_REGISTER)
            return false;
    return true;
}

/* A store at an unknown index stands for any number of them. */
static void fill(c_lowering *l, const c_node *call, const c_pointer *place) {
    while (place->target->kind == C_ARRAY)
        place = firth_c_first_element(l, place);
    const c_type *type = place->target;
    if (type->kind == C_STRUCT) {
        FIRTH_EACH (field, type->record->fields)
            fill(l, call, firth_c_member(l, place, field));
        return;
    }
    if (type->kind != C_SCALAR)
        firth_c_refuse(l, "`%s` may set a pointer, and its body is not known", call->callee->name);
    if (firth_c_axes(place->objects.items[0]))
        place = firth_c_advance(l, place, firth_c_from_outside(l, call, FIRTH_I64));
    firth_c_store(l, place, (c_value){.node = firth_c_from_outside(l, call, type->scalar)});
}

static void pass_pointer(c_lowering *l, const c_node *call, const c_pointer *place) {
    const char *name = call->callee->name;
    if (firth_c_is_nowhere(place)) return;
    const c_object *object = place->objects.items[0];
    l->g->here = call->location;
    bool is_text = firth_c_is_among(name, "printf fprintf puts fputs perror") &&
                   place->target->size == 1 && !place->unit;
    if (is_local(place)) {
        if (!is_text) fill(l, call, place);
    } else if (is_text && place->objects.count == 1) {
        firth_c_keep_value(l, call, FIRTH_C_TEXT, object->text, firth_c_byte_offset(l, place));
    } else {
        firth_c_refuse(l,
                       "`%s` is given a pointer into `%s`, and what it touches there is not known; "
                       "give its source too",
                       name, object->holder ? object->holder->text : object->text);
    }
}

static void pass(c_lowering *l, const c_node *call, const c_node *argument) {
    const c_node *plain = firth_c_without_casts(argument);
    if (is_never_captured(argument)) {
        if (plain->op == C_CHOICE) pass(l, call, plain->children[0]);
    } else if (argument->type->kind == C_SCALAR) {
        firth_c_keep_value(l, call, FIRTH_C_SHOWN, call->callee->name, firth_c_scalar(l, argument));
    } else if (!firth_c_is_zero(argument)) {
        if (plain->type->kind != C_POINTER && plain->type->kind != C_ARRAY)
            firth_c_refuse(l, "`%s` is given more than numbers, and its body is not known",
                           call->callee->name);
        pass_pointer(l, call, firth_c_pointer(l, plain));
    }
}

c_value firth_c_call_unseen(c_lowering *l, const c_node *call) {
    const c_definition *callee = call->callee;
    for (int i = call->count - 1; i >= 0; i--)
        pass(l, call, call->children[i]);
    l->g->here = call->location;
    firth_strings *undefined = l->wishes->undefined;
    if (!callee->body && !callee->is_system && !firth_has_string(*undefined, callee->name))
        FIRTH_PUSH(l->unit->arena, *undefined, callee->name);
    if (call->type->kind == C_VOID) return (c_value){0};
    if (call->type->kind != C_SCALAR)
        firth_c_refuse(l, "the body of `%s` is not known; give its source too", callee->name);
    return (c_value){.node = firth_c_from_outside(l, call, call->type->scalar)};
}

static bool reads_global_arrays(const c_lowering *l, const c_definition *function) {
    c_usage usage = firth_c_find_usage(l->arena, function);
    FIRTH_EACH (global, usage.globals)
        if (!(*global)->is_system && (*global)->type->kind != C_SCALAR) return true;
    return false;
}

bool firth_c_is_logging(const c_lowering *l, const c_node *call) {
    bool takes_text = call->callee->is_variadic;
    for (int i = 0; i < call->count; i++)
        takes_text |= is_never_captured(call->children[i]);
    return takes_text && firth_c_only_reports(call) && !reads_global_arrays(l, call->callee);
}
