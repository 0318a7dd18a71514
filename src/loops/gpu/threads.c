/* A thread for each trip. The loop that runs along memory gets the grid's x, so that neighbouring
 * threads touch neighbouring elements. The next two get y and z, which spares the divisions that
 * one long index would take. */
#include "loops/gpu/mapper.h"

enum {
    AXES = 3,
    THREADS_WITH_SCRATCH = 64,
    GUESSED_TRIPS = 1 << 16, /* of the first loop whose count only the device knows */
    GUESSED_INNER_TRIPS = FIRTH_WARP,
    MOST_WINDOW_TRIPS = 16,
    ENOUGH_THREADS = 16384,
};

/* The place of the loop that runs best along memory. */
static int find_best_loop(firth_code *c, firth_box nest) {
    int best = 0, most = INT32_MIN;
    for (int i = 0; i < nest.loops.count; i++) {
        int merit = firth_coalescing(c, nest.body, nest.loops.items[i]->variable);
        if (merit >= most) best = i, most = merit;
    }
    return best;
}

static void put_best_loop_last(firth_code *c, firth_box nest) {
    const firth_step *store = firth_store_of(nest);
    if (store) firth_sort_by_stride(c, nest.loops, store->target);
    for (int i = find_best_loop(c, nest); i + 1 < nest.loops.count; i++) {
        firth_step *best = nest.loops.items[i];
        nest.loops.items[i] = nest.loops.items[i + 1];
        nest.loops.items[i + 1] = best;
    }
}

/* A thread that runs a window's short loops itself shares its index arithmetic among them. */
static firth_box sink_short_loops(firth_code *c, firth_box nest) {
    double window = 1;
    for (int i = nest.loops.count - 2; i >= 0 && nest.loops.count > AXES; i--) {
        firth_block one = firth_slice(nest.loops, i, i + 1), others = firth_slice(nest.loops, 0, i);
        firth_add_steps(c, &others, firth_slice(nest.loops, i + 1, nest.loops.count));
        window *= firth_typical_count(one);
        const firth_step *outer = nest.loops.items[i];
        if (outer->end->op != FIRTH_CONSTANT || window > MOST_WINDOW_TRIPS ||
            firth_typical_count(others) < ENOUGH_THREADS)
            break;
        firth_block body = {0};
        firth_step *loop = firth_add_step(c, &body, *outer);
        loop->style = (firth_style){.unroll = (int)firth_typical_count(one)};
        loop->body = nest.body;
        nest = (firth_box){others, body, nest.location};
    }
    return nest;
}

static bool divides_by(firth_code *c, firth_block body, firth_variable *index) {
    firth_block all = firth_all_steps(c, body);
    FIRTH_EACH (step, all) {
        firth_nodes expressions = firth_step_expressions(c, *step);
        FIRTH_EACH (each, expressions)
            if (firth_divides_by_any(c, *each, (firth_variables){&index, 1, 1})) return true;
    }
    return false;
}

/* A short row would leave most of a warp idle. */
static bool is_short(firth_code *c, firth_block loops) {
    const firth_node *count = firth_trips_of(c, loops);
    return count->op == FIRTH_CONSTANT && count->constant.integer < 2 * (int64_t)FIRTH_WARP &&
           count->constant.integer % FIRTH_WARP;
}

static firth_box merge_last_loops(firth_code *c, firth_box nest) {
    int count = nest.loops.count;
    firth_box best = nest;
    for (int first = count - 2; first >= 0; first--) {
        firth_box merged = firth_collapse(c, nest, first, count);
        if (!is_short(c, firth_slice(nest.loops, first + 1, count)) &&
            divides_by(c, merged.body, merged.loops.items[first]->variable))
            break;
        best = merged;
    }
    return best;
}

/* How many threads a loop could use. It is a guess where the bounds move or are data. */
static firth_node *threads_for(firth_code *c, firth_block outer, const firth_step *loop) {
    firth_node *count = firth_minus(c, loop->end, loop->begin);
    firth_node *most = firth_extreme_over(c, outer, count, 1);
    if (most && !firth_reads_memory(c, most) &&
        !firth_uses_any(c, most, firth_indices_of(c, outer)))
        return firth_without_traps(c, most);
    return firth_index(c, outer.count ? GUESSED_INNER_TRIPS : GUESSED_TRIPS);
}

static void spread_over_grid(firth_code *c, firth_box nest, int along, firth_node **extents) {
    for (int i = nest.loops.count - 1, next = 1; i >= 0; i--) {
        int axis = i == along ? 0 : next++;
        firth_step *loop = nest.loops.items[i];
        extents[axis] = threads_for(c, firth_slice(nest.loops, 0, i), loop);
        loop->style = (firth_style){.spread = FIRTH_ALONG_X + axis};
    }
}

/* Loops whose bounds move, such as a triangle's, can have an axis too. */
static firth_box take_uneven_loops(firth_code *c, firth_box nest, int axes) {
    while (nest.loops.count < axes && nest.body.count == 1 && firth_is_parallel(nest.body.items[0]))
        nest.body = firth_add_step(c, &nest.loops, *nest.body.items[0])->body;
    return nest;
}

void firth_map_to_threads(const firth_mapper *g, firth_box nest, firth_block *block) {
    firth_code *c = g->code;
    firth_remark_on_nest(g, nest, "on the GPU, a thread for each trip");
    firth_variables large = firth_large_arrays_of_threads(c, nest.body);
    int axes = large.count ? 1 : AXES;
    put_best_loop_last(c, nest);
    nest = sink_short_loops(c, merge_last_loops(c, nest));
    nest = firth_collapse(c, nest, 0, nest.loops.count - axes + 1);
    int even = nest.loops.count;
    nest = take_uneven_loops(c, nest, axes);
    int along = nest.loops.count > even ? find_best_loop(c, nest) : even - 1;
    if (nest.loops.count == even) nest = firth_give_several_trips(c, nest);

    firth_node *one = firth_index(c, 1), *extents[AXES] = {one, one, one};
    spread_over_grid(c, nest, along, extents);
    firth_block body = {0};
    firth_add_box(c, &body, nest);
    int threads = large.count ? THREADS_WITH_SCRATCH : 0;
    if (threads) {
        firth_node *blocks = firth_divide_up(c, extents[0], firth_index(c, threads));
        extents[0] = firth_limit_blocks(c, blocks, large, threads);
        body = firth_move_to_scratch(c, body, large, extents[0], threads, block);
    }
    firth_step *launch = firth_add_launch(c, block, nest.location, one, threads, body);
    for (int axis = 0; axis < AXES; axis++)
        launch->arguments.items[axis] = extents[axis];
}
