#include "driver/prototype.h"

#include "front/c/syntax.h"

#include <string.h>

/* A definition may stand before the user's source, so it includes no header. */
static const struct {
    const char *declared, *defined;
} spellings[FIRTH_TYPE_COUNT] = {
    [FIRTH_BOOL] = {"bool", "_Bool"},
    [FIRTH_I8] = {"int8_t", "__INT8_TYPE__"},
    [FIRTH_I16] = {"int16_t", "__INT16_TYPE__"},
    [FIRTH_I32] = {"int32_t", "__INT32_TYPE__"},
    [FIRTH_I64] = {"int64_t", "__INT64_TYPE__"},
    [FIRTH_U8] = {"uint8_t", "__UINT8_TYPE__"},
    [FIRTH_U16] = {"uint16_t", "__UINT16_TYPE__"},
    [FIRTH_U32] = {"uint32_t", "__UINT32_TYPE__"},
    [FIRTH_U64] = {"uint64_t", "__UINT64_TYPE__"},
    [FIRTH_F32] = {"float", "float"},
    [FIRTH_F64] = {"double", "double"},
};

const char *firth_spell_type(firth_type type, bool is_definition) {
    return is_definition ? spellings[type].defined : spellings[type].declared;
}

int firth_order_of(const firth_tensor_port *port) {
    return port->role == FIRTH_PRIMAL ? 0 : strncmp(port->name, "t_", 2) == 0 ? 2 : 1;
}

static void add_ports(firth_arena *arena, firth_parameters *all, const firth_program *program,
                      bool are_inputs, int order) {
    firth_tensor_ports ports = are_inputs ? program->inputs : program->results;
    const char *stem = are_inputs ? (order ? "seed" : "input") : (order ? "derivative" : "result");
    int number = 0;
    FIRTH_EACH (port, ports) {
        if (firth_order_of(port) == order)
            FIRTH_PUSH(arena, *all,
                       (firth_entry_parameter){firth_stored_type(port->dtype),
                                               firth_format(arena, "%s%d", stem, number),
                                               are_inputs && !port->is_written, port});
        number += (port->role == FIRTH_PRIMAL) == !order;
    }
}

firth_parameters firth_list_parameters(firth_arena *arena, const firth_program *program) {
    firth_parameters all = {0};
    for (int i = 0; i < program->sizes.count; i++)
        FIRTH_PUSH(
            arena, all,
            (firth_entry_parameter){FIRTH_I64, firth_format(arena, "size%d", i), false, NULL});
    for (int order = 0; order <= 2; order++) {
        add_ports(arena, &all, program, true, order);
        add_ports(arena, &all, program, false, order);
    }
    return all;
}

firth_parameters firth_only_sizes(firth_parameters all, const firth_program *program) {
    all.count = all.capacity = program->sizes.count;
    return all;
}

const char *firth_spell_parameters(firth_arena *arena, const char *first, firth_parameters all,
                                   bool is_definition) {
    firth_strings words = {0};
    if (first) FIRTH_PUSH(arena, words, first);
    FIRTH_EACH (p, all)
        FIRTH_PUSH(arena, words,
                   firth_format(arena, "%s%s %s%s", p->is_const ? "const " : "",
                                firth_spell_type(p->type, is_definition), p->port ? "*" : "",
                                p->name));
    return words.count ? firth_join(arena, words) : "void";
}

const char *firth_list_arguments(firth_arena *arena, firth_parameters all) {
    firth_strings names = {0};
    FIRTH_EACH (p, all)
        FIRTH_PUSH(arena, names, p->name);
    return firth_join(arena, names);
}

/* The caller's prototype */

static bool is_like(const c_type *type, const firth_entry_parameter *p) {
    if (!p->port) return type->kind == C_SCALAR && type->scalar == p->type;
    if (!type->target) return false;
    const c_type *element = firth_c_element_type(type->target);
    return element->kind == C_VOID || (element->kind == C_SCALAR && element->scalar == p->type);
}

firth_status firth_check_call(const firth_c_job *job, const c_node *call,
                              const firth_model_file *file, const firth_program *program,
                              firth_error *error) {
    if (!call) return FIRTH_OK;
    firth_parameters all = firth_list_parameters(job->arena, program);
    int first = strcmp(call->callee->name, file->name) != 0;
    bool fits = call->count == first + all.count;
    for (int i = 0; fits && i < all.count; i++)
        fits = is_like(call->children[first + i]->type, &all.items[i]);
    if (fits) return FIRTH_OK;
    return firth_fail(
        error, call->location, FIRTH_BAD_INPUT,
        "the prototype does not match %s, which gives int %s(%s)", file->path, call->callee->name,
        firth_spell_parameters(job->arena, first ? "void *workspace" : NULL, all, false));
}
