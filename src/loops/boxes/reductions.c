/* The reductions inside a box: in which order their loops go, and whether in lanes. */
#include "loops/boxes/boxes.h"

#include "loops/lanes.h"
#include "opt/normalise.h"

enum { SHORTEST_REDUCTION_IN_LANES = 8 };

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
        bool is_own =
            !(*each)->rank && !firth_is_among(carried, *each) &&
            firth_mentions_in(c, loop->body, *each) == firth_mentions_in(c, around, *each);
        if (!is_own && !firth_assigns(accumulators, *each)) return false;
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
        firth_box nest = firth_open_nest(c, *step);
        firth_nodes elements = firth_elements_read(c, nest.body);
        if (nest.loops.count > 1 && elements.count &&
            only_accumulates(c, nest.loops.items[nest.loops.count - 1], block))
            firth_sort_by_stride(c, nest.loops, elements.items[0]);
        if (nest.loops.count > 1) firth_merge_loops(c, &nest);
        firth_add_box(c, &result, nest);
    }
    return result;
}

bool firth_put_reductions_in_lanes(firth_box_scheduler s, firth_block *steps, firth_block around,
                                   firth_step *rival) {
    firth_block merged = merge_reductions(s, *steps);
    bool is_short =
        !rival || firth_typical_count((firth_block){&rival, 1, 1}) < SHORTEST_REDUCTION_IN_LANES;
    if (!vectorise_reductions(s, merged, around.count ? around : merged,
                              is_short ? NULL : rival->variable))
        return false;
    *steps = merged;
    return true;
}
