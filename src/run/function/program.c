#include "run/function/program.h"

#include "driver/derived.h"
#include "driver/function/rules.h"
#include "driver/load/loader.h"
#include "driver/load/reaches.h"
#include "front/c/usage.h"
#include "run/function/hints.h"

#include <string.h>

/* Choosing the entry */

static const char *list_names(firth_arena *arena, firth_c_functions functions) {
    firth_text names = {.arena = arena};
    FIRTH_EACH (function, functions)
        firth_print(&names, "%s%s", names.length ? ", " : "", function->name);
    return names.length ? firth_string(&names) : "none";
}

static firth_location first_source(const firth_c_job *job) {
    return firth_in_file(job->options.sources.paths.items[0]);
}

firth_status firth_find_c_function(const firth_c_job *job, const char *name,
                                   const firth_c_function **function, firth_error *error) {
    firth_c_functions functions = firth_c_list_functions(job->unit);
    FIRTH_EACH (candidate, functions) {
        *function = candidate;
        if (strcmp(candidate->name, name) == 0) return FIRTH_OK;
    }
    return firth_fail(error, first_source(job), FIRTH_BAD_INPUT,
                      "there is no function '%s'; the sources define %s", name,
                      list_names(job->arena, functions));
}

static bool is_main(const firth_c_function *function) {
    return strcmp(function->name, "main") == 0;
}

/* For each function: does another one call it, other than main? */
static const bool *find_helpers(firth_arena *arena, firth_c_functions functions) {
    bool *is_helper = FIRTH_NEW_ARRAY(arena, bool, functions.count);
    FIRTH_EACH (caller, functions) {
        if (is_main(caller)) continue;
        firth_arena *scratch = firth_child_arena(arena);
        c_usage usage = firth_c_find_usage(scratch, caller->definition);
        FIRTH_EACH (called, usage.functions)
            for (int i = 0; i < functions.count && *called != caller->definition; i++)
                is_helper[i] |= functions.items[i].definition == *called;
        firth_release(scratch);
    }
    return is_helper;
}

/* Might a derivative be for its inputs? */
static bool takes_varied(const firth_c_job *job, const firth_c_function *function) {
    firth_strings names = firth_varied_names(job->arena, &job->options.derivative);
    FIRTH_EACH (name, names) {
        const char *root = firth_format(job->arena, "%.*s", (int)strcspn(*name, "."), *name);
        bool is_taken = firth_c_defines(job->unit, root) || firth_find_model(job, root);
        FIRTH_EACH (parameter, function->definition->parameters)
            is_taken |= strcmp((*parameter)->name, root) == 0;
        if (!is_taken) return false;
    }
    return true;
}

/* Each mark of an entry outweighs all those after it. */
static firth_c_functions likeliest_entries(const firth_c_job *job, const char *excluded) {
    firth_arena *arena = job->arena;
    firth_c_functions all = firth_c_list_functions(job->unit);
    const bool *is_helper = find_helpers(arena, all);
    firth_c_functions best = {0};
    int best_score = 0;
    for (int i = 0; i < all.count; i++) {
        const firth_c_function *f = &all.items[i];
        int score = 8 * !is_main(f) + 4 * f->has_loops + 2 * !f->is_static + !is_helper[i];
        if (firth_has_derivative(&job->options.derivative))
            score += 32 * !firth_is_rule(job->unit, f->name) + 16 * takes_varied(job, f);
        if (score < best_score || strcmp(f->name, excluded) == 0) continue;
        if (score > best_score) best.count = 0;
        best_score = score;
        FIRTH_PUSH(arena, best, *f);
    }
    return best;
}

firth_status firth_choose_c_function(const firth_c_job *job, const char *excluded,
                                     const firth_c_function **function, firth_error *error) {
    firth_c_functions left = likeliest_entries(job, excluded);
    *function = left.items;
    if (left.count == 1) return FIRTH_OK;
    if (!left.count)
        return firth_fail(error, first_source(job), FIRTH_BAD_INPUT, "no function is defined");
    return firth_fail(error, first_source(job), FIRTH_BAD_INPUT,
                      "choose the function with --entry: %s", list_names(job->arena, left));
}

/* Its signature */

static firth_port port_of(const firth_c_slot *slot) {
    firth_port port = {slot->name, slot->location, slot->type, .rank = slot->rank,
                       .is_pointer = slot->is_pointer};
    memcpy(port.extents, slot->extents, sizeof port.extents);
    port.reach.is_read = true;
    port.reach.is_written = !slot->is_const;
    port.reach.needs_input = slot->is_const || !slot->rank;
    return port;
}

static firth_status add_reaches(firth_c_program *program, firth_error *error) {
    const firth_graph *g = program->entry.graph;
    firth_reach *reaches = FIRTH_NEW_ARRAY(program->job.arena, firth_reach, g->parameters.count);
    FIRTH_TRY(firth_recall_reach(&program->cache, program->key, g, reaches, error));
    for (int i = 0; i < g->parameters.count; i++) {
        firth_reach *reach = &program->signature.ports.items[i].reach;
        if (g->parameters.items[i].rank)
            *reach = reaches[i];
        else
            reach->is_written = false;
    }
    return FIRTH_OK;
}

/* A global pointer has no elements to start from. */
static bool initial_shape(const firth_c_slot *slot, firth_shape *shape) {
    shape->rank = slot->rank;
    for (int axis = 0; axis < slot->rank; axis++) {
        if (!slot->extents[axis] || slot->extents[axis]->op != FIRTH_CONSTANT) return false;
        shape->extents[axis] = slot->extents[axis]->constant.integer;
    }
    return slot->has_default;
}

/* The C compiler knows best what an initialiser means. */
static firth_status add_initial_values(firth_c_program *program, firth_error *error) {
    firth_signature *signature = &program->signature;
    firth_array *arrays = FIRTH_NEW_ARRAY(program->job.arena, firth_array, signature->ports.count);
    bool has_any = false;
    for (int i = 0; i < program->entry.slots.count; i++) {
        if (!initial_shape(&program->entry.slots.items[i], &arrays[i].shape)) continue;
        arrays[i].type = signature->ports.items[i].type;
        signature->ports.items[i].initial = &arrays[i];
        has_any = true;
    }
    if (!has_any) return FIRTH_OK;
    firth_callee plain;
    FIRTH_TRY(firth_build_callee(program, FIRTH_REFERENCE, &plain, error));
    return firth_fetch_initial(program->job.arena, signature, plain.library, arrays, error);
}

static firth_signature declared_signature(firth_arena *arena, const firth_c_function *function,
                                          const firth_c_entry *entry) {
    firth_signature signature = {function->name, function->location, .graph = entry->graph};
    FIRTH_EACH (slot, entry->slots)
        FIRTH_PUSH(arena, signature.ports, port_of(slot));
    firth_port returned = {"return", function->location, entry->result, .reach.is_written = true,
                           .is_returned = true};
    if (entry->result != FIRTH_VOID) FIRTH_PUSH(arena, signature.ports, returned);
    return signature;
}

/* A subject has slots for the names in the request too, of which the function's graph knows
 * nothing. */
static firth_status add_subject(firth_c_program *program, const firth_c_function *function,
                                firth_error *error) {
    firth_c_subject *subject = program->subject = FIRTH_NEW(program->job.arena, firth_c_subject);
    FIRTH_TRY(firth_make_c_subject(&program->job, function, true, subject, error));
    if (subject->entry.slots.count == program->entry.slots.count) return FIRTH_OK;
    program->entry = subject->entry;
    program->entry.graph = NULL;
    program->entry.refusal = "the request names something that it does not use";
    program->entry.refusal_location = function->location;
    return FIRTH_OK;
}

firth_status firth_open_c_program(const firth_c_job *job, firth_c_program *program,
                                  firth_error *error) {
    *program = (firth_c_program){.job = *job};
    /* Its code is the same whichever results are wanted. */
    program->job.options.only = program->job.options.given = (firth_strings){0};
    const firth_c_function *function;
    if (job->options.entries.count) {
        FIRTH_TRY(firth_find_c_function(job, job->options.entries.items[0], &function, error));
    } else {
        FIRTH_TRY(firth_choose_c_function(job, "", &function, error));
        FIRTH_PUSH(job->arena, program->job.options.entries, function->name);
    }
    FIRTH_TRY(firth_c_describe_entry(job->unit, function, &program->entry, error));
    if (firth_has_derivative(&job->options.derivative))
        FIRTH_TRY(add_subject(program, function, error));
    program->signature = declared_signature(job->arena, function, &program->entry);

    FIRTH_TRY(firth_open_cache(job->arena, &program->cache, error));
    FIRTH_TRY(firth_sources_key(job, &program->cache, &program->key, error));
    program->key = firth_mix(program->key, function->name);
    FIRTH_TRY(program->entry.graph ? add_reaches(program, error)
                                   : firth_hint_reaches(program, function, error));
    return add_initial_values(program, error);
}

/* Its code */

static firth_status read_gpu_facts(const firth_c_program *program, firth_callee *callee,
                                   firth_error *error) {
    firth_arena *arena = program->job.arena;
    firth_library library;
    FIRTH_TRY(firth_open_library(arena, callee->library, &library, error));
    callee->launches = firth_find_number(&library, "firth_launches");
    FIRTH_EACH (model, program->job.models)
        callee->launches +=
            firth_find_number(&library, firth_format(arena, "__wrap_%s_launches", model->name));
    callee->takes_device_arrays =
        callee->launches && firth_find_number(&library, "firth_whole_functions");
    FIRTH_EACH (slot, program->entry.slots) /* for which the harness allocates */
        callee->takes_device_arrays &= !slot->stride;
    return FIRTH_OK;
}

firth_status firth_build_callee(const firth_c_program *program, firth_build build,
                                firth_callee *callee, firth_error *error) {
    firth_c_job job = build == FIRTH_TUNED ? program->job : firth_job_on_cpu(program->job);
    *callee = (firth_callee){
        .label = build == FIRTH_TUNED
                     ? "firth"
                     : firth_format(job.arena, "cc %s", firth_plain_flags(&job, build))};
    FIRTH_TRY(firth_callable_library(&job, &program->cache, program->key, build,
                                     program->entry.harness, &callee->library, error));
    return firth_is_for_gpu(&job.options) ? read_gpu_facts(program, callee, error) : FIRTH_OK;
}

firth_status firth_interpreted_callee(const firth_c_program *program, firth_callee *callee,
                                      firth_error *error) {
    *callee = (firth_callee){.label = "the interpreter"};
    if (program->entry.graph) return FIRTH_OK;
    return firth_fail(error, program->entry.refusal_location, FIRTH_UNSUPPORTED,
                      "the interpreter cannot run %s: %s", program->signature.name,
                      program->entry.refusal);
}
