/* The outer loops of a box become one, for threads. Its last loop goes in lanes, unless the arrays
 * run along a reduction inside it, which then does. */
#include "loops/boxes.h"

#include "ir/polynomial.h"
#include "loops/lanes.h"
#include "opt/normalise.h"

enum { SHORTEST_REDUCTION_IN_LANES = 8, LONGEST_UNROLLED = 7, CROSSING_WIDTH = 16 };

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
    firth_block inner = firth_slice(box.loops, first, box.loops.count);
    box.loops = firth_slice(box.loops, 0, first);
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace_indices(&r, inner,
                          firth_extend_box(c, &box, inner.items[count - 1]->variable->name,
                                           firth_trips_of(c, inner)));
    box.loops.items[first]->style = inner.items[count - 1]->style;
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
    box = collapse(c, box, box.loops.count);
    firth_block nest = {0};
    firth_add_box(c, &nest, box);
    if (box.loops.count) {
        firth_step *loop = nest.items[0];
        loop->style.threads = !s.in_threads && !firth_is_constant(loop->end, 1);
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

/* Reductions. */

/* Elements that are neighbours along the loop, less those that are far apart. */
static int fit_of(firth_code *c, firth_block block, firth_variable *index) {
    firth_nodes elements = firth_elements_read(c, block);
    int fit = 0;
    FIRTH_EACH (element, elements) {
        int64_t stride = firth_typical_stride(c, *element, index);
        fit += stride == 1 ? 1 : stride ? -1 : 0;
    }
    return fit;
}

static bool only_accumulates(firth_code *c, const firth_step *loop, firth_block around) {
    firth_block accumulators = firth_find_accumulators(c, loop->body);
    firth_variables changed = firth_changed_in(c, loop->body),
                    carried = firth_carried_scalars(c, loop->body);
    FIRTH_EACH (each, changed) {
        bool is_fine =
            !(*each)->rank && !firth_is_among(carried, *each) &&
            firth_mentions_in(c, loop->body, *each) == firth_mentions_in(c, around, *each);
        FIRTH_EACH (step, accumulators)
            is_fine |= (*step)->target->variable == *each;
        if (!is_fine) return false;
    }
    return accumulators.count > 0;
}

/* Puts in lanes the innermost loops that fit better than `rival`, which may be NULL. */
static int vectorise_reductions(firth_box_scheduler s, firth_block block, firth_block around,
                                firth_variable *rival) {
    firth_code *c = s.code;
    int count = 0;
    FIRTH_EACH (each, block) {
        firth_step *loop = *each;
        count += vectorise_reductions(s, loop->body, around, rival) +
                 vectorise_reductions(s, loop->other, around, rival);
        if (loop->kind != FIRTH_STEP_FOR || firth_has_loop(loop->body)) continue;
        int fit = fit_of(c, loop->body, loop->variable);
        if (firth_typical_count((firth_block){each, 1, 1}) < SHORTEST_REDUCTION_IN_LANES ||
            fit <= 0 || (rival && fit <= fit_of(c, loop->body, rival)) ||
            !only_accumulates(c, loop, around))
            continue;
        loop->style = (firth_style){.is_independent = true, .reduces = true, .vector = true};
        count++;
    }
    return count;
}

/* The loops of a plain reduction walk its array in order, and neighbours in it are one run. */
static firth_block merge_reductions(firth_box_scheduler s, firth_block block) {
    firth_code *c = s.code;
    block = firth_find_reductions(c, block, !s.maps->exact);
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        firth_variables changed = firth_changed_in(c, firth_single(c, *step));
        firth_box nest = {.body = firth_single(c, *step), .location = (*step)->location};
        for (firth_step *loop = *step; nest.body.count == 1;
             loop = nest.body.count ? nest.body.items[0] : loop) {
            if (loop->kind != FIRTH_STEP_FOR || !firth_is_constant(loop->begin, 0) ||
                firth_uses_any(c, loop->end, changed))
                break;
            FIRTH_PUSH(c->arena, nest.loops, loop);
            nest.body = loop->body;
        }
        firth_nodes elements = firth_elements_read(c, nest.body);
        if (nest.loops.count > 1 && elements.count &&
            only_accumulates(c, nest.loops.items[nest.loops.count - 1], block))
            firth_sort_by_stride(c, nest.loops, elements.items[0]);
        if (nest.loops.count > 1) firth_merge_loops(c, &nest);
        firth_add_box(c, &result, nest);
    }
    return result;
}

/* Lanes. */

/* Gives the weights that lanes would gather a copy in which the lanes' axis is last. */
static void turn_weights(firth_maps *m, firth_block block, firth_block outer, firth_step *lanes,
                         firth_rewriter *turned) {
    firth_code *c = m->code;
    FIRTH_EACH (step, block) {
        firth_block loops = firth_slice(outer, 0, outer.count);
        FIRTH_PUSH(c->arena, loops, (*step)->kind == FIRTH_STEP_FOR ? *step : lanes);
        if ((*step)->kind == FIRTH_STEP_FOR) turn_weights(m, (*step)->body, loops, lanes, turned);
        firth_nodes reads =
            (*step)->kind == FIRTH_STEP_ASSIGN ? firth_step_reads(c, *step) : (firth_nodes){0};
        FIRTH_EACH (read, reads) {
            if (!(*read)->input_count || !firth_is_weight(m, (*read)->variable) ||
                firth_typical_stride(c, *read, lanes->variable) <= 1)
                continue;
            firth_box copy = {.location = (*step)->location};
            FIRTH_EACH (loop, loops)
                if (firth_uses(c, *read, (*loop)->variable) && (*loop)->end->op == FIRTH_CONSTANT &&
                    firth_is_constant((*loop)->begin, 0))
                    FIRTH_PUSH(c->arena, copy.loops, *loop);
            firth_node *position = firth_position_in(c, copy.loops);
            if (firth_loads(c, *read).count != copy.loops.count + 1 ||
                firth_typical_count(copy.loops) > firth_typical_length((*read)->variable))
                continue;
            firth_variable *array =
                firth_define_array(m, (*read)->variable->name, copy, *read, NULL);
            firth_put(&turned->done, *read, firth_element(c, array, &position));
        }
    }
}

typedef struct border_finder {
    firth_code *code;
    firth_variables varying; /* in the lanes' loop, but for the indices of inner loops */
    firth_rewriter inside;   /* takes each border test to hold */
    firth_node *is_inside;
} border_finder;

static void take_to_hold(border_finder *f, firth_block loops, firth_node *test) {
    firth_code *c = f->code;
    for (int i = 0; test->op == FIRTH_AND && i < 2; i++)
        take_to_hold(f, loops, test->inputs[i]);
    if ((test->op != FIRTH_LT && test->op != FIRTH_LE) || test->inputs[0]->type != FIRTH_I64 ||
        firth_reads_memory(c, test))
        return;
    firth_node *room =
        firth_extreme_over(c, loops, firth_minus(c, test->inputs[1], test->inputs[0]), -1);
    if (!room || firth_uses_any(c, room, f->varying)) return;
    firth_put(&f->inside.done, test, firth_truth(c, true));
    f->is_inside =
        firth_both(c, f->is_inside, firth_binary(c->pool, test->op, firth_index(c, 0), room));
}

static void find_borders(border_finder *f, firth_block loops, firth_block block) {
    FIRTH_EACH (step, block) {
        firth_block inner = firth_slice(loops, 0, loops.count);
        if ((*step)->kind == FIRTH_STEP_FOR) FIRTH_PUSH(f->code->arena, inner, *step);
        if ((*step)->kind == FIRTH_STEP_IF && !(*step)->other.count && loops.count)
            take_to_hold(f, loops, (*step)->value);
        find_borders(f, inner, (*step)->body);
    }
}

/* Where a whole window is inside the array, its loops need no test. */
static void add_lanes(firth_code *c, firth_step *loop, firth_block *block) {
    firth_block one = firth_single(c, loop), all = firth_all_steps(c, loop->body);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR && (*step)->end->op == FIRTH_CONSTANT &&
            (*step)->end->constant.integer <= LONGEST_UNROLLED &&
            firth_all_steps(c, (*step)->body).count <= 6)
            (*step)->style.unroll = (int)(*step)->end->constant.integer;
    border_finder f = {c, firth_changed_in(c, one), firth_new_rewriter(c), firth_truth(c, true)};
    find_borders(&f, (firth_block){0}, loop->body);
    if (f.is_inside->op == FIRTH_CONSTANT) {
        FIRTH_PUSH(c->arena, *block, loop);
        return;
    }
    firth_rewriter fresh = firth_new_rewriter(c);
    firth_rename_all(&fresh, firth_declared_in(c, one));
    firth_block plain = firth_instantiate_body(&fresh, firth_rewrite_block(&f.inside, one));
    firth_add_if(c, block, f.is_inside, plain, one);
}

/* The outer loop that walks along an array which the lanes walk across, or -1. */
static int find_crossing(firth_code *c, firth_box box) {
    firth_step *last = box.loops.items[box.loops.count - 1];
    if (firth_has_loop(box.body) || firth_typical_count(firth_single(c, last)) < 2 * CROSSING_WIDTH)
        return -1;
    firth_nodes elements = firth_elements_read(c, box.body);
    FIRTH_EACH (element, elements)
        for (int i = 0; i < box.loops.count - 1; i++)
            if (firth_typical_stride(c, *element, last->variable) >= CROSSING_WIDTH &&
                firth_typical_stride(c, *element, box.loops.items[i]->variable) == 1)
                return i;
    return -1;
}

/* A transposition goes in strips, so that it finishes with each line of the cache that it fetches.
 */
static firth_box cut_into_strips(firth_code *c, firth_box box, int crossing) {
    firth_box strips = {.location = box.location};
    const firth_step *last = box.loops.items[box.loops.count - 1];
    for (int i = 0; i < box.loops.count - 1; i++)
        if (i != crossing) FIRTH_PUSH(c->arena, strips.loops, box.loops.items[i]);
    firth_node *width = firth_index(c, CROSSING_WIDTH);
    firth_node *first = firth_times(
        c, firth_extend_box(c, &strips, "strip", firth_divide_up(c, last->end, width)), width);
    firth_step *along = firth_add_step(c, &strips.body, *box.loops.items[crossing]);
    along->style.copies = 1;
    along->body = (firth_block){0};
    firth_step *lanes = firth_add_step(c, &along->body, *last);
    lanes->begin = first;
    lanes->end = firth_least(c, firth_plus(c, first, width), last->end);
    lanes->body = box.body;
    return strips;
}

static void schedule_leaf(firth_box_scheduler s, firth_box box, firth_block *block) {
    firth_code *c = s.code;
    firth_step *last = box.loops.items[box.loops.count - 1];
    firth_block reducing = merge_reductions(s, box.body);
    bool is_short = firth_typical_count(firth_single(c, last)) < SHORTEST_REDUCTION_IN_LANES;
    if (vectorise_reductions(s, reducing, reducing, is_short ? NULL : last->variable)) {
        box.body = reducing;
        if (box.location.node) firth_remark(s.maps, box.location, "vectorised as a reduction");
        firth_add_shared_box(s, box, NULL, block);
        return;
    }
    firth_rewriter turned = firth_new_rewriter(c);
    turn_weights(s.maps, box.body, firth_slice(box.loops, 0, box.loops.count - 1), last, &turned);
    box.body = firth_rewrite_block(&turned, box.body);
    firth_merge_loops(c, &box);
    last = box.loops.items[box.loops.count - 1] =
        firth_copy_step(c, box.loops.items[box.loops.count - 1]);
    last->style.vector = !firth_is_constant(last->end, 1);
    if (last->style.vector && box.location.node) firth_remark(s.maps, box.location, "vectorised");
    int crossing = find_crossing(c, box);
    if (crossing >= 0) {
        box = cut_into_strips(c, box, crossing);
    } else if (box.loops.count > 1) {
        last->body = box.body;
        box.body = (firth_block){0};
        box.loops.count--;
        add_lanes(c, last, &box.body);
    }
    /* Dividing to find the indices is then done for a line at a time. */
    if (box.loops.count > 2) {
        firth_block line = {0};
        firth_add_box(c, &line,
                      (firth_box){firth_slice(box.loops, box.loops.count - 1, box.loops.count),
                                  box.body, box.location});
        line.items[0]->style.copies = 1;
        box.body = line;
        box.loops.count--;
    }
    firth_add_shared_box(s, box, NULL, block);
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
    } else {
        schedule_leaf(s, box, block);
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
        if (firth_has_loop(one)) {
            one = merge_reductions(s, one);
            vectorise_reductions(s, one, steps, NULL);
        }
        firth_add_steps(c, block, one);
    }
}

static void schedule_in_plan(firth_maps *m, firth_step *step, firth_block *block) {
    schedule_box((firth_box_scheduler){m, m->code, .in_threads = false}, step, block);
}

void firth_schedule_boxes(firth_maps *m) {
    m->code->body = firth_rewrite_boxes(m, m->code->body, schedule_in_plan);
}
