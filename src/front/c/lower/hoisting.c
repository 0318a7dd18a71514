/* Pointers that the caller reads from memory ahead of the region: the row A[i] of a `double **`,
 * or what lies behind a->b. The user's code might not have read them at all, so the call is guarded
 * by the conditions under which it does so on the first trip. */
#include "front/c/lower/lowering.h"

enum { MAX_PRINTED_DEPTH = 12 };

typedef struct printer {
    c_lowering *l;
    firth_text text;
    bool is_first_trip; /* a loop's Phi stands for its initial value */
} printer;

static const char *symbol(firth_op op) {
    switch (op) {
    case FIRTH_ADD: return "+";
    case FIRTH_SUBTRACT: return "-";
    case FIRTH_MULTIPLY: return "*";
    case FIRTH_LT: return "<";
    case FIRTH_LE: return "<=";
    case FIRTH_EQ: return "==";
    case FIRTH_NE: return "!=";
    default: return NULL;
    }
}

/* A condition is tested first, so it may read only what is safe to read at any time. */
static bool is_plain(c_lowering *l, const firth_node *parameter) {
    FIRTH_EACH (cell, l->outer_cells) {
        if ((*cell)->parameter != parameter->index + 1) continue;
        c_object *holder = (*cell)->object ? firth_c_root((*cell)->object)->holder : NULL;
        if (!holder) return (*cell)->object;
        if (firth_c_root(holder)->holder || holder->is_element) return false;
        firth_c_note_test(l, &l->out.first_tests, "%s != (void *)0", holder->text);
        return true;
    }
    return false;
}

static bool print(printer *p, const firth_node *node, int depth);

/* Such as the bound in `j < length[i]`, which the user's code reads in any case. */
static bool print_read(printer *p, const firth_node *read, int depth) {
    const firth_node *array = read->inputs[0];
    while (array->op == FIRTH_PHI && array->control->is_loop)
        array = array->inputs[0];
    if (array->op != FIRTH_PARAMETER || array->rank > 2 || !is_plain(p->l, array) ||
        (array->rank == 2 && array->inputs[1]->op != FIRTH_CONSTANT))
        return false;
    firth_print(&p->text, "((const %s *)(const void *)%s)[", firth_c_scalar_type(read->type)->name,
                p->l->out.arguments.items[array->index]);
    bool is_printed = print(p, read->inputs[1], depth);
    if (array->rank == 2) {
        firth_print(&p->text, " * %lldLL + ", (long long)array->inputs[1]->constant.integer);
        is_printed = is_printed && print(p, read->inputs[2], depth);
    }
    firth_print(&p->text, "]");
    return is_printed;
}

/* False if the caller cannot compute the node. */
static bool print(printer *p, const firth_node *node, int depth) {
    if (depth > MAX_PRINTED_DEPTH || node->rank || firth_is_floating(node->type)) return false;
    const char *type = firth_c_scalar_type(node->type)->name;
    if (node->op == FIRTH_PHI && p->is_first_trip && node->control->is_loop)
        return print(p, node->inputs[0], depth + 1);
    if (node->op == FIRTH_READ) return p->is_first_trip && print_read(p, node, depth + 1);
    if (node->op == FIRTH_CONSTANT) {
        firth_print(&p->text, node->type == FIRTH_I32 ? "%.0s%lld" : "(%s)%lld", type,
                    (long long)node->constant.integer);
        return node->constant.integer != INT64_MIN;
    }
    if (node->op == FIRTH_DYNAMIC_CONSTANT || node->op == FIRTH_PARAMETER) {
        firth_print(&p->text, "(%s)", node->name);
        return !p->is_first_trip || is_plain(p->l, node);
    }
    if (node->op == FIRTH_CONVERT || (node->op == FIRTH_NOT && node->type == FIRTH_BOOL)) {
        firth_print(&p->text, node->op == FIRTH_NOT ? "!%.0s" : "(%s)", type);
        return print(p, node->inputs[0], depth + 1);
    }
    if (!symbol(node->op) || firth_type_size(node->inputs[0]->type) < 4) return false;
    firth_print(&p->text, "(");
    bool is_printed = print(p, node->inputs[0], depth + 1);
    firth_print(&p->text, " %s ", symbol(node->op));
    is_printed = is_printed && print(p, node->inputs[1], depth + 1);
    firth_print(&p->text, ")");
    return is_printed;
}

static void test_conditions(c_lowering *l, const c_scope *scope, const c_object *object) {
    if (!scope) return;
    test_conditions(l, scope->outer, object);
    if (!scope->condition || (scope->is_body && !object->is_element)) return;
    printer p = {l, {.arena = l->arena}, true};
    if (!print(&p, scope->condition, 0))
        firth_c_refuse(l,
                       "`%s` is only read under a condition, so it may not exist; copy what is "
                       "needed to a variable before the loop",
                       object->text);
    firth_c_note_test(l, &l->out.first_tests, scope->is_else ? "!%s" : "%s", firth_string(&p.text));
}

void firth_c_vouch(c_lowering *l, c_object *object) {
    if (object->vouched_pass == l->pass || l->is_entry) return;
    object->vouched_pass = l->pass;
    test_conditions(l, l->scope, object);
}

static const c_type *print_element(printer *p, const c_object *array, const c_pointer *place) {
    firth_print(&p->text, "%s", array->text);
    for (int axis = 0; axis < firth_c_axes(array); axis++) {
        firth_print(&p->text, place->index[axis] ? "[" : "[0");
        if (place->index[axis] && !print(p, place->index[axis], 0)) return NULL;
        firth_print(&p->text, "]");
    }
    const c_type *element = firth_c_element_type(array->type);
    if (place->index[C_INNER] || (array->is_flat && firth_c_rank(array->type) > 1)) return NULL;
    if (place->unit) element = firth_c_find_field(element, place->field, &p->text);
    return element && element->kind == C_POINTER ? element : NULL;
}

c_object *firth_c_outer_element(c_lowering *l, c_object *array, const c_pointer *place) {
    printer p = {l, {.arena = l->arena}, false};
    const c_type *type = print_element(&p, array, place);
    if (!type) return NULL;
    const char *text = firth_string(&p.text);
    c_object **known = (c_object **)firth_c_map_at_name(&l->named, text);
    if (!*known) {
        *known = firth_c_new_object(l, C_MEMORY, type, firth_format(l->facts, "%s", text));
        (*known)->parent = array;
        (*known)->is_element = true;
    }
    firth_c_vouch(l, *known);
    return *known;
}
