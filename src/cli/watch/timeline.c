/* Events are made and written one at a time, each on a line. Their times are in microseconds. There
 * is no displayTimeUnit, which some versions of Perfetto take for the unit of those. */
#include "cli/watch/timeline.h"

#include "cli/report/json.h"
#include "cli/watch/recording.h"

#include <inttypes.h>
#include <math.h>

enum { PROCESS = 1 };

static void write_json(FILE *out, const char *before, json_t *value) {
    fputs(before, out);
    json_dumpf(value, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(value);
}

static json_t *naming(const char *what, int thread, json_t *name) {
    return json_pack("{ss ss si si s{so}}", "name", what, "ph", "M", "pid", PROCESS, "tid", thread,
                     "args", "name", name);
}

static double microseconds(double seconds) {
    return round(1e9 * seconds) / 1e3;
}

static json_t *slice_as_json(firth_arena *arena, const firth_time_slice *slice, double origin) {
    firth_site site = firth_recorded_site(slice->site);
    json_t *arguments = firth_site_as_json(arena, site);
    bool is_kernel = site.kind == FIRTH_SITE_KERNEL;
    if (is_kernel && !isnan(slice->operations))
        json_object_set_new(arguments, "operations", firth_count_as_json(slice->operations));
    if (is_kernel && !isnan(slice->bytes))
        json_object_set_new(arguments, "bytes", firth_count_as_json(slice->bytes));
    return json_pack("{so ss ss si si sf sf so}", "name",
                     firth_text_as_json(arena, firth_name_site(arena, site)), "cat",
                     is_kernel ? "kernel" : "control", "ph", "X", "pid", PROCESS, "tid",
                     slice->thread, "ts", microseconds(slice->start - origin), "dur",
                     microseconds(slice->end - slice->start), "args", arguments);
}

/* A line across all tracks, where the kernels' slices end. */
static json_t *truncation(firth_arena *arena, const firth_recording *r, double origin) {
    int last = (r->slice_count < FIRTH_MOST_SLICES ? r->slice_count : FIRTH_MOST_SLICES) - 1;
    return json_pack(
        "{ss ss ss si si sf}", "name",
        firth_format(arena, "truncated: %" PRId64 " more slices are left out", r->lost_slices),
        "ph", "i", "s", "g", "pid", PROCESS, "tid", 1, "ts",
        microseconds(r->slices[last].end - origin));
}

void firth_write_timeline(firth_arena *arena, const char *title, FILE *out) {
    const firth_recording *r = firth_the_recording();
    double origin = INFINITY;
    for (int i = 0; i < r->slice_count; i++)
        origin = fmin(origin, r->slices[i].start);
    write_json(out, "{\"traceEvents\":[\n",
               naming("process_name", 1, firth_text_as_json(arena, title)));
    for (int thread = 1; thread <= r->thread_count; thread++)
        write_json(out, ",\n", naming("thread_name", thread, json_sprintf("thread %d", thread)));
    firth_arena *scratch = firth_child_arena(arena);
    for (int i = 0; i < r->slice_count; i++) {
        write_json(out, ",\n", slice_as_json(scratch, &r->slices[i], origin));
        firth_release(scratch);
    }
    if (r->lost_slices && r->slice_count) write_json(out, ",\n", truncation(arena, r, origin));
    fputs("\n]}\n", out);
}
