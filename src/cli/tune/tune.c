/* tune: what is searched from, what is saved, and what is said of it. */
#include "base/draft.h"
#include "cli/commands.h"
#include "cli/paths.h"
#include "cli/report/json.h"
#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/tune/track.h"

#include <string.h>

static const double usual_budget = 60;

typedef struct tuner {
    const firth_request *request;
    firth_arena *arena;
    firth_tuning_subject subject;
    const char *path;
    const char *kept; /* where the file's old text now is, or NULL */
    firth_search_result result;
    firth_error *error;
} tuner;

/* The file */

static const char *choose_path(const firth_request *r) {
    if (r->output || r->schedule) return r->output ? r->output : r->schedule;
    const char *source = firth_base_name(r->model ? r->model->path : r->sources.items[0]);
    return firth_with_ending(r->job.arena, source, ".schedule");
}

/* A file that is missing or empty has no entries. */
static firth_status read_or_start(const tuner *t, const char *path,
                                  const firth_schedule_file **file) {
    firth_text text = {.arena = t->arena};
    if (firth_file_exists(path) && !firth_is_special_file(path))
        FIRTH_TRY(firth_read_file(t->arena, path, &text, t->error));
    if (!text.length) firth_print(&text, "%s", firth_schedule_heading);
    return firth_parse_schedule(t->arena, path, (firth_bytes){text.bytes, text.length}, file,
                                t->error);
}

/* Is it for the function, or for one of the model's nodes? */
static bool is_tuned(const tuner *t, const firth_schedule_entry *entry) {
    const firth_request *r = t->request;
    firth_title title = entry->title;
    if (!title.owner) return false;
    if (r->model) return firth_names_source(t->arena, title.source, r->model->path);
    return strcmp(title.owner, t->subject.values->signature->name) == 0 &&
           firth_names_any_source(t->arena, title.source, r->job.options.sources.paths);
}

static void print_entries(firth_text *out, const tuner *t, const firth_schedule_file *file,
                          bool are_tuned) {
    FIRTH_EACH (entry, file->entries)
        if (is_tuned(t, entry) == are_tuned) firth_print(out, "%s", entry->text);
}

/* The first file, with the second's entries for what is tuned in place of its own. */
static const char *merge(const tuner *t, const firth_schedule_file *file,
                         const firth_schedule_file *tuned) {
    firth_text text = {.arena = t->arena};
    firth_print(&text, "%s", file->heading);
    print_entries(&text, t, file, false);
    if (tuned) print_entries(&text, t, tuned, true);
    return firth_string(&text);
}

static firth_status plan_search(const tuner *t, firth_search *search) {
    const firth_schedule_file *file = t->request->job.options.schedule;
    if (!file) FIRTH_TRY(read_or_start(t, t->path, &file));
    FIRTH_EACH (entry, file->entries)
        if (is_tuned(t, entry)) search->earlier = file;
    search->goes_by_places = t->request->model;
    return firth_parse_schedule(t->arena, file->path, firth_bytes_of(merge(t, file, NULL)),
                                &search->plain, t->error);
}

/* That it cannot be saved must not be found after the search. */
static firth_status check_path(const tuner *t) {
    firth_c_job job = t->request->job;
    job.options.schedule = NULL;
    const firth_schedule_file *file;
    FIRTH_TRY(firth_protect_sources(&job, t->path, t->error));
    if (firth_is_folder(t->path))
        return firth_fail(t->error, firth_in_file(t->path), FIRTH_BAD_INPUT,
                          "this is a folder; give -o the name of a file");
    FIRTH_TRY(read_or_start(t, t->path, &file));
    return firth_check_writable(t->arena, t->path, t->error);
}

static firth_status write_text(const tuner *t, const char *path, const char *text) {
    firth_bytes bytes = firth_bytes_of(text);
    return firth_write_file(t->arena, path, 1, &bytes, t->error);
}

/* It is read again, since another search may have saved to it meanwhile. */
static firth_status save(tuner *t) {
    const firth_schedule_file *old;
    FIRTH_TRY(read_or_start(t, t->path, &old));
    if (t->result.verdict == FIRTH_UNDECIDED)
        return firth_file_exists(t->path) ? FIRTH_OK : write_text(t, t->path, old->text);
    const char *text = merge(t, firth_file_exists(t->path) ? old : t->result.file, t->result.file);
    FIRTH_EACH (entry, old->entries)
        if (!t->kept && !strstr(text, entry->text)) {
            t->kept = firth_format(t->arena, "%s.old", t->path);
            FIRTH_TRY(write_text(t, t->kept, old->text));
        }
    return write_text(t, t->path, text);
}

/* The report */

static double speed_up(const firth_search_result *r) {
    return r->verdict == FIRTH_GAIN ? r->plain_seconds / r->tuned_seconds : 1;
}

static void print_verdict(const tuner *t, bool was_there, bool is_interrupted) {
    const firth_search_result *r = &t->result;
    const char *plain = firth_format_time(t->arena, r->plain_seconds);
    if (r->tried)
        printf("tried %d change%s and dropped %d%s\n", r->tried, r->tried == 1 ? "" : "s",
               r->dropped,
               r->is_exhausted || is_interrupted ? "" : "; a larger --budget would try more");
    if (r->verdict == FIRTH_GAIN)
        printf("tuned: %s, and the default %s: %.2fx\nsaved %s; give --schedule %s to use it\n",
               firth_format_time(t->arena, r->tuned_seconds), plain, speed_up(r), t->path, t->path);
    if (r->verdict == FIRTH_NO_GAIN)
        printf("nothing was clearly faster than the default, at %s\n", plain);
    if (r->verdict == FIRTH_NO_CHOICES) puts("there is nothing to choose; see 'firth explain'");
    if (r->verdict == FIRTH_UNDECIDED)
        printf("no gain was confirmed%s\n", is_interrupted ? " before the interrupt"
                                            : r->dropped   ? ""
                                                           : " within the budget; raise --budget");
    if (r->verdict == FIRTH_UNDECIDED && was_there)
        printf("%s is as it was\n", t->path);
    else if (r->verdict != FIRTH_GAIN)
        printf("saved the default in %s\n", t->path);
    if (t->kept) printf("its earlier entries are in %s\n", t->kept);
}

static json_t *seconds_as_json(double seconds) {
    return seconds > 0 ? json_real(seconds) : json_null();
}

static firth_status print_json(const tuner *t) {
    const firth_search_result *r = &t->result;
    json_t *report = json_pack("{so so sf so so si si}", "entry",
                               firth_text_as_json(t->arena, t->subject.values->signature->name),
                               "file", firth_text_as_json(t->arena, t->path), "speedup",
                               speed_up(r), "default_seconds", seconds_as_json(r->plain_seconds),
                               "tuned_seconds", seconds_as_json(r->plain_seconds / speed_up(r)),
                               "tried", r->tried, "dropped", r->dropped);
    bool is_printed = json_dumpf(report, stdout, JSON_REAL_PRECISION(6)) == 0 && puts("") >= 0;
    json_decref(report);
    return is_printed ? FIRTH_OK : firth_fail_errno(t->error, NULL, "write the report");
}

firth_status firth_perform_tune(const firth_request *request, firth_error *error) {
    tuner t = {request, request->job.arena, .path = choose_path(request), .error = error};
    firth_search search = {.end =
                               request->start + (request->budget ? request->budget : usual_budget)};
    FIRTH_TRY(check_path(&t));
    FIRTH_TRY(firth_open_tuning_subject(request, &t.subject, error));
    firth_clear_progress(request->job.progress);
    FIRTH_TRY(plan_search(&t, &search));
    if (!request->wants_json) firth_print_call(t.subject.values);

    firth_interruptions *interruptions = firth_hold_interruptions(t.arena);
    FIRTH_TRY(firth_open_track(&t.subject, interruptions, request->start, &search.track, error));
    FIRTH_TRY(firth_run_search(t.arena, &search, &t.result, error));
    bool was_there = firth_file_exists(t.path);
    FIRTH_TRY(save(&t));
    if (request->wants_json) return print_json(&t);
    print_verdict(&t, was_there, firth_count_interruptions(interruptions));
    return FIRTH_OK;
}
