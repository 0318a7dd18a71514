#include "run/program/derivative_ports.h"

#include "driver/derived.h"

#include <string.h>

typedef struct lister {
    firth_arena *arena;
    const char *entry;
    firth_module *module;
    firth_derivative_ports *ports;
    firth_error *error;
} lister;

typedef FIRTH_LIST(int) indices;

#define REFUSE(l, ...) firth_fail((l)->error, (l)->module->location, FIRTH_BAD_INPUT, __VA_ARGS__)

void firth_add_weight(firth_arena *arena, firth_module *module, const firth_tensor_port *port,
                      const void *elements) {
    firth_port_info info = {port->name, port->dtype, port->rank, .is_optional = true,
                            .initial = elements};
    for (int axis = 0; axis < port->rank; axis++)
        info.shape[axis] = port->axes[axis].extent;
    FIRTH_PUSH(arena, module->inputs, info);
}

/* A model need not declare the type of a result. */
static bool may_count(const firth_port_info *info) {
    return info->dtype == FIRTH_FLOAT32 || info->dtype == FIRTH_FLOAT64 || !info->dtype;
}

static const char *list_names(const lister *l, firth_infos infos, bool only_floating) {
    firth_strings names = {0};
    FIRTH_EACH (info, infos)
        if (!only_floating || may_count(info)) FIRTH_PUSH(l->arena, names, info->name);
    return names.count ? firth_join(l->arena, names) : "none";
}

static const char *advise_on_weights(const firth_c_job *job) {
    if (!job->models.count) return "";
    const char *model = job->models.items[0].name;
    return firth_format(job->arena,
                        "; a weight is %s.NAME for an initializer, or %s.weights for all", model,
                        model);
}

static firth_status check_varied(const lister *l, const firth_c_job *job, const char *name) {
    int i = firth_find_info(l->module->inputs, name);
    if (i < 0)
        return REFUSE(l, "%s has no input or weight named '%s'; its floating inputs are: %s%s",
                      l->entry, name, list_names(l, l->module->inputs, true),
                      advise_on_weights(job));
    const firth_port_info *info = &l->module->inputs.items[i];
    if (may_count(info)) return FIRTH_OK;
    return REFUSE(l, "%s is %s, but a derivative needs float32 or float64", name,
                  firth_name_dtype(info->dtype));
}

/* The entry's own results that count. */
static indices find_counted(const lister *l, firth_strings only) {
    indices named = {0}, all = {0};
    for (int i = 0; i < l->module->results.count; i++) {
        const firth_port_info *info = &l->module->results.items[i];
        if (!may_count(info) || firth_find_info(l->module->results, info->name) != i) continue;
        FIRTH_PUSH(l->arena, all, i);
        if (firth_has_string(only, info->name)) FIRTH_PUSH(l->arena, named, i);
    }
    return named.count ? named : all;
}

/* A seed or a result like the port, unless there is one already, as for an input that is written.
 */
static firth_status add_port(const lister *l, bool is_seed, const char *name, firth_port_info model,
                             firth_kin kin) {
    firth_infos *infos = is_seed ? &l->module->inputs : &l->module->results;
    if (firth_find_info(*infos, name) >= 0)
        return REFUSE(l, "%s already has %s named %s, which is the name of a derivative", l->entry,
                      is_seed ? "an input" : "a result", name);
    firth_port_info info = {name, model.dtype, model.rank, .is_optional = is_seed,
                            .of = model.name};
    memcpy(info.shape, model.shape, sizeof info.shape);
    memcpy((void *)info.labels, (void *)model.labels, sizeof info.labels);
    FIRTH_PUSH(l->arena, *infos, info);
    FIRTH_PUSH(l->arena, *(is_seed ? &l->ports->inputs : &l->ports->results), kin);
    return FIRTH_OK;
}

static firth_status add_for_inputs(const lister *l, bool are_seeds, const char *prefix,
                                   firth_strings names) {
    FIRTH_EACH (name, names) {
        int i = firth_find_info(l->module->inputs, *name);
        FIRTH_TRY(add_port(l, are_seeds, firth_format(l->arena, "%s%s", prefix, *name),
                           l->module->inputs.items[i], (firth_kin){i, -1}));
    }
    return FIRTH_OK;
}

static firth_status add_for_results(const lister *l, bool are_seeds, const char *prefix,
                                    indices counted) {
    FIRTH_EACH (i, counted) {
        firth_port_info result = l->module->results.items[*i];
        FIRTH_TRY(add_port(l, are_seeds, firth_format(l->arena, "%s%s", prefix, result.name),
                           result, l->ports->results.items[*i]));
    }
    return FIRTH_OK;
}

static firth_status add_jacobians(const lister *l, firth_strings names, indices counted) {
    FIRTH_EACH (i, counted)
        FIRTH_EACH (name, names) {
            firth_port_info result = l->module->results.items[*i];
            result.rank = FIRTH_UNKNOWN_RANK;
            FIRTH_TRY(add_port(l, false, firth_format(l->arena, "d_%s_d_%s", result.name, *name),
                               result, (firth_kin){-1, firth_find_info(l->module->inputs, *name)}));
        }
    return FIRTH_OK;
}

static void begin_derivative(const lister *l) {
    l->ports->last_seeds = l->module->inputs.count;
    l->ports->last_derivatives = l->module->results.count;
}

static firth_status add_all(const lister *l, const firth_derivative *d) {
    indices counted = find_counted(l, d->only);
    begin_derivative(l);
    FIRTH_TRY(add_jacobians(l, d->jacobian, counted));
    if (d->vjp.count) {
        FIRTH_TRY(add_for_results(l, true, "d_", counted));
        FIRTH_TRY(add_for_inputs(l, false, "d_", d->vjp));
    }
    if (!d->jvp.count) return FIRTH_OK;
    for (int i = l->ports->first_derivative; i < l->module->results.count; i++)
        FIRTH_PUSH(l->arena, counted, i);
    const char *prefix = d->vjp.count ? "t_" : "d_";
    begin_derivative(l);
    FIRTH_TRY(add_for_inputs(l, true, prefix, d->jvp));
    return add_for_results(l, false, prefix, counted);
}

static void list_own_ports(const lister *l) {
    const firth_module *m = l->module;
    *l->ports = (firth_derivative_ports){.first_seed = m->inputs.count,
                                         .first_derivative = m->results.count};
    for (int i = 0; i < m->inputs.count; i++) {
        if (!m->inputs.items[i].initial) l->ports->first_weight = i + 1;
        FIRTH_PUSH(l->arena, l->ports->inputs, (firth_kin){i, -1});
    }
    FIRTH_EACH (result, m->results) {
        int like = result->is_written ? firth_find_info(m->inputs, result->name) : -1;
        FIRTH_PUSH(l->arena, l->ports->results, (firth_kin){like, -1});
    }
}

/* As ir/promote.h does. */
static void promote(firth_module *module, firth_strings varied) {
    FIRTH_EACH (info, module->inputs)
        if (info->dtype == FIRTH_FLOAT32 &&
            (info->is_written || firth_has_string(varied, info->name)))
            info->dtype = FIRTH_FLOAT64;
    FIRTH_EACH (info, module->results)
        if (info->dtype == FIRTH_FLOAT32) info->dtype = FIRTH_FLOAT64;
}

firth_status firth_add_derivative_ports(const firth_c_job *job, const char *entry,
                                        firth_module *module, firth_error *error) {
    const firth_options *o = &job->options;
    module->derivative = FIRTH_NEW(job->arena, firth_derivative_ports);
    lister l = {job->arena, entry, module, module->derivative, error};
    firth_strings varied = firth_varied_names(job->arena, &o->derivative);
    FIRTH_EACH (name, varied)
        FIRTH_TRY(check_varied(&l, job, *name));
    if (o->is_promoted) promote(module, varied);
    list_own_ports(&l);
    l.ports->is_promoted = o->is_promoted;
    firth_derivative taken = firth_taken_derivative(o);
    FIRTH_TRY(add_all(&l, &taken));
    FIRTH_EACH (name, taken.only)
        if (!o->is_probe && firth_find_info(module->results, *name) < 0)
            return REFUSE(&l, "%s has no result named '%s'; it has %s", entry, *name,
                          list_names(&l, module->results, false));
    return FIRTH_OK;
}
