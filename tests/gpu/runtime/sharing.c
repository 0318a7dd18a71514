/* The caller's arrays, on their way to the device and back. */
#define _DEFAULT_SOURCE
#include "harness.h"

#include <sys/mman.h>

static void element_zero_may_lie_outside_the_range(void **state) {
    (void)state;
    static float x[5000];
    count_up(x, 5000);
    firth_gpu_run *run = begin();
    share(run, 0, x, 4000, 4009, READS | FILLS);
    share(run, 1, x + 3000, -2000, -1991, READS | FILLS);
    gpu->upload(run);
    advance_some(run, gpu->address(run, 0), gpu->address(run, 0), 4000, 10, 1, 0);
    advance_some(run, gpu->address(run, 1), gpu->address(run, 1), -2000, 10, 1, 0);
    end(run);
    for (int i = 0; i < 5000; i++)
        assert_true(x[i] == (float)(i / 10 == 400 || i / 10 == 100 ? 2 * i : i));
}

static void ranges_overlap_as_on_the_host(void **state) {
    (void)state;
    float x[40], y[20];
    count_up(x, 40);
    firth_gpu_run *run = begin();
    share(run, 3, x + 20, 0, 19, READS);
    share(run, 1, y, 0, 19, FILLS);
    share(run, 0, x + 15, 0, 9, FILLS);
    gpu->share(run, 2, x, 3, 64, 1, READS);
    gpu->upload(run);
    assert_ptr_equal(gpu->address(run, 3), (float *)gpu->address(run, 2) + 20);
    assert_int_equal((uintptr_t)gpu->address(run, 3) % 4, 0);
    advance(run, gpu->address(run, 0), (float *)gpu->address(run, 2) + 1, 10, 0);
    advance(run, gpu->address(run, 1), gpu->address(run, 3), 20, 0);
    end(run);
    for (int i = 0; i < 40; i++)
        assert_true(x[i] == (float)(i >= 15 && i < 25 ? 2 * (i - 14) : i));
    for (int i = 0; i < 20; i++)
        assert_true(y[i] == 2 * x[20 + i]);
}

/* The longer array does not fit the staging. */
static void gaps_keep_what_another_thread_stores(void **state) {
    (void)state;
    static float x[700000];
    for (long stride = 2; stride <= 7000; stride *= 3500) {
        count_up(x, 100 * stride);
        firth_gpu_run *run = begin();
        share(run, 0, x, 0, 100 * stride - 1, READS | WRITES);
        gpu->upload(run);
        for (long i = 1; i < 100 * stride; i += stride)
            x[i] = -1;
        advance_some(run, gpu->address(run, 0), gpu->address(run, 0), 0, 100, (int)stride, 1);
        end(run);
        for (long i = 0; i < 100 * stride; i++)
            assert_true(x[i] == (float)(i % stride == 0 ? 2 * i + 1 : i % stride == 1 ? -1 : i));
    }
}

static void what_does_not_change_may_be_read_only(void **state) {
    (void)state;
    float *zeros = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    firth_gpu_run *run = begin();
    share(run, 0, zeros, 0, 99, WRITES);
    gpu->upload(run);
    advance(run, gpu->address(run, 0), gpu->address(run, 0), 100, 0);
    end(run);
    munmap(zeros, 4096);
}

static void ranges_may_be_empty(void **state) {
    (void)state;
    float x = 7;
    firth_gpu_run *run = begin();
    share(run, 0, NULL, 5, -3, READS | WRITES);
    share(run, 1, &x, 0, -1, FILLS);
    gpu->upload(run);
    assert_null(gpu->address(run, 0));
    assert_non_null(gpu->address(run, 1));
    advance(run, gpu->address(run, 1), NULL, 0, 1);
    void *to = gpu->address(run, 1), *from = NULL;
    gpu->launch(run, SUM_ROWS, 1, 1, 1, (const void *[]){&to, &from, &(long){0}});
    end(run);
    assert_true(x == 7);
}

/* An element goes back to its first value, which must be stored too. */
static void host_code_may_come_between_kernels(void **state) {
    (void)state;
    float x[2] = {1, 1};
    firth_gpu_run *run = begin();
    share(run, 0, x, 0, 1, READS | WRITES);
    gpu->upload(run);
    void *on_device = gpu->address(run, 0);
    advance(run, on_device, on_device, 2, 1);
    gpu->to_host(run);
    assert_true(x[0] == 3 && x[1] == 3);
    advance(run, on_device, on_device, 1, -5);
    gpu->to_host(run);
    assert_true(x[0] == 1 && x[1] == 3);
    x[1] = 10;
    gpu->to_device(run);
    advance(run, on_device, on_device, 2, 0);
    gpu->to_host(run);
    x[0] += 100;
    end(run);
    assert_true(x[0] == 102 && x[1] == 20);
}

static void a_fault_fetches_nothing(void **state) {
    (void)state;
    float x = 1;
    firth_gpu_run *run = begin();
    share(run, 0, &x, 0, 0, READS | FILLS);
    gpu->upload(run);
    advance(run, gpu->address(run, 0), gpu->address(run, 0), 1, 1);
    assert_int_equal(gpu->end(run, 3), 3);
    assert_true(x == 1);
}

static void arrays_on_the_device_stay_there(void **state) {
    (void)state;
    enum { COUNT = 300000 };
    firth_error error;
    firth_gpu_pinned pinned;
    void *x;
    assert_int_equal(firth_gpu_allocate(code.api, 4 * COUNT, &x, &error), FIRTH_OK);
    assert_int_equal(firth_gpu_pin(code.api, 4 * COUNT, &pinned, &error), FIRTH_OK);
    float *values = pinned.data;
    assert_true(firth_gpu_holds(code.api, x) && gpu->holds(x) && !gpu->holds(values));
    count_up(values, COUNT);
    assert_int_equal(firth_gpu_copy(code.api, x, values, 4 * COUNT, &error), FIRTH_OK);

    firth_gpu_run *run = begin();
    share(run, 0, (float *)x - 1000, 1000, 1009, READS | WRITES);
    gpu->upload(run);
    assert_ptr_equal(gpu->address(run, 0), (float *)x - 1000);
    advance(run, x, x, 10, 0);
    gpu->copy(run, (float *)x + 10, x, 40);
    gpu->require_host(run, values, "values");
    end(run);
    assert_int_equal(firth_gpu_copy(code.api, values, x, 4 * COUNT, &error), FIRTH_OK);
    for (int i = 0; i < COUNT; i++)
        assert_true(values[i] == (float)(i < 20 ? i % 10 * 2 : i));

    run = begin();
    gpu->require_host(run, x, "x");
    assert_int_equal(gpu->end(run, 0), FIRTH_GPU_FAILED);
    assert_mentions(gpu->failure(), "x is on the device");
    firth_gpu_free(code.api, x);
    firth_gpu_unpin(code.api, pinned);
}

int test_sharing(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(element_zero_may_lie_outside_the_range),
        cmocka_unit_test(ranges_overlap_as_on_the_host),
        cmocka_unit_test(gaps_keep_what_another_thread_stores),
        cmocka_unit_test(what_does_not_change_may_be_read_only),
        cmocka_unit_test(ranges_may_be_empty),
        cmocka_unit_test(host_code_may_come_between_kernels),
        cmocka_unit_test(a_fault_fetches_nothing),
        cmocka_unit_test(arrays_on_the_device_stay_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
