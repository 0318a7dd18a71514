/* Where a linked function would end the program, it raises a fault and returns from every call.
 * One that is differentiated is a program, whose faults end it at once.
 *
 * A fault discards the results, so the calls that lead straight to one need not be understood:
 *
 *   if (band > 13) { fprintf(stderr, "no band %d\n", band); abort(); } */
#include "front/c/lower/lowering.h"

#include <string.h>

enum { MOST_LAST_WORDS = 8 /* statements */, MOST_HELPERS = 3 /* inside each other */ };

static bool is_assertion(const c_node *call) {
    return strcmp(call->callee->name, "__assert_fail") == 0;
}

/* NULL unless the statement is just a call. */
static const c_node *call_of(const c_node *statement) {
    const c_node *node = statement->op == C_EVALUATE ? statement->children[0] : statement;
    if (node->op == C_CAST) node = node->children[0];
    return node->op == C_CALL ? node : NULL;
}

static const c_node *find_end(c_node *const *statements, int count, int depth);

static bool ends_program(const c_node *call, int depth) {
    const c_node *body = call->callee->body;
    if (body) return depth < MOST_HELPERS && find_end(body->children, body->count, depth + 1);
    return firth_c_is_among(call->callee->name,
                            "abort exit _Exit __assert_fail __builtin_trap __builtin_abort");
}

/* The call that ends the program, if only calls and declarations come before it. */
static const c_node *find_end(c_node *const *statements, int count, int depth) {
    for (int i = 0; i < count && i < MOST_LAST_WORDS && statements[i]; i++) {
        const c_node *call = call_of(statements[i]);
        if (call && ends_program(call, depth)) return call;
        if (!call && statements[i]->op != C_DECLARATIONS) break;
    }
    return NULL;
}

static const char *describe_end(const c_node *call) {
    return is_assertion(call) ? "an assertion failed" : "a C function tried to end the program";
}

static int number_fault(c_lowering *l, const c_node *call) {
    firth_c_link *link = l->link;
    for (int i = 0; i < link->faults.count; i++)
        if (firth_is_same_place(link->faults.items[i].location, call->location)) return i + 1;
    FIRTH_PUSH(l->unit->arena, link->faults,
               (firth_fault){.location = call->location, .text = describe_end(call)});
    return link->faults.count;
}

bool firth_c_try_failure(c_lowering *l, const c_node *call) {
    if ((!l->link && !l->wishes) || !ends_program(call, 0)) return false;
    if (l->wishes) {
        firth_c_fail_here(l, call, describe_end(call));
        return true;
    }
    l->failure.name = "failure";
    l->failure.type = firth_c_scalar_type(FIRTH_I32);
    l->failure.is_static = true;
    firth_c_store(l, firth_c_place_of(l, firth_c_variable_object(l, &l->failure)),
                  (c_value){.node = firth_number(l->g, FIRTH_I32, number_fault(l, call))});
    for (const c_frame *frame = l->frame; frame; frame = frame->caller)
        firth_c_set_flag(l, (c_cell *)&frame->returned, true);
    return true;
}

bool firth_c_is_last_word(const c_lowering *l, c_node *const *statements, int count) {
    const c_node *call = (l->link || l->wishes) && statements[0] ? call_of(statements[0]) : NULL;
    return call && !call->callee->body && !ends_program(call, 0) && find_end(statements, count, 0);
}
