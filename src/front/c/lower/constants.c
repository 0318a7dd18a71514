/* The bytes that a variable starts with, found by lowering its initialiser. */
#include "front/c/lower/lowering.h"

enum { MAX_IMAGE_SIZE = 1 << 26 };

static void fold_item(c_lowering *l, char *bytes, const c_type *type, const c_node *value) {
    if (type->kind == C_POINTER && l->skips_pointers) return;
    if (type->kind != C_SCALAR) firth_c_refuse(l, "only scalars are folded");
    l->steps = 0;
    firth_node *node = firth_convert(l->g, type->scalar, firth_c_scalar(l, value));
    if (node->op != FIRTH_CONSTANT) firth_c_refuse(l, "this is not a constant");
    firth_store_scalar(type->scalar, bytes, node->constant);
}

static void run_initialiser(c_lowering *l) {
    const c_variable *variable = l->constant;
    const c_node *list = variable->initialiser;
    char *bytes = firth_allocate(l->arena, (size_t)variable->type->size, 1);
    firth_c_note_text(l, variable->text);
    if (list->op != C_LIST) fold_item(l, bytes, variable->type, list);
    for (int i = 0; list->op == C_LIST && i < list->count; i++) {
        const c_node *item = list->children[i];
        fold_item(l, bytes + item->offset, item->type, item->children[0]);
    }
    l->bytes = bytes;
}

static const c_image *fold_initialiser(firth_c_unit *unit, c_variable *variable, int depth,
                                       bool skips_pointers) {
    if (variable->type->size <= 0 || variable->type->size > MAX_IMAGE_SIZE) return NULL;
    c_lowering *l = firth_c_new_lowering(unit, NULL, run_initialiser, depth);
    l->constant = variable;
    l->is_closed = true;
    l->skips_pointers = skips_pointers;
    const c_lowered *lowered = firth_c_run_passes(l);
    if (!lowered->graph) return NULL;
    c_image image = {l->bytes, lowered};
    return firth_duplicate(unit->arena, &image, 1, sizeof image);
}

const c_image *firth_c_image(firth_c_unit *unit, c_variable *variable, int depth) {
    if (variable->is_image_sought) return variable->image;
    variable->is_image_sought = true;
    const c_type *element = firth_c_element_type(variable->type);
    if (!variable->initialiser || !element->is_const || element->kind == C_POINTER) return NULL;
    return variable->image = fold_initialiser(unit, variable, depth, false);
}

const char *firth_c_initial_bytes(firth_c_unit *unit, c_variable *variable) {
    if (variable->initial) return variable->initial;
    const c_image *image = fold_initialiser(unit, variable, 0, true);
    return variable->initial = image ? image->bytes : NULL;
}
