/* What the runtime's files share. A function that returns int gives 0 after a failure, which it has
 * described with firth_gpu_fail.
 *
 * A device holds modules, and a module holds the runs that are idle, each with the memory, streams
 * and graphs that it last used. A run notes its work as the steps of a script, and gives that to
 * the back end when the host needs a result. */
#ifndef FIRTH_GPU_COMMON_STATE_H
#define FIRTH_GPU_COMMON_STATE_H

#include "gpu/calls.h"
#include "gpu/common/libc.h"

#define FIRTH_GPU_LIST(type)                                                                       \
    struct {                                                                                       \
        type *items;                                                                               \
        int count, room;                                                                           \
    }

/* Makes room for that many items. New room holds zeros. */
#define FIRTH_GPU_FIT(list, needed)                                                                \
    ((needed) <= (list).room ||                                                                    \
     firth_gpu_lengthen(&(list).items, &(list).room, needed, sizeof *(list).items))

typedef struct firth_gpu_device firth_gpu_device;
typedef struct firth_gpu_module firth_gpu_module;

/* Failures */

enum { FIRTH_GPU_BROKEN = 1, FIRTH_GPU_FULL, FIRTH_GPU_UNABLE, FIRTH_GPU_MISUSED };

typedef struct firth_gpu_trouble {
    int cause; /* 0 once it has been dealt with */
    char reason[2048];
} firth_gpu_trouble;

/* Scripts */

enum { FIRTH_GPU_LAUNCH, FIRTH_GPU_MULTIPLY, FIRTH_GPU_COPY, FIRTH_GPU_SIGNAL, FIRTH_GPU_AWAIT };

/* Its details follow it. Two scripts do the same if their bytes are equal. */
typedef struct firth_gpu_step {
    int kind, stream;
    int number; /* of a kernel or an event */
    int bytes;  /* with the details, a multiple of 8 */
} firth_gpu_step;

/* The details of a launch. Its arguments follow, 8 bytes apart. */
typedef struct firth_gpu_grid {
    unsigned blocks[3], threads[3];
} firth_gpu_grid;

/* CUDA's managed memory is on both sides. */
enum { FIRTH_GPU_ON_HOST, FIRTH_GPU_ON_DEVICE, FIRTH_GPU_ON_BOTH, FIRTH_GPU_ON_ANOTHER };

typedef struct firth_gpu_place {
    char *address;
    long long side;
    unsigned long long allocation; /* tells it from memory that had this address before */
} firth_gpu_place;

typedef struct firth_gpu_transfer {
    firth_gpu_place to, from;
    long long bytes;
} firth_gpu_transfer;

typedef struct firth_gpu_workspace {
    firth_gpu_place place;
    long long bytes;
} firth_gpu_workspace;

typedef struct firth_gpu_multiplication {
    firth_gpu_product product;
    firth_gpu_workspace workspace;
} firth_gpu_multiplication;

/* Runs */

enum { FIRTH_GPU_STREAMS = 32, FIRTH_GPU_STAGING_BYTES = 2 << 20 };

typedef struct firth_gpu_stream {
    void *handle, *event;
    firth_gpu_workspace workspace, bias; /* for its products */
} firth_gpu_stream;

typedef struct firth_gpu_fork {
    int parent, first_side, sides; /* the run's streams */
    int first_task;
} firth_gpu_fork;

typedef struct firth_gpu_task {
    long long script; /* the one in which it was signalled */
    int event;
} firth_gpu_task;

typedef struct firth_gpu_block {
    char *address;
    long long bytes;
    long long last_call;
    int is_on_host, is_taken;
} firth_gpu_block;

typedef struct firth_gpu_range {
    char *host, *device;
    char *before; /* what the host held when the two last agreed; NULL if that is not needed */
    long long first, bytes;
    int number, element_bytes, use;
    int leads; /* how many ranges, from this one on, are one stretch of memory; or 0 */
} firth_gpu_range;

/* What the host does with staged bytes once they have arrived. */
typedef struct firth_gpu_delivery {
    char *to, *staged, *before;
    long long bytes;
    int element_bytes;
} firth_gpu_delivery;

struct firth_gpu_run {
    firth_gpu_device *device;
    firth_gpu_module *module;
    firth_gpu_run *next_idle;
    long long calls;
    int is_sound;

    FIRTH_GPU_LIST(firth_gpu_block) blocks;
    long long peak_bytes;

    FIRTH_GPU_LIST(firth_gpu_range) ranges;
    FIRTH_GPU_LIST(char *) addresses; /* by number */
    int uploaded;                     /* of the ranges */
    int is_host_behind;

    char *staging;
    void *staging_handle;
    long long staged;
    FIRTH_GPU_LIST(firth_gpu_delivery) deliveries;

    FIRTH_GPU_LIST(char) script;
    FIRTH_GPU_LIST(void *) events;
    long long scripts; /* that came before */
    int work;          /* the script's steps that are neither signals nor waits */
    int sides;         /* the last stream that it uses */
    int is_busy;

    firth_gpu_stream streams[FIRTH_GPU_STREAMS];
    int stream;
    FIRTH_GPU_LIST(firth_gpu_fork) forks;
    FIRTH_GPU_LIST(firth_gpu_task) tasks;

    /* CUDA's */
    FIRTH_GPU_LIST(void *) arguments;
    FIRTH_GPU_LIST(struct firth_gpu_graph) graphs;
    FIRTH_GPU_LIST(struct firth_gpu_method) methods;
};

/* Modules and devices */

typedef struct firth_gpu_function {
    void *handle;
    int most_threads;
} firth_gpu_function;

struct firth_gpu_module {
    firth_gpu_device *device;
    const firth_gpu_code *code; /* which is gone by the time that the module is removed */
    int kernel_count;
    void *handle;
    firth_gpu_function *functions;
    firth_gpu_mutex launching; /* an OpenCL kernel holds its arguments */
    firth_gpu_run *idle;
    firth_gpu_module *next, *next_retired;
};

typedef struct firth_gpu_constant {
    const firth_gpu_module *module;
    const void *block;
    long long bytes;
    void *copy;
} firth_gpu_constant;

/* The calls that free something never fail, and describe nothing. */
typedef struct firth_gpu_back_end {
    void (*close)(void);
    int (*enter)(void); /* before any of the calls below */
    void (*leave)(void);

    int (*load)(firth_gpu_module *module);
    void (*unload)(firth_gpu_module *module); /* which may be half loaded */

    void *(*allocate)(long long bytes);
    void (*release)(void *address);
    void *(*pin)(long long bytes, void **handle);
    void (*unpin)(void *memory, void *handle);
    firth_gpu_place (*locate)(const void *address);

    int (*open_stream)(firth_gpu_stream *stream);
    void (*close_stream)(void *stream); /* once its work is over */
    void (*free_event)(void *event);
    int (*signal)(void *stream, void **event); /* which is NULL at first */
    int (*await)(void *stream, void *event);
    int (*wait)(void *stream);

    int (*launch)(firth_gpu_run *run, void *stream, int kernel, firth_gpu_grid *grid);
    int (*copy)(void *stream, const firth_gpu_transfer *transfer);
    int (*play)(firth_gpu_run *run); /* firth_gpu_perform, or a quicker way to do the same */

    /* These may be NULL. */
    int (*follow_caller)(firth_gpu_stream *stream);
    int (*measure)(firth_gpu_run *run, const firth_gpu_product *product, long long *workspace);
    int (*multiply)(firth_gpu_run *run, void *stream, const firth_gpu_multiplication *what);
    void (*clear)(firth_gpu_run *run);
} firth_gpu_back_end;

struct firth_gpu_device {
    firth_gpu_back_end does;
    char name[256];
    void *context;
    int ordinal, capability;
    int is_makeshift; /* it is no GPU, and was not asked for */
    int is_exact;     /* blocks have no bytes to spare, so that a checker sees each overrun */
    long long most_threads[3], most_blocks[3];

    int process, is_open;
    firth_gpu_mutex loading; /* for opening and closing too */
    firth_gpu_mutex pooling; /* for the modules and their idle runs */
    firth_gpu_module *modules;
    firth_gpu_mutex keeping;
    FIRTH_GPU_LIST(firth_gpu_constant) constants;
};

/* failure.c */
FIRTH_GPU_OWN firth_gpu_trouble *firth_gpu_last_trouble(void); /* the thread's */
FIRTH_GPU_OWN void firth_gpu_describe(int cause, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
#define firth_gpu_fail(...) (firth_gpu_describe(__VA_ARGS__), 0)
FIRTH_GPU_OWN const char *firth_gpu_failure(void);
/* Hears of each run that fails, with no place, and of each region that falls back. */
FIRTH_GPU_OWN void firth_gpu_notice(const char *place);

/* host.c */
FIRTH_GPU_OWN void *firth_gpu_zeros(long long bytes);
FIRTH_GPU_OWN int firth_gpu_lengthen(void *items, int *room, int needed, firth_gpu_size item_bytes);
/* Fills a struct of functions from names that each end with NUL. Returns one that is missing. */
FIRTH_GPU_OWN const char *firth_gpu_bind(void *library, const char *names, void *functions);

/* shelter.c */
FIRTH_GPU_OWN int firth_gpu_shelter(int (*work)(void *argument), void *argument);

/* The back ends */
#ifdef FIRTH_GPU_ONLY
FIRTH_GPU_OWN int FIRTH_GPU_ONLY(firth_gpu_device *device);
#else
int firth_gpu_open_cuda(firth_gpu_device *device);
int firth_gpu_open_opencl(firth_gpu_device *device);
#endif

/* device.c */
FIRTH_GPU_OWN firth_gpu_device *firth_gpu_device_for(int api);
FIRTH_GPU_OWN firth_gpu_device *firth_gpu_if_open(int api); /* and still of use */
FIRTH_GPU_OWN int firth_gpu_side_of(firth_gpu_device *device, const void *address);
FIRTH_GPU_OWN int firth_gpu_is_on_any(const void *address);
FIRTH_GPU_OWN firth_gpu_module *firth_gpu_module_for(firth_gpu_device *device,
                                                     firth_gpu_code *code);
FIRTH_GPU_OWN void firth_gpu_remove(firth_gpu_module *module);
FIRTH_GPU_OWN void firth_gpu_unload(firth_gpu_code *code);

/* library.c */
#ifndef FIRTH_GPU_ONLY
void firth_gpu_retire(firth_gpu_module *module); /* removes it, now or once dlclose returns */
#endif

/* run.c */
FIRTH_GPU_OWN firth_gpu_run *firth_gpu_begin(firth_gpu_code *code);
FIRTH_GPU_OWN int firth_gpu_conclude(firth_gpu_run *run);
FIRTH_GPU_OWN void firth_gpu_free_idle_runs(firth_gpu_module *module);

/* memory.c */
FIRTH_GPU_OWN void *firth_gpu_obtain(firth_gpu_run *run, long long bytes); /* for good */
FIRTH_GPU_OWN char *firth_gpu_take(firth_gpu_run *run, long long bytes, int is_on_host);
FIRTH_GPU_OWN void *firth_gpu_reserve(firth_gpu_run *run, void *old, long long bytes);
FIRTH_GPU_OWN void firth_gpu_return_blocks(firth_gpu_run *run);
FIRTH_GPU_OWN void firth_gpu_free_blocks(firth_gpu_run *run);

/* weights.c */
FIRTH_GPU_OWN void *firth_gpu_weights(firth_gpu_run *run, const void *block, long long bytes);
FIRTH_GPU_OWN void firth_gpu_drop_constants(firth_gpu_device *device,
                                            const firth_gpu_module *module, const void *block);
FIRTH_GPU_OWN void firth_gpu_forget(const void *block);

/* script.c */
FIRTH_GPU_OWN void *firth_gpu_note(firth_gpu_run *run, int kind, int number, firth_gpu_size bytes);
FIRTH_GPU_OWN int firth_gpu_perform(firth_gpu_run *run);
FIRTH_GPU_OWN int firth_gpu_flush(firth_gpu_run *run);
FIRTH_GPU_OWN int firth_gpu_finish(firth_gpu_run *run); /* and waits for it all */

/* work.c */
FIRTH_GPU_OWN void firth_gpu_launch(firth_gpu_run *run, int kernel, long long x, long long y,
                                    long long z, const void *const *arguments);
FIRTH_GPU_OWN void firth_gpu_multiply(firth_gpu_run *run, const firth_gpu_product *product);

/* streams.c */
FIRTH_GPU_OWN void firth_gpu_start_fork(firth_gpu_run *run, int streams);
FIRTH_GPU_OWN void firth_gpu_choose(firth_gpu_run *run, int stream);
FIRTH_GPU_OWN void firth_gpu_signal(firth_gpu_run *run, int task);
FIRTH_GPU_OWN void firth_gpu_await(firth_gpu_run *run, int task);
FIRTH_GPU_OWN void firth_gpu_join(firth_gpu_run *run);

/* copy.c */
FIRTH_GPU_OWN int firth_gpu_locate(firth_gpu_run *run, const void *address, firth_gpu_place *place);
/* It has read the host's bytes when it returns, but may store them only when the run finishes. */
FIRTH_GPU_OWN int firth_gpu_move(firth_gpu_run *run, void *to, const void *from, long long bytes);
FIRTH_GPU_OWN int firth_gpu_move_changes(firth_gpu_run *run, const firth_gpu_range *range);
FIRTH_GPU_OWN void firth_gpu_deliver(firth_gpu_run *run);
FIRTH_GPU_OWN void firth_gpu_copy_now(firth_gpu_run *run, void *to, const void *from,
                                      long long bytes);

/* share.c */
FIRTH_GPU_OWN void firth_gpu_share(firth_gpu_run *run, int number, const void *array,
                                   long long first, long long end, int element_bytes, int use);
FIRTH_GPU_OWN void firth_gpu_upload(firth_gpu_run *run);
FIRTH_GPU_OWN void *firth_gpu_address(firth_gpu_run *run, int number);
FIRTH_GPU_OWN void firth_gpu_to_host(firth_gpu_run *run);
FIRTH_GPU_OWN void firth_gpu_to_device(firth_gpu_run *run);
FIRTH_GPU_OWN void firth_gpu_require_host(firth_gpu_run *run, const void *array, const char *name);

static inline int firth_gpu_is_sound(const firth_gpu_run *run) {
    return run && run->is_sound;
}

static inline long long firth_gpu_least(long long a, long long b) {
    return a < b ? a : b;
}

/* An address outside any object, as a device's may be. */
static inline char *firth_gpu_offset(const void *address, long long bytes) {
    firth_gpu_bits bits = (firth_gpu_bits)address + (firth_gpu_bits)bytes;
    return (char *)bits; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
