/* Choosing how each nest runs. The special cases come first. */
#include "loops/gpu/mapper.h"

#include "opt/normalise.h"

enum { FEW_TRIPS = 16, MANY_TRIPS = 256, MOST_STEPS_AROUND_BOXES = 400 };
enum { LEAST_WORK_OF_A_REGION = 200 }; /* in cycles, where its sizes are constants */

/* What is worth a launch */

static bool holds_parallel_loop(firth_code *c, firth_block block, double trips) {
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all)
        if (firth_is_parallel(*step) && firth_typical_count((firth_block){step, 1, 1}) >= trips)
            return true;
    return false;
}

static bool holds_marked_loop(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all)
        if (firth_is_box(*step) && firth_typical_count((firth_block){step, 1, 1}) > FEW_TRIPS)
            return true;
    return false;
}

/* A few trips cannot fill a device. They are left to the host if its loop repeats them, or if the
 * loops inside them could. A reduction over a triangle's rows would be a launch for each element of
 * a factorisation. */
static bool is_worth_launching(const firth_mapper *g, firth_step *step) {
    firth_code *c = g->code;
    firth_box nest = firth_open_rectangle(c, step);
    bool is_few = nest.loops.count && firth_trips_of(c, nest.loops)->op == FIRTH_CONSTANT &&
                  firth_typical_count(nest.loops) <= FEW_TRIPS;
    if (is_few && holds_parallel_loop(c, nest.body, MANY_TRIPS)) return false;
    if (firth_is_parallel(step)) return !is_few || !g->in_loop || holds_marked_loop(c, nest.body);
    return !is_few && (holds_marked_loop(c, step->body) ||
                       !firth_uses_any(c, firth_minus(c, step->end, step->begin), g->indices));
}

/* Nests */

void firth_map_nest(const firth_mapper *g, firth_box nest, firth_block *block) {
    firth_code *c = g->code;
    if (firth_map_product(g, nest, block) || firth_map_in_slices(g, nest, block) ||
        firth_map_transpose(g, nest, block))
        return;
    bool is_parallel = nest.body.count == 1 && firth_is_parallel(nest.body.items[0]);
    if (!is_parallel && firth_suits_blocks(c, nest))
        firth_map_to_blocks(g, nest, block);
    else if (is_parallel || nest.loops.count)
        firth_map_to_threads(g, nest, block);
    else
        firth_add_steps(c, block, nest.body);
}

/* What a loop of launches does in order between them runs in one block, beside their data. */
static firth_block keep_beside_launches(const firth_mapper *g, firth_block block) {
    firth_code *c = g->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_box nest = {.body = firth_single(c, *each), .location = (*each)->location};
        if (!firth_holds_device_work(nest.body) && holds_marked_loop(c, nest.body) &&
            !firth_gpu_obstacle(c, nest.body, g->maps->exact) &&
            !firth_has_step(nest.body, FIRTH_STEP_DECLARE) && firth_suits_blocks(c, nest))
            firth_map_to_blocks(g, nest, &result);
        else
            FIRTH_PUSH(c->arena, result, *each);
    }
    return result;
}

static void map_steps(const firth_mapper *g, firth_block steps, firth_block *block);

static void map_control(const firth_mapper *g, const firth_step *model, firth_block *block) {
    firth_code *c = g->code;
    firth_mapper inner = *g;
    bool is_loop = model->kind == FIRTH_STEP_FOR || model->kind == FIRTH_STEP_WHILE;
    inner.in_loop |= is_loop;
    inner.indices.capacity = inner.indices.count;
    if (model->kind == FIRTH_STEP_FOR) FIRTH_PUSH(c->arena, inner.indices, model->variable);
    firth_step *step = firth_add_step(c, block, *model);
    step->body = step->other = (firth_block){0};
    map_steps(&inner, model->other, &step->other);
    map_steps(&inner, model->body, &step->body);
    if (!is_loop || !firth_holds_device_work(firth_single(c, step))) return;
    step->style = (firth_style){0};
    step->other = keep_beside_launches(g, step->other);
    step->body = keep_beside_launches(g, step->body);
    if (!step->location.node) firth_remark(g->maps, step->location, "on the host, around kernels");
}

static void map_steps(const firth_mapper *g, firth_block steps, firth_block *block) {
    firth_code *c = g->code;
    FIRTH_EACH (each, steps) {
        firth_step *step = *each;
        firth_block one = firth_single(c, step);
        if (!firth_is_box(step) || firth_gpu_obstacle(c, one, g->maps->exact) ||
            !is_worth_launching(g, step))
            map_control(g, step, block);
        else if (firth_is_parallel(step))
            firth_map_nest(g, firth_open_rectangle(c, step), block);
        else
            firth_map_nest(g, (firth_box){.body = one, .location = step->location}, block);
    }
}

void firth_map_quietly(const firth_mapper *g, firth_block steps, firth_block *block) {
    firth_mapper quiet = *g;
    quiet.is_quiet = true;
    map_steps(&quiet, steps, block);
}

static void contract_launches(firth_code *c, firth_block block) {
    FIRTH_EACH (step, block) {
        if ((*step)->kind == FIRTH_STEP_LAUNCH) {
            (*step)->body = firth_contract(c, (*step)->body);
        } else {
            contract_launches(c, (*step)->body);
            contract_launches(c, (*step)->other);
        }
    }
}

static void map_marked(firth_maps *m, firth_gpu_goal gpu) {
    firth_code *c = m->code;
    firth_block mapped = {0};
    map_steps(&(firth_mapper){m, c, .gpu = gpu}, c->body, &mapped);
    if (!m->exact) contract_launches(c, mapped);
    c->body = mapped;
}

/* Programs */

typedef struct finder {
    firth_maps *maps;
    firth_poly *poly;
    firth_map mentions;
} finder;

static bool holds_box(firth_code *c, firth_block block) {
    firth_block all = firth_all_steps(c, block);
    return firth_holds_box(all);
}

static bool may_be_scheduled(const finder *f, firth_step *step) {
    firth_code *c = f->maps->code;
    firth_block one = firth_single(c, step);
    if (step->kind != FIRTH_STEP_FOR || firth_gpu_obstacle(c, one, f->maps->exact)) return false;
    firth_variables declared = firth_declared_in(c, one), changed = firth_changed_in(c, one);
    FIRTH_EACH (array, declared)
        if ((*array)->role != FIRTH_TEMPORARY ||
            firth_uses_any(c, firth_element_count(c, *array), changed))
            return false;
    return !holds_box(c, one) || firth_all_steps(c, one).count <= MOST_STEPS_AROUND_BOXES;
}

/* Boxes have no need of a model, so a loop around them is scheduled only if that frees it. */
static bool schedule_nest(finder *f, firth_step *step, firth_block *block) {
    firth_code *c = f->maps->code;
    firth_goal goal = {f->maps->cpu, f->maps->exact, .is_for_gpu = true};
    firth_block source = firth_single(c, step), scheduled = source;
    if (!firth_schedule_unguarded(f->poly, &goal, &f->mentions, NULL, &scheduled)) return false;
    FIRTH_EACH (loop, scheduled)
        if (holds_box(c, source) && !firth_is_parallel(*loop)) return false;
    firth_variables declared = firth_declared_in(c, source), kept = firth_declared_in(c, scheduled);
    FIRTH_EACH (array, declared)
        if (!firth_is_among(kept, *array)) firth_add_declare(c, block, *array);
    firth_add_steps(c, block, scheduled);
    return true;
}

static firth_block find_parallel_loops(finder *f, firth_block block) {
    firth_code *c = f->maps->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if (!firth_is_box(*each) && may_be_scheduled(f, *each) && schedule_nest(f, *each, &result))
            continue;
        firth_step *step = firth_add_step(c, &result, **each);
        if (firth_is_box(step)) continue;
        step->other = find_parallel_loops(f, step->other);
        step->body = find_parallel_loops(f, step->body);
    }
    return result;
}

firth_status firth_map_program_to_gpu(firth_maps *m, firth_gpu_goal gpu, firth_error *error) {
    firth_code *c = m->code;
    finder f = {m, .mentions = {.arena = c->arena}};
    if (gpu.has_library && !m->exact) firth_gather_matrices(m);
    FIRTH_TRY(firth_open_poly(c, &f.poly, error));
    firth_count_mentions(c, c->body, &f.mentions, 1);
    c->body = firth_mark_loops(c, find_parallel_loops(&f, c->body), m->exact);
    map_marked(m, gpu);
    return FIRTH_OK;
}

/* Regions */

firth_status firth_map_region_to_gpu(firth_maps *m, const firth_goal *goal, firth_gpu_goal gpu,
                                     firth_stretches *stretches, firth_outcome *outcome,
                                     firth_error *error) {
    firth_code *c = m->code;
    firth_guards guards;
    c->body = firth_rotate_loops(c, c->body);
    FIRTH_TRY(firth_begin_region(c, goal, &guards, outcome, error));
    firth_block source = c->body;
    if (firth_is_brief(c, source, LEAST_WORK_OF_A_REGION)) {
        firth_remark_on_loops(m, source, "stays on the host, since it takes less than a launch");
        *outcome = (firth_outcome){0};
        c->body = (firth_block){0};
        return FIRTH_OK;
    }
    firth_block marked = firth_mark_loops(c, firth_schedule_groups(&guards, source), goal->exact);
    c->body = marked;
    map_marked(m, gpu);
    firth_block mapped = c->body;
    outcome->gains = firth_holds_device_work(mapped);
    outcome->overlaps = NULL;
    c->body = source;
    *stretches = (firth_stretches){0};
    if (!outcome->gains) {
        firth_retract_notes(c, 0);
        return FIRTH_OK;
    }
    const char *obstacle = firth_find_stretches(&guards, stretches);
    if (obstacle) return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED, "%s", obstacle);
    firth_find_filled(c, marked, *stretches);
    c->body = mapped;
    c->checks = firth_ungroup(c, c->checks);
    return FIRTH_OK;
}
