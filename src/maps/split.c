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
    firth_node *cut = firth_minus(
        c, firth_plus(c, test->inputs[1], firth_value_of(c, loop->variable)), test->inputs[0]);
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

/* A constant by which the loop's index is divided, and which divides its count; or 0. */
static int64_t find_radix(firth_code *c, const firth_step *loop, const firth_node *element) {
    for (int axis = 0; axis < element->input_count; axis++) {
        firth_polynomial sum = firth_polynomial_of(c, element->inputs[axis]);
        FIRTH_EACH (term, sum) {
            const firth_node *quotient = term->degree == 1 ? term->atoms[0] : NULL;
            if (!quotient || quotient->op != FIRTH_FLOOR_DIVIDE ||
                quotient->inputs[1]->op != FIRTH_CONSTANT ||
                quotient->inputs[0] != firth_value_of(c, loop->variable))
                continue;
            firth_node *radix = quotient->inputs[1];
            if (radix->constant.integer > 1 &&
                firth_times(c, firth_quotient(c, loop->end, radix), radix) == loop->end)
                return radix->constant.integer;
        }
    }
    return 0;
}

firth_step *firth_split_digits(firth_code *c, firth_step *nest, const firth_node *element) {
    firth_box box = firth_open_box(c, nest), finer = {.location = box.location};
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (loop, box.loops) {
        int64_t radix = find_radix(c, *loop, element);
        const char *name = (*loop)->variable->name;
        if (!radix) {
            FIRTH_PUSH(c->arena, finer.loops, *loop);
            continue;
        }
        firth_node *high = firth_extend_box(c, &finer, name,
                                            firth_quotient(c, (*loop)->end, firth_index(c, radix)));
        firth_replace(&r, (*loop)->variable,
                      firth_plus(c, firth_scale(c, high, radix),
                                 firth_extend_box(c, &finer, name, firth_index(c, radix))));
    }
    if (finer.loops.count == box.loops.count) return nest;
    finer.body = firth_rewrite_block(&r, box.body);
    firth_block steps = {0};
    firth_add_box(c, &steps, finer);
    return firth_apply_ranges(c, steps).items[0];
}
