/* Where each local variable may still be read, in one walk.
 *
 * The events of a function are numbered in order of execution. A read needs the value from the last
 * assignment that certainly runs before it, so the variable is live from that step to the read, and
 * on to the end of each loop that holds the read but not the assignment. A label breaks that
 * reasoning, and so does text that the preprocessor skipped, since a later compile may see it: the
 * variables that either touches are live everywhere. */
#include "front/c/openmp.h"

#include <limits.h>
#include <stdlib.h>

enum { MOST_FIELDS = 64 }; /* whose assignments a read looks past */

/* Code that runs from its start whenever any of it runs. */
typedef struct stretch {
    bool is_over;
} stretch;

typedef struct c_kill {
    struct c_kill *earlier;
    const stretch *within;
    const c_field *field; /* if only that is assigned */
    int step;
} kill;

typedef struct use {
    c_variable *variable;
    int from, to;
    const c_node *loop; /* that carries the value to the read, or NULL */
} use;

typedef struct walk {
    firth_arena *arena, *scratch;
    const c_definition *function;
    int step;
    stretch *stretch;
    const c_node *cases; /* the block of the innermost switch */
    c_nodes loops;
    c_variables in_scope, all;
    FIRTH_LIST(use) uses;
    FIRTH_LIST(int) labels;
} walk;

static void visit(walk *w, c_node *node);

static bool is_local(const walk *w, const c_node *node) {
    return node->op == C_VARIABLE && node->variable->function == w->function;
}

static bool is_own_field(const walk *w, const c_node *node) {
    return node->op == C_MEMBER && is_local(w, node->children[0]) &&
           node->children[0]->type->kind == C_STRUCT;
}

static const c_node *outermost_loop_after(walk *w, int step) {
    FIRTH_EACH (loop, w->loops)
        if ((*loop)->loop_step > step) return *loop;
    return NULL;
}

/* Of one field, or with NULL of the whole. */
static void note_field_read(walk *w, c_variable *variable, const c_field *field) {
    while (variable->kill && variable->kill->within->is_over)
        variable->kill = variable->kill->earlier;
    const kill *last = variable->kill;
    for (int i = 0; last && (last->within->is_over || (last->field && last->field != field)); i++)
        last = i < MOST_FIELDS ? last->earlier : NULL;
    int from = last ? last->step : variable->scope.first;
    variable->last_mention = ++w->step;
    FIRTH_PUSH(w->scratch, w->uses, (use){variable, from, w->step, outermost_loop_after(w, from)});
}

static void note_read(walk *w, c_variable *variable) {
    note_field_read(w, variable, NULL);
}

static void note_change(walk *w, c_variable *variable) {
    variable->last_mention = ++w->step;
    const c_node *loop = outermost_loop_after(w, variable->scope.first);
    if (!variable->first_set) variable->first_set = loop ? loop->loop_step : w->step;
    variable->is_reassigned = true;
}

static void note_kill(walk *w, c_variable *variable, const c_field *field) {
    kill added = {variable->kill, w->stretch, field, w->step};
    variable->kill = firth_duplicate(w->scratch, &added, 1, sizeof added);
}

static void note_escape(walk *w, c_variable *variable) {
    note_read(w, variable);
    note_change(w, variable);
    const c_node *loop = outermost_loop_after(w, variable->scope.first);
    if (!variable->escapes.first) {
        variable->escapes.first = w->step;
        variable->reached_from = loop ? loop->loop_step : w->step;
    }
    variable->escapes.last = w->step;
}

static c_node *without_members(c_node *node) {
    while (node->op == C_MEMBER)
        node = node->children[0];
    return node;
}

static void visit_address(walk *w, c_node *node) {
    c_node *root = without_members(node);
    if (is_local(w, root))
        note_escape(w, root->variable);
    else
        visit(w, root);
}

static void visit_maybe(walk *w, c_node *node) {
    stretch *outer = w->stretch;
    w->stretch = FIRTH_NEW(w->scratch, stretch);
    visit(w, node);
    w->stretch->is_over = true;
    w->stretch = outer;
}

static void visit_assignment(walk *w, c_node *node) {
    c_node *target = node->children[0], *root = without_members(target);
    visit(w, node->children[1]);
    if (node->op == C_UPDATE || !is_local(w, root)) visit(w, target);
    if (!is_local(w, root)) return;
    note_change(w, root->variable);
    if (root == target) note_kill(w, root->variable, NULL);
    if (is_own_field(w, target)) note_kill(w, root->variable, target->field);
}

static void declare(walk *w, c_variable *variable) {
    variable->scope = (c_steps){++w->step, INT_MAX};
    variable->last_mention = w->step;
    if (variable->is_parameter || variable->initialiser) variable->first_set = w->step;
    FIRTH_PUSH(w->scratch, w->in_scope, variable);
    FIRTH_PUSH(w->scratch, w->all, variable);
}

static void end_scope(walk *w, int count) {
    while (w->in_scope.count > count)
        w->in_scope.items[--w->in_scope.count]->scope.last = w->step;
}

static void visit_children(walk *w, c_node *node) {
    for (int i = 0; i < node->count; i++)
        visit(w, node->children[i]);
}

static void visit_block(walk *w, c_node *block) {
    int count = w->in_scope.count;
    for (int i = 0; i < block->count; i++) {
        c_node *statement = block->children[i];
        if (statement->op == C_CASE && block == w->cases) {
            w->stretch->is_over = true;
            w->stretch = FIRTH_NEW(w->scratch, stretch);
        } else if (statement->op == C_CASE || statement->op == C_LABEL) {
            FIRTH_PUSH(w->scratch, w->labels, ++w->step);
            statement->has_label = true;
        }
        visit(w, statement);
    }
    end_scope(w, count);
}

static void visit_loop(walk *w, c_node *loop) {
    int count = w->in_scope.count;
    c_node **parts = loop->children;
    if (loop->op == C_FOR) visit(w, parts[C_FOR_START]);
    loop->loop_step = ++w->step;
    FIRTH_PUSH(w->scratch, w->loops, loop);
    if (loop->op == C_FOR) {
        visit_maybe(w, parts[C_FOR_CONDITION]); /* a break leaves by way of the header */
        visit_maybe(w, parts[C_FOR_BODY]);
        visit_maybe(w, parts[C_FOR_STEP]);
    } else {
        visit_maybe(w, parts[0]);
        visit_maybe(w, parts[1]);
    }
    w->loops.count--;
    end_scope(w, count);
}

static void visit_branches(walk *w, c_node *node) {
    const c_node *outer = w->cases;
    visit(w, node->children[0]);
    if (node->op == C_SWITCH) w->cases = node->children[1];
    for (int i = 1; i < node->count; i++)
        visit_maybe(w, node->children[i]);
    w->cases = outer;
}

/* Its parts may run or not, and an lvalue among them may be written. */
static void visit_unknown(walk *w, c_node *node) {
    for (int i = 0; i < node->count; i++) {
        c_node *part = node->children[i];
        if (node->op == C_UNKNOWN && is_local(w, without_members(part)))
            visit_address(w, part);
        else
            visit_maybe(w, part);
    }
}

static void visit_pragma(walk *w, const c_pragma *pragma) {
    const c_file *file = pragma->text.file;
    int end = firth_c_token_at(file, pragma->text.end);
    for (int i = firth_c_token_at(file, pragma->text.begin); i < end; i++) {
        c_variable *variable = firth_c_look_up(w->function, file->tokens.items[i].text, w->step);
        if (variable && firth_c_is_listed(pragma, i))
            variable->last_mention = ++w->step;
        else if (variable)
            note_read(w, variable);
    }
    FIRTH_EACH (variable, w->in_scope)
        if ((*variable)->type->kind == C_ARRAY && firth_c_makes_private(pragma, (*variable)->name))
            note_kill(w, *variable, NULL);
}

static void visit_by_op(walk *w, c_node *node) {
    switch (node->op) {
    case C_VARIABLE:
        if (is_local(w, node)) note_read(w, node->variable);
        return;
    case C_MEMBER:
        if (node->type->kind == C_ARRAY)
            visit_address(w, node);
        else if (is_own_field(w, node))
            note_field_read(w, node->children[0]->variable, node->field);
        else
            visit_children(w, node);
        return;
    case C_ADDRESS: visit_address(w, node->children[0]); return;
    case C_ASSIGN:
    case C_UPDATE: visit_assignment(w, node); return;
    case C_DECLARE:
        if (node->variable) declare(w, node->variable);
        visit_children(w, node);
        return;
    case C_BLOCK: visit_block(w, node); return;
    case C_FOR:
    case C_DO: visit_loop(w, node); return;
    case C_IF:
    case C_SWITCH:
    case C_CHOICE:
    case C_AND:
    case C_OR: visit_branches(w, node); return;
    case C_CONSTANT:
    case C_UNKNOWN: visit_unknown(w, node); return;
    default: visit_children(w, node);
    }
}

/* Under a directive, an assignment may be to a copy, or on another thread. And what one thread of a
 * team assigns, another may read earlier in the text, as if in a loop. */
static void visit_directed(walk *w, c_node *node) {
    stretch *outer = w->stretch;
    w->stretch = FIRTH_NEW(w->scratch, stretch);
    bool is_team = firth_c_starts_team(node) && !firth_c_is_loop(node);
    if (is_team) {
        node->loop_step = ++w->step;
        FIRTH_PUSH(w->scratch, w->loops, node);
    }
    for (int i = 0; i < node->pragma_count; i++)
        visit_pragma(w, &node->pragmas[i]);
    visit_by_op(w, node);
    w->loops.count -= is_team;
    w->stretch->is_over = true;
    w->stretch = outer;
}

static void visit(walk *w, c_node *node) {
    if (!node) return;
    int label_count = w->labels.count;
    node->first_step = ++w->step;
    (node->pragma_count ? visit_directed : visit_by_op)(w, node);
    node->last_step = ++w->step;
    node->has_label |= w->labels.count > label_count;
}

static bool has_label_between(const walk *w, int first, int last) {
    int low = 0, high = w->labels.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (w->labels.items[middle] < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < w->labels.count && w->labels.items[low] <= last;
}

static void keep_always(const walk *w, c_variable *variable) {
    FIRTH_PUSH(w->arena, variable->live, (c_steps){0, INT_MAX});
    variable->first_set = 1;
}

static void distrust_skipped_text(const walk *w) {
    c_range text = w->function->text;
    int end = text.file ? firth_c_token_at(text.file, text.end) : 0;
    for (int i = text.file ? firth_c_token_at(text.file, text.begin) : 0; i < end; i++) {
        const c_token *token = &text.file->tokens.items[i];
        if (!token->is_skipped || token->is_directive) continue;
        for (c_variable *v = firth_c_map_find(&w->function->names, token->text); v;
             v = v->namesake) {
            if (v->last_mention != INT_MAX) keep_always(w, v);
            v->last_mention = INT_MAX;
            v->is_reassigned = true;
            if (firth_c_token_is(text.file, i - 1, "&")) v->escapes = (c_steps){1, INT_MAX};
        }
    }
}

static int by_first_step(const void *a, const void *b) {
    int left = ((const c_steps *)a)->first, right = ((const c_steps *)b)->first;
    return (left > right) - (left < right);
}

static void join_intervals(c_variable *variable) {
    if (!variable->live.count) return;
    c_steps *live = variable->live.items, *last = live;
    qsort(live, (size_t)variable->live.count, sizeof *live, by_first_step);
    FIRTH_EACH (next, variable->live)
        if (next->first > last->last)
            *++last = *next;
        else if (next->last > last->last)
            last->last = next->last;
    variable->live.count = (int)(last - live) + 1;
}

void firth_c_find_liveness(firth_c_unit *unit, c_definition *function) {
    walk w = {
        .arena = unit->arena, .scratch = firth_child_arena(unit->arena), .function = function};
    w.stretch = FIRTH_NEW(w.scratch, stretch);
    FIRTH_EACH (parameter, function->parameters)
        declare(&w, *parameter);
    visit(&w, function->body);
    FIRTH_EACH (u, w.uses) {
        int last = u->loop ? u->loop->last_step : u->to;
        if (has_label_between(&w, u->from, last))
            keep_always(&w, u->variable);
        else
            FIRTH_PUSH(w.arena, u->variable->live, (c_steps){u->from, last});
    }
    distrust_skipped_text(&w);
    FIRTH_EACH (variable, w.all) {
        join_intervals(*variable);
        if (w.labels.count || (*variable)->last_mention == INT_MAX) (*variable)->reached_from = 0;
        (*variable)->kill = NULL;
    }
    firth_release(w.scratch);
}

bool firth_c_is_live(const c_variable *variable, int step) {
    int low = 0, high = variable->live.count;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (variable->live.items[middle].last <= step)
            low = middle + 1;
        else
            high = middle;
    }
    return low < variable->live.count && variable->live.items[low].first <= step;
}

c_variable *firth_c_look_up(const c_definition *function, const char *name, int step) {
    c_variable *variable = firth_c_map_find(&function->names, name);
    while (variable && (variable->scope.first > step || variable->scope.last < step))
        variable = variable->namesake;
    return variable;
}
