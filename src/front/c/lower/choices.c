/* Pointers that may point at one of several objects.
 *
 * An access through such a pointer is a branch over the objects. Where the choice is made before a
 * loop that holds the access, the next pass branches before that loop instead, and each copy of the
 * loop sees plain arrays. */
#include "front/c/lower/lowering.h"

enum { MAX_VARIANTS = 8 };

typedef struct c_undecided {
    c_cell *cell;
    const firth_node *which;
} undecided;

firth_node *firth_c_which(c_lowering *l, const c_pointer *p) {
    if (p->which) return p->which;
    return firth_c_early(l, FIRTH_I32, p->objects.count ? p->objects.items[0]->id : 0);
}

firth_node *firth_c_tenant(c_lowering *l, c_object *slot) {
    return slot->group ? firth_c_get_node(l, &slot->tenant) : firth_c_early(l, FIRTH_I32, slot->id);
}

static bool is_assumed(const c_lowering *l, const firth_node *node, const firth_node *equal) {
    for (int i = 0; i < l->assumptions.count; i++)
        if (firth_c_same_node(l->assumptions.items[i].node, node) &&
            firth_c_same_node(l->assumptions.items[i].equal, equal))
            return true;
    return false;
}

static void assume(c_lowering *l, const firth_node *node, const firth_node *equal) {
    FIRTH_PUSH(l->arena, l->assumptions, (c_assumption){node, equal});
}

static firth_node *settle(c_lowering *l, firth_node *which) {
    while (which->op == FIRTH_SELECT && l->assumptions.count)
        if (is_assumed(l, which->inputs[0], firth_c_early(l, FIRTH_BOOL, true)))
            which = which->inputs[1];
        else if (is_assumed(l, which->inputs[0], firth_c_early(l, FIRTH_BOOL, false)))
            which = which->inputs[2];
        else
            break;
    return which;
}

static void add_object(firth_arena *arena, c_objects *objects, c_object *object) {
    FIRTH_EACH (known, *objects)
        if (*known == object) return;
    FIRTH_PUSH(arena, *objects, object);
}

static c_objects list_slots(c_lowering *l, const c_pointer *p) {
    c_objects slots = {0};
    for (int i = 0; i < p->objects.count; i++) {
        c_object *object = p->objects.items[i];
        c_objects group = object->group ? *object->group : (c_objects){&object, 1, 1};
        FIRTH_EACH (slot, group)
            if (firth_c_is_alive(l, &(*slot)->content) &&
                (!(*slot)->group || firth_c_is_alive(l, &(*slot)->tenant)))
                add_object(l->arena, &slots, *slot);
    }
    return slots;
}

c_object *firth_c_known_slot(c_lowering *l, const c_pointer *p) {
    if (!p->objects.count || p->fault) return NULL;
    if (p->objects.count == 1 && !p->objects.items[0]->group) return p->objects.items[0];
    firth_node *which = settle(l, firth_c_which(l, p));
    c_objects slots = list_slots(l, p);
    FIRTH_EACH (slot, slots) {
        firth_node *tenant = settle(l, firth_c_tenant(l, *slot));
        if (firth_c_same_node(which, tenant) || is_assumed(l, which, tenant)) return *slot;
    }
    return slots.count == 1 ? slots.items[0] : NULL;
}

static void branch_on_slots(c_lowering *l, const c_pointer *p, firth_node *which, c_action *action,
                            void *data) {
    c_objects slots = list_slots(l, p);
    for (int i = 0; i < slots.count; i++) {
        firth_node *tenant = settle(l, firth_c_tenant(l, slots.items[i]));
        bool is_last = i == slots.count - 1;
        if (!is_last) firth_c_open_if(l, firth_binary(l->g, FIRTH_EQ, which, tenant));
        assume(l, which, tenant);
        action(l, slots.items[i], data);
        if (!is_last) firth_c_open_else(l);
    }
    for (int i = 1; i < slots.count; i++)
        firth_c_close_if(l);
}

/* Branching on the user's own condition also decides the other pointers that it chose. */
static void branch(c_lowering *l, const c_pointer *p, c_action *action, void *data) {
    c_object *slot = firth_c_known_slot(l, p);
    firth_node *which = slot ? NULL : settle(l, firth_c_which(l, p));
    if (slot) {
        action(l, slot, data);
    } else if (which->op != FIRTH_SELECT || l->assumptions.count > 2 * MAX_VARIANTS) {
        branch_on_slots(l, p, which, action, data);
    } else {
        firth_c_open_if(l, which->inputs[0]);
        assume(l, which->inputs[0], firth_c_early(l, FIRTH_BOOL, true));
        branch(l, p, action, data);
        firth_c_open_else(l);
        assume(l, which->inputs[0], firth_c_early(l, FIRTH_BOOL, false));
        branch(l, p, action, data);
        firth_c_close_if(l);
    }
}

static c_cell *find_chooser(c_lowering *l, c_site *site, const c_pointer *p) {
    c_objects slots = list_slots(l, p);
    FIRTH_EACH (slot, slots)
        if (firth_c_tenant(l, *slot)->id >= site->first_node) return NULL;
    if (p->objects.count == 1) return &p->objects.items[0]->content;
    FIRTH_EACH (known, site->undecided)
        if (known->which == p->which) return known->cell;
    return NULL;
}

static void ask_for_split(c_lowering *l, const c_pointer *p) {
    for (int i = 0; i < l->loops.count && !l->has_learned; i++) {
        c_site *site = l->loops.items[i];
        c_cell *chooser = find_chooser(l, site, p);
        if (!chooser) continue;
        FIRTH_EACH (known, site->choosers)
            if (*known == chooser) return;
        FIRTH_PUSH(l->facts, site->choosers, chooser);
        l->wants_split = true;
        return;
    }
}

void firth_c_dispatch(c_lowering *l, const c_pointer *p, c_action *action, void *data) {
    firth_c_check_pointer(l, p);
    if (!firth_c_known_slot(l, p)) {
        firth_c_spend(l, 4 * p->objects.count);
        ask_for_split(l, p);
    }
    branch(l, p, action, data);
}

typedef struct split {
    const c_node *loop;
    void (*lower)(c_lowering *, const c_node *);
    int next, end; /* choosers */
} split;

static void lower_variant(c_lowering *l, const split *s, c_site *site) {
    site->first_node = l->g->nodes.count;
    site->undecided = (__typeof__(site->undecided)){0};
    for (int i = 0; l->has_choices && i < l->pointer_cells.count; i++) {
        c_cell *cell = l->pointer_cells.items[i];
        if (cell->pass == l->pass && firth_c_is_alive(l, cell) && cell->value.pointer->which)
            FIRTH_PUSH(l->arena, site->undecided, (undecided){cell, cell->value.pointer->which});
    }
    FIRTH_PUSH(l->arena, l->loops, site);
    s->lower(l, s->loop);
    l->loops.count--;
}

static void split_further(c_lowering *l, c_object *slot, void *data) {
    (void)slot;
    split rest = *(split *)data;
    c_site *site = firth_c_site(l, rest.loop);
    while (rest.next < rest.end) {
        c_cell *chooser = site->choosers.items[rest.next++];
        if (!firth_c_is_alive(l, chooser)) continue;
        const c_pointer *p = firth_c_get(l, chooser).pointer;
        int ways = list_slots(l, p).count;
        if (ways < 2 || p->fault || firth_c_known_slot(l, p) || l->variants * ways > MAX_VARIANTS)
            continue;
        l->variants *= ways;
        branch(l, p, split_further, &rest);
        l->variants /= ways;
        return;
    }
    lower_variant(l, &rest, site);
}

void firth_c_split_loop(c_lowering *l, const c_node *loop,
                        void (*lower)(c_lowering *, const c_node *)) {
    split_further(l, NULL, &(split){loop, lower, 0, firth_c_site(l, loop)->choosers.count});
}

static bool same_shape(const c_type *type, firth_node *const *a, firth_node *const *b, int first) {
    for (int axis = first; axis < firth_c_rank(type); axis++)
        if (!firth_c_same_node(a[axis], b[axis])) return false;
    return true;
}

/* Makes one set of indices serve both objects, if that can be done. */
static bool unify(c_lowering *l, c_object *a, c_object *b) {
    if (a == b) return true;
    if (!a->type || !b->type || firth_c_levels(a) != firth_c_levels(b)) return false;
    int rank = firth_c_rank(a->type);
    if (!firth_c_same_type(firth_c_element_type(a->type), firth_c_element_type(b->type)) ||
        !rank != !firth_c_rank(b->type))
        return false;
    if (firth_c_axes(a) <= 1 && firth_c_axes(b) <= 1) return true;
    if (firth_c_axes(a) != firth_c_axes(b) ||
        !same_shape(a->type, firth_c_place_of(l, a)->shape, firth_c_place_of(l, b)->shape, 1))
        firth_c_flatten(l, (c_objects){(c_object *[]){a, b}, 2, 2});
    return true;
}

void firth_c_widen(c_lowering *l, c_pointer *p, const c_pointer *other) {
    if (other->objects.count && !p->objects.count) {
        p->target = other->target;
        for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
            p->shape[axis] = other->shape[axis];
        p->field = other->field;
        p->unit = other->unit;
    }
    p->may_be_null |= other->may_be_null;
    p->is_row |= other->is_row;
    p->is_loose |= other->is_loose;
    if (!p->fault) p->fault = other->fault;
    if (!other->objects.count) return;

    bool fits = p->field == other->field && p->unit == other->unit &&
                firth_c_same_type(p->target, other->target) &&
                same_shape(p->target, p->shape, other->shape, 0);
    p->objects.capacity = p->objects.count; /* its items are shared */
    for (int i = 0; i < other->objects.count; i++) {
        add_object(l->arena, &p->objects, other->objects.items[i]);
        fits = fits && unify(l, p->objects.items[0], other->objects.items[i]);
    }
    if (!fits)
        p->fault = "this pointer may point at objects of different kinds; use one pointer for each";
}

static void join_groups(c_lowering *l, c_object *a, c_object *b) {
    if (a->group && a->group == b->group) return;
    c_objects *joined = FIRTH_NEW(l->facts, c_objects);
    c_object *both[] = {a, b};
    for (int i = 0; i < 2; i++) {
        c_objects group = both[i]->group ? *both[i]->group : (c_objects){&both[i], 1, 1};
        FIRTH_EACH (member, group)
            FIRTH_PUSH(l->facts, *joined, *member);
    }
    FIRTH_EACH (member, *joined)
        (*member)->group = joined;
    firth_c_restart(l);
}

static void swap_cells(c_lowering *l, c_cell *a, c_cell *b) {
    c_value first = firth_c_get(l, a), second = firth_c_get(l, b);
    firth_c_set(l, a, second);
    firth_c_set(l, b, first);
}

static void swap_slots(c_lowering *l, c_object *a, c_object *b) {
    join_groups(l, a, b);
    for (int i = 0; i < b->views.count; i++)
        firth_c_view(l, a, b->views.items[i]->type, b->views.items[i]->key);
    for (int i = 0; i < a->views.count; i++) {
        c_cell *view = a->views.items[i];
        swap_cells(l, view, firth_c_view(l, b, view->type, view->key));
    }
    swap_cells(l, &a->tenant, &b->tenant);
}

/* The caller of a linked function must know which array it gets back. */
static bool can_trade(const c_lowering *l, const c_object *object) {
    if (object->is_rows || (l->link && object->storage != C_LOCAL)) return false;
    return object->type && object->type->kind == C_ARRAY && object->storage != C_TABLE &&
           firth_c_element_type(object->type)->kind != C_POINTER;
}

/* The objects that the moves lead through, if they lead back to `start`. */
static c_objects find_cycle(c_lowering *l, c_moves moves, c_object *start) {
    c_objects cycle = {0};
    for (c_object *at = start; at && can_trade(l, at) && cycle.count < moves.count;) {
        FIRTH_PUSH(l->arena, cycle, at);
        c_object *next = NULL;
        FIRTH_EACH (move, moves)
            if (!next && move->from == at) next = move->to;
        if (next == start) return cycle;
        at = next;
    }
    return (c_objects){0};
}

void firth_c_trade(c_lowering *l, c_moves moves) {
    FIRTH_EACH (move, moves) {
        c_objects cycle = find_cycle(l, moves, move->from);
        bool fits = true;
        FIRTH_EACH (object, cycle)
            fits = fits && unify(l, cycle.items[0], *object);
        for (int i = 1; fits && i < cycle.count; i++)
            swap_slots(l, cycle.items[i - 1], cycle.items[i]);
        FIRTH_EACH (object, cycle)
            FIRTH_EACH (done, moves)
                if (done->from == *object) done->from = NULL;
    }
}

void firth_c_evict(c_lowering *l, c_object *array) {
    if (!array->group) return;
    firth_node *id = firth_c_early(l, FIRTH_I32, array->id);
    c_objects others = list_slots(l, firth_c_place_of(l, array));
    bool has_moved = !firth_c_same_node(firth_c_tenant(l, array), id);
    FIRTH_EACH (other, others) {
        if (*other == array || !has_moved) continue;
        firth_c_open_if(l, firth_binary(l->g, FIRTH_EQ, firth_c_tenant(l, *other), id));
        swap_slots(l, array, *other);
        firth_c_close_if(l);
        if (others.count == 2)
            firth_c_set(l, &(*other)->tenant,
                        (c_value){.node = firth_c_early(l, FIRTH_I32, (*other)->id)});
    }
    array->tenant.pass = 0;
}
