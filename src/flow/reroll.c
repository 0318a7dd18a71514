/* A process that only repeats tokens may be written as hundreds of pulls and pushes, and a machine
 * with a wait at each is slow to compile. Tables of its turns and picks do the same with one wait
 * for each port. */
#include "flow/habit.h"

#include "ir/walk.h"

enum { MOST_WRITTEN_TURNS = 32 };

static bool is_worth_it(const firth_habit *h) {
    if (!h->is_fixed || h->may_fault || firth_has_state(h)) return false;
    for (int port = h->behaviour->input_count; port < h->behaviour->ports.count; port++)
        if (h->ports[port].original < 0) return false;
    int count = 0;
    firth_block all = firth_all_steps(h->trip, h->trip->body);
    FIRTH_EACH (step, all)
        count += firth_turn_of(h->behaviour, h->trip, *step) >= 0;
    return count > MOST_WRITTEN_TURNS;
}

static firth_node *look_up(firth_code *c, firth_numbers numbers, firth_node *index) {
    firth_variable *table =
        firth_new_buffer(c, "table", FIRTH_I32, 1, FIRTH_ARGUMENTS(firth_index(c, numbers.count)));
    table->role = FIRTH_DATA;
    table->table = numbers.items;
    return firth_convert(c->pool, FIRTH_I64, firth_element(c, table, &index));
}

/* Takes one turn. `pulled` has an array for each input port, and `count` the turns so far. */
static firth_block one_turn(const firth_habit *h, int port, firth_variable *const *pulled,
                            firth_node *count) {
    firth_code *c = h->trip;
    bool pulls = port < h->behaviour->input_count;
    firth_variable *tokens = c->arguments.items[firth_tokens_at(port)];
    firth_block block = {0};
    firth_add_assign(c, &block, firth_element(c, c->arguments.items[firth_turns_at(port)], &count),
                     firth_truth(c, true));
    firth_node *row =
        pulls ? count : firth_hold(c, &block, "pick", look_up(c, h->ports[port].picks, count));
    firth_step *loop = firth_add_for(c, &block, "i", firth_index(c, 0), tokens->extents[1]);
    firth_node *i = firth_value_of(c, loop->variable),
               *token = firth_element(c, tokens, FIRTH_ARGUMENTS(count, i));
    firth_node *kept =
        firth_element(c, pulled[pulls ? port : h->ports[port].original], FIRTH_ARGUMENTS(row, i));
    firth_add_assign(c, &loop->body, pulls ? kept : token, pulls ? token : kept);
    firth_add_assign(c, &block, count, firth_offset(c, count, 1));
    return block;
}

firth_block firth_reroll(const firth_habit *h) {
    firth_code *c = h->trip;
    const firth_behaviour *b = h->behaviour;
    if (!is_worth_it(h)) return c->body;
    firth_block block = {0}, turns = {0};
    firth_numbers ports = {0}, counts = {0};
    FIRTH_EACH (each, h->trip_turns) {
        FIRTH_PUSH(c->arena, ports, each->port);
        FIRTH_PUSH(c->arena, counts, each->count);
    }
    firth_step *runs =
        firth_add_for(c, &turns, "run", firth_index(c, 0), firth_index(c, ports.count));
    firth_node *run = firth_value_of(c, runs->variable), *length = look_up(c, counts, run),
               *port_of_run = look_up(c, ports, run);
    firth_variable **pulled = FIRTH_NEW_ARRAY(c->arena, firth_variable *, b->input_count);
    for (int port = 0; port < b->ports.count; port++) {
        const firth_variable *tokens = c->arguments.items[firth_tokens_at(port)];
        if (!h->ports[port].rate) continue;
        if (port < b->input_count) {
            pulled[port] = firth_new_buffer(
                c, "pulled", tokens->type, 2,
                FIRTH_ARGUMENTS(firth_index(c, h->ports[port].rate), tokens->extents[1]));
            firth_add_declare(c, &block, pulled[port]);
        }
        firth_node *count = firth_add_scalar(c, &block, "count", firth_index(c, 0));
        firth_block own = {0};
        firth_add_for(c, &own, "k", firth_index(c, 0), length)->body =
            one_turn(h, port, pulled, count);
        firth_add_if(c, &runs->body,
                     firth_binary(c->pool, FIRTH_EQ, port_of_run, firth_index(c, port)), own,
                     (firth_block){0});
    }
    firth_add_steps(c, &block, turns);
    return block;
}
