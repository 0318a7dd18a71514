/* A stretch runs from a kernel to the last later one that does not wait for it. Its longest path
 * becomes the first stream, the longest path through the remaining steps the second, and so on. The
 * steps of such a path depend on each other anyway, so none waits for a step that it does not need.
 *
 * Streams are cut into tasks where they wait for each other. Whether the tasks run side by side, or
 * in turn with all threads for each kernel, is decided when the sizes are known. */
#include "plan/streams.h"

#include "plan/durations.h"
#include "plan/order.h"
#include "plan/plan.h"

#include <string.h>

enum {
    LONGEST_WINDOW = 8192, /* steps that are compared with each other */
    COST_OF_A_TEAM = 10000,
    LEAST_OPEN_GAIN = 200, /* at typical sizes, if others may make it more */
    MOST_THREADS_TRIED = 8,
    COARSENING = 16,
    LIGHTNESS = 4, /* a stream's load over that of a path that does not upset the balance */

    /* A model spends its time in its loops. In C, most are a few steps of a search or a solver. */
    TRIPS_OF_A_WHILE = 256,
    TRIPS_OF_A_WHILE_IN_C = 8,
};

static const double greatest_ratio = 0.9; /* of the time on streams to the time in turn */
static const double early_share = 0.01; /* of a stretch's work, which may come before its streams */

typedef struct scheduler {
    firth_code *code;
    firth_stream_goal goal;
    firth_ordering ordering;
    firth_timer timer;
    firth_node *may_pay;
} scheduler;

typedef struct job {
    firth_step *step;
    firth_numbers waits;
    uint64_t *ancestors; /* a bit for each earlier job */
    double cycles;       /* on one thread */
    bool is_kernel;      /* or holds one, or a loop */

    /* Within a stretch. */
    bool is_early; /* it runs before the streams */
    bool is_awaited;
    int stream, task; /* -1 until they are chosen */
    int before;       /* on the longest path that ends here, or -1 */
    double path;
    int after[FIRTH_MOST_STREAMS]; /* for each stream, 1 + the last job that it follows */
} job;

/* The jobs [first, end). */
typedef struct stretch {
    job *jobs;
    int first, end;
} stretch;

#define EACH_JOB(j, s) for (job *j = (s).jobs + (s).first; j < (s).jobs + (s).end; j++)

static bool is_inside(stretch s, int number) {
    return number >= s.first && !s.jobs[number].is_early;
}

/* Streams */

static bool touches_memory(firth_code *c, firth_step *step) {
    firth_variables named = firth_named_in(c, firth_single(c, step));
    FIRTH_EACH (variable, named)
        if ((*variable)->rank) return step->kind != FIRTH_STEP_DECLARE;
    return false;
}

static bool is_serial_and_open(scheduler *s, const job *j) {
    firth_step *step = j->step;
    bool is_serial = step->callee ? !step->callee->is_threaded
                                  : step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE;
    return is_serial && !(step->callee && step->callee->is_fallback) &&
           firth_duration_of(&s->timer, firth_single(s->code, step)).alone->op != FIRTH_CONSTANT;
}

/* A step that needs no kernel of the stretch is not worth a signal if it is scalar, or if it is a
 * kernel of at most `spare` cycles, like one that clears a loop's state. */
static bool can_go_early(scheduler *s, stretch own, const job *j, double spare) {
    FIRTH_EACH (earlier, j->waits)
        if (is_inside(own, *earlier) ||
            (j->is_kernel && *earlier >= own.first && own.jobs[*earlier].is_kernel))
            return false;
    if (s->goal.overlaps && touches_memory(s->code, j->step)) return false;
    return !j->is_kernel || (j->step->callee && j->cycles <= spare && !is_serial_and_open(s, j));
}

static void start_afresh(scheduler *s, stretch own) {
    double spare = 0;
    EACH_JOB (j, own)
        spare += s->goal.most ? 0 : early_share * j->cycles;
    EACH_JOB (j, own) {
        j->is_early = can_go_early(s, own, j, spare);
        if (j->is_early && j->is_kernel) spare -= j->cycles;
        j->stream = j->task = -1;
        j->is_awaited = false;
    }
}

/* Returns the end of the path with the most work that has no stream yet, or NULL. */
static job *find_longest_path(stretch own) {
    job *longest = NULL;
    EACH_JOB (j, own) {
        if (j->is_early) continue;
        j->before = -1;
        j->path = 0;
        FIRTH_EACH (earlier, j->waits)
            if (is_inside(own, *earlier) && own.jobs[*earlier].path > j->path) {
                j->before = *earlier;
                j->path = own.jobs[*earlier].path;
            }
        if (j->stream >= 0) continue;
        j->path += j->cycles;
        if (!longest || j->path > longest->path) longest = j;
    }
    return longest;
}

/* The stream of a job that the path leads to or comes from, or -1. There it holds up nothing that
 * would not have waited for it, or for what it follows. */
static int find_neighbour(stretch own, const job *last) {
    for (const job *j = last; j->before >= 0; j = &own.jobs[j->before])
        if (own.jobs[j->before].stream >= 0) return own.jobs[j->before].stream;
    for (const job *j = last + 1; j < own.jobs + own.end; j++)
        FIRTH_EACH (earlier, j->waits)
            if (own.jobs + *earlier == last && j->stream >= 0) return j->stream;
    return -1;
}

static bool has_new_kernel(stretch own, const job *last) {
    for (const job *j = last; j; j = j->before < 0 ? NULL : &own.jobs[j->before])
        if (j->is_kernel && j->stream < 0) return true;
    return false;
}

/* A path of scalar steps joins a neighbour. So does a light one past the last stream, while a heavy
 * one joins the stream that has least to do. Returns the number of streams. */
static int choose_streams(stretch own, int most) {
    double loads[FIRTH_MOST_STREAMS] = {0};
    int count = 0;
    for (job *last; (last = find_longest_path(own));) {
        int stream = count < most ? count : 0;
        for (int other = 1; other < count; other++)
            if (loads[other] < loads[stream]) stream = other;
        bool is_light = loads[stream] > LIGHTNESS * last->path || !has_new_kernel(own, last);
        int neighbour = is_light ? find_neighbour(own, last) : -1;
        if (neighbour >= 0) stream = neighbour;
        count += stream == count;
        loads[stream] += last->path;
        for (job *j = last; j; j = j->before < 0 ? NULL : &own.jobs[j->before])
            if (j->stream < 0) j->stream = stream;
    }
    return count;
}

static firth_block steps_of(firth_code *c, stretch own, int stream) {
    firth_block steps = {0};
    EACH_JOB (j, own)
        if (!j->is_early && (stream < 0 || j->stream == stream))
            FIRTH_PUSH(c->arena, steps, j->step);
    return steps;
}

static bool has_serial_loop(firth_code *c, stretch own) {
    EACH_JOB (j, own)
        if (j->is_kernel && !firth_has_launch(firth_single(c, j->step))) return true;
    return false;
}

/* Typical sizes say little about how long two serial loops will be, or how wide their trips. */
static bool has_two_open_chains(scheduler *s, stretch own) {
    int previous = -1;
    EACH_JOB (j, own) {
        if (!j->is_kernel || !is_serial_and_open(s, j)) continue;
        if (previous >= 0 && !(j->ancestors[previous / 64] >> previous % 64 & 1)) return true;
        previous = (int)(j - own.jobs);
    }
    return false;
}

static bool may_pay(scheduler *s, stretch own) {
    firth_code *c = s->code;
    if (s->goal.overlaps && !has_serial_loop(c, own)) return false;
    if (has_two_open_chains(s, own)) return true;
    firth_duration whole = firth_duration_of(&s->timer, steps_of(c, own, -1));
    double critical = find_longest_path(own)->path,
           work = firth_typical_duration(c, whole.alone, 1);
    double least_gain = whole.alone->op == FIRTH_CONSTANT ? COST_OF_A_TEAM : LEAST_OPEN_GAIN;
    for (int threads = 2; threads <= MOST_THREADS_TRIED; threads *= 2) {
        double in_turn = firth_typical_duration(c, whole.shared, threads),
               on_streams = critical > work / threads ? critical : work / threads;
        if (on_streams < greatest_ratio * in_turn && in_turn - on_streams > least_gain) return true;
    }
    return false;
}

/* Tasks */

static void follow(int *after, const int *earlier) {
    for (int stream = 0; stream < FIRTH_MOST_STREAMS; stream++)
        if (earlier[stream] > after[stream]) after[stream] = earlier[stream];
}

/* Of the jobs that one follows on another stream, only the last needs to give a signal. */
static void find_signals(stretch own) {
    int latest[FIRTH_MOST_STREAMS][FIRTH_MOST_STREAMS] = {0};
    EACH_JOB (j, own) {
        if (j->is_early) continue;
        int *after = latest[j->stream];
        FIRTH_EACH (earlier, j->waits)
            if (is_inside(own, *earlier)) follow(after, own.jobs[*earlier].after);
        for (int stream = 0; stream < FIRTH_MOST_STREAMS; stream++)
            if (stream != j->stream && after[stream]) own.jobs[after[stream] - 1].is_awaited = true;
        after[j->stream] = (int)(j - own.jobs) + 1;
        memcpy(j->after, after, sizeof j->after);
    }
}

static bool continues(const job *j, const job *last) {
    for (int stream = 0; last && stream < FIRTH_MOST_STREAMS; stream++)
        if (stream != j->stream && j->after[stream] != last->after[stream]) return false;
    return last && !last->is_awaited;
}

static void add_task(firth_code *c, stretch own, job *j, firth_block *tasks) {
    firth_task *task = FIRTH_NEW(c->arena, firth_task);
    j->task = tasks->count;
    task->stream = j->stream;
    for (int stream = 0; stream < FIRTH_MOST_STREAMS; stream++)
        task->after[stream] = j->after[stream] ? own.jobs[j->after[stream] - 1].task + 1 : 0;
    firth_add_step(c, tasks, (firth_step){FIRTH_STEP_TASK, j->step->location, .task = task});
}

/* In the order of their first jobs, so each waits only for earlier ones. */
static firth_block make_tasks(const scheduler *s, stretch own) {
    firth_block tasks = {0};
    const job *last[FIRTH_MOST_STREAMS] = {0};
    find_signals(own);
    EACH_JOB (j, own) {
        if (j->is_early) continue;
        const job *previous = last[j->stream];
        if (continues(j, previous) && (!s->goal.overlaps || previous->task == tasks.count - 1))
            j->task = previous->task;
        else
            add_task(s->code, own, j, &tasks);
        FIRTH_PUSH(s->code->arena, tasks.items[j->task]->body, j->step);
        last[j->stream] = j;
    }
    return tasks;
}

/* The threads that are to share the tasks; 1 runs them in turn. */
static firth_node *choose_team(scheduler *s, stretch own, int count, firth_block tasks) {
    firth_code *c = s->code;
    firth_node *threads = firth_most_threads(c);
    if (s->goal.most) return firth_least(c, threads, firth_index(c, count));
    firth_map changed = firth_set_of(c, firth_changed_in(c, tasks));
    firth_node *in_turn = firth_duration_of(&s->timer, steps_of(c, own, -1)).shared;
    firth_node *arguments[FIRTH_MOST_STREAMS + 5] = {threads, firth_foresee(c, in_turn, &changed),
                                                     firth_number(c->pool, FIRTH_I32, tasks.count),
                                                     firth_number(c->pool, FIRTH_I32, count)};
    for (int stream = 0; stream < count; stream++)
        arguments[4 + stream] = firth_foresee(
            c, firth_duration_of(&s->timer, steps_of(c, own, stream)).alone, &changed);
    return firth_intrinsic(c, "team_for", FIRTH_I64, 0, arguments);
}

static firth_node *test_apart(const scheduler *s, stretch own, int count) {
    firth_code *c = s->code;
    if (!s->goal.overlaps) return firth_truth(c, true);
    firth_variables written[FIRTH_MOST_STREAMS], used[FIRTH_MOST_STREAMS];
    for (int stream = 0; stream < count; stream++) {
        written[stream] = firth_changed_in(c, steps_of(c, own, stream));
        used[stream] = firth_named_in(c, steps_of(c, own, stream));
    }
    return firth_lie_apart(s->goal.overlaps, count, written, used);
}

/* A region settles on entry all that it can, since the stretch may be in a hot loop. */
static firth_node *settle_team(scheduler *s, stretch own, firth_node *team, firth_node *apart) {
    firth_code *c = s->code;
    firth_node *work = firth_duration_of(&s->timer, steps_of(c, own, -1)).alone;
    if (s->goal.most) {
        s->may_pay = firth_truth(c, true);
    } else if (firth_is_known_at_entry(c, work)) {
        firth_node *chunks =
            firth_intrinsic(c, "chunks_for", FIRTH_I64, 0,
                            FIRTH_ARGUMENTS(firth_without_traps(c, work), firth_index(c, 2)));
        s->may_pay = firth_either(c, s->may_pay, firth_less(c, firth_index(c, 1), chunks));
        team = firth_hold(c, &c->checks, "team", team);
    }
    return firth_select(c->pool, firth_hold(c, &c->checks, "are_apart", apart), team,
                        firth_index(c, 1));
}

static void add_streams(scheduler *s, stretch own, firth_block *block) {
    firth_code *c = s->code;
    int count = choose_streams(own, s->goal.most ? s->goal.most : FIRTH_MOST_STREAMS);
    firth_node *apart = test_apart(s, own, count);
    if (!apart) {
        EACH_JOB (j, own)
            FIRTH_PUSH(c->arena, *block, j->step);
        return;
    }
    firth_block tasks = make_tasks(s, own);
    firth_node *team = choose_team(s, own, count, tasks);
    if (s->goal.overlaps) team = settle_team(s, own, team, apart);
    EACH_JOB (j, own) {
        if (j->is_early) FIRTH_PUSH(c->arena, *block, j->step);
        if (j->is_kernel && !j->is_early)
            firth_add_note(c, j->step->location,
                           firth_format(c->arena, "on stream %d of %d", j->stream + 1, count));
    }
    firth_add_step(c, block,
                   (firth_step){FIRTH_STEP_STREAMS, own.jobs[own.first].step->location,
                                .value = team, .body = tasks});
}

/* Stretches */

/* The first of the stretch's marked jobs that this one does not wait for, or itself. */
static int first_beside(stretch own, const uint64_t *marks, int number) {
    for (int word = own.first / 64; word <= number / 64; word++) {
        uint64_t beside = marks[word] & ~own.jobs[number].ancestors[word];
        if (beside) return 64 * word + __builtin_ctzll(beside);
    }
    return number;
}

/* Looks only at kernels of at least `least` cycles. A small side branch may tie a whole model into
 * one stretch, so one that does not pay is cut again without its smaller kernels. */
static void add_stretches(scheduler *s, stretch all, double least, firth_block *block) {
    firth_arena *arena = s->code->arena;
    uint64_t *marks = FIRTH_NEW_ARRAY(arena, uint64_t, all.end / 64 + 1);
    FIRTH_LIST(stretch) found = {0};
    for (int at = all.first; at < all.end; at++) {
        if (!all.jobs[at].is_kernel || all.jobs[at].cycles < least) continue;
        int first = first_beside(all, marks, at);
        marks[at / 64] |= (uint64_t)1 << at % 64;
        if (first == at) continue;
        for (; found.count && found.items[found.count - 1].end > first; found.count--)
            if (found.items[found.count - 1].first < first)
                first = found.items[found.count - 1].first;
        FIRTH_PUSH(arena, found, (stretch){all.jobs, first, at + 1});
    }
    int done = all.first;
    FIRTH_EACH (own, found) {
        for (; done < own->first; done++)
            FIRTH_PUSH(arena, *block, all.jobs[done].step);
        start_afresh(s, *own);
        if (s->goal.most || may_pay(s, *own))
            add_streams(s, *own, block);
        else
            add_stretches(s, *own, least * COARSENING, block);
        done = own->end;
    }
    for (; done < all.end; done++)
        FIRTH_PUSH(arena, *block, all.jobs[done].step);
}

static bool holds_kernel(firth_block block) {
    return firth_has_step(block, FIRTH_STEP_CALL) || firth_has_loop(block);
}

static job *list_jobs(scheduler *s, firth_block steps) {
    firth_code *c = s->code;
    firth_numbers *waits = firth_find_order(&s->ordering, steps);
    job *jobs = FIRTH_NEW_ARRAY(c->arena, job, steps.count);
    for (int at = 0; at < steps.count; at++) {
        firth_block one = firth_slice(steps, at, at + 1);
        jobs[at] =
            (job){steps.items[at], waits[at], FIRTH_NEW_ARRAY(c->arena, uint64_t, at / 64 + 1),
                  .cycles = 1, .is_kernel = holds_kernel(one)};
        if (jobs[at].is_kernel)
            jobs[at].cycles = firth_typical_duration(c, firth_duration_of(&s->timer, one).alone, 1);
        FIRTH_EACH (earlier, waits[at]) {
            for (int word = 0; word <= *earlier / 64; word++)
                jobs[at].ancestors[word] |= jobs[*earlier].ancestors[word];
            jobs[at].ancestors[*earlier / 64] |= (uint64_t)1 << *earlier % 64;
        }
    }
    return jobs;
}

static firth_block schedule_block(scheduler *s, firth_block block) {
    firth_block steps = {0}, result = {0};
    int kernels = 0;
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(s->code, &steps, **each);
        kernels += holds_kernel(firth_slice(steps, steps.count - 1, steps.count));
        if (step->kind == FIRTH_STEP_GROUP) continue;
        step->body = schedule_block(s, step->body);
        step->other = schedule_block(s, step->other);
    }
    if (kernels < 2) return steps;
    for (int first = 0; first < steps.count; first += LONGEST_WINDOW) {
        int count = steps.count - first < LONGEST_WINDOW ? steps.count - first : LONGEST_WINDOW;
        job *jobs = list_jobs(s, firth_slice(steps, first, first + count));
        add_stretches(s, (stretch){jobs, 0, count}, 1, &result);
    }
    return result;
}

firth_node *firth_schedule_streams(firth_code *c, firth_stream_goal goal) {
    scheduler s = {
        c,
        goal,
        {c, {.arena = c->arena}, goal.repeats_loops},
        {c, goal.overlaps ? TRIPS_OF_A_WHILE_IN_C : TRIPS_OF_A_WHILE, {.arena = c->arena}},
        firth_truth(c, false)};
    if (goal.most == 1) return s.may_pay;
    firth_count_mentions(c, c->body, &s.ordering.mentions, 1);
    c->body = schedule_block(&s, c->body);
    return s.may_pay;
}
