/* Makes the calls that calls.py writes to its input, and writes back what they leave in memory.
 * Each buffer has a heap block of exactly its size, so that a sanitizer sees any stray access.
 * An argument of "up" or "down" sets the rounding mode. */
#include <fenv.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_ARRAYS = 256, MAX_BYTES = 1 << 24 };

/* Written for each batch of cases. */
double call_case(int64_t number, const int64_t *sizes, void **arrays);

typedef struct request {
    int64_t function, sizes[4], buffer_count, array_count;
} request;

static void receive(void *data, int64_t bytes) {
    if (!data || fread(data, 1, (size_t)bytes, stdin) != (size_t)bytes) abort();
}

static void serve(const request *call, int rounding) {
    int64_t bytes[MAX_ARRAYS], places[MAX_ARRAYS][2];
    char *buffers[MAX_ARRAYS];
    void *arrays[MAX_ARRAYS];
    if (call->buffer_count > MAX_ARRAYS || call->array_count > MAX_ARRAYS) abort();
    receive(bytes, call->buffer_count * (int64_t)sizeof bytes[0]);
    receive(places, call->array_count * (int64_t)sizeof places[0]);
    for (int k = 0; k < call->buffer_count; k++) {
        size_t size = (size_t)bytes[k];
        if (size > MAX_BYTES) abort();
        buffers[k] = malloc(size);
        receive(buffers[k], bytes[k]);
    }
    for (int k = 0; k < call->array_count; k++)
        arrays[k] = buffers[places[k][0]] + places[k][1];

    (void)fesetround(rounding);
    (void)feclearexcept(FE_ALL_EXCEPT);
    double returned = call_case(call->function, call->sizes, arrays);
    int64_t flags[] = {fetestexcept(FE_INEXACT), fetestexcept(FE_OVERFLOW | FE_UNDERFLOW)};

    for (int k = 0; k < call->buffer_count; k++) {
        fwrite(buffers[k], 1, (size_t)bytes[k], stdout);
        free(buffers[k]);
    }
    fwrite(&returned, sizeof returned, 1, stdout);
    fwrite(flags, sizeof flags, 1, stdout);
}

int main(int argc, char **argv) {
    int rounding = argc < 2 ? FE_TONEAREST : strcmp(argv[1], "up") == 0 ? FE_UPWARD : FE_DOWNWARD;
    request call;
    while (!feof(stdin) && !ferror(stdin) && fread(&call, sizeof call, 1, stdin) == 1)
        serve(&call, rounding);
    return fflush(stdout) != 0;
}
