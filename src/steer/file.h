/* A file of schedules (docs/schedules.md): a line with the format's version, and then entries. Each
 * names what it is for, and holds choices, a tree, or both.
 *
 *     firth-schedule: 1
 *     ---
 *     source: "blur.c"
 *     function: "blur"
 *     kernel: "out.3fa9"
 *     choices:
 *       tile: 64
 *     tree:
 *       domain: ... */
#ifndef FIRTH_STEER_FILE_H
#define FIRTH_STEER_FILE_H

#include "base/dictionary.h"

/* What an entry is for. Without `kernel` that is a whole function or node, and without `owner` too
 * it is a whole source. */
typedef struct firth_title {
    const char *source; /* the end of its path */
    const char *owner;  /* a C function, or a model's node */
    const char *kernel;
} firth_title;

bool firth_is_same_title(firth_title a, firth_title b);
const char *firth_key_of_title(firth_arena *arena, firth_title title); /* equal if they are */

typedef struct firth_setting {
    const char *name;
    int value;
    int line; /* in the file, or 0 */
} firth_setting;

typedef FIRTH_LIST(firth_setting) firth_setting_list;

/* Reads the value, which is a whole number, on or off. */
firth_status firth_add_setting(firth_arena *arena, firth_setting_list *list, const char *name,
                               const char *value, firth_location location, firth_error *error);

typedef struct firth_schedule_entry {
    firth_title title;
    int line;
    firth_setting_list choices;
    const struct firth_yaml *tree; /* or NULL */
    const char *text;              /* as it stands in the file, from its `---` on */
    int namesake;                  /* the last earlier one that differs only in its source, or -1 */
} firth_schedule_entry;

typedef struct firth_schedule_file {
    const char *path;
    const char *text, *heading; /* all of it, and what precedes the entries */
    FIRTH_LIST(firth_schedule_entry) entries;
    firth_dictionary places; /* of the last entry for each owner and kernel */
} firth_schedule_file;

static inline firth_location firth_line_of(const firth_schedule_file *file, int line) {
    return (firth_location){file->path, line, 1, NULL};
}

/* Trees are only checked once they meet their kernels. `path` is for messages. */
firth_status firth_parse_schedule(firth_arena *arena, const char *path, firth_bytes text,
                                  const firth_schedule_file **file, firth_error *error);
firth_status firth_read_schedule(firth_arena *arena, const char *path,
                                 const firth_schedule_file **file, firth_error *error);

/* The first entry for that owner and kernel whose source is the end of the path; or NULL. */
const firth_schedule_entry *firth_find_schedule_entry(firth_arena *arena,
                                                      const firth_schedule_file *file,
                                                      const char *path, const char *owner,
                                                      const char *kernel);

/* Is `source`, from a title, the end of this path? */
bool firth_names_source(firth_arena *arena, const char *source, const char *path);
bool firth_names_any_source(firth_arena *arena, const char *source, firth_strings paths);

/* For a `source` that does not name the path: is it spelt nearly alike, and no file beside the path
 * or in a folder above it? */
bool firth_seems_mistyped(firth_arena *arena, const char *source, const char *path);

/* Fails if the file has entries, and none is for these sources. A whole build skips this check. */
firth_status firth_check_schedule_sources(firth_arena *arena, const firth_schedule_file *file,
                                          firth_strings paths, firth_error *error);

/* The first lines of a new file. */
extern const char firth_schedule_heading[];

/* The parts of one entry. */
void firth_print_title(firth_text *out, firth_title title);
void firth_print_choices(firth_text *out, firth_setting_list choices);
void firth_print_tree(firth_text *out, const char *tree);

#endif
