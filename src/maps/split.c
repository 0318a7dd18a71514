/* Splitting: a box that branches on one of its indices, as a concatenation does, becomes a box for
 * each side. The pieces need no tests, and a product can then write straight into its piece. */
#include "maps/maps.h"

#include "ir/polynomial.h"

/* A smaller box is not worth a kernel for each side. */
enum { FEWEST_TRIPS = 32 };

/* Where along the loop `test` stops holding, if that is sure to be within it. Otherwise NULL. */
static firth_node *find_cut(firth_code *c, firth_box box, const firth_step *loop,
                            firth_node *test) {
    if (test->op != FIRTH_LT || test->inputs[0]->type != FIRTH_I64) return NULL;
    firth_node *cut =
        firth_minus(c, firth_plus(c, test->inputs[1], firth_index_of(c, loop)), test->inputs[0]);
    firth_block none = {0};
    bool is_inside = !firth_uses_any(c, cut, firth_indices_of(c, box.loops)) &&
                     firth_is_non_negative(c, none, cut) &&
                     firth_is_non_negative(c, none, firth_minus(c, loop->end, cut));
    return is_inside ? cut : NULL;
}

static void add_pieces(firth_code *c, firth_box box, firth_block *block);

static void add_side(firth_code *c, firth_box box, int depth, firth_node *test, firth_node *begin,
                     firth_node *end, bool holds, firth_block *block) {
    firth_box side = {.location = box.location};
    firth_rewriter r = firth_new_rewriter(c);
    firth_put(&r.done, test, firth_truth(c, holds));
    for (int i = 0; i < box.loops.count; i++) {
        const firth_step *loop = box.loops.items[i];
        firth_node *first = i == depth ? begin : loop->begin,
                   *count = firth_minus(c, i == depth ? end : loop->end, first);
        bool is_needed = !firth_is_constant(count, 1) || box.loops.count == 1;
        firth_replace(
            &r, loop->variable,
            is_needed
                ? firth_plus(c, first, firth_extend_box(c, &side, loop->variable->name, count))
                : first);
    }
    side.body = firth_instantiate_body(&r, box.body);
    add_pieces(c, side, block);
}

static void add_pieces(firth_code *c, firth_box box, firth_block *block) {
    FIRTH_EACH (step, box.body)
        for (int i = 0;
             (*step)->kind == FIRTH_STEP_IF && (*step)->other.count && i < box.loops.count; i++) {
            const firth_step *loop = box.loops.items[i];
            firth_node *cut = find_cut(c, box, loop, (*step)->value);
            if (!cut) continue;
            add_side(c, box, i, (*step)->value, loop->begin, cut, true, block);
            add_side(c, box, i, (*step)->value, cut, loop->end, false, block);
            return;
        }
    firth_block piece = {0};
    firth_add_box(c, &piece, box);
    firth_add_steps(c, block, firth_simplify_box(c, piece));
}

static void split_box(firth_maps *m, firth_step *step, firth_block *block) {
    firth_box box = firth_open_box(m->code, step);
    if (firth_typical_count(box.loops) < FEWEST_TRIPS || !firth_has_step(box.body, FIRTH_STEP_IF))
        FIRTH_PUSH(m->code->arena, *block, step);
    else
        add_pieces(m->code, box, block);
}

void firth_split_maps(firth_maps *m) {
    m->code->body = firth_rewrite_boxes(m, m->code->body, split_box);
}
