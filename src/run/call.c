/* The functions of <firth.h> that run a module at once, and what all kinds of module check. */
#include "run/data.h"
#include "run/device.h"
#include "run/model/session.h"
#include "run/network/program.h"

#include <fenv.h>
#include <string.h>

#define REFUSE(call, where, ...) firth_fail((call)->error, where, FIRTH_BAD_INPUT, __VA_ARGS__)

firth_status firth_check_handles(const firth_module_call *call) {
    const firth_module *module = call->module;
    if (!module) return REFUSE(call, FIRTH_NOWHERE, "the module is NULL");
    if ((module->inputs.count && !call->inputs) || (module->results.count && !call->results))
        return REFUSE(call, FIRTH_NOWHERE, "the inputs or the results are NULL");
    return FIRTH_OK;
}

/* An array that C writes, and its seed, are each an input and a result under one name. */
static bool is_in_place(const firth_module_call *call, int input, int result) {
    const firth_module *module = call->module;
    return !module->session && call->inputs[input].elements == call->results[result].elements &&
           strcmp(module->inputs.items[input].name, module->results.items[result].name) == 0;
}

static firth_status fail_overlap(const firth_module_call *call, int result, const char *role,
                                 const firth_port_info *other) {
    return REFUSE(call, call->module->location,
                  "the storage of the result '%s' overlaps the %s '%s'",
                  call->module->results.items[result].name, role, other->name);
}

static firth_status check_apart(const firth_module_call *call, int result) {
    const firth_module *module = call->module;
    const firth_data *storage = &call->results[result];
    for (int i = 0; i < module->inputs.count; i++)
        if (call->inputs[i].dtype && firth_data_overlap(storage, &call->inputs[i]) &&
            !is_in_place(call, i, result))
            return fail_overlap(call, result, "input", &module->inputs.items[i]);
    for (int i = 0; i < result; i++)
        if (call->results[i].elements && firth_data_overlap(storage, &call->results[i]))
            return fail_overlap(call, result, "result", &module->results.items[i]);
    return FIRTH_OK;
}

static firth_status check_places(const firth_module_call *call, const firth_data *all,
                                 firth_infos infos) {
    for (int i = 0; i < infos.count; i++) {
        const char *name = infos.items[i].name;
        FIRTH_TRY(FIRTH_CHECK_RESERVED(&all[i], name, call->error));
        if (all[i].device)
            FIRTH_TRY(firth_check_place(&all[i], call->module->device, name, call->module->location,
                                        call->error));
    }
    return FIRTH_OK;
}

static firth_status dispatch(const firth_module_call *call) {
    const firth_module *module = call->module;
    if (module->network && module->derived) return firth_call_network_program(call);
    if (module->network) return firth_call_network(call);
    return module->session ? firth_call_session(call) : firth_call_c_module(call);
}

/* Compiled code holds floating-point traps itself, at less cost, but the library's code does not,
 * nor does a GPU's driver. */
static bool computes_only_in_code(const firth_module *module) {
    return module->session && !module->session->model.is_interpreted && !module->derivative &&
           !module->device;
}

firth_status firth_call_module(firth_module_call call) {
    firth_error ignored;
    if (!call.error) call.error = &ignored;
    FIRTH_TRY(firth_check_handles(&call));
    FIRTH_TRY(check_places(&call, call.inputs, call.module->inputs));
    if (!call.wants_only_shapes) FIRTH_TRY(check_places(&call, call.results, call.module->results));
    for (int i = 0; !call.wants_only_shapes && i < call.module->results.count; i++)
        if (call.results[i].elements) FIRTH_TRY(check_apart(&call, i));
    if (call.stop && __atomic_load_n(call.stop, __ATOMIC_RELAXED))
        return firth_fail(call.error, call.module->location, FIRTH_CANCELLED,
                          "the run was cancelled");
    if (computes_only_in_code(call.module)) return firth_call_session(&call);
    fenv_t callers;
    feholdexcept(&callers);
    firth_status status = dispatch(&call);
    fesetenv(&callers);
    return status;
}

/* A result that nobody took would hold up the others, so all are gathered. */
static firth_status call_and_pick(firth_arena *arena, void *data, firth_error *error) {
    firth_module_call whole = *(const firth_module_call *)data;
    const firth_module *module = whole.module;
    firth_data *picked = whole.results;
    whole.results = FIRTH_NEW_ARRAY(arena, firth_data, module->results.count);
    whole.error = error;
    for (int i = 0; i < module->picked.count; i++)
        whole.results[module->picked.items[i]] = picked[i];
    firth_status status = firth_call_module(whole);
    if (!firth_gives_results(status)) return status;
    for (int i = 0; i < module->picked.count; i++) {
        picked[i] = whole.results[module->picked.items[i]];
        whole.results[module->picked.items[i]].is_allocated = false;
    }
    for (int i = 0; i < module->results.count; i++)
        firth_free_data(&whole.results[i]);
    return status;
}

static firth_status call_for_caller(firth_module_call call) {
    if (!call.module || !call.module->picked.count || !call.results) return firth_call_module(call);
    firth_error ignored;
    return firth_with_arena(call_and_pick, &call, call.error ? call.error : &ignored);
}

firth_status firth_run(firth_module *module, const firth_data *inputs, firth_data *results,
                       firth_error *error) {
    return firth_run_until(module, inputs, results, NULL, error);
}

firth_status firth_run_until(firth_module *module, const firth_data *inputs, firth_data *results,
                             const volatile int *stop, firth_error *error) {
    return call_for_caller(
        (firth_module_call){module, inputs, results, .error = error, .stop = (const int *)stop});
}

firth_status firth_shape_results(firth_module *module, const firth_data *inputs,
                                 firth_data *results, firth_error *error) {
    return call_for_caller((firth_module_call){module, inputs, results, true, .error = error});
}
