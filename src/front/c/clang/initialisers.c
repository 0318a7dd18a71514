/* Flattens a braced initialiser into values at byte offsets.
 *
 * libclang shows the list as it is written, so designators and left-out braces are resolved here:
 * for `struct { int a[2], b; }`, both {1, 2, 3} and {.b = 3, .a = {1, 2}} give 0:1 4:2 8:3. */
#include "front/c/clang/clang.h"

#include <string.h>

/* An aggregate that is being filled, and its next part. */
typedef struct level {
    const c_type *type;
    int64_t offset, next;
} level;

typedef FIRTH_LIST(level) levels;

typedef struct flattening {
    c_importer *im;
    c_nodes items;
    int64_t end; /* of the last byte that has been given a value */
} flattening;

static bool is_aggregate(const c_type *type) {
    return type->kind == C_ARRAY || type->kind == C_STRUCT;
}

static int64_t part_count(const c_type *type) {
    if (type->kind == C_ARRAY) return type->length;
    return type->kind == C_STRUCT ? type->record->fields.count : 1;
}

static level next_part(const level *of) {
    if (of->type->kind == C_ARRAY)
        return (level){of->type->target, of->offset + of->next * of->type->target->size, 0};
    if (of->type->kind != C_STRUCT) return (level){of->type, of->offset, 0};
    const c_field *field = &of->type->record->fields.items[of->next];
    return (level){field->type, of->offset + field->offset, 0};
}

static level *top(const levels *stack) {
    return &stack->items[stack->count - 1];
}

static bool is_full(const level *at) {
    return at->next < 0 || at->next >= part_count(at->type);
}

static bool select_part(c_importer *im, level *at, CXCursor designator) {
    at->next = -1;
    if (designator.kind == CXCursor_MemberRef && at->type->kind == C_STRUCT) {
        const char *name = firth_c_name(im, designator);
        for (int i = 0; i < at->type->record->fields.count; i++)
            if (at->type->record->fields.items[i].name == name) at->next = i;
    } else if (designator.kind != CXCursor_MemberRef && at->type->kind == C_ARRAY) {
        CXEvalResult index = libclang.Cursor_Evaluate(designator);
        if (!index) return false;
        at->next = libclang.EvalResult_getAsLongLong(index);
        libclang.EvalResult_dispose(index);
    }
    return !is_full(at);
}

/* [1 ... 2] has the same children as [1][2]. */
static bool may_be_range(c_importer *im, CXCursor designated, c_cursors parts) {
    if (parts.count < 3) return false;
    c_range text = firth_c_range(im, designated);
    if (!text.file) return true;
    int first = firth_c_token_at(text.file, text.begin),
        end = firth_c_token_at(text.file, text.end);
    for (int i = first; i < end; i++)
        if (firth_c_token_is(text.file, i, "...")) return true;
    return !firth_c_token_is(text.file, first, "[") && !firth_c_token_is(text.file, first, ".");
}

/* Moves to the part that `entry` designates, if it does, and leaves its value in `entry`. */
static bool follow_designators(c_importer *im, levels *stack, CXCursor *entry) {
    if (entry->kind != CXCursor_UnexposedExpr || libclang.getCursorType(*entry).kind != CXType_Void)
        return true;
    c_cursors parts = firth_c_children(im, *entry);
    if (parts.count < 2 || may_be_range(im, *entry, parts)) return false;
    *entry = parts.items[parts.count - 1];
    stack->count = 1;
    for (int i = 0; i < parts.count - 1; i++) {
        if (i) FIRTH_PUSH(im->scratch, *stack, next_part(top(stack)));
        if (!select_part(im, top(stack), parts.items[i])) return false;
    }
    return true;
}

static bool add_value(flattening *f, levels *stack, CXCursor entry) {
    c_node *value = firth_c_import_expression(f->im, entry);
    level part = next_part(top(stack));
    while (is_aggregate(part.type) &&
           !(part.type->kind == C_STRUCT && part.type->record == value->type->record)) {
        if (is_full(&part)) return false;
        FIRTH_PUSH(f->im->scratch, *stack, part);
        part = next_part(top(stack));
    }
    c_node *item = FIRTH_NEW(f->im->arena, c_node);
    *item = (c_node){.op = C_ITEM, .type = part.type, .location = value->location, .count = 1};
    item->children = firth_duplicate(f->im->arena, (void *)&value, 1, sizeof(c_node *));
    item->offset = part.offset;
    FIRTH_PUSH(f->im->arena, f->items, item);
    if (f->end < part.offset + part.type->size) f->end = part.offset + part.type->size;
    return part.type->kind != C_OTHER;
}

/* Braces that give a part its values a second time would also reset the rest of it. */
static bool is_given(flattening *f, level part) {
    if (part.offset >= f->end) return false;
    FIRTH_EACH (item, f->items)
        if ((*item)->offset < part.offset + part.type->size &&
            part.offset < (*item)->offset + (*item)->type->size)
            return true;
    return false;
}

static bool flatten(flattening *f, CXCursor list, level whole, int depth) {
    if (whole.type->size < 0 || depth > FIRTH_MAX_RANK * 8 || is_given(f, whole)) return false;
    levels stack = {0};
    FIRTH_PUSH(f->im->scratch, stack, whole);
    c_cursors entries = firth_c_children(f->im, list);
    FIRTH_EACH (entry, entries) {
        if (!follow_designators(f->im, &stack, entry)) return false;
        while (is_full(top(&stack))) {
            if (--stack.count == 0) return false;
            top(&stack)->next++;
        }
        if (entry->kind == CXCursor_InitListExpr
                ? !flatten(f, *entry, next_part(top(&stack)), depth + 1)
                : !add_value(f, &stack, *entry))
            return false;
        top(&stack)->next++;
    }
    return true;
}

c_node *firth_c_import_initialiser(c_importer *im, CXCursor cursor, const c_type *type) {
    if (cursor.kind != CXCursor_InitListExpr) return firth_c_import_expression(im, cursor);
    flattening f = {.im = im};
    if (flatten(&f, cursor, (level){type, 0, 0}, 0))
        return firth_c_new_node(im, C_LIST, cursor, f.items);
    return firth_c_unknown(im, cursor, "this form of initialiser is not supported");
}
