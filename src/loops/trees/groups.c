#include "loops/trees/groups.h"

#include "poly/bounds.h"

typedef struct named_loop {
    const char *name;
    const firth_steered *kernel; /* once it has been tried alone */
} named_loop;

const firth_map *firth_name_loops(firth_code *c, firth_block block, const firth_steered *outer,
                                  const firth_statement *statement) {
    if (!c->steering || (statement && !outer)) return NULL;
    firth_map *names = FIRTH_NEW(c->arena, firth_map);
    names->arena = c->arena;
    firth_block all = firth_all_steps(c, block);
    int count = 0;
    FIRTH_EACH (step, all) {
        if ((*step)->kind != FIRTH_STEP_FOR) continue;
        named_loop *loop = FIRTH_NEW(c->arena, named_loop);
        loop->name = statement ? firth_format(c->arena, "%s/S%d.%d", outer->topic.title.kernel,
                                              statement->order, ++count)
                               : firth_name_kernel(c, *step, "loop");
        firth_put(names, *step, loop);
    }
    return names;
}

static bool holds_entry(firth_code *c, const firth_map *names, firth_block source) {
    firth_block all = firth_all_steps(c, source);
    FIRTH_EACH (step, all) {
        const named_loop *loop = firth_get(names, *step);
        if (loop && firth_entry_of(c->steering, (*step)->location, loop->name)) return true;
    }
    return false;
}

static bool is_inside_listed(const firth_map *names, const firth_scope *scope) {
    for (; scope; scope = scope->outer) {
        const named_loop *loop = firth_get(names, scope->step);
        if (loop && loop->kernel && loop->kernel->topic.tree) return true;
    }
    return false;
}

firth_steered_group firth_begin_group(firth_code *c, const firth_map *names,
                                      const firth_scope *scope, firth_block source) {
    firth_steered_group g = {.code = c};
    named_loop *first = names ? firth_get(names, source.items[0]) : NULL;
    if (!first) return g;
    int more = -1;
    FIRTH_EACH (step, source)
        more += (*step)->kind == FIRTH_STEP_FOR;
    g.outer = c->steering->current;
    g.kernel = firth_open_kernel(
        c, more ? firth_format(c->arena, "%s+%d", first->name, more) : first->name, source);
    g.is_listed_anyway = !more && !is_inside_listed(names, scope);
    g.gives_way = !g.kernel->entry && holds_entry(c, names, source);
    if (!more) first->kernel = g.kernel;
    return g;
}

void firth_mark_group(firth_steered_group *g) {
    g->notes = g->code->notes.count;
    if (g->kernel) g->questions = g->kernel->topic.questions.count;
}

static const firth_yaml *tree_of(const firth_steered *kernel) {
    return kernel->entry ? kernel->entry->tree : NULL;
}

static bool has_loops(const firth_part *whole) {
    FIRTH_EACH (piece, whole->pieces)
        if (piece->statement->depth) return true;
    return false;
}

/* Forgets what Firth's own tree did. */
static firth_tree *follow_entry(firth_steered_group *g, const firth_part *whole) {
    firth_error error;
    g->code->notes.count = g->notes;
    g->kernel->topic.questions.count = g->questions;
    *whole->is_reordered = false;
    g->text = tree_of(g->kernel);
    firth_note_change(g->code->steering, g->kernel);
    if (firth_read_tree(&g->notation, whole, g->text, NULL, &g->given, &error) == FIRTH_OK)
        return g->given.tree;
    g->kernel->is_misfit = !g->given.fits;
    firth_refuse_entry(g->code->steering, g->kernel, &error);
    return NULL;
}

firth_tree *firth_steer_group(firth_steered_group *g, const firth_part *whole, firth_tree *own) {
    if (!firth_wants_tree(g->code->steering, g->kernel) || !has_loops(whole)) return own;
    const firth_yaml *wanted = tree_of(g->kernel);
    bool has_failed = firth_poly_failed(whole->poly);
    if (!wanted && !own && (has_failed || !g->is_listed_anyway)) return NULL;
    firth_poly_restart(whole->poly);
    g->notation = firth_notation_of(whole);
    g->text = firth_write_tree(&g->notation, whole, own);
    if (wanted && !firth_is_own_tree(&g->notation, g->text, wanted)) return follow_entry(g, whole);
    if (own) return own;
    g->kernel->is_followed = true;
    firth_describe_kernel(&g->notation, whole, g->text,
                          "Firth leaves these loops as they are written.", &g->kernel->topic);
    return NULL;
}

static firth_status require_assumptions(const firth_given_tree *given, firth_guards *guards,
                                        const firth_scope *scope, firth_error *error) {
    FIRTH_EACH (test, given->limits)
        firth_require(guards, *test);
    if (isl_set_plain_is_universe(given->assumed) == isl_bool_true) return FIRTH_OK;
    firth_node *test =
        firth_never(guards->poly, scope, isl_set_complement(isl_set_copy(given->assumed)));
    if (firth_is_constant(test, false) || firth_poly_failed(guards->poly))
        return firth_fail(error, given->context_location, FIRTH_BAD_INPUT,
                          "this context cannot be tested on entry");
    firth_require(guards, test);
    return FIRTH_OK;
}

bool firth_generate_group(firth_steered_group *g, const firth_part *whole, const firth_tree *tree,
                          firth_guards *guards, const firth_scope *scope, firth_block *loops) {
    firth_error error;
    firth_poly_restart(whole->poly);
    if (!g->given.tree) {
        *loops = firth_generate(whole->poly, tree, NULL);
    } else if (require_assumptions(&g->given, guards, scope, &error) != FIRTH_OK ||
               firth_generate_given(whole, &g->given, loops, &error) != FIRTH_OK) {
        firth_refuse_entry(g->code->steering, g->kernel, &error);
        return false;
    }
    if (firth_poly_failed(whole->poly)) return false;
    if (g->kernel) g->kernel->is_taken = g->kernel->is_followed = true;
    if (g->text) firth_describe_kernel(&g->notation, whole, g->text, NULL, &g->kernel->topic);
    return true;
}

void firth_end_group(firth_steered_group *g, const char *obstacle) {
    if (!g->kernel) return;
    firth_steering *s = g->code->steering;
    s->current = g->outer;
    if (!tree_of(g->kernel) || g->kernel->is_followed || g->kernel->is_refused) return;
    firth_error error;
    firth_describe(&error, tree_of(g->kernel)->location, "this kernel can have no tree, since %s",
                   obstacle ? obstacle : "Firth has no model of its loops");
    firth_refuse_entry(s, g->kernel, &error);
}
