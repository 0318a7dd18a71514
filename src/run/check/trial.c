#include "run/check/trial.h"

#include "run/data.h"
#include "run/device.h"
#include "run/inputs/invent.h"

#include <math.h>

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
