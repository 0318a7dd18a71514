/* The updates of the weights, as the last steps of the program. Each is one pass over a weight, its
 * gradient and its moments. */
#include "train/step/composer.h"

#include "diff/diff.h"

#include <float.h>

typedef struct updater {
    firth_composer *k;
    firth_code *code;
    firth_variable *settings;
    firth_node *clipping; /* the f64 factor of all gradients, or NULL */
    firth_block *block;
    firth_location location;
    firth_map held[2]; /* the scalar for each f64 expression, as f32 and as f64 */
    firth_type type;   /* of the weight at hand */
} updater;

int firth_count_moments(const firth_recipe *recipe) {
    return recipe->optimizer == FIRTH_SGD ? recipe->has_momentum : 2;
}

static firth_node *apply(const updater *u, firth_op op, firth_node *a, firth_node *b) {
    return firth_binary(u->code->pool, op, a, b);
}

static firth_node *times(const updater *u, firth_node *a, firth_node *b) {
    return apply(u, FIRTH_MULTIPLY, a, b);
}

static firth_node *root(const updater *u, firth_node *x) {
    return firth_call_math(u->code->pool, FIRTH_MATH_SQRT, &x);
}

static firth_node *wide(const updater *u, double value) {
    return firth_constant(u->code->pool, FIRTH_F64, (firth_scalar){.f64 = value});
}

static firth_node *setting(const updater *u, int which) {
    return firth_element(u->code, u->settings, FIRTH_ARGUMENTS(firth_index(u->code, which)));
}

static firth_node *one_minus(const updater *u, firth_node *x) {
    return apply(u, FIRTH_SUBTRACT, wide(u, 1), x);
}

/* An expression of the settings, computed once, in the weight's type. */
static firth_node *factor(updater *u, firth_node *value) {
    firth_map *held = &u->held[u->type == FIRTH_F64];
    if (!firth_get(held, value)) {
        firth_variable *scalar = firth_new_variable(u->code, "factor", FIRTH_TEMPORARY, u->type);
        firth_put(held, value,
                  firth_add_assign(u->code, u->block, firth_value_of(u->code, scalar),
                                   firth_convert(u->code->pool, u->type, value))
                      ->target);
    }
    return firth_get(held, value);
}

/* One flat loop, which needs no scheduling. Returns its body. */
static firth_block *add_pass(const updater *u, firth_block *group, const firth_variable *array,
                             bool reduces, firth_node **index) {
    firth_node *count = firth_element_count(u->code, array);
    firth_block *body = firth_add_loops(u->code, group, 1, &count, index, u->location);
    bool is_for_cpu = !u->k->learner->device;
    group->items[group->count - 1]->style = (firth_style){
        .is_independent = true, .reduces = reduces, .threads = is_for_cpu, .vector = is_for_cpu};
    return body;
}

static void add_group(const updater *u, firth_block group) {
    firth_add_step(u->code, u->block, (firth_step){FIRTH_STEP_GROUP, u->location, .body = group});
}

/* A moment that is left to decay would become subnormal, which slows many processors. */
static firth_node *move_moment(updater *u, firth_block *body, firth_node *moment, int beta,
                               firth_node *addition) {
    firth_code *c = u->code;
    firth_node *next =
        firth_hold(c, body, "next",
                   apply(u, FIRTH_ADD, times(u, factor(u, setting(u, beta)), moment), addition));
    firth_node *least =
        firth_convert(c->pool, u->type, wide(u, u->type == FIRTH_F64 ? DBL_MIN : FLT_MIN));
    firth_node *is_tiny =
        apply(u, FIRTH_LT, firth_call_math(c->pool, FIRTH_MATH_FABS, &next), least);
    firth_add_assign(c, body, moment,
                     firth_select(c->pool, is_tiny, firth_zero_like(c, next), next));
    return next;
}

static firth_node *adam_step(updater *u, firth_block *body, firth_node *g,
                             firth_node *const *moments) {
    firth_node *mean =
        move_moment(u, body, moments[0], FIRTH_MOMENTUM,
                    times(u, factor(u, one_minus(u, setting(u, FIRTH_MOMENTUM))), g));
    firth_node *square =
        move_moment(u, body, moments[1], FIRTH_BETA2,
                    times(u, times(u, factor(u, one_minus(u, setting(u, FIRTH_BETA2))), g), g));
    firth_node *unbiased =
        apply(u, FIRTH_DIVIDE, wide(u, 1), root(u, setting(u, FIRTH_SECOND_BIAS)));
    firth_node *spread = apply(u, FIRTH_ADD, times(u, root(u, square), factor(u, unbiased)),
                               factor(u, setting(u, FIRTH_EPSILON)));
    firth_node *rate = apply(u, FIRTH_DIVIDE, setting(u, FIRTH_RATE), setting(u, FIRTH_FIRST_BIAS));
    return times(u, factor(u, rate), apply(u, FIRTH_DIVIDE, mean, spread));
}

static void add_update(updater *u, firth_variable *weight, firth_variable *gradient) {
    firth_code *c = u->code;
    const firth_recipe *recipe = u->k->recipe;
    u->type = weight->type;
    firth_block group = {0};
    firth_node *i, *moments[2] = {0};
    firth_block *body = add_pass(u, &group, weight, false, &i);
    for (int m = 0; m < firth_count_moments(recipe); m++)
        moments[m] = firth_flat_element(
            c, firth_add_input(u->k, firth_new_twin(c, m ? "v_" : "m_", weight), true), i);
    firth_node *w = firth_flat_element(c, weight, i), *kept = w,
               *g = firth_flat_element(c, gradient, i), *decay = setting(u, FIRTH_DECAY);
    if (u->clipping) g = times(u, g, factor(u, u->clipping));
    if (recipe->optimizer == FIRTH_ADAMW)
        kept = times(u, w, factor(u, one_minus(u, times(u, setting(u, FIRTH_RATE), decay))));
    else
        g = apply(u, FIRTH_ADD, g, times(u, factor(u, decay), w));
    g = firth_hold(c, body, "g", g);
    firth_node *step =
        recipe->optimizer != FIRTH_SGD
            ? adam_step(u, body, g, moments)
            : times(u, factor(u, setting(u, FIRTH_RATE)),
                    moments[0] ? move_moment(u, body, moments[0], FIRTH_MOMENTUM, g) : g);
    firth_add_assign(c, body, w, apply(u, FIRTH_SUBTRACT, kept, step));
    add_group(u, group);
}

/* What brings the norm of all gradients together down to the limit. */
static firth_node *add_clipping(updater *u, firth_variables gradients) {
    firth_code *c = u->code;
    firth_node *total = wide(u, 0), *first = firth_index(c, 0);
    for (int number = 0; number < gradients.count; number++) {
        firth_variable *gradient = gradients.items[number];
        if (!gradient || u->k->learner->trained.items[number].is_statistic) continue;
        firth_variable *squares =
            firth_new_buffer(c, "squares", FIRTH_F64, 1, FIRTH_ARGUMENTS(firth_index(c, 1)));
        firth_add_declare(c, u->block, squares);
        firth_block group = {0};
        firth_node *sum = firth_add_total(c, &group, FIRTH_F64), *i;
        firth_block *body = add_pass(u, &group, gradient, true, &i);
        firth_node *g = firth_convert(c->pool, FIRTH_F64, firth_flat_element(c, gradient, i));
        firth_add_to(c, body, sum, times(u, g, g), u->location);
        firth_add_assign(c, &group, firth_element(c, squares, &first), sum);
        add_group(u, group);
        total = firth_hold(c, u->block, "total",
                           apply(u, FIRTH_ADD, total, firth_element(c, squares, &first)));
    }
    firth_node *share = apply(u, FIRTH_DIVIDE, setting(u, FIRTH_CLIP),
                              apply(u, FIRTH_ADD, root(u, total), wide(u, 1e-6)));
    return firth_hold(
        c, u->block, "clipping",
        firth_select(c->pool, apply(u, FIRTH_LT, wide(u, 1), share), wide(u, 1), share));
}

void firth_add_updates(firth_composer *k, firth_variables weights, firth_variables gradients,
                       firth_block *block) {
    firth_code *c = k->code;
    updater u = {k,
                 c,
                 firth_add_vector_input(k, "settings", FIRTH_F64, FIRTH_SETTINGS),
                 .block = block,
                 .location = {k->program->location.file, .node = "the optimiser"},
                 .held = {{.arena = c->arena}, {.arena = c->arena}}};
    if (k->recipe->clips) u.clipping = add_clipping(&u, gradients);
    for (int i = 0; i < weights.count; i++)
        if (!gradients.items[i])
            continue;
        else if (k->learner->trained.items[i].is_statistic)
            firth_add_copy(c, block, weights.items[i], gradients.items[i], k->program->location);
        else
            add_update(&u, weights.items[i], gradients.items[i]);
}
