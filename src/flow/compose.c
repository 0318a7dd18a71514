/* One firing of a stage calls each member's trip on private arrays of its tokens, and copies fill
 * and empty those. The passes then remove nearly all of that.
 *
 * A channel that starts with tokens is a ring in the state. What its sender pushes goes through the
 * ring, so the receiver gets the tokens that it would have pulled. */
#include "flow/compose.h"

#include "flow/slots.h"
#include "flow/walk.h"
#include "loops/loops.h"

typedef struct composer {
    firth_slots slots;
    firth_graph *graph;
    const firth_stage *stage;
    firth_walk walk;
    firth_map tokens; /* of this firing, for each supply that has them yet */
} composer;

/* Copies */

/* Some tokens of an array: those of this firing in a feed, or those from a place in a ring on. */
typedef struct stretch {
    firth_slot *slot;
    const firth_feed *feed;
    firth_node *first;
    int64_t ring;
} stretch;

static firth_node *number(const composer *c, int64_t value) {
    return firth_number(c->graph, FIRTH_I64, value);
}

/* `k` places after `first`, where both are less than the length. */
static firth_node *ring_position(const composer *c, firth_node *first, firth_node *k,
                                 int64_t length) {
    firth_graph *g = c->graph;
    firth_node *sum = firth_binary(g, FIRTH_ADD, first, k), *end = number(c, length);
    if (length == 1) return number(c, 0);
    if (firth_is_constant(k, 0)) return first;
    return firth_select(g, firth_binary(g, FIRTH_LT, sum, end), sum,
                        firth_binary(g, FIRTH_SUBTRACT, sum, end));
}

static void locate(const composer *c, stretch s, int64_t count, firth_node *k, firth_node *element,
                   firth_node **at) {
    firth_walk walk = c->walk;
    if (firth_lasts_a_round(&c->slots, s.slot)) walk.round = number(c, 0);
    if (s.feed)
        k = firth_token_position(&walk, s.feed, count, k);
    else if (s.ring)
        k = ring_position(c, s.first, k, s.ring);
    else if (s.first)
        k = firth_binary(c->graph, FIRTH_ADD, s.first, k);
    at[s.slot->is_turned] = k;
    at[!s.slot->is_turned] = element;
}

static void copy(composer *c, stretch to, stretch from, int64_t count, const firth_label *label) {
    if (count <= 0) return;
    firth_slot_loop tokens = firth_begin_slot_loop(&c->slots, number(c, count), to.slot);
    firth_slot_loop elements =
        firth_begin_slot_loop(&c->slots, number(c, firth_form_length(&label->form)), to.slot);
    firth_node *source[2], *target[2];
    locate(c, from, count, tokens.index, elements.index, source);
    locate(c, to, count, tokens.index, elements.index, target);
    to.slot->now =
        firth_write(c->graph, to.slot->now, target, firth_read(c->graph, from.slot->now, source));
    firth_end_slot_loop(&c->slots, elements);
    firth_end_slot_loop(&c->slots, tokens);
}

static firth_node *new_array(const composer *c, const char *name, firth_type type, int rank,
                             int64_t count, int64_t width) {
    firth_node *extents[] = {number(c, count), number(c, width)};
    firth_node *array = firth_new_array(c->graph, type, rank, extents);
    array->name = name;
    return array;
}

static firth_slot new_tokens(const composer *c, const firth_label *label, int64_t count) {
    return (firth_slot){.now = new_array(c, label->name, label->form.type, 2, count ? count : 1,
                                         firth_form_length(&label->form))};
}

/* Rings */

static stretch ring_of(composer *c, const firth_member *m, int port) {
    firth_node *zero = number(c, 0);
    return (stretch){firth_ring_slot(&c->slots, m, port), .ring = firth_delay_of(m, port),
                     .first =
                         firth_read(c->graph, firth_oldest_slot(&c->slots, m, port)->now, &zero)};
}

/* What comes out of a port's ring in this firing. `pushed` is needed if it holds too few. */
static firth_node *peek(composer *c, const firth_member *m, int port, firth_node *pushed) {
    int64_t rate = firth_rate_of(m, port), delay = firth_delay_of(m, port);
    if (!delay) return pushed;
    const firth_label *label = m->supplies[port]->label;
    firth_slot tokens = new_tokens(c, label, rate);
    copy(c, (stretch){.slot = &tokens}, ring_of(c, m, port), delay < rate ? delay : rate, label);
    copy(c, (stretch){&tokens, .first = number(c, delay)},
         (stretch){.slot = &(firth_slot){.now = pushed}}, rate - delay, label);
    return tokens.now;
}

static void refill(composer *c, const firth_member *m, int port, firth_node *pushed) {
    int64_t rate = firth_rate_of(m, port), delay = firth_delay_of(m, port),
            count = delay < rate ? delay : rate;
    if (!delay) return;
    stretch ring = ring_of(c, m, port);
    copy(c, ring, (stretch){&(firth_slot){.now = pushed}, .first = number(c, rate - count)}, count,
         m->supplies[port]->label);
    if (count == delay) return;
    firth_slot *oldest = firth_oldest_slot(&c->slots, m, port);
    firth_node *zero = number(c, 0);
    oldest->now = firth_write(c->graph, oldest->now, &zero,
                              ring_position(c, ring.first, number(c, count), delay));
}

/* Calls */

/* The slot for a parameter of a member's graph, or NULL if that is private to the call. */
static firth_slot *slot_of(composer *c, const firth_member *m, int parameter, bool is_start) {
    const firth_behaviour *b = m->habit->behaviour;
    int cell = parameter - firth_cell_at(b, 0), port = parameter / 2;
    if (cell >= b->state.count) return firth_table_slot(&c->slots, m, cell - b->state.count);
    if (cell >= 0 && m->habit->cells[cell] != FIRTH_CELL_IS_SCRATCH)
        return firth_cell_slot(&c->slots, m, cell,
                               is_start || m->habit->cells[cell] == FIRTH_CELL_IS_CARRIED);
    if (parameter == firth_fault_at(b) && m->habit->may_fault) return firth_fault_slot(&c->slots);
    bool is_ring = is_start && port < b->ports.count && parameter == firth_tokens_at(port) &&
                   firth_delay_of(m, port);
    return is_ring ? firth_ring_slot(&c->slots, m, port) : NULL;
}

static firth_node *private_argument(composer *c, const firth_member *m, int parameter) {
    const firth_behaviour *b = m->habit->behaviour;
    int cell = parameter - firth_cell_at(b, 0), port = parameter / 2;
    if (cell >= 0)
        return new_array(c, b->state.items[cell].name, b->state.items[cell].type, 1,
                         b->state.items[cell].length, 0);
    if (parameter == firth_fault_at(b)) return new_array(c, "fault", FIRTH_I32, 1, 1, 0);
    if (parameter == firth_turns_at(port))
        return new_array(c, "turns", FIRTH_BOOL, 1,
                         firth_rate_of(m, port) + firth_delay_of(m, port), 0);
    return new_tokens(c, &b->ports.items[port], firth_rate_of(m, port)).now;
}

/* `tokens` has an array or NULL for each port, and gets the outputs'. A call that does not `count`
 * leaves the state as it was: its writes are dead, and gone before they could be seen. */
static void call(composer *c, const firth_member *m, const firth_graph *callee, firth_node **tokens,
                 bool counts) {
    const firth_behaviour *b = m->habit->behaviour;
    int count = callee->parameters.count;
    firth_node **arguments = FIRTH_NEW_ARRAY(c->graph->arena, firth_node *, count);
    for (int i = 0; i < count; i++) {
        const firth_slot *slot = slot_of(c, m, i, callee == b->start);
        bool is_given = i < firth_fault_at(b) && i == firth_tokens_at(i / 2) && tokens[i / 2];
        arguments[i] = is_given ? tokens[i / 2] : slot ? slot->now : private_argument(c, m, i);
    }
    firth_node *made = firth_call(c->graph, callee, arguments);
    for (int i = 0, result = 0; i < count; i++) {
        if (!firth_is_given_back(b, i)) continue;
        firth_node *array = firth_result(c->graph, made, result++);
        firth_slot *slot = slot_of(c, m, i, callee == b->start);
        if (slot && slot->is_written && counts) slot->now = array;
        if (i < firth_fault_at(b) && i == firth_tokens_at(i / 2)) tokens[i / 2] = array;
    }
}

static firth_node **no_tokens(const composer *c, const firth_member *m) {
    return FIRTH_NEW_ARRAY(c->graph->arena, firth_node *, firth_all_ports(m));
}

/* Firing */

/* On a cycle, tokens are needed before their sender fires. They are in its ring, or it can give
 * them from its state alone. */
static firth_node *borrow(composer *c, const firth_supply *supply) {
    const firth_member *m = supply->maker;
    firth_node **tokens = no_tokens(c, m);
    if (firth_delay_of(m, supply->port) < firth_rate_of(m, supply->port))
        call(c, m, m->habit->behaviour->trip, tokens, false);
    return peek(c, m, supply->port, tokens[supply->port]);
}

static bool is_own(const composer *c, const firth_supply *supply) {
    return supply->maker && &c->slots.phase->stages[supply->maker->stage] == c->stage;
}

static firth_node *fetch(composer *c, const firth_feed *feed, int64_t rate) {
    const firth_supply *supply = feed->supply;
    if (is_own(c, supply)) {
        if (!firth_get(&c->tokens, supply)) firth_put(&c->tokens, supply, borrow(c, supply));
        return firth_get(&c->tokens, supply);
    }
    firth_slot tokens = new_tokens(c, supply->label, rate);
    copy(c, (stretch){.slot = &tokens},
         (stretch){firth_homes_of(&c->slots, supply, false).items[0], .feed = feed}, rate,
         supply->label);
    return tokens.now;
}

static void deliver(composer *c, const firth_supply *supply, firth_node *pushed) {
    const firth_member *m = supply->maker;
    if (!firth_get(&c->tokens, supply))
        firth_put(&c->tokens, supply, peek(c, m, supply->port, pushed));
    refill(c, m, supply->port, pushed);
    firth_slot tokens = {.now = firth_get(&c->tokens, supply)};
    firth_feed all = {(firth_supply *)supply, NULL, supply->count};
    firth_homes homes = firth_homes_of(&c->slots, supply, true);
    FIRTH_EACH (home, homes)
        copy(c, (stretch){*home, .feed = &all}, (stretch){.slot = &tokens},
             firth_rate_of(m, supply->port), supply->label);
}

static void fire(composer *c, const firth_member *m) {
    firth_node **tokens = no_tokens(c, m);
    c->graph->here = c->slots.phase->network->processes.items[m->process].location;
    for (int port = 0; port < firth_input_ports(m); port++)
        tokens[port] = fetch(c, &m->feeds[port], firth_rate_of(m, port));
    if (m->habit)
        call(c, m, m->habit->behaviour->trip, tokens, true);
    else
        tokens[1] = tokens[0];
    for (int port = firth_input_ports(m); port < firth_all_ports(m); port++)
        if (m->supplies[port]) deliver(c, m->supplies[port], tokens[port]);
}

/* The loops must know every array that they carry. */
static void add_slots(composer *c, const firth_member *m) {
    for (int i = 0; m->habit && i < m->habit->behaviour->trip->parameters.count; i++)
        slot_of(c, m, i, false);
    for (int port = 0; port < firth_all_ports(m); port++) {
        const firth_supply *supply =
            port < firth_input_ports(m) ? m->feeds[port].supply : m->supplies[port];
        if (supply && (supply->maker == m || !is_own(c, supply)))
            firth_homes_of(&c->slots, supply, supply->maker == m);
        if (firth_delay_of(m, port)) ring_of(c, m, port);
    }
}

static firth_slot_loop begin_firings(composer *c, firth_node *count) {
    firth_slot_loop loop = firth_begin_slot_loop(&c->slots, count, NULL);
    if (loop.index->op != FIRTH_CONSTANT) loop.index->name = firth_firing;
    return loop;
}

/* The same place in neighbouring rounds is likely to need the same part of a large table. So if
 * order is free, the rounds go inside the outermost digit, while that part is in the cache. */
static void fire_all(composer *c, firth_node *rounds) {
    firth_walk *w = &c->walk;
    firth_slot_loop loops[FIRTH_MOST_DIGITS + 1];
    if (!w->count)
        rounds = firth_binary(c->graph, FIRTH_MULTIPLY, rounds, number(c, c->stage->firings));
    int round_depth = w->count > 1 && c->slots.routine->is_stateless &&
                      firth_reads_large_tables(c->slots.phase->network, c->stage);
    for (int depth = 0, digit = w->count; depth <= w->count; depth++) {
        digit -= depth != round_depth;
        loops[depth] = begin_firings(
            c, depth == round_depth ? rounds : number(c, w->units[digit + 1] / w->units[digit]));
        *(depth == round_depth ? &w->round : &w->digits[digit]) = loops[depth].index;
    }
    FIRTH_EACH (m, c->stage->members)
        fire(c, *m);
    for (int depth = w->count; depth >= 0; depth--)
        firth_end_slot_loop(&c->slots, loops[depth]);
}

static composer new_composer(firth_arena *arena, const firth_phase *phase,
                             const firth_stage *stage) {
    firth_slots slots = firth_begin_routine(arena, phase, stage);
    return (composer){slots, slots.graph, stage, .tokens = {.arena = arena}};
}

static firth_node *add_rounds(composer *c) {
    FIRTH_PUSH(c->graph->arena, c->slots.routine->bindings,
               (firth_binding){.kind = FIRTH_BIND_ROUNDS});
    return firth_add_parameter(c->graph, (firth_parameter){.name = "rounds", .type = FIRTH_I64},
                               NULL);
}

/* False if its members do nothing before their loops. */
static bool start(composer *c, const firth_stage *stage) {
    bool does_anything = false;
    FIRTH_EACH (each, stage->members) {
        const firth_member *m = *each;
        if (!m->habit || !m->habit->start || !m->habit->start->body.count) continue;
        call(c, m, m->habit->behaviour->start, no_tokens(c, m), true);
        does_anything = true;
    }
    return does_anything;
}

firth_status firth_compose_stage(firth_arena *arena, const firth_phase *phase,
                                 const firth_stage *stage, firth_routine **routine,
                                 firth_error *error) {
    composer c = new_composer(arena, phase, stage);
    *routine = c.slots.routine;
    c.walk = firth_plan_walk(c.graph, stage, true);
    firth_node *rounds = add_rounds(&c);
    FIRTH_EACH (m, stage->members)
        add_slots(&c, *m);
    fire_all(&c, rounds);
    FIRTH_TRY(firth_end_routine(&c.slots, error));
    firth_variable *count = (*routine)->code->arguments.items[0];
    count->is_size = true;
    count->typical = phase->block < 256 ? phase->block : 256;
    return FIRTH_OK;
}

firth_status firth_compose_start(firth_arena *arena, const firth_phase *phase,
                                 const firth_stage *stage, firth_routine **routine,
                                 firth_error *error) {
    composer c = new_composer(arena, phase, stage);
    *routine = start(&c, stage) ? c.slots.routine : NULL;
    return *routine ? firth_end_routine(&c.slots, error) : FIRTH_OK;
}

/* Whole phases */

static void fire_round(composer *c, const firth_stage *stage, firth_node *round) {
    firth_walk *w = &c->walk;
    firth_slot_loop loops[FIRTH_MOST_DIGITS];
    c->stage = stage;
    c->graph->here =
        c->slots.phase->network->processes.items[stage->members.items[0]->process].location;
    *w = firth_plan_walk(c->graph, stage, false);
    w->round = round;
    int count = w->count;
    for (int digit = count - 1; digit >= 0; digit--) {
        loops[digit] = begin_firings(c, number(c, w->units[digit + 1] / w->units[digit]));
        w->digits[digit] = loops[digit].index;
    }
    FIRTH_EACH (m, stage->members)
        fire(c, *m);
    for (int digit = 0; digit < count; digit++)
        firth_end_slot_loop(&c->slots, loops[digit]);
}

firth_status firth_compose_whole(firth_arena *arena, const firth_phase *phase,
                                 firth_routine **routine, firth_error *error) {
    composer c = new_composer(arena, phase, phase->stages);
    *routine = c.slots.routine;
    firth_node *rounds = add_rounds(&c);
    for (int i = 0; i < phase->end; i++) {
        c.stage = &phase->stages[i];
        start(&c, c.stage);
        FIRTH_EACH (m, c.stage->members)
            add_slots(&c, *m);
    }
    c.graph->here = phase->network->location;
    firth_slot_loop loop = firth_begin_rounds(&c.slots, rounds);
    for (int i = 0; i < phase->end; i++)
        fire_round(&c, &phase->stages[i], loop.index);
    firth_end_slot_loop(&c.slots, loop);
    return firth_end_routine(&c.slots, error);
}
