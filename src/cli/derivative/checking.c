/* check, when a derivative is asked for. */
#include "cli/commands.h"
#include "cli/derivative/derivative.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "ir/walk.h"
#include "run/check/differences.h"
#include "run/check/dot_products.h"
#include "run/check/trial.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct checker {
    firth_derivative_job *job;
    firth_arena *arena;
    firth_type precision; /* the narrowest that the entry computes in */
    const char *stopped;  /* where a gradient is stopped, or NULL */
    int agreed, skipped;  /* of the comparisons */
    firth_error *error;
} checker;

static const char *reason_of(const firth_error *error) {
    return error->message + error->reason_offset;
}

/* A model whose code depends on its inputs has no one subject, and is judged by its ports. */
static void inspect_subject(checker *c) {
    const firth_derivative_job *job = c->job;
    c->precision = FIRTH_F64;
    FIRTH_EACH (info, job->module->results)
        if (info->dtype == FIRTH_FLOAT32) c->precision = FIRTH_F32;
    firth_program subject;
    firth_error ignored;
    if (firth_make_subject(job->request, job->own.signature->name, true, &subject, &ignored))
        return;
    firth_block steps = firth_all_steps(subject.code, subject.code->body);
    FIRTH_EACH (step, steps) {
        const firth_node *target = (*step)->target;
        firth_location at = (*step)->location.file ? (*step)->location : subject.location;
        if (target && target->variable->is_passive && !target->variable->rank &&
            firth_is_floating(target->type))
            c->stopped = firth_format(c->arena, "%s:%d", at.file, at.line);
    }
    FIRTH_EACH (node, subject.code->pool->nodes)
        if ((*node)->type == FIRTH_F32 && (*node)->op != FIRTH_CONSTANT) c->precision = FIRTH_F32;
}

/* What --only says of the entry's own results. Another mode has other derivatives. */
static firth_strings counted_results(const checker *c) {
    const firth_module *module = c->job->module;
    firth_strings names = {0};
    FIRTH_EACH (name, c->job->request->job.options.derivative.only)
        if (firth_find_info(module->results, *name) < module->derivative->first_derivative)
            FIRTH_PUSH(c->arena, names, *name);
    return names;
}

/* Finite differences */

static void print_exceptions(const firth_slope_survey *s) {
    static const char *const what[] = {
        [FIRTH_JUMP] = "at a jump or an infinite slope",
        [FIRTH_NOT_FINITE] = "where the function fails or is not finite, on one side at least",
        [FIRTH_ROUGH] = "where the function is too rough for finite differences",
        [FIRTH_FAINT] = "where the derivative is lost in the rounding of the values",
    };
    const firth_finding *kink = &s->findings[FIRTH_KINK];
    if (s->counts[FIRTH_KINK])
        printf("  %" PRId64 " at a kink, such as %s = %.6g, with the slopes %.6g and %.6g\n",
               s->counts[FIRTH_KINK], s->places[FIRTH_KINK], s->claims[FIRTH_KINK], kink->left,
               kink->right);
    const firth_finding *tie = &s->findings[FIRTH_TIE];
    if (s->counts[FIRTH_TIE])
        printf("  %" PRId64 " not compared where kinks may meet, such as %s = %.6g, outside the "
               "slopes %.6g and %.6g%s\n",
               s->counts[FIRTH_TIE], s->places[FIRTH_TIE], s->claims[FIRTH_TIE], tie->left,
               tie->right, s->is_right_nearby ? "; it is right at a point close by" : "");
    for (int v = FIRTH_JUMP; v < FIRTH_WRONG; v++)
        if (s->counts[v])
            printf("  %" PRId64 " not compared %s, such as %s = %.6g\n", s->counts[v], what[v],
                   s->places[v], s->claims[v]);
}

static void print_survey(const checker *c, const firth_slope_survey *s) {
    printf("for %s, by ", s->input);
    if (s->directions || s->elements < s->length)
        printf("%d of %" PRId64 " elements and %d random directions: ", s->elements, s->length,
               s->directions);
    else
        printf("%s: ", s->length == 1 ? "its one element" : "every element");
    if (s->counts[FIRTH_WRONG] && c->stopped)
        printf("not compared, since it differs and the gradient is stopped at %s\n", c->stopped);
    else if (s->counts[FIRTH_WRONG])
        puts("WRONG");
    else if (s->counts[FIRTH_AGREES])
        printf("within tolerance: the worst, %s, is %.7g for a slope of %.7g\n",
               s->places[FIRTH_AGREES], s->claims[FIRTH_AGREES], s->findings[FIRTH_AGREES].left);
    else if (!s->length)
        puts("it is empty");
    else
        puts(s->counts[FIRTH_KINK] ? "only kinks" : "nothing could be compared");
    print_exceptions(s);
}

static firth_status fail_survey(const checker *c, const firth_slope_survey *s) {
    const firth_finding *f = &s->findings[FIRTH_WRONG];
    const char *right = f->left == f->right
                            ? firth_format(c->arena, "%.8g", f->left)
                            : firth_format(c->arena, "from %.8g to %.8g, at a kink",
                                           fmin(f->left, f->right), fmax(f->left, f->right));
    return firth_fail(c->error, c->job->module->location, FIRTH_BAD_INPUT,
                      "the derivative for %s differs from finite differences; the worst is %s = "
                      "%.8g, which should be %s",
                      s->input, s->places[FIRTH_WRONG], s->claims[FIRTH_WRONG], right);
}

static firth_status load_probe(const checker *c, firth_options options, firth_module **probe) {
    bool is_interpreted = c->job->request->is_interpreted;
    options.is_probe = true;
    options.is_promoted = c->precision == FIRTH_F32;
    firth_status status = firth_load_variant(c->job, options, is_interpreted, probe, c->error);
    if (status != FIRTH_UNSUPPORTED || !options.is_promoted) return status;
    printf("note: finite differences are taken in float, since %s\n", reason_of(c->error));
    options.is_promoted = false;
    return firth_load_variant(c->job, options, is_interpreted, probe, c->error);
}

static firth_status compare_with_differences(checker *c, firth_trial trial, firth_options options) {
    const firth_derivative *d = &options.derivative;
    firth_module *probe;
    FIRTH_TRY(load_probe(c, options, &probe));
    bool is_coarse = c->precision == FIRTH_F32 && !probe->derivative->is_promoted;
    if (is_coarse && c->job->request->strictness.relative < 0) trial.relative = 1e-2;
    firth_status status = FIRTH_OK;
    firth_strings inputs = d->jvp.count ? d->jvp : d->vjp.count ? d->vjp : d->jacobian;
    FIRTH_EACH (input, inputs) {
        firth_slope_survey s;
        firth_arena *quiet = firth_hush(c->job);
        FIRTH_TRY(firth_survey_input(&trial, probe, *input, &s, c->error));
        firth_release(quiet);
        firth_clear_progress(c->job->request->job.progress);
        print_survey(c, &s);
        bool is_compared = s.counts[FIRTH_AGREES] || s.counts[FIRTH_KINK] || !s.length;
        *(is_compared && !s.counts[FIRTH_WRONG] ? &c->agreed : &c->skipped) += 1;
        if (s.counts[FIRTH_WRONG] && !c->stopped && status == FIRTH_OK) status = fail_survey(c, &s);
    }
    return status;
}

/* The dot-product identity */

static firth_status skip_identity(checker *c, const char *reason) {
    printf("the dot-product identity: skipped, since %s\n", reason);
    c->skipped++;
    return FIRTH_OK;
}

/* What rounding alone leaves of a derivative that is zero throughout. */
static double residue_of(const firth_trial *trial) {
    double squares = 0;
    for (int i = 0; i < trial->module->derivative->first_derivative; i++) {
        const firth_data *result = &trial->results[i];
        if (result->dtype != FIRTH_FLOAT32 && result->dtype != FIRTH_FLOAT64) continue;
        squares += pow(firth_mean_size(result), 2) * (double)firth_data_length(result);
    }
    return 16 * (trial->precision == FIRTH_F32 ? FLT_EPSILON : DBL_EPSILON) * sqrt(squares);
}

static firth_status compare_with_other_mode(checker *c, const firth_trial *trial,
                                            firth_options options) {
    firth_derivative *d = &options.derivative;
    *d = (firth_derivative){
        .vjp = d->jvp, .jvp = d->vjp, .only = counted_results(c), .tape_budget = d->tape_budget};
    firth_module *other;
    firth_dot_products p;
    firth_status status =
        firth_load_variant(c->job, options, c->job->request->is_interpreted, &other, c->error);
    firth_arena *quiet = firth_hush(c->job);
    if (status == FIRTH_OK) status = firth_take_dot_products(trial, other, &p, c->error);
    firth_release(quiet);
    if (status == FIRTH_UNSUPPORTED || status == FIRTH_BAD_INPUT)
        return skip_identity(c, reason_of(c->error));
    FIRTH_TRY(status);
    if (!isfinite(p.scale)) return skip_identity(c, "a derivative is not finite");
    double error = fabs(p.forward - p.reverse);
    bool holds = error <= trial->relative * p.scale;
    if (!holds && p.scale <= residue_of(trial))
        return skip_identity(c, "the derivatives are lost in the rounding of the values");
    printf("the dot-product identity: %s: %.8g forward and %.8g in reverse\n",
           holds ? "within tolerance" : "WRONG", p.forward, p.reverse);
    c->agreed += holds;
    if (holds) return FIRTH_OK;
    return firth_fail(c->error, c->job->module->location, FIRTH_BAD_INPUT,
                      "forward and reverse mode disagree: their dot products are %.8g and %.8g",
                      p.forward, p.reverse);
}

/* The command */

/* The last derivative of the options, which the module takes. */
static firth_status check_last(checker *c, firth_module *module, firth_options options) {
    const firth_derivative_job *job = c->job;
    const firth_derivative *d = &options.derivative;
    firth_strictness given = job->request->strictness;
    firth_trial trial = {c->arena,
                         module,
                         firth_inputs_for(c->arena, module, job->module, job->inputs),
                         .is_reverse = d->vjp.count && !d->jvp.count,
                         c->precision,
                         given.relative >= 0         ? given.relative
                         : c->precision == FIRTH_F32 ? fmax(1e-3, given.least_relative)
                                                     : 1e-6,
                         given.absolute};
    firth_arena *quiet = firth_hush(c->job);
    FIRTH_TRY(firth_begin_trial(&trial, job->outputs, c->error));
    firth_release(quiet);
    FIRTH_TRY(compare_with_differences(c, trial, options));
    if (!d->vjp.count == !d->jvp.count) return FIRTH_OK;
    return compare_with_other_mode(c, &trial, options);
}

static firth_status check_first_order(checker *c) {
    firth_options options = c->job->request->job.options;
    options.derivative.jvp.count = 0;
    options.derivative.only = counted_results(c);
    firth_module *module;
    FIRTH_TRY(
        firth_load_variant(c->job, options, c->job->request->is_interpreted, &module, c->error));
    puts("the gradient:");
    FIRTH_TRY(check_last(c, module, options));
    puts("its derivative:");
    return FIRTH_OK;
}

static bool counts(const firth_module *module, const char *result) {
    FIRTH_EACH (info, module->inputs)
        if (info->of && strcmp(info->of, result) == 0) return true;
    FIRTH_EACH (info, module->results)
        if (info->of && strcmp(info->of, result) == 0) return true;
    return false;
}

/* A value that is not finite has no slope. False if there are only such values. */
static bool has_finite_values(checker *c) {
    const firth_module *module = c->job->module;
    int64_t finite = 0, others = 0;
    for (int r = 0; r < module->derivative->first_derivative; r++) {
        const firth_data *result = &c->job->outputs[r];
        int64_t length =
            counts(module, module->results.items[r].name) ? firth_data_length(result) : 0;
        for (int64_t i = 0; i < length; i++)
            *(isfinite(firth_real_at(result, i)) ? &finite : &others) += 1;
    }
    if (!others) return true;
    printf("the derivatives of values that are not finite, %" PRId64 " in all: skipped\n", others);
    c->skipped++;
    return finite;
}

static firth_status check_each_order(checker *c) {
    const firth_options *options = &c->job->request->job.options;
    inspect_subject(c);
    firth_clear_progress(c->job->request->job.progress);
    if (options->derivative.vjp.count && options->derivative.jvp.count)
        FIRTH_TRY(check_first_order(c));
    return check_last(c, c->job->module, *options);
}

static firth_status check_derivatives(checker *c) {
    if (has_finite_values(c)) FIRTH_TRY(check_each_order(c));
    if (!c->agreed)
        puts("the derivatives could not be checked");
    else if (c->skipped)
        printf("ok: the derivatives pass %d of their %d checks, and the rest were skipped\n",
               c->agreed, c->agreed + c->skipped);
    else
        puts("ok: the derivatives pass their checks");
    return FIRTH_OK;
}

static firth_status check(firth_derivative_job *job, firth_error *error) {
    firth_print_call(&job->own);
    FIRTH_TRY(firth_call_derivative(job, error));
    FIRTH_TRY(firth_compare_values(job, error));
    if (job->request->expect) return FIRTH_OK;
    return check_derivatives(&(checker){job, job->arena, .error = error});
}

firth_status firth_check_with_derivative(const firth_request *request, firth_error *error) {
    firth_derivative_job job;
    FIRTH_TRY(firth_prepare_derivative(request, &job, error));
    FIRTH_TRY(firth_call_reference(&job, error));
    return firth_isolate_derivative(&job, check, error);
}
