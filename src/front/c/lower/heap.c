/* malloc, free, memset and their kin. These count bytes and the graph counts elements, so a size
 * is divided by cancelling its factors: n * m * sizeof(double) over rows of m doubles is n. */
#include "front/c/lower/lowering.h"

#include <string.h>

enum { MAX_FACTOR_DEPTH = 8 };

typedef struct product {
    int64_t constant;
    firth_nodes factors;
} product;

static bool keeps_value(const firth_node *conversion) {
    firth_type from = conversion->inputs[0]->type, to = conversion->type;
    return firth_is_integer(from) && firth_is_integer(to) && firth_type_size(to) == 8;
}

static void factorise(c_lowering *l, firth_node *node, product *p, int depth) {
    bool is_exact = firth_is_signed(node->type) || node->type == FIRTH_U64;
    int64_t constant;
    if (node->op == FIRTH_CONSTANT &&
        !__builtin_mul_overflow(p->constant, node->constant.integer, &constant)) {
        p->constant = constant;
    } else if (depth < MAX_FACTOR_DEPTH && ((node->op == FIRTH_CONVERT && keeps_value(node)) ||
                                            (node->op == FIRTH_MULTIPLY && is_exact))) {
        for (int i = 0; i < node->input_count; i++)
            factorise(l, node->inputs[i], p, depth + 1);
    } else {
        FIRTH_PUSH(l->arena, p->factors, node);
    }
}

static bool cancel(product *dividend, const firth_node *factor) {
    FIRTH_EACH (own, dividend->factors)
        if (*own == factor) {
            *own = dividend->factors.items[--dividend->factors.count];
            return true;
        }
    return false;
}

/* How many objects of a type and shape make up `bytes`; NULL unless that is sure to be whole. */
static firth_node *count_of(c_lowering *l, firth_node *bytes, const c_type *type,
                            firth_node *const *shape, int depth) {
    if ((bytes->op == FIRTH_ADD || bytes->op == FIRTH_SUBTRACT) &&
        firth_type_size(bytes->type) == 8 && depth < MAX_FACTOR_DEPTH) {
        firth_node *left = count_of(l, bytes->inputs[0], type, shape, depth + 1);
        firth_node *right = count_of(l, bytes->inputs[1], type, shape, depth + 1);
        if (left && right) return firth_binary(l->g, bytes->op, left, right);
    }
    product dividend = {.constant = 1}, divisor = {.constant = firth_c_element_type(type)->size};
    factorise(l, bytes, &dividend, 0);
    for (int axis = 0; axis < firth_c_rank(type); axis++)
        factorise(l, shape[axis], &divisor, 0);
    if (divisor.constant <= 0 || dividend.constant % divisor.constant) return NULL;
    FIRTH_EACH (factor, divisor.factors)
        if (!cancel(&dividend, *factor)) return NULL;
    FIRTH_PUSH(l->arena, dividend.factors,
               firth_number(l->g, FIRTH_I64, dividend.constant / divisor.constant));
    FIRTH_EACH (factor, dividend.factors)
        *factor = firth_convert(l->g, FIRTH_I64, *factor);
    return firth_c_product(l, dividend.factors.count, dividend.factors.items);
}

static firth_node *elements_in(c_lowering *l, firth_node *bytes, const c_type *element) {
    firth_node *count = count_of(l, bytes, element, NULL, 0);
    if (count) return count;
    return firth_convert(
        l->g, FIRTH_I64,
        firth_binary(l->g, FIRTH_DIVIDE, bytes, firth_number(l->g, FIRTH_U64, element->size)));
}

static bool holds_pointers(const c_type *type) {
    type = firth_c_element_type(type);
    for (int i = 0; type->kind == C_STRUCT && i < type->record->fields.count; i++)
        if (holds_pointers(type->record->fields.items[i].type)) return true;
    return type->kind == C_POINTER;
}

/* Unlike the elements of an array, a lone struct can hold pointers. */
static void allocate_struct(c_lowering *l, c_object *heap, const c_type *type) {
    heap->type = type;
    heap->size = NULL;
    firth_c_create(l, heap, NULL);
    if (heap->is_zeroed)
        firth_c_fill(l, firth_c_place_of(l, heap), NULL, NULL, firth_number(l->g, FIRTH_I64, 1));
}

void firth_c_allocate(c_lowering *l, c_object *heap, const c_type *target,
                      firth_node *const *shape) {
    if (heap->content.home != l->scope)
        firth_c_refuse(l, "allocated memory gets its type under a condition; cast it at once");
    firth_node *extents[C_INDEX_COUNT] = {count_of(l, heap->size, target, shape, 0)};
    if (l->wishes && target->kind == C_STRUCT && holds_pointers(target) && extents[0] &&
        firth_is_constant(extents[0], 1)) {
        allocate_struct(l, heap, target);
        return;
    }
    if (!extents[0] || heap->is_flat) {
        target = firth_c_element_type(target);
        extents[0] = elements_in(l, heap->size, target);
    }
    if (heap->type && !firth_c_same_type(heap->type->target, target)) {
        if (firth_c_axes(heap) > 1) firth_c_flatten(l, (c_objects){&heap, 1, 1});
        target = firth_c_element_type(heap->type);
        extents[0] = elements_in(l, heap->size, target);
    }
    for (int axis = 0; axis < firth_c_rank(target); axis++)
        extents[axis + 1] = shape[axis];
    heap->type = firth_c_array_of(l, target, C_VARIABLE_LENGTH);
    firth_c_create(l, heap, extents);
    if (heap->is_zeroed)
        firth_c_fill(l, firth_c_first_element(l, firth_c_place_of(l, heap)), NULL, NULL,
                     extents[0]);
}

static firth_node *size_argument(c_lowering *l, const c_node *call, int index) {
    return firth_convert(l->g, FIRTH_U64, firth_c_scalar(l, call->children[index]));
}

static c_object *reserve(c_lowering *l, const c_node *call, firth_node *size) {
    c_object *heap = firth_c_local(l, call, NULL, call->callee->name);
    heap->is_heap = true;
    heap->size = size;
    firth_c_declare(l, &heap->content, (c_value){0});
    return heap;
}

static const c_pointer *lower_allocation(c_lowering *l, const char *name, const c_node *call) {
    firth_node *size = size_argument(l, call, call->count - 1);
    firth_node *first = call->count == 2 ? size_argument(l, call, 0) : NULL;
    bool is_zeroed = strcmp(name, "calloc") == 0;
    if (is_zeroed) size = firth_binary(l->g, FIRTH_MULTIPLY, first, size);
    c_object *heap = reserve(l, call, size);
    heap->is_zeroed = is_zeroed;
    c_pointer *p =
        firth_c_copy(l, firth_c_no_pointer(l, firth_c_scalar_type(FIRTH_VOID), NULL, false));
    FIRTH_PUSH(l->arena, p->objects, heap);
    return p;
}

static void lower_free(c_lowering *l, const c_node *call) {
    const c_pointer *p = firth_c_pointer(l, call->children[0]);
    if (p->fault) firth_c_refuse(l, "%s", p->fault);
    for (int i = 0; i < p->objects.count; i++)
        if (!p->objects.items[i]->is_heap)
            firth_c_refuse(l,
                           "`%s` is freed here but was allocated elsewhere; free it after the loop",
                           p->objects.items[i]->text);
}

/* Points at the largest rows of the array of which `bytes` are a whole number. */
static const c_pointer *widest_view(c_lowering *l, const c_pointer *p, firth_node *bytes) {
    if (firth_c_is_nowhere(p)) return p;
    firth_c_check_pointer(l, p);
    if (p->target->kind == C_VOID) firth_c_refuse(l, "this memory has no type yet; cast it first");
    c_object *object = p->objects.items[0];
    if (p->is_loose && !p->unit && firth_c_axes(object) > 1) {
        const c_pointer *rows = firth_c_place_of(l, object);
        for (int axis = 1; axis < firth_c_axes(object); axis++) {
            rows = firth_c_first_element(l, rows);
            bool is_aligned = true;
            for (int inner = axis; inner < firth_c_axes(object); inner++)
                is_aligned &= !p->index[inner];
            firth_node *count =
                is_aligned ? count_of(l, bytes, rows->target, rows->shape, 0) : NULL;
            if (count) return firth_c_reshape(l, p, rows->target, rows->shape);
        }
    }
    while (p->target->kind == C_ARRAY && !count_of(l, bytes, p->target, p->shape, 0)) {
        c_pointer *element = firth_c_copy(l, firth_c_first_element(l, p));
        element->is_loose = true;
        p = element;
    }
    return p;
}

static bool has_padding(const c_type *type) {
    type = firth_c_element_type(type);
    if (type->kind != C_STRUCT) return false;
    int64_t used = 0;
    FIRTH_EACH (field, type->record->fields) {
        if (has_padding(field->type)) return true;
        if (field->type->size > 0) used += field->type->size;
    }
    return used < type->size;
}

/* Only fields are stored, but a program may clear or copy structs to compare their bytes. */
static void check_padding(c_lowering *l, const c_node *call, const c_pointer *to) {
    if (l->is_entry || !has_padding(to->target)) return;
    FIRTH_EACH (object, to->objects)
        if ((*object)->storage != C_LOCAL)
            firth_c_refuse(l, "`%s` also sets the padding in `%s`; assign whole structs instead",
                           call->callee->name, (*object)->text);
}

static firth_node *whole_count(c_lowering *l, const c_node *call, const c_pointer *p,
                               firth_node *bytes) {
    firth_node *count = count_of(l, bytes, p->target, p->shape, 0);
    if (!count)
        firth_c_refuse(l,
                       "the size given to `%s` may not be whole elements; write it as a count "
                       "times sizeof",
                       call->callee->name);
    l->node = call;
    l->g->here = call->location;
    check_padding(l, call, p);
    return count;
}

static const c_pointer *lower_memset(c_lowering *l, const c_node *call) {
    firth_node *bytes = size_argument(l, call, 2), *byte = firth_c_scalar(l, call->children[1]);
    const c_pointer *start = firth_c_pointer(l, call->children[0]),
                    *to = widest_view(l, start, bytes);
    if (!firth_c_is_nowhere(to)) firth_c_fill(l, to, NULL, byte, whole_count(l, call, to, bytes));
    return start;
}

/* As in memcpy(&bits, &x, sizeof x). */
static bool is_pun(const c_type *to, const c_type *from, const firth_node *bytes) {
    return to->kind == C_SCALAR && from->kind == C_SCALAR && to->size == from->size &&
           firth_is_floating(to->scalar) != firth_is_floating(from->scalar) &&
           firth_is_constant(bytes, to->size);
}

static const c_pointer *lower_copy(c_lowering *l, const c_node *call, bool may_overlap) {
    firth_node *bytes = size_argument(l, call, 2);
    const c_pointer *from = widest_view(l, firth_c_pointer(l, call->children[1]), bytes);
    const c_pointer *start = firth_c_pointer(l, call->children[0]),
                    *to = widest_view(l, start, bytes);
    if (firth_c_is_nowhere(to) || firth_c_is_nowhere(from)) return start;
    if (is_pun(to->target, from->target, bytes)) {
        firth_node *bits = firth_bitcast(l->g, to->target->scalar, firth_c_load(l, from).node);
        firth_c_store(l, to, (c_value){.node = bits});
        return start;
    }
    if (firth_c_rank(from->target) > firth_c_rank(to->target))
        to = firth_c_reshape(l, to, from->target, from->shape);
    else
        from = firth_c_reshape(l, from, to->target, to->shape);
    firth_node *count = whole_count(l, call, to, bytes);
    if (may_overlap) {
        c_object *spare = reserve(l, call, bytes);
        firth_c_allocate(l, spare, to->target, to->shape);
        const c_pointer *copy = firth_c_first_element(l, firth_c_place_of(l, spare));
        copy = firth_c_reshape(l, copy, to->target, to->shape);
        firth_c_fill(l, copy, from, NULL, count);
        from = copy;
    }
    firth_c_fill(l, to, from, NULL, count);
    return start;
}

static bool is_call(const char *name, const c_node *call, const char *function, int count) {
    return call->count == count && strcmp(name, function) == 0;
}

bool firth_c_call_memory(c_lowering *l, const char *name, const c_node *call, c_value *result) {
    if (is_call(name, call, "malloc", 1) || is_call(name, call, "alloca", 1) ||
        is_call(name, call, "calloc", 2) || is_call(name, call, "aligned_alloc", 2))
        result->pointer = lower_allocation(l, name, call);
    else if (is_call(name, call, "free", 1))
        lower_free(l, call);
    else if (is_call(name, call, "memset", 3))
        result->pointer = lower_memset(l, call);
    else if (is_call(name, call, "memcpy", 3) || is_call(name, call, "memmove", 3))
        result->pointer = lower_copy(l, call, strcmp(name, "memmove") == 0);
    else
        return false;
    return true;
}
