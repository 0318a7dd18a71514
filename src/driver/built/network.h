/* A network as C that stands alone, followed by its C sources. For a top called `top` it defines
 *
 *   int top(int64_t rounds, const inputs..., results...);      if the rates are fixed
 *   top_open_flow and the other functions of a flow, and top_message
 *   top_vjp or the like, if the job asks for a derivative
 *
 * The runtime needs a heap, and runs on the host. So under --small and for a GPU the first is a
 * program, and there is no flow. */
#ifndef FIRTH_DRIVER_BUILT_NETWORK_H
#define FIRTH_DRIVER_BUILT_NETWORK_H

#include "driver/built/standalone.h"
#include "driver/network/network.h"

/* `tables` has the elements of each one that is to be embedded, and no start for the others. */
firth_status firth_make_standalone_network(const firth_c_job *job, const firth_network *network,
                                           const firth_bytes *tables, firth_built_file *file,
                                           firth_standalone *standalone, firth_error *error);

/* What the code and its declarations are both made from. */
typedef struct firth_built_network {
    const firth_network *network;
    firth_compiled_network compiled;
    const firth_bytes *tables;
    firth_built_file *file;
    const char *name;
} firth_built_network;

void firth_declare_network(firth_text *out, const firth_built_network *built);
void firth_bind_network_entries(const firth_built_network *built);             /* for Fortran */
void firth_declare_streams(firth_text *out, const firth_built_network *built); /* and tables */

/* A table that has no address needs a copy. The finder follows the sources. */
firth_status firth_copy_scattered_tables(firth_arena *arena, firth_built_network *b,
                                         firth_error *error);
void firth_embed_tables(firth_text *out, const firth_c_job *job, const firth_built_network *b);
void firth_print_table_finder(firth_text *out, const firth_c_job *job,
                              const firth_built_network *b);

/* Adds the entry `name`, which runs whole rounds as a program does, and takes the job's derivative
 * if it has one. It finds the network's paces. */
firth_status firth_print_network_program(const firth_c_job *job, firth_built_network *b,
                                         const char *name, firth_text *code,
                                         firth_text *declarations, firth_error *error);
const char *firth_derivative_entry(const firth_c_job *job, const firth_built_network *b);

/* "int64_t rounds, const float *input0, float *result0" */
const char *firth_network_parameters(firth_arena *arena, const firth_network *network,
                                     bool is_definition);

#endif
