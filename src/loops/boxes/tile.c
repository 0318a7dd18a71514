/* One tile of a product. It is written for one sum, inside loops whose styles make it the whole. */
#include "loops/boxes/tiler.h"

#include "ir/polynomial.h"
#include "loops/cost.h"
#include "loops/realise/prefetch.h"

enum {
    UNROLLED = 4,
    ROUND = 32,          /* terms between prefetches */
    DIRECT_EPILOGUE = 6, /* cycles for an element, above which it is not repeated for each sum */
};

/* Takes what does not change from term to term out of each subscript. */
static firth_node *hold_offsets(const firth_tiler *t, firth_node *operand, firth_block *block) {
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
    firth_node *first = firth_scale(c, firth_index_of(c, loop), ROUND);
    firth_node *address = firth_substitute(c, prefetch->value->inputs[0], loop->variable, first);
    firth_add_prefetches(
        c, address,
        firth_scale(c, firth_slope(c, prefetch->value->inputs[0]->inputs[0], loop->variable),
                    ROUND),
        &body);
    firth_step *round = firth_add_for(c, &body, "term", firth_index(c, 0), firth_index(c, ROUND));
    round->style.unroll = UNROLLED;
    round->body = firth_substitute_block(c, terms->body, loop->variable,
                                         firth_plus(c, first, firth_index_of(c, round)));
    terms->body = body;
}

static firth_rewriter at_cell(const firth_tiler *t, firth_node *row, firth_node *column) {
    firth_rewriter r = firth_new_rewriter(t->code);
    firth_replace_indices(&r, t->p.rows, row);
    firth_replace(&r, t->p.n->variable, column);
    return r;
}

/* The columns that pad a panel start as the last one does. */
static firth_node *initial_at(const firth_tiler *t, firth_node *row, firth_node *column) {
    firth_code *c = t->code;
    firth_rewriter r = at_cell(
        t, row,
        firth_fills_panels(t) ? column : firth_least(c, column, firth_offset(c, t->p.n->end, -1)));
    return firth_rewrite(&r, t->p.initial);
}

/* One sum of the operands `a` and `b`. `ahead` is an address to prefetch, or NULL. */
static firth_block one_sum(const firth_tiler *t, firth_node *initial, firth_node *a, firth_node *b,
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

static firth_node *in_panel(const firth_tiler *t, firth_node *panel, firth_node *column) {
    firth_code *c = t->code;
    firth_node *line = firth_plus(c, firth_times(c, panel, t->depth), t->term);
    firth_node *position =
        firth_plus(c, t->start, firth_plus(c, firth_scale(c, line, t->width), column));
    return firth_element(c, t->packed, &position);
}

static firth_variable *add_sums(const firth_tiler *t, int count, firth_block *block) {
    firth_node *length = firth_index(t->code, count);
    firth_variable *sums = firth_new_buffer(t->code, "sums", t->p.sum->type, 1, &length);
    firth_add_declare(t->code, block, sums);
    return sums;
}

/* The epilogue of one row, for at most `count` columns whose sums start at sums[offset]. */
static void add_finish(const firth_tiler *t, firth_node *row, firth_node *first, int count,
                       bool is_whole, firth_variable *sums, firth_node *offset,
                       firth_block *block) {
    firth_code *c = t->code;
    firth_step *loop = add_copies(c, block, "column", count, 1, true);
    if (!is_whole) loop->end = firth_least(c, loop->end, firth_minus(c, t->p.n->end, first));
    firth_node *column = firth_index_of(c, loop), *place = firth_plus(c, offset, column);
    firth_block steps = {0};
    firth_add_assign(c, &steps, t->p.sum, firth_element(c, sums, &place));
    firth_add_steps(c, &steps, t->p.epilogue);
    firth_rewriter r = at_cell(t, row, firth_plus(c, first, column));
    loop->body = firth_instantiate_body(&r, steps);
}

static bool finishes_in_registers(const firth_tiler *t) {
    double cycles = firth_block_cost(t->code, NULL, t->p.epilogue);
    firth_nodes elements = firth_elements_read(t->code, t->p.epilogue);
    FIRTH_PUSH(t->code->arena, elements, t->p.epilogue.items[t->p.epilogue.count - 1]->target);
    FIRTH_EACH (element, elements)
        if (firth_stride_along(t->code, *element, t->p.n->variable) > FIRTH_UNIT ||
            firth_type_size((*element)->type) > firth_type_size(t->p.sum->type))
            return false;
    return firth_fills_panels(t) && cycles <= DIRECT_EPILOGUE &&
           !firth_has_step(t->p.epilogue, FIRTH_STEP_IF);
}

void firth_add_tile(const firth_tiler *t, firth_node *first_row, int height, bool may_pass_end,
                    firth_node *panel, firth_node *ahead, firth_block *block) {
    firth_code *c = t->code;
    firth_node *first = firth_scale(c, panel, t->width);
    firth_variable *sums = finishes_in_registers(t) ? NULL : add_sums(t, height * t->width, block);
    firth_step *down = add_copies(c, block, "row", height, height, false);
    firth_node *row = firth_plus(c, first_row, firth_index_of(c, down));
    if (may_pass_end)
        row = firth_hold(c, &down->body, "m", firth_least(c, row, firth_offset(c, t->rows, -1)));
    firth_rewriter on_row = at_cell(t, row, first);
    firth_node *a = hold_offsets(t, firth_rewrite(&on_row, t->p.a), &down->body);
    firth_step *across = add_copies(c, &down->body, "column", t->width, t->vectors, true);
    firth_node *column = firth_index_of(c, across);
    firth_rewriter r = at_cell(t, row, firth_plus(c, first, column)), fresh = firth_new_rewriter(c);
    firth_block steps = one_sum(t, initial_at(t, row, firth_plus(c, first, column)), a,
                                in_panel(t, panel, column), ahead);
    firth_node *place = firth_plus(c, firth_scale(c, firth_index_of(c, down), t->width), column);
    if (sums)
        firth_add_assign(c, &steps, firth_element(c, sums, &place), t->p.sum);
    else
        firth_add_steps(c, &steps, firth_rewrite_block(&r, t->p.epilogue));
    across->body = firth_instantiate_body(&fresh, steps);
    if (!sums) return;
    down = add_copies(c, block, "row", height, 1, false);
    if (may_pass_end) down->end = firth_least(c, down->end, firth_minus(c, t->rows, first_row));
    add_finish(t, firth_plus(c, first_row, firth_index_of(c, down)), first, t->width,
               firth_fills_panels(t), sums, firth_scale(c, firth_index_of(c, down), t->width),
               &down->body);
}

void firth_add_wide_tile(const firth_tiler *t, firth_node *row, firth_node *group, int count,
                         firth_block *body) {
    firth_code *c = t->code;
    firth_variable *sums = add_sums(t, count * t->width, body);
    firth_rewriter on_row = at_cell(t, row, row), fresh = firth_new_rewriter(c);
    firth_node *a = hold_offsets(t, firth_rewrite(&on_row, t->p.a), body);

    firth_step *panels = add_copies(c, body, "panel", count, count, false);
    firth_node *panel = firth_plus(c, firth_scale(c, group, count), firth_index_of(c, panels));
    bool is_whole = t->panels->op == FIRTH_CONSTANT && t->panels->constant.integer % count == 0;
    if (!is_whole)
        panel = firth_hold(c, &panels->body, "panel",
                           firth_least(c, panel, firth_offset(c, t->panels, -1)));
    firth_step *across = add_copies(c, &panels->body, "column", t->width, t->vectors, true);
    firth_node *place = firth_plus(c, firth_scale(c, firth_index_of(c, panels), t->width),
                                   firth_index_of(c, across));
    firth_node *initial = initial_at(
        t, row, firth_plus(c, firth_scale(c, panel, t->width), firth_index_of(c, across)));
    firth_block steps = one_sum(t, initial, a, in_panel(t, panel, firth_index_of(c, across)), NULL);
    firth_add_assign(c, &steps, firth_element(c, sums, &place), t->p.sum);
    across->body = firth_instantiate_body(&fresh, steps);
    add_finish(t, row, firth_scale(c, group, (int64_t)count * t->width), count * t->width,
               is_whole && firth_fills_panels(t), sums, firth_index(c, 0), body);
}

void firth_add_unpacked_row(const firth_tiler *t, firth_block *block) {
    firth_code *c = t->code;
    firth_block steps = {0};
    firth_step *across = firth_add_step(c, &steps, *t->p.n);
    across->style.vector = true;
    across->body = one_sum(t, t->p.initial, t->p.a, t->p.b, NULL);
    firth_add_steps(c, &across->body, t->p.epilogue);
    firth_rewriter fresh = firth_new_rewriter(c);
    firth_add_steps(c, block, firth_instantiate_body(&fresh, steps));
}
