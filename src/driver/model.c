#include "driver/model.h"

#include "driver/derived.h"
#include "driver/function/callees.h"
#include "driver/load/loader.h"
#include "driver/tools/cc.h"
#include "emit/prelude.h"
#include "gpu/gpu.h"

#include <inttypes.h>
#include <string.h>

const firth_tensor_port *firth_find_tensor_port(firth_tensor_ports ports, const char *name) {
    FIRTH_EACH (port, ports)
        if (strcmp(port->name, name) == 0) return port;
    return NULL;
}

firth_status firth_read_model(firth_arena *arena, const firth_model_file *file,
                              const firth_onnx_model **model, firth_error *error) {
    if ((*model = file->parsed)) return FIRTH_OK;
    return firth_onnx_read(arena, file->path, file->bytes.start ? &file->bytes : NULL, model,
                           error);
}

static bool is_entry(const firth_c_job *job, const firth_model_file *file) {
    firth_strings entries = job->options.entries;
    return !firth_find_call(job, file) ||
           (entries.count == 1 && firth_find_model(job, entries.items[0]));
}

/* A derivative gives every result, whichever of them count. */
firth_onnx_cut firth_cut_of(const firth_c_job *job, const firth_model_file *file) {
    const firth_options *o = &job->options;
    if (!is_entry(job, file)) return (firth_onnx_cut){0};
    if (o->only.count) return (firth_onnx_cut){o->only, false, o->given};
    return (firth_onnx_cut){o->derivative.only, true, o->given};
}

firth_status firth_read_part(firth_arena *arena, const firth_model_file *file, firth_onnx_cut cut,
                             const firth_onnx_model **part, firth_error *error) {
    const firth_onnx_model *whole;
    FIRTH_TRY(firth_read_model(arena, file, &whole, error));
    return firth_onnx_cut_model(whole, cut, part, error);
}

static void add_labels(firth_arena *arena, firth_strings *labels, firth_tensor_ports ports) {
    FIRTH_EACH (port, ports)
        for (int axis = 0; axis < port->rank; axis++) {
            const char *label = port->axes[axis].label;
            if (label && !firth_has_string(*labels, label)) FIRTH_PUSH(arena, *labels, label);
        }
}

firth_status firth_check_sizes(const firth_c_job *job, const firth_model_file *file,
                               const firth_onnx_ports *ports, firth_error *error) {
    if (!job->options.sizes.count) return FIRTH_OK;
    firth_strings labels = {0};
    add_labels(job->arena, &labels, ports->inputs);
    add_labels(job->arena, &labels, ports->optional);
    FIRTH_EACH (size, job->options.sizes) {
        if (!firth_has_string(labels, size->name))
            return firth_fail(error, firth_in_file(file->path), FIRTH_BAD_INPUT,
                              "no input has an axis named '%s'; the named axes are: %s", size->name,
                              labels.count ? firth_join(job->arena, labels) : "none");
        if (size->value < 0)
            return firth_fail(error, firth_in_file(file->path), FIRTH_BAD_INPUT,
                              "the axis %s cannot have the extent %" PRId64, size->name,
                              size->value);
    }
    return FIRTH_OK;
}

static firth_onnx_request make_request(const firth_c_job *job, firth_premises premises) {
    firth_onnx_request request = {.premises = {premises.items, premises.count, premises.count},
                                  .is_differentiated =
                                      firth_has_derivative(&job->options.derivative)};
    request.is_for_gpu = firth_is_for_gpu(&job->options);
    request.inventory = job->inventory;
    request.training = job->training;
    FIRTH_EACH (size, job->options.sizes)
        FIRTH_PUSH(job->arena, request.sizes, (firth_onnx_size){size->name, size->value});
    if (!job->unit) return request;
    firth_c_callees *callees = FIRTH_NEW(job->arena, firth_c_callees);
    *callees = (firth_c_callees){.arena = job->arena, .unit = job->unit};
    request.find_function = firth_find_c_callee;
    request.data = callees;
    return request;
}

firth_status firth_find_weights(const firth_c_job *job, const firth_model_file *file,
                                const firth_onnx_model *model, firth_onnx_weights *weights,
                                firth_error *error) {
    return firth_onnx_find_weights(job->arena, model,
                                   firth_varied_names(job->arena, &job->options.derivative),
                                   file->name, is_entry(job, file), weights, error);
}

/* Its elements would be folded into the code, and its derivative would be zero. */
static firth_status check_needs(const firth_c_job *job, const firth_model_file *file,
                                firth_needs needs, firth_error *error) {
    firth_strings varied = firth_varied_names(job->arena, &job->options.derivative);
    FIRTH_EACH (need, needs)
        if (need->needs_elements && firth_has_string(varied, need->input))
            return firth_fail(error, firth_in_file(file->path), FIRTH_UNSUPPORTED,
                              "the code depends on the values of the input '%s', so no derivative "
                              "can be taken for it",
                              need->input);
    return FIRTH_OK;
}

firth_status firth_import_model(const firth_c_job *job, const firth_model_file *file,
                                firth_premises premises, firth_program *program, firth_needs *needs,
                                firth_error *error) {
    firth_report_stage(job, "reading the model");
    const firth_onnx_model *model;
    FIRTH_TRY(firth_read_part(job->arena, file, firth_cut_of(job, file), &model, error));
    firth_onnx_request request = make_request(job, premises);
    FIRTH_TRY(firth_find_weights(job, file, model, &request.weights, error));
    firth_error cause;
    *needs = (firth_needs){0};
    firth_status status = firth_onnx_import(job->arena, model, &request, program, needs, &cause);
    if (status == FIRTH_OK) {
        needs->count = 0;
        return FIRTH_OK;
    }
    *program = (firth_program){0};
    if (needs->count) return check_needs(job, file, *needs, error);
    *error = cause;
    return status;
}

static firth_status check_sizes_of(const firth_c_job *job, const firth_model_file *file,
                                   firth_error *error) {
    const firth_onnx_model *model;
    firth_onnx_ports ports;
    FIRTH_TRY(firth_read_model(job->arena, file, &model, error));
    FIRTH_TRY(firth_onnx_list_ports(model, &ports, error));
    return firth_check_sizes(job, file, &ports, error);
}

firth_status firth_import_whole(const firth_c_job *job, const firth_model_file *file,
                                firth_program *program, firth_error *error) {
    firth_c_job own = *job;
    if (firth_find_call(job, file)) own.options.sizes.count = 0;
    if (own.options.sizes.count) FIRTH_TRY(check_sizes_of(&own, file, error));
    firth_needs needs;
    FIRTH_TRY(firth_import_model(&own, file, (firth_premises){0}, program, &needs, error));
    if (!needs.count) return FIRTH_OK;
    return firth_fail(error, firth_in_file(file->path), FIRTH_UNSUPPORTED,
                      "the code depends on the %s of the input '%s', so it can only be made when "
                      "the model runs",
                      needs.items[0].needs_elements ? "values" : "shape", needs.items[0].input);
}

const char *firth_assemble(const firth_c_job *job, const firth_compiled_program *compiled,
                           const char *more) {
    firth_text out = {.arena = job->arena};
    firth_cpu cpu = job->options.cpu;
    if (firth_is_for_gpu(&job->options)) firth_find_cpu("scalar", &cpu);
    if (compiled->gpu_code) firth_print(&out, "%s", compiled->gpu_code);
    firth_print_with_prelude(&out, &cpu,
                             firth_format(job->arena, "%s" FIRTH_ENTRIES_LINE "%s\n%s",
                                          compiled->kernels, compiled->entries, more));
    return firth_string(&out);
}

firth_strings firth_model_flags(const firth_c_job *job) {
    firth_strings flags = firth_tuned_flags(job->arena, &job->options.cpu, false, false);
    firth_add_words(job->arena, &flags, "-O2 -ffp-contract=off -pipe -Wl,--as-needed");
    return flags;
}

firth_status firth_build_preparer(const firth_c_job *job, const firth_compiled_program *compiled,
                                  firth_preparer **preparer, firth_error *error) {
    *preparer = NULL;
    if (!compiled->preparation) return FIRTH_OK;
    firth_strings flags = {0};
    firth_add_words(job->arena, &flags, "-O2 -ffp-contract=off -pipe");
    firth_cc_run run;
    FIRTH_TRY(firth_start_cc(job->arena, compiled->preparation, flags, &run, error));
    FIRTH_TRY(firth_finish_cc(&run, error));
    firth_library library;
    FIRTH_TRY(firth_open_library(job->arena, run.library, &library, error));
    return firth_find_symbol(&library, "firth_prepare", (void *)preparer, error);
}

firth_status firth_prepare_weights(const firth_program *program,
                                   const firth_compiled_program *compiled, firth_preparer *preparer,
                                   void *weights, firth_error *error) {
    int outcome = preparer ? preparer(weights, compiled->elements.items) : FIRTH_RAN;
    return outcome == FIRTH_RAN ? FIRTH_OK : firth_fail_outcome(program, outcome, "", error);
}

firth_status firth_fail_outcome(const firth_program *program, int outcome, const char *context,
                                firth_error *error) {
    int index = outcome - FIRTH_FIRST_FAULT;
    if (index >= 0 && index < program->faults.count) {
        const firth_fault *fault = &program->faults.items[index];
        return firth_fail(error, fault->location, FIRTH_BAD_INPUT, "%s%s", fault->text, context);
    }
    if (outcome == FIRTH_OUT_OF_MEMORY)
        return firth_fail(error, program->location, FIRTH_NO_MEMORY, "out of memory%s", context);
    if (outcome == FIRTH_STOPPED)
        return firth_fail(error, program->location, FIRTH_CANCELLED, "the run was cancelled");
    if (outcome == FIRTH_GPU_FAILED)
        return firth_fail(error, program->location, FIRTH_SYSTEM_ERROR, "%s%s",
                          firth_gpu_runtime()->failure(), context);
    if (outcome == FIRTH_WRONG_PROCESSOR)
        return firth_fail(error, program->location, FIRTH_SYSTEM_ERROR,
                          "the code was built for another processor");
    return firth_fail(error, program->location, FIRTH_INTERNAL_ERROR,
                      "internal error: the code returned the unknown status %d", outcome);
}
