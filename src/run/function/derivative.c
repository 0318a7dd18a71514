#include "run/function/derivative.h"

#include "run/data.h"
#include "run/device.h"
#include "run/inputs/sizes.h"
#include "run/program/derivative_call.h"

#include <inttypes.h>
#include <string.h>

/* Opening */

static firth_node *size_over_ports(const firth_c_program *p, const firth_variable *size) {
    for (int i = 0; i < p->subject->sizes.count; i++) {
        firth_size_source source = p->subject->sizes.items[i];
        if (p->subject->program->code->arguments.items[i] != size || source.is_length ||
            source.position)
            continue;
        firth_node *leaf = FIRTH_NEW(p->job.arena, firth_node);
        *leaf = (firth_node){FIRTH_DYNAMIC_CONSTANT, FIRTH_I64, .index = source.slot};
        return leaf;
    }
    return NULL;
}

/* The same expression, for run/inputs/sizes.h. NULL if it needs more than the integer ports. */
static firth_node *over_ports(const firth_c_program *p, const firth_node *node) {
    if (!node || node->op == FIRTH_LOAD) return node ? size_over_ports(p, node->variable) : NULL;
    firth_node *copy = firth_duplicate(p->job.arena, node, 1, sizeof *node);
    copy->inputs = FIRTH_NEW_ARRAY(p->job.arena, firth_node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        if (!(copy->inputs[i] = over_ports(p, node->inputs[i]))) return NULL;
    return copy;
}

static firth_node *learn_of_input(const firth_c_program *p, int number) {
    const firth_input_source *input = &p->subject->inputs.items[number];
    firth_port *port = &p->signature.ports.items[input->slot];
    firth_reach *reach = &port->reach;
    reach->is_written = p->subject->program->inputs.items[number].is_written;
    if (!p->signature.graph) reach->needs_input |= input->is_read && !reach->is_written;
    firth_node *length = port->rank ? over_ports(p, input->length) : NULL;
    firth_node *end = length ? length : over_ports(p, input->likely_length);
    if (!end || (!length && reach->is_bounded && p->signature.graph)) return NULL;
    reach->is_certain = length;
    if (!reach->is_bounded) reach->first = firth_number(firth_new_pool(p->job.arena), FIRTH_I64, 0);
    reach->is_bounded = true;
    reach->end = end;
    return length;
}

firth_node **firth_learn_from_subject(firth_c_program *p) {
    firth_node **lengths = FIRTH_NEW_ARRAY(p->job.arena, firth_node *, p->signature.ports.count);
    for (int i = 0; i < p->subject->inputs.count; i++)
        lengths[p->subject->inputs.items[i].slot] = learn_of_input(p, i);
    FIRTH_EACH (size, p->subject->sizes)
        if (!size->is_length) p->signature.ports.items[size->slot].reach.is_written = false;
    return lengths;
}

firth_linkage firth_linkage_of(const firth_c_program *p) {
    if (!*p->subject->declarations) return (firth_linkage){0};
    return (firth_linkage){p->subject->declarations,
                           firth_format(p->job.arena,
                                        "%s\n__attribute__((visibility(\"default\")))\n"
                                        "void firth_set_globals(void **, const long long *);\n%s",
                                        p->subject->definitions, p->subject->entry.harness)};
}

/* Calling */

static firth_status check_length(const firth_values *values, const firth_value *value,
                                 const firth_node *length, firth_error *error) {
    int64_t needed = 0, actual = firth_array_length(&value->array);
    if (!firth_evaluate_size(values, length, &needed) || needed <= actual) return FIRTH_OK;
    return firth_fail(error, value->port->location, FIRTH_BAD_INPUT,
                      "%s has %" PRId64 " elements, but the derivative takes it to have %" PRId64
                      "; state its length as an extent",
                      value->port->name, actual, needed);
}

/* The program has them as inputs, but a function that it calls reads the globals themselves. */
static void set_globals(const firth_module *module, const firth_values *values,
                        const firth_array *arrays) {
    const firth_c_entry *entry = &firth_program_of(module)->entry;
    void **slots = FIRTH_NEW_ARRAY(values->arena, void *, entry->slots.count);
    long long *lengths = FIRTH_NEW_ARRAY(values->arena, long long, entry->slots.count);
    for (int i = 0; i < entry->slots.count; i++) {
        bool is_promoted = arrays[i].type != entry->slots.items[i].type;
        slots[i] = is_promoted ? NULL : arrays[i].elements;
        lengths[i] = firth_array_length(&arrays[i]);
    }
    module->derived->runnable.set_globals(slots, lengths);
}

static firth_status find_size(const firth_module_call *call, firth_size_source source,
                              const firth_array *array, long long *size) {
    int64_t at = source.position ? source.position->constant.integer : 0, bits = 0;
    *size = firth_array_length(array);
    if (source.is_length) return FIRTH_OK;
    int width = firth_type_size(array->type);
    if (at < *size && array->elements)
        FIRTH_TRY(firth_copy_bytes(firth_place_of(call->module->device, array->elements), &bits,
                                   array->elements + at * width, width, call->error));
    *size = firth_load_scalar(array->type, &bits).integer;
    return FIRTH_OK;
}

firth_status firth_call_c_derivative(const firth_module_call *call, firth_node *const *lengths,
                                     const firth_values *values, const firth_array *arrays) {
    const firth_c_subject *subject = firth_program_of(call->module)->subject;
    int count = firth_own_input_count(call->module);
    firth_data *own = FIRTH_NEW_ARRAY(values->arena, firth_data, count);
    for (int i = 0; i < count; i++) {
        FIRTH_TRY(check_length(values, &values->items[i], lengths[i], call->error));
        own[i] = firth_data_of(&arrays[i]);
        own[i].device = firth_place_of(call->module->device, own[i].elements);
    }
    long long *sizes = FIRTH_NEW_ARRAY(values->arena, long long, subject->sizes.count);
    for (int i = 0; i < subject->sizes.count; i++) {
        firth_size_source source = subject->sizes.items[i];
        FIRTH_TRY(find_size(call, source, &values->items[source.slot].array, &sizes[i]));
    }
    bool runs = !call->wants_only_shapes && !call->wants_only_checks;
    if (runs && call->module->derived->runnable.set_globals)
        set_globals(call->module, values, arrays);
    return firth_call_derived(call, own, sizes, NULL);
}
