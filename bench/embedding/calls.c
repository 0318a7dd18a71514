/* Prints the nanoseconds that a call of y = x + x on four floats takes: through the library, and
 * then as the two entries of a built model. Its arguments are the model and the library built from
 * it. */
#include "firth.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { LENGTH = 4, CALLS = 100000, BURSTS = 15, WORKSPACE_BYTES = 4096 };

static float x[LENGTH] = {1, 2, 3, 4}, y[LENGTH];
static firth_module *module;
static int (*plain)(const float *, float *);
static int (*with)(void *, const float *, float *);

static int call_library(void) {
    static firth_data input = {FIRTH_FLOAT32, 1, {LENGTH}, .elements = x},
                      result = {FIRTH_FLOAT32, 1, {LENGTH}, .elements = y};
    return (int)firth_run(module, &input, &result, NULL);
}

static int call_plain(void) {
    return plain(x, y);
}

static int call_with(void) {
    static char workspace[WORKSPACE_BYTES];
    return with(workspace, x, y);
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static bool print_least_time(int (*call)(void)) {
    memset(y, 0, sizeof y);
    double least = 0;
    int status = 0;
    for (int burst = 0; burst < BURSTS; burst++) {
        double start = nanoseconds();
        for (int i = 0; i < CALLS; i++)
            status |= call();
        double each = (nanoseconds() - start) / CALLS;
        if (!burst || each < least) least = each;
    }
    printf("%.1f\n", least);
    return !status && y[LENGTH - 1] == 2 * x[LENGTH - 1];
}

int main(int count, const char *const *words) {
    void *library = count == 3 ? dlopen(words[2], RTLD_NOW) : NULL;
    firth_config config = {.sources = words + 1, .source_count = 1};
    if (!library || firth_open_module(&config, &module, NULL) != FIRTH_OK) return 1;
    *(void **)&plain = dlsym(library, "trivial");
    *(void **)&with = dlsym(library, "trivial_with");
    bool is_right = print_least_time(call_library) && print_least_time(call_plain) &&
                    print_least_time(call_with);
    firth_close_module(module);
    return !is_right;
}
