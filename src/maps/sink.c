/* Sinking: a map that one nest reads a slice at a time moves inside that nest's outer loops, and
 * its array shrinks to the slice:
 *
 *     for i: top[i] = max of x[i][...];        for i: { top = max of x[i][...];
 *     for i: for j: y[i][j] = x[i][j] - top[i];         for j: y[i][j] = x[i][j] - top; }
 *
 * So a softmax or a normalisation works on one row while it is in the cache, and attention on one
 * head. A product keeps its rows and columns together. */
#include "maps/product.h"
#include "maps/readers.h"
#include "steer/ask.h"

/* The shared loops are all that threads can divide. */
enum { FEWEST_SLICES = 4, MOST_STEPS = 300 };

/* On a GPU a slice has one block of threads, which suits a row, and no product. */
enum { LONGEST_ROW = 8192 };

/* May the box's first loop be shared with other steps? */
static bool can_share_first_loop(const firth_maps *m, firth_box box) {
    firth_product_map product;
    if (firth_holds_box(box.body) || !firth_match_product(m, box, &product)) return true;
    return !m->is_for_gpu && !product.has_weights && product.batch.count &&
           product.batch.items[0] == box.loops.items[0];
}

static int axis_of(const firth_node *target, const firth_step *loop) {
    for (int axis = 0; axis < target->input_count; axis++)
        if (target->inputs[axis]->op == FIRTH_LOAD &&
            target->inputs[axis]->variable == loop->variable)
            return axis;
    return -1;
}

static bool reads_own_slice(firth_code *c, const firth_step *loop, const firth_node *target,
                            int axis) {
    firth_nodes elements = firth_elements_read(c, loop->body);
    FIRTH_EACH (each, elements)
        if ((*each)->variable == target->variable &&
            (*each)->inputs[axis] != firth_index_of(c, loop))
            return false;
    return true;
}

/* The first step that reads the array; `count` gets how many do. */
static int first_reader(firth_code *c, firth_block block, const firth_variable *array, int *count) {
    int first = block.count;
    *count = 0;
    for (int at = block.count - 1; at >= 0; at--) {
        if (!firth_mentions_in(c, firth_slice(block, at, at + 1), array)) continue;
        first = at;
        ++*count;
    }
    return first;
}

/* The reader's loops that the map's first loops can become. Its innermost is left for lanes. */
static firth_block find_shared_loops(const firth_maps *m, firth_box map, firth_step *loop) {
    firth_code *c = m->code;
    const firth_node *target = firth_store_of(map)->target;
    firth_block shared = {0};
    for (; map.loops.count > 0 && firth_is_box(loop);
         map.loops = firth_slice(map.loops, 1, map.loops.count)) {
        int axis = axis_of(target, map.loops.items[0]), readers;
        if (axis < 0 || loop->end != map.loops.items[0]->end || !firth_holds_box(loop->body) ||
            !reads_own_slice(c, loop, target, axis) || !can_share_first_loop(m, map) ||
            !can_share_first_loop(m, firth_open_box(c, loop)))
            break;
        FIRTH_PUSH(c->arena, shared, loop);
        int first = first_reader(c, loop->body, target->variable, &readers);
        if (readers != 1) break;
        loop = loop->body.items[first];
    }
    return shared;
}

typedef struct slice {
    const firth_variable *whole;
    firth_variable *part;
    bool is_kept[FIRTH_MAX_RANK];
} slice;

static firth_node *shrink(firth_rewriter *r, firth_node *node) {
    const slice *s = r->data;
    if (node->op != FIRTH_LOAD || node->variable != s->whole) return node;
    firth_node *subscripts[FIRTH_MAX_RANK];
    for (int axis = 0, kept = 0; axis < node->input_count; axis++)
        if (s->is_kept[axis]) subscripts[kept++] = node->inputs[axis];
    return firth_element(r->code, s->part, subscripts);
}

static slice new_slice(firth_code *c, const firth_node *target, firth_block own_loops) {
    slice s = {target->variable, firth_clone_variable(c, target->variable), {0}};
    FIRTH_EACH (loop, own_loops)
        if (axis_of(target, *loop) >= 0) s.is_kept[axis_of(target, *loop)] = true;
    s.part->rank = 0;
    for (int axis = 0; axis < s.whole->rank; axis++)
        if (s.is_kept[axis]) s.part->extents[s.part->rank++] = s.whole->extents[axis];
    return s;
}

static void sink(firth_code *c, firth_box map, firth_block shared) {
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < shared.count; i++)
        firth_replace(&r, map.loops.items[i]->variable,
                      firth_value_of(c, shared.items[i]->variable));
    map.loops = firth_slice(map.loops, shared.count, map.loops.count);
    slice s = new_slice(c, firth_store_of(map)->target, map.loops);
    r.finish = shrink;
    r.data = &s;

    firth_step *home = shared.items[shared.count - 1];
    int readers, first = first_reader(c, home->body, s.whole, &readers);
    firth_block body = firth_slice(home->body, 0, first);
    if (s.part->rank) firth_add_declare(c, &body, s.part);
    firth_add_box(c, &body, map);
    firth_add_steps(c, &body, firth_slice(home->body, first, home->body.count));
    home->body = firth_rewrite_block(&r, body);
}

static bool absorb(firth_maps *m, firth_box map, firth_readings readers) {
    firth_code *c = m->code;
    if (readers.count != 1 || readers.items[0].is_deeper) return false;
    firth_step *nest = readers.items[0].nest;
    if (firth_all_steps(c, nest->body).count > MOST_STEPS) return false;
    firth_block shared = find_shared_loops(m, map, nest);
    if (!shared.count || firth_typical_count(shared) < FEWEST_SLICES) return false;
    if (m->is_for_gpu && firth_typical_count(map.loops) > LONGEST_ROW * firth_typical_count(shared))
        return false;
    if (!FIRTH_ASK(c, nest->location, "fuse", true, false)) return false;
    sink(c, map, shared);
    firth_note_guest(m, nest->location, map.location);
    if (firth_is_same_place(nest->location, map.location))
        firth_remark(m, map.location, "its passes share their outer loops");
    else
        firth_remark(m, map.location, "computed a slice at a time inside %s",
                     firth_name_place(m, nest->location));
    return true;
}

void firth_sink_maps(firth_maps *m) {
    m->code->body = firth_offer_maps(m, m->code->body, NULL, absorb);
}
