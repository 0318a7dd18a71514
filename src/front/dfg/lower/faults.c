/* Faults, and the intervals that show where none can arise. */
#include "front/dfg/lower/lowering.h"

#include <inttypes.h>

enum { MOST_LEVELS = 8 };

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t greatest(int64_t a, int64_t b) {
    return a < b ? b : a;
}

static dfg_range range_of_type(firth_type type) {
    int bits = 8 * firth_type_size(type);
    if (type == FIRTH_BOOL) return (dfg_range){0, 1};
    if (bits >= 64) return (dfg_range){INT64_MIN, INT64_MAX};
    int64_t half = INT64_C(1) << (bits - 1);
    return firth_is_signed(type) ? (dfg_range){-half, half - 1} : (dfg_range){0, 2 * half - 1};
}

static bool holds(firth_type type, dfg_range range) {
    return range_of_type(type).low <= range.low && range.high <= range_of_type(type).high;
}

/* Of a sum, a difference or a product. False if it may overflow. */
static bool span(firth_op op, dfg_range a, dfg_range b, dfg_range *range) {
    *range = (dfg_range){INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t x = corner & 1 ? a.high : a.low, y = corner & 2 ? b.high : b.low, z;
        if (op == FIRTH_ADD        ? __builtin_add_overflow(x, y, &z)
            : op == FIRTH_SUBTRACT ? __builtin_sub_overflow(x, y, &z)
                                   : __builtin_mul_overflow(x, y, &z))
            return false;
        *range = (dfg_range){least(range->low, z), greatest(range->high, z)};
    }
    return true;
}

static bool bound_binary(const firth_node *node, dfg_range a, dfg_range b, dfg_range *range) {
    bool is_ordered = node->type != FIRTH_U64 || (a.low >= 0 && b.low >= 0);
    bool is_natural = a.low >= 0 || node->type == FIRTH_U64;
    switch (node->op) {
    case FIRTH_ADD:
    case FIRTH_SUBTRACT:
    case FIRTH_MULTIPLY: return span(node->op, a, b, range);
    case FIRTH_MIN:
        *range = (dfg_range){is_ordered ? least(a.low, b.low) : 0,
                             is_ordered ? least(a.high, b.high) : b.high};
        return is_ordered || b.low >= 0;
    case FIRTH_MAX:
        *range = (dfg_range){greatest(a.low, b.low), greatest(a.high, b.high)};
        return is_ordered;
    case FIRTH_AND:
        *range = (dfg_range){0, b.low >= 0 ? b.high : a.high};
        return a.low >= 0 || b.low >= 0;
    case FIRTH_REMAINDER:
        if (b.low < 1) return false;
        *range = (dfg_range){is_natural ? 0 : 1 - b.high, b.high - 1};
        return true;
    case FIRTH_DIVIDE:
        if (a.low < 0 || b.low < 1) return false;
        *range = (dfg_range){a.low / b.high, a.high / b.low};
        return true;
    case FIRTH_SHIFT_RIGHT:
        if (a.low < 0 || b.low < 0 || b.high >= 8 * firth_type_size(node->type)) return false;
        *range = (dfg_range){a.low >> b.high, a.high >> b.low};
        return true;
    case FIRTH_SELECT:
        *range = (dfg_range){least(a.low, b.low), greatest(a.high, b.high)};
        return true;
    default: return false;
    }
}

static dfg_range range_within(const firth_node *node, int levels) {
    dfg_range any = range_of_type(node->type), range = any;
    if (firth_is_floating(node->type)) return (dfg_range){INT64_MIN, INT64_MAX};
    if (node->op == FIRTH_CONSTANT)
        return (dfg_range){node->constant.integer, node->constant.integer};
    if (!levels-- || node->type == FIRTH_BOOL) return any;
    if (node->op == FIRTH_THREAD_ID) {
        range.low = range_within(node->control->inputs[0], levels).low;
        range.high =
            greatest(range_within(node->control->inputs[1], levels).high, INT64_MIN + 1) - 1;
        range.high = greatest(range.low, range.high);
    } else if (node->op == FIRTH_CONVERT || node->op == FIRTH_NARROW) {
        range = range_within(node->inputs[0], levels);
    } else if (firth_is_arithmetic(node) && node->input_count > 1) {
        firth_node *const *pair = node->inputs + node->input_count - 2;
        if (!bound_binary(node, range_within(pair[0], levels), range_within(pair[1], levels),
                          &range))
            return any;
    }
    return holds(node->type, range) ? range : any;
}

dfg_range firth_dfg_range(const firth_node *node) {
    return range_within(node, MOST_LEVELS);
}

bool firth_dfg_cannot_overflow(firth_op op, const firth_node *a, const firth_node *b) {
    dfg_range range;
    return span(op, firth_dfg_range(a), firth_dfg_range(b), &range) && holds(a->type, range);
}

/* 1 + its place among the network's. */
static int number_fault(dfg_lowering *l, const char *text) {
    firth_arena *arena = l->m->arena;
    const char *key = firth_format(arena, "%s %s", firth_dfg_place(l->m, l->g->here), text);
    const int *known = firth_look_up(&l->faults, key);
    if (known) return *known;
    FIRTH_PUSH(arena, l->network->faults,
               (firth_fault){.location = l->g->here, .text = firth_copy_string(arena, text)});
    int number = l->network->faults.count;
    firth_enter_word(&l->faults, key, firth_duplicate(arena, &number, 1, sizeof number));
    return number;
}

void firth_dfg_raise(dfg_lowering *l, firth_node *is_bad, const char *text) {
    firth_graph *g = l->g;
    if (firth_is_constant(is_bad, false)) return;
    l->needs->has_faults = true;
    if (l->is_rehearsal) return;
    firth_node *zero = firth_dfg_index(l, 0);
    firth_node *raised = firth_select(g, is_bad, firth_number(g, FIRTH_I32, number_fault(l, text)),
                                      firth_number(g, FIRTH_I32, 0));
    firth_dfg_put(l, l->fault, zero,
                  firth_binary(g, FIRTH_MAX, firth_read(g, l->fault->version, &zero), raised));
    l->has_faulted->version = firth_binary(g, FIRTH_OR, l->has_faulted->version, is_bad);
}

firth_node *firth_dfg_subscript(dfg_lowering *l, firth_node *index, int64_t count,
                                const dfg_type *array) {
    firth_graph *g = l->g;
    firth_node *wide = firth_convert(g, FIRTH_I64, index), *kept = wide;
    dfg_range range = firth_dfg_range(wide);
    if (range.low < 0) kept = firth_binary(g, FIRTH_MAX, kept, firth_dfg_index(l, 0));
    if (range.high >= count) kept = firth_binary(g, FIRTH_MIN, kept, firth_dfg_index(l, count - 1));
    if (kept != wide)
        firth_dfg_raise(l, firth_binary(g, FIRTH_NE, kept, wide),
                        firth_format(l->arena,
                                     "a subscript of %s is out of range: it must be 0 to %" PRId64,
                                     array->name, count - 1));
    return kept;
}
