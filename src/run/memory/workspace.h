/* Memory that runs of a module reuse. Each run in progress has a workspace to itself, which it
 * takes from a pool and puts back, without a lock. */
#ifndef FIRTH_RUN_MEMORY_WORKSPACE_H
#define FIRTH_RUN_MEMORY_WORKSPACE_H

#include "ir/execute.h"
#include "run/memory/allocator.h"
#include "run/memory/heap.h"

enum { FIRTH_POOL_SLOTS = 64 };

/* What a derivative keeps for one of the module's inputs. */
typedef struct firth_seed_room {
    firth_reserve kept;  /* for a seed that is filled in or copied */
    void *made;          /* for one that becomes a result, until it is handed over */
    firth_target device; /* of that */
} firth_seed_room;

typedef struct firth_workspace {
    firth_call_frame frame;
    firth_reserve arena;
    firth_data *inputs; /* the module's, as a derivative's program gets them */
    firth_seed_room *seeds;
    int64_t brief_inputs; /* the last run was brief, and had this many bytes of input; or -1 */
    firth_heap heap;
} firth_workspace;

typedef struct firth_workspace_pool {
    const firth_allocator *allocator;
    int input_count, result_count;
    struct {
        firth_workspace *_Atomic idle;
        char apart[FIRTH_CACHE_LINE - sizeof(void *)];
    } slots[FIRTH_POOL_SLOTS];
} firth_workspace_pool;

/* Its workspaces are freed with the arena. A frame has room for a size for each axis of
 * an input. */
firth_workspace_pool *firth_new_workspace_pool(firth_arena *arena, const firth_allocator *allocator,
                                               int input_count, int result_count);

firth_workspace *firth_take_workspace(firth_workspace_pool *pool); /* NULL if memory runs out */
void firth_put_back_workspace(firth_workspace_pool *pool, firth_workspace *workspace);

/* As firth_with_arena, but in a workspace, so that the same work allocates nothing the next time.
 */
firth_status firth_with_workspace(firth_workspace_pool *pool, firth_arena_work *work, void *data,
                                  firth_error *error);

#endif
