/* Contraction: a * b + c becomes fma(a, b, c), here and nowhere else, so that a vector loop and its
 * tail round alike. A product with a second user is left alone: error-free transformations depend
 * on its one rounded value. */
#include "opt/normalise.h"

#include "ir/walk.h"

typedef struct contractor {
    firth_code *code;
    firth_map users, done;
} contractor;

static firth_node *contract(contractor *k, firth_node *node);

static bool is_private_product(const contractor *k, const firth_node *node) {
    return node->op == FIRTH_MULTIPLY && firth_tally(&k->users, node) == 1;
}

static firth_node *signed_operand(contractor *k, firth_node *node, bool is_negated) {
    node = contract(k, node);
    return is_negated ? firth_unary(k->code->pool, FIRTH_NEGATE, node) : node;
}

static firth_node *fuse(contractor *k, const firth_node *sum) {
    if (sum->type != FIRTH_F32 && sum->type != FIRTH_F64) return NULL;
    if (sum->op != FIRTH_ADD && sum->op != FIRTH_SUBTRACT) return NULL;
    int side = is_private_product(k, sum->inputs[1]) ? 1 : 0;
    if (!is_private_product(k, sum->inputs[side])) return NULL;
    bool subtracts = sum->op == FIRTH_SUBTRACT;
    const firth_node *product = sum->inputs[side];
    firth_node *arguments[3];
    arguments[0] = signed_operand(k, product->inputs[0], subtracts && side == 1);
    arguments[1] = contract(k, product->inputs[1]);
    arguments[2] = signed_operand(k, sum->inputs[1 - side], subtracts && side == 0);
    return firth_call_math(k->code->pool, FIRTH_MATH_FMA, arguments);
}

static firth_node *contract(contractor *k, firth_node *node) {
    if (!firth_is_arithmetic(node)) return node;
    firth_node *result = firth_get(&k->done, node);
    if (!result) result = fuse(k, node);
    if (!result) {
        firth_node *inputs[3];
        for (int i = 0; i < node->input_count; i++)
            inputs[i] = contract(k, node->inputs[i]);
        result = firth_with_inputs(k->code, node, inputs);
    }
    firth_put(&k->done, node, result);
    return result;
}

static firth_node *contract_value(firth_code *c, firth_node *value) {
    contractor k = {c, .users = {.arena = c->arena}, .done = {.arena = c->arena}};
    firth_nodes operations = firth_operations(c, value);
    FIRTH_EACH (node, operations)
        for (int i = 0; i < (*node)->input_count; i++)
            firth_add_tally(&k.users, (*node)->inputs[i], 1);
    return contract(&k, value);
}

firth_block firth_contract(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        firth_step *copy = firth_add_step(c, &result, **step);
        /* What decides a branch or a subscript keeps the source's rounding. */
        if (copy->kind == FIRTH_STEP_ASSIGN && firth_is_floating(copy->value->type))
            copy->value = contract_value(c, copy->value);
        copy->body = firth_contract(c, copy->body);
        copy->other = firth_contract(c, copy->other);
    }
    return result;
}
