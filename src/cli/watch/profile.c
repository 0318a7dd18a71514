#include "cli/watch/profile.h"

#include "cli/report/json.h"
#include "cli/report/report.h"
#include "cli/watch/recording.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROWS = 20 };

/* Measuring */

static firth_status run_round(const firth_race *race, firth_listening keeps, firth_error *error) {
    firth_recording *r = firth_the_recording();
    race->reset(race->data);
    r->keeps = keeps;
    double start = firth_now();
    firth_status status = race->run(race->data, 0, error);
    if (keeps.times) r->run_seconds[keeps.round] = firth_now() - start;
    r->keeps = (firth_listening){0};
    return status;
}

static bool is_enough(int rounds, double seconds) {
    return rounds == FIRTH_MOST_ROUNDS || (rounds >= 3 && seconds > 0.3) || (rounds && seconds > 2);
}

/* Counting takes time too, so it is left to the cold first round. Brief runs need more to warm up.
 */
static firth_status time_rounds(const firth_race *race, firth_error *error) {
    int *rounds = &firth_the_recording()->round_count;
    double warm = firth_now() + 0.02;
    FIRTH_TRY(run_round(race, (firth_listening){.counts = true}, error));
    while (firth_now() < warm)
        FIRTH_TRY(run_round(race, (firth_listening){0}, error));
    for (double start = firth_now(); !is_enough(*rounds, firth_now() - start); ++*rounds)
        FIRTH_TRY(run_round(race, (firth_listening){.times = true, .round = *rounds}, error));
    return FIRTH_OK;
}

firth_status firth_profile(const firth_request *request, const firth_race *race,
                           firth_error *error) {
    FIRTH_TRY(time_rounds(race, error));
    return request->trace ? run_round(race, (firth_listening){.slices = true}, error) : FIRTH_OK;
}

/* Rows */

typedef struct row {
    int site;
    double seconds;
    int64_t calls;
    double operations, bytes;
} row;

typedef struct table {
    FIRTH_LIST(row) rows;
    double in_kernels, whole; /* seconds */
} table;

static double median_of(const double *seconds, int rounds) {
    double sorted[FIRTH_MOST_ROUNDS];
    memcpy(sorted, seconds, sizeof sorted);
    return firth_summarise_times(sorted, rounds).median;
}

static int compare_rows(const void *a, const void *b) {
    const row *first = a, *second = b;
    if (first->seconds == second->seconds) return first->site - second->site;
    return first->seconds < second->seconds ? 1 : -1;
}

/* Kernels that run side by side may add up to more than the run. */
static table make_table(firth_arena *arena) {
    const firth_recording *r = firth_the_recording();
    table t = {0};
    for (int i = 0; r->round_count && i < r->site_count; i++) {
        const firth_site_record *site = &r->sites[i];
        if (firth_recorded_site(i).kind != FIRTH_SITE_KERNEL) continue;
        double seconds = median_of(site->seconds, r->round_count);
        FIRTH_PUSH(arena, t.rows, (row){i, seconds, site->calls, site->operations, site->bytes});
        t.in_kernels += seconds;
    }
    if (!t.rows.count) return t;
    qsort(t.rows.items, (size_t)t.rows.count, sizeof(row), compare_rows);
    t.whole = fmax(t.in_kernels, median_of(r->run_seconds, r->round_count));
    return t;
}

static double billions_a_second(double count, double seconds) {
    return 1e-9 * count / fmax(seconds, 1e-9);
}

/* Printing */

static const char *format_rate(firth_arena *arena, double count, double seconds) {
    return count > 0 ? firth_format(arena, "%.2f", billions_a_second(count, seconds)) : "-";
}

static const char *format_bytes(firth_arena *arena, double bytes) {
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (isnan(bytes)) return "-";
    int unit = -1;
    for (; bytes >= 1000 && unit + 1 < FIRTH_COUNT(units); unit++)
        bytes /= 1000;
    return unit < 0 ? firth_format(arena, "%.0f B", bytes)
                    : firth_format(arena, "%.1f %s", bytes, units[unit]);
}

static void print_row(firth_arena *arena, const table *t, row r, const char *name) {
    printf("%11s %6.1f%% %8s %8s %9s %7s  %s\n", firth_format_time(arena, r.seconds),
           100 * r.seconds / t->whole, r.calls ? firth_format(arena, "%" PRId64, r.calls) : "-",
           format_rate(arena, r.operations, r.seconds), format_bytes(arena, r.bytes),
           format_rate(arena, r.bytes, r.seconds), name);
}

void firth_print_profile(firth_arena *arena) {
    table t = make_table(arena);
    if (!t.rows.count) return;
    printf("\n%11s %7s %8s %8s %9s %7s  %s\n", "time", "share", "calls", "GFLOP/s", "bytes", "GB/s",
           "kernel");
    int shown = t.rows.count > MOST_ROWS + 1 ? MOST_ROWS : t.rows.count;
    row rest = {0};
    for (int i = 0; i < t.rows.count; i++) {
        row r = t.rows.items[i];
        if (i < shown)
            print_row(arena, &t, r, firth_name_site(arena, firth_recorded_site(r.site)));
        else
            rest = (row){0, rest.seconds + r.seconds, rest.calls + r.calls,
                         rest.operations + r.operations, rest.bytes + r.bytes};
    }
    if (shown < t.rows.count)
        print_row(arena, &t, rest,
                  firth_format(arena, "%d more, which --json lists", t.rows.count - shown));
    double outside = t.whole - t.in_kernels;
    if (outside >= 0.01 * t.whole)
        print_row(arena, &t, (row){.seconds = outside, .bytes = NAN},
                  "outside kernels, and watching them");
}

json_t *firth_profile_as_json(firth_arena *arena) {
    table t = make_table(arena);
    json_t *kernels = json_array();
    FIRTH_EACH (r, t.rows) {
        firth_site site = firth_recorded_site(r->site);
        double rate = billions_a_second(r->operations, r->seconds);
        json_t *kernel = json_pack(
            "{so sf sf sI so so so}", "name",
            firth_text_as_json(arena, firth_name_site(arena, site)), "seconds", r->seconds, "share",
            r->seconds / t.whole, "calls", (json_int_t)r->calls, "operations",
            firth_count_as_json(r->operations), "gflops",
            isfinite(rate) ? json_real(rate) : json_null(), "bytes", firth_count_as_json(r->bytes));
        json_object_update_new(kernel, firth_site_as_json(arena, site));
        json_array_append_new(kernels, kernel);
    }
    return kernels;
}
