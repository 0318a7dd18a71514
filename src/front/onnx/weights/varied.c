#include "front/onnx/weights/varied.h"

#include "arrays/array.h"
#include "front/onnx/weights/learned.h"
#include "front/onnx/writer/indices.h"

#include <string.h>

typedef struct firth_weight_part {
    const char *name; /* interned */
    const firth_decoded *values;
    int64_t start;
    firth_onnx_constant constant;
} firth_weight_part;

/* Finding them */

typedef struct finder {
    firth_arena *arena;
    const firth_onnx_model *model;
    firth_decoder decoder;
    firth_onnx_weights *found;
    firth_error *error;
    firth_dictionary initializers; /* by name */
    firth_map holders;             /* for an initializer's name, that of the weight that has it */
} finder;

static bool is_floating(firth_dtype dtype) {
    return firth_is_floating(firth_working_type(dtype));
}

static bool takes_as_setting(const firth_onnx_node *node, int input) {
    return firth_node_is(node, input ? " Resize Upsample Range Dropout " : " Range ");
}

/* Scales, bounds and ratios decide shapes or must be constants, and nobody trains them. */
static firth_map find_settings(const finder *f) {
    firth_map settings = {.arena = f->arena};
    FIRTH_EACH (node, f->model->graph.nodes)
        for (int i = 0; i < (*node)->inputs.count; i++)
            if (takes_as_setting(*node, i)) firth_put(&settings, (*node)->inputs.items[i], *node);
    return settings;
}

static firth_status decode(finder *f, firth_onnx_constant constant, firth_weight_part *part) {
    firth_error cause;
    *part = (firth_weight_part){constant.name, .constant = constant};
    firth_status status = firth_decode(&f->decoder, constant, &part->values, &cause);
    if (status == FIRTH_OK) return FIRTH_OK;
    return firth_fail(f->error, firth_place_of_value(f->model, &f->model->graph, constant.name),
                      status, "the initializer \"%s\": %s",
                      firth_printable(f->arena, constant.name),
                      cause.message + cause.reason_offset);
}

static void copy_part(char *to, firth_type type, const firth_decoded *from) {
    if (firth_stored_type(from->dtype) == type) {
        if (from->count) memcpy(to, from->elements, (size_t)(from->count * firth_type_size(type)));
        return;
    }
    firth_array array =
        firth_array_over(from->dtype, &(firth_shape){1, {from->count}}, (void *)from->elements);
    firth_array wide = {type, array.shape, to, FIRTH_NO_DTYPE};
    for (int64_t i = 0; i < from->count; i++)
        firth_set_real(&wide, i, firth_get_real(&array, i));
}

/* Lays the parts end to end, as float32 unless one is float64. Returns how many elements that is.
 */
static int64_t join_parts(const finder *f, firth_onnx_weight *weight) {
    int64_t count = 0;
    weight->port.dtype = FIRTH_FLOAT32;
    FIRTH_EACH (part, weight->parts) {
        part->start = count;
        count += part->values->count;
        if (part->values->dtype == FIRTH_FLOAT64) weight->port.dtype = FIRTH_FLOAT64;
    }
    firth_type type = firth_stored_type(weight->port.dtype);
    char *elements = firth_allocate(f->arena, (size_t)count, (size_t)firth_type_size(type));
    FIRTH_EACH (part, weight->parts)
        copy_part(elements + part->start * firth_type_size(type), type, part->values);
    weight->elements = elements;
    return count;
}

static firth_status add_weight(finder *f, firth_onnx_weight weight) {
    FIRTH_EACH (part, weight.parts) {
        const char *other = firth_get(&f->holders, part->name);
        if (other)
            return firth_fail(f->error, firth_in_file(f->model->path), FIRTH_BAD_INPUT,
                              "%s and %s both hold the initializer \"%s\"; name only one", other,
                              weight.port.name, firth_printable(f->arena, part->name));
    }
    FIRTH_EACH (part, weight.parts)
        firth_put(&f->holders, part->name, weight.port.name);
    FIRTH_PUSH(f->arena, *f->found, weight);
    return FIRTH_OK;
}

static firth_status add_one(finder *f, const char *name, firth_onnx_constant constant) {
    firth_weight_part part;
    FIRTH_TRY(decode(f, constant, &part));
    if (!is_floating(part.values->dtype))
        return firth_fail(f->error, firth_in_file(f->model->path), FIRTH_BAD_INPUT,
                          "%s is %s, so it has no derivative", name,
                          firth_name_dtype(part.values->dtype));
    firth_onnx_weight weight = {.port = {name, .rank = part.values->rank}};
    for (int axis = 0; axis < weight.port.rank; axis++)
        weight.port.axes[axis] = (firth_axis){part.values->extents[axis], -1, NULL};
    FIRTH_PUSH(f->arena, weight.parts, part);
    join_parts(f, &weight);
    return add_weight(f, weight);
}

static firth_status add_all(finder *f, const char *name) {
    firth_onnx_weight weight = {.port = {name, .rank = 1}, .is_flat = true};
    firth_map settings = find_settings(f);
    FIRTH_EACH (constant, f->model->graph.initializers) {
        const FirthOnnx__Tensor *tensor =
            constant->dense ? constant->dense : constant->sparse->values;
        if (!tensor || !is_floating((firth_dtype)tensor->dtype)) continue;
        if (firth_get(&settings, constant->name)) continue;
        firth_weight_part part;
        FIRTH_TRY(decode(f, *constant, &part));
        FIRTH_PUSH(f->arena, weight.parts, part);
    }
    if (!weight.parts.count)
        return firth_fail(f->error, firth_in_file(f->model->path), FIRTH_BAD_INPUT,
                          "there is no %s: the model has no floating initializers", name);
    weight.port.axes[0] = (firth_axis){join_parts(f, &weight), -1, NULL};
    return add_weight(f, weight);
}

static firth_status add_named(finder *f, const char *name, const char *owner, bool is_own) {
    const firth_onnx_constant *constant = is_own ? firth_look_up(&f->initializers, name) : NULL;
    if (constant) return add_one(f, name, *constant);
    if (is_own && firth_has_string(f->model->graph.inputs, name)) return FIRTH_OK;
    if (is_own && strcmp(name, "weights") == 0) return add_all(f, name);
    size_t length = strlen(owner);
    if (strncmp(name, owner, length) != 0 || name[length] != '.') return FIRTH_OK;
    constant = firth_look_up(&f->initializers, name + length + 1);
    if (constant) return add_one(f, name, *constant);
    return strcmp(name + length + 1, "weights") == 0 ? add_all(f, name) : FIRTH_OK;
}

firth_status firth_onnx_find_weights(firth_arena *arena, const firth_onnx_model *model,
                                     firth_strings names, const char *owner, bool is_entry,
                                     firth_onnx_weights *weights, firth_error *error) {
    finder f = {arena,           model, firth_new_decoder(arena, model),
                weights,         error, {.arena = arena},
                {.arena = arena}};
    /* Backwards, since the first of a name is the one that is imported. */
    for (int i = model->graph.initializers.count - 1; i >= 0; i--) {
        const firth_onnx_constant *constant = &model->graph.initializers.items[i];
        firth_enter_word(&f.initializers, constant->name, constant);
    }
    *weights = (firth_onnx_weights){0};
    FIRTH_EACH (name, names)
        FIRTH_TRY(add_named(&f, *name, owner, is_entry));
    return FIRTH_OK;
}

firth_strings firth_describe_parts(firth_arena *arena, const firth_onnx_weight *weight) {
    firth_strings lines = {0};
    FIRTH_EACH (part, weight->parts) {
        firth_text line = {.arena = arena};
        firth_print(&line, "%10lld  %s", (long long)part->start,
                    firth_printable(arena, part->name));
        for (int axis = 0; axis < part->values->rank; axis++)
            firth_print(&line, "[%lld]", (long long)part->values->extents[axis]);
        FIRTH_PUSH(arena, lines, firth_string(&line));
    }
    return lines;
}

bool firth_holds_initializer(const firth_onnx_weight *weight, const char *name) {
    FIRTH_EACH (part, weight->parts)
        if (strcmp(part->name, name) == 0) return true;
    return false;
}

/* Importing them */

static firth_tensor *declare_table(firth_writer *w, const firth_tensor_port *port) {
    firth_tensor *t = FIRTH_NEW(w->arena, firth_tensor);
    *t = (firth_tensor){port->dtype, port->rank, .extents = {firth_index(w->code, 1)}};
    for (int axis = 0; axis < port->rank; axis++)
        t->extents[axis] = firth_index(w->code, port->axes[axis].extent);
    t->array = firth_new_buffer(w->code, port->name, firth_stored_type(port->dtype),
                                port->rank ? port->rank : 1, t->extents);
    t->array->role = FIRTH_DATA;
    t->array->is_learned = true;
    FIRTH_PUSH(w->arena, w->program->weights, (firth_weight){*port, t->array});
    return t;
}

static const firth_tensor *view_of(firth_writer *w, const firth_tensor *flat,
                                   const firth_weight_part *part) {
    firth_node *extents[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < part->values->rank; axis++)
        extents[axis] = firth_index(w->code, part->values->extents[axis]);
    w->name = part->name;
    firth_map_writer y = firth_begin_map(w, part->values->dtype, part->values->rank, extents);
    firth_node *position = firth_flat_position(w->code, part->values->rank, extents, y.at);
    firth_node *value = FIRTH_AT(w, flat, firth_offset(w->code, position, part->start));
    return firth_end_map(w, &y, firth_convert(w->pool, y.tensor->array->type, value));
}

void firth_bind_weights(firth_importer *im, firth_namespace *space) {
    firth_writer *w = &im->w;
    FIRTH_EACH (weight, im->request->weights) {
        firth_tensor *table = declare_table(w, &weight->port);
        FIRTH_EACH (part, weight->parts) {
            firth_add_origin(im, table->array, part->constant);
            if (!firth_get(&space->graph->is_read, part->name)) continue;
            if (!weight->is_flat) table->dtype = part->values->dtype;
            const firth_tensor *t = weight->is_flat ? view_of(w, table, part) : table;
            firth_settle(w, t->array);
            firth_put(&space->tensors, part->name, t);
        }
    }
}

void firth_fill_weights(firth_importer *im) {
    for (int i = 0; i < im->request->weights.count; i++)
        im->w.program->weights.items[i].table->table = im->request->weights.items[i].elements;
}
