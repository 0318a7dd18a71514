/* A script that comes a second time is captured as a CUDA graph, and from then on costs the host
 * one launch. One that cannot be captured is performed step by step, as it was at first. */
#include "gpu/cuda/api.h"

enum { FIRTH_GPU_MOST_GRAPHS = 64, FIRTH_GPU_LEAST_GRAPH_WORK = 3 };

typedef struct firth_gpu_graph {
    unsigned long long hash;
    long long last_use;
    int has_tried;
    void *executable;
    char *script; /* that it does, once there is an executable */
    int bytes;
} firth_gpu_graph;

static unsigned long long firth_gpu_hash_script(const firth_gpu_run *run) {
    unsigned long long hash = 0, word;
    for (int at = 0; at < run->script.count; at += 8) {
        __builtin_memcpy(&word, run->script.items + at, 8);
        hash = (hash + word + 1) * 0x9E3779B97F4A7C15ULL;
        hash ^= hash >> 32;
    }
    return hash;
}

/* CUDA puts off freeing a graph that is still running. */
static void firth_gpu_empty_graph(firth_gpu_graph *graph) {
    if (graph->executable) firth_gpu_cu()->cuGraphExecDestroy(graph->executable);
    __builtin_free(graph->script);
    __builtin_memset(graph, 0, sizeof *graph);
}

FIRTH_GPU_OWN void firth_gpu_cu_free_graphs(firth_gpu_run *run) {
    for (int i = 0; i < run->graphs.count; i++)
        firth_gpu_empty_graph(&run->graphs.items[i]);
    __builtin_free(run->graphs.items);
}

static firth_gpu_graph *firth_gpu_find_graph(const firth_gpu_run *run, unsigned long long hash) {
    for (int i = 0; i < run->graphs.count; i++) {
        firth_gpu_graph *graph = &run->graphs.items[i];
        if (graph->hash == hash && graph->bytes == run->script.count &&
            (!graph->script ||
             !__builtin_memcmp(graph->script, run->script.items, (firth_gpu_size)graph->bytes)))
            return graph;
    }
    return 0;
}

static int firth_gpu_remember_script(firth_gpu_run *run, unsigned long long hash) {
    if (!FIRTH_GPU_FIT(run->graphs, FIRTH_GPU_MOST_GRAPHS)) return 0;
    firth_gpu_graph *graphs = run->graphs.items, *graph = graphs;
    if (run->graphs.count < FIRTH_GPU_MOST_GRAPHS)
        graph += run->graphs.count++;
    else
        for (int i = 1; i < FIRTH_GPU_MOST_GRAPHS; i++)
            if (graphs[i].last_use < graph->last_use) graph = &graphs[i];
    firth_gpu_empty_graph(graph);
    graph->hash = hash;
    graph->bytes = run->script.count;
    graph->last_use = run->scripts;
    return 1;
}

/* The relaxed mode lets cuBLAS, and other threads, make any call meanwhile. */
static void firth_gpu_capture(firth_gpu_run *run, firth_gpu_graph *graph) {
    const firth_gpu_cuda *cu = firth_gpu_cu();
    void *stream = run->streams[0].handle, *captured = 0;
    graph->has_tried = 1;
    graph->script = (char *)__builtin_malloc((firth_gpu_size)graph->bytes);
    if (!graph->script) return;
    __builtin_memcpy(graph->script, run->script.items, (firth_gpu_size)graph->bytes);
    if (cu->cuStreamBeginCapture_v2(stream, FIRTH_GPU_CU_STREAM_CAPTURE_MODE_RELAXED)) return;
    int is_whole = firth_gpu_perform(run);
    firth_gpu_last_trouble()->cause = 0;
    if (cu->cuStreamEndCapture(stream, &captured)) return;
    if (is_whole && cu->cuGraphInstantiateWithFlags(&graph->executable, captured, 0))
        graph->executable = 0;
    cu->cuGraphDestroy(captured);
}

FIRTH_GPU_OWN int firth_gpu_cu_play(firth_gpu_run *run) {
    if (run->work < FIRTH_GPU_LEAST_GRAPH_WORK) return firth_gpu_perform(run);
    unsigned long long hash = firth_gpu_hash_script(run);
    firth_gpu_graph *graph = firth_gpu_find_graph(run, hash);
    if (!graph) return firth_gpu_remember_script(run, hash) && firth_gpu_perform(run);
    graph->last_use = run->scripts;
    if (!graph->has_tried) {
        firth_gpu_lock(&firth_gpu_cu()->capturing);
        firth_gpu_capture(run, graph);
        firth_gpu_unlock(&firth_gpu_cu()->capturing);
    }
    if (!graph->executable) return firth_gpu_perform(run);
    int status = firth_gpu_cu()->cuGraphLaunch(graph->executable, run->streams[0].handle);
    return firth_gpu_cu_check(status, "launch a graph of kernels");
}
