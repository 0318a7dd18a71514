/* Opening, measuring and building the nests that launches are made of. */
#include "loops/gpu/mapper.h"

#include "loops/cost.h"
#include "loops/realise/realise.h"

static firth_box open_rectangle(firth_code *c, firth_step *step, bool of_one_kind, bool for_host) {
    firth_box nest = {.body = firth_single(c, step), .location = step->location};
    firth_variables changed = firth_changed_in(c, nest.body);
    while (nest.body.count == 1) {
        const firth_step *loop = nest.body.items[0];
        bool is_alike = firth_is_box(loop) && loop->style.reduces == step->style.reduces;
        if (loop->kind != FIRTH_STEP_FOR || (of_one_kind && !is_alike)) break;
        firth_node *bounds = firth_binary(c->pool, FIRTH_LT, loop->begin, loop->end);
        if (firth_uses_any(c, bounds, changed) ||
            ((for_host || nest.loops.count) && firth_reads_memory(c, bounds)))
            break;
        firth_step *moved = firth_add_step(c, &nest.loops, *loop);
        moved->begin = firth_index(c, 0);
        moved->end = firth_without_traps(c, firth_minus(c, loop->end, loop->begin));
        nest.body = loop->body;
        if (!firth_is_constant(loop->begin, 0))
            nest.body = firth_substitute_block(c, nest.body, loop->variable,
                                               firth_plus(c, loop->begin, firth_index_of(c, loop)));
    }
    nest.body.capacity = nest.body.count;
    return nest;
}

firth_box firth_open_rectangle(firth_code *c, firth_step *step) {
    return open_rectangle(c, step, true, true);
}

firth_box firth_open_inner_rectangle(firth_code *c, firth_step *step, bool of_one_kind) {
    return open_rectangle(c, step, of_one_kind, false);
}

/* Two negative counts would make a positive product. */
firth_node *firth_all_trips(firth_code *c, firth_block loops) {
    firth_node *product = firth_trips_of(c, loops), *have_trips = firth_truth(c, true);
    int doubtful = 0;
    FIRTH_EACH (loop, loops)
        if (!firth_is_non_negative(c, (firth_block){0}, (*loop)->end) && doubtful++)
            have_trips = firth_both(c, have_trips, firth_less(c, firth_index(c, 0), (*loop)->end));
    return firth_select(c->pool, have_trips, product, firth_index(c, 0));
}

firth_box firth_collapse(firth_code *c, firth_box nest, int first, int end) {
    if (end - first < 2) return nest;
    firth_block merged = firth_slice(nest.loops, first, end), loops = {0};
    const firth_step *last = nest.loops.items[end - 1];
    firth_add_steps(c, &loops, firth_slice(nest.loops, 0, first));
    firth_step *loop = firth_add_for(c, &loops, last->variable->name, firth_index(c, 0),
                                     firth_all_trips(c, merged));
    loop->style = last->style;
    loop->location = merged.items[0]->location;
    firth_add_steps(c, &loops, firth_slice(nest.loops, end, nest.loops.count));
    firth_rewriter r = firth_new_rewriter(c), flat = firth_new_flattener(c, NULL);
    firth_replace_indices(&r, merged, firth_index_of(c, loop));
    return (firth_box){loops, firth_rewrite_block(&r, firth_rewrite_block(&flat, nest.body)),
                       nest.location};
}

int firth_coalescing(firth_code *c, firth_block block, firth_variable *index) {
    firth_variables declared = firth_declared_in(c, block);
    int merit = 0;
    FIRTH_EACH (step, block) {
        firth_nodes elements = firth_elements_of(c, *step);
        FIRTH_EACH (element, elements) {
            if (firth_is_among(declared, (*element)->variable)) continue;
            firth_stride stride = firth_stride_along(c, *element, index);
            merit += stride == FIRTH_UNIT ? 2 : stride == FIRTH_SHORT ? 1 : stride ? -2 : 0;
        }
    }
    return merit;
}

firth_node *firth_value_after(firth_code *c, firth_block values, firth_node *value) {
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (step, values)
        firth_put(&r.done, (*step)->target, (*step)->value);
    return firth_rewrite(&r, value);
}

bool firth_is_brief(firth_code *c, firth_block steps, double cycles) {
    firth_block all = firth_all_steps(c, steps);
    firth_variables changed = firth_changed_in(c, steps);
    FIRTH_EACH (step, all) {
        if ((*step)->kind == FIRTH_STEP_WHILE) return false;
        firth_nodes bounds = (*step)->begin ? firth_step_reads(c, *step) : (firth_nodes){0};
        FIRTH_EACH (read, bounds)
            if ((*read)->variable->role != FIRTH_INDEX ||
                !firth_is_among(changed, (*read)->variable))
                return false;
    }
    const firth_node *work = firth_estimate_work(c, steps);
    return work->op == FIRTH_CONSTANT && work->constant.f64 < cycles;
}

firth_step *firth_add_unrolled_loop(firth_code *c, firth_block *block, const char *index,
                                    int count) {
    firth_step *loop = firth_add_for(c, block, index, firth_index(c, 0), firth_index(c, count));
    loop->style.unroll = count;
    return loop;
}

firth_variable *firth_add_shared_array(firth_code *c, firth_block *block, const char *name,
                                       firth_type type, int64_t rows, int64_t columns) {
    firth_variable *array =
        firth_new_buffer(c, name, type, columns ? 2 : 1,
                         FIRTH_ARGUMENTS(firth_index(c, rows), firth_index(c, columns)));
    array->space = FIRTH_IN_BLOCK;
    firth_add_declare(c, block, array);
    return array;
}

firth_variable *firth_add_scratch(firth_code *c, firth_block *block, const char *name,
                                  firth_type type, firth_node *count) {
    if (!firth_is_non_negative(c, (firth_block){0}, count))
        count = firth_greatest(c, count, firth_index(c, 0));
    firth_variable *array = firth_new_buffer(c, name, type, 1, &count);
    firth_add_declare(c, block, array);
    return array;
}

void firth_remark_on_nest(const firth_mapper *g, firth_box nest, const char *text) {
    firth_code *c = g->code;
    if (g->is_quiet) return;
    firth_remark(g->maps, nest.location, "%s", text);
    if (nest.location.node) return;
    firth_block loops = firth_all_steps(c, nest.body);
    firth_add_steps(c, &loops, nest.loops);
    FIRTH_EACH (loop, loops)
        if (((*loop)->kind == FIRTH_STEP_FOR || (*loop)->kind == FIRTH_STEP_WHILE) &&
            !firth_is_same_place((*loop)->location, nest.location) && nest.location.line)
            firth_remark(g->maps, (*loop)->location, "on the GPU, as part of %s",
                         firth_name_place(g->maps, nest.location));
}

void firth_add_tiles(firth_code *c, firth_box tiles, firth_block start, firth_block *block) {
    tiles = firth_collapse(c, tiles, 0, tiles.loops.count);
    tiles.loops.items[0]->style = (firth_style){.spread = FIRTH_OVER_BLOCKS};
    firth_add_box(c, &start, tiles);
    firth_add_launch(c, block, tiles.location, tiles.loops.items[0]->end, FIRTH_BLOCK_THREADS,
                     start);
}
