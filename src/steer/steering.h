/* One compilation under a file of schedules, a survey, or both: which entry each kernel has, and
 * whether every entry was followed in the end.
 *
 * Loops are tried in several ways, and most attempts are thrown away. So a tree that is refused
 * only leaves its reason here, and the kernel goes on with Firth's own. */
#ifndef FIRTH_STEER_STEERING_H
#define FIRTH_STEER_STEERING_H

#include "ir/code.h"
#include "steer/survey.h"

/* A topic while it is being compiled. */
typedef struct firth_steered {
    firth_topic topic;
    const char *path;                  /* of its source */
    const firth_schedule_entry *entry; /* or NULL */
    FIRTH_LIST(firth_location) loops;
    firth_location place; /* the topic's, with the code's own pointers */
    bool is_taken;        /* its loops are not left as they are written */
    bool is_followed, is_refused;
    bool is_misfit;  /* its entry's domain is another, which may be that of another attempt */
    bool is_changed; /* by a choice, or by a tree that is not Firth's own */
} firth_steered;

typedef struct firth_steering {
    firth_arena *arena;
    const firth_schedule_file *file;                                       /* or NULL */
    firth_survey *survey;                                                  /* or NULL */
    void (*show_steps)(firth_text *out, firth_code *c, firth_block steps); /* for comments */
    const char *path, *function;  /* that are being compiled; a model has no function */
    firth_dictionary loops;       /* of the C sources, by their places */
    firth_strings passed_over;    /* the functions that are not compiled */
    firth_dictionary stem_counts; /* how many kernels of an owner have a stem in their names */
    FIRTH_LIST(int *) stems;      /* that count, for each name that has been given */
    FIRTH_LIST(firth_steered *) topics;
    firth_dictionary titled;  /* the same, by the keys of their titles */
    firth_steered *current;   /* the kernel that is being scheduled, or NULL */
    firth_setting_list marks; /* the choices in the mark that is being followed */
    firth_map reasons;        /* for each entry, the last error that it was refused with */
    firth_map harmless; /* the entries that changed nothing in an attempt that was thrown away */
    FIRTH_LIST(const firth_steered *) pinned; /* steer/helpers.h */
    int changes;                              /* how often the file has had its way */
} firth_steering;

/* NULL if there is neither a file nor a survey. */
firth_steering *firth_start_steering(firth_arena *arena, const firth_schedule_file *file,
                                     firth_survey *survey,
                                     void (*show_steps)(firth_text *, firth_code *, firth_block));

/* The next five take NULL for `s`, and then do nothing. */

/* Moves on to a C function. The entries of one that is not compiled are passed over. */
void firth_steer_function(firth_steering *s, const char *path, const char *name, bool is_compiled);

/* The state between two attempts, to go back to if the second is thrown away. */
typedef struct firth_bookmark {
    int stems, topics;
} firth_bookmark;

firth_bookmark firth_bookmark_of(const firth_steering *s);
void firth_go_back(firth_steering *s, firth_bookmark bookmark);

/* For `explain`: what the file said of the topics since the bookmark. */
firth_notes firth_steering_notes(const firth_steering *s, firth_bookmark bookmark);

/* Fails at the first entry for one of these sources that was not followed. Fills the survey. */
firth_status firth_finish_steering(const firth_steering *s, firth_strings paths,
                                   firth_error *error);

/* Names a loop of the C sources, unless its place has one already, as in a macro with several. */
void firth_add_source_loop(firth_steering *s, firth_location location, const char *function,
                           const char *name);

/* The name of the source's loop at that place, or else `kind`, as for a model's kernels. A number
 * follows if its function or node has had that name before. */
const char *firth_name_kernel(firth_code *c, const firth_step *loop, const char *kind);

/* The entry of the current source that has this owner and kernel, which may be NULL; or NULL. */
const firth_schedule_entry *firth_entry_for(const firth_steering *s, const char *owner,
                                            const char *kernel);

/* The entry for the kernel of that name, at that place; or NULL. */
const firth_schedule_entry *firth_entry_of(const firth_steering *s, firth_location location,
                                           const char *kernel);

/* The topic of that kernel at the place, or without one, of the place's function or node. */
firth_steered *firth_open_topic(firth_steering *s, firth_location location, const char *kernel);

/* Makes the kernel of these loops the current one. */
firth_steered *firth_open_kernel(firth_code *c, const char *name, firth_block loops);

void firth_note_change(firth_steering *s, firth_steered *steered);
void firth_refuse_entry(firth_steering *s, firth_steered *kernel, const firth_error *reason);

/* Between these two, a mark's choices come first for the current kernel. The second passes a
 * failure on, or else fails at a choice that gave no answer. */
void firth_begin_marks(firth_steering *s, firth_setting_list choices);
firth_status firth_end_marks(firth_steering *s, firth_status status, firth_error *error);

#endif
