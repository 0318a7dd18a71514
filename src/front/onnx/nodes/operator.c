/* The table of operators, and the checks of a node against its row. */
#include "front/onnx/walk.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_OPSET = 7, LAST_OPSET = 29 };

static const firth_operator *const families[] = {
#define FIRTH_FAMILY(name) firth_##name##_operators,
#include "front/onnx/operators/families.inc"
};

static const char *why_not_supported(const char *name) {
    static const struct {
        const char *word, *reason;
    } kinds[] = {
        {"Sequence", "sequences that change are not supported"},
        {"Optional", "optionals are not supported"},
        {"String", "strings are not supported"},
        {"Regex", "strings are not supported"},
        {"Random", "random draws are not supported"},
        {"Bernoulli", "random draws are not supported"},
        {"Multinomial", "random draws are not supported"},
        {"ImageDecoder", "image decoding is not supported"},
    };
    for (int i = 0; i < FIRTH_COUNT(kinds); i++)
        if (strstr(name, kinds[i].word)) return kinds[i].reason;
    return "the operator is not supported";
}

firth_status firth_take_dtype(int64_t number, firth_dtype *dtype, firth_location place,
                              firth_error *error) {
    static const char *const others[] = {[8] = "strings",
                                         [14] = "complex numbers",
                                         [15] = "complex numbers",
                                         [17] = "8-bit floats",
                                         [18] = "8-bit floats",
                                         [19] = "8-bit floats",
                                         [20] = "8-bit floats",
                                         [21] = "types under 8 bits",
                                         [22] = "types under 8 bits",
                                         [23] = "types under 8 bits",
                                         [24] = "8-bit floats",
                                         [25] = "types under 8 bits",
                                         [26] = "types under 8 bits",
                                         [27] = "types under 8 bits",
                                         [28] = "types under 8 bits"};
    if (number < 1 || number >= FIRTH_COUNT(others))
        return firth_fail(error, place, FIRTH_BAD_INPUT, "%" PRId64 " is no element type", number);
    if (others[number])
        return firth_fail(error, place, FIRTH_UNSUPPORTED, "%s are not supported", others[number]);
    *dtype = (firth_dtype)number;
    return FIRTH_OK;
}

static const firth_operator *find_row(const char *name) {
    for (int i = 0; i < FIRTH_COUNT(families); i++)
        for (const firth_operator *row = families[i]; row->name; row++)
            if (strcmp(row->name, name) == 0) return row;
    return NULL;
}

/* Did the opsets before FIRST_OPSET mean the same by it? */
static bool has_one_meaning(const char *name) {
    static const char *const names[] = {
        "Abs",    "Ceil",     "Constant", "Exp",        "Floor", "Identity", "Log",
        "MatMul", "Neg",      "Not",      "Reciprocal", "Relu",  "Shape",    "Sigmoid",
        "Size",   "Softplus", "Softsign", "Sqrt",       "Tanh",  "Transpose"};
    for (int i = 0; i < FIRTH_COUNT(names); i++)
        if (strcmp(names[i], name) == 0) return true;
    return false;
}

firth_status firth_find_operator(firth_operation *op) {
    firth_map *found = &op->visit->importer->operators;
    const char *name = op->visit->node->op_type;
    int64_t opset = op->visit->space->expansion->opset;
    if (!firth_get(found, name)) firth_put(found, name, find_row(name));
    if (!(op->kind = firth_get(found, name)))
        return firth_refuse(op, "%s", why_not_supported(name));
    if (!opset) return firth_reject(op, "the model imports no opset of the standard domain");
    if ((opset < FIRST_OPSET && !has_one_meaning(name)) || opset > LAST_OPSET)
        return firth_refuse(op, "opset %" PRId64 " is not supported, only %d to %d", opset,
                            FIRST_OPSET, LAST_OPSET);
    op->opset = (int)opset;
    if (op->opset < op->kind->since)
        return firth_reject(op, "the operator needs opset %d, but the model imports %d",
                            op->kind->since, op->opset);
    return FIRTH_OK;
}

static void print_types(firth_text *out, unsigned types) {
    static const struct {
        unsigned types;
        const char *name;
    } groups[] = {{FIRTH_ANY_TYPE, "any"}, {FIRTH_FLOATS, "floats"}, {FIRTH_INTEGERS, "integers"}};
    const char *separator = "";
    for (int i = 0; i < FIRTH_COUNT(groups); i++) {
        if ((types & groups[i].types) != groups[i].types) continue;
        firth_print(out, "%s%s", separator, groups[i].name);
        types &= ~groups[i].types;
        separator = ", ";
    }
    for (firth_dtype dtype = FIRTH_FLOAT32; dtype <= FIRTH_BFLOAT16; dtype++) {
        if (!(types & FIRTH_ONLY(dtype))) continue;
        firth_print(out, "%s%s", separator, firth_name_dtype(dtype));
        separator = ", ";
    }
}

static unsigned types_for(const firth_operation *op, int index, char letter) {
    const firth_tensor *first = op->inputs[0];
    if (index == 0) return op->kind->types;
    switch (toupper(letter)) {
    case 'T': return first ? FIRTH_ONLY(first->dtype) : op->kind->types;
    case 'I': return FIRTH_INDICES;
    case 'B': return FIRTH_BOOLS;
    case 'F': return FIRTH_FLOATS;
    default: return FIRTH_ANY_TYPE;
    }
}

static firth_status check_input(firth_operation *op, int index, char letter) {
    const firth_tensor *t = firth_operand(op, index);
    if (!t) return islower(letter) ? FIRTH_OK : firth_reject(op, "input %d is missing", index);
    if (t->items && letter != 'S')
        return firth_refuse(op, "input %d is a sequence, which is not supported there", index);
    if (!t->items && letter == 'S') return firth_reject(op, "input %d is no sequence", index);
    unsigned types = types_for(op, index, letter);
    if (types & FIRTH_ONLY(t->dtype)) return FIRTH_OK;
    firth_text allowed = {.arena = op->w->arena};
    print_types(&allowed, types);
    return firth_reject(op, "input %d is %s, but the operator takes %s there", index,
                        firth_name_dtype(t->dtype), firth_string(&allowed));
}

firth_status firth_check_signature(firth_operation *op) {
    const char *letters = op->kind->inputs;
    int count = (int)strcspn(letters, "*");
    if (op->input_count > count && !letters[count])
        return firth_reject(op, "there are %d inputs, but the operator takes at most %d",
                            op->input_count, count);
    if (op->kind->outputs >= 0 && op->output_count > op->kind->outputs)
        return firth_reject(op, "there are %d outputs, but the operator gives at most %d",
                            op->output_count, op->kind->outputs);
    for (int i = 0; i < count || i < op->input_count; i++)
        FIRTH_TRY(check_input(op, i, letters[i < count ? i : count - 1]));
    return FIRTH_OK;
}

static int compare_rows(const void *a, const void *b) {
    return strcmp(((const firth_operator *)a)->name, ((const firth_operator *)b)->name);
}

void firth_onnx_print_operators(firth_text *out) {
    FIRTH_LIST(firth_operator) rows = {0};
    for (int i = 0; i < FIRTH_COUNT(families); i++)
        for (const firth_operator *row = families[i]; row->name; row++)
            FIRTH_PUSH(out->arena, rows, *row);
    if (rows.items) qsort(rows.items, (size_t)rows.count, sizeof *rows.items, compare_rows);
    firth_print(out, "| Operator | From opset | Types of the first input |\n|---|---|---|\n");
    FIRTH_EACH (row, rows) {
        firth_print(out, "| %s | %d | ", row->name,
                    row->since < FIRST_OPSET ? FIRST_OPSET : row->since);
        print_types(out, *row->inputs ? row->types : 0);
        firth_print(out, " |\n");
    }
}
