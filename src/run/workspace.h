/* Memory that runs of a model reuse. Each run in progress has a workspace to itself, which it takes
 * from a pool and puts back, without a lock. */
#ifndef FIRTH_RUN_WORKSPACE_H
#define FIRTH_RUN_WORKSPACE_H

#include "ir/execute.h"

enum { FIRTH_POOL_SLOTS = 64, FIRTH_CACHE_LINE = 64 };

typedef struct firth_workspace {
    firth_frame frame;
    void *memory; /* aligned to a cache line */
    int64_t size;
    int64_t brief_inputs; /* the last run was brief, and had this many bytes of input; or -1 */
} firth_workspace;

typedef struct firth_workspace_pool {
    int input_count, result_count;
    struct {
        firth_workspace *_Atomic idle;
        char apart[FIRTH_CACHE_LINE - sizeof(void *)];
    } slots[FIRTH_POOL_SLOTS];
} firth_workspace_pool;

/* Its workspaces are freed with the arena. A frame has room for a size for each axis of
 * an input. */
firth_workspace_pool *firth_new_workspace_pool(firth_arena *arena, int input_count,
                                               int result_count);

firth_workspace *firth_take_workspace(firth_workspace_pool *pool); /* NULL if memory runs out */
void firth_put_back_workspace(firth_workspace_pool *pool, firth_workspace *workspace);

/* Makes its memory at least this large, losing the contents. False if there is not that much. */
bool firth_reserve_workspace(firth_workspace *workspace, int64_t size);

#endif
