/* Calls a softmax, each of whose threads has a row of the workspace. */
#include "rows.h"

#include <assert.h>
#include <omp.h>
#include <stddef.h>

enum { ROWS = 256, COLUMNS = 999 };

static float x[ROWS * COLUMNS], y[ROWS * COLUMNS];
static char workspace[1 << 22];

int main(void) {
    int64_t bytes = 0;
    x[1] = 1;
#pragma omp parallel num_threads(2)
#pragma omp single
    bytes = net_workspace();
    assert(bytes >= net_workspace_for(3) && bytes > net_workspace_for(2));
    omp_set_num_threads(omp_get_num_procs() + 4);
    assert(net_workspace() == bytes && net_with(workspace, x, y) == NET_OK);
    assert(y[ROWS * COLUMNS - 1] == 1.0f / COLUMNS);
    for (size_t i = (size_t)bytes; i < sizeof workspace; i++)
        assert(!workspace[i]);
}
