/* The functions of <math.h> whose arguments and result all have one floating type. */
#ifndef FIRTH_IR_LIBM_H
#define FIRTH_IR_LIBM_H

/* X(NAME, name of the double version, argument count) */
// clang-format off
#define FIRTH_MATH_FUNCTIONS(X)                                                                    \
    X(FABS, fabs, 1) X(SQRT, sqrt, 1) X(FLOOR, floor, 1) X(CEIL, ceil, 1) X(TRUNC, trunc, 1)       \
    X(ROUND, round, 1) X(RINT, rint, 1) X(NEARBYINT, nearbyint, 1) X(FMIN, fmin, 2)                \
    X(FMAX, fmax, 2) X(COPYSIGN, copysign, 2) X(FMA, fma, 3) X(FDIM, fdim, 2) X(FMOD, fmod, 2)     \
    X(REMAINDER, remainder, 2) X(EXP, exp, 1) X(EXP2, exp2, 1) X(EXPM1, expm1, 1) X(LOG, log, 1)   \
    X(LOG2, log2, 1) X(LOG10, log10, 1) X(LOG1P, log1p, 1) X(POW, pow, 2) X(CBRT, cbrt, 1)         \
    X(HYPOT, hypot, 2) X(SIN, sin, 1) X(COS, cos, 1) X(TAN, tan, 1) X(ASIN, asin, 1)               \
    X(ACOS, acos, 1) X(ATAN, atan, 1) X(ATAN2, atan2, 2) X(SINH, sinh, 1) X(COSH, cosh, 1)         \
    X(TANH, tanh, 1) X(ASINH, asinh, 1) X(ACOSH, acosh, 1) X(ATANH, atanh, 1) X(ERF, erf, 1)       \
    X(ERFC, erfc, 1) X(TGAMMA, tgamma, 1) X(LGAMMA, lgamma, 1)
// clang-format on

#define FIRTH_MATH_ENUMERATOR(NAME, name, arity) FIRTH_MATH_##NAME,
typedef enum firth_math { FIRTH_MATH_FUNCTIONS(FIRTH_MATH_ENUMERATOR) FIRTH_MATH_COUNT } firth_math;

const char *firth_math_name(firth_math function);
int firth_math_arity(firth_math function);

/* Does IEEE 754 fix its result, so that every implementation gives the same bits? */
static inline _Bool firth_math_is_exact(firth_math function) {
    return function < FIRTH_MATH_EXP;
}

/* Has the prelude a fast form of it, with a stated error? */
static inline _Bool firth_math_has_approximation(firth_math function) {
    return (function >= FIRTH_MATH_EXP && function <= FIRTH_MATH_POW) ||
           (function >= FIRTH_MATH_SIN && function <= FIRTH_MATH_TANH) ||
           function == FIRTH_MATH_ERF;
}

#endif
