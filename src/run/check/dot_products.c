#include "run/check/dot_products.h"

#include "run/program/derivative_ports.h"

#include <math.h>

typedef struct side {
    firth_module *module;
    firth_data *inputs, *results;
} side;

/* The sum of each derivative of one side times its partner, a seed of the other. */
static double pair_up(const side *derived, const side *seeded, double *squares) {
    const firth_module *m = derived->module, *other = seeded->module;
    double sum = 0;
    for (int r = m->derivative->first_derivative; r < m->results.count; r++) {
        int partner = firth_find_port_of(other->inputs, other->derivative->first_seed,
                                         m->results.items[r].of);
        const firth_data *seed = &seeded->inputs[partner];
        for (int64_t i = 0, count = firth_data_length(seed); i < count; i++) {
            double weight = firth_real_at(seed, i);
            double term = weight == 0 ? 0 : weight * firth_real_at(&derived->results[r], i);
            sum += term;
            *squares += term * term;
        }
    }
    return sum;
}

static firth_status run_side(const firth_trial *t, bool is_reverse, side *s, firth_error *error) {
    const firth_module *m = s->module;
    s->inputs = firth_inputs_for(t->arena, m, t->module, t->inputs);
    for (int i = m->derivative->first_seed; i < m->inputs.count; i++) {
        const char *of = m->inputs.items[i].of;
        if (is_reverse) {
            s->inputs[i] =
                firth_random_seed(t->arena, &t->results[firth_find_info(m->results, of)], 3000 + i);
            continue;
        }
        const firth_data *x = &s->inputs[firth_find_info(m->inputs, of)];
        s->inputs[i] = firth_random_like(t->arena, x, 4000 + i);
        firth_scale_to_elements(&s->inputs[i], x, firth_usual_size(x));
    }
    return firth_run_on_copies(t->arena, s->module, s->inputs, &s->results, error);
}

firth_status firth_take_dot_products(const firth_trial *t, firth_module *other,
                                     firth_dot_products *products, firth_error *error) {
    side forward = {.module = t->is_reverse ? other : t->module};
    side reverse = {.module = t->is_reverse ? t->module : other};
    FIRTH_TRY(run_side(t, false, &forward, error));
    FIRTH_TRY(run_side(t, true, &reverse, error));
    double squares = 0;
    products->forward = pair_up(&forward, &reverse, &squares);
    products->reverse = pair_up(&reverse, &forward, &squares);
    products->scale = sqrt(squares);
    return FIRTH_OK;
}
