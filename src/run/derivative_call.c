#include "run/derivative_call.h"

#include "driver/subject.h"
#include "run/data.h"

#include <stdlib.h>
#include <string.h>

typedef struct binder {
    firth_program_run *run;
    const firth_module *module;
    const firth_derivative_ports *ports;
    const firth_data *shapes;
    firth_data *inputs; /* the module's, as the program gets them */
    void **made;        /* for each of those: what is allocated and not yet handed over */
    firth_error *error;
} binder;

#define REFUSE(b, ...) firth_fail((b)->error, (b)->module->location, FIRTH_BAD_INPUT, __VA_ARGS__)

static bool has_shape(const firth_data *data, const firth_data *wanted) {
    bool fits = data->rank == wanted->rank;
    for (int axis = 0; fits && axis < data->rank; axis++)
        fits = wanted->shape[axis] < 0 || wanted->shape[axis] == data->shape[axis];
    return fits;
}

static firth_status check_given(const binder *b, const char *kind, const firth_info *info,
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
    const firth_info *info = &b->module->inputs.items[index];
    const firth_data *given = &b->run->call->inputs[index];
    firth_data *weight = &b->inputs[index];
    *weight = (firth_data){info->dtype, info->rank, .elements = (void *)info->initial};
    memcpy(weight->shape, info->shape, sizeof weight->shape);
    if (!given->dtype) return FIRTH_OK;
    weight->elements = given->elements;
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
    return shape;
}

/* The result that a seed becomes as the program overwrites it, or NULL. */
static firth_data *result_of_seed(const binder *b, int index, const firth_tensor_port *port) {
    const char *name = b->module->inputs.items[index].name;
    int result = port->is_written ? firth_find_info(b->module->results, name) : -1;
    return result < b->ports->first_derivative ? NULL : &b->run->call->results[result];
}

static firth_status find_room(const binder *b, int index, const firth_tensor_port *port) {
    firth_data *seed = &b->inputs[index];
    const firth_data *storage = result_of_seed(b, index, port);
    if (storage && storage->elements) {
        seed->elements = storage->elements;
        return firth_check_storage(storage, seed, port->name, b->module->location, b->error);
    }
    seed->elements = b->made[index] = firth_allocate_result(firth_data_size(seed));
    return seed->elements ? FIRTH_OK
                          : firth_fail(b->error, FIRTH_NOWHERE, FIRTH_NO_MEMORY, "out of memory");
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

static firth_status bind_number(const binder *b, int index, const firth_tensor_port *port) {
    const firth_data *given = &b->run->call->inputs[index];
    double number = 1;
    if (given->dtype) {
        FIRTH_TRY(firth_check_data(given, port->name, b->module->location, b->error));
        firth_array array = firth_array_of(given);
        number = (double)firth_get_real(&array, 0);
    }
    FIRTH_TRY(find_room(b, index, port));
    fill(&b->inputs[index], number);
    return FIRTH_OK;
}

/* The caller's seed is never written. */
static firth_status bind_array(const binder *b, int index, const firth_tensor_port *port) {
    const firth_data *given = &b->run->call->inputs[index];
    firth_data *seed = &b->inputs[index];
    FIRTH_TRY(check_given(b, "seed", &b->module->inputs.items[index], given, seed));
    for (int axis = 0; axis < seed->rank; axis++)
        if (seed->shape[axis] < 0)
            b->run->workspace->frame.sizes[port->axes[axis].size] = given->shape[axis];
    *seed = *given;
    if (!port->is_written) return FIRTH_OK;
    FIRTH_TRY(find_room(b, index, port));
    if (given->elements) memmove(seed->elements, given->elements, (size_t)firth_data_size(seed));
    return FIRTH_OK;
}

static firth_status bind_seed(const binder *b, int index, const firth_tensor_port *port) {
    const firth_data *given = &b->run->call->inputs[index];
    b->inputs[index] = shape_of_seed(b, index, port);
    if (b->run->call->wants_only_shapes) return FIRTH_OK;
    return given->dtype && given->rank ? bind_array(b, index, port) : bind_number(b, index, port);
}

static void hand_over_seed(const binder *b, int index, const firth_tensor_port *port) {
    firth_data *result = result_of_seed(b, index, port);
    if (!result) return;
    *result = b->inputs[index];
    result->is_allocated = b->made[index];
    b->made[index] = NULL;
}

/* The call */

static bool overlap(const firth_data *a, const firth_data *b) {
    uintptr_t first = (uintptr_t)a->elements, second = (uintptr_t)b->elements;
    uintptr_t first_size = (uintptr_t)firth_data_size(a),
              second_size = (uintptr_t)firth_data_size(b);
    return first_size && second_size && first < second + second_size && second < first + first_size;
}

/* Where a plain call would fall back on the user's own loops. */
static firth_status check_apart(const binder *b) {
    const firth_info *infos = b->module->inputs.items;
    for (int i = 0; i < b->ports->first_weight; i++)
        for (int j = 0; infos[i].is_written && j < b->module->inputs.count; j++)
            if (j != i && overlap(&b->inputs[i], &b->inputs[j]))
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
        if (index < b->ports->first_seed || !given->dtype || !given->rank) continue;
        firth_data wanted = shape_of_seed(b, index, &ports->items[i]);
        if (!has_shape(given, &wanted)) return true;
    }
    return false;
}

static firth_status bind_all(const binder *b) {
    const firth_tensor_ports *ports = &b->run->code->program.inputs;
    for (int i = b->ports->first_weight; i < b->ports->first_seed; i++)
        FIRTH_TRY(bind_weight(b, i));
    for (int i = 0; i < ports->count; i++) {
        int index = b->run->links->sources[i];
        if (index >= b->ports->first_seed) FIRTH_TRY(bind_seed(b, index, &ports->items[i]));
        b->run->workspace->frame.inputs[i] = b->inputs[index].elements;
    }
    return b->run->call->wants_only_shapes ? FIRTH_OK : check_apart(b);
}

static void free_made(void *data) {
    const binder *b = data;
    for (int i = b->ports->first_seed; i < b->module->inputs.count; i++)
        free(b->made[i]);
}

static firth_status run_in_arena(firth_arena *arena, void *data, firth_error *error) {
    binder *b = data;
    firth_program_run *r = b->run;
    b->error = error;
    b->inputs = FIRTH_NEW_ARRAY(arena, firth_data, b->module->inputs.count);
    b->made = FIRTH_NEW_ARRAY(arena, void *, b->module->inputs.count);
    firth_defer(arena, free_made, b);
    for (int i = 0; i < b->ports->first_weight; i++)
        b->inputs[i] = r->inputs[i];
    r->inputs = b->inputs;
    if (doubts_shapes(b)) {
        r->outcome = FIRTH_FIRST_FAULT;
        return FIRTH_OK;
    }
    FIRTH_TRY(bind_all(b));
    FIRTH_TRY(firth_run_program(r));
    for (int i = 0; r->outcome == FIRTH_RAN && i < r->code->program.inputs.count; i++)
        if (r->links->sources[i] >= b->ports->first_seed)
            hand_over_seed(b, r->links->sources[i], &r->code->program.inputs.items[i]);
    return FIRTH_OK;
}

firth_status firth_run_derivative(firth_program_run *r, const firth_data *shapes) {
    const firth_module *module = r->call->module;
    binder b = {.run = r, .module = module, .ports = module->derivative, .shapes = shapes};
    return firth_with_arena(run_in_arena, &b, r->call->error);
}

/* An entry with one program */

firth_status firth_open_derived(const firth_c_job *job, const char *entry, firth_program *subject,
                                firth_linkage linkage, firth_module *module, firth_error *error) {
    module->derived = FIRTH_NEW(job->arena, firth_derived);
    *module->derived = (firth_derived){subject, linkage, .threads = job->options.threads};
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
    d->workspaces =
        firth_new_workspace_pool(job->arena, module->inputs.count + 1, module->results.count);
    return firth_link_ports(job->arena, module, &d->runnable.program, &d->links, error);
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
    if (!r.workspace)
        return firth_fail(call->error, FIRTH_NOWHERE, FIRTH_NO_MEMORY, "out of memory");
    for (int i = 0; i < d->runnable.program.sizes.count; i++)
        r.workspace->frame.sizes[i] = sizes[i];
    firth_status status = firth_run_derivative(&r, shapes);
    firth_put_back_workspace(d->workspaces, r.workspace);
    return status;
}
