/* A map is left to be scheduled, and its whole array is shown after it. Any other step runs as it
 * is written, and marks and tests each element as it stores it. So nothing is looked at that the
 * step did not write, and a NaN is found at its own statement. */
#include "watch/watch.h"

#include "ir/external.h"
#include "maps/box.h"
#include "watch/hooks.h"
#include "watch/site.h"

#include <math.h>

typedef struct watcher {
    firth_code *code;
    firth_sites sites;
    const firth_program *program; /* or NULL */
    firth_variables ports;        /* of a process */
    firth_map hidden;             /* arrays that are not watched */
    firth_map defined;            /* temporaries that have no unwritten element */
    firth_map makers;             /* for each variable of a model, the node that first names it */
    firth_map mentions;

    /* Of the step that is being watched. */
    firth_site step;
    firth_variables declared, marked;
    firth_variables read; /* by it, and by the steps of its node before it */
} watcher;

/* Sites */

static bool holds_nan(firth_code *c, const firth_variable *table) {
    if (!firth_is_floating(table->type)) return false;
    int64_t count = firth_element_count(c, table)->constant.integer;
    for (int64_t i = 0; i < count; i++) {
        const char *element = (const char *)table->table + i * firth_type_size(table->type);
        firth_scalar value = firth_load_scalar(table->type, element);
        if (isnan(firth_convert_scalar(FIRTH_F64, table->type, value).f64)) return true;
    }
    return false;
}

static void begin_step(watcher *w, firth_block steps, firth_location location) {
    firth_code *c = w->code;
    if (!location.node || location.node != w->step.location.node) w->read = (firth_variables){0};
    w->step =
        (firth_site){w->ports.count ? FIRTH_SITE_PUSH : FIRTH_SITE_VALUE, .location = location};
    w->declared = firth_declared_in(c, steps);
    w->marked = (firth_variables){0};
    firth_block all = firth_all_steps(c, steps);
    FIRTH_EACH (step, all) {
        firth_nodes loads = firth_step_reads(c, *step);
        FIRTH_EACH (load, loads)
            firth_include(c, &w->read, (*load)->variable);
    }
    firth_text inputs = {.arena = c->arena};
    FIRTH_EACH (each, w->read) {
        const firth_variable *v = *each;
        if (v->role == FIRTH_ARGUMENT && v->name) firth_print(&inputs, "%s%c", v->name, 0);
        if (v->role == FIRTH_DATA && holds_nan(c, v)) w->step.tainted = v->name;
    }
    w->step.names = (firth_bytes){inputs.bytes, inputs.length};
}

static firth_site site_of(const watcher *w, const firth_variable *v) {
    firth_site site = w->step;
    site.name = v->name;
    site.type = v->type;
    site.rank = v->rank;
    for (int i = 0; w->program && v->type == FIRTH_U16 && i < w->code->outputs.count; i++) {
        firth_dtype dtype = w->program->results.items[i].dtype;
        if (w->code->outputs.items[i] == v && firth_working_type(dtype) != v->type)
            site.half = dtype;
    }
    return site;
}

/* Calls a hook that takes a number for each of the site's axes after `first`, and may ask to stop.
 */
static void add_report(watcher *w, firth_block *block, const char *hook, firth_site site,
                       firth_node *const *first, firth_node *const *axes) {
    firth_code *c = w->code;
    firth_node *arguments[FIRTH_MAX_RANK + 4] = {firth_add_site(&w->sites, site)};
    int count = 1;
    while (first && *first)
        arguments[count++] = *first++;
    for (int axis = 0; axis < site.rank; axis++)
        arguments[count++] = firth_convert(c->pool, FIRTH_F64, axes[axis]);
    firth_node *stops =
        firth_add_hook(c, block, hook, w->program ? FIRTH_I32 : FIRTH_VOID, arguments);
    if (!stops) return;
    firth_block leave = {0};
    firth_add_step(
        c, &leave,
        (firth_step){FIRTH_STEP_RETURN, .value = firth_number(c->pool, FIRTH_I32, FIRTH_STOPPED)});
    firth_add_if(c, block, firth_convert(c->pool, FIRTH_BOOL, stops), leave, (firth_block){0});
}

static void add_show(watcher *w, firth_block *block, firth_variable *v, int marks) {
    firth_code *c = w->code;
    if (firth_get(&w->hidden, v)) return;
    add_report(w, block, "show", site_of(w, v),
               FIRTH_ARGUMENTS(firth_number(c->pool, FIRTH_I32, marks), firth_address(c, v, NULL)),
               v->extents);
}

/* Stores */

/* A tape, or a copy of a work array, may take elements that were never written. What one node gives
 * to another has none. */
static bool may_copy_garbage(const watcher *w, const firth_step *store) {
    const firth_node *from = store->value;
    return store->target->variable->role == FIRTH_TEMPORARY && from->op == FIRTH_LOAD &&
           from->input_count && from->variable->role == FIRTH_TEMPORARY &&
           !firth_get(&w->defined, from->variable) &&
           firth_get(&w->makers, from->variable) == w->step.location.node;
}

static void add_test(watcher *w, firth_block *block, firth_node *value, firth_site site,
                     const firth_node *element) {
    firth_code *c = w->code;
    if (!firth_is_floating(value->type)) return;
    firth_block report = {0};
    site.rank = element->input_count;
    add_report(w, &report, "nan", site, NULL, element->inputs);
    firth_add_if(c, block, firth_binary(c->pool, FIRTH_NE, value, value), report, (firth_block){0});
}

static void add_mark(watcher *w, firth_block *block, firth_node *element) {
    firth_code *c = w->code;
    int marks = 0;
    while (marks < w->marked.count && w->marked.items[marks] != element->variable)
        marks++;
    if (marks == FIRTH_MOST_MARKED || firth_is_among(w->declared, element->variable)) return;
    firth_include(c, &w->marked, element->variable);
    firth_add_hook(
        c, block, "mark", FIRTH_VOID,
        FIRTH_ARGUMENTS(firth_number(c->pool, FIRTH_I32, marks), firth_flat_index(c, element)));
}

static void watch_store(watcher *w, firth_step *store, firth_block *block) {
    firth_node *element = store->target;
    if (firth_get(&w->hidden, element->variable) || may_copy_garbage(w, store)) return;
    firth_site site = site_of(w, element->variable);
    if (store->location.file && !site.location.node) site.location = store->location;
    if (store->value->op != FIRTH_CONSTANT)
        store->value = firth_hold(w->code, block, "stored", store->value);
    add_test(w, block, store->value, site, element);
    add_mark(w, block, element);
}

/* Every process tests what it pushes, so a NaN that one pulls has come from outside. */
static void watch_pulls(watcher *w, const firth_step *step, firth_block *block) {
    firth_nodes reads = firth_step_reads(w->code, step);
    FIRTH_EACH (read, reads) {
        if ((*read)->op != FIRTH_LOAD || !firth_is_among(w->ports, (*read)->variable)) continue;
        firth_site site = site_of(w, (*read)->variable);
        site.kind = FIRTH_SITE_PULL;
        add_test(w, block, *read, site, *read);
    }
}

static firth_block watch_stores(watcher *w, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(w->code, *each);
        step->style = (firth_style){0};
        if (step->kind == FIRTH_STEP_ASSIGN) watch_pulls(w, step, &result);
        if (step->kind == FIRTH_STEP_ASSIGN && step->target->input_count)
            watch_store(w, step, &result);
        step->other = watch_stores(w, step->other);
        step->body = watch_stores(w, step->body);
        FIRTH_PUSH(w->code->arena, result, step);
    }
    return result;
}

static firth_block show_marked(watcher *w) {
    firth_block steps = {0};
    for (int i = 0; i < w->marked.count; i++)
        add_show(w, &steps, w->marked.items[i], i);
    return steps;
}

/* Steps */

/* The real scalars that a loop leaves for later steps, and any step for the caller. */
static void show_scalars(watcher *w, firth_block one, firth_block *block) {
    firth_code *c = w->code;
    firth_variables changed = firth_changed_in(c, one);
    firth_map inside = {.arena = c->arena};
    firth_count_mentions(c, one, &inside, 1);
    const firth_step *step = one.items[0];
    bool is_constant = step->kind == FIRTH_STEP_ASSIGN && step->value->op == FIRTH_CONSTANT;
    FIRTH_EACH (each, changed) {
        firth_variable *v = *each;
        bool outlives =
            firth_has_loop(one) && firth_tally(&inside, v) < firth_tally(&w->mentions, v);
        bool is_result = v->role == FIRTH_OUTPUT && !is_constant;
        if (!v->rank && firth_is_floating(v->type) && (outlives || is_result))
            add_show(w, block, v, FIRTH_WHOLE_ARRAY);
    }
}

static void show_written_by_call(watcher *w, const firth_step *call, firth_block *block) {
    for (int i = 0; i < call->arguments.count; i++) {
        firth_node *argument = call->arguments.items[i];
        if (argument->op != FIRTH_ADDRESS || !call->external->formals.items[i].is_written ||
            !firth_get(&w->defined, argument->variable))
            continue;
        add_show(w, block, argument->variable, FIRTH_WHOLE_ARRAY);
    }
}

static void watch_step(watcher *w, firth_step *step, firth_location location, firth_block *block) {
    firth_code *c = w->code;
    firth_block one = firth_single(c, step);
    begin_step(w, one, location);
    firth_box box = firth_open_box(c, step);
    if (box.loops.count && firth_fills_array(c, box)) {
        FIRTH_PUSH(c->arena, *block, step);
        const firth_step *store = firth_store_of(box);
        if (may_copy_garbage(w, store)) return;
        firth_put(&w->defined, store->target->variable, step);
        add_show(w, block, store->target->variable, FIRTH_WHOLE_ARRAY);
        return;
    }
    firth_add_steps(c, block, watch_stores(w, one));
    firth_add_steps(c, block, show_marked(w));
    show_scalars(w, one, block);
    if (step->external) show_written_by_call(w, step, block);
}

/* In C, a whole nest is one step, unless its arrays trade places. */
static bool is_control(const watcher *w, const firth_step *step) {
    if (w->program) return firth_is_plan_control(step);
    return step->kind == FIRTH_STEP_IF || firth_has_step(step->body, FIRTH_STEP_SWAP) ||
           firth_has_step(step->other, FIRTH_STEP_SWAP);
}

static firth_block watch_block(watcher *w, firth_block block, firth_location around) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_location location = (*each)->location.file ? (*each)->location : around;
        if (is_control(w, *each)) {
            firth_step *step = firth_add_step(w->code, &result, **each);
            step->other = watch_block(w, step->other, location);
            step->body = watch_block(w, step->body, location);
        } else {
            watch_step(w, *each, location, &result);
        }
    }
    return result;
}

static watcher new_watcher(firth_code *c) {
    firth_map empty = {.arena = c->arena};
    watcher w = {c,
                 firth_start_sites(c),
                 .hidden = empty,
                 .defined = empty,
                 .makers = empty,
                 .mentions = empty};
    firth_count_mentions(c, c->body, &w.mentions, 1);
    return w;
}

/* What only one node names is its own business: a padded copy, or a sum that is yet to be masked.
 */
static void hide_work_arrays(watcher *w, firth_block block, const char *around) {
    FIRTH_EACH (each, block) {
        firth_step own = **each;
        const char *node = own.location.node ? own.location.node : around;
        if (is_control(w, &own)) {
            hide_work_arrays(w, own.other, node);
            hide_work_arrays(w, own.body, node);
            own.body = own.other = (firth_block){0};
        }
        if (own.kind == FIRTH_STEP_DECLARE) continue;
        firth_variables named = firth_named_in(w->code, firth_single(w->code, &own));
        FIRTH_EACH (v, named) {
            if ((*v)->role != FIRTH_TEMPORARY || (*v)->ring) continue;
            const char *maker = firth_get(&w->makers, *v);
            if (!maker) firth_put(&w->makers, *v, node);
            if (maker != node) firth_put(&w->hidden, *v, maker ? NULL : *v);
        }
    }
}

void firth_watch_program_values(const firth_program *program) {
    firth_code *c = program->code;
    watcher w = new_watcher(c);
    w.program = program;
    hide_work_arrays(&w, c->body, NULL);
    c->body = watch_block(&w, c->body, program->location);
}

void firth_watch_region_values(firth_code *c) {
    watcher w = new_watcher(c);
    c->body = watch_block(&w, c->body, FIRTH_NOWHERE);
}

void firth_watch_routine_values(firth_code *c, firth_variables ports, firth_location location) {
    watcher w = new_watcher(c);
    w.ports = ports;
    firth_variables named = firth_named_in(c, c->body);
    FIRTH_EACH (v, named)
        if (!firth_is_among(ports, *v)) firth_put(&w.hidden, *v, c);
    begin_step(&w, c->body, location);
    firth_block body = watch_stores(&w, c->body);
    c->body = firth_add_at_exits(c, body, show_marked(&w));
}
