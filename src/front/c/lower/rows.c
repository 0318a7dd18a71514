/* Rows of pointers. What the pointers of a table lead to is taken for one array, with an axis for
 * each of the table's and one along a row. So A[i][j] is an element of that array, whether A is a
 * `double **` or has two axes, and loops/guards/rows.c later tests and follows the table.
 *
 * Rows may lie anywhere, so a pointer into one can be followed and moved, but nothing else. */
#include "front/c/lower/lowering.h"

enum { MOST_LEVELS = 2 };

int firth_c_levels(const c_object *object) {
    return object->is_rows ? firth_c_rank(object->holder->type) : 0;
}

void firth_c_check_address(c_lowering *l, const c_object *object) {
    if (object->is_rows)
        firth_c_refuse(l, "a pointer into a row of `%s` is compared, cast or kept; use its indices",
                       object->text);
}

/* Each level has one, which is longer than any row. */
firth_node *firth_c_pitch(c_lowering *l, int axis) {
    return firth_c_ask_as(l, FIRTH_I64, firth_format(l->arena, "row pitch %d", axis), "1LL << 40");
}

bool firth_c_may_be_table(const c_lowering *l, const c_object *array) {
    const c_type *pointer = firth_c_element_type(array->type);
    if (!l->unit->policy.takes_rows || l->is_entry || pointer->kind != C_POINTER) return false;
    int levels = firth_c_rank(array->type);
    if (levels != firth_c_levels(array) + 1 || levels > MOST_LEVELS) return false;
    const c_type *element = firth_c_element_type(pointer->target);
    if (pointer->target->size <= 0 || firth_c_rank(pointer->target) + levels >= FIRTH_MAX_RANK)
        return false;
    if (element->kind == C_POINTER) return element == pointer->target;
    return element->kind == C_STRUCT || (element->kind == C_SCALAR && element->size <= 8);
}

static c_object *new_rows(c_lowering *l, c_object *table) {
    const c_type *type = firth_c_element_type(table->type)->target;
    for (int axis = firth_c_rank(table->type); axis >= 0; axis--)
        type = firth_c_array_of(l, type, C_UNKNOWN_LENGTH);
    c_object *rows = firth_c_new_object(l, C_MEMORY, type, table->text);
    rows->holder = table;
    rows->is_rows = true;
    return rows;
}

/* The rows that were taken one by one would seem to overlap the rest. */
void firth_c_make_table(c_lowering *l, c_object *table) {
    table->pointee = new_rows(l, table);
    firth_c_forget_outer(l);
}

const c_pointer *firth_c_row(c_lowering *l, c_object *table, const c_pointer *place) {
    if (!table->pointee) {
        if (!firth_c_may_be_table(l, table))
            firth_c_refuse(l, "`%s` has too many levels of pointers, or rows of an unusual type",
                           table->text);
        table->pointee = new_rows(l, table);
    }
    firth_c_note_test(l, &l->out.type_tests, "sizeof(void *) == 8");
    const c_pointer *p = firth_c_place_of(l, table->pointee);
    for (int axis = 0; axis <= firth_c_rank(table->type); axis++)
        p = firth_c_first_element(l, p);
    c_pointer *row = firth_c_copy(l, p);
    for (int axis = 0; axis < firth_c_rank(table->type); axis++)
        row->index[axis] = place->index[axis];
    return firth_c_to_keep(l, row);
}

void firth_c_add_table(c_lowering *l, const c_cell *view) {
    if (firth_type_size(view->type) > 8) /* its distance from the table may be no whole number */
        firth_c_refuse(l, "the rows of `%s` hold a `long double`", view->object->text);
    firth_graph *g = l->g;
    const char *text = view->object->text;
    firth_parameter *rows = &g->parameters.items[view->parameter - 1];
    rows->levels = firth_c_levels(view->object);
    rows->table = g->parameters.count;
    firth_node *unknown = firth_number(g, FIRTH_I64, FIRTH_UNKNOWN_EXTENT);
    firth_parameter table = {firth_format(l->arena, "%s table", text), FIRTH_I64, 1,
                             .is_restrict = true};
    firth_add_parameter(g, table, &unknown);
    FIRTH_PUSH(l->arena, l->out.arguments, text);
    firth_parameter address = {firth_format(l->arena, "%s address", text), .type = FIRTH_I64};
    firth_add_parameter(g, address, NULL);
    FIRTH_PUSH(l->arena, l->out.arguments,
               firth_format(l->arena, "(long long)(__UINTPTR_TYPE__)%s", text));
}
