// All work is one graph of nodes, and a node runs only when something waits for it. A stream or an
// event is the last node that it has come to.
#include "device.h"

#include <dlfcn.h>
#include <future>
#include <memory>
#include <vector>

namespace {

struct Node;
using Link = std::shared_ptr<Node>;

struct Node {
    std::function<void()> action; // none for a wait
    Link before[2];
};

struct Capture {
    CUstream origin;
    size_t actions = 0;
    bool has_ended = false;
};

// The nodes that lead to `last`, each after those before it. Branches take turns at going first.
std::vector<Link> in_order(const Link &last) {
    static bool is_flipped;
    is_flipped = !is_flipped;
    std::vector<Link> order;
    std::set<Node *> seen{nullptr};
    std::vector<std::pair<Link, bool>> stack{{last, false}};
    while (!stack.empty()) {
        auto [node, is_ready] = stack.back();
        stack.pop_back();
        if (is_ready) order.push_back(node);
        if (!seen.insert(node.get()).second) continue;
        stack.push_back({node, true});
        stack.push_back({node->before[is_flipped], false});
        stack.push_back({node->before[!is_flipped], false});
    }
    return order;
}

} // namespace

struct CUstream_st : Tracked<CUstream_st> {
    Link last, last_captured;
    std::shared_ptr<Capture> capture;

    bool is_capturing() const {
        return capture && !capture->has_ended;
    }
    Link &end() {
        return is_capturing() ? last_captured : last;
    }
};

struct CUevent_st : Tracked<CUevent_st> {
    Link last;
    std::shared_ptr<Capture> capture;
    bool is_recorded = false;
};

struct CUgraph_st : Tracked<CUgraph_st> {
    Link last;
};

struct CUgraphExec_st : Tracked<CUgraphExec_st> {
    Link last;
};

static CUstream_st &stream_of(CUstream handle) {
    static CUstream legacy = (add_to_count("live", -1), new CUstream_st);
    if (!handle || handle == CU_STREAM_LEGACY) return *legacy;
    REQUIRE(is_alive(handle));
    return *handle;
}

bool is_captured(CUstream stream) {
    return stream_of(stream).is_capturing();
}

void enqueue(CUstream handle, std::function<void()> action) {
    CUstream_st &stream = stream_of(handle);
    stream.end() = Link(new Node{std::move(action), {stream.end()}});
    if (stream.is_capturing()) stream.capture->actions++;
}

void finish_stream(CUstream stream) {
    bool is_exposed = false;
    for (const Link &node : in_order(stream_of(stream).last)) {
        if (node->action && !is_exposed) expose_device_memory(is_exposed = true);
        if (node->action) node->action();
        *node = {};
    }
    if (is_exposed) expose_device_memory(false);
}

void finish_all_streams() {
    for (auto *stream : CUstream_st::alive)
        finish_stream((CUstream)stream);
}

CUresult cuCtxSynchronize() {
    CONTEXT_CALL();
    for (auto *stream : CUstream_st::alive)
        REQUIRE(!is_captured((CUstream)stream));
    finish_all_streams();
    return CUDA_SUCCESS;
}

// Streams

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    CONTEXT_CALL();
    REQUIRE(flags == CU_STREAM_NON_BLOCKING);
    *stream = new CUstream_st;
    return CUDA_SUCCESS;
}

// A real driver's threads load libraries at any time.
static void wait_for_a_thread_that_loads() {
    auto loading = std::async(std::launch::async, [] { dlopen(nullptr, RTLD_NOW); });
    if (loading.wait_for(std::chrono::seconds(20)) != std::future_status::ready)
        broken_rule("cuStreamDestroy", "a caller that does not hold the dynamic loader's lock");
}

CUresult cuStreamDestroy(CUstream stream) {
    COUNTED_CALL();
    if (setting("EMULATED_LOADING", 0)) wait_for_a_thread_that_loads();
    REQUIRE(!is_captured(stream));
    finish_stream(stream);
    destroy(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
    CONTEXT_CALL();
    REQUIRE(!is_captured(stream));
    finish_stream(stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream handle, CUevent event, unsigned flags) {
    CONTEXT_CALL();
    CUstream_st &stream = stream_of(handle);
    REQUIRE(is_alive(event) && event->is_recorded && flags == 0);
    REQUIRE(!event->capture || !event->capture->has_ended);
    REQUIRE(!stream.is_capturing() || event->capture == stream.capture);
    if (event->capture && !stream.is_capturing()) {
        stream.capture = event->capture;
        stream.last_captured = nullptr;
    }
    stream.end() = Link(new Node{nullptr, {stream.end(), event->last}});
    return CUDA_SUCCESS;
}

// Events

CUresult cuEventCreate(CUevent *event, unsigned flags) {
    CONTEXT_CALL();
    REQUIRE(flags == CU_EVENT_DISABLE_TIMING);
    *event = new CUevent_st;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    COUNTED_CALL();
    destroy(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle) {
    CONTEXT_CALL();
    CUstream_st &stream = stream_of(handle);
    REQUIRE(is_alive(event));
    event->last = stream.end();
    event->capture = stream.is_capturing() ? stream.capture : nullptr;
    event->is_recorded = true;
    return CUDA_SUCCESS;
}

// Graphs

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    CONTEXT_CALL();
    REQUIRE(stream && !is_captured(stream) && mode == CU_STREAM_CAPTURE_MODE_RELAXED);
    stream->capture = std::make_shared<Capture>(Capture{stream});
    stream->last_captured = nullptr;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    COUNTED_CALL();
    REQUIRE(is_captured(stream) && stream->capture->origin == stream);
    stream->capture->has_ended = true;
    *graph = nullptr;
    if (int status = requested_fault(__func__)) return (CUresult)status;
    size_t joined = 0;
    for (const Link &node : in_order(stream->last_captured))
        joined += bool(node->action);
    if (joined < stream->capture->actions) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    *graph = new CUgraph_st;
    (*graph)->last = stream->last_captured;
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    CONTEXT_CALL();
    REQUIRE(is_alive(graph) && flags == 0);
    *executable = new CUgraphExec_st;
    (*executable)->last = graph->last;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    CONTEXT_CALL();
    REQUIRE(is_alive(executable));
    enqueue(stream, [last = executable->last] {
        for (const Link &node : in_order(last))
            if (node->action) node->action();
    });
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    COUNTED_CALL();
    destroy(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    COUNTED_CALL();
    destroy(executable);
    return CUDA_SUCCESS;
}
