#include "loops/realise/prefetch.h"

#include "base/cpu.h"
#include "ir/polynomial.h"
#include "maps/box.h"

/* In bytes. The processor's own prefetcher stops at the end of each page. */
enum { FAR_AHEAD = 8192 };

void firth_add_prefetches(firth_code *c, const firth_node *address, firth_node *count,
                          firth_block *block) {
    int64_t line = FIRTH_CACHE_LINE / firth_type_size(address->variable->type);
    firth_step *lines = firth_add_for(c, block, "line", firth_index(c, 0),
                                      firth_divide_up(c, count, firth_index(c, line)));
    firth_node *place =
        firth_plus(c, address->inputs[0], firth_scale(c, firth_index_of(c, lines), line));
    firth_add_step(c, &lines->body,
                   (firth_step){.kind = FIRTH_STEP_EFFECT,
                                .value = firth_intrinsic(
                                    c, "prefetch", FIRTH_VOID, 0,
                                    FIRTH_ARGUMENTS(firth_address(c, address->variable, place)))});
}

/* The position of the read that is furthest into the array, among those that go in order. */
static firth_node *leading_read(const firth_lanes *lanes, firth_block body,
                                const firth_variable *array) {
    firth_code *c = lanes->code;
    firth_variables changed = firth_changed_in(c, body);
    firth_node *lead = NULL;
    FIRTH_EACH (step, body) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (read, reads) {
            if ((*read)->variable != array || (*read)->op != FIRTH_LOAD) continue;
            firth_node *position = firth_flat_index(c, *read),
                       *stride = firth_lane_stride(lanes, *read);
            if (!stride || !firth_is_constant(stride, 1) || firth_reads_memory(c, position) ||
                firth_uses_any(c, position, changed) ||
                firth_without_traps(c, position) != position)
                continue;
            if (!lead || firth_typical(firth_minus(c, position, lead)) > 0) lead = position;
        }
    }
    return lead;
}

void firth_prefetch_cold(const firth_lanes *lanes, const firth_step *loop, firth_node *first,
                         int trips, firth_block *block) {
    firth_code *c = lanes->code;
    firth_variables named = firth_named_in(c, loop->body);
    FIRTH_EACH (array, named) {
        firth_node *lead = (*array)->is_cold ? leading_read(lanes, loop->body, *array) : NULL;
        if (!lead) continue;
        firth_node *ahead = firth_offset(c, firth_substitute(c, lead, loop->variable, first),
                                         FAR_AHEAD / firth_type_size((*array)->type));
        firth_add_prefetches(c, firth_address(c, *array, ahead), firth_index(c, trips), block);
    }
}
