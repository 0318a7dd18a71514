/* Each test moves one input along a direction v. A gradient then claims the slope of the results,
 * weighed by their seeds and summed. A forward derivative or a Jacobian claims that of each. */
#include "run/check/differences.h"

#include "run/data.h"
#include "run/program/derivative_ports.h"

#include <float.h>
#include <math.h>

enum { FEW_ELEMENTS = 64, SAMPLES = 24, DIRECTIONS = 3, EVERY_ELEMENT = -1 };

typedef struct surveyor {
    const firth_trial *trial;
    const firth_derivative_ports *ports;
    firth_module *probe;
    int input; /* of both modules */
    firth_data *probe_inputs, *base;
    double usual; /* the size of the input's elements */
    bool is_double;
    firth_slope_survey *survey;
    firth_error *error;
} surveyor;

/* One direction, and the probe's results along it, which are computed as they are needed. */
typedef struct test {
    const surveyor *s;
    firth_arena *arena;
    firth_data v;
    int64_t element; /* the only one that moves, or EVERY_ELEMENT */
    firth_data *moved[FIRTH_STEPS][2];
    bool has_moved[FIRTH_STEPS];
    int result; /* of the probe, and its element, whose slope is claimed in forward mode */
    int64_t at;
    bool is_wrong;
} test;

static int result_named(const firth_module *module, const char *name) {
    return firth_find_info(module->results, name);
}

/* Slopes */

static double step_length(const surveyor *s, int step) {
    return s->is_double ? 1e-3 * pow(10, -step) : 5e-2 * pow(3, -step);
}

static bool has_same_lengths(const surveyor *s, const firth_data *results) {
    for (int i = 0; i < s->probe->results.count; i++)
        if (firth_data_size(&results[i]) != firth_data_size(&s->base[i])) return false;
    return true;
}

/* NULL where the function fails, or its results change their shapes. */
static firth_data *evaluate(const test *t, double distance) {
    const surveyor *s = t->s;
    firth_data *inputs =
        firth_duplicate(t->arena, s->probe_inputs, (size_t)s->probe->inputs.count, sizeof *inputs);
    firth_data *x = &inputs[s->input], *results;
    *x = firth_copy_data(t->arena, x);
    for (int64_t i = 0, count = firth_data_length(x); i < count; i++)
        firth_set_real_at(x, i, firth_real_at(x, i) + distance * firth_real_at(&t->v, i));
    firth_error ignored;
    firth_status status = firth_run_on_copies(t->arena, s->probe, inputs, &results, &ignored);
    return status == FIRTH_OK && has_same_lengths(s, results) ? results : NULL;
}

static bool take_step(test *t, int step) {
    for (int side = 0; side < 2 && !t->has_moved[step]; side++)
        t->moved[step][side] = evaluate(t, (side ? 1 : -1) * step_length(t->s, step));
    t->has_moved[step] = true;
    return t->moved[step][0] && t->moved[step][1];
}

/* Adds the changes of one element of a result, and gathers the square of its size in `noise`. */
static void add_changes(const test *t, int step, int result, int64_t i, double weight,
                        firth_slopes *sums) {
    double here = firth_real_at(&t->s->base[result], i);
    double before = firth_real_at(&t->moved[step][0][result], i);
    double after = firth_real_at(&t->moved[step][1][result], i);
    if (weight == 0 || (before == here && after == here)) return;
    sums->left += weight * (here - before);
    sums->right += weight * (after - here);
    sums->noise += weight * here * weight * here;
}

static firth_slopes slopes_at(void *data, int step) {
    test *t = data;
    const surveyor *s = t->s;
    const firth_module *m = s->trial->module;
    if (!take_step(t, step)) return (firth_slopes){NAN, NAN, 0};
    firth_slopes sums = {0};
    if (!s->trial->is_reverse) add_changes(t, step, t->result, t->at, 1, &sums);
    for (int seed = s->ports->last_seeds; s->trial->is_reverse && seed < m->inputs.count; seed++) {
        const firth_data *weights = &s->trial->inputs[seed];
        int result = result_named(s->probe, m->inputs.items[seed].of);
        for (int64_t i = 0, count = firth_data_length(weights); i < count; i++)
            add_changes(t, step, result, i, firth_real_at(weights, i), &sums);
    }
    double length = step_length(s, step), rounding = s->is_double ? DBL_EPSILON : FLT_EPSILON;
    return (firth_slopes){sums.left / length, sums.right / length,
                          4 * rounding * sqrt(sums.noise) / length};
}

/* Claims */

static const char *name_element(firth_arena *arena, const char *name, const firth_data *data,
                                int64_t i) {
    firth_array array = firth_array_of(data);
    return firth_format(arena, "%s%s", name, firth_format_index(arena, &array.shape, i));
}

static const char *name_place(const test *t, int derivative) {
    const firth_trial *trial = t->s->trial;
    const firth_port_info *info = &trial->module->results.items[derivative];
    const firth_data *x = &trial->inputs[t->s->input];
    const char *input = t->s->survey->input,
               *along = t->element == EVERY_ELEMENT
                            ? firth_format(trial->arena, "a random change of %s", input)
                            : name_element(trial->arena, input, x, t->element);
    if (!trial->is_reverse)
        return firth_format(trial->arena, "the derivative of %s along %s",
                            name_element(trial->arena, info->of, &t->s->base[t->result], t->at),
                            along);
    if (t->element != EVERY_ELEMENT) return name_element(trial->arena, info->name, x, t->element);
    return firth_format(trial->arena, "%s along %s", info->name, along);
}

/* Along a direction, many kinks add up. An element makes the better example of any verdict. */
static void record(test *t, int derivative, double claim, firth_finding found) {
    firth_slope_survey *survey = t->s->survey;
    bool is_element = t->element != EVERY_ELEMENT;
    firth_verdict v = found.verdict == FIRTH_TIE && !is_element ? FIRTH_KINK : found.verdict;
    if (v != FIRTH_AGREES && !is_element) found.excess = -1;
    t->is_wrong |= v == FIRTH_WRONG;
    if (survey->counts[v]++ && found.excess <= survey->findings[v].excess) return;
    double unit = is_element ? firth_real_at(&t->v, t->element) : 1;
    survey->findings[v] = (firth_finding){v, found.left / unit, found.right / unit, found.excess};
    survey->claims[v] = claim / unit;
    survey->places[v] = name_place(t, derivative);
}

/* A derivative that should be zero throughout is left with the rounding of the terms that cancel,
 * and has no scale of its own. `values` is the size of the results that it is of. */
static void judge(test *t, int derivative, double claim, double scale, double values) {
    const firth_trial *trial = t->s->trial;
    double unit =
        t->element == EVERY_ELEMENT ? t->s->usual : fabs(firth_real_at(&t->v, t->element));
    double residue = 16 * (trial->precision == FIRTH_F32 ? FLT_EPSILON : DBL_EPSILON) * values;
    firth_claim c = {claim,
                     trial->relative,
                     trial->absolute < 0 ? trial->relative * scale : trial->absolute * unit,
                     trial->precision == FIRTH_F32,
                     slopes_at,
                     t};
    firth_finding found = firth_judge_claim(&c);
    if (found.verdict == FIRTH_WRONG && scale <= 4 * residue &&
        fmax(fabs(claim - found.left), fabs(claim - found.right)) <= residue)
        found.verdict = FIRTH_FAINT;
    record(t, derivative, claim, found);
}

static double weighed_size(const surveyor *s, bool *is_finite) {
    const firth_module *m = s->trial->module;
    double squares = 0;
    for (int seed = s->ports->last_seeds; seed < m->inputs.count; seed++) {
        const firth_data *result = &s->trial->results[result_named(m, m->inputs.items[seed].of)];
        for (int64_t i = 0, count = firth_data_length(result); i < count; i++) {
            double term = firth_real_at(&s->trial->inputs[seed], i) * firth_real_at(result, i);
            *is_finite &= isfinite(term);
            if (isfinite(term)) squares += term * term;
        }
    }
    return sqrt(squares);
}

static int find_gradient(const surveyor *s) {
    return firth_find_port_of(s->trial->module->results, s->ports->last_derivatives,
                              s->survey->input);
}

static void test_gradient(test *t) {
    int derivative = find_gradient(t->s);
    const firth_data *gradient = &t->s->trial->results[derivative];
    double claim = 0, squares = 0, usual = firth_mean_size(gradient);
    for (int64_t i = 0, count = firth_data_length(gradient); i < count; i++) {
        double v = firth_real_at(&t->v, i);
        if (t->element == EVERY_ELEMENT && !isfinite(firth_real_at(gradient, i)))
            firth_set_real_at(&t->v, i, v = 0);
        if (v != 0) claim += v * firth_real_at(gradient, i);
        squares += v * usual * v * usual;
    }
    bool are_values_finite = true;
    double values = weighed_size(t->s, &are_values_finite);
    if (isfinite(claim) || are_values_finite)
        judge(t, derivative, claim, sqrt(squares), values);
    else
        record(t, derivative, claim, (firth_finding){.verdict = FIRTH_NOT_FINITE});
}

static void test_each_element(test *t, int derivative, const firth_data *claims) {
    const surveyor *s = t->s;
    t->result = result_named(s->probe, s->trial->module->results.items[derivative].of);
    const firth_data *values = &s->base[t->result];
    double scale = firth_mean_size(claims), size = firth_mean_size(values);
    int64_t count = firth_data_length(claims);
    for (t->at = 0; t->at < count; t->at++) {
        double claim = firth_real_at(claims, t->at);
        if (isfinite(firth_real_at(values, t->at)))
            judge(t, derivative, claim, scale, size);
        else
            record(t, derivative, claim, (firth_finding){.verdict = FIRTH_NOT_FINITE});
    }
}

static firth_status test_tangents(test *t, int seed) {
    const firth_trial *trial = t->s->trial;
    firth_module *m = trial->module;
    firth_data *results,
        *inputs = firth_duplicate(t->arena, trial->inputs, (size_t)m->inputs.count, sizeof *inputs);
    inputs[seed] = t->v;
    FIRTH_TRY(firth_run_on_copies(t->arena, m, inputs, &results, t->s->error));
    for (int i = t->s->ports->last_derivatives; i < m->results.count; i++)
        test_each_element(t, i, &results[i]);
    return FIRTH_OK;
}

/* Each row of the result is claimed to follow from its own row of the input alone. */
static firth_status test_jacobian(test *t, int derivative) {
    const firth_trial *trial = t->s->trial;
    const firth_port_info *info = &trial->module->results.items[derivative];
    const firth_data *jacobian = &trial->results[derivative];
    firth_data claims =
        firth_zeros_like(t->arena, &trial->results[result_named(trial->module, info->of)]);
    int64_t outputs = firth_data_length(&claims), inputs = firth_data_length(&t->v);
    if (!outputs) return FIRTH_OK;
    int64_t columns = firth_data_length(jacobian) / outputs, rows = columns ? inputs / columns : 0;
    if (!rows || rows * columns != inputs || outputs % rows ||
        columns * outputs != firth_data_length(jacobian))
        return firth_fail(t->s->error, trial->module->location, FIRTH_UNSUPPORTED,
                          "%s cannot be checked, since the arrays are longer than their rows",
                          info->name);
    for (int64_t i = 0; i < outputs; i++) {
        double sum = 0;
        for (int64_t j = 0, first = i / (outputs / rows) * columns; j < columns; j++) {
            double v = firth_real_at(&t->v, first + j);
            if (v != 0) sum += v * firth_real_at(jacobian, i * columns + j);
        }
        firth_set_real_at(&claims, i, sum);
    }
    test_each_element(t, derivative, &claims);
    return FIRTH_OK;
}

static firth_status run_test(test *t) {
    const surveyor *s = t->s;
    const firth_module *m = s->trial->module;
    if (s->trial->is_reverse) {
        test_gradient(t);
        return FIRTH_OK;
    }
    int seed = firth_find_port_of(m->inputs, s->ports->last_seeds, s->survey->input);
    if (seed >= 0) return test_tangents(t, seed);
    for (int i = s->ports->last_derivatives; i < m->results.count; i++)
        if (s->ports->results.items[i].along == s->input) FIRTH_TRY(test_jacobian(t, i));
    return FIRTH_OK;
}

/* Directions */

/* Moves the elements [first, end): one by itself, and several at random. */
static firth_status test_range(const surveyor *s, int64_t first, int64_t end, int seed,
                               bool *is_wrong) {
    const firth_data *x = &s->trial->inputs[s->input];
    test t = {s, firth_child_arena(s->trial->arena),
              .element = end - first == 1 ? first : EVERY_ELEMENT};
    t.v = firth_random_like(t.arena, x, seed);
    for (int64_t i = 0; i < s->survey->length; i++)
        if (i < first || i >= end || i == t.element) firth_set_real_at(&t.v, i, i == t.element);
    firth_scale_to_elements(&t.v, x, s->usual);
    bool is_fixed = t.element != EVERY_ELEMENT && firth_real_at(&t.v, t.element) == 0;
    firth_status status = is_fixed ? FIRTH_OK : run_test(&t);
    *is_wrong = t.is_wrong;
    firth_release(t.arena);
    return status;
}

static firth_status test_element(const surveyor *s, int64_t i) {
    bool is_wrong;
    s->survey->elements++;
    return test_range(s, i, i + 1, 0, &is_wrong);
}

/* If it fails, halving leads to an element that is to blame. */
static firth_status test_direction(const surveyor *s, int seed) {
    int64_t first = 0, end = s->survey->length;
    bool is_wrong, is_in_half;
    s->survey->directions++;
    FIRTH_TRY(test_range(s, first, end, seed, &is_wrong));
    while (is_wrong && end - first > 1) {
        int64_t middle = first + (end - first) / 2;
        FIRTH_TRY(test_range(s, first, middle, seed, &is_in_half));
        *(is_in_half ? &end : &first) = middle;
    }
    return is_wrong ? test_element(s, first) : FIRTH_OK;
}

/* The gradient's first element that is not finite, or else its largest. */
static int64_t find_suspect(const surveyor *s) {
    const firth_data *gradient = &s->trial->results[find_gradient(s)];
    int64_t suspect = 0;
    for (int64_t i = 0; i < s->survey->length && isfinite(firth_real_at(gradient, suspect)); i++)
        if (!(fabs(firth_real_at(gradient, i)) <= fabs(firth_real_at(gradient, suspect))))
            suspect = i;
    return suspect;
}

static firth_status test_samples(const surveyor *s) {
    int64_t length = s->survey->length;
    FIRTH_TRY(test_element(s, length - 1));
    if (s->trial->is_reverse) FIRTH_TRY(test_element(s, find_suspect(s)));
    for (int i = 0; s->survey->elements < SAMPLES; i++) /* the golden ratio spreads them out */
        FIRTH_TRY(test_element(s, (int64_t)(fmod(i * 0.6180339887498949, 1) * (double)length)));
    for (int i = 0; i < DIRECTIONS && !s->survey->counts[FIRTH_WRONG]; i++)
        FIRTH_TRY(test_direction(s, 2000 + i));
    return FIRTH_OK;
}

static firth_status survey_point(const firth_trial *trial, firth_module *probe, const char *input,
                                 firth_slope_survey *survey, firth_error *error) {
    surveyor s = {trial,
                  trial->module->derivative,
                  probe,
                  firth_find_info(trial->module->inputs, input),
                  .survey = survey,
                  .error = error};
    firth_arena *scratch = firth_child_arena(trial->arena);
    *survey = (firth_slope_survey){input, .length = firth_data_length(&trial->inputs[s.input])};
    s.usual = firth_usual_size(&trial->inputs[s.input]);
    s.is_double = trial->precision != FIRTH_F32 || probe->derivative->is_promoted;
    s.probe_inputs = firth_inputs_for(scratch, probe, trial->module, trial->inputs);
    FIRTH_TRY(firth_run_on_copies(scratch, probe, s.probe_inputs, &s.base, error));
    for (int i = 0; i < probe->results.count; i++)
        if (firth_data_length(&s.base[i]) != firth_data_length(&trial->results[i]))
            return firth_fail(error, probe->location, FIRTH_UNSUPPORTED,
                              "%s has another shape in double precision, so it cannot be checked",
                              probe->results.items[i].name);
    if (survey->length > FEW_ELEMENTS) FIRTH_TRY(test_samples(&s));
    for (int64_t i = 0; survey->length <= FEW_ELEMENTS && i < survey->length; i++)
        FIRTH_TRY(test_element(&s, i));
    firth_release(scratch);
    return FIRTH_OK;
}

/* The same trial at a point close by, which is on no kink. False if the entry fails there. */
static bool move_aside(firth_trial *trial, int input) {
    firth_module *m = trial->module;
    trial->inputs =
        firth_duplicate(trial->arena, trial->inputs, (size_t)m->inputs.count, sizeof(firth_data));
    firth_data *x = &trial->inputs[input], v = firth_random_like(trial->arena, x, 5000);
    firth_scale_to_elements(&v, x, firth_usual_size(x));
    for (int64_t i = 0, count = firth_data_length(x); i < count; i++)
        firth_set_real_at(&v, i, firth_real_at(x, i) + 1e-2 * firth_real_at(&v, i));
    *x = v;
    firth_error ignored;
    return firth_run_on_copies(trial->arena, m, trial->inputs, &trial->results, &ignored) ==
           FIRTH_OK;
}

/* At a tie no slope says what the derivative should be, so it must be right close by. */
firth_status firth_survey_input(const firth_trial *trial, firth_module *probe, const char *input,
                                firth_slope_survey *survey, firth_error *error) {
    FIRTH_TRY(survey_point(trial, probe, input, survey, error));
    if (!survey->counts[FIRTH_TIE] || survey->counts[FIRTH_WRONG]) return FIRTH_OK;
    firth_trial aside = *trial;
    if (!move_aside(&aside, firth_find_info(trial->module->inputs, input))) return FIRTH_OK;
    firth_slope_survey second;
    FIRTH_TRY(survey_point(&aside, probe, input, &second, error));
    survey->is_right_nearby = second.counts[FIRTH_AGREES] && !second.counts[FIRTH_WRONG];
    if (!second.counts[FIRTH_WRONG]) return FIRTH_OK;
    *survey = second;
    survey->places[FIRTH_WRONG] =
        firth_format(trial->arena, "%s, at a point close by,", second.places[FIRTH_WRONG]);
    return FIRTH_OK;
}
