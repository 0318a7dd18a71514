/* Grids and streams. */
#include "harness.h"

#include "base/random.h"

#include <string.h>

static void a_grid_visits_each_place_once(void **state) {
    (void)state;
    static const int shapes[][3] = {{1000, 1, 1}, {33, 17, 2}, {1, 700, 1}, {2, 2, 100}};
    for (int i = 0; i < 4; i++) {
        short width = (short)shapes[i][0];
        int height = shapes[i][1];
        char depth = (char)shapes[i][2];
        float visits[1200] = {0};
        firth_gpu_run *run = begin();
        share(run, 0, visits, 0, width * height * depth - 1, READS | FILLS);
        gpu->upload(run);
        void *to = gpu->address(run, 0);
        gpu->launch(run, VISIT, width, height, depth,
                    (const void *[]){&to, &width, &height, &depth, &(double){1.5}});
        end(run);
        for (int j = 0; j < width * height * depth; j++)
            assert_true(visits[j] == 1.5);
    }
}

static void a_block_has_the_threads_that_it_needs(void **state) {
    (void)state;
    float x[5 * 128], sums[5];
    count_up(x, 5 * 128);
    firth_gpu_run *run = begin();
    void *from = gpu->reserve(run, NULL, sizeof x), *to = gpu->reserve(run, NULL, sizeof sums);
    gpu->copy(run, from, x, sizeof x);
    memset(x, 0, sizeof x);
    gpu->launch(run, SUM_ROWS, 5, 1, 1, (const void *[]){&to, &from, &(long){5}});
    gpu->copy(run, sums, to, sizeof sums);
    for (int i = 0; i < 5; i++)
        assert_true(sums[i] == (float)(128 * 128 * i + 127 * 64));
    end(run);
}

/* Random plans, in which each task makes one value from one that an earlier task made. */

enum { MOST_VALUES = 1000 };

typedef struct plan {
    firth_gpu_run *run;
    uint64_t seed;
    float *on_device, expected[MOST_VALUES];
    int count;
} plan;

static int below(plan *p, int limit) {
    return (int)(firth_next_uniform(&p->seed) * limit);
}

static int make_value(plan *p, int from) {
    int made = p->count++;
    p->expected[made] = (float)made;
    advance(p->run, p->on_device + made, p->on_device + from, 1,
            (float)made - 2 * p->expected[from]);
    if (below(p, 300) == 0) {
        float fetched = 0;
        gpu->copy(p->run, &fetched, p->on_device + made, sizeof fetched);
        assert_true(fetched == p->expected[made]);
    }
    return made;
}

static int make_in_a_fork(plan *p, int from, int depth) {
    int streams = 2 + below(p, 15), made[8];
    gpu->fork(p->run, streams);
    for (int task = 0; task < 8; task++) {
        gpu->choose(p->run, below(p, streams));
        int awaited = below(p, task + 1) - 1;
        if (awaited >= 0) gpu->await(p->run, awaited);
        int source = awaited >= 0 ? made[awaited] : from;
        bool forks = depth > 0 && below(p, 3) == 0 && p->count < MOST_VALUES - 100;
        made[task] = forks ? make_in_a_fork(p, source, depth - 1) : make_value(p, source);
        gpu->signal(p->run, task);
    }
    gpu->join(p->run);
    return make_value(p, made[below(p, 8)]);
}

/* Each runs three times: step by step, captured, and replayed. */
static void streams_wait_for_what_they_read(void **state) {
    (void)state;
    for (int trial = 0; trial < 9; trial++) {
        static float values[MOST_VALUES];
        for (int i = 0; i < MOST_VALUES; i++)
            values[i] = i ? -1 : 0;
        plan p = {.run = begin(), .seed = (uint64_t)trial / 3 << 32, .count = 1};
        share(p.run, 0, values, 0, MOST_VALUES - 1, READS | FILLS);
        gpu->upload(p.run);
        p.on_device = gpu->address(p.run, 0);
        int last = 0;
        while (p.count < (trial < 3 ? 270 : 20))
            last = make_in_a_fork(&p, last, 4);
        end(p.run);
        assert_memory_equal(values, p.expected, (size_t)p.count * sizeof *values);
    }
}

static void a_run_may_end_inside_a_fork(void **state) {
    (void)state;
    firth_gpu_run *run = begin();
    float x = 1, *on_device = gpu->reserve(run, NULL, sizeof x);
    gpu->copy(run, on_device, &x, sizeof x);
    gpu->fork(run, 3);
    gpu->choose(run, 2);
    advance(run, on_device, on_device, 1, 0);
    assert_int_equal(gpu->end(run, 1), 1);
    assert_int_equal(do_some_of_everything(), 0);
}

int test_grids(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_grid_visits_each_place_once),
        cmocka_unit_test(a_block_has_the_threads_that_it_needs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int test_streams(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(streams_wait_for_what_they_read),
        cmocka_unit_test(a_run_may_end_inside_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
