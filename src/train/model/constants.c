/* PyTorch's newer exporter stores more than parameters as initializers: buffers, an attention's
 * scale, a recurrent layer's first state. Its notes on each tell them apart. */
#include "train/model/edits.h"

#include <string.h>

/* Is it a value that the exporter made up, or that of a function which makes constants? */
static bool is_literal(const char *name) {
    static const char *const stems[] = {"val",       "zeros",    "ones",     "full",
                                        "arange",    "eye",      "linspace", "scalar_tensor",
                                        "new_zeros", "new_ones", "new_full"};
    for (int i = 0; i < FIRTH_COUNT(stems); i++) {
        size_t length = strlen(stems[i]);
        if (strncmp(name, stems[i], length) == 0 &&
            name[length + strspn(name + length, "_0123456789")] == '\'')
            return true;
    }
    return false;
}

/* From a list such as "['val_0', 'zeros']". */
static bool is_folded_from_literals(firth_message *value) {
    const char *list =
        firth_property_of(value, VALUE_PROPERTY, "pkg.onnxscript.optimizer.folded_from");
    firth_strings sources = firth_split(value->arena, list);
    FIRTH_EACH (source, sources) {
        const char *quote = strchr(*source, '\'');
        if (!quote || !is_literal(quote + 1)) return false;
    }
    return true;
}

static bool is_buffer(firth_message *value) {
    const char *kind =
        firth_property_of(value, VALUE_PROPERTY, "pkg.torch.export.graph_signature.InputSpec.kind");
    return strcmp(kind, "BUFFER") == 0 || strcmp(kind, "CONSTANT_TENSOR") == 0;
}

firth_dictionary firth_find_folded_constants(firth_editor *editor) {
    firth_dictionary found = {.arena = editor->arena};
    firth_messages values = firth_messages_in(editor->graph, GRAPH_VALUE);
    FIRTH_EACH (value, values)
        if (is_folded_from_literals(*value))
            firth_enter_word(&found, firth_text_in(*value, VALUE_NAME), *value);
    return found;
}

firth_status firth_list_model_constants(firth_arena *arena, const firth_model_file *file,
                                        firth_strings *names, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_editor editor;
    FIRTH_TRY(firth_open_editor(scratch, file, &editor, error));
    *names = (firth_strings){0};
    firth_messages values = firth_messages_in(editor.graph, GRAPH_VALUE);
    FIRTH_EACH (value, values)
        if (is_buffer(*value) || is_folded_from_literals(*value))
            FIRTH_PUSH(arena, *names, firth_copy_string(arena, firth_text_in(*value, VALUE_NAME)));
    firth_release(scratch);
    return FIRTH_OK;
}
