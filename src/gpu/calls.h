/* What generated code asks of a GPU, whichever API drives it. The library links this folder and
 * lends it to the code that it loads. Built code carries it as text, so it is both C11 and C++17,
 * and includes no system header.
 *
 * An address is the host's or the device's, and the runtime can tell which. The host may add to a
 * device's address, in either direction, but never reads through it.
 *
 * A run's first failure sticks: its later calls do nothing, and give NULL for an address. */
#ifndef FIRTH_GPU_CALLS_H
#define FIRTH_GPU_CALLS_H

enum { FIRTH_GPU_CUDA = 1, FIRTH_GPU_OPENCL };

/* The status of a program or a region, beside those of ir/program.h. */
enum { FIRTH_GPU_FAILED = -10 };

typedef struct firth_gpu_kernel {
    const char *name;

    /* A letter for each: `p` for an address on the device, which may be NULL if it is not read, or
     * a scalar's size, `1`, `2`, `4` or `8`. An OpenCL kernel takes an address as two parameters, a
     * buffer and a signed 64-bit offset in bytes. */
    const char *parameters;

    /* If this is not 0, a block is one row of exactly that many threads, and a launch's extents
     * count blocks. Otherwise they count threads, and blocks may have any shape. */
    int threads;
    const void *symbol; /* the __global__ function in a .cu file, or else NULL */
} firth_gpu_kernel;

/* The kernels of one program or one C file. */
typedef struct firth_gpu_code {
    int api;
    const void *image; /* OpenCL C or a fat binary; NULL in a .cu file, or without kernels */
    long long image_bytes;
    const firth_gpu_kernel *kernels;
    int kernel_count;
    int has_doubles;
    struct firth_gpu_module *module; /* the runtime's own, at first NULL */
} firth_gpu_code;

/* One call of generated code. Any number may go on at once, each for one thread. */
typedef struct firth_gpu_run firth_gpu_run;

/* How the device uses the bytes that a run shares with it. */
enum {
    FIRTH_GPU_READS = 1,  /* what they hold when they are shared */
    FIRTH_GPU_WRITES = 2, /* some of them. Only the elements that change are stored on the host */
    FIRTH_GPU_FILLS = 4,  /* all of them. Without FIRTH_GPU_READS, none is read before that */
};

typedef struct firth_gpu_matrix {
    const void *start;                                 /* on the device */
    long long row_stride, column_stride, batch_stride; /* in elements */
} firth_gpu_matrix;

/* d = relu(a b + c + bias) for each of a batch, where a is m by k, and b is k by n. In a and b, one
 * of the first two strides is 1, and the other at least as long as that run. So it is in c and d,
 * whose columns have the stride 1, and which may be one matrix. Only m, n or batch may be 0. */
typedef struct firth_gpu_product {
    long long batch, m, n, k;
    firth_gpu_matrix a, b, c, d; /* c may have no start */
    const void *bias;            /* one for each column, or NULL */
    int is_double, has_relu, allows_tf32;
} firth_gpu_product;

typedef struct firth_gpu_calls {
    /* Finds the device and loads the code, the first time. NULL after a failure. */
    firth_gpu_run *(*begin)(firth_gpu_code *code);

    /* Waits for the device, fetches what was shared if `status` is 0, and takes back the run's
     * memory. It returns `status`, or FIRTH_GPU_FAILED if the run has failed or is NULL. */
    int (*end)(firth_gpu_run *run, int status);
    int (*has_failed)(const firth_gpu_run *run);

    /* Frees all that the code holds. No run of it may be going on. */
    void (*unload)(firth_gpu_code *code);

    /* Memory */

    /* Device memory until the run ends, aligned to 256 bytes, and not NULL even for 0 bytes. It
     * replaces `old`, which may be NULL, and whose contents may be lost once earlier work is over.
     */
    void *(*reserve)(firth_gpu_run *run, void *old, long long bytes);

    /* The device's copy of a block that does not change, which is made once and kept. */
    void *(*weights)(firth_gpu_run *run, const void *block, long long bytes);

    /* Drops those copies of a block, before it changes or is freed. No run may be using them. */
    void (*forget)(const void *block);

    /* Shares the bytes [first, end) from `array`, which may be none, under a number from 0. Ranges
     * that are shared before one `upload` overlap on the device as they do on the host. An array
     * that is on the device already is used where it is. */
    void (*share)(firth_gpu_run *run, int number, const void *array, long long first, long long end,
                  int element_bytes, int use);
    void (*upload)(firth_gpu_run *run);
    void *(*address)(firth_gpu_run *run, int number); /* of `array`, once it is uploaded */

    /* Around host code that uses shared arrays where the caller has them: the first fetches what
     * the device has written, and the second, needed if the host wrote any, uploads all anew. */
    void (*to_host)(firth_gpu_run *run);
    void (*to_device)(firth_gpu_run *run);

    /* Whether an address is in a GPU's memory, even managed. It needs no run, and never fails. */
    int (*holds)(const void *address);

    /* Fails the run if the array, which host code will use under that name, is on the device. For
     * managed memory it waits for the caller's earlier work. */
    void (*require_host)(firth_gpu_run *run, const void *array, const char *name);

    /* Between any two addresses, after the stream's earlier work. When it returns, it is done with
     * the host's side. */
    void (*copy)(firth_gpu_run *run, void *to, const void *from, long long bytes);

    /* Work. It may be put off until the host needs a result. */

    /* `arguments` points to each parameter's value. Nothing runs unless all extents are positive.
     * A kernel strides over its grid, so a smaller grid will do, but never more blocks than were
     * asked for. */
    void (*launch)(firth_gpu_run *run, int kernel, long long x, long long y, long long z,
                   const void *const *arguments);
    void (*multiply)(firth_gpu_run *run, const firth_gpu_product *product); /* on CUDA alone */

    /* Streams. Work goes to the stream 0 until `fork`, which starts `streams` of them, at most 16,
     * after all earlier work. `join` makes the one that forked wait for them, and go on. Forks may
     * nest, and a run may end inside one. Streams and tasks are numbered within their fork. */
    void (*fork)(firth_gpu_run *run, int streams);
    void (*choose)(firth_gpu_run *run, int stream);
    void (*signal)(firth_gpu_run *run, int task); /* the stream's work so far ends that task */
    void (*await)(firth_gpu_run *run, int task);  /* which was signalled earlier */
    void (*join)(firth_gpu_run *run);

    /* Failures */

    /* Why this thread's last run failed. */
    const char *(*failure)(void);

    /* A region of C, at "file:line", is about to run its own loops: its run has just failed, or a
     * test on entry did. Built code reports either on stderr, and ends the process after the first
     * kind. In the library, the call that is going on fails once the code returns. */
    void (*fall_back)(const char *place);
} firth_gpu_calls;

#endif
