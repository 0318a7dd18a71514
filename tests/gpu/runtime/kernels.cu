/* The kernels of the runtime's tests, as CUDA and as OpenCL C. */
#ifdef __OPENCL_VERSION__
#define __global__ __kernel
#define __launch_bounds__(threads)
#define __shared__ __local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define TO __global char *to_buffer, long to_offset
#define FROM __global char *from_buffer, long from_offset
#define FLOATS(name) ((__global float *)(name##_buffer + name##_offset))
#define THREAD(x, axis) get_local_id(axis)
#define BLOCK(x, axis) get_group_id(axis)
#define THREADS(x, axis) get_local_size(axis)
#define BLOCKS(x, axis) get_num_groups(axis)
#else
#define TO float *to
#define FROM const float *from
#define FLOATS(name) name
#define THREAD(x, axis) threadIdx.x
#define BLOCK(x, axis) blockIdx.x
#define THREADS(x, axis) blockDim.x
#define BLOCKS(x, axis) gridDim.x
extern "C" {
#endif

#define EACH(i, count, x, axis)                                                                    \
    for (long i = BLOCK(x, axis) * THREADS(x, axis) + THREAD(x, axis); i < count;                  \
         i += BLOCKS(x, axis) * THREADS(x, axis))

__global__ void __launch_bounds__(256) advance(TO, FROM, long first, long count, int stride, float by) {
    EACH(i, count, x, 0) FLOATS(to)[first + i * stride] = 2 * FLOATS(from)[first + i * stride] + by;
}

__global__ void __launch_bounds__(256) visit(TO, short width, int height, char depth, double by) {
    EACH(k, depth, z, 2) EACH(j, height, y, 1) EACH(i, width, x, 0)
        FLOATS(to)[(k * height + j) * width + i] += (float)by;
}

__global__ void __launch_bounds__(128) sum_rows(TO, FROM, long rows) {
    __shared__ float sums[128];
    int lane = THREAD(x, 0);
    for (long row = BLOCK(x, 0); row < rows; row += BLOCKS(x, 0)) {
        sums[lane] = FLOATS(from)[128 * row + lane];
        for (int apart = 64; apart; apart /= 2) {
            __syncthreads();
            if (lane < apart) sums[lane] += sums[lane + apart];
        }
        if (lane == 0) FLOATS(to)[row] = sums[0];
        __syncthreads();
    }
}

#ifndef __OPENCL_VERSION__
}
#endif
