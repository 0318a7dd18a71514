/* Tilings of a part's last two loops: plain tiles where one array is walked across its rows, and
 * skewed tiles in wavefronts where both loops carry dependences. */
#include "loops/schedule/schedule.h"

#include "loops/cost.h"
#include "loops/schedule/spans.h"

enum {
    TILE = 32,
    MAX_SKEW = 3,
    WAVE_ROWS = 64,     /* of a skewed tile */
    WAVE_COLUMNS = 256, /* likewise */
    ROWS_IN_FLIGHT = 8, /* whose chains of dependences overlap in the processor */
};

typedef struct pair {
    int outer, inner; /* depths */
    firth_node *i, *j;
} pair;

/* Are there just two open loops, around all pieces, and long enough to tile? */
static bool find_pair(const firth_part *part, pair *loops) {
    int common = firth_common_depth(part);
    FIRTH_EACH (piece, part->pieces)
        if (piece->statement->depth != common || firth_open_count(part, piece) != 2 ||
            firth_has_loop(firth_single(part->code, piece->step)))
            return false;
    const firth_statement *first = part->pieces.items[0].statement;
    loops->outer = firth_first_open(part);
    loops->inner = __builtin_ctz(~(part->placed | 1U << loops->outer));
    loops->i = firth_value_of(part->code, first->indices.items[loops->outer]);
    loops->j = firth_value_of(part->code, first->indices.items[loops->inner]);
    FIRTH_EACH (piece, part->pieces)
        FIRTH_EACH (access, piece->statement->accesses) {
            int owners = firth_private_depth(part, access->element->variable);
            if (owners > loops->outer && owners <= loops->inner) return false;
        }
    return firth_typical_trips(part->code, first->loops[loops->outer]) > TILE &&
           firth_typical_trips(part->code, first->loops[loops->inner]) > TILE;
}

static firth_node *tile_of(const firth_part *part, firth_node *position, int size) {
    return firth_divide_down(part->code, position, firth_index(part->code, size));
}

static void note_both(const firth_part *part, const pair *loops, const char *text) {
    const firth_statement *first = part->pieces.items[0].statement;
    firth_add_note(part->code, first->loops[loops->outer]->location, text);
    firth_add_note(part->code, first->loops[loops->inner]->location, text);
}

static firth_tree *schedule_points(const firth_part *part, const pair *loops) {
    firth_part inner = firth_inside(part, loops->outer);
    inner = firth_inside(&inner, loops->inner);
    return firth_schedule(&inner);
}

static bool crosses_rows(const firth_part *part, firth_node *along, firth_node *across) {
    FIRTH_EACH (piece, part->pieces) {
        firth_nodes elements = firth_elements_of(part->code, piece->step);
        FIRTH_EACH (element, elements)
            if (firth_stride_along(part->code, *element, along->variable) == FIRTH_LONG &&
                firth_stride_along(part->code, *element, across->variable) == FIRTH_UNIT)
                return true;
    }
    return false;
}

static bool stores_along(const firth_part *part, firth_node *index) {
    const firth_step *last = part->pieces.items[part->pieces.count - 1].step;
    return last->target &&
           firth_stride_along(part->code, last->target, index->variable) == FIRTH_UNIT;
}

firth_tree *firth_schedule_tiles(const firth_part *part, int innermost) {
    pair loops;
    if (!find_pair(part, &loops)) return NULL;
    if (!crosses_rows(part, loops.i, loops.j) || !crosses_rows(part, loops.j, loops.i)) return NULL;
    if (firth_carried_by(part, loops.outer) != FIRTH_NOTHING ||
        firth_carried_by(part, loops.inner) != FIRTH_NOTHING)
        return NULL;
    int size = FIRTH_ASK_OF_PART(part, "tile", TILE, 0, 8, 16, 64, 128);
    if (!size) return NULL;
    /* Scattered loads cost less than scattered stores. */
    if (stores_along(part, loops.i) || (innermost == loops.outer && !stores_along(part, loops.j)))
        loops = (pair){loops.inner, loops.outer, loops.j, loops.i};
    note_both(part, &loops, firth_format(part->code->arena, "tiled %d by %d", size, size));

    firth_style independent = {.is_independent = true}, in_lanes = independent;
    in_lanes.vector = true;
    firth_tree *tree =
        firth_new_band(part, loops.inner, loops.j, in_lanes, schedule_points(part, &loops));
    tree->tile = size;
    tree = firth_new_band(part, loops.outer, loops.i, (firth_style){0}, tree);
    tree = firth_new_band(part, loops.inner, tile_of(part, loops.j, size), (firth_style){0}, tree);
    return firth_new_band(part, loops.outer, tile_of(part, loops.i, size),
                          firth_plain_style(part, loops.outer, FIRTH_NOTHING), tree);
}

/* Does each dependence go forward along `position`, or stay within one instance? */
static bool orders_all(const firth_part *part, const pair *loops, firth_node *position) {
    FIRTH_EACH (edge, part->edges) {
        if (firth_is_accumulation(part, *edge)) continue;
        unsigned down = firth_signs(*edge, loops->outer);
        if (down == FIRTH_LEVEL && firth_signs(*edge, loops->inner) == FIRTH_LEVEL) continue;
        if (down & FIRTH_BACKWARD ||
            firth_signs_between(part, *edge, position, position) != FIRTH_FORWARD)
            return false;
    }
    return true;
}

static bool sets_shared_scalar(const firth_part *part, int depth, bool *accumulates) {
    firth_part alone = *part;
    alone.edges.count = 0;
    firth_carries carries = firth_carried_by(&alone, depth);
    *accumulates = carries == FIRTH_ACCUMULATORS;
    FIRTH_EACH (edge, part->edges)
        *accumulates |= firth_is_accumulation(part, *edge);
    return carries > FIRTH_ACCUMULATORS;
}

/* The rows from `top` on, a few at a time, between two fronts. */
static firth_block skewed_rows(const firth_part *part, const pair *loops, firth_node *front,
                               firth_node *top, firth_node *left, int columns, isl_set *context) {
    firth_code *c = part->code;
    firth_part rows = firth_select_range(part, top, loops->i, firth_offset(c, top, ROWS_IN_FLIGHT));
    rows = firth_select_range(&rows, left, front, firth_offset(c, left, columns));
    if (!rows.pieces.count) return (firth_block){0};

    firth_tree *tree = firth_new_band(&rows, loops->outer, loops->i, (firth_style){0},
                                      schedule_points(&rows, loops));

    return firth_generate(
        part->poly, firth_new_band(&rows, loops->inner, front, (firth_style){0}, tree), context);
}

static firth_tree *schedule_waves(const firth_part *part, const pair *loops, firth_node *front,
                                  bool accumulates) {
    firth_code *c = part->code;
    firth_tree *leaf = firth_new_leaf(part, (firth_block){0});
    firth_node **positions = FIRTH_NEW_ARRAY(c->arena, firth_node *, part->pieces.count);
    int rows = FIRTH_ASK_OF_PART(part, "wave_rows", WAVE_ROWS, 16, 32, 128, 256);
    int columns = FIRTH_ASK_OF_PART(part, "wave_columns", WAVE_COLUMNS, 64, 128, 512, 1024);
    firth_tiles tiles = {.sizes = {rows, columns}};
    for (int axis = 0; axis < 2; axis++) {
        for (int i = 0; i < part->pieces.count; i++)
            positions[i] = axis ? front : loops->i;
        tiles.spans[axis] = firth_span_over(part, positions, leaf->where);
    }
    firth_add_tile_loops(part, &tiles, &leaf->code);
    tiles.shared->style.reduces = accumulates;
    tiles.shared->style.accumulated = firth_accumulated(part);
    firth_step *groups = firth_add_for(c, tiles.inside, "rows", firth_index(c, 0),
                                       firth_index(c, rows / ROWS_IN_FLIGHT));
    firth_node *top = firth_plus(
        c, tiles.corner[0], firth_scale(c, firth_value_of(c, groups->variable), ROWS_IN_FLIGHT));
    top = firth_hold(c, &groups->body, "top", top);
    firth_node *left = firth_hold(c, &groups->body, "left", tiles.corner[1]);
    firth_add_steps(c, &groups->body,
                    skewed_rows(part, loops, front, top, left, columns, leaf->where));
    return leaf;
}

firth_tree *firth_schedule_wavefront(const firth_part *part) {
    firth_code *c = part->code;
    pair loops;
    bool accumulates;
    if (!find_pair(part, &loops) || sets_shared_scalar(part, loops.inner, &accumulates))
        return NULL;
    firth_part row = firth_inside(part, loops.outer);
    if (firth_carried_by(part, loops.outer) < FIRTH_DEPENDENCES ||
        firth_carried_by(&row, loops.inner) < FIRTH_DEPENDENCES)
        return NULL;
    firth_node *front = loops.j;
    int skew = 0;
    do {
        if (++skew > MAX_SKEW) return NULL;
        front = firth_plus(c, front, loops.i);
    } while (!orders_all(part, &loops, front));
    if (!FIRTH_ASK_OF_PART(part, "wavefront", true, false)) return NULL;
    note_both(part, &loops, firth_format(c->arena, "skewed by %d and run in wavefronts", skew));

    return schedule_waves(part, &loops, front, accumulates);
}
