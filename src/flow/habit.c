#include "flow/habit.h"

#include "ir/structure.h"
#include "loops/cost.h"
#include "opt/pipeline.h"

int firth_parameter_of(const firth_code *c, const firth_variable *variable) {
    if (!variable->parameter) return -1;
    return (int)(variable->parameter - c->arguments.items[0]->parameter);
}

int firth_turn_of(const firth_behaviour *b, const firth_code *c, const firth_step *step) {
    int parameter =
        step->kind == FIRTH_STEP_ASSIGN ? firth_parameter_of(c, step->target->variable) : -1;
    return parameter >= 0 && parameter < firth_fault_at(b) &&
                   parameter == firth_turns_at(parameter / 2)
               ? parameter / 2
               : -1;
}

bool firth_takes_turns(const firth_behaviour *b, const firth_code *c, firth_block block) {
    FIRTH_EACH (step, block)
        if (firth_turn_of(b, c, *step) >= 0 || firth_takes_turns(b, c, (*step)->body) ||
            firth_takes_turns(b, c, (*step)->other))
            return true;
    return false;
}

firth_block firth_import_steps(firth_code *c, firth_code *from, firth_block steps,
                               firth_variable *const *arguments) {
    firth_importer im = firth_new_importer(c);
    for (int i = 0; i < from->arguments.count; i++)
        firth_put(&im.variables, from->arguments.items[i], arguments[i]);
    firth_variables named = firth_named_in(from, steps);
    FIRTH_EACH (variable, named)
        if (!firth_get(&im.variables, *variable)) firth_import_variable(&im, *variable);
    return firth_import_block(&im, steps);
}

bool firth_has_state(const firth_habit *h) {
    for (int i = 0; i < h->behaviour->state.count; i++)
        if (h->cells[i] == FIRTH_CELL_IS_CARRIED) return true;
    return false;
}

static firth_status prepare(firth_arena *arena, firth_habit *h, const firth_graph *g,
                            firth_code **code, firth_error *error) {
    if (!g) return FIRTH_OK;
    FIRTH_TRY(firth_graph_to_code(arena, g, code, error));
    h->may_fault |=
        firth_assigns((*code)->body, (*code)->arguments.items[firth_fault_at(h->behaviour)]);
    FIRTH_EACH (step, (*code)->body)
        h->repeats |= (*step)->kind == FIRTH_STEP_WHILE && firth_is_constant((*step)->value, true);
    return FIRTH_OK;
}

firth_status firth_study(firth_arena *arena, const firth_behaviour *b, const firth_habit **habit,
                         firth_error *error) {
    firth_habit *h = FIRTH_NEW(arena, firth_habit);
    *h = (firth_habit){b, .repeats = b->trip != NULL, .irregularity = b->location};
    *habit = h;
    FIRTH_TRY(prepare(arena, h, b->start, &h->start, error));
    FIRTH_TRY(prepare(arena, h, b->trip, &h->trip, error));
    firth_code *busiest = h->trip ? h->trip : h->start;
    if (!busiest) return FIRTH_OK;
    FIRTH_EACH (step, busiest->body)
        h->cost += firth_cost(busiest, NULL, *step);
    firth_trace_turns(arena, h);
    if (h->trip &&
        (h->is_fixed ? !h->trip_turns.count : !firth_takes_turns(b, h->trip, h->trip->body)))
        return firth_fail(error, b->location, FIRTH_BAD_INPUT,
                          "the loop of `%s` neither pulls nor pushes, so it would never end",
                          b->name);
    return FIRTH_OK;
}
