/* From protobuf-c's messages to graphs with interned names. */
#include "front/onnx/file/mapping.h"
#include "front/onnx/file/model.h"

#include <string.h>

typedef struct reader {
    firth_arena *arena;
    firth_onnx_model *model;
    firth_dictionary names;
    firth_map functions; /* by function_key */
    firth_error *error;
} reader;

static firth_status read_graph(reader *r, const FirthOnnx__Graph *message, firth_onnx_graph *graph);

static const char *read_name(reader *r, ProtobufCBinaryData field) {
    return firth_intern(&r->names, firth_field_bytes(field));
}

static firth_strings read_names(reader *r, size_t count, const ProtobufCBinaryData *fields) {
    firth_strings names = {0};
    for (size_t i = 0; i < count; i++)
        FIRTH_PUSH(r->arena, names, read_name(r, fields[i]));
    return names;
}

static const char *read_domain(reader *r, ProtobufCBinaryData field) {
    const char *domain = read_name(r, field);
    return strcmp(domain, "ai.onnx") == 0 ? read_name(r, (ProtobufCBinaryData){0}) : domain;
}

static int64_t read_opset(reader *r, size_t count, FirthOnnx__Opset *const *opsets) {
    int64_t version = 0;
    for (size_t i = 0; i < count; i++)
        if (!*read_domain(r, opsets[i]->domain)) version = opsets[i]->version;
    return version;
}

static const char *function_key(reader *r, ProtobufCBinaryData domain, ProtobufCBinaryData name,
                                ProtobufCBinaryData overload) {
    const char *parts[] = {read_domain(r, domain), read_name(r, name), read_name(r, overload)};
    const char *kept = firth_duplicate(r->arena, (const void *)parts, 1, sizeof parts);
    return firth_intern(&r->names, (firth_bytes){kept, sizeof parts});
}

static void note_tensor(reader *r, const FirthOnnx__Tensor *tensor) {
    if (tensor && tensor->is_external) FIRTH_PUSH(r->arena, r->model->outside, tensor);
}

static void note_sparse(reader *r, const FirthOnnx__Sparse *sparse) {
    if (!sparse) return;
    note_tensor(r, sparse->values);
    note_tensor(r, sparse->indices);
}

static firth_status read_attributes(reader *r, size_t count, FirthOnnx__Attribute *const *messages,
                                    firth_onnx_attributes *attributes) {
    for (size_t i = 0; i < count; i++) {
        const FirthOnnx__Attribute *message = messages[i];
        firth_onnx_graph *graph = message->graph ? FIRTH_NEW(r->arena, firth_onnx_graph) : NULL;
        if (graph) FIRTH_TRY(read_graph(r, message->graph, graph));
        note_tensor(r, message->tensor);
        note_sparse(r, message->sparse);
        FIRTH_PUSH(r->arena, *attributes,
                   (firth_onnx_attribute){read_name(r, message->name),
                                          read_name(r, message->reference), message, graph});
    }
    return FIRTH_OK;
}

static const char *label_node(reader *r, const FirthOnnx__Node *message, size_t number) {
    const char *op_type = firth_printable(r->arena, read_name(r, message->op_type));
    if (!message->name.len) return firth_format(r->arena, "node %zu (%s)", number, op_type);
    const char *name = firth_name_text(r->arena, firth_field_bytes(message->name));
    return firth_format(r->arena, "node \"%s\" (%s)", firth_printable(r->arena, name), op_type);
}

static void list_reads(reader *r, firth_onnx_node *node) {
    FIRTH_EACH (input, node->inputs)
        if (**input) FIRTH_PUSH(r->arena, node->reads, *input);
    FIRTH_EACH (attribute, node->attributes) {
        if (!attribute->graph) continue;
        FIRTH_EACH (capture, attribute->graph->captures)
            FIRTH_PUSH(r->arena, node->reads, *capture);
    }
}

static firth_status read_nodes(reader *r, size_t count, FirthOnnx__Node *const *messages,
                               firth_onnx_graph *graph) {
    for (size_t i = 0; i < count; i++) {
        const FirthOnnx__Node *message = messages[i];
        firth_onnx_node *node = FIRTH_NEW(r->arena, firth_onnx_node);
        node->label = label_node(r, message, i);
        node->op_type = read_name(r, message->op_type);
        node->domain = read_domain(r, message->domain);
        if (r->functions.count)
            node->callee =
                firth_get(&r->functions,
                          function_key(r, message->domain, message->op_type, message->overload));
        node->inputs = read_names(r, message->n_inputs, message->inputs);
        node->outputs = read_names(r, message->n_outputs, message->outputs);
        FIRTH_TRY(
            read_attributes(r, message->n_attributes, message->attributes, &node->attributes));
        list_reads(r, node);
        FIRTH_PUSH(r->arena, graph->nodes, node);
    }
    return firth_order_graph(r->model, graph, r->error);
}

static firth_strings read_values(reader *r, size_t count, FirthOnnx__Value *const *values,
                                 firth_onnx_graph *graph) {
    firth_strings names = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = read_name(r, values[i]->name);
        if (values[i]->type) firth_put(&graph->types, name, values[i]->type);
        FIRTH_PUSH(r->arena, names, name);
    }
    return names;
}

static void add_initializer(reader *r, firth_onnx_graph *graph, const FirthOnnx__Tensor *dense,
                            const FirthOnnx__Sparse *sparse) {
    const FirthOnnx__Tensor *named = sparse ? sparse->values : dense;
    if (!named) return;
    const char *name = read_name(r, named->name);
    note_tensor(r, dense);
    note_sparse(r, sparse);
    firth_put(&graph->is_initialized, name, name);
    FIRTH_PUSH(r->arena, graph->initializers, (firth_onnx_constant){name, dense, sparse});
}

static firth_onnx_graph empty_graph(reader *r) {
    firth_map empty = {.arena = r->arena};
    return (firth_onnx_graph){.is_read = empty, .is_initialized = empty, .types = empty};
}

static firth_status read_graph(reader *r, const FirthOnnx__Graph *message,
                               firth_onnx_graph *graph) {
    *graph = empty_graph(r);
    read_values(r, message->n_values, message->values, graph);
    graph->outputs = read_values(r, message->n_outputs, message->outputs, graph);
    graph->inputs = read_values(r, message->n_inputs, message->inputs, graph);
    for (size_t i = 0; i < message->n_initializers; i++)
        add_initializer(r, graph, message->initializers[i], NULL);
    for (size_t i = 0; i < message->n_sparse_initializers; i++)
        add_initializer(r, graph, NULL, message->sparse_initializers[i]);
    return read_nodes(r, message->n_nodes, message->nodes, graph);
}

static firth_status read_function(reader *r, const FirthOnnx__Function *message,
                                  firth_onnx_function *function) {
    firth_onnx_graph *body = &function->body;
    function->name = read_name(r, message->name);
    function->opset = read_opset(r, message->n_opsets, message->opsets);
    *body = empty_graph(r);
    read_values(r, message->n_values, message->values, body);
    body->inputs = read_names(r, message->n_inputs, message->inputs);
    body->outputs = read_names(r, message->n_outputs, message->outputs);
    FIRTH_TRY(read_attributes(r, message->n_defaults, message->defaults, &function->defaults));
    FIRTH_TRY(read_nodes(r, message->n_nodes, message->nodes, body));
    return firth_check_closed(r->model, body, r->error);
}

static firth_status read_model(reader *r, const FirthOnnx__Model *message) {
    firth_onnx_function *functions =
        FIRTH_NEW_ARRAY(r->arena, firth_onnx_function, message->n_functions);
    for (size_t i = 0; i < message->n_functions; i++) {
        const FirthOnnx__Function *f = message->functions[i];
        firth_put(&r->functions, function_key(r, f->domain, f->name, f->overload), &functions[i]);
    }
    for (size_t i = 0; i < message->n_functions; i++)
        FIRTH_TRY(read_function(r, message->functions[i], &functions[i]));
    r->model->producer = read_name(r, message->producer);
    r->model->opset = read_opset(r, message->n_opsets, message->opsets);
    if (!message->n_opsets)
        return firth_fail(r->error, firth_in_file(r->model->path), FIRTH_BAD_INPUT,
                          "the model imports no opset: it may be cut off");
    FIRTH_TRY(read_graph(r, message->graph, &r->model->graph));
    FIRTH_TRY(firth_check_closed(r->model, &r->model->graph, r->error));
    return firth_measure_model(r->model, r->error);
}

firth_status firth_onnx_read(firth_arena *arena, const char *path, const firth_bytes *bytes,
                             const firth_onnx_model **model, firth_error *error) {
    firth_mapping file = {.bytes = bytes ? *bytes : (firth_bytes){0}};
    if (!bytes) FIRTH_TRY(firth_map_file(arena, path, &file, error));
    const FirthOnnx__Model *message = NULL;
    FIRTH_TRY(firth_unpack_model(arena, path, file.bytes, &message, error));
    if (file.is_mapped) firth_drop_pages(file.bytes);
    reader r = {
        arena, FIRTH_NEW(arena, firth_onnx_model), {.arena = arena}, {.arena = arena}, error};
    *r.model =
        (firth_onnx_model){arena, firth_format(arena, "%s", path), .is_mapped = file.is_mapped};
    r.model->folder = bytes ? NULL : firth_folder_of(arena, path);
    *model = r.model;
    return read_model(&r, message);
}
