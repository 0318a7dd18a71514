/* The inputs and results that a model declares. */
#include "front/onnx/walk.h"

#include <string.h>

static firth_axis read_axis(firth_arena *arena, const FirthOnnx__Axis *axis) {
    if (axis->has_extent && axis->extent >= 0) return (firth_axis){axis->extent, -1, NULL};
    const char *label = firth_name_text(arena, firth_field_bytes(axis->label));
    return (firth_axis){FIRTH_UNKNOWN_EXTENT, -1, *label && strcmp(label, "?") != 0 ? label : NULL};
}

static firth_status read_type(firth_arena *arena, const FirthOnnx__Type *type,
                              firth_tensor_port *port, firth_error *error) {
    if (!type || !type->tensor) {
        const char *kind = !type                ? NULL
                           : type->has_sequence ? "sequences"
                           : type->has_option   ? "optionals"
                           : type->has_map      ? "maps"
                           : type->has_sparse   ? "sparse tensors"
                                                : NULL;
        if (!kind) return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "it has no type");
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED, "%s are not supported", kind);
    }
    FIRTH_TRY(firth_take_dtype(type->tensor->dtype, &port->dtype, FIRTH_NOWHERE, error));
    const FirthOnnx__Shape *shape = type->tensor->shape;
    if (!shape) return FIRTH_OK;
    if (shape->n_axes > FIRTH_MAX_RANK)
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                          "the rank is %zu, and at most %d is supported", shape->n_axes,
                          FIRTH_MAX_RANK);
    port->rank = (int)shape->n_axes;
    for (int axis = 0; axis < port->rank; axis++)
        port->axes[axis] = read_axis(arena, shape->axes[axis]);
    return FIRTH_OK;
}

firth_status firth_declared_port(firth_arena *arena, const firth_onnx_model *model,
                                 const firth_onnx_graph *graph, const char *role, const char *name,
                                 firth_tensor_port *port, firth_error *error) {
    firth_error inner;
    *port = (firth_tensor_port){name, .rank = -1};
    firth_status status = read_type(arena, firth_get(&graph->types, name), port, &inner);
    if (status == FIRTH_OK) return FIRTH_OK;
    return firth_fail(error, firth_place_of_value(model, graph, name), status, "the %s \"%s\": %s",
                      role, firth_printable(arena, name), inner.message + inner.reason_offset);
}

bool firth_has_declared_port(firth_arena *arena, const firth_onnx_graph *graph, const char *name,
                             firth_tensor_port *port) {
    firth_error ignored;
    *port = (firth_tensor_port){name, .rank = -1};
    return read_type(arena, firth_get(&graph->types, name), port, &ignored) == FIRTH_OK;
}

bool firth_has_no_type(const FirthOnnx__Type *type) {
    if (!type || type->tensor) return !type || !type->tensor->dtype;
    return !type->has_sequence && !type->has_option && !type->has_map && !type->has_sparse;
}

static firth_status input_port(firth_arena *arena, const firth_onnx_model *model, const char *name,
                               firth_tensor_port *port, firth_error *error) {
    FIRTH_EACH (given, model->given) {
        *port = *given;
        if (given->name == name) return FIRTH_OK;
    }
    return firth_declared_port(arena, model, &model->graph, "input", name, port, error);
}

firth_status firth_list_ports_in(firth_arena *arena, const firth_onnx_model *model,
                                 firth_onnx_ports *ports, firth_error *error) {
    const firth_onnx_graph *graph = &model->graph;
    *ports = (firth_onnx_ports){.has_loop = model->has_loop};
    FIRTH_EACH (name, graph->outputs) {
        firth_tensor_port port = {*name, .rank = -1};
        if (!firth_has_no_type(firth_get(&graph->types, *name)))
            FIRTH_TRY(firth_declared_port(arena, model, graph, "result", *name, &port, error));
        FIRTH_PUSH(arena, ports->results, port);
    }
    FIRTH_EACH (name, graph->inputs) {
        firth_tensor_port port;
        firth_error cause;
        firth_status status = input_port(arena, model, *name, &port, &cause);
        port.is_unused = model->is_cut && !firth_get(&graph->is_read, *name);
        if (status != FIRTH_OK && port.is_unused) continue;
        if (status != FIRTH_OK) *error = cause;
        FIRTH_TRY(status);
        bool is_optional = firth_get(&graph->is_initialized, *name);
        FIRTH_PUSH(arena, *(is_optional ? &ports->optional : &ports->inputs), port);
    }
    return FIRTH_OK;
}

firth_status firth_onnx_list_ports(const firth_onnx_model *model, firth_onnx_ports *ports,
                                   firth_error *error) {
    return firth_list_ports_in(model->arena, model, ports, error);
}
