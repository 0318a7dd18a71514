/* From a program to C: the order of the passes over maps, then kernels, a plan and text. */
#ifndef FIRTH_DRIVER_PROGRAM_H
#define FIRTH_DRIVER_PROGRAM_H

#include "driver/options.h"
#include "ir/program.h"

/* Both texts use the prelude. With PREFIX for the given prefix, `entries` defines
 *
 *   static int PREFIX_run(const firth_host *host, const void *weights, void *workspace,
 *                         int threads, const long long *sizes, const void *const *inputs,
 *                         void **results, long long (*extents)[8]);
 *   static long long PREFIX_workspace(int threads, const long long *sizes);
 *
 * The first returns a status of ir/program.h. It writes each result's extents, and its elements at
 * results[i]. Where that is NULL it sets it to memory from the host, which the caller releases,
 * even after a failure.
 * `threads` is the most to use, or 0 for OpenMP's choice. The weights and the workspace are aligned
 * to 64 bytes. The second gives the workspace's bytes, or -1 if the sizes are beyond any memory. */
typedef struct firth_compiled_program {
    const char *kernels, *entries;

    /* The same kernels in pieces, for compiling side by side. `steps` declares and calls them. */
    firth_strings pieces;
    const char *steps;

    /* A whole C file, or NULL if there are no weights. It is plain C for any processor, and exports
     *
     *   int firth_prepare(void *weights, const void *const *tables);
     *
     * which fills `weights_size` zeroed bytes from the tables, and returns such a status. */
    const char *preparation;
    firth_variables tables;
    FIRTH_LIST(const void *) elements; /* of each */
    int64_t weights_size;

    /* Its code without a prelude, which defines PREFIX_preparation_steps(weights, scratch, tables).
     */
    const char *preparation_steps;
    int64_t preparation_bytes; /* of that scratch */

    bool uses_heap; /* some array's size depends on data, so a run allocates it from the host */
    firth_location heap_location; /* of the first such array */
    firth_node *workspace_bytes;  /* over the sizes and the threads of the program's code */

    const char *gpu_code; /* driver/gpu_code.h's text, which precedes the prelude; or NULL */
    int launches;         /* of kernels and of a library's products */

    firth_notes notes; /* what became of each node, in the source's order */
} firth_compiled_program;

/* Uses up the program's code. Of the options, it reads cpu and exact. */
firth_status firth_compile_program(firth_program *program, const firth_options *options,
                                   const char *prefix, firth_progress progress,
                                   firth_compiled_program *compiled, firth_error *error);

/* Prints a view of the program, and uses up its code. `after` names a pass; NULL is the last. */
firth_status firth_show_program(firth_text *out, firth_program *program,
                                const firth_options *options, firth_view view, const char *after,
                                firth_error *error);

/* The passes that `after` may name, in order; NULL past the last. */
const char *firth_program_pass_name(int index);

#endif
