/* Forks and tasks, as streams and events. A fork's first stream is the one that forked. */
#include "gpu/common/state.h"

static firth_gpu_fork *firth_gpu_innermost(const firth_gpu_run *run) {
    return &run->forks.items[run->forks.count - 1];
}

/* Steps come in an order in which they could run, so streams may share one when they run out. */
static int firth_gpu_stream_of(const firth_gpu_fork *fork, int stream) {
    return stream ? (fork->first_side + stream - 1) % FIRTH_GPU_STREAMS : fork->parent;
}

/* Returns the event, which is the script's last. */
static int firth_gpu_note_signal(firth_gpu_run *run) {
    int event = run->events.count;
    run->is_sound = run->is_sound && FIRTH_GPU_FIT(run->events, event + 1) &&
                    firth_gpu_note(run, FIRTH_GPU_SIGNAL, event, 0);
    run->events.count += run->is_sound;
    return event;
}

static void firth_gpu_note_wait(firth_gpu_run *run, int event) {
    run->is_sound = run->is_sound && firth_gpu_note(run, FIRTH_GPU_AWAIT, event, 0);
}

FIRTH_GPU_OWN void firth_gpu_start_fork(firth_gpu_run *run, int streams) {
    if (!firth_gpu_is_sound(run)) return;
    firth_gpu_fork fork = {run->stream, 1, streams > 1 ? streams - 1 : 0, run->tasks.count};
    if (run->forks.count)
        fork.first_side = firth_gpu_innermost(run)->first_side + firth_gpu_innermost(run)->sides;
    if (!(run->is_sound = FIRTH_GPU_FIT(run->forks, run->forks.count + 1))) return;
    run->forks.items[run->forks.count++] = fork;
    int start = firth_gpu_note_signal(run);
    for (int i = 1; i < streams && run->is_sound; i++) {
        run->stream = firth_gpu_stream_of(&fork, i);
        firth_gpu_stream *side = &run->streams[run->stream];
        if (!side->handle) run->is_sound = run->device->does.open_stream(side);
        firth_gpu_note_wait(run, start);
    }
    run->stream = fork.parent;
}

FIRTH_GPU_OWN void firth_gpu_choose(firth_gpu_run *run, int stream) {
    if (firth_gpu_is_sound(run))
        run->stream = firth_gpu_stream_of(firth_gpu_innermost(run), stream);
}

FIRTH_GPU_OWN void firth_gpu_signal(firth_gpu_run *run, int task) {
    if (!firth_gpu_is_sound(run)) return;
    int index = firth_gpu_innermost(run)->first_task + task;
    if (!(run->is_sound = FIRTH_GPU_FIT(run->tasks, index + 1))) return;
    if (index >= run->tasks.count) run->tasks.count = index + 1;
    run->tasks.items[index].script = run->scripts;
    run->tasks.items[index].event = firth_gpu_note_signal(run);
}

FIRTH_GPU_OWN void firth_gpu_await(firth_gpu_run *run, int task) {
    if (!firth_gpu_is_sound(run)) return;
    const firth_gpu_task *awaited = &run->tasks.items[firth_gpu_innermost(run)->first_task + task];
    if (awaited->script == run->scripts) firth_gpu_note_wait(run, awaited->event);
}

FIRTH_GPU_OWN void firth_gpu_join(firth_gpu_run *run) {
    if (!firth_gpu_is_sound(run)) return;
    const firth_gpu_fork *fork = firth_gpu_innermost(run);
    for (int i = 1; i <= fork->sides; i++) {
        run->stream = firth_gpu_stream_of(fork, i);
        int end = firth_gpu_note_signal(run);
        run->stream = fork->parent;
        firth_gpu_note_wait(run, end);
    }
    run->stream = fork->parent;
    run->tasks.count = fork->first_task;
    run->forks.count--;
}
