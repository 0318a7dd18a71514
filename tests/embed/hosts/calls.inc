/* Calls each entry of the code that suite.py builds. */
#include "kernels.h"
#include "levels.h"
#include "looped.h"
#include "net.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 24, COUNT = 1000, TRIPS = 4, MARK = 0x5a, MARGIN = 4096 };

typedef struct results {
    float plain[ROWS][224], with[ROWS][224], beside_gradient[ROWS][224], d_rows[ROWS][18];
    float looped[COUNT], softmax[COUNT], entropy, d_x[COUNT], levels[COUNT];
} results;

static float samples[ROWS * 224];

static void make_samples(void) {
    for (int i = 0; i < ROWS * 224; i++)
        samples[i] = (float)(i * 37 % 101 - 50) / 16;
}

/* Of exactly the size that is asked for, before a margin that must stay as it is. */
typedef struct workspace {
    char *start;
    size_t bytes;
} workspace;

typedef struct workspaces {
    workspace net, gradient, looped;
} workspaces;

static workspace make_workspace(int64_t bytes) {
    workspace w = {malloc((size_t)bytes + 1 + MARGIN), (size_t)bytes};
    assert(bytes > 0 && w.start);
    memset(w.start++, MARK, w.bytes + 1 + MARGIN);
    return w;
}

static void check_margin(workspace w) {
    for (size_t i = 0; i < MARGIN; i++)
        assert(w.start[w.bytes + i] == MARK);
}

static workspaces make_workspaces(void) {
    return (workspaces){make_workspace(net_workspace(ROWS)), make_workspace(net_vjp_workspace(ROWS)),
                        make_workspace(looped_workspace(COUNT))};
}

static void call_with(workspaces w, results *r) {
    assert(net_with(w.net.start, ROWS, samples, r->with[0]) == NET_OK);
    assert(net_vjp_with(w.gradient.start, ROWS, samples, r->beside_gradient[0], samples,
                        r->d_rows[0]) == NET_VJP_OK);
    assert(looped_with(w.looped.start, COUNT, samples, &(int64_t){TRIPS}, r->looped, r->softmax) ==
           LOOPED_OK);
    check_margin(w.net), check_margin(w.gradient), check_margin(w.looped);
}

static void call_plain(results *r) {
    assert(net(ROWS, samples, r->plain[0]) == NET_OK);
    r->entropy = entropy(COUNT, samples);
    entropy_vjp(COUNT, samples, 1, r->d_x);
    assert(entropy_vjp_status() == ENTROPY_VJP_OK);
    assert(levels(COUNT, samples, r->levels) == LEVELS_OK);
}

static void call_all(workspaces w, results *r) {
    memset(r, 0xff, sizeof *r);
    call_with(w, r);
    call_plain(r);
}
