/* A long loop within a budget. Its trips are cut into *runs* whose tape fits half of it, and the
 * other half holds *checkpoints* of the loop's state. Going back, each run's state is reached from
 * the latest checkpoint before it, and checkpoints that are free again are set on the way.
 *
 * With s of them and each run repeated at most r times, C(s + r, s) runs can be reversed. The next
 * checkpoint goes where both sides of it stay within the least such r (Griewank's rule). */
#include "diff/reverse/reversal.h"

#include "maps/box.h"

enum { TYPICAL_COUNT = 64 };

typedef struct schedule {
    firth_reversal *reversal;
    firth_code *code;
    firth_step *loop;
    firth_variables state, saved;      /* the second has a first axis more, for the slot */
    firth_node *length, *runs, *slots; /* the trips of a run, and the counts */
    firth_variable *marks;             /* the run that each slot is the start of */
    firth_node *top;                   /* the latest slot in use */
} schedule;

static firth_node *let(firth_code *c, firth_block *block, const char *name, firth_node *value) {
    return firth_new_count(c, block, name, value, TYPICAL_COUNT);
}

static firth_node *latest_mark(const schedule *s) {
    return firth_element(s->code, s->marks, &s->top);
}

/* State */

/* An array that each trip writes before it reads carries nothing. */
static bool is_carried(const schedule *s, const firth_variable *array) {
    const firth_nest *nest =
        array->ring ? NULL : firth_model_array(s->reversal->poly, s->loop->body, array);
    return !nest || !firth_is_written_first(nest, array, 0) || firth_poly_failed(nest->poly);
}

static bool find_state(schedule *s) {
    firth_code *c = s->code;
    firth_block body = s->loop->body;
    firth_variables changed = firth_changed_in(c, body), declared = firth_declared_in(c, body),
                    exposed = firth_exposed_in(c, body);
    FIRTH_EACH (each, changed) {
        firth_variable *v = *each;
        if (v->rank == FIRTH_MAX_RANK ||
            firth_uses(c, firth_element_count(c, v), s->loop->variable) ||
            (v->rank && firth_get(&s->reversal->measures, v) && v->ring))
            return false;
        if (v->rank ? firth_is_among(declared, v) || !is_carried(s, v)
                    : !firth_is_among(exposed, v))
            continue;
        firth_variable *saved = firth_new_twin(c, "saved_", v);
        saved->is_size = false;
        saved->extents[0] = s->slots;
        for (saved->rank = 1; saved->rank <= v->rank; saved->rank++)
            saved->extents[saved->rank] = v->extents[saved->rank - 1];
        firth_note_tape(s->reversal, saved,
                        (firth_tape){v, s->loop->location, "keeps checkpoints of",
                                     v->rank && firth_lacks_length(v)});
        FIRTH_PUSH(c->arena, s->state, v);
        FIRTH_PUSH(c->arena, s->saved, saved);
    }
    return true;
}

static void add_transfer(const schedule *s, firth_block *block, bool saves) {
    firth_code *c = s->code;
    for (int i = 0; i < s->state.count; i++) {
        firth_variable *v = s->state.items[i];
        firth_node *at[FIRTH_MAX_RANK + 1] = {s->top};
        firth_block *body =
            firth_add_loops(c, block, v->rank, v->extents, at + 1, s->loop->location);
        firth_node *own = firth_element(c, v, at + 1),
                   *saved = firth_element(c, s->saved.items[i], at);
        firth_add_assign(c, body, saves ? saved : own, saves ? own : saved);
    }
}

/* Runs. The first is the short one, so that the first tape to be made is the largest. */

static firth_step *add_run(const schedule *s, firth_node *number, firth_block *block) {
    firth_code *c = s->code;
    firth_node *end = firth_minus(
        c, s->loop->end,
        firth_times(c, s->length, firth_minus(c, firth_offset(c, s->runs, -1), number)));
    firth_node *start =
        let(c, block, "start", firth_greatest(c, firth_minus(c, end, s->length), s->loop->begin));
    firth_node *count =
        let(c, block, "count", firth_greatest(c, firth_minus(c, end, start), firth_index(c, 0)));
    firth_step *run = firth_add_for(c, block, s->loop->variable->name, firth_index(c, 0), count);
    run->location = s->loop->location;
    run->body = firth_substitute_block(c, s->loop->body, s->loop->variable,
                                       firth_plus(c, start, firth_index_of(c, run)));
    return run;
}

/* Sets `next` to where the next checkpoint goes, if the runs before `end` are to be reversed. */
static void add_choice(const schedule *s, firth_node *next, firth_node *end, firth_block *block) {
    firth_code *c = s->code;
    firth_node *zero = firth_index(c, 0), *one = firth_index(c, 1);
    firth_node *left = let(c, block, "left", firth_minus(c, end, latest_mark(s)));
    firth_node *repeats = let(c, block, "repeats", zero), *reach = let(c, block, "reach", one),
               *shorter = let(c, block, "shorter", zero),
               *shortest = let(c, block, "shortest", zero);
    firth_block *body =
        &firth_add_step(c, block,
                        (firth_step){FIRTH_STEP_WHILE, .value = firth_less(c, reach, left)})
             ->body;
    firth_add_assign(c, body, repeats, firth_offset(c, repeats, 1));
    firth_add_assign(c, body, shortest, shorter);
    firth_add_assign(c, body, shorter, reach);
    firth_node *ways = firth_plus(c, firth_minus(c, s->slots, s->top), repeats);
    firth_add_assign(c, body, reach, firth_divide_down(c, firth_times(c, reach, ways), repeats));
    firth_node *needed = firth_minus(c, left, firth_minus(c, reach, shorter));
    firth_add_assign(
        c, block, next,
        firth_plus(c, latest_mark(s), firth_greatest(c, firth_greatest(c, shortest, needed), one)));
}

/* A scalar that the taped run shared would be private to neither, which would change both their
 * schedules, and so their bits. A ring's arrays must keep their names. */
static firth_block with_own_scalars(firth_code *c, firth_block body) {
    firth_variables changed = firth_changed_in(c, body), exposed = firth_exposed_in(c, body),
                    declared = firth_declared_in(c, body), own = {0};
    FIRTH_EACH (v, changed) {
        if ((*v)->ring && firth_is_among(declared, *v)) return body;
        if (!(*v)->rank && !firth_is_among(exposed, *v)) FIRTH_PUSH(c->arena, own, *v);
    }
    firth_rewriter r = firth_new_rewriter(c);
    return firth_copy_apart(&r, body, own);
}

/* From the latest checkpoint to the start of the run `target`, or through it. */
static void add_advance(const schedule *s, firth_node *target, bool passes_it, firth_block *block) {
    firth_code *c = s->code;
    firth_node *end = firth_offset(c, target, 1), *next = let(c, block, "next", NULL);
    add_choice(s, next, end, block);
    firth_node *from = let(c, block, "from", latest_mark(s));
    firth_step *runs = firth_add_for(c, block, "run", from, passes_it ? end : target);
    firth_node *number = firth_index_of(c, runs);
    firth_block save = {0};
    firth_add_assign(c, &save, s->top, firth_offset(c, s->top, 1));
    firth_add_assign(c, &save, latest_mark(s), number);
    add_transfer(s, &save, true);
    add_choice(s, next, end, &save);
    firth_add_if(
        c, &runs->body,
        firth_both(c, firth_binary(c->pool, FIRTH_EQ, number, next), firth_less(c, number, target)),
        save, (firth_block){0});
    firth_step *run = add_run(s, number, &runs->body);
    if (!passes_it) run->body = with_own_scalars(c, run->body);
}

/* Sizes */

/* Of one trip. It may rise or fall with the run's start. */
static firth_node *bytes_of_tape(const schedule *s, firth_block code, firth_block run) {
    firth_code *c = s->code;
    firth_node *bytes = firth_index(c, 0);
    FIRTH_EACH (step, code) {
        firth_tape *tape = (*step)->kind == FIRTH_STEP_DECLARE
                               ? firth_get(&s->reversal->tapes, (*step)->variable)
                               : NULL;
        if (tape && tape->purpose)
            bytes = firth_plus(c, bytes, firth_bytes_in(c, (*step)->variable));
    }
    firth_variable *start = run.items[0]->target->variable, *count = run.items[1]->target->variable;
    bytes = firth_substitute(c, bytes, count, firth_index(c, 1));
    return firth_greatest(c, firth_substitute(c, bytes, start, s->loop->begin),
                          firth_substitute(c, bytes, start, firth_offset(c, s->loop->end, -1)));
}

static firth_node *bytes_of_state(const schedule *s, firth_block backward) {
    firth_code *c = s->code;
    firth_node *bytes = firth_index(c, sizeof(int64_t));
    firth_variables used = firth_named_in(c, backward);
    for (int i = 0; i < s->state.count; i++)
        if (firth_is_among(used, s->saved.items[i]))
            bytes = firth_plus(c, bytes, firth_bytes_in(c, s->state.items[i]));
    return bytes;
}

/* The state that the backward steps work on counts as a checkpoint too. */
static void add_sizes(const schedule *s, firth_node *per_trip, firth_node *per_state,
                      firth_block *block) {
    firth_code *c = s->code;
    firth_node *one = firth_index(c, 1), *budget = firth_index(c, s->reversal->budget);
    firth_node *trips = firth_greatest(c, firth_minus(c, s->loop->end, s->loop->begin), one);
    per_trip = let(c, block, "trip_bytes", firth_greatest(c, per_trip, one));
    per_state = let(c, block, "state_bytes", per_state);
    firth_node *most =
        let(c, block, "most",
            firth_divide_down(c, firth_minus(c, budget, firth_scale(c, per_state, 2)), per_trip));
    firth_add_fault(
        s->reversal->diff->program, block, firth_at_most(c, one, most),
        (firth_fault){s->loop->location,
                      "the tape budget cannot hold one trip of this loop and two copies "
                      "of its state; raise --tape-budget",
                      false});
    firth_node *half = firth_greatest(c, firth_divide_down(c, most, firth_index(c, 2)), one);
    firth_add_assign(c, block, s->length,
                     firth_select(c->pool, firth_at_most(c, trips, most), trips, half));
    firth_add_assign(c, block, s->runs, firth_divide_up(c, trips, s->length));
    firth_node *room = firth_divide_down(
        c, firth_minus(c, budget, firth_times(c, s->length, per_trip)), per_state);
    firth_add_assign(c, block, s->slots, firth_least(c, firth_offset(c, room, -1), s->runs));
}

static firth_block forward_steps(const schedule *s, firth_node *per_trip, firth_node *per_state) {
    firth_code *c = s->code;
    firth_block forward = {0};
    add_sizes(s, per_trip, per_state, &forward);
    firth_add_declare(c, &forward, s->marks);
    FIRTH_EACH (saved, s->saved)
        firth_add_step(c, &forward,
                       (firth_step){FIRTH_STEP_DECLARE, s->loop->location, .variable = *saved});
    firth_add_assign(c, &forward, s->top, firth_index(c, 0));
    firth_add_assign(c, &forward, latest_mark(s), firth_index(c, 0));
    add_transfer(s, &forward, true);
    add_advance(s, firth_offset(c, s->runs, -1), true, &forward);
    return forward;
}

bool firth_reverse_by_checkpoints(firth_reversal *r, firth_place p, firth_variables pinned) {
    firth_code *c = r->code;
    schedule s = {r,
                  c,
                  firth_step_at(p),
                  .length = let(c, NULL, "run_length", NULL),
                  .runs = let(c, NULL, "runs", NULL),
                  .slots = let(c, NULL, "checkpoints", NULL),
                  .top = let(c, NULL, "latest", NULL)};
    s.marks = firth_new_buffer(c, "marks", FIRTH_I64, 1, &s.slots);
    if (!find_state(&s)) return false;

    firth_block backward = {0}, taped = {0}, drop = {0};
    firth_step *back = firth_add_for(c, &backward, "back", firth_index(c, 0), s.runs);
    firth_node *number = firth_minus(c, firth_offset(c, s.runs, -1), firth_index_of(c, back));
    firth_step *run = add_run(&s, number, &taped);
    firth_level *root = firth_reverse_root(r, firth_single(c, run), FIRTH_RUN);
    firth_settle_adjoints(r, pinned, root);
    firth_block code = firth_there_and_back(r, root);
    firth_node *per_trip = bytes_of_tape(&s, code, taped);
    if (firth_is_constant(per_trip, 0)) return false;

    firth_add_assign(c, &drop, s.top, firth_offset(c, s.top, -1));
    firth_add_if(c, &back->body, firth_less(c, number, latest_mark(&s)), drop, (firth_block){0});
    add_transfer(&s, &back->body, false);
    add_advance(&s, number, false, &back->body);
    firth_add_steps(c, &back->body, firth_slice(taped, 0, taped.count - 1));
    firth_add_steps(c, &back->body, code);
    backward = firth_prune_for_adjoints(r, firth_without_faults(c, backward));
    p.level->instead[p.at] = forward_steps(&s, per_trip, bytes_of_state(&s, backward));
    firth_add_rerun(r, p, p.at + 1, backward, false);
    firth_remark_on(r->diff, s.loop->location,
                    "is recomputed from checkpoints, a run of trips at a time");
    return true;
}
