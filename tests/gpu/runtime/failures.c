/* Each failure has its sentence, leaks nothing, and leaves the device of use. */
#include "harness.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_cuda(void) {
    return code.api == FIRTH_GPU_CUDA;
}

/* Loading is slow on PoCL, so there the code stays, and a failed run takes the idle one with it. */
static void start_afresh(void) {
    if (is_cuda()) {
        gpu->unload(&code);
        return;
    }
    firth_gpu_run *run = begin();
    gpu->reserve(run, NULL, -1);
    gpu->end(run, 0);
}

static void any_call_may_fail(void **state) {
    (void)state;
    gpu->unload(&code);
    assert_int_equal(do_some_of_everything(), 0);
    start_afresh();
    long live = count_of("live");
    int failures = 0;
    for (int nth = 1;; nth++) {
        fail_call("", nth, is_cuda() ? 719 : -30);
        for (int call = 0; call < 3; call++) {
            if (do_some_of_everything() == 0) continue;
            failures++;
            assert_mentions(gpu->failure(), "could not");
        }
        bool is_past_the_last = is_fault_pending();
        fail_call("", 0, 0);
        assert_int_equal(do_some_of_everything(), 0);
        start_afresh();
        assert_int_equal(count_of("live"), live);
        if (is_past_the_last) break;
    }
    assert_true(failures > 50);
}

static firth_status verdict_after(const char *call, int status, firth_error *error) {
    start_afresh();
    fail_call(call, 1, status);
    firth_gpu_watch();
    assert_int_equal(do_some_of_everything(), FIRTH_GPU_FAILED);
    assert_int_equal(do_some_of_everything(), 0);
    return firth_gpu_verdict(error);
}

static void a_failed_launch_names_its_kernel(void **state) {
    (void)state;
    firth_error error;
    firth_status status = is_cuda() ? verdict_after("cuLaunchKernel", 701, &error)
                                    : verdict_after("clEnqueueNDRangeKernel", -5, &error);
    assert_int_equal(status, FIRTH_SYSTEM_ERROR);
    assert_mentions(error.message, "could not launch advance");
    assert_mentions(error.message, is_cuda() ? "LAUNCH_OUT_OF_RESOURCES" : "out of resources");
}

static void too_much_is_out_of_memory(void **state) {
    (void)state;
    firth_error error;
    void *address;
    assert_int_equal(firth_gpu_allocate(code.api, 1LL << 50, &address, &error), FIRTH_NO_MEMORY);
    assert_mentions(error.message, "no room for 1125899906842624 bytes");
    firth_gpu_watch();
    firth_gpu_run *run = begin();
    assert_null(gpu->reserve(run, NULL, INT64_MAX));
    assert_true(gpu->has_failed(run));
    assert_null(gpu->reserve(run, NULL, 1));
    assert_int_equal(gpu->end(run, 0), FIRTH_GPU_FAILED);
    gpu->fall_back("a.c:3");
    assert_int_equal(firth_gpu_verdict(&error), FIRTH_NO_MEMORY);
    assert_mentions(error.message, "a.c:3: error: out of device memory");
    assert_int_equal(do_some_of_everything(), 0);
}

static void *fall_back(void *place) {
    gpu->fall_back(place);
    return NULL;
}

static void no_thread_falls_back_in_silence(void **state) {
    (void)state;
    firth_error error;
    pthread_t thread;
    firth_gpu_watch();
    assert_int_equal(pthread_create(&thread, NULL, fall_back, "b.c:7"), 0);
    pthread_join(thread, NULL);
    assert_int_equal(firth_gpu_verdict(&error), FIRTH_UNSUPPORTED);
    assert_mentions(error.message, "b.c:7: error: these loops cannot run on the GPU");
    firth_gpu_watch();
    assert_int_equal(firth_gpu_verdict(&error), FIRTH_OK);
}

static void a_forked_child_is_refused(void **state) {
    (void)state;
    end(begin());
    pid_t child = fork();
    if (!child) {
        bool is_refused = do_some_of_everything() && strstr(gpu->failure(), "after fork()");
        gpu->unload(&code);
        _exit(!is_refused);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void loading_leaves_the_handlers_of_signals(void **state) {
    (void)state;
    gpu->unload(&code);
    assert_int_equal(do_some_of_everything(), 0);
    static const int signals[] = {SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    for (int i = 0; i < 4; i++) {
        struct sigaction action;
        sigaction(signals[i], NULL, &action);
        assert_true(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
}

int test_failures(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_call_may_fail),
        cmocka_unit_test(a_failed_launch_names_its_kernel),
        cmocka_unit_test(too_much_is_out_of_memory),
        cmocka_unit_test(no_thread_falls_back_in_silence),
        cmocka_unit_test(a_forked_child_is_refused),
        cmocka_unit_test(loading_leaves_the_handlers_of_signals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
