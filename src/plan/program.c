/* Where a program's arrays live. Inputs and results are the caller's, weights are in one block, and
 * temporaries share the caller's workspace, except those sized by data, which are on the heap. */
#include "plan/program.h"

#include "gpu/calls.h"
#include "ir/walk.h"
#include "loops/realise/realise.h"
#include "plan/gpu/gpu.h"

enum { ALIGNMENT = 64, LARGEST_TABLE_IN_TEXT = 256, BRIEF_CYCLES = 100000 };

firth_weights firth_lay_out_weights(const firth_maps *m) {
    firth_code *c = m->code;
    const firth_map *prepared = &m->prepared;
    firth_weights weights = {0};
    firth_variables named = firth_named_in(c, c->body);
    FIRTH_EACH (each, named) {
        if (!firth_get(prepared, *each) && (*each)->role != FIRTH_DATA) continue;
        int64_t bytes = firth_bytes_in(c, *each)->constant.integer;
        if ((*each)->role == FIRTH_DATA && !(*each)->is_learned && !m->is_for_gpu &&
            bytes <= LARGEST_TABLE_IN_TEXT)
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

static void add_result(placer *p, firth_variable *array, firth_block *block) {
    firth_code *c = p->code;
    int number = firth_tally(&p->result_numbers, array) - 1;
    firth_add_check(c, block, firth_has_sane_size(c, array, false));
    for (int axis = 0; axis < array->rank; axis++)
        firth_add_assign(
            c, block,
            firth_flat_element(c, p->extents,
                               firth_index(c, (int64_t)number * FIRTH_MAX_RANK + axis)),
            array->extents[axis]);
    firth_move_array(
        p->plan, &p->start, array,
        firth_intrinsic(c, "place_result", FIRTH_VOID, 0,
                        FIRTH_ARGUMENTS(firth_address(c, p->context, NULL),
                                        firth_address(c, p->results, NULL), firth_index(c, number),
                                        firth_bytes_in(c, array))),
        block);
    firth_check_pointer(c, block, array);
}

/* A weight's twin is never declared. */
static void add_twin(placer *p, firth_variable *twin, firth_variable *array, firth_block *block) {
    firth_code *c = p->code;
    int use = FIRTH_GPU_WRITES | FIRTH_GPU_FILLS;
    if (array->role == FIRTH_OUTPUT)
        add_result(p, array, block);
    else
        use = FIRTH_GPU_READS | (firth_get(&p->plan->gpu->written, array) ? use : 0);
    firth_node *address = firth_share_whole(c, p->plan->gpu, array, use, block);
    firth_move_array(p->plan, &p->start, twin, address, block);
}

/* False if the array is one for the arena. */
static bool add_declaration(placer *p, const firth_step *step, firth_block *block) {
    firth_variable *array = step->variable,
                   *original = p->plan->gpu ? firth_get(&p->plan->gpu->originals, array) : NULL;
    if (original) {
        add_twin(p, array, original, block);
    } else if (array->role == FIRTH_OUTPUT) {
        add_result(p, array, block);
    } else if (needs_heap(p->code, array)) {
        if (!p->plan->uses_heap) p->plan->heap_location = step->location;
        p->plan->uses_heap = true;
        firth_add_reserving(p->plan, &p->start, array, p->context, block);
    } else {
        return false;
    }
    return true;
}

static bool may_be_long(firth_code *c, const firth_step *call) {
    if (!call->nest || call->callee->is_fallback || call->callee->is_launched) return false;
    firth_node *work = firth_estimate_work(c, firth_single(c, (firth_step *)call->nest));
    return work->op != FIRTH_CONSTANT || work->constant.f64 > BRIEF_CYCLES;
}

static void add_chance_to_stop(const placer *p, firth_block *block) {
    firth_code *c = p->code;
    firth_node *is_stopped = firth_intrinsic(c, "is_stopped", FIRTH_BOOL, 0,
                                             FIRTH_ARGUMENTS(firth_address(c, p->context, NULL)));
    firth_add_return_if(c, block, is_stopped, FIRTH_STOPPED);
}

/* Adds what the host has a part in: allocating, and stopping before each trip or long kernel. */
static firth_block involve_host(placer *p, firth_block block) {
    firth_code *c = p->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_DECLARE && add_declaration(p, *each, &result)) continue;
        if (may_be_long(c, *each)) add_chance_to_stop(p, &result);
        firth_step *step = firth_add_step(c, &result, **each);
        step->other = involve_host(p, step->other);
        step->body = (firth_block){0};
        bool is_innermost = p->plan->gpu && !firth_has_loop((*each)->body) &&
                            !firth_has_step((*each)->body, FIRTH_STEP_CALL);
        if ((step->kind == FIRTH_STEP_FOR && !is_innermost) || step->kind == FIRTH_STEP_WHILE)
            add_chance_to_stop(p, &step->body);
        firth_add_steps(c, &step->body, involve_host(p, (*each)->body));
        if (firth_is_fetch(step)) firth_add_gpu_check(c, &result);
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

static void point_at_weights(placer *p, const firth_weights *weights, firth_variable *block) {
    firth_code *c = p->code;
    firth_variable *copy = NULL; /* on the device */
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, c->body, &mentions, 1);
    for (int i = 0; i < weights->arrays.count; i++) {
        firth_variable *array = weights->arrays.items[i],
                       *twin = p->plan->gpu ? firth_get(&p->plan->gpu->twins, array) : NULL;
        firth_node *offset = firth_index(c, weights->offsets.items[i]);
        if (!twin || firth_tally(&mentions, array))
            point(p, array, firth_address(c, block, offset));
        if (twin && !copy) {
            copy = firth_clone_variable(c, block);
            point(p, copy,
                  firth_intrinsic(c, "gpu_weights", FIRTH_VOID, 0,
                                  FIRTH_ARGUMENTS(firth_address(c, block, NULL),
                                                  firth_index(c, weights->size))));
            firth_add_gpu_check(c, &p->start);
        }
        if (twin) point(p, twin, firth_address(c, copy, offset));
    }
}

firth_plan *firth_plan_program(const firth_program *program, const firth_weights *weights,
                               const struct firth_gpu_layout *gpu, const char *prefix) {
    firth_code *c = program->code;
    placer p = {firth_start_plan(c), c, .result_numbers = {.arena = c->arena}};
    p.plan->gpu = gpu;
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
    point_at_weights(&p, weights, block);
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
            FIRTH_ARGUMENTS(place, firth_address(c, array, NULL), firth_bytes_in(c, array)));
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
