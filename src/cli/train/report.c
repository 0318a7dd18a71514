#include "cli/train/report.h"

#include "base/draft.h"
#include "cli/report/progress.h"
#include "cli/train/curves.h"
#include "run/timing.h"

#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, LOSSES_SHOWN = 20, MOST_POINTS = 4096 };

struct firth_training_report {
    firth_arena *arena;
    const firth_training_options *options;
    const char *loss_name;
    int64_t batch, rows;
    FILE *metrics; /* or NULL */
    int64_t steps_written, epochs_shown;
    bool is_on_terminal, has_bar;

    /* Times, with the steps that had been taken by then. */
    double began, epoch_began, shown;
    int64_t first_step, epochs_first_step;
};

/* Metrics */

static void write_cell(FILE *file, double value) {
    fputc(',', file);
    if (!isnan(value)) fprintf(file, "%.17g", value);
}

/* An epoch's figures go with its last step, which therefore waits for them. */
static void write_metrics(firth_training_report *r, const firth_history *h, bool is_last) {
    for (; r->metrics && r->steps_written < h->step_count; r->steps_written++) {
        int64_t step = r->steps_written, epoch = step / h->steps_per_epoch;
        bool ends_epoch = (step + 1) % h->steps_per_epoch == 0;
        if (ends_epoch && epoch >= h->epoch_count && !is_last) return;
        firth_epoch_figures e = {NAN, NAN, NAN, NAN};
        if (ends_epoch && epoch < h->epoch_count) e = h->epochs[epoch];
        const double cells[] = {h->steps[step].lr, h->steps[step].loss, e.loss,
                                e.accuracy,        e.validation_loss,   e.validation_accuracy};
        fprintf(r->metrics, "%lld,%lld", (long long)epoch + 1, (long long)step + 1);
        for (int i = 0; i < FIRTH_COUNT(cells); i++)
            write_cell(r->metrics, cells[i]);
        fputc('\n', r->metrics);
    }
}

static double mean_loss(const firth_history *h, int64_t first, int64_t end) {
    double sum = 0;
    for (int64_t step = first; step < end; step++)
        sum += h->steps[step].loss;
    return sum / (double)(end - first);
}

static firth_status draw_curves(const firth_training_report *r, const firth_history *h,
                                firth_error *error) {
    firth_curves curves = {.title = firth_base_name(r->options->outputs.items[0].text),
                           .loss_name = r->loss_name};
    int64_t stride = h->step_count / MOST_POINTS + 1;
    for (int64_t end = stride; end <= h->step_count; end += stride)
        FIRTH_PUSH(r->arena, curves.step_loss,
                   (firth_curve_point){(double)end / (double)h->steps_per_epoch,
                                       mean_loss(h, end - stride, end)});
    firth_curve *lines[] = {&curves.loss, &curves.accuracy, &curves.validation_loss,
                            &curves.validation_accuracy};
    for (int64_t epoch = 0; epoch < h->epoch_count; epoch++) {
        const firth_epoch_figures *e = &h->epochs[epoch];
        const double values[] = {e->loss, e->accuracy, e->validation_loss, e->validation_accuracy};
        for (int i = 0; i < FIRTH_COUNT(lines); i++)
            if (!isnan(values[i]))
                FIRTH_PUSH(r->arena, *lines[i], (firth_curve_point){(double)epoch + 1, values[i]});
    }
    firth_text svg = {.arena = r->arena};
    firth_draw_curves(&svg, &curves);
    return firth_write_file(r->arena, r->options->curves, 1, &(firth_bytes){svg.bytes, svg.length},
                            error);
}

/* Lines */

static void erase_bar(firth_training_report *r) {
    if (r->has_bar) fputs(FIRTH_ERASE_LINE, stderr);
    r->has_bar = false;
}

static long long count_epochs(const firth_history *h) {
    return (h->all_steps - 1) / h->steps_per_epoch + 1;
}

void firth_print_figures(const char *prefix, double loss, double accuracy) {
    if (!isnan(loss)) printf(", %sloss %.6g", prefix, loss);
    if (!isnan(accuracy)) printf(", %saccuracy %.2f%%", prefix, 100 * accuracy);
}

static void show_epoch(firth_training_report *r, const firth_history *h, double now) {
    int64_t skipped = r->epochs_first_step - r->epochs_shown * h->steps_per_epoch;
    int64_t rows = skipped < h->steps_per_epoch ? r->rows - skipped * r->batch : 0;
    const firth_epoch_figures *e = &h->epochs[r->epochs_shown++];
    erase_bar(r);
    printf("epoch %lld/%lld: %.3g s, %.0f rows/s", (long long)r->epochs_shown, count_epochs(h),
           now - r->epoch_began, (double)rows / (now - r->epoch_began));
    firth_print_figures("", e->loss, e->accuracy);
    firth_print_figures("validation ", e->validation_loss, e->validation_accuracy);
    putchar('\n');
    fflush(stdout);
    r->epoch_began = now;
    r->epochs_first_step = h->steps_taken;
    if (!r->is_on_terminal) r->shown = now;
}

static void draw_bar(firth_training_report *r, double share, const char *words) {
    struct winsize window = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    char bar[BAR_WIDTH + 1] = "", line[256];
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < share * BAR_WIDTH ? '#' : '-';
    snprintf(line, sizeof line, "[%s] %s", bar, words);
    /* A line that wraps could not be erased. */
    fprintf(stderr, FIRTH_ERASE_LINE "%.*s", window.ws_col ? window.ws_col - 1 : (int)sizeof line,
            line);
    r->has_bar = true;
}

static void show_step(firth_training_report *r, const firth_history *h, double now) {
    double left = (now - r->began) / (double)(h->steps_taken - r->first_step) *
                  (double)(h->all_steps - h->steps_taken);
    long long seconds = (long long)fmin(left, 1e15), last = h->steps_taken - 1;
    char words[200];
    snprintf(words, sizeof words,
             "epoch %lld/%lld, step %lld/%lld, loss %.4g, %lld:%02lld:%02lld left",
             last / h->steps_per_epoch + 1, count_epochs(h), last % h->steps_per_epoch + 1,
             (long long)h->steps_per_epoch,
             mean_loss(h, h->step_count > LOSSES_SHOWN ? h->step_count - LOSSES_SHOWN : 0,
                       h->step_count),
             seconds / 3600, seconds / 60 % 60, seconds % 60);
    if (r->is_on_terminal)
        draw_bar(r, (double)h->steps_taken / (double)h->all_steps, words);
    else
        puts(words);
    fflush(stdout);
    r->shown = now;
}

void firth_report_training(void *report, const firth_history *h) {
    firth_training_report *r = report;
    double now = firth_now(), pause = r->is_on_terminal ? 0.1 : 10;
    bool ends_epoch = r->epochs_shown < h->epoch_count,
         is_due = now - r->shown >= pause && h->steps_taken > r->first_step;
    write_metrics(r, h, false);
    if (r->metrics && (ends_epoch || is_due)) fflush(r->metrics);
    if (ends_epoch)
        show_epoch(r, h, now);
    else if (is_due)
        show_step(r, h, now);
}

static void close_file(void *file) {
    fclose(file);
}

firth_status firth_begin_training_report(firth_arena *arena, const firth_training_options *options,
                                         const firth_training *settings, const firth_history *h,
                                         firth_training_report **report, firth_error *error) {
    firth_training_report *r = *report = FIRTH_NEW(arena, firth_training_report);
    *r = (firth_training_report){.arena = arena,
                                 .options = options,
                                 .loss_name = settings->loss,
                                 .batch = settings->batch,
                                 .rows = firth_row_count(settings->frame),
                                 .epochs_shown = h->epoch_count,
                                 .is_on_terminal = isatty(STDERR_FILENO)};
    if (options->metrics) {
        r->metrics = fopen(options->metrics, "we");
        if (!r->metrics) return firth_fail_errno(error, options->metrics, "write");
        firth_defer(arena, close_file, r->metrics);
        fputs(FIRTH_METRICS_HEADER "\n", r->metrics);
        write_metrics(r, h, false);
    }
    r->began = r->epoch_began = firth_now();
    r->shown = r->is_on_terminal ? 0 : r->began;
    r->first_step = r->epochs_first_step = h->steps_taken;
    return FIRTH_OK;
}

firth_status firth_end_training_report(firth_training_report *r, const firth_history *h,
                                       firth_error *error) {
    erase_bar(r);
    write_metrics(r, h, true);
    if (r->metrics && (fflush(r->metrics) != 0 || ferror(r->metrics)))
        return firth_fail_errno(error, r->options->metrics, "write");
    return r->options->curves ? draw_curves(r, h, error) : FIRTH_OK;
}
