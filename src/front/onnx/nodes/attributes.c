/* A node's attributes. In a function, one may refer to an attribute of the call. */
#include "front/onnx/walk.h"

#include <string.h>

/* Numbered as in ONNX. */
typedef enum kind {
    REAL = 1,
    INTEGER = 2,
    TEXT = 3,
    TENSOR = 4,
    GRAPH = 5,
    REALS = 6,
    INTEGERS = 7,
    TEXTS = 8,
    SPARSE = 11,
} kind;

/* An attribute and where it was written, after following references. */
typedef struct located {
    const firth_onnx_attribute *attribute; /* or NULL */
    const firth_namespace *space;
} located;

static located find_on(const firth_onnx_node *node, const firth_namespace *space,
                       const char *name) {
    const firth_onnx_attribute *attribute = firth_find_attribute(node->attributes, name);
    if (!attribute || !*attribute->reference) return (located){attribute, space};
    const firth_expansion *expansion = space->expansion;
    if (!expansion->call) return (located){0};
    located given = find_on(expansion->call, expansion->caller, attribute->reference);
    if (given.attribute) return given;
    return (located){firth_find_attribute(expansion->call->callee->defaults, attribute->reference),
                     space};
}

static located find(const firth_operation *op, const char *name) {
    return find_on(op->visit->node, op->visit->space, name);
}

static kind kind_of(const FirthOnnx__Attribute *a) {
    if ((a->kind == TENSOR && !a->tensor) || (a->kind == GRAPH && !a->graph)) return 0;
    return a->kind == SPARSE && a->sparse ? TENSOR : (kind)a->kind;
}

static const FirthOnnx__Attribute *find_kind(firth_operation *op, const char *name, kind wanted) {
    static const char *const kinds[] = {[REAL] = "a float",
                                        [INTEGER] = "an integer",
                                        [TEXT] = "a string",
                                        [TENSOR] = "a tensor",
                                        [GRAPH] = "a graph",
                                        [REALS] = "a list of floats",
                                        [TEXTS] = "a list of strings",
                                        [INTEGERS] = "a list of integers"};
    const firth_onnx_attribute *attribute = find(op, name).attribute;
    if (!attribute) return NULL;
    if (kind_of(attribute->message) == wanted) return attribute->message;
    op->visit->misread = name;
    op->visit->wanted_kind = kinds[wanted];
    return NULL;
}

bool firth_has_attribute(const firth_operation *op, const char *name) {
    return find(op, name).attribute != NULL;
}

int64_t firth_integer_attribute(firth_operation *op, const char *name, int64_t otherwise) {
    const FirthOnnx__Attribute *a = find_kind(op, name, INTEGER);
    return a ? a->integer : otherwise;
}

double firth_real_attribute(firth_operation *op, const char *name, double otherwise) {
    const FirthOnnx__Attribute *a = find_kind(op, name, REAL);
    return a ? a->real : otherwise;
}

const char *firth_text_attribute(firth_operation *op, const char *name, const char *otherwise) {
    const FirthOnnx__Attribute *a = find_kind(op, name, TEXT);
    return a ? firth_name_text(op->w->arena, firth_field_bytes(a->text)) : otherwise;
}

firth_integers firth_integers_attribute(firth_operation *op, const char *name) {
    const FirthOnnx__Attribute *a = find_kind(op, name, INTEGERS);
    firth_integers list = {0};
    for (size_t i = 0; a && i < a->n_integers; i++)
        FIRTH_PUSH(op->w->arena, list, a->integers[i]);
    return list;
}

firth_reals firth_reals_attribute(firth_operation *op, const char *name) {
    const FirthOnnx__Attribute *a = find_kind(op, name, REALS);
    firth_reals list = {0};
    for (size_t i = 0; a && i < a->n_reals; i++)
        FIRTH_PUSH(op->w->arena, list, a->reals[i]);
    return list;
}

firth_strings firth_texts_attribute(firth_operation *op, const char *name) {
    const FirthOnnx__Attribute *a = find_kind(op, name, TEXTS);
    firth_strings list = {0};
    for (size_t i = 0; a && i < a->n_texts; i++)
        FIRTH_PUSH(op->w->arena, list,
                   firth_name_text(op->w->arena, firth_field_bytes(a->texts[i])));
    return list;
}

firth_status firth_tensor_attribute(firth_operation *op, const char *name, const firth_tensor **t) {
    const FirthOnnx__Attribute *a = find_kind(op, name, TENSOR);
    *t = NULL;
    if (!a) return FIRTH_OK;
    firth_error inner;
    firth_onnx_constant constant = {name, a->tensor, a->sparse};
    firth_status status = firth_import_constant(op->visit->importer, constant, t, &inner);
    if (status == FIRTH_OK) return FIRTH_OK;
    return firth_fail(op->w->error, op->w->location, status, "the attribute %s: %s", name,
                      inner.message + inner.reason_offset);
}

firth_status firth_choice_attribute(firth_operation *op, const char *name, const char *choices,
                                    int *choice) {
    const char *text = firth_text_attribute(op, name, NULL);
    *choice = 0;
    if (!text) return FIRTH_OK;
    for (const char *word = choices; *word; word += strspn(word, " "), ++*choice) {
        size_t length = strcspn(word, " ");
        if (length == strlen(text) && strncmp(word, text, length) == 0) return FIRTH_OK;
        word += length;
    }
    *choice = 0;
    return firth_reject(op, "the attribute %s is \"%s\", which is none of: %s", name,
                        firth_printable(op->w->arena, text), choices);
}

firth_status firth_graph_attribute(firth_operation *op, const char *name,
                                   firth_subgraph *subgraph) {
    located found = find(op, name);
    if (!found.attribute || !find_kind(op, name, GRAPH))
        return firth_reject(op, "the attribute %s is missing", name);
    const firth_onnx_graph *graph = found.attribute->graph;
    int input_count = graph->inputs.count;
    while (input_count && firth_get(&graph->is_initialized, graph->inputs.items[input_count - 1]))
        input_count--;
    *subgraph = (firth_subgraph){input_count, graph->outputs.count, graph, found.space};
    return FIRTH_OK;
}
