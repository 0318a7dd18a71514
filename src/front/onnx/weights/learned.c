#include "front/onnx/weights/learned.h"

#include <assert.h>
#include <string.h>

typedef struct finder {
    firth_map learnable, visited;
    firth_map is_early;   /* values that are known before any input's elements are */
    firth_map is_setting; /* those among them that the code is better for knowing */
} finder;

/* NULL too for a node of another type. */
static const FirthOnnx__Attribute *attribute_of(const firth_onnx_node *node, const char *op_types,
                                                const char *name) {
    const firth_onnx_attribute *found = firth_find_attribute(node->attributes, name);
    return found && firth_node_is(node, op_types) ? found->message : NULL;
}

static bool is_early(const finder *f, const firth_onnx_node *node) {
    FIRTH_EACH (name, node->reads)
        if (!firth_get(&f->is_early, *name)) return firth_node_is(node, " Shape Size ");
    return true;
}

/* Does it compute a setting, or turn reals into what may be a shape or a condition? */
static bool makes_setting(const finder *f, const firth_onnx_node *node) {
    if (!is_early(f, node) || firth_node_is(node, " Shape Size ")) return false;
    FIRTH_EACH (name, node->outputs)
        if (firth_get(&f->is_setting, *name)) return true;
    const FirthOnnx__Attribute *to = attribute_of(node, " Cast ", "to");
    if (to)
        return to->integer == FIRTH_INT64 || to->integer == FIRTH_INT32 ||
               to->integer == FIRTH_BOOLEAN;
    return firth_node_is(node, " Equal Less LessOrEqual Greater GreaterOrEqual ");
}

static bool takes_setting(const finder *f, const firth_onnx_node *node, int input) {
    const firth_strings *formal = node->callee ? &node->callee->body.inputs : NULL;
    if (formal) return input < formal->count && firth_get(&f->is_setting, formal->items[input]);
    if (input) return firth_node_is(node, " Resize Upsample Range Dropout Pow Clip OneHot ");
    return firth_node_is(node, " Range ");
}

static bool is_quantised(const firth_onnx_node *node) {
    return firth_node_is(node,
                         " QuantizeLinear DequantizeLinear QLinearConv QLinearMatMul ConvInteger "
                         "MatMulInteger ");
}

static firth_map find_quantised(firth_arena *arena, const firth_onnx_graph *graph) {
    firth_map values = {.arena = arena};
    FIRTH_EACH (node, graph->nodes)
        for (int i = 0; i < (*node)->inputs.count && is_quantised(*node); i++)
            firth_put(&values, (*node)->inputs.items[i], *node);
    return values;
}

/* Any other integer may be an index, an axis or a shape. */
static void consider(finder *f, const firth_map *quantised, firth_onnx_constant constant) {
    const FirthOnnx__Tensor *tensor = constant.dense ? constant.dense : constant.sparse->values;
    if (!tensor || firth_get(&f->is_setting, constant.name)) return;
    bool is_weight = tensor->dtype == FIRTH_FLOAT32 || tensor->dtype == FIRTH_FLOAT64 ||
                     tensor->dtype == FIRTH_FLOAT16 || tensor->dtype == FIRTH_BFLOAT16;
    if (is_weight || firth_get(quantised, constant.name))
        firth_put(&f->learnable, firth_message_of(constant), tensor);
}

static void visit(finder *f, const firth_onnx_graph *graph) {
    if (firth_get(&f->visited, graph)) return;
    firth_put(&f->visited, graph, graph);
    FIRTH_EACH (constant, graph->initializers)
        firth_put(&f->is_early, constant->name, constant);
    FIRTH_EACH (node, graph->nodes)
        FIRTH_EACH (name, (*node)->outputs)
            if (is_early(f, *node)) firth_put(&f->is_early, *name, *node);

    firth_map quantised = find_quantised(f->visited.arena, graph);
    for (int at = graph->nodes.count - 1; at >= 0; at--) {
        const firth_onnx_node *node = graph->nodes.items[at];
        if (node->callee) visit(f, &node->callee->body);
        FIRTH_EACH (attribute, node->attributes)
            if (attribute->graph) visit(f, attribute->graph);
        bool are_settings = makes_setting(f, node);
        for (int i = 0; i < node->inputs.count; i++)
            if (are_settings || takes_setting(f, node, i))
                firth_put(&f->is_setting, node->inputs.items[i], node);
        const FirthOnnx__Attribute *value = attribute_of(node, " Constant ", "value");
        if (value && value->tensor && value->tensor->n_extents && node->outputs.count)
            consider(f, &quantised,
                     (firth_onnx_constant){node->outputs.items[0], value->tensor, NULL});
    }
    FIRTH_EACH (constant, graph->initializers)
        consider(f, &quantised, *constant);
}

firth_map firth_find_learnable(firth_arena *arena, const firth_onnx_model *model) {
    firth_map empty = {.arena = arena};
    finder f = {empty, empty, empty, empty};
    visit(&f, &model->graph);
    return f.learnable;
}

/* Tables */

firth_stored_tensor *firth_add_origin(const firth_importer *im, firth_variable *table,
                                      firth_onnx_constant constant) {
    const firth_inventory *inventory = im->request->inventory;
    if (!inventory) return NULL;
    firth_stored_tensor *stored = firth_get(&inventory->by_message, firth_message_of(constant));
    assert(stored);
    if (!table->origin) table->origin = FIRTH_NEW(inventory->arena, firth_table_origin);
    FIRTH_PUSH(inventory->arena, table->origin->parts, stored);
    return stored;
}

/* A zero point of 0 says that the quantisation is symmetric, and saves work. */
static bool is_symmetry(const firth_stored_tensor *t) {
    if (t->dtype != FIRTH_INT8 && t->dtype != FIRTH_UINT8) return false;
    for (size_t i = 0; i < t->elements.length; i++)
        if (t->elements.start[i]) return false;
    return t->elements.length == 1;
}

const firth_tensor *firth_keep_table(const firth_importer *im, firth_onnx_constant constant,
                                     const firth_tensor *table) {
    firth_stored_tensor *stored = firth_add_origin(im, table->array, constant);
    if (!stored) return table;
    if (!stored->is_learnable || is_symmetry(stored)) {
        stored->is_fixed = true;
        return table;
    }
    firth_tensor *kept = firth_duplicate(im->w.arena, table, 1, sizeof *table);
    kept->known = NULL;
    kept->array->is_learned = true;
    return kept;
}

void firth_fix_table(const firth_variable *table) {
    for (int i = 0; table->origin && i < table->origin->parts.count; i++)
        table->origin->parts.items[i]->is_fixed = true;
}
