/* Products whose elements are independent. The m by n results are cut into tiles, which threads
 * share. Within a tile each piece runs in turn, so an accumulator that the source keeps in a scalar
 * becomes a buffer of the tile's size, and what follows its loop is an epilogue:
 *
 *     s = 0; for k: s += a[i][k] * b[k][j]; c[i][j] = max(s, 0); */
#include "loops/products/contraction.h"

#include "ir/polynomial.h"
#include "loops/cost.h"

#include <isl/space.h>

/* Each tile packs its operands anew, so tiles are large; less so if they need buffers. */
enum { TILE_ROWS = 1536, TILE_COLUMNS = 1088, BUFFERED_ROWS = 288, BUFFERED_COLUMNS = 544 };
enum { TILES_FOR_AN_UNEVEN_THREAD = 3 };

typedef struct product {
    const firth_part *part;
    const firth_piece *leader;
    firth_update update; /* the leader's */
    firth_variables buffered;
    int most_rows, most_columns;
    isl_set *cells;   /* the values of m and n that some piece has */
    isl_set *context; /* where there are any */
    firth_span rows, columns;
} product;

static int depth_of(const firth_piece *piece, const firth_variable *index) {
    int depth = 0;
    while (piece->statement->indices.items[depth] != index)
        depth++;
    return depth;
}

static bool is_pointwise(const firth_part *part, const firth_piece *piece) {
    return firth_open_count(part, piece) == 2;
}

static bool is_free(const firth_part *part, int depth) {
    return depth < firth_common_depth(part) && firth_carried_by(part, depth) == FIRTH_NOTHING;
}

/* Can each piece run over a whole tile before the next one starts? */
static bool is_separable(const product *p) {
    const firth_part *part = p->part;
    FIRTH_EACH (edge, part->edges) {
        const firth_dependence *d = &(*edge)->dependence;
        if (d->source->order > d->sink->order && !d->is_reduction) return false;
    }
    FIRTH_EACH (piece, part->pieces) {
        firth_update update;
        if (is_pointwise(part, piece)) continue;
        if (!firth_match_update(part, piece, p->update.m, p->update.n, &update) ||
            firth_feeds_itself(part, piece))
            return false;
    }
    return true;
}

/* The scalars that cross an update. */
static void find_buffered(product *p) {
    const firth_part *part = p->part;
    firth_block steps = {0};
    firth_variables before = {0};
    FIRTH_EACH (piece, part->pieces) {
        firth_block step = firth_single(part->code, piece->step);
        if (!is_pointwise(part, piece)) {
            before = firth_changed_in(part->code, steps);
            firth_include(part->code, &before, piece->step->target->variable);
        }
        FIRTH_EACH (variable, before)
            if (!(*variable)->rank && (*variable)->role != FIRTH_INDEX &&
                firth_mentions_in(part->code, step, *variable))
                firth_include(part->code, &p->buffered, *variable);
        FIRTH_PUSH(part->code->arena, steps, piece->step);
    }
    p->most_rows = p->buffered.count ? BUFFERED_ROWS : TILE_ROWS;
    p->most_columns = p->buffered.count ? BUFFERED_COLUMNS : TILE_COLUMNS;
    p->most_rows -= p->most_rows % p->update.rows;
    p->most_columns -= p->most_columns % p->update.columns;
}

static void find_cells(product *p) {
    const firth_part *part = p->part;
    firth_poly *poly = part->poly;
    firth_variable *indices[] = {p->update.m, p->update.n};
    firth_variables both = {indices, 2, 2};
    isl_set *cells = isl_set_empty(isl_space_params_alloc(poly->isl, 0));
    FIRTH_EACH (piece, part->pieces) {
        firth_variables open = firth_open_indices(part, piece), inner = {0};
        FIRTH_EACH (index, open)
            if (!firth_is_among(both, *index)) FIRTH_PUSH(part->code->arena, inner, *index);
        cells = isl_set_union(cells, firth_for_some(poly, firth_bound_domain(part, piece), inner));
    }
    p->cells = firth_keep_set(poly, isl_set_coalesce(cells));
    p->context = firth_keep_set(poly, firth_for_some(poly, isl_set_copy(p->cells), both));
    p->rows =
        firth_span_of(poly, p->cells, both, firth_value_of(part->code, p->update.m), p->context);
    p->columns =
        firth_span_of(poly, p->cells, both, firth_value_of(part->code, p->update.n), p->context);
}

static firth_node *length_of(firth_code *c, firth_span span) {
    return firth_minus(c, span.end, span.begin);
}

static firth_node *estimate_work(const product *p) {
    firth_code *c = p->part->code;
    firth_variables open = firth_open_indices(p->part, p->leader);
    isl_set *where = firth_keep_set(p->part->poly, firth_bound_domain(p->part, p->leader));
    firth_node *work = firth_floating(c->pool, FIRTH_F64, 1.0 / p->update.columns);
    FIRTH_EACH (index, open) {
        firth_span span =
            firth_span_of(p->part->poly, where, open, firth_value_of(c, *index), p->context);
        work = firth_binary(c->pool, FIRTH_MULTIPLY, work,
                            firth_convert(c->pool, FIRTH_F64, length_of(c, span)));
    }
    return work;
}

static firth_span add_share(firth_code *c, firth_block *block, const firth_variable *index,
                            firth_span all, firth_node *count, firth_node *which, int multiple) {
    firth_node *size = firth_round_up(c, firth_divide_up(c, length_of(c, all), count), multiple);
    size = firth_hold(c, block, firth_format(c->arena, "%s_share", index->name), size);
    firth_node *begin = firth_hold(c, block, firth_format(c->arena, "%s_first", index->name),
                                   firth_plus(c, all.begin, firth_times(c, which, size)));
    firth_node *end = firth_least(c, firth_plus(c, begin, size), all.end);
    return (firth_span){begin,
                        firth_hold(c, block, firth_format(c->arena, "%s_past", index->name), end)};
}

/* Adds the loop over tiles, as few as fit and as keep the threads busy, and narrows the spans. */
static firth_step *add_tiles(product *p, firth_block *block) {
    firth_code *c = p->part->code;
    firth_style style = firth_plain_style(p->part, depth_of(p->leader, p->update.m), FIRTH_NOTHING);
    firth_node *rows = length_of(c, p->rows), *columns = length_of(c, p->columns);
    firth_node *down = firth_divide_up(c, rows, firth_index(c, p->most_rows));
    firth_node *across = firth_divide_up(c, columns, firth_index(c, p->most_columns));
    firth_node *work = estimate_work(p);
    if (style.threads) {
        firth_node *wanted = firth_hold(c, block, "wanted", firth_threads_worth(c, work));
        if (style.is_uneven ||
            firth_is_coupled(p->part, p->leader, depth_of(p->leader, p->update.n)))
            wanted = firth_offset(c, firth_scale(c, wanted, TILES_FOR_AN_UNEVEN_THREAD),
                                  1 - TILES_FOR_AN_UNEVEN_THREAD);
        firth_node *is_tall = firth_at_most(c, firth_divide_down(c, columns, across),
                                            firth_scale(c, firth_divide_down(c, rows, down), 2));
        firth_node *one = firth_index(c, 1);
        firth_node *multiples[] = {firth_select(c->pool, is_tall, wanted, one),
                                   firth_select(c->pool, is_tall, one, wanted)};
        down = firth_times(c, firth_divide_up(c, down, multiples[0]), multiples[0]);
        across = firth_times(c, firth_divide_up(c, across, multiples[1]), multiples[1]);
    }
    down = firth_hold(c, block, "tiles_down", down);
    across = firth_hold(c, block, "tiles_across", across);
    firth_step *loop =
        firth_add_for(c, block, "tile", firth_index(c, 0), firth_times(c, down, across));
    loop->location = p->leader->statement->loops[firth_first_open(p->part)]->location;
    loop->value = work;
    loop->style = (firth_style){
        .is_independent = true, .threads = style.threads, .is_uneven = true, .copies = 1};
    firth_node *tile = firth_value_of(c, loop->variable), *row = firth_divide_down(c, tile, across);
    p->rows = add_share(c, &loop->body, p->update.m, p->rows, down, row, p->update.rows);
    p->columns = add_share(c, &loop->body, p->update.n, p->columns, across,
                           firth_minus(c, tile, firth_times(c, row, across)), p->update.columns);
    return loop;
}

static void add_buffers(const product *p, firth_part *tile, firth_block *block) {
    firth_code *c = tile->code;
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (scalar, p->buffered) {
        firth_node *extents[] = {
            firth_capacity(p->part, p->update.m, 1, p->most_rows),
            firth_capacity(p->part, p->update.n, p->update.columns, p->most_columns)};
        firth_variable *buffer = firth_new_buffer(c, (*scalar)->name, (*scalar)->type, 2, extents);
        firth_add_declare(c, block, buffer);
        firth_node *row = firth_minus(c, firth_value_of(c, p->update.m), p->rows.begin);
        firth_node *column = firth_minus(c, firth_value_of(c, p->update.n), p->columns.begin);
        firth_replace(&r, *scalar, firth_element(c, buffer, FIRTH_ARGUMENTS(row, column)));
    }
    FIRTH_EACH (piece, tile->pieces)
        piece->step = firth_rewrite_block(&r, firth_single(c, piece->step)).items[0];
    tile->expanded = p->buffered;
}

static bool add_pieces(const product *p, const firth_part *tile, firth_block *block) {
    const firth_piece *pieces = tile->pieces.items;
    for (int first = 0, end; first < tile->pieces.count; first = end) {
        bool *members = FIRTH_NEW_ARRAY(tile->code->arena, bool, tile->pieces.count);
        for (end = first; end < tile->pieces.count && is_pointwise(tile, &pieces[end]); end++)
            members[end] = true;
        if (end > first) {
            firth_part run = firth_select_pieces(tile, members);
            firth_add_steps(tile->code, block,
                            firth_generate(tile->poly, firth_schedule(&run), p->context));
            continue;
        }
        firth_update update;
        if (!firth_match_update(tile, &pieces[first], p->update.m, p->update.n, &update) ||
            !firth_add_product(tile, &pieces[first], &update, p->most_columns, p->context, block))
            return false;
        end++;
    }
    return true;
}

static firth_tree *schedule_product(product *p) {
    const firth_part *part = p->part;
    firth_code *c = part->code;
    find_buffered(p);
    find_cells(p);
    firth_block code = {0};
    firth_step *loop = add_tiles(p, &code);
    firth_part tile =
        firth_select_range(part, p->rows.begin, firth_value_of(c, p->update.m), p->rows.end);
    tile =
        firth_select_range(&tile, p->columns.begin, firth_value_of(c, p->update.n), p->columns.end);
    tile.in_threads = tile.in_tile = true;
    add_buffers(p, &tile, &loop->body);
    if (!add_pieces(p, &tile, &loop->body)) return NULL;
    firth_note_contraction(part, p->leader, &p->update, "");
    return firth_new_leaf(part, code);
}

/* An open loop over c other than m and n, or -1. */
static int find_batch(const product *p) {
    const firth_statement *s = p->leader->statement;
    for (int depth = 0; depth < s->depth; depth++) {
        const firth_variable *index = s->indices.items[depth];
        if (firth_is_open(p->part, p->leader, depth) && index != p->update.m &&
            index != p->update.n && !firth_is_among(p->update.k, index))
            return depth;
    }
    return -1;
}

firth_tree *firth_schedule_contraction(const firth_part *part) {
    product p = {.part = part};
    FIRTH_EACH (piece, part->pieces)
        if (!p.leader && firth_find_update(part, piece, &p.update)) p.leader = piece;
    if (!p.leader || firth_private_arrays(part, firth_first_open(part)).count) return NULL;
    int batch = find_batch(&p);
    if (batch >= 0) {
        if (!is_free(part, batch)) return NULL;
        return firth_place_loop(
            part,
            (firth_choice){.depth = batch, .style = firth_plain_style(part, batch, FIRTH_NOTHING)});
    }
    if (is_free(part, depth_of(p.leader, p.update.m)) &&
        is_free(part, depth_of(p.leader, p.update.n)))
        return is_separable(&p) ? schedule_product(&p) : NULL;
    return firth_schedule_in_place(part);
}
