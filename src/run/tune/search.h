/* The search of `firth tune`: it changes one choice of a kernel at a time, keeps what is faster,
 * and confirms the result against the default. It builds and times nothing itself. */
#ifndef FIRTH_RUN_TUNE_SEARCH_H
#define FIRTH_RUN_TUNE_SEARCH_H

#include "steer/file.h"

/* A choice that a build's passes asked for. */
typedef struct firth_offer {
    firth_title title; /* of the entry that is to hold it */
    const char *place; /* whose time it bears on */
    const char *name;
    int usual, answer;
    bool is_set; /* the file gave the answer */
    FIRTH_LIST(int) values;
} firth_offer;

typedef FIRTH_LIST(firth_offer) firth_offers;

typedef struct firth_candidate {
    const firth_schedule_file *file;
    bool is_watched; /* its places are timed too */
    bool is_final;   /* a choice without effect is an error, as it is for users */
    bool is_repeat;  /* its code is that of an earlier one, so it has not been built */
    firth_offers offers;
    const char *folder; /* of its build */
} firth_candidate;

enum { FIRTH_MOST_LAPS = 15 };

static const double firth_long_call = 0.05; /* seconds; a shorter one is warmed up in each lap */

/* In each lap two builds take turns. The seconds are for one call. */
typedef struct firth_laps {
    int count;
    double seconds[2][FIRTH_MOST_LAPS];
} firth_laps;

typedef struct firth_heat {
    const firth_candidate *runners[2];
    double seconds; /* that it should take, if that is enough for `fewest` laps */
    int fewest;
    bool may_give_up;     /* once the second is far behind */
    firth_strings places; /* to be timed too, if the runners are watched */
} firth_heat;

/* Where candidates are built and timed. Work that reaches its deadline, or is interrupted, is
 * FIRTH_CANCELLED. */
typedef struct firth_track {
    double (*now)(void *data);
    int (*interruptions)(void *data); /* so far */

    /* Builds the candidate, checks its results, and fills in the rest of it. */
    firth_status (*build)(void *data, firth_candidate *candidate, double deadline,
                          firth_error *error);
    void (*discard)(void *data, const firth_candidate *candidate);

    /* Fills in the laps of whole calls, and after them those of each place. */
    firth_status (*race)(void *data, const firth_heat *heat, double deadline, firth_laps *laps,
                         firth_error *error);
    void (*say)(void *data, const char *line);
    void *data;
} firth_track;

typedef struct firth_search {
    firth_track track;
    const firth_schedule_file *plain;   /* the default: it has no entries for what is tuned */
    const firth_schedule_file *earlier; /* one that has, or NULL */
    bool goes_by_places;                /* all kernels are tried at once, each by its own time */
    double end;                         /* on the track's clock */
} firth_search;

typedef enum firth_search_verdict {
    FIRTH_UNDECIDED, /* it was stopped before it knew */
    FIRTH_NO_CHOICES,
    FIRTH_NO_GAIN,
    FIRTH_GAIN,
} firth_search_verdict;

typedef struct firth_search_result {
    firth_search_verdict verdict;
    const firth_schedule_file *file;     /* the plain one, unless there is a gain */
    double plain_seconds, tuned_seconds; /* for one call; 0 if they were not measured */
    int tried, dropped;                  /* changes */
    bool is_exhausted;                   /* more time would have brought nothing new to try */
} firth_search_result;

/* Fails only if the default does. */
firth_status firth_run_search(firth_arena *arena, const firth_search *search,
                              firth_search_result *result, firth_error *error);

#endif
