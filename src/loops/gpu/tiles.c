/* A product in tiles. A block of 16 by 16 threads takes a tile of the result, and each thread keeps
 * up to 4 by 4 of its elements in registers. The operands pass through shared memory, 16 terms at a
 * time. Each element takes its terms in order. */
#include "loops/gpu/product.h"

enum { SIDE = 16, DEPTH = 16, MOST_EACH = 4 };

/* The rows or the columns. */
typedef struct side {
    firth_block loops;
    firth_nodes operands;
    int each; /* of a thread */
    firth_node *count, *start;
    firth_node *place; /* of a thread's first in the tile; its others follow at intervals of SIDE */
    firth_variables tiles;
} side;

typedef struct tiler {
    firth_code *code;
    const firth_gpu_update *update;
    side sides[2];
    firth_variable *sums;
} tiler;

static side start_side(firth_code *c, firth_block loops, firth_nodes operands, firth_node *place,
                       firth_box *tiles, firth_block *start) {
    side s = {loops, operands, 1, firth_all_trips(c, loops), .place = place};
    /* OpenCL promises only 32 KB of shared memory. */
    int most = operands.count > 1 ? MOST_EACH / 2 : MOST_EACH;
    while (s.each < most && SIDE * s.each < firth_typical_count(loops))
        s.each *= 2;
    int length = SIDE * s.each;
    s.start = firth_scale(
        c, firth_extend_box(c, tiles, "tile", firth_divide_up(c, s.count, firth_index(c, length))),
        length);
    s.start = firth_hold(c, &tiles->body, "first", s.start);
    /* With one column more, threads that store along the terms use different banks. */
    FIRTH_EACH (operand, operands)
        FIRTH_PUSH(c->arena, s.tiles,
                   firth_add_shared_array(c, start, "tile", (*operand)->type, DEPTH, length + 1));
    return s;
}

/* Neighbouring threads read neighbouring elements, whichever way the operand lies. */
static void add_loading(const tiler *t, const side *s, int number, firth_node *first_term,
                        firth_block *block) {
    firth_code *c = t->code;
    firth_block terms = t->update->terms, read = {0}, unused = {0};
    firth_node *operand = s->operands.items[number];
    firth_add_assign(c, &read, t->update->sum, operand);
    bool along_terms = firth_coalescing(c, read, terms.items[terms.count - 1]->variable) >
                       firth_coalescing(c, read, s->loops.items[s->loops.count - 1]->variable);
    firth_step *pass = firth_add_unrolled_loop(c, block, "pass", s->each);
    int width = along_terms ? DEPTH : SIDE * s->each;
    firth_node *thread = firth_thread_in_block(c);
    firth_node *near = firth_modulo(c, thread, firth_index(c, width)),
               *far =
                   firth_plus(c, firth_divide_down(c, thread, firth_index(c, width)),
                              firth_scale(c, firth_index_of(c, pass), FIRTH_BLOCK_THREADS / width));
    firth_node *within[] = {along_terms ? near : far, along_terms ? far : near};
    firth_node *term = firth_hold(c, &pass->body, "k", firth_plus(c, first_term, within[0])),
               *own = firth_hold(c, &pass->body, "at", firth_plus(c, s->start, within[1])),
               *held = firth_element(c, s->tiles.items[number], within);
    firth_rewriter r = firth_new_rewriter(c), flat = firth_new_flattener(c, NULL);
    firth_replace_indices(&r, terms, term);
    firth_replace_indices(&r, s->loops, own);
    read = (firth_block){0};
    firth_add_assign(c, &read, held, firth_rewrite(&r, firth_rewrite(&flat, operand)));
    firth_add_assign(c, &unused, held, firth_number(c->pool, held->type, 0));
    firth_add_if(
        c, &pass->body,
        firth_both(c, firth_less(c, term, firth_all_trips(c, terms)), firth_less(c, own, s->count)),
        read, unused);
}

/* Adds the loops over a thread's elements, and returns their body. */
static firth_block *add_elements(const tiler *t, firth_node **places, firth_node **sum,
                                 firth_block *block) {
    firth_code *c = t->code;
    firth_node *indices[2];
    for (int i = 0; i < 2; i++) {
        firth_step *loop =
            firth_add_unrolled_loop(c, block, i ? "column" : "row", t->sides[i].each);
        indices[i] = firth_index_of(c, loop);
        places[i] = firth_plus(c, t->sides[i].place, firth_scale(c, indices[i], SIDE));
        block = &loop->body;
    }
    *sum = firth_element(c, t->sums, indices);
    return block;
}

static void add_terms(const tiler *t, firth_block *block) {
    firth_code *c = t->code;
    const firth_gpu_update *u = t->update;
    firth_node *count = firth_all_trips(c, u->terms), *depth = firth_index(c, DEPTH);
    firth_step *stage =
        firth_add_for(c, block, "stage", firth_index(c, 0), firth_divide_up(c, count, depth));
    firth_node *first = firth_scale(c, firth_index_of(c, stage), DEPTH), *places[2], *sum;
    for (int i = 0; i < 2; i++)
        for (int number = 0; number < t->sides[i].operands.count; number++)
            add_loading(t, &t->sides[i], number, first, &stage->body);
    firth_add_barrier(c, &stage->body);
    bool is_even = firth_is_constant(firth_modulo(c, count, depth), 0);
    firth_step *term =
        firth_add_for(c, &stage->body, "k", firth_index(c, 0),
                      is_even ? depth : firth_least(c, depth, firth_minus(c, count, first)));
    term->style.unroll = is_even ? DEPTH : MOST_EACH;
    firth_block *inner = add_elements(t, places, &sum, &term->body);
    firth_rewriter r = firth_new_rewriter(c);
    firth_put(&r.done, u->sum, sum);
    for (int i = 0; i < 2; i++)
        for (int number = 0; number < t->sides[i].operands.count; number++)
            firth_put(&r.done, t->sides[i].operands.items[number],
                      firth_element(c, t->sides[i].tiles.items[number],
                                    FIRTH_ARGUMENTS(firth_index_of(c, term), places[i])));
    firth_add_assign(c, inner, sum, firth_without_traps(c, firth_rewrite(&r, u->next)));
    firth_add_barrier(c, &stage->body);
}

/* The steps before the terms, to start each sum; or again, with those after, to finish it. */
static void add_ends(const tiler *t, bool finishes, firth_block *block) {
    firth_code *c = t->code;
    const firth_gpu_update *u = t->update;
    firth_node *places[2], *sum, *is_inside = firth_truth(c, true);
    firth_block *inner = add_elements(t, places, &sum, block), steps = {0}, unused = {0};
    firth_rewriter r = firth_new_rewriter(c), flat = firth_new_flattener(c, NULL);
    for (int i = 0; i < 2; i++) {
        firth_node *at = firth_hold(c, inner, "at", firth_plus(c, t->sides[i].start, places[i]));
        firth_replace_indices(&r, t->sides[i].loops, at);
        is_inside = firth_both(c, is_inside, firth_less(c, at, t->sides[i].count));
    }
    if (!finishes || firth_changed_in(c, u->before).count > 1)
        firth_add_steps(c, &steps, u->before);
    firth_add_assign(c, &steps, finishes ? u->sum : sum, finishes ? sum : u->sum);
    if (finishes)
        firth_add_steps(c, &steps, u->after);
    else
        firth_add_assign(c, &unused, sum, firth_number(c->pool, sum->type, 0));
    firth_add_if(c, inner, is_inside, firth_instantiate_body(&r, firth_rewrite_block(&flat, steps)),
                 unused);
}

void firth_tile_on_gpu(const firth_mapper *g, const firth_gpu_update *u, firth_block *block) {
    firth_code *c = g->code;
    firth_box tiles = {.location = u->nest.location};
    firth_add_steps(c, &tiles.loops, u->batch);
    firth_block start = {0};
    firth_node *thread = firth_thread_in_block(c), *width = firth_index(c, SIDE);
    tiler t = {c, .update = u};
    t.sides[0] = start_side(c, u->rows, u->a, firth_divide_down(c, thread, width), &tiles, &start);
    t.sides[1] = start_side(c, u->columns, u->b, firth_modulo(c, thread, width), &tiles, &start);
    t.sums = firth_new_buffer(
        c, "sums", u->sum->type, 2,
        FIRTH_ARGUMENTS(firth_index(c, t.sides[0].each), firth_index(c, t.sides[1].each)));
    firth_add_declare(c, &start, t.sums);
    add_ends(&t, false, &tiles.body);
    add_terms(&t, &tiles.body);
    add_ends(&t, true, &tiles.body);
    firth_add_tiles(c, tiles, start, block);
    firth_remark_on_nest(g, u->nest,
                         firth_format(c->arena,
                                      "on the GPU, a product in tiles of %d by %d in shared memory",
                                      SIDE * t.sides[0].each, SIDE * t.sides[1].each));
}
