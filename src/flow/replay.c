/* Follows the token game. Each channel is an array of all the tokens that it ever carries, and each
 * run of a process's moves is a loop over its trips. After a round, every channel holds what it
 * started with, so one round's moves serve for all. What those tokens give by themselves comes
 * last.
 *
 * A process may have to wait in the middle of a trip, with tokens pushed that another needs. That
 * much of the trip then runs on a copy of the state, and the whole of it later. */
#include "flow/game.h"
#include "flow/whole.h"
#include "flow/windows.h"
#include "ir/walk.h"

enum { MOST_RUNS = 2000 };

typedef struct replayer {
    const firth_whole *whole;
    const firth_rates *rates;
    firth_code *code;
    firth_game game;
    firth_variable **channels;
    firth_variable ***cells; /* of each process */
    int runs;
    firth_error *error;
} replayer;

/* One call of a process's start or trip. */
typedef struct visit {
    firth_code *code;
    int process;
    firth_node *trip;       /* its number, or NULL for the start */
    const int64_t *limits;  /* for each input, the tokens that it gets; NULL for all */
    firth_variables turns;  /* of each port */
    firth_node *is_running; /* until a pull fails */
} visit;

static const firth_behaviour *behaviour_of(const replayer *p, int process) {
    return p->rates->habits[process]->behaviour;
}

static int channel_of(const replayer *p, int process, int port) {
    return p->rates->network->processes.items[process].channels[port];
}

/* Turns */

static int port_of_turn(const visit *v, const firth_step *step) {
    for (int port = 0; step->kind == FIRTH_STEP_ASSIGN && port < v->turns.count; port++)
        if (step->target->variable == v->turns.items[port]) return port;
    return -1;
}

static void add_if_running(const visit *v, firth_block *block, firth_block steps) {
    if (steps.count) firth_add_if(v->code, block, v->is_running, steps, (firth_block){0});
}

static void guard_loop(const visit *v, firth_step *loop) {
    firth_code *c = v->code;
    firth_block *guarded = loop->kind == FIRTH_STEP_FOR ? &loop->body : &loop->other,
                steps = *guarded;
    *guarded = (firth_block){0};
    if (loop->kind == FIRTH_STEP_WHILE) {
        firth_node *goes_on = firth_add_scalar(c, guarded, "goes_on", firth_truth(c, false));
        firth_block test = {0};
        firth_add_assign(c, &test, goes_on, loop->value);
        add_if_running(v, &steps, test);
        loop->value = goes_on;
    }
    add_if_running(v, guarded, steps);
}

/* Adds the steps without their turns, and stops at a pull that fails. True if one may. */
static bool add_without_turns(const visit *v, firth_block steps, firth_block *block) {
    for (int i = 0; i < steps.count; i++) {
        const firth_step *step = steps.items[i];
        int port = port_of_turn(v, step);
        bool may_stop = port >= 0 && v->limits && v->limits[port] < INT64_MAX;
        if (may_stop) {
            firth_add_assign(v->code, block, v->is_running,
                             firth_less(v->code, step->target->inputs[0],
                                        firth_index(v->code, v->limits[port])));
        } else if (port < 0) {
            firth_step *copy = firth_add_step(v->code, block, *step);
            copy->body = copy->other = (firth_block){0};
            may_stop = add_without_turns(v, step->body, &copy->body);
            may_stop |= add_without_turns(v, step->other, &copy->other);
            if (may_stop && copy->kind != FIRTH_STEP_IF) guard_loop(v, copy);
        }
        if (!may_stop) continue;
        firth_block rest = {0};
        add_without_turns(v, firth_slice(steps, i + 1, steps.count), &rest);
        add_if_running(v, block, rest);
        return true;
    }
    return false;
}

/* Visits */

static void add_copy(firth_code *c, firth_block *block, firth_variable *to, firth_variable *from) {
    firth_node *at[FIRTH_MAX_RANK];
    for (int axis = 0; axis < to->rank; axis++) {
        firth_step *loop = firth_add_for(c, block, "i", firth_index(c, 0), to->extents[axis]);
        at[axis] = firth_value_of(c, loop->variable);
        block = &loop->body;
    }
    firth_add_assign(c, block, firth_element(c, to, at), firth_element(c, from, at));
}

static firth_variable *cell_for(const replayer *p, const visit *v, int cell, firth_block *block) {
    firth_variable *own = p->cells[v->process][cell];
    if (!v->limits) return own;
    firth_variable *copy = firth_clone_variable(p->code, own);
    firth_add_declare(p->code, block, copy);
    add_copy(p->code, block, copy, own);
    return copy;
}

static void open_port(const replayer *p, visit *v, int port, firth_window *windows) {
    firth_code *c = p->code;
    const firth_port_habit *own = &p->rates->habits[v->process]->ports[port];
    windows[firth_tokens_at(port)] =
        (firth_window){p->channels[channel_of(p, v->process, port)],
                       v->trip ? firth_offset(c, firth_scale(c, v->trip, own->rate), own->at_start)
                               : firth_index(c, 0)};
    windows[firth_turns_at(port)].variable = firth_new_buffer(
        c, "turns", FIRTH_BOOL, 1, FIRTH_ARGUMENTS(firth_index(c, FIRTH_UNKNOWN_EXTENT)));
    FIRTH_PUSH(c->arena, v->turns, windows[firth_turns_at(port)].variable);
}

static void add_visit(const replayer *p, visit v, firth_block *block) {
    firth_code *c = v.code = p->code;
    const firth_habit *h = p->rates->habits[v.process];
    const firth_behaviour *b = h->behaviour;
    firth_window *windows =
        FIRTH_NEW_ARRAY(c->arena, firth_window, firth_table_at(b, b->tables.count));
    for (int port = 0; port < b->ports.count; port++)
        open_port(p, &v, port, windows);
    windows[firth_fault_at(b)].variable = p->whole->fault;
    for (int i = 0; i < b->state.count; i++)
        windows[firth_cell_at(b, i)].variable = cell_for(p, &v, i, block);
    for (int i = 0; i < b->tables.count; i++)
        windows[firth_table_at(b, i)].variable = p->whole->tables[b->tables.items[i]];
    if (v.limits) v.is_running = firth_add_scalar(c, block, "is_running", firth_truth(c, true));
    add_without_turns(&v, firth_import_through(c, v.trip ? h->trip : h->start, windows), block);
}

/* Runs */

/* What each port has moved in the trip that the process is in the middle of. NULL if it has pushed
 * nothing there. */
static const int64_t *limits_of(const replayer *p, int process, int64_t trips) {
    const firth_habit *h = p->rates->habits[process];
    int64_t *limits = FIRTH_NEW_ARRAY(p->code->arena, int64_t, h->behaviour->ports.count);
    bool has_pushed = false;
    for (int port = 0; port < h->behaviour->ports.count; port++) {
        bool is_input = port < h->behaviour->input_count;
        int64_t moved = (is_input ? p->game.taken : p->game.sent)[channel_of(p, process, port)] -
                        h->ports[port].at_start - trips * h->ports[port].rate;
        limits[port] = is_input && moved < h->ports[port].rate ? moved : INT64_MAX;
        has_pushed |= !is_input && moved > 0;
    }
    return has_pushed ? limits : NULL;
}

/* Moves the process as far as it can go, in a game of `depth` rounds from `round` on. */
static bool add_run(replayer *p, int process, firth_node *round, int64_t depth,
                    firth_block *block) {
    firth_code *c = p->code;
    const firth_player *player = &p->game.players[process];
    int64_t repeats = p->rates->repeats[process], first = depth * repeats - player->trips_left;
    if (!firth_run_player(&p->game, process)) return false;
    int64_t end = depth * repeats - player->trips_left;
    firth_node *before = firth_scale(c, round, repeats);
    if (end == first + 1) {
        add_visit(p, (visit){.process = process, .trip = firth_offset(c, before, first)}, block);
    } else if (end > first) {
        firth_step *loop =
            firth_add_for(c, block, "trip", firth_index(c, first), firth_index(c, end));
        loop->location = p->rates->network->processes.items[process].location;
        firth_node *trip = firth_plus(c, before, firth_value_of(c, loop->variable));
        add_visit(p, (visit){.process = process, .trip = trip}, &loop->body);
    }
    visit part = {.process = process,
                  .trip = firth_offset(c, before, end),
                  .limits = limits_of(p, process, end)};
    if (part.limits) add_visit(p, part, block);
    return true;
}

static firth_status add_game(replayer *p, const firth_island *island, bool is_last,
                             firth_node *round, firth_block *block) {
    int64_t depth = is_last ? island->depth : 1;
    firth_deal(&p->game, island->processes, depth, is_last ? 0 : INT64_MAX / 2);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        FIRTH_EACH (process, island->processes) {
            if (!add_run(p, *process, round, depth, block)) continue;
            has_moved = true;
            const firth_instance *about = &p->rates->network->processes.items[*process];
            if (++p->runs > MOST_RUNS + 2 * p->rates->network->processes.count)
                return firth_fail(p->error, about->location, FIRTH_UNSUPPORTED,
                                  "`%s` is on a cycle whose processes take too many turns in a "
                                  "round to be differentiated",
                                  about->name);
        }
    }
    return FIRTH_OK;
}

/* The whole */

static bool gives_extra(const firth_rates *r, const firth_island *island) {
    FIRTH_EACH (channel, r->network->channels)
        if (channel->receiver.process == FIRTH_HOST && r->spare[firth_number_of(r, channel)] > 0 &&
            &r->islands.items[r->island[channel->sender.process]] == island)
            return island->has_inputs;
    return false;
}

static firth_variable *add_channel(const replayer *p, const firth_channel *channel,
                                   firth_block *block) {
    const firth_rates *r = p->rates;
    firth_code *c = p->code;
    firth_end sender = channel->sender;
    if (sender.process == FIRTH_HOST) return p->whole->streams[sender.port];
    const firth_island *island = &r->islands.items[r->island[sender.process]];
    const firth_form *form = &channel->label.form;
    firth_node *rounds = firth_offset(c, firth_value_of(c, p->whole->rounds),
                                      gives_extra(r, island) ? island->depth : 0),
               *extents[FIRTH_MAX_RANK];
    extents[0] = firth_offset(c, firth_scale(c, rounds, firth_tokens_in_round(r, channel)),
                              r->habits[sender.process]->ports[sender.port].at_start);
    for (int axis = 0; axis < form->rank; axis++)
        extents[axis + 1] = firth_index(c, form->extents[axis]);
    firth_variable *tokens =
        firth_new_buffer(c, channel->label.name, form->type, form->rank + 1, extents);
    firth_add_declare(c, block, tokens);
    return tokens;
}

static void add_start(replayer *p, int process, firth_block *block) {
    const firth_behaviour *b = behaviour_of(p, process);
    p->cells[process] = FIRTH_NEW_ARRAY(p->code->arena, firth_variable *, b->state.count);
    for (int i = 0; i < b->state.count; i++) {
        const firth_cell *cell = &b->state.items[i];
        p->cells[process][i] =
            firth_add_zeros(p->code, block, cell->name, cell->type, cell->length);
    }
    if (b->start) add_visit(p, (visit){.process = process}, block);
}

static firth_status add_island(replayer *p, const firth_island *island, firth_block *block) {
    firth_code *c = p->code;
    firth_node *rounds = firth_value_of(c, p->whole->rounds);
    FIRTH_EACH (process, island->processes)
        add_start(p, *process, block);
    firth_step *loop = firth_add_for(c, block, "round", firth_index(c, 0), rounds);
    loop->location = p->rates->network->location;
    FIRTH_TRY(add_game(p, island, false, firth_value_of(c, loop->variable), &loop->body));
    return gives_extra(p->rates, island) ? add_game(p, island, true, rounds, block) : FIRTH_OK;
}

firth_status firth_replay(const firth_whole *w, firth_block *block, firth_error *error) {
    const firth_rates *r = w->rates;
    const firth_network *n = r->network;
    replayer p = {w,
                  r,
                  w->code,
                  firth_new_game(r),
                  FIRTH_NEW_ARRAY(r->arena, firth_variable *, n->channels.count),
                  FIRTH_NEW_ARRAY(r->arena, firth_variable **, n->processes.count),
                  .error = error};
    for (int i = 0; i < n->channels.count; i++)
        p.channels[i] = add_channel(&p, &n->channels.items[i], block);
    FIRTH_EACH (island, r->islands)
        FIRTH_TRY(add_island(&p, island, block));
    for (int i = 0; i < n->channels.count; i++) {
        firth_end receiver = n->channels.items[i].receiver;
        if (receiver.process == FIRTH_HOST)
            add_copy(w->code, block, w->streams[n->inputs.count + receiver.port], p.channels[i]);
    }
    return FIRTH_OK;
}
