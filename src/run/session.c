#include "run/session.h"

#include "run/data.h"

#include <stdatomic.h>
#include <string.h>

static int find_input(const firth_module *module, const char *name) {
    for (int i = 0; i < module->inputs.count; i++)
        if (strcmp(module->inputs.items[i].name, name) == 0) return i;
    return -1;
}

/* Making a variant */

typedef enum knowledge { NOTHING, PRESENCE, PATTERN, SHAPE, ELEMENTS } knowledge;

typedef struct making {
    firth_module *module;
    const firth_data *inputs; /* NULL while the module is loaded */
    firth_fit fit;
    firth_variant *variant;
} making;

static firth_status fail_import(const making *m, const char *input, firth_error *error) {
    return firth_fail(error, m->module->location, FIRTH_INTERNAL_ERROR,
                      "internal error: the importer asks in vain for the input '%s'", input);
}

static int64_t pattern_of(int64_t extent) {
    return extent > 1 ? FIRTH_UNKNOWN_EXTENT : extent;
}

static void state_premises(firth_arena *arena, const making *m, const knowledge *known) {
    firth_variant *v = m->variant;
    *v = (firth_variant){.premised = FIRTH_NEW_ARRAY(arena, int, m->module->inputs.count),
                         .fit = m->fit};
    for (int i = 0; m->inputs && i < m->module->inputs.count; i++) {
        if (!known[i]) continue;
        const firth_data *given = &m->inputs[i];
        firth_premise premise = {.input = m->module->inputs.items[i].name,
                                 .rank = known[i] >= PATTERN ? given->rank : -1};
        for (int axis = 0; axis < premise.rank; axis++)
            premise.extents[axis] =
                known[i] == PATTERN ? pattern_of(given->shape[axis]) : given->shape[axis];
        if (known[i] == ELEMENTS)
            premise.elements =
                firth_duplicate(arena, given->elements, (size_t)firth_data_size(given), 1);
        v->optional_count += m->module->inputs.items[i].is_optional;
        v->premised[v->premises.count] = i;
        FIRTH_PUSH(arena, v->premises, premise);
    }
}

static firth_status meet_needs(firth_arena *arena, const making *m, knowledge *known,
                               firth_error *error) {
    const firth_needs *needs = &m->variant->runnable.needs;
    const knowledge *before =
        firth_duplicate(arena, known, (size_t)m->module->inputs.count, sizeof *known);
    bool has_learnt = false;
    FIRTH_EACH (need, *needs) {
        int i = find_input(m->module, need->input);
        if (i < 0 || !m->inputs[i].dtype) return fail_import(m, need->input, error);
        knowledge wanted = need->needs_elements ? ELEMENTS : before[i] < PATTERN ? PATTERN : SHAPE;
        has_learnt |= known[i] < wanted;
        if (known[i] < wanted) known[i] = wanted;
    }
    return has_learnt ? FIRTH_OK : fail_import(m, needs->items[0].input, error);
}

static firth_status connect(firth_arena *arena, const making *m, firth_error *error) {
    firth_variant *v = m->variant;
    const firth_program *program = &v->runnable.program;
    v->sources = FIRTH_NEW_ARRAY(arena, int, program->inputs.count);
    for (int i = 0; i < program->inputs.count; i++) {
        v->sources[i] = find_input(m->module, program->inputs.items[i].name);
        if (v->sources[i] < 0) return fail_import(m, program->inputs.items[i].name, error);
    }
    FIRTH_EACH (fault, program->faults)
        v->has_assumptions |= fault->is_assumption && v->fit != FIRTH_FIT_EXACT;
    return FIRTH_OK;
}

static knowledge first_knowledge(const making *m, const firth_info *info) {
    if (m->fit == FIRTH_FIT_ANY) return info->is_optional ? PRESENCE : NOTHING;
    return m->fit == FIRTH_FIT_PATTERN ? PATTERN : SHAPE;
}

/* Without inputs, it may leave a variant that has only needs. */
static firth_status make_variant(firth_arena *arena, void *data, firth_error *error) {
    making *m = data;
    knowledge *known = FIRTH_NEW_ARRAY(arena, knowledge, m->module->inputs.count);
    for (int i = 0; m->inputs && i < m->module->inputs.count; i++)
        if (m->inputs[i].dtype) known[i] = first_knowledge(m, &m->module->inputs.items[i]);
    m->variant = FIRTH_NEW(arena, firth_variant);
    for (firth_arena *attempt = firth_child_arena(arena);; firth_release(attempt)) {
        state_premises(attempt, m, known);
        FIRTH_TRY(firth_get_runnable(attempt, &m->module->session->model, m->variant->premises,
                                     &m->variant->runnable, error));
        if (!m->variant->runnable.needs.count) return connect(attempt, m, error);
        if (!m->inputs) return FIRTH_OK;
        FIRTH_TRY(meet_needs(attempt, m, known, error));
    }
}

static firth_status add_variant(making m, firth_error *error) {
    firth_arena *arena;
    FIRTH_TRY(firth_keep_arena(make_variant, &m, &arena, error));
    if (m.variant->runnable.needs.count) {
        firth_drop_arena(arena);
        return FIRTH_OK;
    }
    m.variant->arena = arena;
    m.variant->older = m.module->session->newest;
    m.module->session->newest = m.variant;
    return FIRTH_OK;
}

/* Choosing one */

static bool holds(const firth_premise *premise, const firth_data *given) {
    if (!given->dtype || (premise->rank >= 0 && premise->rank != given->rank)) return false;
    for (int axis = 0; axis < premise->rank; axis++) {
        int64_t extent = given->shape[axis], stated = premise->extents[axis];
        if (stated != extent && stated != pattern_of(extent)) return false;
    }
    size_t size = premise->elements ? (size_t)firth_data_size(given) : 0;
    return !size || memcmp(premise->elements, given->elements, size) == 0;
}

static const firth_variant *find_variant(const firth_module_call *call, firth_fit fit) {
    const firth_session *session = call->module->session;
    int optional_count = 0;
    for (int i = session->model.ports.inputs.count; i < call->module->inputs.count; i++)
        optional_count += call->inputs[i].dtype != FIRTH_NO_DTYPE;
    for (const firth_variant *v = session->newest; v; v = v->older) {
        bool serves = v->optional_count == optional_count && v->fit >= fit;
        for (int i = 0; serves && i < v->premises.count; i++)
            serves = holds(&v->premises.items[i], &call->inputs[v->premised[i]]);
        if (serves) return v;
    }
    return NULL;
}

firth_status firth_choose_variant(const firth_module_call *call, firth_fit fit,
                                  const firth_variant **variant) {
    *variant = find_variant(call, fit);
    if (*variant) return FIRTH_OK;
    firth_module *module = call->module;
    firth_status status = FIRTH_OK;
    pthread_mutex_lock(&module->process->lock);
    *variant = find_variant(call, fit);
    if (!*variant) {
        status = add_variant((making){module, call->inputs, fit, NULL}, call->error);
        *variant = module->session->newest;
    }
    pthread_mutex_unlock(&module->process->lock);
    return status;
}

/* Opening */

static void add_infos(const firth_c_job *job, firth_infos *infos, firth_tensor_ports ports,
                      bool are_optional) {
    FIRTH_EACH (port, ports) {
        firth_info info = {port->name, port->dtype, port->rank, .is_optional = are_optional};
        for (int axis = 0; axis < port->rank; axis++) {
            info.shape[axis] = port->axes[axis].extent;
            info.labels[axis] = port->axes[axis].label;
            FIRTH_EACH (size, job->options.sizes)
                if (info.labels[axis] && strcmp(size->name, info.labels[axis]) == 0)
                    info.shape[axis] = size->value;
        }
        FIRTH_PUSH(job->arena, *infos, info);
    }
}

/* A model need not declare what its results are, but a program that serves every input knows. */
static void complete_results(firth_module *module, const firth_variant *v) {
    for (int i = 0; i < module->results.count; i++) {
        firth_info *info = &module->results.items[i];
        const firth_tensor_port *port = &v->runnable.program.results.items[i];
        info->dtype = port->dtype;
        if (info->rank != FIRTH_UNKNOWN_RANK || v->has_assumptions) continue;
        info->rank = port->rank;
        for (int axis = 0; axis < port->rank; axis++) {
            info->shape[axis] = port->axes[axis].extent;
            info->labels[axis] = port->axes[axis].label;
        }
    }
}

static void drop_variants(void *data) {
    for (firth_variant *v = ((firth_session *)data)->newest, *older; v; v = older) {
        older = v->older;
        firth_drop_arena(v->arena);
    }
}

firth_status firth_open_session(const firth_c_job *job, const firth_model_file *file,
                                bool is_interpreted, firth_module *module, firth_error *error) {
    firth_session *session = module->session = FIRTH_NEW(job->arena, firth_session);
    firth_open_model *model = &session->model;
    module->location = firth_in_file(file->path);
    FIRTH_TRY(firth_begin_model(job, file, is_interpreted, model, error));
    add_infos(job, &module->inputs, model->ports.inputs, false);
    add_infos(job, &module->inputs, model->ports.optional, true);
    add_infos(job, &module->results, model->ports.results, false);
    session->workspaces =
        firth_new_workspace_pool(job->arena, module->inputs.count, module->results.count);

    firth_defer(job->arena, drop_variants, session);
    FIRTH_TRY(firth_watch_process(job->arena, &module->process, error));
    return is_interpreted ? firth_pin_model(job->arena, model, error) : FIRTH_OK;
}

firth_status firth_build_session(firth_arena *arena, firth_module *module, firth_error *error) {
    firth_open_model *model = &module->session->model;
    FIRTH_TRY(add_variant((making){.module = module}, error));
    const firth_variant *general = module->session->newest;
    if (general) complete_results(module, general);
    bool is_final = general && !general->has_assumptions && !model->ports.optional.count;
    return is_final || model->is_interpreted ? FIRTH_OK : firth_pin_model(arena, model, error);
}
