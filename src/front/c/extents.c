#include "front/c/extents.h"

#include "front/c/lower/lower.h"
#include "ir/build.h"

#include <string.h>

typedef struct measurer {
    firth_c_unit *unit;
    const firth_c_entry *entry;
    firth_graph *pool;
} measurer;

static const char *name_of(const measurer *m, const c_node *node) {
    if (node->op == C_VARIABLE) return node->variable->name;
    if (node->op == C_ELEMENT && node->count == 1) return name_of(m, node->children[0]);
    return node->op == C_MEMBER ? firth_format(m->unit->arena, "%s.%s",
                                               name_of(m, node->children[0]), node->field->name)
                                : "";
}

static firth_node *extent_leaf(const measurer *m, const c_node *node) {
    firth_type type = node->type->scalar;
    const c_image *image =
        node->op == C_VARIABLE ? firth_c_image(m->unit, node->variable, 0) : NULL;
    if (image) return firth_constant(m->pool, type, firth_load_scalar(type, image->bytes));
    const char *name = name_of(m, node);
    for (int i = 0; i < m->entry->slots.count; i++)
        if (!m->entry->slots.items[i].rank && strcmp(m->entry->slots.items[i].name, name) == 0)
            return firth_pure(
                m->pool, &(firth_node){
                             .op = FIRTH_DYNAMIC_CONSTANT, .type = type, .name = name, .index = i});
    return NULL;
}

/* NULL unless it is integer arithmetic on slots. */
static firth_node *extent(const measurer *m, const c_node *node) {
    firth_type type = node->type->scalar;
    if (!firth_is_integer(type)) return NULL;
    if (node->op == C_CONSTANT) return firth_constant(m->pool, type, node->constant);
    if (node->op != C_CAST && node->op != C_UNARY && node->op != C_BINARY)
        return extent_leaf(m, node);
    firth_node *left = extent(m, node->children[0]);
    if (!left || node->op == C_CAST) return left ? firth_convert(m->pool, type, left) : NULL;
    if (node->op == C_UNARY) return firth_unary(m->pool, node->operation, left);
    firth_node *right = node->operation < FIRTH_LT ? extent(m, node->children[1]) : NULL;
    return right ? firth_binary(m->pool, node->operation, left,
                                firth_convert(m->pool, left->type, right))
                 : NULL;
}

void firth_c_find_extents(firth_c_unit *unit, firth_c_entry *entry, const c_type *const *shapes) {
    const measurer m = {unit, entry, firth_new_pool(unit->arena)};
    for (int i = 0; i < entry->slots.count; i++) {
        firth_node **extents = entry->slots.items[i].extents;
        for (const c_type *type = shapes[i]; type->kind == C_ARRAY; type = type->target) {
            firth_node *node = type->extent ? extent(&m, type->extent) : NULL;
            if (type->length >= 0) node = firth_number(m.pool, FIRTH_I64, type->length);
            *extents++ = node ? firth_convert(m.pool, FIRTH_I64, node) : NULL;
        }
    }
}
