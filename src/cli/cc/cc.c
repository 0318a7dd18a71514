#include "cli/cc/cc.h"

#include "base/draft.h"
#include "base/scratch_folder.h"
#include "base/words.h"
#include "cli/cc/children.h"
#include "cli/cc/compiler.h"
#include "cli/cc/dependencies.h"
#include "cli/cc/dialect.h"
#include "cli/cc/improve.h"
#include "cli/cc/openmp.h"
#include "cli/options/flag.h"
#include "cli/options/help.h"
#include "cli/paths.h"
#include "cli/report/report.h"
#include "steer/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct driver {
    firth_arena *arena;
    firth_strings arguments; /* as they were given */
    firth_cc_call call;
    FIRTH_LIST(firth_improvement) tasks; /* one for each C source */
    firth_text report;
    int exit_status;
} driver;

/* Settings */

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

static firth_status read_settings(driver *d, firth_error *error) {
    firth_strings words = {0};
    FIRTH_PUSH(d->arena, words, "cc");
    firth_error fault;
    firth_status status =
        firth_split_words(d->arena, setting("FIRTH_FLAGS"), &words)
            ? firth_parse_request(d->arena, FIRTH_CC, words.count, (char **)words.items,
                                  &d->call.settings, &fault)
            : firth_fail(&fault, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "a quote is not closed");
    if (status == FIRTH_OK) return FIRTH_OK;
    d->exit_status = FIRTH_EXIT_USAGE;
    return firth_fail(error, FIRTH_NOWHERE, status, "FIRTH_FLAGS: %s",
                      fault.message + fault.reason_offset);
}

/* The real compiler still gets them, and will refuse them in its own words. */
static void note_own_options(const driver *d) {
    firth_flags flags = firth_flags_of(d->arena, FIRTH_CC);
    FIRTH_EACH (argument, d->call.line.arguments)
        FIRTH_EACH (flag, flags) {
            const char *name = (*flag)->name;
            if (firth_matches(name, "--[!h]*") &&
                firth_matches(argument->text, firth_format(d->arena, "%s %s=*", name, name)))
                fprintf(stderr,
                        "firth: note: the arguments are the C compiler's; put %s in the variable "
                        "FIRTH_FLAGS\n",
                        name);
        }
}

/* The report */

static bool wants_report(void) {
    return *setting("FIRTH_EXPLAIN") && strcmp(setting("FIRTH_EXPLAIN"), "0") != 0;
}

static const char *first_line(firth_arena *arena, const char *text) {
    return firth_format(arena, "%.*s", (int)strcspn(text, "\n"), text);
}

/* On one line, without the "error:" that would mislead whatever reads a build's output. */
static void note_failure(driver *d, const char *path, const char *outcome, const firth_error *why) {
    static const char error_word[] = "error: ";
    const char *reason = why->message + why->reason_offset;
    int place = why->reason_offset - (int)strlen(error_word);
    firth_print(&d->report, "%s: %s: %.*s%s", path, outcome, place, why->message,
                first_line(d->arena, reason));
    const char *quoted = strstr(reason + strcspn(reason, "\n"), error_word); /* of a compiler */
    if (quoted) firth_print(&d->report, " %s", first_line(d->arena, quoted + strlen(error_word)));
    firth_print(&d->report, "\n");
}

/* In one write, so that the reports of a parallel build do not mingle. */
static firth_status print_report(const driver *d, firth_error *error) {
    const char *path = setting("FIRTH_EXPLAIN");
    if (!wants_report() || !d->report.length) return FIRTH_OK;
    bool is_file = strcmp(path, "1") != 0;
    int out = is_file ? open(path, O_WRONLY | O_CREAT | O_APPEND, 0666) : STDERR_FILENO;
    bool is_written = out >= 0 && write(out, d->report.bytes, d->report.length) >= 0;
    firth_status status = is_written ? FIRTH_OK : firth_fail_errno(error, path, "write the report");
    if (is_file && out >= 0) close(out);
    return status;
}

/* Compiling */

static void list_tasks(driver *d) {
    firth_cc_call *call = &d->call;
    FIRTH_EACH (argument, call->line.arguments) {
        if (argument->role != FIRTH_CC_SOURCE) continue;
        if (call->obstacle)
            firth_print(&d->report, "%s: compiled as written: %s\n", argument->text,
                        call->obstacle);
        if (!call->obstacle || call->settings.job.options.capture.function)
            FIRTH_PUSH(d->arena, d->tasks, (firth_improvement){.call = call, .source = argument});
    }
}

static firth_status improve(driver *d, firth_improvement *task, firth_error *error) {
    int number = (int)(task - d->tasks.items);
    task->object = firth_format(d->arena, "%s/%d.o", d->call.folder, number);
    task->report = firth_format(d->arena, "%s/%d.txt", d->call.folder, number);
    firth_status status = firth_work_apart(d->arena, d->call.folder, firth_improve, task, error);
    firth_text loops;
    if (status == FIRTH_BAD_INPUT) return status;
    if (status != FIRTH_OK)
        note_failure(d, task->source->text, "compiled as written", error);
    else if (firth_read_file(d->arena, task->report, &loops, error) == FIRTH_OK)
        firth_print(&d->report, "%s", firth_string(&loops));
    if (status != FIRTH_OK || !firth_file_exists(task->object)) task->object = NULL;
    return FIRTH_OK;
}

static firth_status improve_all(driver *d, firth_error *error) {
    FIRTH_EACH (task, d->tasks)
        FIRTH_TRY(improve(d, task, error));
    return FIRTH_OK;
}

static const char *program_of(const driver *d) {
    return d->call.line.output ? d->call.line.output : "a.out";
}

/* What -c makes of the source. */
static const char *output_of(const driver *d, const firth_cc_argument *source) {
    if (d->call.line.output) return d->call.line.output;
    return firth_with_ending(d->arena, firth_base_name(source->text), ".o");
}

static firth_status put_in_place(const driver *d, const char *path, const firth_text *contents,
                                 firth_error *error) {
    return firth_write_file(d->arena, path, 1, &(firth_bytes){contents->bytes, contents->length},
                            error);
}

static firth_status replace_objects(const driver *d, firth_error *error) {
    FIRTH_EACH (task, d->tasks) {
        if (!task->object) continue;
        firth_text object;
        FIRTH_TRY(firth_read_file(d->arena, task->object, &object, error));
        FIRTH_TRY(put_in_place(d, output_of(d, task->source), &object, error));
    }
    return FIRTH_OK;
}

/* So that make compiles again when the schedule changes. */
static firth_status depend_on_schedule(const driver *d, firth_error *error) {
    const firth_cc_line *line = &d->call.line;
    const char *schedule = d->call.settings.schedule;
    if (!schedule || !d->tasks.count) return FIRTH_OK;
    if (line->links) return firth_add_prerequisite(line, program_of(d), schedule, error);
    FIRTH_EACH (task, d->tasks)
        FIRTH_TRY(firth_add_prerequisite(line, output_of(d, task->source), schedule, error));
    return FIRTH_OK;
}

/* Lest make take a file for finished. */
static void remove_outputs(const driver *d) {
    if (d->call.line.links) unlink(program_of(d));
    for (int i = 0; i < d->tasks.count && !d->call.line.links; i++)
        unlink(output_of(d, d->tasks.items[i].source));
}

/* Linking */

typedef struct relink {
    const driver *driver;
    bool has_openmp;
} relink;

static const char *object_of(const driver *d, const firth_cc_argument *source) {
    FIRTH_EACH (task, d->tasks)
        if (task->source == source) return task->object;
    return NULL;
}

static firth_status run_link(firth_arena *arena, void *data, firth_error *error) {
    const relink *job = data;
    firth_cc_call call = job->driver->call;
    call.line.arena = arena;
    firth_strings words = {0};
    FIRTH_EACH (argument, call.line.arguments) {
        const char *object = object_of(job->driver, argument);
        const char *in_its_place[] = {"-x", "none", object, "-x", argument->language};
        for (int i = 0; object && i < FIRTH_COUNT(in_its_place); i++)
            FIRTH_PUSH(arena, words, in_its_place[i]);
        if (!object && argument->role != FIRTH_CC_REPORT)
            firth_add_cc_argument(arena, &words, argument);
    }
    if (job->has_openmp) firth_add_openmp_to_link(&words, &call.line);
    FIRTH_TRY(firth_run_quietly(&call, words, error));
    firth_text program;
    FIRTH_TRY(firth_read_file(arena, program_of(job->driver), &program, error));
    if (!job->has_openmp || !firth_replaces_openmp(&call.line, &program)) return FIRTH_OK;
    return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED, "it has its own omp_ functions");
}

/* Replaces `program`, which is the output as it stands. If the link fails, that is put back. */
static firth_status link_again(driver *d, bool has_openmp, firth_text *program,
                               firth_error *error) {
    const char *path = program_of(d);
    struct stat before;
    if (stat(path, &before) != 0) return firth_fail_errno(error, path, "open");
    if (firth_work_apart(d->arena, d->call.folder, run_link, &(relink){d, has_openmp}, error) ==
        FIRTH_OK)
        return firth_read_file(d->arena, path, program, error);
    note_failure(d, path, has_openmp ? "its kernels have one thread" : "linked as written", error);
    FIRTH_TRY(put_in_place(d, path, program, error));
    return chmod(path, before.st_mode) == 0 ? FIRTH_OK : firth_fail_errno(error, path, "write");
}

static firth_status finish_link(driver *d, firth_error *error) {
    firth_text program;
    /* Flags for the linker may have put it elsewhere. */
    if (firth_read_file(d->arena, program_of(d), &program, error) != FIRTH_OK) return FIRTH_OK;
    bool has_objects = false;
    FIRTH_EACH (task, d->tasks)
        has_objects |= task->object != NULL;
    if (has_objects) FIRTH_TRY(link_again(d, false, &program, error));
    if (firth_has_cc_flag(&d->call.line, "-r -nostdlib -nodefaultlibs") ||
        !firth_wants_openmp(&program))
        return FIRTH_OK;
    return link_again(d, true, &program, error);
}

/* The whole call */

static firth_status accompany(driver *d, firth_strings command, firth_error *error) {
    FIRTH_TRY(firth_catch_interrupts(d->arena, error));
    FIRTH_TRY(
        firth_scratch_folder(d->arena, firth_temporary_folder(d->arena), &d->call.folder, error));
    FIRTH_TRY(firth_start_real_compiler(d->arena, command, error));
    firth_status status = improve_all(d, error);
    d->exit_status = firth_await_real_compiler();
    if (d->exit_status) return FIRTH_OK;
    if (status == FIRTH_OK)
        status = d->call.line.links ? finish_link(d, error) : replace_objects(d, error);
    if (status == FIRTH_OK) status = depend_on_schedule(d, error);
    if (status == FIRTH_OK && !firth_is_interrupted()) status = print_report(d, error);
    if (status != FIRTH_OK || firth_is_interrupted()) remove_outputs(d);
    return status;
}

static firth_status drive(firth_arena *arena, void *data, firth_error *error) {
    driver *d = data;
    d->arena = d->report.arena = arena;
    if (d->arguments.count == 1 && strcmp(d->arguments.items[0], "--help") == 0) {
        firth_print_help(arena, firth_find_subcommand("cc"));
        return firth_flush_output(error);
    }
    firth_real_compiler real;
    firth_strings command = {0};
    FIRTH_TRY(firth_find_real_compiler(arena, &d->arguments, &real, error));
    firth_add_all(arena, &command, real.words);
    firth_add_all(arena, &command, d->arguments);
    d->call.compiler = real.words;
    d->call.line = firth_read_cc_line(arena, ".", d->arguments);
    if (!real.is_nested) note_own_options(d);
    if (real.is_nested || d->call.line.is_opaque) return firth_become(arena, command, error);

    FIRTH_TRY(read_settings(d, error));
    firth_request *settings = &d->call.settings;
    if (settings->schedule)
        FIRTH_TRY(
            firth_read_schedule(arena, settings->schedule, &settings->job.options.schedule, error));
    d->call.obstacle = firth_object_to_flags(&d->call.line);
    list_tasks(d);
    if (d->tasks.count || d->call.line.links) return accompany(d, command, error);
    FIRTH_TRY(print_report(d, error));
    return firth_become(arena, command, error);
}

int firth_cc(int count, char **words) {
    driver d = {.arguments = {(const char **)words, count, count}};
    firth_error error;
    if (firth_with_arena(drive, &d, &error) == FIRTH_OK) return d.exit_status;
    firth_print_error(&error);
    return d.exit_status ? d.exit_status : EXIT_FAILURE;
}
