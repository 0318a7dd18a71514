/* Following sequences, sets and filters, which must together run each instance once. */
#include "loops/trees/reading.h"

#include <string.h>

/* The instances in a set for each statement. */
static firth_part select_instances(const firth_part *part, isl_set *const *sets) {
    isl_set **domains = FIRTH_NEW_ARRAY(part->code->arena, isl_set *, part->pieces.count);
    for (int i = 0; i < part->pieces.count; i++)
        domains[i] = isl_set_copy(sets[part->pieces.items[i].statement->order]);
    return firth_select_instances(part, domains);
}

static firth_status read_filter(firth_reading *r, const firth_yaml *node, isl_set ***sets) {
    FIRTH_TRY(firth_check_keys(r->code->arena, node, "filter,child", r->error));
    const firth_yaml *filter = firth_yaml_field(node, "filter");
    if (!filter)
        return FIRTH_REFUSE_TREE(r, node, "each child of a sequence or a set is a `filter`");
    return firth_read_instances(r, filter, sets);
}

/* An instance's time is the number of its child. */
static firth_status add_to_clock(firth_reading *r, const firth_yaml *item, const firth_part *child,
                                 int number, firth_clock clock) {
    FIRTH_EACH (piece, child->pieces) {
        isl_map **times = &clock.maps[piece->statement->order];
        isl_map *own = isl_map_from_domain(isl_set_copy(piece->domain));
        own = isl_map_fix_si(isl_map_add_dims(own, isl_dim_out, 1), isl_dim_out, 0, number);
        isl_map *earlier = *times;
        *times = firth_keep_map(r->poly, earlier ? isl_map_union(own, isl_map_copy(earlier)) : own);
        if (!earlier) continue;
        isl_set *twice =
            isl_set_intersect(isl_map_domain(isl_map_copy(earlier)), isl_set_copy(piece->domain));
        FIRTH_TRY(firth_check_none(r, item, piece, twice, "an earlier filter also has",
                                   ", which would run twice"));
    }
    return FIRTH_OK;
}

firth_status firth_follow_sequence(firth_reading *r, firth_branch at, const firth_yaml *list,
                                   firth_tree **tree) {
    firth_arena *arena = r->code->arena;
    if (list->kind != FIRTH_YAML_LIST)
        return FIRTH_REFUSE_TREE(r, list, "this takes a list of filters");
    firth_clock clock = {-1, FIRTH_NEW_ARRAY(arena, isl_map *, r->n->nest->statements.count),
                         false};
    firth_parts parts = {0};
    int latest = -1;
    FIRTH_EACH (item, list->items) {
        isl_set **sets;
        FIRTH_TRY(read_filter(r, *item, &sets));
        firth_part child = select_instances(&at.part, sets);
        FIRTH_TRY(add_to_clock(r, *item, &child, parts.count, clock));
        FIRTH_PUSH(arena, parts, child);
        if (!child.pieces.count) continue;
        if (child.pieces.items[0].statement->order <= latest) firth_note_reordering(&at.part);
        latest = child.pieces.items[child.pieces.count - 1].statement->order;
    }
    FIRTH_EACH (piece, at.part.pieces) {
        isl_map *times = clock.maps[piece->statement->order];
        isl_set *lost = times ? firth_instances_outside(piece, isl_map_domain(isl_map_copy(times)))
                              : isl_set_copy(piece->domain);
        FIRTH_TRY(firth_check_none(r, list, piece, lost, "no filter has", ", which would not run"));
    }
    bool is_set = strcmp(list->key, "set") == 0;
    FIRTH_TRY(firth_check_signs(r, &at.part, clock, is_set ? 0 : FIRTH_FORWARD, list,
                                is_set ? "a set's children may run in any order, which breaks"
                                       : "this sequence breaks"));
    FIRTH_TRY(firth_check_private(r, &at, clock, list, &(firth_variables){0}));
    *tree = firth_new_tree(&at.part, FIRTH_SEQUENCE);
    firth_part whole = at.part; /* in which scalars may just have been expanded */
    at.is_cut = true;
    for (int i = 0; i < parts.count; i++) {
        firth_tree *child;
        at.part = parts.items[i];
        at.part.expanded = whole.expanded;
        FIRTH_EACH (piece, at.part.pieces)
            piece->step = firth_piece_of(&whole, piece->statement)->step;
        FIRTH_TRY(firth_follow(r, at, firth_child_of(list->items.items[i]), &child));
        FIRTH_PUSH(arena, (*tree)->children, child);
    }
    return FIRTH_OK;
}

firth_status firth_check_filter(firth_reading *r, const firth_part *part, const firth_yaml *node) {
    isl_set **sets;
    FIRTH_TRY(read_filter(r, node, &sets));
    FIRTH_EACH (piece, part->pieces)
        FIRTH_TRY(firth_check_none(
            r, firth_yaml_field(node, "filter"), piece,
            firth_instances_outside(piece, isl_set_copy(sets[piece->statement->order])),
            "this filter drops", ", which must run"));
    return FIRTH_OK;
}
