/* Following a user's tree, node by node. */
#include "loops/trees/reading.h"

#include <isl/space.h>

#include <string.h>

typedef FIRTH_LIST(const firth_yaml *) yamls;

static firth_status follow(firth_reading *r, firth_branch at, const firth_yaml *node,
                           firth_tree **tree);

static const firth_yaml *child_of(const firth_yaml *node) {
    return firth_yaml_field(node, "child");
}

static isl_set *instances_outside(const firth_piece *piece, __isl_take isl_set *set) {
    return isl_set_subtract(isl_set_copy(piece->domain), set);
}

/* Fails with an example unless the set is empty. */
static firth_status check_none(const firth_reading *r, const firth_yaml *node,
                               const firth_piece *piece, __isl_take isl_set *set,
                               const char *before, const char *after) {
    if (firth_set_is_empty(isl_set_copy(firth_keep_set(r->poly, set)))) return FIRTH_OK;
    return FIRTH_REFUSE_TREE(r, node, "%s %s (%s)%s", before,
                             firth_spell_example(r->n, piece->statement, isl_set_copy(set)),
                             firth_spell_place(r->n, piece->statement), after);
}

/* The instances in a set for each statement. */
static firth_part select_instances(const firth_part *part, isl_set *const *sets) {
    isl_set **domains = FIRTH_NEW_ARRAY(part->code->arena, isl_set *, part->pieces.count);
    for (int i = 0; i < part->pieces.count; i++)
        domains[i] = isl_set_copy(sets[part->pieces.items[i].statement->order]);
    return firth_select_instances(part, domains);
}

/* Two pointers may be equal only while each trip runs its statements in the source's order. */
static void note_reordering(const firth_part *part) {
    *part->is_reordered |= part->pieces.count > 1;
}

/* Leaves. */

static void make_plain(firth_code *c, firth_tree *tree, firth_variables parted) {
    firth_variables declared = {0};
    FIRTH_EACH (array, tree->declared)
        if (!firth_is_among(parted, *array)) FIRTH_PUSH(c->arena, declared, *array);
    tree->declared = declared;
    tree->style = (firth_style){0};
    tree->is_given = true;
    FIRTH_EACH (child, tree->children)
        make_plain(c, *child, parted);
}

static firth_tree *finish_as_written(const firth_branch *at) {
    firth_tree *tree = firth_schedule_as_written(&at->part);
    make_plain(at->part.code, tree, at->parted);
    return tree;
}

/* Bands. */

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
    tree->loop = tree->is_counted ? loop_behind(r, &at->part, clock)
                                  : at->part.pieces.items[0].statement->loops[clock.depth];
    firth_variable *time = tree->loop->variable;
    if (tree->is_counted) {
        time = firth_new_variable(c, firth_format(c->arena, "%s_block", time->name), FIRTH_INDEX,
                                  FIRTH_I64);
        note_reordering(&at->part);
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

static firth_status read_band(firth_reading *r, const firth_branch *at, yamls marks, band *b) {
    firth_arena *arena = r->code->arena;
    FIRTH_TRY(
        firth_check_keys(arena, b->node, "schedule,permutable,coincident,options,child", r->error));
    FIRTH_TRY(firth_read_members(r->n, b->schedule, &b->members, r->error));
    int count = b->members.count;
    b->wishes = FIRTH_NEW_ARRAY(arena, firth_wish, count);
    b->trees = FIRTH_NEW_ARRAY(arena, firth_tree *, count);
    for (int i = 0; i < count; i++) {
        b->trees[i] = firth_new_tree(&at->part, FIRTH_BAND);
        b->trees[i]->is_given = true;
        FIRTH_EACH (piece, at->part.pieces) {
            isl_map *times = isl_map_copy(b->members.items[i][piece->statement->order]);
            FIRTH_TRY(check_none(r, b->schedule, piece,
                                 instances_outside(piece, isl_map_domain(times)),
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

static firth_status follow_band(firth_reading *r, firth_branch at, const firth_yaml *node,
                                yamls marks, firth_tree **tree) {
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
    FIRTH_TRY(follow(r, at, child_of(node), tree));
    for (int i = b.members.count - 1; i >= 0; i--) {
        FIRTH_PUSH(arena, b.trees[i]->children, *tree);
        *tree = b.trees[i];
        if (holds_threads(*tree)) (*tree)->style.copies = 1;
    }
    return FIRTH_OK;
}

/* Sequences and filters. */

static firth_status read_filter(firth_reading *r, const firth_yaml *node, isl_set ***sets) {
    FIRTH_TRY(firth_check_keys(r->code->arena, node, "filter,child", r->error));
    const firth_yaml *filter = firth_yaml_field(node, "filter");
    if (!filter)
        return FIRTH_REFUSE_TREE(r, node, "each child of a sequence or a set is a `filter`");
    return firth_read_instances(r->n, filter, sets, r->error);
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
        FIRTH_TRY(check_none(r, item, piece, twice, "an earlier filter also has",
                             ", which would run twice"));
    }
    return FIRTH_OK;
}

static firth_status follow_sequence(firth_reading *r, firth_branch at, const firth_yaml *list,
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
        if (child.pieces.items[0].statement->order <= latest) note_reordering(&at.part);
        latest = child.pieces.items[child.pieces.count - 1].statement->order;
    }
    FIRTH_EACH (piece, at.part.pieces) {
        isl_map *times = clock.maps[piece->statement->order];
        isl_set *lost = times ? instances_outside(piece, isl_map_domain(isl_map_copy(times)))
                              : isl_set_copy(piece->domain);
        FIRTH_TRY(check_none(r, list, piece, lost, "no filter has", ", which would not run"));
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
        FIRTH_TRY(follow(r, at, child_of(list->items.items[i]), &child));
        FIRTH_PUSH(arena, (*tree)->children, child);
    }
    return FIRTH_OK;
}

static firth_status check_filter(firth_reading *r, const firth_part *part, const firth_yaml *node) {
    isl_set **sets;
    FIRTH_TRY(read_filter(r, node, &sets));
    FIRTH_EACH (piece, part->pieces)
        FIRTH_TRY(check_none(r, firth_yaml_field(node, "filter"), piece,
                             instances_outside(piece, isl_set_copy(sets[piece->statement->order])),
                             "this filter drops", ", which must run"));
    return FIRTH_OK;
}

/* Contexts and guards. */

/* Gives it as a set of parameters, among which are the times of the bands above. */
static firth_status read_condition(firth_reading *r, const firth_branch *at, const firth_yaml *text,
                                   isl_set **condition, bool *has_times) {
    firth_sets sets;
    FIRTH_TRY(firth_read_sets(r->n, text, &sets, r->error));
    if (!sets.count) return FIRTH_REFUSE_TREE(r, text, "this %s never holds", text->key);
    isl_set *set = sets.items[0];
    int count = isl_set_dim(set, isl_dim_set);
    if (sets.count > 1 || (count && count != at->times.count))
        return FIRTH_REFUSE_TREE(r, text,
                                 "a %s is one set of the parameters, or of the %d members above it",
                                 text->key, at->times.count);
    *has_times = count && isl_set_involves_dims(set, isl_dim_set, 0, (unsigned)count);
    set = isl_set_copy(set);
    *condition = firth_keep_set(
        r->poly, *has_times ? isl_set_bind(isl_set_reset_tuple_id(isl_set_flatten(set)),
                                           firth_tuple(r->poly, at->times))
                            : isl_set_params(set));
    return FIRTH_OK;
}

static isl_set *instances_against(const firth_part *part, const firth_piece *piece,
                                  __isl_keep isl_set *condition) {
    return instances_outside(piece, firth_instances_where(part, piece, isl_set_copy(condition)));
}

static firth_status check_guard(firth_reading *r, const firth_branch *at, const firth_yaml *guard) {
    isl_set *condition;
    bool has_times;
    FIRTH_TRY(read_condition(r, at, guard, &condition, &has_times));
    FIRTH_EACH (piece, at->part.pieces)
        FIRTH_TRY(check_none(r, guard, piece, instances_against(&at->part, piece, condition),
                             "this guard would skip", "; to assume something, use a `context`"));
    return FIRTH_OK;
}

static firth_status assume(firth_reading *r, firth_branch *at, const firth_yaml *context) {
    firth_poly *p = r->poly;
    isl_set *condition;
    bool has_times;
    FIRTH_TRY(read_condition(r, at, context, &condition, &has_times));
    isl_set *assumed = has_times ? firth_everywhere(p) : isl_set_copy(condition);
    for (int i = 0; has_times && i < at->part.pieces.count; i++) {
        isl_set *against = instances_against(&at->part, &at->part.pieces.items[i], condition);
        assumed = isl_set_subtract(assumed, firth_for_some(p, isl_set_params(against), at->times));
    }
    assumed = isl_set_coalesce(isl_set_intersect(assumed, isl_set_copy(r->given->assumed)));
    r->given->assumed = firth_keep_set(p, assumed);
    r->given->context_location = context->location;
    isl_set **domains = FIRTH_NEW_ARRAY(r->code->arena, isl_set *, at->part.pieces.count);
    for (int i = 0; i < at->part.pieces.count; i++)
        domains[i] = isl_set_intersect_params(isl_set_copy(at->part.pieces.items[i].domain),
                                              isl_set_copy(assumed));
    at->part = firth_select_instances(&at->part, domains);
    if (at->part.pieces.count) return FIRTH_OK;
    return FIRTH_REFUSE_TREE(r, context, "this context never holds when there is anything to run");
}

/* Engines. */

static bool is_same_order(const firth_tree *given, const firth_tree *written) {
    if (given->kind != written->kind || given->position != written->position ||
        given->statement != written->statement || given->engine ||
        given->children.count != written->children.count)
        return false;
    if (given->loops || given->loop_type || given->isolated) return false;
    for (int i = 0; i < given->children.count; i++)
        if (!is_same_order(given->children.items[i], written->children.items[i])) return false;
    return true;
}

static bool holds_engine(const firth_tree *tree, const char *engine) {
    FIRTH_EACH (child, tree->children)
        if (holds_engine(*child, engine)) return true;
    return tree->engine && strcmp(tree->engine, engine) == 0;
}

static firth_status start_engine(firth_reading *r, firth_branch at, const firth_yaml *mark,
                                 const char *engine, firth_tree **tree) {
    firth_part *part = &at.part;
    FIRTH_EACH (variable, at.parted)
        if (((1U << firth_private_depth(part, *variable)) - 1) & ~part->placed &&
            firth_mentions_in(r->code, firth_steps_of(part), *variable))
            return FIRTH_REFUSE_TREE(r, mark, "this mark needs whole trips that use `%s`",
                                     firth_printable(r->code->arena, (*variable)->name));
    part->in_tile |= r->box_mark || part->expanded.count;
    if (strcmp(engine, "auto") == 0) {
        if (at.is_jammed)
            return FIRTH_REFUSE_TREE(r, mark, "`auto` cannot be inside a jammed loop");
        *tree = firth_schedule(part);
        return FIRTH_OK;
    }
    if (r->box_mark) {
        *tree = firth_new_tree(part, FIRTH_LEAF);
        (*tree)->engine = r->box_mark;
        if (!at.is_cut && strcmp(engine, r->box_mark) == 0) return FIRTH_OK;
        return FIRTH_REFUSE_TREE(
            r, mark, "this kernel's mark is `%s`, and goes above all its loops", r->box_mark);
    }
    if (part->expanded.count)
        return FIRTH_REFUSE_TREE(r, mark, "this mark needs whole trips that use `%s`",
                                 firth_printable(r->code->arena, part->expanded.items[0]->name));
    if (part->in_vector || at.is_jammed)
        return FIRTH_REFUSE_TREE(r, mark, "`%s` cannot be inside a loop in lanes or jammed",
                                 engine);
    *tree = firth_first_open(part) < 0 ? NULL : firth_schedule_by_engine(part, engine);
    if (*tree && holds_engine(*tree, engine)) return FIRTH_OK;
    return FIRTH_REFUSE_TREE(r, mark, "what is below this mark is no %s that Firth can take",
                             engine);
}

static firth_status follow_engine(firth_reading *r, firth_branch at, const firth_yaml *node,
                                  firth_strings words, firth_tree **tree) {
    firth_arena *arena = r->code->arena;
    const firth_yaml *mark = firth_yaml_field(node, "mark");
    firth_setting_list choices = {0};
    for (int i = 1; i < words.count; i++) {
        const char *word = words.items[i];
        int length = (int)strcspn(word, "=");
        FIRTH_TRY(firth_add_setting(arena, &choices, firth_format(arena, "%.*s", length, word),
                                    word + length + (word[length] == '='), mark->location,
                                    r->error));
    }
    firth_tree *below;
    FIRTH_TRY(follow(r, at, child_of(node), &below));
    if (!is_same_order(below, firth_schedule_as_written(&at.part)))
        return FIRTH_REFUSE_TREE(
            r, mark,
            "`%s` lays out the loops below it, so they must stay in the source's "
            "order, without marks or options; remove the mark to schedule them",
            words.items[0]);
    bool takes_box = r->box_mark && strcmp(words.items[0], "auto") != 0;
    if (takes_box) r->given->box_choices = choices;
    firth_begin_marks(r->code->steering, takes_box ? (firth_setting_list){0} : choices);
    firth_status status = start_engine(r, at, mark, words.items[0], tree);
    return firth_end_marks(r->code->steering, status, r->error);
}

static firth_status follow_marks(firth_reading *r, firth_branch at, const firth_yaml *node,
                                 firth_tree **tree) {
    firth_arena *arena = r->code->arena;
    firth_strings engines = firth_split(arena, "product,wavefront,map,auto");
    const firth_yaml *first = firth_yaml_field(node, "mark");
    yamls marks = {0};
    for (const firth_yaml *mark; node && (mark = firth_yaml_field(node, "mark"));
         node = child_of(node)) {
        FIRTH_TRY(firth_check_keys(arena, node, "mark,child", r->error));
        firth_strings words = firth_words_of(arena, mark->text);
        if (words.count && firth_has_string(engines, words.items[0])) {
            if (marks.count) break;
            return follow_engine(r, at, node, words, tree);
        }
        FIRTH_PUSH(arena, marks, mark);
    }
    if (node && firth_yaml_field(node, "schedule")) return follow_band(r, at, node, marks, tree);
    return firth_read_style(r, first, 0, NULL);
}

/* Any node. */

static bool is_leaf(const firth_yaml *node) {
    if (!node) return true;
    if (node->kind == FIRTH_YAML_TEXT) return !*node->text || strcmp(node->text, "leaf") == 0;
    return node->kind == FIRTH_YAML_MAPPING &&
           node->items.count == (firth_yaml_field(node, "leaf") != NULL);
}

static firth_status follow(firth_reading *r, firth_branch at, const firth_yaml *node,
                           firth_tree **tree) {
    firth_arena *arena = r->code->arena;
    if (firth_poly_failed(r->poly)) return FIRTH_BAD_INPUT;
    if (at.part.pieces.count) firth_place_implied(&at);
    if (!at.part.pieces.count || is_leaf(node)) {
        *tree = finish_as_written(&at);
        return FIRTH_OK;
    }
    r->latest = node->items.count ? node->items.items[0]->location : node->location;
    const firth_yaml *field;
    if ((field = firth_yaml_field(node, "extension")) ||
        (field = firth_yaml_field(node, "expansion")) ||
        (field = firth_yaml_field(node, "contraction")))
        return FIRTH_REFUSE_TREE(
            r, field,
            "`%s` adds instances or renames them, and a tree may only order those "
            "that the kernel has",
            field->key);
    if (firth_yaml_field(node, "mark")) return follow_marks(r, at, node, tree);
    if (firth_yaml_field(node, "schedule")) return follow_band(r, at, node, (yamls){0}, tree);
    if ((field = firth_yaml_field(node, "sequence")) || (field = firth_yaml_field(node, "set"))) {
        FIRTH_TRY(firth_check_keys(arena, node, field->key, r->error));
        return follow_sequence(r, at, field, tree);
    }
    if (firth_yaml_field(node, "filter")) {
        FIRTH_TRY(check_filter(r, &at.part, node));
    } else if ((field = firth_yaml_field(node, "context"))) {
        FIRTH_TRY(firth_check_keys(arena, node, "context,child", r->error));
        FIRTH_TRY(assume(r, &at, field));
    } else if ((field = firth_yaml_field(node, "guard"))) {
        FIRTH_TRY(firth_check_keys(arena, node, "guard,child", r->error));
        FIRTH_TRY(check_guard(r, &at, field));
    } else {
        FIRTH_TRY(firth_check_keys(arena, node, "schedule,sequence,set,filter,mark,context,guard",
                                   r->error));
    }
    return follow(r, at, child_of(node), tree);
}

static firth_status check_domain(const firth_reading *r, const firth_yaml *root) {
    FIRTH_TRY(firth_check_keys(r->code->arena, root, "domain,child", r->error));
    const firth_yaml *domain = firth_yaml_field(root, "domain");
    if (!domain) return FIRTH_REFUSE_TREE(r, root, "a tree starts with its `domain`");
    isl_set **sets;
    FIRTH_TRY(firth_read_instances(r->n, domain, &sets, r->error));
    FIRTH_EACH (each, r->n->nest->statements) {
        const firth_statement *s = *each;
        if (isl_set_plain_is_universe(sets[s->order]) == isl_bool_true ||
            isl_set_is_equal(sets[s->order], s->domain) == isl_bool_true)
            continue;
        firth_terms terms = {0};
        firth_add_set_term(r->n, &terms, s, isl_set_copy(s->domain));
        return FIRTH_REFUSE_TREE(
            r, domain, "this domain does not fit the loop, in which S%d (%s) is %s", s->order,
            firth_spell_place(r->n, s), firth_spell_union(r->n, terms, false));
    }
    return FIRTH_OK;
}

bool firth_is_own_tree(const firth_notation *n, const firth_yaml *own, const firth_yaml *text) {
    firth_error ignored;
    firth_reading r = {n, n->poly, n->code, .error = &ignored};
    return child_of(own) && firth_is_same_yaml(child_of(own), child_of(text)) &&
           check_domain(&r, text) == FIRTH_OK;
}

/* Bounds of counters multiply the sizes by the tree's numbers. */
static firth_nodes find_limits(const firth_notation *n, const firth_tree *tree) {
    const int64_t limit = (int64_t)1 << 40;
    firth_code *c = n->code;
    firth_nodes tests = {0};
    for (int i = 0; i < tree->children.count && !tree->is_counted && !tests.count; i++)
        tests = find_limits(n, tree->children.items[i]);
    for (int i = 0; tree->is_counted && i < n->parameters.count; i++) {
        firth_node *atom = n->parameters.items[i].atom;
        const firth_node *leaf = atom->op == FIRTH_CONVERT ? atom->inputs[0] : atom;
        if (leaf->op == FIRTH_LOAD && firth_type_size(leaf->type) == 8 &&
            !leaf->variable->is_size && firth_is_known_at_entry(c, atom))
            FIRTH_PUSH(c->arena, tests,
                       firth_both(c, firth_at_most(c, firth_index(c, -limit), atom),
                                  firth_at_most(c, atom, firth_index(c, limit))));
    }
    return tests;
}

firth_status firth_read_tree(const firth_notation *n, const firth_part *whole,
                             const firth_yaml *text, const char *box_mark, firth_given_tree *given,
                             firth_error *error) {
    firth_poly *p = whole->poly;
    firth_poly_restart(p);
    *given = (firth_given_tree){.assumed = firth_keep_set(p, firth_everywhere(p)),
                                .location = text->location};
    firth_reading r = {n, p, whole->code, box_mark, given, text->location, error};
    firth_branch root = {*whole, .copies = 1};
    given->declared = FIRTH_NEW(r.code->arena, firth_variables);
    FIRTH_PUSH(r.code->arena, root.declarations, given->declared);
    firth_status status = check_domain(&r, text);
    given->fits = status == FIRTH_OK;
    if (status == FIRTH_OK) status = follow(&r, root, child_of(text), &given->tree);
    if (firth_poly_failed(p))
        return firth_fail(error, r.latest, FIRTH_BAD_INPUT, "checking this is too %s for isl",
                          isl_ctx_last_error(p->isl) == isl_error_quota ? "costly" : "hard");
    if (status == FIRTH_OK) given->limits = find_limits(n, given->tree);
    return status;
}
