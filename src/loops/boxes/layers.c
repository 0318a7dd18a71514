/* C that is written as the layers of a network gets the passes that a model gets. It has no time of
 * loading, so its weights are packed in each call, and it keeps its sums of products as they are.
 */
#include "loops/boxes/boxes.h"

enum { FEWEST_TRIPS = 4096 };

static bool has_plain_bounds(firth_code *c, firth_step *nest) {
    firth_block all = firth_all_steps(c, firth_single(c, nest));
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_WHILE ||
            ((*step)->kind == FIRTH_STEP_FOR &&
             !(firth_is_constant((*step)->begin, 0) && firth_is_known_at_entry(c, (*step)->end))))
            return false;
    return true;
}

/* The contraction engine takes one loop for rows, and knows nothing of the loops around it. */
static bool gains_as_map(const firth_maps *m, firth_box box, const firth_product_map *p) {
    if (firth_typical_count(box.loops) * firth_typical_count(p->terms) < FEWEST_TRIPS) return false;
    firth_nodes elements = firth_elements_read(m->code, box.body);
    FIRTH_PUSH(m->code->arena, elements, firth_store_of(box)->target);
    FIRTH_EACH (element, elements)
        if ((*element)->variable->role == FIRTH_TEMPORARY) return true;
    return p->rows.count > 1;
}

bool firth_is_layered(firth_maps *m) {
    firth_code *c = m->code;
    firth_recognise_maps(m);
    bool gains = false;
    FIRTH_EACH (each, c->body) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_DECLARE || step->kind == FIRTH_STEP_ASSIGN) continue;
        if (!firth_is_box(step) || !has_plain_bounds(c, step)) return false;
        firth_box box = firth_open_box(c, step);
        firth_product_map product;
        gains |= firth_match_product(m, box, &product) && gains_as_map(m, box, &product);
    }
    return gains;
}

static void note_inner_loops(firth_maps *m, firth_step *box, firth_block *block) {
    firth_block all = firth_all_steps(m->code, box->body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR)
            firth_remark(m, (*step)->location, "scheduled with %s",
                         firth_name_place(m, box->location));
    FIRTH_PUSH(m->code->arena, *block, box);
}

void firth_schedule_layers(firth_maps *m) {
    m->code->body = firth_rewrite_boxes(m, m->code->body, note_inner_loops);
    firth_inline_maps(m);
    firth_lay_out_maps(m);
    firth_sink_maps(m);
    firth_schedule_boxes(m);
}
