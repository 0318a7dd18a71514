/* Files that hold named arrays: NumPy's .npz, and .safetensors. An array is read only when it is
 * asked for, so one that Firth could not take does no harm. */
#ifndef FIRTH_ARRAYS_BUNDLE_H
#define FIRTH_ARRAYS_BUNDLE_H

#include "arrays/stored.h"

enum { FIRTH_LONGEST_SAFETENSORS_HEADER = 100000000 }; /* the format's own limit */

typedef struct firth_member {
    const char *name; /* any text, and never used as a path */
    int64_t place;    /* the format's own */
} firth_member;

/* Stays open as long as its arena, which also holds the arrays. */
typedef struct firth_bundle {
    firth_arena *arena;
    const char *path;
    FIRTH_LIST(firth_member) members;
    firth_status (*read)(const struct firth_bundle *bundle, const firth_member *member,
                         firth_array *array, firth_error *error);
    /* Finds the array among all the bytes of the file. One that is compressed is read instead. */
    firth_status (*view)(const struct firth_bundle *bundle, const firth_member *member,
                         firth_bytes file, firth_stored *stored, firth_error *error);
    void *file;
    struct json_t *metadata; /* of a .safetensors file, or NULL */
} firth_bundle;

bool firth_is_bundle(const char *path); /* by its extension */

firth_status firth_open_bundle(firth_arena *arena, const char *path, firth_bundle *bundle,
                               firth_error *error);

const firth_member *firth_find_member(const firth_bundle *bundle, const char *name); /* or NULL */

/* The member `chosen`. If that is NULL, the member `usual`, or else the only one. */
firth_status firth_choose_member(const firth_bundle *bundle, const char *chosen, const char *usual,
                                 const firth_member **member, firth_error *error);

/* float16 and bfloat16 are not widened. */
firth_status firth_read_member(const firth_bundle *bundle, const firth_member *member,
                               firth_array *array, firth_error *error);

/* Each format fills in a bundle that has its arena and path. */
firth_status firth_open_npz(firth_bundle *bundle, firth_error *error);
firth_status firth_open_safetensors(firth_bundle *bundle, firth_error *error);

/* "PATH['NAME']", printable and on one line. */
const char *firth_member_path(const firth_bundle *bundle, const char *name);

#endif
