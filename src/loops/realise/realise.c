#include "loops/realise/realise.h"

#include "ir/polynomial.h"
#include "loops/cost.h"
#include "maps/box.h"
#include "steer/ask.h"

enum { JAMMED_COPIES = 4, CHUNK_GRAIN = 16, VECTORS_OF_A_SHORT_LOOP = 2 };
enum { FEWEST_LANES = 4, LONGEST_OVERLAPPED = 3 /* in vectors */ };

typedef struct realiser {
    firth_code *code;
    const firth_goal *goal;
    bool repeats;   /* inside a loop, or one of many kernels */
    bool is_jammed; /* inside copies, which already hide latency and use registers */
} realiser;

static firth_block realise_block(realiser r, firth_block block);
static void realise_loop(realiser r, const firth_step *loop, firth_block *block);

/* All its trips fit in registers at once, and share what is the same for each. */
static bool is_short(const firth_lanes *lanes, const firth_step *loop) {
    const firth_node *trips = firth_minus(lanes->code, loop->end, loop->begin);
    return firth_is_constant(trips, lanes->count) ||
           firth_is_constant(trips, (int64_t)VECTORS_OF_A_SHORT_LOOP * lanes->count);
}

/* Enough independent chains to fill the pipelines, and few enough for the registers. */
static int vector_copies(realiser r, const firth_lanes *lanes, const firth_step *loop) {
    if (loop->style.copies) return loop->style.copies;
    if (firth_has_step(loop->body, FIRTH_STEP_WHILE)) return 2;
    firth_block all = firth_all_steps(r.code, loop->body);
    double cycles = 0;
    FIRTH_EACH (step, all)
        if ((*step)->kind == FIRTH_STEP_ASSIGN)
            cycles += firth_cost(r.code, lanes, *step) * lanes->count;
    int copies = cycles <= 5 ? 4 : cycles <= 14 ? 2 : 1;
    if (firth_has_loop(loop->body)) {
        copies = cycles <= 8 ? 4 : cycles <= 80 || is_short(lanes, loop) ? 2 : 1;
    } else if (!firth_find_accumulators(r.code, loop->body).count) {
        copies = r.is_jammed || cycles > 4 ? 1 : 2;
    } else if (r.is_jammed && copies > 2) {
        copies = 2;
    }
    copies = FIRTH_ASK_OF_LOOP(r.code, loop, "vectors", copies, 1, 2, 4, 8);
    const firth_node *trips = firth_minus(r.code, loop->end, loop->begin);
    while (copies > 1 && trips->op == FIRTH_CONSTANT &&
           trips->constant.integer < copies * lanes->count)
        copies /= 2;
    return copies;
}

static firth_lanes lanes_of(realiser r, const firth_step *loop) {
    return firth_find_lanes(r.code, r.goal, loop->variable, loop->body,
                            firth_declared_in(r.code, loop->body));
}

static void note_vectors(firth_code *c, const firth_step *loop, int lanes) {
    const char *kind = firth_has_loop(loop->body)                     ? " as an outer loop"
                       : firth_find_accumulators(c, loop->body).count ? " as a reduction"
                                                                      : "";
    firth_add_note(c, loop->location,
                   firth_format(c->arena, "vectorised%s, %d lanes", kind, lanes));
}

/* May some trips as well run twice? */
static bool is_repeatable(firth_code *c, const firth_step *loop) {
    firth_variables changed = firth_changed_in(c, loop->body);
    FIRTH_EACH (variable, changed)
        if ((*variable)->rank && (*variable)->may_coincide) return false;
    firth_nodes elements = firth_elements_read(c, loop->body);
    FIRTH_EACH (element, elements)
        if (firth_is_among(changed, (*element)->variable)) return false;
    return !firth_declared_in(c, loop->body).count;
}

/* A few fixed trips get vectors that are no wider than they are, and no scalar tail. Returns
 * whether the last vector is to overlap the one before. */
static bool fit_lanes(firth_lanes *lanes, const firth_step *loop) {
    firth_code *c = lanes->code;
    const firth_node *count = firth_minus(c, loop->end, loop->begin);
    int64_t trips = count->op == FIRTH_CONSTANT ? count->constant.integer : 0;
    if (trips < FEWEST_LANES || trips > (int64_t)LONGEST_OVERLAPPED * lanes->count ||
        loop->style.reduces || firth_find_accumulators(c, loop->body).count)
        return false;
    while (lanes->count > trips)
        lanes->count /= 2;
    return trips % lanes->count && is_repeatable(c, loop);
}

static bool add_vectors(realiser r, const firth_step *loop, firth_block *block) {
    firth_code *c = r.code;
    firth_lanes lanes = lanes_of(r, loop);
    if (lanes.count < 2) return false;
    if (loop->style.strips && firth_has_loop(loop->body) && !is_short(&lanes, loop)) {
        firth_add_note(c, loop->location, "moved inwards in strips");
        realise_loop(r, firth_sink_strips(c, &lanes, loop), block);
        return true;
    }
    firth_block steps = {0}, after = {0};
    firth_step *inner = firth_copy_step(c, loop);
    if (firth_has_loop(loop->body)) {
        inner->body = firth_promote(c, loop->body);
    } else {
        inner = firth_hoist(c, loop, &steps);
        inner = firth_find_interior(&lanes, inner, &steps, &after);
    }
    lanes = lanes_of(r, inner);
    if (lanes.count < 2) return false;
    bool overlaps = fit_lanes(&lanes, inner);
    note_vectors(c, loop, lanes.count);
    if (overlaps)
        firth_vectorise_with_overlap(&lanes, inner, &steps);
    else
        firth_vectorise(&lanes, inner, vector_copies(r, &lanes, inner), &steps);
    firth_add_steps(c, block, steps);
    firth_add_steps(c, block, after);
    return true;
}

typedef struct reuse {
    int streams; /* elements that move with both loops */
    bool shares; /* some element moves with the inner loop alone */
    bool waits;  /* the inner loop's trips wait for each other */
} reuse;

static void find_reuse(firth_code *c, const firth_step *outer, firth_step *inner, reuse *found) {
    firth_nodes elements = firth_elements_of(c, inner);
    firth_variables streamed = {0};
    FIRTH_EACH (element, elements) {
        if (!firth_uses(c, *element, inner->variable)) continue;
        if (firth_uses(c, *element, outer->variable))
            firth_include(c, &streamed, (*element)->variable);
        else
            found->shares = true;
    }
    if (streamed.count > found->streams) found->streams = streamed.count;
    found->waits |=
        inner->style.vector ? false : !inner->style.is_independent || inner->style.reduces;
}

/* Interleaving trips pays if their inner loops share loads, or wait on their own results. */
static int jammed_copies(realiser r, const firth_step *loop) {
    firth_code *c = r.code;
    if (loop->style.copies) return loop->style.copies;
    if (!loop->style.is_independent || loop->style.reduces || loop->style.vector) return 1;
    firth_variables changed = firth_changed_in(c, firth_single(c, (firth_step *)loop));
    firth_block all = firth_all_steps(c, loop->body);
    reuse found = {0};
    FIRTH_EACH (each, all) {
        firth_step *step = *each;
        if (step->kind == FIRTH_STEP_ASSIGN || step->kind == FIRTH_STEP_IF) continue;
        if (step->kind != FIRTH_STEP_FOR || firth_has_loop(step->body) ||
            firth_uses_any(c, step->begin, changed) || firth_uses_any(c, step->end, changed) ||
            firth_block_cost(c, NULL, step->body) > (step->style.vector ? 8 : 24))
            return 1;
        find_reuse(c, loop, step, &found);
    }
    int copies = !found.shares || found.streams > 2 ? 1 : found.streams > 1 ? 2 : JAMMED_COPIES;
    if (found.waits) copies = JAMMED_COPIES;
    return firth_has_loop(loop->body) ? FIRTH_ASK_OF_LOOP(c, loop, "jam", copies, 1, 2, 4, 8) : 1;
}

/* The C compiler cannot tell the rows of jammed trips apart, so it keeps nothing in registers. */
static firth_block promote_serial_loops(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        firth_block one = firth_single(c, *step);
        bool is_serial = (*step)->kind == FIRTH_STEP_FOR && !(*step)->style.vector;
        firth_add_steps(c, &result, is_serial ? firth_promote(c, one) : one);
    }
    return result;
}

static void realise_serially(realiser r, const firth_step *loop, firth_block *block) {
    if (loop->style.vector && add_vectors(r, loop, block)) return;
    int copies = jammed_copies(r, loop);
    firth_step *copy = firth_copy_step(r.code, loop);
    r.repeats = true;
    r.is_jammed |= copies > 1;
    copy->body =
        realise_block(r, copies > 1 ? promote_serial_loops(r.code, loop->body) : loop->body);
    copy->value = NULL;
    if (copies == 1) {
        FIRTH_PUSH(r.code->arena, *block, copy);
        return;
    }
    firth_add_note(r.code, loop->location,
                   firth_format(r.code->arena, "unrolled and jammed by %d", copies));
    firth_jam(r.code, copy, copies, block);
}

static void realise_loop(realiser r, const firth_step *loop, firth_block *block) {
    firth_code *c = r.code;
    firth_block after = {0};
    if (loop->style.threads && (r.goal->cpu.is_bare || r.goal->is_in_team)) {
        firth_step *serial = firth_copy_step(c, loop);
        serial->style.threads = false;
        serial->value = NULL;
        loop = serial;
    }
    if (loop->style.reduces && (loop->style.threads || loop->style.vector))
        loop = firth_detach_accumulators(c, loop, block, &after);
    if (loop->style.threads) {
        firth_add_note(c, loop->location, "threaded");
        firth_step *share = firth_copy_step(c, loop);
        firth_block rest = {0};
        int grain = loop->style.vector ? CHUNK_GRAIN : jammed_copies(r, loop);
        firth_block *chunk = firth_add_chunks(c, share, grain, r.repeats, block, &rest);
        realise_serially(r, share, chunk);
        firth_add_steps(c, chunk, rest);
    } else {
        realise_serially(r, loop, block);
    }
    firth_add_steps(c, block, after);
}

static firth_block realise_block(realiser r, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        if ((*step)->kind == FIRTH_STEP_FOR) {
            realise_loop(r, *step, &result);
            continue;
        }
        realiser inner = r;
        inner.repeats |= (*step)->kind == FIRTH_STEP_WHILE;
        firth_step *copy = firth_add_step(r.code, &result, **step);
        if (copy->kind == FIRTH_STEP_GROUP) copy->nest = *step;
        copy->body = realise_block(inner, copy->body);
        copy->other = realise_block(inner, copy->other);
    }
    return result;
}

firth_block firth_realise(firth_code *c, const firth_goal *goal, firth_block block) {
    return realise_block((realiser){.code = c, .goal = goal, .repeats = c->threads != NULL}, block);
}
