/* A program for a Cortex-M4. It has no start-up code, and leaves by Linux's system calls, so that
 * QEMU can run it without a board. */
#include "conv.h"
#include "kernels.h"
#include "levels.h"
#include "net.h"

enum { SYSTEM_EXIT = 1, SYSTEM_WRITE = 4, COUNT = 100 };

__attribute__((naked)) static void system_call(__attribute__((unused)) int first,
                                               __attribute__((unused)) const void *second,
                                               __attribute__((unused)) int third,
                                               __attribute__((unused)) int number) {
    __asm__("push {r7, lr}\n mov r7, r3\n svc 0\n pop {r7, pc}");
}

static float samples[200];
static struct {
    float one[3], four[4][3], conv[4], entropy, d_x[COUNT], levels[COUNT];
} r;

static int run(void) {
    static char workspace[2048];
    for (int i = 0; i < 200; i++)
        samples[i] = (float)(i * 37 % 101 - 50) / 16;
    if (net(1, samples, r.one) != NET_OK) return 1;
    if (net(4, samples, r.four[0]) != NET_NO_MEMORY) return 2;
    net_context context = {.workspace = workspace, .workspace_bytes = sizeof workspace};
    if (net_in(&context, 4, samples, r.four[0]) != NET_OK) return 3;
    if (net_in(&context, (int64_t)1 << 32, samples, r.four[0]) != NET_SHORT_WORKSPACE) return 4;
    if (conv(samples, r.conv) != CONV_OK) return 5;
    r.entropy = entropy(COUNT, samples);
    entropy_vjp(COUNT, samples, 1, r.d_x);
    if (entropy_vjp_status() != ENTROPY_VJP_OK) return 6;
    return levels(COUNT, samples, r.levels) == LEVELS_OK ? 0 : 7;
}

void _start(void) {
    int status = run();
    system_call(1, &r, sizeof r, SYSTEM_WRITE);
    system_call(status, 0, 0, SYSTEM_EXIT);
}
