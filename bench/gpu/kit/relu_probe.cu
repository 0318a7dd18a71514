/* Prints whether a NaN survives the ReLU that cuBLAS fuses into a product. */
#include <cublasLt.h>

#define CHECK(call)                                                                                \
    if (int status = (int)(call)) return fprintf(stderr, "%s gave %d\n", #call, status), 1

int main() {
    const int n = 256;
    const size_t bytes = sizeof(float) * n * n;
    const float one = 1, zero = 0;
    float *a, *d;
    CHECK(cudaMalloc(&a, bytes));
    CHECK(cudaMalloc(&d, bytes));
    CHECK(cudaMemset(a, 0xff, bytes)); /* NaN */
    CHECK(cudaMemset(d, 0, bytes));

    cublasLtHandle_t library;
    cublasLtMatmulDesc_t product;
    cublasLtMatrixLayout_t square;
    const cublasLtEpilogue_t relu = CUBLASLT_EPILOGUE_RELU;
    CHECK(cublasLtCreate(&library));
    CHECK(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    CHECK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_EPILOGUE, &relu, sizeof relu));
    CHECK(cublasLtMatrixLayoutCreate(&square, CUDA_R_32F, n, n, n));
    CHECK(cublasLtMatmul(library, product, &one, a, square, a, square, &zero, d, square, d, square,
                         nullptr, nullptr, 0, 0));
    float result;
    CHECK(cudaMemcpy(&result, d, sizeof result, cudaMemcpyDeviceToHost));
    puts(result != result ? "yes" : "no");
}
