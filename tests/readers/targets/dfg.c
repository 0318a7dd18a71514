/* Networks, through to their processes' graphs. A file without a top may have an operator `f`. */
#include "contract.h"
#include "front/dfg/import.h"
#include "ir/verify.h"

firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error) {
    firth_dfg_source source = {.path = saved_as(arena, "x.mlir", input)};
    const firth_network *network;
    FIRTH_TRY(firth_dfg_import(arena, &source, &network, error));
    source.top = "f";
    if (!network) FIRTH_TRY(firth_dfg_import(arena, &source, &network, error));
    FIRTH_EACH (process, network->processes) {
        if (process->behaviour->start) FIRTH_TRY(firth_verify(process->behaviour->start, error));
        if (process->behaviour->trip) FIRTH_TRY(firth_verify(process->behaviour->trip, error));
    }
    if (network->obstacle) is_accepted(network->obstacle_status, network->obstacle);
    return FIRTH_OK;
}
