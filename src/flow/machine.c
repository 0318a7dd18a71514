/* A process as a state machine. Its turns are numbered in the order of its code, and one that
 * cannot be taken stores its number and returns. The next call finds its way back, with `place`
 * holding that number until it is there:
 *
 *     if (place < 2) { [what comes before turn 2] }
 *     if (moved == limit) { marks[PLACE] = 2; marks[AWAITED] = port; return; }
 *     place = 0; moved++; [what follows]
 *
 * The code between turns is in segments. What more than one of them names lives in the state.
 * No turn is taken after a fault, so the tokens that a machine has pushed are all valid. */
#include "flow/routine.h"

#include "flow/runtime/net.h"
#include "ir/structure.h"

/* Each wait stores the counts that are in scalars, so a long machine leaves them in its marks. */
enum { MOST_STORED_COUNTS = 400 };

typedef struct builder {
    const firth_behaviour *behaviour;
    firth_code *code;
    firth_routine *routine;
    int64_t state_bytes;
    firth_variable *marks, *place;
    firth_node *has_faulted;
    firth_map tokens, turns; /* for those arrays of each port, its number from 1 */
    firth_map mentions;
    firth_map homes; /* the element that keeps a scalar; an array itself */
    firth_variable *shelves[FIRTH_TYPE_COUNT]; /* arrays of such elements */
    int shelved[FIRTH_TYPE_COUNT];
    int turn_count;
    firth_map counts;   /* the scalar that stands in for a mark */
    firth_block stores; /* of those scalars */
} builder;

static firth_variable *add_argument(builder *b, firth_variable *array, firth_binding binding) {
    firth_parameter parameter = {array->name, array->type, array->rank, .is_restrict = true};
    array->role = FIRTH_ARGUMENT;
    array->parameter = firth_duplicate(b->code->arena, &parameter, 1, sizeof parameter);
    FIRTH_PUSH(b->code->arena, b->code->arguments, array);
    FIRTH_PUSH(b->code->arena, b->routine->bindings, binding);
    return array;
}

static void put_in_state(builder *b, firth_variable *array, int64_t length) {
    add_argument(
        b, array,
        (firth_binding){FIRTH_BIND_STATE,
                        firth_add_room(&b->state_bytes, length * firth_type_size(array->type)), 0});
}

static firth_variable *new_row(builder *b, const char *name, firth_type type) {
    return firth_new_buffer(b->code, name, type, 1,
                            FIRTH_ARGUMENTS(firth_index(b->code, FIRTH_UNKNOWN_EXTENT)));
}

static firth_node *mark(const builder *b, int index) {
    return firth_flat_element(b->code, b->marks, firth_index(b->code, index));
}

static firth_node *port_mark(const builder *b, int port, int which) {
    firth_node *element = mark(b, FIRTH_MARK_PORTS + port * FIRTH_MARKS_OF_A_PORT + which),
               *scalar = firth_get(&b->counts, element);
    return scalar ? scalar : element;
}

/* Taking over the behaviour's code */

static firth_variable **add_parameters(builder *b, const firth_code *model) {
    const firth_behaviour *about = b->behaviour;
    firth_importer im = firth_new_importer(b->code);
    firth_variable **parameters =
        FIRTH_NEW_ARRAY(b->code->arena, firth_variable *, model->arguments.count);
    for (int i = 0; i < model->arguments.count; i++) {
        firth_variable *array = firth_import_variable(&im, model->arguments.items[i]);
        int cell = i - firth_cell_at(about, 0);
        if (cell >= about->state.count)
            add_argument(b, array,
                         (firth_binding){FIRTH_BIND_TABLE,
                                         about->tables.items[cell - about->state.count], 0});
        else if (cell >= 0)
            put_in_state(b, array, about->state.items[cell].length);
        else if (i == firth_fault_at(about))
            add_argument(b, array, (firth_binding){.kind = FIRTH_BIND_FAULT});
        else if (i == firth_tokens_at(i / 2))
            firth_set_tally(&b->tokens,
                            add_argument(b, array, (firth_binding){FIRTH_BIND_PORT, i / 2, 0}),
                            i / 2 + 1);
        else
            firth_set_tally(&b->turns, array, i / 2 + 1);
        parameters[i] = array;
    }
    return parameters;
}

static int turn_of(const builder *b, const firth_step *step) {
    return step->kind == FIRTH_STEP_ASSIGN ? firth_tally(&b->turns, step->target->variable) - 1
                                           : -1;
}

static int count_turns(const builder *b, firth_block block) {
    int count = 0;
    FIRTH_EACH (step, block)
        count += (turn_of(b, *step) >= 0) + count_turns(b, (*step)->body) +
                 count_turns(b, (*step)->other);
    return count;
}

/* Arrays in the state cannot trade places, so they trade elements. */
static void add_exchange(firth_code *c, const firth_step *swap, firth_block *block) {
    firth_variable *arrays[] = {swap->target->variable, swap->value->variable};
    firth_node *at[FIRTH_MAX_RANK];
    for (int axis = 0; axis < arrays[0]->rank; axis++) {
        firth_step *loop =
            firth_add_for(c, block, "i", firth_index(c, 0), arrays[0]->extents[axis]);
        at[axis] = firth_value_of(c, loop->variable);
        block = &loop->body;
    }
    firth_node *held = firth_hold(c, block, "t", firth_element(c, arrays[0], at));
    firth_add_assign(c, block, firth_element(c, arrays[0], at), firth_element(c, arrays[1], at));
    firth_add_assign(c, block, firth_element(c, arrays[1], at), held);
}

static firth_step as_while(firth_code *c, const firth_step *loop, firth_block *before) {
    firth_node *index = firth_add_scalar(c, before, loop->variable->name, loop->begin);
    firth_node *end =
        loop->end->op == FIRTH_CONSTANT ? loop->end : firth_add_scalar(c, before, "end", loop->end);
    firth_step result = {FIRTH_STEP_WHILE, loop->location,
                         .value = firth_binary(c->pool, FIRTH_LT, index, end),
                         .body = firth_substitute_block(c, loop->body, loop->variable, index)};
    firth_add_assign(c, &result.body, index, firth_offset(c, index, 1));
    return result;
}

/* Around turns there remain only branches and while loops, on conditions that are held. */
static firth_block hold_control(builder *b, firth_block block) {
    firth_code *c = b->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step step = **each;
        if (step.kind == FIRTH_STEP_SWAP) {
            add_exchange(c, &step, &result);
            continue;
        }
        if (turn_of(b, &step) >= 0)
            step.target = firth_flat_element(c, step.target->variable, firth_index(c, 0));
        bool waits = count_turns(b, step.body) || count_turns(b, step.other);
        if (waits && step.kind == FIRTH_STEP_FOR) step = as_while(c, &step, &result);
        step.body = hold_control(b, step.body);
        step.other = hold_control(b, step.other);
        if (waits && step.value->op != FIRTH_CONSTANT)
            step.value = firth_add_scalar(c, step.kind == FIRTH_STEP_IF ? &result : &step.other,
                                          "condition", step.value);
        firth_add_step(c, &result, step);
    }
    return result;
}

/* Segments */

static firth_node *home_of(builder *b, const firth_variable *scalar) {
    firth_node *home = firth_get(&b->homes, scalar);
    if (home) return home;
    firth_type type = scalar->type;
    if (!b->shelves[type])
        b->shelves[type] =
            new_row(b, firth_format(b->code->arena, "kept%s", firth_type_name(type)), type);
    home = firth_flat_element(b->code, b->shelves[type], firth_index(b->code, b->shelved[type]++));
    firth_put(&b->homes, scalar, home);
    return home;
}

/* Whatever its number in the trip, the token that is touched is the one of the port's last turn. */
static firth_node *at_last_turn(firth_rewriter *r, firth_node *node) {
    firth_node *position = node->op == FIRTH_LOAD ? firth_get(r->data, node->variable) : NULL;
    return position
               ? firth_element(r->code, node->variable, FIRTH_ARGUMENTS(position, node->inputs[1]))
               : node;
}

static void add_segment(builder *b, firth_block segment, firth_block *block) {
    firth_code *c = b->code;
    firth_map inside = {.arena = c->arena}, positions = inside;
    firth_count_mentions(c, segment, &inside, 1);
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = at_last_turn;
    r.data = &positions;
    firth_variables named = firth_named_in(c, segment);
    firth_block stores = {0};
    FIRTH_EACH (each, named) {
        firth_variable *v = *each;
        int port = firth_tally(&b->tokens, v) - 1;
        if (port >= 0)
            firth_put(&positions, v,
                      firth_add_scalar(c, block, "token",
                                       firth_offset(c, port_mark(b, port, FIRTH_MARK_MOVED), -1)));
        if (v->role != FIRTH_TEMPORARY || firth_tally(&inside, v) == firth_tally(&b->mentions, v))
            continue;
        if (v->rank) {
            put_in_state(b, v, firth_element_count(c, v)->constant.integer);
            continue;
        }
        firth_node *own = firth_add_scalar(c, block, v->name, home_of(b, v));
        firth_replace(&r, v, own);
        if (firth_assigns(segment, v)) firth_add_assign(c, &stores, home_of(b, v), own);
    }
    firth_add_steps(c, block, firth_rewrite_block(&r, segment));
    firth_add_steps(c, block, stores);
}

/* Turns */

static void add_settling(const builder *b, firth_block *block) {
    for (int port = 0; port < b->behaviour->input_count; port++)
        firth_add_assign(b->code, block, port_mark(b, port, FIRTH_MARK_HELD),
                         firth_index(b->code, 0));
}

static void add_turn(builder *b, int port, firth_block *block) {
    firth_code *c = b->code;
    firth_node *moved = port_mark(b, port, FIRTH_MARK_MOVED),
               *held = port_mark(b, port, FIRTH_MARK_HELD);
    firth_block waiting = {0};
    firth_add_steps(c, &waiting, b->stores);
    firth_add_assign(c, &waiting, mark(b, FIRTH_MARK_PLACE), firth_index(c, ++b->turn_count));
    firth_add_assign(c, &waiting, mark(b, FIRTH_MARK_AWAITED), firth_index(c, port));
    firth_add_return(c, &waiting, 0);
    firth_node *is_at_limit =
        firth_binary(c->pool, FIRTH_EQ, moved, port_mark(b, port, FIRTH_MARK_LIMIT));
    firth_add_if(c, block, firth_binary(c->pool, FIRTH_OR, is_at_limit, b->has_faulted), waiting,
                 (firth_block){0});
    firth_add_assign(c, block, firth_value_of(c, b->place), firth_index(c, 0));
    firth_add_assign(c, block, moved, firth_offset(c, moved, 1));
    if (port < b->behaviour->input_count)
        firth_add_assign(c, block, held, firth_offset(c, held, 1));
    else
        add_settling(b, block);
}

static firth_block resumable(builder *b, firth_block steps);

/* Runs the steps unless the machine is on its way to a turn that has no number yet. */
static void add_unless_later(const builder *b, firth_block steps, firth_block *block) {
    firth_code *c = b->code;
    firth_add_if(c, block,
                 firth_at_most(c, firth_value_of(c, b->place), firth_index(c, b->turn_count)),
                 steps, (firth_block){0});
}

static void add_waiting(builder *b, const firth_step *step, firth_block *block) {
    if (turn_of(b, step) >= 0) {
        add_turn(b, turn_of(b, step), block);
        return;
    }
    firth_step *copy = firth_add_step(
        b->code, block, (firth_step){step->kind, step->location, .value = step->value});
    if (step->value->op != FIRTH_CONSTANT) copy->value = home_of(b, step->value->variable);
    firth_block other = resumable(b, step->other);
    if (step->kind == FIRTH_STEP_WHILE)
        add_unless_later(b, other, &copy->other);
    else
        copy->other = other;
    copy->body = resumable(b, step->body);
}

/* `starts` has the steps that take turns, and then the block's end. Halving it keeps the way to any
 * turn short. */
static void add_stretches(builder *b, firth_block steps, const int *starts, int count,
                          firth_block *block) {
    if (count == 1) {
        add_waiting(b, steps.items[starts[0]], block);
        add_segment(b, firth_slice(steps, starts[0] + 1, starts[1]), block);
        return;
    }
    firth_block first = {0};
    add_stretches(b, steps, starts, count / 2, &first);
    add_unless_later(b, first, block);
    add_stretches(b, steps, starts + count / 2, count - count / 2, block);
}

static firth_block resumable(builder *b, firth_block steps) {
    firth_numbers starts = {0};
    for (int i = 0; i < steps.count; i++)
        if (count_turns(b, firth_slice(steps, i, i + 1))) FIRTH_PUSH(b->code->arena, starts, i);
    FIRTH_PUSH(b->code->arena, starts, steps.count);
    firth_block first = {0}, block = {0};
    add_segment(b, firth_slice(steps, 0, starts.items[0]), &first);
    if (starts.count < 2) return first;
    add_unless_later(b, first, &block);
    add_stretches(b, steps, starts.items, starts.count - 1, &block);
    return block;
}

/* The whole */

static void take_count(builder *b, int port, int which, const char *name) {
    firth_node *element = port_mark(b, port, which),
               *scalar = firth_add_scalar(b->code, &b->code->body, name, element);
    scalar->variable->is_size = true;
    firth_put(&b->counts, element, scalar);
    firth_add_assign(b->code, &b->stores, element, scalar);
}

static void take_counts(builder *b, firth_block steps) {
    const firth_behaviour *about = b->behaviour;
    if ((int64_t)count_turns(b, steps) * about->ports.count > MOST_STORED_COUNTS) return;
    for (int port = 0; port < about->ports.count; port++) {
        take_count(b, port, FIRTH_MARK_MOVED, "moved");
        if (port < about->input_count) take_count(b, port, FIRTH_MARK_HELD, "held");
    }
}

static firth_block without_declarations_of_state(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        if ((*step)->kind == FIRTH_STEP_DECLARE && (*step)->variable->role == FIRTH_ARGUMENT)
            continue;
        firth_step *copy = firth_add_step(c, &result, **step);
        copy->body = without_declarations_of_state(c, copy->body);
        copy->other = without_declarations_of_state(c, copy->other);
    }
    return result;
}

/* The start, and then the trip in a loop without end. */
static firth_block import_behaviour(builder *b, const firth_habit *h) {
    firth_code *c = b->code;
    firth_block steps = {0};
    if (!h->start && !h->trip) return steps;
    firth_variable **parameters = add_parameters(b, h->trip ? h->trip : h->start);
    firth_node *fault =
        firth_flat_element(c, parameters[firth_fault_at(h->behaviour)], firth_index(c, 0));
    b->has_faulted =
        h->may_fault ? firth_binary(c->pool, FIRTH_NE, fault, firth_number(c->pool, FIRTH_I32, 0))
                     : firth_truth(c, false);
    if (h->start) steps = firth_import_steps(c, h->start, h->start->body, parameters);
    if (h->trip)
        firth_add_step(
            c, &steps,
            (firth_step){FIRTH_STEP_WHILE, .value = firth_truth(c, true),
                         .body = firth_import_steps(c, h->trip, firth_reroll(h), parameters)});
    return steps;
}

firth_routine *firth_make_machine(firth_arena *arena, const firth_habit *h, int64_t *state_bytes) {
    firth_code *c = firth_new_code(arena, h->behaviour->name);
    builder b = {h->behaviour,
                 c,
                 FIRTH_NEW(arena, firth_routine),
                 .tokens = {.arena = arena},
                 .turns = {.arena = arena},
                 .mentions = {.arena = arena},
                 .homes = {.arena = arena},
                 .counts = {.arena = arena}};
    *b.routine = (firth_routine){.title = h->behaviour->name, .code = c};
    b.marks = add_argument(&b, new_row(&b, "marks", FIRTH_I64),
                           (firth_binding){.kind = FIRTH_BIND_MARKS});
    firth_block steps = hold_control(&b, import_behaviour(&b, h));
    firth_count_mentions(c, steps, &b.mentions, 1);
    b.place = firth_add_scalar(c, &c->body, "place", mark(&b, FIRTH_MARK_PLACE))->variable;
    take_counts(&b, steps);
    firth_add_steps(c, &c->body, without_declarations_of_state(c, resumable(&b, steps)));
    if (h->trip) add_settling(&b, &c->body.items[c->body.count - 1]->body);
    firth_add_steps(c, &c->body, b.stores);
    firth_add_assign(c, &c->body, mark(&b, FIRTH_MARK_AWAITED), firth_index(c, -1));
    for (int type = 0; type < FIRTH_TYPE_COUNT; type++)
        if (b.shelves[type]) put_in_state(&b, b.shelves[type], b.shelved[type]);
    *state_bytes = b.state_bytes;
    return b.routine;
}
