/* Tiling a product (maps/product.h). b is packed into panels, at load if it is weights, and a is
 * read where it lies. A tile of sums stays in registers over all the terms, and then goes through
 * the epilogue. A few rows would not fill the registers, so they take several panels at a time.
 *
 * Every sum takes its terms in one order, whatever tile it is in. */
#include "loops/boxes.h"

#include "ir/polynomial.h"
#include "loops/cost.h"

enum {
    FEWEST_ROWS = 4, /* for tiles */
    MOST_TILE_ROWS = 12,
    CHAINS = 8, /* of multiply-adds that keep a processor busy */
    MOST_CHAINS = 12,
    LIKELY_COLUMNS = 128,
    UNROLLED = 4,
    ROUND = 32,          /* terms between prefetches */
    DIRECT_EPILOGUE = 6, /* cycles for an element, above which it is not repeated for each sum */
    FEWEST_BLOCK_ROWS = 96,
    MOST_BLOCK_ROWS = 384,
};

typedef struct tiler {
    firth_box_scheduler s;
    firth_code *code;
    firth_location location;
    firth_product_map p;
    int lanes, vectors, height, width; /* of a full tile */
    firth_node *rows, *depth, *panels;
    firth_node *term;  /* its place in a panel, from the loops over terms */
    firth_node *start; /* of the batch's panels */
    firth_variable *packed;
} tiler;

static firth_node *index_of(firth_code *c, const firth_step *loop) {
    return firth_value_of(c, loop->variable);
}

/* The shape that wastes least on padding, loads and latency. */
static void choose_tile(tiler *t) {
    const firth_cpu *cpu = &t->s.maps->cpu;
    t->lanes = cpu->vector_bytes ? cpu->vector_bytes / firth_type_size(t->p.sum->type) : 1;
    int64_t columns =
        t->p.n->end->op == FIRTH_CONSTANT ? t->p.n->end->constant.integer : LIKELY_COLUMNS;
    bool is_fused = firth_is_floating(t->p.sum->type) && cpu->has_fma && !t->s.maps->exact;
    double best = -1;
    for (int vectors = 1; vectors <= 4; vectors++) {
        int height = (cpu->vector_registers - vectors - (is_fused ? 1 : 2)) / vectors,
            width = vectors * t->lanes;
        if (height > MOST_TILE_ROWS) height = vectors == 1 ? CHAINS : MOST_TILE_ROWS;
        if (height > FEWEST_ROWS) height -= height % 2;
        int64_t padded = (columns + width - 1) / width * width;
        double share = (double)columns / (double)(padded > 0 ? padded : 1);
        double merit = share * height * vectors / (height * vectors + 0.5 * (height + vectors));
        if (height < FEWEST_ROWS || merit <= 1.03 * best) continue;
        best = merit;
        t->vectors = vectors;
        t->height = height;
        t->width = width;
    }
}

/* Terms are taken in the order in which a lies in memory. */
static void order_terms(tiler *t) {
    firth_code *c = t->code;
    firth_variables indices = firth_indices_of(c, t->p.terms);
    firth_nodes loads = firth_loads(c, t->p.a);
    const firth_node *element = loads.count ? loads.items[loads.count - 1] : NULL;
    if (!t->s.maps->exact && element && element->input_count &&
        !firth_divides_by_any(c, t->p.a, indices))
        firth_sort_by_stride(c, t->p.terms, element);
    t->term = firth_position_in(c, t->p.terms);
    t->depth = firth_trips_of(c, t->p.terms);
}

/* An a whose place takes a division for each term is copied first. */
static void straighten_a(tiler *t, firth_box box, firth_block *block) {
    firth_code *c = t->code;
    firth_nodes loads = firth_loads(c, t->p.a);
    bool is_crooked = false;
    FIRTH_EACH (load, loads)
        is_crooked |= (*load)->input_count && firth_divides_by_any(c, firth_flat_index(c, *load),
                                                                   firth_indices_of(c, t->p.terms));
    if (!is_crooked) return;
    firth_box copy = {.location = t->location};
    FIRTH_EACH (loop, box.loops)
        if (firth_uses(c, t->p.a, (*loop)->variable)) FIRTH_PUSH(c->arena, copy.loops, *loop);
    FIRTH_EACH (loop, t->p.terms) {
        firth_step *independent = firth_add_step(c, &copy.loops, **loop);
        independent->style.is_independent = true;
    }
    firth_block steps = {0};
    firth_node *position = firth_position_in(c, copy.loops);
    t->p.a = firth_element(c, firth_define_array(t->s.maps, "straight", copy, t->p.a, &steps),
                           &position);
    firth_rewriter r = firth_new_rewriter(c);
    firth_schedule_steps(t->s, firth_instantiate_body(&r, steps), block);
}

static bool fills_panels(const tiler *t) {
    return t->p.n->end->op == FIRTH_CONSTANT && t->p.n->end->constant.integer % t->width == 0;
}

/* The last panel is filled up with copies of the last column, whose sums are dropped. */
static void pack_b(tiler *t, firth_node *is_needed, firth_block *block) {
    firth_code *c = t->code;
    firth_box box = {.location = t->location};
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (loop, t->p.batch)
        firth_replace(&r, (*loop)->variable, firth_extend_box(c, &box, "batch", (*loop)->end));
    firth_node *first = firth_scale(c, firth_extend_box(c, &box, "panel", t->panels), t->width);
    FIRTH_EACH (loop, t->p.terms)
        firth_replace(&r, (*loop)->variable, firth_extend_box(c, &box, "k", (*loop)->end));
    firth_node *n =
        firth_plus(c, first, firth_extend_box(c, &box, "column", firth_index(c, t->width)));
    firth_node *b = firth_rewrite(&r, t->p.b), *value = firth_substitute(c, b, t->p.n->variable, n);
    if (!fills_panels(t)) {
        firth_node *held = firth_value_of(c, firth_new_variable(c, "b", FIRTH_TEMPORARY, b->type));
        firth_block whole = {0}, edge = {0};
        firth_add_assign(c, &whole, held, value);
        firth_add_assign(c, &edge, held,
                         firth_substitute(c, b, t->p.n->variable,
                                          firth_least(c, n, firth_offset(c, t->p.n->end, -1))));
        firth_add_assign(c, &box.body, held, firth_number(c->pool, b->type, 0));
        firth_add_if(c, &box.body, firth_at_most(c, firth_offset(c, first, t->width), t->p.n->end),
                     whole, edge);
        value = held;
    }
    firth_block steps = {0};
    t->packed = firth_define_array(t->s.maps, "packed", box, value, &steps);
    if (!steps.count) return;
    firth_block packing = {0};
    FIRTH_PUSH(c->arena, *block, steps.items[0]);
    firth_schedule_steps(t->s, firth_slice(steps, 1, steps.count), &packing);
    firth_add_if(c, block, is_needed, packing, (firth_block){0});
}

/* Takes what does not change from term to term out of each subscript. */
static firth_node *hold_offsets(const tiler *t, firth_node *operand, firth_block *block) {
    firth_code *c = t->code;
    firth_variables terms = firth_indices_of(c, t->p.terms);
    firth_rewriter r = firth_new_rewriter(c);
    firth_nodes operations = firth_operations(c, operand);
    FIRTH_EACH (each, operations) {
        if ((*each)->op != FIRTH_LOAD || !(*each)->input_count) continue;
        firth_node *moving = firth_index(c, 0), *flat = firth_flat_index(c, *each);
        firth_polynomial sum = firth_polynomial_of(c, flat);
        FIRTH_EACH (term, sum)
            if (firth_uses_any(c, firth_term_node(c, term), terms) ||
                firth_is_known_at_entry(c, firth_term_node(c, term)))
                moving = firth_plus(c, moving, firth_term_node(c, term));
        flat = firth_plus(c, firth_hold(c, block, "offset", firth_minus(c, flat, moving)), moving);
        firth_put(&r.done, *each, firth_flat_element(c, (*each)->variable, flat));
    }
    return firth_rewrite(&r, operand);
}

/* A prefetch for each term would cost more than it gains, so each round makes a few. Shorter rounds
 * would be unrolled early, and gcc then spills the sums. */
static void unroll_terms(firth_code *c, firth_box *terms, firth_step *prefetch) {
    firth_step **last = &terms->loops.items[terms->loops.count - 1];
    firth_step *loop = *last = firth_copy_step(c, *last);
    if (!prefetch || loop->end->op != FIRTH_CONSTANT || loop->end->constant.integer % ROUND) {
        loop->style.unroll = UNROLLED;
        return;
    }
    firth_block body = {0};
    loop->end = firth_index(c, loop->end->constant.integer / ROUND);
    firth_node *first = firth_scale(c, index_of(c, loop), ROUND);
    for (int i = 0; i < ROUND; i += UNROLLED)
        firth_add_steps(c, &body,
                        firth_substitute_block(c, firth_single(c, prefetch), loop->variable,
                                               firth_offset(c, first, i)));
    firth_step *round = firth_add_for(c, &body, "term", firth_index(c, 0), firth_index(c, ROUND));
    round->style.unroll = UNROLLED;
    round->body = firth_substitute_block(c, terms->body, loop->variable,
                                         firth_plus(c, first, index_of(c, round)));
    terms->body = body;
}

static firth_rewriter at_cell(const tiler *t, firth_node *row, firth_node *column) {
    firth_rewriter r = firth_new_rewriter(t->code);
    firth_replace_indices(&r, t->p.rows, row);
    firth_replace(&r, t->p.n->variable, column);
    return r;
}

/* The columns that pad a panel start as the last one does. */
static firth_node *initial_at(const tiler *t, firth_node *row, firth_node *column) {
    firth_code *c = t->code;
    firth_rewriter r = at_cell(
        t, row,
        fills_panels(t) ? column : firth_least(c, column, firth_offset(c, t->p.n->end, -1)));
    return firth_rewrite(&r, t->p.initial);
}

/* One sum of the operands `a` and `b`. `ahead` is an address to prefetch, or NULL. */
static firth_block one_sum(const tiler *t, firth_node *initial, firth_node *a, firth_node *b,
                           firth_node *ahead) {
    firth_code *c = t->code;
    firth_node *sum = t->p.sum;
    firth_box terms = {.location = t->location};
    firth_add_steps(c, &terms.loops, t->p.terms);
    firth_add_assign(c, &terms.body, sum,
                     firth_binary(c->pool, FIRTH_ADD, sum,
                                  firth_with_inputs(c, t->p.term, (firth_node *[]){a, b})));
    if (ahead)
        firth_add_step(c, &terms.body,
                       (firth_step){.kind = FIRTH_STEP_EFFECT,
                                    .value = firth_intrinsic(c, "prefetch", FIRTH_VOID, 0,
                                                             FIRTH_ARGUMENTS(ahead))});
    firth_merge_loops(c, &terms);
    firth_step *prefetch = ahead ? terms.body.items[--terms.body.count] : NULL;
    unroll_terms(c, &terms, prefetch);
    firth_block steps = {0};
    firth_add_assign(c, &steps, sum, initial);
    firth_add_box(c, &steps, terms);
    return steps;
}

static firth_step *add_copies(firth_code *c, firth_block *block, const char *name, int count,
                              int copies, bool in_lanes) {
    firth_step *loop = firth_add_for(c, block, name, firth_index(c, 0), firth_index(c, count));
    loop->style = (firth_style){.is_independent = true, .vector = in_lanes, .copies = copies};
    return loop;
}

static firth_node *in_panel(const tiler *t, firth_node *panel, firth_node *column) {
    firth_code *c = t->code;
    firth_node *line = firth_plus(c, firth_times(c, panel, t->depth), t->term);
    firth_node *position =
        firth_plus(c, t->start, firth_plus(c, firth_scale(c, line, t->width), column));
    return firth_element(c, t->packed, &position);
}

static firth_variable *add_sums(const tiler *t, int count, firth_block *block) {
    firth_node *length = firth_index(t->code, count);
    firth_variable *sums = firth_new_buffer(t->code, "sums", t->p.sum->type, 1, &length);
    firth_add_declare(t->code, block, sums);
    return sums;
}

/* The epilogue of one row, for at most `count` columns whose sums start at sums[offset]. */
static void add_finish(const tiler *t, firth_node *row, firth_node *first, int count, bool is_whole,
                       firth_variable *sums, firth_node *offset, firth_block *block) {
    firth_code *c = t->code;
    firth_step *loop = add_copies(c, block, "column", count, 1, true);
    if (!is_whole) loop->end = firth_least(c, loop->end, firth_minus(c, t->p.n->end, first));
    firth_node *column = index_of(c, loop), *place = firth_plus(c, offset, column);
    firth_block steps = {0};
    firth_add_assign(c, &steps, t->p.sum, firth_element(c, sums, &place));
    firth_add_steps(c, &steps, t->p.epilogue);
    firth_rewriter r = at_cell(t, row, firth_plus(c, first, column));
    loop->body = firth_instantiate_body(&r, steps);
}

static bool finishes_in_registers(const tiler *t) {
    double cycles = 0;
    FIRTH_EACH (step, t->p.epilogue)
        cycles += firth_cost(t->code, NULL, *step);
    firth_nodes elements = firth_elements_read(t->code, t->p.epilogue);
    FIRTH_PUSH(t->code->arena, elements, t->p.epilogue.items[t->p.epilogue.count - 1]->target);
    FIRTH_EACH (element, elements)
        if (firth_stride_along(t->code, *element, t->p.n->variable) > FIRTH_UNIT ||
            firth_type_size((*element)->type) > firth_type_size(t->p.sum->type))
            return false;
    return fills_panels(t) && cycles <= DIRECT_EPILOGUE &&
           !firth_has_step(t->p.epilogue, FIRTH_STEP_IF);
}

/* Past the last row, a tile repeats that row. */
static void add_tile(const tiler *t, firth_node *first_row, int height, bool may_pass_end,
                     firth_node *panel, firth_node *ahead, firth_block *block) {
    firth_code *c = t->code;
    firth_node *first = firth_scale(c, panel, t->width);
    firth_variable *sums = finishes_in_registers(t) ? NULL : add_sums(t, height * t->width, block);
    firth_step *down = add_copies(c, block, "row", height, height, false);
    firth_node *row = firth_plus(c, first_row, index_of(c, down));
    if (may_pass_end)
        row = firth_hold(c, &down->body, "m", firth_least(c, row, firth_offset(c, t->rows, -1)));
    firth_rewriter on_row = at_cell(t, row, first);
    firth_node *a = hold_offsets(t, firth_rewrite(&on_row, t->p.a), &down->body);
    firth_step *across = add_copies(c, &down->body, "column", t->width, t->vectors, true);
    firth_node *column = index_of(c, across);
    firth_rewriter r = at_cell(t, row, firth_plus(c, first, column)), fresh = firth_new_rewriter(c);
    firth_block steps = one_sum(t, initial_at(t, row, firth_plus(c, first, column)), a,
                                in_panel(t, panel, column), ahead);
    firth_node *place = firth_plus(c, firth_scale(c, index_of(c, down), t->width), column);
    if (sums)
        firth_add_assign(c, &steps, firth_element(c, sums, &place), t->p.sum);
    else
        firth_add_steps(c, &steps, firth_rewrite_block(&r, t->p.epilogue));
    across->body = firth_instantiate_body(&fresh, steps);
    if (!sums) return;
    down = add_copies(c, block, "row", height, 1, false);
    if (may_pass_end) down->end = firth_least(c, down->end, firth_minus(c, t->rows, first_row));
    add_finish(t, firth_plus(c, first_row, index_of(c, down)), first, t->width, fills_panels(t),
               sums, firth_scale(c, index_of(c, down), t->width), &down->body);
}

static firth_node *work_of(const tiler *t, firth_node *rows) {
    firth_code *c = t->code;
    firth_node *factors[] = {firth_trips_of(c, t->p.batch), rows, t->p.n->end,
                             firth_offset(c, t->depth, CHAINS)};
    firth_node *work = firth_constant(c->pool, FIRTH_F64, (firth_scalar){.f64 = 0.5 / t->lanes});
    for (int i = FIRTH_COUNT(factors) - 1; i >= 0; i--)
        work = firth_binary(c->pool, FIRTH_MULTIPLY, work,
                            firth_convert(c->pool, FIRTH_F64, factors[i]));
    return work;
}

/* A box over the batch, whose body is to be added by add_tasks. */
static firth_box open_tasks(const tiler *t) {
    firth_box tasks = {.location = t->location};
    firth_add_steps(t->code, &tasks.loops, t->p.batch);
    return tasks;
}

static void add_tasks(const tiler *t, firth_box tasks, firth_node *work, firth_block *block) {
    firth_code *c = t->code;
    firth_box own = {.location = t->location};
    firth_rewriter r = firth_new_rewriter(c);
    firth_block loops = {0};
    FIRTH_EACH (loop, tasks.loops)
        if (firth_is_constant((*loop)->end, 1))
            firth_replace(&r, (*loop)->variable, firth_index(c, 0));
        else
            FIRTH_PUSH(c->arena, loops, *loop);
    firth_node *task = firth_extend_box(c, &own, "task", firth_trips_of(c, loops));
    firth_rewriter digits = firth_new_rewriter(c);
    firth_replace_indices(&digits, loops, task);
    FIRTH_EACH (loop, loops)
        firth_replace(&r, (*loop)->variable,
                      firth_hold(c, &own.body, (*loop)->variable->name,
                                 firth_rewrite(&digits, index_of(c, *loop))));
    firth_add_steps(c, &own.body, firth_rewrite_block(&r, tasks.body));
    firth_add_shared_box(t->s, own, work, block);
}

static int64_t bytes_of(const tiler *t, const firth_node *count) {
    return firth_typical(count) * firth_type_size(t->p.sum->type);
}

static bool b_stays_in_cache(const tiler *t) {
    return bytes_of(t, firth_times(t->code, t->depth, t->p.n->end)) <= t->s.maps->cpu.l2_bytes / 4;
}

/* A block of rows stays in the second cache while the panels pass it. */
static int block_tiles(const tiler *t) {
    int64_t rows =
        t->s.maps->cpu.l2_bytes / 2 / (bytes_of(t, t->depth) > 0 ? bytes_of(t, t->depth) : 1);
    rows = rows < FEWEST_BLOCK_ROWS ? FEWEST_BLOCK_ROWS
           : rows > MOST_BLOCK_ROWS ? MOST_BLOCK_ROWS
                                    : rows;
    return (int)(b_stays_in_cache(t) ? FEWEST_BLOCK_ROWS : rows) / t->height;
}

/* While a block's tiles use one panel, each fetches its share of the next. */
static firth_node *add_ahead(const tiler *t, firth_node *panel, firth_step *tiles,
                             firth_block *before) {
    firth_code *c = t->code;
    if (!t->p.has_weights || (b_stays_in_cache(t) && !t->p.batch.count)) return NULL;
    firth_node *width = firth_index(c, t->width);
    firth_node *step = firth_hold(
        c, before, "step", firth_divide_up(c, width, firth_minus(c, tiles->end, tiles->begin)));
    firth_node *share = firth_least(
        c, firth_times(c, firth_minus(c, index_of(c, tiles), tiles->begin), step), width);
    firth_node *next = firth_plus(
        c, t->start,
        firth_times(c, t->depth,
                    firth_plus(c, firth_scale(c, firth_offset(c, panel, 1), t->width), share)));
    return firth_address(
        c, t->packed,
        firth_plus(c, firth_hold(c, &tiles->body, "next", next), firth_times(c, t->term, step)));
}

/* The last few tiles are shorter, so that hardly a row is wasted. */
static void add_many_rows(const tiler *t, firth_block *block) {
    firth_code *c = t->code;
    firth_node *tiles = firth_divide_up(c, t->rows, firth_index(c, t->height));
    firth_node *excess = firth_minus(c, firth_scale(c, tiles, t->height), t->rows);
    bool is_exact = firth_is_constant(firth_at_most(c, excess, tiles), true);
    int cut = is_exact || t->height <= FEWEST_ROWS ? 1 : 2;
    firth_node *full = firth_minus(
        c, tiles, firth_least(c, firth_divide_down(c, excess, firth_index(c, cut)), tiles));
    firth_node *blocks = firth_divide_up(c, tiles, firth_index(c, block_tiles(t)));

    firth_box tasks = open_tasks(t);
    firth_node *which = firth_extend_box(c, &tasks, "block", blocks),
               *panel = firth_extend_box(c, &tasks, "panel", t->panels);
    firth_node *begin = firth_hold(c, &tasks.body, "first_tile",
                                   firth_divide_down(c, firth_times(c, which, tiles), blocks));
    firth_node *end =
        firth_hold(c, &tasks.body, "past_tiles",
                   firth_divide_down(c, firth_times(c, firth_offset(c, which, 1), tiles), blocks));
    full = firth_hold(c, &tasks.body, "full_tiles", full);
    firth_step *loop = firth_add_for(c, &(firth_block){0}, "tile", begin, end);
    firth_node *tile = index_of(c, loop), *ahead = add_ahead(t, panel, loop, &tasks.body);
    FIRTH_PUSH(c->arena, tasks.body, loop);
    firth_block tall = {0}, shorter = {0};
    if (!firth_is_constant(full, 0))
        add_tile(t, firth_scale(c, tile, t->height), t->height, !is_exact, panel, ahead, &tall);
    if (full != tiles)
        add_tile(t, firth_plus(c, firth_scale(c, tile, t->height - cut), firth_scale(c, full, cut)),
                 t->height - cut, !is_exact, panel, ahead, &shorter);
    firth_add_if(c, &loop->body,
                 tall.count && shorter.count ? firth_less(c, tile, full)
                                             : firth_truth(c, tall.count > 0),
                 tall, shorter);
    add_tasks(t, tasks, work_of(t, t->rows), block);
}

static int panels_at_a_time(const tiler *t) {
    int64_t most = MOST_CHAINS / t->vectors;
    if (t->panels->op != FIRTH_CONSTANT) return (CHAINS + t->vectors - 1) / t->vectors;
    int64_t panels = t->panels->constant.integer > 0 ? t->panels->constant.integer : 1,
            groups = (panels + most - 1) / most;
    for (int64_t size = most; size * t->vectors >= CHAINS; size--)
        if (panels % size == 0) return (int)size;
    return (int)((panels + groups - 1) / groups);
}

/* In a loop, each thread takes its panels in the opposite order every other trip, so that it starts
 * on those that are still in its cache. */
static firth_box back_and_forth(const tiler *t, firth_box groups, firth_node *work) {
    firth_code *c = t->code;
    const firth_step *all = groups.loops.items[0];
    firth_box tasks = {.location = t->location};
    firth_node *shares = firth_least(c, firth_threads_worth(c, work), all->end),
               *share = firth_extend_box(c, &tasks, "share", shares);
    firth_node *size = firth_hold(c, &tasks.body, "size", firth_divide_up(c, all->end, shares));
    firth_node *begin = firth_times(c, share, size);
    firth_node *end =
        firth_hold(c, &tasks.body, "end", firth_least(c, firth_plus(c, begin, size), all->end));
    firth_step *loop = firth_add_for(c, &tasks.body, "turn", begin, end);
    firth_node *is_odd =
        firth_less(c, firth_index(c, 0), firth_modulo(c, t->s.maps->trip, firth_index(c, 2)));
    firth_node *mirrored =
        firth_offset(c, firth_minus(c, firth_plus(c, begin, end), index_of(c, loop)), -1);
    firth_node *group = firth_hold(c, &loop->body, "group",
                                   firth_select(c->pool, is_odd, mirrored, index_of(c, loop)));
    firth_add_steps(c, &loop->body, firth_substitute_block(c, groups.body, all->variable, group));
    return tasks;
}

static void add_few_rows(const tiler *t, firth_block *block) {
    firth_code *c = t->code;
    int count = panels_at_a_time(t);
    firth_box tasks = open_tasks(t);
    firth_node *group =
        firth_extend_box(c, &tasks, "group", firth_divide_up(c, t->panels, firth_index(c, count)));
    firth_node *row = index_of(c, add_copies(c, &tasks.body, "row", 1, 1, false));
    tasks.body.items[0]->end = t->rows;
    firth_block *body = &tasks.body.items[0]->body;
    firth_variable *sums = add_sums(t, count * t->width, body);
    firth_rewriter on_row = at_cell(t, row, row), fresh = firth_new_rewriter(c);
    firth_node *a = hold_offsets(t, firth_rewrite(&on_row, t->p.a), body);

    firth_step *panels = add_copies(c, body, "panel", count, count, false);
    firth_node *panel = firth_plus(c, firth_scale(c, group, count), index_of(c, panels));
    bool is_whole = t->panels->op == FIRTH_CONSTANT && t->panels->constant.integer % count == 0;
    if (!is_whole)
        panel = firth_hold(c, &panels->body, "panel",
                           firth_least(c, panel, firth_offset(c, t->panels, -1)));
    firth_step *across = add_copies(c, &panels->body, "column", t->width, t->vectors, true);
    firth_node *place =
        firth_plus(c, firth_scale(c, index_of(c, panels), t->width), index_of(c, across));
    firth_node *initial =
        initial_at(t, row, firth_plus(c, firth_scale(c, panel, t->width), index_of(c, across)));
    firth_block steps = one_sum(t, initial, a, in_panel(t, panel, index_of(c, across)), NULL);
    firth_add_assign(c, &steps, firth_element(c, sums, &place), t->p.sum);
    across->body = firth_instantiate_body(&fresh, steps);
    add_finish(t, row, firth_scale(c, group, (int64_t)count * t->width), count * t->width,
               is_whole && fills_panels(t), sums, firth_index(c, 0), body);
    /* Such a product waits for its weights, and not for arithmetic. */
    firth_node *work = work_of(t, firth_offset(c, t->rows, 2));
    add_tasks(t, t->s.maps->trip && !t->p.batch.count ? back_and_forth(t, tasks, work) : tasks,
              work, block);
}

/* Packing would cost more than a few rows do. */
static void add_unpacked(const tiler *t, firth_block *block) {
    firth_code *c = t->code;
    firth_box tasks = open_tasks(t);
    firth_add_steps(c, &tasks.loops, t->p.rows);
    firth_step *across = firth_add_step(c, &tasks.body, *t->p.n);
    across->style.vector = true;
    firth_rewriter fresh = firth_new_rewriter(c);
    across->body = one_sum(t, t->p.initial, t->p.a, t->p.b, NULL);
    firth_add_steps(c, &across->body, t->p.epilogue);
    tasks.body = firth_instantiate_body(&fresh, tasks.body);
    add_tasks(t, tasks, work_of(t, firth_scale(c, t->rows, FEWEST_ROWS)), block);
}

/* Tiles also do for no rows at all. */
static firth_node *has_few_rows(const tiler *t) {
    firth_node *fewest = firth_index(t->code, FEWEST_ROWS);
    FIRTH_EACH (loop, t->p.rows)
        if (firth_is_constant(firth_at_most(t->code, fewest, (*loop)->end), true))
            return firth_truth(t->code, false);
    return firth_less(t->code, t->s.all_rows ? t->s.all_rows : t->rows, fewest);
}

void firth_tile_product(firth_box_scheduler s, firth_box box, firth_product_map product,
                        firth_block *block) {
    firth_code *c = s.code;
    tiler t = {s, c, box.location, product, .rows = firth_trips_of(c, product.rows)};
    choose_tile(&t);
    t.panels = firth_divide_up(c, product.n->end, firth_index(c, t.width));
    order_terms(&t);
    t.start = firth_times(c, firth_position_in(c, product.batch),
                          firth_scale(c, firth_times(c, t.panels, t.depth), t.width));
    straighten_a(&t, box, block);
    firth_node *has_few = has_few_rows(&t);
    firth_block few = {0}, many = {0};
    if (product.has_weights || !firth_is_constant(has_few, true))
        pack_b(&t, product.has_weights ? firth_truth(c, true) : firth_not(c, has_few),
               s.packs ? s.packs : block);
    if (!firth_is_constant(has_few, false))
        (product.has_weights ? add_few_rows : add_unpacked)(&t, &few);
    if (!firth_is_constant(has_few, true)) add_many_rows(&t, &many);
    firth_add_if(c, block, has_few, few, many);
    firth_remark(s.maps, box.location, "a product%s%s",
                 product.has_weights ? " with weights packed at load" : "",
                 many.count ? firth_format(c->arena, ", in tiles of %d by %d", t.height, t.width)
                            : ", a row at a time");
}
