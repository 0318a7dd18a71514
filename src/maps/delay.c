#include "maps/readers.h"

#include <stdlib.h>

/* The declaration of an array, and the steps that fill it. */
typedef struct definition {
    firth_block steps;
    int place, needed_at;
} definition;

static int compare(const void *left, const void *right) {
    const definition *a = left, *b = right;
    return a->needed_at != b->needed_at ? a->needed_at - b->needed_at : a->place - b->place;
}

firth_block firth_delay_maps(firth_code *c, firth_block block, const firth_map *kept) {
    FIRTH_LIST(definition) definitions = {0};
    firth_map first_needs = {.arena = c->arena};
    for (int at = block.count - 1, end = block.count; at >= 0; at--) {
        if (block.items[at]->kind != FIRTH_STEP_DECLARE) continue;
        const firth_variable *array = block.items[at]->variable;
        const definition *reader = firth_get(&first_needs, array);
        definition own = {firth_slice(block, at, end), at,
                          reader && !firth_get(kept, array) ? reader->needed_at : at};
        FIRTH_PUSH(c->arena, definitions, own);
        firth_variables named = firth_named_in(c, own.steps);
        FIRTH_EACH (each, named) {
            const definition *other = firth_get(&first_needs, *each);
            if (!other || other->needed_at > own.needed_at)
                firth_put(&first_needs, *each, firth_duplicate(c->arena, &own, 1, sizeof own));
        }
        end = at;
    }
    if (!definitions.count) return block;
    qsort(definitions.items, (size_t)definitions.count, sizeof(definition), compare);
    firth_block sorted = {0};
    FIRTH_EACH (each, definitions)
        firth_add_steps(c, &sorted, each->steps);
    return sorted;
}
