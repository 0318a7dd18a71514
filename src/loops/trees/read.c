/* Following a user's tree, node by node. */
#include "loops/trees/reading.h"

#include <string.h>

isl_set *firth_instances_outside(const firth_piece *piece, __isl_take isl_set *set) {
    return isl_set_subtract(isl_set_copy(piece->domain), set);
}

firth_status firth_check_none(const firth_reading *r, const firth_yaml *node,
                              const firth_piece *piece, __isl_take isl_set *set, const char *before,
                              const char *after) {
    if (firth_set_is_empty(isl_set_copy(firth_keep_set(r->poly, set)))) return FIRTH_OK;
    return FIRTH_REFUSE_TREE(r, node, "%s %s (%s)%s", before,
                             firth_spell_example(r->n, piece->statement, isl_set_copy(set)),
                             firth_spell_place(r->n, piece->statement), after);
}

/* Two pointers may be equal only while each trip runs its statements in the source's order. */
void firth_note_reordering(const firth_part *part) {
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

/* Any node. */

static bool is_leaf(const firth_yaml *node) {
    if (!node) return true;
    if (node->kind == FIRTH_YAML_TEXT) return !*node->text || strcmp(node->text, "leaf") == 0;
    return node->kind == FIRTH_YAML_MAPPING &&
           node->items.count == (firth_yaml_field(node, "leaf") != NULL);
}

firth_status firth_follow(firth_reading *r, firth_branch at, const firth_yaml *node,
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
    if (firth_yaml_field(node, "mark")) return firth_follow_marks(r, at, node, tree);
    if (firth_yaml_field(node, "schedule"))
        return firth_follow_band(r, at, node, (firth_marks){0}, tree);
    if ((field = firth_yaml_field(node, "sequence")) || (field = firth_yaml_field(node, "set"))) {
        FIRTH_TRY(firth_check_keys(arena, node, field->key, r->error));
        return firth_follow_sequence(r, at, field, tree);
    }
    if (firth_yaml_field(node, "filter")) {
        FIRTH_TRY(firth_check_filter(r, &at.part, node));
    } else if ((field = firth_yaml_field(node, "context"))) {
        FIRTH_TRY(firth_check_keys(arena, node, "context,child", r->error));
        FIRTH_TRY(firth_assume_context(r, &at, field));
    } else if ((field = firth_yaml_field(node, "guard"))) {
        FIRTH_TRY(firth_check_keys(arena, node, "guard,child", r->error));
        FIRTH_TRY(firth_check_guard(r, &at, field));
    } else {
        FIRTH_TRY(firth_check_keys(arena, node, "schedule,sequence,set,filter,mark,context,guard",
                                   r->error));
    }
    return firth_follow(r, at, firth_child_of(node), tree);
}

static firth_status check_domain(const firth_reading *r, const firth_yaml *root) {
    FIRTH_TRY(firth_check_keys(r->code->arena, root, "domain,child", r->error));
    const firth_yaml *domain = firth_yaml_field(root, "domain");
    if (!domain) return FIRTH_REFUSE_TREE(r, root, "a tree starts with its `domain`");
    isl_set **sets;
    FIRTH_TRY(firth_read_instances(r, domain, &sets));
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
    return firth_child_of(own) && firth_is_same_yaml(firth_child_of(own), firth_child_of(text)) &&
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
        const firth_variable *size = firth_variable_of_atom(atom);
        if (size && firth_type_size(size->type) == 8 && !size->is_size &&
            firth_is_known_at_entry(c, atom))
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
    if (status == FIRTH_OK) status = firth_follow(&r, root, firth_child_of(text), &given->tree);
    firth_poly_heed_memory(p);
    if (firth_poly_failed(p))
        return firth_fail(error, r.latest, FIRTH_BAD_INPUT, "checking this is too %s for isl",
                          isl_ctx_last_error(p->isl) == isl_error_quota ? "costly" : "hard");
    if (status == FIRTH_OK) given->limits = find_limits(n, given->tree);
    return status;
}
