/* A block of threads for each trip, as for a row of a softmax or a normalisation:
 *
 *     each i: { m = max over j of x[i][j];  each j: y[i][j] = x[i][j] - m; }
 *
 * The threads share the marked loops, and a reduction ends in a tree whose shape is fixed, so its
 * bits are too. Every thread runs the scalar steps between them, and so has the same scalars; but
 * only the first stores. A barrier stands wherever one thread may touch what another has. */
#include "loops/gpu/mapper.h"

#include "loops/lanes.h"

enum {
    FEWEST_SHARED_TRIPS = 8,
    TRIPS_OF_A_THREAD = 4,
    ENOUGH_THREADS = 8192, /* for a thread each to keep a device busy */
    SHARED_BYTES = 16384,
    MOST_TREES = 4,
    FEW_BYTES = 256,
};

static double typical_trips(firth_code *c, firth_step *loop) {
    firth_box nest = firth_open_inner_rectangle(c, loop, true);
    return firth_typical_count(nest.loops.count ? nest.loops : firth_single(c, loop));
}

/* The loops that the threads would share. */
static void find_shared_loops(firth_code *c, firth_block block, firth_block *found) {
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        bool is_short = firth_is_box(step) && step->end->op == FIRTH_CONSTANT &&
                        typical_trips(c, step) < FEWEST_SHARED_TRIPS;
        if (firth_is_box(step) && !is_short) {
            FIRTH_PUSH(c->arena, *found, step);
            continue;
        }
        find_shared_loops(c, step->body, found);
        find_shared_loops(c, step->other, found);
    }
}

static firth_block shared_loops_in(firth_code *c, firth_block block) {
    firth_block found = {0};
    find_shared_loops(c, block, &found);
    return found;
}

static bool is_shared(firth_code *c, firth_step *step) {
    firth_block loops = shared_loops_in(c, firth_single(c, step));
    return loops.count == 1 && loops.items[0] == step;
}

static bool holds_shared_loop(firth_code *c, const firth_step *step) {
    return shared_loops_in(c, step->body).count || shared_loops_in(c, step->other).count;
}

static firth_variables stored_arrays(firth_code *c, firth_block steps) {
    firth_variables changed = firth_changed_in(c, steps), declared = firth_declared_in(c, steps),
                    stored = {0};
    FIRTH_EACH (each, changed)
        if ((*each)->rank && !firth_is_among(declared, *each)) FIRTH_PUSH(c->arena, stored, *each);
    return stored;
}

/* Choosing */

/* What only the first thread runs must leave no scalar behind. */
static bool keeps_scalars_alike(firth_code *c, firth_block block, firth_block around) {
    FIRTH_EACH (each, block) {
        firth_block one = firth_single(c, *each);
        if (is_shared(c, *each)) continue;
        if (holds_shared_loop(c, *each) || (*each)->kind == FIRTH_STEP_IF) {
            if (!keeps_scalars_alike(c, (*each)->body, around) ||
                !keeps_scalars_alike(c, (*each)->other, around))
                return false;
            continue;
        }
        firth_variables changed =
            stored_arrays(c, one).count ? firth_changed_in(c, one) : (firth_variables){0};
        FIRTH_EACH (scalar, changed)
            if (!(*scalar)->rank && (*scalar)->role != FIRTH_INDEX &&
                (firth_mentions_in(c, one, *scalar) < firth_mentions_in(c, around, *scalar) ||
                 firth_is_among(firth_carried_scalars(c, one), *scalar)))
                return false;
    }
    return true;
}

static bool declares_large_array(firth_code *c, firth_block body) {
    FIRTH_EACH (step, body)
        if ((*step)->kind == FIRTH_STEP_DECLARE &&
            firth_fixed_bytes(c, (*step)->variable) > FEW_BYTES)
            return true;
    return false;
}

static int best_coalescing(firth_code *c, firth_box nest) {
    int most = INT32_MIN;
    FIRTH_EACH (loop, nest.loops) {
        int merit = firth_coalescing(c, nest.body, (*loop)->variable);
        if (merit > most) most = merit;
    }
    return most;
}

static bool beats_threads(firth_code *c, firth_box nest, firth_block shared) {
    int inner = 0;
    double longest = 0;
    bool has_parallel = false;
    FIRTH_EACH (loop, shared) {
        firth_box own = firth_open_inner_rectangle(c, *loop, true);
        if (!own.loops.count) own = (firth_box){firth_single(c, *loop), .body = (*loop)->body};
        inner += best_coalescing(c, own);
        if (typical_trips(c, *loop) > longest) longest = typical_trips(c, *loop);
        has_parallel |= firth_is_parallel(*loop);
    }
    if (longest < FIRTH_WARP) return false;
    bool is_narrow = firth_trips_of(c, nest.loops)->op == FIRTH_CONSTANT &&
                     firth_typical_count(nest.loops) < ENOUGH_THREADS;
    /* What a trip touches outside those loops is too little to count. */
    int outer = best_coalescing(c, (firth_box){nest.loops, .body = shared});
    return declares_large_array(c, nest.body) || inner > outer || (is_narrow && has_parallel);
}

bool firth_suits_blocks(firth_code *c, firth_box nest) {
    firth_block shared = shared_loops_in(c, nest.body);
    if (!shared.count || (nest.loops.count && !beats_threads(c, nest, shared))) return false;
    /* Without loops around them, any scalar may be read afterwards. */
    return keeps_scalars_alike(c, nest.body, nest.body) &&
           (nest.loops.count || keeps_scalars_alike(c, nest.body, c->body));
}

/* Barriers */

typedef struct touches {
    firth_variables used, stored;
} touches;

typedef struct team {
    firth_code *code;
    int threads;
    touches pending; /* since the last barrier */
    firth_block start;
    firth_variables arrays;                                 /* that the whole block shares */
    firth_variable *partials[FIRTH_TYPE_COUNT][MOST_TREES]; /* which all trees take turns in */
} team;

/* The caller's arrays may be one under two names. */
static bool may_meet(firth_variables some, firth_variables others) {
    FIRTH_EACH (a, some)
        FIRTH_EACH (b, others)
            if (*a == *b || (((*a)->parameter || (*a)->ring) && ((*b)->parameter || (*b)->ring)))
                return true;
    return false;
}

static void add_touches(firth_code *c, touches *all, touches more) {
    all->used.capacity = all->used.count;
    all->stored.capacity = all->stored.count;
    FIRTH_EACH (array, more.used)
        firth_include(c, &all->used, *array);
    FIRTH_EACH (array, more.stored)
        firth_include(c, &all->stored, *array);
}

static void add_barrier(team *t, firth_block *block) {
    if (t->pending.used.count) firth_add_barrier(t->code, block);
    t->pending = (touches){0};
}

/* Adds a barrier if the steps, which are to follow, need one. */
static void fence(team *t, firth_block steps, firth_block *block) {
    firth_code *c = t->code;
    touches next = {.stored = stored_arrays(c, steps)};
    firth_variables named = firth_named_in(c, steps);
    FIRTH_EACH (variable, named)
        if ((*variable)->rank) FIRTH_PUSH(c->arena, next.used, *variable);
    if (may_meet(next.used, t->pending.stored) || may_meet(next.stored, t->pending.used))
        add_barrier(t, block);
    add_touches(c, &t->pending, next);
}

static void add_fenced(team *t, firth_block steps, firth_block *block) {
    fence(t, steps, block);
    firth_add_steps(t->code, block, steps);
}

/* Reductions */

static firth_node *partial_at(team *t, const firth_step *accumulation, int number,
                              firth_node *place) {
    firth_type type = accumulation->target->type;
    firth_variable **array = &t->partials[type][number];
    if (!*array)
        *array = firth_add_shared_array(t->code, &t->start, "partial", type, t->threads, 0);
    return firth_element(t->code, *array, &place);
}

/* Merges the threads' own sums into the totals, for up to MOST_TREES accumulators. */
static void add_trees(team *t, firth_block accumulators, firth_rewriter *own, firth_block *block) {
    firth_code *c = t->code;
    firth_node *thread = firth_thread_in_block(c);
    firth_block stores = {0}, levels = {0}, pairs = {0}, totals = {0};
    firth_step *level = firth_add_for(c, &levels, "level", firth_index(c, 0),
                                      firth_index(c, __builtin_ctz((unsigned)t->threads)));
    firth_node *half =
        firth_hold(c, &level->body, "half",
                   firth_binary(c->pool, FIRTH_SHIFT_RIGHT, firth_index(c, t->threads / 2),
                                firth_index_of(c, level)));
    FIRTH_EACH (each, accumulators) {
        const firth_step *sum = *each;
        int i = (int)(each - accumulators.items);
        firth_node *mine = partial_at(t, sum, i, thread),
                   *other = partial_at(t, sum, i, firth_plus(c, thread, half)),
                   *all = partial_at(t, sum, i, firth_index(c, 0));
        firth_add_assign(c, &stores, mine, firth_rewrite(own, sum->target));
        firth_add_assign(c, &pairs, mine, firth_combine(c, sum->combiner, mine, other));
        firth_add_assign(c, &totals, sum->target,
                         firth_combine(c, sum->combiner, sum->target, all));
    }
    firth_add_if(c, &level->body, firth_less(c, thread, half), pairs, (firth_block){0});
    firth_add_barrier(c, &level->body);
    add_fenced(t, stores, block);
    add_barrier(t, block);
    firth_add_steps(c, block, levels);
    add_fenced(t, totals, block);
}

static void add_shared_loop(team *t, firth_step *step, firth_block *block) {
    firth_code *c = t->code;
    firth_box nest = firth_open_inner_rectangle(c, step, true);
    firth_nodes elements = firth_elements_read(c, nest.body);
    if (elements.count) firth_sort_by_stride(c, nest.loops, elements.items[0]);
    firth_block one = {0};
    firth_add_box(c, &one, firth_collapse(c, nest, 0, nest.loops.count));
    firth_step *loop = firth_copy_step(c, one.items[0]);
    firth_block accumulators =
        step->style.reduces ? firth_find_accumulators(c, loop->body) : (firth_block){0};
    firth_rewriter own = firth_new_rewriter(c);
    FIRTH_EACH (sum, accumulators) {
        firth_rename_all(&own, (firth_variables){&(*sum)->target->variable, 1, 1});
        firth_add_assign(c, block, firth_rewrite(&own, (*sum)->target),
                         firth_identity(c, (*sum)->combiner, (*sum)->target->type));
    }
    loop->body = firth_rewrite_block(&own, loop->body);
    loop->begin = firth_plus(c, loop->begin, firth_thread_in_block(c));
    loop->stride = t->threads;
    loop->style = (firth_style){0};
    add_fenced(t, firth_single(c, loop), block);
    for (int first = 0; first < accumulators.count; first += MOST_TREES) {
        int end = first + MOST_TREES < accumulators.count ? first + MOST_TREES : accumulators.count;
        add_trees(t, firth_slice(accumulators, first, end), &own, block);
    }
}

/* The rest */

static firth_block for_team(team *t, firth_block steps);

/* All threads go the same way through it, so it may hold barriers. */
static void add_control(team *t, const firth_step *step, firth_block *block) {
    firth_code *c = t->code;
    firth_step *head = firth_copy_step(c, step), *control = firth_copy_step(c, step);
    head->body = head->other = (firth_block){0};
    if (step->kind != FIRTH_STEP_WHILE) fence(t, firth_single(c, head), block);
    touches before = t->pending;
    control->style = (firth_style){0};
    control->other = for_team(t, step->other);
    if (step->kind == FIRTH_STEP_WHILE) fence(t, firth_single(c, head), &control->other);
    touches after_other = t->pending;
    if (step->kind == FIRTH_STEP_IF) t->pending = before;
    control->body = for_team(t, step->body);
    if (step->kind != FIRTH_STEP_IF) add_barrier(t, &control->body);
    add_touches(c, &t->pending, after_other);
    FIRTH_PUSH(c->arena, *block, control);
}

static firth_block for_team(team *t, firth_block steps) {
    firth_code *c = t->code;
    firth_block block = {0};
    FIRTH_EACH (each, steps) {
        firth_step *step = *each;
        firth_block one = firth_single(c, step);
        bool stores = stored_arrays(c, one).count;
        if (step->kind == FIRTH_STEP_DECLARE) {
            firth_include(c, &t->arrays, step->variable);
        } else if (is_shared(c, step)) {
            add_shared_loop(t, step, &block);
        } else if (holds_shared_loop(c, step) || (stores && step->kind == FIRTH_STEP_IF)) {
            add_control(t, step, &block);
        } else if (stores) {
            fence(t, one, &block);
            firth_add_for_first_thread(c, &block, one);
        } else {
            add_fenced(t, one, &block);
        }
    }
    return block;
}

static int choose_threads(firth_code *c, firth_block body) {
    firth_block shared = shared_loops_in(c, body);
    int threads = FIRTH_WARP;
    FIRTH_EACH (loop, shared)
        while (threads < FIRTH_BLOCK_THREADS &&
               threads * TRIPS_OF_A_THREAD < typical_trips(c, *loop))
            threads *= 2;
    return threads;
}

void firth_map_to_blocks(const firth_mapper *g, firth_box nest, firth_block *block) {
    firth_code *c = g->code;
    team t = {c, .threads = choose_threads(c, nest.body)};
    firth_remark_on_nest(g, nest,
                         firth_format(c->arena,
                                      nest.loops.count
                                          ? "on the GPU, a block of %d threads for each trip"
                                          : "on the GPU, in one block of %d threads",
                                      t.threads));
    nest = firth_collapse(c, nest, 0, nest.loops.count);
    nest.body = for_team(&t, nest.body);
    firth_node *blocks = firth_index(c, 1);
    if (nest.loops.count) {
        if (t.arrays.count || t.start.count) add_barrier(&t, &nest.body);
        nest.loops.items[0]->style = (firth_style){.spread = FIRTH_OVER_BLOCKS};
        blocks = nest.loops.items[0]->end;
    }
    firth_variables large = firth_find_large_arrays(c, t.arrays, SHARED_BYTES),
                    of_threads = firth_large_arrays_of_threads(c, nest.body);
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (array, t.arrays) {
        if (firth_is_among(large, *array)) continue;
        firth_variable *shared = firth_clone_variable(c, *array);
        shared->space = FIRTH_IN_BLOCK;
        firth_put(&r.renamed, *array, shared);
        firth_add_declare(c, &t.start, shared);
    }
    nest.body = firth_rewrite_block(&r, nest.body);
    firth_add_box(c, &t.start, nest);
    blocks = firth_limit_blocks(c, firth_limit_blocks(c, blocks, large, 1), of_threads, t.threads);
    firth_block body = firth_move_to_scratch(c, t.start, large, blocks, 1, block);
    body = firth_move_to_scratch(c, body, of_threads, blocks, t.threads, block);
    firth_add_launch(c, block, nest.location, blocks, t.threads, body);
}
