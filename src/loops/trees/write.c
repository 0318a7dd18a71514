/* A tree in isl's YAML. An engine's leaf becomes a mark above its loops in the source's order. */
#include "loops/trees/trees.h"

#include "loops/cost.h"

#include <string.h>

enum { MOST_LINES = 8, LONGEST_LINE = 200 };

typedef struct writer {
    const firth_notation *n;
    firth_arena *arena;
    firth_nodes positions; /* of the bands above */
    bool is_plain;         /* isl does not write these loops, so they take no options */
} writer;

static bool is_empty(const firth_tree *tree) {
    return !tree->part.pieces.count;
}

static void write_node(writer w, const firth_tree *tree, firth_yaml *node);

static void write_child(writer w, const firth_tree *tree, firth_yaml *parent) {
    firth_yaml *child = firth_add_yaml(w.arena, NULL, "child", FIRTH_YAML_MAPPING);
    write_node(w, tree, child);
    if (child->items.count) FIRTH_PUSH(w.arena, parent->items, child);
}

/* The positions of the piece's instances in the bands above, and in these two. */
static isl_set *points_of(writer w, const firth_tree *outer, const firth_tree *inner,
                          const firth_piece *piece) {
    isl_map *all = isl_map_from_domain(isl_set_copy(piece->domain));
    for (int i = 0; i < w.positions.count + 2; i++) {
        firth_node *position = i < w.positions.count    ? w.positions.items[i]
                               : i == w.positions.count ? outer->position
                                                        : inner->position;
        all = isl_map_flat_range_product(
            all, firth_position_map(&inner->part, piece->statement, position));
    }
    return isl_map_range(all);
}

static const char *spell_options(writer w, const firth_tree *band) {
    firth_terms terms = {0};
    FIRTH_PUSH(w.arena, terms.terms,
               firth_loop_type(band) == isl_ast_loop_separate ? "separate[0]" : "atomic[0]");
    const firth_tree *inner = band->children.items[0];
    isl_set *points = NULL;
    for (int i = 0; inner->tile && i < inner->part.pieces.count; i++) {
        isl_set *own = points_of(w, band, inner, &inner->part.pieces.items[i]);
        points = i ? isl_set_union(points, own) : own;
    }
    if (inner->tile) firth_add_set_term(w.n, &terms, NULL, firth_full_tiles(points, inner->tile));
    return firth_spell_union(w.n, terms, false);
}

static const char *spell_style(firth_arena *arena, const firth_style *style) {
    firth_strings words = {0};
    if (style->threads) FIRTH_PUSH(arena, words, "threads");
    if (style->vector) FIRTH_PUSH(arena, words, style->strips ? "strips" : "vector");
    if (style->copies) FIRTH_PUSH(arena, words, firth_format(arena, "jam=%d", style->copies));
    return words.count ? firth_join(arena, words) : NULL;
}

static void write_band(writer w, const firth_tree *band, firth_yaml *node) {
    const char *mark = spell_style(w.arena, &band->style);
    if (mark) {
        firth_add_yaml_text(w.arena, node, "mark", mark);
        node = firth_add_yaml(w.arena, node, "child", FIRTH_YAML_MAPPING);
    }
    firth_terms terms = {0};
    FIRTH_EACH (piece, band->part.pieces)
        firth_add_function_term(w.n, &terms, piece->statement,
                                firth_position_map(&band->part, piece->statement, band->position));
    firth_add_yaml_text(w.arena, node, "schedule", firth_spell_union(w.n, terms, true));
    if (band->style.is_independent && !band->style.reduces)
        firth_add_yaml_text(w.arena, firth_add_yaml(w.arena, node, "coincident", FIRTH_YAML_LIST),
                            NULL, "1");
    if (!w.is_plain) firth_add_yaml_text(w.arena, node, "options", spell_options(w, band));
    w.positions.capacity = w.positions.count;
    FIRTH_PUSH(w.arena, w.positions, band->position);
    write_child(w, band->children.items[0], node);
}

static void write_sequence(writer w, const firth_tree *sequence, firth_yaml *node) {
    firth_yaml *list = firth_add_yaml(w.arena, node, "sequence", FIRTH_YAML_LIST);
    FIRTH_EACH (child, sequence->children) {
        if (is_empty(*child)) continue;
        firth_terms terms = {0};
        FIRTH_EACH (piece, (*child)->part.pieces) {
            isl_set *all = firth_piece_of(&sequence->part, piece->statement)->domain;
            firth_add_set_term(w.n, &terms, piece->statement,
                               isl_set_gist(isl_set_copy(piece->domain), isl_set_copy(all)));
        }
        firth_yaml *item = firth_add_yaml(w.arena, list, NULL, FIRTH_YAML_MAPPING);
        firth_add_yaml_text(w.arena, item, "filter", firth_spell_union(w.n, terms, false));
        write_child(w, *child, item);
    }
}

static void write_node(writer w, const firth_tree *tree, firth_yaml *node) {
    if (is_empty(tree)) return;
    if (tree->kind == FIRTH_BAND) write_band(w, tree, node);
    if (tree->kind == FIRTH_SEQUENCE) write_sequence(w, tree, node);
    if (tree->kind != FIRTH_LEAF || !tree->engine) return;
    firth_add_yaml_text(w.arena, node, "mark", tree->engine);
    w.is_plain = true;
    write_child(w, firth_schedule_as_written(&tree->part), node);
}

static const char *spell_domain(const firth_notation *n, const firth_part *whole) {
    firth_terms terms = {0};
    FIRTH_EACH (piece, whole->pieces)
        firth_add_set_term(n, &terms, piece->statement, isl_set_copy(piece->domain));
    return firth_spell_union(n, terms, false);
}

const firth_yaml *firth_write_tree(const firth_notation *n, const firth_part *whole,
                                   const firth_tree *tree) {
    writer w = {n, n->code->arena, .is_plain = !tree};
    firth_yaml *root = firth_add_yaml(w.arena, NULL, NULL, FIRTH_YAML_MAPPING);
    firth_add_yaml_text(w.arena, root, "domain", spell_domain(n, whole));
    write_child(w, tree ? tree : firth_schedule_as_written(whole), root);
    return root;
}

/* Comments. */

static void rename_to(firth_rewriter *r, const firth_variable *variable, const char *name) {
    if (firth_get(&r->renamed, variable)) return;
    firth_variable *named = firth_clone_variable(r->code, variable);
    named->name = name;
    firth_put(&r->renamed, variable, named);
}

/* Gives parameters and indices the names that the tree has for them, and tells namesakes apart.
 */
static firth_rewriter name_variables(const firth_notation *n, const firth_part *whole) {
    firth_code *c = n->code;
    firth_rewriter r = firth_new_rewriter(c);
    firth_strings taken = {0};
    FIRTH_EACH (parameter, n->parameters) {
        FIRTH_PUSH(c->arena, taken, parameter->name);
        if (firth_variable_of_atom(parameter->atom))
            rename_to(&r, firth_variable_of_atom(parameter->atom), parameter->name);
    }
    FIRTH_EACH (piece, whole->pieces)
        for (int i = 0; i < piece->statement->depth; i++) {
            FIRTH_PUSH(c->arena, taken, n->indices[piece->statement->order].items[i]);
            rename_to(&r, piece->statement->indices.items[i], taken.items[taken.count - 1]);
        }
    firth_variables named = firth_named_in(c, firth_steps_of(whole));
    FIRTH_EACH (each, named) {
        if (firth_get(&r.renamed, *each)) continue;
        if (firth_has_string(taken, (*each)->name))
            rename_to(&r, *each, firth_add_name(c->arena, &taken, (*each)->name));
        else
            FIRTH_PUSH(c->arena, taken, (*each)->name);
    }
    return r;
}

static void comment_on_step(firth_rewriter *names, firth_step *step, firth_text *out) {
    firth_code *c = names->code;
    firth_text text = {.arena = c->arena};
    c->steering->show_steps(&text, c, firth_rewrite_block(names, firth_single(c, step)));
    const char *at = firth_string(&text);
    for (int line = 0; *at && line < MOST_LINES; line++) {
        int length = (int)strcspn(at, "\n");
        firth_print(out, "#     ");
        for (int i = 0; i < length && i < LONGEST_LINE; i++)
            firth_append(out, at[i] >= ' ' && at[i] <= '~' ? &at[i] : "?", 1);
        firth_print(out, "%s\n", length > LONGEST_LINE ? " ..." : "");
        at += length + (at[length] == '\n');
    }
    if (*at) firth_print(out, "#     ...\n");
}

static void comment_on_parameter(firth_rewriter *names, firth_named_atom parameter,
                                 firth_text *out) {
    firth_code *c = names->code;
    if (firth_variable_of_atom(parameter.atom)) return;
    firth_node *target =
        firth_value_of(c, firth_new_variable(c, parameter.name, FIRTH_TEMPORARY, FIRTH_I64));
    firth_print(out, "# The parameter %s:\n", parameter.name);
    comment_on_step(names, firth_add_assign(c, &(firth_block){0}, target, parameter.atom), out);
}

void firth_describe_kernel(const firth_notation *n, const firth_part *whole, const firth_yaml *tree,
                           const char *remark, firth_topic *topic) {
    firth_code *c = n->code;
    const firth_survey *survey = c->steering->survey;
    if (!survey || !survey->wants_trees || topic->tree) return;
    firth_arena *arena = survey->arena;
    firth_text text = {.arena = arena};
    firth_rewriter names = name_variables(n, whole);
    if (remark) firth_print(&text, "# %s\n", remark);
    FIRTH_EACH (piece, whole->pieces) {
        const char *name = firth_spell_statement(n, piece->statement);
        FIRTH_PUSH(arena, topic->statements, firth_copy_string(arena, name));
        firth_print(&text, "# %s, %s:\n", name, firth_spell_place(n, piece->statement));
        comment_on_step(&names, piece->statement->step, &text);
    }
    FIRTH_EACH (parameter, n->parameters)
        comment_on_parameter(&names, *parameter, &text);
    firth_print_yaml(&text, tree);
    topic->tree = firth_string(&text);
    topic->domain = firth_copy_string(arena, spell_domain(n, whole));
    const firth_statement *first = whole->pieces.items[0].statement;
    for (int depth = 0; depth < firth_common_depth(whole); depth++)
        FIRTH_PUSH(
            arena, topic->loops,
            (firth_shared_loop){firth_copy_string(arena, n->indices[first->order].items[depth]),
                                firth_typical_trips(c, first->loops[depth]),
                                firth_carried_by(whole, depth) == FIRTH_NOTHING});
}

bool firth_wants_tree(const firth_steering *s, const firth_steered *kernel) {
    return kernel &&
           ((s->survey && s->survey->wants_trees) || (kernel->entry && kernel->entry->tree));
}
