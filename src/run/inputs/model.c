#include "run/inputs/model.h"

#include "run/data.h"
#include "run/inputs/fitting.h"
#include "run/model/session.h"
#include "sources/legend.h"

#include <string.h>

typedef struct binder {
    firth_arena *arena;
    const firth_module *module;
    const firth_guesses *guesses;
    firth_model_values *bound;
    firth_strings labels;
    firth_error *error;
} binder;

#define REFUSE(b, ...) firth_fail((b)->error, (b)->module->location, FIRTH_BAD_INPUT, __VA_ARGS__)

static firth_value *input_value(const binder *b, int index) {
    return &b->bound->values.items[b->bound->first_input + index];
}

static firth_value *axis_value(const binder *b, const char *label) {
    for (int i = 0; label && i < b->labels.count; i++)
        if (strcmp(b->labels.items[i], label) == 0) return &b->bound->values.items[i];
    return NULL;
}

/* The signature */

static void add_ports(const binder *b, firth_infos infos, bool are_results) {
    FIRTH_EACH (info, infos)
        FIRTH_PUSH(b->arena, b->bound->signature.ports,
                   (firth_port){info->name, b->module->location, firth_working_type(info->dtype),
                                .rank = info->rank < 0 ? 1 : info->rank,
                                .is_returned = are_results});
}

static void declare(binder *b, const char *name) {
    firth_model_values *m = b->bound;
    *m = (firth_model_values){.signature = {name, b->module->location}};
    FIRTH_EACH (info, b->module->inputs)
        for (int axis = 0; axis < info->rank; axis++) {
            const char *label = info->labels[axis];
            if (!label || firth_has_string(b->labels, label)) continue;
            FIRTH_PUSH(b->arena, b->labels, label);
            FIRTH_PUSH(b->arena, m->signature.ports,
                       (firth_port){.name = label, b->module->location, FIRTH_I64});
        }
    m->first_input = m->signature.ports.count;
    add_ports(b, b->module->inputs, false);
    m->first_result = m->signature.ports.count;
    add_ports(b, b->module->results, true);
    m->values = firth_unbound_values(b->arena, &m->signature);
    m->inputs = FIRTH_NEW_ARRAY(b->arena, firth_data, b->module->inputs.count);
}

/* What is given */

/* .npy has no bfloat16, so float32 stands for it. */
static firth_array as_bfloat16(firth_arena *arena, const firth_array *array) {
    firth_array narrow = firth_make_array(arena, FIRTH_U16, &array->shape);
    narrow.half = FIRTH_BFLOAT16;
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++)
        firth_set_real(&narrow, i, firth_get_real(array, i));
    return narrow;
}

static firth_status number_words(const binder *b, const char *name, firth_found_array *found) {
    const firth_source *own = found->rows;
    if (!own || !firth_legend_of(b->arena, own).count) return FIRTH_OK;
    firth_model_words trained;
    FIRTH_TRY(firth_find_model_words(b->arena, &b->module->session->model.metadata, name, &trained,
                                     b->error));
    FIRTH_TRY(firth_renumber_source(b->arena, name, trained.legend, &found->rows, b->error));
    return found->rows == own ? FIRTH_OK
                              : firth_read_source(b->arena, found->rows, &found->array, b->error);
}

static firth_status take_array(const binder *b, int index, firth_found_array found) {
    const firth_port_info *info = &b->module->inputs.items[index];
    firth_array *array = &found.array;
    FIRTH_TRY(number_words(b, info->name, &found));
    FIRTH_TRY(firth_fit_to_info(b->arena, info, &found, b->error));
    if (info->dtype == FIRTH_BFLOAT16 && array->type == FIRTH_F32)
        *array = as_bfloat16(b->arena, array);
    if (info->dtype && firth_array_dtype(array) != info->dtype)
        return firth_fail(b->error, firth_in_file(found.source), FIRTH_BAD_INPUT,
                          "its elements are %s, but those of the input '%s' are %s",
                          firth_name_dtype(firth_array_dtype(array)), info->name,
                          firth_name_dtype(info->dtype));
    if (array->shape.rank > FIRTH_MAX_RANK)
        return firth_fail(b->error, firth_in_file(found.source), FIRTH_UNSUPPORTED,
                          "it has more than %d axes", FIRTH_MAX_RANK);
    firth_value *value = input_value(b, index);
    *value = (firth_value){value->port, FIRTH_GIVEN, found.source, *array, .rows = found.rows};
    return FIRTH_OK;
}

static bool is_repeated(const firth_inputs *inputs, const firth_binding *binding) {
    for (const firth_binding *earlier = inputs->bindings.items; earlier < binding; earlier++)
        if (strcmp(earlier->name, binding->name) == 0 && strcmp(earlier->text, binding->text) == 0)
            return true;
    return false;
}

static firth_status fail_name(const binder *b, const char *name) {
    firth_strings names = {0};
    for (int i = 0; i < b->bound->first_result; i++)
        FIRTH_PUSH(b->arena, names, b->bound->signature.ports.items[i].name);
    return REFUSE(b, "%s has nothing named '%s' to give (it has %.1000s)%s",
                  b->bound->signature.name, name,
                  names.count ? firth_join(b->arena, names) : "no inputs",
                  firth_advise_on_input(b->arena, &b->module->session->model, name));
}

/* An input's name comes before an axis's. */
static firth_status bind_one(const binder *b, const firth_binding *binding) {
    int index = 0, count = b->module->inputs.count;
    while (index < count && strcmp(b->module->inputs.items[index].name, binding->name) != 0)
        index++;
    firth_value *value = index < count ? input_value(b, index) : axis_value(b, binding->name);
    if (!value) return fail_name(b, binding->name);
    if (value->origin != FIRTH_UNBOUND) return REFUSE(b, "%s is given twice", binding->name);
    if (index == count || !firth_names_array(b->arena, binding->text)) {
        if (!value->port->type)
            return REFUSE(b, "the type of %s cannot be told; give %s=FILE", binding->name,
                          binding->name);
        FIRTH_TRY(firth_bind_text(b->arena, value, binding->text, b->error));
        if (index < count) value->origin = FIRTH_FILLED;
        return FIRTH_OK;
    }
    firth_found_array found;
    FIRTH_TRY(firth_read_named(b->arena, binding->text, binding->name, &found, b->error));
    return take_array(b, index, found);
}

static firth_status bind_collection(const binder *b, const char *path) {
    firth_collection collection;
    FIRTH_TRY(firth_open_collection(b->arena, path, &collection, b->error));
    for (int i = 0; i < b->module->inputs.count; i++) {
        if (input_value(b, i)->origin != FIRTH_UNBOUND || b->module->inputs.items[i].is_unused)
            continue;
        firth_found_array found;
        FIRTH_TRY(firth_look_in(&collection, b->module->inputs.items[i].name, &found, b->error));
        if (found.source) FIRTH_TRY(take_array(b, i, found));
    }
    return FIRTH_OK;
}

/* Inputs that disagree with each other are left for the run to report. */
static firth_status infer_axes(const binder *b, const firth_port_info *info,
                               const firth_value *given) {
    if (info->is_unused || given->origin != FIRTH_GIVEN || given->array.shape.rank != info->rank)
        return FIRTH_OK;
    for (int axis = 0; axis < info->rank; axis++) {
        firth_value *size = axis_value(b, info->labels[axis]);
        int64_t extent = given->array.shape.extents[axis];
        if (!size) continue;
        if (size->origin == FIRTH_GIVEN && firth_get_element(&size->array, 0).integer != extent)
            return REFUSE(b, "%s is given as %s, but %s has the shape %s", size->port->name,
                          firth_format_element(b->arena, &size->array, 0), given->file,
                          firth_format_shape(b->arena, &given->array.shape));
        if (size->origin != FIRTH_UNBOUND) continue;
        size->origin = FIRTH_INFERRED;
        firth_set_real(&size->array, 0, extent);
    }
    return FIRTH_OK;
}

/* What is not */

static firth_status choose_extent(const binder *b, const firth_port_info *info, int axis,
                                  int64_t *extent) {
    firth_value *size = axis_value(b, info->labels[axis]);
    *extent = info->shape[axis];
    if (*extent >= 0) return FIRTH_OK;
    if (size && size->origin != FIRTH_UNBOUND) {
        *extent = firth_get_element(&size->array, 0).integer;
        return FIRTH_OK;
    }
    if (!b->guesses)
        return REFUSE(b, "nothing decides axis %d of the input '%s'; give %s=%s", axis, info->name,
                      size ? size->port->name : info->name, size ? "N" : "FILE");
    *extent = axis ? b->guesses->other_axes : b->guesses->first_axis;
    if (size) size->origin = FIRTH_MADE_UP;
    if (size) firth_set_real(&size->array, 0, *extent);
    return FIRTH_OK;
}

static firth_status make_input(const binder *b, int index) {
    const firth_port_info *info = &b->module->inputs.items[index];
    firth_value *value = input_value(b, index);
    bool is_filled = value->origin == FIRTH_FILLED;
    if (!is_filled && (!b->guesses || info->rank < 0))
        return REFUSE(b, "the input %s is missing; give %s=FILE", info->name, info->name);
    firth_shape shape = {.rank = info->rank < 0 ? 0 : info->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        FIRTH_TRY(choose_extent(b, info, axis, &shape.extents[axis]));
    FIRTH_TRY(firth_check_room(b->arena, value->port, &shape, b->error));

    long double filling = firth_get_real(&value->array, 0);
    firth_array room = firth_make_array(b->arena, firth_stored_type(info->dtype), &shape);
    value->array = firth_array_over(info->dtype, &shape, room.elements);
    for (int64_t i = 0, count = firth_array_length(&room); is_filled && i < count; i++)
        firth_set_real(&value->array, i, filling);
    if (is_filled) return FIRTH_OK;
    value->origin = FIRTH_MADE_UP;
    firth_invent_tensor(&value->array, index);
    return FIRTH_OK;
}

firth_status firth_bind_model(firth_arena *arena, const firth_module *module, const char *name,
                              const firth_inputs *inputs, const firth_guesses *guesses,
                              firth_model_values *bound, firth_error *error) {
    binder b = {
        .arena = arena, .module = module, .guesses = guesses, .bound = bound, .error = error};
    declare(&b, name);
    FIRTH_EACH (binding, inputs->bindings)
        if (!is_repeated(inputs, binding)) FIRTH_TRY(bind_one(&b, binding));
    FIRTH_EACH (folder, inputs->folders)
        FIRTH_TRY(bind_collection(&b, *folder));
    for (int i = 0; i < module->inputs.count; i++)
        FIRTH_TRY(infer_axes(&b, &module->inputs.items[i], input_value(&b, i)));
    for (int i = 0; i < module->inputs.count; i++) {
        const firth_value *value = input_value(&b, i);
        const firth_port_info *info = &module->inputs.items[i];
        if (info->is_unused || (value->origin == FIRTH_UNBOUND && info->is_optional)) continue;
        if (value->origin != FIRTH_GIVEN) FIRTH_TRY(make_input(&b, i));
        bound->inputs[i] = firth_data_of(&value->array);
    }
    return FIRTH_OK;
}
