/* Packing: the operands of a block are computed once, into panels that a kernel reads in order.
 * The last panel is padded with zeros, and so is whatever the source does not read. */
#include "loops/products/engine.h"

#include "ir/polynomial.h"
#include "loops/cost.h"

firth_node *firth_packed(const firth_engine *e, const firth_side *side, int operand,
                         firth_node *panel, firth_node *at, firth_node *q) {
    firth_code *c = e->code;
    firth_node *first = firth_scale(c, panel, side->width);
    firth_node *offset =
        side->is_by_rows ? firth_plus(c, firth_times(c, firth_plus(c, first, at), e->capacity), q)
                         : firth_plus(c, firth_times(c, first, e->depth),
                                      firth_plus(c, firth_scale(c, q, side->width), at));
    return firth_element(c, side->buffers.items[operand], &offset);
}

typedef struct packer {
    const firth_engine *engine;
    const firth_side *side;
    firth_rewriter indices; /* from the source's to those of the loops here */
    firth_node *panel, *q;
    firth_step *innermost;
} packer;

static firth_node *open_loop(packer *p, firth_block **block, const char *name, firth_node *begin,
                             firth_node *end) {
    p->innermost = firth_add_for(p->engine->code, *block, name, begin, end);
    *block = &p->innermost->body;
    return firth_value_of(p->engine->code, p->innermost->variable);
}

/* Is each operand's memory walked straight through by the loops over k, as w[o][c][y][x] is? */
static bool is_one_run(const firth_engine *e, const firth_side *side) {
    firth_code *c = e->code;
    firth_variables k = e->update->k;
    FIRTH_EACH (operand, side->operands) {
        firth_nodes operations = firth_operations(c, *operand);
        FIRTH_EACH (each, operations) {
            if ((*each)->op != FIRTH_LOAD || !firth_uses_any(c, *each, k)) continue;
            if (!(*each)->input_count) return false;
            firth_node *flat = firth_flat_index(c, *each),
                       *stride = firth_slope(c, flat, k.items[k.count - 1]);
            for (int i = k.count - 1; i > 0; i--) {
                if (!stride || firth_uses_any(c, stride, k)) return false;
                stride = firth_times(c, stride, firth_minus(c, e->k[i].end, e->k[i].begin));
                if (stride != firth_slope(c, flat, k.items[i - 1])) return false;
            }
        }
    }
    return true;
}

static void open_terms(packer *p, firth_block **block) {
    const firth_engine *e = p->engine;
    firth_code *c = e->code;
    firth_variables k = e->update->k;
    if (k.count > 1 && is_one_run(e, p->side)) {
        p->q = open_loop(p, block, "q", firth_index(c, 0), e->depth);
        for (int i = 0; i < k.count; i++)
            firth_replace(&p->indices, k.items[i],
                          i + 1 < k.count ? e->k[i].begin : firth_plus(c, e->k[i].begin, p->q));
        return;
    }
    p->q = firth_index(c, 0);
    for (int i = 0; i < k.count; i++) {
        firth_node *index = open_loop(p, block, k.items[i]->name, e->k[i].begin, e->k[i].end);
        firth_replace(&p->indices, k.items[i], index);
        p->q = firth_plus(c, firth_times(c, p->q, firth_minus(c, e->k[i].end, e->k[i].begin)),
                          firth_minus(c, index, e->k[i].begin));
    }
}

static void add_zeros(const packer *p, firth_node *at, firth_block *block) {
    firth_code *c = p->engine->code;
    for (int i = 0; i < p->side->operands.count; i++)
        firth_add_assign(c, block, firth_packed(p->engine, p->side, i, p->panel, at, p->q),
                         firth_number(c->pool, p->side->operands.items[i]->type, 0));
}

static void add_values(packer *p, firth_node *at, firth_block *block) {
    firth_code *c = p->engine->code;
    const firth_side *side = p->side;
    firth_node *first = firth_plus(c, side->block.begin, firth_scale(c, p->panel, side->width));
    firth_replace(&p->indices, side->index, firth_plus(c, first, at));
    firth_block values = {0}, zeros = {0};
    for (int i = 0; i < side->operands.count; i++)
        firth_add_assign(c, &values, firth_packed(p->engine, side, i, p->panel, at, p->q),
                         firth_rewrite(&p->indices, side->operands.items[i]));
    add_zeros(p, at, &zeros);
    firth_add_if(c, block, firth_rewrite(&p->indices, side->is_needed), values, zeros);

    p->innermost->style = (firth_style){.is_independent = true, .vector = true, .copies = 1};
}

static packer new_packer(const firth_engine *e, const firth_side *side) {
    return (packer){.engine = e, .side = side, .indices = firth_new_rewriter(e->code)};
}

/* Packs the first `count` rows or columns of the panels [begin, end). */
static void add_panels(const firth_engine *e, const firth_side *side, firth_span panels,
                       firth_node *count, firth_block *block) {
    firth_code *c = e->code;
    packer p = new_packer(e, side);
    bool reads_across = false;
    FIRTH_EACH (operand, side->operands) {
        firth_nodes loads = firth_loads(c, *operand);
        FIRTH_EACH (load, loads)
            reads_across |= firth_stride_along(c, *load, side->index) == FIRTH_UNIT;
    }
    if (reads_across) open_terms(&p, &block);
    p.panel = open_loop(&p, &block, "panel", panels.begin, panels.end);
    if (!reads_across && !side->is_by_rows) open_terms(&p, &block);
    firth_node *at = open_loop(&p, &block, side->index->name, firth_index(c, 0), count);
    if (side->is_by_rows) open_terms(&p, &block);
    add_values(&p, at, block);
}

static void add_padding(const firth_engine *e, const firth_side *side, firth_node *panel,
                        firth_block *block) {
    firth_code *c = e->code;
    packer p = new_packer(e, side);
    p.panel = panel;
    firth_node *zero = firth_index(c, 0);
    if (!side->is_by_rows) p.q = open_loop(&p, &block, "q", zero, e->depth);
    firth_node *at = open_loop(&p, &block, side->index->name, zero, firth_index(c, side->width));
    if (side->is_by_rows) p.q = open_loop(&p, &block, "q", zero, e->depth);
    add_zeros(&p, at, block);
    p.innermost->style = (firth_style){.is_independent = true, .vector = true, .copies = 1};
}

void firth_add_packing(const firth_engine *e, const firth_side *side, firth_block *block) {
    firth_code *c = e->code;
    if (!side->operands.count) return;
    firth_node *width = firth_index(c, side->width);
    firth_node *count = firth_minus(c, side->block.end, side->block.begin);
    firth_node *full = firth_hold(c, block, "full_panels", firth_divide_down(c, count, width));
    add_panels(e, side, (firth_span){firth_index(c, 0), full}, width, block);

    firth_block edge = {0};
    firth_node *rest =
        firth_hold(c, block, "rest", firth_minus(c, count, firth_times(c, full, width)));
    add_padding(e, side, full, &edge);
    add_panels(e, side, (firth_span){full, firth_offset(c, full, 1)}, rest, &edge);
    firth_add_if(c, block, firth_less(c, firth_index(c, 0), rest), edge, (firth_block){0});
}
