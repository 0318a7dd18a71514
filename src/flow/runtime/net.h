/* The runtime of a network. The library links this folder to run the interpreter's actors, and
 * prints it into the code that it builds, so it includes no system header.
 *
 * An actor is a machine, which runs one process until it must wait, or a fused part, which runs
 * whole rounds. Either sees each of its ports as one stretch of tokens. */
#ifndef FIRTH_FLOW_RUNTIME_NET_H
#define FIRTH_FLOW_RUNTIME_NET_H

#ifndef FIRTH_NET
#define FIRTH_NET /* static, in built code */
#endif

typedef long long firth_count;

/* What the compiler provides */

/* A machine's marks: where it resumes, the port that it waits on or -1 at its end, and for each
 * port the tokens that it may move, has moved, and has pulled since its last push or trip. */
enum { FIRTH_MARK_PLACE, FIRTH_MARK_AWAITED, FIRTH_MARK_PORTS };
enum { FIRTH_MARK_LIMIT, FIRTH_MARK_MOVED, FIRTH_MARK_HELD, FIRTH_MARKS_OF_A_PORT };

enum { FIRTH_NET_TOLD_IN_SCRATCH = -1, FIRTH_NET_STARVED = -2 };

typedef struct firth_net_call {
    const void *data; /* the actor's */
    char **tokens;    /* for each port */
    firth_count *marks;
    char *state, *scratch;
    const void *const *tables;
    firth_count first_round, rounds;
    int fault; /* 1 + its number; or one of the two above */
} firth_net_call;

typedef struct firth_net_name {
    const char *text;
    int line, column;
} firth_net_name;

typedef struct firth_net_actor {
    firth_net_name name;
    void (*start)(firth_net_call *call), (*run)(firth_net_call *call); /* the first may be 0 */
    const void *data;
    int first_port, input_count, port_count;
    firth_count state_bytes;
    firth_count block; /* the most rounds in one call, or 0 for a machine */
    double cost;       /* in cycles, of a round or of a machine's token */
    _Bool is_stateless;
    _Bool is_endless; /* only its receivers can end it */
} firth_net_actor;

typedef struct firth_net_port {
    firth_net_name channel;
    int stream;
    firth_count rate;  /* tokens in a round; 1 for a machine */
    firth_count spare; /* how many may be left unused without remark, or -1 for any number */
} firth_net_port;

/* One writer's tokens, for any number of readers. */
typedef struct firth_net_stream {
    firth_net_name name;
    firth_count token_bytes;
    firth_count capacity, limit; /* it grows from the first to the second if it must */
    _Bool is_bounded;            /* the limit is the source's */
    firth_count round;           /* of an input that must hold whole rounds, or 0 */
    int group;                   /* such inputs of one group must hold equally many */
} firth_net_stream;

typedef struct firth_net_plan {
    const firth_net_actor *actors; /* senders first, as far as cycles allow */
    const firth_net_port *ports;
    const firth_net_stream *streams; /* the inputs, the results, and then the others */
    const firth_net_name *faults;
    int actor_count, port_count, stream_count, input_count, result_count;
    firth_count scratch_bytes;
    _Bool is_pipelined; /* its actors are worth running side by side */
} firth_net_plan;

/* What the host uses */

typedef struct firth_net firth_net;

typedef enum firth_net_status {
    FIRTH_NET_DONE,
    FIRTH_NET_WAITS,     /* for an input, or for room for a result */
    FIRTH_NET_LEFT_OVER, /* done, with all its results, but some tokens were never used */
    FIRTH_NET_MID_ROUND, /* done, with the results of the whole rounds */
    FIRTH_NET_DEADLOCK,
    FIRTH_NET_FAULT,
    FIRTH_NET_NO_MEMORY,
} firth_net_status;

/* One stream's part in a call. All zeros takes no part. */
typedef struct firth_net_exchange {
    void *tokens;
    firth_count count; /* an input's are all taken; a result's is the room */
    _Bool is_last;     /* the input ends here, or no more of the result is wanted */
    _Bool insists;     /* of a result: unbounded channels may grow to fill it without more input */
    firth_count given; /* set for a result: its tokens */
    _Bool is_over;     /* set: the result has no more, or nothing will read more of the input */
} firth_net_exchange;

typedef struct firth_net_report {
    int awaited; /* the input to give next so that the least is held, or -1 if room is needed */
    int line, column;
    char message[2048]; /* for each status after FIRTH_NET_WAITS */
} firth_net_report;

/* The tables must outlive it. Gives 0 if memory runs out. */
FIRTH_NET firth_net *firth_net_open(const firth_net_plan *plan, const void *const *tables);
FIRTH_NET void firth_net_close(firth_net *net);

/* Runs as far as it can, with an exchange for each input and then each result. None is used after
 * the call. `threads` is the most to use, or 0 for OpenMP's choice. Any status but FIRTH_NET_WAITS
 * is final. The report lives until the next call. */
FIRTH_NET firth_net_status firth_net_advance(firth_net *net, firth_net_exchange *exchanges,
                                             int threads, const firth_net_report **report);

#endif
