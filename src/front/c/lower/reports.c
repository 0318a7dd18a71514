/* A derivative prints nothing. What a print or a timer gives is a value from outside, which is an
 * error only if it is still needed once dead code has gone. */
#include "front/c/lower/lowering.h"

#include <string.h>

enum { MOST_HELPERS = 8 /* inside each other */ };

typedef struct reporter {
    const char *name;
    int filled; /* the argument that it writes through, or -1 */
} reporter;

static const reporter reporters[] = {
    {"printf", -1},        {"fprintf", -1},     {"vprintf", -1},      {"vfprintf", -1},
    {"puts", -1},          {"fputs", -1},       {"putchar", -1},      {"putc", -1},
    {"fputc", -1},         {"fflush", -1},      {"perror", -1},       {"sprintf", 0},
    {"snprintf", 0},       {"vsnprintf", 0},    {"clock", -1},        {"difftime", -1},
    {"time", 0},           {"gettimeofday", 0}, {"clock_gettime", 1}, {"timespec_get", 0},
    {"omp_get_wtime", -1}, {"MPI_Wtime", -1},
};

static const reporter *find_reporter(const c_definition *callee) {
    for (int i = 0; !callee->body && i < FIRTH_COUNT(reporters); i++)
        if (strcmp(callee->name, reporters[i].name) == 0) return &reporters[i];
    return NULL;
}

static bool is_stored_array(const c_node *node) {
    return (node->op == C_VARIABLE ? node->variable->type : node->type)->kind == C_ARRAY;
}

/* Is it in one of the function's own variables, so that no caller sees it change? */
static bool is_own(const c_node *lvalue) {
    while (lvalue->op == C_CAST || lvalue->op == C_ADDRESS)
        lvalue = lvalue->children[0];
    if (lvalue->op == C_VARIABLE) return !lvalue->variable->is_static;
    return (lvalue->op == C_MEMBER ||
            (lvalue->op == C_ELEMENT && is_stored_array(lvalue->children[0]))) &&
           is_own(lvalue->children[0]);
}

static bool points_at_own(const c_node *pointer) {
    pointer = firth_c_without_casts(pointer);
    return (pointer->op == C_ADDRESS || is_stored_array(pointer)) && is_own(pointer);
}

static bool is_harmless_library_call(const c_node *call, int depth) {
    const char *name = call->callee->name;
    const reporter *known = find_reporter(call->callee);
    if (known && (known->filled < 0 || known->filled >= call->count)) return true;
    if (known) return depth && points_at_own(call->children[known->filled]);
    for (firth_math f = 0; f < FIRTH_MATH_COUNT; f++) {
        size_t length = strlen(firth_math_name(f));
        if (strncmp(name, firth_math_name(f), length) == 0 &&
            (!name[length] || strcmp(name + length, "f") == 0))
            return true;
    }
    return strncmp(name, "__builtin_va_", strlen("__builtin_va_")) == 0;
}

/* Other than on what is printed. `depth` counts the helpers that the node is inside. */
static bool has_effects(const c_node *node, int depth, int *budget) {
    if (!node) return false;
    if (--*budget < 0 || (node->op == C_UNKNOWN && !node->is_string)) return true;
    if ((node->op == C_ASSIGN || node->op == C_UPDATE) && !(depth && is_own(node->children[0])))
        return true;
    if (node->op == C_CALL &&
        (node->callee->body
             ? depth == MOST_HELPERS || has_effects(node->callee->body, depth + 1, budget)
             : !is_harmless_library_call(node, depth)))
        return true;
    for (int i = 0; i < node->count; i++)
        if (has_effects(node->children[i], depth, budget)) return true;
    return false;
}

static bool may_matter(const c_node *node, int depth) {
    enum { MOST_NODES = 20000 };
    return has_effects(node, depth, &(int){MOST_NODES});
}

void firth_c_run_for_effects(c_lowering *l, const c_node *node) {
    if (may_matter(node, 0)) firth_c_value(l, node);
}

static void fill_from_outside(c_lowering *l, const c_node *call, const c_pointer *place) {
    const c_type *type = place->target;
    for (int i = 0; type->kind == C_STRUCT && i < type->record->fields.count; i++)
        fill_from_outside(l, call, firth_c_member(l, place, &type->record->fields.items[i]));
    if (type->kind != C_SCALAR) return;
    if (type->size == 1)
        place = firth_c_advance(l, place, firth_c_from_outside(l, call, FIRTH_I64));
    firth_c_store(l, place, (c_value){.node = firth_c_from_outside(l, call, type->scalar)});
}

bool firth_c_only_reports(const c_node *call) {
    return call->callee->body && call->type->kind == C_VOID && !may_matter(call->callee->body, 1);
}

bool firth_c_try_report(c_lowering *l, const c_node *call, c_value *value) {
    const reporter *known = find_reporter(call->callee);
    if (!known && !firth_c_only_reports(call)) return false;
    for (int i = call->count - 1; i >= 0; i--) {
        if (!known || i != known->filled) {
            firth_c_run_for_effects(l, call->children[i]);
            continue;
        }
        const c_pointer *place = firth_c_pointer(l, call->children[i]);
        if (!firth_c_is_nowhere(place)) fill_from_outside(l, call, place);
    }
    bool has_value = call->type->kind == C_SCALAR;
    *value =
        (c_value){.node = has_value ? firth_c_from_outside(l, call, call->type->scalar) : NULL};
    return true;
}
