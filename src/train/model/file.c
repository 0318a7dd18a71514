#include "train/model/file.h"

#include "base/draft.h"
#include "front/onnx/file/constants.h"
#include "train/model/edits.h"

#include <math.h>
#include <string.h>

static firth_status check_size(const firth_editor *editor, double more, firth_error *error) {
    double size = (double)firth_encoded_size(editor->model) + more;
    if (size <= INT32_MAX) return FIRTH_OK;
    return firth_fail(error, firth_in_file(editor->parsed->path), FIRTH_UNSUPPORTED,
                      "the trained model would take %.2f GiB, and one ONNX file holds at most 2",
                      size / (1 << 30));
}

static void set_elements(firth_message *tensor, firth_bytes elements) {
    static const int others[] = {TENSOR_FLOATS, TENSOR_INT32S,   TENSOR_DOUBLES,
                                 TENSOR_RAW,    TENSOR_EXTERNAL, TENSOR_IS_EXTERNAL};
    for (int i = 0; i < FIRTH_COUNT(others); i++)
        firth_keep_fields(tensor, others[i], 0);
    firth_add_bytes_field(tensor, TENSOR_RAW, elements);
}

/* Normalising */

static void free_tensor(void *tensor) {
    firth_onnx__tensor__free_unpacked(tensor, NULL);
}

static firth_status bring_inside(firth_decoder *decoder, firth_message *tensor,
                                 firth_error *error) {
    firth_keep_fields(tensor, TENSOR_RAW, 0);
    firth_bytes bytes = firth_encode(tensor->arena, tensor);
    errno = 0;
    FirthOnnx__Tensor *unpacked =
        firth_onnx__tensor__unpack(NULL, bytes.length, (const uint8_t *)bytes.start);
    if (!unpacked && errno == ENOMEM) return firth_fail_memory(error);
    if (!unpacked) return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "it is damaged");
    firth_defer(tensor->arena, free_tensor, unpacked);
    const firth_decoded *values;
    FIRTH_TRY(firth_decode(decoder, (firth_onnx_constant){.dense = unpacked}, &values, error));
    int64_t size = values->count * firth_type_size(firth_stored_type(values->dtype));
    set_elements(tensor, (firth_bytes){values->elements, (size_t)size});
    return FIRTH_OK;
}

static firth_status bring_all_inside(firth_editor *editor, firth_error *error) {
    firth_decoder decoder = firth_new_decoder(editor->arena, editor->parsed);
    firth_messages tensors = firth_find_parts(editor->model, FIRTH_MODEL_PART, FIRTH_TENSOR_PART);
    FIRTH_EACH (tensor, tensors) {
        if (!firth_integer_in(*tensor, TENSOR_IS_EXTERNAL)) continue;
        firth_error cause;
        firth_status status = bring_inside(&decoder, *tensor, &cause);
        if (status != FIRTH_OK)
            return firth_fail(error, firth_in_file(editor->parsed->path), status,
                              "the tensor \"%s\": %s",
                              firth_printable(editor->arena, firth_text_in(*tensor, TENSOR_NAME)),
                              cause.message + cause.reason_offset);
    }
    return FIRTH_OK;
}

/* A sparse initializer that is trained becomes dense. */
static double bytes_if_dense(const firth_onnx_model *model) {
    double all = 0;
    FIRTH_EACH (constant, model->graph.initializers) {
        if (!constant->sparse) continue;
        firth_dtype dtype = (firth_dtype)constant->sparse->values->dtype;
        if (!firth_is_floating(firth_working_type(dtype))) continue;
        double bytes = firth_type_size(firth_stored_type(dtype));
        for (size_t axis = 0; axis < constant->sparse->n_extents; axis++)
            bytes *= (double)constant->sparse->extents[axis];
        all += bytes;
    }
    return all;
}

static firth_status normalise(firth_editor *editor, firth_error *error) {
    FIRTH_TRY(bring_all_inside(editor, error));
    firth_separate_weights(editor);
    firth_leave_training_mode(editor);
    return check_size(editor, bytes_if_dense(editor->parsed), error);
}

firth_status firth_normalise_model(firth_arena *arena, firth_model_file *file, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_editor editor;
    firth_status status = firth_open_editor(scratch, file, &editor, error);
    if (status == FIRTH_OK) status = normalise(&editor, error);
    if (status == FIRTH_OK) {
        file->bytes = firth_encode(arena, editor.model);
        file->parsed = NULL;
    }
    firth_release(scratch);
    return status;
}

/* Saving */

/* As the file stores them, which may be in 16 bits. False if one is too large for that. */
static bool narrow(firth_arena *arena, firth_dtype dtype, firth_array *weights) {
    if (dtype == firth_array_dtype(weights)) return true;
    firth_array wide = *weights;
    *weights = firth_array_over(dtype, &wide.shape, NULL);
    weights->elements = firth_allocate(arena, firth_array_size(weights), 1);
    for (int64_t i = 0, count = firth_array_length(&wide); i < count; i++) {
        firth_set_real(weights, i, firth_get_real(&wide, i));
        if (isinf(firth_get_real(weights, i)) && !isinf(firth_get_real(&wide, i))) return false;
    }
    return true;
}

/* Sets the tensor's elements. For a sparse one, `tensor` is its values, and a dense one is added.
 */
static firth_status store_weights(firth_editor *editor, firth_message *tensor, bool is_sparse,
                                  const firth_trained *t, char *block, firth_error *error) {
    firth_dtype dtype = (firth_dtype)firth_integer_in(tensor, TENSOR_DTYPE);
    firth_array weights = {t->type, t->shape, block + t->offset, FIRTH_NO_DTYPE};
    if (!narrow(editor->arena, dtype, &weights))
        return firth_fail(error, firth_in_file(editor->parsed->path), FIRTH_BAD_INPUT,
                          "\"%s\" has grown too large for %s; train a float32 model instead",
                          firth_printable(editor->arena, t->name), firth_name_dtype(dtype));
    if (is_sparse)
        firth_add_message_field(
            editor->graph, GRAPH_INITIALIZER,
            firth_make_tensor(editor->arena, firth_bytes_of_field(tensor, TENSOR_NAME), &weights));
    else
        set_elements(tensor, (firth_bytes){weights.elements, firth_array_size(&weights)});
    return FIRTH_OK;
}

static firth_status store_all_weights(firth_editor *editor, const firth_model_file *file,
                                      const firth_learner *learner, firth_error *error) {
    firth_dictionary trained = {.arena = editor->arena};
    FIRTH_EACH (t, learner->trained)
        if (strcmp(t->model->name, file->name) == 0) firth_enter_word(&trained, t->name, t);
    firth_messages parts = firth_messages_in(editor->graph, GRAPH_INITIALIZER);
    firth_messages sparse = firth_messages_in(editor->graph, GRAPH_SPARSE);
    firth_map dropped = {.arena = editor->arena};
    for (int i = 0; i < parts.count + sparse.count; i++) {
        firth_message *outer = i < parts.count ? NULL : sparse.items[i - parts.count];
        firth_message *tensor = outer ? firth_message_in(outer, SPARSE_VALUES) : parts.items[i];
        const firth_trained *t =
            tensor ? firth_look_up(&trained, firth_text_in(tensor, TENSOR_NAME)) : NULL;
        if (!t) continue;
        FIRTH_TRY(store_weights(editor, tensor, outer != NULL, t, learner->weights, error));
        if (outer) firth_put(&dropped, outer, t);
    }
    firth_drop_messages(editor->graph, &dropped);
    return FIRTH_OK;
}

static firth_status open_with_columns(firth_arena *arena, const firth_model_file *file,
                                      firth_stored_columns columns, firth_editor *editor,
                                      firth_error *error) {
    FIRTH_TRY(firth_open_editor(arena, file, editor, error));
    FIRTH_EACH (column, columns)
        FIRTH_TRY(firth_store_column(editor, column, error));
    return check_size(editor, bytes_if_dense(editor->parsed), error);
}

firth_status firth_check_stored_columns(firth_arena *arena, const firth_model_file *file,
                                        firth_stored_columns columns, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_editor editor;
    firth_status status = open_with_columns(scratch, file, columns, &editor, error);
    firth_release(scratch);
    return status;
}

firth_status firth_save_model(firth_arena *arena, const firth_model_file *file,
                              const firth_learner *learner, firth_stored_columns columns,
                              const char *path, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_editor editor;
    firth_status status = open_with_columns(scratch, file, columns, &editor, error);
    if (status == FIRTH_OK) status = store_all_weights(&editor, file, learner, error);
    if (status == FIRTH_OK) {
        firth_bytes bytes = firth_encode(scratch, editor.model);
        status = firth_write_durably(scratch, path, 1, &bytes, error);
    }
    firth_release(scratch);
    return status;
}
