#include "run/network_derivative.h"

#include "driver/network_subject.h"
#include "ir/expression.h"
#include "run/data.h"
#include "run/derivative_call.h"
#include "run/tokens.h"

#include <inttypes.h>
#include <string.h>

/* Opening */

/* The rows of a table behind a pointer become one more size, so one program serves any table. */
static void add_rows(firth_program *program, int input) {
    firth_code *c = program->code;
    firth_variable *table = c->arguments.items[program->sizes.count + input];
    if (!firth_is_constant(table->extents[0], FIRTH_UNKNOWN_EXTENT)) return;
    const char *name = firth_format(c->arena, "%s_rows", program->inputs.items[input].name);
    firth_variable *rows = firth_new_variable(c, name, FIRTH_ARGUMENT, FIRTH_I64);
    rows->is_size = true;
    table->extents[0] = firth_value_of(c, rows);
    program->inputs.items[input].axes[0] =
        (firth_axis){FIRTH_UNKNOWN_EXTENT, program->sizes.count, name};
    FIRTH_PUSH(c->arena, c->arguments, rows);
    for (int i = c->arguments.count - 1; i > program->sizes.count; i--)
        c->arguments.items[i] = c->arguments.items[i - 1];
    c->arguments.items[program->sizes.count] = rows;
    FIRTH_PUSH(c->arena, program->sizes, name);
}

firth_status firth_open_network_derivative(const firth_c_job *job, firth_module *module,
                                           firth_error *error) {
    const firth_network *network = module->network->source;
    firth_network_subject subject;
    FIRTH_TRY(firth_make_network_subject(job, network, &subject, error));
    for (int i = network->inputs.count; i < subject.program->inputs.count; i++)
        add_rows(subject.program, i);
    module->network->code = (firth_loaded_network){subject.paces, .has_fixed_rates = true};
    const firth_pace *pace = subject.paces;
    for (int i = 0; i < network->inputs.count; i++)
        module->inputs.items[i].round = pace++->round;
    FIRTH_EACH (info, module->results)
        info->round = pace++->round;
    return firth_open_derived(job, network->name, subject.program, (firth_linkage){0}, module,
                              error);
}

/* Calling */

typedef struct caller {
    const firth_module_call *call;
    const firth_network *network;
    const firth_pace *paces;
    firth_data *own;
    long long *sizes;
} caller;

/* In a promoted program, the type is not the source's. */
static firth_type type_of_input(const caller *c, int index) {
    return firth_stored_type(c->call->module->inputs.items[index].dtype);
}

static firth_status check_given(const caller *c, int index, const firth_label *label) {
    const firth_data *given = &c->call->inputs[index];
    if (given->dtype) return firth_check_data(given, label->name, label->location, c->call->error);
    return firth_fail(c->call->error, label->location, FIRTH_BAD_INPUT, "the input '%s' is missing",
                      label->name);
}

static firth_status bind_stream(const caller *c, int index) {
    firth_label label = c->network->inputs.items[index];
    label.form.type = type_of_input(c, index);
    FIRTH_TRY(check_given(c, index, &label));
    c->own[index] = c->call->inputs[index];
    firth_array array = firth_array_of(&c->own[index]);
    int64_t tokens, round = c->paces[index].round;
    FIRTH_TRY(firth_count_tokens(&label, &array, NULL, &tokens, c->call->error));
    if (!index) c->sizes[0] = tokens / round;
    if (tokens == c->sizes[0] * round) return FIRTH_OK;
    return firth_fail(c->call->error, label.location, FIRTH_BAD_INPUT,
                      "%s has %" PRId64 " tokens, but a derivative needs whole rounds, and %lld "
                      "of them take %lld",
                      label.name, tokens, c->sizes[0], c->sizes[0] * round);
}

static firth_status bind_table(const caller *c, int index) {
    firth_lookup table = c->network->tables.items[index - c->network->inputs.count];
    const firth_form *form = &table.label.form;
    firth_data *data = &c->own[index];
    *data = c->call->inputs[index];
    if (!data->dtype && table.initial) {
        *data =
            (firth_data){firth_dtype_of(form->type), form->rank, .elements = (void *)table.initial};
        memcpy(data->shape, form->extents, sizeof data->shape);
        return FIRTH_OK;
    }
    table.label.form.type = type_of_input(c, index);
    FIRTH_TRY(check_given(c, index, &table.label));
    firth_array array = firth_array_of(data);
    FIRTH_TRY(firth_check_table(&table, &array, NULL, c->call->error));
    if (!form->rank || form->extents[0] >= 0) return FIRTH_OK;
    const firth_axis *rows = c->call->module->derived->runnable.program.inputs.items[index].axes;
    table.label.form.extents[0] = 1;
    int64_t length = firth_array_length(&array), row = firth_form_length(form);
    if (rows->size >= 0) c->sizes[rows->size] = length / row;
    if (rows->extent <= length / row) return FIRTH_OK;
    return firth_fail(c->call->error, table.label.location, FIRTH_BAD_INPUT,
                      "%s has %" PRId64 " elements, but its stated extent takes %" PRId64,
                      table.label.name, length, rows->extent * row);
}

/* Without an input stream, the limit on tokens decides. */
static firth_status count_rounds(const caller *c) {
    int64_t most = c->call->module->network->most_tokens;
    if (c->network->inputs.count ? most == INT64_MAX : most < INT64_MAX && c->paces->round) {
        if (!c->network->inputs.count) c->sizes[0] = most / c->paces->round;
        return FIRTH_OK;
    }
    return firth_fail(c->call->error, c->network->location, FIRTH_BAD_INPUT,
                      c->network->inputs.count
                          ? "a derivative takes whole streams, so the tokens cannot be limited"
                          : "no input decides the number of rounds; say how many tokens to take");
}

static firth_status call_in_arena(firth_arena *arena, void *data, firth_error *error) {
    (void)error;
    caller *c = data;
    const firth_network *network = c->network;
    int streams = network->inputs.count, count = streams + network->tables.count;
    c->own = FIRTH_NEW_ARRAY(arena, firth_data, count);
    c->sizes = FIRTH_NEW_ARRAY(arena, long long, 1 + network->tables.count);
    FIRTH_TRY(count_rounds(c));
    for (int i = 0; i < count; i++)
        FIRTH_TRY(i < streams ? bind_stream(c, i) : bind_table(c, i));
    firth_data *shapes = FIRTH_NEW_ARRAY(arena, firth_data, network->results.count);
    for (int i = 0; i < network->results.count; i++) {
        const firth_pace *pace = &c->paces[streams + i];
        firth_array array = firth_array_of_tokens(&network->results.items[i].form,
                                                  c->sizes[0] * pace->round + pace->extra, NULL);
        shapes[i] = firth_data_of(&array);
    }
    return firth_call_derived(c->call, c->own, c->sizes, shapes);
}

firth_status firth_call_network_derivative(const firth_module_call *call) {
    const firth_network_module *n = call->module->network;
    caller c = {.call = call, .network = n->source, .paces = n->code.paces};
    return firth_with_workspace(call->module->workspaces, call_in_arena, &c, call->error);
}
