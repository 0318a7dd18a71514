#include "plan/durations.h"

#include "ir/evaluate.h"
#include "loops/realise/realise.h"
#include "plan/plan.h"

enum {
    CALL = 20,
    EXTERNAL_CALL = 1000,
    LAUNCH = 5000,
    LEAST_SHARED = 20000, /* twice FIRTH_GRAIN */
};

static firth_node *real(firth_code *c, double value) {
    return firth_floating(c->pool, FIRTH_F64, value);
}

static firth_node *apply(firth_code *c, firth_op op, firth_node *a, firth_node *b) {
    return firth_binary(c->pool, op, a, b);
}

static firth_duration scale(firth_code *c, firth_duration d, firth_node *factor) {
    return (firth_duration){apply(c, FIRTH_MULTIPLY, d.alone, factor),
                            apply(c, FIRTH_MULTIPLY, d.shared, factor)};
}

/* Layers repeat, so equal terms are counted and not added. */
static firth_node *sum_of(firth_code *c, firth_nodes terms) {
    firth_map counts = {.arena = c->arena};
    double fixed = 0;
    FIRTH_EACH (term, terms)
        if ((*term)->op == FIRTH_CONSTANT)
            fixed += (*term)->constant.f64;
        else
            firth_add_tally(&counts, *term, 1);
    firth_node *sum = NULL;
    FIRTH_EACH (term, terms) {
        int count = firth_tally(&counts, *term);
        if (!count) continue;
        firth_node *all = count > 1 ? apply(c, FIRTH_MULTIPLY, *term, real(c, count)) : *term;
        sum = sum ? apply(c, FIRTH_ADD, sum, all) : all;
        firth_add_tally(&counts, *term, -count);
    }
    if (!sum) return real(c, fixed);
    return fixed > 0 ? apply(c, FIRTH_ADD, sum, real(c, fixed)) : sum;
}

static firth_node *share(firth_code *c, firth_node *work, firth_node *threads) {
    firth_node *each = apply(c, FIRTH_DIVIDE, work, firth_convert(c->pool, FIRTH_F64, threads));
    return firth_select(c->pool, apply(c, FIRTH_LT, work, real(c, LEAST_SHARED)), work,
                        apply(c, FIRTH_ADD, each, real(c, LAUNCH)));
}

static firth_duration duration_of_kernel(firth_code *c, const firth_step *step) {
    firth_node *work = firth_estimate_work(c, firth_single(c, (firth_step *)step->nest));
    work = apply(c, FIRTH_ADD, work, real(c, CALL));
    bool is_threaded = step->callee ? step->callee->is_threaded : firth_has_launch(step->body);
    return (firth_duration){work, is_threaded ? share(c, work, firth_most_threads(c)) : work};
}

/* Is it only counted loops and branches around statements? */
static bool is_plain(firth_block block) {
    return !firth_has_step(block, FIRTH_STEP_CALL) && !firth_has_step(block, FIRTH_STEP_GROUP) &&
           !firth_has_step(block, FIRTH_STEP_WHILE) && !firth_has_step(block, FIRTH_STEP_STREAMS);
}

static firth_node *trips_of(firth_code *c, const firth_step *loop) {
    firth_node *trips = apply(c, FIRTH_SUBTRACT, firth_convert(c->pool, FIRTH_F64, loop->end),
                              firth_convert(c->pool, FIRTH_F64, loop->begin));
    return firth_select(c->pool, apply(c, FIRTH_LT, trips, real(c, 0)), real(c, 0), trips);
}

/* A branch on sizes chooses between versions of a kernel. Any other may go either way. */
static firth_duration duration_of_branch(firth_timer *t, const firth_step *branch) {
    firth_code *c = t->code;
    firth_duration a = firth_duration_of(t, branch->body), b = firth_duration_of(t, branch->other);
    if (firth_is_known_at_entry(c, branch->value) && branch->other.count)
        return (firth_duration){firth_select(c->pool, branch->value, a.alone, b.alone),
                                firth_select(c->pool, branch->value, a.shared, b.shared)};
    firth_duration both = {apply(c, FIRTH_ADD, a.alone, b.alone),
                           apply(c, FIRTH_ADD, a.shared, b.shared)};
    return branch->other.count ? scale(c, both, real(c, 0.5)) : a;
}

/* It moves an array into a larger one, which happens ever more seldom. */
static bool is_growth(const firth_step *step) {
    if (step->kind != FIRTH_STEP_IF || step->other.count) return false;
    const firth_variable *larger = NULL;
    FIRTH_EACH (each, step->body) {
        const firth_step *inner = *each;
        if (inner->kind == FIRTH_STEP_DECLARE) larger = inner->variable;
        if (inner->kind == FIRTH_STEP_SWAP)
            return inner->target->variable == larger || inner->value->variable == larger;
    }
    return false;
}

static firth_duration measure(firth_timer *t, firth_step *step) {
    firth_code *c = t->code;
    if (step->external) return (firth_duration){real(c, EXTERNAL_CALL), real(c, EXTERNAL_CALL)};
    if (is_growth(step) || (step->callee && step->callee->is_fallback))
        return (firth_duration){real(c, 0), real(c, 0)};
    if (step->nest) return duration_of_kernel(c, step);
    if (is_plain(firth_single(c, step))) {
        firth_node *work = firth_estimate_work(c, firth_single(c, step));
        return (firth_duration){work, work};
    }
    if (step->kind == FIRTH_STEP_IF) return duration_of_branch(t, step);

    firth_block both = firth_slice(step->body, 0, step->body.count);
    firth_add_steps(c, &both, step->other);
    firth_duration inside = firth_duration_of(t, both);
    switch (step->kind) {
    case FIRTH_STEP_FOR: return scale(c, inside, trips_of(c, step));
    case FIRTH_STEP_WHILE: return scale(c, inside, real(c, t->trips_of_a_while));
    case FIRTH_STEP_STREAMS:
        inside.shared =
            share(c, inside.alone,
                  firth_least(c, firth_most_threads(c), firth_index(c, firth_count_streams(step))));
        return inside;
    default: return inside;
    }
}

firth_duration firth_duration_of(firth_timer *t, firth_block block) {
    firth_code *c = t->code;
    firth_nodes alone = {0}, shared = {0};
    FIRTH_EACH (step, block) {
        firth_duration *known = firth_get(&t->known, *step);
        if (!known) {
            known = FIRTH_NEW(c->arena, firth_duration);
            *known = measure(t, *step);
            firth_put(&t->known, *step, known);
        }
        if (block.count == 1) return *known;
        FIRTH_PUSH(c->arena, alone, known->alone);
        FIRTH_PUSH(c->arena, shared, known->shared);
    }
    return (firth_duration){sum_of(c, alone), sum_of(c, shared)};
}

typedef struct guess {
    firth_node *threads;
    int count;
} guess;

static bool guess_leaf(const firth_node *leaf, void *data, firth_scalar *value) {
    const guess *g = data;
    bool is_threads =
        leaf == g->threads || (g->threads->input_count && leaf == g->threads->inputs[0]);
    *value = firth_convert_scalar(
        leaf->type, FIRTH_I64,
        (firth_scalar){.integer = is_threads ? g->count : firth_typical(leaf)});
    return true;
}

double firth_typical_duration(firth_code *c, firth_node *duration, int threads) {
    firth_scalar value;
    bool is_known =
        firth_evaluate(duration, guess_leaf, &(guess){firth_most_threads(c), threads}, &value);
    return is_known && value.f64 > 1 ? value.f64 : 1;
}

static firth_node *guess_load(firth_rewriter *r, firth_node *node) {
    if (node->op != FIRTH_LOAD || (!node->input_count && !firth_get(r->data, node->variable)))
        return node;
    firth_code *c = r->code;
    return firth_convert(c->pool, node->type,
                         firth_index(c, firth_typical(firth_convert(c->pool, FIRTH_I64, node))));
}

firth_node *firth_foresee(firth_code *c, firth_node *duration, const firth_map *changed) {
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = guess_load;
    r.data = (void *)changed;
    return firth_without_traps(c, firth_rewrite(&r, duration));
}
