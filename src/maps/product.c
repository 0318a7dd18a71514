#include "maps/product.h"

enum { FEWEST_COLUMNS = 4, FEWEST_TERMS = 2 };

static bool find_terms(firth_code *c, firth_step *loop, firth_variables changed,
                       firth_product_map *p) {
    while (loop->kind == FIRTH_STEP_FOR) {
        if (loop->body.count != 1 || !firth_is_constant(loop->begin, 0) || firth_is_box(loop) ||
            firth_uses_any(c, loop->end, changed))
            return false;
        FIRTH_PUSH(c->arena, p->terms, loop);
        loop = loop->body.items[0];
    }
    if (loop->kind != FIRTH_STEP_ASSIGN || loop->target->input_count) return false;
    const firth_node *next = loop->value;
    if (next->op != FIRTH_ADD || next->inputs[0] != loop->target ||
        (next->inputs[1]->op != FIRTH_MULTIPLY && next->inputs[1]->op != FIRTH_INTRINSIC))
        return false;
    p->sum = loop->target;
    p->term = next->inputs[1];
    p->a = next->inputs[1]->inputs[0];
    p->b = next->inputs[1]->inputs[1];
    return true;
}

/* Whatever else comes before the loop must be free to come after it. */
static bool split_body(firth_code *c, firth_box box, firth_product_map *p) {
    firth_block whole = {0};
    firth_add_box(c, &whole, box);
    firth_variables changed = firth_changed_in(c, whole), scalars = {0};
    FIRTH_EACH (variable, changed)
        if ((*variable)->role != FIRTH_INDEX) FIRTH_PUSH(c->arena, scalars, *variable);
    int at = 0;
    while (at < box.body.count && box.body.items[at]->kind != FIRTH_STEP_FOR)
        at++;
    if (at == box.body.count || !find_terms(c, box.body.items[at], changed, p)) return false;
    for (int i = 0; i < box.body.count; i++) {
        firth_step *step = box.body.items[i];
        if (i < at && step->target == p->sum && !p->initial)
            p->initial = step->value;
        else if (i < at && firth_mentions_in(c, firth_single(c, step), p->sum->variable))
            return false;
        else if (i != at)
            FIRTH_PUSH(c->arena, p->epilogue, step);
    }
    return p->initial && !firth_has_loop(p->epilogue) && !firth_uses_any(c, p->initial, scalars) &&
           !firth_uses_any(c, p->a, scalars) && !firth_uses_any(c, p->b, scalars);
}

/* Do two loops reach the same elements? Packing such a window would repeat each of them. */
static bool has_window(firth_code *c, firth_box box, const firth_product_map *p,
                       firth_node *operand) {
    firth_nodes loads = firth_loads(c, operand);
    FIRTH_EACH (load, loads)
        FIRTH_EACH (outer, box.loops)
            FIRTH_EACH (term, p->terms) {
                if (!(*load)->input_count) continue;
                double x = (double)firth_typical_stride(c, *load, (*outer)->variable),
                       k = (double)firth_typical_stride(c, *load, (*term)->variable);
                if (x > 0 && k > 0 && x < k * firth_typical_count((firth_block){term, 1, 1}) &&
                    k < x * firth_typical_count((firth_block){outer, 1, 1}))
                    return true;
            }
    return false;
}

/* How well p->b serves as b: weights do best, and then an operand of the innermost loops. */
static int sort_loops(const firth_maps *m, firth_box box, firth_product_map *p) {
    firth_code *c = m->code;
    int merit = 0;
    for (int i = 0; i < box.loops.count; i++) {
        firth_step *loop = box.loops.items[i];
        bool is_short =
            loop->end->op == FIRTH_CONSTANT && loop->end->constant.integer < FEWEST_COLUMNS;
        if (is_short || firth_uses(c, p->a, loop->variable) || !firth_uses(c, p->b, loop->variable))
            continue;
        p->n = loop;
        merit = i + 1;
    }
    FIRTH_EACH (loop, box.loops)
        if (*loop != p->n)
            FIRTH_PUSH(c->arena, *(firth_uses(c, p->b, (*loop)->variable) ? &p->batch : &p->rows),
                       *loop);
    p->has_weights = firth_reads_only_weights(m, p->b);
    if (!merit || has_window(c, box, p, p->b)) return 0;
    return p->has_weights ? box.loops.count + merit : p->rows.count ? merit : 0;
}

bool firth_match_product(const firth_maps *m, firth_box box, firth_product_map *product) {
    firth_product_map one = {0};
    if (!firth_store_of(box) || !split_body(m->code, box, &one) ||
        firth_type_size(one.sum->type) > 8)
        return false;
    const firth_node *depth = firth_trips_of(m->code, one.terms);
    if (depth->op == FIRTH_CONSTANT && depth->constant.integer < FEWEST_TERMS) return false;
    firth_product_map other = one;
    other.a = one.b;
    other.b = one.a;
    int merits[] = {sort_loops(m, box, &one), sort_loops(m, box, &other)};
    *product = merits[0] >= merits[1] ? one : other;
    return merits[0] || merits[1];
}
