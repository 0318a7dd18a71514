/* What is kept between runs, and what is given back. */
#include "harness.h"

#include <pthread.h>

static long allocations(void) {
    return count_of("cuMemAlloc_v2") + count_of("cuMemAllocHost_v2") + count_of("clCreateBuffer");
}

static void a_warm_call_allocates_nothing(void **state) {
    (void)state;
    assert_int_equal(do_some_of_everything(), 0);
    long before = allocations();
    assert_true(before > 0);
    for (int i = 0; i < 3; i++)
        assert_int_equal(do_some_of_everything(), 0);
    assert_int_equal(allocations(), before);
}

static void growing_sizes_keep_few_blocks(void **state) {
    (void)state;
    gpu->unload(&code);
    end(begin());
    long live = count_of("live"), before = allocations();
    for (long bytes = 100000; bytes < 4000000; bytes += 5000) {
        firth_gpu_run *run = begin();
        void *small = gpu->reserve(run, NULL, 0);
        assert_ptr_equal(gpu->reserve(run, small, 1), small);
        assert_int_equal((uintptr_t)gpu->reserve(run, small, bytes) % 256, 0);
        end(run);
        assert_in_range(count_of("live") - live, 1, 4);
    }
    assert_in_range(allocations() - before, 2, 120);
}

static float first_weight(const float *block) {
    float first = 0;
    firth_gpu_run *run = begin();
    gpu->copy(run, &first, gpu->weights(run, block, sizeof *block), sizeof first);
    end(run);
    return first;
}

static void weights_are_copied_until_they_are_forgotten(void **state) {
    (void)state;
    static float block = 1;
    assert_true(first_weight(&block) == 1);
    block = 2;
    assert_true(first_weight(&block) == 1);
    gpu->forget(&block);
    assert_true(first_weight(&block) == 2);
}

static void *work_for_a_while(void *failures) {
    for (int i = 0; i < 30; i++)
        *(int *)failures += do_some_of_everything() != 0;
    return NULL;
}

static void threads_run_at_once_and_unloading_frees_all(void **state) {
    (void)state;
    gpu->unload(&code);
    long live = count_of("live");
    pthread_t threads[4];
    int failures[4] = {0};
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work_for_a_while, &failures[i]), 0);
    for (int i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(failures[i], 0);
    }
    assert_true(count_of("live") > live);
    gpu->unload(&code);
    assert_int_equal(count_of("live"), live);
}

static void an_adopted_buffer_outlives_its_first_owner(void **state) {
    (void)state;
    firth_error error;
    void *owned, *adopted;
    long long offset;
    float x[4] = {1, 2, 3, 4}, third = 0;
    assert_int_equal(firth_gpu_allocate(code.api, sizeof x, &owned, &error), FIRTH_OK);
    assert_int_equal(firth_gpu_copy(code.api, owned, x, sizeof x, &error), FIRTH_OK);
    void *buffer = firth_gpu_buffer_at((float *)owned + 2, &offset);
    assert_int_equal(firth_gpu_adopt_buffer(buffer, offset, &adopted, &error), FIRTH_OK);
    assert_ptr_equal(adopted, (float *)owned + 2);
    long live = count_of("live");
    firth_gpu_free(code.api, owned);
    assert_int_equal(firth_gpu_copy(code.api, &third, adopted, sizeof third, &error), FIRTH_OK);
    assert_true(third == 3);
    firth_gpu_free(code.api, adopted);
    assert_int_equal(count_of("live"), live - 2);
}

int test_memory(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_warm_call_allocates_nothing),
        cmocka_unit_test(growing_sizes_keep_few_blocks),
        cmocka_unit_test(weights_are_copied_until_they_are_forgotten),
        cmocka_unit_test(threads_run_at_once_and_unloading_frees_all),
    };
    const struct CMUnitTest of_opencl[] = {
        cmocka_unit_test(an_adopted_buffer_outlives_its_first_owner)};
    return cmocka_run_group_tests(tests, NULL, NULL) +
           (code.api == FIRTH_GPU_OPENCL ? cmocka_run_group_tests(of_opencl, NULL, NULL) : 0);
}
