#include "run/network/program.h"

#include "ir/expression.h"
#include "run/data.h"
#include "run/device.h"
#include "run/network/tokens.h"
#include "run/program/derivative_call.h"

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

firth_status firth_open_network_program(const firth_c_job *job, firth_module *module,
                                        firth_error *error) {
    const firth_network *network = module->network->source;
    firth_network_subject subject;
    FIRTH_TRY(firth_make_network_subject(job, network, &subject, error));
    for (int i = network->inputs.count; i < subject.program->inputs.count; i++)
        add_rows(subject.program, i);
    module->network->subject = subject;
    module->network->code =
        (firth_loaded_network){subject.paces, .has_fixed_rates = true, .open = firth_net_open,
                               .advance = firth_net_advance, .close = firth_net_close};
    const firth_pace *pace = subject.paces;
    for (int i = 0; i < network->inputs.count; i++)
        module->inputs.items[i].round = pace++->round;
    bool may_be_endless = !firth_has_derivative(&job->options.derivative) &&
                          module->network->most_tokens == INT64_MAX;
    FIRTH_EACH (info, module->results) {
        info->round = pace->round;
        info->is_endless = pace++->is_endless && may_be_endless;
    }
    return firth_open_derived(job, network->name, subject.program, (firth_linkage){0}, module,
                              error);
}

/* Calling */

typedef struct caller {
    const firth_module_call *call;
    const firth_network *network;
    const firth_pace *paces;
    firth_data *own;
    long long *sizes; /* the rounds come first */
    int64_t most_tokens;

    /* Without a derivative. */
    int64_t *lengths, *counts; /* the tokens of each input, and those taken of each result */
    bool is_cut_short;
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
    if (!data->dtype) return firth_fail_without_table(&table, c->call->error);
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

static firth_status bind_tables(const caller *c) {
    for (int i = 0; i < c->network->tables.count; i++)
        FIRTH_TRY(bind_table(c, c->network->inputs.count + i));
    return FIRTH_OK;
}

static const firth_pace *pace_of_result(const caller *c, int result) {
    return &c->paces[c->network->inputs.count + result];
}

static int64_t tokens_after(const caller *c, int result, int64_t rounds) {
    return rounds * pace_of_result(c, result)->round + pace_of_result(c, result)->extra;
}

static firth_data shape_result(const caller *c, int result, int64_t tokens) {
    firth_array array =
        firth_array_of_tokens(&c->network->results.items[result].form, tokens, NULL);
    return firth_data_of(&array);
}

/* A derivative */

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

/* Without an input stream, the limit on tokens decides. */
static firth_status count_rounds(const caller *c) {
    int64_t most = c->most_tokens;
    if (c->network->inputs.count ? most == INT64_MAX : most < INT64_MAX && c->paces->round) {
        if (!c->network->inputs.count) c->sizes[0] = most / c->paces->round;
        return FIRTH_OK;
    }
    return firth_fail(c->call->error, c->network->location, FIRTH_BAD_INPUT,
                      c->network->inputs.count
                          ? "a derivative takes whole streams, so the tokens cannot be limited"
                          : "no input decides the number of rounds; say how many tokens to take");
}

static firth_status call_derivative(firth_arena *arena, const caller *c) {
    const firth_network *network = c->network;
    FIRTH_TRY(count_rounds(c));
    for (int i = 0; i < network->inputs.count; i++)
        FIRTH_TRY(bind_stream(c, i));
    FIRTH_TRY(bind_tables(c));
    firth_data *shapes = FIRTH_NEW_ARRAY(arena, firth_data, network->results.count);
    for (int i = 0; i < network->results.count; i++)
        shapes[i] = shape_result(c, i, tokens_after(c, i, c->sizes[0]));
    return firth_call_derived(c->call, c->own, c->sizes, shapes);
}

/* The network itself, which ends as it does in its runtime */

static int island_of(const caller *c, int stream) {
    return c->call->module->network->subject.islands[stream];
}

/* The whole rounds that an island's inputs hold. */
static int64_t rounds_given(const caller *c, int island) {
    int64_t rounds = INT64_MAX;
    for (int i = 0; i < c->network->inputs.count; i++)
        if (island_of(c, i) == island && c->lengths[i] / c->paces[i].round < rounds)
            rounds = c->lengths[i] / c->paces[i].round;
    return rounds;
}

/* Sets how many of its tokens are taken, and raises the program's rounds to give them. */
static void plan_result(caller *c, int result) {
    const firth_pace *pace = pace_of_result(c, result);
    int64_t rounds = rounds_given(c, island_of(c, c->network->inputs.count + result)),
            lacking = c->most_tokens - pace->extra;
    if (!pace->round) rounds = 0;
    bool is_cut = lacking < 0 || (pace->round && rounds > lacking / pace->round);
    if (is_cut) rounds = lacking > 0 ? (lacking - 1) / pace->round + 1 : 0;
    c->counts[result] = is_cut ? c->most_tokens : tokens_after(c, result, rounds);
    c->is_cut_short |= is_cut;
    if (rounds > c->sizes[0]) c->sizes[0] = rounds;
}

static firth_status check_enough(const caller *c, int input) {
    if (c->lengths[input] / c->paces[input].round >= c->sizes[0]) return FIRTH_OK;
    const firth_label *label = &c->network->inputs.items[input];
    return firth_fail(c->call->error, label->location, FIRTH_UNSUPPORTED,
                      "`%s` holds %" PRId64 " rounds, and another part of the network runs for "
                      "%lld; on a GPU all parts keep step",
                      label->name, c->lengths[input] / c->paces[input].round, c->sizes[0]);
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static firth_status check_whole_rounds(firth_arena *arena, const caller *c, int input) {
    if (c->is_cut_short) return FIRTH_OK;
    const firth_label *labels = c->network->inputs.items, *longer = NULL;
    int64_t length = c->lengths[input], round = c->paces[input].round, rounds = length / round,
            rest = length % round;
    for (int i = 0; i < c->network->inputs.count; i++)
        if (island_of(c, i) == island_of(c, input) && c->lengths[i] > rounds * c->paces[i].round)
            longer = &labels[i];
    if (!longer) return FIRTH_OK;
    return firth_fail(c->call->error, labels[input].location, FIRTH_MID_ROUND,
                      "`%s` ends %safter %" PRId64 " token%s: %" PRId64 " round%s of %" PRId64 "%s",
                      labels[input].name, rest ? "in mid-round, " : "", length, plural(length),
                      rounds, plural(rounds), round,
                      rest ? firth_format(arena, ", and %" PRId64 " more", rest)
                           : firth_format(arena,
                                          "; but `%s` goes on, so the streams end in mid-round",
                                          longer->name));
}

/* The program gives whole rounds, which the caller's storage may have no room for. */
static firth_status run_and_cut(firth_arena *arena, const caller *c) {
    int count = c->network->results.count;
    firth_module_call whole = *c->call;
    firth_data *wanted = whole.results;
    firth_data *all = whole.results = firth_duplicate(arena, wanted, (size_t)count, sizeof *all);
    for (int i = 0; i < count; i++) {
        const firth_label *label = &c->network->results.items[i];
        firth_data shape = shape_result(c, i, c->counts[i]);
        if (!wanted[i].elements) continue;
        FIRTH_TRY(
            firth_check_storage(&wanted[i], &shape, label->name, label->location, whole.error));
        all[i].shape[0] = tokens_after(c, i, c->sizes[0]);
        if (all[i].shape[0] > c->counts[i])
            FIRTH_TRY(firth_allocate_on(all[i].device, arena, firth_data_size(&all[i]),
                                        &all[i].elements, whole.error));
    }
    FIRTH_TRY(firth_call_derived(&whole, c->own, c->sizes, NULL));
    firth_status status = FIRTH_OK;
    for (int i = 0; i < count && status == FIRTH_OK; i++)
        if (wanted[i].elements)
            status = firth_copy_bytes(wanted[i].device, wanted[i].elements, all[i].elements,
                                      firth_data_size(&wanted[i]), whole.error);
    for (int i = 0; i < count; i++) {
        if (wanted[i].elements) continue;
        all[i].shape[0] = c->counts[i];
        if (status == FIRTH_OK)
            wanted[i] = all[i];
        else
            firth_free_data(&all[i]);
    }
    return status;
}

static firth_status call_plain(firth_arena *arena, caller *c) {
    const firth_module_call *call = c->call;
    int inputs = c->network->inputs.count, results = c->network->results.count;
    c->lengths = FIRTH_NEW_ARRAY(arena, int64_t, inputs);
    c->counts = FIRTH_NEW_ARRAY(arena, int64_t, results);
    for (int i = 0; i < inputs; i++) {
        c->own[i] = call->inputs[i];
        FIRTH_TRY(firth_count_given(call->module, i, &c->own[i], &c->lengths[i], call->error));
    }
    for (int i = 0; i < results; i++) {
        FIRTH_TRY(firth_require_end(call->module, i, call->error));
        plan_result(c, i);
    }
    for (int i = 0; call->wants_only_shapes && i < results; i++)
        call->results[i] = shape_result(c, i, c->counts[i]);
    if (call->wants_only_shapes) return FIRTH_OK;
    for (int i = 0; i < inputs; i++)
        FIRTH_TRY(check_enough(c, i));
    FIRTH_TRY(bind_tables(c));
    FIRTH_TRY(run_and_cut(arena, c));
    for (int i = 0; i < inputs; i++)
        FIRTH_TRY(check_whole_rounds(arena, c, i));
    return FIRTH_OK;
}

/* Either */

static firth_status call_in_arena(firth_arena *arena, void *data, firth_error *error) {
    (void)error;
    caller *c = data;
    const firth_network *network = c->network;
    c->own = FIRTH_NEW_ARRAY(arena, firth_data, network->inputs.count + network->tables.count);
    c->sizes = FIRTH_NEW_ARRAY(arena, long long, 1 + network->tables.count);
    return c->call->module->derivative ? call_derivative(arena, c) : call_plain(arena, c);
}

static firth_status call_up_to(const firth_module_call *call, int64_t most_tokens) {
    const firth_network_module *n = call->module->network;
    caller c = {call, n->source, n->code.paces, .most_tokens = most_tokens};
    return firth_with_workspace(call->module->workspaces, call_in_arena, &c, call->error);
}

firth_status firth_call_network_program(const firth_module_call *call) {
    return call_up_to(call, call->module->network->most_tokens);
}

firth_status firth_call_all_rounds(const firth_module_call *call) {
    return call_up_to(call, INT64_MAX);
}
