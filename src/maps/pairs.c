/* Pairs. x86 multiplies two pairs of 16-bit integers and adds the products in one instruction. A
 * product of 32-bit integers that are known to fit 16 bits, as quantised ones do, therefore takes
 * its terms two at a time, from operands that hold a pair in each element. The sums are the same.
 */
#include "maps/product.h"

#include "ir/polynomial.h"

#include <stdlib.h>

enum { TOO_LARGE = 1 << 15 };

/* `bounds` has 1 + the magnitude that a variable stays within. */
static int magnitude(const firth_map *bounds, const firth_node *node) {
    if (!firth_is_integer(node->type)) return TOO_LARGE;
    if (firth_type_size(node->type) == 1) return UINT8_MAX;
    int64_t bound = TOO_LARGE;
    if (node->op == FIRTH_CONSTANT && node->constant.integer > -TOO_LARGE)
        bound = llabs(node->constant.integer);
    else if (node->op == FIRTH_LOAD && firth_tally(bounds, node->variable))
        bound = firth_tally(bounds, node->variable) - 1;
    else if (node->op == FIRTH_CONVERT && node->type == FIRTH_I32)
        bound = magnitude(bounds, node->inputs[0]);
    else if ((node->op == FIRTH_ADD || node->op == FIRTH_SUBTRACT) && node->type == FIRTH_I32)
        bound = magnitude(bounds, node->inputs[0]) + magnitude(bounds, node->inputs[1]);
    return bound < TOO_LARGE ? (int)bound : TOO_LARGE;
}

static void find_bounds(firth_code *c, firth_block block, firth_map *bounds) {
    firth_map stores = firth_count_stores(c, block);
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all) {
        firth_box box = firth_open_box(c, *step);
        const firth_variable *array = firth_defined_array(c, &stores, box);
        if (!array || array->type != FIRTH_I32 || firth_has_loop(box.body)) continue;
        firth_block steps = firth_all_steps(c, box.body);
        FIRTH_EACH (each, steps) {
            if ((*each)->kind != FIRTH_STEP_ASSIGN) continue;
            int growth = 1 + magnitude(bounds, (*each)->value) -
                         firth_tally(bounds, (*each)->target->variable);
            firth_add_tally(bounds, (*each)->target->variable, growth > 0 ? growth : 0);
        }
    }
}

static firth_node *pair_at(firth_code *c, firth_node *value, firth_variable *index,
                           firth_node *half) {
    firth_node *even = firth_scale(c, half, 2);
    firth_node *low = firth_substitute(c, value, index, even),
               *high = firth_substitute(c, value, index, firth_offset(c, even, 1));
    return firth_binary(
        c->pool, FIRTH_OR,
        firth_binary(c->pool, FIRTH_AND, low, firth_number(c->pool, FIRTH_I32, UINT16_MAX)),
        firth_binary(c->pool, FIRTH_SHIFT_LEFT, high, firth_number(c->pool, FIRTH_I32, 16)));
}

/* The loop over terms that walks the whole of a's last axis, if that is of even length. */
static firth_step *find_run(firth_code *c, const firth_product_map *p) {
    int last = p->a->input_count - 1;
    FIRTH_EACH (loop, p->terms)
        if (p->a->inputs[last] == firth_index_of(c, *loop) &&
            (*loop)->end == p->a->variable->extents[last] && (*loop)->end->op == FIRTH_CONSTANT &&
            (*loop)->end->constant.integer % 2 == 0 &&
            firth_typical_stride(c, p->a, (*loop)->variable) == 1)
            return *loop;
    return NULL;
}

/* Adds a copy of the array with its last axis in pairs. */
static firth_variable *add_paired(firth_code *c, const firth_variable *array, firth_node *pairs,
                                  firth_location location, firth_block *block) {
    firth_variable *paired = firth_clone_variable(c, array);
    paired->extents[array->rank - 1] = pairs;
    firth_box box = {.location = location};
    firth_node *at[FIRTH_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        at[axis] = firth_extend_box(c, &box, "i", paired->extents[axis]);
    firth_node *half = at[array->rank - 1];
    firth_add_assign(
        c, &box.body, firth_element(c, paired, at),
        pair_at(c, firth_element(c, (firth_variable *)array, at), half->variable, half));
    firth_add_declare(c, block, paired);
    firth_add_box(c, block, box);
    return paired;
}

static void pair_terms(firth_maps *m, firth_step *step, firth_block *block) {
    firth_code *c = m->code;
    firth_product_map p;
    bool fits = firth_match_product(m, firth_open_box(c, step), &p) && p.has_weights &&
                p.sum->type == FIRTH_I32 && p.a->op == FIRTH_LOAD && p.a->input_count &&
                magnitude(m->data, p.a) < TOO_LARGE && magnitude(m->data, p.b) < TOO_LARGE;
    firth_step *run = fits ? find_run(c, &p) : NULL;
    if (run) {
        run->end = firth_index(c, run->end->constant.integer / 2);
        firth_variable *paired = add_paired(c, p.a->variable, run->end, step->location, block);
        firth_node *b = pair_at(c, p.b, run->variable, firth_index_of(c, run));
        firth_node *term =
            firth_intrinsic(c, "dot_pairs", FIRTH_I32, 0,
                            FIRTH_ARGUMENTS(firth_element(c, paired, p.a->inputs), b));
        p.terms.items[p.terms.count - 1]->body.items[0]->value =
            firth_binary(c->pool, FIRTH_ADD, p.sum, term);
        firth_remark(m, step->location, "with 16-bit terms in pairs");
    }
    FIRTH_PUSH(c->arena, *block, step);
}

void firth_pair_terms(firth_maps *m) {
    firth_code *c = m->code;
    if (!m->cpu.multiplies_pairs) return;
    firth_map bounds = {.arena = c->arena};
    find_bounds(c, m->preparation, &bounds);
    find_bounds(c, c->body, &bounds);
    m->data = &bounds;
    c->body = firth_rewrite_boxes(m, c->body, pair_terms);
    m->data = NULL;
}
