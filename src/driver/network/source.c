#include "driver/network/steps.h"

#include "driver/function/rules.h"
#include "front/c/usage.h"
#include "front/dfg/import.h"

static firth_status import(const firth_c_job *job, bool keeps_stops, const firth_network **network,
                           firth_error *error) {
    firth_strings entries = job->options.entries;
    firth_dfg_source source = {job->network, entries.count ? entries.items[0] : NULL, job->unit,
                               firth_measure_reach, keeps_stops};
    return firth_dfg_import(job->arena, &source, network, error);
}

firth_status firth_read_network(const firth_c_job *job, const firth_network **network,
                                firth_error *error) {
    return import(job, false, network, error);
}

static firth_status refuse_rules(const firth_c_job *job, const c_definition *function,
                                 firth_error *error) {
    if (!firth_find_rules(job, function, "")) return FIRTH_OK;
    return firth_fail(error, function->location, FIRTH_UNSUPPORTED,
                      "`%s` has a derivative of its own, which a network cannot call; rename "
                      "that, and the function itself is differentiated",
                      function->name);
}

firth_status firth_reread_to_derive(const firth_c_job *job, const firth_network **network,
                                    firth_error *error) {
    bool has_stops = false;
    FIRTH_EACH (name, (*network)->functions) {
        c_usage usage =
            firth_c_find_usage(job->arena, firth_c_find_function(job->unit, *name)->definition);
        FIRTH_EACH (function, usage.functions) {
            FIRTH_TRY(refuse_rules(job, *function, error));
            has_stops |= firth_c_is_stop((*function)->name);
        }
    }
    if (has_stops) FIRTH_TRY(import(job, true, network, error));
    return firth_fail_obstacle(*network, error);
}
