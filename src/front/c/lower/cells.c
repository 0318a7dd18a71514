/* Cells, and their values across branches. Each assignment leaves the old value on a trail, so a
 * branch costs what it changes, however many variables are in scope. */
#include "front/c/lower/lowering.h"

#include <string.h>

/* Heap storage goes by the name of the first variable that points to it. */
static void name_allocation(c_lowering *l, const c_cell *holder, const c_pointer *pointer) {
    if (!pointer || pointer->objects.count != 1 || !holder->object || !holder->object->variable)
        return;
    c_object *heap = pointer->objects.items[0];
    if (!heap->is_heap || heap->is_named) return;
    FIRTH_EACH (each, heap->views) {
        c_cell *view = *each; /* only those that calloc has filled exist yet */
        view->name =
            firth_format(l->facts, "%s%s", holder->object->text, view->name + strlen(heap->text));
        if (view->allocation) view->allocation->name = view->name;
    }
    heap->text = holder->object->text;
    heap->is_named = true;
}

void firth_c_declare(c_lowering *l, c_cell *cell, c_value value) {
    name_allocation(l, cell, value.pointer);
    cell->value = value;
    cell->home = l->scope;
    cell->pass = l->pass;
}

c_cell *firth_c_temporary(c_lowering *l, firth_type type) {
    c_cell *cell = FIRTH_NEW(l->arena, c_cell);
    cell->type = type;
    firth_c_declare(l, cell, (c_value){0});
    return cell;
}

bool firth_c_is_alive(const c_lowering *l, const c_cell *cell) {
    if (cell->role == C_QUESTION || (cell->object && cell->object->storage != C_LOCAL)) return true;
    return cell->pass == l->pass && !cell->home->is_closed;
}

c_value firth_c_get(c_lowering *l, c_cell *cell) {
    if (!firth_c_is_alive(l, cell))
        firth_c_refuse(l,
                       "`%s` is used outside the branch or loop that creates it; create it "
                       "before that",
                       cell->object ? cell->object->text : "a value");
    if (cell->pass != l->pass) firth_c_open_outer(l, cell);
    return cell->value;
}

firth_node *firth_c_get_node(c_lowering *l, c_cell *cell) {
    firth_node *node = firth_c_get(l, cell).node;
    return node ? node : firth_c_early(l, cell->type, 0);
}

void firth_c_set(c_lowering *l, c_cell *cell, c_value value) {
    c_value old = firth_c_get(l, cell);
    name_allocation(l, cell, value.pointer);
    if (cell->home != l->scope) {
        c_object *slot = old.pointer ? firth_c_known_slot(l, old.pointer) : NULL;
        FIRTH_PUSH(l->arena, l->trail, (c_change){cell, old, slot});
    }
    cell->value = value;
}

void firth_c_set_flag(c_lowering *l, c_cell *flag, bool value) {
    if (!flag->value.node || !firth_is_constant(flag->value.node, value))
        firth_c_set(l, flag, (c_value){.node = firth_c_early(l, FIRTH_BOOL, value)});
}

void firth_c_open_scope(c_lowering *l, firth_node *condition) {
    c_scope *scope = FIRTH_NEW(l->arena, c_scope);
    *scope = (c_scope){.outer = l->scope,
                       .trail_length = l->trail.count,
                       .assumption_count = l->assumptions.count,
                       .first_node = l->g->nodes.count,
                       .condition = condition};
    l->scope = scope;
}

/* Each cell that the open scope has changed, once, with the value that it had before. */
static c_changes list_changes(c_lowering *l) {
    c_changes changes = {0};
    int mark = ++l->marks;
    firth_c_spend(l, (l->trail.count - l->scope->trail_length) / 4);
    for (int i = l->scope->trail_length; i < l->trail.count; i++) {
        c_change change = l->trail.items[i];
        if (change.cell->mark != mark) FIRTH_PUSH(l->arena, changes, change);
        change.cell->mark = mark;
    }
    return changes;
}

static const c_pointer *outliving(c_lowering *l, const c_pointer *p) {
    for (int i = 0; i < p->objects.count; i++) {
        if (firth_c_is_alive(l, &p->objects.items[i]->content)) continue;
        c_pointer *dangling = firth_c_copy(l, firth_c_no_pointer(l, p->target, p->shape, false));
        dangling->fault = "this memory is allocated inside a branch or a loop and used after it; "
                          "allocate it before";
        return dangling;
    }
    return p;
}

c_changes firth_c_close_scope(c_lowering *l) {
    c_scope *scope = l->scope;
    for (int i = scope->arrays.count - 1; i >= 0; i--)
        firth_c_evict(l, scope->arrays.items[i]);
    c_changes changes = list_changes(l);
    scope->is_closed = true;
    FIRTH_EACH (change, changes) {
        c_value inside = change->cell->value;
        change->cell->value = change->value;
        change->value = inside;
        if (inside.pointer) change->value.pointer = outliving(l, inside.pointer);
    }
    l->trail.count = scope->trail_length;
    l->assumptions.count = scope->assumption_count;
    l->scope = scope->outer;
    return changes;
}

/* In a loop, a swap under a condition trades the arrays, so that the next trip has no choice. */
static c_changes close_side(c_lowering *l) {
    c_changes changes = l->loops.count ? list_changes(l) : (c_changes){0};
    c_moves moves = {0};
    FIRTH_EACH (change, changes) {
        const c_pointer *p = change->cell->value.pointer;
        c_object *slot = change->slot && p ? firth_c_known_slot(l, p) : NULL;
        if (slot) FIRTH_PUSH(l->arena, moves, (c_move){change->slot, slot});
    }
    firth_c_trade(l, moves);
    return firth_c_close_scope(l);
}

void firth_c_open_if(c_lowering *l, firth_node *condition) {
    firth_begin_if(l->g, condition);
    firth_c_open_scope(l, condition);
}

void firth_c_open_else(c_lowering *l) {
    const c_scope *side = l->scope;
    c_changes changes = close_side(l);
    firth_begin_else(l->g);
    firth_c_open_scope(l, side->condition);
    l->scope->is_else = true;
    l->scope->first_node = side->first_node;
    l->scope->when_true = firth_duplicate(l->arena, &changes, 1, sizeof changes);
}

typedef struct pair {
    c_cell *cell;
    c_value if_true, if_false;
} pair;

typedef FIRTH_LIST(pair) pairs;

/* Phis must follow their Region directly, so the values are merged twice: first for the Phis. */
typedef struct merger {
    c_lowering *l;
    const c_scope *branch;
    c_map phis;
    bool only_phis;
} merger;

static firth_node *merge_nodes(merger *m, firth_node *a, firth_node *b, const char *name) {
    if (a == b) return a;
    firth_node **phi = (firth_node **)firth_c_map_at_pair(&m->phis, a, b);
    if (!*phi) {
        *phi = firth_phi(m->l->g, a, b);
        (*phi)->name = name;
    }
    return *phi;
}

/* Flags and ids that are constant on both sides follow from the condition. */
static firth_node *merge_labels(merger *m, firth_node *a, firth_node *b, const char *name) {
    if (a == b || a->op != FIRTH_CONSTANT || b->op != FIRTH_CONSTANT)
        return merge_nodes(m, a, b, name);
    if (m->only_phis) return a;
    firth_graph *g = m->l->g;
    firth_node *condition = m->branch->condition;
    a = firth_number(g, a->type, a->constant.integer);
    b = firth_number(g, b->type, b->constant.integer);
    if (a == b) return a;
    if (a->type != FIRTH_BOOL) return firth_select(g, condition, a, b);
    return a->constant.integer ? condition : firth_unary(g, FIRTH_NOT, condition);
}

static firth_node *or_zero(c_lowering *l, firth_node *node, firth_type type) {
    return node ? node : firth_c_early(l, type, 0);
}

static void keep_shape(const merger *m, c_pointer *p) {
    for (int axis = 0; axis < firth_c_rank(p->target); axis++)
        if (p->shape[axis]->op == FIRTH_CONSTANT)
            p->shape[axis] = firth_c_early(m->l, FIRTH_I64, p->shape[axis]->constant.integer);
        else if (p->shape[axis]->id >= m->branch->first_node)
            p->fault = "the extents of this pointer depend on a branch; assign it to a variable";
}

static const c_pointer *merge_pointers(merger *m, const c_pointer *a, const c_pointer *b,
                                       const char *name) {
    c_lowering *l = m->l;
    if (a == b) return a;
    if (!a) a = firth_c_no_pointer(l, b->target, b->shape, false);
    if (!b) b = firth_c_no_pointer(l, a->target, a->shape, false);
    c_pointer *p = firth_c_copy(l, a);
    firth_c_widen(l, p, b);
    keep_shape(m, p);
    bool is_choice = p->objects.count + p->may_be_null > 1;
    p->which = is_choice ? merge_labels(m, firth_c_which(l, a), firth_c_which(l, b), name) : NULL;
    l->has_choices |= is_choice;
    for (int axis = 0; axis < C_INDEX_COUNT; axis++)
        if (a->index[axis] || b->index[axis])
            p->index[axis] = merge_nodes(m, or_zero(l, a->index[axis], FIRTH_I64),
                                         or_zero(l, b->index[axis], FIRTH_I64), name);
    return p;
}

static c_value merge(merger *m, const pair *values) {
    const c_cell *cell = values->cell;
    c_value a = values->if_true, b = values->if_false;
    if (a.pointer || b.pointer)
        return (c_value){.pointer = merge_pointers(m, a.pointer, b.pointer, cell->name)};
    if (!a.node && !b.node) return a;
    a.node = or_zero(m->l, a.node, cell->type);
    b.node = or_zero(m->l, b.node, cell->type);
    if (cell->role == C_TENANT || cell->type == FIRTH_BOOL)
        return (c_value){.node = merge_labels(m, a.node, b.node, cell->name)};
    return (c_value){.node = merge_nodes(m, a.node, b.node, cell->name)};
}

static pairs pair_up(c_lowering *l, c_changes when_true, c_changes when_false) {
    pairs all = {0};
    int mark = ++l->marks;
    FIRTH_EACH (change, when_true) {
        change->cell->mark = mark;
        change->cell->change = all.count;
        FIRTH_PUSH(l->arena, all, (pair){change->cell, change->value, change->cell->value});
    }
    FIRTH_EACH (change, when_false)
        if (change->cell->mark == mark && all.items)
            all.items[change->cell->change].if_false = change->value;
        else
            FIRTH_PUSH(l->arena, all, (pair){change->cell, change->cell->value, change->value});
    return all;
}

void firth_c_close_if(c_lowering *l) {
    if (!l->scope->is_else) firth_c_open_else(l);
    merger m = {.l = l, .branch = l->scope, .phis.arena = l->arena, .only_phis = true};
    pairs all = pair_up(l, *m.branch->when_true, close_side(l));
    firth_end_if(l->g);
    FIRTH_EACH (values, all)
        merge(&m, values);
    m.only_phis = false;
    FIRTH_EACH (values, all)
        firth_c_set(l, values->cell, merge(&m, values));
}
