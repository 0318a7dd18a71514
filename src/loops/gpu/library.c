/* A large product as a call of the vendor's library, which takes strided matrices.
 *
 * An operand that is no such matrix, like a convolution's windows, is first copied into one. The
 * library adds a bias and one matrix. Its ReLU may lose a NaN, so only a user who has asked for
 * TF32's looser numbers gets that. Any other epilogue is one launch afterwards. Where strides are
 * symbols, a test picks the product in tiles if they do not suit. */
#include "loops/gpu/product.h"

#include "ir/polynomial.h"

enum { LEAST_OPERATIONS = 1 << 18, SHORTEST_SIDE = 16 };

typedef struct matrix {
    firth_variable *array;          /* NULL if there is none */
    firth_node *start, *strides[3]; /* of rows, columns and the batch */
    firth_node *suits;              /* a test of those */
} matrix;

typedef struct call {
    const firth_mapper *mapper;
    firth_code *code;
    const firth_gpu_update *update;
    matrix a, b, c, d, bias;
    bool has_relu;
} call;

/* Matrices */

static firth_node *at_least(firth_code *c, firth_node *value, firth_node *least) {
    firth_node *excess = firth_minus(c, value, least);
    if (firth_is_non_negative(c, (firth_block){0}, excess)) return firth_truth(c, true);
    return firth_at_most(c, least, value);
}

static bool is_likely(firth_code *c, firth_node *test) {
    return firth_typical(firth_convert(c->pool, FIRTH_I64, test)) != 0;
}

/* Without an array if the element's place is not a multiple of each of the three positions. */
static matrix as_matrix(const call *k, firth_node *element, firth_block rows, firth_block columns,
                        bool may_be_transposed) {
    firth_code *c = k->code;
    const firth_gpu_update *u = k->update;
    matrix m = {0}, none = m;
    if (element->op != FIRTH_LOAD || !element->input_count || element->type != u->sum->type)
        return none;
    firth_block groups[] = {rows, columns, u->batch};
    firth_variables indices = firth_changed_in(c, u->nest.body);
    FIRTH_EACH (loop, u->nest.loops)
        FIRTH_PUSH(c->arena, indices, (*loop)->variable);
    m.start = firth_flat_index(c, element);
    for (int i = 0; i < 3; i++) {
        firth_block loops = groups[i];
        m.strides[i] = loops.count ? firth_slope(c, m.start, loops.items[loops.count - 1]->variable)
                                   : firth_index(c, 0);
        if (!m.strides[i] || firth_uses_any(c, m.strides[i], indices)) return none;
        m.start =
            firth_minus(c, m.start, firth_times(c, m.strides[i], firth_position_in(c, loops)));
    }
    if (firth_uses_any(c, m.start, indices) || firth_reads_memory(c, firth_flat_index(c, element)))
        return none;
    int along = firth_is_constant(m.strides[1], 1)                        ? 1
                : firth_is_constant(m.strides[0], 1) && may_be_transposed ? 0
                                                                          : -1;
    if (along < 0) return none;
    m.array = element->variable;
    m.suits = at_least(c, m.strides[2], firth_index(c, 0));
    if (rows.count)
        m.suits = firth_both(c, m.suits,
                             at_least(c, m.strides[1 - along], firth_trips_of(c, groups[along])));
    return is_likely(c, m.suits) ? m : none;
}

/* Epilogues */

static bool is_zero(const firth_node *node) {
    return node->op == FIRTH_CONSTANT &&
           firth_convert_scalar(FIRTH_F64, node->type, node->constant).f64 == 0;
}

/* x, if the value is max(x, 0) in any of its spellings. */
static firth_node *under_relu(const firth_node *value) {
    firth_node *const *in = value->inputs;
    if (value->op == FIRTH_MATH && value->function == FIRTH_MATH_FMAX)
        return is_zero(in[1]) ? in[0] : is_zero(in[0]) ? in[1] : NULL;
    if (value->op != FIRTH_SELECT || (in[0]->op != FIRTH_LT && in[0]->op != FIRTH_LE)) return NULL;
    firth_node *low = in[0]->inputs[0], *high = in[0]->inputs[1];
    if (in[1] != high || in[2] != low) return NULL;
    return is_zero(low) ? high : is_zero(high) ? low : NULL;
}

/* Finds a place for each term that the value adds to the product. `sums` counts the product. */
static bool take_addends(call *k, firth_node *value, int *sums) {
    const firth_gpu_update *u = k->update;
    if (value == u->sum || is_zero(value)) {
        *sums += value == u->sum;
        return true;
    }
    if (value->op == FIRTH_ADD)
        return take_addends(k, value->inputs[0], sums) && take_addends(k, value->inputs[1], sums);
    matrix bias = as_matrix(k, value, (firth_block){0}, u->columns, false);
    if (bias.array && !k->bias.array && firth_is_constant(bias.strides[2], 0))
        return (k->bias = bias).array;
    return !k->c.array && (k->c = as_matrix(k, value, u->rows, u->columns, false)).array;
}

/* What the steps leave in the last one's target, or NULL unless they are plain assignments. */
static firth_node *written_out(firth_code *c, firth_block steps, firth_block *values) {
    firth_node *value = NULL;
    FIRTH_EACH (step, steps) {
        if ((*step)->kind != FIRTH_STEP_ASSIGN || (value && (*(step - 1))->target->input_count))
            return NULL;
        value = firth_value_after(c, *values, (*step)->value);
        if (!(*step)->target->input_count) firth_add_assign(c, values, (*step)->target, value);
    }
    return value;
}

static bool lie_alike(const matrix *a, const matrix *b) {
    return a->start == b->start && a->strides[0] == b->strides[0] && a->strides[2] == b->strides[2];
}

static bool fuse_epilogue(call *k) {
    firth_code *c = k->code;
    const firth_gpu_update *u = k->update;
    firth_block values = {0};
    if (!written_out(c, u->before, &values)) return false;
    firth_add_assign(
        c, &values, u->sum,
        firth_binary(c->pool, FIRTH_ADD, firth_value_after(c, values, u->sum), u->sum));
    firth_node *value = written_out(c, u->after, &values);
    if (!value) return false;
    call fused = *k;
    fused.has_relu = k->mapper->gpu.allows_tf32 && under_relu(value);
    fused.d = as_matrix(k, firth_store_of(u->nest)->target, u->rows, u->columns, false);
    int sums = 0;
    if (!fused.d.array || !take_addends(&fused, fused.has_relu ? under_relu(value) : value, &sums))
        return false;
    bool is_plain = !fused.has_relu && !fused.bias.array;
    bool is_in_place =
        fused.c.array && (fused.c.array == fused.d.array || fused.c.array->may_coincide);
    if (sums != 1 || (!is_plain && (u->sum->type != FIRTH_F32 || u->batch.count)) ||
        (is_in_place && !lie_alike(&fused.c, &fused.d)))
        return false;
    *k = fused;
    return true;
}

/* The launch that finishes a product which the library leaves in `element`. */
static void add_epilogue(const call *k, firth_node *element, firth_block *block) {
    firth_code *c = k->code;
    const firth_gpu_update *u = k->update;
    firth_box nest = {.location = u->nest.location};
    FIRTH_EACH (loop, u->nest.loops)
        firth_add_step(c, &nest.loops, **loop);
    firth_add_steps(c, &nest.body, u->before);
    firth_add_assign(c, &nest.body, u->sum, firth_binary(c->pool, FIRTH_ADD, u->sum, element));
    firth_add_steps(c, &nest.body, u->after);
    firth_rewriter r = firth_new_rewriter(c);
    nest.body = firth_instantiate_body(&r, nest.body);
    firth_mapper quiet = *k->mapper;
    quiet.is_quiet = true;
    firth_map_nest(&quiet, nest, block);
}

/* The call */

static void add_matrix(firth_code *c, firth_nodes *arguments, const matrix *m, int strides) {
    firth_node *zero = firth_index(c, 0);
    FIRTH_PUSH(c->arena, *arguments, m->array ? firth_address(c, m->array, m->start) : zero);
    for (int i = 0; i < strides; i++)
        FIRTH_PUSH(c->arena, *arguments, m->array ? m->strides[i] : zero);
}

/* Its nest tells the plan which of the arrays it writes, and how long it takes. */
static firth_step *stand_in(const call *k) {
    firth_code *c = k->code;
    const matrix *read[] = {&k->a, &k->b, &k->c, &k->bias};
    firth_box nest = {.location = k->update->nest.location};
    firth_add_steps(c, &nest.loops, k->update->nest.loops);
    firth_add_steps(c, &nest.loops, k->update->terms);
    for (int i = 0; i < FIRTH_COUNT(read); i++)
        if (read[i]->array)
            firth_add_assign(c, &nest.body, firth_flat_element(c, k->d.array, k->d.start),
                             firth_flat_element(c, read[i]->array, read[i]->start));
    firth_block one = {0};
    firth_add_box(c, &one, nest);
    return one.items[0];
}

static void add_call(const call *k, firth_block *block) {
    firth_code *c = k->code;
    const firth_gpu_update *u = k->update;
    firth_nodes arguments = {0};
    const firth_block groups[] = {u->batch, u->rows, u->columns, u->terms};
    for (int i = 0; i < FIRTH_COUNT(groups); i++)
        FIRTH_PUSH(c->arena, arguments, firth_trips_of(c, groups[i]));
    const matrix *matrices[] = {&k->a, &k->b, &k->c, &k->d};
    for (int i = 0; i < FIRTH_COUNT(matrices); i++)
        add_matrix(c, &arguments, matrices[i], 3);
    add_matrix(c, &arguments, &k->bias, 0);
    const bool flags[] = {u->sum->type == FIRTH_F64, k->has_relu, k->mapper->gpu.allows_tf32};
    for (int i = 0; i < FIRTH_COUNT(flags); i++)
        FIRTH_PUSH(c->arena, arguments, firth_truth(c, flags[i]));
    firth_add_step(c, block,
                   (firth_step){FIRTH_STEP_CALL, u->nest.location, .arguments = arguments,
                                .nest = stand_in(k)});
}

/* The factors of s + a b or s - a b, with any sign in the first. */
static bool find_factors(firth_code *c, const firth_gpu_update *u, firth_node **a) {
    const firth_node *next = u->next;
    if (u->a.count != 1 || u->b.count != 1 || (next->op != FIRTH_ADD && next->op != FIRTH_SUBTRACT))
        return false;
    int own = next->inputs[0] == u->sum ? 0 : 1;
    const firth_node *term = next->inputs[1 - own];
    if (next->inputs[own] != u->sum || (own && next->op == FIRTH_SUBTRACT) ||
        term->op != FIRTH_MULTIPLY)
        return false;
    int first = term->inputs[0] == u->a.items[0] ? 0 : 1;
    *a = next->op == FIRTH_ADD ? u->a.items[0] : firth_unary(c->pool, FIRTH_NEGATE, u->a.items[0]);
    return term->inputs[first] == u->a.items[0] && term->inputs[1 - first] == u->b.items[0];
}

bool firth_suits_library(firth_code *c, const firth_gpu_update *u) {
    firth_node *a;
    return u->may_regroup && firth_is_floating(u->sum->type) && find_factors(c, u, &a) &&
           firth_typical_count(u->rows) >= SHORTEST_SIDE &&
           firth_typical_count(u->columns) >= SHORTEST_SIDE &&
           firth_typical_count(u->nest.loops) * firth_typical_count(u->terms) >= LEAST_OPERATIONS;
}

void firth_make_matrices(const firth_mapper *g, firth_gpu_update *u, firth_block *block) {
    firth_code *c = g->code;
    const call k = {g, c, .update = u};
    firth_node *a, *b = u->b.items[0];
    find_factors(c, u, &a);
    if (!as_matrix(&k, a, u->rows, u->terms, true).array)
        a = firth_lay_out_operand(g, u, a, u->rows, u->terms, block);
    if (!as_matrix(&k, b, u->terms, u->columns, true).array)
        b = firth_lay_out_operand(g, u, b, u->terms, u->columns, block);
    u->a = u->b = (firth_nodes){0};
    FIRTH_PUSH(c->arena, u->a, a);
    FIRTH_PUSH(c->arena, u->b, b);
    u->next = firth_binary(c->pool, FIRTH_ADD, u->sum, firth_binary(c->pool, FIRTH_MULTIPLY, a, b));
}

/* Empty loops are left to the tiles too, unless the result is then empty. */
static firth_node *when_library_suits(const call *k) {
    firth_code *c = k->code;
    firth_node *suits = firth_truth(c, true);
    const matrix *matrices[] = {&k->a, &k->b, &k->c, &k->d};
    for (int i = 0; i < FIRTH_COUNT(matrices); i++)
        if (matrices[i]->array) suits = firth_both(c, suits, matrices[i]->suits);
    FIRTH_EACH (term, k->update->terms)
        suits = firth_both(c, suits, at_least(c, (*term)->end, firth_index(c, 1)));
    return suits;
}

static const char *describe(const call *k, bool is_fused) {
    firth_arena *arena = k->code->arena;
    firth_strings parts = {0};
    if (k->bias.array) FIRTH_PUSH(arena, parts, "a bias");
    if (k->c.array) FIRTH_PUSH(arena, parts, "an added matrix");
    if (k->has_relu) FIRTH_PUSH(arena, parts, "a ReLU");
    if (!is_fused) return "on the GPU, a product by cuBLAS and then one kernel";
    if (!parts.count) return "on the GPU, a product by cuBLAS";
    return firth_format(arena, "on the GPU, a product by cuBLAS with %s", firth_join(arena, parts));
}

bool firth_multiply_by_library(const firth_mapper *g, const firth_gpu_update *u,
                               firth_block *block) {
    firth_code *c = g->code;
    if (!firth_suits_library(c, u)) return false;
    firth_node *raw = NULL, *has_results = firth_truth(c, true);
    firth_block copies = {0}, steps = {0}, otherwise = {0}, either = {0};
    firth_gpu_update plain = *u;
    firth_make_matrices(g, &plain, &copies);
    firth_map_quietly(g, copies, &steps);
    call k = {g, c, .update = &plain};
    k.a = as_matrix(&k, plain.a.items[0], u->rows, u->terms, true);
    k.b = as_matrix(&k, plain.b.items[0], u->terms, u->columns, true);
    if (!fuse_epilogue(&k)) {
        firth_block loops = firth_slice(u->batch, 0, u->batch.count);
        firth_add_steps(c, &loops, u->rows);
        firth_add_steps(c, &loops, u->columns);
        raw = firth_flat_element(
            c, firth_add_scratch(c, &steps, "product", u->sum->type, firth_all_trips(c, loops)),
            firth_position_in(c, loops));
        k.d = as_matrix(&k, raw, u->rows, u->columns, false);
    }
    add_call(&k, &steps);
    if (raw) add_epilogue(&k, raw, &steps);
    firth_remark_on_nest(g, u->nest, describe(&k, !raw));

    firth_mapper quiet = *g;
    quiet.is_quiet = true;
    firth_node *suits = when_library_suits(&k);
    if (!firth_is_constant(suits, true)) firth_tile_on_gpu(&quiet, u, &otherwise);
    firth_add_if(c, &either, suits, steps, otherwise);
    FIRTH_EACH (loop, u->nest.loops)
        has_results = firth_both(c, has_results, at_least(c, (*loop)->end, firth_index(c, 0)));
    firth_add_if(c, block, has_results, either, (firth_block){0});
    return true;
}
