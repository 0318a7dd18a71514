#include "run/check/slopes.h"

#include <math.h>

/* Curvature parts the two sides by about the step, which is far more than a central slope's error.
 */
static const double smooth_gap = 1e-3;

static double centre(firth_slopes s) {
    return (s.left + s.right) / 2;
}

static double gap(firth_slopes s) {
    return fabs(s.right - s.left);
}

static bool is_finite(firth_slopes s) {
    return isfinite(s.left) && isfinite(s.right);
}

static double tolerance(const firth_claim *c, double slope) {
    return c->absolute + c->relative * fabs(slope);
}

static bool is_smooth(const firth_claim *c, firth_slopes s) {
    double allowed = tolerance(c, centre(s));
    return gap(s) <= allowed * fmax(1, smooth_gap / fmax(c->relative, 1e-9)) + 2 * s.noise;
}

static firth_finding find(const firth_claim *c, firth_verdict verdict, double left, double right,
                          double allowed) {
    double error = fmax(fmin(left, right) - c->value, c->value - fmax(left, right));
    if (!isfinite(c->value)) return (firth_finding){FIRTH_WRONG, left, right, INFINITY};
    return (firth_finding){error <= allowed ? verdict : FIRTH_WRONG, left, right,
                           error <= 0 ? 0 : error / allowed};
}

/* How far the slopes at a step are from those at the next shorter one, on the worse side. */
static double spread(const firth_slopes *s, bool by_sides) {
    double moved = by_sides ? fmax(fabs(s[0].left - s[1].left), fabs(s[0].right - s[1].right))
                            : fabs(centre(s[0]) - centre(s[1]));
    return is_finite(s[0]) && is_finite(s[1]) ? moved + s[1].noise : INFINITY;
}

static const firth_slopes *steadiest(const firth_slopes *all, bool by_sides) {
    const firth_slopes *best = all;
    for (const firth_slopes *s = all; s < all + FIRTH_STEPS - 1; s++)
        if (spread(s, by_sides) < spread(best, by_sides)) best = s;
    return best;
}

static bool grows(const firth_slopes *all) {
    for (const firth_slopes *s = all + 2; s < all + FIRTH_STEPS - 1; s++) {
        double steepest = fmax(fabs(s[1].left), fabs(s[1].right));
        if (!(steepest > 1.5 * fmax(fabs(s[0].left), fabs(s[0].right)) + 100 * s[1].noise))
            return false;
    }
    return true;
}

static firth_finding judge_all(const firth_claim *c, const firth_slopes *all) {
    if (!is_finite(all[FIRTH_STEPS - 1])) return (firth_finding){.verdict = FIRTH_NOT_FINITE};
    if (grows(all)) return (firth_finding){.verdict = FIRTH_JUMP};
    const firth_slopes *s = steadiest(all, true);
    double doubt = 4 * spread(s, true);
    if (!is_smooth(c, s[1]) && gap(s[1]) > 2 * doubt) {
        double allowed = tolerance(c, fmax(fabs(s[1].left), fabs(s[1].right))) + doubt;
        firth_finding found = find(c, FIRTH_KINK, s[1].left, s[1].right, allowed);
        if (found.verdict == FIRTH_WRONG && isfinite(c->value)) found.verdict = FIRTH_TIE;
        return found;
    }
    s = steadiest(all, false);
    doubt = 4 * spread(s, false);
    if (!isfinite(doubt)) return (firth_finding){.verdict = FIRTH_NOT_FINITE};
    double slope = centre(s[0]), allowed = tolerance(c, slope);
    bool is_telling = doubt <= fmax(10 * allowed, 1e-3 * fabs(slope));
    return find(c, is_telling ? FIRTH_AGREES : FIRTH_ROUGH, slope, slope, allowed + doubt);
}

/* Rounding may have put the claim on the other side of a kink that is very near. Longer steps see
 * such a kink as they would one at the point. */
static firth_finding allow_near_kink(const firth_claim *c, const firth_slopes *all,
                                     firth_finding wrong) {
    for (const firth_slopes *s = all; s < all + FIRTH_STEPS - 1; s++) {
        if (!is_finite(s[0]) || is_smooth(c, s[1]) || !(gap(s[1]) > gap(s[0]) / 2)) continue;
        double allowed = tolerance(c, fmax(fabs(s->left), fabs(s->right))) + gap(*s) / 8;
        firth_finding found = find(c, FIRTH_KINK, s->left, s->right, allowed);
        if (found.verdict == FIRTH_KINK) return found;
    }
    return wrong;
}

firth_finding firth_judge_claim(const firth_claim *c) {
    static const int order[FIRTH_STEPS] = {2, 3, 1, 4, 0, 5};
    firth_slopes all[FIRTH_STEPS];
    for (int i = 0; i < FIRTH_STEPS; i++) {
        firth_slopes s = all[order[i]] = c->slopes_at(c->data, order[i]);
        double allowed = tolerance(c, centre(s));
        if (!is_finite(s) || !is_smooth(c, s)) continue;
        firth_finding found = find(c, FIRTH_AGREES, centre(s), centre(s), allowed);
        if (found.verdict == FIRTH_AGREES) return found;
    }
    firth_finding found = judge_all(c, all);
    return found.verdict == FIRTH_WRONG && c->is_coarse ? allow_near_kink(c, all, found) : found;
}
