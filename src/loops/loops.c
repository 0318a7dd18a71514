/* The order of the steps, for each way of taking a region of C. */
#include "loops/loops.h"

#include "loops/boxes/boxes.h"
#include "loops/groups.h"
#include "loops/guards/rows.h"
#include "loops/prepare/group.h"
#include "loops/realise/realise.h"
#include "opt/normalise.h"

firth_status firth_optimise_loops(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                  firth_error *error) {
    if (!goal->exact && goal->cpu.has_fma) c->body = firth_contract(c, c->body);
    firth_guards guards;
    FIRTH_TRY(firth_begin_region(c, goal, &guards, outcome, error));
    firth_rows *rows;
    FIRTH_TRY(firth_require_rows_apart(&guards, goal, &rows, error));
    c->body = firth_realise(c, goal, firth_schedule_groups(&guards, c->body));
    c->checks = firth_realise(c, goal, c->checks);
    return firth_follow_tables(c, rows, error);
}

firth_status firth_optimise_layers(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                   firth_error *error) {
    *outcome = (firth_outcome){0};
    if (!goal->exact) c->body = firth_order_extremes(c, c->body);
    firth_block source = c->body;
    firth_maps maps = firth_start_maps(c, &goal->cpu, goal->exact);
    if (!firth_is_layered(&maps)) return FIRTH_OK;
    c->body = source;

    bool is_guarded;
    FIRTH_TRY(firth_guard_as_one_group(c, goal, &is_guarded, error));
    if (!is_guarded || !firth_is_layered(&maps)) return FIRTH_OK;
    firth_schedule_layers(&maps);
    if (!goal->exact && goal->cpu.has_fma) c->body = firth_contract(c, c->body);
    c->body = firth_realise(c, goal, c->body);
    c->checks = firth_realise(c, goal, c->checks);
    outcome->gains = true;
    return FIRTH_OK;
}

firth_status firth_optimise_blocks(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                                   firth_error *error) {
    *outcome = (firth_outcome){0};
    if (!firth_seems_blocked(c)) return FIRTH_OK;
    FIRTH_TRY(firth_optimise_loops(c, goal, outcome, error));
    outcome->gains = outcome->has_unblocked;
    return FIRTH_OK;
}

firth_status firth_keep_loops(firth_code *c, const firth_goal *goal, firth_outcome *outcome,
                              firth_error *error) {
    (void)goal;
    *outcome = (firth_outcome){0};
    firth_guards guards;
    FIRTH_TRY(firth_open_guards(c, &guards, error));
    return firth_require_basics(&guards, error);
}
