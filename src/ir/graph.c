#include "ir/graph.h"

const char *firth_op_name(firth_op op) {
    static const char *const names[FIRTH_OP_COUNT] = {
        [FIRTH_START] = "Start",
        [FIRTH_REGION] = "Region",
        [FIRTH_IF] = "If",
        [FIRTH_PROJECTION] = "Projection",
        [FIRTH_FORK] = "Fork",
        [FIRTH_JOIN] = "Join",
        [FIRTH_RETURN] = "Return",
        [FIRTH_PHI] = "Phi",
        [FIRTH_THREAD_ID] = "ThreadID",
        [FIRTH_REDUCE] = "Reduce",
        [FIRTH_ALLOCATE] = "Allocate",
        [FIRTH_READ] = "Read",
        [FIRTH_WRITE] = "Write",
        [FIRTH_CALL] = "Call",
        [FIRTH_RESULT] = "Result",
        [FIRTH_PARAMETER] = "Parameter",
        [FIRTH_DYNAMIC_CONSTANT] = "DynamicConstant",
        [FIRTH_CONSTANT] = "Constant",
        [FIRTH_TABLE] = "Table",
        [FIRTH_NEGATE] = "Negate",
        [FIRTH_NOT] = "Not",
        [FIRTH_ADD] = "Add",
        [FIRTH_SUBTRACT] = "Subtract",
        [FIRTH_MULTIPLY] = "Multiply",
        [FIRTH_DIVIDE] = "Divide",
        [FIRTH_REMAINDER] = "Remainder",
        [FIRTH_FLOOR_DIVIDE] = "FloorDivide",
        [FIRTH_MIN] = "Min",
        [FIRTH_MAX] = "Max",
        [FIRTH_AND] = "And",
        [FIRTH_OR] = "Or",
        [FIRTH_XOR] = "Xor",
        [FIRTH_SHIFT_LEFT] = "ShiftLeft",
        [FIRTH_SHIFT_RIGHT] = "ShiftRight",
        [FIRTH_LT] = "LT",
        [FIRTH_LE] = "LE",
        [FIRTH_EQ] = "EQ",
        [FIRTH_NE] = "NE",
        [FIRTH_SELECT] = "Select",
        [FIRTH_CONVERT] = "Convert",
        [FIRTH_NARROW] = "Narrow",
        [FIRTH_BITCAST] = "BitCast",
        [FIRTH_MATH] = "Math",
        [FIRTH_LOAD] = "Load",
        [FIRTH_ADDRESS] = "Address",
        [FIRTH_PACK] = "Pack",
        [FIRTH_LANE] = "Lane",
        [FIRTH_INTRINSIC] = "Intrinsic",
    };
    return names[op];
}

bool firth_may_trap(const firth_node *node) {
    if (node->op != FIRTH_DIVIDE && node->op != FIRTH_REMAINDER) return false;
    if (firth_is_floating(node->type)) return false;
    const firth_node *divisor = node->inputs[1];
    return divisor->op != FIRTH_CONSTANT || firth_is_constant(divisor, 0) ||
           firth_is_constant(divisor, -1);
}

bool firth_type_holds(firth_type wide, firth_type narrow) {
    int wide_size = firth_type_size(wide), narrow_size = firth_type_size(narrow);
    if (wide == narrow || narrow == FIRTH_BOOL) return true;
    if (firth_is_floating(narrow)) return wide > narrow;
    if (firth_is_signed(narrow) && firth_is_unsigned(wide)) return false;
    return wide_size > narrow_size;
}
