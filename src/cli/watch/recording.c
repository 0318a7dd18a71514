#include "cli/watch/recording.h"
#include "cli/report/report.h"

#include "run/isolate.h"
#include "run/timing.h"
#include "watch/hooks.h"

#include <pthread.h>
#include <string.h>

enum { LONGEST_NAME = 20 };

static firth_recording *recording;
static const char *model_path;

/* Only one process runs watched code at a time, so this need not be shared. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

firth_status firth_open_recording(firth_arena *arena, const char *model, firth_error *error) {
    void *memory;
    FIRTH_TRY(firth_share(arena, sizeof *recording, &memory, error));
    recording = memory;
    model_path = model;
    return FIRTH_OK;
}

firth_recording *firth_the_recording(void) {
    return recording;
}

void firth_clear_recording(void) {
    recording->site_count = 0;
    recording->description_bytes = 0;
    memset(recording->numbers, 0, sizeof recording->numbers);
}

/* Sites */

firth_site firth_site_at(const void *description) {
    firth_site site = firth_read_site(description);
    if (site.location.node && model_path) site.location.file = model_path;
    return site;
}

firth_site firth_recorded_site(int number) {
    return firth_site_at(recording->descriptions + recording->sites[number].description);
}

const char *firth_name_site(firth_arena *arena, firth_site site) {
    firth_location at = site.location;
    if (at.file) at.file = firth_printable(arena, firth_base_name(at.file));
    const char *place = at.node ? at.node : firth_format_place(arena, at);
    /* Exporters name a node's result by the node's own long path, which says nothing new. */
    if (!site.name || (at.node && strlen(site.name) > LONGEST_NAME)) return place;
    return firth_format(arena, "%s -> %s", place, firth_printable(arena, site.name));
}

/* NULL if it is new and there is no room. */
static firth_site_record *find_record(const void *description) {
    firth_recording *r = recording;
    firth_site_header header = firth_read_site_header(description);
    int at = (int)(header.key % FIRTH_COUNT(r->numbers));
    for (; r->numbers[at]; at = (at + 1) % FIRTH_COUNT(r->numbers))
        if (r->sites[r->numbers[at] - 1].key == header.key) return &r->sites[r->numbers[at] - 1];
    size_t size = (size_t)header.size;
    if (r->site_count == FIRTH_MOST_SITES || r->description_bytes + size > sizeof r->descriptions)
        return NULL;
    firth_site_record *record = &r->sites[r->site_count];
    *record = (firth_site_record){header.key, .description = r->description_bytes};
    memcpy(r->descriptions + r->description_bytes, description, size);
    r->description_bytes += size;
    r->numbers[at] = ++r->site_count;
    return record;
}

int64_t firth_count_call(const void *description) {
    pthread_mutex_lock(&lock);
    firth_site_record *record = find_record(description);
    int64_t calls = record ? ++record->calls : 1;
    pthread_mutex_unlock(&lock);
    return calls;
}

/* Hooks */

int firth_hook_wants_work(void) {
    return recording->keeps.counts || recording->keeps.slices;
}

double firth_hook_now(void) {
    return firth_now();
}

static void add_slice(firth_time_slice slice, bool is_span) {
    static _Thread_local int thread;
    if (slice.site < 0 ||
        recording->slice_count >= FIRTH_MOST_SLICES + (is_span ? FIRTH_SPARE_SLICES : 0)) {
        recording->lost_slices++;
        return;
    }
    if (!thread) thread = ++recording->thread_count;
    slice.thread = thread;
    recording->slices[recording->slice_count++] = slice;
}

void firth_hook_ran(const void *site, double start, double operations, double bytes) {
    double end = firth_now();
    firth_listening keeps = recording->keeps;
    if (!keeps.counts && !keeps.slices && !keeps.times) return;
    pthread_mutex_lock(&lock);
    firth_site_record *record = find_record(site);
    if (record && keeps.times) record->seconds[keeps.round] += end - start;
    if (record && keeps.counts) {
        record->calls++;
        record->operations += operations;
        record->bytes += bytes;
    }
    if (keeps.slices)
        add_slice((firth_time_slice){record ? (int)(record - recording->sites) : -1, 0, start, end,
                                     operations, bytes},
                  firth_read_site_header(site).kind == FIRTH_SITE_SPAN);
    pthread_mutex_unlock(&lock);
}
