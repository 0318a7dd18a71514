/* Judges one claimed derivative by the slopes of the function on both sides of the point.
 *
 * One step would not do. A long one may cross a kink that is merely near, and a short one drowns in
 * rounding, so a claim is wrong only if two steps agree with each other and not with it. At a kink
 * the gap between the two sides does not close as the step shrinks, and at a jump a slope grows. */
#ifndef FIRTH_RUN_CHECK_SLOPES_H
#define FIRTH_RUN_CHECK_SLOPES_H

#include <stdbool.h>

enum { FIRTH_STEPS = 6 }; /* from the longest, each a fixed part of the one before */

typedef struct firth_slopes {
    double left, right;
    double noise; /* what rounding may have added to either */
} firth_slopes;

typedef enum firth_verdict {
    FIRTH_AGREES,
    FIRTH_KINK, /* the claim is between the slopes of the two sides, or at one */
    FIRTH_TIE,  /* a kink with the claim outside the slopes, as it may be where several meet */
    FIRTH_JUMP, /* or an infinite slope */
    FIRTH_NOT_FINITE, /* the function, at the point or on one side */
    FIRTH_ROUGH,      /* no two steps agree */
    FIRTH_FAINT, /* the claim and the slope differ, but both are lost in the values' rounding */
    FIRTH_WRONG,
    FIRTH_VERDICT_COUNT,
} firth_verdict;

typedef struct firth_claim {
    double value;
    double relative, absolute; /* the tolerance */
    bool is_coarse;            /* it is made in less precision than the slopes are taken in */
    firth_slopes (*slopes_at)(void *data, int step);
    void *data;
} firth_claim;

typedef struct firth_finding {
    firth_verdict verdict;
    double left, right; /* they differ only at a kink */
    double excess;      /* the claim's error, as a part of its tolerance */
} firth_finding;

firth_finding firth_judge_claim(const firth_claim *claim);

#endif
