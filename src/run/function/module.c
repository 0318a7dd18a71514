/* A C function behind the public API. It is bound as `firth run` binds it, and called in place. */
#include "run/data.h"
#include "run/device.h"
#include "run/function/derivative.h"
#include "run/inputs/bind.h"
#include "run/inputs/sizes.h"
#include "run/program/derivative_call.h"

#include <string.h>

/* Input i is port i. */
typedef struct firth_c_module {
    firth_c_program program;
    firth_callee callee;
    firth_entry_function *entry;
    firth_node **lengths; /* of the arrays of a derivative */
    FIRTH_LIST(int) result_ports;
    bool has_globals;
} firth_c_module;

/* Opening */

static firth_port_info describe(const firth_signature *signature, int index) {
    const firth_port *port = &signature->ports.items[index];
    bool is_size = !port->rank && firth_is_size(signature, index);
    firth_port_info info = {port->name, firth_dtype_of(port->type), port->rank,
                            .is_optional = port->initial || is_size || !port->reach.needs_input,
                            .is_written = port->reach.is_written && !port->is_returned};
    if (port->rank == 1 && !port->extents[0]) info.rank = FIRTH_UNKNOWN_RANK;
    for (int axis = 0; axis < info.rank; axis++) {
        const firth_node *extent = port->extents[axis];
        bool is_constant = extent && extent->op == FIRTH_CONSTANT;
        info.shape[axis] = is_constant ? extent->constant.integer : FIRTH_UNKNOWN_EXTENT;
        while (extent && extent->op == FIRTH_CONVERT)
            extent = extent->inputs[0];
        if (extent && extent->op == FIRTH_DYNAMIC_CONSTANT)
            info.labels[axis] = signature->ports.items[extent->index].name;
    }
    return info;
}

static firth_status check_wanted(firth_arena *arena, const firth_signature *signature,
                                 firth_strings wanted, firth_error *error) {
    firth_strings written = {0};
    FIRTH_EACH (port, signature->ports)
        if (port->reach.is_written) FIRTH_PUSH(arena, written, port->name);
    return firth_check_wanted(arena, signature->name, signature->location, written, wanted, error);
}

static void add_result(firth_arena *arena, int port, firth_module *module) {
    firth_c_module *c = module->function;
    firth_port_info info = describe(&c->program.signature, port);
    info.is_optional = false;
    FIRTH_PUSH(arena, module->results, info);
    bool is_the_programs = c->program.signature.ports.items[port].is_returned && c->program.subject;
    if (!is_the_programs) FIRTH_PUSH(arena, c->result_ports, port);
}

static firth_status list_ports(firth_arena *arena, firth_strings wanted, firth_module *module,
                               firth_error *error) {
    firth_c_module *c = module->function;
    const firth_signature *signature = &c->program.signature;
    FIRTH_TRY(check_wanted(arena, signature, wanted, error));
    for (int i = 0; i < signature->ports.count; i++) {
        const firth_port *port = &signature->ports.items[i];
        firth_port_info info = describe(signature, i);
        if (!info.dtype)
            return firth_fail(error, port->location, FIRTH_UNSUPPORTED,
                              "%s is long double, which only the firth command can pass",
                              port->name);
        if (!port->is_returned) FIRTH_PUSH(arena, module->inputs, info);
        if (port->reach.is_written && !wanted.count) add_result(arena, i, module);
    }
    FIRTH_EACH (name, wanted)
        for (int i = 0; i < signature->ports.count; i++)
            if (strcmp(signature->ports.items[i].name, *name) == 0) add_result(arena, i, module);
    FIRTH_EACH (slot, c->program.entry.slots)
        c->has_globals |= slot->has_default;
    return FIRTH_OK;
}

static firth_status add_derivative(firth_module *module, firth_error *error) {
    firth_c_program *program = &module->function->program;
    FIRTH_TRY(firth_open_derived(&program->job, program->signature.name, program->subject->program,
                                 firth_linkage_of(program), module, error));
    for (int i = 0; i < module->derivative->first_weight; i++) /* it may have been promoted */
        program->signature.ports.items[i].type = firth_stored_type(module->inputs.items[i].dtype);
    return FIRTH_OK;
}

firth_status firth_open_c_module(const firth_c_job *job, firth_module *module, firth_error *error) {
    firth_c_module *c = module->function = FIRTH_NEW(job->arena, firth_c_module);
    FIRTH_TRY(firth_open_c_program(job, &c->program, error));
    if (c->program.subject) c->lengths = firth_learn_from_subject(&c->program);
    module->location = c->program.signature.location;
    module->device = job->options.target;
    module->workspaces = firth_new_workspace_pool(job->arena, &module->allocator, 0, 0);
    FIRTH_TRY(firth_watch_process(job->arena, &module->process, error));
    FIRTH_TRY(list_ports(job->arena, job->options.only, module, error));
    return c->program.subject ? add_derivative(module, error) : FIRTH_OK;
}

const firth_c_program *firth_program_of(const firth_module *function) {
    return &function->function->program;
}

int firth_launches_of(const firth_module *function) {
    return function->function->callee.launches;
}

firth_status firth_build_c_module(bool is_interpreted, firth_module *module, firth_error *error) {
    firth_c_module *c = module->function;
    const firth_c_job *job = &c->program.job;
    if (module->derived) return firth_build_derived(job, is_interpreted, module, error);
    FIRTH_TRY(is_interpreted ? firth_interpreted_callee(&c->program, &c->callee, error)
                             : firth_build_callee(&c->program, FIRTH_TUNED, &c->callee, error));
    return firth_load_callee(job->arena, &c->callee, &c->entry, error);
}

/* Calling */

typedef struct invocation {
    const firth_module_call *call;
    const firth_c_module *c;
    firth_values values;
    firth_array *arrays;
    firth_target *places; /* of those */
    firth_data *made;     /* for each result: what is allocated and not yet handed over */
} invocation;

static const firth_port *port_at(const invocation *in, int port) {
    return &in->c->program.signature.ports.items[port];
}

static bool may_be_on_device(const invocation *in, int port) {
    return port_at(in, port)->is_pointer &&
           (in->call->module->derivative || in->c->callee.takes_device_arrays);
}

/* A scalar is fetched. */
static firth_status check_device_input(firth_arena *arena, const invocation *in, int port,
                                       firth_data *given, firth_error *error) {
    const firth_port *p = port_at(in, port);
    if (!p->rank) return firth_bring_to(FIRTH_TARGET_CPU, arena, given, error);
    if (may_be_on_device(in, port)) return FIRTH_OK;
    return firth_fail(
        error, p->location, FIRTH_UNSUPPORTED, "%s cannot be on the device, since %s", p->name,
        p->is_pointer ? "some of the function runs on the host; 'firth explain' says which loops do"
                      : "it is copied into a global or a struct on the host");
}

static void bind_one(firth_arena *arena, firth_inputs *inputs, const char *name,
                     const firth_data *data) {
    firth_array array = firth_array_of(data);
    FIRTH_PUSH(arena, inputs->bindings,
               (firth_binding){name, name, firth_duplicate(arena, &array, 1, sizeof array)});
}

static firth_status bind(firth_arena *arena, invocation *in, firth_error *error) {
    const firth_module *module = in->call->module;
    firth_inputs inputs = {.leaves_zeros_unmade = true};
    in->places = FIRTH_NEW_ARRAY(arena, firth_target, in->c->program.signature.ports.count);
    for (int i = 0; i < firth_own_input_count(module); i++) {
        firth_data given = in->call->inputs[i];
        const char *name = module->inputs.items[i].name;
        if (given.dtype) {
            FIRTH_TRY(firth_check_data(&given, name, module->location, error));
            if (given.device) FIRTH_TRY(check_device_input(arena, in, i, &given, error));
            in->places[i] = given.device;
            bind_one(arena, &inputs, name, &given);
        }
        FIRTH_EACH (size, in->c->program.job.options.sizes)
            if (!given.dtype && strcmp(size->name, name) == 0)
                bind_one(arena, &inputs, name,
                         &(firth_data){FIRTH_INT64, .elements = &size->value});
    }
    return firth_bind(arena, &in->c->program.signature, &inputs, &in->values, error);
}

static void free_made(void *data) {
    const invocation *in = data;
    for (int i = 0; i < in->c->result_ports.count; i++)
        firth_give_back_memory_on(in->made[i].device, &in->call->module->allocator,
                                  in->made[i].elements);
}

/* Unless it is the caller's input, a result moves to where it will be handed over, if the function
 * can work there. */
static firth_status place_result(firth_arena *arena, invocation *in, int index,
                                 firth_error *error) {
    int port = in->c->result_ports.items[index];
    const firth_value *value = &in->values.items[port];
    firth_array *array = &in->arrays[port];
    const firth_data *storage = &in->call->results[index];
    firth_data *made = &in->made[index];
    if (value->port->rank && value->origin == FIRTH_GIVEN) return FIRTH_OK;
    size_t size = firth_array_size(array);
    made->device = storage->device;
    if (!storage->elements)
        FIRTH_TRY(firth_take_memory_on(made->device, &in->call->module->allocator, (int64_t)size,
                                       &made->elements, error));
    bool works_there = !storage->device || may_be_on_device(in, port);
    in->places[port] = works_there ? storage->device : FIRTH_TARGET_CPU;
    array->elements = !works_there        ? firth_allocate(arena, size, 1)
                      : storage->elements ? storage->elements
                                          : made->elements;
    return FIRTH_OK;
}

static firth_status start_result(const invocation *in, int index, firth_error *error) {
    int port = in->c->result_ports.items[index];
    const void *start = in->values.items[port].array.elements;
    void *elements = in->arrays[port].elements;
    int64_t size = (int64_t)firth_array_size(&in->arrays[port]);
    return start ? firth_copy_bytes(in->places[port], elements, start, size, error)
                 : firth_clear_bytes(in->places[port], elements, size, error);
}

static bool is_result(const invocation *in, int port) {
    FIRTH_EACH (result, in->c->result_ports)
        if (*result == port) return true;
    return false;
}

/* For what is not handed over. An initial value is the module's, and must stay as it is. */
static firth_array place_other(firth_arena *arena, const firth_value *value) {
    firth_array array = value->array;
    if (!array.elements) return firth_make_array(arena, array.type, &array.shape);
    if (value->origin == FIRTH_INITIAL && value->port->reach.is_written)
        array.elements = firth_duplicate(arena, array.elements, firth_array_size(&array), 1);
    return array;
}

static firth_status place_arrays(firth_arena *arena, invocation *in, firth_error *error) {
    int count = in->c->result_ports.count;
    for (int i = 0; i < count; i++) {
        const firth_value *value = &in->values.items[in->c->result_ports.items[i]];
        firth_data result = firth_data_of(&value->array);
        if (in->call->results[i].elements)
            FIRTH_TRY(firth_check_storage(&in->call->results[i], &result, value->port->name,
                                          value->port->location, error));
    }
    in->arrays = FIRTH_NEW_ARRAY(arena, firth_array, in->values.count);
    for (int i = 0; i < in->values.count; i++) {
        const firth_value *value = &in->values.items[i];
        in->arrays[i] = is_result(in, i) ? value->array : place_other(arena, value);
    }
    in->made = FIRTH_NEW_ARRAY(arena, firth_data, count);
    firth_defer(arena, free_made, in);
    for (int i = 0; i < count; i++)
        FIRTH_TRY(place_result(arena, in, i, error));
    return FIRTH_OK;
}

static firth_status fill_storage(const invocation *in, int index, firth_error *error) {
    int port = in->c->result_ports.items[index];
    const firth_array *array = &in->arrays[port];
    const firth_data *to = in->made[index].elements ? &in->made[index] : &in->call->results[index];
    if (!to->elements || !array->elements) return FIRTH_OK;
    return firth_copy_bytes(to->device ? to->device : in->places[port], to->elements,
                            array->elements, (int64_t)firth_array_size(array), error);
}

static void hand_over(const invocation *in, int index) {
    int port = in->c->result_ports.items[index];
    firth_data value = firth_data_of(&in->arrays[port]), *made = &in->made[index];
    value.device = made->elements ? made->device : in->places[port];
    if (made->elements) value.elements = made->elements;
    firth_hand_over(&in->call->results[index], value,
                    made->elements ? &in->call->module->allocator : NULL);
    made->elements = NULL;
}

static firth_status give_shapes(firth_arena *arena, const invocation *in) {
    firth_array *arrays = FIRTH_NEW_ARRAY(arena, firth_array, in->values.count);
    for (int i = 0; i < in->values.count; i++) {
        arrays[i] = in->values.items[i].array;
        arrays[i].elements = NULL;
    }
    for (int i = 0; i < in->c->result_ports.count; i++)
        in->call->results[i] = firth_data_of(&arrays[in->c->result_ports.items[i]]);
    if (!in->call->module->derivative) return FIRTH_OK;
    return firth_call_c_derivative(in->call, in->c->lengths, &in->values, arrays);
}

/* What a derivative would refuse must be found before the caller's storage gets its start. */
static firth_status check_derivative(const invocation *in) {
    bool has_storage = false;
    for (int i = 0; i < in->c->result_ports.count; i++)
        has_storage |= in->call->results[i].elements != NULL;
    if (!has_storage || !in->call->module->derivative) return FIRTH_OK;
    firth_module_call check = *in->call;
    check.wants_only_checks = true;
    return firth_call_c_derivative(&check, in->c->lengths, &in->values, in->arrays);
}

static firth_status call_entry(const invocation *in, firth_error *error) {
    if (in->call->module->derivative)
        return firth_call_c_derivative(in->call, in->c->lengths, &in->values, in->arrays);
    for (int i = 0; i < in->values.count; i++)
        if (in->places[i])
            return firth_invoke_on_device(&in->values, in->c->entry, in->arrays, error);
    return firth_invoke_here(&in->values, in->c->entry, in->arrays, error);
}

static firth_status invoke(firth_arena *arena, void *data, firth_error *error) {
    invocation *in = data;
    FIRTH_TRY(bind(arena, in, error));
    if (in->call->wants_only_shapes) return give_shapes(arena, in);
    FIRTH_TRY(place_arrays(arena, in, error));
    FIRTH_TRY(check_derivative(in));
    for (int i = 0; i < in->c->result_ports.count; i++)
        FIRTH_TRY(start_result(in, i, error));
    FIRTH_TRY(call_entry(in, error));
    for (int i = 0; i < in->c->result_ports.count; i++)
        FIRTH_TRY(fill_storage(in, i, error));
    for (int i = 0; i < in->c->result_ports.count; i++)
        hand_over(in, i);
    return FIRTH_OK;
}

static firth_status invoke_in_arena(void *data) {
    const firth_module_call *call = ((invocation *)data)->call;
    return firth_with_workspace(call->module->workspaces, invoke, data, call->error);
}

firth_status firth_call_c_module(const firth_module_call *call) {
    const firth_c_module *c = call->module->function;
    firth_process_state *process = call->module->process;
    invocation in = {.call = call, .c = c};
    bool needs_thread = c->program.job.options.threads != 1 && firth_may_have_stale_pool(process);
    if (c->has_globals) pthread_mutex_lock(&process->lock);
    firth_status status = needs_thread ? firth_on_new_thread(invoke_in_arena, &in, call->error)
                                       : invoke_in_arena(&in);
    if (c->has_globals) pthread_mutex_unlock(&process->lock);
    return status;
}
