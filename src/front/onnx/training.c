#include "front/onnx/training.h"

#include "front/onnx/weights/learned.h"
#include "ir/peers.h"
#include "ir/polynomial.h"

#include <math.h>
#include <string.h>

/* What is trained */

static void mark_statistics(const firth_onnx_graph *graph, firth_map *visited, firth_map *marks) {
    if (firth_get(visited, graph)) return;
    firth_put(visited, graph, graph);
    FIRTH_EACH (each, graph->nodes) {
        const firth_onnx_node *node = *each;
        FIRTH_EACH (attribute, node->attributes)
            if (attribute->graph) mark_statistics(attribute->graph, visited, marks);
        firth_strings formals = node->callee ? node->callee->body.inputs : (firth_strings){0};
        if (node->callee) mark_statistics(&node->callee->body, visited, marks);
        for (int i = 0; i < node->inputs.count; i++)
            if (i < formals.count ? firth_get(marks, formals.items[i]) != NULL
                                  : i >= 3 && firth_node_is(node, " BatchNormalization "))
                firth_put(marks, node->inputs.items[i], node);
    }
}

firth_onnx_trainables firth_onnx_list_trainable(firth_arena *arena, const firth_onnx_model *model) {
    firth_map learnable = firth_find_learnable(arena, model), visited = {.arena = arena},
              statistics = visited;
    mark_statistics(&model->graph, &visited, &statistics);
    firth_onnx_trainables all = {0};
    FIRTH_EACH (constant, model->graph.initializers) {
        const FirthOnnx__Tensor *tensor = firth_get(&learnable, firth_message_of(*constant));
        if (tensor && firth_is_floating(firth_working_type((firth_dtype)tensor->dtype)) &&
            firth_get(&model->graph.is_read, constant->name))
            FIRTH_PUSH(arena, all,
                       (firth_onnx_trainable){constant->name,
                                              firth_get(&statistics, constant->name) != NULL});
    }
    return all;
}

const char *firth_onnx_before(const firth_onnx_model *model, const char *value, const char *op_type,
                              int64_t *axis) {
    for (int at = model->graph.nodes.count - 1; at >= 0; at--) {
        const firth_onnx_node *node = model->graph.nodes.items[at];
        if (!firth_has_string(node->outputs, value) || !node->inputs.count) continue;
        value = node->inputs.items[0];
        if (firth_node_is(node, " Identity Squeeze Unsqueeze Flatten Reshape ")) continue;
        const firth_onnx_attribute *given = firth_find_attribute(node->attributes, "axis");
        *axis = given ? given->message->integer : model->opset < 13 ? 1 : -1;
        return !*node->domain && strcmp(node->op_type, op_type) == 0 ? value : NULL;
    }
    return NULL;
}

/* The step */

static firth_importer *importer_of(const firth_operation *op) {
    return op->visit->importer;
}

bool firth_is_training(const firth_operation *op) {
    return importer_of(op)->request->training.is_on;
}

static firth_node *fact(firth_operation *op, int which) {
    firth_writer *w = op->w;
    firth_variable **facts = &importer_of(op)->training_facts;
    if (!*facts) {
        *facts = firth_new_buffer(w->code, "training", FIRTH_I64, 1,
                                  FIRTH_ARGUMENTS(firth_index(w->code, FIRTH_TRAINING_FACTS)));
        (*facts)->role = FIRTH_ARGUMENT;
        firth_settle(w, *facts);
        FIRTH_PUSH(w->arena, w->code->arguments, *facts);
        FIRTH_PUSH(w->arena, w->program->inputs,
                   (firth_tensor_port){"training", FIRTH_INT64, 1,
                                       .axes = {{FIRTH_TRAINING_FACTS, -1, NULL}},
                                       .role = FIRTH_SEED});
    }
    return firth_element(w->code, *facts, FIRTH_ARGUMENTS(firth_index(w->code, which)));
}

/* NULL if the model is run for a fixed number of rows at a time. */
static firth_variable *rows_of(const firth_writer *w) {
    return w->program->sizes.count ? w->code->arguments.items[0] : NULL;
}

/* Where one row gains a second axis of 1, either might be the batch's. */
void firth_follow_rows(const firth_operation *op, const firth_tensor *x, firth_extents *shape) {
    const firth_onnx_training *t = &importer_of(op)->request->training;
    if (!t->exported_rows || !x->rank || !shape->rank) return;
    firth_code *c = op->w->code;
    firth_node *rows =
        t->fixed_rows ? firth_index(c, t->fixed_rows) : firth_value_of(c, rows_of(op->w));
    bool is_doubtful =
        t->exported_rows == 1 && shape->rank == 3 && firth_is_constant(shape->of[1], 1);
    if (x->extents[0] == rows && firth_is_constant(shape->of[0], t->exported_rows) && !is_doubtful)
        shape->of[0] = rows;
}

/* Dropout */

static firth_node *word(firth_writer *w, uint32_t value) {
    return firth_number(w->pool, FIRTH_U32, value);
}

/* Each bit of the result depends on all of the two words. */
static firth_node *mix(firth_writer *w, firth_node *state, firth_node *more) {
    static const uint32_t factors[] = {0x7feb352d, 0x846ca68b, 1}, shifts[] = {16, 15, 16};
    more = firth_mul(w, firth_convert(w->pool, FIRTH_U32, more), word(w, 0x9e3779b1));
    state = firth_binary(w->pool, FIRTH_XOR, state, more);
    for (int i = 0; i < FIRTH_COUNT(factors); i++) {
        firth_node *high = firth_binary(w->pool, FIRTH_SHIFT_RIGHT, state, word(w, shifts[i]));
        state = firth_mul(w, firth_binary(w->pool, FIRTH_XOR, state, high), word(w, factors[i]));
    }
    return state;
}

/* How much of an extent each row accounts for; NULL or 0 if it does not seem to count rows. */
static firth_node *count_for_a_row(const firth_operation *op, firth_node *extent) {
    firth_code *c = op->w->code;
    if (rows_of(op->w)) return firth_slope(c, extent, rows_of(op->w));
    int64_t rows = importer_of(op)->request->training.fixed_rows;
    return rows && firth_is_constant(extent, rows) ? firth_index(c, 1) : NULL;
}

const firth_tensor *firth_draw_mask(firth_operation *op, const firth_tensor *x, double ratio) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    firth_node *key = fact(op, FIRTH_TRAINING_KEY);
    firth_node *state = mix(w, mix(w, word(w, (uint32_t)++w->dropouts), key),
                            firth_binary(w->pool, FIRTH_SHIFT_RIGHT, key, firth_index(c, 32)));
    FIRTH_EACH (trip, w->trips)
        state = mix(w, state, *trip);
    firth_node *row = fact(op, FIRTH_TRAINING_FIRST_ROW), *place = firth_index(c, 0);
    bool has_met_rows = false;
    firth_map_writer y = firth_begin_map(w, FIRTH_BOOLEAN, x->rank, x->extents);
    for (int axis = 0; axis < x->rank; axis++) {
        firth_node *each = has_met_rows ? NULL : count_for_a_row(op, x->extents[axis]);
        if (each && !firth_is_constant(each, 0)) {
            row = firth_plus(c, firth_times(c, row, each), y.at[axis]);
            has_met_rows = true;
        } else {
            place = firth_plus(c, firth_times(c, place, x->extents[axis]), y.at[axis]);
        }
    }
    firth_node *draw = mix(w, mix(w, state, row), place);
    firth_node *least = word(w, (uint32_t)fmin(ratio * 0x1p32, UINT32_MAX));
    return firth_end_map(w, &y, firth_binary(w->pool, FIRTH_LE, least, draw));
}

/* Batch normalisation */

static const firth_weight *weight_of(const firth_operation *op, const firth_tensor *t) {
    FIRTH_EACH (weight, op->w->program->weights)
        if (weight->table == t->array) return weight;
    return NULL;
}

bool firth_learns_statistics(const firth_operation *op) {
    const firth_tensor *const *inputs = op->inputs;
    bool is_frozen = importer_of(op)->request->training.is_selective && !weight_of(op, inputs[1]) &&
                     !weight_of(op, inputs[2]);
    return firth_is_training(op) && !op->w->opened && rows_of(op->w) && !is_frozen &&
           weight_of(op, inputs[3]) && weight_of(op, inputs[4]);
}

const firth_tensor *firth_sum_of_all(firth_operation *op, const firth_tensor *own) {
    if (!importer_of(op)->request->training.has_peers) return own;
    firth_writer *w = op->w;
    const firth_tensor *all = firth_new_tensor(w, own->dtype, own->rank, own->extents);
    firth_add_sum_over_peers(w->code, w->block, fact(op, FIRTH_TRAINING_PEERS), own->array,
                             all->array, w->location);
    return all;
}

firth_node *firth_count_of_all(firth_operation *op, firth_node *own) {
    return firth_substitute(op->w->code, own, rows_of(op->w), fact(op, FIRTH_TRAINING_ALL_ROWS));
}

const firth_tensor *firth_latest_of(const firth_operation *op, const firth_tensor *weight) {
    const firth_tensor *latest = firth_get(&importer_of(op)->renewed, weight->array);
    return latest ? latest : weight;
}

void firth_renew(firth_operation *op, const firth_tensor *weight, const firth_tensor *next) {
    firth_tensor_port port = weight_of(op, weight)->port;
    port.of = port.name;
    firth_map *renewed = &importer_of(op)->renewed;
    renewed->arena = op->w->arena;
    firth_put(renewed, weight->array, next);
    firth_store_result(op->w, next);
    FIRTH_PUSH(op->w->arena, op->w->program->results, port);
}
