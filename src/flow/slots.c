#include "flow/slots.h"

#include "opt/normalise.h"
#include "opt/passes.h"
#include "opt/pipeline.h"

#include <math.h>

enum {
    BLOCK_BYTES = 16384, /* between stages, which should stay in the first cache */
    BLOCK_BYTES_WITH_TABLES = 128 << 10,
    BLOCK_CYCLES = 200000, /* so that threads have blocks to share */
    FEWEST_ROUNDS_WITH_TABLES = 32,
    LARGE_TABLE = 256 << 10,
    WIDEST_TURNED = 8,
    LONGEST_IN_REGISTERS = 16,
    RING_HEAD = 64, /* bytes before a ring, for the position of its oldest token */
};

/* Layout */

static bool is_port(const firth_phase *phase, const firth_supply *supply) {
    FIRTH_EACH (port, phase->ports)
        if (*port == supply) return true;
    return false;
}

static bool needs_scratch(const firth_phase *phase, const firth_supply *supply) {
    return supply && supply->maker && supply->last_stage > supply->maker->stage &&
           !is_port(phase, supply);
}

static void lay_out_state(firth_arena *arena, firth_phase *phase, firth_member *m) {
    const firth_behaviour *b = m->habit->behaviour;
    m->state_at = FIRTH_NEW_ARRAY(arena, int64_t, b->ports.count + b->state.count);
    for (int port = 0; port < b->ports.count; port++)
        if (firth_delay_of(m, port))
            m->state_at[port] = firth_add_room(
                &phase->state_bytes,
                RING_HEAD + firth_delay_of(m, port) * firth_token_bytes(&b->ports.items[port]));
    for (int i = 0; i < b->state.count; i++)
        m->state_at[b->ports.count + i] =
            firth_add_room(&phase->state_bytes,
                           b->state.items[i].length * firth_type_size(b->state.items[i].type));
}

bool firth_reads_large_tables(const firth_network *network, const firth_stage *stage) {
    FIRTH_EACH (m, stage->members)
        for (int i = 0; (*m)->habit && i < (*m)->habit->behaviour->tables.count; i++) {
            int64_t bytes = firth_token_bytes(
                &network->tables.items[(*m)->habit->behaviour->tables.items[i]].label);
            if (bytes < 0 || bytes > LARGE_TABLE) return true;
        }
    return false;
}

static int64_t choose_block(const firth_phase *phase, int64_t bytes) {
    if (phase->is_whole) return 1;
    double cost = 1;
    bool has_tables = false;
    for (int i = phase->first; i < phase->end; i++) {
        cost += phase->stages[i].cost;
        has_tables |= firth_reads_large_tables(phase->network, &phase->stages[i]);
    }
    double by_time = fmax(BLOCK_CYCLES / cost, has_tables ? FEWEST_ROUNDS_WITH_TABLES : 1);
    double by_space =
        (has_tables ? BLOCK_BYTES_WITH_TABLES : BLOCK_BYTES) / fmax((double)bytes, 1e-3);
    int64_t block = (int64_t)fmax(fmin(by_time, by_space), 1);
    return block > 16 ? block - block % 16 : block;
}

void firth_lay_out_phase(firth_arena *arena, firth_phase *phase) {
    firth_supplies stored = {0};
    int64_t bytes = 0;
    for (int i = phase->first; i < phase->end; i++)
        FIRTH_EACH (m, phase->stages[i].members) {
            if ((*m)->habit) lay_out_state(arena, phase, *m);
            for (int port = 0; port < firth_all_ports(*m); port++)
                if (needs_scratch(phase, (*m)->supplies[port]))
                    FIRTH_PUSH(arena, stored, (*m)->supplies[port]);
        }
    FIRTH_EACH (supply, stored)
        bytes += (*supply)->count * firth_token_bytes((*supply)->label);
    phase->block = choose_block(phase, bytes);
    FIRTH_EACH (supply, stored)
        (*supply)->scratch_at =
            firth_add_room(&phase->scratch_bytes,
                           phase->block * (*supply)->count * firth_token_bytes((*supply)->label));
}

/* Parameters */

static bool is_local(const firth_slots *s, const firth_slot *slot) {
    return s->phase->is_whole &&
           (slot->binding.kind == FIRTH_BIND_STATE || slot->binding.kind == FIRTH_BIND_SCRATCH);
}

bool firth_lasts_a_round(const firth_slots *s, const firth_slot *slot) {
    return s->phase->is_whole && slot->binding.kind == FIRTH_BIND_SCRATCH;
}

static firth_node *new_array(firth_graph *g, const char *name, firth_type type, int rank,
                             firth_node *const *extents) {
    firth_node *array = firth_new_array(g, type, rank, extents);
    array->name = name;
    return array;
}

/* A ring needs no zeros, since the start fills it. */
static void clear(firth_slots *s, firth_slot *slot, firth_node *length) {
    firth_slot_loop loop = firth_begin_slot_loop(s, length, slot);
    slot->now =
        firth_write(s->graph, slot->now, &loop.index, firth_number(s->graph, slot->now->type, 0));
    firth_end_slot_loop(s, loop);
}

static firth_slot *slot_for(firth_slots *s, firth_slot model, const char *name, firth_form form) {
    FIRTH_EACH (slot, s->list)
        if ((*slot)->binding.kind == model.binding.kind && (*slot)->binding.at == model.binding.at)
            return *slot;
    firth_graph *g = s->graph;
    firth_node *extents[FIRTH_MAX_RANK];
    for (int axis = 0; axis < form.rank; axis++)
        extents[axis] = firth_number(g, FIRTH_I64, form.extents[axis]);
    if (is_local(s, &model)) {
        model.now = new_array(g, name, form.type, form.rank, extents);
        if (form.rank == 1) clear(s, &model, extents[0]);
    } else {
        model.now = firth_add_parameter(
            g, (firth_parameter){name, form.type, form.rank, .is_restrict = true}, extents);
        FIRTH_PUSH(g->arena, s->routine->bindings, model.binding);
    }
    FIRTH_PUSH(g->arena, s->list, firth_duplicate(g->arena, &model, 1, sizeof model));
    return s->list.items[s->list.count - 1];
}

/* Element by element, so that the passes can keep each in a scalar. */
static firth_node *copy_small(firth_graph *g, firth_node *to, firth_node *from,
                              const firth_node *shape) {
    int64_t width = shape->inputs[shape->rank - 1]->constant.integer,
            length = shape->rank > 1 ? shape->inputs[0]->constant.integer * width : width;
    for (int64_t i = 0; i < length; i++) {
        firth_node *at[] = {firth_number(g, FIRTH_I64, shape->rank > 1 ? i / width : i),
                            firth_number(g, FIRTH_I64, i % width)};
        to = firth_write(g, to, at, firth_read(g, from, at));
    }
    return to;
}

static firth_slot *state_slot(firth_slots *s, firth_slot model, const char *name, firth_form form) {
    int known = s->list.count;
    firth_slot *slot = slot_for(s, model, name, form);
    if (s->list.count == known || !slot->is_written || is_local(s, slot) ||
        firth_form_length(&form) > LONGEST_IN_REGISTERS)
        return slot;
    slot->origin = slot->now;
    slot->now = new_array(s->graph, name, form.type, form.rank, slot->origin->inputs);
    slot->now = copy_small(s->graph, slot->now, slot->origin, slot->origin);
    return slot;
}

static firth_slot in_state(int64_t at, bool is_written) {
    return (firth_slot){{FIRTH_BIND_STATE, at, 0}, .is_written = is_written};
}

firth_slot *firth_fault_slot(firth_slots *s) {
    return state_slot(s, (firth_slot){{FIRTH_BIND_FAULT, 0, 0}, .is_written = true}, "fault",
                      (firth_form){FIRTH_I32, 1, {1}});
}

firth_slot *firth_table_slot(firth_slots *s, const firth_member *m, int table) {
    const firth_behaviour *b = m->habit->behaviour;
    const firth_node *array = b->trip->parameters.items[firth_table_at(b, table)].node;
    firth_form form = {.type = array->type, .rank = array->rank};
    for (int axis = 0; axis < form.rank; axis++)
        form.extents[axis] = array->inputs[axis]->constant.integer;
    int number = b->tables.items[table];
    return slot_for(s, (firth_slot){.binding = {FIRTH_BIND_TABLE, number, 0}},
                    s->phase->network->tables.items[number].label.name, form);
}

firth_slot *firth_cell_slot(firth_slots *s, const firth_member *m, int cell, bool is_written) {
    const firth_cell *about = &m->habit->behaviour->state.items[cell];
    return state_slot(s, in_state(m->state_at[firth_all_ports(m) + cell], is_written), about->name,
                      (firth_form){about->type, 1, {about->length}});
}

firth_slot *firth_ring_slot(firth_slots *s, const firth_member *m, int port) {
    const firth_label *label = m->supplies[port]->label;
    return state_slot(s, in_state(m->state_at[port] + RING_HEAD, true), label->name,
                      (firth_form){label->form.type,
                                   2,
                                   {firth_delay_of(m, port), firth_form_length(&label->form)}});
}

firth_slot *firth_oldest_slot(firth_slots *s, const firth_member *m, int port) {
    return state_slot(s, in_state(m->state_at[port], true), "oldest",
                      (firth_form){FIRTH_I64, 1, {1}});
}

firth_homes firth_homes_of(firth_slots *s, const firth_supply *supply, bool is_written) {
    const firth_phase *phase = s->phase;
    const firth_label *label = supply->label;
    int64_t width = firth_form_length(&label->form), count = phase->block * supply->count;
    firth_homes homes = {0};
    for (int port = 0; port < phase->ports.count && (is_written || !homes.count); port++) {
        if (phase->ports.items[port] != supply) continue;
        firth_slot model = {{FIRTH_BIND_PORT, port, supply->count * firth_token_bytes(label)},
                            .is_written = is_written};
        FIRTH_PUSH(s->graph->arena, homes,
                   slot_for(s, model, label->name,
                            (firth_form){label->form.type, 2, {FIRTH_UNKNOWN_EXTENT, width}}));
    }
    if (!needs_scratch(phase, supply)) return homes;
    bool is_turned = width <= WIDEST_TURNED &&
                     phase->stages[supply->maker->stage].kind == FIRTH_STAGE_OF_SCALARS;
    firth_slot model = {{FIRTH_BIND_SCRATCH, supply->scratch_at, 0},
                        .is_written = is_written,
                        .is_turned = is_turned};
    firth_form form = {label->form.type, 2, {is_turned ? width : count, is_turned ? count : width}};
    FIRTH_PUSH(s->graph->arena, homes, slot_for(s, model, label->name, form));
    return homes;
}

/* Loops */

static firth_slot *slot_in(const firth_slots *s, firth_slot_loop loop, int index) {
    if (loop.own) return loop.own;
    return s->list.items[index]->is_written ? s->list.items[index] : NULL;
}

firth_slot_loop firth_begin_slot_loop(firth_slots *s, firth_node *count, firth_slot *own) {
    firth_graph *g = s->graph;
    firth_slot_loop loop = {.index = firth_number(g, FIRTH_I64, 0), .own = own};
    if (firth_is_constant(count, 1)) return loop;
    loop.index = firth_begin_fork(g, loop.index, count);
    for (int i = 0; i < (own ? 1 : s->list.count); i++) {
        firth_slot *slot = slot_in(s, loop, i);
        if (slot) slot->now = firth_carry(g, slot->now);
        FIRTH_PUSH(g->arena, loop.carried, slot ? slot->now : NULL);
    }
    return loop;
}

void firth_end_slot_loop(firth_slots *s, firth_slot_loop loop) {
    if (loop.index->op == FIRTH_CONSTANT) return;
    for (int i = 0; i < loop.carried.count; i++) {
        if (!loop.carried.items[i]) continue;
        firth_set_next(loop.carried.items[i], slot_in(s, loop, i)->now);
        slot_in(s, loop, i)->now = loop.carried.items[i];
    }
    firth_end_fork(s->graph);
}

firth_slot_loop firth_begin_rounds(firth_slots *s, firth_node *count) {
    FIRTH_EACH (slot, s->list)
        if (firth_lasts_a_round(s, *slot)) (*slot)->is_written = false;
    firth_slot_loop loop = firth_begin_slot_loop(s, count, NULL);
    loop.index->name = "round";
    FIRTH_EACH (slot, s->list) {
        const firth_node *model = (*slot)->now;
        if (!firth_lasts_a_round(s, *slot)) continue;
        (*slot)->now = new_array(s->graph, model->name, model->type, model->rank, model->inputs);
        (*slot)->is_written = true;
    }
    return loop;
}

/* The routine */

firth_slots firth_begin_routine(firth_arena *arena, const firth_phase *phase,
                                const firth_stage *stage) {
    firth_strings names = {0};
    FIRTH_EACH (m, stage->members)
        FIRTH_PUSH(arena, names, phase->network->processes.items[(*m)->process].name);
    firth_routine *routine = FIRTH_NEW(arena, firth_routine);
    *routine = (firth_routine){firth_join(arena, names),
                               .is_stateless = stage->kind != FIRTH_STAGE_WITH_STATE,
                               .scratch_at = phase->scratch_bytes};
    firth_location place =
        phase->network->processes.items[stage->members.items[0]->process].location;
    return (firth_slots){firth_new_graph(arena, routine->title, place), phase, routine, {0}};
}

firth_status firth_end_routine(firth_slots *s, firth_error *error) {
    firth_nodes written = {0};
    FIRTH_EACH (each, s->list) {
        const firth_slot *slot = *each;
        if (slot->is_written && !is_local(s, slot))
            FIRTH_PUSH(s->graph->arena, written,
                       slot->origin ? copy_small(s->graph, slot->origin, slot->now, slot->origin)
                                    : slot->now);
    }
    firth_return(s->graph, 0, written.count, written.items);
    const firth_graph *g = s->graph;
    FIRTH_TRY(firth_run_passes(&g, "fold", false, error));
    return firth_graph_to_code(g->arena, firth_unroll_nests(firth_forward_copies(g)),
                               &s->routine->code, error);
}
