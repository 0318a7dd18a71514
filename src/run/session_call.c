/* One run of a model. Unless it fails or meets a new variant, it takes no lock and allocates only
 * its results. */
#include "run/data.h"
#include "run/session.h"
#include "run/timing.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Below this, a run gains less from its workers than it would pay for starting them. */
static const double brief_seconds = 5e-4;

typedef struct run {
    const firth_module_call *call;
    const firth_variant *variant;
    const firth_program *program;
    firth_workspace *workspace;
    const firth_frame *frame;
    int threads, outcome;
} run;

#define REFUSE(call, ...)                                                                          \
    firth_fail((call)->error, (call)->module->location, FIRTH_BAD_INPUT, __VA_ARGS__)

/* Inputs */

static firth_status check_input(const firth_module_call *call, const firth_info *info,
                                const firth_data *given) {
    if (!given->dtype)
        return info->is_optional ? FIRTH_OK : REFUSE(call, "the input '%s' is missing", info->name);
    FIRTH_TRY(firth_check_data(given, info->name, call->module->location, call->error));
    if (given->dtype != info->dtype)
        return REFUSE(call, "the input '%s' is %s, but the model takes %s", info->name,
                      firth_name_dtype(given->dtype), firth_name_dtype(info->dtype));
    int axis = 0;
    while (axis < info->rank && (info->shape[axis] < 0 || info->shape[axis] == given->shape[axis]))
        axis++;
    if (info->rank == FIRTH_UNKNOWN_RANK || (info->rank == given->rank && axis == info->rank))
        return FIRTH_OK;
    char where[32] = "the ranks differ";
    if (info->rank == given->rank) snprintf(where, sizeof where, "axis %d differs", axis);
    return REFUSE(call, "the input '%s' has the shape %s, but the model takes %s: %s", info->name,
                  firth_show_shape(given->rank, given->shape, NULL).text,
                  firth_show_shape(info->rank, info->shape, info->labels).text, where);
}

static const firth_data *input_of(const run *r, int index) {
    return &r->call->inputs[r->variant->sources[index]];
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

/* Results */

/* What the sizes tell of a result. True if that is its whole shape. */
static bool predict(const run *r, int index, firth_data *result) {
    const firth_tensor_port *port = &r->program->results.items[index];
    result->dtype = port->dtype;
    result->rank = port->rank;
    bool is_known = true;
    for (int axis = 0; axis < port->rank; axis++) {
        const firth_axis *a = &port->axes[axis];
        result->shape[axis] = a->size >= 0 ? r->frame->sizes[a->size] : a->extent;
        is_known &= result->shape[axis] >= 0;
    }
    return is_known;
}

static void describe_results(const run *r) {
    for (int i = 0; i < r->program->results.count; i++) {
        firth_data *result = &r->call->results[i];
        *result = (firth_data){0};
        predict(r, i, result);
        for (int axis = 0; r->variant->has_assumptions && axis < result->rank; axis++)
            result->shape[axis] = FIRTH_UNKNOWN_EXTENT;
    }
}

static firth_status check_storage(const run *r, int index, const firth_data *result,
                                  firth_error *error) {
    return firth_check_storage(&r->call->results[index], result,
                               r->program->results.items[index].name, r->call->module->location,
                               error);
}

/* Code writes straight into storage of the right shape. Otherwise it finds its own. */
static firth_status offer_storage(const run *r, int index) {
    void *given = r->call->results[index].elements;
    firth_data result;
    bool is_direct = predict(r, index, &result) && r->variant->runnable.run;
    if (!given) {
        if (is_direct) r->frame->results[index] = firth_allocate_result(firth_data_size(&result));
        return FIRTH_OK;
    }
    firth_error ignored;
    bool may_change = r->variant->has_assumptions;
    firth_status status = check_storage(r, index, &result, may_change ? &ignored : r->call->error);
    if (status == FIRTH_OK && is_direct) r->frame->results[index] = given;
    return may_change ? FIRTH_OK : status;
}

static void take_shape(const run *r, int index, firth_data *result) {
    result->dtype = r->program->results.items[index].dtype;
    result->rank = r->program->results.items[index].rank;
    for (int axis = 0; axis < result->rank; axis++)
        result->shape[axis] = r->frame->extents[index][axis];
}

static firth_status check_result(const run *r, int index) {
    firth_data actual;
    take_shape(r, index, &actual);
    if (r->call->results[index].elements) return check_storage(r, index, &actual, r->call->error);
    if (!r->frame->results[index]) r->frame->results[index] = firth_allocate_result(0);
    if (r->frame->results[index]) return FIRTH_OK;
    return firth_fail_outcome(r->program, FIRTH_OUT_OF_MEMORY, "", r->call->error);
}

static void deliver(const run *r, int index) {
    firth_data *result = &r->call->results[index];
    void **made = &r->frame->results[index];
    result->is_allocated = !result->elements;
    if (result->is_allocated) {
        take_shape(r, index, result);
        result->elements = *made;
    } else if (*made && *made != result->elements) {
        memcpy(result->elements, *made, (size_t)firth_data_size(result));
    }
}

/* Frees what was not delivered, and leaves the frame's results NULL for the next run. */
static void clear_results(const run *r) {
    for (int i = 0; i < r->program->results.count; i++) {
        if (r->frame->results[i] != r->call->results[i].elements) free(r->frame->results[i]);
        r->frame->results[i] = NULL;
    }
}

/* Running */

static firth_status run_code(void *data) {
    run *r = data;
    const firth_runnable *code = &r->variant->runnable;
    const firth_frame *f = r->frame;
    r->outcome = FIRTH_OUT_OF_MEMORY;
    if (firth_reserve_workspace(r->workspace, code->workspace(r->threads, f->sizes)))
        r->outcome = code->run(code->weights, r->workspace->memory, r->threads, f->sizes, f->inputs,
                               f->results, f->extents);
    return FIRTH_OK;
}

/* On one thread, code leaves the pool alone and gives the same bits. */
static firth_status run_without_pool(run *r) {
    double start = firth_now();
    int64_t input_size = 0;
    for (int i = 0; i < r->program->inputs.count; i++)
        input_size += firth_data_size(input_of(r, i));
    bool is_brief = input_size <= r->workspace->brief_inputs;
    if (is_brief) r->threads = 1;
    FIRTH_TRY(is_brief ? run_code(r) : firth_on_new_thread(run_code, r, r->call->error));
    r->workspace->brief_inputs = firth_now() - start < brief_seconds ? input_size : -1;
    return FIRTH_OK;
}

static firth_status fail_outcome(const run *r) {
    char sizes[512] = "";
    size_t used = 0;
    for (int i = 0, count = r->program->sizes.count; i < count && used < sizeof sizes; i++)
        used += (size_t)snprintf(sizes + used, sizeof sizes - used, "%s%s=%lld%s",
                                 i ? ", " : " (with ", r->program->sizes.items[i],
                                 r->frame->sizes[i], i == count - 1 ? ")" : "");
    return firth_fail_outcome(r->program, r->outcome, sizes, r->call->error);
}

static bool broke_assumption(const run *r) {
    int fault = r->outcome - FIRTH_FIRST_FAULT;
    return r->variant->has_assumptions && fault >= 0 && fault < r->program->faults.count &&
           r->program->faults.items[fault].is_assumption;
}

static firth_status compute(run *r) {
    const firth_runnable *code = &r->variant->runnable;
    int count = r->program->results.count;
    for (int i = 0; i < count; i++)
        FIRTH_TRY(offer_storage(r, i));
    if (!code->run)
        FIRTH_TRY(firth_execute(r->program, r->frame, &r->outcome, r->call->error));
    else if (r->threads != 1 && code->uses_openmp &&
             firth_may_have_stale_pool(r->call->module->process))
        FIRTH_TRY(run_without_pool(r));
    else
        run_code(r);
    if (r->outcome != FIRTH_RAN) return broke_assumption(r) ? FIRTH_OK : fail_outcome(r);
    for (int i = 0; i < count; i++)
        FIRTH_TRY(check_result(r, i));
    for (int i = 0; i < count; i++)
        deliver(r, i);
    return FIRTH_OK;
}

/* It succeeds with an outcome other than FIRTH_RAN only if an assumption was broken. */
static firth_status try_variant(run *r, firth_fit fit) {
    FIRTH_TRY(firth_choose_variant(r->call, fit, &r->variant));
    r->program = &r->variant->runnable.program;
    r->threads = r->call->module->session->model.job.options.threads;
    FIRTH_TRY(bind_inputs(r));
    if (r->call->wants_only_shapes) {
        describe_results(r);
        return FIRTH_OK;
    }
    firth_status status = compute(r);
    clear_results(r);
    return status;
}

firth_status firth_call_session(const firth_module_call *call) {
    const firth_module *module = call->module;
    for (int i = 0; i < module->inputs.count; i++)
        FIRTH_TRY(check_input(call, &module->inputs.items[i], &call->inputs[i]));
    run r = {.call = call, .workspace = firth_take_workspace(module->session->workspaces)};
    if (!r.workspace)
        return firth_fail(call->error, FIRTH_NOWHERE, FIRTH_NO_MEMORY, "out of memory");
    r.frame = &r.workspace->frame;
    firth_status status = try_variant(&r, FIRTH_FIT_ANY);
    while (status == FIRTH_OK && r.outcome != FIRTH_RAN)
        status = try_variant(&r, (firth_fit)(r.variant->fit + 1));
    firth_put_back_workspace(module->session->workspaces, r.workspace);
    return status;
}
