/* Models, through to a program. A small one is also interpreted, which finds any access out of
 * bounds and any read of what was never written. */
#include "arrays/array.h"
#include "contract.h"
#include "front/onnx/file/model.h"
#include "ir/execute.h"

#include <stdlib.h>

enum { SIZE = 3, LARGEST_INPUT = 1 << 12, SIDE_FILE_SIZE = 256 };

static const void *make_input(firth_arena *arena, const firth_tensor_port *port) {
    firth_shape shape = {.rank = port->rank};
    for (int axis = 0; axis < port->rank; axis++)
        shape.extents[axis] = port->axes[axis].size < 0 ? port->axes[axis].extent : SIZE;
    int64_t length = firth_count_elements(&shape);
    if (length < 0 || length > LARGEST_INPUT) return NULL;
    firth_array array = firth_make_array(arena, firth_stored_type(port->dtype), &shape);
    for (int64_t i = 0; i < length; i++)
        firth_set_real(&array, i, (i + 1) % SIZE);
    return array.elements;
}

static firth_status interpret(firth_arena *arena, const firth_program *program,
                              firth_error *error) {
    int results = program->results.count, outcome;
    firth_call_frame frame = {FIRTH_NEW_ARRAY(arena, long long, program->sizes.count),
                              FIRTH_NEW_ARRAY(arena, const void *, program->inputs.count),
                              FIRTH_NEW_ARRAY(arena, void *, results),
                              firth_allocate(arena, (size_t)results, sizeof *frame.extents),
                              raised_soon()};
    for (int i = 0; i < program->sizes.count; i++)
        frame.sizes[i] = SIZE;
    for (int i = 0; i < program->inputs.count; i++)
        if (!(frame.inputs[i] = make_input(arena, &program->inputs.items[i]))) return FIRTH_OK;
    firth_status status = firth_execute(program, &frame, &outcome, error);
    for (int i = 0; i < results; i++)
        free(frame.results[i]);
    return status;
}

static firth_status lower(firth_arena *arena, const firth_onnx_model *model, firth_error *error) {
    firth_onnx_request request = {0};
    firth_program program;
    firth_needs needs;
    FIRTH_TRY(firth_onnx_import(arena, model, &request, &program, &needs, error));
    return interpret(arena, &program, error);
}

/* As training does, with all that could be learned. */
static firth_status lower_for_training(firth_arena *arena, const firth_onnx_model *model,
                                       firth_error *error) {
    firth_onnx_trainables trainables = firth_onnx_list_trainable(arena, model);
    firth_strings names = {0};
    FIRTH_EACH (trainable, trainables)
        FIRTH_PUSH(arena, names, trainable->name);
    if (!names.count) return FIRTH_OK;
    firth_onnx_request request = {.is_differentiated = true, .training.is_on = true};
    FIRTH_TRY(firth_onnx_find_weights(arena, model, names, "x", true, &request.weights, error));
    firth_program program;
    firth_needs needs;
    return firth_onnx_import(arena, model, &request, &program, &needs, error);
}

/* The part of the model that follows its first node. */
static firth_status lower_part(firth_arena *arena, const firth_onnx_model *model,
                               firth_error *error) {
    const firth_onnx_model *part;
    firth_onnx_cut cut = {.given = model->graph.nodes.items[0]->outputs};
    FIRTH_TRY(firth_onnx_cut_model(model, cut, &part, error));
    return lower(arena, part, error);
}

firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error) {
    const firth_onnx_model *model;
    FIRTH_TRY(firth_onnx_read(arena, scratch_path(arena, "x.onnx"), &input, &model, error));
    if (model->outside.count) {
        static const char zeros[SIDE_FILE_SIZE];
        saved_as(arena, "weights.bin", (firth_bytes){zeros, sizeof zeros});
        FIRTH_TRY(firth_onnx_read(arena, saved_as(arena, "x.onnx", input), NULL, &model, error));
    }
    is_accepted(lower_for_training(arena, model, error), error);
    if (model->graph.nodes.count == 2) is_accepted(lower_part(arena, model, error), error);
    return lower(arena, model, error);
}
