/* Finds the C function for a declaration, and checks that it fits. */
#include "front/dfg/lower/lowering.h"

#include "ir/evaluate.h"

#include <inttypes.h>
#include <string.h>

bool firth_dfg_returns_scalar(const dfg_definition *function) {
    return function->outputs.count == 1 && !(function->outputs.items[0]->type->kind & DFG_SHAPED);
}

static int parameter_count(const dfg_definition *f) {
    return f->inputs.count + (firth_dfg_returns_scalar(f) ? 0 : f->outputs.count);
}

static const dfg_value *parameter_at(const dfg_definition *f, int index) {
    return index < f->inputs.count ? f->inputs.items[index]
                                   : f->outputs.items[index - f->inputs.count];
}

/* The prototype. */

static const char *name_parameter(dfg_lowering *l, const dfg_definition *f, int index) {
    static const char letters[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const char *name = parameter_at(f, index)->name;
    if (name && !name[strspn(name, letters)] && *name > '9') return name;
    bool is_input = index < f->inputs.count;
    return firth_format(l->arena, "%s%d", is_input ? "arg" : "result",
                        is_input ? index : index - f->inputs.count);
}

static const char *spell_parameter(dfg_lowering *l, const dfg_definition *f, int index) {
    const dfg_type *type = parameter_at(f, index)->type;
    bool is_input = index < f->inputs.count, is_array = firth_dfg_is_array(type);
    firth_text text = {.arena = l->arena};
    firth_print(
        &text, "%s%s %s%s", is_input && is_array && type->kind != DFG_MEMREF ? "const " : "",
        firth_c_type_name(type->form.type), !type->form.rank && (is_array || !is_input) ? "*" : "",
        name_parameter(l, f, index));
    for (int axis = 0; axis < type->form.rank; axis++)
        firth_print(&text, "[%" PRId64 "]", type->form.extents[axis]);
    return firth_string(&text);
}

static const char *spell_prototype(dfg_lowering *l, const dfg_definition *f) {
    firth_strings parameters = {0};
    for (int i = 0; i < parameter_count(f); i++)
        FIRTH_PUSH(l->arena, parameters, spell_parameter(l, f, i));
    firth_type result =
        firth_dfg_returns_scalar(f) ? f->outputs.items[0]->type->form.type : FIRTH_VOID;
    return firth_format(l->arena, "%s %s(%s);", firth_c_type_name(result), f->name,
                        parameters.count ? firth_join(l->arena, parameters) : "void");
}

static bool mismatch(dfg_lowering *l, const dfg_definition *f, firth_location where,
                     const char *complaint) {
    firth_dfg_obstruct(
        l->m, where, FIRTH_BAD_INPUT,
        "the C function `%s` does not have the type of `@%s` (%s): %s; expected:\n    %s", f->name,
        f->name, firth_dfg_place(l->m, f->location), complaint, spell_prototype(l, f));
    return false;
}

/* Types. */

static bool is_same_number(const dfg_type *type, firth_type given) {
    firth_type wanted = type->form.type;
    return given == wanted || (type->element->is_signless && firth_is_integer(wanted) &&
                               given == firth_unsigned_type(firth_type_size(wanted)));
}

/* Rows may be merged, but not cut in other places. */
static bool is_same_shape(const dfg_type *type, const firth_form *declared) {
    int64_t row = 1, wanted = 1;
    int axis = type->form.rank;
    for (int i = declared->rank - 1; i >= 0 && declared->extents[i] >= 0; i--) {
        if (__builtin_mul_overflow(row, declared->extents[i], &row)) return false;
        while (wanted < row && axis)
            wanted *= type->form.extents[--axis];
        if (i ? wanted != row && (type->form.rank > 1 || !row || type->length % row)
              : row != type->length)
            return false;
    }
    return true;
}

static bool check_parameter(dfg_lowering *l, const dfg_definition *f, int index,
                            const firth_c_formal *given) {
    const dfg_type *type = parameter_at(f, index)->type;
    bool is_result = index >= f->inputs.count, is_pointer = is_result || firth_dfg_is_array(type);
    if (is_pointer == (given->form.rank > 0) && is_same_number(type, given->form.type) &&
        is_same_shape(type, &given->form) && !(is_result && given->is_const))
        return true;
    return mismatch(l, f, given->location,
                    firth_format(l->arena, "its parameter %d, `%s`, should be `%s`", index + 1,
                                 given->name, spell_parameter(l, f, index)));
}

static bool check_signature(dfg_lowering *l, const dfg_definition *f, const firth_c_link *link) {
    firth_location where = link->function->location;
    if (link->formals.count != parameter_count(f))
        return mismatch(l, f, where,
                        firth_format(l->arena, "it has %s, not %d",
                                     firth_dfg_count(l->m, link->formals.count, "parameter"),
                                     parameter_count(f)));
    bool returns = firth_dfg_returns_scalar(f);
    if (returns ? !is_same_number(f->outputs.items[0]->type, link->result)
                : link->returns_something)
        return mismatch(l, f, where, "it returns another type");
    for (int i = 0; i < link->formals.count; i++)
        if (!check_parameter(l, f, i, &link->formals.items[i])) return false;
    return true;
}

/* Reach. */

static bool is_unknown(const firth_node *leaf, void *data, firth_scalar *value) {
    (void)leaf;
    (void)data;
    (void)value;
    return false;
}

static int64_t certain_bound(const firth_reach *reach, const firth_node *bound) {
    firth_scalar value;
    return reach->is_certain && firth_evaluate(bound, is_unknown, NULL, &value) ? value.integer : 0;
}

static bool check_reach(dfg_lowering *l, const dfg_definition *f, const firth_c_link *link) {
    firth_reach *reaches = FIRTH_NEW_ARRAY(l->arena, firth_reach, link->inputs.count);
    l->m->status = l->source->measure_reach(link->graph, reaches, l->m->error);
    if (l->m->status != FIRTH_OK) longjmp(l->m->leave, 1);
    for (int i = 0; i < link->inputs.count; i++) {
        const firth_c_input *input = &link->inputs.items[i];
        if (!link->graph->parameters.items[i].rank || input->kind == FIRTH_C_FAULT) continue;
        int64_t first = certain_bound(&reaches[i], reaches[i].first),
                end = certain_bound(&reaches[i], reaches[i].end);
        if (input->kind == FIRTH_C_GLOBAL) {
            dfg_global *global = firth_dfg_find_global(l, input);
            if (global->least_length < end) global->least_length = end;
            continue;
        }
        const dfg_type *type = parameter_at(f, input->formal)->type;
        if (first < 0 || end > type->length)
            return mismatch(l, f, input->location,
                            firth_format(l->arena,
                                         "it reaches element %" PRId64 " of `%s`, but %s has %s",
                                         first < 0 ? first : end - 1, input->name, type->name,
                                         firth_dfg_count(l->m, type->length, "element")));
    }
    return true;
}

static bool link_function(dfg_lowering *l, const dfg_definition *f, firth_c_link *link) {
    for (int i = 0; i < f->inputs.count + f->outputs.count; i++)
        if (firth_dfg_check_opaque(l, f->location, parameter_at(f, i)->type)) return false;
    const firth_c_function *function =
        l->source->unit ? firth_c_find_function(l->source->unit, f->name) : NULL;
    if (!function) {
        firth_dfg_obstruct(l->m, f->location, FIRTH_BAD_INPUT,
                           "`@%s` has no body, and the C function is missing; give a .c source "
                           "that defines:\n    %s",
                           f->name, spell_prototype(l, f));
        return false;
    }
    FIRTH_PUSH(l->m->arena, l->network->functions, f->name);
    *link = firth_c_link_function(l->source->unit, function, l->source->keeps_stops);
    if (!check_signature(l, f, link)) return false;
    if (link->graph) return check_reach(l, f, link);
    firth_dfg_obstruct(l->m, link->refusal_location, FIRTH_UNSUPPORTED,
                       "a network cannot call `%s`: %s", f->name, link->refusal);
    return false;
}

const firth_c_link *firth_dfg_link(dfg_lowering *l, const dfg_definition *function) {
    firth_c_link *link = firth_get(&l->callees, function);
    if (!link) {
        link = FIRTH_NEW(l->m->arena, firth_c_link);
        firth_put(&l->callees, function, link);
        if (link_function(l, function, link))
            FIRTH_PUSH(l->m->arena, l->links, link);
        else
            link->graph = NULL;
    }
    return link->graph ? link : NULL;
}

void firth_dfg_relink(dfg_lowering *l) {
    FIRTH_EACH (link, l->links) {
        firth_c_update_link(l->source->unit, *link);
        if (!(*link)->graph)
            firth_dfg_refuse(l->m, (*link)->refusal_location, "%s", (*link)->refusal);
        FIRTH_EACH (input, (*link)->inputs)
            if (input->kind == FIRTH_C_GLOBAL)
                firth_dfg_find_global(l, input)->about.stored = input->stored;
    }
}
