#include "flow/windows.h"

#include "flow/habit.h"
#include "ir/structure.h"

#include <string.h>

/* The position is row-major, and counts within `row` if there is one. */
static firth_node *element_at(firth_code *c, firth_variable *array, firth_node *row,
                              firth_node *position) {
    firth_node *at[FIRTH_MAX_RANK] = {row};
    int first = row != NULL;
    for (int axis = array->rank - 1; axis > first; axis--) {
        at[axis] = firth_modulo(c, position, array->extents[axis]);
        position = firth_divide_down(c, position, array->extents[axis]);
    }
    if (first < array->rank) at[first] = position;
    return firth_element(c, array, at);
}

static bool has_shape_of(const firth_variable *a, const firth_variable *b) {
    return a->rank == b->rank && (!a->rank || !memcmp(a->extents + 1, b->extents + 1,
                                                      (size_t)(a->rank - 1) * sizeof *a->extents));
}

static firth_node *look_through(firth_rewriter *r, firth_node *node) {
    const firth_window *w = node->op == FIRTH_LOAD ? firth_get(r->data, node->variable) : NULL;
    firth_code *c = r->code;
    if (!w) return node;
    if (!w->first_row) return element_at(c, w->variable, NULL, firth_flat_index(c, node));
    return element_at(c, w->variable, firth_plus(c, w->first_row, node->inputs[0]),
                      node->inputs[1]);
}

firth_block firth_import_through(firth_code *c, firth_code *from, const firth_window *windows) {
    firth_variable **arguments = FIRTH_NEW_ARRAY(c->arena, firth_variable *, from->arguments.count);
    firth_importer im = firth_new_importer(c);
    firth_map reshaped = {.arena = c->arena};
    for (int i = 0; i < from->arguments.count; i++) {
        arguments[i] = firth_import_variable(&im, from->arguments.items[i]);
        if (windows[i].first_row || !has_shape_of(arguments[i], windows[i].variable))
            firth_put(&reshaped, arguments[i], &windows[i]);
        else
            arguments[i] = windows[i].variable;
    }
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = look_through;
    r.data = &reshaped;
    firth_block steps = firth_rewrite_block(&r, firth_import_steps(c, from, from->body, arguments));
    firth_join_rings(c, steps); /* an imported array is in none */
    return steps;
}
