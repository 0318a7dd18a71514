/* Launches and products, as steps of a script. */
#include "gpu/common/state.h"

/* The widest block that wastes few threads. The shapes are few, since some OpenCL drivers compile a
 * kernel anew for each. */
static const unsigned *firth_gpu_choose_shape(const long long *extents) {
    enum { FIRTH_GPU_SHAPES = 8 };
    static const unsigned shapes[FIRTH_GPU_SHAPES][3] = {
        {256, 1, 1}, {32, 8, 1}, {32, 1, 8},  {8, 32, 1},
        {8, 4, 8},   {2, 8, 16}, {1, 256, 1}, {2, 2, 64},
    };
    double blocks[FIRTH_GPU_SHAPES], fewest = 0;
    for (int i = 0; i < FIRTH_GPU_SHAPES; i++) {
        blocks[i] = 1;
        for (int axis = 0; axis < 3; axis++) {
            long long along = (extents[axis] - 1) / shapes[i][axis] + 1;
            blocks[i] *= (double)along;
        }
        if (i == 0 || blocks[i] < fewest) fewest = blocks[i];
    }
    int chosen = 0;
    while (blocks[chosen] > 1.25 * fewest + 1)
        chosen++;
    return shapes[chosen];
}

static void firth_gpu_shape_block(const firth_gpu_device *device, int most_threads,
                                  const long long *extents, unsigned *threads) {
    const unsigned *shape = firth_gpu_choose_shape(extents);
    for (int axis = 0; axis < 3; axis++) {
        long long most = firth_gpu_least(most_threads, device->most_threads[axis]);
        threads[axis] = (unsigned)firth_gpu_least(shape[axis], most);
        most_threads /= (int)threads[axis];
    }
}

static void firth_gpu_lay_out(const firth_gpu_run *run, int kernel, const long long *extents,
                              firth_gpu_grid *grid) {
    int fixed = run->module->code->kernels[kernel].threads;
    grid->threads[0] = (unsigned)fixed;
    grid->threads[1] = grid->threads[2] = 1;
    if (!fixed)
        firth_gpu_shape_block(run->device, run->module->functions[kernel].most_threads, extents,
                              grid->threads);
    for (int axis = 0; axis < 3; axis++) {
        long long blocks = fixed ? extents[axis] : (extents[axis] - 1) / grid->threads[axis] + 1;
        long long most = (1 << 30) / grid->threads[axis]; /* so that a thread's place is an int */
        most = firth_gpu_least(most, run->device->most_blocks[axis]);
        grid->blocks[axis] = (unsigned)firth_gpu_least(blocks, most);
    }
}

FIRTH_GPU_OWN void firth_gpu_launch(firth_gpu_run *run, int kernel, long long x, long long y,
                                    long long z, const void *const *arguments) {
    if (!firth_gpu_is_sound(run) || x <= 0 || y <= 0 || z <= 0) return;
    const char *parameters = run->module->code->kernels[kernel].parameters;
    firth_gpu_size count = __builtin_strlen(parameters);
    firth_gpu_grid *grid =
        (firth_gpu_grid *)firth_gpu_note(run, FIRTH_GPU_LAUNCH, kernel, sizeof *grid + 8 * count);
    run->is_sound = grid != 0;
    if (!grid) return;
    long long extents[3] = {x, y, z};
    firth_gpu_lay_out(run, kernel, extents, grid);
    for (firth_gpu_size i = 0; i < count; i++)
        __builtin_memcpy((char *)(grid + 1) + 8 * i, arguments[i],
                         parameters[i] == 'p' ? 8 : (firth_gpu_size)(parameters[i] - '0'));
    run->is_host_behind = 1;
}

/* Each stream has its own, since their products may run at once. */
static int firth_gpu_widen(firth_gpu_run *run, firth_gpu_workspace *workspace, long long bytes) {
    if (bytes <= workspace->bytes) return 1;
    workspace->bytes = bytes > 2 * workspace->bytes ? bytes : 2 * workspace->bytes;
    char *address = firth_gpu_take(run, workspace->bytes, 0);
    return address && firth_gpu_locate(run, address, &workspace->place);
}

static int firth_gpu_note_product(firth_gpu_run *run, const firth_gpu_product *product,
                                  long long workspace_bytes) {
    firth_gpu_workspace *workspace = &run->streams[run->stream].workspace;
    if (!firth_gpu_widen(run, workspace, workspace_bytes)) return 0;
    firth_gpu_multiplication *what =
        (firth_gpu_multiplication *)firth_gpu_note(run, FIRTH_GPU_MULTIPLY, 0, sizeof *what);
    if (!what) return 0;
    /* Not its padding, which would keep equal scripts apart. */
    __builtin_memcpy(&what->product, product,
                     __builtin_offsetof(firth_gpu_product, allows_tf32) + sizeof(int));
    if (workspace_bytes) what->workspace = *workspace;
    run->is_host_behind = 1;
    return 1;
}

static long long firth_gpu_bytes_in(const firth_gpu_product *product, long long elements) {
    return elements * (product->is_double ? 8 : 4);
}

/* A batch goes in pieces that fit an axis of a grid, or singly if the library has no other way. */
static int firth_gpu_note_batch(firth_gpu_run *run, firth_gpu_product piece) {
    firth_gpu_matrix *matrices[] = {&piece.a, &piece.b, &piece.c, &piece.d};
    for (long long left = piece.batch, most = 65535, bytes; left;) {
        piece.batch = firth_gpu_least(left, most);
        if (!run->device->does.measure(run, &piece, &bytes)) {
            if (piece.batch == 1 || firth_gpu_last_trouble()->cause != FIRTH_GPU_UNABLE) return 0;
            firth_gpu_last_trouble()->cause = 0;
            most = 1;
            continue;
        }
        if (!firth_gpu_note_product(run, &piece, bytes)) return 0;
        left -= piece.batch;
        for (int i = 0; i < 4; i++) {
            long long step = firth_gpu_bytes_in(&piece, piece.batch * matrices[i]->batch_stride);
            if (matrices[i]->start) matrices[i]->start = firth_gpu_offset(matrices[i]->start, step);
        }
    }
    return 1;
}

/* cuBLAS can be told how its matrices are aligned, but reads any bias in vectors of 16 bytes. */
static int firth_gpu_align_bias(firth_gpu_run *run, firth_gpu_product *product) {
    if ((firth_gpu_bits)product->bias % 16 == 0) return 1;
    firth_gpu_workspace *copy = &run->streams[run->stream].bias;
    const void *bias = product->bias;
    long long bytes = firth_gpu_bytes_in(product, product->n);
    if (!firth_gpu_widen(run, copy, bytes)) return 0;
    product->bias = copy->place.address;
    return firth_gpu_move(run, copy->place.address, bias, bytes);
}

FIRTH_GPU_OWN void firth_gpu_multiply(firth_gpu_run *run, const firth_gpu_product *product) {
    if (!firth_gpu_is_sound(run) || product->batch <= 0 || product->m <= 0 || product->n <= 0)
        return;
    firth_gpu_product own = *product;
    run->is_sound = run->device->does.measure
                        ? firth_gpu_align_bias(run, &own) && firth_gpu_note_batch(run, own)
                        : firth_gpu_fail(FIRTH_GPU_UNABLE, "only CUDA has a library of products");
}
