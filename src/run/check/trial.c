#include "run/check/trial.h"

#include "run/data.h"
#include "run/device.h"
#include "run/inputs/invent.h"
#include "run/program/derivative_ports.h"

#include <math.h>
#include <string.h>

firth_status firth_run_in_arena(firth_arena *arena, firth_module *module, const firth_data *inputs,
                                firth_data **results, firth_error *error) {
    *results = FIRTH_NEW_ARRAY(arena, firth_data, module->results.count);
    firth_status status = firth_run(module, inputs, *results, error);
    for (int i = 0; i < module->results.count; i++)
        firth_give_to_arena(arena, &(*results)[i]);
    return status;
}

firth_data firth_copy_data(firth_arena *arena, const firth_data *data) {
    firth_data copy = *data;
    copy.elements = firth_duplicate(arena, data->elements, (size_t)firth_data_size(data), 1);
    copy.is_allocated = false;
    return copy;
}

firth_status firth_run_on_copies(firth_arena *arena, firth_module *module, const firth_data *inputs,
                                 firth_data **results, firth_error *error) {
    firth_data *copies =
        firth_duplicate(arena, inputs, (size_t)module->inputs.count, sizeof *inputs);
    for (int i = 0; i < module->inputs.count; i++)
        if (module->inputs.items[i].is_written) copies[i] = firth_copy_data(arena, &inputs[i]);
    return firth_run_in_arena(arena, module, copies, results, error);
}

static firth_data in_double(firth_arena *arena, const firth_data *data) {
    firth_data wide = *data;
    wide.dtype = FIRTH_FLOAT64;
    wide = firth_zeros_like(arena, &wide);
    for (int64_t i = 0, count = firth_data_length(data); i < count; i++)
        firth_set_real_at(&wide, i, firth_real_at(data, i));
    return wide;
}

firth_data *firth_inputs_for(firth_arena *arena, const firth_module *to, const firth_module *from,
                             const firth_data *inputs) {
    firth_data *made = FIRTH_NEW_ARRAY(arena, firth_data, to->inputs.count);
    for (int i = 0; i < to->inputs.count; i++) {
        const firth_port_info *info = &to->inputs.items[i];
        int source = firth_find_info(from->inputs, info->name);
        if (source < 0) continue;
        bool widens = inputs[source].dtype == FIRTH_FLOAT32 && info->dtype == FIRTH_FLOAT64;
        made[i] = widens ? in_double(arena, &inputs[source]) : inputs[source];
    }
    return made;
}

int64_t firth_data_length(const firth_data *data) {
    return firth_data_size(data) / firth_type_size(firth_stored_type(data->dtype));
}

firth_data firth_zeros_like(firth_arena *arena, const firth_data *data) {
    firth_data zeros = *data;
    zeros.elements = firth_allocate(arena, (size_t)firth_data_size(data), 1);
    zeros.is_allocated = false;
    return zeros;
}

firth_data firth_random_like(firth_arena *arena, const firth_data *data, int seed) {
    firth_data made = firth_zeros_like(arena, data);
    int64_t count = firth_data_length(data);
    firth_array array = firth_array_over(made.dtype, &(firth_shape){1, {count}}, made.elements);
    firth_invent_tensor(&array, seed);
    for (int64_t i = 0; i < count; i++) {
        double drawn = firth_real_at(&made, i);
        firth_set_real_at(&made, i, (drawn + copysign(1, drawn)) / 2);
    }
    return made;
}

double firth_mean_size(const firth_data *data) {
    double sum = 0, count = 0;
    for (int64_t i = 0, length = firth_data_length(data); i < length; i++) {
        double size = fabs(firth_real_at(data, i));
        if (!isfinite(size) || size == 0) continue;
        sum += size;
        count++;
    }
    return count > 0 ? sum / count : 0;
}

void firth_scale_to_elements(const firth_data *v, const firth_data *x, double usual) {
    for (int64_t i = 0, count = firth_data_length(x); i < count; i++) {
        double size = fabs(firth_real_at(x, i));
        double unit = !isfinite(size) ? 0 : size == 0 ? usual : fmax(size, 1e-3 * usual);
        firth_set_real_at(v, i, firth_real_at(v, i) * unit);
    }
}

double firth_usual_size(const firth_data *data) {
    double mean = firth_mean_size(data);
    return mean > 0 ? mean : 1;
}

int firth_find_port_of(firth_infos infos, int first, const char *of) {
    for (int i = first; i < infos.count; i++)
        if (strcmp(infos.items[i].of, of) == 0) return i;
    return -1;
}

firth_data firth_random_seed(firth_arena *arena, const firth_data *result, int number) {
    firth_data seed = firth_random_like(arena, result, number);
    for (int64_t i = 0, count = firth_data_length(result); i < count; i++)
        if (!isfinite(firth_real_at(result, i))) firth_set_real_at(&seed, i, 0);
    return seed;
}

static firth_data seed_for(firth_arena *arena, const firth_data *given, const firth_data *result,
                           int number) {
    if (!given->dtype) return firth_random_seed(arena, result, number);
    if (given->rank) return *given;
    firth_array lone = firth_array_of(given);
    firth_data seed = firth_zeros_like(arena, result);
    for (int64_t i = 0, count = firth_data_length(result); i < count; i++)
        if (isfinite(firth_real_at(result, i)))
            firth_set_real_at(&seed, i, (double)firth_get_real(&lone, 0));
    return seed;
}

firth_status firth_begin_trial(firth_trial *t, const firth_data *shapes, firth_error *error) {
    const firth_module *m = t->module;
    t->inputs = firth_duplicate(t->arena, t->inputs, (size_t)m->inputs.count, sizeof *t->inputs);
    int end = t->is_reverse ? m->inputs.count : m->derivative->last_seeds;
    for (int i = m->derivative->first_seed; i < end; i++)
        t->inputs[i] =
            seed_for(t->arena, &t->inputs[i],
                     &shapes[firth_find_info(m->results, m->inputs.items[i].of)], 1000 + i);
    for (int i = end; i < m->inputs.count; i++)
        t->inputs[i] = firth_zeros_like(t->arena, &t->inputs[m->derivative->inputs.items[i].like]);
    return firth_run_on_copies(t->arena, t->module, t->inputs, &t->results, error);
}
