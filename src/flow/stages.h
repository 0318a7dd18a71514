/* A fused part as loops. Each stage is one nest that fires its members in turn, round after round.
 * Between members of a stage a token is a value, and between stages it is in an array. */
#ifndef FIRTH_FLOW_STAGES_H
#define FIRTH_FLOW_STAGES_H

#include "flow/parts.h"

typedef struct firth_member firth_member;

/* Tokens that are computed, or that come from outside the part. */
typedef struct firth_supply {
    const firth_label *label;
    firth_member *maker; /* NULL if they come in by `channel` */
    int port, channel;
    int64_t count;       /* in a round */
    firth_numbers exits; /* the channels by which they leave the part */
    int last_stage;      /* that reads them */
    int64_t scratch_at;  /* in bytes, where they need a place */
    int stream;          /* from one phase to the next, or -1 */
} firth_supply;

/* What a port takes in a round. Processes that only copy or reorder are in its picks. */
typedef struct firth_feed {
    firth_supply *supply;
    const int *picks; /* for each token, which of the supply's it is; NULL for all in order */
    int64_t count;
} firth_feed;

struct firth_member {
    int process;
    const firth_habit *habit; /* NULL if it just passes its one feed on, out of the part */
    int64_t firings;          /* in a round */
    int stage;
    firth_feed *feeds;       /* for each input port */
    firth_supply **supplies; /* for each port; NULL unless it is an output that is computed */
    int64_t *state_at; /* in bytes: for each port, the tokens it starts with; then each cell */
};

typedef enum firth_stage_kind {
    FIRTH_STAGE_OF_SCALARS, /* its firings may go in lanes */
    FIRTH_STAGE_OF_LOOPS,
    FIRTH_STAGE_WITH_STATE,
} firth_stage_kind;

typedef struct firth_stage {
    FIRTH_LIST(firth_member *) members;
    firth_stage_kind kind;
    int64_t firings;
    double cost;    /* of a round, in cycles */
    int phase;      /* stages of one phase are one actor */
    bool is_shared; /* by threads, since no stage of its phase has state */
    struct firth_routine *routine;
} firth_stage;

typedef FIRTH_LIST(firth_supply *) firth_supplies;

typedef struct firth_staging {
    FIRTH_LIST(firth_stage) stages;
    firth_supplies supplies;
} firth_staging;

firth_staging firth_stage_part(const firth_rates *r, const firth_fusions *all,
                               const firth_fusion *part);

static inline int firth_input_ports(const firth_member *m) {
    return m->habit ? m->habit->behaviour->input_count : 1;
}

static inline int firth_all_ports(const firth_member *m) {
    return m->habit ? m->habit->behaviour->ports.count : 2;
}

/* The tokens that it moves in one firing, and those that the port starts with. */
static inline int64_t firth_rate_of(const firth_member *m, int port) {
    return m->habit ? m->habit->ports[port].rate : 1;
}

static inline int64_t firth_delay_of(const firth_member *m, int port) {
    return m->habit ? m->habit->ports[port].at_start : 0;
}

static inline int64_t firth_token_bytes(const firth_label *label) {
    return firth_form_length(&label->form) * firth_type_size(label->form.type);
}

#endif
