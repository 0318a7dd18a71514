/* firth train, on the library's trainer. Of several ranks, only the first prints and writes. */
#include "base/draft.h"
#include "cli/call/device.h"
#include "cli/commands.h"
#include "cli/paths.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/train/curves.h"
#include "cli/train/data.h"
#include "cli/train/ranks.h"
#include "cli/train/report.h"
#include "run/timing.h"
#include "sources/source.h"
#include "train/trainer.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct run {
    firth_arena *arena;
    const firth_request *request;
    const firth_training_options *options;
    firth_world world;
    firth_training settings;
    firth_training_extras extras;
    firth_trainer *trainer;
    const char *device; /* the GPU's name, or NULL */
    firth_error *error;
} run;

static bool leads(const run *r) {
    return r->world.ranks.rank == 0;
}

/* Signals */

static volatile int caught; /* the signal, or 0 */

/* Programs such as timeout send one signal twice, faster than a finger could. */
static void catch_signal(int number) {
    static double first;
    if (!caught) {
        first = firth_now();
        caught = number;
    } else if (number == SIGINT && firth_now() - first > 0.05) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

static void catch_signals(void) {
    struct sigaction action = {.sa_handler = catch_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* Outputs */

static firth_strings list_inputs(const run *r) {
    firth_strings paths = {0};
    FIRTH_EACH (source, r->request->sources)
        FIRTH_PUSH(r->arena, paths, *source);
    FIRTH_EACH (bundle, r->request->inputs.folders)
        FIRTH_PUSH(r->arena, paths, *bundle);
    return paths;
}

static bool holds_data(const run *r, const char *path) {
    const firth_bindings lists[] = {r->options->columns, r->options->validation_files};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (column, lists[i])
            if (firth_is_read_for(r->arena, path, column->text)) return true;
    return false;
}

static firth_status check_output(const run *r, const char *path, firth_strings *taken) {
    if (!path) return FIRTH_OK;
    bool is_taken = holds_data(r, path);
    FIRTH_EACH (other, *taken)
        is_taken |= firth_would_be_same_file(r->arena, *other, path);
    if (is_taken)
        return firth_fail(r->error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "this would overwrite an input or another output; choose another name");
    FIRTH_PUSH(r->arena, *taken, path);
    return firth_check_writable(r->arena, path, r->error);
}

static bool is_named_after_model(const run *r, const char *path, const char *ending) {
    return path &&
           strcmp(path, firth_with_ending(r->arena, r->options->outputs.items->text, ending)) == 0;
}

static firth_status check_outputs(const run *r) {
    const firth_training_options *o = r->options;
    firth_strings taken = list_inputs(r);
    FIRTH_EACH (output, o->outputs)
        FIRTH_TRY(check_output(r, output->text, &taken));
    FIRTH_TRY(check_output(r, o->checkpoint, &taken));
    FIRTH_TRY(check_output(r, o->metrics, &taken));
    FIRTH_TRY(check_output(r, o->curves, &taken));
    if (is_named_after_model(r, o->metrics, ".metrics.csv"))
        FIRTH_TRY(firth_protect_neighbour(r->arena, o->metrics, FIRTH_METRICS_HEADER, "--metrics",
                                          r->error));
    if (is_named_after_model(r, o->curves, ".svg"))
        FIRTH_TRY(
            firth_protect_neighbour(r->arena, o->curves, FIRTH_CURVES_MARK, "--curves", r->error));
    return FIRTH_OK;
}

/* That the outputs are just the models that are trained. */
static firth_status check_models(const run *r) {
    firth_strings models = {0};
    for (int i = 0; i < firth_learned_count(r->trainer); i++)
        if (!firth_has_string(models, firth_learned_at(r->trainer, i)->model))
            FIRTH_PUSH(r->arena, models, firth_learned_at(r->trainer, i)->model);
    bool is_right = models.count == r->options->outputs.count;
    FIRTH_EACH (output, r->options->outputs)
        is_right &= !output->name || firth_has_string(models, output->name);
    if (is_right) return FIRTH_OK;
    return firth_fail(
        r->error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, "%s for each model that is trained: %s",
        models.count > 1 ? "choose with --learn, or give -o NAME=OUT.onnx" : "give one -o",
        firth_join(r->arena, models));
}

/* Starting */

static void close_trainer(void *trainer) {
    firth_close_trainer(trainer);
}

static firth_status open_trainer(run *r) {
    const firth_request *q = r->request;
    const firth_options *o = &q->job.options;
    firth_text only = {.arena = r->arena}; /* one name, which may have commas */
    FIRTH_EACH (word, q->only)
        firth_print(&only, "%s%s", only.length ? "," : "", *word);
    firth_config config = {
        .sources = q->sources.items,
        .source_count = q->sources.count,
        .entry = o->entries.count ? o->entries.items[0] : NULL,
        .includes = o->sources.includes.items,
        .include_count = o->sources.includes.count,
        .defines = o->sources.defines.items,
        .define_count = o->sources.defines.count,
        .target = o->target,
        .tf32 = o->allows_tf32,
        .cpu = q->names_cpu && !q->job.is_native ? o->cpu.name : NULL,
        .threads = o->threads || getenv("OMP_NUM_THREADS") ? o->threads : r->world.cores,
        .exact = o->exact,
        .progress = leads(r) ? firth_begin_progress(r->arena) : (firth_progress){0},
        .tape_budget = o->derivative.tape_budget,
        .extents = o->extents.items,
        .extent_count = o->extents.count,
        .streams = o->streams,
        .only = &(const char *){firth_string(&only)},
        .only_count = q->only.count > 0,
    };
    firth_status status =
        firth_open_trainer_with(&config, &r->settings, r->extras, &r->trainer, r->error);
    firth_clear_progress(config.progress);
    firth_defer(r->arena, close_trainer, r->trainer);
    return status;
}

static void introduce(const run *r) {
    const firth_training *s = &r->settings;
    long long weights = 0;
    for (int i = 0; i < firth_learned_count(r->trainer); i++) {
        const firth_data *gradient = &firth_learned_at(r->trainer, i)->gradient;
        long long count = gradient->elements != NULL;
        for (int axis = 0; axis < gradient->rank; axis++)
            count *= gradient->shape[axis];
        weights += count;
    }
    printf("training %lld weights for %s on %lld rows", weights, s->loss,
           (long long)firth_row_count(s->frame));
    if (s->validation) printf(", validating on %lld", (long long)firth_row_count(s->validation));
    if (s->ranks.count > 1) printf(", with %d ranks", s->ranks.count);
    if (r->device) printf(", on %s", r->device);
    putchar('\n');
    fflush(stdout);
    FIRTH_EACH (column, r->options->columns) {
        const char *name = column->name;
        if (strcmp(name, "target") != 0 && !firth_find_binding(r->options->maps, name) &&
            firth_column_named(s->frame, name)->dtype == FIRTH_UINT8 &&
            firth_is_floating(firth_working_type(firth_trainer_dtype(r->trainer, name))))
            fprintf(stderr,
                    "firth: note: %s holds bytes, which go in as 0 to 255; --map %s=scale:1/255 "
                    "would scale them\n",
                    name, name);
    }
}

static firth_status resume(const run *r) {
    const char *path = r->options->checkpoint;
    if (!firth_file_exists(path)) {
        if (leads(r)) fprintf(stderr, "firth: note: there is no %s, so this starts afresh\n", path);
        return FIRTH_OK;
    }
    FIRTH_TRY(firth_resume_trainer(r->trainer, path, r->error));
    if (leads(r))
        printf("resuming after step %lld\n",
               (long long)firth_trainer_history(r->trainer).steps_taken);
    return FIRTH_OK;
}

static firth_status set_checkpoint_aside(const run *r) {
    const char *path = r->options->checkpoint;
    if (!path || !firth_file_exists(path) || firth_is_special_file(path) ||
        firth_holds_no_step(r->arena, path))
        return FIRTH_OK;
    const char *aside = firth_format(r->arena, "%s.previous", path);
    if (rename(path, aside) != 0) return firth_fail_errno(r->error, path, "rename");
    fprintf(stderr,
            "firth: note: without --resume this starts afresh; the earlier checkpoint is now %s\n",
            aside);
    return FIRTH_OK;
}

/* Training */

static int count_workers(const run *r) {
    enum { MOST = 8 };
    if (r->options->workers >= 0) return (int)r->options->workers;
    if (!firth_needs_workers(r->arena, r->options, r->settings.frame)) return 0;
    long cores = r->world.cores ? r->world.cores : sysconf(_SC_NPROCESSORS_ONLN);
    return cores < MOST ? (int)cores : MOST;
}

/* A run that ends within an epoch has not validated its last weights. */
static firth_status conclude(const run *r) {
    firth_history history = firth_trainer_history(r->trainer);
    for (int i = 0; leads(r) && i < r->options->outputs.count; i++) {
        const firth_binding *output = &r->options->outputs.items[i];
        FIRTH_TRY(firth_save_trained(r->trainer, output->name, output->text, r->error));
    }
    bool validates = r->settings.validation && history.steps_taken % history.steps_per_epoch;
    firth_figures figures;
    if (validates) FIRTH_TRY(firth_validate_trainer(r->trainer, &figures, r->error));
    if (!leads(r)) return FIRTH_OK;
    FIRTH_EACH (output, r->options->outputs)
        printf("%s%s", output == r->options->outputs.items ? "wrote " : " and ", output->text);
    printf(" after step %lld", (long long)history.steps_taken);
    if (validates) firth_print_figures("validation ", figures.loss, figures.accuracy);
    putchar('\n');
    return FIRTH_OK;
}

static firth_status fit(const run *r) {
    firth_history history = firth_trainer_history(r->trainer);
    firth_training_report *report = NULL;
    if (leads(r))
        FIRTH_TRY(firth_begin_training_report(r->arena, r->options, &r->settings, &history, &report,
                                              r->error));
    firth_fitting fitting = {.checkpoint = r->options->checkpoint,
                             .checkpoint_every = r->options->checkpoint_every,
                             .workers = count_workers(r),
                             .report = report ? firth_report_training : NULL,
                             .data = report,
                             .stop = &caught};
    firth_status status = firth_fit_frame(r->trainer, &fitting, r->error), reported = FIRTH_OK;
    history = firth_trainer_history(r->trainer);
    firth_error unreported;
    if (report) reported = firth_end_training_report(report, &history, &unreported);
    FIRTH_TRY(status);
    FIRTH_TRY(conclude(r)); /* the model matters more than its curves */
    if (reported != FIRTH_OK) *r->error = unreported;
    return reported;
}

static firth_status train(firth_arena *arena, void *data, firth_error *error) {
    run *r = data;
    r->arena = arena;
    r->error = error;
    r->settings.ranks = r->world.ranks;
    if (leads(r)) FIRTH_TRY(check_outputs(r));
    FIRTH_TRY(firth_open_device(r->request->job.options.target, &r->device, error));
    FIRTH_TRY(firth_gather_training(arena, r->request, &r->settings, &r->extras, error));
    FIRTH_TRY(open_trainer(r));
    FIRTH_TRY(check_models(r));
    catch_signals();
    if (leads(r)) introduce(r);
    if (r->options->resumes)
        FIRTH_TRY(resume(r));
    else if (leads(r))
        FIRTH_TRY(set_checkpoint_aside(r));
    return fit(r);
}

firth_status firth_perform_train(const firth_request *request, firth_error *error) {
    run r = {
        .request = request, .options = &request->training, .settings = request->training.settings};
    FIRTH_TRY(firth_join_ranks(request->job.arena, &r.world, error));
    firth_status status = firth_with_arena(train, &r, error);
    bool is_stopped = status == FIRTH_CANCELLED;
    if (is_stopped && leads(&r))
        fprintf(stderr, "firth: %s%s\n", error->message + error->reason_offset,
                r.options->checkpoint ? "; --resume carries on" : "");
    firth_leave_ranks(&r.world, status != FIRTH_OK && !is_stopped, error);
    if (!is_stopped) return status;
    /* Dying of the signal lets a shell's loop end too. */
    int number = caught ? caught : SIGTERM;
    fflush(stdout);
    signal(number, SIG_DFL);
    raise(number);
    return status;
}
