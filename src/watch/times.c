/* Each kernel becomes
 *
 *     if (wants_work()) { operations = ...; bytes = ...; }
 *     start = now(); kernel; ran(site, start, operations, bytes);
 *
 * In a region of C, a kernel is a group, or else a loop that holds none. */
#include "watch/watch.h"

#include "ir/external.h"
#include "ir/walk.h"
#include "plan/plan.h"
#include "watch/site.h"
#include "watch/work.h"

enum { MOST_NAMES = 3 };

static firth_node *nothing(firth_code *c) {
    return firth_number(c->pool, FIRTH_F64, 0);
}

static firth_workload add_counting(firth_code *c, firth_block source, firth_block kernel,
                                   firth_block *block) {
    firth_block counting = {0};
    firth_workload work = firth_count_work(c, source, firth_named_in(c, kernel), &counting);
    firth_node **parts[] = {&work.operations, &work.bytes};
    for (int i = 0; i < FIRTH_COUNT(parts); i++) {
        if ((*parts[i])->op == FIRTH_CONSTANT) continue;
        firth_node *held =
            firth_value_of(c, firth_new_variable(c, "work", FIRTH_TEMPORARY, FIRTH_F64));
        firth_add_assign(c, block, held, nothing(c));
        firth_add_assign(c, &counting, held, *parts[i]);
        *parts[i] = held;
    }
    if (counting.count)
        firth_add_if(c, block,
                     firth_convert(c->pool, FIRTH_BOOL,
                                   firth_add_hook(c, block, "wants_work", FIRTH_I32, NULL)),
                     counting, (firth_block){0});
    return work;
}

/* Starts the clock in `block`, and returns the step that stops it. */
static firth_block start_clock(firth_sites *sites, firth_site site, firth_workload work,
                               firth_block *block) {
    firth_code *c = sites->code;
    firth_node *start = firth_add_hook(c, block, "now", FIRTH_F64, NULL);
    firth_block stop = {0};
    firth_add_hook(
        c, &stop, "ran", FIRTH_VOID,
        FIRTH_ARGUMENTS(firth_add_site(sites, site), start, work.operations, work.bytes));
    return stop;
}

static const char *name_results(firth_code *c, firth_block source) {
    firth_variables changed = firth_changed_in(c, source), own = firth_declared_in(c, source);
    firth_strings names = {0};
    FIRTH_EACH (each, changed) {
        const firth_variable *v = *each;
        if (!v->rank || !v->name || firth_is_among(own, v) || firth_has_string(names, v->name))
            continue;
        FIRTH_PUSH(c->arena, names, names.count < MOST_NAMES ? v->name : "...");
        if (names.count > MOST_NAMES) break;
    }
    return firth_join(c->arena, names);
}

/* Tiles and panels are rounded up, so work is counted on the loops that they were made from. */
static firth_block source_of(firth_code *c, const firth_step *step) {
    if (step->source.count) return step->source;
    return step->nest ? source_of(c, step->nest) : firth_single(c, (firth_step *)step);
}

static firth_bytes name_guests(firth_code *c, const firth_map *guests, const char *node) {
    const firth_strings *nodes = guests && node ? firth_get(guests, node) : NULL;
    firth_text names = {.arena = c->arena};
    for (int i = 0; nodes && i < nodes->count; i++)
        firth_print(&names, "%s%c", nodes->items[i], 0);
    return (firth_bytes){names.bytes, names.length};
}

static void add_kernel(firth_sites *sites, const firth_map *guests, firth_step *step,
                       firth_block *block) {
    firth_code *c = sites->code;
    firth_block source = source_of(c, step);
    bool is_counted = step->callee && step->callee->is_fallback; /* with the call that declined */
    firth_workload work = is_counted ? (firth_workload){nothing(c), nothing(c)}
                                     : add_counting(c, source, firth_single(c, step), block);
    firth_site site = {FIRTH_SITE_KERNEL, step->location,
                       .name = step->external ? firth_format(c->arena, "%s()", step->external->name)
                                              : name_results(c, source)};
    site.names = name_guests(c, guests, step->location.node);
    if (!site.location.file && step->external) site.location = step->external->location;
    firth_block stop = start_clock(sites, site, work, block);
    FIRTH_PUSH(c->arena, *block, step);
    firth_add_steps(c, block, stop);
}

static bool is_loop(const firth_step *step) {
    return step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE;
}

static bool holds_plan(firth_block one) {
    return firth_has_step(one, FIRTH_STEP_GROUP) || firth_has_step(one, FIRTH_STEP_CALL) ||
           firth_has_step(one, FIRTH_STEP_STREAMS);
}

static firth_block time_block(firth_sites *sites, const firth_map *guests, firth_block block,
                              bool in_loop) {
    firth_code *c = sites->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        bool is_plan = holds_plan(firth_single(c, step));
        if (step->kind == FIRTH_STEP_CALL || step->kind == FIRTH_STEP_GROUP ||
            (is_loop(step) && !is_plan)) {
            add_kernel(sites, guests, step, &result);
            continue;
        }
        bool is_span =
            is_plan && (step->location.node ? is_loop(step) || step->kind == FIRTH_STEP_IF
                                            : is_loop(step) && !in_loop);
        firth_site site = {FIRTH_SITE_SPAN, .location = step->location};
        firth_block stop =
            is_span ? start_clock(sites, site, (firth_workload){nothing(c), nothing(c)}, &result)
                    : (firth_block){0};
        firth_step *copy = firth_add_step(c, &result, *step);
        copy->other = time_block(sites, guests, step->other, in_loop || is_loop(step));
        copy->body = time_block(sites, guests, step->body, in_loop || is_loop(step));
        firth_add_steps(c, &result, stop);
    }
    return result;
}

void firth_time_kernels(firth_code *c, const firth_map *guests) {
    firth_sites sites = firth_start_sites(c);
    c->body = time_block(&sites, guests, c->body, false);
}

void firth_time_routine(firth_code *c, firth_block source, firth_location location) {
    firth_sites sites = firth_start_sites(c);
    firth_block body = {0};
    firth_workload work = add_counting(c, source, c->body, &body);
    firth_block stop =
        start_clock(&sites, (firth_site){FIRTH_SITE_KERNEL, .location = location}, work, &body);
    firth_add_steps(c, &body, firth_add_at_exits(c, c->body, stop));
    c->body = body;
}
