/* What a call leaves behind: which ports are results, saving them, and judging them. */
#ifndef FIRTH_RUN_CHECK_RESULTS_H
#define FIRTH_RUN_CHECK_RESULTS_H

#include "arrays/compare.h"
#include "run/inputs/signature.h"

typedef struct firth_result_array {
    int port;
    const char *name;
    const firth_array *array;
    const firth_array *expected; /* NULL until one is known */
    firth_comparison comparison;
    const struct firth_form *token; /* of a network's result, or NULL */
} firth_result_array;

typedef FIRTH_LIST(firth_result_array) firth_results;

/* The ports named in `only`, or else all that are written. With a `reference`, which is then what
 * is expected, also any other port in which the two differ. */
firth_status firth_select_results(const firth_values *values, const firth_array *after,
                                  const firth_array *reference, firth_strings only,
                                  firth_results *results, firth_error *error);

/* Those of a module's results that `only` names, or else all. The first has the port `first`. */
firth_status firth_select_module_results(const firth_values *values, const firth_module *module,
                                         int first, firth_strings only, firth_results *results,
                                         firth_error *error);

/* Does it name a stream, or a file of a format for one array, and no folder? */
bool firth_is_for_one_result(firth_arena *arena, const char *path);

/* Writes that file, or else OUTPUT/NAME.npy for each. None appears before all are ready. */
firth_status firth_save_results(firth_arena *arena, const firth_results *results,
                                const char *output, firth_error *error);

/* Expects of each result its namesake in the folder or bundle. At least one must have one. */
firth_status firth_load_expected(const firth_values *values, firth_results *results,
                                 const char *folder, firth_error *error);

typedef struct firth_strictness {
    bool is_exact;             /* bit for bit, unless a tolerance is given */
    double relative, absolute; /* negative for the default */
    double least_relative;     /* of a default, where arithmetic is coarser than its type */
} firth_strictness;

/* Compares the results that have an expected array. The error names the first one's worst element.
 */
firth_status firth_judge(const firth_values *values, firth_results *results,
                         firth_strictness strictness, const char *oracle, firth_error *error);

#endif
