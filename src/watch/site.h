/* A site is a place where watched code calls a hook. Its description is a table in that code, so a
 * library from the cache needs nothing else to be understood. */
#ifndef FIRTH_WATCH_SITE_H
#define FIRTH_WATCH_SITE_H

#include "base/dtype.h"
#include "base/file.h"
#include "ir/code.h"

typedef enum firth_site_kind {
    FIRTH_SITE_KERNEL,
    FIRTH_SITE_SPAN, /* a loop or a branch around kernels */
    FIRTH_SITE_VALUE,
    FIRTH_SITE_PUSH, /* of a network's tokens, whose place in their stream is not known */
    FIRTH_SITE_PULL,
} firth_site_kind;

typedef struct firth_site {
    firth_site_kind kind;
    firth_location location;
    const char *name; /* of what is written there */
    firth_type type;
    firth_dtype half; /* as in arrays/array.h */
    int rank;
    const char *tainted; /* a constant that is read there and holds a NaN, or NULL */

    /* Each ends in NUL. Of a kernel: the nodes that are fused with its own. Of a value: the
     * arguments that are read there. */
    firth_bytes names;
} firth_site;

/* The key tells a site from others, and is the same wherever its code is loaded. */
typedef struct firth_site_header {
    uint64_t key;
    int32_t size, kind, line, column, type, half, rank;
} firth_site_header;

firth_site_header firth_read_site_header(const void *description);
firth_site firth_read_site(const void *description); /* which it points into */

const char *firth_next_name(firth_site site, const char *name); /* NULL is before and after all */

/* The descriptions for one piece of code. */
typedef struct firth_sites {
    firth_code *code;
    firth_variable *table;
    firth_text bytes;
} firth_sites;

firth_sites firth_start_sites(firth_code *c);

/* Returns the address of its description. */
firth_node *firth_add_site(firth_sites *sites, firth_site site);

/* Adds a call of firth_hook_NAME (watch/hooks.h). `arguments` ends with NULL. Returns the scalar
 * that gets its result, unless `type` is void. */
firth_node *firth_add_hook(firth_code *c, firth_block *block, const char *name, firth_type type,
                           firth_node *const *arguments);

/* The block, with `steps` at its end and before each of its returns. */
firth_block firth_add_at_exits(firth_code *c, firth_block block, firth_block steps);

#endif
