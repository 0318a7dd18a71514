/* Data stays on the device. A short step between launches runs there too, in one thread, and a
 * scalar that only such steps and launches read never leaves. The host has the control flow, the
 * scalars that decide it, and the nests that have no parallelism. */
#include "plan/gpu/sides.h"

enum { BRIEF_CYCLES = 2000, BYTES_OF_ONE_THREAD = 2048 };

typedef struct chooser {
    firth_sides sides;
    firth_code *code;
    firth_map mentions;
    firth_map needed; /* the scalars that the host reads */
    firth_block open; /* the steps that either side could run */
    firth_block launches;
    bool is_idle; /* a region that launches nothing, and is left as written */
    int count;    /* of all that has been marked, to tell when nothing more is */
} chooser;

static void mark(chooser *k, firth_map *marks, const firth_variable *variable) {
    for (const firth_variable *v = variable; v && !firth_get(marks, v); v = v->ring) {
        firth_put(marks, v, v);
        k->count++;
    }
}

static void need(chooser *k, firth_nodes reads) {
    FIRTH_EACH (read, reads)
        if (!(*read)->variable->rank) mark(k, &k->needed, (*read)->variable);
}

static void need_all(chooser *k, firth_block steps) {
    firth_variables named = firth_named_in(k->code, steps);
    FIRTH_EACH (variable, named)
        if (!(*variable)->rank) mark(k, &k->needed, *variable);
}

bool firth_is_in_mixed_ring(const firth_variable *array) {
    for (const firth_variable *other = array->ring; other && other != array; other = other->ring)
        if (firth_is_callers(other) != firth_is_callers(array)) return true;
    return false;
}

/* What each step could be */

static bool declares_for_others(const chooser *k, firth_block steps) {
    firth_variables declared = firth_declared_in(k->code, steps);
    FIRTH_EACH (array, declared)
        if ((*array)->role == FIRTH_OUTPUT ||
            firth_mentions_in(k->code, steps, *array) < firth_tally(&k->mentions, *array))
            return true;
    return false;
}

/* Swapping such arrays only trades their elements, so the host can swap copies of them instead. */
static bool swaps_only_like_temporaries(firth_code *c, firth_block steps) {
    firth_block all = firth_all_steps(c, steps);
    FIRTH_EACH (step, all) {
        if ((*step)->kind != FIRTH_STEP_SWAP) continue;
        const firth_variable *a = (*step)->target->variable;
        firth_node *count = firth_element_count(c, a);
        if (firth_is_callers(a) || firth_is_in_mixed_ring(a) ||
            !firth_is_known_at_entry(c, count) ||
            firth_element_count(c, (*step)->value->variable) != count)
            return false;
    }
    return true;
}

static bool is_control(const chooser *k, firth_step *step) {
    firth_block one = firth_single(k->code, step);
    if (step->kind == FIRTH_STEP_DECLARE || step->kind == FIRTH_STEP_RETURN ||
        step->kind == FIRTH_STEP_SWAP)
        return true;
    if (step->kind == FIRTH_STEP_IF &&
        (firth_has_step(one, FIRTH_STEP_RETURN) || firth_has_step(one, FIRTH_STEP_SWAP) ||
         firth_has_loop(one)))
        return true;
    return !swaps_only_like_temporaries(k->code, one) || firth_holds_device_work(one) ||
           declares_for_others(k, one);
}

static bool has_inner_loops(firth_code *c, const firth_step *step) {
    firth_block inner = firth_all_steps(c, step->body);
    FIRTH_EACH (loop, inner)
        if ((*loop)->kind == FIRTH_STEP_FOR && (*loop)->end->op != FIRTH_CONSTANT) return true;
    return false;
}

/* Why the step stays on the host whatever its data, or NULL. Between the launches of a loop, one
 * thread's pass over a row costs less than copying whole arrays there and back. */
static const char *reason_to_stay(const chooser *k, firth_step *step, bool among_launches) {
    firth_code *c = k->code;
    firth_block one = firth_single(c, step);
    const char *obstacle = firth_gpu_obstacle(c, one, k->sides.maps->exact),
               *serial = "it has no parallelism that a GPU could use";
    if (firth_has_step(one, FIRTH_STEP_SWAP)) return serial;
    if (obstacle || !firth_has_loop(one)) return obstacle;
    if (k->is_idle) return serial;
    firth_variables declared = firth_declared_in(c, one), named = firth_named_in(c, one);
    FIRTH_EACH (array, declared)
        if (firth_fixed_bytes(c, *array) > BYTES_OF_ONE_THREAD) return serial;
    FIRTH_EACH (array, named)
        if (!k->sides.maps->is_loaded && firth_is_in_mixed_ring(*array)) return NULL;
    if (firth_has_step(one, FIRTH_STEP_WHILE)) return serial;
    if (firth_is_brief(c, one, BRIEF_CYCLES)) return NULL;
    return among_launches && !has_inner_loops(c, step) ? NULL : serial;
}

static void survey(chooser *k, firth_block block, bool among_launches) {
    firth_code *c = k->code;
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        if (firth_is_device_work(step)) {
            firth_set_tally(&k->sides.of_steps, step, FIRTH_LAUNCHED);
            FIRTH_PUSH(c->arena, k->launches, step);
            need(k, firth_step_reads(c, step));
        } else if (is_control(k, step)) {
            firth_set_tally(&k->sides.of_steps, step, FIRTH_CONTROL);
            need(k, firth_step_reads(c, step));
            bool repeats_launches =
                step->kind != FIRTH_STEP_IF && firth_holds_device_work(firth_single(c, step));
            survey(k, step->other, among_launches || repeats_launches);
            survey(k, step->body, among_launches || repeats_launches);
        } else {
            const char *reason = reason_to_stay(k, step, among_launches);
            firth_set_tally(&k->sides.of_steps, step, reason ? FIRTH_HOST_NEST : FIRTH_HOST_STEP);
            if (!reason) FIRTH_PUSH(c->arena, k->open, step);
            if (!reason) continue;
            need_all(k, firth_single(c, step));
            firth_remark_on_loops(k->sides.maps, firth_single(c, step),
                                  firth_format(c->arena, "stays on the host, since %s", reason));
        }
    }
}

/* What the host needs */

static bool only_sets_scalars(firth_code *c, firth_step *step) {
    firth_variables changed = firth_changed_in(c, firth_single(c, step));
    FIRTH_EACH (variable, changed)
        if ((*variable)->rank || (*variable)->role == FIRTH_INDEX) return false;
    return true;
}

static bool sets_for_host(const chooser *k, firth_step *step) {
    firth_variables changed = firth_changed_in(k->code, firth_single(k->code, step));
    FIRTH_EACH (scalar, changed)
        if (firth_get(&k->needed, *scalar)) return only_sets_scalars(k->code, step);
    return false;
}

static void find_needs(chooser *k) {
    firth_code *c = k->code;
    firth_variables named = firth_named_in(c, c->body);
    FIRTH_EACH (variable, named) {
        need(k, firth_extent_reads(c, *variable));
        if ((*variable)->role == FIRTH_OUTPUT) mark(k, &k->needed, *variable);
    }
    for (int known = -1; known < k->count;) {
        known = k->count;
        for (int i = k->open.count - 1; i >= 0; i--)
            if (sets_for_host(k, k->open.items[i])) need_all(k, firth_slice(k->open, i, i + 1));
    }
}

/* What the device holds */

static bool may_overlap(const firth_variable *a, const firth_variable *b) {
    if (!a->parameter || !b->parameter || a->parameter->is_restrict || b->parameter->is_restrict)
        return false;
    return firth_is_floating(a->type) == firth_is_floating(b->type) ||
           firth_type_size(a->type) == 1 || firth_type_size(b->type) == 1;
}

/* Once the device may have changed an array, only it knows the elements. */
static void find_written(chooser *k) {
    firth_code *c = k->code;
    firth_block all = firth_all_steps(c, c->body);
    firth_variables written = {0};
    FIRTH_EACH (step, all) {
        firth_step alone = (*step)->nest ? *(*step)->nest : **step;
        if (!(*step)->nest) alone.body = alone.other = (firth_block){0};
        firth_variables changed = firth_changed_in(c, firth_single(c, &alone));
        FIRTH_EACH (array, changed)
            if (firth_is_callers(*array)) firth_include(c, &written, *array);
    }
    FIRTH_EACH (array, written) {
        mark(k, &k->sides.written, *array);
        mark(k, &k->sides.on_device, *array);
        FIRTH_EACH (other, c->arguments) {
            if (k->sides.maps->is_loaded || !(*other)->rank || !may_overlap(*array, *other))
                continue;
            mark(k, &k->sides.written, *other);
            mark(k, &k->sides.on_device, *other);
        }
    }
}

static void give_to_device(chooser *k, firth_step *step) {
    firth_block one = firth_single(k->code, step);
    firth_variables named = firth_named_in(k->code, one), changed = firth_changed_in(k->code, one),
                    declared = firth_declared_in(k->code, one);
    FIRTH_EACH (array, named)
        if ((*array)->rank && !firth_is_among(declared, *array))
            mark(k, &k->sides.on_device, *array);
    FIRTH_EACH (scalar, changed)
        if (!(*scalar)->rank && (*scalar)->role != FIRTH_INDEX && !firth_get(&k->needed, *scalar))
            mark(k, &k->sides.on_device, *scalar);
}

/* The caller's arrays may be on the device already, even if no launch uses them. A program reads
 * even single numbers there, since a kernel's argument that varies would keep it out of a graph. */
static bool has_device_data(const chooser *k, firth_step *step) {
    firth_variables named = firth_named_in(k->code, firth_single(k->code, step));
    bool is_light = !k->sides.maps->is_loaded && only_sets_scalars(k->code, step);
    FIRTH_EACH (each, named) {
        bool is_steady = firth_is_callers(*each) && !firth_get(&k->sides.written, *each);
        if (is_steady ? !is_light
                      : firth_get(&k->sides.on_device, *each) &&
                            !firth_is_weight(k->sides.maps, *each) && (*each)->role != FIRTH_DATA)
            return true;
    }
    return false;
}

static void follow_data(chooser *k) {
    FIRTH_EACH (launch, k->launches)
        give_to_device(k, *launch);
    for (int known = -1; known < k->count;) {
        known = k->count;
        FIRTH_EACH (each, k->open) {
            firth_step *step = *each;
            if (firth_side_of(&k->sides, step) == FIRTH_ONE_THREAD || sets_for_host(k, step) ||
                !has_device_data(k, step))
                continue;
            firth_set_tally(&k->sides.of_steps, step, FIRTH_ONE_THREAD);
            give_to_device(k, step);
            firth_remark_on_loops(k->sides.maps, firth_single(k->code, step),
                                  "on the GPU in one thread, beside its data");
        }
    }
}

/* A region often starts by reading scalars, or with a nest that is the host's anyway. */
static void find_leading(chooser *k) {
    firth_code *c = k->code;
    FIRTH_EACH (step, c->body) {
        firth_side side = firth_side_of(&k->sides, *step);
        bool is_light = side == FIRTH_HOST_STEP && only_sets_scalars(c, *step);
        if (!is_light && side != FIRTH_HOST_NEST && (*step)->kind != FIRTH_STEP_DECLARE) return;
        k->sides.leading++;
        if (is_light && (*step)->kind == FIRTH_STEP_ASSIGN && (*step)->value->op == FIRTH_CONSTANT)
            continue;
        if (is_light) need_all(k, firth_single(c, *step));
    }
}

firth_sides firth_choose_sides(firth_maps *m) {
    firth_code *c = m->code;
    firth_map empty = {.arena = c->arena};
    chooser k = {{m, c, empty, empty, empty, 0}, c, empty, .needed = empty};
    firth_count_mentions(c, c->body, &k.mentions, 1);
    k.is_idle = !m->is_loaded && !firth_holds_device_work(c->body);
    survey(&k, c->body, false);
    if (!m->is_loaded) find_leading(&k);
    find_needs(&k);
    find_written(&k);
    follow_data(&k);
    FIRTH_EACH (step, k.open) {
        firth_block one = firth_single(c, *step);
        if (firth_side_of(&k.sides, *step) != FIRTH_HOST_STEP || !firth_has_loop(one)) continue;
        firth_remark_on_loops(m, one, "stays on the host, beside its data");
    }
    return k.sides;
}
