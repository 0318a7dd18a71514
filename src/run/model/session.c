#include "run/model/session.h"

#include "driver/derived.h"
#include "run/compiler_thread.h"
#include "run/data.h"
#include "run/device.h"
#include "run/program/derivative_ports.h"

#include <stdatomic.h>
#include <string.h>

/* Making a variant */

typedef enum knowledge { NOTHING, PRESENCE, PATTERN, SHAPE, ELEMENTS } knowledge;

typedef struct making {
    firth_module *module;
    const firth_data *inputs; /* NULL while the module is loaded */
    firth_fit fit;
    firth_progress progress;
    firth_variant *variant;
} making;

static firth_status fail_import(const making *m, const char *input, firth_error *error) {
    return firth_fail(error, m->module->location, FIRTH_INTERNAL_ERROR,
                      "internal error: the importer asks in vain for the input '%s'", input);
}

static int64_t pattern_of(int64_t extent) {
    return extent > 1 ? FIRTH_UNKNOWN_EXTENT : extent;
}

static firth_status state_premises(firth_arena *arena, const making *m, const knowledge *known,
                                   firth_error *error) {
    firth_variant *v = m->variant;
    *v = (firth_variant){.premised = FIRTH_NEW_ARRAY(arena, int, m->module->inputs.count),
                         .fit = m->fit};
    for (int i = 0; m->inputs && i < m->module->inputs.count; i++) {
        if (!known[i]) continue;
        const firth_data *given = &m->inputs[i];
        firth_premise premise = {.input = m->module->inputs.items[i].name,
                                 .rank = known[i] >= PATTERN ? given->rank : -1,
                                 .dtype = given->dtype};
        for (int axis = 0; axis < premise.rank; axis++)
            premise.extents[axis] =
                known[i] == PATTERN ? pattern_of(given->shape[axis]) : given->shape[axis];
        if (known[i] == ELEMENTS) {
            int64_t size = firth_data_size(given);
            void *elements = firth_allocate(arena, (size_t)size, 1);
            FIRTH_TRY(firth_copy_bytes(given->device, elements, given->elements, size, error));
            premise.elements = elements;
        }
        v->optional_count += m->module->inputs.items[i].is_optional;
        v->premised[v->premises.count] = i;
        FIRTH_PUSH(arena, v->premises, premise);
    }
    return FIRTH_OK;
}

static firth_status meet_needs(firth_arena *arena, const making *m, knowledge *known,
                               firth_error *error) {
    const firth_needs *needs = &m->variant->runnable.needs;
    const knowledge *before =
        firth_duplicate(arena, known, (size_t)m->module->inputs.count, sizeof *known);
    bool has_learnt = false;
    FIRTH_EACH (need, *needs) {
        int i = firth_find_info(m->module->inputs, need->input);
        if (i < 0 || !m->inputs[i].dtype) return fail_import(m, need->input, error);
        knowledge wanted = need->needs_elements ? ELEMENTS : before[i] < PATTERN ? PATTERN : SHAPE;
        has_learnt |= known[i] < wanted;
        if (known[i] < wanted) known[i] = wanted;
    }
    return has_learnt ? FIRTH_OK : fail_import(m, needs->items[0].input, error);
}

static bool is_array(const firth_data *inputs, int index) {
    return inputs && inputs[index].dtype && inputs[index].rank;
}

static firth_strings list_uniform_seeds(firth_arena *arena, const making *m) {
    firth_strings seeds = {0};
    for (int i = firth_own_input_count(m->module); i < m->module->inputs.count; i++)
        if (m->module->inputs.items[i].of && !is_array(m->inputs, i))
            FIRTH_PUSH(arena, seeds, m->module->inputs.items[i].name);
    return seeds;
}

static void find_open_seeds(firth_arena *arena, const making *m) {
    firth_variant *v = m->variant;
    for (int i = firth_own_input_count(m->module); i < m->module->inputs.count; i++) {
        const char *of = m->module->inputs.items[i].of;
        const firth_tensor_port *result =
            of ? firth_find_tensor_port(v->runnable.program.results, of) : NULL;
        if (result && firth_has_open_shape(result))
            FIRTH_PUSH(arena, v->open_seeds, (firth_open_seed){i, is_array(m->inputs, i)});
    }
}

static firth_status connect(firth_arena *arena, const making *m, firth_error *error) {
    firth_variant *v = m->variant;
    const firth_program *program = &v->runnable.program;
    FIRTH_TRY(firth_link_ports(arena, m->module, program, &v->links, error));
    find_open_seeds(arena, m);
    FIRTH_EACH (fault, program->faults)
        v->has_assumptions |= fault->is_assumption && v->fit != FIRTH_FIT_EXACT;
    return FIRTH_OK;
}

static knowledge first_knowledge(const making *m, const firth_port_info *info) {
    if (info->is_unused) return NOTHING;
    if (m->fit == FIRTH_FIT_ANY) return info->is_optional ? PRESENCE : NOTHING;
    return m->fit == FIRTH_FIT_PATTERN ? PATTERN : SHAPE;
}

/* Without inputs, it may leave a variant that has only needs. */
static firth_status make_variant(firth_arena *arena, void *data, firth_error *error) {
    making *m = data;
    knowledge *known = FIRTH_NEW_ARRAY(arena, knowledge, m->module->inputs.count);
    for (int i = 0; m->inputs && i < firth_own_input_count(m->module); i++)
        if (m->inputs[i].dtype) known[i] = first_knowledge(m, &m->module->inputs.items[i]);
    m->variant = FIRTH_NEW(arena, firth_variant);
    firth_open_model model = m->module->session->model;
    model.job.progress = m->progress;
    for (firth_arena *attempt = firth_child_arena(arena);; firth_release(attempt)) {
        FIRTH_TRY(state_premises(attempt, m, known, error));
        FIRTH_TRY(firth_get_runnable(attempt, &model, m->variant->premises,
                                     list_uniform_seeds(attempt, m), &m->variant->runnable, error));
        if (!m->variant->runnable.needs.count) return connect(attempt, m, error);
        if (!m->inputs) return FIRTH_OK;
        FIRTH_TRY(meet_needs(attempt, m, known, error));
    }
}

static firth_status add_variant(void *data, firth_progress progress, firth_error *error) {
    making m = *(const making *)data;
    m.progress = progress;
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

/* If the device cannot be read, making another variant fails, and says why. */
static bool has_elements_on_device(const firth_data *given, const char *elements) {
    enum { PIECE = 256 };
    char piece[PIECE];
    firth_error ignored;
    for (int64_t at = 0, size = firth_data_size(given); at < size; at += PIECE) {
        int64_t length = size - at < PIECE ? size - at : PIECE;
        if (firth_copy_bytes(given->device, piece, (const char *)given->elements + at, length,
                             &ignored) != FIRTH_OK ||
            memcmp(piece, elements + at, (size_t)length) != 0)
            return false;
    }
    return true;
}

static bool holds(const firth_premise *premise, const firth_data *given) {
    if (given->dtype != premise->dtype || (premise->rank >= 0 && premise->rank != given->rank))
        return false;
    for (int axis = 0; axis < premise->rank; axis++) {
        int64_t extent = given->shape[axis], stated = premise->extents[axis];
        if (stated != extent && stated != pattern_of(extent)) return false;
    }
    size_t size = premise->elements ? (size_t)firth_data_size(given) : 0;
    if (size && given->device) return has_elements_on_device(given, premise->elements);
    return !size || memcmp(premise->elements, given->elements, size) == 0;
}

static const firth_variant *find_variant(const firth_module_call *call, firth_fit fit) {
    const firth_session *session = call->module->session;
    int optional_count = 0;
    for (int i = session->model.ports.inputs.count; i < firth_own_input_count(call->module); i++)
        optional_count += call->inputs[i].dtype && !call->module->inputs.items[i].is_unused;
    for (const firth_variant *v = session->newest; v; v = v->older) {
        bool serves = v->optional_count == optional_count && v->fit >= fit;
        for (int i = 0; serves && i < v->premises.count; i++)
            serves = holds(&v->premises.items[i], &call->inputs[v->premised[i]]);
        FIRTH_EACH (seed, v->open_seeds)
            serves &= seed->is_array == is_array(call->inputs, seed->input);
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
        status = firth_on_compiler_thread(add_variant, &(making){module, call->inputs, .fit = fit},
                                          module->session->model.job.progress, call->error);
        *variant = module->session->newest;
    }
    pthread_mutex_unlock(&module->process->lock);
    return status;
}

/* Opening */

static void add_infos(const firth_c_job *job, firth_infos *infos, firth_tensor_ports ports,
                      bool are_optional) {
    FIRTH_EACH (port, ports) {
        firth_port_info info = {port->name, port->dtype, port->rank,
                                .is_optional = are_optional || port->is_unused,
                                .is_unused = port->is_unused};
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
    for (int i = 0; i < v->runnable.program.results.count; i++) {
        firth_port_info *info = &module->results.items[v->links.sinks[i]];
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

static firth_status find_weights(const firth_c_job *job, const firth_open_model *open,
                                 firth_onnx_weights *weights, firth_error *error) {
    *weights = (firth_onnx_weights){0};
    if (!firth_has_derivative(&job->options.derivative)) return FIRTH_OK;
    const firth_onnx_model *model;
    FIRTH_TRY(firth_read_part(job->arena, &open->file, open->cut, &model, error));
    return firth_find_weights(job, &open->file, model, weights, error);
}

/* An optional input that a derivative is taken for is a weight instead. */
static firth_status add_ports(const firth_c_job *job, const firth_open_model *model,
                              firth_module *module, firth_error *error) {
    firth_onnx_weights weights;
    FIRTH_TRY(find_weights(job, model, &weights, error));
    firth_tensor_ports optional = {0};
    FIRTH_EACH (port, model->ports.optional) {
        bool is_weight = false;
        FIRTH_EACH (weight, weights)
            is_weight |= firth_holds_initializer(weight, port->name);
        if (!is_weight) FIRTH_PUSH(job->arena, optional, *port);
    }
    add_infos(job, &module->inputs, model->ports.inputs, false);
    add_infos(job, &module->inputs, optional, true);
    add_infos(job, &module->results, model->ports.results, false);
    FIRTH_EACH (weight, weights)
        firth_add_weight(job->arena, module, &weight->port, weight->elements);
    if (!firth_has_derivative(&job->options.derivative)) return FIRTH_OK;
    return firth_add_derivative_ports(job, model->file.name, module, error);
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
    module->device = job->options.target;
    FIRTH_TRY(firth_begin_model(job, file, is_interpreted, model, error));
    FIRTH_TRY(add_ports(job, model, module, error));
    module->workspaces = firth_new_workspace_pool(job->arena, &module->allocator,
                                                  module->inputs.count, module->results.count);

    firth_defer(job->arena, drop_variants, session);
    FIRTH_TRY(firth_watch_process(job->arena, &module->process, error));
    return is_interpreted ? firth_pin_model(job->arena, model, error) : FIRTH_OK;
}

firth_status firth_build_session(firth_arena *arena, firth_module *module, firth_error *error) {
    firth_open_model *model = &module->session->model;
    FIRTH_TRY(add_variant(&(making){.module = module}, model->job.progress, error));
    const firth_variant *general = module->session->newest;
    if (general) complete_results(module, general);
    bool is_final = general && !general->has_assumptions && !model->ports.optional.count &&
                    !general->open_seeds.count;
    return is_final || model->is_interpreted ? FIRTH_OK : firth_pin_model(arena, model, error);
}
