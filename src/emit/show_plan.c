/* A plan for people to read. */
#include "emit/printer.h"
#include "emit/show.h"

#include <inttypes.h>
#include <string.h>

static void show_steps(firth_printer *p, firth_block block);

/* " (line 7)", or nothing. */
static const char *place_of(firth_printer *p, firth_location location) {
    if (location.node) return firth_format(p->code->arena, " (%s)", location.node);
    return location.line ? firth_format(p->code->arena, " (line %d)", location.line) : "";
}

/* " on x, w, y" */
static const char *list_arrays(firth_printer *p, const firth_step *call) {
    firth_text text = {.arena = p->code->arena};
    FIRTH_EACH (argument, call->arguments)
        if ((*argument)->op == FIRTH_ADDRESS && (*argument)->variable->rank)
            firth_print(&text, "%s%s", text.length ? ", " : " on ",
                        firth_name_of(p, (*argument)->variable));
    return firth_string(&text);
}

static void show_inside(firth_printer *p, firth_block block) {
    p->indent++;
    show_steps(p, block);
    p->indent--;
}

/* Does the task wait for a signal from the stream, and not only follow it through others? */
static bool needs_signal(firth_block calls, int number, int stream) {
    const firth_task *task = calls.items[number]->task;
    if (stream == task->stream || !task->after[stream]) return false;
    for (int i = 0; i < number; i++) {
        const firth_task *other = calls.items[i]->task;
        if (other->stream != stream && i < task->after[other->stream] &&
            other->after[stream] == task->after[stream])
            return false;
    }
    return true;
}

static void show_streams(firth_printer *p, const firth_step *step) {
    int count = firth_count_streams(step);
    firth_line(p, "%d streams:", count);
    p->indent++;
    for (int stream = 0; stream < count; stream++) {
        firth_line(p, "stream %d:", stream + 1);
        p->indent++;
        for (int i = 0; i < step->body.count; i++) {
            const firth_step *call = step->body.items[i];
            if (call->task->stream != stream) continue;
            firth_text waits = {.arena = p->code->arena};
            for (int other = 0; other < count; other++)
                if (needs_signal(step->body, i, other))
                    firth_print(&waits, "%s task %d of stream %d",
                                waits.length ? " and" : ", after", call->task->after[other],
                                other + 1);
            firth_line(p, "task %d%s:", i + 1, firth_string(&waits));
            show_inside(p, call->callee->body);
        }
        p->indent--;
    }
    p->indent--;
}

static const firth_step *find_team(firth_block block) {
    FIRTH_EACH (step, block)
        if ((*step)->kind == FIRTH_STEP_STREAMS || (*step)->style.threads) return *step;
    return NULL;
}

/* Any run may be stopped, or lack memory. */
static bool is_worth_showing(const firth_step *branch) {
    const firth_node *test = branch->value;
    return test->op != FIRTH_INTRINSIC ||
           (strcmp(test->intrinsic, "is_stopped") != 0 && strcmp(test->intrinsic, "same") != 0 &&
            strcmp(test->intrinsic, "gpu_has_failed") != 0);
}

static void show_gpu_call(firth_printer *p, const firth_node *call) {
    static const struct {
        const char *name, *text;
        int added; /* to the number that follows, since people count from 1 */
    } plain[] = {{"gpu_to_host", "copy the caller's arrays to the host", -1},
                 {"gpu_to_device", "copy the caller's arrays to the GPU", -1},
                 {"gpu_fork", "fork into streams:", 0},
                 {"gpu_choose", "on stream", 1},
                 {"gpu_await", "wait for task", 1},
                 {"gpu_signal", "signal task", 1},
                 {"gpu_join", "join the streams", -1}};
    firth_node *const *in = call->inputs;
    for (int i = 0; i < FIRTH_COUNT(plain); i++) {
        if (strcmp(call->intrinsic, plain[i].name) != 0) continue;
        if (plain[i].added < 0)
            firth_line(p, "%s", plain[i].text);
        else
            firth_line(p, "%s %d", plain[i].text, (int)in[0]->constant.integer + plain[i].added);
    }
    if (strcmp(call->intrinsic, "gpu_share") == 0)
        firth_line(p, "share %s with the GPU", firth_name_of(p, in[1]->variable));
    if (strcmp(call->intrinsic, "gpu_copy") == 0)
        firth_line(p, "copy %s to %s on the %s", firth_name_of(p, in[1]->variable),
                   firth_name_of(p, in[0]->variable),
                   in[0]->variable->space == FIRTH_ON_DEVICE ? "GPU" : "host");
}

static void show_step(firth_printer *p, const firth_step *step) {
    const firth_step *first = step->body.count ? step->body.items[0] : NULL,
                     *team = step->kind == FIRTH_STEP_IF ? find_team(step->body) : NULL;
    p->temporaries = (firth_map){.arena = p->code->arena};
    if (step->callee) {
        bool is_launched = step->callee->is_launched;
        firth_line(p, "%s %s%s%s", is_launched ? "launch" : "run", step->callee->name,
                   list_arrays(p, step),
                   place_of(p, step->location.node || is_launched ? step->location
                                                                  : step->callee->location));
        if (!is_launched) show_inside(p, step->callee->body);
    } else if (step->kind == FIRTH_STEP_EFFECT) {
        show_gpu_call(p, step->value);
    } else if (step->kind == FIRTH_STEP_SWAP) {
        firth_line(p, "swap %s and %s", firth_name_of(p, step->target->variable),
                   firth_name_of(p, step->value->variable));
    } else if (first && first->kind == FIRTH_STEP_RETURN && !step->other.count) {
        if (is_worth_showing(step))
            firth_line(p, "%s if %s", p->plan->workspace ? "fail" : "decline",
                       firth_c_expression(p, step->value));
    } else if (team && team->kind == FIRTH_STEP_STREAMS) {
        show_streams(p, team);
    } else if (team) {
        firth_line(p, "launch %s on threads (line %d)",
                   team->body.items[team->body.count - 1]->callee->name, team->location.line);
    } else if (firth_has_step(step->body, FIRTH_STEP_CALL) ||
               firth_has_step(step->other, FIRTH_STEP_CALL)) {
        bool is_branch = step->kind == FIRTH_STEP_IF;
        firth_line(p, "%s", is_branch ? "branch" : "loop");
        show_inside(p, is_branch ? step->body : step->other);
        if (is_branch && step->other.count) firth_line(p, "otherwise");
        show_inside(p, is_branch ? step->other : step->body);
    } else if (step->location.line && firth_has_loop(firth_single(p->code, (firth_step *)step))) {
        firth_line(p, "loop%s", place_of(p, step->location));
    }
}

static void show_steps(firth_printer *p, firth_block block) {
    FIRTH_EACH (step, block)
        show_step(p, *step);
}

/* ", with batch=1 and n=500" */
static const char *list_sizes(firth_printer *p) {
    firth_code *c = p->code;
    firth_variables sizes = {0};
    FIRTH_EACH (buffer, p->plan->buffers) {
        firth_nodes loads = firth_loads(c, firth_element_count(c, buffer->array));
        FIRTH_EACH (load, loads)
            if (*load != c->threads) firth_include(c, &sizes, (*load)->variable);
    }
    firth_text text = {.arena = c->arena};
    FIRTH_EACH (size, sizes)
        firth_print(&text, "%s %s=%" PRId64, text.length ? "" : " and with",
                    firth_name_of(p, *size),
                    firth_typical(firth_convert(c->pool, FIRTH_I64, firth_value_of(c, *size))));
    return firth_string(&text);
}

static void show_arena(firth_printer *p, firth_space space) {
    int64_t size = 0;
    FIRTH_EACH (buffer, p->plan->buffers)
        if (buffer->array->space == space && buffer->typical_end > size) size = buffer->typical_end;
    if (!size) return;
    firth_line(p, "arena: %" PRId64 " bytes, of which %" PRId64 " are live at the peak, on %s%s",
               size, p->plan->typical_peak[space],
               space == FIRTH_ON_DEVICE ? "the GPU" : "one thread", list_sizes(p));
    FIRTH_EACH (buffer, p->plan->buffers)
        if (buffer->array->space == space)
            firth_line(p, "    buffer %s: %s[%s] at %" PRId64 "%s", firth_name_of(p, buffer->array),
                       firth_type_name(buffer->array->type),
                       firth_c_expression(p, firth_element_count(p->code, buffer->array)),
                       buffer->typical_start, buffer->is_private ? ", for each thread" : "");
}

void firth_show_plan(firth_text *out, const firth_plan *plan, const char *prefix) {
    firth_printer printer = {out, plan->code, plan, prefix, .indent = 0}, *p = &printer;
    const firth_function *run = firth_main_function(plan);
    firth_begin_function(p, run);
    firth_line(p, "%s:", prefix);
    p->indent++;
    show_arena(p, FIRTH_ON_HOST);
    show_arena(p, FIRTH_ON_DEVICE);
    show_steps(p, run->body);
}
