/* Comparing and subtracting pointers. Two of the caller's pointers may be into one array, so the
 * caller is asked how far apart they are, and whether one is NULL. */
#include "front/c/lower/lowering.h"

#include <string.h>

static firth_node *points_at(c_lowering *l, const c_pointer *p, int id) {
    return firth_binary(l->g, FIRTH_EQ, firth_c_which(l, p), firth_number(l->g, FIRTH_I32, id));
}

static firth_node *both(c_lowering *l, firth_node *a, firth_node *b) {
    return firth_binary(l->g, FIRTH_AND, a, b);
}

static firth_node *is_null_itself(c_lowering *l, const c_pointer *p) {
    return p->may_be_null ? points_at(l, p, 0) : firth_number(l->g, FIRTH_BOOL, false);
}

/* An entry's pointers are otherwise all to arrays of their own. */
static bool has_real_pointers(const c_lowering *l) {
    return !l->is_entry || (l->wishes && l->wishes->is_rehearsed);
}

static bool may_be_given_as_null(const c_lowering *l, const c_object *object) {
    if (has_real_pointers(l) || !object->holder) return object->holder;
    for (int i = 0; l->wishes && l->wishes->is_built && i < l->slot_count; i++)
        if (strcmp(l->slots[i].text, object->holder->text) == 0) return true;
    return false;
}

firth_node *firth_c_is_null(c_lowering *l, const c_pointer *p) {
    if (p->fault) firth_c_refuse(l, "%s", p->fault);
    firth_node *is_null = is_null_itself(l, p);
    for (int i = 0; i < p->objects.count; i++) {
        c_object *object = p->objects.items[i];
        firth_c_check_address(l, object);
        if (!may_be_given_as_null(l, object)) continue;
        firth_c_guard(l, object->holder);
        const char *question = firth_format(l->arena, "%s" FIRTH_C_IS_NULL, object->holder->text);
        firth_node *asked =
            both(l, points_at(l, p, object->id), firth_c_ask(l, FIRTH_BOOL, question));
        is_null = firth_binary(l->g, FIRTH_OR, is_null, asked);
    }
    return is_null;
}

static bool may_be_related(const c_lowering *l, c_object *a, c_object *b) {
    a = firth_c_root(a);
    b = firth_c_root(b);
    return has_real_pointers(l) && a->storage != C_LOCAL && b->storage != C_LOCAL &&
           (a->holder || b->holder);
}

/* Tables and members have addresses that the graph does not model. */
static void check_address(c_lowering *l, c_object *a, c_object *b) {
    bool is_shared = firth_c_root(a) == firth_c_root(b);
    if (is_shared || a->storage == C_TABLE || b->storage == C_TABLE)
        firth_c_refuse(l, "pointers to `%s` and `%s` are compared; compare indices", a->text,
                       b->text);
}

static int64_t element_size(const c_pointer *p) {
    const c_object *object = p->objects.items[0];
    return p->unit || !object->type ? 1 : firth_c_element_type(object->type)->size;
}

/* In units of `size` bytes. */
static firth_node *position(c_lowering *l, const c_pointer *p, int64_t size) {
    if (size == 1 || firth_c_axes(p->objects.items[0]) > 1)
        return firth_binary(l->g, FIRTH_DIVIDE, firth_c_byte_offset(l, p),
                            firth_number(l->g, FIRTH_I64, size));
    return p->index[0] ? firth_convert(l->g, FIRTH_I64, p->index[0])
                       : firth_number(l->g, FIRTH_I64, 0);
}

/* How far `b` starts after `a`, or NULL if they are never parts of one object. */
static firth_node *distance(c_lowering *l, c_object *a, c_object *b, int64_t size) {
    firth_c_check_address(l, a);
    firth_c_check_address(l, b);
    if (a == b) return firth_number(l->g, FIRTH_I64, 0);
    if (firth_c_root(a) == firth_c_root(b) && firth_c_same_type(a->type, b->type)) return NULL;
    if (firth_c_root(a) != firth_c_root(b) && !may_be_related(l, a, b)) return NULL;
    check_address(l, a, b);
    if (a->storage == C_REGISTER || b->storage == C_REGISTER) return NULL;
    firth_c_guard(l, a);
    firth_c_guard(l, b);
    const char *bytes = firth_format(l->arena, "FIRTH_DISTANCE(%s, %s)", firth_c_address_text(l, a),
                                     firth_c_address_text(l, b));
    if (size > 1) firth_c_note_test(l, &l->out.tests, "%s %% %lld == 0", bytes, (long long)size);
    return firth_c_ask(l, FIRTH_I64, firth_format(l->arena, "%s / %lld", bytes, (long long)size));
}

static int64_t common_size(const c_pointer *a, const c_pointer *b) {
    return element_size(a) == element_size(b) ? element_size(a) : 1;
}

/* The position of `b`, counted from the start of the object of `a`. */
static firth_node *relative(c_lowering *l, const c_pointer *a, const c_pointer *b, int64_t size) {
    firth_node *start = NULL;
    for (int i = 0; i < a->objects.count; i++)
        for (int k = 0; k < b->objects.count; k++) {
            firth_node *apart = distance(l, a->objects.items[i], b->objects.items[k], size);
            if (!apart) continue;
            firth_node *is_pair = both(l, points_at(l, a, a->objects.items[i]->id),
                                       points_at(l, b, b->objects.items[k]->id));
            start = start ? firth_select(l->g, is_pair, apart, start) : apart;
        }
    if (!start) firth_c_refuse(l, "pointers into different arrays are ordered or subtracted");
    return firth_binary(l->g, FIRTH_ADD, start, position(l, b, size));
}

static firth_node *are_equal(c_lowering *l, const c_pointer *a, const c_pointer *b) {
    if (!a->objects.count || !b->objects.count) return firth_c_is_null(l, a->objects.count ? a : b);
    if (a->fault || b->fault) firth_c_refuse(l, "%s", a->fault ? a->fault : b->fault);
    firth_graph *g = l->g;
    firth_node *equal = firth_number(g, FIRTH_BOOL, false);
    if (a->may_be_null || b->may_be_null)
        equal = both(l, firth_c_is_null(l, a), firth_c_is_null(l, b));
    int64_t size = common_size(a, b);
    for (int i = 0; i < a->objects.count; i++)
        for (int k = 0; k < b->objects.count; k++) {
            firth_node *apart = distance(l, a->objects.items[i], b->objects.items[k], size);
            if (!apart) continue;
            firth_node *there = firth_binary(g, FIRTH_ADD, apart, position(l, b, size));
            firth_node *is_pair = both(l, points_at(l, a, a->objects.items[i]->id),
                                       points_at(l, b, b->objects.items[k]->id));
            equal = firth_binary(
                g, FIRTH_OR, equal,
                both(l, is_pair, firth_binary(g, FIRTH_EQ, position(l, a, size), there)));
        }
    return equal;
}

firth_node *firth_c_compare(c_lowering *l, firth_op op, const c_pointer *a, const c_pointer *b) {
    firth_c_spend(l, a->objects.count * b->objects.count);
    if (op == FIRTH_EQ) return are_equal(l, a, b);
    if (op == FIRTH_NE) return firth_unary(l->g, FIRTH_NOT, are_equal(l, a, b));
    if (firth_c_is_nowhere(a) || firth_c_is_nowhere(b))
        return firth_number(l->g, FIRTH_BOOL, op == FIRTH_LE);
    firth_c_check_pointer(l, a);
    firth_c_check_pointer(l, b);
    int64_t size = common_size(a, b);
    return firth_binary(l->g, op, position(l, a, size), relative(l, a, b, size));
}

firth_node *firth_c_difference(c_lowering *l, const c_pointer *a, const c_pointer *b) {
    if (firth_c_is_nowhere(a) || firth_c_is_nowhere(b)) return firth_number(l->g, FIRTH_I64, 0);
    firth_c_check_pointer(l, a);
    firth_c_check_pointer(l, b);
    firth_graph *g = l->g;
    int64_t size = common_size(a, b);
    firth_node *apart =
        firth_binary(g, FIRTH_SUBTRACT, relative(l, b, a, size), position(l, b, size));
    firth_node *elements = firth_number(g, FIRTH_I64, firth_c_element_type(a->target)->size / size);
    firth_node *stride = firth_binary(g, FIRTH_MULTIPLY, elements,
                                      firth_c_product(l, firth_c_rank(a->target), a->shape));
    return firth_binary(g, FIRTH_DIVIDE, apart, stride);
}
