/* A host of the first release. Every later one must build it and run it as it is.
 * net.onnx gives y = x W for W = [[1, 2], [3, 4]], and doubled.onnx has twice that W. */
#include "kernels.h"
#include "net.h"
#include "top.h"

#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(NET_OK == 0 && NET_NO_MEMORY == 1 && NET_WRONG_PROCESSOR == 2 && NET_FAULT == 3, "");
_Static_assert(NET_BAD_INPUT == -1 && NET_OVERLAP == -3 && NET_SHORT_WORKSPACE == -4, "");
_Static_assert(NET_NO_WEIGHTS == -5 && NET_WRONG_WEIGHTS == -6 && NET_DAMAGED_WEIGHTS == -7, "");
_Static_assert(NET_UNREADABLE_WEIGHTS == -8 && NET_CANCELLED == -9 && NET_GPU_FAILED == -10, "");
_Static_assert(TOP_LEFT_OVER == -11 && TOP_MID_ROUND == -12 && TOP_DEADLOCK == -13, "");
_Static_assert(TOP_BAD_INPUT == -1 && TOP_NO_MEMORY == 1 && TOP_FAULT == 3, "");
_Static_assert(LOSS_VJP_BAD_INPUT == -1 && LOSS_VJP_NO_WEIGHTS == -5 && LOSS_VJP_FAULT == 3, "");
_Static_assert(sizeof(void *) != 8 || sizeof(net_context) == 96, "");
_Static_assert(sizeof(void *) != 8 || offsetof(net_context, stop) == 56, "");

static const float x[2][2] = {{1, 0}, {1, 1}};

static void *allocate(void *data, size_t size, size_t alignment) {
    return (void)data, aligned_alloc(alignment, size);
}

static void release(void *data, void *memory) {
    (void)data, free(memory);
}

static void call_a_model(void) {
    float y[2][2], d_y[2][2] = {{1, 0}, {0, 1}}, d_x[2][2];
    assert(net(2, x[0], y[0]) == NET_OK && y[1][0] == 4 && y[1][1] == 6);
    assert(net_extent(0, 0, 7) == 7 && net_extent(0, 1, 7) == 2 && net_extent(1, 0, 7) == -1);
    assert(net(-1, x[0], y[0]) == NET_BAD_INPUT && *net_message(NET_BAD_INPUT));
    assert(net(2, y[0], y[0]) == NET_OVERLAP);

    void *workspace = malloc((size_t)net_workspace(2));
    assert(net_with(workspace, 2, x[0], y[0]) == NET_OK && y[0][1] == 2);
    free(workspace);

    volatile int stop = 0;
    net_context context = {.workspace_bytes = net_vjp_workspace_for(1, 2), .threads = 1,
                           .allocate = allocate, .release = release, .data = NULL, .stop = &stop};
    context.workspace = malloc((size_t)context.workspace_bytes);
    assert(net_vjp_in(&context, 2, x[0], y[0], d_y[0], d_x[0]) == NET_VJP_OK);
    assert(d_x[0][0] == 1 && d_x[0][1] == 3 && d_x[1][0] == 2 && d_x[1][1] == 4);
    context.workspace_bytes = net_workspace_for(1, 2) - 1;
    assert(net_in(&context, 2, x[0], y[0]) == NET_SHORT_WORKSPACE);
    free(context.workspace);
}

static float last_result(void) {
    float y[2][2];
    assert(net(2, x[0], y[0]) == NET_OK);
    return y[1][1];
}

static void replace_weights(void) {
    assert(net_load_weights("absent.weights") == NET_UNREADABLE_WEIGHTS);
    assert(net_load_weights("doubled.weights") == NET_OK && last_result() == 12);
    assert(net_use_weights(NULL) == NET_OK && last_result() == 6);

    int64_t file[512], room = net_weights_bytes();
    FILE *stream = fopen("doubled.weights", "rb");
    int64_t bytes = (int64_t)fread(file, 1, sizeof file, stream);
    void *block = malloc((size_t)room);
    assert(net_prepare_weights(file, bytes - 1, block, room) == NET_DAMAGED_WEIGHTS);
    assert(net_prepare_weights(file, bytes, block, room) == NET_OK);
    assert(net_use_weights(block) == NET_OK && last_result() == 12);
    assert(net_use_weights(NULL) == NET_OK);
    free(block);
    fclose(stream);
}

static void call_a_gradient(void) {
    double u[] = {1, 2, 3}, d_u[3], d_k;
    assert(loss(3, 2, u) == 28);
    assert(loss_vjp(3, 2, u, 1, d_u, &d_k) == 28 && loss_vjp_status() == LOSS_VJP_OK);
    assert(d_u[2] == 12 && d_k == 14);
    assert(isnan(loss_vjp(3, -1, u, 1, d_u, &d_k)) && loss_vjp_status() >= LOSS_VJP_FAULT);
    assert(isnan(loss_vjp(3, 2, u, 1, u, &d_k)) && loss_vjp_status() == LOSS_VJP_OVERLAP);
    assert(strstr(loss_vjp_message(loss_vjp_status()), "d_u"));
    assert(isnan(loss_vjp(3, 2, u, 1, NULL, &d_k)) && loss_vjp_status() == LOSS_VJP_BAD_INPUT);
}

static void run_a_network(void) {
    const float tokens[2 * TOP_INPUT0_TOKENS * TOP_INPUT0_ELEMENTS] = {3, 4}, seeds[] = {1, 1};
    float y[2 * TOP_RESULT0_TOKENS * TOP_RESULT0_ELEMENTS + TOP_RESULT0_EXTRA], d_x[2];
    assert(top(2, tokens, y) == TOP_OK && y[1] == 16);
    assert(top(-1, tokens, y) == TOP_BAD_INPUT && *top_message(TOP_BAD_INPUT));
    assert(top_vjp(2, tokens, y, seeds, d_x) == TOP_VJP_OK && d_x[1] == 8);
    assert(!*top_vjp_message(TOP_VJP_OK));

    top_flow *flow;
    int64_t count;
    assert(top_open_flow(&flow) == TOP_OK && top_awaited_input(flow) == 0);
    assert(top_push_tokens(flow, 0, tokens + 1, 1) == TOP_OK && top_end_input(flow, 0) == TOP_OK);
    assert(top_pull_tokens(flow, 0, y, 2, &count) == TOP_OK && count == 1 && y[0] == 16);
    assert(top_is_result_over(flow, 0) && !*top_flow_message(flow));
    top_close_flow(flow);
}

int main(void) {
    call_a_model();
    replace_weights();
    call_a_gradient();
    run_a_network();
    puts("done");
}
