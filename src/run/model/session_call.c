/* One run of a model. Unless it fails or meets a new variant, it takes no lock and allocates only
 * its results. */
#include "run/data.h"
#include "run/model/session.h"
#include "run/program/derivative_call.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct run {
    const firth_module_call *call;
    const firth_variant *variant;
    const firth_program *program;
    const firth_call_frame *frame;
} run;

#define REFUSE(call, ...)                                                                          \
    firth_fail((call)->error, (call)->module->location, FIRTH_BAD_INPUT, __VA_ARGS__)

/* Inputs */

static firth_status check_input(const firth_module_call *call, const firth_port_info *info,
                                const firth_data *given) {
    if (!given->dtype)
        return info->is_optional ? FIRTH_OK : REFUSE(call, "the input '%s' is missing", info->name);
    FIRTH_TRY(firth_check_data(given, info->name, call->module->location, call->error));
    if (info->dtype && given->dtype != info->dtype)
        return REFUSE(call, "the input '%s' is %s, but the model takes %s", info->name,
                      firth_name_dtype(given->dtype), firth_name_dtype(info->dtype));
    int axis = 0;
    while (axis < info->rank && (info->shape[axis] < 0 || info->shape[axis] == given->shape[axis]))
        axis++;
    if (info->rank == FIRTH_UNKNOWN_RANK || (info->rank == given->rank && axis == info->rank))
        return FIRTH_OK;
    char where[32] = "the ranks differ";
    if (info->rank == given->rank) snprintf(where, sizeof where, "axis %d differs", axis);
    bool has_fixed_rows = info->rank == given->rank && info->rank > 1 && !axis;
    return REFUSE(call, "the input '%s' has the shape %s, but the model takes %s: %s%s", info->name,
                  firth_show_shape(given->rank, given->shape, NULL).text,
                  firth_show_shape(info->rank, info->shape, info->labels).text, where,
                  has_fixed_rows ? "; for any number of rows, export the model with that axis open "
                                   "(PyTorch's dynamic_shapes)"
                                 : "");
}

static const firth_data *input_of(const run *r, int index) {
    return &r->call->inputs[r->variant->links.sources[index]];
}

static int find_size(const firth_tensor_port *port, int size) {
    for (int axis = 0; axis < port->rank; axis++)
        if (port->axes[axis].size == size) return axis;
    return -1;
}

static firth_status fail_disagreement(const run *r, int input, int axis) {
    const firth_tensor_port *port = &r->program->inputs.items[input],
                            *first = r->program->inputs.items;
    int size = port->axes[axis].size;
    while (find_size(first, size) < 0)
        first++;
    return REFUSE(r->call,
                  "%s is %lld on axis %d of the input '%s', but %" PRId64 " on axis %d of '%s'",
                  r->program->sizes.items[size], r->frame->sizes[size], find_size(first, size),
                  first->name, input_of(r, input)->shape[axis], axis, port->name);
}

static firth_status fail_built_shape(const run *r, int input) {
    const firth_data *given = input_of(r, input);
    return REFUSE(r->call, "the input '%s' cannot have the shape %s",
                  r->program->inputs.items[input].name,
                  firth_show_shape(given->rank, given->shape, NULL).text);
}

static firth_status bind_inputs(const run *r) {
    long long *sizes = r->frame->sizes;
    for (int size = 0; size < r->program->sizes.count; size++)
        sizes[size] = -1;
    for (int i = 0; i < r->program->inputs.count; i++) {
        const firth_tensor_port *port = &r->program->inputs.items[i];
        const firth_data *given = input_of(r, i);
        if (r->variant->links.sources[i] >= firth_own_input_count(r->call->module)) continue;
        if (given->rank != port->rank || given->dtype != port->dtype) return fail_built_shape(r, i);
        r->frame->inputs[i] = given->elements;
        for (int axis = 0; axis < port->rank; axis++) {
            int size = port->axes[axis].size;
            if (size < 0 && port->axes[axis].extent != given->shape[axis])
                return fail_built_shape(r, i);
            if (size < 0) continue;
            if (sizes[size] < 0) sizes[size] = given->shape[axis];
            if (sizes[size] != given->shape[axis]) return fail_disagreement(r, i, axis);
        }
    }
    return FIRTH_OK;
}

/* Running */

/* It succeeds with an outcome other than FIRTH_RAN only if an assumption was broken. */
static firth_status try_variant(run *r, firth_workspace *workspace, firth_fit fit, int *outcome) {
    const firth_module *module = r->call->module;
    FIRTH_TRY(firth_choose_variant(r->call, fit, &r->variant));
    const firth_variant *v = r->variant;
    r->program = &v->runnable.program;
    FIRTH_TRY(bind_inputs(r));
    firth_program_run ready = {r->call,
                               &v->runnable,
                               &v->links,
                               r->call->inputs,
                               workspace,
                               module->session->model.job.options.threads,
                               v->has_assumptions,
                               FIRTH_RAN};
    firth_status status =
        module->derivative ? firth_run_derivative(&ready, NULL) : firth_run_program(&ready);
    *outcome = ready.outcome;
    return status;
}

firth_status firth_call_session(const firth_module_call *call) {
    const firth_module *module = call->module;
    for (int i = 0; i < firth_own_input_count(module); i++)
        FIRTH_TRY(check_input(call, &module->inputs.items[i], &call->inputs[i]));
    firth_workspace *workspace = firth_take_workspace(module->workspaces);
    if (!workspace) return firth_fail_memory(call->error);
    run r = {.call = call, .frame = &workspace->frame};
    int outcome;
    firth_status status = try_variant(&r, workspace, FIRTH_FIT_ANY, &outcome);
    while (status == FIRTH_OK && outcome != FIRTH_RAN)
        status = try_variant(&r, workspace, (firth_fit)(r.variant->fit + 1), &outcome);
    firth_put_back_workspace(module->workspaces, workspace);
    return status;
}
