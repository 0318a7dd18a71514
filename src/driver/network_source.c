#include "driver/network.h"

#include "front/dfg/import.h"

firth_status firth_read_network(const firth_c_job *job, const firth_network **network,
                                firth_error *error) {
    firth_strings entries = job->options.entries;
    firth_dfg_source source = {job->network, entries.count ? entries.items[0] : NULL, job->unit,
                               firth_measure_reach};
    return firth_dfg_import(job->arena, &source, network, error);
}
