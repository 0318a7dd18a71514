#include "base/words.h"
#include "cli/call/device.h"
#include "cli/cc/cc.h"
#include "cli/commands.h"
#include "cli/options/compile_commands.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/signals.h"
#include "cli/watch/watching.h"
#include "driver/network/network.h"
#include "run/c_program.h"

#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

typedef struct command {
    const char *name;
    firth_verb verb;
    firth_perform *perform;
    firth_perform *perform_on_model, *perform_on_network; /* NULL unless it calls an entry */
    firth_perform *perform_with_derivative;               /* likewise */
    const char *summary, *operands;
} command;

#define BINDINGS "[NAME=VALUE | NAME=FILE]..."

static const command commands[] = {
    {"build", FIRTH_BUILD, firth_perform_build, NULL, NULL, NULL,
     "Write fast C that replaces the sources, or a shared library.", "-o OUT.c|OUT.so"},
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
     "Say what was done with each loop, node or process, or why not and what would help.", ""},
    {"show", FIRTH_SHOW, firth_perform_show, NULL, NULL, NULL,
     "Print the graph, the schedule, the plan or the code.", "[--as VIEW]"},
    {"train", FIRTH_TRAIN, firth_perform_train, NULL, NULL, NULL,
     "Fit a model to data, on one machine or under mpirun.",
     "[NAME=FILE]... target=FILE -o OUT.onnx"},
};

static void print_overview(FILE *out) {
    fputs("Firth compiles plain C loops, ONNX models and dataflow networks into fast C.\n\n"
          "usage: firth COMMAND SOURCE... [OPTION]...\n\n",
          out);
    for (int i = 0; i < FIRTH_COUNT(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fprintf(out, "  %-8s %s\n", "cc", "Stand in for the C compiler: make CC=\"firth cc\".");
    fputs("\n'firth COMMAND --help' lists a command's options; 'firth --version' gives the "
          "version.\n",
          out);
}

static void print_help(firth_arena *arena, const command *c) {
    printf("usage: firth %s SOURCE... %s%s[OPTION]...\n\n%s\n\n", c->name, c->operands,
           *c->operands ? " " : "", c->summary);
    firth_print_options(arena, c->verb);
}

static firth_status check_entry(const firth_c_job *job, const char *name, firth_error *error) {
    if (firth_find_model(job, name)) return FIRTH_OK;
    const firth_c_function *function;
    if (job->unit) return firth_find_c_function(job, name, &function, error);
    return firth_fail_entry(job, name, error);
}

static firth_perform *choose_performer(const command *c, const firth_request *request) {
    if (!c->perform_on_model) return c->perform;
    if (firth_has_derivative(&request->job.options.derivative)) return c->perform_with_derivative;
    return request->network ? c->perform_on_network
           : request->model ? c->perform_on_model
                            : c->perform;
}

static firth_status perform_on_target(const command *c, firth_request *request,
                                      firth_error *error) {
    if (c->perform_on_model) FIRTH_TRY(firth_name_device(request, error));
    return firth_perform_watched(choose_performer(c, request), request, error);
}

static firth_status carry_out_on_network(const command *c, firth_request *request,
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

static firth_status carry_out(const command *c, firth_request *request, firth_error *error) {
    firth_c_job *job = &request->job;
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
    if (job->network) return carry_out_on_network(c, request, error);
    FIRTH_EACH (name, job->options.entries)
        FIRTH_TRY(check_entry(job, *name, error));
    if (c->perform_on_model) FIRTH_TRY(firth_choose_model(job, &request->model, error));
    return perform_on_target(c, request, error);
}

typedef struct invocation {
    const command *command;
    int count;
    char **words;
    bool is_understood;
} invocation;

static firth_status perform(firth_arena *arena, void *data, firth_error *error) {
    invocation *call = data;
    firth_request request;
    FIRTH_TRY(
        firth_parse_request(arena, call->command->verb, call->count, call->words, &request, error));
    call->is_understood = true;
    if (request.wants_help)
        print_help(arena, call->command);
    else if (request.verb == FIRTH_TRAIN) /* whose library reads the sources */
        FIRTH_TRY(call->command->perform(&request, error));
    else
        FIRTH_TRY(carry_out(call->command, &request, error));
    return firth_flush_output(error);
}

static int run_command(const command *c, int count, char **words) {
    invocation call = {c, count, words, false};
    firth_error error;
    if (firth_with_arena(perform, &call, &error) == FIRTH_OK) return EXIT_SUCCESS;
    firth_print_error(&error);
    if (call.is_understood) return EXIT_FAILURE;
    fprintf(stderr, "See 'firth %s --help'.\n", c->name);
    return EXIT_USAGE;
}

int main(int count, char **words) {
    firth_prepare_for_signals();
    if (count && firth_matches(firth_base_name(words[0]), "cc gcc firth-cc")) /* a link to it */
        return firth_cc(count - 1, words + 1);
    if (count < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = words[1];
    if (strcmp(name, "cc") == 0) return firth_cc(count - 2, words + 2);
    for (int i = 0; i < FIRTH_COUNT(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return run_command(&commands[i], count - 1, words + 1);

    if (strcmp(name, "--version") == 0) {
        puts("firth " FIRTH_VERSION);
    } else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
        print_overview(stdout);
    } else {
        fprintf(stderr, "firth: error: '%s' is not a command\nSee 'firth --help'.\n", name);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}
