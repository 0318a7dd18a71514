/* gcc takes quadratic time over many stores in a row, and over many values that are live through a
 * loop. Neither kind of function gains by that time. */
#include "plan/effort.h"

#include "ir/walk.h"
#include "plan/plan.h"

enum { MOST_HOISTED_CONSTANTS = 200 };

static bool is_long_glue(firth_block steps) {
    int length = 0;
    FIRTH_EACH (each, steps) {
        const firth_step *step = *each;
        bool is_loop = step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE;
        if (is_loop && !firth_has_step(step->body, FIRTH_STEP_CALL)) return false;
        if (step->kind == FIRTH_STEP_ASSIGN && step->target->input_count &&
            firth_is_floating(step->target->type))
            return false;
        length += (step->kind == FIRTH_STEP_POINT) + step->arguments.count;
    }
    return length > FIRTH_LONGEST_OPTIMISED_GLUE;
}

static int count_constants(firth_code *c, firth_block steps) {
    firth_map seen = {.arena = c->arena};
    int count = 0;
    FIRTH_EACH (step, steps) {
        if (!(*step)->value) continue;
        firth_nodes operations = firth_operations(c, (*step)->value);
        FIRTH_EACH (node, operations) {
            if ((*node)->op != FIRTH_CONSTANT || firth_get(&seen, *node)) continue;
            firth_put(&seen, *node, *node);
            count += firth_is_floating((*node)->type);
        }
    }
    return count;
}

firth_effort firth_effort_for(firth_code *c, firth_block body) {
    firth_block steps = firth_all_steps(c, body);
    if (!firth_has_vectors(c, body))
        return is_long_glue(steps) ? FIRTH_LEAST_EFFORT : FIRTH_MAY_VECTORISE;
    return count_constants(c, steps) > MOST_HOISTED_CONSTANTS ? FIRTH_LEAVE_CONSTANTS
                                                              : FIRTH_USUAL_EFFORT;
}
