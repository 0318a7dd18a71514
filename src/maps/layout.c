/* Layout. A product puts the loop over its columns innermost, and any other map follows the largest
 * array that it reads, so a convolution's channels come last and stay there. An array's axes take
 * the order of the loops that fill it, except that axes which a reader merges become neighbours. */
#include "maps/product.h"

#include "ir/polynomial.h"

typedef struct arrangement {
    int order[FIRTH_MAX_RANK];   /* the old axis at each new place */
    int leaders[FIRTH_MAX_RANK]; /* 1 + the axis that should come just before each, or 0 */
    bool is_settled;
} arrangement;

typedef struct arranger {
    firth_maps *maps;
    firth_code *code;
    firth_map seen, arrangements;
    firth_rewriter permuter;
} arranger;

static arrangement *arrangement_of(arranger *a, const firth_variable *array) {
    arrangement *own = firth_get(&a->arrangements, array);
    if (!own) own = FIRTH_NEW(a->code->arena, arrangement);
    firth_put(&a->arrangements, array, own);
    return own;
}

/* As x / n leads x - n * (x / n). */
static bool leads(firth_code *c, firth_node *first, firth_node *second) {
    firth_polynomial high = firth_polynomial_of(c, first), low = firth_polynomial_of(c, second);
    FIRTH_EACH (quotient, high) {
        if (quotient->degree != 1 || quotient->coefficient != 1 ||
            quotient->atoms[0]->op != FIRTH_FLOOR_DIVIDE)
            continue;
        FIRTH_EACH (term, low)
            for (int i = 0; i < term->degree; i++)
                if (term->atoms[i] == quotient->atoms[0] && term->coefficient < 0) return true;
    }
    return false;
}

static void find_merged_axes(arranger *a) {
    firth_nodes elements = firth_elements_read(a->code, a->code->body);
    FIRTH_EACH (each, elements)
        for (int p = 0; p < (*each)->input_count; p++)
            for (int q = 0; q < (*each)->input_count; q++)
                if (p != q && leads(a->code, (*each)->inputs[p], (*each)->inputs[q]))
                    arrangement_of(a, (*each)->variable)->leaders[q] = 1 + p;
}

static firth_node *permute(firth_rewriter *r, firth_node *node) {
    const arrangement *own = node->op == FIRTH_LOAD ? firth_get(r->data, node->variable) : NULL;
    if (!own || !own->is_settled) return node;
    firth_node *subscripts[FIRTH_MAX_RANK];
    for (int axis = 0; axis < node->input_count; axis++)
        subscripts[axis] = node->inputs[own->order[axis]];
    return firth_element(r->code, node->variable, subscripts);
}

/* Of arrays of one size, one that has been laid out knows better than an input. */
static firth_node *largest_read(const arranger *a, firth_box box) {
    firth_nodes elements = firth_elements_read(a->code, box.body);
    firth_node *largest = NULL;
    double most = firth_typical_count(box.loops) / 8;
    FIRTH_EACH (each, elements) {
        const firth_variable *array = (*each)->variable;
        double length = firth_typical_length(array) * (array->role == FIRTH_TEMPORARY ? 2 : 1);
        if (length <= most || firth_is_weight(a->maps, array)) continue;
        largest = *each;
        most = length;
    }
    return largest;
}

static void order_loops(const arranger *a, firth_box *box, bool is_free) {
    firth_code *c = a->code;
    firth_product_map product;
    if (firth_match_product(a->maps, *box, &product)) {
        firth_block others = {0};
        FIRTH_EACH (loop, box->loops)
            if (*loop != product.n) FIRTH_PUSH(c->arena, others, *loop);
        FIRTH_PUSH(c->arena, others, product.n);
        box->loops = others;
        return;
    }
    const firth_node *model =
        is_free || firth_has_loop(box->body) ? largest_read(a, *box) : firth_store_of(*box)->target;
    if (model) firth_sort_by_stride(c, box->loops, model);
}

/* Of the innermost loop that moves the subscript, or -1. */
static int depth_of(firth_code *c, firth_box box, firth_node *subscript) {
    int depth = box.loops.count - 1;
    while (depth >= 0 && !firth_uses(c, subscript, box.loops.items[depth]->variable))
        depth--;
    return depth;
}

static void move_before(int *order, int count, int axis, int place) {
    int from = 0;
    while (from < count - 1 && order[from] != axis)
        from++;
    int to = from < place ? place - 1 : place, step = from < to ? 1 : -1;
    /* The last axis is the one in lanes. */
    for (; from < count - 1 && from != to; from += step) {
        order[from] = order[from + step];
        order[from + step] = axis;
    }
}

static void arrange(arranger *a, firth_box box, firth_variable *array) {
    firth_step *store = firth_store_of(box);
    arrangement *own = arrangement_of(a, array);
    int placed = 0;
    for (int loop = -1; loop < box.loops.count; loop++)
        for (int axis = 0; axis < array->rank; axis++)
            if (depth_of(a->code, box, store->target->inputs[axis]) == loop)
                own->order[placed++] = axis;
    for (int place = array->rank - 1; place >= 0; place--)
        if (own->leaders[own->order[place]])
            move_before(own->order, array->rank, own->leaders[own->order[place]] - 1, place);
    firth_variable old = *array;
    for (int axis = 0; axis < array->rank; axis++)
        array->extents[axis] = old.extents[own->order[axis]];
    own->is_settled = true;
    store->target = permute(&a->permuter, store->target);
}

/* Only the first step that names an array may arrange it. */
static void note_as_seen(arranger *a, firth_block steps) {
    if (steps.items[0]->kind == FIRTH_STEP_DECLARE) return;
    firth_variables named = firth_named_in(a->code, steps);
    FIRTH_EACH (variable, named)
        firth_put(&a->seen, *variable, *variable);
}

static firth_block lay_out(arranger *a, firth_block block) {
    firth_code *c = a->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if (firth_is_plan_control(*each)) {
            firth_step *control = firth_rewrite_step(&a->permuter, *each);
            control->other = lay_out(a, control->other);
            control->body = lay_out(a, control->body);
            FIRTH_PUSH(c->arena, result, control);
            continue;
        }
        firth_box box =
            firth_open_box(c, firth_rewrite_block(&a->permuter, firth_single(c, *each)).items[0]);
        firth_variable *array = box.loops.count ? firth_store_of(box)->target->variable : NULL;
        bool is_free = array && array->role == FIRTH_TEMPORARY && !array->ring &&
                       !array->is_laid_out && !firth_get(&a->seen, array);
        if (array) order_loops(a, &box, is_free);
        if (is_free) arrange(a, box, array);
        note_as_seen(a, box.body);
        firth_add_box(c, &result, box);
    }
    return result;
}

void firth_lay_out_maps(firth_maps *m) {
    firth_code *c = m->code;
    arranger a = {m, c, {.arena = c->arena}, {.arena = c->arena}, firth_new_rewriter(c)};
    a.permuter.finish = permute;
    a.permuter.data = &a.arrangements;
    find_merged_axes(&a);
    c->body = lay_out(&a, c->body);
}
