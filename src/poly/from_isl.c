#include "poly/affine.h"

#include "ir/polynomial.h"

#include <isl/ast_build.h>
#include <isl/val.h>

static firth_node *as_integer(firth_code *c, firth_node *node) {
    return firth_convert(c->pool, FIRTH_I64, node);
}

static firth_node *as_condition(firth_code *c, firth_node *node) {
    return firth_convert(c->pool, FIRTH_BOOL, node);
}

static firth_node *apply(firth_code *c, enum isl_ast_expr_op_type op, firth_node *a,
                         firth_node *b) {
    if (op == isl_ast_expr_op_and || op == isl_ast_expr_op_and_then)
        return firth_both(c, as_condition(c, a), as_condition(c, b));
    if (op == isl_ast_expr_op_or || op == isl_ast_expr_op_or_else)
        return firth_either(c, as_condition(c, a), as_condition(c, b));
    a = as_integer(c, a);
    b = as_integer(c, b);
    switch (op) {
    case isl_ast_expr_op_max: return firth_greatest(c, a, b);
    case isl_ast_expr_op_min: return firth_least(c, a, b);
    case isl_ast_expr_op_add: return firth_plus(c, a, b);
    case isl_ast_expr_op_sub: return firth_minus(c, a, b);
    case isl_ast_expr_op_mul: return firth_times(c, a, b);
    case isl_ast_expr_op_pdiv_r:
    case isl_ast_expr_op_zdiv_r: return firth_binary(c->pool, FIRTH_REMAINDER, a, b);
    case isl_ast_expr_op_eq: return firth_binary(c->pool, FIRTH_EQ, a, b);
    case isl_ast_expr_op_le: return firth_at_most(c, a, b);
    case isl_ast_expr_op_lt: return firth_less(c, a, b);
    case isl_ast_expr_op_ge: return firth_at_most(c, b, a);
    case isl_ast_expr_op_gt: return firth_less(c, b, a);
    default: return firth_divide_down(c, a, b); /* isl's three divisions all round down */
    }
}

static firth_node *from_operation(firth_poly *p, isl_ast_expr *operation,
                                  const firth_map *iterators) {
    firth_code *c = p->code;
    enum isl_ast_expr_op_type op = isl_ast_expr_op_get_type(operation);
    firth_nodes arguments = {0};
    for (int i = 0; i < isl_ast_expr_op_get_n_arg(operation); i++)
        FIRTH_PUSH(c->arena, arguments,
                   firth_from_expression(p, isl_ast_expr_op_get_arg(operation, i), iterators));
    if (!arguments.count) return firth_index(c, 0);
    firth_node *result = arguments.items[0];
    if (op == isl_ast_expr_op_minus) return firth_scale(c, result, -1);
    if (op == isl_ast_expr_op_cond || op == isl_ast_expr_op_select)
        return firth_select(c->pool, as_condition(c, result), arguments.items[1],
                            arguments.items[2]);
    for (int i = 1; i < arguments.count; i++)
        result = apply(c, op, result, arguments.items[i]);
    return result;
}

firth_node *firth_from_expression(firth_poly *p, isl_ast_expr *expression,
                                  const firth_map *iterators) {
    firth_node *node = NULL;
    enum isl_ast_expr_type type = isl_ast_expr_get_type(expression);
    if (type == isl_ast_expr_op) {
        node = from_operation(p, expression, iterators);
    } else if (type == isl_ast_expr_int) {
        isl_val *value = isl_ast_expr_int_get_val(expression);
        node = firth_index(p->code, isl_val_get_num_si(value));
        isl_val_free(value);
    } else if (type == isl_ast_expr_id) {
        isl_id *id = isl_ast_expr_id_get_id(expression);
        node = iterators ? firth_get(iterators, id) : NULL;
        /* isl may test an atom in places where the source never computed it. */
        if (!node && isl_id_get_user(id)) node = firth_without_traps(p->code, isl_id_get_user(id));
        isl_id_free(id);
    }
    isl_ast_expr_free(expression);
    return node ? node : firth_index(p->code, 0);
}

static isl_ast_build *build_within(isl_set *context, isl_space *parameters) {
    return isl_ast_build_from_context(isl_set_align_params(isl_set_copy(context), parameters));
}

firth_node *firth_from_set(firth_poly *p, isl_set *set, isl_set *context) {
    set = isl_set_coalesce(isl_set_gist(isl_set_coalesce(set), isl_set_copy(context)));
    isl_ast_build *build = build_within(context, isl_set_get_space(set));
    isl_ast_expr *test = isl_ast_build_expr_from_set(build, set);
    isl_ast_build_free(build);
    return as_condition(p->code, firth_from_expression(p, test, NULL));
}

firth_node *firth_from_affine(firth_poly *p, isl_pw_aff *function, isl_set *context) {
    function = isl_pw_aff_coalesce(isl_pw_aff_gist_params(function, isl_set_copy(context)));
    isl_ast_build *build = build_within(context, isl_pw_aff_get_domain_space(function));
    isl_ast_expr *value = isl_ast_build_expr_from_pw_aff(build, function);
    isl_ast_build_free(build);
    return firth_from_expression(p, value, NULL);
}
