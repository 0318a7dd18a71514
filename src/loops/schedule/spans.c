#include "loops/schedule/spans.h"

#include <isl/space.h>

/* The cost of a tile, in cycles for each position: enough that two tiles are worth two threads. */
enum { WORK_OF_A_POSITION = 8 };

firth_span firth_span_of(firth_poly *p, isl_set *where, firth_variables open, firth_node *position,
                         isl_set *context) {
    isl_set *values =
        isl_set_from_pw_aff(firth_affine(p, &(firth_vocabulary){.indices = open}, position));
    values = firth_for_some(p, isl_set_intersect_params(values, isl_set_copy(where)), open);
    values = isl_set_coalesce(values);
    firth_node *first = firth_from_affine(p, isl_set_dim_min(isl_set_copy(values), 0), context);
    firth_node *last = firth_from_affine(p, isl_set_dim_max(values, 0), context);
    return (firth_span){first, firth_offset(p->code, last, 1)};
}

firth_span firth_span_over(const firth_part *part, firth_node *const *positions, isl_set *context) {
    firth_code *c = part->code;
    firth_poly *p = part->poly;
    firth_variable *any = firth_new_variable(c, "position", FIRTH_INDEX, FIRTH_I64);
    firth_node *value = firth_value_of(c, any);
    isl_set *values = isl_set_empty(isl_space_params_alloc(p->isl, 0));
    for (int i = 0; i < part->pieces.count; i++) {
        const firth_piece *piece = &part->pieces.items[i];
        firth_vocabulary v = firth_vocabulary_of(part, piece);
        isl_set *own = firth_between(p, &v, value, positions[i], firth_offset(c, value, 1));
        own = isl_set_intersect(own, firth_bound_domain(part, piece));
        values = isl_set_union(values, firth_for_some(p, own, firth_open_indices(part, piece)));
    }
    return firth_span_of(p, firth_keep_set(p, values), (firth_variables){&any, 1, 1}, value,
                         context);
}

static firth_span in_tiles(firth_code *c, const firth_tiles *tiles, int axis) {
    firth_node *size = firth_index(c, tiles->sizes[axis]);
    return (firth_span){firth_divide_down(c, tiles->spans[axis].begin, size),
                        firth_divide_up(c, tiles->spans[axis].end, size)};
}

/* Returns the number of the tile along the other axis. */
static firth_node *add_waves(firth_code *c, firth_tiles *tiles, firth_span own, firth_span other,
                             firth_block *block) {
    firth_step *waves = firth_add_for(c, block, "wave", firth_plus(c, own.begin, other.begin),
                                      firth_offset(c, firth_plus(c, own.end, other.end), -1));
    firth_node *wave = firth_value_of(c, waves->variable), *next = firth_offset(c, wave, 1);
    tiles->shared = firth_add_for(c, &waves->body, "tile",
                                  firth_greatest(c, own.begin, firth_minus(c, next, other.end)),
                                  firth_least(c, own.end, firth_minus(c, next, other.begin)));
    tiles->inside = &tiles->shared->body;
    return firth_hold(c, tiles->inside, "other_tile",
                      firth_minus(c, wave, firth_value_of(c, tiles->shared->variable)));
}

void firth_add_tile_loops(const firth_part *part, firth_tiles *tiles, firth_block *block) {
    firth_code *c = part->code;
    int axis = tiles->is_parallel[1];
    firth_span own = in_tiles(c, tiles, axis), other = in_tiles(c, tiles, !axis);
    firth_node *numbers[2],
        *work = firth_index(c, (int64_t)tiles->sizes[0] * tiles->sizes[1] * WORK_OF_A_POSITION);
    if (tiles->is_parallel[axis]) {
        tiles->shared = firth_add_for(c, block, "tile", own.begin, own.end);
        firth_step *inner = firth_add_for(c, &tiles->shared->body, "tile", other.begin, other.end);
        tiles->inside = &inner->body;
        numbers[!axis] = firth_value_of(c, inner->variable);
    } else {
        numbers[!axis] = add_waves(c, tiles, own, other, block);
    }
    firth_step *shared = tiles->shared;
    numbers[axis] = firth_value_of(c, shared->variable);
    for (int i = 0; i < 2; i++)
        tiles->corner[i] = firth_scale(c, numbers[i], tiles->sizes[i]);
    shared->value = firth_convert(c->pool, FIRTH_F64,
                                  firth_times(c, work, firth_minus(c, shared->end, shared->begin)));
    shared->style = (firth_style){
        .is_independent = true, .threads = !part->in_threads, .is_uneven = true, .copies = 1};
    shared->location = firth_loop_at(part, firth_first_open(part))->location;
}
