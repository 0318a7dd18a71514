#include "maps/readers.h"

#include "ir/scratch.h"

typedef struct reader {
    firth_step *nest; /* NULL for a step of the plan itself */
    const void *block;
    int time; /* counted backwards, from 1 */
} reader;

typedef FIRTH_LIST(const reader *) reader_list;

typedef struct walker {
    firth_maps *maps;
    firth_code *code;
    const firth_map *kept;
    firth_absorb *absorb;
    firth_map stores, readers;
    firth_map next_changes; /* the time of each variable's nearest later change */
    int now, loops;
    int block_end; /* the time of what follows the block that is being walked */
} walker;

static void add_reader(walker *w, const firth_variable *variable, const reader *added) {
    reader_list *list = firth_get(&w->readers, variable);
    if (!list) list = FIRTH_NEW(w->code->arena, reader_list);
    firth_put(&w->readers, variable, list);
    /* A short look back keeps out most repeats, in constant time. */
    for (int i = list->count - 1; i >= 0 && i >= list->count - 8; i--)
        if (list->items[i] == added) return;
    FIRTH_PUSH(w->code->arena, *list, added);
}

static void add_reads(walker *w, firth_nodes reads, const reader *added) {
    FIRTH_EACH (read, reads)
        add_reader(w, (*read)->variable, added);
}

static const reader *new_reader(walker *w, firth_step *nest, const void *block) {
    return firth_duplicate(w->code->arena, &(reader){nest, block, ++w->now}, 1, sizeof(reader));
}

/* No map can be absorbed there, so the reader has no nest. */
static void add_extent_reads(walker *w, const firth_variable *array, int time) {
    const reader *added =
        firth_duplicate(w->code->arena, &(reader){NULL, NULL, time}, 1, sizeof(reader));
    add_reads(w, firth_extent_reads(w->code, array), added);
}

static void add_all_reads(walker *w, firth_step *step, const reader *added) {
    firth_block all = firth_all_steps(w->code, firth_single(w->code, step));
    FIRTH_EACH (each, all) {
        add_reads(w, firth_step_reads(w->code, *each), added);
        if ((*each)->kind == FIRTH_STEP_DECLARE) add_extent_reads(w, (*each)->variable, w->now);
    }
}

static bool is_read(const walker *w, const firth_variable *variable) {
    return firth_get(&w->readers, variable) || variable->role == FIRTH_OUTPUT ||
           variable->role == FIRTH_ARGUMENT || variable->ring ||
           (w->kept && firth_get(w->kept, variable));
}

/* In a loop, an earlier step may read in the next trip what a later one sets. */
static bool is_dead(const walker *w, firth_step *step) {
    if (w->loops || step->kind == FIRTH_STEP_RETURN) return false;
    firth_variables changed = firth_changed_in(w->code, firth_single(w->code, step));
    FIRTH_EACH (variable, changed)
        if (is_read(w, *variable)) return false;
    return true;
}

/* What the map reads may not last beyond its block, and may differ from trip to trip. */
static bool can_wait_for(const walker *w, firth_variables named, const reader *r,
                         const void *block) {
    FIRTH_EACH (variable, named)
        if (firth_tally(&w->next_changes, *variable) >= (r->block == block ? r->time : 1))
            return false;
    return r->time > w->block_end && r->nest && r->nest->kind == FIRTH_STEP_FOR;
}

static bool try_to_absorb(const walker *w, firth_box map, firth_readings readings) {
    firth_block nests = {0};
    FIRTH_EACH (reading, readings)
        FIRTH_PUSH(w->code->arena, nests, reading->nest);
    firth_scratch scratch = firth_begin_scratch(w->code);
    bool is_absorbed = w->absorb(w->maps, map, readings);
    firth_block changed = firth_end_scratch(&scratch, is_absorbed ? nests : (firth_block){0});
    for (int i = 0; is_absorbed && i < nests.count; i++)
        *nests.items[i] = *changed.items[i];
    return is_absorbed;
}

/* True if the map is gone. */
static bool offer(walker *w, firth_step *step, const void *block) {
    firth_code *c = w->code;
    firth_box map = firth_open_box(c, step);
    const firth_variable *array = firth_defined_array(c, &w->stores, map);
    if (!array) return false;
    if (!is_read(w, array)) return true;
    if (!w->absorb || (w->kept && firth_get(w->kept, array))) return false;
    reader_list readers = *(reader_list *)firth_get(&w->readers, array);
    firth_variables named = firth_named_in(c, firth_single(c, step));
    firth_readings readings = {0};
    firth_map seen = {.arena = c->arena};
    FIRTH_EACH (each, readers) {
        if (!can_wait_for(w, named, *each, block)) return false;
        if (!firth_get(&seen, *each))
            FIRTH_PUSH(c->arena, readings, (firth_reading){(*each)->nest, (*each)->block != block});
        firth_put(&seen, *each, *each);
    }
    if (!try_to_absorb(w, map, readings)) return false;
    FIRTH_EACH (each, readers)
        add_all_reads(w, step, *each);
    firth_put(&w->readers, array, NULL);
    return true;
}

static void note_changes(walker *w, firth_step *step) {
    firth_variables changed = firth_changed_in(w->code, firth_single(w->code, step));
    FIRTH_EACH (variable, changed)
        firth_set_tally(&w->next_changes, *variable, w->now);
}

static firth_block walk(walker *w, firth_block block);

static void walk_control(walker *w, firth_step *step) {
    int repeats = step->kind != FIRTH_STEP_IF;
    add_reads(w, firth_step_reads(w->code, step), new_reader(w, NULL, NULL));
    w->loops += repeats;
    step->body = walk(w, step->body);
    step->other = walk(w, step->other);
    w->loops -= repeats;
}

/* False if the step is to go. */
static bool visit(walker *w, firth_step *step, const void *block) {
    if (firth_is_plan_control(step)) {
        walk_control(w, step);
        return true;
    }
    if (step->kind == FIRTH_STEP_DECLARE) {
        const firth_variable *array = step->variable;
        if (!is_read(w, array) && !firth_tally(&w->next_changes, array)) return false;
        add_extent_reads(w, array, ++w->now);
        return true;
    }
    if (is_dead(w, step) || (firth_is_box(step) && offer(w, step, block))) return false;
    add_all_reads(w, step, new_reader(w, step, block));
    note_changes(w, step);
    return true;
}

static firth_block walk(walker *w, firth_block block) {
    firth_block result = {0};
    firth_add_steps(w->code, &result, block);
    int first = result.count, outer_end = w->block_end;
    w->block_end = w->now;
    for (int at = block.count - 1; at >= 0; at--) {
        firth_step *step = firth_copy_step(w->code, block.items[at]);
        if (visit(w, step, (const void *)result.items)) result.items[--first] = step;
    }
    w->block_end = outer_end;
    return firth_slice(result, first, result.count);
}

firth_block firth_offer_maps(firth_maps *m, firth_block block, const firth_map *kept,
                             firth_absorb *absorb) {
    firth_code *c = m->code;
    walker w = {
        m, c, kept, absorb, firth_count_stores(c, block), {.arena = c->arena}, {.arena = c->arena},
        0, 0, 0};
    return walk(&w, block);
}

void firth_prune_maps(firth_maps *m) {
    m->code->body = firth_offer_maps(m, m->code->body, NULL, NULL);
}
