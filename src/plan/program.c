/* Where a program's arrays live. Inputs and results are the caller's, weights are in one block, and
 * temporaries share the caller's workspace, except those sized by data, which are on the heap. */
#include "plan/program.h"

#include "ir/walk.h"
#include "loops/realise.h"

enum { ALIGNMENT = 64, LARGEST_TABLE_IN_TEXT = 256, BRIEF_CYCLES = 100000 };

static firth_node *bytes_of(firth_code *c, const firth_variable *array) {
    return firth_scale(c, firth_element_count(c, array), firth_type_size(array->type));
}

firth_weights firth_lay_out_weights(firth_code *c, firth_block body, const firth_map *prepared) {
    firth_weights weights = {0};
    firth_variables named = firth_named_in(c, body);
    FIRTH_EACH (each, named) {
        if (!firth_get(prepared, *each) && (*each)->role != FIRTH_DATA) continue;
        int64_t bytes = bytes_of(c, *each)->constant.integer;
        if ((*each)->role == FIRTH_DATA && !(*each)->is_learned && bytes <= LARGEST_TABLE_IN_TEXT)
            continue;
        FIRTH_PUSH(c->arena, weights.arrays, *each);
        FIRTH_PUSH(c->arena, weights.offsets, weights.size);
        weights.size += bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    }
    return weights;
}

typedef struct placer {
    firth_plan *plan;
    firth_code *code;
    firth_block start; /* of the function */
    firth_variable *context, *results, *extents;
    firth_map result_numbers; /* from 1 */
} placer;

static firth_variable *add_parameter(placer *p, const char *name, firth_type type,
                                     bool is_written) {
    firth_code *c = p->code;
    firth_variable *array =
        firth_new_buffer(c, name, type, 1, FIRTH_ARGUMENTS(firth_index(c, FIRTH_UNKNOWN_EXTENT)));
    array->role = is_written ? FIRTH_TEMPORARY : FIRTH_ARGUMENT;
    firth_put(&p->plan->in_arena, array, array);
    FIRTH_PUSH(c->arena, c->arguments, array);
    return array;
}

static void point(placer *p, firth_variable *array, firth_node *address) {
    firth_put(&p->plan->in_arena, array, array);
    firth_add_pointer(p->code, &p->start, array, address);
}

static firth_node *address_at(firth_code *c, firth_variable *addresses, int at) {
    return firth_intrinsic(c, "address_at", FIRTH_VOID, 0,
                           FIRTH_ARGUMENTS(firth_address(c, addresses, NULL), firth_index(c, at)));
}

/* Arrays that swap must each have room for the others' elements. */
static bool needs_heap(firth_code *c, const firth_variable *array) {
    firth_node *count = firth_element_count(c, array);
    for (const firth_variable *other = array->ring; other && other != array; other = other->ring)
        if (firth_element_count(c, other) != count) return true;
    for (int axis = 0; axis < array->rank; axis++)
        if (!firth_is_known_at_entry(c, array->extents[axis])) return true;
    return false;
}

/* The pointer is declared at the start, so that it can be set from anywhere. */
static void move(placer *p, firth_variable *array, firth_node *address, firth_block *block) {
    firth_code *c = p->code;
    if (!firth_get(&p->plan->in_arena, array)) point(p, array, firth_number(c->pool, FIRTH_I32, 0));
    firth_add_pointer(c, block, array, address)->target = firth_address(c, array, NULL);
}

static void add_result(placer *p, firth_variable *array, firth_block *block) {
    firth_code *c = p->code;
    int number = firth_tally(&p->result_numbers, array) - 1;
    for (int axis = 0; axis < array->rank; axis++)
        firth_add_assign(
            c, block,
            firth_flat_element(c, p->extents,
                               firth_index(c, (int64_t)number * FIRTH_MAX_RANK + axis)),
            array->extents[axis]);
    move(p, array,
         firth_intrinsic(c, "place_result", FIRTH_VOID, 0,
                         FIRTH_ARGUMENTS(firth_address(c, p->context, NULL),
                                         firth_address(c, p->results, NULL), firth_index(c, number),
                                         bytes_of(c, array))),
         block);
}

static void add_to_heap(placer *p, firth_variable *array, firth_block *block) {
    firth_code *c = p->code;
    p->plan->uses_heap = true;
    move(p, array,
         firth_intrinsic(c, "reserve", FIRTH_VOID, 0,
                         FIRTH_ARGUMENTS(firth_address(c, p->context, NULL),
                                         firth_address(c, array, NULL), bytes_of(c, array))),
         block);
}

static bool may_be_long(firth_code *c, const firth_step *call) {
    if (!call->nest || call->callee->is_fallback) return false;
    firth_node *work = firth_estimate_work(c, firth_single(c, (firth_step *)call->nest));
    return work->op != FIRTH_CONSTANT || work->constant.f64 > BRIEF_CYCLES;
}

static void add_chance_to_stop(const placer *p, firth_block *block) {
    firth_code *c = p->code;
    firth_block leave = {0};
    firth_add_step(c, &leave,
                   (firth_step){.kind = FIRTH_STEP_RETURN,
                                .value = firth_number(c->pool, FIRTH_I32, FIRTH_STOPPED)});
    firth_add_if(c, block,
                 firth_intrinsic(c, "is_stopped", FIRTH_BOOL, 0,
                                 FIRTH_ARGUMENTS(firth_address(c, p->context, NULL))),
                 leave, (firth_block){0});
}

/* Adds what the host has a part in: allocating, and stopping before each trip or long kernel. */
static firth_block involve_host(placer *p, firth_block block) {
    firth_code *c = p->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_variable *array = (*each)->kind == FIRTH_STEP_DECLARE ? (*each)->variable : NULL;
        if (array && (array->role == FIRTH_OUTPUT || needs_heap(c, array))) {
            if (!p->plan->uses_heap) p->plan->heap_location = (*each)->location;
            firth_add_check(c, &result, firth_has_sane_size(c, array, false));
            (array->role == FIRTH_OUTPUT ? add_result : add_to_heap)(p, array, &result);
            firth_check_pointer(c, &result, array);
            continue;
        }
        if (may_be_long(c, *each)) add_chance_to_stop(p, &result);
        firth_step *step = firth_add_step(c, &result, **each);
        step->other = involve_host(p, step->other);
        step->body = (firth_block){0};
        if (step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE)
            add_chance_to_stop(p, &step->body);
        firth_add_steps(c, &step->body, involve_host(p, (*each)->body));
    }
    return result;
}

static firth_plan *finish(placer *p, firth_block steps, const char *prefix) {
    firth_code *c = p->code;
    firth_add_steps(c, &p->start, steps);
    c->body = p->start;
    c->outputs = (firth_variables){0};
    p->plan->points_late = true;
    firth_finish_plan(
        p->plan, prefix,
        (firth_function){firth_format(c->arena, "%s_steps", prefix), .returns_status = true});
    return p->plan;
}

firth_plan *firth_plan_program(const firth_program *program, const firth_weights *weights,
                               const char *prefix) {
    firth_code *c = program->code;
    placer p = {firth_start_plan(c), c, .result_numbers = {.arena = c->arena}};
    firth_variables given = c->arguments;
    c->arguments = (firth_variables){0};
    firth_variable *block = add_parameter(&p, "weights", FIRTH_U8, false);
    p.plan->workspace = add_parameter(&p, "workspace", FIRTH_U8, true);
    p.context = add_parameter(&p, "context", FIRTH_U8, true);
    FIRTH_PUSH(c->arena, c->arguments, c->threads->variable);
    firth_variable *sizes = add_parameter(&p, "sizes", FIRTH_I64, false),
                   *inputs = add_parameter(&p, "inputs", FIRTH_U8, false);
    p.results = add_parameter(&p, "results", FIRTH_U8, true);
    p.extents = add_parameter(&p, "extents", FIRTH_I64, true);

    for (int i = 0; i < given.count; i++) {
        if (i < program->sizes.count)
            firth_add_assign(c, &c->checks, firth_value_of(c, given.items[i]),
                             firth_flat_element(c, sizes, firth_index(c, i)));
        else
            point(&p, given.items[i], address_at(c, inputs, i - program->sizes.count));
    }
    for (int i = 0; i < weights->arrays.count; i++)
        point(&p, weights->arrays.items[i],
              firth_address(c, block, firth_index(c, weights->offsets.items[i])));
    for (int i = 0; i < c->outputs.count; i++)
        firth_add_tally(&p.result_numbers, c->outputs.items[i], i + 1);
    return finish(&p, involve_host(&p, c->body), prefix);
}

firth_plan *firth_plan_preparation(firth_code *c, firth_block steps, const firth_weights *weights,
                                   const char *prefix, firth_variables *tables) {
    placer p = {firth_start_plan(c), c, .context = NULL};
    c->arguments = (firth_variables){0};
    c->checks = (firth_block){0};
    p.plan->runs_once = true;
    firth_variable *block = add_parameter(&p, "weights", FIRTH_U8, true);
    p.plan->workspace = add_parameter(&p, "scratch", FIRTH_U8, true);
    firth_variable *addresses = add_parameter(&p, "tables", FIRTH_U8, false);
    firth_block all = {0};
    for (int i = 0; i < weights->arrays.count; i++) {
        firth_variable *array = weights->arrays.items[i];
        firth_node *place = firth_address(c, block, firth_index(c, weights->offsets.items[i]));
        if (array->role != FIRTH_DATA) {
            point(&p, array, place);
            continue;
        }
        firth_node *copy = firth_intrinsic(
            c, "copy_bytes", FIRTH_VOID, 0,
            FIRTH_ARGUMENTS(place, firth_address(c, array, NULL), bytes_of(c, array)));
        firth_add_step(c, &all, (firth_step){.kind = FIRTH_STEP_EFFECT, .value = copy});
    }
    firth_add_steps(c, &all, steps);
    firth_variables named = firth_named_in(c, all);
    FIRTH_EACH (each, named) {
        if ((*each)->role != FIRTH_DATA) continue;
        point(&p, *each, address_at(c, addresses, tables->count));
        FIRTH_PUSH(c->arena, *tables, *each);
    }
    return finish(&p, all, prefix);
}
