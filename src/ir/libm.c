#include "ir/libm.h"

#define DESCRIBE(NAME, name, arity) {#name, arity},
static const struct {
    const char *name;
    int arity;
} functions[FIRTH_MATH_COUNT] = {FIRTH_MATH_FUNCTIONS(DESCRIBE)};

const char *firth_math_name(firth_math function) {
    return functions[function].name;
}

int firth_math_arity(firth_math function) {
    return functions[function].arity;
}
