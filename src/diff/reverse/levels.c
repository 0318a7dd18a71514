#include "diff/reverse/reversal.h"

typedef FIRTH_LIST(int) places;

firth_level *firth_new_level(firth_code *c, firth_block steps, firth_place outer) {
    firth_map none = {.arena = c->arena};
    firth_level *level = FIRTH_NEW(c->arena, firth_level);
    *level = (firth_level){outer.level,
                           outer.at,
                           .steps = steps,
                           .changes = none,
                           .before = FIRTH_NEW_ARRAY(c->arena, firth_block, steps.count + 1),
                           .instead = FIRTH_NEW_ARRAY(c->arena, firth_block, steps.count + 1),
                           .recalled = none,
                           .held = none,
                           .copied = none,
                           .models = none};
    if (outer.level) {
        level->step = firth_step_at(outer);
        level->kind = outer.level->kind;
        level->depth = outer.level->depth + firth_is_loop_level(level);
    }
    for (int at = 0; at < steps.count; at++) {
        level->instead[at] = firth_slice(steps, at, at + 1);
        firth_variables changed = firth_changed_in(c, level->instead[at]);
        FIRTH_EACH (variable, changed) {
            places *known = firth_get(&level->changes, *variable);
            if (!known) known = FIRTH_NEW(c->arena, places);
            firth_put(&level->changes, *variable, known);
            FIRTH_PUSH(c->arena, *known, at);
        }
    }
    return level;
}

/* How many of the places are before `at`. */
static int count_before(const places *known, int at) {
    int low = 0, high = known ? known->count : 0;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (known->items[middle] < at)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int firth_last_change(firth_place p, const firth_variable *variable) {
    const places *known = firth_get(&p.level->changes, variable);
    int count = count_before(known, p.at);
    return known && count ? known->items[count - 1] : -1;
}

int firth_next_change(firth_place p, const firth_variable *variable) {
    const places *known = firth_get(&p.level->changes, variable);
    int count = count_before(known, p.at);
    return known && count < known->count ? known->items[count] : p.level->steps.count;
}

bool firth_is_loop_level(const firth_level *level) {
    return level->step && level->step->kind == FIRTH_STEP_FOR;
}

static bool declares(const firth_level *level, const firth_variable *array) {
    int first = firth_next_change((firth_place){(firth_level *)level, 0}, array);
    return first < level->steps.count && level->steps.items[first]->kind == FIRTH_STEP_DECLARE;
}

bool firth_outlasts(firth_place p, const firth_variable *variable) {
    for (; p.level; p = (firth_place){p.level->outer, p.level->at + 1}) {
        if (firth_is_loop_level(p.level)) p.at = 0;
        if (firth_next_change(p, variable) < p.level->steps.count ||
            (p.level->outer && declares(p.level, variable)))
            return false;
    }
    return true;
}

firth_place firth_place_in_root(firth_place p) {
    while (p.level->outer)
        p = (firth_place){p.level->outer, p.level->at};
    return p;
}

firth_block firth_forward_of(firth_code *c, const firth_level *level) {
    firth_block forward = {0};
    for (int at = 0; at <= level->steps.count; at++) {
        firth_add_steps(c, &forward, level->before[at]);
        firth_add_steps(c, &forward, level->instead[at]);
    }
    return forward;
}
