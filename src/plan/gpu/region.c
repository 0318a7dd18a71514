/* A region's arrays are shared all at once, so that they overlap on the device as on the host. */
#include "plan/gpu/gpu.h"

#include "gpu/calls.h"
#include "ir/walk.h"

#include <string.h>

typedef struct planner {
    firth_plan *plan;
    firth_code *code;
    const firth_gpu_layout *layout;
    firth_stretches stretches;
    firth_block start;
} planner;

/* A table has none of its own. */
static firth_stretch stretch_of(const planner *p, firth_variable *array) {
    firth_code *c = p->code;
    FIRTH_EACH (stretch, p->stretches)
        if (stretch->array == array) return *stretch;
    return (firth_stretch){array, firth_index(c, 0), firth_element_count(c, array),
                           .is_read = true};
}

/* What the host writes between launches must reach the device even if it is never read there. */
static firth_node *use_of(const planner *p, firth_stretch stretch) {
    firth_code *c = p->code;
    int partly = FIRTH_GPU_READS | (stretch.is_written ? FIRTH_GPU_WRITES : 0);
    bool is_read = stretch.is_read || p->layout->on_host.count;
    if (!stretch.is_written) return firth_gpu_int(c, partly);
    return firth_select(
        c->pool, stretch.is_filled,
        firth_gpu_int(c, FIRTH_GPU_WRITES | FIRTH_GPU_FILLS | (is_read ? FIRTH_GPU_READS : 0)),
        firth_gpu_int(c, partly));
}

static void add_sharing(const planner *p, firth_step *upload, firth_block *block) {
    firth_code *c = p->code;
    firth_variables arrays = p->layout->twinned;
    for (int i = 0; i < arrays.count; i++) {
        firth_stretch stretch = stretch_of(p, arrays.items[i]);
        int size = firth_type_size(stretch.array->type);
        firth_add_gpu_call(
            c, block, "gpu_share",
            FIRTH_ARGUMENTS(firth_gpu_int(c, i), firth_address(c, stretch.array, NULL),
                            firth_scale(c, stretch.first, size), firth_scale(c, stretch.end, size),
                            firth_gpu_int(c, size), use_of(p, stretch)));
    }
    FIRTH_PUSH(c->arena, *block, upload);
    firth_add_gpu_check(c, block);
    for (int i = 0; i < arrays.count; i++) {
        firth_variable *twin = firth_get(&p->layout->twins, arrays.items[i]);
        firth_put(&p->plan->in_arena, twin, twin);
        firth_add_pointer(
            c, block, twin,
            firth_intrinsic(c, "gpu_address", FIRTH_VOID, 0, FIRTH_ARGUMENTS(firth_gpu_int(c, i))));
    }
}

static firth_block involve_runtime(planner *p, firth_block block) {
    firth_code *c = p->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_variable *array = (*each)->kind == FIRTH_STEP_DECLARE ? (*each)->variable : NULL;
        if (array && array->space == FIRTH_ON_DEVICE &&
            !firth_is_known_at_entry(c, firth_element_count(c, array))) {
            firth_add_reserving(p->plan, &p->start, array, NULL, &result);
        } else if ((*each)->kind == FIRTH_STEP_EFFECT &&
                   strcmp((*each)->value->intrinsic, "gpu_upload") == 0) {
            add_sharing(p, *each, &result);
        } else {
            firth_step *step = firth_add_step(c, &result, **each);
            step->other = involve_runtime(p, step->other);
            step->body = involve_runtime(p, step->body);
            if (firth_is_fetch(step)) firth_add_gpu_check(c, &result);
        }
    }
    return result;
}

/* An inspection among the checks reads indices on the host. */
static void require_host(const planner *p) {
    firth_code *c = p->code;
    firth_variables arrays = p->layout->on_host;
    firth_nodes inspected = firth_elements_read(c, c->checks);
    FIRTH_EACH (element, inspected)
        if ((*element)->op == FIRTH_LOAD && (*element)->variable->parameter)
            firth_include(c, &arrays, (*element)->variable);
    firth_block checks = {0};
    FIRTH_EACH (array, arrays)
        firth_add_gpu_call(c, &checks, "gpu_require_host",
                           FIRTH_ARGUMENTS(firth_address(c, *array, NULL)));
    if (arrays.count) firth_add_gpu_check(c, &checks);
    firth_add_steps(c, &checks, c->checks);
    c->checks = checks;
}

firth_plan *firth_plan_gpu_region(firth_code *c, firth_gpu_layout *layout,
                                  firth_stretches stretches, const char *prefix) {
    planner p = {firth_start_plan(c), c, layout, .stretches = stretches};
    p.plan->gpu = layout;
    require_host(&p);
    firth_block body = involve_runtime(&p, c->body);
    firth_add_steps(c, &p.start, body);
    c->body = p.start;
    firth_finish_plan(
        p.plan, prefix,
        (firth_function){firth_format(c->arena, "%s_run", prefix), .returns_status = true});
    return p.plan;
}
