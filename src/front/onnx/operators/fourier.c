/* Fourier transforms. */
#include "front/onnx/operators/fourier.h"

#include <math.h>

/* The transform is Stockham's, with a stage for each prime factor of the length. It works on arrays
 * of shape (2, length, signals...), so that its innermost loops run over whole signals. */

typedef struct stage {
    firth_writer *w;
    const firth_tensor *from, *to, *roots;
    firth_node *done;  /* the length of the transforms so far */
    firth_node *radix; /* how many of them are merged into one */
    firth_node *left;  /* how many there are afterwards */
} stage;

firth_node *firth_turns(firth_writer *w, firth_node *part, firth_node *whole, double sign) {
    part = firth_convert(w->pool, FIRTH_F64, part);
    firth_node *angle = firth_mul(w, part, firth_like(w, part, sign * 2 * M_PI));
    return firth_div(w, angle, firth_convert(w->pool, FIRTH_F64, whole));
}

static const firth_tensor *roots_of_unity(firth_writer *w, firth_dtype dtype, firth_node *length,
                                          bool is_inverse) {
    firth_map_writer map =
        firth_begin_map(w, dtype, 2, (firth_node *[]){firth_index(w->code, 2), length});
    firth_node *angle = firth_turns(w, map.at[1], length, is_inverse ? 1 : -1);
    firth_node *part = firth_select(w->pool, firth_equal(w, map.at[0], firth_index(w->code, 0)),
                                    firth_math_of(w, FIRTH_MATH_COS, angle),
                                    firth_math_of(w, FIRTH_MATH_SIN, angle));
    return firth_end_map(w, &map, firth_cast(w, dtype, part));
}

/* Four if that divides `n`, and otherwise its least prime factor. */
static firth_node *choose_radix(firth_writer *w, firth_node *n) {
    firth_code *c = w->code;
    firth_node *zero = firth_index(c, 0), *four = firth_index(c, 4);
    firth_node *has_four = firth_equal(w, firth_modulo(w->code, n, four), zero);
    firth_node *radix = firth_let(w, firth_select(w->pool, has_four, four, firth_index(c, 2)));
    firth_begin_while(w, firth_binary(w->pool, FIRTH_NE, firth_modulo(w->code, n, radix), zero));
    firth_increment(w, radix);
    firth_end(w);
    return radix;
}

typedef struct complex_value {
    firth_node *real, *imaginary;
} complex_value;

static complex_value complex_at(firth_writer *w, const firth_tensor *t, firth_node *place,
                                firth_node *const *signal) {
    firth_node *at[FIRTH_MAX_RANK] = {firth_index(w->code, 0), place};
    firth_put_nodes(at + 2, signal, t->rank - 2);
    firth_node *real = firth_at(w, t, at);
    at[0] = firth_index(w->code, 1);
    return (complex_value){real, firth_at(w, t, at)};
}

/* to[target + j] = from[source + j] for each transform j; with a root, += root * from[...]. */
static void add_terms(const stage *s, firth_node *target, firth_node *source,
                      const complex_value *root) {
    firth_writer *w = s->w;
    firth_node *signal[FIRTH_MAX_RANK], *j = firth_begin_for(w, s->left);
    firth_begin_loops(w, s->from->rank - 2, s->from->extents + 2, signal);
    complex_value y = complex_at(w, s->to, firth_plus(w->code, target, j), signal);
    complex_value x = complex_at(w, s->from, firth_plus(w->code, source, j), signal), sum = x;
    if (root) {
        sum.real = firth_sub(w, firth_add(w, y.real, firth_mul(w, root->real, x.real)),
                             firth_mul(w, root->imaginary, x.imaginary));
        sum.imaginary =
            firth_add(w, firth_add(w, y.imaginary, firth_mul(w, root->real, x.imaginary)),
                      firth_mul(w, root->imaginary, x.real));
    }
    firth_set(w, y.real, sum.real);
    firth_set(w, y.imaginary, sum.imaginary);
    firth_end_loops(w, s->from->rank - 1);
}

static void run_stage(const stage *s) {
    firth_writer *w = s->w;
    firth_code *c = w->code;
    firth_node *length = firth_times(c, s->done, s->radix), *bin = firth_begin_for(w, length);
    firth_node *target = firth_times(c, bin, s->left);
    firth_node *first = firth_let(w, firth_times(c, firth_modulo(w->code, bin, s->done), s->radix));
    add_terms(s, target, firth_times(c, first, s->left), NULL);

    firth_node *term = firth_begin_range(w, firth_index(c, 1), s->radix);
    firth_node *power =
        firth_times(c, firth_modulo(w->code, firth_times(c, term, bin), length), s->left);
    complex_value root = complex_at(w, s->roots, firth_let(w, power), NULL);
    root.real = firth_let(w, root.real);
    root.imaginary = firth_let(w, root.imaginary);
    add_terms(s, target, firth_times(c, firth_plus(c, first, term), s->left), &root);
    firth_end_loops(w, 2);
}

/* Unscaled in both directions. */
static const firth_tensor *transform(firth_writer *w, const firth_tensor *x, bool is_inverse) {
    firth_code *c = w->code;
    firth_node *one = firth_index(c, 1);
    stage s = {w, .from = firth_copy_tensor(w, x)};
    s.to = firth_new_tensor(w, x->dtype, x->rank, x->extents);
    s.roots = roots_of_unity(w, x->dtype, x->extents[1], is_inverse);
    s.done = firth_let(w, one);
    s.left = firth_let(w, x->extents[1]);
    firth_begin_while(w, firth_less(c, one, s.left));
    s.radix = choose_radix(w, s.left);
    firth_set(w, s.left, firth_divide_down(c, s.left, s.radix));
    run_stage(&s);
    firth_set(w, s.done, firth_times(c, s.done, s.radix));
    firth_add_swap(c, w->block, s.from->array, s.to->array);
    firth_end(w);
    return s.from;
}

/* Begins the map of what is to be transformed. `shape` has the length on `axis`. */
static firth_map_writer begin_signals(firth_writer *w, firth_dtype dtype, firth_extents shape,
                                      int axis) {
    firth_node *extents[FIRTH_MAX_RANK] = {firth_index(w->code, 2), shape.of[axis]};
    firth_put_nodes(extents + 2, firth_removing(shape.rank - 1, shape.of, axis).of, shape.rank - 2);
    return firth_begin_map(w, firth_dtype_of(firth_working_type(dtype)), shape.rank, extents);
}

/* Puts the axes of a transform back, and keeps as much of it as `shape` has. */
static const firth_tensor *read_spectra(firth_writer *w, const firth_tensor *spectra,
                                        firth_dtype dtype, firth_extents shape, int axis,
                                        firth_node *divisor) {
    firth_map_writer y = firth_begin_map(w, dtype, shape.rank, shape.of);
    firth_node *at[FIRTH_MAX_RANK] = {y.at[shape.rank - 1], y.at[axis]};
    firth_put_nodes(at + 2, firth_removing(shape.rank - 1, y.at, axis).of, shape.rank - 2);
    firth_node *value = firth_at(w, spectra, at);
    if (divisor) value = firth_div(w, value, firth_convert(w->pool, value->type, divisor));
    return firth_end_map(w, &y, value);
}

/* Zero past the end of `axis`, and for the imaginary part of a real signal. */
static firth_node *padded_at(firth_writer *w, const firth_tensor *x, int axis,
                             firth_node *const *at) {
    int last = x->rank - 1;
    firth_node *value = firth_let(w, firth_real(w, x, 0));
    firth_begin_when(w, firth_both(w->code, firth_less(w->code, at[axis], x->extents[axis]),
                                   firth_less(w->code, at[last], x->extents[last])));
    firth_set(w, value, firth_at(w, x, at));
    firth_end(w);
    return value;
}

firth_node *firth_half_spectrum(firth_code *c, firth_node *length) {
    return firth_offset(c, firth_divide_down(c, length, firth_index(c, 2)), 1);
}

firth_status firth_check_length(firth_writer *w, firth_node *length, int least, const char *name) {
    firth_code *c = w->code;
    firth_node *fits = firth_both(c, firth_at_most(c, firth_index(c, least), length),
                                  firth_at_most(c, length, firth_index(c, INT32_MAX)));
    return firth_check(w, fits, "%s must be at least %d, and fit 32 bits", name, least);
}

static firth_status check_parts(firth_writer *w, const firth_tensor *x) {
    firth_node *extra = firth_offset(w->code, x->extents[x->rank - 1], -1);
    return firth_check(w, firth_is_inside(w, extra, firth_index(w->code, 2)),
                       "the last axis must have 1 element for real values or 2 for complex ones");
}

static firth_status read_dft_axis(firth_operation *op, int *axis) {
    int rank = op->inputs[0]->rank;
    firth_integers given;
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, FIRTH_MAX_RANK));
    FIRTH_TRY(firth_operand_integers(op, 2, &given));
    if (given.count > 1) return firth_reject(op, "the axis must be one number");
    int64_t otherwise = op->opset < 20 ? firth_integer_attribute(op, "axis", 1) : -2;
    FIRTH_TRY(firth_resolve_axis(op, given.count ? given.items[0] : otherwise, rank, axis));
    return *axis < rank - 1
               ? FIRTH_OK
               : firth_reject(op, "the last axis holds the parts of a number, not a signal");
}

/* With `is_half`, the input is one side of a spectrum, and the other is its conjugate. */
static const firth_tensor *gather_signals(firth_writer *w, const firth_tensor *x,
                                          firth_extents shape, int axis, bool is_half) {
    firth_code *c = w->code;
    firth_map_writer map = begin_signals(w, x->dtype, shape, axis);
    firth_node *part = map.at[0], *place = map.at[1],
               *mirror = firth_minus(c, shape.of[axis], place);
    firth_extents at = firth_inserting(x->rank - 2, map.at + 2, axis,
                                       is_half ? firth_least(c, place, mirror) : place);
    at.of[x->rank - 1] = part;
    firth_node *value = padded_at(w, x, axis, at.of);
    if (!is_half) return firth_end_map(w, &map, value);
    firth_node *flips =
        firth_both(c, firth_less(c, mirror, place), firth_equal(w, part, firth_index(c, 1)));
    return firth_end_map(
        w, &map, firth_select(w->pool, flips, firth_unary(w->pool, FIRTH_NEGATE, value), value));
}

static firth_status lower_dft(firth_operation *op) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *x = op->inputs[0];
    bool is_inverse = firth_integer_attribute(op, "inverse", 0);
    bool is_half = firth_integer_attribute(op, "onesided", 0), gives_real = is_inverse && is_half;
    int axis;
    FIRTH_TRY(read_dft_axis(op, &axis));
    FIRTH_TRY(check_parts(w, x));
    firth_node *length =
        gives_real ? firth_scale(c, firth_offset(c, x->extents[axis], -1), 2) : x->extents[axis];
    FIRTH_TRY(firth_optional_scalar(op, 1, &length));
    FIRTH_TRY(firth_check_length(w, length, 1, "dft_length"));

    firth_extents shape = firth_replacing(x->rank, x->extents, axis, length);
    const firth_tensor *spectra =
        transform(w, gather_signals(w, x, shape, axis, gives_real), is_inverse);
    shape.of[x->rank - 1] = firth_index(c, gives_real ? 1 : 2);
    if (is_half && !is_inverse) shape.of[axis] = firth_half_spectrum(c, length);
    op->outputs[0] = read_spectra(w, spectra, x->dtype, shape, axis, is_inverse ? length : NULL);
    return FIRTH_OK;
}

static firth_status read_frames(firth_operation *op, firth_node **step, firth_node **length) {
    firth_writer *w = op->w;
    const firth_tensor *x = op->inputs[0], *window = firth_operand(op, 2);
    if (window) FIRTH_TRY(firth_check_operand_rank(op, 2, 1, 1));
    *length = window ? window->extents[0] : x->extents[1];
    FIRTH_TRY(firth_required_scalar(op, 1, step));
    FIRTH_TRY(firth_optional_scalar(op, 3, length));
    if (window) {
        FIRTH_TRY(firth_check_equal(w, *length, window->extents[0],
                                    "frame_length and the window's length"));
        *length = window->extents[0];
    }
    FIRTH_TRY(firth_check_length(w, *step, 1, "frame_step"));
    FIRTH_TRY(firth_check_length(w, *length, 1, "frame_length"));
    return firth_check(w, firth_at_most(w->code, *length, x->extents[1]),
                       "the signal is shorter than a frame");
}

static firth_status lower_stft(firth_operation *op) {
    firth_writer *w = op->w;
    firth_code *c = w->code;
    const firth_tensor *x = op->inputs[0], *window = firth_operand(op, 2);
    firth_node *step, *length;
    FIRTH_TRY(firth_check_operand_rank(op, 0, 2, 3));
    if (x->rank == 2)
        x = firth_reshape(w, x, 3, firth_inserting(2, x->extents, 2, firth_index(c, 1)).of);
    FIRTH_TRY(check_parts(w, x));
    FIRTH_TRY(read_frames(op, &step, &length));

    firth_node *frames =
        firth_offset(c, firth_divide_down(c, firth_minus(c, x->extents[1], length), step), 1);
    firth_extents shape = {4, {x->extents[0], frames, length, firth_index(c, 2)}};
    firth_map_writer map = begin_signals(w, x->dtype, shape, 2);
    firth_node *place = firth_plus(c, firth_times(c, map.at[3], step), map.at[1]);
    firth_node *value = padded_at(w, x, 1, (firth_node *[]){map.at[2], place, map.at[0]});
    if (window) value = firth_mul(w, value, FIRTH_AT(w, window, map.at[1]));
    const firth_tensor *spectra = transform(w, firth_end_map(w, &map, value), false);
    if (firth_integer_attribute(op, "onesided", 1)) shape.of[2] = firth_half_spectrum(c, length);
    op->outputs[0] = read_spectra(w, spectra, x->dtype, shape, 2, NULL);
    return FIRTH_OK;
}

const firth_operator firth_fourier_operators[] = {
    {"DFT", lower_dft, 17, FIRTH_FLOATS, "Tii", 1, 0},
    {"STFT", lower_stft, 17, FIRTH_FLOATS, "TIti", 1, 0},
    {0},
};
