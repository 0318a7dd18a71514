/* What the runtime's tests share. They run on one device, which runtime_test.py chooses. */
#ifndef TESTS_GPU_RUNTIME_HARNESS_H
#define TESTS_GPU_RUNTIME_HARNESS_H

#include "gpu/gpu.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ADVANCE, VISIT, SUM_ROWS };
enum { READS = FIRTH_GPU_READS, WRITES = FIRTH_GPU_WRITES, FILLS = FIRTH_GPU_FILLS };

extern const firth_gpu_calls *gpu;
extern firth_gpu_code code;

/* Of the stand-in: tests/gpu/emulated/faults.h. */
extern void *stand_in;
extern void (*fail_call)(const char *name, int nth, int status);
extern int (*is_fault_pending)(void);
extern long (*count_of)(const char *name);

void find_function(void *function, const char *name);
void assert_mentions(const char *text, const char *phrase);
void count_up(float *values, long count);

firth_gpu_run *begin(void);
void end(firth_gpu_run *run);
void share(firth_gpu_run *run, int number, const float *array, long first, long last, int use);

/* to[i] = 2 from[i] + by, for `count` values of i */
void advance_some(firth_gpu_run *run, void *to, const void *from, long first, long count,
                  int stride, float by);
void advance(firth_gpu_run *run, void *to, const void *from, long count, float by);

/* A run with weights, shares, a fork and, on CUDA, a product. Its status, once its answer is
 * checked. */
int do_some_of_everything(void);

int make_second_gpu_current(void);

/* Each returns the number of its tests that failed. */
int test_sharing(void), test_grids(void), test_streams(void), test_memory(void),
    test_failures(void), test_cuda(void);

#endif
