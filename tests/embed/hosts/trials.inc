/* Runs the trial that its argument names. Each must get the bits of a first, ordinary call. */
#define _GNU_SOURCE
#include "calls.inc"

#include <dirent.h>
#include <fenv.h>
#include <omp.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static results first;

static void call_and_compare(workspaces w, results *r) {
    call_all(w, r);
    assert(memcmp(r, &first, sizeof first) == 0);
}

static void *call_often(void *unused) {
    workspaces w = make_workspaces();
    results *r = malloc(sizeof *r);
    for (int i = 0; i < 10; i++)
        call_and_compare(w, r);
    return unused;
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* glibc lets a program stand in for its allocator, for OpenMP's calls too. */
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);
static _Atomic int allocations;

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
    allocations++;
    return __libc_realloc(old, size);
}

void *memalign(size_t alignment, size_t size) {
    allocations++;
    return __libc_memalign(alignment, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return memalign(alignment, size);
}

static void count_allocations(workspaces w) {
    static results r;
    call_all(w, &r);
    int before = allocations;
    assert(before > 0);
    for (int i = 0; i < 3; i++)
        call_and_compare(w, &r);
    assert(allocations == before);
}

static void no_allocation(workspaces w) {
    count_allocations(w);
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
#pragma omp single
        count_allocations(w);
    }
}

static void eight_threads_with_small_stacks(workspaces w) {
    pthread_t threads[8];
    pthread_attr_t small;
    assert(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 128 << 10));
    for (int i = 0; i < 8; i++)
        assert(!pthread_create(&threads[i], &small, call_often, &w));
    for (int i = 0; i < 8; i++)
        assert(!pthread_join(threads[i], NULL));
}

static void in_a_parallel_region(workspaces w) {
#pragma omp parallel num_threads(8)
    call_often(&w);
}

static void other_thread_counts(workspaces w) {
    static results r;
    workspaces from_inside;
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        omp_set_num_threads(1);
        from_inside = make_workspaces();
    }
    for (int threads = 1; threads < 20; threads += 6) {
        omp_set_num_threads(threads);
        call_and_compare(w, &r);
        call_and_compare(from_inside, &r);
        assert(net_workspace(ROWS) == (int64_t)w.net.bytes);
    }
}

static void after_fork(workspaces w) {
    int status;
    pid_t child = fork();
    if (!child) {
        alarm(60);
        call_often(&w);
        _exit(0);
    }
    assert(waitpid(child, &status, 0) == child && status == 0);
    call_often(&w);
}

/* The workers keep the traps that they had. */
static void with_traps(workspaces w) {
    const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
#pragma omp parallel
    feenableexcept(traps);
    const int enabled = fegetexcept(); /* some processors have none */
    call_often(&w);
#pragma omp parallel
    assert(fegetexcept() == enabled && !fetestexcept(traps));
}

static void refusals(workspaces w) {
    static results r, untouched;
    float *y = r.with[0];
    net_context context = {.workspace = w.net.start, .workspace_bytes = (int64_t)w.net.bytes};
    memset(w.net.start, MARK, w.net.bytes);
    assert(net(-1, samples, y) == NET_BAD_INPUT && net_workspace(-1) == -1);
    assert(net(INT64_MAX, samples, y) == NET_NO_MEMORY && net_workspace(INT64_MAX) == -1);
    assert(net(ROWS, NULL, y) == NET_BAD_INPUT && net(ROWS, samples, NULL) == NET_BAD_INPUT);
    assert(net(0, NULL, NULL) == NET_OK);
    assert(net(ROWS, y + ROWS * 224 - 1, y) == NET_OVERLAP);
    assert(net_with(NULL, ROWS, samples, y) == NET_BAD_INPUT);
    assert(net_in(NULL, ROWS, samples, y) == NET_BAD_INPUT);
    assert(net_vjp(ROWS, samples, y, samples, NULL) == NET_VJP_BAD_INPUT);
    assert(net_vjp_in(&context, ROWS, samples, y, samples, r.d_rows[0]) == NET_VJP_SHORT_WORKSPACE);
    context.threads = -1;
    assert(net_in(&context, ROWS, samples, y) == NET_BAD_INPUT);
    for (context.threads = 0; context.threads < 3; context.threads++) {
        context.workspace_bytes = net_workspace_for(context.threads, ROWS) - 1;
        assert(net_in(&context, ROWS, samples, y) == NET_SHORT_WORKSPACE);
    }
    assert(strstr(net_message(NET_SHORT_WORKSPACE), "too small"));
    for (size_t i = 0; i < w.net.bytes; i++)
        assert(w.net.start[i] == MARK);
    assert(memcmp(&r, &untouched, sizeof r) == 0);

    context.threads = 1;
    context.workspace_bytes = net_workspace_for(1, ROWS);
    assert(net_in(&context, ROWS, samples, y) == NET_OK);
    assert(memcmp(y, first.with, sizeof first.with) == 0);
}

static void stopping(workspaces w) {
    static results r;
    looped_context context = {w.looped.start, (int64_t)w.looped.bytes, .stop = &(int){1}};
    assert(looped_in(&context, COUNT, samples, &(int64_t){INT64_MAX}, r.looped, r.softmax) ==
           LOOPED_CANCELLED);
}

#define TRIAL(name) {#name, name}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(workspaces);
    } trials[] = {
        TRIAL(no_allocation), TRIAL(eight_threads_with_small_stacks),
        TRIAL(in_a_parallel_region), TRIAL(other_thread_counts),
        TRIAL(after_fork), TRIAL(with_traps),
        TRIAL(refusals), TRIAL(stopping),
    };
    make_samples();
    workspaces w = make_workspaces();
    call_all(w, &first);
    assert(count == 2 && count_threads() > 1);
    for (size_t i = 0; i < sizeof trials / sizeof *trials; i++)
        if (strcmp(words[1], trials[i].name) == 0) return trials[i].run(w), 0;
    return 2;
}
