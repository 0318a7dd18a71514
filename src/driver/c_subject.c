#include "driver/c_subject.h"

#include "driver/c_lengths.h"
#include "driver/formula.h"
#include "ir/polynomial.h"
#include "ir/walk.h"
#include "loops/loops.h"
#include "opt/normalise.h"

typedef struct maker {
    const firth_c_job *job;
    firth_c_subject *subject;
    firth_program *program;
    firth_code *code;
    firth_block tests, start; /* what comes before the function's own steps */
    firth_error *error;
} maker;

static firth_status make_code(maker *m, const firth_c_function *function) {
    firth_c_entry *entry = &m->subject->entry;
    FIRTH_TRY(firth_c_describe_entry(m->job->unit, function, entry, m->error));
    if (!entry->graph)
        return firth_fail(m->error, entry->refusal_location, FIRTH_UNSUPPORTED,
                          "`%s` cannot be differentiated: %s", function->name, entry->refusal);
    const firth_graph *g = firth_fix_sizes(entry->graph, &m->job->options);
    FIRTH_TRY(firth_run_passes(&g, NULL, m->job->options.verify, m->error));
    FIRTH_TRY(firth_normalise(m->job->arena, g, &m->code, m->error));
    m->program->code = m->code;
    return FIRTH_OK;
}

/* Arguments */

static firth_variable *add_size(maker *m, int slot, firth_variable *given, firth_rewriter *r) {
    firth_code *c = m->code;
    const firth_c_slot *own = &m->subject->entry.slots.items[slot];
    firth_variable *size = firth_new_variable(c, own->name, FIRTH_ARGUMENT, FIRTH_I64);
    firth_node *value = firth_value_of(c, size);
    size->is_modest = firth_type_size(given->type) < 8;
    size->typical = firth_typical(value);
    bool keeps_value = firth_is_integer(given->type) && given->type != FIRTH_U64;
    firth_replace(r, given, (keeps_value ? firth_narrow : firth_convert)(c->pool, given->type, value));
    FIRTH_PUSH(c->arena, m->program->sizes, own->name);
    FIRTH_PUSH(c->arena, m->subject->sizes, (firth_size_source){slot, false});
    if (!given->parameter->is_fixed) return size;
    long long fixed = given->parameter->fixed_value;
    firth_add_fault(m->program, &m->tests, firth_binary(c->pool, FIRTH_EQ, value, firth_index(c, fixed)),
                    (firth_fault){own->location,
                                  firth_format(c->arena, "the code was built for %s = %lld", own->name, fixed),
                                  false});
    return size;
}

static firth_variable *as_array(maker *m, firth_variable *scalar, firth_location location) {
    firth_code *c = m->code;
    firth_variable *array =
        firth_new_buffer(c, scalar->name, scalar->type, 1, FIRTH_ARGUMENTS(firth_index(c, 1)));
    array->role = FIRTH_ARGUMENT;
    scalar->role = FIRTH_TEMPORARY;
    scalar->parameter = NULL;
    firth_add_assign(c, &m->start, firth_value_of(c, scalar),
                     firth_element(c, array, FIRTH_ARGUMENTS(firth_index(c, 0))))
        ->location = location;
    return array;
}

static void rewrite_extents(firth_rewriter *r, firth_variables arrays) {
    FIRTH_EACH (array, arrays)
        for (int axis = 0; axis < (*array)->rank; axis++)
            (*array)->extents[axis] =
                firth_canonical(r->code, firth_rewrite(r, (*array)->extents[axis]));
}

/* A 64-bit unsigned size goes there and back. */
static firth_node *drop_round_trip(firth_rewriter *r, firth_node *node) {
    bool widens = node->op == FIRTH_CONVERT && node->type == FIRTH_I64 &&
                  node->inputs[0]->op == FIRTH_CONVERT && node->inputs[0]->type == FIRTH_U64;
    return widens ? firth_widen(r->code, node, NULL) : node;
}

static void convert_arguments(maker *m) {
    firth_code *c = m->code;
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = drop_round_trip;
    for (int i = 0; i < m->subject->entry.slots.count; i++) {
        const firth_c_slot *slot = &m->subject->entry.slots.items[i];
        firth_variable **argument = &c->arguments.items[i];
        (*argument)->name = slot->name;
        if (!(*argument)->rank && !firth_is_floating(slot->type)) {
            *argument = add_size(m, i, *argument, &r);
            continue;
        }
        if (!(*argument)->rank) *argument = as_array(m, *argument, slot->location);
        FIRTH_PUSH(c->arena, m->subject->inputs,
                   (firth_c_input){i, slot->rank ? NULL : firth_index(c, 1), false});
    }
    c->body = firth_rewrite_block(&r, c->body);
    rewrite_extents(&r, c->arguments);
    rewrite_extents(&r, firth_declared_in(c, c->body));
}

static firth_status straighten_indices(maker *m) {
    firth_code *c = m->code;
    FIRTH_TRY(firth_straighten_indices(c, m->error));
    firth_node *holds = firth_truth(c, true);
    FIRTH_EACH (check, c->checks)
        holds = firth_both(c, holds, (*check)->kind == FIRTH_STEP_IF ? firth_not(c, (*check)->value) : firth_truth(c, false));
    c->checks = (firth_block){0};
    firth_add_fault(m->program, &m->tests, holds,
                    (firth_fault){m->program->location, "an unsigned index or count wraps around", false});
    return FIRTH_OK;
}

/* Ports */

static firth_axis axis_of(const maker *m, firth_node *extent) {
    firth_axis axis = {extent->op == FIRTH_CONSTANT ? extent->constant.integer : FIRTH_UNKNOWN_EXTENT, -1, NULL};
    for (int i = 0; i < m->program->sizes.count; i++)
        if (extent == firth_value_of(m->code, m->code->arguments.items[i])) axis.size = i;
    if (extent->op != FIRTH_CONSTANT) axis.label = firth_spell_formula(m->code, extent);
    return axis;
}

static bool ring_has_any(const firth_variable *array, firth_variables some) {
    for (const firth_variable *other = array->ring; other && other != array; other = other->ring)
        if (firth_is_among(some, other)) return true;
    return firth_is_among(some, array);
}

static firth_status add_inputs(maker *m) {
    firth_code *c = m->code;
    firth_variables read = {0}, written = {0};
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (each, reads)
            if ((*each)->op == FIRTH_LOAD && (*each)->input_count) firth_include(c, &read, (*each)->variable);
        if ((*step)->kind == FIRTH_STEP_ASSIGN && (*step)->target->input_count)
            firth_include(c, &written, (*step)->target->variable);
    }
    for (int i = 0; i < m->subject->inputs.count; i++) {
        firth_c_input *input = &m->subject->inputs.items[i];
        const firth_c_slot *slot = &m->subject->entry.slots.items[input->slot];
        firth_variable *array = c->arguments.items[m->program->sizes.count + i];
        firth_tensor_port port = {slot->name, firth_dtype_of(slot->type), slot->rank ? array->rank : 0,
                                  .is_written = ring_has_any(array, written)};
        if (!port.dtype)
            return firth_fail(m->error, slot->location, FIRTH_UNSUPPORTED,
                              "`%s` is long double; derivatives take float and double", slot->name);
        for (int axis = 0; axis < port.rank; axis++)
            port.axes[axis] = axis_of(m, array->extents[axis]);
        input->is_read = ring_has_any(array, read);
        FIRTH_PUSH(c->arena, m->program->inputs, port);
    }
    return FIRTH_OK;
}

static firth_status add_result(maker *m, firth_variable **output, const char *name) {
    firth_code *c = m->code;
    firth_variable *scalar = *output;
    if (!firth_dtype_of(scalar->type))
        return firth_fail(m->error, m->program->location, FIRTH_UNSUPPORTED,
                          "the result is long double; derivatives take float and double");
    scalar->role = FIRTH_TEMPORARY;
    *output = firth_new_buffer(c, name, scalar->type, 1, FIRTH_ARGUMENTS(firth_index(c, 1)));
    (*output)->role = FIRTH_OUTPUT;
    firth_add_declare(c, &c->body, *output);
    firth_add_assign(c, &c->body, firth_element(c, *output, FIRTH_ARGUMENTS(firth_index(c, 0))),
                     firth_value_of(c, scalar))
        ->location = m->program->location;
    FIRTH_PUSH(c->arena, m->program->results,
               (firth_tensor_port){.name = name, .dtype = firth_dtype_of(scalar->type)});
    return FIRTH_OK;
}

static void order_arguments(const maker *m, firth_variables more_sizes) {
    firth_code *c = m->code;
    firth_variables by_slot = c->arguments;
    c->arguments = (firth_variables){0};
    FIRTH_EACH (size, m->subject->sizes)
        FIRTH_PUSH(c->arena, c->arguments,
                   size->is_length ? *more_sizes.items++ : by_slot.items[size->slot]);
    FIRTH_EACH (input, m->subject->inputs)
        FIRTH_PUSH(c->arena, c->arguments, by_slot.items[input->slot]);
}

firth_status firth_make_c_subject(const firth_c_job *job, const firth_c_function *function,
                                  bool knows_lengths, firth_c_subject *subject, firth_error *error) {
    *subject = (firth_c_subject){FIRTH_NEW(job->arena, firth_program), .declarations = "",
                                 .definitions = ""};
    maker m = {job, subject, subject->program, .error = error};
    m.program->location = function->location;
    FIRTH_TRY(make_code(&m, function));
    firth_code *c = m.code;
    convert_arguments(&m);
    FIRTH_TRY(straighten_indices(&m));
    firth_variables more_sizes = {0};
    FIRTH_TRY(firth_settle_lengths(job, subject, knows_lengths, &more_sizes, &m.tests, error));
    order_arguments(&m, more_sizes);
    firth_add_steps(c, &m.tests, m.start);
    firth_add_steps(c, &m.tests, c->body);
    c->body = m.tests;
    FIRTH_TRY(add_inputs(&m));
    return c->outputs.count ? add_result(&m, &c->outputs.items[0], "return") : FIRTH_OK;
}
