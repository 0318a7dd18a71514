/* The outer loops of a box become one, for threads. Its last loop goes in lanes, unless the arrays
 * run along a reduction inside it, which then does. */
#include "loops/boxes/boxes.h"

#include "ir/scratch.h"
#include "loops/trees/boxes.h"

/* In cycles. Threads take longer work piece by piece, since one may be slowed meanwhile. */
enum { LONG_WORK = 2000000 };

/* Arrays that the block declares keep their axes, since lanes may add one. */
static firth_block flatten(firth_code *c, firth_block block) {
    firth_variables declared = firth_declared_in(c, block);
    firth_rewriter r = firth_new_flattener(c, &declared);
    return firth_rewrite_block(&r, block);
}

static firth_box collapse(firth_code *c, firth_box box, int count) {
    int first = box.loops.count - count;
    if (count < 2) return box;
    const firth_step *last = box.loops.items[box.loops.count - 1];
    firth_block inner = firth_slice(box.loops, first, box.loops.count);
    box.loops = firth_slice(box.loops, 0, first);
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace_indices(
        &r, inner, firth_extend_box(c, &box, last->variable->name, firth_trips_of(c, inner)));
    box.loops.items[first]->style = last->style;
    box.body = firth_rewrite_block(&r, box.body);
    return box;
}

static bool divides_by_last(firth_code *c, firth_box box) {
    firth_variables index = {&box.loops.items[box.loops.count - 1]->variable, 1, 1};
    firth_block all = firth_all_steps(c, box.body);
    FIRTH_EACH (step, all) {
        firth_node *nodes[] = {(*step)->target, (*step)->value, (*step)->begin, (*step)->end};
        for (int i = 0; i < FIRTH_COUNT(nodes); i++)
            if (nodes[i] && firth_divides_by_any(c, nodes[i], index)) return true;
    }
    return false;
}

void firth_merge_loops(firth_code *c, firth_box *box) {
    box->body = flatten(c, box->body);
    while (box->loops.count > 1) {
        firth_box merged = collapse(c, *box, 2);
        if (divides_by_last(c, merged)) return;
        *box = merged;
    }
}

void firth_add_shared_box(firth_box_scheduler s, firth_box box, firth_node *work,
                          firth_block *block) {
    firth_code *c = s.code;
    if (!s.in_threads) box = collapse(c, box, box.loops.count);
    firth_block nest = {0};
    firth_add_box(c, &nest, box);
    firth_step *inner = box.loops.count ? nest.items[0] : NULL;
    for (int depth = 1; depth < box.loops.count; depth++) {
        inner = inner->body.items[0];
        if (!inner->style.vector) inner->style.copies = 1;
    }
    if (box.loops.count) {
        firth_step *loop = nest.items[0];
        loop->style.threads = !s.in_threads && !firth_is_constant(loop->end, 1) &&
                              FIRTH_ASK(c, box.location, "threads", true, false);
        loop->value = loop->style.threads ? work : NULL;
        loop->style.is_uneven =
            work && firth_typical(firth_convert(c->pool, FIRTH_I64, work)) > LONG_WORK;
        if (!loop->style.vector) loop->style.copies = 1;
    }
    if (s.in_threads)
        firth_add_steps(c, block, nest);
    else
        firth_add_step(c, block,
                       (firth_step){FIRTH_STEP_GROUP, box.location, .body = flatten(c, nest)});
}

static void schedule_box(firth_box_scheduler s, firth_step *step, firth_block *block) {
    firth_box box = firth_open_box(s.code, step);
    firth_product_map product;
    if (firth_holds_box(box.body)) {
        firth_block steps = box.body;
        box.body = (firth_block){0};
        firth_box_scheduler inner = {s.maps, s.code, .in_threads = true};
        if (!firth_schedule_by_rows(inner, steps, &box.body))
            firth_schedule_steps(inner, steps, &box.body);
        firth_add_shared_box(s, box, NULL, block);
    } else if (firth_match_product(s.maps, box, &product)) {
        firth_tile_product(s, box, product, block);
    } else if (firth_put_reductions_in_lanes(s, &box.body, (firth_block){0},
                                             box.loops.items[box.loops.count - 1])) {
        if (box.location.node) firth_remark(s.maps, box.location, "vectorised as a reduction");
        firth_add_shared_box(s, box, NULL, block);
    } else {
        firth_put_box_in_lanes(s, box, block);
    }
}

void firth_schedule_steps(firth_box_scheduler s, firth_block steps, firth_block *block) {
    firth_code *c = s.code;
    FIRTH_EACH (step, steps) {
        firth_block one = firth_single(c, *step);
        if (firth_is_box(*step)) {
            schedule_box(s, *step, block);
            continue;
        }
        if (firth_has_loop(one)) firth_put_reductions_in_lanes(s, &one, steps, NULL);
        firth_add_steps(c, block, one);
    }
}

/* The box itself comes last, in one group or a choice of them. Groups before it pack operands. */
static void note_source(firth_block steps, firth_block source) {
    if (!steps.count) return;
    firth_step *last = steps.items[steps.count - 1];
    if (last->kind == FIRTH_STEP_GROUP) {
        last->source = source;
    } else {
        note_source(last->body, source);
        note_source(last->other, source);
    }
}

static void schedule_alone(firth_maps *m, firth_step *step, firth_block *block) {
    schedule_box((firth_box_scheduler){m, m->code, .in_threads = false}, step, block);
}

static void schedule_in_plan(firth_maps *m, firth_step *step, firth_block *block) {
    firth_block source = firth_copy_block(m->code->pool->arena, firth_single(m->code, step));
    if (m->code->steering)
        firth_steer_box(m, step, schedule_alone, block);
    else
        schedule_alone(m, step, block);
    note_source(*block, source);
}

void firth_schedule_boxes(firth_maps *m) {
    m->code->body = firth_rewrite_boxes(m, m->code->body, schedule_in_plan);
}
