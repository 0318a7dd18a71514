/* Each step is first given a tape: the distinct nodes of its expressions, inputs first. Running the
 * tape leaves each node's value in a table, so a shared node is computed once for each step. */
#include "ir/execute.h"

#include "ir/evaluate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct storage {
    char *elements;
    bool *is_written;            /* for each element; NULL where the elements are not ours */
    bool is_lent;                /* not ours, but ours to write */
    const firth_variable *owner; /* that declared it, before any swap */
    int64_t extents[FIRTH_MAX_RANK], length;
} storage;

typedef struct cell {
    const firth_variable *variable;
    firth_scalar scalar;
    bool is_set;
    storage array;
    int last_use; /* the last outermost step that names it */
} cell;

typedef struct action action;
typedef FIRTH_LIST(action) actions;

struct action {
    const firth_step *step;
    firth_nodes tape;
    actions body, other;
    firth_variables dying; /* after an outermost step */
};

typedef struct machine {
    firth_arena *arena;
    const firth_code *code;
    const firth_program *program; /* or NULL */
    firth_scalar *values;         /* by node */
    int *taped_by;                /* by node: the last tape that it went on */
    cell *cells;                  /* by variable */
    const int *stop;              /* or NULL */
    int tape_count, outermost;
    bool has_returned;
    int outcome;
    firth_location location;
    firth_error *error;
} machine;

#define FAIL(m, ...)                                                                               \
    ((m)->program ? firth_fail((m)->error, (m)->location, FIRTH_INTERNAL_ERROR,                    \
                               "internal error: " __VA_ARGS__)                                     \
                  : firth_fail((m)->error, (m)->location, FIRTH_BAD_INPUT, __VA_ARGS__))

static cell *cell_of(const machine *m, const firth_variable *variable) {
    return &m->cells[variable->id];
}

static const char *name_of(const firth_variable *variable) {
    return variable->name ? variable->name : "a temporary";
}

/* Tapes */

static void note_use(machine *m, const firth_variable *variable) {
    cell_of(m, variable)->variable = variable;
    cell_of(m, variable)->last_use = m->outermost;
}

typedef struct visit {
    firth_node *node;
    int next_input;
} visit;

static void add_to_tape(machine *m, firth_nodes *tape, firth_node *root) {
    FIRTH_LIST(visit) stack = {0};
    if (root && m->taped_by[root->id] != m->tape_count)
        FIRTH_PUSH(m->arena, stack, (visit){root, 0});
    while (stack.count) {
        visit *top = &stack.items[stack.count - 1];
        firth_node *node = top->node;
        if (top->next_input < node->input_count) {
            firth_node *input = node->inputs[top->next_input++];
            if (m->taped_by[input->id] != m->tape_count)
                FIRTH_PUSH(m->arena, stack, (visit){input, 0});
            continue;
        }
        stack.count--;
        m->taped_by[node->id] = m->tape_count;
        if (node->op == FIRTH_LOAD) note_use(m, node->variable);
        if (node->op == FIRTH_CONSTANT)
            m->values[node->id] = node->constant;
        else
            FIRTH_PUSH(m->arena, *tape, node);
    }
}

static firth_nodes extents_tape(machine *m, const firth_variable *array) {
    firth_nodes tape = {0};
    m->tape_count++;
    note_use(m, array);
    for (int axis = 0; axis < array->rank; axis++)
        add_to_tape(m, &tape, array->extents[axis]);
    return tape;
}

static firth_nodes step_tape(machine *m, const firth_step *step) {
    if (step->kind == FIRTH_STEP_DECLARE) return extents_tape(m, step->variable);
    firth_nodes tape = {0};
    m->tape_count++;
    if (step->kind == FIRTH_STEP_FOR) {
        add_to_tape(m, &tape, step->begin);
        add_to_tape(m, &tape, step->end);
        return tape;
    }
    if (step->kind == FIRTH_STEP_SWAP)
        note_use(m, step->value->variable);
    else
        add_to_tape(m, &tape, step->value);
    if (!step->target) return tape;
    note_use(m, step->target->variable);
    for (int i = 0; i < step->target->input_count; i++)
        add_to_tape(m, &tape, step->target->inputs[i]);
    return tape;
}

static actions translate(machine *m, firth_block block, bool is_outermost) {
    actions all = {FIRTH_NEW_ARRAY(m->arena, action, block.count), block.count, block.count};
    for (int i = 0; i < block.count; i++) {
        if (is_outermost) m->outermost = i;
        action *a = &all.items[i];
        a->step = block.items[i];
        a->tape = step_tape(m, a->step);
        a->body = translate(m, a->step->body, false);
        a->other = translate(m, a->step->other, false);
    }
    return all;
}

/* Expressions */

static firth_status locate(const machine *m, const firth_node *element, int64_t *position) {
    const firth_variable *variable = element->variable;
    const storage *array = &cell_of(m, variable)->array;
    if (!array->elements) return FAIL(m, "%s is used before it is declared", name_of(variable));
    *position = 0;
    for (int axis = 0; axis < element->input_count; axis++) {
        int64_t index = m->values[element->inputs[axis]->id].integer, extent = array->extents[axis];
        if (index < 0 || index >= extent)
            return FAIL(m, "index %" PRId64 " is outside axis %d of %s, whose extent is %" PRId64,
                        index, axis, name_of(variable), extent);
        *position = *position * extent + index;
    }
    return FIRTH_OK;
}

static firth_status load(const machine *m, const firth_node *node, firth_scalar *value) {
    const cell *c = cell_of(m, node->variable);
    if (!node->input_count) {
        *value = c->scalar;
        return c->is_set ? FIRTH_OK
                         : FAIL(m, "%s is read before it is set", name_of(node->variable));
    }
    int64_t position;
    FIRTH_TRY(locate(m, node, &position));
    if (c->array.is_written && !c->array.is_written[position])
        return FAIL(m, "element %" PRId64 " of %s is read before it is written", position,
                    name_of(node->variable));
    if (node->type == FIRTH_F32)
        memcpy(&value->f32, c->array.elements + position * sizeof(float), sizeof(float));
    else
        *value = firth_load_scalar(node->type,
                                   c->array.elements + position * firth_type_size(node->type));
    return FIRTH_OK;
}

static firth_status store(const machine *m, const firth_node *target, firth_scalar value) {
    cell *c = cell_of(m, target->variable);
    if (!target->input_count) {
        c->scalar = value;
        c->is_set = true;
        return FIRTH_OK;
    }
    int64_t position;
    FIRTH_TRY(locate(m, target, &position));
    if (c->array.is_written)
        c->array.is_written[position] = true;
    else if (!c->array.is_lent)
        return FAIL(m, "%s is not writable", name_of(target->variable));
    firth_store_scalar(target->type, c->array.elements + position * firth_type_size(target->type),
                       value);
    return FIRTH_OK;
}

/* Most of what a model does, without the cost of firth_apply. */
static bool add_or_multiply(const machine *m, const firth_node *node, firth_scalar *value) {
    bool adds = node->op == FIRTH_ADD;
    if (!adds && node->op != FIRTH_MULTIPLY) return false;
    const firth_scalar *a = &m->values[node->inputs[0]->id], *b = &m->values[node->inputs[1]->id];
    if (node->type == FIRTH_F32) {
        value->f32 = adds ? a->f32 + b->f32 : a->f32 * b->f32;
    } else if (node->type == FIRTH_I64) {
        uint64_t x = (uint64_t)a->integer, y = (uint64_t)b->integer;
        value->integer = (int64_t)(adds ? x + y : x * y);
    }
    return node->type == FIRTH_F32 || node->type == FIRTH_I64;
}

static firth_status compute(const machine *m, const firth_node *node, firth_scalar *value) {
    if (!firth_is_arithmetic(node) || node->lanes)
        return FAIL(m, "the interpreter cannot run %s", firth_op_name(node->op));
    if (add_or_multiply(m, node, value)) return FIRTH_OK;
    firth_scalar inputs[3];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = m->values[node->inputs[i]->id];
    return firth_apply(node, inputs, value) ? FIRTH_OK : FAIL(m, "an integer division traps");
}

static firth_status play(const machine *m, firth_nodes tape) {
    for (int i = 0; i < tape.count; i++) {
        const firth_node *node = tape.items[i];
        firth_scalar *value = &m->values[node->id];
        FIRTH_TRY(node->op == FIRTH_LOAD ? load(m, node, value) : compute(m, node, value));
    }
    return FIRTH_OK;
}

static int64_t integer_of(const machine *m, const firth_node *node) {
    return m->values[node->id].integer;
}

/* Arrays */

static void discard(storage *array) {
    if (array->is_written) {
        free(array->elements);
        free(array->is_written);
    }
    *array = (storage){0};
}

static void discard_all(void *data) {
    const machine *m = data;
    for (int i = 0; i < m->code->variable_count; i++)
        discard(&m->cells[i].array);
}

/* From extents that have been played. The length is -1 if it is beyond any memory. */
static firth_status measure(const machine *m, const firth_variable *variable, storage *array) {
    bool is_empty = false, overflows = false;
    array->length = 1;
    for (int axis = 0; axis < variable->rank; axis++) {
        int64_t extent = array->extents[axis] = integer_of(m, variable->extents[axis]);
        if (variable->role == FIRTH_ARGUMENT && extent == FIRTH_UNKNOWN_EXTENT)
            extent = array->extents[axis] = INT64_MAX;
        if (extent < 0)
            return FAIL(m, "axis %d of %s has the extent %" PRId64, axis, name_of(variable),
                        extent);
        is_empty |= extent == 0;
        overflows |= __builtin_mul_overflow(array->length, extent, &array->length);
    }
    if (overflows) array->length = is_empty ? 0 : -1;
    return FIRTH_OK;
}

static void give_up(machine *m, int outcome) {
    m->has_returned = true;
    m->outcome = outcome;
}

static firth_status declare(machine *m, const firth_variable *variable) {
    storage *array = &cell_of(m, variable)->array;
    discard(array);
    array->owner = variable;
    FIRTH_TRY(measure(m, variable, array));
    size_t room = array->length > 0 ? (size_t)array->length : 1;
    if (array->length >= 0) array->is_written = calloc(room, sizeof(bool));
    if (array->is_written) array->elements = calloc(room, (size_t)firth_type_size(variable->type));
    if (!array->elements) give_up(m, FIRTH_OUT_OF_MEMORY);
    return FIRTH_OK;
}

static firth_status borrow(machine *m, const firth_variable *variable, const void *elements) {
    storage *array = &cell_of(m, variable)->array;
    FIRTH_TRY(play(m, extents_tape(m, variable)));
    array->elements = elements ? (char *)elements : (char *)array; /* an empty one may have none */
    return measure(m, variable, array);
}

static void swap(const machine *m, const firth_step *step) {
    cell *a = cell_of(m, step->target->variable), *b = cell_of(m, step->value->variable);
    storage first = a->array;
    a->array = b->array;
    b->array = first;
}

/* Steps */

static firth_status run_all(machine *m, actions all);

static firth_status run_trip(machine *m, actions body) {
    if (m->stop && __atomic_load_n(m->stop, __ATOMIC_RELAXED)) give_up(m, FIRTH_STOPPED);
    return run_all(m, body);
}

static firth_status run_for(machine *m, const action *a) {
    const firth_step *loop = a->step;
    cell *index = cell_of(m, loop->variable);
    int64_t end = integer_of(m, loop->end), stride = loop->stride ? loop->stride : 1;
    for (int64_t i = integer_of(m, loop->begin); i < end && !m->has_returned; i += stride) {
        index->scalar.integer = i;
        index->is_set = true;
        FIRTH_TRY(run_trip(m, a->body));
    }
    index->is_set = false;
    return FIRTH_OK;
}

static firth_status run_while(machine *m, const action *a) {
    for (;;) {
        FIRTH_TRY(run_all(m, a->other));
        if (m->has_returned) return FIRTH_OK;
        FIRTH_TRY(play(m, a->tape));
        if (!integer_of(m, a->step->value)) return FIRTH_OK;
        FIRTH_TRY(run_trip(m, a->body));
        if (m->has_returned) return FIRTH_OK;
    }
}

static bool is_copy(const firth_step *step) {
    return step->kind == FIRTH_STEP_ASSIGN && step->target->input_count &&
           step->target->variable->role == FIRTH_TEMPORARY && step->value->op == FIRTH_LOAD &&
           step->value->input_count;
}

/* A tape may copy an element that was never written. Reading the copy is the fault. */
static firth_status copy(const machine *m, const action *a) {
    const firth_node *from = a->step->value, *to = a->step->target;
    const bool *was_written = cell_of(m, from->variable)->array.is_written;
    bool *is_written = cell_of(m, to->variable)->array.is_written, is_blank = false;
    int64_t position = 0;
    FIRTH_EACH (node, a->tape) {
        if (*node == from && was_written) {
            FIRTH_TRY(locate(m, from, &position));
            is_blank = !was_written[position];
        }
        if (*node != from || !is_blank || !is_written)
            FIRTH_TRY(play(m, (firth_nodes){node, 1, 1}));
    }
    if (!is_blank || !is_written) return store(m, to, m->values[from->id]);
    FIRTH_TRY(locate(m, to, &position));
    is_written[position] = false;
    return FIRTH_OK;
}

static firth_status run(machine *m, const action *a) {
    const firth_step *step = a->step;
    if (step->location.file) m->location = step->location;
    if (step->kind == FIRTH_STEP_WHILE) return run_while(m, a);
    if (is_copy(step)) return copy(m, a);
    FIRTH_TRY(play(m, a->tape));
    switch (step->kind) {
    case FIRTH_STEP_ASSIGN: return store(m, step->target, m->values[step->value->id]);
    case FIRTH_STEP_IF: return run_all(m, integer_of(m, step->value) ? a->body : a->other);
    case FIRTH_STEP_FOR: return run_for(m, a);
    case FIRTH_STEP_GROUP: return run_all(m, a->body);
    case FIRTH_STEP_DECLARE: return declare(m, step->variable);
    case FIRTH_STEP_SWAP: swap(m, step); return FIRTH_OK;
    case FIRTH_STEP_RETURN: give_up(m, (int)integer_of(m, step->value)); return FIRTH_OK;
    default: return FAIL(m, "the interpreter cannot run a step of a plan");
    }
}

static firth_status run_all(machine *m, actions all) {
    for (int i = 0; i < all.count && !m->has_returned; i++) {
        FIRTH_TRY(run(m, &all.items[i]));
        FIRTH_EACH (dead, all.items[i].dying)
            discard(&cell_of(m, *dead)->array);
    }
    return FIRTH_OK;
}

/* The call */

static firth_status bind_arguments(machine *m, const firth_call_frame *frame) {
    const firth_code *code = m->program->code;
    int size_count = m->program->sizes.count;
    for (int i = 0; i < code->arguments.count; i++) {
        const firth_variable *argument = code->arguments.items[i];
        if (i >= size_count) {
            cell_of(m, argument)->array.is_lent =
                m->program->inputs.items[i - size_count].is_written;
            FIRTH_TRY(borrow(m, argument, frame->inputs[i - size_count]));
            continue;
        }
        cell_of(m, argument)->scalar.integer = frame->sizes[i];
        cell_of(m, argument)->is_set = true;
    }
    return FIRTH_OK;
}

/* Tables get their storage, and temporaries the step after which they lose theirs. */
static firth_status plan_storage(machine *m, actions body) {
    for (int i = 0; i < m->code->variable_count; i++) {
        const firth_variable *variable = m->cells[i].variable;
        if (!variable || !variable->rank) continue;
        if (variable->role == FIRTH_DATA) FIRTH_TRY(borrow(m, variable, variable->table));
        if (variable->role == FIRTH_TEMPORARY && !variable->ring)
            FIRTH_PUSH(m->arena, body.items[m->cells[i].last_use].dying,
                       (firth_variable *)variable);
    }
    return FIRTH_OK;
}

static firth_status hand_over(machine *m, const firth_call_frame *frame, int index) {
    const firth_variable *output = m->program->code->outputs.items[index];
    const firth_tensor_port *port = &m->program->results.items[index];
    storage *array = &cell_of(m, output)->array;
    for (const firth_variable *v = output->ring; v && v != output; v = v->ring)
        if (cell_of(m, v)->array.owner == output) array = &cell_of(m, v)->array;
    m->location = m->program->location;
    if (!array->is_written || memchr(array->is_written, false, (size_t)array->length))
        return FAIL(m, "the result %s is not written in full", port->name);
    for (int axis = 0; axis < port->rank; axis++)
        frame->extents[index][axis] = array->extents[axis];
    frame->results[index] = array->elements;
    array->elements = NULL;
    return FIRTH_OK;
}

typedef struct call {
    const firth_program *program;
    const firth_call_frame *frame;
    int *outcome;
} call;

static machine *new_machine(firth_arena *arena, const firth_code *code, firth_error *error) {
    machine *m = FIRTH_NEW(arena, machine);
    *m = (machine){.arena = arena,
                   .code = code,
                   .values = FIRTH_NEW_ARRAY(arena, firth_scalar, code->pool->nodes.count),
                   .taped_by = FIRTH_NEW_ARRAY(arena, int, code->pool->nodes.count),
                   .cells = FIRTH_NEW_ARRAY(arena, cell, code->variable_count),
                   .error = error};
    firth_defer(arena, discard_all, m);
    return m;
}

static firth_status run_code(machine *m) {
    actions checks = translate(m, m->code->checks, false), body = translate(m, m->code->body, true);
    FIRTH_TRY(plan_storage(m, body));
    FIRTH_TRY(run_all(m, checks));
    return run_all(m, body);
}

static firth_status execute(firth_arena *arena, void *data, firth_error *error) {
    const call *c = data;
    machine *m = new_machine(arena, c->program->code, error);
    m->program = c->program;
    m->stop = c->frame->stop;
    m->location = c->program->location;
    FIRTH_TRY(bind_arguments(m, c->frame));
    FIRTH_TRY(run_code(m));
    *c->outcome = m->outcome;
    for (int i = 0; i < m->code->outputs.count && m->outcome == FIRTH_RAN; i++)
        FIRTH_TRY(hand_over(m, c->frame, i));
    return FIRTH_OK;
}

firth_status firth_execute(const firth_program *program, const firth_call_frame *frame,
                           int *outcome, firth_error *error) {
    return firth_with_arena(execute, &(call){program, frame, outcome}, error);
}

typedef struct call_in_place {
    const firth_code *code;
    void *const *arguments;
} call_in_place;

static firth_status execute_in_place(firth_arena *arena, void *data, firth_error *error) {
    const call_in_place *c = data;
    machine *m = new_machine(arena, c->code, error);
    for (int i = 0; i < c->code->arguments.count; i++) {
        const firth_variable *argument = c->code->arguments.items[i];
        cell_of(m, argument)->array.is_lent = true;
        FIRTH_TRY(borrow(m, argument, c->arguments[i]));
    }
    FIRTH_TRY(run_code(m));
    return m->outcome == FIRTH_RAN
               ? FIRTH_OK
               : firth_fail(error, m->location, FIRTH_NO_MEMORY, "out of memory");
}

firth_status firth_execute_in_place(const firth_code *code, void *const *arguments,
                                    firth_error *error) {
    return firth_with_arena(execute_in_place, &(call_in_place){code, arguments}, error);
}
