/* Following a band, member by member. */
#include "loops/trees/reading.h"

#include <string.h>

typedef struct band {
    const firth_yaml *node, *schedule;
    firth_members members;
    firth_wish *wishes;
    firth_tree **trees;
} band;

static bool is_index(const firth_part *part, isl_map *const *maps, int depth) {
    FIRTH_EACH (piece, part->pieces) {
        isl_map *times = firth_keep_map(
            part->poly, isl_map_intersect_domain(isl_map_copy(maps[piece->statement->order]),
                                                 isl_set_copy(piece->domain)));
        isl_map *equal = firth_keep_map(
            part->poly, isl_map_equate(isl_map_copy(times), isl_dim_in, depth, isl_dim_out, 0));
        if (isl_map_is_subset(times, equal) != isl_bool_true) return false;
    }
    return true;
}

static firth_clock clock_of(const firth_part *part, isl_map **maps) {
    for (int depth = 0; depth < firth_common_depth(part); depth++)
        if (firth_is_open(part, part->pieces.items, depth) && is_index(part, maps, depth))
            return (firth_clock){depth, maps, false};
    return (firth_clock){-1, maps, false};
}

/* The source's loop that a counter is named after: the innermost that moves it. */
static const firth_step *loop_behind(const firth_reading *r, const firth_part *part,
                                     firth_clock clock) {
    FIRTH_EACH (piece, part->pieces)
        for (int depth = piece->statement->depth - 1; depth >= 0; depth--)
            if (isl_map_involves_dims(clock.maps[piece->statement->order], isl_dim_in,
                                      (unsigned)depth, 1) == isl_bool_true)
                return piece->statement->loops[depth];
    const firth_statement *const *first =
        (const firth_statement *const *)r->n->nest->statements.items;
    while (!(*first)->depth)
        first++;
    return (*first)->loops[0];
}

static firth_part inside_counter(const firth_part *part, firth_clock clock,
                                 firth_variable *counter) {
    isl_set **domains = FIRTH_NEW_ARRAY(part->code->arena, isl_set *, part->pieces.count);
    for (int i = 0; i < part->pieces.count; i++)
        domains[i] =
            isl_map_bind_range(isl_map_copy(clock.maps[part->pieces.items[i].statement->order]),
                               firth_tuple(part->poly, (firth_variables){&counter, 1, 1}));
    return firth_select_instances(part, domains);
}

/* Fills in the member's tree, and moves the branch inside it. */
static firth_status place_member(firth_reading *r, firth_branch *at, const band *b, int member) {
    firth_code *c = r->code;
    firth_tree *tree = b->trees[member];
    firth_wish wish = b->wishes[member];
    firth_place_implied(at);
    firth_clock clock = clock_of(&at->part, b->members.items[member]);
    clock.is_styled = wish.threads || wish.vector || wish.jam || wish.coincident;
    if (clock.depth < 0 && at->counters++ == FIRTH_MOST_COUNTERS)
        return FIRTH_REFUSE_TREE(r, b->schedule,
                                 "too many members are not plain indices; the most is %d",
                                 FIRTH_MOST_COUNTERS);
    firth_variables own = {0};
    FIRTH_TRY(
        firth_check_signs(r, &at->part, clock, FIRTH_FORWARD, b->schedule, "this band breaks"));
    FIRTH_TRY(firth_check_private(r, at, clock, b->schedule, &own));
    FIRTH_TRY(firth_grant_wish(r, at, clock, own, wish, &tree->style));
    FIRTH_EACH (variable, own)
        if ((*variable)->rank) FIRTH_PUSH(c->arena, tree->declared, *variable);
    tree->is_counted = clock.depth < 0;
    tree->loop =
        tree->is_counted ? loop_behind(r, &at->part, clock) : firth_loop_at(&at->part, clock.depth);
    firth_variable *time = tree->loop->variable;
    if (tree->is_counted) {
        time = firth_new_variable(c, firth_format(c->arena, "%s_block", time->name), FIRTH_INDEX,
                                  FIRTH_I64);
        firth_note_reordering(&at->part);
    }
    tree->position = firth_value_of(c, time);
    at->part = tree->is_counted ? inside_counter(&at->part, clock, time)
                                : firth_inside(&at->part, clock.depth);
    at->times.capacity = at->times.count;
    FIRTH_PUSH(c->arena, at->times, time);
    if (at->times.count == 1) at->declarations.count = 0;
    at->declarations.capacity = at->declarations.count;
    FIRTH_PUSH(c->arena, at->declarations, &tree->declared);
    at->is_cut = true;
    at->is_jammed |= wish.copies > 1 && !wish.vector;
    at->copies *= wish.copies ? wish.copies : 1;
    at->part.in_threads |= wish.threads || at->is_jammed;
    at->part.in_vector |= wish.vector != NULL;
    return FIRTH_OK;
}

static firth_status read_flag(const firth_reading *r, const firth_yaml *flag, bool *is_set) {
    *is_set = strcmp(flag->text, "1") == 0;
    return *is_set || strcmp(flag->text, "0") == 0
               ? FIRTH_OK
               : FIRTH_REFUSE_TREE(r, flag, "this must be 0 or 1");
}

static firth_status read_coincident(const firth_reading *r, const band *b) {
    const firth_yaml *list = firth_yaml_field(b->node, "coincident");
    if (!list) return FIRTH_OK;
    if (list->kind != FIRTH_YAML_LIST || list->items.count != b->members.count)
        return FIRTH_REFUSE_TREE(r, list,
                                 "`coincident` takes a list with a 0 or 1 for each of %d members",
                                 b->members.count);
    for (int i = 0; i < b->members.count; i++) {
        bool is_set;
        FIRTH_TRY(read_flag(r, list->items.items[i], &is_set));
        b->wishes[i].coincident = is_set ? list : NULL;
    }
    return FIRTH_OK;
}

/* Any member could then go first. */
static firth_status check_permutable(const firth_reading *r, const firth_branch *at,
                                     const band *b) {
    const firth_yaml *flag = firth_yaml_field(b->node, "permutable");
    bool is_set = false;
    if (flag) FIRTH_TRY(read_flag(r, flag, &is_set));
    for (int i = 1; is_set && i < b->members.count; i++) {
        firth_clock clock = clock_of(&at->part, b->members.items[i]);
        firth_branch trial = *at;
        trial.declarations.count = 0;
        FIRTH_TRY(firth_check_signs(r, &at->part, clock, FIRTH_FORWARD, flag,
                                    "this band is not permutable, because of"));
        FIRTH_TRY(firth_check_private(r, &trial, clock, flag, &(firth_variables){0}));
    }
    return FIRTH_OK;
}

static firth_status read_band(firth_reading *r, const firth_branch *at, firth_marks marks,
                              band *b) {
    firth_arena *arena = r->code->arena;
    FIRTH_TRY(
        firth_check_keys(arena, b->node, "schedule,permutable,coincident,options,child", r->error));
    FIRTH_TRY(firth_read_members(r, b->schedule, &b->members));
    int count = b->members.count;
    b->wishes = FIRTH_NEW_ARRAY(arena, firth_wish, count);
    b->trees = FIRTH_NEW_ARRAY(arena, firth_tree *, count);
    for (int i = 0; i < count; i++) {
        b->trees[i] = firth_new_tree(&at->part, FIRTH_BAND);
        b->trees[i]->is_given = true;
        FIRTH_EACH (piece, at->part.pieces) {
            isl_map *times = isl_map_copy(b->members.items[i][piece->statement->order]);
            FIRTH_TRY(firth_check_none(r, b->schedule, piece,
                                       firth_instances_outside(piece, isl_map_domain(times)),
                                       "this band gives no whole position to", ""));
        }
    }
    FIRTH_EACH (mark, marks)
        FIRTH_TRY(firth_read_style(r, *mark, count, b->wishes));
    FIRTH_TRY(read_coincident(r, b));
    const firth_yaml *options = firth_yaml_field(b->node, "options");
    if (options) FIRTH_TRY(firth_read_options(r, options, at->times.count, count, b->trees));
    return check_permutable(r, at, b);
}

static bool holds_threads(const firth_tree *tree) {
    FIRTH_EACH (child, tree->children)
        if ((*child)->style.threads || holds_threads(*child)) return true;
    return false;
}

firth_status firth_follow_band(firth_reading *r, firth_branch at, const firth_yaml *node,
                               firth_marks marks, firth_tree **tree) {
    firth_arena *arena = r->code->arena;
    band b = {.node = node, .schedule = firth_yaml_field(node, "schedule")};
    FIRTH_TRY(read_band(r, &at, marks, &b));
    for (int i = 0; i < b.members.count; i++) {
        firth_wish wish = b.wishes[i];
        const firth_yaml *mark = wish.threads ? wish.threads : wish.vector ? wish.vector : wish.jam;
        if (mark && b.trees[i]->loop_type == isl_ast_loop_unroll)
            return FIRTH_REFUSE_TREE(r, mark,
                                     "this loop is unrolled, which leaves nothing for the mark");
        FIRTH_TRY(place_member(r, &at, &b, i));
        if (firth_poly_failed(r->poly)) return FIRTH_BAD_INPUT;
        if (!mark) continue;
        b.trees[i]->loops = FIRTH_NEW(arena, firth_block);
        FIRTH_PUSH(arena, r->given->marked, (firth_marked){wish, b.trees[i]->loops});
    }
    FIRTH_TRY(firth_follow(r, at, firth_child_of(node), tree));
    for (int i = b.members.count - 1; i >= 0; i--) {
        FIRTH_PUSH(arena, b.trees[i]->children, *tree);
        *tree = b.trees[i];
        if (holds_threads(*tree)) (*tree)->style.copies = 1;
    }
    return FIRTH_OK;
}
