#include "run/c_derivative.h"

#include "driver/formula.h"
#include "run/bind.h"
#include "run/data.h"
#include "run/derivative_call.h"
#include "run/sizes.h"

#include <inttypes.h>
#include <string.h>

/* Opening */

typedef struct opener {
    firth_arena *arena;
    firth_signature *signature;
    firth_c_derivative *derivative;
    firth_graph *pool;
    firth_error *error;
} opener;

static firth_status find_port(const opener *o, int slot, int *port) {
    return firth_find_port(o->arena, o->signature,
                           o->derivative->subject.entry.slots.items[slot].name, port, o->error);
}

static firth_node *size_over_ports(const opener *o, const firth_variable *size) {
    const firth_program *program = o->derivative->subject.program;
    for (int i = 0; i < program->sizes.count; i++) {
        firth_size_source source = o->derivative->sizes[i];
        if (program->code->arguments.items[i] != size || source.is_length) continue;
        firth_node *leaf = FIRTH_NEW(o->arena, firth_node);
        *leaf = (firth_node){FIRTH_DYNAMIC_CONSTANT, FIRTH_I64, .index = source.slot};
        return leaf;
    }
    return NULL;
}

/* The same expression, for run/sizes.h. NULL if it needs more than the integer ports. */
static firth_node *over_ports(const opener *o, const firth_node *node) {
    if (!node || node->op == FIRTH_LOAD) return node ? size_over_ports(o, node->variable) : NULL;
    firth_node *copy = firth_duplicate(o->arena, node, 1, sizeof *node);
    copy->inputs = FIRTH_NEW_ARRAY(o->arena, firth_node *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        if (!(copy->inputs[i] = over_ports(o, node->inputs[i]))) return NULL;
    return copy;
}

static bool has_stated_extent(firth_arena *arena, const firth_options *options, const char *name) {
    FIRTH_EACH (extent, options->extents) {
        const char *path = firth_format(arena, "%.*s", (int)strcspn(*extent, "="), *extent);
        if (strcmp(firth_plain_path(arena, path), name) == 0) return true;
    }
    return false;
}

static firth_status learn_of_input(const opener *o, const firth_options *options, int number) {
    const firth_c_subject *subject = &o->derivative->subject;
    const firth_c_input *input = &subject->inputs.items[number];
    int index;
    FIRTH_TRY(find_port(o, input->slot, &index));
    firth_port *port = &o->signature->ports.items[index];
    firth_reach *reach = &port->reach;
    reach->is_written = subject->program->inputs.items[number].is_written;
    if (!o->signature->graph) reach->needs_input |= input->is_read && !reach->is_written;
    firth_node *length = o->derivative->lengths[index] =
        port->rank ? over_ports(o, input->length) : NULL;
    bool knows_better = !reach->is_bounded || !o->signature->graph ||
                        has_stated_extent(o->arena, options, port->name);
    if (!length || !knows_better) return FIRTH_OK;
    reach->is_bounded = reach->is_certain = true;
    reach->first = firth_number(o->pool, FIRTH_I64, 0);
    reach->end = length;
    return FIRTH_OK;
}

firth_status firth_open_c_derivative(firth_c_program *program, firth_c_derivative *d,
                                     firth_error *error) {
    const firth_c_job *job = &program->job;
    const firth_c_function *function;
    FIRTH_TRY(firth_find_c_function(job, program->signature.name, &function, error));
    FIRTH_TRY(firth_make_c_subject(job, function, true, &d->subject, error));
    opener o = {job->arena, &program->signature, d, firth_new_pool(job->arena), error};
    d->sizes = FIRTH_NEW_ARRAY(job->arena, firth_size_source, d->subject.sizes.count);
    d->lengths = FIRTH_NEW_ARRAY(job->arena, firth_node *, program->signature.ports.count);
    for (int i = 0; i < d->subject.sizes.count; i++) {
        d->sizes[i] = d->subject.sizes.items[i];
        FIRTH_TRY(find_port(&o, d->sizes[i].slot, &d->sizes[i].slot));
    }
    for (int i = 0; i < d->subject.inputs.count; i++)
        FIRTH_TRY(learn_of_input(&o, &job->options, i));
    return FIRTH_OK;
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

firth_status firth_call_c_derivative(const firth_module_call *call, const firth_c_derivative *d,
                                     const firth_values *values, const firth_array *arrays) {
    int count = call->module->derivative->first_weight;
    firth_data *own = FIRTH_NEW_ARRAY(values->arena, firth_data, count);
    for (int i = 0; i < count; i++) {
        FIRTH_TRY(check_length(values, &values->items[i], d->lengths[i], call->error));
        own[i] = firth_data_of(&arrays[i]);
    }
    long long *sizes = FIRTH_NEW_ARRAY(values->arena, long long, d->subject.sizes.count);
    for (int i = 0; i < d->subject.sizes.count; i++) {
        const firth_array *array = &values->items[d->sizes[i].slot].array;
        sizes[i] =
            d->sizes[i].is_length ? firth_array_length(array) : firth_get_element(array, 0).integer;
    }
    return firth_call_derived(call, own, sizes, NULL);
}
