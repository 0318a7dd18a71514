/* The loops around a product's kernels. A panel of b stays in the first cache while it meets each
 * panel of a block of a, which stays in the second:
 *
 *     for each block of k: pack b
 *         for each block of m: pack a
 *             for each panel of b: for each panel of a: kernel */
#include "loops/products/engine.h"

#include "loops/cost.h"
#include "poly/bounds.h"

#include <isl/constraint.h>
#include <isl/space.h>
#include <isl/val.h>

enum { SHALLOWEST_BLOCK = 128, DEEPEST_BLOCK = 384 };

firth_node *firth_capacity(const firth_part *part, firth_variable *index, int multiple, int limit) {
    firth_code *c = part->code;
    const firth_scope *scope = NULL;
    FIRTH_EACH (piece, part->pieces)
        for (const firth_scope *around = piece->statement->scope; around; around = around->outer)
            if (around->step->variable == index) scope = around;
    firth_range range;
    if (!scope || !firth_find_range(part->poly, scope, firth_value_of(c, index), &range))
        return firth_index(c, limit);
    firth_node *count = firth_greatest(c, firth_offset(c, firth_minus(c, range.high, range.low), 1),
                                       firth_index(c, 0));
    return firth_least(c, firth_round_up(c, count, multiple), firth_index(c, limit));
}

typedef struct limit_finder {
    firth_poly *poly;
    firth_engine *engine;
    firth_variables open;
    bool is_beyond;
} limit_finder;

static void add_limit(limit_finder *f, firth_node *limit) {
    firth_code *c = f->poly->code;
    int indices = 0;
    FIRTH_EACH (index, f->open)
        indices += firth_uses(c, limit, *index);
    if (indices < 2) return;
    firth_variables k = f->engine->update->k;
    firth_stride along_k = firth_classify(firth_slope(c, limit, k.items[0]));
    f->is_beyond |= k.count > 1 || along_k > FIRTH_UNIT;
    FIRTH_PUSH(c->arena, f->engine->limits, limit);
}

static isl_stat add_constraint(isl_constraint *constraint, void *data) {
    limit_finder *f = data;
    isl_set *everywhere = firth_everywhere(f->poly);
    isl_pw_aff *value = isl_pw_aff_from_aff(isl_constraint_get_aff(constraint));
    f->is_beyond |= isl_constraint_is_equality(constraint) != isl_bool_false;
    add_limit(f, firth_from_affine(f->poly, value, everywhere));
    isl_set_free(everywhere);
    isl_constraint_free(constraint);
    return isl_stat_ok;
}

/* A quotient of sizes alone is as good as a size. */
static bool divides_sizes(firth_poly *p, isl_basic_set *convex, int which, firth_variables open) {
    isl_aff *quotient = isl_basic_set_get_div(convex, which);
    isl_space *space = isl_basic_set_get_space(convex);
    bool is_plain = quotient && space;
    FIRTH_EACH (index, open) {
        isl_id *id = firth_atom_id(p, firth_value_of(p->code, *index));
        int at = isl_space_find_dim_by_id(space, isl_dim_param, id);
        is_plain &= at < 0 || isl_aff_involves_dims(quotient, isl_dim_param, (unsigned)at, 1) ==
                                  isl_bool_false;
        isl_id_free(id);
    }
    isl_space_free(space);
    isl_aff_free(quotient);
    return is_plain;
}

static bool find_limits(firth_poly *p, firth_engine *e, isl_set *where, firth_variables open) {
    where = firth_keep_set(p, isl_set_compute_divs(isl_set_copy(where)));
    if (isl_set_n_basic_set(where) != 1) return false;
    isl_basic_set_list *pieces = isl_set_get_basic_set_list(where);
    isl_basic_set *convex = isl_basic_set_remove_redundancies(isl_basic_set_list_get_at(pieces, 0));
    isl_basic_set_list_free(pieces);
    limit_finder f = {p, e, open, false};
    for (int i = 0; i < isl_basic_set_dim(convex, isl_dim_div); i++)
        f.is_beyond |= !divides_sizes(p, convex, i, open);
    if (!f.is_beyond) isl_basic_set_foreach_constraint(convex, add_constraint, &f);
    isl_basic_set_free(convex);
    return !f.is_beyond;
}

static firth_variables all_but(firth_code *c, firth_variables variables,
                               const firth_variable *one) {
    firth_variables others = {0};
    FIRTH_EACH (variable, variables)
        if (*variable != one) FIRTH_PUSH(c->arena, others, *variable);
    return others;
}

/* Packing may only read what the source does: where the other side's index has some value. */
static firth_node *where_needed(firth_poly *p, isl_set *where, firth_variables open,
                                firth_variable *other, isl_set *context) {
    isl_set *box = isl_set_copy(context);
    FIRTH_EACH (index, open)
        if (*index != other)
            box = isl_set_intersect(
                box, firth_for_some(p, isl_set_copy(where), all_but(p->code, open, *index)));
    isl_set *needed = firth_for_some(p, isl_set_copy(where), (firth_variables){&other, 1, 1});
    return firth_from_set(p, needed, firth_keep_set(p, box));
}

static int bytes_of(firth_nodes operands) {
    int bytes = 0;
    FIRTH_EACH (operand, operands)
        bytes += firth_type_size((*operand)->type);
    return bytes ? bytes : 1;
}

static int block_depth(const firth_engine *e) {
    int depth = e->goal->cpu.l1_bytes / 2 / (e->b.width * bytes_of(e->b.operands));
    depth = depth < SHALLOWEST_BLOCK ? SHALLOWEST_BLOCK
            : depth > DEEPEST_BLOCK  ? DEEPEST_BLOCK
                                     : depth;
    return FIRTH_ASK(e->code, e->step->location, "block_depth", depth, 64, 128, 256, 384, 512,
                     1024);
}

static int block_rows(const firth_engine *e) {
    int panels =
        e->goal->cpu.l2_bytes * 3 / 8 / (block_depth(e) * bytes_of(e->a.operands) * e->a.width);
    return FIRTH_ASK(e->code, e->step->location, "block_rows",
                     (panels < 1 ? 1 : panels) * e->a.width, 24, 48, 96, 192, 384,
                     768); /* multiples of every panel */
}

static void add_buffers(const firth_engine *e, firth_side *side, firth_node *count,
                        firth_block *block) {
    firth_code *c = e->code;
    firth_node *size = firth_times(c, count, e->capacity);
    FIRTH_EACH (operand, side->operands) {
        firth_variable *buffer = firth_new_buffer(c, "packed", (*operand)->type, 1, &size);
        FIRTH_PUSH(c->arena, side->buffers, buffer);
        firth_add_declare(c, block, buffer);
    }
}

static bool runs_along(firth_code *c, firth_nodes operands, firth_variable *index) {
    FIRTH_EACH (operand, operands) {
        firth_nodes loads = firth_loads(c, *operand);
        FIRTH_EACH (load, loads)
            if (firth_stride_along(c, *load, index) == FIRTH_UNIT) return true;
    }
    return false;
}

/* Adds a loop over blocks of `span`, and narrows the span to the block. */
static firth_block *add_blocks(firth_code *c, firth_block *block, const firth_variable *index,
                               firth_span *span, firth_node *size) {
    firth_node *count = firth_divide_up(c, firth_minus(c, span->end, span->begin), size);
    firth_step *loop = firth_add_for(c, block, firth_format(c->arena, "%s_block", index->name),
                                     firth_index(c, 0), count);
    firth_node *begin =
        firth_plus(c, span->begin, firth_times(c, size, firth_value_of(c, loop->variable)));
    span->begin =
        firth_hold(c, &loop->body, firth_format(c->arena, "%s_begin", index->name), begin);
    span->end = firth_hold(c, &loop->body, firth_format(c->arena, "%s_end", index->name),
                           firth_least(c, firth_plus(c, span->begin, size), span->end));
    return &loop->body;
}

static firth_step *add_panels(firth_code *c, firth_block *block, const firth_side *side) {
    firth_node *count = firth_minus(c, side->block.end, side->block.begin);
    return firth_add_for(c, block, "panel", firth_index(c, 0),
                         firth_divide_up(c, count, firth_index(c, side->width)));
}

static void add_loops(firth_engine *e, firth_node *inner_terms, firth_block *block) {
    firth_code *c = e->code;
    firth_node *trips = firth_greatest(
        c, firth_divide_down(c, firth_index(c, block_depth(e)), inner_terms), firth_index(c, 1));
    block = add_blocks(c, block, e->update->k.items[0], &e->k[0], trips);
    e->depth = firth_hold(c, block, "depth",
                          firth_times(c, firth_minus(c, e->k[0].end, e->k[0].begin), inner_terms));
    firth_add_packing(e, &e->b, block);
    block = add_blocks(c, block, e->a.index, &e->a.block, firth_index(c, block_rows(e)));
    firth_add_packing(e, &e->a, block);
    firth_step *across = add_panels(c, block, &e->b), *down = add_panels(c, &across->body, &e->a);
    firth_add_kernel(e, firth_value_of(c, down->variable), firth_value_of(c, across->variable),
                     &down->body);
}

static firth_span held_span(firth_poly *p, isl_set *where, firth_variables open,
                            firth_variable *index, isl_set *context, firth_block *block) {
    firth_code *c = p->code;
    firth_span span = firth_span_of(p, where, open, firth_value_of(c, index), context);
    firth_node **bounds[] = {&span.begin, &span.end};
    for (int i = 0; i < 2; i++)
        if (!firth_is_known_at_entry(c, *bounds[i]))
            *bounds[i] = firth_hold(c, block,
                                    firth_format(c->arena, "%s_%s", index->name, i ? "to" : "from"),
                                    *bounds[i]);
    return span;
}

bool firth_add_product(const firth_part *part, const firth_piece *piece, const firth_update *update,
                       int width, isl_set *context, firth_block *block) {
    firth_poly *p = part->poly;
    firth_code *c = part->code;
    firth_variables open = firth_open_indices(part, piece);
    isl_set *where = firth_keep_set(p, isl_set_coalesce(firth_bound_domain(part, piece)));
    firth_engine e = {.code = c, .goal = part->goal, .step = piece->step, .update = update};
    if (!find_limits(p, &e, where, open)) return false;

    isl_set *some = firth_for_some(p, isl_set_copy(where), open);
    isl_set *runs = firth_keep_set(p, isl_set_intersect(isl_set_copy(some), isl_set_copy(context)));
    firth_node *is_run = firth_from_set(p, some, context), *inner_terms = firth_index(c, 1);
    firth_block body = {0};
    for (int i = 0; i < update->k.count; i++) {
        e.k[i] = held_span(p, where, open, update->k.items[i], runs, &body);
        if (i) inner_terms = firth_times(c, inner_terms, firth_minus(c, e.k[i].end, e.k[i].begin));
    }
    if (!firth_is_known_at_entry(c, inner_terms)) return false;
    e.a = (firth_side){update->m,
                       update->a,
                       .width = update->rows,
                       .is_by_rows = !runs_along(c, update->a, update->m),
                       .is_needed = where_needed(p, where, open, update->n, runs),
                       .block = held_span(p, where, open, update->m, runs, &body)};
    e.b = (firth_side){update->n, update->b, .width = update->columns,
                       .is_needed = where_needed(p, where, open, update->m, runs),
                       .block = held_span(p, where, open, update->n, runs, &body)};
    e.capacity = firth_greatest(c, firth_index(c, block_depth(&e)), inner_terms);
    int columns = (width + e.b.width - 1) / e.b.width * e.b.width;
    add_buffers(&e, &e.a, firth_capacity(part, update->m, e.a.width, block_rows(&e)), &body);
    add_buffers(&e, &e.b, firth_capacity(part, update->n, e.b.width, columns), &body);
    add_loops(&e, inner_terms, &body);
    firth_add_if(c, block, is_run, body, (firth_block){0});
    return true;
}
