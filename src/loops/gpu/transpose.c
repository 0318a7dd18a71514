/* A nest that writes along one loop and reads along another would have half of its accesses
 * scattered. A block reads a square tile along the second loop into shared memory, and then runs
 * the tile's trips along the first. */
#include "loops/gpu/mapper.h"

#include "loops/cost.h"

enum { SIDE = FIRTH_WARP, SHORTEST_SIDE = 16, PASSES = SIDE * SIDE / FIRTH_BLOCK_THREADS };

typedef struct transpose {
    firth_step *stored, *read; /* the loops along which the two run */
    firth_node *element;
} transpose;

static firth_step *loop_along(firth_code *c, firth_box nest, const firth_node *element) {
    FIRTH_EACH (loop, nest.loops)
        if (firth_stride_along(c, element, (*loop)->variable) == FIRTH_UNIT &&
            firth_typical((*loop)->end) >= SHORTEST_SIDE)
            return *loop;
    return NULL;
}

/* The element is read in every trip, and nothing in the nest changes it or its place. */
static bool find_transpose(firth_code *c, firth_box nest, transpose *t) {
    const firth_step *store = firth_store_of(nest);
    if (!store || firth_has_loop(nest.body) || firth_has_step(nest.body, FIRTH_STEP_DECLARE))
        return false;
    t->stored = loop_along(c, nest, store->target);
    firth_variables changed = firth_changed_in(c, nest.body);
    FIRTH_EACH (step, nest.body) {
        firth_nodes reads = t->stored ? firth_step_reads(c, *step) : (firth_nodes){0};
        FIRTH_EACH (each, reads) {
            if (!(*each)->input_count || firth_uses_any(c, *each, changed) ||
                (*each)->variable->may_coincide ||
                firth_stride_along(c, *each, t->stored->variable) != FIRTH_LONG)
                continue;
            t->element = *each;
            t->read = loop_along(c, nest, *each);
            if (t->read) return true;
        }
    }
    return false;
}

typedef struct tiling {
    transpose loops;
    firth_node *stored_start, *read_start;
    firth_variable *tile;
} tiling;

/* Adds the threads' passes over a tile. `fast` is the loop that neighbouring threads share. */
static void add_passes(firth_code *c, const tiling *t, const firth_step *fast, firth_block steps,
                       bool fills, firth_block *block) {
    firth_step *pass = firth_add_unrolled_loop(c, block, "pass", PASSES);
    firth_node *thread = firth_thread_in_block(c), *side = firth_index(c, SIDE);
    firth_node *near = firth_modulo(c, thread, side),
               *far = firth_plus(c, firth_divide_down(c, thread, side),
                                 firth_scale(c, firth_index_of(c, pass), SIDE / PASSES));
    firth_node *within[] = {fast == t->loops.stored ? near : far,
                            fast == t->loops.stored ? far : near};
    const firth_step *loops[] = {t->loops.stored, t->loops.read};
    firth_node *starts[] = {t->stored_start, t->read_start}, *is_inside = firth_truth(c, true);
    firth_node *held = firth_element(c, t->tile, within);
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < 2; i++) {
        firth_node *index = firth_hold(c, &pass->body, loops[i]->variable->name,
                                       firth_plus(c, starts[i], within[i]));
        firth_replace(&r, loops[i]->variable, index);
        is_inside = firth_both(c, is_inside, firth_less(c, index, loops[i]->end));
    }
    if (fills)
        firth_add_assign(c, &steps, held, t->loops.element);
    else
        firth_put(&r.done, t->loops.element, held);
    firth_add_if(c, &pass->body, is_inside, firth_rewrite_block(&r, steps), (firth_block){0});
    firth_add_barrier(c, block);
}

bool firth_map_transpose(const firth_mapper *g, firth_box nest, firth_block *block) {
    firth_code *c = g->code;
    tiling t = {0};
    if (!find_transpose(c, nest, &t.loops)) return false;
    firth_remark_on_nest(g, nest, "on the GPU, transposed through tiles in shared memory");
    firth_box tiles = {.location = nest.location};
    FIRTH_EACH (loop, nest.loops)
        if (*loop != t.loops.stored && *loop != t.loops.read)
            FIRTH_PUSH(c->arena, tiles.loops, *loop);
    firth_node *side = firth_index(c, SIDE);
    t.read_start = firth_scale(
        c, firth_extend_box(c, &tiles, "tile", firth_divide_up(c, t.loops.read->end, side)), SIDE);
    t.stored_start = firth_scale(
        c, firth_extend_box(c, &tiles, "tile", firth_divide_up(c, t.loops.stored->end, side)),
        SIDE);
    firth_block body = {0};
    /* With one column more, a column of the tile lies in as many banks as a row. */
    t.tile = firth_add_shared_array(c, &body, "tile", t.loops.element->type, SIDE, SIDE + 1);
    add_passes(c, &t, t.loops.read, (firth_block){0}, true, &tiles.body);
    add_passes(c, &t, t.loops.stored, nest.body, false, &tiles.body);
    firth_add_tiles(c, tiles, body, block);
    return true;
}
