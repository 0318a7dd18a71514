#include "driver/function/subject.h"

#include "driver/derived.h"
#include "driver/formula.h"
#include "driver/function/calls.h"
#include "driver/function/lengths.h"
#include "driver/function/sizes.h"
#include "ir/polynomial.h"
#include "ir/walk.h"
#include "loops/loops.h"
#include "opt/normalise.h"

#include <string.h>

typedef struct maker {
    const firth_c_job *job;
    firth_c_subject *subject;
    firth_program *program;
    firth_code *code;
    firth_c_calls calls;
    bool knows_lengths;
    firth_variables by_slot;  /* the arguments, before they are put in order */
    firth_block tests, start; /* what comes before the function's own steps */
    firth_error *error;
} maker;

static firth_strings names_in_options(firth_arena *arena, const firth_options *options) {
    firth_strings names = firth_varied_names(arena, &options->derivative);
    FIRTH_EACH (extent, options->extents) {
        firth_strings own = firth_names_in_formula(arena, *extent);
        FIRTH_EACH (name, own)
            FIRTH_PUSH(arena, names, *name);
    }
    return names;
}

static firth_status make_code(maker *m, const firth_c_function *function) {
    firth_c_entry *entry = &m->subject->entry;
    firth_c_wishes wishes = {firth_find_foreign, &m->calls,
                             names_in_options(m->job->arena, &m->job->options),
                             .is_built = !m->knows_lengths};
    FIRTH_TRY(firth_c_describe_subject(m->job->unit, function, &wishes, entry, m->error));
    FIRTH_TRY(m->calls.status);
    if (!entry->graph)
        return firth_fail(m->error, entry->refusal_location, FIRTH_UNSUPPORTED,
                          "`%s` cannot be differentiated: %s", function->name, entry->refusal);
    const firth_graph *g = firth_fix_sizes(entry->graph, &m->job->options);
    FIRTH_TRY(firth_run_passes(&g, NULL, m->job->options.verify, m->error));
    FIRTH_TRY(firth_normalise_program(m->job->arena, g, &m->code, m->error));
    m->program->code = m->code;
    return FIRTH_OK;
}

static bool is_question(const char *name) {
    return strchr(name, ' ');
}

/* Past the slots, each argument is a question about one of them, or a static local. */
static firth_status make_statics_local(maker *m) {
    firth_code *c = m->code;
    int kept = m->subject->entry.slots.count;
    firth_reach *reaches = NULL;
    firth_block start = {0};
    for (int i = kept; i < c->arguments.count; i++) {
        firth_variable *array = c->arguments.items[i];
        if (is_question(array->name) || !firth_mentions_in(c, c->body, array)) continue;
        if (!reaches) {
            reaches = FIRTH_NEW_ARRAY(c->arena, firth_reach, c->arguments.count);
            FIRTH_TRY(firth_find_reaches(c, reaches, m->error));
        }
        if (!array->rank || reaches[i].needs_input)
            return firth_fail(
                m->error, array->parameter->node->location, FIRTH_UNSUPPORTED,
                "`%s` cannot be differentiated: the static `%s` may keep a value from "
                "an earlier call; make it const, a global, or not static",
                m->calls.caller->name, array->name);
        array->role = FIRTH_TEMPORARY;
        array->parameter = NULL;
        firth_add_declare(c, &start, array);
    }
    for (int i = kept; i < c->arguments.count; i++)
        if (is_question(c->arguments.items[i]->name))
            c->arguments.items[kept++] = c->arguments.items[i];
    c->arguments.count = kept;
    firth_add_steps(c, &start, c->body);
    c->body = start;
    return FIRTH_OK;
}

/* Arguments */

static firth_variable *add_size(maker *m, int slot, firth_variable *given, firth_rewriter *r) {
    firth_code *c = m->code;
    const firth_c_slot *own = &m->subject->entry.slots.items[slot];
    firth_variable *size =
        firth_add_c_size(m->subject, own->name, (firth_size_source){.slot = slot});
    firth_node *value = firth_value_of(c, size);
    firth_replace_by_size(r, firth_value_of(c, given), size);
    if (!given->parameter->is_fixed) return size;
    long long fixed = given->parameter->fixed_value;
    firth_add_fault(
        m->program, &m->tests, firth_binary(c->pool, FIRTH_EQ, value, firth_index(c, fixed)),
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

/* The slot of the array whose text comes before `question` in the name, or -1. */
static int slot_asked_of(const maker *m, const char *name, const char *question) {
    for (int i = 0; i < m->subject->entry.slots.count; i++) {
        const char *text = m->subject->entry.slots.items[i].text;
        if (strcmp(name, firth_format(m->code->arena, "%s%s", text, question)) == 0) return i;
    }
    return -1;
}

static firth_status convert_question(maker *m, firth_variable **argument, firth_rewriter *r) {
    firth_code *c = m->code;
    const char *name = (*argument)->name;
    int slot = slot_asked_of(m, name, FIRTH_C_LENGTH);
    if (slot >= 0) {
        FIRTH_EACH (input, m->subject->inputs)
            if (input->slot == slot) input->length = firth_value_of(c, *argument);
        return FIRTH_OK;
    }
    slot = slot_asked_of(m, name, FIRTH_C_IS_NULL);
    if (slot < 0)
        return firth_fail(m->error, m->program->location, FIRTH_UNSUPPORTED,
                          "`%s` cannot be differentiated: it needs `%s`, which no caller gives",
                          m->calls.caller->name, name);
    name = firth_format(c->arena, "%s is NULL", m->subject->entry.slots.items[slot].name);
    firth_variable *size =
        firth_add_c_size(m->subject, name, (firth_size_source){.slot = slot, .is_null = true});
    size->is_size = true;
    size->typical = 0;
    firth_replace(r, *argument, firth_less(c, firth_index(c, 0), firth_value_of(c, size)));
    return FIRTH_OK;
}

static firth_status convert_arguments(maker *m) {
    firth_code *c = m->code;
    firth_rewriter r = firth_new_size_rewriter(c);
    for (int i = 0; i < m->subject->entry.slots.count; i++) {
        const firth_c_slot *slot = &m->subject->entry.slots.items[i];
        firth_variable **argument = &c->arguments.items[i];
        (*argument)->name = slot->name;
        if (!(*argument)->rank && !firth_is_floating(slot->type)) {
            *argument = add_size(m, i, *argument, &r);
            continue;
        }
        if (!(*argument)->rank) *argument = as_array(m, *argument, slot->location);
        FIRTH_PUSH(
            c->arena, m->subject->inputs,
            (firth_input_source){.slot = i, .length = slot->rank ? NULL : firth_index(c, 1)});
    }
    for (int i = m->subject->entry.slots.count; i < c->arguments.count; i++)
        FIRTH_TRY(convert_question(m, &c->arguments.items[i], &r));
    firth_rewrite_code(&r);
    return FIRTH_OK;
}

static firth_status straighten_indices(maker *m) {
    firth_code *c = m->code;
    FIRTH_TRY(firth_straighten_indices(c, m->error));
    firth_node *holds = firth_truth(c, true);
    FIRTH_EACH (check, c->checks)
        holds = firth_both(c, holds,
                           (*check)->kind == FIRTH_STEP_IF ? firth_not(c, (*check)->value)
                                                           : firth_truth(c, false));
    c->checks = (firth_block){0};
    firth_add_fault(
        m->program, &m->tests, holds,
        (firth_fault){m->program->location, "an unsigned index or count wraps around", false});
    return FIRTH_OK;
}

/* Ports */

static firth_axis axis_of(const maker *m, firth_node *extent) {
    firth_axis axis = {
        extent->op == FIRTH_CONSTANT ? extent->constant.integer : FIRTH_UNKNOWN_EXTENT, -1, NULL};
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
            if ((*each)->op == FIRTH_LOAD && (*each)->input_count)
                firth_include(c, &read, (*each)->variable);
        if ((*step)->kind == FIRTH_STEP_ASSIGN && (*step)->target->input_count)
            firth_include(c, &written, (*step)->target->variable);
    }
    FIRTH_EACH (size, m->subject->sizes)
        if (size->position) firth_include(c, &read, m->by_slot.items[size->slot]);
    for (int i = 0; i < m->subject->inputs.count; i++) {
        firth_input_source *input = &m->subject->inputs.items[i];
        const firth_c_slot *slot = &m->subject->entry.slots.items[input->slot];
        firth_variable *array = c->arguments.items[m->program->sizes.count + i];
        firth_tensor_port port = {slot->name, firth_dtype_of(slot->type),
                                  slot->rank ? array->rank : 0,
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

static firth_status add_results(maker *m) {
    firth_variables *outputs = &m->code->outputs;
    for (int i = 0; i < outputs->count; i++) {
        bool is_returned = i == 0 && m->subject->entry.result != FIRTH_VOID;
        FIRTH_TRY(
            add_result(m, &outputs->items[i],
                       is_returned ? "return" : firth_format(m->code->arena, "pointer %d", i)));
    }
    return FIRTH_OK;
}

static void order_arguments(maker *m) {
    firth_code *c = m->code;
    m->by_slot = c->arguments;
    c->arguments = (firth_variables){0};
    FIRTH_EACH (size, m->subject->sizes)
        FIRTH_PUSH(c->arena, c->arguments, size->variable);
    FIRTH_EACH (input, m->subject->inputs)
        FIRTH_PUSH(c->arena, c->arguments, m->by_slot.items[input->slot]);
}

static firth_status make_subject(maker *m) {
    firth_c_subject *subject = m->subject;
    *subject = (firth_c_subject){.program = FIRTH_NEW(m->job->arena, firth_program)};
    m->program = subject->program;
    m->program->location = m->calls.caller->location;
    m->calls.found.arena = m->calls.models.arena = m->job->arena;
    FIRTH_TRY(make_code(m, m->calls.caller));
    firth_code *c = m->code;
    FIRTH_TRY(make_statics_local(m));
    FIRTH_TRY(convert_arguments(m));
    firth_take_sizes_from_arrays(subject);
    FIRTH_TRY(straighten_indices(m));
    FIRTH_TRY(firth_settle_lengths(m->job, subject, m->knows_lengths, &m->tests, m->error));
    order_arguments(m);
    FIRTH_TRY(add_inputs(m));
    FIRTH_TRY(firth_resolve_calls(&m->calls, subject));
    firth_add_steps(c, &m->tests, m->start);
    firth_add_steps(c, &m->tests, c->body);
    c->body = m->tests;
    return add_results(m);
}

firth_status firth_make_c_subject(const firth_c_job *job, const firth_c_function *function,
                                  bool knows_lengths, firth_c_subject *subject,
                                  firth_error *error) {
    return make_subject(&(maker){job, subject, .calls = {job, function, .error = error},
                                 .knows_lengths = knows_lengths, .error = error});
}

firth_status firth_study_c_function(const firth_c_job *job, const firth_c_function *function,
                                    firth_c_subject *subject) {
    firth_error unheard;
    return make_subject(&(maker){job, subject, .calls = {job, function, true, .error = &unheard},
                                 .error = &unheard});
}
