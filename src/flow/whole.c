/* Where every island can be fused, all of them are one part, whose rounds are one loop. */
#include "flow/whole.h"

#include "flow/compose.h"
#include "flow/windows.h"
#include "ir/walk.h"

firth_variable *firth_add_zeros(firth_code *c, firth_block *block, const char *name,
                                firth_type type, int64_t length) {
    firth_variable *array =
        firth_new_buffer(c, name, type, 1, FIRTH_ARGUMENTS(firth_index(c, length)));
    firth_add_declare(c, block, array);
    firth_step *loop = firth_add_for(c, block, "i", firth_index(c, 0), array->extents[0]);
    firth_add_assign(c, &loop->body,
                     firth_flat_element(c, array, firth_value_of(c, loop->variable)),
                     firth_number(c->pool, type, 0));
    return array;
}

/* NULL unless each island is one of the fusions. Their processes then belong to the result. */
static firth_fusion *join_islands(const firth_rates *r, firth_fusions *fusions) {
    firth_fusion *all = FIRTH_NEW(r->arena, firth_fusion);
    all->rounds = 1;
    FIRTH_EACH (island, r->islands) {
        const firth_fusion *part = fusions->of[island->processes.items[0]];
        if (!part || part->processes.count < island->processes.count) return NULL;
        FIRTH_EACH (circle, part->circles)
            FIRTH_PUSH(r->arena, all->circles, *circle);
        FIRTH_EACH (process, part->processes) {
            FIRTH_PUSH(r->arena, all->processes, *process);
            fusions->of[*process] = all;
        }
    }
    return all;
}

/* Its ports are the host's streams, in their order. */
static firth_phase as_one_phase(const firth_rates *r, firth_staging staging) {
    const firth_network *n = r->network;
    int count = n->inputs.count + n->results.count;
    firth_supply **ports = FIRTH_NEW_ARRAY(r->arena, firth_supply *, count);
    FIRTH_EACH (supply, staging.supplies) {
        if (!(*supply)->maker) ports[n->channels.items[(*supply)->channel].sender.port] = *supply;
        FIRTH_EACH (channel, (*supply)->exits)
            ports[n->inputs.count + n->channels.items[*channel].receiver.port] = *supply;
    }
    firth_phase phase = {n, staging.stages.items, .end = staging.stages.count,
                         .ports = {ports, count, count}, .is_whole = true};
    firth_lay_out_phase(r->arena, &phase);
    return phase;
}

static firth_window window_for(const firth_whole *w, firth_binding binding) {
    switch (binding.kind) {
    case FIRTH_BIND_ROUNDS: return (firth_window){w->rounds, NULL};
    case FIRTH_BIND_PORT: return (firth_window){w->streams[binding.at], firth_index(w->code, 0)};
    case FIRTH_BIND_TABLE: return (firth_window){w->tables[binding.at], NULL};
    default: return (firth_window){w->fault, NULL};
    }
}

static bool has_state(const firth_phase *phase) {
    for (int i = 0; i < phase->end; i++)
        if (phase->stages[i].kind == FIRTH_STAGE_WITH_STATE) return true;
    return false;
}

firth_status firth_run_whole(firth_whole *w, firth_block *block, firth_error *error) {
    const firth_rates *r = w->rates;
    firth_fusions fusions = firth_find_fusions(r, false);
    const firth_fusion *all = join_islands(r, &fusions);
    if (!all || !r->network->results.count) return firth_replay(w, block, error);
    firth_phase phase = as_one_phase(r, firth_stage_part(r, &fusions, all));
    firth_routine *routine;
    FIRTH_TRY(firth_compose_whole(r->arena, &phase, &routine, error));
    firth_window *windows = FIRTH_NEW_ARRAY(r->arena, firth_window, routine->bindings.count);
    for (int i = 0; i < routine->bindings.count; i++)
        windows[i] = window_for(w, routine->bindings.items[i]);
    firth_add_steps(w->code, block, firth_import_through(w->code, routine->code, windows));
    w->is_stateless = !has_state(&phase);
    return FIRTH_OK;
}
