/* A box whose last loop goes in lanes: what would make them gather, or test for borders, is
 * avoided. */
#include "loops/boxes/boxes.h"

enum { LONGEST_UNROLLED = 7, MOST_UNROLLED_STEPS = 6, CROSSING_WIDTH = 16 };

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
            firth_all_steps(c, (*step)->body).count <= MOST_UNROLLED_STEPS)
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

void firth_put_box_in_lanes(firth_box_scheduler s, firth_box box, firth_block *block) {
    firth_code *c = s.code;
    firth_step *last = box.loops.items[box.loops.count - 1];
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
