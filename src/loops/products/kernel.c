/* The kernel: a tile of accumulators in registers takes the terms of one block.
 *
 * A tile that the domain covers whole works on the destination itself. Any other works on a copy:
 * the terms that all its elements have go through the same kernel, and those before and after them
 * are taken under a mask. Padding is never multiplied into a result, so a NaN stays where it is. */
#include "loops/products/engine.h"

#include "ir/polynomial.h"
#include "loops/cost.h"

typedef struct tile {
    const firth_engine *engine;
    firth_node *a_panel, *b_panel;
    firth_span rows, columns; /* as far as they are inside the block */
} tile;

/* What the limits leave of a block's terms, for one element or for a whole tile. */
typedef struct coverage {
    firth_node *is_inside; /* by the limits on m and n alone */
    firth_span terms;      /* counted from the block's first */
} coverage;

/* With `sign` 1 the limits are taken at their most generous corner, with -1 at their least. */
static coverage cover(const tile *t, firth_span rows, firth_span columns, int sign) {
    const firth_engine *e = t->engine;
    firth_code *c = e->code;
    coverage covered = {firth_truth(c, true), {firth_index(c, 0), e->depth}};
    firth_variable *k = e->update->k.items[0], *indices[] = {e->a.index, e->b.index};
    firth_span spans[] = {rows, columns};
    FIRTH_EACH (each, e->limits) {
        firth_node *limit = firth_substitute(c, *each, k, e->k[0].begin);
        for (int i = 0; i < 2; i++) {
            bool takes_last = sign * firth_slope(c, limit, indices[i])->constant.integer > 0;
            limit =
                firth_substitute(c, limit, indices[i],
                                 takes_last ? firth_offset(c, spans[i].end, -1) : spans[i].begin);
        }
        int64_t slope = firth_slope(c, *each, k)->constant.integer;
        if (slope > 0)
            covered.terms.begin = firth_greatest(c, covered.terms.begin, firth_scale(c, limit, -1));
        else if (slope < 0)
            covered.terms.end = firth_least(c, covered.terms.end, firth_offset(c, limit, 1));
        else
            covered.is_inside =
                firth_both(c, covered.is_inside, firth_at_most(c, firth_index(c, 0), limit));
    }
    return covered;
}

/* One element of the tile, inside two new loops. */
typedef struct cell {
    firth_step *down, *across;
    firth_node *row, *column; /* within the tile */
    firth_node *m, *n;
} cell;

static cell open_cell(const tile *t, firth_block *block, bool is_whole) {
    const firth_engine *e = t->engine;
    firth_code *c = e->code;
    firth_node *rows =
        is_whole ? firth_index(c, e->a.width) : firth_minus(c, t->rows.end, t->rows.begin);
    firth_node *columns =
        is_whole ? firth_index(c, e->b.width) : firth_minus(c, t->columns.end, t->columns.begin);
    cell at = {.down = firth_add_for(c, block, "row", firth_index(c, 0), rows)};
    at.across = firth_add_for(c, &at.down->body, "column", firth_index(c, 0), columns);
    at.across->style = (firth_style){.is_independent = true, .vector = true, .copies = 1};
    at.row = firth_value_of(c, at.down->variable);
    at.column = firth_value_of(c, at.across->variable);
    at.m = firth_plus(c, t->rows.begin, at.row);
    at.n = firth_plus(c, t->columns.begin, at.column);
    return at;
}

static firth_node *destination(const tile *t, const cell *at) {
    firth_rewriter r = firth_new_rewriter(t->engine->code);
    firth_replace(&r, t->engine->a.index, at->m);
    firth_replace(&r, t->engine->b.index, at->n);
    return firth_rewrite(&r, t->engine->step->target);
}

static firth_node *in_copy(const tile *t, const cell *at, firth_variable *copy) {
    return firth_element(t->engine->code, copy, FIRTH_ARGUMENTS(at->row, at->column));
}

static firth_node *next_value(const tile *t, const cell *at, firth_node *accumulator,
                              firth_node *q) {
    const firth_engine *e = t->engine;
    firth_rewriter r = firth_new_rewriter(e->code);
    firth_put(&r.done, e->step->target, accumulator);
    for (int i = 0; i < e->a.operands.count; i++)
        firth_put(&r.done, e->a.operands.items[i],
                  firth_packed(e, &e->a, i, t->a_panel, at->row, q));
    for (int i = 0; i < e->b.operands.count; i++)
        firth_put(&r.done, e->b.operands.items[i],
                  firth_packed(e, &e->b, i, t->b_panel, at->column, q));
    return firth_rewrite(&r, e->step->value);
}

/* Written for one element. The styles of its two loops turn it into the whole tile. */
static void add_register_kernel(const tile *t, firth_variable *copy, firth_span terms,
                                firth_block *block) {
    const firth_engine *e = t->engine;
    firth_code *c = e->code;
    cell at = open_cell(t, block, true);
    at.down->style = (firth_style){.is_independent = true, .copies = e->a.width};
    at.across->style.copies = e->update->vectors;
    firth_node *home = copy ? in_copy(t, &at, copy) : destination(t, &at);
    firth_node *accumulator = firth_hold(c, &at.across->body, "c", home);
    firth_step *loop = firth_add_for(c, &at.across->body, "q", terms.begin, terms.end);
    loop->style.unroll = 4;
    firth_add_assign(c, &loop->body, accumulator,
                     next_value(t, &at, accumulator, firth_value_of(c, loop->variable)));
    firth_add_assign(c, &at.across->body, home, accumulator);
}

static coverage cover_cell(const tile *t, const cell *at) {
    firth_code *c = t->engine->code;
    return cover(t, (firth_span){at->m, firth_offset(c, at->m, 1)},
                 (firth_span){at->n, firth_offset(c, at->n, 1)}, 1);
}

static void add_ragged_terms(const tile *t, firth_variable *copy, firth_span terms,
                             firth_block *block) {
    const firth_engine *e = t->engine;
    firth_code *c = e->code;
    firth_step *loop = firth_add_for(c, block, "q", terms.begin, terms.end);
    firth_node *q = firth_value_of(c, loop->variable), *is_term = firth_truth(c, true);
    cell at = open_cell(t, &loop->body, true);
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, e->a.index, at.m);
    firth_replace(&r, e->b.index, at.n);
    firth_replace(&r, e->update->k.items[0], firth_plus(c, e->k[0].begin, q));
    FIRTH_EACH (limit, e->limits)
        if (firth_uses(c, *limit, e->update->k.items[0]))
            is_term = firth_both(
                c, is_term,
                firth_at_most(c, firth_index(c, 0), firth_canonical(c, firth_rewrite(&r, *limit))));
    firth_node *element = in_copy(t, &at, copy);
    firth_add_assign(c, &at.across->body, element,
                     firth_select(c->pool, is_term, next_value(t, &at, element, q), element));
}

/* Only the elements that have a term here are read or written. */
static void add_transfer(const tile *t, firth_variable *copy, bool is_inwards, firth_block *block) {
    firth_code *c = t->engine->code;
    cell at = open_cell(t, block, false);
    coverage own = cover_cell(t, &at);
    firth_node *is_touched = own.is_inside;
    if (!firth_is_constant(own.terms.begin, 0) || own.terms.end != t->engine->depth)
        is_touched = firth_both(c, is_touched, firth_less(c, own.terms.begin, own.terms.end));
    firth_node *ends[] = {destination(t, &at), in_copy(t, &at, copy)};
    firth_block move = {0};
    firth_add_assign(c, &move, ends[is_inwards], ends[!is_inwards]);
    firth_add_if(c, &at.across->body, is_touched, move, (firth_block){0});
    at.across->style.vector = !firth_uses(c, is_touched, at.across->variable);
}

static firth_block through_copy(const tile *t, firth_span any, firth_span all) {
    const firth_engine *e = t->engine;
    firth_code *c = e->code;
    firth_type type = e->step->target->type;
    firth_variable *copy =
        firth_new_buffer(c, "tile", type, 2,
                         FIRTH_ARGUMENTS(firth_index(c, e->a.width), firth_index(c, e->b.width)));
    firth_block block = {0};
    firth_add_declare(c, &block, copy);
    cell at = open_cell(t, &block, true);
    firth_add_assign(c, &at.across->body, in_copy(t, &at, copy), firth_number(c->pool, type, 0));
    add_transfer(t, copy, true, &block);
    if (any.begin != all.begin)
        add_ragged_terms(t, copy, (firth_span){any.begin, firth_least(c, all.begin, any.end)},
                         &block);
    add_register_kernel(t, copy, all, &block);
    if (any.end != all.end)
        add_ragged_terms(t, copy, (firth_span){firth_greatest(c, all.begin, all.end), any.end},
                         &block);
    add_transfer(t, copy, false, &block);
    return block;
}

static firth_span hold_panel(firth_code *c, const firth_side *side, firth_node *panel,
                             firth_block *block) {
    const char *name = side->index->name;
    firth_node *begin = firth_hold(
        c, block, name, firth_plus(c, side->block.begin, firth_scale(c, panel, side->width)));
    firth_node *end = firth_least(c, firth_offset(c, begin, side->width), side->block.end);
    return (firth_span){begin, firth_hold(c, block, firth_format(c->arena, "%s_stop", name), end)};
}

static firth_node *is_equal(firth_code *c, firth_node *a, firth_node *b) {
    return a == b ? firth_truth(c, true) : firth_binary(c->pool, FIRTH_EQ, a, b);
}

static firth_span hold_terms(firth_code *c, firth_span terms, firth_block *block) {
    firth_node *begin = firth_hold(c, block, "q_begin", terms.begin);
    return (firth_span){begin, firth_hold(c, block, "q_end", terms.end)};
}

void firth_add_kernel(const firth_engine *e, firth_node *a_panel, firth_node *b_panel,
                      firth_block *block) {
    firth_code *c = e->code;
    tile t = {.engine = e, .a_panel = a_panel, .b_panel = b_panel};
    t.rows = hold_panel(c, &e->a, a_panel, block);
    t.columns = hold_panel(c, &e->b, b_panel, block);
    coverage any = cover(&t, t.rows, t.columns, 1), all = cover(&t, t.rows, t.columns, -1);
    any.terms = hold_terms(c, any.terms, block);
    all.terms = hold_terms(c, all.terms, block);

    firth_node *is_whole =
        firth_truth(c, firth_stride_along(c, e->step->target, e->b.index) == FIRTH_UNIT);
    firth_node *conditions[] = {
        all.is_inside, is_equal(c, t.rows.end, firth_offset(c, t.rows.begin, e->a.width)),
        is_equal(c, t.columns.end, firth_offset(c, t.columns.begin, e->b.width)),
        is_equal(c, any.terms.begin, all.terms.begin), is_equal(c, any.terms.end, all.terms.end)};
    for (int i = 0; i < FIRTH_COUNT(conditions); i++)
        is_whole = firth_both(c, is_whole, conditions[i]);
    firth_block direct = {0}, either = {0};
    add_register_kernel(&t, NULL, all.terms, &direct);
    firth_add_if(c, &either, is_whole, direct, through_copy(&t, any.terms, all.terms));
    firth_add_if(c, block,
                 firth_both(c, any.is_inside, firth_less(c, any.terms.begin, any.terms.end)),
                 either, (firth_block){0});
}
