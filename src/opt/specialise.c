/* Specialisation: with n fixed at 128, every use of n is the constant 128, extents included.
 * The parameter stays, so that the caller can be tested against it. */
#include "opt/passes.h"
#include "opt/rebuild.h"

typedef struct choice {
    int index;
    int64_t value;
} choice;

static bool fix_parameter(firth_rebuild *r, const firth_node *node) {
    const choice *fixed = r->hooks.data;
    if (node->op != FIRTH_DYNAMIC_CONSTANT || node->index != fixed->index) return false;
    firth_parameter parameter = r->from->parameters.items[node->index];
    parameter.is_fixed = true;
    parameter.fixed_value = fixed->value;
    firth_add_parameter(r->to, parameter, NULL);
    r->map[node->id] = firth_number(r->to, node->type, fixed->value);
    return true;
}

const firth_graph *firth_specialise(const firth_graph *g, int index, int64_t value) {
    choice fixed = {index, value};
    return firth_rewrite_once(g, (firth_hooks){.node = fix_parameter, .data = &fixed});
}
