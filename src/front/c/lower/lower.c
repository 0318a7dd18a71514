/* Repeats passes over the statements until one learns nothing new. */
#include "front/c/lower/lowering.h"

enum { MAX_STEPS = 400000, MAX_TOTAL_STEPS = 20 * MAX_STEPS, MAX_PASSES = 400 };

typedef struct c_early {
    firth_type type;
    int64_t value;
    firth_node *node;
} c_early;

void firth_c_refuse(c_lowering *l, const char *format, ...) {
    firth_text reason = {.arena = l->arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&reason, format, arguments);
    va_end(arguments);
    l->out.refusal = firth_string(&reason);
    l->out.refusal_location = l->g->here;
    l->out.culprit = l->statement;
    longjmp(l->leave, 1);
}

void firth_c_restart(c_lowering *l) {
    l->has_learned = true;
    firth_c_refuse(l, "this code is too intricate; split it into smaller functions");
}

void firth_c_spend(c_lowering *l, int steps) {
    l->total_steps += steps;
    if ((l->steps += steps) <= MAX_STEPS) return;
    l->statement = -1;
    l->has_learned = false;
    firth_c_refuse(l, "this code is too large with its helpers expanded; split it into smaller "
                      "loops");
}

void firth_c_enter(c_lowering *l, const c_node *node) {
    l->g->here = node->location;
    l->node = node;
    bool is_waived =
        l->wishes && (node->is_serial_c || (node->is_orphan && l->wishes->is_rehearsed));
    if (node->refusal && !is_waived) firth_c_refuse(l, "%s", node->refusal);
    if (++l->depth > C_MAX_DEPTH)
        firth_c_refuse(l, "this nests more than %d levels deep", C_MAX_DEPTH);
    firth_c_spend(l, 1);
}

static bool is_new(void **seen, c_lowering *l) {
    bool was_seen = *seen;
    *seen = l;
    return !was_seen;
}

void firth_c_note_helper(c_lowering *l, c_definition *helper) {
    if (firth_c_is_new(&l->noted, helper, NULL)) FIRTH_PUSH(l->arena, l->out.helpers, helper);
}

void firth_c_note_text(c_lowering *l, c_range text) {
    if (text.file && is_new(firth_c_map_at(&l->noted, &text, sizeof text), l))
        FIRTH_PUSH(l->arena, l->out.folded, text);
}

void firth_c_note_all(c_lowering *l, const c_lowered *part) {
    if (!firth_c_is_new(&l->noted, part, NULL)) return;
    for (int i = 0; i < part->helpers.count; i++)
        firth_c_note_helper(l, part->helpers.items[i]);
    for (int i = 0; i < part->folded.count; i++)
        firth_c_note_text(l, part->folded.items[i]);
}

void firth_c_note_test(c_lowering *l, firth_strings *tests, const char *format, ...) {
    firth_text test = {.arena = l->arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&test, format, arguments);
    va_end(arguments);
    const char *key = firth_format(l->arena, "%d %s", tests == &l->out.first_tests, test.bytes);
    if (is_new(firth_c_map_at_name(&l->noted, key), l))
        FIRTH_PUSH(l->arena, *tests, firth_string(&test));
}

firth_node *firth_c_early(c_lowering *l, firth_type type, int64_t value) {
    c_early **known = (c_early **)firth_c_map_at(&l->constants, (int64_t[]){type, value}, 16);
    if (!*known) {
        c_early added = {type, value, firth_number(l->g, type, value)};
        *known = firth_duplicate(l->facts, &added, 1, sizeof added);
        FIRTH_PUSH(l->facts, l->early, *known);
        l->has_learned |= !l->is_starting;
    }
    return (*known)->node;
}

static void open_slots(c_lowering *l) {
    firth_node *unknown[FIRTH_MAX_RANK];
    for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
        unknown[axis] = firth_c_early(l, FIRTH_I64, axis ? 1 : FIRTH_UNKNOWN_EXTENT);
    for (int i = 0; i < l->slot_count; i++) {
        const c_dense_slot *slot = &l->slots[i];
        if (l->slot_cells[i]) firth_c_get(l, l->slot_cells[i]);
        if (l->g->parameters.count > i) continue;
        firth_parameter unused = {.name = slot->text, .type = slot->type, .rank = slot->rank};
        firth_add_parameter(l->g, unused, unknown);
    }
}

/* Makes, outside all control, what earlier passes found to be needed. Scalars come first. */
static void open_known(c_lowering *l) {
    l->is_starting = true;
    FIRTH_EACH (early, l->early)
        (*early)->node = firth_number(l->g, (*early)->type, (*early)->value);
    if (l->is_entry) open_slots(l);
    for (int i = 0; i < l->outer_cells.count; i++)
        if (l->outer_cells.items[i]->role != C_VIEW) firth_c_get(l, l->outer_cells.items[i]);
    for (int i = 0; i < l->outer_cells.count; i++)
        firth_c_get(l, l->outer_cells.items[i]);
    l->is_starting = false;
}

static void begin_pass(c_lowering *l) {
    firth_release(l->arena);
    const c_definition *function = l->root->function;
    l->g = function ? firth_new_graph(l->arena, function->name, function->location)
                    : firth_new_graph(l->arena, l->constant->name, l->constant->location);
    l->pass++;
    l->depth = l->start_depth;
    l->steps = l->statement = l->fill_depth = l->team_depth = 0;
    l->variants = 1;
    l->has_learned = l->wants_split = l->has_choices = false;
    l->out = (c_lowered){.returns = C_NEVER, .returned = C_NEVER};
    l->noted = (c_map){.arena = l->arena};
    l->scope = l->top = FIRTH_NEW(l->arena, c_scope);
    l->frame = l->root;
    l->trail = (c_changes){0};
    l->flags = (c_cells){0};
    l->jumps = (c_jumps){0};
    l->assumptions = (__typeof__(l->assumptions)){0};
    l->privates = (__typeof__(l->privates)){0};
    l->loops = (__typeof__(l->loops)){0};
}

static void run_pass(c_lowering *l) {
    begin_pass(l);
    if (setjmp(l->leave)) return;
    open_known(l);
    l->job(l);
    if (!l->has_learned && !l->wants_split) return;
    l->statement = -1;
    firth_c_restart(l);
}

c_lowering *firth_c_new_lowering(firth_c_unit *unit, c_definition *function,
                                 void (*job)(c_lowering *), int depth) {
    firth_arena *facts = firth_child_arena(unit->arena);
    c_lowering *l = FIRTH_NEW(facts, c_lowering);
    l->unit = unit;
    l->facts = facts;
    l->arena = firth_child_arena(facts);
    l->job = job;
    l->start_depth = depth;
    l->objects.arena = l->sites.arena = l->frames.arena = facts;
    l->named.arena = l->constants.arena = facts;
    l->root = FIRTH_NEW(facts, c_frame);
    l->root->function = function;
    return l;
}

const c_lowered *firth_c_run_passes(c_lowering *l) {
    do
        run_pass(l);
    while (l->has_learned && l->pass < MAX_PASSES && l->total_steps < MAX_TOTAL_STEPS);
    firth_arena *arena = l->unit->arena;
    c_lowered *result = firth_duplicate(arena, &l->out, 1, sizeof l->out);
    result->size = l->steps;
    result->graph = l->g;
    if (!result->refusal) return result;
    *result = (c_lowered){.refusal = firth_format(arena, "%s", l->out.refusal),
                          .refusal_location = l->out.refusal_location,
                          .culprit = l->has_learned ? -1 : l->out.culprit,
                          .is_late = l->out.is_late};
    firth_release(l->facts);
    return result;
}

static void run_span(c_lowering *l) {
    const c_node *body = l->root->function->body;
    if (body->refusal && (l->is_entry || l->is_closed)) firth_c_enter(l, body);
    l->g->here = l->span->count ? l->span->statements[0]->location : body->location;
    if (!l->is_entry && !l->is_closed) l->g->location = l->g->here;
    firth_c_begin_frame(l, l->root);
    firth_c_run(l, l->span->statements, l->span->count);
    firth_c_finish_graph(l);
}

const c_lowered *firth_c_lower_span(firth_c_unit *unit, const c_span *span) {
    c_lowering *l = firth_c_new_lowering(unit, span->function, run_span, 0);
    l->span = span;
    return firth_c_run_passes(l);
}

static const c_span *whole_body(c_lowering *l) {
    c_definition *function = l->root->function;
    c_span whole = {function, function->body->children, function->body->count, NULL};
    return firth_duplicate(l->facts, &whole, 1, sizeof whole);
}

const c_lowered *firth_c_lower_entry(firth_c_unit *unit, c_definition *function, int count,
                                     const c_dense_slot *slots, const firth_c_wishes *wishes) {
    c_lowering *l = firth_c_new_lowering(unit, function, run_span, 0);
    l->span = whole_body(l);
    l->is_entry = true;
    l->slot_count = count;
    l->slots = slots;
    l->wishes = wishes;
    l->slot_cells = FIRTH_NEW_ARRAY(l->facts, c_cell *, count);
    return firth_c_run_passes(l);
}

static void run_linked(c_lowering *l) {
    run_span(l);
    if (!l->has_learned) firth_c_describe_link(l);
}

const c_lowered *firth_c_lower_link(firth_c_unit *unit, c_definition *function,
                                    firth_c_link *link) {
    c_lowering *l = firth_c_new_lowering(unit, function, run_linked, 0);
    l->span = whole_body(l);
    l->is_entry = true;
    l->link = link;
    return firth_c_run_passes(l);
}

static void run_closed(c_lowering *l) {
    FIRTH_EACH (parameter, l->root->function->parameters) {
        c_variable *v = *parameter;
        firth_c_declare_variable(l, v);
        firth_parameter formal = {.name = v->name, .type = v->type->scalar};
        firth_c_store(l, firth_c_place_of(l, firth_c_variable_object(l, v)),
                      (c_value){.node = firth_add_parameter(l->g, formal, NULL)});
    }
    run_span(l);
}

static bool takes_scalars(c_definition *function) {
    FIRTH_EACH (parameter, function->parameters)
        if ((*parameter)->type->kind != C_SCALAR) return false;
    return function->result->kind == C_SCALAR;
}

const c_lowered *firth_c_closed_graph(firth_c_unit *unit, c_definition *function, int depth) {
    if (function->is_closed_sought || !takes_scalars(function)) return function->closed;
    function->is_closed_sought = true;
    c_lowering *l = firth_c_new_lowering(unit, function, run_closed, depth);
    l->span = whole_body(l);
    l->is_closed = true;
    const c_lowered *lowered = firth_c_run_passes(l);
    return function->closed = lowered->graph ? lowered : NULL;
}
