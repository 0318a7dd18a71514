/* Expressions as C. Index arithmetic is written plainly. Other signed arithmetic wraps, because it
 * may run in a lane or on a side of a choice that the source would have skipped. */
#include "emit/printer.h"

#include <string.h>

typedef enum precedence {
    ANY,
    CHOICE,
    EITHER,
    BOTH,
    COMPARISON,
    SUM,
    PRODUCT,
    UNARY,
    PRIMARY
} precedence;

typedef struct phrase {
    const char *text;
    precedence binds;
} phrase;

#define TEXT(...) firth_format(p->code->arena, __VA_ARGS__)

static phrase phrase_of(firth_printer *p, firth_node *node, bool is_index);

static const char *operand(firth_printer *p, firth_node *node, precedence needed, bool is_index) {
    phrase own = phrase_of(p, node, is_index);
    return own.binds >= needed ? own.text : TEXT("(%s)", own.text);
}

static const char *type_of(firth_printer *p, const firth_node *node) {
    return firth_dialect_type(p, node->type, node->lanes);
}

static const char *list_of(firth_printer *p, const firth_node *node, bool is_index) {
    firth_text list = {.arena = p->code->arena};
    for (int i = 0; i < node->input_count; i++)
        firth_print(&list, "%s%s", i ? ", " : "", operand(p, node->inputs[i], ANY, is_index));
    return firth_string(&list);
}

/* A call of the prelude's `name` for the type of `model`. */
static phrase call(firth_printer *p, const char *name, const firth_node *model,
                   const firth_node *node, bool is_index) {
    const char *lanes = model->lanes ? TEXT("x%d", model->lanes) : "";
    return (phrase){TEXT("firth_%s_%s%s(%s)", name, firth_type_name(model->type), lanes,
                         list_of(p, node, is_index)),
                    PRIMARY};
}

/* The runtime names an array in its messages. */
static phrase gpu_call(firth_printer *p, const char *name, const firth_node *node) {
    firth_text text = {.arena = p->code->arena};
    firth_print(&text, "firth_gpu->%s(gpu%s%s", name, node->input_count ? ", " : "",
                list_of(p, node, true));
    if (strcmp(name, "require_host") == 0)
        firth_print(&text, ", %s", firth_c_string(text.arena, node->inputs[0]->variable->name));
    return (phrase){TEXT("%s)", firth_string(&text)), PRIMARY};
}

static phrase intrinsic(firth_printer *p, const firth_node *node) {
    if (strncmp(node->intrinsic, "gpu_", 4) == 0) return gpu_call(p, node->intrinsic + 4, node);
    const firth_node *model = node;
    for (int i = 0; !node->lanes && i < node->input_count; i++)
        if (node->inputs[i]->lanes) model = node->inputs[i];
    if (model->lanes) return call(p, node->intrinsic, model, node, false);
    return (phrase){TEXT("firth_%s(%s)", node->intrinsic, list_of(p, node, true)), PRIMARY};
}

/* Nothing on a device raises an exception, so rint is nearbyint. */
static phrase device_math(firth_printer *p, const firth_node *node) {
    firth_math function = node->function == FIRTH_MATH_NEARBYINT ? FIRTH_MATH_RINT : node->function;
    bool has_suffix = p->dialect == FIRTH_TARGET_CUDA && node->type == FIRTH_F32;
    return (phrase){
        TEXT("%s%s(%s)", firth_math_name(function), has_suffix ? "f" : "", list_of(p, node, false)),
        PRIMARY};
}

static phrase math(firth_printer *p, const firth_node *node) {
    if (p->dialect != FIRTH_TARGET_CPU) return device_math(p, node);
    bool is_in_prelude =
        node->function <= FIRTH_MATH_FMA || (p->may_approximate && p->function->is_optimised &&
                                             firth_math_has_approximation(node->function));
    const char *name = firth_math_name(node->function);
    if (is_in_prelude && node->type != FIRTH_LONG_DOUBLE) return call(p, name, node, node, false);
    const char *suffix = node->type == FIRTH_F32 ? "f" : node->type == FIRTH_F64 ? "" : "l";
    return (phrase){TEXT("__builtin_%s%s(%s)", name, suffix, list_of(p, node, false)), PRIMARY};
}

static bool is_index_arithmetic(firth_code *c, firth_node *node) {
    firth_nodes loads = firth_loads(c, node);
    FIRTH_EACH (load, loads) {
        const firth_variable *read = (*load)->variable;
        bool is_small =
            read->role == FIRTH_ARGUMENT && !read->rank && firth_type_size(read->type) < 8;
        if (read->role != FIRTH_INDEX && !read->is_size && !is_small) return false;
    }
    return true;
}

static const char *symbol_of(firth_op op) {
    static const char *const symbols[FIRTH_OP_COUNT] = {
        [FIRTH_NEGATE] = "-",    [FIRTH_NOT] = "~",         [FIRTH_ADD] = "+",
        [FIRTH_SUBTRACT] = "-",  [FIRTH_MULTIPLY] = "*",    [FIRTH_DIVIDE] = "/",
        [FIRTH_REMAINDER] = "%", [FIRTH_AND] = "&",         [FIRTH_OR] = "|",
        [FIRTH_XOR] = "^",       [FIRTH_SHIFT_LEFT] = "<<", [FIRTH_SHIFT_RIGHT] = ">>",
        [FIRTH_LT] = "<",        [FIRTH_LE] = "<=",         [FIRTH_EQ] = "==",
        [FIRTH_NE] = "!=",
    };
    return symbols[op];
}

static phrase cast(firth_printer *p, const char *type, phrase value) {
    return (phrase){TEXT(value.binds >= UNARY ? "(%s)%s" : "(%s)(%s)", type, value.text), UNARY};
}

static bool is_shift(const firth_node *node) {
    return node->op == FIRTH_SHIFT_LEFT || node->op == FIRTH_SHIFT_RIGHT;
}

/* The operation with its operands cast to `type`, unless that is NULL. */
static phrase apply(firth_printer *p, const firth_node *node, const char *type, bool is_index) {
    precedence binds = node->input_count == 1                                      ? UNARY
                       : node->op == FIRTH_ADD || node->op == FIRTH_SUBTRACT       ? SUM
                       : node->op >= FIRTH_MULTIPLY && node->op <= FIRTH_REMAINDER ? PRODUCT
                       : firth_is_comparison(node)                                 ? COMPARISON
                                                                                   : CHOICE;
    const char *sides[2] = {0};
    for (int i = 0; i < node->input_count; i++) {
        /* Bit operations get brackets that C does not need, but readers and -Wall do. */
        precedence needed = binds == CHOICE  ? UNARY
                            : binds == UNARY ? PRIMARY
                                             : binds + (i == 1 || binds == COMPARISON);
        sides[i] = type ? cast(p, type, phrase_of(p, node->inputs[i], is_index)).text
                        : operand(p, node->inputs[i], needed, is_index);
    }
    if (node->input_count == 1) return (phrase){TEXT("%s%s", symbol_of(node->op), sides[0]), UNARY};
    int width = 8 * firth_type_size(node->type);
    const firth_node *count = node->inputs[1];
    if (is_shift(node) && (count->op != FIRTH_CONSTANT || count->constant.integer < 0 ||
                           count->constant.integer >= width))
        sides[1] = TEXT("(%s & %d)", sides[1], width - 1);
    return (phrase){TEXT("%s %s %s", sides[0], symbol_of(node->op), sides[1]), binds};
}

static phrase integer_arithmetic(firth_printer *p, firth_node *node, bool is_index) {
    static const char *const wrapping[FIRTH_OP_COUNT] = {[FIRTH_NEGATE] = "negate",
                                                         [FIRTH_ADD] = "add",
                                                         [FIRTH_SUBTRACT] = "subtract",
                                                         [FIRTH_MULTIPLY] = "multiply"};
    int size = firth_type_size(node->type);
    bool may_overflow = wrapping[node->op] || node->op == FIRTH_SHIFT_LEFT;
    if (!node->lanes && size < 4)
        return cast(p, type_of(p, node), apply(p, node, may_overflow ? "unsigned" : NULL, false));
    bool is_plain_index = node->type == FIRTH_I64 && !node->lanes && !is_shift(node) &&
                          (is_index || is_index_arithmetic(p->code, node));
    if (!may_overflow || firth_is_unsigned(node->type) || is_plain_index) {
        /* A small i64 constant is printed as an int, which may be too narrow to shift. */
        bool needs_width = is_shift(node) && node->inputs[0]->op == FIRTH_CONSTANT;
        return apply(p, node, needs_width ? type_of(p, node) : NULL, is_plain_index);
    }
    if (!node->lanes && wrapping[node->op]) return call(p, wrapping[node->op], node, node, false);
    const char *as_unsigned = firth_dialect_type(p, firth_unsigned_type(size), node->lanes);
    return cast(p, type_of(p, node), apply(p, node, as_unsigned, false));
}

static phrase logic(firth_printer *p, const firth_node *node) {
    if (node->op == FIRTH_NOT)
        return (phrase){TEXT("!%s", operand(p, node->inputs[0], UNARY, false)), COMPARISON};
    const char *sides[2];
    for (int i = 0; i < 2; i++) {
        bool continues = node->inputs[i]->op == node->op && node->op != FIRTH_XOR;
        sides[i] = operand(p, node->inputs[i],
                           node->op == FIRTH_XOR ? UNARY
                           : continues           ? EITHER
                                                 : COMPARISON,
                           false);
    }
    if (node->op == FIRTH_XOR) return (phrase){TEXT("%s != %s", sides[0], sides[1]), COMPARISON};
    return (phrase){TEXT("%s %s %s", sides[0], node->op == FIRTH_AND ? "&&" : "||", sides[1]),
                    node->op == FIRTH_AND ? BOTH : EITHER};
}

static phrase convert(firth_printer *p, const firth_node *node, bool is_index) {
    phrase value = phrase_of(p, node->inputs[0], is_index || node->op == FIRTH_NARROW);
    if (node->lanes)
        return (phrase){TEXT("__builtin_convertvector(%s, %s)", value.text, type_of(p, node)),
                        PRIMARY};
    if (node->type == FIRTH_BOOL)
        return (phrase){TEXT("%s != 0", operand(p, node->inputs[0], SUM, false)), COMPARISON};
    return cast(p, type_of(p, node), value);
}

static phrase bitcast(firth_printer *p, const firth_node *node) {
    phrase value = phrase_of(p, node->inputs[0], false);
    if (!node->lanes && firth_is_floating(node->type))
        return call(p, "from_bits", node, node, false);
    if (!node->lanes && firth_is_floating(node->inputs[0]->type))
        value = call(p, "to_bits", node->inputs[0], node, false);
    return cast(p, type_of(p, node), value);
}

/* Only these are sure to stay unfused, whatever nvcc's flags. */
static phrase real_arithmetic(firth_printer *p, const firth_node *node) {
    if (p->dialect != FIRTH_TARGET_CUDA || node->op != FIRTH_MULTIPLY)
        return apply(p, node, NULL, false);
    return (phrase){
        TEXT("__%cmul_rn(%s)", node->type == FIRTH_F32 ? 'f' : 'd', list_of(p, node, false)),
        PRIMARY};
}

static phrase choose(firth_printer *p, const firth_node *node, bool is_index) {
    const char *test = operand(p, node->inputs[0], EITHER, false);
    const char *if_true = operand(p, node->inputs[1], EITHER, is_index);
    /* Two small constants would make the choice an int. */
    if (node->type == FIRTH_I64 && node->inputs[1]->op == FIRTH_CONSTANT)
        if_true = TEXT("(firth_index)%s", if_true);
    return (phrase){
        TEXT("%s ? %s : %s", test, if_true, operand(p, node->inputs[2], CHOICE, is_index)), CHOICE};
}

static phrase address(firth_printer *p, const firth_node *node) {
    const char *name = firth_name_of(p, node->variable);
    if (!node->variable->rank) return (phrase){TEXT("&%s", name), UNARY};
    if (!node->input_count || firth_is_constant(node->inputs[0], 0)) return (phrase){name, PRIMARY};
    return (phrase){TEXT("%s + %s", name, operand(p, node->inputs[0], PRODUCT, true)), SUM};
}

static phrase phrase_of(firth_printer *p, firth_node *node, bool is_index) {
    const char *name = firth_get(&p->temporaries, node);
    if (name) return (phrase){name, PRIMARY};
    switch (node->op) {
    case FIRTH_CONSTANT:
        name = firth_dialect_constant(p, node);
        return (phrase){name, name[0] == '-' || (p->dialect && name[0] == '(') ? UNARY : PRIMARY};
    case FIRTH_LOAD:
        name = firth_name_of(p, node->variable);
        return (phrase){node->input_count ? TEXT("%s[%s]", name, list_of(p, node, true)) : name,
                        PRIMARY};
    case FIRTH_ADDRESS: return address(p, node);
    case FIRTH_PACK:
        return (phrase){TEXT("(%s){%s}", type_of(p, node), list_of(p, node, false)), UNARY};
    case FIRTH_LANE:
        return (phrase){TEXT("%s[%d]", operand(p, node->inputs[0], PRIMARY, false), node->index),
                        PRIMARY};
    case FIRTH_INTRINSIC: return intrinsic(p, node);
    case FIRTH_MATH: return math(p, node);
    case FIRTH_CONVERT:
    case FIRTH_NARROW: return convert(p, node, is_index);
    case FIRTH_BITCAST: return bitcast(p, node);
    case FIRTH_SELECT: return choose(p, node, is_index);
    case FIRTH_MIN: return call(p, "min", node, node, is_index);
    case FIRTH_MAX: return call(p, "max", node, node, is_index);
    case FIRTH_FLOOR_DIVIDE: return call(p, "floor_divide", node, node, is_index);
    default: break;
    }
    if (firth_is_comparison(node))
        return node->lanes ? cast(p, type_of(p, node), apply(p, node, NULL, false))
                           : apply(p, node, NULL, is_index);
    if (node->type == FIRTH_BOOL) return logic(p, node);
    return firth_is_floating(node->type) ? real_arithmetic(p, node)
                                         : integer_arithmetic(p, node, is_index);
}

const char *firth_c_expression(firth_printer *p, firth_node *node) {
    return phrase_of(p, node, false).text;
}

static void count_uses(firth_map *uses, firth_node *node) {
    firth_add_tally(uses, node, 1);
    for (int i = 0; firth_tally(uses, node) == 1 && i < node->input_count; i++)
        count_uses(uses, node->inputs[i]);
}

/* Short index arithmetic reads better in place. Returns the length left of `room`. */
static int room_after(const firth_node *node, int room) {
    if (node->input_count && (node->lanes || firth_is_floating(node->type))) return -1;
    for (int i = 0; i < node->input_count && room >= 0; i++)
        room = room_after(node->inputs[i], room);
    return room - 1;
}

static void print_shared(firth_printer *p, firth_node *node, const firth_map *uses,
                         firth_map *seen) {
    enum { LONGEST_REPEATED = 12 };
    if (firth_get(seen, node)) return;
    firth_put(seen, node, node);
    for (int i = 0; i < node->input_count; i++)
        print_shared(p, node->inputs[i], uses, seen);
    if (firth_tally(uses, node) < 2 || node->op == FIRTH_ADDRESS ||
        room_after(node, LONGEST_REPEATED) >= 0)
        return;
    const char *value = firth_c_expression(p, node), *name = firth_fresh_name(p, "t");
    firth_line(p, "const %s %s = %s;", type_of(p, node), name, value);
    firth_put(&p->temporaries, node, name);
}

void firth_print_shared(firth_printer *p, int count, firth_node *const *expressions) {
    firth_map uses = {.arena = p->code->arena}, seen = uses;
    p->temporaries = uses;
    for (int i = 0; i < count; i++)
        count_uses(&uses, expressions[i]);
    for (int i = 0; i < count; i++)
        print_shared(p, expressions[i], &uses, &seen);
}

const char *firth_c_alone(firth_printer *p, firth_node *node) {
    firth_print_shared(p, 1, &node);
    return firth_c_expression(p, node);
}
