/* Scan. In opset 8 it has a batch axis, and is a loop of the later Scans. */
#include "front/onnx/operators/control/control.h"

typedef struct scanned {
    const firth_tensor *tensor;
    int axis;
    bool is_reversed;
} scanned;

typedef struct scan {
    firth_subgraph body;
    int state_count, input_count;
    const firth_tensor *const *states;
    scanned *inputs;
    firth_node *length;
} scan;

static const firth_tensor *slice_of(firth_writer *w, const firth_tensor *t, int axis,
                                    firth_node *place) {
    firth_map_writer map =
        firth_begin_map(w, t->dtype, t->rank - 1, firth_removing(t->rank, t->extents, axis).of);
    return firth_end_map(w, &map,
                         firth_at(w, t, firth_inserting(t->rank - 1, map.at, axis, place).of));
}

static firth_status lower_scan_trip(const firth_iteration *loop, firth_node *trip,
                                    const firth_tensor *const *carried,
                                    const firth_tensor **results, firth_node **goes_on) {
    (void)goes_on;
    firth_writer *w = loop->op->w;
    const scan *s = loop->data;
    const firth_tensor **inputs = firth_new_tensor_list(w, s->body.input_count);
    firth_node *from_end = firth_minus(w->code, firth_offset(w->code, s->length, -1), trip);
    for (int i = 0; i < s->state_count; i++)
        inputs[i] = carried[i];
    for (int i = 0; i < s->input_count; i++) {
        scanned input = s->inputs[i];
        inputs[s->state_count + i] =
            slice_of(w, input.tensor, input.axis, input.is_reversed ? from_end : trip);
    }
    return firth_lower_subgraph(loop->op, &s->body, inputs, results);
}

static firth_status run_scan(firth_operation *op, const scan *s, const firth_stacking *stackings,
                             const firth_tensor **results) {
    firth_iteration loop = {op,
                            s->body.graph,
                            s->length,
                            firth_truth(op->w->code, true),
                            s->state_count,
                            s->body.output_count - s->state_count,
                            s->states,
                            stackings,
                            lower_scan_trip,
                            s};
    return firth_iterate(&loop, results);
}

/* Zeros if the attribute is absent. */
static firth_status read_list(firth_operation *op, const char *name, int count,
                              const int64_t **items) {
    firth_integers given = firth_integers_attribute(op, name);
    if (given.count && given.count != count)
        return firth_reject(op, "%s has %d elements instead of %d", name, given.count, count);
    *items = given.count ? given.items : FIRTH_NEW_ARRAY(op->w->arena, int64_t, count);
    return FIRTH_OK;
}

static firth_status read_scanned(firth_operation *op, scan *s) {
    const int64_t *axes, *directions;
    FIRTH_TRY(read_list(op, "scan_input_axes", s->input_count, &axes));
    FIRTH_TRY(read_list(op, op->opset < 9 ? "directions" : "scan_input_directions", s->input_count,
                        &directions));
    s->inputs = FIRTH_NEW_ARRAY(op->w->arena, scanned, s->input_count);
    for (int i = 0; i < s->input_count; i++) {
        scanned *input = &s->inputs[i];
        *input = (scanned){s->states[s->state_count + i], .is_reversed = directions[i]};
        FIRTH_TRY(
            firth_resolve_axis(op, op->opset < 9 ? 1 : axes[i], input->tensor->rank, &input->axis));
        firth_node *length = input->tensor->extents[input->axis];
        if (i == 0) s->length = length;
        FIRTH_TRY(firth_check_equal(op->w, s->length, length, "the lengths of the scan inputs"));
    }
    return FIRTH_OK;
}

static firth_status read_scan(firth_operation *op, scan *s) {
    int first = op->opset < 9, count = op->input_count - first;
    int64_t input_count = firth_integer_attribute(op, "num_scan_inputs", 0);
    if (input_count < 1 || input_count > count)
        return firth_reject(op, "num_scan_inputs must be between 1 and %d", count);
    *s = (scan){.state_count = count - (int)input_count,
                .input_count = (int)input_count,
                .states = op->inputs + first};
    for (int i = 0; i < count; i++)
        if (!s->states[i]) return firth_reject(op, "input %d is blank", first + i);
    FIRTH_TRY(firth_graph_attribute(op, "body", &s->body));
    if (s->body.input_count != count || s->body.output_count != op->output_count ||
        op->output_count < s->state_count)
        return firth_reject(op,
                            "the body has %d inputs and %d outputs, which do not fit the node's",
                            s->body.input_count, s->body.output_count);
    return read_scanned(op, s);
}

/* Opset 8. */

static const firth_tensor *pad_rows(firth_writer *w, const firth_tensor *t, firth_node *rows) {
    if (t->extents[0] == rows) return t;
    firth_map_writer map =
        firth_begin_map(w, t->dtype, t->rank, firth_replacing(t->rank, t->extents, 0, rows).of);
    firth_node *value = firth_let(w, firth_real(w, t, 0));
    firth_begin_when(w, firth_less(w->code, map.at[0], t->extents[0]));
    firth_set(w, value, firth_at(w, t, map.at));
    firth_end(w);
    return firth_end_map(w, &map, value);
}

static firth_status read_own_length(firth_operation *op, firth_node *member, firth_node **length) {
    firth_writer *w = op->w;
    firth_node *own = firth_convert(w->pool, FIRTH_I64, FIRTH_AT(w, op->inputs[0], member));
    FIRTH_TRY(firth_check(w, firth_is_inside(w, own, firth_offset(w->code, *length, 1)),
                          "sequence_lens must be between 0 and the length of the scan inputs"));
    *length = firth_hold_size(w, own);
    return FIRTH_OK;
}

static firth_status lower_batch_trip(const firth_iteration *loop, firth_node *member,
                                     const firth_tensor *const *carried,
                                     const firth_tensor **results, firth_node **goes_on) {
    (void)carried, (void)goes_on;
    firth_operation *op = loop->op;
    firth_writer *w = op->w;
    const scan *batch = loop->data;
    const firth_tensor **states = firth_new_tensor_list(w, batch->state_count);
    scan s = *batch;
    s.states = states;
    s.inputs = FIRTH_NEW_ARRAY(w->arena, scanned, s.input_count);
    for (int i = 0; i < s.state_count; i++)
        states[i] = slice_of(w, batch->states[i], 0, member);
    for (int i = 0; i < s.input_count; i++)
        s.inputs[i] = (scanned){slice_of(w, batch->inputs[i].tensor, 0, member), 0,
                                batch->inputs[i].is_reversed};
    if (op->inputs[0]) FIRTH_TRY(read_own_length(op, member, &s.length));
    FIRTH_TRY(run_scan(op, &s, NULL, results));
    for (int i = s.state_count; i < op->output_count; i++)
        results[i] = pad_rows(w, results[i], batch->length);
    return FIRTH_OK;
}

static firth_status lower_batched_scan(firth_operation *op, const scan *s) {
    firth_node *batch = s->inputs[0].tensor->extents[0];
    if (op->inputs[0] && op->inputs[0]->dtype != FIRTH_INT64)
        return firth_reject(op, "sequence_lens must be int64");
    for (int i = 0; i < op->input_count; i++) {
        if (!op->inputs[i]) continue;
        FIRTH_TRY(firth_check_operand_rank(op, i, 1, i ? FIRTH_MAX_RANK : 1));
        FIRTH_TRY(firth_check_equal(op->w, batch, op->inputs[i]->extents[0],
                                    "the batches of the inputs"));
    }
    firth_iteration loop = {op,
                            .most = batch,
                            .starts = firth_truth(op->w->code, true),
                            .stacked_count = op->output_count,
                            .lower_trip = lower_batch_trip,
                            .data = s};
    return firth_iterate(&loop, op->outputs);
}

static firth_status lower_scan(firth_operation *op) {
    scan s;
    FIRTH_TRY(read_scan(op, &s));
    if (op->opset < 9) return lower_batched_scan(op, &s);
    int count = op->output_count - s.state_count;
    const int64_t *axes, *directions;
    FIRTH_TRY(read_list(op, "scan_output_axes", count, &axes));
    FIRTH_TRY(read_list(op, "scan_output_directions", count, &directions));
    firth_stacking *stackings = FIRTH_NEW_ARRAY(op->w->arena, firth_stacking, count);
    for (int i = 0; i < count; i++)
        stackings[i] = (firth_stacking){axes[i], directions[i]};
    return run_scan(op, &s, stackings, op->outputs);
}

const firth_operator firth_scan_operators[] = {
    {"Scan", lower_scan, 8, FIRTH_ANY_TYPE, "aa*", -1, 0},
    {0},
};
