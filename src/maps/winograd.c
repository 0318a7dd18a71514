/* Winograd's minimal filtering. A product over a 3 by 3 window of unit stride is a product of
 * polynomials, which can be evaluated at a few points, multiplied there, and interpolated. An m by
 * m tile then takes (m + 2)^2 multiplications for each pair of channels, in place of 9 m^2:
 *
 *     u = G w G'   at load      v = B d B'   for each tile      y = A (sum over c of u v) A'
 *
 * The sums over c are an ordinary product. Rounding changes, and a NaN or an infinity spreads to
 * the rest of its tile, so --exact leaves it out. So does --small, as u is up to four times w. */
#include "maps/product.h"

#include "ir/polynomial.h"
#include "steer/ask.h"

enum { WINDOW = 3, MOST_POINTS = 6, FEWEST_CHANNELS = 8 };

/* In elements. Without it, the points of a tile would all fall in one set of the cache. */
enum { SKEW = 16 };

typedef struct transforms {
    int tile, points;
    double input[MOST_POINTS][MOST_POINTS], output[MOST_POINTS][MOST_POINTS];
    double weights[MOST_POINTS][WINDOW];
} transforms;

/* The product of x - point over the finite points other than `skipped`, lowest power first. */
static void multiply_out(const double *points, int count, int skipped, double *coefficients) {
    coefficients[0] = 1;
    for (int i = 0; i < count; i++)
        for (int power = MOST_POINTS - 1; power >= 0 && i != skipped; power--)
            coefficients[power] =
                (power ? coefficients[power - 1] : 0) - points[i] * coefficients[power];
}

/* The last point is infinity. Those of the larger tile round better than 1 and 2 do. */
static transforms transforms_for(int tile) {
    static const double few[] = {0, 1, -1}, many[] = {0, 0.625, -0.625, 1.5, -1.5};
    const double *points = tile == 2 ? few : many;
    transforms t = {.tile = tile, .points = tile + WINDOW - 1};
    int last = t.points - 1;
    for (int i = 0; i < last; i++) {
        multiply_out(points, last, i, t.input[i]);
        double scale = 1, power = 1;
        for (int j = 0; j < last; j++)
            if (j != i) scale *= points[i] - points[j];
        for (int j = 0; j < MOST_POINTS; j++) {
            if (j < WINDOW) t.weights[i][j] = power / scale;
            t.output[j][i] = power;
            power *= points[i];
        }
    }
    multiply_out(points, last, last, t.input[last]);
    t.weights[last][WINDOW - 1] = t.output[tile - 1][last] = 1;
    return t;
}

typedef struct filter {
    firth_maps *maps;
    firth_code *code;
    firth_location location;
    firth_product_map product;
    firth_step *places[2], *offsets[2]; /* down and across: the loops over results and windows */
    firth_step *channels;
    firth_block images; /* the other rows */
    transforms t;
} filter;

/* The loop over results that the loop over a window is added to, in one subscript. */
static firth_step *find_place(firth_code *c, const firth_product_map *p, const firth_step *offset) {
    if (!firth_is_constant(offset->end, WINDOW)) return NULL;
    firth_node *flat = firth_flat_index(c, p->a), *slope = firth_slope(c, flat, offset->variable);
    for (int axis = 0; slope && axis < p->a->input_count; axis++)
        FIRTH_EACH (loop, p->rows) {
            firth_node *sum = firth_plus(c, firth_index_of(c, *loop), firth_index_of(c, offset));
            if (firth_minus(c, p->a->inputs[axis], sum)->op == FIRTH_CONSTANT &&
                firth_slope(c, flat, (*loop)->variable) == slope)
                return *loop;
        }
    return NULL;
}

static bool match_filter(filter *f) {
    const firth_product_map *p = &f->product;
    if (!p->has_weights || p->batch.count || p->terms.count != 3 || p->a->op != FIRTH_LOAD ||
        !p->a->input_count || !firth_is_floating(p->sum->type))
        return false;
    int found = 0;
    FIRTH_EACH (loop, p->terms) {
        firth_step *place = found < 2 ? find_place(f->code, p, *loop) : NULL;
        if (place) {
            f->places[found] = place;
            f->offsets[found++] = *loop;
        } else {
            f->channels = *loop;
        }
    }
    FIRTH_EACH (loop, p->rows)
        if (*loop != f->places[0] && *loop != f->places[1])
            FIRTH_PUSH(f->code->arena, f->images, *loop);
    return found == 2 && f->places[0] != f->places[1] && f->channels->end->op == FIRTH_CONSTANT &&
           p->n->end->op == FIRTH_CONSTANT && f->channels->end->constant.integer >= FEWEST_CHANNELS;
}

/* For one image, so that the choice does not depend on the batch. A tile of 1 is the plain sum. */
static double cycles_with(const filter *f, int tile) {
    enum { FEWEST_ROWS_TO_HIDE_MEMORY = 11, CYCLES_TO_TRANSFORM = 10 };
    double tiles = 1, points = (tile + WINDOW - 1) * (tile + WINDOW - 1);
    for (int i = 0; i < 2; i++)
        tiles *= (double)firth_typical(
            firth_divide_up(f->code, f->places[i]->end, firth_index(f->code, tile)));
    double in = (double)f->channels->end->constant.integer,
           out = (double)f->product.n->end->constant.integer;
    double rows = tiles > FEWEST_ROWS_TO_HIDE_MEMORY ? tiles : FEWEST_ROWS_TO_HIDE_MEMORY;
    return points * (rows * in * out + (tile > 1 ? CYCLES_TO_TRANSFORM * tiles * (in + out) : 0));
}

static int choose_tile(const filter *f) {
    int tile = cycles_with(f, 4) < cycles_with(f, 2) ? 4 : 2;
    if (cycles_with(f, tile) >= 0.85 * cycles_with(f, 1)) tile = 0;
    return FIRTH_ASK(f->code, f->location, "winograd", tile, 0, 2, 4);
}

/* An empty sum is NULL. */
static firth_node *add_term(firth_code *c, firth_node *sum, double factor, firth_node *value) {
    if (factor == 0 || !value) return sum;
    bool subtracts = sum && factor < 0;
    if (subtracts) factor = -factor;
    if (factor != 1)
        value = firth_binary(c->pool, FIRTH_MULTIPLY, value,
                             firth_floating(c->pool, value->type, factor));
    return sum ? firth_binary(c->pool, subtracts ? FIRTH_SUBTRACT : FIRTH_ADD, sum, value) : value;
}

/* The rows of opposite points differ only in the sign of their odd terms, so they share two sums.
 */
static firth_node *transform_input(const filter *f, int row, firth_node *const *values) {
    const double *factors = f->t.input[row];
    firth_node *sums[2] = {0};
    double sign = 0;
    for (int i = f->t.points - 1; i >= 0; i--) {
        if (i % 2 && sign == 0 && factors[i] != 0) sign = factors[i] > 0 ? 1 : -1;
        sums[i % 2] = add_term(f->code, sums[i % 2], factors[i] * (i % 2 ? sign : 1), values[i]);
    }
    return add_term(f->code, sums[0], sign, sums[1]);
}

/* Here it is the columns of opposite points that share a sum and a difference. */
static firth_node *transform_output(const filter *f, int row, firth_node *const *values) {
    const double *factors = f->t.output[row];
    int last = f->t.points - 1;
    firth_node *sum = add_term(f->code, add_term(f->code, NULL, factors[0], values[0]),
                               factors[last], values[last]);
    for (int i = 1; i < last; i += 2)
        sum = add_term(f->code, sum, factors[i],
                       firth_binary(f->code->pool, row % 2 ? FIRTH_SUBTRACT : FIRTH_ADD, values[i],
                                    values[i + 1]));
    return sum;
}

/* A box over tiles and channels. `r` replaces the product's other rows. */
typedef struct tiling {
    firth_box box;
    firth_rewriter r;
    firth_node *tile, *corner[2], *channel;
    firth_variable *half; /* a tile that is transformed one way */
} tiling;

static tiling open_tiling(const filter *f, const firth_step *channels) {
    firth_code *c = f->code;
    tiling t = {{.location = f->location}, firth_new_rewriter(c), .tile = firth_index(c, 0)};
    for (int i = 0; i < f->images.count + 2; i++) {
        int side = i - f->images.count;
        firth_node *count =
            side < 0 ? f->images.items[i]->end
                     : firth_divide_up(c, f->places[side]->end, firth_index(c, f->t.tile));
        firth_node *index = firth_extend_box(c, &t.box, side < 0 ? "image" : "tile", count);
        t.tile = firth_plus(c, firth_times(c, t.tile, count), index);
        if (side < 0)
            firth_replace(&t.r, f->images.items[i]->variable, index);
        else
            t.corner[side] = firth_scale(c, index, f->t.tile);
    }
    t.channel = firth_extend_box(c, &t.box, "channel", channels->end);
    firth_replace(&t.r, channels->variable, t.channel);
    firth_node *points = firth_index(c, f->t.points);
    t.half = firth_new_buffer(c, "half", f->product.sum->type, 2, FIRTH_ARGUMENTS(points, points));
    firth_add_declare(c, &t.box.body, t.half);
    return t;
}

static firth_block *add_pass(const filter *f, tiling *t, int count, firth_node **index) {
    firth_step *loop = firth_add_for(f->code, &t->box.body, "line", firth_index(f->code, 0),
                                     firth_index(f->code, count));
    *index = firth_index_of(f->code, loop);
    return &loop->body;
}

static firth_node *at_point(const filter *f, const tiling *t, firth_variable *array,
                            firth_node *down, firth_node *across) {
    firth_node *point = firth_plus(f->code, firth_scale(f->code, down, f->t.points), across);
    return firth_element(f->code, array, FIRTH_ARGUMENTS(t->tile, point, t->channel));
}

static firth_node *in_half(const filter *f, const tiling *t, firth_node *down, firth_node *across) {
    return firth_element(f->code, t->half, FIRTH_ARGUMENTS(down, across));
}

/* Adds `steps` for one place of a tile, if it is less than `margin` beyond the results. */
static void add_at_place(const filter *f, const tiling *t, firth_node *const *within, int margin,
                         firth_block steps, firth_block *block) {
    firth_code *c = f->code;
    firth_rewriter r = firth_new_rewriter(c);
    firth_node *is_inside = firth_truth(c, true);
    for (int i = 0; i < 2; i++) {
        firth_node *place = firth_plus(c, t->corner[i], within[i]);
        firth_replace(&r, f->places[i]->variable, place);
        firth_replace(&r, f->offsets[i]->variable, firth_index(c, 0));
        is_inside = firth_both(c, is_inside,
                               firth_less(c, place, firth_offset(c, f->places[i]->end, margin)));
    }
    firth_add_if(c, block, is_inside,
                 margin ? firth_rewrite_block(&r, steps) : firth_instantiate_body(&r, steps),
                 (firth_block){0});
}

static void add_tiling(const filter *f, tiling *t, firth_block *block) {
    firth_block nest = {0};
    t->box.body = firth_rewrite_block(&t->r, t->box.body);
    firth_add_box(f->code, &nest, t->box);
    firth_add_steps(f->code, block, firth_apply_ranges(f->code, nest));
}

static firth_variable *add_point_array(const filter *f, const tiling *t, const char *name,
                                       const firth_step *channels, firth_block *block) {
    firth_code *c = f->code;
    firth_node *extents[] = {
        firth_trips_of(c, firth_slice(t->box.loops, 0, t->box.loops.count - 1)),
        firth_index(c, (int64_t)f->t.points * f->t.points), firth_offset(c, channels->end, SKEW)};
    firth_variable *array = firth_new_buffer(c, name, f->product.sum->type, 3, extents);
    firth_add_declare(c, block, array);
    return array;
}

static firth_variable *add_inputs(const filter *f, firth_block *block) {
    firth_code *c = f->code;
    tiling t = open_tiling(f, f->channels);
    firth_variable *inputs = add_point_array(f, &t, "tiles", f->channels, block);
    firth_node *line, *values[MOST_POINTS] = {0};
    firth_block *pass = add_pass(f, &t, f->t.points, &line);
    for (int i = 0; i < f->t.points; i++) {
        values[i] = firth_value_of(c, firth_new_variable(c, "d", FIRTH_TEMPORARY, inputs->type));
        firth_add_assign(c, pass, values[i], firth_floating(c->pool, inputs->type, 0));
        firth_block read = {0};
        firth_add_assign(c, &read, values[i], f->product.a);
        add_at_place(f, &t, FIRTH_ARGUMENTS(line, firth_index(c, i)), WINDOW - 1, read, pass);
    }
    for (int i = 0; i < f->t.points; i++)
        firth_add_assign(c, pass, in_half(f, &t, line, firth_index(c, i)),
                         transform_input(f, i, values));
    pass = add_pass(f, &t, f->t.points, &line);
    for (int i = 0; i < f->t.points; i++)
        values[i] = in_half(f, &t, firth_index(c, i), line);
    for (int i = 0; i < f->t.points; i++)
        firth_add_assign(c, pass, at_point(f, &t, inputs, firth_index(c, i), line),
                         transform_input(f, i, values));
    add_tiling(f, &t, block);
    return inputs;
}

/* In double, so that the weights are rounded once. */
static firth_variable *define_weights(const filter *f, firth_block *block) {
    firth_code *c = f->code;
    firth_variable *g = firth_new_buffer(
        c, "g", FIRTH_F64, 2, FIRTH_ARGUMENTS(firth_index(c, MOST_POINTS), firth_index(c, WINDOW)));
    g->role = FIRTH_DATA;
    g->table = firth_duplicate(c->pool->arena, f->t.weights, 1, sizeof f->t.weights);
    firth_box box = {.location = f->location};
    firth_node *points[2], *term = firth_convert(c->pool, FIRTH_F64, f->product.b);
    for (int i = 0; i < 2; i++)
        points[i] = firth_extend_box(c, &box, "point", firth_index(c, f->t.points));
    firth_rewriter r = firth_new_rewriter(c);
    firth_replace(&r, f->product.n->variable, firth_extend_box(c, &box, "k", f->product.n->end));
    firth_replace(&r, f->channels->variable, firth_extend_box(c, &box, "c", f->channels->end));
    firth_node *sum = firth_value_of(c, firth_new_variable(c, "sum", FIRTH_TEMPORARY, FIRTH_F64));
    firth_add_assign(c, &box.body, sum, firth_floating(c->pool, FIRTH_F64, 0));
    firth_block *inner = &box.body;
    for (int i = 0; i < 2; i++) {
        firth_step *loop =
            firth_add_for(c, inner, "offset", firth_index(c, 0), firth_index(c, WINDOW));
        firth_node *offset = firth_index_of(c, loop);
        firth_replace(&r, f->offsets[i]->variable, offset);
        term = firth_binary(c->pool, FIRTH_MULTIPLY, term,
                            firth_element(c, g, FIRTH_ARGUMENTS(points[i], offset)));
        inner = &loop->body;
    }
    firth_add_assign(c, inner, sum, firth_binary(c->pool, FIRTH_ADD, sum, firth_rewrite(&r, term)));
    return firth_define_array(f->maps, "transformed", box,
                              firth_convert(c->pool, f->product.sum->type, sum), block);
}

static void add_products(const filter *f, firth_variable *inputs, firth_variable *products,
                         firth_block *block) {
    firth_code *c = f->code;
    firth_variable *weights = define_weights(f, block);
    firth_box box = {.location = f->location};
    firth_node *point = firth_extend_box(c, &box, "point", inputs->extents[1]);
    firth_node *tile = firth_extend_box(c, &box, "tile", inputs->extents[0]);
    firth_node *k = firth_extend_box(c, &box, "k", f->product.n->end);
    firth_node *sum = firth_value_of(c, firth_clone_variable(c, f->product.sum->variable));
    firth_add_assign(c, &box.body, sum, firth_floating(c->pool, sum->type, 0));
    firth_step *loop = firth_add_for(c, &box.body, "c", firth_index(c, 0), f->channels->end);
    firth_node *channel = firth_index_of(c, loop);
    firth_node *position = firth_plus(c, firth_times(c, point, f->product.n->end), k);
    position = firth_plus(c, firth_times(c, position, f->channels->end), channel);
    firth_node *term = firth_binary(c->pool, FIRTH_MULTIPLY,
                                    firth_element(c, inputs, FIRTH_ARGUMENTS(tile, point, channel)),
                                    firth_element(c, weights, &position));
    firth_add_assign(c, &loop->body, sum, firth_binary(c->pool, FIRTH_ADD, sum, term));
    firth_add_assign(c, &box.body, firth_element(c, products, FIRTH_ARGUMENTS(tile, point, k)),
                     sum);
    firth_add_box(c, block, box);
}

static void add_results(const filter *f, firth_variable *inputs, firth_block *block) {
    firth_code *c = f->code;
    const firth_product_map *p = &f->product;
    tiling t = open_tiling(f, p->n);
    firth_variable *products = add_point_array(f, &t, "products", p->n, block);
    add_products(f, inputs, products, block);
    firth_node *line, *values[MOST_POINTS] = {0};
    firth_block *pass = add_pass(f, &t, f->t.points, &line);
    for (int i = 0; i < f->t.points; i++)
        values[i] = at_point(f, &t, products, firth_index(c, i), line);
    for (int i = 0; i < f->t.tile; i++)
        firth_add_assign(c, pass, in_half(f, &t, firth_index(c, i), line),
                         transform_output(f, i, values));
    pass = add_pass(f, &t, f->t.tile, &line);
    for (int i = 0; i < f->t.points; i++)
        values[i] = in_half(f, &t, line, firth_index(c, i));
    for (int i = 0; i < f->t.tile; i++) {
        firth_block finish = {0};
        firth_node *sum = transform_output(f, i, values);
        bool starts_at_zero = p->initial == firth_floating(c->pool, sum->type, 0);
        firth_add_assign(c, &finish, p->sum,
                         starts_at_zero ? sum : firth_binary(c->pool, FIRTH_ADD, p->initial, sum));
        firth_add_steps(c, &finish, p->epilogue);
        add_at_place(f, &t, FIRTH_ARGUMENTS(line, firth_index(c, i)), 0, finish, pass);
    }
    add_tiling(f, &t, block);
}

static void rewrite_filter(firth_maps *m, firth_step *step, firth_block *block) {
    filter f = {m, m->code, step->location, .channels = NULL};
    bool matches =
        firth_match_product(m, firth_open_box(m->code, step), &f.product) && match_filter(&f);
    int tile = matches ? choose_tile(&f) : 0;
    if (!tile) {
        FIRTH_PUSH(m->code->arena, *block, step);
        return;
    }
    f.t = transforms_for(tile);
    add_results(&f, add_inputs(&f, block), block);
    firth_remark(m, step->location, "by Winograd's method, in tiles of %d by %d", tile, tile);
}

void firth_apply_winograd(firth_maps *m) {
    if (!m->exact && !m->is_small)
        m->code->body = firth_rewrite_boxes(m, m->code->body, rewrite_filter);
}
