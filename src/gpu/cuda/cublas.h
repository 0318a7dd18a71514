/* The part of cuBLASLt that the runtime uses, which is the same in versions 12 and 13. */
#ifndef FIRTH_GPU_CUDA_CUBLAS_H
#define FIRTH_GPU_CUDA_CUBLAS_H

#include "gpu/cuda/api.h"

enum {
    FIRTH_GPU_CUBLAS_STATUS_ALLOC_FAILED = 3,
    FIRTH_GPU_CUBLAS_STATUS_NOT_SUPPORTED = 15,

    FIRTH_GPU_CUDA_R_32F = 0,
    FIRTH_GPU_CUDA_R_64F = 1,
    FIRTH_GPU_CUBLAS_OP_N = 0,
    FIRTH_GPU_CUBLAS_OP_T = 1,
    FIRTH_GPU_CUBLAS_COMPUTE_32F = 68,
    FIRTH_GPU_CUBLAS_COMPUTE_32F_PEDANTIC = 69,
    FIRTH_GPU_CUBLAS_COMPUTE_64F = 70,
    FIRTH_GPU_CUBLAS_COMPUTE_32F_FAST_TF32 = 77,

    FIRTH_GPU_CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT = 5,
    FIRTH_GPU_CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET = 6,
    FIRTH_GPU_CUBLASLT_MATMUL_DESC_TRANSA = 3, /* and B */
    FIRTH_GPU_CUBLASLT_MATMUL_DESC_EPILOGUE = 7,
    FIRTH_GPU_CUBLASLT_MATMUL_DESC_BIAS_POINTER = 8,
    FIRTH_GPU_CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES = 1,
    FIRTH_GPU_CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK = 3,
    FIRTH_GPU_CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES = 5, /* and B, C and D */

    FIRTH_GPU_CUBLASLT_EPILOGUE_DEFAULT = 1,
    FIRTH_GPU_CUBLASLT_EPILOGUE_RELU = 2,
    FIRTH_GPU_CUBLASLT_EPILOGUE_BIAS = 4,
    FIRTH_GPU_CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE = 2,
};

/* A cublasLtMatmulHeuristicResult_t. */
typedef struct firth_gpu_lt_choice {
    unsigned long long algorithm[8];
    firth_gpu_size workspace_bytes;
    int state;
    float waves;
    int reserved[4];
} firth_gpu_lt_choice;

/* clang-format off */
#define FIRTH_GPU_LT_CALLS(X)                                                                      \
    X(cublasLtCreate, (void **))                                                                   \
    X(cublasLtDestroy, (void *))                                                                   \
    X(cublasLtMatrixLayoutCreate,                                                                  \
      (void **, int, unsigned long long, unsigned long long, long long))                           \
    X(cublasLtMatrixLayoutSetAttribute, (void *, int, const void *, firth_gpu_size))               \
    X(cublasLtMatrixLayoutDestroy, (void *))                                                       \
    X(cublasLtMatmulDescCreate, (void **, int, int))                                               \
    X(cublasLtMatmulDescSetAttribute, (void *, int, const void *, firth_gpu_size))                 \
    X(cublasLtMatmulDescDestroy, (void *))                                                         \
    X(cublasLtMatmulPreferenceCreate, (void **))                                                   \
    X(cublasLtMatmulPreferenceSetAttribute, (void *, int, const void *, firth_gpu_size))           \
    X(cublasLtMatmulPreferenceDestroy, (void *))                                                   \
    X(cublasLtMatmulAlgoGetHeuristic,                                                              \
      (void *, void *, void *, void *, void *, void *, void *, int, firth_gpu_lt_choice *, int *)) \
    X(cublasLtMatmul, (void *, void *, const void *, const void *, void *, const void *, void *,   \
                       const void *, const void *, void *, const void *, void *, const void *,     \
                       void *, firth_gpu_size, void *))
/* clang-format on */

#endif
