#include "driver/network/subject.h"

#include "driver/formula.h"
#include "driver/function/calls.h"
#include "driver/network/steps.h"
#include "flow/whole.h"
#include "ir/walk.h"

#include <string.h>

enum { TYPICAL_ROUNDS = 256 };

typedef struct maker {
    const firth_c_job *job;
    const firth_network *network;
    firth_program *program;
    firth_code *code;
    firth_whole whole;
    firth_error *error;
} maker;

/* Rates */

static firth_status refuse(const firth_rates *r, const char *user, int process, const char *reason,
                           firth_error *error) {
    const firth_instance *about = &r->network->processes.items[process];
    return firth_fail(error, about->location, FIRTH_UNSUPPORTED,
                      "%s needs rounds with fixed rates, which `%s` does not keep: %s", user,
                      about->name, reason);
}

static firth_status fail_rates(const firth_options *options, const firth_rates *r,
                               firth_error *error) {
    const char *user = firth_is_for_gpu(options) ? "a GPU" : "a derivative or --small";
    firth_fusions fusions = firth_find_fusions(r, false);
    FIRTH_EACH (process, r->order)
        if (!firth_is_regular(r->habits[*process]))
            return refuse(r, user, *process, fusions.reasons[*process], error);
    FIRTH_EACH (island, r->islands)
        if (island->is_vast)
            return refuse(r, user, island->processes.items[0], "its round is too long", error);
    FIRTH_EACH (channel, r->network->channels) {
        int sender = channel->sender.process;
        if (channel->receiver.process == FIRTH_HOST && r->is_endless[sender] &&
            r->islands.items[r->island[sender]].has_inputs)
            return refuse(r, user, sender, "it gives a result that no input can end", error);
    }
    return firth_fail(error, r->network->location, FIRTH_UNSUPPORTED,
                      "%s needs rounds with fixed rates", user);
}

static const int *list_islands(const firth_rates *r) {
    const firth_network *n = r->network;
    int *islands = FIRTH_NEW_ARRAY(r->arena, int, n->inputs.count + n->results.count);
    for (int i = 0; i < n->inputs.count; i++)
        islands[i] = r->island[n->processes.count + i];
    FIRTH_EACH (channel, n->channels)
        if (channel->receiver.process == FIRTH_HOST)
            islands[n->inputs.count + channel->receiver.port] = r->island[channel->sender.process];
    return islands;
}

/* Ports */

/* `rows` is NULL, or an axis before the form's. */
static firth_variable *add_port(maker *m, const firth_label *label, firth_form form,
                                firth_node *rows, firth_role role) {
    firth_code *c = m->code;
    firth_tensor_port port = {label->name, firth_dtype_of(form.type), .rank = rows != NULL};
    firth_node *extents[FIRTH_MAX_RANK] = {rows ? rows : firth_index(c, 1)};
    if (rows)
        port.axes[0] =
            (firth_axis){FIRTH_UNKNOWN_EXTENT, rows == firth_value_of(c, m->whole.rounds) ? 0 : -1,
                         firth_spell_formula(c, rows)};
    for (int axis = 0; axis < form.rank; axis++, port.rank++) {
        port.axes[port.rank] = (firth_axis){form.extents[axis], -1, NULL};
        extents[port.rank] = firth_index(c, form.extents[axis]);
    }
    firth_variable *array =
        firth_new_buffer(c, label->name, form.type, port.rank ? port.rank : 1, extents);
    array->role = role;
    FIRTH_PUSH(c->arena, *(role == FIRTH_OUTPUT ? &m->program->results : &m->program->inputs),
               port);
    FIRTH_PUSH(c->arena, *(role == FIRTH_OUTPUT ? &c->outputs : &c->arguments), array);
    if (role == FIRTH_OUTPUT) firth_add_declare(c, &c->body, array);
    return array;
}

static void add_rounds(maker *m, const firth_pace *paces) {
    firth_code *c = m->code;
    firth_variable *rounds = m->whole.rounds =
        firth_new_variable(c, "rounds", FIRTH_ARGUMENT, FIRTH_I64);
    rounds->is_size = true;
    rounds->typical = TYPICAL_ROUNDS;
    FIRTH_PUSH(c->arena, c->arguments, rounds);
    FIRTH_PUSH(c->arena, m->program->sizes, rounds->name);
    int64_t most = 1;
    for (int i = 0; i < m->network->inputs.count + m->network->results.count; i++)
        if (paces[i].round > most) most = paces[i].round;
    firth_node *value = firth_value_of(c, rounds);
    firth_add_fault(
        m->program, &c->body,
        firth_both(c, firth_at_most(c, firth_index(c, 0), value),
                   firth_at_most(c, value, firth_index(c, (INT64_C(1) << 48) / most))),
        (firth_fault){m->network->location, "the number of rounds is out of range", false});
}

static void add_streams(maker *m, const firth_pace *paces) {
    const firth_network *n = m->network;
    firth_code *c = m->code;
    int inputs = n->inputs.count, count = inputs + n->results.count;
    m->whole.streams = FIRTH_NEW_ARRAY(c->arena, firth_variable *, count);
    for (int i = 0; i < count; i++) {
        const firth_label *label = i < inputs ? &n->inputs.items[i] : &n->results.items[i - inputs];
        firth_node *tokens = firth_scale(c, firth_value_of(c, m->whole.rounds), paces[i].round);
        m->whole.streams[i] =
            add_port(m, label, label->form, firth_offset(c, tokens, paces[i].extra),
                     i < inputs ? FIRTH_ARGUMENT : FIRTH_OUTPUT);
    }
}

/* NAME=NUMBER gives a pointer's first extent. */
static firth_status take_extent(const maker *m, const char *text, firth_form *forms) {
    firth_code *c = m->code;
    int length = (int)strcspn(text, "=");
    const char *name = firth_plain_path(c->arena, firth_format(c->arena, "%.*s", length, text));
    for (int i = 0; text[length] && i < m->network->tables.count; i++) {
        const firth_lookup *table = &m->network->tables.items[i];
        const firth_label *label = &table->label;
        if (strcmp(label->name, name) != 0 || !label->form.rank || label->form.extents[0] >= 0)
            continue;
        firth_node *count;
        FIRTH_TRY(firth_parse_formula(c, text + length + 1,
                                      (firth_formula_scope){.location = label->location}, &count,
                                      m->error));
        int64_t rows = count->op == FIRTH_CONSTANT ? count->constant.integer : 0;
        forms[i].extents[0] = rows;
        if (rows > 0 && rows <= INT32_MAX && firth_form_length(&forms[i]) >= table->least_length)
            return FIRTH_OK;
        return firth_fail(
            m->error, label->location, FIRTH_BAD_INPUT,
            "--extent %s: that is too small for the elements that are read, or too large", text);
    }
    return firth_fail(m->error, m->network->location, FIRTH_BAD_INPUT,
                      "--extent %s: no table behind a pointer has that name", text);
}

static firth_status add_tables(maker *m) {
    int count = m->network->tables.count;
    const firth_lookup *tables = m->network->tables.items;
    firth_form *forms = FIRTH_NEW_ARRAY(m->code->arena, firth_form, count);
    for (int i = 0; i < count; i++)
        forms[i] = tables[i].label.form;
    FIRTH_EACH (extent, m->job->options.extents)
        FIRTH_TRY(take_extent(m, *extent, forms));
    m->whole.tables = FIRTH_NEW_ARRAY(m->code->arena, firth_variable *, count);
    for (int i = 0; i < count; i++)
        m->whole.tables[i] = add_port(m, &tables[i].label, forms[i], NULL, FIRTH_ARGUMENT);
    return FIRTH_OK;
}

/* The whole */

static firth_status add_body(maker *m) {
    firth_code *c = m->code;
    firth_block clearing = {0}, steps = {0};
    m->whole.fault = firth_add_zeros(c, &clearing, "fault", FIRTH_I32, 1);
    FIRTH_TRY(firth_run_whole(&m->whole, &steps, m->error));
    bool may_fault = firth_mentions_in(c, steps, m->whole.fault);
    if (may_fault) firth_add_steps(c, &c->body, clearing);
    firth_add_steps(c, &c->body, steps);
    firth_node *raised = firth_flat_element(c, m->whole.fault, firth_index(c, 0));
    for (int i = 0; may_fault && i < m->network->faults.count; i++)
        firth_add_fault(
            m->program, &c->body,
            firth_binary(c->pool, FIRTH_NE, raised, firth_number(c->pool, FIRTH_I32, i + 1)),
            m->network->faults.items[i]);
    return FIRTH_OK;
}

firth_status firth_make_network_subject(const firth_c_job *job, const firth_network *network,
                                        firth_network_subject *subject, firth_error *error) {
    firth_rates rates;
    bool derives = firth_has_derivative(&job->options.derivative);
    FIRTH_TRY(derives ? firth_reread_to_derive(job, &network, error)
                      : firth_fail_obstacle(network, error));
    FIRTH_TRY(firth_find_rates(job->arena, network, job->options.capacity, &rates, error));
    firth_compiled_network known = firth_find_paces(&rates);
    if (!known.has_fixed_rates) return fail_rates(&job->options, &rates, error);
    *subject = (firth_network_subject){FIRTH_NEW(job->arena, firth_program), known.paces,
                                       .islands = list_islands(&rates)};
    firth_code *c = firth_new_code(job->arena, network->name);
    *subject->program = (firth_program){c, .location = network->location};
    maker m = {job, network, subject->program, c, {.rates = &rates, .code = c}, error};
    add_rounds(&m, known.paces);
    add_streams(&m, known.paces);
    FIRTH_TRY(add_tables(&m));
    FIRTH_TRY(add_body(&m));
    subject->is_stateless = m.whole.is_stateless;
    if (!job->unit) return FIRTH_OK;
    return firth_resolve_calls(&(firth_c_calls){job, .error = error},
                               &(firth_c_subject){.program = subject->program});
}
