/* Blocks of rows. Where products and the maps between them each make a row from the same row of the
 * one before, as in attention, they all run on a few rows at a time. The arrays between them then
 * stay in the cache, and do not grow with the square of a sequence's length. */
#include "loops/boxes/boxes.h"

enum { BLOCK_ROWS = 48 };

/* The axis on which the box's own first index is the subscript of each use of the array, or -1. */
static int row_axis(firth_code *c, firth_step *box, const firth_variable *array) {
    firth_nodes elements = firth_elements_read(c, box->body);
    const firth_step *store = firth_store_of(firth_open_box(c, box));
    if (store) FIRTH_PUSH(c->arena, elements, store->target);
    for (int axis = 0; axis < array->rank; axis++) {
        bool is_row = true;
        FIRTH_EACH (element, elements)
            is_row &= (*element)->variable != array ||
                      (*element)->inputs[axis] == firth_value_of(c, box->variable);
        if (is_row) return axis;
    }
    return -1;
}

typedef struct chain {
    firth_block boxes, others; /* the first run on blocks, after the second */
    firth_variables arrays;    /* between the boxes, whose first axis is the row */
    int products;
} chain;

static bool runs_by_rows(firth_box_scheduler s, firth_step *step, int *products) {
    firth_product_map product;
    firth_box box = firth_open_box(s.code, step);
    if (firth_holds_box(box.body) || !firth_match_product(s.maps, box, &product)) return true;
    ++*products;
    return product.rows.count && product.rows.items[0] == step;
}

static firth_variable *written_array(firth_code *c, firth_step *step, firth_variables declared) {
    firth_variables changed = firth_changed_in(c, firth_single(c, step));
    FIRTH_EACH (array, declared)
        if (firth_is_among(changed, *array)) return *array;
    return NULL;
}

/* Works back from the last step, which is the one whose results are wanted. */
static chain find_chain(firth_box_scheduler s, firth_block steps) {
    firth_code *c = s.code;
    firth_variables declared = {0};
    FIRTH_EACH (step, steps)
        if ((*step)->kind == FIRTH_STEP_DECLARE) FIRTH_PUSH(c->arena, declared, (*step)->variable);
    chain found = {0};
    bool *joins = FIRTH_NEW_ARRAY(c->arena, bool, steps.count);
    const firth_step *last = steps.items[steps.count - 1];
    for (int at = steps.count - 1; at >= 0 && firth_is_box(last); at--) {
        firth_step *step = steps.items[at];
        if (!firth_is_box(step) || step->end != last->end) continue;
        firth_variable *array = written_array(c, step, declared);
        joins[at] = step == last || (array && row_axis(c, step, array) == 0);
        for (int later = at + 1; later < steps.count && joins[at]; later++)
            if (firth_mentions_in(c, firth_slice(steps, later, later + 1), array))
                joins[at] = joins[later] && row_axis(c, steps.items[later], array) == 0;
        joins[at] = joins[at] && runs_by_rows(s, step, &found.products);
        if (joins[at] && array) FIRTH_PUSH(c->arena, found.arrays, array);
    }
    for (int at = 0; at < steps.count; at++)
        FIRTH_PUSH(c->arena, *(joins[at] ? &found.boxes : &found.others), steps.items[at]);
    return found;
}

typedef struct shrinker {
    firth_variables arrays;
    firth_node *first;
} shrinker;

static firth_node *count_from_block(firth_rewriter *r, firth_node *node) {
    const shrinker *s = r->data;
    if (node->op != FIRTH_LOAD || !firth_is_among(s->arrays, node->variable)) return node;
    firth_node *subscripts[FIRTH_MAX_RANK];
    for (int axis = 0; axis < node->input_count; axis++)
        subscripts[axis] =
            axis ? node->inputs[axis] : firth_minus(r->code, node->inputs[0], s->first);
    return firth_with_inputs(r->code, node, subscripts);
}

/* Storage is set aside before any block's count is known. */
static void size_for_most(firth_code *c, firth_block body, firth_node *count, firth_node *most) {
    firth_variables arrays = firth_declared_in(c, body);
    FIRTH_EACH (array, arrays)
        for (int axis = 0; axis < (*array)->rank; axis++)
            (*array)->extents[axis] =
                firth_substitute(c, (*array)->extents[axis], count->variable, most);
}

bool firth_schedule_by_rows(firth_box_scheduler s, firth_block steps, firth_block *block) {
    firth_code *c = s.code;
    chain found = find_chain(s, steps);
    if (!found.products || !found.arrays.count) return false;
    int size = FIRTH_ASK(c, found.boxes.items[0]->location, "chain_rows", BLOCK_ROWS, 24, 96, 192);
    firth_node *rows = found.boxes.items[0]->end, *most = firth_index(c, size);
    if (firth_is_constant(firth_at_most(c, rows, most), true)) return false;
    FIRTH_EACH (array, found.arrays)
        (*array)->extents[0] = firth_least(c, rows, most);
    firth_schedule_steps(s, found.others, block);

    firth_step *loop = firth_add_for(c, &(firth_block){0}, "rows", firth_index(c, 0),
                                     firth_divide_up(c, rows, most));
    shrinker shrink = {found.arrays, firth_scale(c, firth_index_of(c, loop), size)};
    firth_node *count = firth_hold(c, &loop->body, "count",
                                   firth_least(c, firth_minus(c, rows, shrink.first), most));
    s.packs = block;
    s.all_rows = rows;
    FIRTH_EACH (each, found.boxes) {
        firth_rewriter r = firth_new_rewriter(c);
        r.finish = count_from_block;
        r.data = &shrink;
        firth_step *box = firth_copy_step(c, *each);
        firth_replace(&r, box->variable,
                      firth_plus(c, shrink.first, firth_value_of(c, box->variable)));
        box->body = firth_rewrite_block(&r, box->body);
        box->end = count;
        firth_schedule_steps(s, firth_single(c, box), &loop->body);
        firth_remark(s.maps, box->location, "%d rows at a time", size);
    }
    size_for_most(c, loop->body, count, most);
    FIRTH_PUSH(c->arena, *block, loop);
    return true;
}
