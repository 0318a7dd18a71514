#include "poly/affine.h"

#include "ir/polynomial.h"

#include <isl/space.h>
#include <isl/val.h>

/* Coefficients past this are hashes and masks, which would only make isl's numbers grow. */
static const int64_t largest_coefficient = (int64_t)1 << 40;

isl_set *firth_everywhere(firth_poly *p) {
    return isl_set_universe(isl_space_params_alloc(p->isl, 0));
}

firth_variable *firth_variable_of_atom(const firth_node *atom) {
    const firth_node *leaf = atom->op == FIRTH_CONVERT ? atom->inputs[0] : atom;
    return leaf->op == FIRTH_LOAD ? leaf->variable : NULL;
}

isl_id *firth_atom_id(firth_poly *p, firth_node *atom) {
    const firth_variable *variable = firth_variable_of_atom(atom);
    return isl_id_alloc(p->isl, variable ? variable->name : "p", atom);
}

isl_multi_id *firth_tuple(firth_poly *p, firth_variables indices) {
    isl_id_list *ids = isl_id_list_alloc(p->isl, indices.count);
    FIRTH_EACH (index, indices)
        ids = isl_id_list_add(ids, firth_atom_id(p, firth_value_of(p->code, *index)));
    return isl_multi_id_from_id_list(isl_space_set_alloc(p->isl, 0, (unsigned)indices.count), ids);
}

isl_set *firth_for_some(firth_poly *p, isl_set *set, firth_variables indices) {
    FIRTH_EACH (index, indices)
        set = isl_set_project_out_param_id(set, firth_atom_id(p, firth_value_of(p->code, *index)));
    return set;
}

static bool is_fixed(firth_poly *p, const firth_vocabulary *v, firth_node *node) {
    return !firth_reads_memory(p->code, node) && !firth_uses_any(p->code, node, v->changed) &&
           !firth_uses_any(p->code, node, v->indices);
}

static bool is_positive_constant(const firth_node *node) {
    return node->op == FIRTH_CONSTANT && node->constant.integer > 0 &&
           node->constant.integer < largest_coefficient;
}

/* Widening leaves data inside a conversion. */
static firth_node *unwrapped(firth_node *atom) {
    bool is_wrapped = atom->op == FIRTH_CONVERT && firth_is_integer(atom->inputs[0]->type) &&
                      atom->inputs[0]->type != FIRTH_U64;
    return is_wrapped ? atom->inputs[0] : atom;
}

/* Can isl express the atom, given its inputs? */
static bool is_piecewise(const firth_node *atom) {
    switch (atom->op) {
    case FIRTH_MIN:
    case FIRTH_MAX:
    case FIRTH_SELECT: return true;
    case FIRTH_DIVIDE:
    case FIRTH_REMAINDER:
    case FIRTH_FLOOR_DIVIDE: return is_positive_constant(atom->inputs[1]);
    default: return false;
    }
}

static bool has_affine_inputs(firth_poly *p, const firth_vocabulary *v, const firth_node *node) {
    for (int i = 0; i < node->input_count; i++)
        if (!firth_is_affine(p, v, node->inputs[i])) return false;
    return true;
}

static bool is_affine_term(firth_poly *p, const firth_vocabulary *v, firth_term term) {
    if (!term.degree || v->takes_any) return true;
    if (term.coefficient > largest_coefficient || term.coefficient < -largest_coefficient)
        return false;
    term.coefficient = 1;
    firth_node *atom = firth_term_node(p->code, &term);
    if (atom->op == FIRTH_LOAD && firth_is_among(v->indices, atom->variable)) return true;
    if (is_fixed(p, v, atom)) return true;
    return is_piecewise(unwrapped(atom)) && has_affine_inputs(p, v, unwrapped(atom));
}

static bool is_connective(const firth_node *node) {
    return node->op == FIRTH_NOT || node->op == FIRTH_AND || node->op == FIRTH_OR;
}

static bool compares_integers(firth_poly *p, const firth_vocabulary *v, firth_node *node) {
    if (!firth_is_comparison(node)) return false;
    /* Bounds that isl derived from such data could wrap. */
    if (!v->takes_any && firth_width_of(p->code, node) == FIRTH_WIDE_DATA) return false;
    firth_type type = node->inputs[0]->type;
    bool is_ordered = node->op == FIRTH_LT || node->op == FIRTH_LE;
    return firth_is_integer(type) && !(type == FIRTH_U64 && is_ordered);
}

bool firth_is_affine(firth_poly *p, const firth_vocabulary *v, firth_node *node) {
    if (node->type == FIRTH_BOOL) {
        if (is_connective(node) || compares_integers(p, v, node))
            return has_affine_inputs(p, v, node);
        return is_fixed(p, v, node);
    }
    firth_polynomial sum = firth_polynomial_of(p->code, firth_widen(p->code, node, NULL));
    FIRTH_EACH (term, sum)
        if (!is_affine_term(p, v, *term)) return false;
    return true;
}

static isl_pw_aff *number(firth_poly *p, int64_t value) {
    return isl_pw_aff_val_on_domain(firth_everywhere(p), isl_val_int_from_si(p->isl, value));
}

static isl_pw_aff *parameter(firth_poly *p, firth_node *atom) {
    return isl_pw_aff_param_on_domain_id(firth_everywhere(p), firth_atom_id(p, atom));
}

static isl_pw_aff *piecewise(firth_poly *p, const firth_vocabulary *v, const firth_node *atom) {
    if (atom->op == FIRTH_SELECT) {
        isl_pw_aff *sides[2];
        for (int side = 0; side < 2; side++)
            sides[side] = isl_pw_aff_intersect_domain(firth_affine(p, v, atom->inputs[1 + side]),
                                                      firth_where(p, v, atom->inputs[0], !side));
        return isl_pw_aff_union_add(sides[0], sides[1]);
    }
    isl_pw_aff *left = firth_affine(p, v, atom->inputs[0]);
    isl_pw_aff *right = firth_affine(p, v, atom->inputs[1]);
    switch (atom->op) {
    case FIRTH_MIN: return isl_pw_aff_min(left, right);
    case FIRTH_MAX: return isl_pw_aff_max(left, right);
    case FIRTH_DIVIDE: return isl_pw_aff_tdiv_q(left, right);
    case FIRTH_REMAINDER: return isl_pw_aff_tdiv_r(left, right);
    default: return isl_pw_aff_floor(isl_pw_aff_div(left, right));
    }
}

static isl_set *is_within(isl_pw_aff *value, isl_pw_aff *low, isl_pw_aff *high) {
    isl_set *above = isl_pw_aff_ge_set(isl_pw_aff_copy(value), low);
    return isl_set_intersect(above, isl_pw_aff_le_set(value, high));
}

/* a % d is smaller than d in magnitude, and has the sign of a. */
static isl_set *remainder_range(firth_poly *p, const firth_vocabulary *v, firth_node *atom) {
    const firth_node *remainder = unwrapped(atom);
    isl_pw_aff *dividend = firth_affine(p, v, remainder->inputs[0]);
    isl_pw_aff *divisor = firth_affine(p, v, remainder->inputs[1]);
    divisor = isl_pw_aff_max(isl_pw_aff_neg(isl_pw_aff_copy(divisor)), divisor);
    isl_pw_aff *largest = isl_pw_aff_sub(divisor, number(p, 1));
    isl_pw_aff *smallest = isl_pw_aff_max(isl_pw_aff_neg(isl_pw_aff_copy(largest)),
                                          isl_pw_aff_min(dividend, number(p, 0)));
    return is_within(parameter(p, atom), smallest, largest);
}

/* The values that an atom can have, as far as its form shows. */
static isl_set *known_range(firth_poly *p, const firth_vocabulary *v, firth_node *atom) {
    const firth_node *inner = unwrapped(atom);
    int64_t largest = 0;
    if (inner->op == FIRTH_REMAINDER) return remainder_range(p, v, atom);
    if (inner->op == FIRTH_SELECT) {
        isl_set *sides[2];
        for (int side = 0; side < 2; side++)
            sides[side] = isl_set_intersect(
                firth_where(p, v, inner->inputs[0], !side),
                isl_pw_aff_eq_set(parameter(p, atom), firth_affine(p, v, inner->inputs[1 + side])));
        return isl_set_union(sides[0], sides[1]);
    }
    if (inner->op == FIRTH_AND && is_positive_constant(inner->inputs[1]))
        largest = inner->inputs[1]->constant.integer;
    else if (inner->type == FIRTH_U8)
        largest = UINT8_MAX;
    else if (inner->op == FIRTH_CONVERT && inner->inputs[0]->type == FIRTH_BOOL)
        largest = 1;
    return largest ? is_within(parameter(p, atom), number(p, 0), number(p, largest))
                   : firth_everywhere(p);
}

static isl_pw_aff *affine_atom(firth_poly *p, const firth_vocabulary *v, firth_node *atom) {
    const firth_node *inner = unwrapped(atom);
    if (is_piecewise(inner) && has_affine_inputs(p, v, inner)) return piecewise(p, v, inner);
    if (!v->takes_any || firth_is_known_at_entry(p->code, atom)) return parameter(p, atom);
    return isl_pw_aff_intersect_domain(parameter(p, atom), known_range(p, v, atom));
}

isl_pw_aff *firth_affine(firth_poly *p, const firth_vocabulary *v, firth_node *integer) {
    if (firth_poly_failed(p)) return NULL;
    firth_polynomial sum = firth_polynomial_of(p->code, firth_widen(p->code, integer, NULL));
    isl_pw_aff *result = number(p, 0);
    FIRTH_EACH (term, sum) {
        firth_term monomial = *term;
        monomial.coefficient = 1;
        isl_pw_aff *value =
            term->degree ? affine_atom(p, v, firth_term_node(p->code, &monomial)) : number(p, 1);
        isl_val *coefficient = isl_val_int_from_si(p->isl, term->coefficient);
        result = isl_pw_aff_add(result, isl_pw_aff_scale_val(value, coefficient));
    }
    return result;
}

static isl_set *where_compared(firth_poly *p, const firth_vocabulary *v, const firth_node *test,
                               bool truth) {
    isl_pw_aff *left = firth_affine(p, v, test->inputs[0]);
    isl_pw_aff *right = firth_affine(p, v, test->inputs[1]);
    switch (test->op) {
    case FIRTH_LT: return truth ? isl_pw_aff_lt_set(left, right) : isl_pw_aff_ge_set(left, right);
    case FIRTH_LE: return truth ? isl_pw_aff_le_set(left, right) : isl_pw_aff_gt_set(left, right);
    default:
        return truth == (test->op == FIRTH_EQ) ? isl_pw_aff_eq_set(left, right)
                                               : isl_pw_aff_ne_set(left, right);
    }
}

isl_set *firth_where(firth_poly *p, const firth_vocabulary *v, firth_node *condition, bool truth) {
    if (firth_poly_failed(p)) return NULL;
    if (condition->op == FIRTH_NOT) return firth_where(p, v, condition->inputs[0], !truth);
    if (is_connective(condition)) {
        isl_set *left = firth_where(p, v, condition->inputs[0], truth);
        isl_set *right = firth_where(p, v, condition->inputs[1], truth);
        bool needs_both = truth == (condition->op == FIRTH_AND);
        return isl_set_coalesce(needs_both ? isl_set_intersect(left, right)
                                           : isl_set_union(left, right));
    }
    if (!firth_is_affine(p, v, condition)) return firth_everywhere(p);
    if (compares_integers(p, v, condition)) return where_compared(p, v, condition, truth);
    firth_node *flag = firth_convert(p->code->pool, FIRTH_I64, condition);
    isl_pw_aff *value =
        flag->op == FIRTH_CONSTANT ? number(p, flag->constant.integer) : parameter(p, flag);
    return truth ? isl_pw_aff_gt_set(value, number(p, 0)) : isl_pw_aff_le_set(value, number(p, 0));
}

isl_set *firth_between(firth_poly *p, const firth_vocabulary *v, firth_node *low, firth_node *value,
                       firth_node *end) {
    isl_set *set = firth_everywhere(p);
    if (low)
        set = isl_set_intersect(
            set, isl_pw_aff_le_set(firth_affine(p, v, low), firth_affine(p, v, value)));
    if (end)
        set = isl_set_intersect(
            set, isl_pw_aff_lt_set(firth_affine(p, v, value), firth_affine(p, v, end)));
    return isl_set_coalesce(set);
}
