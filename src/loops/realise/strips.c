/* Strips: an outer loop with independent trips moves inside its inner loops, so that they walk rows
 * and not columns.
 *
 *     for i: { s = 0; for k: s += a[k][i]; y[i] = s; }
 *
 * becomes, for each strip of i,  { for i: s[i] = 0; for k: for i: s[i] += a[k][i]; for i: ... }. */
#include "loops/realise/realise.h"

#include "loops/cost.h"

/* Long enough for the prefetcher; shorter when whole columns must be kept for each trip. */
enum { STRIP = 512, STRIP_WITH_ARRAYS = 128, JAMMED_ROWS = 4 };

typedef struct lane_axis {
    firth_node *lane;
    firth_map widened; /* the arrays that have the new axis */
} lane_axis;

static firth_node *add_lane(firth_rewriter *r, firth_node *node) {
    const lane_axis *axis = r->data;
    if (node->op != FIRTH_LOAD || !firth_get(&axis->widened, node->variable)) return node;
    firth_node *indices[FIRTH_MAX_RANK];
    for (int i = 0; i < node->input_count; i++)
        indices[i] = node->inputs[i];
    indices[node->input_count] = axis->lane;
    return firth_element(r->code, node->variable, indices);
}

firth_rewriter firth_add_lane_axis(firth_code *c, firth_variables arrays, int length,
                                   firth_node *lane) {
    lane_axis *axis = FIRTH_NEW(c->arena, lane_axis);
    *axis = (lane_axis){lane, {.arena = c->arena}};
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = add_lane;
    r.data = axis;
    FIRTH_EACH (array, arrays) {
        firth_variable *wide = firth_clone_variable(c, *array);
        wide->extents[wide->rank++] = firth_index(c, length);
        firth_put(&r.renamed, *array, wide);
        firth_put(&axis->widened, wide, wide);
    }
    return r;
}

typedef struct sinker {
    const firth_lanes *lanes;
    firth_step model; /* of the moved loops */
    firth_block moved;
} sinker;

/* Does the step do the same for every trip, so that it can stay outside the moved loops? */
static bool stays_outside(const firth_lanes *lanes, const firth_step *step) {
    if (step->kind == FIRTH_STEP_FOR) return true;
    if (step->kind == FIRTH_STEP_IF || step->kind == FIRTH_STEP_WHILE)
        return !firth_varies(lanes, step->value);
    return step->kind == FIRTH_STEP_ASSIGN && !step->target->input_count &&
           !firth_varies(lanes, step->target);
}

static firth_block sink(sinker *s, firth_block block) {
    firth_code *c = s->lanes->code;
    firth_block result = {0};
    firth_step *open = NULL;
    FIRTH_EACH (step, block) {
        if ((*step)->kind == FIRTH_STEP_DECLARE) continue;
        if (stays_outside(s->lanes, *step)) {
            firth_step *kept = firth_add_step(c, &result, **step);
            kept->style = (firth_style){0};
            kept->body = sink(s, kept->body);
            kept->other = sink(s, kept->other);
            open = NULL;
            continue;
        }
        if (!open) {
            open = firth_add_step(c, &result, s->model);
            FIRTH_PUSH(c->arena, s->moved, open);
        }
        FIRTH_PUSH(c->arena, open->body, *step);
    }
    return result;
}

/* The arrays of each trip, and the scalars that must last from one moved loop to another. */
static firth_variables find_expanded(const sinker *s, const firth_step *loop) {
    firth_code *c = s->lanes->code;
    firth_block accumulators = firth_find_accumulators(c, loop->body);
    firth_variables expanded = {0};
    FIRTH_EACH (variable, s->lanes->varying) {
        int users = 0;
        FIRTH_EACH (moved, s->moved)
            users += firth_mentions_in(c, (*moved)->body, *variable) > 0;
        if (firth_assigns(accumulators, *variable)) users = 0;
        if ((*variable)->rank || (users > 1 && *variable != loop->variable))
            FIRTH_PUSH(c->arena, expanded, *variable);
    }
    return expanded;
}

/* Rows that all update the same elements go together, so that those stay in registers meanwhile. */
static void jam_rows(firth_code *c, firth_block block, const firth_variable *index) {
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (each, all) {
        firth_step *rows = *each;
        if (rows->kind != FIRTH_STEP_FOR || rows->body.count != 1) continue;
        firth_step *moved = rows->body.items[0];
        if (moved->variable != index || moved->body.count > 2) continue;
        bool stays = true;
        FIRTH_EACH (step, moved->body)
            stays &= (*step)->kind == FIRTH_STEP_ASSIGN &&
                     !firth_uses(c, (*step)->target, rows->variable);
        if (stays) rows->style.copies = JAMMED_ROWS;
    }
}

firth_step *firth_sink_strips(firth_code *c, const firth_lanes *lanes, const firth_step *loop) {
    firth_node *length =
        firth_index(c, firth_declared_in(c, loop->body).count ? STRIP_WITH_ARRAYS : STRIP);
    firth_block outside = {0};
    firth_step *strips =
        firth_add_for(c, &outside, "strip", firth_index(c, 0),
                      firth_divide_up(c, firth_minus(c, loop->end, loop->begin), length));
    firth_node *begin =
        firth_plus(c, loop->begin, firth_times(c, length, firth_value_of(c, strips->variable)));
    sinker s = {lanes, .model = *loop};
    s.model.body = (firth_block){0};
    s.model.style.strips = false;
    s.model.style.reduces = false;
    s.model.begin = firth_hold(c, &strips->body, "strip_begin", begin);
    s.model.end = firth_hold(c, &strips->body, "strip_end",
                             firth_least(c, firth_plus(c, s.model.begin, length), loop->end));
    firth_block body = sink(&s, loop->body);

    firth_variables expanded = find_expanded(&s, loop);
    firth_node *lane = firth_minus(c, firth_value_of(c, loop->variable), s.model.begin);
    firth_rewriter r = firth_add_lane_axis(c, expanded, (int)length->constant.integer, lane);
    FIRTH_EACH (variable, expanded)
        firth_add_declare(c, &strips->body, firth_get(&r.renamed, *variable));
    body = firth_rewrite_block(&r, body);
    if (!loop->style.reduces) jam_rows(c, body, loop->variable);
    firth_add_steps(c, &strips->body, body);
    return strips;
}
