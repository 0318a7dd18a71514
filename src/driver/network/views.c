/* `explain` and `show` for a network. */
#include "driver/network/steps.h"

#include "emit/show.h"
#include "flow/show.h"

static bool has_habits(const firth_rates *r) {
    return r->order.count == r->network->processes.count;
}

firth_status firth_explain_network(firth_text *out, const firth_c_job *job,
                                   const firth_network *network, firth_error *error) {
    firth_production p;
    firth_status status = firth_begin_production(job, network, &p, error);
    if (has_habits(&p.rates)) firth_explain_rates(out, &p.rates);
    if (status != FIRTH_OK || firth_is_for_gpu(&job->options)) return status;
    if (!network->obstacle) FIRTH_TRY(firth_plan_production(job, &p, "firth", error));
    firth_explain_cast(out, &p.rates, &p.cast);
    return FIRTH_OK;
}

static firth_status draw(firth_text *out, const firth_c_job *job, const firth_network *network,
                         firth_error *error) {
    firth_rates rates;
    firth_status status =
        firth_find_rates(job->arena, network, job->options.capacity, &rates, error);
    if (!has_habits(&rates)) return status;
    firth_fusions fusions = {0};
    if (status == FIRTH_OK)
        fusions = firth_find_fusions(&rates, job->options.keeps_queues || job->options.capacity);
    firth_draw_network(out, &rates, &fusions);
    return FIRTH_OK;
}

firth_status firth_show_network(firth_text *out, const firth_c_job *job,
                                const firth_network *network, firth_view view, firth_error *error) {
    if (view == FIRTH_VIEW_DOT) return draw(out, job, network, error);
    firth_production p;
    FIRTH_TRY(firth_begin_production(job, network, &p, error));
    if (view != FIRTH_VIEW_IR) FIRTH_TRY(firth_plan_production(job, &p, "firth", error));
    FIRTH_EACH (each, p.cast.routines) {
        const firth_routine *routine = *each;
        if (view == FIRTH_VIEW_PLAN) {
            firth_show_plan(out, firth_get(&p.plans, routine), routine->title);
            continue;
        }
        firth_print(out, "# %s\n", routine->title);
        firth_show_steps(out, routine->code, routine->code->body);
    }
    return FIRTH_OK;
}
