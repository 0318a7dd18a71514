/* What options mean for each other, and which do not go together. */
#include "base/words.h"
#include "cli/options/flag.h"
#include "driver/derived.h"
#include "driver/program.h"

#include <string.h>

static bool has_source(const firth_request *r, const char *extension) {
    FIRTH_EACH (path, r->sources)
        if (strcmp(firth_extension(*path), extension) == 0) return true;
    return false;
}

static bool is_program(const firth_request *r) {
    const firth_options *o = &r->job.options;
    return has_source(r, ".onnx") || firth_has_derivative(&o->derivative) ||
           (has_source(r, ".mlir") && firth_is_for_gpu(o));
}

static firth_status check_pass(const firth_request *r, firth_error *error) {
    const char *(*name_of)(int) = is_program(r) ? firth_program_pass_name : firth_pass_name;
    firth_strings passes = {0};
    for (int i = 0; name_of(i); i++)
        FIRTH_PUSH(r->job.arena, passes, name_of(i));
    if (firth_has_string(passes, r->after)) return FIRTH_OK;
    return FIRTH_REFUSE(error, "there is no pass '%s'; in this release the passes are %s", r->after,
                        firth_join(r->job.arena, passes));
}

static firth_status check_output(const char *output, firth_error *error) {
    if (!output) return FIRTH_REFUSE(error, "give the output as -o OUT.c or -o OUT.so");
    if (firth_matches(firth_extension(output), ".c .so .cu")) return FIRTH_OK;
    return FIRTH_REFUSE(error, "the output must end in .c, .so or .cu, unlike '%s'", output);
}

static firth_status check_build(const firth_request *r, firth_error *error) {
    if (r->weights && !has_source(r, ".onnx"))
        return FIRTH_REFUSE(error, "--weights is only for models");
    return r->weights && !r->output && !r->wants_fortran ? FIRTH_OK
                                                         : check_output(r->output, error);
}

static void keep_to_scalars(firth_request *r) {
    r->job.is_native = false;
    firth_find_cpu("scalar", &r->job.options.cpu);
}

/* This machine's processor says nothing of a board's. */
static firth_status fit_to_board(firth_request *r, firth_error *error) {
    firth_options *o = &r->job.options;
    if (o->threads > 1 || o->streams > 1)
        return FIRTH_REFUSE(error, "--small has one thread and one stream");
    if (!r->names_cpu) keep_to_scalars(r);
    o->cpu.is_bare = true;
    return FIRTH_OK;
}

static bool builds_cuda_source(const firth_request *r) {
    return r->verb == FIRTH_BUILD && r->output && strcmp(firth_extension(r->output), ".cu") == 0;
}

static const char *find_cpu_option(const firth_request *r) {
    const firth_options *o = &r->job.options;
    return r->trace          ? "--trace"
           : r->wants_values ? "--debug"
           : o->is_small     ? "--small"
           : r->names_cpu    ? "--cpu"
           : o->capacity     ? "--capacity"
           : o->keeps_queues ? "--queues"
                             : NULL;
}

/* What is left for the host is scalar code, for any processor. */
static firth_status fit_to_gpu(firth_request *r, firth_error *error) {
    firth_options *o = &r->job.options;
    if (builds_cuda_source(r) && !r->names_target) o->target = FIRTH_TARGET_CUDA;
    if (o->target != FIRTH_TARGET_CUDA && (o->allows_tf32 || builds_cuda_source(r)))
        return FIRTH_REFUSE(error, "%s is only for --target cuda",
                            o->allows_tf32 ? "--tf32" : "-o OUT.cu");
    if (o->allows_tf32 && o->exact)
        return FIRTH_REFUSE(error, "give either --tf32 or --exact, not both");
    if (!firth_is_for_gpu(o)) return FIRTH_OK;
    if (find_cpu_option(r))
        return FIRTH_REFUSE(error, "%s does not go with a GPU", find_cpu_option(r));
    if (r->verb & FIRTH_PRINTING)
        o->gpu_form =
            r->verb == FIRTH_BUILD && !builds_cuda_source(r) ? FIRTH_BUILT_C : FIRTH_BUILT_CU;
    keep_to_scalars(r);
    return FIRTH_OK;
}

static firth_status check_network_options(const firth_request *r, firth_error *error) {
    const firth_options *o = &r->job.options;
    if (has_source(r, ".mlir")) {
        if (o->entries.count > 1) return FIRTH_REFUSE(error, "a network has only one --entry");
        const char *option = r->after && !is_program(r) ? "--after"
                             : o->sizes.count           ? "--size"
                                                        : NULL;
        return option ? FIRTH_REFUSE(error, "%s is not for networks", option) : FIRTH_OK;
    }
    const char *option = o->capacity       ? "--capacity"
                         : o->keeps_queues ? "--queues"
                         : r->tokens       ? "--tokens"
                         : r->verb == FIRTH_BUILD && r->inputs.folders.count
                             ? "--inputs, under 'build',"
                             : NULL;
    return option ? FIRTH_REFUSE(error, "%s is only for networks", option) : FIRTH_OK;
}

static firth_status check_watching(const firth_request *r, firth_error *error) {
    if (r->trace && r->wants_values)
        return FIRTH_REFUSE(error,
                            "--debug runs other kernels than --trace would show; give one of them");
    if (r->is_interpreted && (r->trace || r->wants_values))
        return FIRTH_REFUSE(error, "%s watches compiled kernels, and --target interp has none",
                            r->trace ? "--trace" : "--debug");
    return FIRTH_OK;
}

static firth_status check_schedule(const firth_request *r, firth_error *error) {
    const firth_options *o = &r->job.options;
    if (firth_is_for_gpu(o) && strcmp(r->view, "schedule") == 0)
        return FIRTH_REFUSE(error, "a GPU's kernels have no schedule trees; see --as plan");
    const char *obstacle = firth_is_for_gpu(o)                    ? "a GPU"
                           : firth_has_derivative(&o->derivative) ? "a derivative"
                           : has_source(r, ".mlir")               ? "a network"
                           : r->is_interpreted                    ? "--target interp"
                           : r->wants_values                      ? "--debug"
                                                                  : NULL;
    return r->schedule && obstacle ? FIRTH_REFUSE(error, "--schedule does not go with %s", obstacle)
                                   : FIRTH_OK;
}

static firth_status check_capture(const firth_request *r, firth_error *error) {
    const firth_options *o = &r->job.options;
    if (!o->capture.function)
        return o->capture.call || o->capture.folder
                   ? FIRTH_REFUSE(error, "name the function with --capture F")
                   : FIRTH_OK;
    const char *other = firth_is_for_gpu(o)                    ? "a GPU"
                        : o->is_small                          ? "--small"
                        : firth_has_derivative(&o->derivative) ? "a derivative"
                        : has_source(r, ".mlir")               ? "a network"
                                                               : NULL;
    return other ? FIRTH_REFUSE(error, "--capture does not go with %s", other) : FIRTH_OK;
}

static firth_status check_request(const firth_request *r, firth_error *error) {
    FIRTH_TRY(check_capture(r, error));
    if (r->verb == FIRTH_CC)
        return r->sources.count ? FIRTH_REFUSE(error, "'%s' is not an option", r->sources.items[0])
                                : FIRTH_OK;
    if (!r->sources.count) return FIRTH_REFUSE(error, "no source file is given");
    if ((r->verb & (FIRTH_CALLING | FIRTH_TUNE)) && r->job.options.entries.count > 1)
        return FIRTH_REFUSE(error, "only one --entry can be called");
    if (r->verb == FIRTH_TUNE && has_source(r, ".mlir"))
        return FIRTH_REFUSE(error, "tune is for C functions and models, and not for networks");
    FIRTH_TRY(check_network_options(r, error));
    FIRTH_TRY(check_watching(r, error));
    FIRTH_TRY(check_schedule(r, error));
    FIRTH_TRY(firth_check_derivative(&r->job.options, "--", error));
    if (r->job.options.only.count && (r->verb & FIRTH_PRINTING) && !has_source(r, ".onnx"))
        return FIRTH_REFUSE(error,
                            "--only is for run, check and bench, or for a model or a derivative");
    if (r->after) FIRTH_TRY(check_pass(r, error));
    if (r->after && !firth_matches(r->view, "ir dot svg"))
        return FIRTH_REFUSE(error, "--after goes with --as ir, dot or svg");
    return r->verb == FIRTH_BUILD ? check_build(r, error) : FIRTH_OK;
}

static void pass_on_options(firth_request *r) {
    firth_options *o = &r->job.options;
    *(firth_has_derivative(&o->derivative) ? &o->derivative.only : &o->only) = r->only;
    FIRTH_EACH (binding, r->inputs.bindings)
        if (has_source(r, ".onnx")) FIRTH_PUSH(r->job.arena, o->given, binding->name);
    o->keeps_queues |= o->capacity > 0;
    r->strictness.is_exact = o->exact;
    /* Some roundings to 11 bits, in each of many layers. */
    if (o->allows_tf32) r->strictness.least_relative = 1e-2;
}

firth_status firth_settle_request(firth_request *r, firth_error *error) {
    pass_on_options(r);
    FIRTH_TRY(fit_to_gpu(r, error));
    if (r->job.options.is_small) FIRTH_TRY(fit_to_board(r, error));
    return r->verb == FIRTH_TRAIN ? firth_finish_training_options(r, error)
                                  : check_request(r, error);
}
