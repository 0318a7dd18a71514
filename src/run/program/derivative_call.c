#include "run/program/derivative_call.h"

#include "driver/load/derivative.h"
#include "run/data.h"
#include "run/device.h"

#include <string.h>

typedef struct binder {
    firth_program_run *run;
    const firth_module *module;
    const firth_derivative_ports *ports;
    const firth_data *shapes;
    firth_data *inputs;     /* the module's, as the program gets them */
    firth_seed_room *rooms; /* for each of those */
    firth_error *error;
} binder;

#define REFUSE(b, ...) firth_fail((b)->error, (b)->module->location, FIRTH_BAD_INPUT, __VA_ARGS__)

static bool has_shape(const firth_data *data, const firth_data *wanted) {
    bool fits = data->rank == wanted->rank;
    for (int axis = 0; fits && axis < data->rank; axis++)
        fits = wanted->shape[axis] < 0 || wanted->shape[axis] == data->shape[axis];
    return fits;
}

static firth_status check_given(const binder *b, const char *kind, const firth_port_info *info,
                                const firth_data *given, const firth_data *wanted) {
    FIRTH_TRY(firth_check_data(given, info->name, b->module->location, b->error));
    if (given->dtype == wanted->dtype && has_shape(given, wanted)) return FIRTH_OK;
    return REFUSE(b, "the %s '%s' is %s %s, but %s is %s %s", kind, info->name,
                  firth_name_dtype(given->dtype),
                  firth_show_shape(given->rank, given->shape, NULL).text,
                  info->of ? info->of : "the model's own", firth_name_dtype(wanted->dtype),
                  firth_show_shape(wanted->rank, wanted->shape, NULL).text);
}

static firth_status bind_weight(const binder *b, int index) {
    const firth_port_info *info = &b->module->inputs.items[index];
    const firth_data *given = &b->run->call->inputs[index];
    firth_data *weight = &b->inputs[index];
    *weight = (firth_data){info->dtype, info->rank, .elements = (void *)info->initial};
    memcpy(weight->shape, info->shape, sizeof weight->shape);
    if (!given->dtype) return FIRTH_OK;
    weight->elements = given->elements;
    weight->device = given->device;
    return check_given(b, "weight", info, given, weight);
}

/* Seeds */

/* An extent is -1 if only the seed itself can tell it. */
static firth_data shape_of_seed(const binder *b, int index, const firth_tensor_port *port) {
    int like = b->ports->inputs.items[index].like;
    firth_data shape = {.rank = port->rank};
    if (like >= 0)
        shape = b->inputs[like];
    else if (b->shapes)
        shape = b->shapes[firth_find_info(b->module->results, b->module->inputs.items[index].of)];
    else
        for (int axis = 0; axis < port->rank; axis++) {
            const firth_axis *a = &port->axes[axis];
            shape.shape[axis] = a->size >= 0 ? b->run->workspace->frame.sizes[a->size] : a->extent;
        }
    shape.dtype = port->dtype;
    shape.elements = NULL;
    shape.device = FIRTH_TARGET_CPU;
    return shape;
}

/* The result that a seed becomes as the program overwrites it, or NULL. */
static firth_data *result_of_seed(const binder *b, int index, const firth_tensor_port *port) {
    const char *name = b->module->inputs.items[index].name;
    int result = port->is_written ? firth_find_info(b->module->results, name) : -1;
    return result < b->ports->first_derivative ? NULL : &b->run->call->results[result];
}

static firth_status use_kept_room(const binder *b, int index, firth_data *seed) {
    firth_reserve *kept = &b->rooms[index].kept;
    if (!firth_grow_reserve(&b->module->allocator, kept, firth_data_size(seed)))
        return firth_fail_memory(b->error);
    seed->elements = kept->memory;
    seed->device = FIRTH_TARGET_CPU;
    return FIRTH_OK;
}

static firth_status find_room(const binder *b, int index, const firth_tensor_port *port) {
    const firth_data *result = result_of_seed(b, index, port);
    firth_data *seed = &b->inputs[index];
    firth_seed_room *room = &b->rooms[index];
    if (!result) return use_kept_room(b, index, seed);
    seed->device = room->device = result->device;
    if (!result->elements)
        FIRTH_TRY(firth_take_memory_on(room->device, &b->module->allocator, firth_data_size(seed),
                                       &room->made, b->error));
    seed->elements = result->elements ? result->elements : room->made;
    return FIRTH_OK;
}

static void fill(const firth_data *seed, double number) {
    int64_t size = firth_data_size(seed);
    if (seed->dtype == FIRTH_FLOAT32)
        for (int64_t i = 0; i < size / (int64_t)sizeof(float); i++)
            ((float *)seed->elements)[i] = (float)number;
    else
        for (int64_t i = 0; i < size / (int64_t)sizeof(double); i++)
            ((double *)seed->elements)[i] = number;
}

static bool is_array(const firth_data *given) {
    return given->dtype && given->rank;
}

static firth_status bind_seed(const binder *b, int index, const firth_tensor_port *port) {
    const firth_data *given = &b->run->call->inputs[index],
                     *result = result_of_seed(b, index, port);
    firth_data *seed = &b->inputs[index];
    *seed = shape_of_seed(b, index, port);
    if (b->run->call->wants_only_shapes) return FIRTH_OK;
    if (is_array(given)) {
        FIRTH_TRY(check_given(b, "seed", &b->module->inputs.items[index], given, seed));
        for (int axis = 0; axis < seed->rank; axis++)
            if (seed->shape[axis] < 0)
                b->run->workspace->frame.sizes[port->axes[axis].size] = given->shape[axis];
        *seed = *given;
        if (port->is_written) seed->elements = NULL; /* it will be a copy */
    } else if (given->dtype) {
        FIRTH_TRY(firth_check_data(given, port->name, b->module->location, b->error));
    }
    if (!result || !result->elements) return FIRTH_OK;
    return firth_check_storage(result, seed, port->name, b->module->location, b->error);
}

/* A number is spread over every element. */
static firth_status spread(const binder *b, int index) {
    const firth_data *given = &b->run->call->inputs[index], *seed = &b->inputs[index];
    double number = 1;
    if (given->dtype) {
        int64_t bits;
        firth_array one = firth_array_over(given->dtype, &(firth_shape){0}, &bits);
        FIRTH_TRY(firth_copy_bytes(given->device, &bits, given->elements, firth_data_size(given),
                                   b->error));
        number = (double)firth_get_real(&one, 0);
    }
    if (!seed->device) {
        fill(seed, number);
        return FIRTH_OK;
    }
    union {
        float floats[1024];
        double doubles[512];
    } pattern;
    int64_t count =
        seed->dtype == FIRTH_FLOAT32 ? FIRTH_COUNT(pattern.floats) : FIRTH_COUNT(pattern.doubles);
    fill(&(firth_data){seed->dtype, 1, {count}, .elements = &pattern}, number);
    return firth_gpu_fill(firth_api_of(seed->device), seed->elements, firth_data_size(seed),
                          &pattern, sizeof pattern, b->error);
}

/* The caller's array is never written. */
static firth_status make_seed(const binder *b, int index, const firth_tensor_port *port) {
    const firth_data *given = &b->run->call->inputs[index], *seed = &b->inputs[index];
    if (is_array(given) && !port->is_written) return FIRTH_OK;
    FIRTH_TRY(find_room(b, index, port));
    if (!is_array(given)) return spread(b, index);
    return firth_copy_bytes(given->device ? given->device : seed->device, seed->elements,
                            given->elements, firth_data_size(seed), b->error);
}

static void hand_over_seed(const binder *b, int index, const firth_tensor_port *port) {
    firth_data *result = result_of_seed(b, index, port);
    if (!result) return;
    firth_hand_over(result, b->inputs[index], &b->module->allocator);
    b->rooms[index].made = NULL;
}

/* The call */

/* Where a plain call would fall back on the user's own loops. */
static firth_status check_apart(const binder *b) {
    const firth_port_info *infos = b->module->inputs.items;
    for (int i = 0; i < b->ports->first_weight; i++)
        for (int j = 0; infos[i].is_written && j < b->module->inputs.count; j++)
            if (j != i && firth_data_overlap(&b->inputs[i], &b->inputs[j]))
                return REFUSE(b, "%s is written and overlaps %s, which a derivative cannot allow",
                              infos[i].name, infos[j].name);
    return FIRTH_OK;
}

/* A result's shape may rest on an assumption that these inputs break, as when an axis broadcasts.
 */
static bool doubts_shapes(const binder *b) {
    const firth_tensor_ports *ports = &b->run->code->program.inputs;
    for (int i = 0; b->run->may_retry && i < ports->count; i++) {
        int index = b->run->links->sources[i];
        const firth_data *given = &b->run->call->inputs[index];
        if (index < b->ports->first_seed || !is_array(given)) continue;
        firth_data wanted = shape_of_seed(b, index, &ports->items[i]);
        if (!has_shape(given, &wanted)) return true;
    }
    return false;
}

static firth_status bind_all(const binder *b) {
    const firth_tensor_ports *ports = &b->run->code->program.inputs;
    for (int i = b->ports->first_weight; i < b->ports->first_seed; i++)
        FIRTH_TRY(bind_weight(b, i));
    for (int i = b->ports->first_seed; i < b->module->inputs.count; i++)
        b->inputs[i] = (firth_data){0};
    for (int i = 0; i < ports->count; i++) {
        int index = b->run->links->sources[i];
        if (index >= b->ports->first_seed) FIRTH_TRY(bind_seed(b, index, &ports->items[i]));
    }
    if (b->run->call->wants_only_shapes) return FIRTH_OK;
    FIRTH_TRY(check_apart(b));
    return firth_check_results(b->run);
}

static firth_status make_seeds(const binder *b) {
    const firth_tensor_ports *ports = &b->run->code->program.inputs;
    for (int i = 0; i < ports->count; i++) {
        int index = b->run->links->sources[i];
        if (index >= b->ports->first_seed) FIRTH_TRY(make_seed(b, index, &ports->items[i]));
        b->run->workspace->frame.inputs[i] = b->inputs[index].elements;
    }
    return FIRTH_OK;
}

/* Nothing is written until all is checked. */
static firth_status bind_and_run(const binder *b) {
    firth_program_run *r = b->run;
    if (doubts_shapes(b)) {
        r->outcome = FIRTH_FIRST_FAULT;
        return FIRTH_OK;
    }
    FIRTH_TRY(bind_all(b));
    if (r->call->wants_only_checks) return FIRTH_OK;
    if (!r->call->wants_only_shapes) FIRTH_TRY(make_seeds(b));
    FIRTH_TRY(firth_run_program(r));
    for (int i = 0; r->outcome == FIRTH_RAN && i < r->code->program.inputs.count; i++)
        if (r->links->sources[i] >= b->ports->first_seed)
            hand_over_seed(b, r->links->sources[i], &r->code->program.inputs.items[i]);
    return FIRTH_OK;
}

firth_status firth_run_derivative(firth_program_run *r, const firth_data *shapes) {
    const firth_module *module = r->call->module;
    binder b = {r,
                module,
                module->derivative,
                shapes,
                r->workspace->inputs,
                r->workspace->seeds,
                r->call->error};
    for (int i = 0; i < b.ports->first_weight; i++)
        b.inputs[i] = r->inputs[i];
    r->inputs = b.inputs;
    firth_status status = bind_and_run(&b);
    for (int i = b.ports->first_seed; i < module->inputs.count; i++) {
        firth_give_back_memory_on(b.rooms[i].device, &module->allocator, b.rooms[i].made);
        b.rooms[i].made = NULL;
    }
    return status;
}

/* An entry with one program */

firth_status firth_open_derived(const firth_c_job *job, const char *entry, firth_program *subject,
                                firth_linkage linkage, firth_module *module, firth_error *error) {
    module->derived = FIRTH_NEW(job->arena, firth_derived);
    *module->derived = (firth_derived){subject, linkage, .threads = job->options.threads};
    if (!firth_has_derivative(&job->options.derivative)) return FIRTH_OK;
    FIRTH_EACH (weight, subject->weights)
        firth_add_weight(job->arena, module, &weight->port, weight->table->table);
    return firth_add_derivative_ports(job, entry, module, error);
}

firth_status firth_build_derived(const firth_c_job *job, bool is_interpreted, firth_module *module,
                                 firth_error *error) {
    firth_derived *d = module->derived;
    FIRTH_TRY(
        firth_get_derivative(job, d->subject, d->linkage, is_interpreted, &d->runnable, error));
    d->subject = NULL;
    d->workspaces = firth_new_workspace_pool(job->arena, &module->allocator,
                                             module->inputs.count + 1, module->results.count);
    return firth_link_ports(job->arena, module, &d->runnable.program, &d->links, error);
}

static firth_status run_plain(firth_program_run *r) {
    for (int i = 0; i < r->code->program.inputs.count; i++)
        r->workspace->frame.inputs[i] = r->inputs[r->links->sources[i]].elements;
    return firth_run_program(r);
}

firth_status firth_call_derived(const firth_module_call *call, const firth_data *own,
                                const long long *sizes, const firth_data *shapes) {
    const firth_derived *d = call->module->derived;
    firth_program_run r = {call,
                           &d->runnable,
                           &d->links,
                           own,
                           firth_take_workspace(d->workspaces),
                           .threads = d->threads};
    if (!r.workspace) return firth_fail_memory(call->error);
    for (int i = 0; i < d->runnable.program.sizes.count; i++)
        r.workspace->frame.sizes[i] = sizes[i];
    firth_status status =
        call->module->derivative ? firth_run_derivative(&r, shapes) : run_plain(&r);
    firth_put_back_workspace(d->workspaces, r.workspace);
    return status;
}
