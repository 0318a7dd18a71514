/* Code that an actor calls, and where in the call (flow/runtime/net.h) its arguments are. */
#ifndef FIRTH_FLOW_ROUTINE_H
#define FIRTH_FLOW_ROUTINE_H

#include "flow/habit.h"

typedef enum firth_binding_kind {
    FIRTH_BIND_ROUNDS, /* the only scalar */
    FIRTH_BIND_PORT,
    FIRTH_BIND_TABLE,
    FIRTH_BIND_STATE,
    FIRTH_BIND_SCRATCH,
    FIRTH_BIND_MARKS,
    FIRTH_BIND_FAULT,
} firth_binding_kind;

typedef struct firth_binding {
    firth_binding_kind kind;
    int64_t at;          /* the port or the table, or the offset in bytes */
    int64_t round_bytes; /* of a port of a fused part */
} firth_binding;

typedef struct firth_routine {
    const char *title; /* the processes that it runs */
    firth_code *code;
    FIRTH_LIST(firth_binding) bindings; /* one for each argument */
    bool is_stateless;
    int64_t scratch_at; /* from where the scratch is free for its temporaries */
} firth_routine;

typedef FIRTH_LIST(firth_routine *) firth_routines;

/* Adds room for `bytes` to a block of `*size`, and gives its offset. */
static inline int64_t firth_add_room(int64_t *size, int64_t bytes) {
    int64_t alignment = bytes < 64 ? 16 : 64, at = (*size + alignment - 1) / alignment * alignment;
    *size = at + bytes;
    return at;
}

/* One process as a state machine. */
firth_routine *firth_make_machine(firth_arena *arena, const firth_habit *h, int64_t *state_bytes);

#endif
