#include "run/function/invoke.h"

#include "base/file.h"
#include "driver/load/loader.h"
#include "ir/interpret.h"
#include "run/device.h"
#include "run/inputs/layout.h"
#include "run/isolate.h"

#include <setjmp.h>
#include <string.h>

typedef void defaults_function(void **slots);

/* The arrays that a call works on, also in the form that a library takes. */
typedef struct frame {
    const firth_values *values;
    firth_array *arrays;
    void **slots;
    long long *lengths;
    void *result;
    bool has_device_arrays;
} frame;

static frame make_frame(firth_arena *arena, const firth_values *values, firth_array *arrays) {
    frame f = {values, arrays, FIRTH_NEW_ARRAY(arena, void *, values->count),
               FIRTH_NEW_ARRAY(arena, long long, values->count), .result = NULL};
    for (int i = 0; i < values->count; i++) {
        int null_depth = values->items[i].place.null_depth;
        f.slots[i] = firth_address_in(&values->items[i], &arrays[i]);
        f.lengths[i] = null_depth ? -null_depth : firth_array_length(&arrays[i]);
        if (values->items[i].port->is_returned) f.result = f.slots[i];
    }
    return f;
}

static firth_status copy_inputs(const frame *f, firth_target device, bool only_written,
                                firth_error *error) {
    for (int i = 0; i < f->values->count; i++) {
        const firth_value *value = &f->values->items[i];
        if (!only_written || value->port->reach.is_written)
            FIRTH_TRY(firth_copy_bytes(device, f->arrays[i].elements, value->array.elements,
                                       (int64_t)firth_array_size(&value->array), error));
    }
    return FIRTH_OK;
}

static firth_status load(firth_arena *arena, const char *path, const char *name, void *function,
                         firth_error *error) {
    firth_library library;
    FIRTH_TRY(firth_open_library(arena, path, &library, error));
    return firth_find_symbol(&library, name, function, error);
}

firth_status firth_load_callee(firth_arena *arena, const firth_callee *callee,
                               firth_entry_function **entry, firth_error *error) {
    *entry = NULL;
    return callee->library ? load(arena, callee->library, "firth_call_entry", entry, error)
                           : FIRTH_OK;
}

static firth_status interpret(firth_arena *arena, const frame *f, firth_error *error) {
    const firth_graph *g = f->values->signature->graph;
    firth_argument *arguments = FIRTH_NEW_ARRAY(arena, firth_argument, g->parameters.count);
    for (int i = 0; i < g->parameters.count; i++) {
        arguments[i].elements = f->slots[i];
        arguments[i].length = f->lengths[i];
        if (!g->parameters.items[i].rank) arguments[i].scalar = firth_get_element(&f->arrays[i], 0);
    }
    firth_scalar *results = FIRTH_NEW_ARRAY(arena, firth_scalar, g->result_count + 1);
    FIRTH_TRY(firth_interpret(g, arguments, results, error));
    if (f->result) firth_set_element(&f->arrays[f->values->count - 1], 0, results[0]);
    return FIRTH_OK;
}

static void leave(void *way_out) {
    longjmp(*(jmp_buf *)way_out, 1);
}

/* Such a function is one region, so it holds nothing when that gives way to its own loops. */
static void call_without_own_loops(firth_entry_function *entry, const frame *f) {
    jmp_buf way_out;
    firth_gpu_escape_by(leave, &way_out);
    if (!setjmp(way_out)) entry(f->slots, f->lengths, f->result);
}

static firth_status call(firth_arena *arena, firth_entry_function *entry, const frame *f,
                         firth_error *error) {
    if (!entry) return interpret(arena, f, error);
    firth_gpu_watch();
    if (f->has_device_arrays)
        call_without_own_loops(entry, f);
    else
        entry(f->slots, f->lengths, f->result);
    return firth_get_verdict(f->values->signature->location, error);
}

static firth_status lend_shared(void *arena, const firth_port *port, size_t size, void **memory,
                                firth_error *error) {
    (void)port;
    return firth_share(arena, size, memory, error);
}

/* One call */

firth_status firth_invoke_here(const firth_values *values, firth_entry_function *entry,
                               firth_array *arrays, firth_error *error) {
    frame f = make_frame(values->arena, values, arrays);
    return call(values->arena, entry, &f, error);
}

firth_status firth_invoke_on_device(const firth_values *values, firth_entry_function *entry,
                                    firth_array *arrays, firth_error *error) {
    frame f = make_frame(values->arena, values, arrays);
    f.has_device_arrays = true;
    return call(values->arena, entry, &f, error);
}

typedef struct invocation {
    const firth_callee *callee;
    frame frame;
} invocation;

static firth_status invoke_here(firth_arena *arena, void *data, firth_error *error) {
    const invocation *job = data;
    firth_entry_function *entry;
    FIRTH_TRY(firth_load_callee(arena, job->callee, &entry, error));
    return call(arena, entry, &job->frame, error);
}

firth_status firth_invoke(const firth_values *values, const firth_callee *callee, bool is_quiet,
                          firth_array **after, firth_error *error) {
    firth_arena *arena = values->arena;
    *after = FIRTH_NEW_ARRAY(arena, firth_array, values->count);
    FIRTH_TRY(firth_lay_out(values, lend_shared, arena, *after, error));
    invocation job = {callee, make_frame(arena, values, *after)};
    FIRTH_TRY(copy_inputs(&job.frame, FIRTH_TARGET_CPU, false, error));
    const firth_signature *signature = values->signature;
    const char *name = firth_format(arena, "%s, built by %s,", signature->name, callee->label);
    return firth_isolate(
        arena,
        &(firth_isolated){invoke_here, &job, name, signature->location, .is_quiet = is_quiet},
        error);
}

/* Timing */

typedef struct race {
    const firth_values *values;
    firth_target device;
    int count;
    const firth_callee *callees;
    firth_race_work *work;
    void *data;
    firth_arena *arena;
    firth_entry_function **entries;
    frame frame;
} race;

/* Ordinary private memory, as a program would have. */
static firth_status lend_private(void *data, const firth_port *port, size_t size, void **memory,
                                 firth_error *error) {
    const race *r = data;
    if (r->device && port->is_pointer)
        return firth_allocate_on(r->device, r->arena, (int64_t)size, memory, error);
    *memory = firth_allocate_lines(r->arena, size);
    return FIRTH_OK;
}

static firth_status make_private_frame(race *r, firth_error *error) {
    const firth_values *values = r->values;
    firth_array *arrays = FIRTH_NEW_ARRAY(r->arena, firth_array, values->count);
    FIRTH_TRY(firth_lay_out(values, lend_private, r, arrays, error));
    r->frame = make_frame(r->arena, values, arrays);
    r->frame.has_device_arrays = r->device;
    return copy_inputs(&r->frame, r->device, false, error);
}

/* A device that fails here fails the call too. */
static void restore_inputs(void *data) {
    const race *r = data;
    firth_error ignored;
    copy_inputs(&r->frame, r->device, true, &ignored);
}

static firth_status call_one(void *data, int index, firth_error *error) {
    const race *r = data;
    return call(r->arena, r->entries[index], &r->frame, error);
}

static firth_status race_here(firth_arena *arena, void *data, firth_error *error) {
    race *r = data;
    r->arena = arena;
    r->entries = FIRTH_NEW_ARRAY(arena, firth_entry_function *, r->count);
    for (int i = 0; i < r->count; i++)
        FIRTH_TRY(firth_load_callee(arena, &r->callees[i], &r->entries[i], error));
    FIRTH_TRY(make_private_frame(r, error));
    return r->work(arena, &(firth_race){r->count, restore_inputs, call_one, r}, r->data, error);
}

static firth_status isolate_race(race r, firth_error *error) {
    const firth_signature *signature = r.values->signature;
    firth_isolated task = {race_here, &r, signature->name, signature->location, .is_quiet = true};
    return firth_isolate(r.values->arena, &task, error);
}

firth_status firth_race_calls(const firth_values *values, int count, const firth_callee *callees,
                              firth_race_work *work, void *data, firth_error *error) {
    return isolate_race((race){values, FIRTH_TARGET_CPU, count, callees, work, .data = data},
                        error);
}

static firth_status time_race(firth_arena *arena, const firth_race *calls, void *timings,
                              firth_error *error) {
    return firth_time_race(arena, calls, timings, error);
}

firth_status firth_time_calls(const firth_values *values, firth_target device, int count,
                              const firth_callee *callees, firth_timing *timings,
                              firth_error *error) {
    size_t size = (size_t)count * sizeof *timings;
    void *shared;
    FIRTH_TRY(firth_share(values->arena, size, &shared, error));
    FIRTH_TRY(
        isolate_race((race){values, device, count, callees, time_race, .data = shared}, error));
    memcpy(timings, shared, size);
    return FIRTH_OK;
}

/* Initial values */

firth_status firth_fetch_initial(firth_arena *arena, const firth_signature *signature,
                                 const char *library, firth_array *arrays, firth_error *error) {
    void **slots = FIRTH_NEW_ARRAY(arena, void *, signature->ports.count);
    for (int i = 0; i < signature->ports.count; i++) {
        if (arrays[i].type == FIRTH_VOID) continue;
        arrays[i] = firth_make_array(arena, arrays[i].type, &arrays[i].shape);
        slots[i] = arrays[i].elements;
    }
    defaults_function *get_defaults;
    FIRTH_TRY(load(arena, library, "firth_get_defaults", &get_defaults, error));
    get_defaults(slots);
    return FIRTH_OK;
}
