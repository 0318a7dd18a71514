/* runtime cuda|opencl IMAGE STAND_IN GROUP... The group "open" prints the device's name, or why the
 * kernels could not be loaded. */
#define _GNU_SOURCE
#include "harness.h"

#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const firth_gpu_kernel kernels[] = {
    [ADVANCE] = {"advance", "pp8844", 0, NULL},
    [VISIT] = {"visit", "p2418", 0, NULL},
    [SUM_ROWS] = {"sum_rows", "pp8", 128, NULL},
};

const firth_gpu_calls *gpu;
firth_gpu_code code = {.kernels = kernels, .kernel_count = 3, .has_doubles = 1};
void *stand_in;
void (*fail_call)(const char *name, int nth, int status);
int (*is_fault_pending)(void);
long (*count_of)(const char *name);

void find_function(void *function, const char *name) {
    void *found = dlsym(stand_in, name);
    assert_non_null(found);
    memcpy(function, &found, sizeof found);
}

void assert_mentions(const char *text, const char *phrase) {
    if (!strstr(text, phrase)) fail_msg("'%s' does not say '%s'", text, phrase);
}

void count_up(float *values, long count) {
    for (long i = 0; i < count; i++)
        values[i] = (float)i;
}

firth_gpu_run *begin(void) {
    firth_gpu_run *run = gpu->begin(&code);
    if (!run) fail_msg("%s", gpu->failure());
    return run;
}

void end(firth_gpu_run *run) {
    if (gpu->end(run, 0)) fail_msg("%s", gpu->failure());
}

void share(firth_gpu_run *run, int number, const float *array, long first, long last, int use) {
    gpu->share(run, number, array, 4 * first, 4 * (last + 1), 4, use);
}

void advance_some(firth_gpu_run *run, void *to, const void *from, long first, long count,
                  int stride, float by) {
    gpu->launch(run, ADVANCE, count, 1, 1,
                (const void *[]){&to, &from, &first, &count, &stride, &by});
}

void advance(firth_gpu_run *run, void *to, const void *from, long count, float by) {
    advance_some(run, to, from, 0, count, 1, by);
}

int do_some_of_everything(void) {
    static const float weights[16] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    float x[16], y[16], dot = 0;
    count_up(x, 16);
    firth_gpu_run *run = gpu->begin(&code);
    void *w = gpu->weights(run, weights, sizeof weights), *t = gpu->reserve(run, NULL, sizeof x);
    share(run, 0, x, 0, 15, READS | WRITES);
    share(run, 1, y, 0, 15, FILLS);
    gpu->upload(run);
    gpu->fork(run, 2);
    advance(run, gpu->address(run, 0), gpu->address(run, 0), 16, 1);
    gpu->choose(run, 1);
    advance(run, gpu->address(run, 1), w, 16, 3);
    gpu->join(run);
    if (code.api == FIRTH_GPU_CUDA) {
        gpu->multiply(run, &(firth_gpu_product){1, 1, 1, 16, .a = {gpu->address(run, 0), 16, 1, 0},
                                                .b = {w, 1, 1, 0}, .d = {t, 1, 1, 0}, .bias = w});
        gpu->copy(run, &dot, t, sizeof dot);
    }
    int status = gpu->end(run, 0);
    if (status) return status;
    for (int i = 0; i < 16; i++)
        assert_true(x[i] == (float)(2 * i + 1) && y[i] == 5);
    assert_true(code.api != FIRTH_GPU_CUDA || dot == 257);
    return 0;
}

static int open_device(void) {
    firth_error error;
    firth_gpu_facts facts;
    firth_gpu_watch();
    gpu->end(gpu->begin(&code), 0);
    firth_status status = firth_gpu_verdict(&error);
    if (!status) status = firth_gpu_find(code.api, &facts, &error);
    puts(status ? error.message : facts.name);
    return status != FIRTH_OK;
}

static void *call_with_traps(void *status) {
    feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
    float x = 3e38F;
    firth_gpu_run *run = gpu->begin(&code);
    share(run, 0, &x, 0, 0, READS | FILLS);
    gpu->upload(run);
    advance(run, gpu->address(run, 0), gpu->address(run, 0), 1, 0);
    *(int *)status = gpu->end(run, 0) || !isinf(x);
    return NULL;
}

/* The first call comes from a thread with a small stack and floating-point traps. */
static int call_delicately(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    int status = 1;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 << 10);
    if (pthread_create(&thread, &attributes, call_with_traps, &status) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return status;
}

static void read_image(const char *path) {
    static char image[1 << 20];
    FILE *file = fopen(path, "rb");
    if (!file) return;
    code.image = image;
    code.image_bytes = (long long)fread(image, 1, sizeof image, file);
    fclose(file);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        int (*run)(void);
    } groups[] = {
        {"open", open_device},         {"sharing", test_sharing},
        {"grids", test_grids},         {"streams", test_streams},
        {"memory", test_memory},       {"failures", test_failures},
        {"cuda", test_cuda},           {"second_gpu", make_second_gpu_current},
        {"delicate", call_delicately},
    };
    if (count < 4) return 2;
    gpu = firth_gpu_runtime();
    code.api = strcmp(words[1], "cuda") == 0 ? FIRTH_GPU_CUDA : FIRTH_GPU_OPENCL;
    read_image(words[2]);
    if (*words[3]) {
        stand_in = dlopen(words[3], RTLD_NOW | RTLD_GLOBAL);
        find_function(&fail_call, "emulated_fail");
        find_function(&is_fault_pending, "emulated_is_fault_pending");
        find_function(&count_of, "emulated_count");
    }
    int passed = 0;
    for (int i = 4; i < count; i++)
        for (size_t j = 0; j < sizeof groups / sizeof *groups; j++)
            if (strcmp(words[i], groups[j].name) == 0) passed += groups[j].run() == 0;
    gpu->unload(&code);
    return passed != count - 4;
}
