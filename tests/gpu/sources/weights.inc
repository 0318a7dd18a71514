/* Prints a row of net's result under each way of giving it weights. */
#include "net.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void show(const void *block) {
    const float x[] = {1, 2, 3, 4};
    float y[4];
    net_context context = {.workspace_bytes = net_workspace(1), .weights = block};
    context.workspace = malloc((size_t)context.workspace_bytes);
    int status = net_in(&context, 1, x, y);
    if (status)
        printf("%d %s\n", status == NET_GPU_FAILED, net_message(status));
    else
        printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
    free(context.workspace);
}

static void prepare(const char *path, void *block) {
    static long long contents[512];
    FILE *file = fopen(path, "rb");
    if (!file) abort();
    size_t size = fread(contents, 1, sizeof contents, file);
    if (fclose(file) || net_prepare_weights(contents, (int64_t)size, block, net_weights_bytes()))
        abort();
}

int main(void) {
    size_t size = (size_t)net_weights_bytes();
    void *block = malloc(size), *other = malloc(size);
    show(NULL);
    prepare("1.weights", block);
    show(block);
    prepare("2.weights", other);
    show(memcpy(block, other, size));
    if (net_use_weights(block)) abort();
    show(NULL);
    prepare("1.weights", block);
    show(NULL);
    if (net_load_weights("2.weights")) abort();
    show(NULL);
    if (net_use_weights(NULL)) abort();
    show(NULL);
    free(block);
    free(other);
}
