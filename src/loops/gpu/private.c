/* A private array that is too large for registers or shared memory, or whose size is not a
 * constant, gets a share of scratch memory for each of its owners. The launch then has only as many
 * blocks as a budget allows. The shares of threads are interleaved, so that neighbours coalesce. */
#include "loops/gpu/mapper.h"

enum { BYTES_OF_A_THREAD = 2048, MOST_BLOCKS = 2048, SCRATCH_BUDGET = 256 << 20 };

firth_variables firth_find_large_arrays(firth_code *c, firth_variables arrays, int64_t bytes) {
    firth_variables large = {0};
    FIRTH_EACH (array, arrays) {
        if (firth_fixed_bytes(c, *array) <= bytes)
            bytes -= firth_fixed_bytes(c, *array);
        else
            FIRTH_PUSH(c->arena, large, *array);
    }
    return large;
}

firth_variables firth_large_arrays_of_threads(firth_code *c, firth_block body) {
    firth_variables declared = firth_declared_in(c, body), own = {0};
    FIRTH_EACH (array, declared)
        if ((*array)->space != FIRTH_IN_BLOCK) FIRTH_PUSH(c->arena, own, *array);
    return firth_find_large_arrays(c, own, BYTES_OF_A_THREAD);
}

static firth_node *length_of(firth_code *c, const firth_variable *array) {
    return firth_greatest(c, firth_without_traps(c, firth_element_count(c, array)),
                          firth_index(c, 0));
}

firth_node *firth_limit_blocks(firth_code *c, firth_node *blocks, firth_variables arrays,
                               int owners) {
    if (!arrays.count) return blocks;
    firth_node *one = firth_index(c, 1), *bytes = one;
    FIRTH_EACH (array, arrays)
        bytes = firth_plus(c, bytes,
                           firth_scale(c, length_of(c, *array),
                                       (int64_t)owners * firth_type_size((*array)->type)));
    firth_node *room = firth_divide_down(c, firth_index(c, SCRATCH_BUDGET), bytes);
    return firth_least(c, firth_least(c, blocks, firth_index(c, MOST_BLOCKS)),
                       firth_greatest(c, room, one));
}

typedef struct mover {
    firth_map scratch; /* for each array */
    int owners;
} mover;

static firth_node *move_element(firth_rewriter *r, firth_node *node) {
    firth_code *c = r->code;
    const mover *m = r->data;
    firth_variable *scratch =
        node->op == FIRTH_LOAD ? firth_get(&m->scratch, node->variable) : NULL;
    if (!scratch) return node;
    firth_node *place =
        firth_plus(c, firth_times(c, firth_block_in_grid(c), length_of(c, node->variable)),
                   firth_flat_index(c, node));
    if (m->owners > 1)
        place = firth_plus(c, firth_scale(c, place, m->owners), firth_thread_in_block(c));
    return firth_flat_element(c, scratch, place);
}

static firth_block without_declarations(firth_code *c, firth_block block, firth_variables arrays) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_DECLARE && firth_is_among(arrays, (*each)->variable))
            continue;
        firth_step *step = firth_add_step(c, &result, **each);
        step->body = without_declarations(c, step->body, arrays);
        step->other = without_declarations(c, step->other, arrays);
    }
    return result;
}

firth_block firth_move_to_scratch(firth_code *c, firth_block body, firth_variables arrays,
                                  firth_node *blocks, int owners, firth_block *block) {
    if (!arrays.count) return body;
    mover m = {{.arena = c->arena}, owners};
    FIRTH_EACH (array, arrays) {
        firth_node *count = firth_times(c, firth_scale(c, blocks, owners), length_of(c, *array));
        firth_put(&m.scratch, *array,
                  firth_add_scratch(c, block, (*array)->name, (*array)->type, count));
    }
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = move_element;
    r.data = &m;
    return firth_rewrite_block(&r, without_declarations(c, body, arrays));
}
