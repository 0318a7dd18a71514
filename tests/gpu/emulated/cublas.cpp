// cuBLASLt's products of float and double matrices that lie by columns. An algorithm here is a note
// of what the caller promised, which the product then checks.
#include "device.h"

#include <cmath>
#include <cstring>
#include <cublasLt.h>
#include <vector>

namespace {

struct Handle : Tracked<Handle> {};

struct Shape {
    cudaDataType type;
    int64_t rows, columns, leading, batch_stride = 0;
    int32_t batch = 1;

    size_t element_bytes() const {
        return type == CUDA_R_64F ? 8 : 4;
    }
    bool holds(const void *start, uint32_t alignment) const {
        int64_t elements = (batch - 1) * batch_stride + (columns - 1) * leading + rows;
        return is_device_memory(start, elements * element_bytes()) &&
               (size_t)start % alignment == 0;
    }
};

struct Operation {
    cublasComputeType_t compute;
    cudaDataType scale;
    int32_t transposes[2] = {CUBLAS_OP_N, CUBLAS_OP_N};
    uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const void *bias = nullptr;
};

struct Promises {
    uint64_t workspace_bytes = 0;
    uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_MASK, alignments[4] = {256, 256, 256, 256};
};

struct Layout : Shape, Tracked<Layout> {};
struct Description : Operation, Tracked<Description> {};
struct Preference : Promises, Tracked<Preference> {};

template <class Object> Object &object(const void *handle) {
    REQUIRE(is_alive((const Object *)handle));
    return *(Object *)handle;
}

template <class Value> cublasStatus_t set(Value &attribute, const void *value, size_t bytes) {
    REQUIRE(bytes == sizeof attribute);
    memcpy(&attribute, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

template <class Object> cublasStatus_t drop(const void *handle) {
    std::lock_guard<std::recursive_mutex> guard(one_call_at_a_time);
    destroy((const Object *)handle);
    return CUBLAS_STATUS_SUCCESS;
}

struct Product {
    Operation operation;
    Shape shapes[4];
    const void *starts[4];
    double alpha, beta;

    int64_t inner() const {
        return operation.transposes[0] ? shapes[0].rows : shapes[0].columns;
    }
    void check() const;
    template <class T> T &at(int matrix, int64_t batch, int64_t row, int64_t column) const;
    template <class T> void compute(bool has_tf32) const;
};

void Product::check() const {
    const auto &[a, b, c, d] = shapes;
    REQUIRE((operation.transposes[0] ? a.columns : a.rows) == d.rows);
    REQUIRE((operation.transposes[1] ? b.rows : b.columns) == d.columns);
    REQUIRE((operation.transposes[1] ? b.columns : b.rows) == inner());
    REQUIRE(c.rows == d.rows && c.columns == d.columns && (d.batch == 1 || d.batch_stride > 0));
    REQUIRE((operation.compute == CUBLAS_COMPUTE_64F) == (operation.scale == CUDA_R_64F));
    REQUIRE(bool(operation.epilogue & CUBLASLT_EPILOGUE_BIAS) == bool(operation.bias));
    for (const Shape &shape : shapes)
        REQUIRE(shape.type == operation.scale && shape.batch == d.batch && shape.batch_stride >= 0);
}

template <class T> T &Product::at(int matrix, int64_t batch, int64_t row, int64_t column) const {
    if (matrix < 2 && operation.transposes[matrix]) std::swap(row, column);
    const Shape &shape = shapes[matrix];
    return ((T *)starts[matrix])[batch * shape.batch_stride + column * shape.leading + row];
}

float as_tf32(float x) {
    uint32_t bits;
    memcpy(&bits, &x, 4);
    bits &= ~0x1FFFu;
    memcpy(&x, &bits, 4);
    return x;
}

template <class T> void Product::compute(bool has_tf32) const {
    const Shape &d = shapes[3];
    std::vector<T> sums;
    for (int64_t batch = 0; batch < d.batch; batch++)
        for (int64_t j = 0; j < d.columns; j++) {
            sums.assign(d.rows, 0);
            for (int64_t k = 0; k < inner(); k++) {
                const T *a = &at<T>(0, batch, 0, k), b = at<T>(1, batch, k, j);
                int64_t step = operation.transposes[0] ? shapes[0].leading : 1;
                for (int64_t i = 0; i < d.rows; i++)
                    sums[i] += has_tf32 ? as_tf32(a[i * step]) * as_tf32(b) : a[i * step] * b;
            }
            for (int64_t i = 0; i < d.rows; i++) {
                T x = T(alpha) * sums[i] + (beta ? T(beta) * at<T>(2, batch, i, j) : 0);
                if (operation.bias) x += ((const T *)operation.bias)[i];
                // Nothing promises that its ReLU keeps a NaN.
                at<T>(3, batch, i, j) =
                    operation.epilogue & CUBLASLT_EPILOGUE_RELU ? std::fmax(x, T(0)) : x;
            }
        }
}

} // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle) {
    FALLIBLE_CALL(cublasStatus_t);
    REQUIRE(current_device() >= 0);
    *handle = (cublasLtHandle_t) new Handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
    return drop<Handle>(handle);
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
    FALLIBLE_CALL(cublasStatus_t);
    REQUIRE(rows > 0 && columns > 0 && leading >= int64_t(rows));
    *layout =
        (cublasLtMatrixLayout_t) new Layout{{type, int64_t(rows), int64_t(columns), leading}, {}};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t handle,
                                                cublasLtMatrixLayoutAttribute_t attribute,
                                                const void *value, size_t bytes) {
    FALLIBLE_CALL(cublasStatus_t);
    Layout &layout = object<Layout>(handle);
    if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return set(layout.batch, value, bytes);
    REQUIRE(attribute == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
    return set(layout.batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
    return drop<Layout>(layout);
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *description,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
    FALLIBLE_CALL(cublasStatus_t);
    *description = (cublasLtMatmulDesc_t) new Description{{compute, scale}, {}};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle,
                                              cublasLtMatmulDescAttributes_t attribute,
                                              const void *value, size_t bytes) {
    FALLIBLE_CALL(cublasStatus_t);
    Description &description = object<Description>(handle);
    switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return set(description.transposes[0], value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return set(description.transposes[1], value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return set(description.epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return set(description.bias, value, bytes);
    default: broken_rule(__func__, "an attribute that it knows");
    }
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t description) {
    return drop<Description>(description);
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *preference) {
    FALLIBLE_CALL(cublasStatus_t);
    *preference = (cublasLtMatmulPreference_t) new Preference;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void *value, size_t bytes) {
    FALLIBLE_CALL(cublasStatus_t);
    Preference &preference = object<Preference>(handle);
    switch (attribute) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
        return set(preference.workspace_bytes, value, bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return set(preference.schemes, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
        return set(preference.alignments[0], value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
        return set(preference.alignments[1], value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
        return set(preference.alignments[2], value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
        return set(preference.alignments[3], value, bytes);
    default: broken_rule(__func__, "an attribute that it knows");
    }
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
    return drop<Preference>(preference);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t description,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t *results,
                                              int *found) {
    FALLIBLE_CALL(cublasStatus_t);
    REQUIRE(is_alive((Handle *)handle) && current_device() >= 0 && wanted > 0);
    Product product{object<Description>(description),
                    {object<Layout>(a), object<Layout>(b), object<Layout>(c), object<Layout>(d)},
                    {},
                    0,
                    0};
    product.check();
    // Nothing promises an algorithm for every problem.
    if (product.shapes[3].batch > 1 && product.operation.scale == CUDA_R_64F &&
        product.operation.epilogue != CUBLASLT_EPILOGUE_DEFAULT)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    Promises promises = object<Preference>(preference);
    REQUIRE(!(promises.schemes & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    promises.workspace_bytes =
        std::min<uint64_t>(promises.workspace_bytes, product.inner() / 8 * 256);
    *results = {};
    memcpy(&results->algo, &promises, sizeof promises);
    results->workspaceSize = promises.workspace_bytes;
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t description,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t a_layout,
                              const void *b, cublasLtMatrixLayout_t b_layout, const void *beta,
                              const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
    FALLIBLE_CALL(cublasStatus_t);
    REQUIRE(is_alive((Handle *)handle) && (c != d || c_layout == d_layout));
    const Operation &operation = object<Description>(description);
    bool is_double = operation.scale == CUDA_R_64F;
    auto scalar = [&](const void *x) { return is_double ? *(const double *)x : *(const float *)x; };
    Product product{operation,
                    {object<Layout>(a_layout), object<Layout>(b_layout), object<Layout>(c_layout),
                     object<Layout>(d_layout)},
                    {a, b, c, d},
                    scalar(alpha),
                    scalar(beta)};
    product.check();
    Promises promises;
    memcpy((void *)&promises, algorithm, sizeof promises);
    for (int i = 0; i < 4; i++)
        REQUIRE(product.shapes[i].holds(product.starts[i], promises.alignments[i]));
    Shape bias{operation.scale, product.shapes[3].rows, 1, 0};
    // The choice of an algorithm looks neither at the bias nor at the limits of a grid.
    REQUIRE(!operation.bias || bias.holds(operation.bias, 16));
    if (product.shapes[3].batch > 65535) return CUBLAS_STATUS_NOT_SUPPORTED;
    REQUIRE(workspace_bytes >= promises.workspace_bytes && (size_t)workspace % 256 == 0);
    REQUIRE(!workspace_bytes || is_device_memory(workspace, workspace_bytes));
    bool has_tf32 = operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32 ||
                    (operation.compute == CUBLAS_COMPUTE_32F && setting("NVIDIA_TF32_OVERRIDE", 0));
    enqueue(stream, [=] {
        if (workspace_bytes) memset(workspace, 0x7F, workspace_bytes);
        is_double ? product.compute<double>(false) : product.compute<float>(has_tf32);
    });
    return CUBLAS_STATUS_SUCCESS;
}
