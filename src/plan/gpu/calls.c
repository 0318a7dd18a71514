/* Steps that call the GPU's runtime. */
#include "plan/gpu/gpu.h"

#include "gpu/calls.h"
#include "ir/walk.h"

void firth_add_gpu_call(firth_code *c, firth_block *block, const char *name,
                        firth_node *const *arguments) {
    firth_add_step(c, block,
                   (firth_step){.kind = FIRTH_STEP_EFFECT,
                                .value = firth_intrinsic(c, name, FIRTH_VOID, 0, arguments)});
}

void firth_add_gpu_check(firth_code *c, firth_block *block) {
    firth_add_return_if(c, block, firth_intrinsic(c, "gpu_has_failed", FIRTH_BOOL, 0, NULL),
                        FIRTH_GPU_FAILED);
}

firth_node *firth_share_whole(firth_code *c, const firth_gpu_layout *layout, firth_variable *array,
                              int use, firth_block *block) {
    int number = 0, size = firth_type_size(array->type);
    while (layout->twinned.items[number] != array)
        number++;
    firth_add_gpu_call(c, block, "gpu_share",
                       FIRTH_ARGUMENTS(firth_gpu_int(c, number), firth_address(c, array, NULL),
                                       firth_index(c, 0), firth_bytes_in(c, array),
                                       firth_gpu_int(c, size), firth_gpu_int(c, use)));
    firth_add_gpu_call(c, block, "gpu_upload", NULL);
    return firth_intrinsic(c, "gpu_address", FIRTH_VOID, 0,
                           FIRTH_ARGUMENTS(firth_gpu_int(c, number)));
}

/* For each task, whether one on another stream waits for it. */
static const bool *find_awaited(firth_code *c, firth_block tasks) {
    bool *is_awaited = FIRTH_NEW_ARRAY(c->arena, bool, tasks.count);
    FIRTH_EACH (step, tasks) {
        const firth_task *task = (*step)->task;
        for (int other = 0; other < FIRTH_MOST_STREAMS; other++)
            if (other != task->stream && task->after[other])
                is_awaited[task->after[other] - 1] = true;
    }
    return is_awaited;
}

void firth_add_gpu_streams(firth_code *c, const firth_step *streams, firth_block *block) {
    int count = firth_count_streams(streams), awaited[FIRTH_MOST_STREAMS][FIRTH_MOST_STREAMS] = {0};
    const bool *is_awaited = find_awaited(c, streams->body);
    firth_add_gpu_call(c, block, "gpu_fork", FIRTH_ARGUMENTS(firth_gpu_int(c, count)));
    for (int number = 0; number < streams->body.count; number++) {
        const firth_step *step = streams->body.items[number];
        int own = step->task->stream;
        firth_add_gpu_call(c, block, "gpu_choose", FIRTH_ARGUMENTS(firth_gpu_int(c, own)));
        for (int other = 0; other < count; other++) {
            if (other == own || step->task->after[other] <= awaited[own][other]) continue;
            awaited[own][other] = step->task->after[other];
            firth_add_gpu_call(c, block, "gpu_await",
                               FIRTH_ARGUMENTS(firth_gpu_int(c, awaited[own][other] - 1)));
        }
        firth_add_steps(c, block, step->body);
        if (is_awaited[number])
            firth_add_gpu_call(c, block, "gpu_signal", FIRTH_ARGUMENTS(firth_gpu_int(c, number)));
    }
    firth_add_gpu_call(c, block, "gpu_join", NULL);
}
