/* What watched code has reported. It is in shared memory, since the code may run in a process of
 * its own, and outlasts a crash there. The hooks find it as the one recording of this program. */
#ifndef FIRTH_CLI_WATCH_RECORDING_H
#define FIRTH_CLI_WATCH_RECORDING_H

#include "watch/site.h"

enum {
    FIRTH_MOST_SITES = 1 << 16,
    FIRTH_MOST_SLICES = 100000,
    FIRTH_SPARE_SLICES = 1000, /* for the loops around the last kernels, which end after them */
    FIRTH_MOST_ROUNDS = 31,
};

typedef struct firth_site_record {
    uint64_t key;
    size_t description; /* its place in the recording's */
    int64_t calls;
    double operations, bytes; /* of those calls */
    double seconds[FIRTH_MOST_ROUNDS];
} firth_site_record;

typedef struct firth_time_slice {
    int site, thread;
    double start, end, operations, bytes;
} firth_time_slice;

/* What the hooks are to keep. All zeros is nothing. */
typedef struct firth_listening {
    bool counts, slices, times, values;
    int round; /* that the times go to */
} firth_listening;

typedef struct firth_recording {
    firth_listening keeps;
    int site_count, slice_count, thread_count, round_count;
    int64_t lost_slices;
    double run_seconds[FIRTH_MOST_ROUNDS];
    bool has_nan;
    firth_error nan;

    size_t description_bytes;
    int numbers[2 * FIRTH_MOST_SITES]; /* a hash table of 1 + each site's */
    firth_site_record sites[FIRTH_MOST_SITES];
    firth_time_slice slices[FIRTH_MOST_SLICES + FIRTH_SPARE_SLICES];
    char descriptions[FIRTH_MOST_SITES * 256];
} firth_recording;

/* `model` is the path to give as the file of nodes, since cached code may have had another; or
 * NULL.
 */
firth_status firth_open_recording(firth_arena *arena, const char *model, firth_error *error);

firth_recording *firth_the_recording(void); /* NULL unless one is open */

void firth_clear_recording(void); /* of its sites and their times */

/* Counts a call, and returns how many the site has had. */
int64_t firth_count_call(const void *description);

firth_site firth_site_at(const void *description);
firth_site firth_recorded_site(int number);

/* For tables and timelines: the place without its folder or a model's file, and what is written. */
const char *firth_name_site(firth_arena *arena, firth_site site);

#endif
