/* Following marks: those that hand a subtree to one of Firth's engines, and those above a band. */
#include "loops/trees/reading.h"

#include <string.h>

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
    FIRTH_TRY(firth_follow(r, at, firth_child_of(node), &below));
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

firth_status firth_follow_marks(firth_reading *r, firth_branch at, const firth_yaml *node,
                                firth_tree **tree) {
    firth_arena *arena = r->code->arena;
    firth_strings engines = firth_split(arena, "product,wavefront,map,auto");
    const firth_yaml *first = firth_yaml_field(node, "mark");
    firth_marks marks = {0};
    for (const firth_yaml *mark; node && (mark = firth_yaml_field(node, "mark"));
         node = firth_child_of(node)) {
        FIRTH_TRY(firth_check_keys(arena, node, "mark,child", r->error));
        firth_strings words = firth_words_of(arena, mark->text);
        if (words.count && firth_has_string(engines, words.items[0])) {
            if (marks.count) break;
            return follow_engine(r, at, node, words, tree);
        }
        FIRTH_PUSH(arena, marks, mark);
    }
    if (node && firth_yaml_field(node, "schedule"))
        return firth_follow_band(r, at, node, marks, tree);
    return firth_read_style(r, first, 0, NULL);
}
