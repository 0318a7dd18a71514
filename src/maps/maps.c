#include "maps/maps.h"

#include "ir/scratch.h"

#include <string.h>

enum { MOST_GUESTS = 32 };

firth_maps firth_start_maps(firth_code *c, const firth_cpu *cpu, bool exact) {
    return (firth_maps){c,
                        *cpu,
                        exact,
                        .prepared = {.arena = c->arena},
                        .recipes = {.arena = c->arena},
                        .remarks = {.arena = c->arena},
                        .guests = {.arena = c->arena}};
}

void firth_remark(firth_maps *m, firth_location location, const char *format, ...) {
    firth_arena *arena = m->remarks.arena;

    firth_text text = {.arena = m->code->arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&text, format, arguments);
    va_end(arguments);
    if (!location.node) {
        firth_add_note(m->code, location, firth_string(&text));
        return;
    }
    firth_strings *known = firth_get(&m->remarks, location.node);
    if (!known) known = FIRTH_NEW(arena, firth_strings);
    firth_put(&m->remarks, location.node, known);
    FIRTH_EACH (remark, *known)
        if (strcmp(*remark, firth_string(&text)) == 0) return;
    FIRTH_PUSH(arena, *known, firth_format(arena, "%s", firth_string(&text)));
}

void firth_remark_on_loops(firth_maps *m, firth_block steps, const char *text) {
    firth_block all = firth_all_steps(m->code, steps);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_FOR || (*step)->kind == FIRTH_STEP_WHILE ||
            (*step)->external)
            firth_remark(m, (*step)->location, "%s", text);
}

void firth_note_guest(firth_maps *m, firth_location host, firth_location guest) {
    if (!host.node || !guest.node || host.node == guest.node) return;
    firth_strings *known = firth_get(&m->guests, host.node);
    if (!known) known = FIRTH_NEW(m->guests.arena, firth_strings);
    firth_put(&m->guests, host.node, known);
    const firth_strings *brought = firth_get(&m->guests, guest.node);
    for (int i = 0, count = brought ? brought->count : 0; i <= count; i++) {
        const char *node = i < count ? brought->items[i] : guest.node;
        if (node != host.node && known->count < MOST_GUESTS && !firth_has_string(*known, node))
            FIRTH_PUSH(m->guests.arena, *known, node);
    }
}

const char *firth_name_place(const firth_maps *m, firth_location location) {
    return location.node ? location.node
                         : firth_format(m->code->arena, "the loop at line %d", location.line);
}

firth_block firth_rewrite_boxes(firth_maps *m, firth_block block, firth_box_rewrite *rewrite) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        if (firth_is_box(*each)) {
            firth_scratch scratch = firth_begin_scratch(m->code);
            firth_block steps = {0};
            rewrite(m, *each, &steps);
            firth_add_steps(m->code, &result, firth_end_scratch(&scratch, steps));
            continue;
        }
        firth_step *step = firth_add_step(m->code, &result, **each);
        if (!firth_is_plan_control(step)) continue;
        firth_node *outer = m->trip;
        if (step->kind == FIRTH_STEP_FOR) m->trip = firth_value_of(m->code, step->variable);
        step->other = firth_rewrite_boxes(m, step->other, rewrite);
        step->body = firth_rewrite_boxes(m, step->body, rewrite);
        m->trip = outer;
    }
    return result;
}

firth_map firth_count_stores(firth_code *c, firth_block block) {
    firth_map stores = {.arena = c->arena};
    firth_block all = firth_all_steps(c, block);
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN)
            firth_add_tally(&stores, (*step)->target->variable, 1);
    return stores;
}

firth_variable *firth_defined_array(firth_code *c, const firth_map *stores, firth_box box) {
    if (!box.loops.count || !firth_fills_array(c, box)) return NULL;
    firth_variable *array = firth_store_of(box)->target->variable;
    bool is_own = array->role == FIRTH_TEMPORARY && !array->ring && firth_tally(stores, array) == 1;
    return is_own ? array : NULL;
}
