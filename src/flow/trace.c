/* Runs a behaviour's code without data. A value is a known number, a copy of an element of a pulled
 * token, or unknown. If the known numbers decide every turn, the rates are fixed, and an output
 * that holds nothing but copies is a reordering. Code that takes no turn and cannot be followed
 * just makes what it changes unknown. */
#include "flow/habit.h"

#include "ir/evaluate.h"
#include "ir/walk.h"

enum { MOST_STEPS = 1 << 24, MOST_IDLE_STEPS = 1 << 22, LONGEST_ARRAY = 1 << 21 };

typedef enum kind { UNTOUCHED, UNKNOWN, NUMBER, COPY } kind;

typedef struct value {
    kind kind;
    int port;
    union {
        int64_t element; /* of a copy, among all of its port's */
        int64_t integer; /* floating numbers count as unknown */
    };
} value;

typedef struct tracer {
    firth_arena *arena;
    firth_habit *habit;
    const firth_behaviour *behaviour;
    firth_code *code;
    value **contents; /* by variable; NULL while all are UNTOUCHED, or if there are too many */
    value *values;    /* by node, if its stamp is the step's */
    int *stamps, steps;
    int64_t *counts; /* the turns of each port */
    firth_trace *trace;
    bool *reads_old; /* for each cell */
    bool has_pulled, has_stored;
    firth_map summaries; /* by step */
} tracer;

static const value unknown = {.kind = UNKNOWN};

static value number(firth_type type, firth_scalar scalar) {
    return firth_is_floating(type) ? unknown : (value){.kind = NUMBER, .integer = scalar.integer};
}

static value evaluate(tracer *t, const firth_node *node);

/* Storage */

static int64_t length_of(const firth_variable *v) {
    int64_t length = 1;
    for (int axis = 0; axis < v->rank && length <= LONGEST_ARRAY; axis++) {
        const firth_node *extent = v->extents[axis];
        if (extent->op != FIRTH_CONSTANT || extent->constant.integer < 0 ||
            extent->constant.integer > LONGEST_ARRAY)
            return 0;
        length *= extent->constant.integer;
    }
    return length <= LONGEST_ARRAY ? length : 0;
}

/* Leaves out the axes before `first`. -1 if it is not known, or outside the array. Every subscript
 * is evaluated even so, since any of them may read the state. */
static int64_t position_of(tracer *t, const firth_node *element, int first) {
    int64_t position = 0;
    for (int axis = first; axis < element->input_count; axis++) {
        value index = evaluate(t, element->inputs[axis]);
        const firth_node *extent = element->variable->extents[axis];
        bool is_known = position >= 0 && index.kind == NUMBER && extent->op == FIRTH_CONSTANT &&
                        index.integer >= 0 && index.integer < extent->constant.integer;
        position = is_known ? position * extent->constant.integer + index.integer : -1;
    }
    return position;
}

static int port_of(const tracer *t, const firth_variable *v) {
    int parameter = firth_parameter_of(t->code, v);
    return parameter >= 0 && parameter < firth_fault_at(t->behaviour) ? parameter / 2 : -1;
}

static int cell_of(const tracer *t, const firth_variable *v) {
    int cell = firth_parameter_of(t->code, v) - firth_cell_at(t->behaviour, 0);
    return cell >= 0 && cell < t->behaviour->state.count ? cell : -1;
}

static int64_t width_of(const tracer *t, int port) {
    return firth_form_length(&t->behaviour->ports.items[port].form);
}

static void note_read(tracer *t, const firth_variable *v, int64_t position) {
    int cell = cell_of(t, v);
    if (cell < 0 || t->reads_old[cell]) return;
    const value *contents = t->contents[v->id];
    t->reads_old[cell] = !contents;
    for (int64_t i = position < 0 ? 0 : position;
         contents && i < (position < 0 ? length_of(v) : position + 1); i++)
        t->reads_old[cell] |= contents[i].kind == UNTOUCHED;
    if (position < 0) t->steps += (int)(length_of(v) / 16);
}

static value load(tracer *t, const firth_node *node) {
    const firth_variable *v = node->variable;
    int port = port_of(t, v);
    int64_t position = position_of(t, node, port >= 0);
    note_read(t, v, position);
    if (position < 0) return unknown;
    if (port >= t->behaviour->input_count) return unknown;
    if (port >= 0)
        return (value){COPY, port, {(t->counts[port] - 1) * width_of(t, port) + position}};
    if (v->role == FIRTH_DATA) {
        const char *element = (const char *)v->table + position * firth_type_size(v->type);
        return number(v->type, firth_load_scalar(v->type, element));
    }
    const value *contents = t->contents[v->id];
    return contents && contents[position].kind != UNTOUCHED ? contents[position] : unknown;
}

/* An element that only may have been written stays UNTOUCHED, which reads as unknown too. */
static void forget(tracer *t, const firth_variable *v) {
    int port = port_of(t, v);
    if (port >= 0) t->habit->ports[port].original = -1;
    t->has_stored |= cell_of(t, v) >= 0;
    value *contents = t->contents[v->id];
    int64_t length = contents ? length_of(v) : 0;
    for (int64_t i = 0; i < length; i++)
        if (contents[i].kind != UNTOUCHED) contents[i] = unknown;
    t->steps += (int)(length / 16);
}

static void store_token(tracer *t, int port, int64_t position, value stored) {
    firth_port_habit *own = &t->habit->ports[port];
    int64_t width = width_of(t, port), token = t->counts[port] - 1;
    if (own->original < 0) return;
    bool is_copy = stored.kind == COPY && (!own->picks.count || stored.port == own->original) &&
                   width_of(t, stored.port) == width && stored.element % width == position;
    if (is_copy && token == own->picks.count)
        FIRTH_PUSH(t->arena, own->picks, (int)(stored.element / width));
    is_copy =
        is_copy && token < own->picks.count && own->picks.items[token] == stored.element / width;
    own->original = is_copy ? stored.port : -1;
}

static void store(tracer *t, const firth_node *target, value stored) {
    const firth_variable *v = target->variable;
    int port = port_of(t, v);
    int64_t position = position_of(t, target, port >= 0);
    if (position < 0 || (port < 0 && !length_of(v))) {
        forget(t, v);
    } else if (port >= 0) {
        store_token(t, port, position, stored);
    } else {
        if (!t->contents[v->id])
            t->contents[v->id] = FIRTH_NEW_ARRAY(t->arena, value, length_of(v));
        t->contents[v->id][position] = stored;
        t->has_stored |= cell_of(t, v) >= 0;
    }
}

/* Expressions */

static value compute(tracer *t, const firth_node *node) {
    firth_scalar numbers[3], result;
    value inputs[3] = {unknown, unknown, unknown};
    bool is_known = true;
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = evaluate(t, node->inputs[i]);
        numbers[i].integer = inputs[i].integer;
        is_known &= inputs[i].kind == NUMBER;
    }
    if (node->op == FIRTH_SELECT && inputs[0].kind == NUMBER)
        return inputs[inputs[0].integer ? 1 : 2];
    return is_known && firth_apply(node, numbers, &result) ? number(node->type, result) : unknown;
}

static value evaluate(tracer *t, const firth_node *node) {
    if (node->op == FIRTH_CONSTANT) return number(node->type, node->constant);
    if (t->stamps[node->id] != t->steps) {
        t->values[node->id] = node->op == FIRTH_LOAD      ? load(t, node)
                              : firth_is_arithmetic(node) ? compute(t, node)
                                                          : unknown;
        t->stamps[node->id] = t->steps;
    }
    return t->values[node->id];
}

/* Steps. Each gives false if data decides a turn. */

static bool follow_block(tracer *t, firth_block block);

typedef struct summary {
    firth_variables named, changed;
    bool takes_turns;
} summary;

static const summary *summary_of(tracer *t, firth_step *step) {
    summary *s = firth_get(&t->summaries, step);
    if (s) return s;
    firth_block one = firth_single(t->code, step);
    s = FIRTH_NEW(t->arena, summary);
    *s = (summary){firth_named_in(t->code, one), firth_changed_in(t->code, one),
                   firth_takes_turns(t->behaviour, t->code, one)};
    firth_put(&t->summaries, step, s);
    return s;
}

static bool takes_turns(tracer *t, firth_step *step) {
    return summary_of(t, step)->takes_turns;
}

static void skip(tracer *t, firth_step *step) {
    const summary *s = summary_of(t, step);
    FIRTH_EACH (variable, s->named)
        note_read(t, *variable, -1);
    FIRTH_EACH (variable, s->changed)
        forget(t, *variable);
}

static bool give_up(tracer *t, firth_step *step) {
    skip(t, step);
    if (takes_turns(t, step) && step->location.line) t->habit->irregularity = step->location;
    return !takes_turns(t, step);
}

static void add_turns(tracer *t, firth_turns turns) {
    firth_trace *trace = t->trace;
    if (trace->count && trace->items[trace->count - 1].port == turns.port)
        trace->items[trace->count - 1].count += turns.count;
    else
        FIRTH_PUSH(t->arena, *trace, turns);
}

static void take_turn(tracer *t, int port) {
    add_turns(t, (firth_turns){port, 1});
    t->counts[port]++;
    t->has_pulled |= port < t->behaviour->input_count;
    if (t->has_pulled || t->has_stored) t->habit->ports[port].is_early = false;
}

/* Data may choose between sides that take the same turns. */
static bool follow_both(tracer *t, firth_step *branch) {
    firth_trace *whole = t->trace, sides[2] = {0};
    bool is_fixed = true;
    for (int side = 0; side < 2 && is_fixed; side++) {
        skip(t, branch);
        FIRTH_EACH (turns, sides[0])
            t->counts[turns->port] -= turns->count;
        t->trace = &sides[side];
        is_fixed = follow_block(t, side ? branch->other : branch->body);
    }
    t->trace = whole;
    is_fixed = is_fixed && sides[0].count == sides[1].count;
    for (int i = 0; is_fixed && i < sides[0].count; i++) {
        is_fixed = sides[0].items[i].port == sides[1].items[i].port &&
                   sides[0].items[i].count == sides[1].items[i].count;
        add_turns(t, sides[0].items[i]);
    }
    skip(t, branch);
    return is_fixed || give_up(t, branch);
}

static int budget_of(tracer *t, firth_step *loop) {
    return takes_turns(t, loop) ? MOST_STEPS : MOST_IDLE_STEPS;
}

static bool follow_for(tracer *t, firth_step *loop) {
    value begin = evaluate(t, loop->begin), end = evaluate(t, loop->end);
    if (begin.kind != NUMBER || end.kind != NUMBER) return give_up(t, loop);
    int budget = budget_of(t, loop);
    if ((double)end.integer - (double)begin.integer > budget) return give_up(t, loop);
    firth_node *index = firth_value_of(t->code, loop->variable);
    for (value i = begin; i.integer < end.integer; i.integer++, t->steps++) {
        if (t->steps >= budget) return give_up(t, loop);
        store(t, index, i);
        if (!follow_block(t, loop->body)) return false;
    }
    return true;
}

static bool follow_while(tracer *t, firth_step *loop) {
    while (t->steps < budget_of(t, loop) && !firth_is_constant(loop->value, true)) {
        if (!follow_block(t, loop->other)) return false;
        t->steps++;
        value goes_on = evaluate(t, loop->value);
        if (goes_on.kind != NUMBER) break;
        if (!goes_on.integer) return true;
        if (!follow_block(t, loop->body)) return false;
    }
    return give_up(t, loop);
}

static bool follow(tracer *t, firth_step *step) {
    t->steps++;
    int port = firth_turn_of(t->behaviour, t->code, step);
    if (port >= 0) {
        take_turn(t, port);
        return true;
    }
    switch (step->kind) {
    case FIRTH_STEP_ASSIGN: store(t, step->target, evaluate(t, step->value)); return true;
    case FIRTH_STEP_FOR: return follow_for(t, step);
    case FIRTH_STEP_WHILE: return follow_while(t, step);
    case FIRTH_STEP_DECLARE: return true;
    case FIRTH_STEP_IF: break;
    default: return give_up(t, step);
    }
    value condition = evaluate(t, step->value);
    if (condition.kind == NUMBER)
        return follow_block(t, condition.integer ? step->body : step->other);
    return takes_turns(t, step) ? follow_both(t, step) : give_up(t, step);
}

static bool follow_block(tracer *t, firth_block block) {
    FIRTH_EACH (step, block)
        if (!follow(t, *step)) return false;
    return true;
}

/* The whole */

static void sum_up(tracer *t, bool is_trip) {
    firth_habit *h = t->habit;
    const firth_behaviour *b = t->behaviour;
    for (int port = 0; port < b->ports.count; port++) {
        firth_port_habit *own = &h->ports[port];
        *(is_trip ? &own->rate : &own->at_start) = t->counts[port];
        if (!own->picks.count || own->picks.count != own->rate) own->original = -1;
    }
    for (int cell = 0; is_trip && cell < b->state.count; cell++)
        if (firth_assigns(t->code->body, t->code->arguments.items[firth_cell_at(b, cell)]))
            h->cells[cell] = t->reads_old[cell] ? FIRTH_CELL_IS_CARRIED : FIRTH_CELL_IS_SCRATCH;
}

static bool trace_code(firth_arena *arena, firth_habit *h, firth_code *c, firth_trace *trace) {
    const firth_behaviour *b = h->behaviour;
    firth_arena *scratch = firth_child_arena(arena);
    int nodes = c->pool->nodes.count + c->variable_count; /* reading an index may add one */
    tracer t = {scratch,
                h,
                b,
                c,
                FIRTH_NEW_ARRAY(scratch, value *, c->variable_count),
                FIRTH_NEW_ARRAY(scratch, value, nodes),
                FIRTH_NEW_ARRAY(scratch, int, nodes),
                .counts = FIRTH_NEW_ARRAY(scratch, int64_t, b->ports.count),
                .trace = trace,
                .reads_old = FIRTH_NEW_ARRAY(scratch, bool, b->state.count),
                .summaries = {.arena = scratch}};
    for (int port = 0; port < b->ports.count; port++)
        h->ports[port] = (firth_port_habit){.at_start = h->ports[port].at_start, .is_early = true};
    bool is_fixed = follow_block(&t, c->body);
    sum_up(&t, c == h->trip);
    trace->items = firth_duplicate(arena, trace->items, (size_t)trace->count, sizeof(firth_turns));
    for (firth_port_habit *own = h->ports; own < h->ports + b->ports.count; own++)
        own->picks.items =
            firth_duplicate(arena, own->picks.items, (size_t)own->picks.count, sizeof(int));
    firth_release(scratch);
    return is_fixed;
}

void firth_trace_turns(firth_arena *arena, firth_habit *h) {
    h->ports = FIRTH_NEW_ARRAY(arena, firth_port_habit, h->behaviour->ports.count);
    h->cells = FIRTH_NEW_ARRAY(arena, firth_cell_use, h->behaviour->state.count);
    h->is_fixed = (!h->start || trace_code(arena, h, h->start, &h->start_turns)) &&
                  (!h->trip || trace_code(arena, h, h->trip, &h->trip_turns));
}
