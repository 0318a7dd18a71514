/* Products, by cuBLASLt. Its matrices lie by columns, so it computes d's transpose, which is b's
 * times a's. The bias then has an element for each of its rows, as it expects. */
#include "gpu/cuda/cublas.h"

static struct {
    FIRTH_GPU_LT_CALLS(FIRTH_GPU_MEMBER)
    void *handle;
    int exact_float; /* a compute type that never rounds its operands */
    firth_gpu_mutex opening;
} firth_gpu_lt;

static int firth_gpu_lt_check(int status, const char *task) {
    if (status == 0) return 1;
    if (status == FIRTH_GPU_CUBLAS_STATUS_ALLOC_FAILED)
        return firth_gpu_fail(FIRTH_GPU_FULL, "out of device memory, so cuBLAS could not %s", task);
    return firth_gpu_fail(FIRTH_GPU_BROKEN, "cuBLAS could not %s: status %d", task, status);
}

static int firth_gpu_is_switched_on(const char *variable) {
    const char *value = firth_gpu_getenv(variable);
    return value && *value != '0';
}

/* A driver that is too old for version 13 may still run 12. */
static int firth_gpu_lt_start(void) {
    static const char *const files[] = {"libcublasLt.so.13", "libcublasLt.so.12",
                                        "/usr/local/cuda/lib64/libcublasLt.so"};
    int status = -1;
    for (int i = 0; i < 3 && status; i++) {
        void *library = firth_gpu_dlopen(files[i], FIRTH_GPU_BIND_NOW);
        if (library &&
            !firth_gpu_bind(library, FIRTH_GPU_LT_CALLS(FIRTH_GPU_SYMBOL), &firth_gpu_lt))
            status = firth_gpu_lt.cublasLtCreate(&firth_gpu_lt.handle);
    }
    if (status) firth_gpu_lt.handle = 0;
    if (status < 0)
        return firth_gpu_fail(FIRTH_GPU_BROKEN,
                              "no cuBLAS, which matrix products need: put the folder of %s or %s "
                              "on LD_LIBRARY_PATH",
                              files[0], files[1]);
    /* The pedantic type may be slower, but the environment cannot change it. */
    firth_gpu_lt.exact_float = firth_gpu_is_switched_on("NVIDIA_TF32_OVERRIDE") ||
                                       firth_gpu_is_switched_on("CUBLAS_EMULATE_SINGLE_PRECISION")
                                   ? FIRTH_GPU_CUBLAS_COMPUTE_32F_PEDANTIC
                                   : FIRTH_GPU_CUBLAS_COMPUTE_32F;
    return firth_gpu_lt_check(status, "start");
}

static int firth_gpu_lt_open(void) {
    firth_gpu_lock(&firth_gpu_lt.opening);
    int is_open = firth_gpu_lt.handle || firth_gpu_lt_start();
    firth_gpu_unlock(&firth_gpu_lt.opening);
    return is_open;
}

FIRTH_GPU_OWN void firth_gpu_lt_close(void) {
    if (firth_gpu_lt.handle) firth_gpu_lt.cublasLtDestroy(firth_gpu_lt.handle);
    firth_gpu_lt.handle = 0;
}

/* Problems */

typedef struct firth_gpu_operand {
    long long rows, columns, leading, batch_stride; /* as it is stored */
    int operation, alignment;
} firth_gpu_operand;

/* All that the choice of an algorithm depends on. It has no padding. */
typedef struct firth_gpu_problem {
    firth_gpu_operand operands[4]; /* cuBLAS's A, B, C and D */
    int batch, is_double, allows_tf32, epilogue;
} firth_gpu_problem;

static int firth_gpu_alignment(const void *start, long long stride_bytes) {
    firth_gpu_bits bits = (firth_gpu_bits)start | (firth_gpu_bits)stride_bytes | 256;
    return (int)(bits & (0 - bits));
}

/* The stride of an axis with one element means nothing, and cuBLAS would still check it. */
static firth_gpu_operand firth_gpu_operand_of(const firth_gpu_product *product,
                                              const firth_gpu_matrix *matrix, long long rows,
                                              long long columns) {
    int is_by_rows = (matrix->column_stride == 1 || columns == 1) &&
                     (matrix->row_stride >= columns || rows == 1);
    firth_gpu_operand operand;
    operand.operation = is_by_rows ? FIRTH_GPU_CUBLAS_OP_N : FIRTH_GPU_CUBLAS_OP_T;
    operand.rows = is_by_rows ? columns : rows;
    operand.columns = is_by_rows ? rows : columns;
    operand.leading = is_by_rows ? matrix->row_stride : matrix->column_stride;
    if (operand.columns == 1) operand.leading = operand.rows;
    operand.batch_stride = product->batch > 1 ? matrix->batch_stride : 0;
    operand.alignment =
        firth_gpu_alignment(matrix->start, operand.batch_stride * (product->is_double ? 8 : 4));
    return operand;
}

static firth_gpu_problem firth_gpu_problem_of(const firth_gpu_product *p) {
    firth_gpu_problem problem;
    problem.operands[0] = firth_gpu_operand_of(p, &p->b, p->k, p->n);
    problem.operands[1] = firth_gpu_operand_of(p, &p->a, p->m, p->k);
    problem.operands[2] = firth_gpu_operand_of(p, p->c.start ? &p->c : &p->d, p->m, p->n);
    problem.operands[3] = firth_gpu_operand_of(p, &p->d, p->m, p->n);
    problem.batch = (int)p->batch;
    problem.is_double = p->is_double;
    problem.allows_tf32 = p->allows_tf32;
    problem.epilogue = (p->bias ? FIRTH_GPU_CUBLASLT_EPILOGUE_BIAS : 0) |
                       (p->has_relu ? FIRTH_GPU_CUBLASLT_EPILOGUE_RELU : 0);
    if (!problem.epilogue) problem.epilogue = FIRTH_GPU_CUBLASLT_EPILOGUE_DEFAULT;
    return problem;
}

/* Methods. Each run has its own, since a description holds the address of the bias. */

enum { FIRTH_GPU_MOST_METHODS = 256 };

typedef struct firth_gpu_method {
    firth_gpu_problem problem;
    void *description, *layouts[4];
    firth_gpu_lt_choice choice;
} firth_gpu_method;

static void firth_gpu_lt_keep_first(firth_gpu_run *run, int count) {
    for (int i = count; i < run->methods.count; i++) {
        const firth_gpu_method *method = &run->methods.items[i];
        if (method->description) firth_gpu_lt.cublasLtMatmulDescDestroy(method->description);
        for (int j = 0; j < 4; j++)
            if (method->layouts[j]) firth_gpu_lt.cublasLtMatrixLayoutDestroy(method->layouts[j]);
    }
    run->methods.count = count;
}

FIRTH_GPU_OWN void firth_gpu_lt_free_methods(firth_gpu_run *run) {
    firth_gpu_lt_keep_first(run, 0);
    __builtin_free(run->methods.items);
}

/* Sets an attribute of a Kind of object, unless `status` already tells of a failure. */
#define FIRTH_GPU_LT_SET(status, Kind, object, attribute, value)                                   \
    ((status) = (status) ? (status)                                                                \
                         : firth_gpu_lt.cublasLt##Kind##SetAttribute(                              \
                               object, FIRTH_GPU_CUBLASLT_##attribute, &(value), sizeof(value)))

static int firth_gpu_lt_describe(firth_gpu_method *method, const void *bias) {
    const firth_gpu_problem *problem = &method->problem;
    int type = problem->is_double ? FIRTH_GPU_CUDA_R_64F : FIRTH_GPU_CUDA_R_32F;
    int compute = problem->is_double     ? (int)FIRTH_GPU_CUBLAS_COMPUTE_64F
                  : problem->allows_tf32 ? (int)FIRTH_GPU_CUBLAS_COMPUTE_32F_FAST_TF32
                                         : firth_gpu_lt.exact_float;
    int status = firth_gpu_lt.cublasLtMatmulDescCreate(&method->description, compute, type);
    void *description = method->description;
    for (int i = 0; i < 2; i++)
        FIRTH_GPU_LT_SET(status, MatmulDesc, description, MATMUL_DESC_TRANSA + i,
                         problem->operands[i].operation);
    FIRTH_GPU_LT_SET(status, MatmulDesc, description, MATMUL_DESC_EPILOGUE, problem->epilogue);
    if (bias) FIRTH_GPU_LT_SET(status, MatmulDesc, description, MATMUL_DESC_BIAS_POINTER, bias);
    for (int i = 0; i < 4 && !status; i++) {
        const firth_gpu_operand *operand = &problem->operands[i];
        void **layout = &method->layouts[i];
        status = firth_gpu_lt.cublasLtMatrixLayoutCreate(
            layout, type, (unsigned long long)operand->rows, (unsigned long long)operand->columns,
            operand->leading);
        if (problem->batch == 1) continue;
        FIRTH_GPU_LT_SET(status, MatrixLayout, *layout, MATRIX_LAYOUT_BATCH_COUNT, problem->batch);
        FIRTH_GPU_LT_SET(status, MatrixLayout, *layout, MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                         operand->batch_stride);
    }
    return status;
}

/* Where a sum is split, its parts are kept at full precision and added in a fixed order. */
static int firth_gpu_lt_choose(firth_gpu_method *method) {
    unsigned long long workspace_bytes =
        firth_gpu_cu()->device->capability >= 90 ? 32 << 20 : 4 << 20;
    unsigned schemes = FIRTH_GPU_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE;
    void *wishes = 0, **layouts = method->layouts;
    int found = 0, status = firth_gpu_lt.cublasLtMatmulPreferenceCreate(&wishes);
    if (status) return status;
    FIRTH_GPU_LT_SET(status, MatmulPreference, wishes, MATMUL_PREF_MAX_WORKSPACE_BYTES,
                     workspace_bytes);
    FIRTH_GPU_LT_SET(status, MatmulPreference, wishes, MATMUL_PREF_REDUCTION_SCHEME_MASK, schemes);
    for (int i = 0; i < 4; i++)
        FIRTH_GPU_LT_SET(status, MatmulPreference, wishes, MATMUL_PREF_MIN_ALIGNMENT_A_BYTES + i,
                         method->problem.operands[i].alignment);
    if (!status)
        status = firth_gpu_lt.cublasLtMatmulAlgoGetHeuristic(
            firth_gpu_lt.handle, method->description, layouts[0], layouts[1], layouts[2],
            layouts[3], wishes, 1, &method->choice, &found);
    firth_gpu_lt.cublasLtMatmulPreferenceDestroy(wishes);
    return status || found ? status : (int)FIRTH_GPU_CUBLAS_STATUS_NOT_SUPPORTED;
}

static int firth_gpu_lt_fits(const firth_gpu_problem *problem) {
    for (int i = 0; i < 4; i++)
        if (problem->operands[i].leading > __INT_MAX__ ||
            problem->operands[i].columns > __INT_MAX__)
            return 0;
    return 1;
}

static firth_gpu_method *firth_gpu_lt_method(firth_gpu_run *run, const firth_gpu_product *product) {
    firth_gpu_problem problem = firth_gpu_problem_of(product);
    for (int i = 0; i < run->methods.count; i++)
        if (!__builtin_memcmp(&run->methods.items[i].problem, &problem, sizeof problem))
            return &run->methods.items[i];
    if (run->methods.count == FIRTH_GPU_MOST_METHODS) firth_gpu_lt_keep_first(run, 0);
    if (!firth_gpu_lt_open() || !FIRTH_GPU_FIT(run->methods, run->methods.count + 1)) return 0;
    firth_gpu_method *method = &run->methods.items[run->methods.count++];
    __builtin_memset(method, 0, sizeof *method);
    method->problem = problem;
    int status = firth_gpu_lt_fits(&problem) ? firth_gpu_lt_describe(method, product->bias)
                                             : (int)FIRTH_GPU_CUBLAS_STATUS_NOT_SUPPORTED;
    if (!status) status = firth_gpu_lt_choose(method);
    if (!status) return method;
    firth_gpu_lt_keep_first(run, run->methods.count - 1);
    if (status == FIRTH_GPU_CUBLAS_STATUS_NOT_SUPPORTED)
        firth_gpu_describe(
            FIRTH_GPU_UNABLE,
            "cuBLAS has no way to multiply %lld by %lld and %lld by %lld, in a batch of %lld",
            product->m, product->k, product->k, product->n, product->batch);
    else
        firth_gpu_lt_check(status, "plan a product");
    return 0;
}

FIRTH_GPU_OWN int firth_gpu_lt_measure(firth_gpu_run *run, const firth_gpu_product *product,
                                       long long *workspace) {
    const firth_gpu_method *method = firth_gpu_lt_method(run, product);
    if (method) *workspace = (long long)method->choice.workspace_bytes;
    return method != 0;
}

FIRTH_GPU_OWN int firth_gpu_lt_multiply(firth_gpu_run *run, void *stream,
                                        const firth_gpu_multiplication *what) {
    static const float floats[] = {0, 1};
    static const double doubles[] = {0, 1};
    const firth_gpu_product *p = &what->product;
    const firth_gpu_method *method = firth_gpu_lt_method(run, p);
    if (!method) return 0;
    const void *zero = p->is_double ? (const void *)&doubles[0] : &floats[0];
    const void *one = p->is_double ? (const void *)&doubles[1] : &floats[1];
    void *const *layouts = method->layouts;
    int status = 0;
    if (p->bias)
        FIRTH_GPU_LT_SET(status, MatmulDesc, method->description, MATMUL_DESC_BIAS_POINTER,
                         p->bias);
    /* In place, cuBLAS wants one layout for both. */
    int is_apart = p->c.start && p->c.start != p->d.start;
    if (!status)
        status = firth_gpu_lt.cublasLtMatmul(
            firth_gpu_lt.handle, method->description, one, p->b.start, layouts[0], p->a.start,
            layouts[1], p->c.start ? one : zero, is_apart ? p->c.start : p->d.start,
            layouts[is_apart ? 2 : 3], p->d.start, layouts[3], method->choice.algorithm,
            what->workspace.place.address, (firth_gpu_size)what->workspace.bytes, stream);
    return firth_gpu_lt_check(status, "multiply two matrices");
}
