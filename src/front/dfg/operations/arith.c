/* The arithmetic of the arith dialect, and its twins in index and llvm. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

#include <string.h>

/* With a firth_op in a rule's code. */
enum { OPERATION = 255, UNSIGNED = 256, ROUNDS_UP = 512, ROUNDS_DOWN = 1024 };

/* Constants. */

static void parse_constant(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_attributes(p, NULL);
    dfg_attribute value = *firth_dfg_parse_attribute(p);
    bool is_truth = value.shape == DFG_LITERAL && (*value.text == 't' || *value.text == 'f');
    const char *implied = is_truth                  ? "i1"
                          : op->rule->code          ? "index"
                          : strchr(value.text, '.') ? "f64"
                                                    : "i64";
    if (!value.type && value.shape != DFG_LITERAL) firth_dfg_expected(p, "`:` and a type");
    if (!value.type) value.type = firth_dfg_named_type(p->m, implied);
    value.key = "value";
    FIRTH_PUSH(p->arena, op->attributes, firth_duplicate(p->arena, &value, 1, sizeof value));
    firth_dfg_add_result(p->m, op, value.type);
}

static void check_constant(dfg_parser *p, dfg_op *op) {
    firth_dfg_check_counts(p, op, 0, 1);
    const dfg_attribute *value = firth_dfg_find_attribute(op, "value");
    const dfg_type *type = firth_dfg_result_type(op, 0);
    firth_dfg_require(p, op, value && (!value->type || value->type == type), "needs a value of %s",
                      type->name);
    firth_dfg_check_elements(p, op, type, DFG_NUMBER);
    if (!type->is_opaque) op->elements = firth_dfg_elements_of(p->m, value, type, &op->is_uniform);
}

static void lower_constant(dfg_lowering *l, const dfg_op *op) {
    const dfg_type *type = firth_dfg_result_type(op, 0);
    firth_type element = type->form.type;
    dfg_binding value = {0};
    if (op->is_uniform)
        value.scalar = firth_constant(l->g, element, firth_load_scalar(element, op->elements));
    else
        value.store = firth_dfg_table(l, element, type->length, op->elements);
    *firth_dfg_result(l, op, 0) = value;
}

/* Integers. */

static firth_node *as_number(const dfg_terms *t, int index) {
    return (t->code & UNSIGNED ? firth_dfg_unsigned : firth_dfg_signed)(t->g, t->x[index]);
}

static firth_node *plain(const dfg_terms *t) {
    return t->x[1] ? firth_binary(t->g, t->code, t->x[0], t->x[1])
                   : firth_unary(t->g, t->code, t->x[0]);
}

static firth_node *ordered(const dfg_terms *t) {
    firth_node *a = as_number(t, 0), *b = as_number(t, 1);
    return firth_dfg_wrap(t->g, t->type, firth_binary(t->g, t->code & OPERATION, a, b));
}

static bool is_stride(const firth_node *node) {
    dfg_range range = firth_dfg_range(node);
    return range.low == range.high && range.low > -DFG_MOST_ELEMENTS &&
           range.low < DFG_MOST_ELEMENTS;
}

/* Signed arithmetic keeps a subscript affine, but only unsigned arithmetic is sure to wrap. */
static firth_node *wrapping(const dfg_terms *t) {
    firth_node *a = t->x[0], *b = t->x[1];
    bool is_subscript =
        firth_dfg_result_type(t->op, 0)->kind == DFG_INDEX && (is_stride(a) || is_stride(b));
    if (firth_is_signed(t->type) && (is_subscript || firth_dfg_cannot_overflow(t->code, a, b)))
        return firth_binary(t->g, t->code, a, b);
    a = firth_dfg_unsigned(t->g, a);
    return firth_dfg_wrap(t->g, t->type,
                          firth_binary(t->g, t->code, a, firth_dfg_unsigned(t->g, b)));
}

static firth_node *may_be(firth_graph *g, firth_node *x, int64_t value) {
    dfg_range range = firth_dfg_range(x);
    if (value < range.low || value > range.high) return firth_number(g, FIRTH_BOOL, false);
    return firth_binary(g, FIRTH_EQ, x, firth_number(g, x->type, value));
}

/* The divisor, or 1 where the division would trap. The least number's remainder by -1 is 0. */
static firth_node *safe_divisor(const dfg_terms *t, firth_node *a, firth_node *b) {
    firth_graph *g = t->g;
    firth_node *traps = may_be(g, b, 0);
    firth_dfg_raise(t->l, traps, "division by zero");
    if (a->type == FIRTH_I32 || a->type == FIRTH_I64) {
        firth_node *is_least = may_be(g, a, a->type == FIRTH_I32 ? INT32_MIN : INT64_MIN);
        firth_node *overflows = firth_binary(g, FIRTH_AND, is_least, may_be(g, b, -1));
        if ((t->code & OPERATION) == FIRTH_DIVIDE)
            firth_dfg_raise(t->l, overflows, "the quotient overflows");
        traps = firth_binary(g, FIRTH_OR, traps, overflows);
    }
    return firth_select(g, traps, firth_number(g, b->type, 1), b);
}

static firth_node *division(const dfg_terms *t) {
    firth_graph *g = t->g;
    firth_node *a = as_number(t, 0), *b = safe_divisor(t, a, as_number(t, 1));
    firth_node *result = firth_binary(g, t->code & OPERATION, a, b);
    if (!(t->code & (ROUNDS_UP | ROUNDS_DOWN))) return firth_dfg_wrap(g, t->type, result);
    firth_node *rest = firth_binary(g, FIRTH_REMAINDER, a, b), *zero = firth_number(g, a->type, 0);
    firth_node *is_negative = firth_binary(g, FIRTH_LT, firth_binary(g, FIRTH_XOR, rest, b), zero);
    bool is_up = t->code & ROUNDS_UP;
    firth_node *is_off = firth_binary(g, FIRTH_AND, firth_binary(g, FIRTH_NE, rest, zero),
                                      is_up ? firth_unary(g, FIRTH_NOT, is_negative) : is_negative);
    result = firth_binary(g, is_up ? FIRTH_ADD : FIRTH_SUBTRACT, result,
                          firth_convert(g, a->type, is_off));
    return firth_dfg_wrap(g, t->type, result);
}

/* Extended results. */

static void parse_extended(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_elementwise(p, op);
    const dfg_type *type = firth_dfg_result_type(op, 0), *second = type;
    firth_dfg_check_elementwise(p, op);
    if ((op->rule->code & OPERATION) == FIRTH_ADD) {
        second = firth_dfg_with_element(p, type, "i1");
        firth_dfg_require(p, op, firth_dfg_parse_type_after(p, ",") == second,
                          "gives its carry as %s", second->name);
    }
    firth_dfg_add_result(p->m, op, second);
}

static firth_node *carrying_sum(const dfg_terms *t) {
    firth_node *a = firth_dfg_unsigned(t->g, t->x[0]);
    firth_node *sum = firth_binary(t->g, FIRTH_ADD, a, firth_dfg_unsigned(t->g, t->x[1]));
    sum = firth_dfg_wrap(t->g, t->x[0]->type, sum);
    return t->result ? firth_binary(t->g, FIRTH_LT, firth_dfg_unsigned(t->g, sum), a) : sum;
}

static firth_node *by_number(firth_graph *g, firth_op op, firth_node *x, int64_t number) {
    return firth_binary(g, op, x, firth_number(g, x->type, number));
}

/* Long multiplication in halves, none of whose sums can overflow. */
static firth_node *high_product(firth_graph *g, firth_node *a, firth_node *b) {
    firth_node *a0 = by_number(g, FIRTH_AND, a, UINT32_MAX),
               *a1 = by_number(g, FIRTH_SHIFT_RIGHT, a, 32);
    firth_node *b0 = by_number(g, FIRTH_AND, b, UINT32_MAX),
               *b1 = by_number(g, FIRTH_SHIFT_RIGHT, b, 32);
    firth_node *first =
        by_number(g, FIRTH_SHIFT_RIGHT, firth_binary(g, FIRTH_MULTIPLY, a0, b0), 32);
    first = firth_binary(g, FIRTH_ADD, first, firth_binary(g, FIRTH_MULTIPLY, a1, b0));
    firth_node *second = by_number(g, FIRTH_AND, first, UINT32_MAX);
    second = firth_binary(g, FIRTH_ADD, second, firth_binary(g, FIRTH_MULTIPLY, a0, b1));
    firth_node *high = firth_binary(g, FIRTH_MULTIPLY, a1, b1);
    high = firth_binary(g, FIRTH_ADD, high, by_number(g, FIRTH_SHIFT_RIGHT, first, 32));
    return firth_binary(g, FIRTH_ADD, high, by_number(g, FIRTH_SHIFT_RIGHT, second, 32));
}

static firth_node *wide_product(const dfg_terms *t) {
    firth_graph *g = t->g;
    int width = firth_dfg_result_type(t->op, 0)->element->width;
    firth_node *wide[2];
    for (int i = 0; i < 2; i++)
        wide[i] = firth_convert(g, FIRTH_U64, as_number(t, i));
    if (!t->result || width < 64) {
        firth_node *product = firth_binary(g, FIRTH_MULTIPLY, wide[0], wide[1]);
        return firth_dfg_wrap(g, t->type,
                              by_number(g, FIRTH_SHIFT_RIGHT, product, t->result * width));
    }
    firth_node *high = high_product(g, wide[0], wide[1]);
    for (int i = 0; i < 2 && !(t->code & UNSIGNED); i++) {
        firth_node *sign = by_number(g, FIRTH_SHIFT_RIGHT, wide[i], 63);
        high = firth_binary(g, FIRTH_SUBTRACT, high,
                            firth_binary(g, FIRTH_MULTIPLY, sign, wide[1 - i]));
    }
    return firth_convert(g, t->type, high);
}

/* Floats. */

static firth_node *library(const dfg_terms *t) {
    return firth_call_math(t->g, t->code, t->x);
}

/* Either NaN gives NaN, and -0 is less than 0. The bits only choose, so a derivative can pass. */
static firth_node *extremum(const dfg_terms *t) {
    firth_graph *g = t->g;
    firth_node *a = t->x[0], *b = t->x[1];
    firth_node *low = t->code == FIRTH_MAX ? b : a, *high = t->code == FIRTH_MAX ? a : b;
    firth_type bits = firth_signed_type(firth_type_size(t->type));
    firth_node *in_order =
        firth_binary(g, FIRTH_LE, firth_bitcast(g, bits, low), firth_bitcast(g, bits, high));
    firth_node *wins_tie = firth_binary(g, FIRTH_AND, firth_binary(g, FIRTH_EQ, a, b), in_order);
    firth_node *wins = firth_binary(g, FIRTH_OR, firth_binary(g, FIRTH_LT, low, high), wins_tie);
    return firth_select(g, firth_binary(g, FIRTH_OR, wins, firth_binary(g, FIRTH_NE, a, a)), a, b);
}

/* Comparisons. Predicates are in the order of their numbers in the generic form. */

static const char *const integer_predicates[] = {"eq",  "ne",  "slt", "sle", "sgt", "sge",
                                                 "ult", "ule", "ugt", "uge", NULL};
static const char *const float_predicates[] = {"false", "oeq", "ogt", "oge",  "olt", "ole",
                                               "one",   "ord", "ueq", "ugt",  "uge", "ult",
                                               "ule",   "une", "uno", "true", NULL};

static const char *const *predicates_of(const dfg_op *op) {
    return op->rule->from == DFG_FLOAT ? float_predicates : integer_predicates;
}

static void parse_predicate(dfg_parser *p, dfg_op *op) {
    firth_location location = firth_dfg_here(p);
    const char *word = *p->at == '"' ? firth_dfg_string(p) : firth_dfg_word(p, "a predicate");
    firth_strings known = {0};
    for (const char *const *name = predicates_of(op); *name; name++, op->code++) {
        if (strcmp(*name, word) == 0) return;
        FIRTH_PUSH(p->arena, known, *name);
    }
    firth_dfg_refuse(p->m, location, "%s has no predicate `%s`; it takes %s", op->name, word,
                     firth_join(p->arena, known));
}

static void parse_comparison(dfg_parser *p, dfg_op *op) {
    parse_predicate(p, op);
    firth_dfg_expect(p, ",");
    firth_dfg_parse_exactly(p, op, 2);
    const dfg_type *type = firth_dfg_parse_tail(p, op);
    firth_dfg_check_operand(p, op, 0, type);
    firth_dfg_add_result(p->m, op, firth_dfg_with_element(p, type, "i1"));
}

static void check_comparison(dfg_parser *p, dfg_op *op) {
    firth_dfg_check_counts(p, op, 2, 1);
    const dfg_type *type = firth_dfg_operand_type(op, 0);
    firth_dfg_check_operand(p, op, 1, type);
    firth_dfg_check_elements(p, op, type, op->rule->from);
    const dfg_type *truth = firth_dfg_with_element(p, type, "i1");
    firth_dfg_require(p, op, firth_dfg_result_type(op, 0) == truth, "gives %s", truth->name);
    if (!op->is_generic) return;
    const dfg_attribute *predicate = firth_dfg_find_attribute(op, "predicate");
    int64_t code = predicate ? firth_dfg_integer_of(p->m, predicate) : -1;
    int count = op->rule->from == DFG_FLOAT ? FIRTH_COUNT(float_predicates)
                                            : FIRTH_COUNT(integer_predicates);
    firth_dfg_require(p, op, code >= 0 && code < count - 1, "needs a predicate");
    op->code = (int)code;
}

/* `relation` is lt, le, gt or ge. */
static firth_node *compare(firth_graph *g, const char *relation, firth_node *a, firth_node *b) {
    bool is_less = relation[0] == 'l';
    return firth_binary(g, relation[1] == 't' ? FIRTH_LT : FIRTH_LE, is_less ? a : b,
                        is_less ? b : a);
}

static firth_node *integer_comparison(const dfg_terms *t) {
    const char *name = integer_predicates[t->op->code];
    if (!name[2]) return firth_binary(t->g, *name == 'e' ? FIRTH_EQ : FIRTH_NE, t->x[0], t->x[1]);
    firth_node *a = t->x[0], *b = t->x[1];
    if (firth_is_signed(a->type) && firth_dfg_range(a).low >= 0 && firth_dfg_range(b).low >= 0)
        return compare(t->g, name + 1, a, b);
    firth_node *(*as)(firth_graph *, firth_node *) =
        *name == 'u' ? firth_dfg_unsigned : firth_dfg_signed;
    a = as(t->g, a);
    return compare(t->g, name + 1, a, as(t->g, b));
}

static firth_node *ordered_comparison(firth_graph *g, const char *name, firth_node *a,
                                      firth_node *b) {
    if (strcmp(name, "false") == 0) return firth_number(g, FIRTH_BOOL, false);
    if (strcmp(name, "oeq") == 0) return firth_binary(g, FIRTH_EQ, a, b);
    bool is_ord = strcmp(name, "ord") == 0;
    if (!is_ord && strcmp(name, "one") != 0) return compare(g, name + 1, a, b);
    firth_node *less = compare(g, is_ord ? "le" : "lt", a, b);
    return firth_binary(g, FIRTH_OR, less, compare(g, "gt", a, b));
}

/* Each predicate of the second half is the negation of one of the first. */
static firth_node *float_comparison(const dfg_terms *t) {
    static const char *const opposites[] = {"one", "ole", "olt", "oge",
                                            "ogt", "oeq", "ord", "false"};
    int code = t->op->code, half = FIRTH_COUNT(opposites);
    if (code < half) return ordered_comparison(t->g, float_predicates[code], t->x[0], t->x[1]);
    return firth_unary(t->g, FIRTH_NOT,
                       ordered_comparison(t->g, opposites[code - half], t->x[0], t->x[1]));
}

/* Selection. */

static void parse_select(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 3);
    const dfg_type *type = firth_dfg_parse_tail(p, op);
    if (firth_dfg_accept(p, ",")) {
        firth_dfg_check_operand(p, op, 0, type);
        type = firth_dfg_parse_type(p);
    }
    firth_dfg_add_result(p->m, op, type);
}

static void check_select(dfg_parser *p, dfg_op *op) {
    firth_dfg_check_counts(p, op, 3, 1);
    const dfg_type *type = firth_dfg_result_type(op, 0);
    bool is_whole = !(firth_dfg_operand_type(op, 0)->kind & (DFG_VECTOR | DFG_TENSOR));
    firth_dfg_check_operand(p, op, 0,
                            is_whole ? firth_dfg_named_type(p->m, "i1")
                                     : firth_dfg_with_element(p, type, "i1"));
    firth_dfg_check_operand(p, op, 1, type);
    firth_dfg_check_operand(p, op, 2, type);
}

static firth_node *selection(const dfg_terms *t) {
    if (firth_dfg_result_type(t->op, 0)->kind == DFG_MEMREF)
        firth_dfg_obstruct(
            t->l->m, t->op->location, FIRTH_UNSUPPORTED,
            "a choice between memrefs is not supported; use each in a side of scf.if");
    return firth_select(t->g, t->x[0], t->x[1], t->x[2]);
}

/* The index dialect writes no types. */

static void parse_on_indices(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_exactly(p, op, 2);
    firth_dfg_parse_attributes(p, op);
    firth_dfg_add_result(p->m, op, firth_dfg_named_type(p->m, "index"));
}

static void parse_index_comparison(dfg_parser *p, dfg_op *op) {
    parse_predicate(p, op);
    firth_dfg_expect(p, "(");
    firth_dfg_parse_exactly(p, op, 2);
    firth_dfg_expect(p, ")");
    firth_dfg_parse_attributes(p, op);
    firth_dfg_add_result(p->m, op, firth_dfg_named_type(p->m, "i1"));
}

#define EACH(name, parse, check, formula, arity, code, kinds)                                      \
    {name, parse, firth_dfg_lower_elementwise, 0, check, formula, arity, code, kinds, 0}
#define BINARY(name, formula, code, kinds)                                                         \
    EACH(name, firth_dfg_parse_elementwise, firth_dfg_check_elementwise, formula, 2, code, kinds)
#define INTEGER(name, index_name, formula, code)                                                   \
    BINARY("arith." name, formula, code, DFG_WHOLE),                                               \
        EACH("index." index_name, parse_on_indices, firth_dfg_check_elementwise, formula, 2, code, \
             DFG_INDEX)

const dfg_rule firth_dfg_arith_rules[] = {
    {"arith.constant", parse_constant, lower_constant, .check = check_constant},
    {"index.constant", parse_constant, lower_constant, .check = check_constant, .code = true},
    {"index.bool.constant", parse_constant, lower_constant, .check = check_constant},

    INTEGER("addi", "add", wrapping, FIRTH_ADD),
    INTEGER("subi", "sub", wrapping, FIRTH_SUBTRACT),
    INTEGER("muli", "mul", wrapping, FIRTH_MULTIPLY),
    INTEGER("divsi", "divs", division, FIRTH_DIVIDE),
    INTEGER("divui", "divu", division, FIRTH_DIVIDE | UNSIGNED),
    INTEGER("ceildivsi", "ceildivs", division, FIRTH_DIVIDE | ROUNDS_UP),
    INTEGER("ceildivui", "ceildivu", division, FIRTH_DIVIDE | ROUNDS_UP | UNSIGNED),
    INTEGER("floordivsi", "floordivs", division, FIRTH_DIVIDE | ROUNDS_DOWN),
    INTEGER("remsi", "rems", division, FIRTH_REMAINDER),
    INTEGER("remui", "remu", division, FIRTH_REMAINDER | UNSIGNED),
    INTEGER("andi", "and", plain, FIRTH_AND),
    INTEGER("ori", "or", plain, FIRTH_OR),
    INTEGER("xori", "xor", plain, FIRTH_XOR),
    INTEGER("shli", "shl", ordered, FIRTH_SHIFT_LEFT | UNSIGNED),
    INTEGER("shrsi", "shrs", ordered, FIRTH_SHIFT_RIGHT),
    INTEGER("shrui", "shru", ordered, FIRTH_SHIFT_RIGHT | UNSIGNED),
    INTEGER("minsi", "mins", ordered, FIRTH_MIN),
    INTEGER("minui", "minu", ordered, FIRTH_MIN | UNSIGNED),
    INTEGER("maxsi", "maxs", ordered, FIRTH_MAX),
    INTEGER("maxui", "maxu", ordered, FIRTH_MAX | UNSIGNED),
    EACH("arith.addui_extended", parse_extended, NULL, carrying_sum, 2, FIRTH_ADD, DFG_WHOLE),
    EACH("arith.mulsi_extended", parse_extended, NULL, wide_product, 2, 0, DFG_WHOLE),
    EACH("arith.mului_extended", parse_extended, NULL, wide_product, 2, UNSIGNED, DFG_WHOLE),

    BINARY("arith.addf", plain, FIRTH_ADD, DFG_FLOAT),
    BINARY("arith.subf", plain, FIRTH_SUBTRACT, DFG_FLOAT),
    BINARY("arith.mulf", plain, FIRTH_MULTIPLY, DFG_FLOAT),
    BINARY("arith.divf", plain, FIRTH_DIVIDE, DFG_FLOAT),
    BINARY("arith.remf", library, FIRTH_MATH_FMOD, DFG_FLOAT),
    BINARY("arith.minnumf", library, FIRTH_MATH_FMIN, DFG_FLOAT),
    BINARY("arith.maxnumf", library, FIRTH_MATH_FMAX, DFG_FLOAT),
    BINARY("arith.minimumf", extremum, FIRTH_MIN, DFG_FLOAT),
    BINARY("arith.maximumf", extremum, FIRTH_MAX, DFG_FLOAT),
    BINARY("arith.minf", extremum, FIRTH_MIN, DFG_FLOAT),
    BINARY("arith.maxf", extremum, FIRTH_MAX, DFG_FLOAT),
    EACH("arith.negf", firth_dfg_parse_elementwise, firth_dfg_check_elementwise, plain, 1,
         FIRTH_NEGATE, DFG_FLOAT),

    EACH("arith.cmpi", parse_comparison, check_comparison, integer_comparison, 2, 0, DFG_WHOLE),
    EACH("arith.cmpf", parse_comparison, check_comparison, float_comparison, 2, 0, DFG_FLOAT),
    EACH("index.cmp", parse_index_comparison, check_comparison, integer_comparison, 2, 0,
         DFG_INDEX),
    EACH("arith.select", parse_select, check_select, selection, 3, 0, 0),

    BINARY("llvm.add", wrapping, FIRTH_ADD, DFG_INTEGER),
    BINARY("llvm.sub", wrapping, FIRTH_SUBTRACT, DFG_INTEGER),
    BINARY("llvm.mul", wrapping, FIRTH_MULTIPLY, DFG_INTEGER),
    BINARY("llvm.and", plain, FIRTH_AND, DFG_INTEGER),
    BINARY("llvm.or", plain, FIRTH_OR, DFG_INTEGER),
    BINARY("llvm.xor", plain, FIRTH_XOR, DFG_INTEGER),
    {0},
};
