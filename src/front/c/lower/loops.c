/* Values across the trips of a loop. A loop has Phis for just the cells that it was seen to change.
 *
 * A pointer that moves between arrays follows them where it can. In
 *
 *   for (...) { step(next, now); t = now; now = next; next = t; }
 *
 * the two array Phis trade their values on the back edge, and `now` stays with the first. */
#include "front/c/lower/lowering.h"

typedef enum manner {
    STAYS,   /* in the object where it starts */
    FOLLOWS, /* the cells where it starts, whichever object they hold */
    WANDERS, /* has a Phi for its object */
} manner;

typedef struct c_carry {
    c_cell *cell;
    manner manner;
    unsigned moving_axes;
    bool has_choice_phi; /* in this pass, whatever it goes on to learn of the manner */
    c_pointer reach;     /* where it may point at the end of a trip; has no nodes */

    /* In the loop that is open. */
    bool is_open;
    c_value head;
    c_object *slot;
} carry;

c_site *firth_c_site(c_lowering *l, const c_node *node) {
    const void *key[] = {l->frame, node, (const char *)node + l->fill_depth};
    void **site = firth_c_map_at(&l->sites, (const void *)key, sizeof key);
    if (!*site) *site = FIRTH_NEW(l->facts, c_site);
    return *site;
}

static bool is_dead(const c_lowering *l, const c_cell *cell, const c_node *loop) {
    const c_object *object = cell->object;
    if (!loop || cell->role != C_CONTENT || !object->variable || object->storage == C_MEMORY)
        return false;
    const c_variable *variable = object->variable;
    return variable->function == l->frame->function && !variable->escapes.first &&
           variable->type->kind != C_ARRAY && !firth_c_is_live(variable, loop->loop_step);
}

/* The dead get no Phi: a counter of an inner loop, or the spare pointer of a swap. */
static void forget(c_lowering *l, c_cell *cell) {
    const c_pointer *p = firth_c_get(l, cell).pointer;
    firth_c_set(l, cell,
                (c_value){.pointer = p ? firth_c_no_pointer(l, p->target, p->shape, false) : NULL});
}

static void demote(c_lowering *l, carry *c) {
    if (l->has_learned) return; /* this pass may be wrong about where it points */
    c->manner = WANDERS;
    l->has_learned = true;
}

static c_pointer *prepare_pointer(c_lowering *l, carry *c, const c_pointer *entry) {
    c_pointer *p = firth_c_copy(l, entry), reach = c->reach;
    c->slot = c->manner == FOLLOWS && !p->may_be_null ? firth_c_known_slot(l, p) : NULL;
    if (c->manner == FOLLOWS && !c->slot) demote(l, c);
    if (c->manner != STAYS) p->which = firth_c_which(l, p);
    reach.objects = (c_objects){0};
    FIRTH_EACH (object, c->reach.objects)
        if (c->manner != STAYS && firth_c_is_alive(l, &(*object)->content))
            FIRTH_PUSH(l->arena, reach.objects, *object);
    for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
        reach.shape[axis] = p->shape[axis];
    if (reach.target && firth_c_rank(reach.target) != firth_c_rank(p->target))
        p->fault = "a `void *` points at rows on some trips; give it their type";
    else
        firth_c_widen(l, p, &reach);
    for (int axis = 0; axis < C_INDEX_COUNT; axis++)
        if (c->moving_axes >> axis & 1 && !p->index[axis])
            p->index[axis] = firth_c_early(l, FIRTH_I64, 0);
    return p;
}

static void prepare(c_lowering *l, carry *c, const c_node *loop) {
    c->is_open = firth_c_is_alive(l, c->cell) && !is_dead(l, c->cell, loop);
    if (!c->is_open) {
        if (firth_c_is_alive(l, c->cell)) forget(l, c->cell);
        return;
    }
    const c_pointer *p = firth_c_get(l, c->cell).pointer;
    c->head = p ? (c_value){.pointer = prepare_pointer(l, c, p)}
                : (c_value){.node = firth_c_get_node(l, c->cell)};
}

static firth_node *add_phi(c_lowering *l, const carry *c, firth_node *initial) {
    firth_node *phi = firth_carry(l->g, initial);
    phi->name = c->cell->name;
    return phi;
}

static void carry_pointer(c_lowering *l, carry *c) {
    c_pointer *p = firth_c_copy(l, c->head.pointer);
    if (c->slot && c->slot->group) p->which = firth_c_tenant(l, c->slot);
    c->has_choice_phi = c->manner == WANDERS;
    if (c->has_choice_phi) p->which = add_phi(l, c, p->which);
    l->has_choices |= c->manner != STAYS;
    for (int axis = 0; axis < C_INDEX_COUNT; axis++)
        if (c->moving_axes >> axis & 1) p->index[axis] = add_phi(l, c, p->index[axis]);
    c->head.pointer = p;
    firth_c_set(l, c->cell, c->head);
}

void firth_c_open_loop(c_lowering *l, c_site *site, const c_node *loop) {
    firth_c_spend(l, site->carries.count / 4);
    FIRTH_EACH (c, site->carries)
        prepare(l, *c, loop);
    if (loop) l->g->here = loop->location;
    firth_begin_loop(l->g);
    firth_c_open_scope(l, NULL);
    FIRTH_EACH (c, site->carries) {
        if (!(*c)->is_open || (*c)->head.pointer) continue;
        (*c)->head.node = add_phi(l, *c, (*c)->head.node);
        firth_c_set(l, (*c)->cell, (*c)->head);
    }
    FIRTH_EACH (c, site->carries)
        if ((*c)->is_open && (*c)->head.pointer) carry_pointer(l, *c);
    firth_c_open_scope(l, NULL); /* what the header creates does not last into the next trip */
}

/* Ends a scope that is no branch, so that its values stay. */
static c_changes close_keeping(c_lowering *l) {
    c_changes changes = firth_c_close_scope(l);
    FIRTH_EACH (change, changes)
        firth_c_set(l, change->cell, change->value);
    return changes;
}

void firth_c_test_loop(c_lowering *l, firth_node *keep_going) {
    close_keeping(l);
    firth_test_loop(l->g, keep_going);
    firth_c_open_scope(l, keep_going);
    l->scope->is_body = true;
}

/* Brings the pointers that follow their arrays back to where they started. */
static void trade_arrays(c_lowering *l, c_site *site) {
    c_moves moves = {0};
    FIRTH_EACH (c, site->carries) {
        if (!(*c)->is_open || !(*c)->slot) continue;
        c_object *slot = firth_c_known_slot(l, firth_c_get(l, (*c)->cell).pointer);
        if (slot) FIRTH_PUSH(l->arena, moves, (c_move){(*c)->slot, slot});
    }
    firth_c_trade(l, moves);
    bool had_learned = l->has_learned;
    FIRTH_EACH (c, site->carries) {
        if (!(*c)->is_open || !(*c)->slot || had_learned) continue;
        const c_pointer *p = firth_c_get(l, (*c)->cell).pointer;
        if (!p->may_be_null && firth_c_known_slot(l, p) == (*c)->slot) continue;
        (*c)->manner = WANDERS;
        l->has_learned = true;
    }
}

static bool covers(const c_pointer *a, const c_pointer *b) {
    return a->objects.count == b->objects.count && a->may_be_null == b->may_be_null &&
           a->is_row == b->is_row && a->is_loose == b->is_loose && !a->fault == !b->fault;
}

static void learn_reach(c_lowering *l, carry *c, const c_pointer *wider) {
    c_objects objects = c->reach.objects;
    for (int i = 0; i < wider->objects.count; i++) {
        bool is_known = false;
        FIRTH_EACH (known, objects)
            is_known |= *known == wider->objects.items[i];
        if (!is_known) FIRTH_PUSH(l->facts, objects, wider->objects.items[i]);
    }
    c->reach = (c_pointer){.target = wider->target,
                           .objects = objects,
                           .may_be_null = wider->may_be_null,
                           .field = wider->field,
                           .unit = wider->unit,
                           .is_row = wider->is_row,
                           .is_loose = wider->is_loose,
                           .fault = wider->fault};
    l->has_learned = true;
}

static void finish_index(c_lowering *l, carry *c, int axis, const c_pointer *end) {
    const c_pointer *head = c->head.pointer;
    if (c->moving_axes >> axis & 1) {
        firth_node *next = end->index[axis];
        firth_set_next(head->index[axis], next ? next : firth_c_early(l, FIRTH_I64, 0));
        if (axis > 0 && axis < C_INNER && end->is_row) firth_c_flatten(l, end->objects);
    } else if (!firth_c_same_node(head->index[axis], end->index[axis])) {
        c->moving_axes |= 1U << axis;
        l->has_learned = true;
    }
}

static void finish_pointer(c_lowering *l, carry *c, const c_pointer *end) {
    const c_pointer *head = c->head.pointer;
    c_pointer *wider = firth_c_copy(l, head);
    firth_c_widen(l, wider, end);
    if (!covers(head, wider)) learn_reach(l, c, wider);
    if (c->has_choice_phi) firth_set_next(head->which, firth_c_which(l, end));
    if (c->manner == STAYS && !firth_c_same_node(firth_c_which(l, head), firth_c_which(l, end))) {
        c->manner = FOLLOWS;
        l->has_learned = true;
    }
    for (int axis = 0; axis < C_INDEX_COUNT; axis++)
        finish_index(l, c, axis, end);
}

static void finish(c_lowering *l, carry *c, c_value end) {
    if (end.pointer)
        finish_pointer(l, c, end.pointer);
    else
        firth_set_next(c->head.node, end.node ? end.node : firth_c_early(l, c->cell->type, 0));
}

static void learn_carries(c_lowering *l, c_site *site, c_changes changes) {
    int mark = ++l->marks;
    FIRTH_EACH (c, site->carries)
        (*c)->cell->mark = mark;
    FIRTH_EACH (change, changes) {
        if (change->cell->mark == mark || !firth_c_is_alive(l, change->cell)) continue;
        carry added = {.cell = change->cell};
        FIRTH_PUSH(l->facts, site->carries, firth_duplicate(l->facts, &added, 1, sizeof added));
        l->has_learned = true;
        firth_c_set(l, change->cell, change->cell->value); /* so that outer loops learn it too */
    }
}

void firth_c_close_loop(c_lowering *l, c_site *site) {
    trade_arrays(l, site);
    c_changes in_body = firth_c_close_scope(l);
    int mark = ++l->marks;
    for (int i = 0; i < in_body.count; i++) {
        in_body.items[i].cell->mark = mark;
        in_body.items[i].cell->change = i;
    }
    FIRTH_EACH (c, site->carries) {
        const c_cell *cell = (*c)->cell;
        if ((*c)->is_open)
            finish(l, *c, cell->mark == mark ? in_body.items[cell->change].value : cell->value);
    }
    firth_end_loop(l->g);

    /* The loop ends after its header, whose values stay visible. */
    learn_carries(l, site, close_keeping(l));
    learn_carries(l, site, in_body);
}
