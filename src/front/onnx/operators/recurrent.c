/* RNN, GRU and LSTM. The inputs' part of every gate is one product over all the steps. A loop over
 * time then adds the state's part, and keeps each state in a pair of arrays that swap. */
#include "front/onnx/operators/recurrent_curve.h"

#include <math.h>

typedef enum cell { RNN, GRU, LSTM } cell;
enum {
    X,
    WEIGHTS,
    RECURRENCE,
    BIAS,
    LENGTHS,
    FIRST_HIDDEN,
    FIRST_MEMORY,
    PEEPHOLES
}; /* the inputs */
enum { HIDDEN, MEMORY, MOST_STATES };
enum { FORWARD, REVERSE, BIDIRECTIONAL };
enum { MOST_CURVES = 6 }; /* of a bidirectional LSTM */

static const struct {
    int gates, states, curves;
} cells[] = {[RNN] = {1, 1, 1}, [GRU] = {3, 1, 2}, [LSTM] = {4, 2, 3}};

typedef struct layer {
    firth_operation *op;
    firth_writer *w;
    cell cell;
    const firth_tensor *x;
    int direction, passes;
    bool is_batch_first, couples_gates, resets_last;
    double clip;
    firth_curve curves[MOST_CURVES];
    firth_node *steps, *batch, *width;
} layer;

/* One direction of a layer. */
typedef struct pass {
    const layer *l;
    firth_writer *w;
    int number;
    firth_node *side, *time;
    const firth_tensor *driven;     /* [time][batch][gate and unit]: the inputs' part */
    const firth_tensor *recurrence; /* of the gates that need only the state */
    const firth_tensor *candidate;  /* of a GRU that resets first: the rest of it */
    const firth_tensor *late_bias;  /* of a GRU that resets last: the recurrence's own bias */
    const firth_tensor *states[MOST_STATES], *spares[MOST_STATES];
    const firth_tensor **outputs; /* its own, with one direction each; NULL if not wanted */
} pass;

static firth_node *activate(const pass *p, int which, firth_node *x) {
    return firth_apply_curve(p->w, &p->l->curves[p->number * cells[p->l->cell].curves + which], x);
}

static firth_node *gate(const pass *p, int which, firth_node *x) {
    firth_writer *w = p->w;
    double clip = p->l->clip;
    if (clip == INFINITY) return activate(p, which, x);
    x = firth_no_more_than(w, x, firth_like(w, x, clip));
    return activate(p, which, firth_no_less_than(w, x, firth_like(w, x, -clip)));
}

/* Unit `j` of the gate numbered `number`. */
static firth_node *unit(const pass *p, int number, firth_node *j) {
    return firth_plus(p->w->code, firth_scale(p->w->code, p->l->width, number), j);
}

/* A map over the batch and the units of `count` gates. */
static firth_map_writer begin_units(const pass *p, int count) {
    return firth_begin_map(
        p->w, firth_inner_dtype(p->l->x), 2,
        (firth_node *[]){p->l->batch, firth_scale(p->w->code, p->l->width, count)});
}

/* This direction's rows of W or R for `count` gates from `first` on. */
static const firth_tensor *slice_rows(const pass *p, int input, int first, int count) {
    const firth_tensor *all = p->l->op->inputs[input];
    firth_node *extents[] = {firth_scale(p->w->code, p->l->width, count), all->extents[2]};
    firth_map_writer y = firth_begin_map(p->w, all->dtype, 2, extents);
    return firth_end_map(p->w, &y, FIRTH_AT(p->w, all, p->side, unit(p, first, y.at[0]), y.at[1]));
}

/* The sum of the bias's halves in [first, end), or NULL without a bias. */
static const firth_tensor *sum_biases(const pass *p, int first, int end) {
    const firth_tensor *bias = firth_operand(p->l->op, BIAS);
    if (!bias) return NULL;
    int gates = cells[p->l->cell].gates;
    firth_node *length = firth_scale(p->w->code, p->l->width, gates), *sum = NULL;
    firth_map_writer y = firth_begin_map(p->w, firth_inner_dtype(bias), 1, &length);
    for (int half = first; half < end; half++) {
        firth_node *term = FIRTH_AT(p->w, bias, p->side, unit(p, half * gates, y.at[0]));
        sum = sum ? firth_add(p->w, sum, term) : term;
    }
    return firth_end_map(p->w, &y, sum);
}

/* The element of X, or of a first or last state. `lead` is the time or the direction. */
static firth_node *laid_out(const layer *l, const firth_tensor *t, firth_node *lead,
                            firth_node *row, firth_node *j) {
    return l->is_batch_first ? FIRTH_AT(l->w, t, row, lead, j) : FIRTH_AT(l->w, t, lead, row, j);
}

static const firth_tensor *drive(const pass *p) {
    const layer *l = p->l;
    firth_writer *w = p->w;
    const firth_tensor *rows = slice_rows(p, WEIGHTS, 0, cells[l->cell].gates);
    const firth_tensor *bias = sum_biases(p, 0, l->resets_last ? 1 : 2);
    firth_map_writer y = firth_begin_map(w, firth_inner_dtype(l->x), 3,
                                         (firth_node *[]){l->steps, l->batch, rows->extents[0]});
    firth_node *sum = firth_let(w, firth_real(w, l->x, 0)),
               *k = firth_begin_for(w, rows->extents[1]);
    firth_node *x = laid_out(l, l->x, y.at[0], y.at[1], k);
    firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, x, FIRTH_AT(w, rows, y.at[2], k)));
    firth_end(w);
    return firth_end_map(w, &y, bias ? firth_add(w, sum, FIRTH_AT(w, bias, y.at[2])) : sum);
}

static firth_node *driven_at(const pass *p, int number, firth_node *const *at) {
    return FIRTH_AT(p->w, p->driven, p->time, at[0], unit(p, number, at[1]));
}

/* state * rows', plus the inputs' part from gate `first` on, unless that must wait for a reset. */
static const firth_tensor *recur(const pass *p, const firth_tensor *state, const firth_tensor *rows,
                                 int first) {
    firth_writer *w = p->w;
    firth_map_writer y =
        firth_begin_map(w, state->dtype, 2, (firth_node *[]){p->l->batch, rows->extents[0]});
    firth_node *sum = firth_let(w, firth_real(w, state, 0)), *k = firth_begin_for(w, p->l->width);
    firth_node *h = FIRTH_AT(w, state, y.at[0], k);
    firth_accumulate(w, FIRTH_SUM, sum, firth_mul(w, h, FIRTH_AT(w, rows, y.at[1], k)));
    firth_end(w);
    if (!p->l->resets_last) sum = firth_add(w, sum, driven_at(p, first, y.at));
    if (p->late_bias) sum = firth_add(w, sum, FIRTH_AT(w, p->late_bias, y.at[1]));
    return firth_end_map(w, &y, sum);
}

static firth_node *sum_at(const pass *p, const firth_tensor *sums, int number,
                          firth_node *const *at) {
    return FIRTH_AT(p->w, sums, at[0], unit(p, number, at[1]));
}

static void step_plain(const pass *p, const firth_tensor *sums, const firth_tensor **next) {
    firth_map_writer y = begin_units(p, 1);
    next[HIDDEN] = firth_end_map(p->w, &y, gate(p, 0, sum_at(p, sums, 0, y.at)));
}

enum { UPDATE_GATE, RESET_GATE, GRU_CANDIDATE };

static firth_node *gru_gate(const pass *p, const firth_tensor *sums, int number,
                            firth_node *const *at) {
    firth_node *sum = sum_at(p, sums, number, at);
    return gate(p, 0, p->l->resets_last ? firth_add(p->w, sum, driven_at(p, number, at)) : sum);
}

static const firth_tensor *gru_candidate(const pass *p, const firth_tensor *sums) {
    firth_writer *w = p->w;
    firth_map_writer y = begin_units(p, 1);
    firth_node *reset = gru_gate(p, sums, RESET_GATE, y.at);
    if (!p->candidate) {
        firth_node *kept = firth_mul(w, reset, sum_at(p, sums, GRU_CANDIDATE, y.at));
        return firth_end_map(w, &y, firth_add(w, kept, driven_at(p, GRU_CANDIDATE, y.at)));
    }
    firth_node *kept = firth_mul(w, reset, firth_at(w, p->states[HIDDEN], y.at));
    return recur(p, firth_end_map(w, &y, kept), p->candidate, GRU_CANDIDATE);
}

static void step_gru(const pass *p, const firth_tensor *sums, const firth_tensor **next) {
    firth_writer *w = p->w;
    const firth_tensor *candidate = gru_candidate(p, sums);
    firth_map_writer y = begin_units(p, 1);
    firth_node *update = gru_gate(p, sums, UPDATE_GATE, y.at);
    firth_node *fresh = gate(p, 1, firth_at(w, candidate, y.at));
    fresh = firth_mul(w, firth_sub(w, firth_real(w, sums, 1), update), fresh);
    firth_node *kept = firth_mul(w, update, firth_at(w, p->states[HIDDEN], y.at));
    next[HIDDEN] = firth_end_map(w, &y, firth_add(w, fresh, kept));
}

enum { INPUT_GATE, OUTPUT_GATE, FORGET_GATE, LSTM_CANDIDATE };

static firth_node *lstm_gate(const pass *p, const firth_tensor *sums, int number,
                             firth_node *memory, firth_node *const *at) {
    const firth_tensor *peepholes = firth_operand(p->l->op, PEEPHOLES);
    firth_node *sum = sum_at(p, sums, number, at);
    if (!peepholes) return gate(p, 0, sum);
    firth_node *peephole = FIRTH_AT(p->w, peepholes, p->side, unit(p, number, at[1]));
    return gate(p, 0, firth_add(p->w, sum, firth_mul(p->w, peephole, memory)));
}

static void step_lstm(const pass *p, const firth_tensor *sums, const firth_tensor **next) {
    firth_writer *w = p->w;
    firth_map_writer y = begin_units(p, 1);
    firth_node *memory = firth_at(w, p->states[MEMORY], y.at);
    firth_node *input = lstm_gate(p, sums, INPUT_GATE, memory, y.at);
    firth_node *forget = p->l->couples_gates ? firth_sub(w, firth_real(w, sums, 1), input)
                                             : lstm_gate(p, sums, FORGET_GATE, memory, y.at);
    firth_node *fresh = firth_mul(w, input, gate(p, 1, sum_at(p, sums, LSTM_CANDIDATE, y.at)));
    next[MEMORY] = firth_end_map(w, &y, firth_add(w, firth_mul(w, forget, memory), fresh));
    y = begin_units(p, 1);
    memory = firth_at(w, next[MEMORY], y.at);
    firth_node *output = lstm_gate(p, sums, OUTPUT_GATE, memory, y.at);
    next[HIDDEN] = firth_end_map(w, &y, firth_mul(w, output, activate(p, 2, memory)));
}

/* `value` in a row that is longer than `time`, and otherwise `ended`. */
static firth_node *while_running(const pass *p, firth_node *row, firth_node *time,
                                 firth_node *value, firth_node *ended) {
    const firth_tensor *lengths = firth_operand(p->l->op, LENGTHS);
    if (!lengths) return value;
    firth_node *length = firth_convert(p->w->pool, FIRTH_I64, FIRTH_AT(p->w, lengths, row));
    return firth_select(p->w->pool, firth_below(p->w, time, length), value, ended);
}

static void begin_state_loops(const pass *p, firth_node **at) {
    firth_begin_loops(p->w, 2, (firth_node *[]){p->l->batch, p->l->width}, at);
}

static void record_step(const pass *p, const firth_tensor *hidden) {
    firth_writer *w = p->w;
    const firth_tensor *y = p->outputs[0];
    firth_node *at[2] = {0}, *zero = firth_index(w->code, 0);
    begin_state_loops(p, at);
    firth_node *target = p->l->is_batch_first ? FIRTH_AT(w, y, at[0], p->time, zero, at[1])
                                              : FIRTH_AT(w, y, p->time, zero, at[0], at[1]);
    firth_node *value = firth_at(w, hidden, at);
    firth_set(w, target, while_running(p, at[0], p->time, value, firth_real(w, y, 0)));
    firth_end_loops(w, 2);
}

static void take_step(const pass *p) {
    firth_writer *w = p->w;
    cell kind = p->l->cell;
    const firth_tensor *next[MOST_STATES] = {0};
    const firth_tensor *sums = recur(p, p->states[HIDDEN], p->recurrence, 0);
    (kind == RNN ? step_plain : kind == GRU ? step_gru : step_lstm)(p, sums, next);
    if (p->outputs[0]) record_step(p, next[HIDDEN]);
    for (int i = 0; i < MOST_STATES && p->states[i]; i++) {
        firth_node *at[2] = {0};
        begin_state_loops(p, at);
        firth_node *value = firth_at(w, next[i], at);
        value = while_running(p, at[0], p->time, value, firth_at(w, p->states[i], at));
        firth_set(w, firth_at(w, p->spares[i], at), value);
        firth_end_loops(w, 2);
    }
    for (int i = 0; i < MOST_STATES && p->states[i]; i++)
        firth_add_swap(w->code, w->block, p->states[i]->array, p->spares[i]->array);
}

static void start_state(pass *p, int i) {
    const layer *l = p->l;
    const firth_tensor *first = firth_operand(l->op, FIRST_HIDDEN + i);
    firth_node *extents[] = {l->batch, l->width}, *at[2] = {0};
    p->states[i] = firth_new_tensor(p->w, firth_inner_dtype(l->x), 2, extents);
    p->spares[i] = firth_new_tensor(p->w, firth_inner_dtype(l->x), 2, extents);
    begin_state_loops(p, at);
    firth_node *value =
        first ? laid_out(l, first, p->side, at[0], at[1]) : firth_real(p->w, l->x, 0);
    firth_set(p->w, firth_at(p->w, p->states[i], at), value);
    firth_end_loops(p->w, 2);
}

/* A row whose length is given as 0 ends with zeros. */
static void record_state(const pass *p, int i) {
    firth_writer *w = p->w;
    firth_node *at[2] = {0};
    begin_state_loops(p, at);
    firth_node *value = firth_at(w, p->states[i], at), *zero = firth_real(w, p->l->x, 0);
    firth_node *first = firth_index(w->code, 0);
    value = while_running(p, at[0], first, value, zero);
    firth_set(w, laid_out(p->l, p->outputs[1 + i], first, at[0], at[1]), value);
    firth_end_loops(w, 2);
}

static firth_extents state_shape(const layer *l, int count) {
    firth_node *passes = firth_index(l->w->code, count);
    return l->is_batch_first ? (firth_extents){3, {l->batch, passes, l->width}}
                             : (firth_extents){3, {passes, l->batch, l->width}};
}

static firth_extents output_shape(const layer *l, int output, int count) {
    if (output) return state_shape(l, count);
    firth_node *passes = firth_index(l->w->code, count);
    return l->is_batch_first ? (firth_extents){4, {l->batch, l->steps, passes, l->width}}
                             : (firth_extents){4, {l->steps, passes, l->batch, l->width}};
}

static void run_pass(const layer *l, int number, const firth_tensor **outputs) {
    firth_writer *w = l->w;
    pass p = {l, w, number, firth_index(w->code, number), .outputs = outputs};
    for (int i = 0; i <= cells[l->cell].states; i++) {
        firth_extents shape = output_shape(l, i, 1);
        if (firth_is_wanted(l->op, i))
            outputs[i] = firth_new_tensor(w, l->x->dtype, shape.rank, shape.of);
    }
    bool resets_first = l->cell == GRU && !l->resets_last;
    p.driven = drive(&p);
    p.recurrence = slice_rows(&p, RECURRENCE, 0, cells[l->cell].gates - resets_first);
    if (resets_first) p.candidate = slice_rows(&p, RECURRENCE, GRU_CANDIDATE, 1);
    if (l->resets_last) p.late_bias = sum_biases(&p, 1, 2);
    start_state(&p, HIDDEN);
    if (l->cell == LSTM) start_state(&p, MEMORY);
    p.time = firth_begin_for(w, l->steps);
    if (l->direction == REVERSE || number == 1)
        p.time = firth_minus(w->code, firth_offset(w->code, l->steps, -1), p.time);
    take_step(&p);
    firth_end(w);
    for (int i = 0; i < cells[l->cell].states; i++)
        if (outputs[1 + i]) record_state(&p, i);
}

static firth_status read_curves(firth_operation *op, layer *l) {
    firth_strings names = firth_texts_attribute(op, "activations");
    int each = cells[l->cell].curves, count = each * l->passes;
    if (l->cell == RNN && names.count == 2) names.count = count; /* as its default has */
    if (names.count && names.count != count)
        return firth_reject(op, "there are %d activations, not %d", names.count, count);
    for (int i = names.count; i < count; i++)
        FIRTH_PUSH(l->w->arena, names, l->cell != RNN && i % each == 0 ? "Sigmoid" : "Tanh");
    return firth_read_curves(op, names, l->curves);
}

static firth_status read_layer(firth_operation *op, layer *l) {
    *l = (layer){.op = op, .w = op->w, .cell = op->kind->variant, .x = op->inputs[X]};
    FIRTH_TRY(firth_check_operand_rank(op, X, 3, 3));
    FIRTH_TRY(firth_check_operand_rank(op, RECURRENCE, 3, 3));
    FIRTH_TRY(
        firth_choice_attribute(op, "direction", "forward reverse bidirectional", &l->direction));
    l->passes = l->direction == BIDIRECTIONAL ? 2 : 1;
    l->is_batch_first = firth_integer_attribute(op, "layout", 0);
    l->couples_gates = l->cell == LSTM && firth_integer_attribute(op, "input_forget", 0);
    l->resets_last = l->cell == GRU && firth_integer_attribute(op, "linear_before_reset", 0);
    l->clip = firth_real_attribute(op, "clip", INFINITY);
    if (!(l->clip > 0)) return firth_reject(op, "clip must be positive");
    l->steps = l->x->extents[l->is_batch_first];
    l->batch = l->x->extents[!l->is_batch_first];
    l->width = op->inputs[RECURRENCE]->extents[2];
    if (firth_has_attribute(op, "hidden_size")) {
        firth_node *stated = firth_index(l->w->code, firth_integer_attribute(op, "hidden_size", 0));
        FIRTH_TRY(firth_check_equal(l->w, stated, l->width, "hidden_size and the columns of R"));
        l->width = stated;
    }
    return read_curves(op, l);
}

static firth_status check_shapes(firth_operation *op, const layer *l) {
    firth_code *c = l->w->code;
    firth_node *passes = firth_index(c, l->passes);
    firth_node *rows = firth_scale(c, l->width, cells[l->cell].gates);
    const struct {
        const char *name;
        firth_extents shape;
    } inputs[] = {
        [WEIGHTS] = {"W", {3, {passes, rows, l->x->extents[2]}}},
        [RECURRENCE] = {"R", {3, {passes, rows, l->width}}},
        [BIAS] = {"B", {2, {passes, firth_scale(c, rows, 2)}}},
        [LENGTHS] = {"sequence_lens", {1, {l->batch}}},
        [FIRST_HIDDEN] = {"initial_h", state_shape(l, l->passes)},
        [FIRST_MEMORY] = {"initial_c", state_shape(l, l->passes)},
        [PEEPHOLES] = {"P", {2, {passes, firth_scale(c, l->width, 3)}}},
    };
    for (int i = WEIGHTS; i < FIRTH_COUNT(inputs); i++)
        FIRTH_TRY(firth_check_operand_shape(op, i, inputs[i].name, inputs[i].shape.rank,
                                            inputs[i].shape.of));
    if (!firth_operand(op, LENGTHS)) return FIRTH_OK;
    return firth_check_range(l->w, op->inputs[LENGTHS], firth_offset(c, l->steps, 1), NULL,
                             "a sequence's length");
}

/* The directions write arrays of their own, so that they can run side by side. */
static const firth_tensor *join_directions(const layer *l, int output, const firth_tensor *forward,
                                           const firth_tensor *reverse) {
    firth_writer *w = l->w;
    firth_extents shape = output_shape(l, output, 2);
    firth_map_writer y = firth_begin_map(w, l->x->dtype, shape.rank, shape.of);
    firth_map_writer own = y;
    int axis = l->is_batch_first + !output;
    own.at[axis] = firth_index(w->code, 0);
    firth_node *is_forward = firth_below(w, y.at[axis], firth_index(w->code, 1));
    return firth_end_map(w, &y,
                         firth_select(w->pool, is_forward, firth_at(w, forward, own.at),
                                      firth_at(w, reverse, own.at)));
}

static firth_status lower_layer(firth_operation *op) {
    layer l = {0};
    FIRTH_TRY(read_layer(op, &l));
    FIRTH_TRY(check_shapes(op, &l));
    const firth_tensor *first[1 + MOST_STATES] = {0}, *second[1 + MOST_STATES] = {0};
    run_pass(&l, 0, first);
    if (l.passes == 2) run_pass(&l, 1, second);
    for (int i = 0; i <= MOST_STATES; i++)
        if (first[i])
            op->outputs[i] = second[i] ? join_directions(&l, i, first[i], second[i]) : first[i];
    return FIRTH_OK;
}

const firth_operator firth_recurrent_operators[] = {
    {"GRU", lower_layer, 1, FIRTH_FLOATS, "TTTtit", 2, GRU},
    {"LSTM", lower_layer, 1, FIRTH_FLOATS, "TTTtittt", 3, LSTM},
    {"RNN", lower_layer, 1, FIRTH_FLOATS, "TTTtit", 2, RNN},
    {0},
};
