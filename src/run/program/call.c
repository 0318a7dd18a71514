#include "run/program/call.h"

#include "run/data.h"
#include "run/device.h"
#include "run/program/derivative_ports.h"
#include "run/timing.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Below this, a run gains less from its workers than it would pay for starting them. */
static const double brief_seconds = 5e-4;

typedef firth_program_run run;

/* Linking */

static firth_status fail_link(const firth_module *module, const char *name, firth_error *error) {
    return firth_fail(error, module->location, FIRTH_INTERNAL_ERROR,
                      "internal error: only one of the entry and its program has '%s'", name);
}

/* A model may give one name twice, so the entry's own results go by their order. */
static firth_status link_results(const firth_module *module, const firth_program *program,
                                 int *sinks, firth_error *error) {
    int own = 0;
    while (own < module->results.count && module->results.items[own].is_written)
        own++;
    for (int i = 0; i < program->results.count; i++) {
        const firth_tensor_port *port = &program->results.items[i];
        sinks[i] =
            port->role == FIRTH_PRIMAL ? own++ : firth_find_info(module->results, port->name);
        if (sinks[i] < 0) return fail_link(module, port->name, error);
    }
    return FIRTH_OK;
}

static firth_status check_derivatives(const firth_module *module, const firth_program *program,
                                      firth_error *error) {
    for (int i = module->derivative->first_seed; i < module->inputs.count; i++) {
        const firth_port_info *seed = &module->inputs.items[i];
        if (!firth_find_tensor_port(program->inputs, seed->name))
            return seed->dtype ? fail_link(module, seed->name, error)
                               : firth_fail(error, module->location, FIRTH_BAD_INPUT,
                                            "the result '%s' has no declared type and is not "
                                            "floating; name the results that count",
                                            seed->of);
    }
    for (int i = module->derivative->first_derivative; i < module->results.count; i++) {
        const char *name = module->results.items[i].name;
        const firth_tensor_port *seed = firth_find_tensor_port(program->inputs, name);
        if (!firth_find_tensor_port(program->results, name) && !(seed && seed->is_written))
            return fail_link(module, name, error);
    }
    return FIRTH_OK;
}

firth_status firth_link_ports(firth_arena *arena, const firth_module *module,
                              const firth_program *program, firth_links *links,
                              firth_error *error) {
    *links = (firth_links){FIRTH_NEW_ARRAY(arena, int, program->inputs.count),
                           FIRTH_NEW_ARRAY(arena, int, program->results.count)};
    for (int i = 0; i < program->inputs.count; i++) {
        links->sources[i] = firth_find_info(module->inputs, program->inputs.items[i].name);
        if (links->sources[i] < 0) return fail_link(module, program->inputs.items[i].name, error);
    }
    FIRTH_TRY(link_results(module, program, links->sinks, error));
    return module->derivative ? check_derivatives(module, program, error) : FIRTH_OK;
}

/* Results */

static firth_data *result_of(const run *r, int index) {
    return &r->call->results[r->links->sinks[index]];
}

/* A derivative takes its input's shape, which in C may be longer than what the program reaches. */
static bool take_input_shape(const run *r, int index, firth_data *result) {
    const firth_derivative_ports *ports = r->call->module->derivative;
    int like = ports ? ports->results.items[r->links->sinks[index]].like : -1;
    if (like < 0) return false;
    result->rank = r->inputs[like].rank;
    memcpy(result->shape, r->inputs[like].shape, sizeof result->shape);
    return true;
}

/* Leaves in the frame the extents that the sizes decide, and negative ones for others. */
static void foresee_extents(const run *r) {
    if (!r->code->foresee) return;
    const firth_call_frame *f = &r->workspace->frame;
    r->code->foresee(f->sizes, f->extents);
    for (int size = 0; size < r->code->program.sizes.count; size++)
        if (f->sizes[size] < 0) /* only a seed would tell it */
            memset(f->extents, -1, (size_t)r->code->program.results.count * sizeof *f->extents);
}

/* What the sizes tell of a result, once its extents are foreseen. True if that is its whole shape.
 */
static bool predict(const run *r, int index, firth_data *result) {
    const firth_tensor_port *port = &r->code->program.results.items[index];
    result->dtype = port->dtype;
    result->rank = port->rank;
    if (take_input_shape(r, index, result)) return true;
    const long long *foreseen = r->workspace->frame.extents[index];
    bool is_known = true;
    for (int axis = 0; axis < port->rank; axis++) {
        const firth_axis *a = &port->axes[axis];
        result->shape[axis] = a->size >= 0 ? r->workspace->frame.sizes[a->size] : a->extent;
        if (result->shape[axis] < 0 && r->code->foresee && foreseen[axis] >= 0)
            result->shape[axis] = foreseen[axis];
        is_known &= result->shape[axis] >= 0;
    }
    return is_known;
}

static void describe_results(const run *r) {
    foresee_extents(r);
    for (int i = 0; i < r->code->program.results.count; i++) {
        firth_data *result = result_of(r, i);
        *result = (firth_data){0};
        predict(r, i, result);
        for (int axis = 0; r->may_retry && axis < result->rank; axis++)
            result->shape[axis] = FIRTH_UNKNOWN_EXTENT;
    }
}

static firth_status check_storage(const run *r, int index, const firth_data *result,
                                  firth_error *error) {
    return firth_check_storage(result_of(r, index), result,
                               r->code->program.results.items[index].name,
                               r->call->module->location, error);
}

/* `is_sure` tells whether all the storage that is given is now known to fit. */
static firth_status check_all_storage(const run *r, bool *is_sure) {
    firth_error ignored;
    *is_sure = true;
    foresee_extents(r);
    for (int i = 0; i < r->code->program.results.count; i++) {
        if (!result_of(r, i)->elements) continue;
        firth_data result;
        *is_sure &= predict(r, i, &result);
        firth_status status =
            check_storage(r, i, &result, r->may_retry ? &ignored : r->call->error);
        if (status != FIRTH_OK && !r->may_retry) return status;
        *is_sure &= status == FIRTH_OK;
    }
    return FIRTH_OK;
}

firth_status firth_check_results(const run *r) {
    bool is_sure;
    return check_all_storage(r, &is_sure);
}

static const firth_allocator *allocator_of(const run *r) {
    return &r->call->module->allocator;
}

static firth_status fail_memory(const run *r) {
    return firth_fail_outcome(&r->code->program, FIRTH_OUT_OF_MEMORY, "", r->call->error);
}

/* Where the memory that the frame has for a result is. An allocator may give managed memory. */
static firth_target place_of(const run *r, int index) {
    const void *made = r->workspace->frame.results[index];
    firth_target place = firth_place_of(result_of(r, index)->device, made);
    return place && !firth_gpu_is_managed(firth_api_of(place), made) ? place : FIRTH_TARGET_CPU;
}

static bool is_wanted_on_device(const run *r, int index) {
    return result_of(r, index)->device && !result_of(r, index)->elements;
}

/* Code writes straight into the caller's storage unless some of that may yet be refused. What it is
 * not offered it finds itself, but only as much as it reaches. */
static firth_status offer_storage(const run *r, int index, bool is_sure) {
    void **made = &r->workspace->frame.results[index];
    if (is_sure) *made = result_of(r, index)->elements;
    firth_data result;
    if (*made || !predict(r, index, &result)) return FIRTH_OK;
    int64_t size = firth_data_size(&result);
    if (is_wanted_on_device(r, index))
        return firth_take_memory_on(result_of(r, index)->device, NULL, size, made, r->call->error);
    *made = result_of(r, index)->elements ? firth_take_from_heap(&r->workspace->heap, size)
                                          : firth_take_memory(allocator_of(r), size);
    return *made || !take_input_shape(r, index, &result) ? FIRTH_OK : fail_memory(r);
}

static void take_own_shape(const run *r, int index, firth_data *result) {
    result->dtype = r->code->program.results.items[index].dtype;
    result->rank = r->code->program.results.items[index].rank;
    for (int axis = 0; axis < result->rank; axis++)
        result->shape[axis] = r->workspace->frame.extents[index][axis];
}

static void take_shape(const run *r, int index, firth_data *result) {
    take_own_shape(r, index, result);
    take_input_shape(r, index, result);
}

static size_t reached_size(const run *r, int index) {
    firth_data own;
    take_own_shape(r, index, &own);
    return (size_t)firth_data_size(&own);
}

/* The interpreter's result is the C library's memory, and has no room beyond what it reaches. */
static bool adopt_interpreted(const run *r, int index) {
    void **made = &r->workspace->frame.results[index], *own = *made;
    firth_data result;
    take_shape(r, index, &result);
    size_t used = reached_size(r, index), size = (size_t)firth_data_size(&result);
    if (!allocator_of(r)->allocate && used >= size) return true;
    *made = firth_take_memory(allocator_of(r), (int64_t)size);
    if (*made) memcpy(*made, own, used < size ? used : size);
    free(own);
    return *made;
}

/* Gives zeros to the elements that the program does not reach. */
static firth_status pad(const run *r, int index, int64_t size) {
    int64_t used = (int64_t)reached_size(r, index);
    if (used >= size) return FIRTH_OK;
    return firth_clear_bytes(place_of(r, index), (char *)r->workspace->frame.results[index] + used,
                             size - used, r->call->error);
}

/* For a result whose size only the run could tell. */
static firth_status upload(const run *r, int index, firth_data actual) {
    void **made = &r->workspace->frame.results[index];
    firth_data copy = {.device = result_of(r, index)->device};
    actual.elements = *made;
    FIRTH_TRY(firth_transfer_data(&actual, &copy, r->call->error));
    firth_return_to_heap(&r->workspace->heap, *made);
    *made = copy.elements;
    return FIRTH_OK;
}

static firth_status check_result(const run *r, int index) {
    void **made = &r->workspace->frame.results[index];
    firth_data actual = {0};
    take_shape(r, index, &actual);
    if (result_of(r, index)->elements) FIRTH_TRY(check_storage(r, index, &actual, r->call->error));
    if (!*made) *made = firth_take_memory(allocator_of(r), 0);
    if (!*made) return fail_memory(r);
    if (r->call->module->derivative) FIRTH_TRY(pad(r, index, firth_data_size(&actual)));
    if (is_wanted_on_device(r, index))
        return place_of(r, index) ? FIRTH_OK : upload(r, index, actual);
    if (result_of(r, index)->elements || !r->workspace->heap.count) return FIRTH_OK;
    void *callers = firth_take_off_heap(&r->workspace->heap, *made, firth_data_size(&actual));
    if (!callers) return fail_memory(r);
    *made = callers;
    return FIRTH_OK;
}

static firth_status fill_storage(const run *r, int index) {
    const firth_data *result = result_of(r, index);
    const void *made = r->workspace->frame.results[index];
    if (!result->elements || made == result->elements) return FIRTH_OK;
    return firth_copy_bytes(result->device, result->elements, made, firth_data_size(result),
                            r->call->error);
}

static void deliver(const run *r, int index) {
    firth_data *result = result_of(r, index);
    if (result->elements) return;
    firth_data value = {.device = result->device};
    take_shape(r, index, &value);
    value.elements = r->workspace->frame.results[index];
    firth_hand_over(result, value, &r->call->module->allocator);
}

/* Frees what was not delivered, and leaves the frame's results NULL for the next run. */
static void clear_results(const run *r) {
    for (int i = 0; i < r->code->program.results.count; i++) {
        void *made = r->workspace->frame.results[i];
        if (made != result_of(r, i)->elements) {
            if (place_of(r, i))
                firth_give_back_memory_on(place_of(r, i), NULL, made);
            else
                firth_return_to_heap(&r->workspace->heap, made);
        }
        r->workspace->frame.results[i] = NULL;
    }
}

/* Running */

static firth_status run_code(void *data) {
    run *r = data;
    const firth_runnable *code = r->code;
    const firth_call_frame *f = &r->workspace->frame;
    r->outcome = FIRTH_OUT_OF_MEMORY;
    firth_reserve *arena = &r->workspace->arena;
    firth_host host = firth_host_of(&r->workspace->heap, r->call->stop);
    if (firth_grow_reserve(allocator_of(r), arena, code->workspace(r->threads, f->sizes)))
        r->outcome = code->run(&host, code->weights, arena->memory, r->threads, f->sizes, f->inputs,
                               f->results, f->extents);
    return FIRTH_OK;
}

/* On one thread, code leaves the pool alone and gives the same bits. */
static firth_status run_without_pool(run *r) {
    double start = firth_now();
    int64_t input_size = 0;
    for (int i = 0; i < r->code->program.inputs.count; i++)
        input_size += firth_data_size(&r->inputs[r->links->sources[i]]);
    bool is_brief = input_size <= r->workspace->brief_inputs;
    if (is_brief) r->threads = 1;
    FIRTH_TRY(is_brief ? run_code(r) : firth_on_new_thread(run_code, r, r->call->error));
    r->workspace->brief_inputs = firth_now() - start < brief_seconds ? input_size : -1;
    return FIRTH_OK;
}

static firth_status fail_outcome(const run *r) {
    char sizes[512] = "";
    size_t used = 0;
    for (int i = 0, count = r->code->program.sizes.count; i < count && used < sizeof sizes; i++)
        used += (size_t)snprintf(sizes + used, sizeof sizes - used, "%s%s=%lld%s",
                                 i ? ", " : " (with ", r->code->program.sizes.items[i],
                                 r->workspace->frame.sizes[i], i == count - 1 ? ")" : "");
    return firth_fail_outcome(&r->code->program, r->outcome, sizes, r->call->error);
}

static bool broke_assumption(const run *r) {
    int fault = r->outcome - FIRTH_FIRST_FAULT;
    return r->may_retry && fault >= 0 && fault < r->code->program.faults.count &&
           r->code->program.faults.items[fault].is_assumption;
}

static firth_status interpret(run *r) {
    firth_call_frame *frame = &r->workspace->frame;
    frame->stop = r->call->stop;
    firth_status status = firth_execute(&r->code->program, frame, &r->outcome, r->call->error);
    for (int i = 0; i < r->code->program.results.count; i++)
        if (frame->results[i] && !adopt_interpreted(r, i)) r->outcome = FIRTH_OUT_OF_MEMORY;
    return status;
}

static firth_status run_on_device(run *r) {
    firth_gpu_watch();
    run_code(r);
    return firth_get_verdict(r->call->module->location, r->call->error);
}

firth_status firth_execute_run(run *r) {
    if (!r->code->run) return interpret(r);
    if (r->call->module->device) return run_on_device(r);
    if (r->threads != 1 && r->code->uses_openmp &&
        firth_may_have_stale_pool(r->call->module->process))
        return run_without_pool(r);
    return run_code(r);
}

static firth_status compute(run *r) {
    int count = r->code->program.results.count;
    bool is_sure;
    FIRTH_TRY(check_all_storage(r, &is_sure));
    for (int i = 0; r->code->run && i < count; i++)
        FIRTH_TRY(offer_storage(r, i, is_sure));
    FIRTH_TRY(r->call->execute ? r->call->execute(r, r->call->data) : firth_execute_run(r));
    if (r->outcome != FIRTH_RAN) return broke_assumption(r) ? FIRTH_OK : fail_outcome(r);
    for (int i = 0; i < count; i++)
        FIRTH_TRY(check_result(r, i));
    for (int i = 0; i < count; i++)
        FIRTH_TRY(fill_storage(r, i));
    for (int i = 0; i < count; i++)
        deliver(r, i);
    return FIRTH_OK;
}

firth_status firth_run_program(run *r) {
    if (r->call->wants_only_shapes) {
        describe_results(r);
        return FIRTH_OK;
    }
    firth_status status = compute(r);
    clear_results(r);
    return status;
}
