/* Firth's C API: load an ONNX model, a C function or a dataflow network, look at its inputs and
 * results, and run it, at once or on a stream.
 *
 * Nothing here aborts, exits or prints, or changes a setting of the process. A call that fails
 * returns a status and describes the failure in `error`, which may be NULL. A call that refuses its
 * arguments, such as a NULL handle or a wrong shape, writes to no result. Floating-point traps may
 * be enabled, 128 KB of stack is enough, and every handle stays usable in the child of a fork,
 * unless it is for a GPU, whose drivers do not survive one.
 *
 * Each call says which threads may make it. "Any" means any number at once, on one handle too. */
#ifndef FIRTH_H
#define FIRTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Errors */

typedef enum firth_status {
    FIRTH_OK,
    FIRTH_BAD_INPUT,   /* a fault in what the user gave */
    FIRTH_UNSUPPORTED, /* valid input that Firth does not take */
    FIRTH_NO_MEMORY,
    FIRTH_SYSTEM_ERROR, /* a file, a process or a library failed */
    FIRTH_INTERNAL_ERROR,

    /* A network has finished and given its results, and the message says what it could not use. */
    FIRTH_LEFT_OVER, /* a warning: every result is whole */
    FIRTH_MID_ROUND, /* an error: the results are those of the whole rounds */

    FIRTH_CANCELLED, /* the work was stopped, or never started */
    FIRTH_TIMED_OUT, /* a wait is over, and the work is not */
} firth_status;

enum { FIRTH_MESSAGE_SIZE = 4096 };

/* Written only by a call that fails. Names from the user's files need not be UTF-8. */
typedef struct firth_error {
    char message[FIRTH_MESSAGE_SIZE]; /* "file:line:col: error: reason" */
    int reason_offset;                /* where the reason starts */
} firth_error;

/* Data */

/* The element types of tensors, numbered as in ONNX. */
typedef enum firth_dtype {
    FIRTH_NO_DTYPE = 0,
    FIRTH_FLOAT32 = 1,
    FIRTH_UINT8 = 2,
    FIRTH_INT8 = 3,
    FIRTH_UINT16 = 4,
    FIRTH_INT16 = 5,
    FIRTH_INT32 = 6,
    FIRTH_INT64 = 7,
    FIRTH_BOOLEAN = 9,
    FIRTH_FLOAT16 = 10,
    FIRTH_FLOAT64 = 11,
    FIRTH_UINT32 = 12,
    FIRTH_UINT64 = 13,
    FIRTH_BFLOAT16 = 16,
} firth_dtype;

enum { FIRTH_MAX_RANK = 8, FIRTH_UNKNOWN_EXTENT = -1, FIRTH_UNKNOWN_RANK = -1 };

/* What runs the code. A process has one device for each of the last two, which are its GPUs. */
typedef enum firth_target {
    FIRTH_TARGET_CPU,
    FIRTH_TARGET_INTERPRETER, /* slow, checks every access, and needs no C compiler for a model */
    FIRTH_TARGET_CUDA,
    FIRTH_TARGET_OPENCL,
} firth_target;

/* A dense row-major tensor, aligned for its element type. Rank 0 is one scalar. All zeros is "not
 * given". */
typedef struct firth_data {
    firth_dtype dtype;
    int rank;
    int64_t shape[FIRTH_MAX_RANK];
    void *elements;
    bool is_allocated; /* by Firth: it goes to firth_free_data, or to the allocator */

    /* FIRTH_TARGET_CPU for the host's memory, or the GPU that has the elements. For CUDA they are
     * any device pointer. For OpenCL they are what Firth gave, or a place inside that. */
    firth_target device;
} firth_data;

/* Copies a tensor between the host and a GPU, or within either. If `to` has no elements, it is
 * filled in whole, with memory on its `device`. Otherwise it must have the same dtype and shape.
 * Threads: any. */
firth_status firth_transfer(const firth_data *from, firth_data *to, firth_error *error);

/* Frees the elements if they are allocated, wherever they are, and leaves them NULL. Takes NULL
 * too. What a module's allocator gave on the host goes to its `release` instead.
 * Threads: any. */
void firth_free_data(firth_data *data);

/* Loading */

typedef struct firth_module firth_module;

/* A symbolic axis of a model, or an integer parameter of a C function, to build for. */
typedef struct firth_size {
    const char *name;
    int64_t value;
} firth_size;

/* Told how far a long compilation has come, on the thread that called Firth. */
typedef struct firth_progress {
    void (*report)(void *data, const char *stage, int done, int total); /* or NULL */
    void *data;
} firth_progress;

/* The source of a module's workspaces, of arrays whose size depends on data, and of the results
 * that it allocates. Any thread may call it, several at once if several run the module. */
typedef struct firth_allocator {
    /* Gives NULL if it cannot. The size is a multiple of the alignment, and never 0. */
    void *(*allocate)(void *data, size_t size, size_t alignment);
    void (*release)(void *data, void *memory);
    void *data;
} firth_allocator;

/* Start from all zeros. Everything is copied, except that the `data` of the progress and of the
 * allocator must last as long as the module and its queued runs. */
typedef struct firth_config {
    const char *const *sources; /* paths of .onnx, .mlir and .c files, linked by name */
    int source_count;
    const void *model; /* the bytes of one more ONNX model, without external data; or NULL */
    size_t model_size;

    /* A C function, or a model by its file's name without ".onnx". NULL is the one model if there
     * is one that no C function calls, and otherwise the function that is clearly the main one.
     * With a network it names the top, and NULL is the file's own. */
    const char *entry;

    const char *const *includes; /* folders, as for -I */
    int include_count;
    const char *const *defines; /* NAME or NAME=VALUE, as for -D */
    int define_count;
    const firth_size *sizes;
    int size_count;

    firth_target target;
    const char *cpu; /* "native" (or NULL), "avx2", "avx512", "neon" or "scalar" */
    int threads;     /* the most to use; 0 is OpenMP's choice */
    bool exact;      /* keep the source's arithmetic */
    firth_progress progress;

    bool keeps_queues; /* no part of a network is fused */
    int64_t capacity;  /* of every channel between processes, which is then kept; or 0 */
    int64_t tokens;    /* the most to take of each of a network's results, or 0 for all */

    /* Derivatives, each for a list of inputs or weights, as in "x,net.weights"; or NULL. The first
     * two together give Hessian-vector products. */
    const char *vjp, *jvp, *jacobian;
    const char *only; /* the results that count, or NULL for all; without a derivative, `wanted` */
    int64_t tape_budget;        /* in bytes, or 0 for none */
    const char *const *extents; /* lengths of C arrays, as NAME=EXPRESSION */
    int extent_count;

    /* The most chains of one run to overlap, as for --streams; 0 goes by their cost. This is no
     * firth_stream, which overlaps whole runs. */
    int plan_streams;

    /* A part of a model. The results are just those `wanted`, in that order, which may be inner
     * values; none means the model's own. Each inner value that is `given` is one more input, after
     * the model's required ones. Only what lies between is compiled and computed. Of a C function
     * or a network, `wanted` picks the results that are handed over. No list may repeat a name. */
    const char *const *wanted;
    int wanted_count;
    const char *const *given;
    int given_count;

    firth_allocator allocator; /* all zeros is the C library's; it is not for a GPU's memory */
    bool tf32;                 /* CUDA's large products may round their factors to 10 bits */
    const char *schedule;      /* the path of a file of schedules, as for --schedule; or NULL */
} firth_config;

/* Compiles the entry, or finds it in the cache. For a GPU it first finds the driver and the device.
 * Threads: any. */
firth_status firth_load(const firth_config *config, firth_module **module, firth_error *error);

/* Takes NULL too. Results stay valid. It does not wait for runs that are queued: they still happen,
 * and the last of them frees the module.
 * Threads: one, after every other call that takes the module has returned. */
void firth_unload(firth_module *module);

/* Inspecting */

/* An input or a result, as it is declared. */
typedef struct firth_info {
    const char *name;
    firth_dtype dtype;                  /* FIRTH_NO_DTYPE if only a run tells */
    int rank;                           /* or FIRTH_UNKNOWN_RANK, as for a bare pointer in C */
    int64_t shape[FIRTH_MAX_RANK];      /* FIRTH_UNKNOWN_EXTENT where it varies */
    const char *labels[FIRTH_MAX_RANK]; /* the names of such axes, or NULL */
    bool is_optional; /* an input with an initializer, or one of C that may be inferred or zero */
    bool is_written;  /* an input of a C function that is also a result, of the same name */
    bool is_table;    /* an input of a network that is a global of its C sources, and no stream */
    bool is_endless;  /* a result of a network that neither its inputs nor `tokens` can end */
    int64_t round;    /* a stream's tokens in one round of a network with fixed rates, or 0 */
    const char *of;   /* the input or result that this is a seed or a derivative of, or NULL */
    const void *initial; /* the elements of a weight that a derivative is taken for, or NULL */
    bool is_unused; /* an input that the chosen part of a model does not read; it is optional */
} firth_info;

/* A model's inputs with initializers follow its others. A C function's inputs are its parameters,
 * their fields ("m.nx") and its globals; its results are those that it writes, and last "return". A
 * network's inputs are its streams, whose first axis counts tokens, and then its tables. A
 * derivative adds optional inputs, which are the weights that it is taken for and then its seeds,
 * and it adds results. The infos live as long as the module, and are NULL for an index out of
 * range.
 * Threads: any, for all four. */
int firth_input_count(const firth_module *module);
int firth_result_count(const firth_module *module);
const firth_info *firth_input_info(const firth_module *module, int index);
const firth_info *firth_result_info(const firth_module *module, int index);

/* An entry that is neither is a C function.
 * Threads: any, for both. */
bool firth_is_model(const firth_module *module);
bool firth_is_network(const firth_module *module);

/* Is it a model with a Loop node, so that a run may never end unless it is stopped?
 * Threads: any. */
bool firth_may_be_endless(const firth_module *module);

/* Is it for a GPU, and yet does all its work on the host? `firth explain` says why. Of a model that
 * is built anew for some inputs, this tells of the last build.
 * Threads: any. */
bool firth_stays_on_host(const firth_module *module);

/* Running */

/* Takes one firth_data for each input and for each result.
 *
 * A result whose `elements` is NULL is filled in whole, with memory that Firth allocates (never
 * NULL). Any other is the caller's storage, which must have the result's dtype and shape and
 * overlap no input and no other result. After a failure nothing is left allocated.
 *
 * A model never writes its inputs. A C function runs in this process and on the caller's arrays,
 * so a result that was given as an input is that very array. Its sizes are inferred from the
 * shapes of arrays, an array that it only writes starts as zeros unless it is given, and a scalar
 * may have any dtype that holds its value.
 *
 * A network starts afresh and runs over whole streams. An input's last axes are its token's shape,
 * and any before them count tokens. FIRTH_LEFT_OVER and FIRTH_MID_ROUND come with results.
 *
 * A seed has the dtype and shape of what it belongs to, or is one number of any dtype for every
 * element, or is left out for ones. It is never written. A derivative for an input has its shape.
 *
 * For a GPU, each input and result may be on its device, and is then not copied. A result without
 * elements is allocated on its `device`. The run is over when this returns. On CUDA it comes after
 * the work of the legacy default stream. A C function takes arrays on the device only if all of it
 * is compiled. If a test on entry sends it to its own loops, that is FIRTH_UNSUPPORTED.
 *
 * Threads: any, each with results of its own. Runs of a C function that has globals take turns. */
firth_status firth_run(firth_module *module, const firth_data *inputs, firth_data *results,
                       firth_error *error);

/* The same, but gives FIRTH_CANCELLED if it finds `*stop` nonzero, which another thread or a signal
 * handler may bring about. A model or a derivative looks before each trip of a loop and each long
 * kernel, and a plain C function or network only before it starts. `stop` may be NULL.
 * Threads: as firth_run. */
firth_status firth_run_until(firth_module *module, const firth_data *inputs, firth_data *results,
                             const volatile int *stop, firth_error *error);

/* Sets each result's dtype, rank and shape as firth_run would, and clears the rest. An extent that
 * only running tells is FIRTH_UNKNOWN_EXTENT.
 * Threads: any. */
firth_status firth_shape_results(firth_module *module, const firth_data *inputs,
                                 firth_data *results, firth_error *error);

/* Frees the elements of a result on the host that `is_allocated`, or NULL. If the module has an
 * allocator, they are one of its blocks, and go to its `release` instead.
 * Threads: any. */
void firth_free(void *elements);

/* Streams: queues of work. Each has a thread, which does its work in order, while other streams and
 * the caller carry on.
 *
 * Once some work fails or is cancelled, the stream has failed. It skips all later work, which may
 * need what is missing, and reports that first failure until it is reset. FIRTH_LEFT_OVER is no
 * failure.
 *
 * In the child of a fork a stream is empty. If it had work then, it has failed there. */

typedef struct firth_stream firth_stream;

/* Called once for each piece of work that was queued with it, on the stream's thread, before the
 * next starts. The status is FIRTH_CANCELLED if the work was stopped or skipped. `error` is NULL
 * after FIRTH_OK, and otherwise lasts until this returns. It may make any call but one that would
 * wait for a stream or a signal, which is refused. */
typedef void firth_callback(void *data, firth_status status, const firth_error *error);

/* The caller's own work, which may make the same calls. If it is long it should end once `*stop` is
 * nonzero, with FIRTH_CANCELLED. If it fails it may write a message. */
typedef firth_status firth_work(void *data, const volatile int *stop, firth_error *error);

enum { FIRTH_FOREVER = -1 };

/* Threads: any. */
firth_status firth_open_stream(firth_stream **stream, firth_error *error);

/* Waits for all of its work, frees it, and returns its failure if it has one. Takes NULL too. On a
 * stream's thread it is refused, and the stream stays open.
 * Threads: one, after every other call that takes the stream has returned, but for its own work. */
firth_status firth_close_stream(firth_stream *stream, firth_error *error);

/* Queues firth_run, and then `done`, which may be NULL. The two arrays of firth_data are not
 * copied: they are read when the run starts, so the results of an earlier run can be its inputs
 * before their shapes are known. They and their elements must be left alone until it is over. Only
 * NULL arguments are refused at once; any other fault is the run's failure. Threads: any. */
firth_status firth_queue_run(firth_stream *stream, firth_module *module, const firth_data *inputs,
                             firth_data *results, firth_callback *done, void *data,
                             firth_error *error);

/* Queues `work`, and then `done`. Both get `data`, and either may be NULL.
 * Threads: any. */
firth_status firth_queue_work(firth_stream *stream, firth_work *work, firth_callback *done,
                              void *data, firth_error *error);

/* Waits for the work that has been queued so far, with its callbacks, and returns the failure that
 * the stream had by then. 0 milliseconds only asks, and is allowed on a stream's thread.
 * Threads: any. */
firth_status firth_wait_for_stream(firth_stream *stream, int milliseconds, firth_error *error);

/* Cancels the work that has been queued so far, and does not wait. What is running stops as in
 * firth_run_until, or else ends as it would have.
 * Threads: any. */
firth_status firth_cancel_stream(firth_stream *stream, firth_error *error);

/* Forgets the stream's failure, so that it skips no more. Call it once the stream is idle, or from
 * the callback of the work that failed, to carry on as if that had not.
 * Threads: any. */
firth_status firth_reset_stream(firth_stream *stream, firth_error *error);

/* Signals: points in a stream, which other streams and the caller can wait for.
 *
 * A wait is for the last point that was queued before it, and one with no such point is refused. So
 * work only ever waits for older work, and no circle of waits can form. If the stream had failed by
 * that point, so does the wait, in the same words. In the child of a fork a signal has no point. */

typedef struct firth_signal firth_signal;

/* Threads: any. */
firth_status firth_open_signal(firth_signal **signal, firth_error *error);

/* Takes NULL too. It does not wait, and what is queued with it still happens.
 * Threads: one, after every other call that takes the signal has returned. */
void firth_close_signal(firth_signal *signal);

/* Makes the signal's point the end of the work that the stream has now.
 * Threads: any. */
firth_status firth_queue_signal(firth_stream *stream, firth_signal *signal, firth_error *error);

/* Holds up the stream's later work until the signal's point is reached, but not the caller.
 * Threads: any. */
firth_status firth_queue_wait(firth_stream *stream, firth_signal *signal, firth_error *error);

/* Holds up the caller, as firth_wait_for_stream does.
 * Threads: any. */
firth_status firth_wait_for_signal(firth_signal *signal, int milliseconds, firth_error *error);

/* Flows: a network that keeps its state while tokens are pushed and pulled. Flows are independent
 * of each other. None may outlive its module. On a GPU the network's rounds must be independent,
 * and tokens and tables are the host's.
 *
 * No call waits for another. Once the network has finished or failed, each returns how it did. */

typedef struct firth_flow firth_flow;

/* Takes one firth_data for each input, or NULL for none, and looks only at those of tables. Their
 * elements are not copied, and must stay as they are until the flow is closed.
 * Threads: any. */
firth_status firth_open_flow(firth_module *module, const firth_data *inputs, firth_flow **flow,
                             firth_error *error);

/* Takes NULL too. Tokens that are still inside are dropped.
 * Threads: one, as the last call on the flow. */
void firth_close_flow(firth_flow *flow);

/* Takes all of the tokens, which are shaped as for firth_run, and holds those that must wait.
 * Threads: one at a time on a flow, for both. */
firth_status firth_push(firth_flow *flow, int input, const firth_data *tokens, firth_error *error);
firth_status firth_end_input(firth_flow *flow, int input, firth_error *error);

/* Would firth_push take these tokens? For a caller that must push to several inputs or to none.
 * Threads: one at a time on a flow. */
firth_status firth_check_push(const firth_flow *flow, int input, const firth_data *tokens,
                              firth_error *error);

/* Gives up to `room` tokens, and fewer only if the result is over or needs more input. `count` is
 * set whatever the status.
 * Threads: one at a time on a flow. */
firth_status firth_pull(firth_flow *flow, int result, void *tokens, int64_t room, int64_t *count,
                        firth_error *error);

/* The input to push or end next so that the least is held. -1 if a result should be pulled
 * instead, or if the network has finished.
 * Threads: one at a time on a flow. */
int firth_awaited_input(const firth_flow *flow);

/* Has the last of its tokens been pulled?
 * Threads: one at a time on a flow. */
bool firth_is_result_over(const firth_flow *flow, int result);

/* Frames: lazy tables. A frame says how to get each named column of a row, and in what order the
 * rows come. Nothing is computed until an iterator asks, and memory does not grow with the rows.
 *
 * A row keeps its number, from 0, however the frame is shuffled or cut, and columns are looked up
 * by that number. A call that changes a frame changes no copy or iterator that was made before, and
 * nothing at all if it fails. A new column replaces one of the same name, which it may read.
 *
 * Threads: any for calls that take a const frame, and otherwise one at a time on a frame. */

typedef struct firth_frame firth_frame;

enum { FIRTH_UNKNOWN_ROWS = -1 };

/* With FIRTH_UNKNOWN_ROWS, the first array or file tells. */
firth_status firth_open_frame(int64_t rows, firth_frame **frame, firth_error *error);
firth_status firth_copy_frame(const firth_frame *frame, firth_frame **copy, firth_error *error);

/* Takes NULL too. Its copies and iterators stay usable. */
void firth_close_frame(firth_frame *frame);

/* The first axis counts rows. The elements are not copied, and must last as long as any frame or
 * iterator that has the column. */
firth_status firth_add_array(firth_frame *frame, const char *name, const firth_data *array,
                             firth_error *error);

/* `spec` is a path, and after a colon what to take of it: "x.npy", "all.npz:x", "t.csv:a,b,c",
 * "images", "images:label". A file that gives several columns of one call is read once. */
firth_status firth_add_files(firth_frame *frame, int count, const char *const *names,
                             const char *const *specs, firth_error *error);

/* Adds each column that holds numbers, lists of numbers or words. The stream is read to its end and
 * released, even if this fails. */
struct ArrowArrayStream;
firth_status firth_add_arrow(firth_frame *frame, struct ArrowArrayStream *stream,
                             firth_error *error);

/* The row that a callback is asked for. */
typedef struct firth_row {
    int64_t number, epoch;
    bool is_evaluation; /* the iterator wants no random changes */
    uint64_t key; /* random bits, from the iterator's seed, the epoch, the row and the column */
} firth_row;

/* The row's draw of that index, uniform in [0, 1). It depends on nothing but the key. */
double firth_draw(const firth_row *row, uint64_t index);

/* Fills `result` from one row of each input, which it must not write. With prefetch it runs on
 * streams, several at once if there are several. If it fails it may write a message. */
typedef firth_status firth_row_function(void *data, const firth_row *row, const firth_data *inputs,
                                        firth_data *result, firth_error *error);

/* Where a column leaves something open, its callback gets a result without elements. It completes
 * the dtype, rank and shape, and calls this for the elements, with the very `row` that it got. */
firth_status firth_size_row(const firth_row *row, firth_data *result, firth_error *error);

/* One row of a column. */
typedef struct firth_column_info {
    const char *name;
    firth_dtype dtype;             /* FIRTH_NO_DTYPE if only the rows tell */
    int rank;                      /* or FIRTH_UNKNOWN_RANK, likewise */
    int64_t shape[FIRTH_MAX_RANK]; /* FIRTH_UNKNOWN_EXTENT where rows differ, and are padded */

    /* Firth sets the rest. */
    const char *const *classes; /* the words that its numbers stand for, if they do */
    int class_count;
    const char *const *fields; /* the names along its one axis, if a table gave them */
    int field_count;
    const char *const *members; /* of a tuple, which has no dtype or shape */
    int member_count;
} firth_column_info;

/* In these four, a tuple among the `inputs` stands for its members. A callback may have none. */
firth_status firth_add_callback(firth_frame *frame, const firth_column_info *column,
                                int input_count, const char *const *inputs,
                                firth_row_function *function, void *data, firth_error *error);

/* The columns feed the module's inputs of their names, or else its required inputs in order, and
 * are cast to suit. `result` is NULL for its last result if that is "return", and otherwise its
 * first. A model with one more axis than the rows takes many at once. The frame holds the module,
 * which may be unloaded. */
firth_status firth_add_compiled(firth_frame *frame, const char *name, int input_count,
                                const char *const *inputs, firth_module *module, const char *result,
                                firth_error *error);

/* Columns of one shape, along a new first axis; or scalars and vectors, end to end, if `joins`.
 * Different dtypes become float64, or float32 where that holds them all. */
firth_status firth_add_stack(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, bool joins, firth_error *error);

/* One name for several columns. */
firth_status firth_add_tuple(firth_frame *frame, const char *name, int input_count,
                             const char *const *inputs, firth_error *error);

/* Adds `input` after some maps, as in "resize:64x64,flip,scale:1/255,standardise". They are
 *     cast:DTYPE  labels:N  one-hot[:N]  log[:OFFSET]  scale:X  shift:X  reshape:AxB  chw
 *     standardise[:element|channel|all]  resize:HxW  crop:HxW  random-crop:HxW[+PADDING]
 *     resize-nearest:HxW  flip[:vertical]  jitter:AMOUNT[/CONTRAST/SATURATION/HUE]  seed:N
 * `standardise` reads every row of `sample` now, once, through that frame's own column `input` and
 * the maps before it, without their randomness. NULL is `frame` itself. */
firth_status firth_add_maps(firth_frame *frame, const char *name, const char *input,
                            const char *maps, const firth_frame *sample, firth_error *error);

/* Gives each epoch an order of its own. A seed gives the same orders in every release. */
firth_status firth_shuffle_frame(firth_frame *frame, uint64_t seed, firth_error *error);

/* Moves `count` rows, chosen by the seed, to a new frame. They are the same in every epoch, even if
 * the frame is shuffled, in which case both parts still are. */
firth_status firth_split_frame(firth_frame *frame, int64_t count, uint64_t seed,
                               firth_frame **taken, firth_error *error);

/* Both keep some places of each epoch's order: a run of them, or every `count`th from `index`. */
firth_status firth_slice_frame(firth_frame *frame, int64_t first, int64_t count,
                               firth_error *error);
firth_status firth_shard_frame(firth_frame *frame, int64_t index, int64_t count,
                               firth_error *error);

/* The infos live as long as the frame, and are NULL if there is no such column. */
int64_t firth_row_count(const firth_frame *frame); /* in an epoch, or FIRTH_UNKNOWN_ROWS */
int firth_column_count(const firth_frame *frame);
const firth_column_info *firth_column_at(const firth_frame *frame, int index);
const firth_column_info *firth_column_named(const firth_frame *frame, const char *name);

/* Writes `reason` as an error at the place that a column's row comes from: a file and line, an
 * image, or else the row's number. */
void firth_blame_row(const firth_frame *frame, const char *column, int64_t row, const char *reason,
                     firth_error *error);

/* Iterators: a frame's rows in batches, epoch after epoch. Only the columns that are asked for are
 * computed, with those that they need, each once a row. Buffers are recycled, so that a steady
 * epoch allocates nothing.
 *
 * Threads: one at a time on an iterator. */

typedef struct firth_iterator firth_iterator;

typedef enum firth_last_batch {
    FIRTH_LAST_SHORT,
    FIRTH_LAST_DROPPED,
    FIRTH_LAST_PADDED, /* every batch has the same number of rows, and a mask */
} firth_last_batch;

/* Start from all zeros. Everything is copied, except that the streams must outlast the iterator. */
typedef struct firth_batching {
    const char *const *columns; /* none means all but tuples; a tuple gives its members in turn */
    int column_count;
    int64_t size; /* of a batch, over all ranks; 0 is 1 */
    firth_last_batch last;
    double padding; /* fills out ragged rows and padded batches */

    /* Each rank gets a run of each batch. The first `size % ranks` have one row more than the rest,
     * which may have none. All ranks get the same number of batches. 0 ranks is 1. */
    int rank, ranks;

    uint64_t seed;      /* of the random draws */
    bool is_evaluation; /* nothing is flipped or jittered, and crops are central */

    int prefetch;                 /* how many batches to prepare ahead, on streams */
    int stream_count;             /* 0 is 1 */
    firth_stream *const *streams; /* or NULL for the iterator's own; a batch never fails one */
    int64_t epochs;               /* prefetch runs on into the epochs below this, and no others */
} firth_batching;

/* How many of an epoch's rows have been given, over all ranks. */
typedef struct firth_cursor {
    int64_t epoch, position;
} firth_cursor;

typedef struct firth_batch {
    firth_cursor cursor; /* where the whole batch starts */
    int64_t all_rows;    /* in the whole batch */
    int64_t first_row;   /* where this rank's run starts in it */
    int64_t count;       /* the rows of that run, without padding */
    const int64_t *rows; /* their numbers */

    int column_count;
    const firth_data *columns; /* the first axis counts rows; aligned to 64 bytes */

    /* Booleans, true where there is data. A ragged column's has the first axis and those that vary,
     * and any other column's is all zeros. `mask` has the first axis, under FIRTH_LAST_PADDED. */
    const firth_data *masks;
    firth_data mask;
} firth_batch;

firth_status firth_open_iterator(const firth_frame *frame, const firth_batching *batching,
                                 firth_iterator **iterator, firth_error *error);

/* Takes NULL too. It waits for rows that are being computed, so with prefetch it is refused on a
 * stream's thread, like the next three, and the iterator stays open. */
firth_status firth_close_iterator(firth_iterator *iterator, firth_error *error);

/* The batch lasts until the next firth_next_batch or firth_seek. After an epoch's last batch it
 * gives NULL, once, and moves to the next epoch. A row that fails is named, when its batch is
 * asked for and no sooner. The cursor then stays, so that the batch can be tried again. */
firth_status firth_next_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error);

/* What firth_next_batch will give, without moving and without computing it twice. */
firth_status firth_peek_batch(firth_iterator *iterator, const firth_batch **batch,
                              firth_error *error);

/* Any position up to the frame's rows will do, and takes the same time. */
firth_status firth_seek(firth_iterator *iterator, firth_cursor cursor, firth_error *error);
firth_cursor firth_tell(const firth_iterator *iterator);

int64_t firth_batch_count(const firth_iterator *iterator); /* in a whole epoch */

/* The number of the row that the last next or peek has failed at, or -1. */
int64_t firth_failed_row(const firth_iterator *iterator);

/* Training: a model, a loss, its gradient and an optimiser, compiled as one step. The entry is a
 * model, or a C function that calls models. The rules are PyTorch's.
 *
 * Threads: one at a time on a trainer. One that has ranks is not usable in the child of a fork. */

typedef struct firth_trainer firth_trainer;

typedef enum firth_optimiser { FIRTH_SGD, FIRTH_ADAM, FIRTH_ADAMW } firth_optimiser;

/* How the rate falls after the warm-up. Cosine and linear head for 0 at the end of the run. */
typedef enum firth_rate_schedule {
    FIRTH_CONSTANT_RATE,
    FIRTH_COSINE_RATE,
    FIRTH_LINEAR_RATE,
    FIRTH_STEPPED_RATE, /* times `drop`, every `drop_steps` */
} firth_rate_schedule;

/* The processes that train together. Each makes the same calls, with the same settings. After a
 * failure that only some of them see, the caller must end them all, as MPI_Abort does. */
typedef struct firth_ranks {
    int rank, count; /* 0 or 1 of them is a lone process */

    /* Replaces each float32 or float64 by its sum over all ranks, with the same bits in each, as
     * MPI_Allreduce does. False if it fails. Two calls never overlap. */
    bool (*sum)(void *data, firth_dtype dtype, void *numbers, int64_t count);
    void *data;
    bool overlaps; /* it may run on the trainer's own thread, while the step goes on */
} firth_ranks;

/* An input that is the same for all rows. One number fills any array, and gives a size of C. */
typedef struct firth_constant_input {
    const char *name;
    firth_data data;
    bool is_optional; /* it is no fault if nothing has that name */
} firth_constant_input;

/* Something more that a checkpoint must agree on, such as which data it is of. Both are UTF-8. */
typedef struct firth_circumstance {
    const char *name, *value;
} firth_circumstance;

/* Start from firth_default_training. Everything is copied, except the ranks' `data`. */
typedef struct firth_training {
    /* One row of each input that has data, by its name, and of the target. With a frame only the
     * names count, and no inputs means all of its other columns. */
    const firth_column_info *inputs;
    int input_count;
    firth_column_info target;
    const firth_constant_input *constants;
    int constant_count;

    /* For firth_fit_frame; or NULL. The maps of `frame` are stored in the model that is saved. */
    const firth_frame *frame, *validation;
    bool scores; /* also compile firth_score_batch */

    /* "mse", "mae", "huber", "cross-entropy", "binary-cross-entropy", or a C function. It takes the
     * entry's first result, or the one that the config wants. */
    const char *loss;
    const char *const *learn; /* names or patterns of weights, as for fnmatch; none means all */
    int learn_count;

    /* Adds a new model named mlp, from x to y, with widths such as "10,64,224"; or NULL. */
    const char *mlp;
    const char *activation; /* NULL is "relu" */
    double dropout;

    int64_t batch;         /* the usual number of rows in a step, over all ranks */
    int64_t epochs, steps; /* the run ends at either; 0 is no limit */
    uint64_t seed;         /* of dropout, the maps' draws and a new model's weights */

    firth_optimiser optimiser;
    double rate, weight_decay;
    double momentum; /* SGD's, or Adam's first beta */
    double beta2, epsilon;
    double clip; /* the greatest norm of all gradients together, or 0 */

    firth_rate_schedule schedule;
    int64_t warmup_steps, drop_steps;
    double drop;

    bool retunes; /* firth_resume takes other values of those, from `rate` on */

    firth_ranks ranks;
    const firth_circumstance *circumstances;
    int circumstance_count;
} firth_training;

/* PyTorch's defaults for the optimiser, batches of 32, and a target named "target". */
firth_training firth_default_training(firth_optimiser optimiser);

/* Compiles the step, or finds it in the cache. One rank of each host goes first. */
firth_status firth_open_trainer(const firth_config *config, const firth_training *training,
                                firth_trainer **trainer, firth_error *error);
void firth_close_trainer(firth_trainer *trainer); /* takes NULL too */

/* What the step takes for an input or the target. FIRTH_NO_DTYPE if none has that name. */
firth_dtype firth_trainer_dtype(const firth_trainer *trainer, const char *name);

/* Means over rows. The accuracy is NaN unless the loss is a cross-entropy. */
typedef struct firth_figures {
    double loss, accuracy;
} firth_figures;

/* One step on this rank's share of a batch, which may be empty. It takes one firth_data for each
 * input, and their first axis counts rows. The figures, which may be NULL, are the whole batch's
 * from before the update. A loss that is not finite is a failure, and no failure changes a weight.
 * It allocates only for more rows than ever before, or if a size depends on data. For a GPU, the
 * data may be on its device. */
firth_status firth_train_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error);

/* The same figures with the model as it will be used, which changes nothing. The training must have
 * `scores` or a validation frame. */
firth_status firth_score_batch(firth_trainer *trainer, const firth_data *inputs,
                               const firth_data *target, firth_figures *figures,
                               firth_error *error);

/* The rate that the schedule scales, from the next step on. A checkpoint does not hold it. */
firth_status firth_set_rate(firth_trainer *trainer, double rate, firth_error *error);

/* An initializer that training changes. Its elements may be read and written between steps. For a
 * GPU they are on the device, where firth_transfer does that. */
typedef struct firth_learned {
    const char *model, *name;
    firth_data value;
    firth_data gradient; /* of the last step, unclipped; all zeros for a running mean or variance */
} firth_learned;

/* They live as long as the trainer, and are NULL for an index out of range. */
int firth_learned_count(const firth_trainer *trainer);
const firth_learned *firth_learned_at(const firth_trainer *trainer, int index);

typedef struct firth_step_figures {
    double rate, loss;
} firth_step_figures;

typedef struct firth_epoch_figures {
    firth_figures training, validation; /* NaN without a validation frame */
} firth_epoch_figures;

typedef struct firth_history {
    int64_t steps_taken;
    int64_t all_steps, steps_per_epoch; /* 0 if there is no limit, or no frame */

    /* What firth_fit_frame has done, in this run or those that it resumes. */
    const firth_step_figures *steps;
    int64_t step_count;
    const firth_epoch_figures *epochs;
    int64_t epoch_count;
} firth_history;

firth_history firth_get_history(const firth_trainer *trainer); /* valid until the trainer changes */

/* Start from all zeros. */
typedef struct firth_fitting {
    /* Rank 0 writes it at the start and the end, after each epoch unless that would take over a
     * twentieth of the time, and after so many seconds if that is not 0. It may be NULL. */
    const char *checkpoint;
    double checkpoint_seconds;

    int workers; /* streams that prepare batches ahead; 0 suits plain arrays */

    /* Called after each step and each epoch, on the caller's thread; or NULL. */
    void (*report)(void *data, const firth_history *history);
    void *data;

    /* Once any rank finds it nonzero, all end after the same step, with a checkpoint and
     * FIRTH_CANCELLED. It may be NULL. */
    const volatile int *stop;
} firth_fitting;

/* Trains on the frame, in its order, from where the trainer stands to the end of the run. Columns
 * are cast to suit. A label out of range or a number that is not finite is named by its place. */
firth_status firth_fit_frame(firth_trainer *trainer, const firth_fitting *fitting,
                             firth_error *error);

/* Scores the whole validation frame, as firth_fit_frame does after each epoch. */
firth_status firth_validate(firth_trainer *trainer, firth_figures *figures, firth_error *error);

/* Each replaces its file by rename, and refuses weights that are not finite. One rank is enough.
 * `model` is a name as for the entry, or NULL for the only one that is trained. */
firth_status firth_save_trained(const firth_trainer *trainer, const char *model, const char *path,
                                firth_error *error);
firth_status firth_save_checkpoint(const firth_trainer *trainer, const char *path,
                                   firth_error *error);

/* Later steps give the bits of an unbroken run. A checkpoint of other sources, data or settings is
 * refused, and changes nothing; the length of the run and the number of ranks may differ. */
firth_status firth_resume(firth_trainer *trainer, const char *path, firth_error *error);

/* "0.1.0".
 * Threads: any. */
const char *firth_version(void);

#ifdef __cplusplus
}
#endif

#endif
