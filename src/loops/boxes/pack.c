/* The copies that a product makes of its operands. */
#include "loops/boxes/tiler.h"

void firth_straighten_a(firth_tiler *t, firth_box box, firth_block *block) {
    firth_code *c = t->code;
    firth_nodes loads = firth_loads(c, t->p.a);
    bool is_crooked = false;
    FIRTH_EACH (load, loads)
        is_crooked |= (*load)->input_count && firth_divides_by_any(c, firth_flat_index(c, *load),
                                                                   firth_indices_of(c, t->p.terms));
    if (!is_crooked) return;
    firth_box copy = {.location = t->location};
    FIRTH_EACH (loop, box.loops)
        if (firth_uses(c, t->p.a, (*loop)->variable)) FIRTH_PUSH(c->arena, copy.loops, *loop);
    FIRTH_EACH (loop, t->p.terms) {
        firth_step *independent = firth_add_step(c, &copy.loops, **loop);
        independent->style.is_independent = true;
    }
    firth_block steps = {0};
    firth_node *position = firth_position_in(c, copy.loops);
    t->p.a = firth_element(c, firth_define_array(t->s.maps, "straight", copy, t->p.a, &steps),
                           &position);
    firth_rewriter r = firth_new_rewriter(c);
    firth_schedule_steps(t->s, firth_instantiate_body(&r, steps), block);
}

void firth_pack_b(firth_tiler *t, firth_node *is_needed, firth_block *block) {
    firth_code *c = t->code;
    firth_box box = {.location = t->location};
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (loop, t->p.batch)
        firth_replace(&r, (*loop)->variable, firth_extend_box(c, &box, "batch", (*loop)->end));
    firth_node *first = firth_scale(c, firth_extend_box(c, &box, "panel", t->panels), t->width);
    FIRTH_EACH (loop, t->p.terms)
        firth_replace(&r, (*loop)->variable, firth_extend_box(c, &box, "k", (*loop)->end));
    firth_node *n =
        firth_plus(c, first, firth_extend_box(c, &box, "column", firth_index(c, t->width)));
    firth_node *b = firth_rewrite(&r, t->p.b), *value = firth_substitute(c, b, t->p.n->variable, n);
    if (!firth_fills_panels(t)) {
        firth_node *held = firth_value_of(c, firth_new_variable(c, "b", FIRTH_TEMPORARY, b->type));
        firth_block whole = {0}, edge = {0};
        firth_add_assign(c, &whole, held, value);
        firth_add_assign(c, &edge, held,
                         firth_substitute(c, b, t->p.n->variable,
                                          firth_least(c, n, firth_offset(c, t->p.n->end, -1))));
        firth_add_assign(c, &box.body, held, firth_number(c->pool, b->type, 0));
        firth_add_if(c, &box.body, firth_at_most(c, firth_offset(c, first, t->width), t->p.n->end),
                     whole, edge);
        value = held;
    }
    firth_block steps = {0};
    t->packed = firth_define_array(t->s.maps, "packed", box, value, &steps);
    if (!steps.count) return;
    firth_block packing = {0};
    FIRTH_PUSH(c->arena, *block, steps.items[0]);
    firth_schedule_steps(t->s, firth_slice(steps, 1, steps.count), &packing);
    firth_add_if(c, block, is_needed, packing, (firth_block){0});
}
