#include "cli/commands.h"

#include "arrays/csv.h"
#include "base/words.h"
#include "cli/call/device.h"
#include "cli/options/compile_commands.h"
#include "cli/report/progress.h"
#include "cli/watch/watching.h"
#include "driver/network/network.h"
#include "run/function/program.h"

#include <string.h>

#define BINDINGS "SOURCE... [NAME=VALUE | NAME=FILE]... [OPTION]..."

const firth_subcommand firth_subcommands[] = {
    {"build", FIRTH_BUILD, firth_perform_build, NULL, NULL, NULL,
     "Write fast C that replaces the sources, or a shared library.",
     "SOURCE... -o OUT.c|OUT.so|OUT.cu [OPTION]..."},
    {"run", FIRTH_RUN, firth_perform_run, firth_run_model, firth_run_network,
     firth_run_with_derivative,
     "Call a function, a model or a network on numbers, arrays and streams.", BINDINGS},
    {"check", FIRTH_CHECK, firth_perform_check, firth_check_module, firth_check_or_bench_network,
     firth_check_with_derivative,
     "Compare C with the C compiler, and all else with the interpreter, making up missing inputs.",
     BINDINGS},
    {"bench", FIRTH_BENCH, firth_perform_bench, firth_bench_module, firth_check_or_bench_network,
     firth_bench_with_derivative,
     "Time a model or a network, or check a function and time it beside cc -O3 -march=native.",
     BINDINGS},
    {"tune", FIRTH_TUNE, firth_perform_tune, firth_perform_tune, NULL, NULL,
     "Search for a faster schedule of a function or a model, and save it for --schedule.",
     BINDINGS},
    {"explain", FIRTH_EXPLAIN, firth_perform_explain, NULL, NULL, NULL,
     "Say what was done with each loop, node or process, or why not and what would help.",
     "SOURCE... [OPTION]..."},
    {"show", FIRTH_SHOW, firth_perform_show, NULL, NULL, NULL,
     "Print the schedule or the code, or an unstable view of the graph or the plan.",
     "SOURCE... [--as VIEW] [OPTION]..."},
    {"train", FIRTH_TRAIN, firth_perform_train, NULL, NULL, NULL,
     "Fit a model to data, on one machine or under mpirun.",
     "SOURCE... [NAME=FILE]... target=FILE -o OUT.onnx [OPTION]..."},
    {"cc", FIRTH_CC, NULL, NULL, NULL, NULL,
     "Stand in for the C compiler, with kernels for the loops that gain: make CC=\"firth cc\".",
     "[COMPILER] ARGUMENT..."},
    {0},
};

const firth_subcommand *firth_find_subcommand(const char *name) {
    for (const firth_subcommand *c = firth_subcommands; c->name; c++)
        if (strcmp(name, c->name) == 0) return c;
    return NULL;
}

static firth_status check_entry(const firth_c_job *job, const char *name, firth_error *error) {
    if (firth_find_model(job, name)) return FIRTH_OK;
    const firth_c_function *function;
    if (job->unit) return firth_find_c_function(job, name, &function, error);
    return firth_fail_entry(job, name, error);
}

static firth_perform *choose_performer(const firth_subcommand *c, const firth_request *request) {
    if (!c->perform_on_model) return c->perform;
    if (firth_has_derivative(&request->job.options.derivative)) return c->perform_with_derivative;
    return request->network ? c->perform_on_network
           : request->model ? c->perform_on_model
                            : c->perform;
}

static firth_status perform_on_target(const firth_subcommand *c, firth_request *request,
                                      firth_error *error) {
    if (c->perform_on_model) FIRTH_TRY(firth_name_device(request, error));
    return firth_perform_watched(choose_performer(c, request), request, error);
}

static firth_status carry_out_on_network(const firth_subcommand *c, firth_request *request,
                                         firth_error *error) {
    FIRTH_TRY(firth_read_network(&request->job, &request->network, error));
    if (request->network) return perform_on_target(c, request, error);
    if (!(c->verb & (FIRTH_EXPLAIN | FIRTH_SHOW | FIRTH_CHECK)) || request->expect ||
        firth_has_derivative(&request->job.options.derivative))
        return firth_fail_without_top(&request->job, error);
    fprintf(c->verb == FIRTH_SHOW ? stderr : stdout,
            "%s: the file is sound, but has no top that joins processes into a network\n",
            request->job.network);
    return FIRTH_OK;
}

/* A name that promises another format would get a folder, or raw tokens. */
static firth_status check_format(const char *path, firth_error *error) {
    static const char others[] =
        ".npz .safetensors .json .yaml .mat .h5 .hdf5 .nc .pt .pb .pkl .onnx "
        ".xls .xlsx .parquet .feather .arrow .wav .flac .png .jpg .jpeg .gz .zip";
    const char *extension = firth_extension(path);
    if (firth_is_special_file(path) || !firth_matches(extension, others)) return FIRTH_OK;
    return firth_fail(error, firth_in_file(path), FIRTH_UNSUPPORTED,
                      "results are not written as %s; -o takes a folder, or for one result - or a "
                      ".npy, .csv, .tsv, .txt, .raw or .bin file",
                      extension);
}

/* An output is FILE or NAME=FILE. A table of results would lose the input's other columns. */
static firth_status check_outputs(const firth_request *request, firth_error *error) {
    FIRTH_EACH (output, request->outputs) {
        const char *equals = strchr(*output, '=');
        const char *path = equals && !firth_file_exists(*output) ? equals + 1 : *output;
        if (request->verb & (FIRTH_RUN | FIRTH_CHECK | FIRTH_BENCH))
            FIRTH_TRY(check_format(path, error));
        FIRTH_EACH (binding, request->inputs.bindings)
            if (firth_separator_for(path) &&
                firth_is_read_for(request->job.arena, path, binding->text))
                return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                                  "the results would overwrite an input; choose another name");
    }
    return FIRTH_OK;
}

firth_status firth_carry_out(const firth_subcommand *command, firth_request *request,
                             firth_error *error) {
    if (command->verb == FIRTH_TRAIN)
        return command->perform(request, error); /* the library reads its sources */
    firth_c_job *job = &request->job;
    FIRTH_TRY(check_outputs(request, error));
    FIRTH_TRY(firth_follow_compile_commands(request, error));
    job->progress = firth_begin_progress(job->arena);
    FIRTH_EACH (path, request->sources)
        FIRTH_TRY(firth_add_source(job, *path, error));
    if (request->schedule) {
        FIRTH_TRY(
            firth_read_schedule(job->arena, request->schedule, &job->options.schedule, error));
        FIRTH_TRY(firth_check_schedule_sources(job->arena, job->options.schedule, request->sources,
                                               error));
    }
    FIRTH_TRY(firth_parse_sources(job, error));
    if (job->network) return carry_out_on_network(command, request, error);
    FIRTH_EACH (name, job->options.entries)
        FIRTH_TRY(check_entry(job, *name, error));
    if (command->perform_on_model) FIRTH_TRY(firth_choose_model(job, &request->model, error));
    return perform_on_target(command, request, error);
}
