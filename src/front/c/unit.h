/* The C front end. It turns the largest regions that it understands into graphs, and later puts
 * calls to their kernels into the source, which otherwise stays as written. */
#ifndef FIRTH_FRONT_C_UNIT_H
#define FIRTH_FRONT_C_UNIT_H

#include "base/text.h"
#include "ir/graph.h"

typedef struct firth_c_unit firth_c_unit;

typedef struct firth_c_sources {
    firth_strings paths;    /* read as one translation unit, in order */
    firth_strings includes; /* -I */
    firth_strings defines;  /* -D, as NAME or NAME=VALUE */
    firth_strings searches; /* -iquote, -isystem and -idirafter, each joined to its folder */
    firth_strings forced;   /* -include */
    bool are_linked;        /* a network calls them, and needs every global's initial value */
    bool exports_statics;   /* the header may declare a static function's derivative */
    bool ignores_openmp;    /* the C compiler will, so directives mean nothing */
    const char *standard;   /* as -std takes it, or NULL for gnu17 */

    /* As -fvisibility takes it, if the loader may replace the functions that are exported. */
    const char *visibility;

    /* The one source after a C compiler's -E, or NULL. No file is then read. */
    const char *preprocessed;
} firth_c_sources;

typedef struct firth_c_function {
    const char *name;
    firth_location location;
    bool is_static, has_loops; /* its own loops, or those of the helpers that it calls */
    struct firth_c_definition *definition;
} firth_c_function;

typedef FIRTH_LIST(firth_c_function) firth_c_functions;

/* A function of a preprocessed source, whose body the C compiler takes and libclang does not. */
typedef struct firth_c_unread {
    const char *function;
    firth_location location; /* of the first error */
    const char *message;
} firth_c_unread;

typedef FIRTH_LIST(firth_c_unread) firth_c_unreads;

typedef struct firth_c_loop {
    firth_location location; /* of `for`, `while` or `do`; the loop's Region has it too */
    const char *refusal;     /* why it is in no region and what would help, or NULL */
    bool is_parallel;        /* by the user's directive */
    bool is_nested;          /* in another of its function's, within a region */
} firth_c_loop;

typedef FIRTH_LIST(firth_c_loop) firth_c_loops;

/* Consecutive statements that hold at least one loop. Its kernel is
 *
 *   static int KERNEL(each parameter of the graph..., a pointer to each scalar result...);
 *
 * with scalars by value and arrays as void *. It returns 0, or has done nothing and returns
 * nonzero, and then the user's own statements run. */
typedef struct firth_c_region {
    const firth_graph *graph;
    firth_c_loops loops; /* outer before inner, those of inlined helpers included */
    bool is_in_team;     /* the threads of one of OpenMP's teams run it */
    const char *kernel;  /* set by the caller for the regions that it splices */
    bool is_on_gpu;      /* likewise */
    const char *worth;   /* likewise: C that tests whether a call would pay, or NULL */
    struct firth_c_span *span;
} firth_c_region;

typedef struct firth_c_regions {
    FIRTH_LIST(firth_c_region *) taken;
    firth_c_loops refused;
} firth_c_regions;

/* Of the libclang that reads C. Fails if there is none. */
firth_status firth_c_reader_version(firth_arena *arena, const char **version, firth_error *error);

/* The unit lives as long as the arena. An error in the source is FIRTH_BAD_INPUT. */
firth_status firth_c_parse(firth_arena *arena, const firth_c_sources *sources, firth_c_unit **unit,
                           firth_error *error);

/* The functions that the sources themselves define, in order. */
firth_c_functions firth_c_list_functions(const firth_c_unit *unit);

firth_c_unreads firth_c_list_unread(const firth_c_unit *unit); /* those that are not among them */

/* One that the sources define, or a header of the user's. NULL if there is none. */
const firth_c_function *firth_c_find_function(const firth_c_unit *unit, const char *name);

/* Do the sources define a function or a global of this name? */
bool firth_c_defines(const firth_c_unit *unit, const char *name);

/* Every file that was read, headers included. */
firth_strings firth_c_list_files(const firth_c_unit *unit);

/* What a back end can do with regions. None of it is assumed until this is set. */
typedef struct firth_c_policy {
    bool takes_rows;     /* parameters with `levels` */
    bool keeps_teams;    /* its threads are OpenMP's, so `num_threads` and `if` apply to them */
    bool isolates_teams; /* each parallel loop is to be judged by itself */
    bool has_fast_math;  /* as the C compiler has */
} firth_c_policy;

void firth_c_set_policy(firth_c_unit *unit, firth_c_policy policy);

firth_c_regions firth_c_find_regions(firth_c_unit *unit, const firth_c_function *function);

bool firth_c_is_whole_body(const firth_c_region *region); /* of its function */

/* The C that its call passes for each parameter. */
firth_strings firth_c_list_arguments(const firth_c_region *region);

/* The next smaller regions: each loop nest of several, or else those inside the outermost loop,
 * which is then refused for `reason`. */
firth_c_regions firth_c_split_region(firth_c_unit *unit, const firth_c_region *region,
                                     const char *reason);

/* Prints the sources, with a call to its kernel before each region. The kernels must be declared
 * before this text. With no regions it is the user's program. */
void firth_c_splice(firth_text *out, const firth_c_unit *unit, int count,
                    firth_c_region *const *regions);

/* Prints `text`, which is such a splice and any C that must follow it, as C++ for nvcc, with the
 * user's own headers in it. `earlier` declares what the text takes from the rest of its file. What
 * would not keep its meaning is FIRTH_UNSUPPORTED. */
firth_status firth_c_print_as_cxx(firth_text *out, const firth_c_sources *sources,
                                  const char *earlier, const char *text, firth_error *error);

/* Prints a header that declares the functions and globals with external linkage. */
void firth_c_print_header(firth_text *out, const firth_c_unit *unit, const char *guard);

#endif
