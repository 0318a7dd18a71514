/* What only CUDA has: graphs, products, contexts and a default stream. */
#include "harness.h"

#include "base/random.h"

#include <stdlib.h>

static void advance_often(int steps, float by) {
    float x = -by;
    firth_gpu_run *run = begin();
    share(run, 0, &x, 0, 0, READS | FILLS);
    gpu->upload(run);
    for (int i = 1; i < steps; i++)
        advance(run, gpu->address(run, 0), gpu->address(run, 0), 1, by);
    advance(run, gpu->address(run, 0), gpu->address(run, 0), 1, 0);
    end(run);
    assert_true(x == -2 * by);
}

static void a_repeated_call_is_one_graph(void **state) {
    (void)state;
    for (int steps = 10; steps <= 600; steps += 590) {
        advance_often(steps, 1);
        advance_often(steps, 1);
        long kernels = count_of("cuLaunchKernel"), copies = count_of("cuMemcpyAsync");
        long graphs = count_of("cuGraphLaunch"), waits = count_of("cuStreamSynchronize");
        advance_often(steps, 1);
        assert_int_equal(count_of("cuLaunchKernel"), kernels);
        assert_int_equal(count_of("cuMemcpyAsync"), copies);
        assert_int_equal(count_of("cuGraphLaunch") - graphs, steps / 256 + 1);
        assert_int_equal(count_of("cuStreamSynchronize") - waits, 1);
    }
}

static void forks_and_products_are_captured_too(void **state) {
    (void)state;
    for (int i = 0; i < 3; i++)
        assert_int_equal(do_some_of_everything(), 0);
    long calls = count_of("cuLaunchKernel") + count_of("cublasLtMatmul");
    assert_int_equal(do_some_of_everything(), 0);
    assert_int_equal(count_of("cuLaunchKernel") + count_of("cublasLtMatmul"), calls);
}

static void other_arguments_are_another_graph_and_few_are_kept(void **state) {
    (void)state;
    long live = count_of("live");
    for (int i = 0; i < 400; i++)
        advance_often(4, (float)(i >> 1));
    assert_in_range(count_of("live") - live, 32, 64);
}

/* Products of random shapes and strides, within one array of small whole numbers */

enum { ROOM = 1024, ALL = 5 * ROOM };

static uint64_t seed;

static int below(int limit) {
    return (int)(firth_next_uniform(&seed) * limit);
}

static firth_gpu_matrix any_matrix(long long rows, long long columns, bool is_operand) {
    bool is_by_rows = !is_operand || below(2);
    long long leading = (is_by_rows ? columns : rows) + below(2);
    return (firth_gpu_matrix){NULL, is_by_rows ? leading : 1, is_by_rows ? 1 : leading,
                              is_operand && below(3) == 0 ? 0 : 300 + below(2)};
}

static long long place_in(firth_gpu_matrix matrix, long long batch, long long row,
                          long long column) {
    return batch * matrix.batch_stride + row * matrix.row_stride + column * matrix.column_stride;
}

static void multiply_plainly(const firth_gpu_product *p, double *values, const int *starts) {
    for (long long i = 0; i < p->batch * p->m * p->n; i++) {
        long long batch = i / p->n / p->m, row = i / p->n % p->m, column = i % p->n;
        double sum = p->bias ? values[starts[4] + column] : 0;
        if (p->c.start) sum += values[starts[2] + place_in(p->c, batch, row, column)];
        for (long long k = 0; k < p->k; k++)
            sum += values[starts[0] + place_in(p->a, batch, row, k)] *
                   values[starts[1] + place_in(p->b, batch, k, column)];
        values[starts[3] + place_in(p->d, batch, row, column)] = p->has_relu && sum < 0 ? 0 : sum;
    }
}

static void check_a_product(firth_gpu_run *run, char *device) {
    static double expected[ALL], doubles[ALL];
    static float floats[ALL];
    for (int i = 0; i < ALL; i++)
        expected[i] = doubles[i] = floats[i] = (float)(below(19) - 9);
    firth_gpu_product p = {
        .batch = below(4), .m = 1 + below(4), .n = 1 + below(4), .k = 1 + below(3) * 7};
    p.is_double = below(2);
    p.has_relu = below(2);
    p.a = any_matrix(p.m, p.k, true);
    p.b = any_matrix(p.k, p.n, true);
    p.c = any_matrix(p.m, p.n, false);
    p.d = any_matrix(p.m, p.n, false);
    int starts[5], size = p.is_double ? 8 : 4;
    const void **addresses[] = {&p.a.start, &p.b.start, &p.c.start, &p.d.start, &p.bias};
    for (int i = 0; i < 5; i++) {
        starts[i] = i * ROOM + below(3);
        if ((i != 2 && i != 4) || below(2)) *addresses[i] = device + starts[i] * size;
    }
    if (below(4) == 0) {
        p.c = p.d;
        starts[2] = starts[3];
    }
    void *values = p.is_double ? (void *)doubles : floats;
    gpu->copy(run, device, values, ALL * size);
    gpu->multiply(run, &p);
    gpu->copy(run, values, device, ALL * size);
    multiply_plainly(&p, expected, starts);
    for (int i = 0; i < ALL; i++)
        if ((p.is_double ? doubles[i] : floats[i]) != expected[i]) fail_msg("element %d", i);
}

static void products_agree_with_plain_loops(void **state) {
    (void)state;
    firth_gpu_run *run = begin();
    char *device = gpu->reserve(run, NULL, 8 * ALL);
    for (int i = 0; i < 500; i++)
        check_a_product(run, device);
    end(run);
}

static void a_batch_may_be_longer_than_a_grid(void **state) {
    (void)state;
    enum { BATCH = 70000 };
    static float x[BATCH], y[BATCH];
    count_up(x, BATCH);
    firth_gpu_run *run = begin();
    share(run, 0, x, 0, BATCH - 1, READS);
    share(run, 1, y, 0, BATCH - 1, FILLS);
    gpu->upload(run);
    const float *a = gpu->address(run, 0);
    long products = count_of("cublasLtMatmul");
    gpu->multiply(run,
                  &(firth_gpu_product){BATCH, 1, 1, 1, .a = {a, 1, 1, 1}, .b = {a + 3, 1, 1, 0},
                                       .d = {gpu->address(run, 1), 1, 1, 1}});
    end(run);
    assert_int_equal(count_of("cublasLtMatmul") - products, 2);
    for (int i = 0; i < BATCH; i++)
        assert_true(y[i] == 3 * x[i]);
}

/* runtime_test.py sets NVIDIA_TF32_OVERRIDE=1 in one of its runs. */
static void tf32_is_used_only_if_allowed(void **state) {
    (void)state;
    for (int allowed = 0; allowed < 2; allowed++) {
        float x[3] = {4097, 1, 0};
        firth_gpu_run *run = begin();
        share(run, 0, x, 0, 2, READS | FILLS);
        gpu->upload(run);
        float *p = gpu->address(run, 0);
        gpu->multiply(run,
                      &(firth_gpu_product){1, 1, 1, 1, .a = {p, 1, 1, 0}, .b = {p + 1, 1, 1, 0},
                                           .d = {p + 2, 1, 1, 0}, .allows_tf32 = allowed});
        end(run);
        assert_true(x[2] == (allowed ? 4096 : 4097));
    }
}

static void idle_blocks_make_room(void **state) {
    (void)state;
    gpu->unload(&code);
    setenv("EMULATED_MEMORY", "10000000", 1);
    firth_gpu_run *one = begin(), *other = begin();
    gpu->reserve(one, NULL, 3000000);
    gpu->reserve(other, NULL, 3000000);
    end(one);
    end(other);
    firth_error error;
    void *result;
    assert_int_equal(firth_gpu_allocate(code.api, 3000000, &result, &error), FIRTH_OK);
    firth_gpu_free(code.api, result);
    one = begin();
    assert_non_null(gpu->reserve(one, NULL, 9999000));
    end(one);
    unsetenv("EMULATED_MEMORY");
}

/* The caller's own use of CUDA */

static int (*retain)(void **, int), (*release)(int), (*push)(void *), (*pop)(void **);
static int (*allocate)(void **, size_t), (*deallocate)(void *), (*current_device)(int *);
static int (*open_stream)(void **, unsigned), (*close_stream)(void *);
static int (*copy_later)(void *, const void *, size_t, void *);

static void *allocate_on(int device) {
    void *context, *address;
    retain(&context, device);
    push(context);
    assert_int_equal(allocate(&address, sizeof(float)), 0);
    return address;
}

static void free_on(int device, void *address) {
    int current = -1;
    current_device(&current);
    assert_int_equal(current, device);
    deallocate(address);
    pop(&address);
    release(device);
}

static void work_follows_the_default_stream(void **state) {
    (void)state;
    float x = 5, y = 0, *on_device = allocate_on(0);
    copy_later(on_device, &x, sizeof x, NULL);
    firth_gpu_run *run = begin();
    share(run, 0, &y, 0, 0, FILLS);
    gpu->upload(run);
    advance(run, gpu->address(run, 0), on_device, 1, 1);
    end(run);
    assert_true(y == 11);
    free_on(0, on_device);
}

static void the_host_waits_before_it_uses_managed_memory(void **state) {
    (void)state;
    int (*allocate_managed)(float **, size_t, unsigned);
    find_function(&allocate_managed, "cuMemAllocManaged");
    float x = 5, *managed, *other = allocate_on(0);
    assert_int_equal(allocate_managed(&managed, sizeof x, 1), 0);
    *managed = 0;
    copy_later(managed, &x, sizeof x, NULL);
    assert_true(gpu->holds(managed) && firth_gpu_is_managed(code.api, managed));
    assert_false(firth_gpu_is_managed(code.api, other));
    firth_gpu_run *run = begin();
    gpu->require_host(run, managed, "x");
    assert_true(*managed == 5);
    share(run, 0, managed, 0, 0, READS | WRITES);
    gpu->upload(run);
    assert_ptr_equal(gpu->address(run, 0), managed);
    end(run);
    deallocate(managed);
    free_on(0, other);
}

static void a_freed_result_comes_again_once_its_readers_are_done(void **state) {
    (void)state;
    end(begin());
    firth_error error;
    float x = 5, y = 6, *read = allocate_on(0);
    void *result, *again, *stream;
    assert_int_equal(firth_gpu_allocate(code.api, sizeof x, &result, &error), FIRTH_OK);
    assert_int_equal(firth_gpu_copy(code.api, result, &x, sizeof x, &error), FIRTH_OK);
    open_stream(&stream, 1);
    copy_later(read, result, sizeof x, stream);
    long allocations = count_of("cuMemAlloc_v2"), live = count_of("live");
    firth_gpu_free(code.api, result);
    assert_int_equal(count_of("live"), live);
    assert_int_equal(firth_gpu_allocate(code.api, sizeof y, &again, &error), FIRTH_OK);
    assert_int_equal(count_of("cuMemAlloc_v2"), allocations);
    assert_int_equal(firth_gpu_copy(code.api, again, &y, sizeof y, &error), FIRTH_OK);
    close_stream(stream);
    assert_int_equal(firth_gpu_copy(code.api, &y, read, sizeof y, &error), FIRTH_OK);
    assert_true(y == 5);

    gpu->unload(&code);
    live = count_of("live");
    firth_gpu_free(code.api, again);
    assert_int_equal(count_of("live"), live - 1);
    free_on(0, read);
}

static void an_array_on_another_gpu_is_refused(void **state) {
    (void)state;
    float *elsewhere = allocate_on(1);
    firth_gpu_run *run = begin();
    share(run, 0, elsewhere, 0, 0, READS);
    assert_int_equal(gpu->end(run, 0), FIRTH_GPU_FAILED);
    assert_mentions(gpu->failure(), "on another GPU than number 0");
    free_on(1, elsewhere);
}

static void find_the_driver(void) {
    find_function(&retain, "cuDevicePrimaryCtxRetain");
    find_function(&release, "cuDevicePrimaryCtxRelease_v2");
    find_function(&push, "cuCtxPushCurrent_v2");
    find_function(&pop, "cuCtxPopCurrent_v2");
    find_function(&allocate, "cuMemAlloc_v2");
    find_function(&deallocate, "cuMemFree_v2");
    find_function(&current_device, "cuCtxGetDevice");
    find_function(&open_stream, "cuStreamCreate");
    find_function(&close_stream, "cuStreamDestroy_v2");
    find_function(&copy_later, "cuMemcpyAsync");
}

int make_second_gpu_current(void) {
    find_the_driver();
    int (*start)(unsigned);
    void *context;
    find_function(&start, "cuInit");
    return start(0) || retain(&context, 1) || push(context);
}

int test_cuda(void) {
    find_the_driver();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_repeated_call_is_one_graph),
        cmocka_unit_test(forks_and_products_are_captured_too),
        cmocka_unit_test(other_arguments_are_another_graph_and_few_are_kept),
        cmocka_unit_test(products_agree_with_plain_loops),
        cmocka_unit_test(a_batch_may_be_longer_than_a_grid),
        cmocka_unit_test(tf32_is_used_only_if_allowed),
        cmocka_unit_test(idle_blocks_make_room),
        cmocka_unit_test(work_follows_the_default_stream),
        cmocka_unit_test(the_host_waits_before_it_uses_managed_memory),
        cmocka_unit_test(a_freed_result_comes_again_once_its_readers_are_done),
        cmocka_unit_test(an_array_on_another_gpu_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
