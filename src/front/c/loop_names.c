/* A loop is named after the first array that it assigns to, and a hash of the names of its arrays
 * and its indices:
 *
 *   for (int i = 1; i < n; i++) for (int j = 0; j < m; j++) b[i][j] = a[i][j];      b.6162
 *
 * Users keep these names in files, so they rest on the source alone, by the rule of
 * docs/formats.md, which must not change. */
#include "front/c/loop_names.h"

#include "base/dictionary.h"
#include "front/c/syntax.h"

typedef struct reading {
    firth_dictionary seen;
    uint32_t hash;
    const char *result;
} reading;

static const char *name_of(const c_node *node) {
    if (node->op == C_MEMBER) return node->field->name;
    return node->op == C_VARIABLE && !node->variable->is_system ? node->variable->name : NULL;
}

static bool is_array(const c_node *node) {
    return node->type && (node->type->kind == C_POINTER || node->type->kind == C_ARRAY);
}

static bool is_assignment(const c_node *node) {
    return node->op == C_ASSIGN || node->op == C_UPDATE;
}

/* FNV-1a. The hashes of different names are added, so that their order does not count. */
static void add_name(reading *r, const char *name) {
    if (!name || firth_look_up(&r->seen, name)) return;
    firth_enter_word(&r->seen, name, name);
    uint32_t hash = 2166136261U;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619U;
    r->hash += hash;
}

/* The one nearest to the element: `u` in `grid->u[i]`, and `cells` in `cells[i].x`. */
static const char *array_behind(const c_node *node) {
    if (is_array(node) && name_of(node)) return name_of(node);
    for (int i = 0; i < node->count; i++) {
        const c_node *child = node->children[i];
        if (child && (node->op == C_MEMBER || is_array(child))) return array_behind(child);
    }
    return NULL;
}

static void read_names(reading *r, const c_node *node, bool is_in_step) {
    if (!node) return;
    if (is_array(node)) add_name(r, name_of(node));
    if (is_assignment(node) && is_in_step) add_name(r, name_of(node->children[0]));
    if (is_assignment(node) && !r->result && !is_array(node->children[0]))
        r->result = array_behind(node->children[0]);
    for (int i = 0; i < node->count; i++)
        read_names(r, node->children[i], is_in_step || (node->op == C_FOR && i == C_FOR_STEP));
}

typedef struct namer {
    firth_steering *steering;
    firth_arena *arena, *scratch;
    const c_definition *function;
    firth_dictionary counts; /* of its loops so far, by their names */
} namer;

static void name_loop(namer *n, const c_node *loop) {
    reading r = {.seen.arena = n->scratch};
    read_names(&r, loop, false);
    const char *name = firth_format(n->arena, "%s.%04x", r.result ? r.result : "loop",
                                    (r.hash ^ r.hash >> 16) & 0xffffU);
    firth_release(n->scratch);
    int *count = firth_look_up(&n->counts, name);
    if (!count) firth_enter_word(&n->counts, name, count = FIRTH_NEW(n->arena, int));
    if (++*count > 1) name = firth_format(n->arena, "%s.%d", name, *count);
    firth_add_source_loop(n->steering, loop->location, n->function->name, name);
}

static void name_loops_in(namer *n, const c_node *node) {
    if (!node) return;
    if (firth_c_is_loop(node)) name_loop(n, node);
    for (int i = 0; i < node->count; i++)
        name_loops_in(n, node->children[i]);
}

void firth_c_name_loops(const firth_c_unit *unit, firth_steering *steering) {
    namer n = {steering, unit->arena, .scratch = firth_child_arena(unit->arena)};
    FIRTH_EACH (function, unit->definitions) {
        n.function = *function;
        n.counts = (firth_dictionary){.arena = n.arena};
        name_loops_in(&n, n.function->body);
    }
}
