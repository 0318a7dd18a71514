/* A process network: processes that share nothing, joined by channels of tokens.
 *
 * What a process does is two graphs. `start` runs once, and `trip` then repeats until a pull finds
 * its channel closed and empty. Both have these parameters, all arrays and none restrict:
 *
 *   for each port, inputs first    tokens[?][width], then bool turns[?]
 *   i32 fault[1]
 *   each cell of the state         [length]
 *   each table that it reads       in any shape, but the same in every graph
 *
 * Their Return has no scalars, and gives every parameter but input tokens and tables, in order.
 *
 * A graph counts each port's tokens from 0. It pulls or pushes token n by writing true to turns[n],
 * and then reads or writes the whole of tokens[n] before it takes another turn on any port. Passes
 * keep accesses to a caller's arrays in order, so they keep the order of turns too.
 *
 * A graph never traps, or leaves an array, because of its own operations. Where it would, it raises
 * fault[0] to 1 + the number of a fault, if that is greater, and goes on with any value. */
#ifndef FIRTH_IR_NETWORK_H
#define FIRTH_IR_NETWORK_H

#include "ir/program.h"

enum { FIRTH_MOST_PROCESSES = 10000 };

/* A stream's tokens, or a table: dense and row-major. */
typedef struct firth_form {
    firth_type type;
    int rank; /* of a token, less than FIRTH_MAX_RANK */
    int64_t extents[FIRTH_MAX_RANK];
} firth_form;

int64_t firth_form_length(const firth_form *form); /* its elements */

/* Something with a name in the source: a port, a stream of the host's, or a channel. */
typedef struct firth_label {
    const char *name; /* without its sigil; printable, and on one line */
    firth_location location;
    firth_form form;
    const char *type; /* as the source writes it */
} firth_label;

typedef FIRTH_LIST(firth_label) firth_labels;

/* A global of the C sources, which the user gives. */
typedef struct firth_lookup {
    firth_label label;    /* the first extent of a pointer is FIRTH_UNKNOWN_EXTENT */
    const void *initial;  /* its elements unless they are given; NULL if they must be */
    int64_t least_length; /* of a pointer: how many elements are sure to be read */
    const char *address;  /* a C expression for its first element, after the sources */
} firth_lookup;

/* Zeros, until `start` runs. */
typedef struct firth_cell {
    const char *name;
    firth_type type;
    int64_t length;
} firth_cell;

typedef struct firth_behaviour {
    const char *name;
    firth_location location;
    firth_labels ports;
    int input_count;
    FIRTH_LIST(firth_cell) state;
    FIRTH_LIST(int) tables;
    const firth_graph *start, *trip; /* either may be NULL; both are if it is only declared */
} firth_behaviour;

/* The process of an end that is the host's. Its port is then an input or a result. */
enum { FIRTH_HOST = -1 };

typedef struct firth_end {
    int process, port;
} firth_end;

typedef struct firth_channel {
    firth_label label;
    int64_t capacity;           /* 0 if it is unbounded */
    firth_end sender, receiver; /* never both the host's */
} firth_channel;

typedef struct firth_instance {
    const char *name; /* unique: "scale", "scale#2", "stereo/scale" */
    firth_location location;
    const firth_behaviour *behaviour; /* shared by its instances */
    const int *channels;              /* one for each port */
} firth_instance;

typedef struct firth_network {
    const char *name;
    firth_location location;
    firth_labels inputs;  /* each has one channel or more */
    firth_labels results; /* each has exactly one */
    FIRTH_LIST(firth_instance) processes;
    FIRTH_LIST(firth_channel) channels;
    FIRTH_LIST(firth_lookup) tables;
    FIRTH_LIST(firth_fault) faults;
    firth_strings functions; /* of the C sources, which its processes call */

    /* Why it cannot run, such as a missing function, or NULL. Its graphs then take the same turns
     * as they would, but compute nothing that can be relied on. */
    const firth_error *obstacle;
    firth_status obstacle_status;
} firth_network;

/* Where things are among a graph's parameters. */

static inline int firth_tokens_at(int port) {
    return 2 * port;
}

static inline int firth_turns_at(int port) {
    return 2 * port + 1;
}

static inline int firth_fault_at(const firth_behaviour *b) {
    return 2 * b->ports.count;
}

static inline int firth_cell_at(const firth_behaviour *b, int cell) {
    return firth_fault_at(b) + 1 + cell;
}

static inline int firth_table_at(const firth_behaviour *b, int table) {
    return firth_cell_at(b, b->state.count) + table;
}

/* Does the Return give this parameter? */
static inline bool firth_is_given_back(const firth_behaviour *b, int parameter) {
    return parameter < 2 * b->input_count ? parameter % 2 : parameter < firth_table_at(b, 0);
}

#endif
