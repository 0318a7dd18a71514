/* Tiling a product (maps/product.h). b is packed into panels, at load if it is weights, and a is
 * read where it lies. A tile of sums stays in registers over all the terms, and then goes through
 * the epilogue. A single row would not fill the registers, so it takes several panels at a time.
 *
 * Every sum takes its terms in one order, whatever tile it is in. */
#include "loops/boxes/tiler.h"

#include "ir/polynomial.h"

enum {
    FEWEST_ROWS = 4, /* for tiles */
    MOST_TILE_ROWS = 12,
    MOST_NARROW_ROWS = 14,
    FEWEST_LANES = 4,
    CHAINS = 8, /* of multiply-adds that keep a processor busy */
    MOST_CHAINS = 12,
    LIKELY_COLUMNS = 128,
    FEWEST_BLOCK_ROWS = 96,
    MOST_BLOCK_ROWS = 384,
};

/* As many rows as the registers hold. */
static int height_for(const firth_tiler *t, int vectors) {
    const firth_cpu *cpu = &t->s.maps->cpu;
    bool is_fused = firth_is_floating(t->p.sum->type) && cpu->has_fma && !t->s.maps->exact;
    int height = (cpu->vector_registers - vectors - (is_fused ? 1 : 2)) / vectors;
    if (height > MOST_TILE_ROWS) height = vectors == 1 ? CHAINS : MOST_TILE_ROWS;
    return height > FEWEST_ROWS ? height - height % 2 : height;
}

/* The shape that wastes least on padding, loads and latency. */
static void choose_tile(firth_tiler *t) {
    const firth_cpu *cpu = &t->s.maps->cpu;
    t->lanes = cpu->vector_bytes ? cpu->vector_bytes / firth_type_size(t->p.sum->type) : 1;
    int64_t columns =
        t->p.n->end->op == FIRTH_CONSTANT ? t->p.n->end->constant.integer : LIKELY_COLUMNS;
    /* Many processors take wide vectors at half the rate. */
    while (t->lanes / 2 >= columns && t->lanes / 2 >= FEWEST_LANES)
        t->lanes /= 2;
    double best = -1;
    for (int vectors = 1; vectors <= 4; vectors++) {
        int height = height_for(t, vectors), width = vectors * t->lanes;
        int64_t padded = (columns + width - 1) / width * width;
        double share = (double)columns / (double)(padded > 0 ? padded : 1);
        double merit = share * height * vectors / (height * vectors + 0.5 * (height + vectors));
        if (height < FEWEST_ROWS || merit <= 1.03 * best) continue;
        best = merit;
        t->vectors = vectors;
    }
    t->vectors = FIRTH_ASK(t->code, t->location, "tile_vectors", t->vectors, 1, 2, 3, 4);
    t->height = height_for(t, t->vectors);
    t->width = t->vectors * t->lanes;
}

/* A narrow tile has little work to hide the search for its rows behind. If its height divides a
 * line of an image, they are neighbours. Returns whether they are. */
static bool fit_to_lines(firth_tiler *t) {
    const firth_node *line = t->p.rows.count > 1 ? t->p.rows.items[t->p.rows.count - 1]->end : NULL;
    if (t->vectors > 1 || !line || line->op != FIRTH_CONSTANT) return false;
    int most = t->s.maps->cpu.vector_registers - 2;
    for (int height = most < MOST_NARROW_ROWS ? most : MOST_NARROW_ROWS; height >= CHAINS - 1;
         height--)
        if (line->constant.integer > 0 && line->constant.integer % height == 0) {
            t->height = height;
            return true;
        }
    return false;
}

static void steer_height(firth_tiler *t) {
    int usual = t->height;
    t->height = FIRTH_ASK(t->code, t->location, "tile_rows", usual, 2, 3, 4, 5, 6, 7, 8, 12);
    t->fits_lines &= t->height == usual;
}

/* Terms are taken in the order in which a lies in memory. */
static void order_terms(firth_tiler *t) {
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

static firth_node *work_of(const firth_tiler *t, firth_node *rows) {
    firth_code *c = t->code;
    firth_node *factors[] = {firth_trips_of(c, t->p.batch), rows, t->p.n->end,
                             firth_offset(c, t->depth, CHAINS)};
    firth_node *work = firth_floating(c->pool, FIRTH_F64, 0.5 / t->lanes);
    for (int i = FIRTH_COUNT(factors) - 1; i >= 0; i--)
        work = firth_binary(c->pool, FIRTH_MULTIPLY, work,
                            firth_convert(c->pool, FIRTH_F64, factors[i]));
    return work;
}

/* A box over the batch, whose body is to be added by add_tasks. */
static firth_box open_tasks(const firth_tiler *t) {
    firth_box tasks = {.location = t->location};
    firth_add_steps(t->code, &tasks.loops, t->p.batch);
    return tasks;
}

static void add_tasks(const firth_tiler *t, firth_box tasks, firth_node *work, firth_block *block) {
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
                                 firth_rewrite(&digits, firth_index_of(c, *loop))));
    firth_add_steps(c, &own.body, firth_rewrite_block(&r, tasks.body));
    firth_add_shared_box(t->s, own, work, block);
}

static int64_t bytes_of(const firth_tiler *t, const firth_node *count) {
    return firth_typical(count) * firth_type_size(t->p.sum->type);
}

static bool b_stays_in_cache(const firth_tiler *t) {
    return bytes_of(t, firth_times(t->code, t->depth, t->p.n->end)) <= t->s.maps->cpu.l2_bytes / 4;
}

/* A block of rows stays in the second cache while the panels pass it. */
static int block_tiles(const firth_tiler *t) {
    int64_t rows =
        t->s.maps->cpu.l2_bytes / 2 / (bytes_of(t, t->depth) > 0 ? bytes_of(t, t->depth) : 1);
    rows = rows < FEWEST_BLOCK_ROWS ? FEWEST_BLOCK_ROWS
           : rows > MOST_BLOCK_ROWS ? MOST_BLOCK_ROWS
                                    : rows;
    if (b_stays_in_cache(t)) rows = FEWEST_BLOCK_ROWS;
    return FIRTH_ASK(t->code, t->location, "block_rows", (int)rows, 24, 48, 96, 192, 384, 768) /
           t->height;
}

/* While a block's tiles use one panel, each fetches its share of the next. */
static firth_node *add_ahead(const firth_tiler *t, firth_node *panel, firth_step *tiles,
                             firth_block *before) {
    firth_code *c = t->code;
    bool pays = !b_stays_in_cache(t) || t->p.batch.count;
    if (!t->p.has_weights || !FIRTH_ASK(c, t->location, "prefetch", pays, false, true)) return NULL;
    firth_node *width = firth_index(c, t->width);
    firth_node *step = firth_hold(
        c, before, "step", firth_divide_up(c, width, firth_minus(c, tiles->end, tiles->begin)));
    firth_node *share = firth_least(
        c, firth_times(c, firth_minus(c, firth_index_of(c, tiles), tiles->begin), step), width);
    firth_node *next = firth_plus(
        c, t->start,
        firth_times(c, t->depth,
                    firth_plus(c, firth_scale(c, firth_offset(c, panel, 1), t->width), share)));
    return firth_address(
        c, t->packed,
        firth_plus(c, firth_hold(c, &tiles->body, "next", next), firth_times(c, t->term, step)));
}

/* The last few tiles are shorter, so that hardly a row is wasted. */
static void add_many_rows(const firth_tiler *t, firth_block *block) {
    firth_code *c = t->code;
    firth_node *tiles =
        (t->fits_lines ? firth_quotient : firth_divide_up)(c, t->rows, firth_index(c, t->height));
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
    firth_node *tile = firth_index_of(c, loop), *ahead = add_ahead(t, panel, loop, &tasks.body);
    FIRTH_PUSH(c->arena, tasks.body, loop);
    firth_block tall = {0}, shorter = {0};
    if (!firth_is_constant(full, 0))
        firth_add_tile(t, firth_scale(c, tile, t->height), t->height, !is_exact, panel, ahead,
                       &tall);
    if (full != tiles)
        firth_add_tile(
            t, firth_plus(c, firth_scale(c, tile, t->height - cut), firth_scale(c, full, cut)),
            t->height - cut, !is_exact, panel, ahead, &shorter);
    firth_add_if(c, &loop->body,
                 tall.count && shorter.count ? firth_less(c, tile, full)
                                             : firth_truth(c, tall.count > 0),
                 tall, shorter);
    if (t->fits_lines) *loop = *firth_apply_ranges(c, firth_single(c, loop)).items[0];
    add_tasks(t, tasks, work_of(t, t->rows), block);
}

static int panels_at_a_time(const firth_tiler *t) {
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
static firth_box back_and_forth(const firth_tiler *t, firth_box groups, firth_node *work) {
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
        firth_offset(c, firth_minus(c, firth_plus(c, begin, end), firth_index_of(c, loop)), -1);
    firth_node *group = firth_hold(
        c, &loop->body, "group", firth_select(c->pool, is_odd, mirrored, firth_index_of(c, loop)));
    firth_add_steps(c, &loop->body, firth_substitute_block(c, groups.body, all->variable, group));
    return tasks;
}

static void add_one_row(const firth_tiler *t, firth_block *block) {
    firth_code *c = t->code;
    int count = panels_at_a_time(t);
    firth_polynomial rows = firth_polynomial_of(c, t->rows);
    if (rows.count != 1 || rows.items[0].coefficient == 1) /* else there is never just one */
        count = FIRTH_ASK(c, t->location, "panels", count, 1, 2, 3, 4, 6, 8);
    firth_box tasks = open_tasks(t);
    firth_node *group =
        firth_extend_box(c, &tasks, "group", firth_divide_up(c, t->panels, firth_index(c, count)));
    firth_block row = {0};
    firth_add_wide_tile(t, firth_index(c, 0), group, count, &row);
    firth_add_if(c, &tasks.body, firth_less(c, firth_index(c, 0), t->rows), row, (firth_block){0});
    /* Such a product waits for its weights, and not for arithmetic. */
    firth_node *work = work_of(t, firth_offset(c, t->rows, 2));
    add_tasks(t, t->s.maps->trip && !t->p.batch.count ? back_and_forth(t, tasks, work) : tasks,
              work, block);
}

/* Packing would cost more than a few rows do. */
static void add_unpacked(const firth_tiler *t, firth_block *block) {
    firth_code *c = t->code;
    firth_box tasks = open_tasks(t);
    firth_add_steps(c, &tasks.loops, t->p.rows);
    firth_add_unpacked_row(t, &tasks.body);
    add_tasks(t, tasks, work_of(t, firth_scale(c, t->rows, FEWEST_ROWS)), block);
}

/* Tiles also do for no rows at all. */
static firth_node *has_few_rows(const firth_tiler *t) {
    firth_node *fewest = firth_index(t->code, t->p.has_weights ? 2 : FEWEST_ROWS);
    FIRTH_EACH (loop, t->p.rows)
        if (firth_is_constant(firth_at_most(t->code, fewest, (*loop)->end), true))
            return firth_truth(t->code, false);
    return firth_less(t->code, t->s.all_rows ? t->s.all_rows : t->rows, fewest);
}

void firth_tile_product(firth_box_scheduler s, firth_box box, firth_product_map product,
                        firth_block *block) {
    firth_code *c = s.code;
    firth_tiler t = {s, c, box.location, product, .rows = firth_trips_of(c, product.rows)};
    choose_tile(&t);
    t.fits_lines = fit_to_lines(&t);
    t.panels = firth_divide_up(c, product.n->end, firth_index(c, t.width));
    order_terms(&t);
    t.start = firth_times(c, firth_position_in(c, product.batch),
                          firth_scale(c, firth_times(c, t.panels, t.depth), t.width));
    firth_straighten_a(&t, box, block);
    firth_node *has_few = has_few_rows(&t);
    if (!firth_is_constant(has_few, true)) steer_height(&t);
    firth_block few = {0}, many = {0};
    if (product.has_weights || !firth_is_constant(has_few, true))
        firth_pack_b(&t, product.has_weights ? firth_truth(c, true) : firth_not(c, has_few),
                     s.packs ? s.packs : block);
    if (!firth_is_constant(has_few, false))
        (product.has_weights ? add_one_row : add_unpacked)(&t, &few);
    if (!firth_is_constant(has_few, true)) add_many_rows(&t, &many);
    firth_add_if(c, block, has_few, few, many);
    firth_remark(s.maps, box.location, "a product%s%s",
                 product.has_weights ? " with weights packed at load" : "",
                 many.count ? firth_format(c->arena, ", in tiles of %d by %d", t.height, t.width)
                            : ", a row at a time");
}
