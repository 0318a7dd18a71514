/* The windows and filters that go with Fourier transforms. */
#include "front/onnx/operators/fourier.h"

#include <math.h>

static firth_status read_output_type(firth_operation *op, firth_dtype *dtype) {
    int64_t number = firth_integer_attribute(op, "output_datatype", FIRTH_FLOAT32);
    return firth_take_dtype(number, dtype, op->w->location, op->w->error);
}

enum { BLACKMAN, HAMMING, HANN };

static firth_status lower_window(firth_operation *op) {
    static const double cosine_sums[][3] = {
        [BLACKMAN] = {0.42, -0.5, 0.08}, [HAMMING] = {25.0 / 46, -21.0 / 46}, [HANN] = {0.5, -0.5}};
    firth_writer *w = op->w;
    const double *factors = cosine_sums[op->kind->variant];
    const double stated[3] = {firth_real_attribute(op, "alpha", 0.54F),
                              -firth_real_attribute(op, "beta", 0.46F)};
    if (op->kind->variant == HAMMING && op->opset >= 29) factors = stated;
    firth_dtype dtype;
    firth_node *size;
    FIRTH_TRY(read_output_type(op, &dtype));
    FIRTH_TRY(firth_required_scalar(op, 0, &size));
    FIRTH_TRY(firth_check_length(w, size, 0, "the size"));
    firth_node *period =
        firth_offset(w->code, size, firth_integer_attribute(op, "periodic", 1) ? 0 : -1);
    firth_map_writer y = firth_begin_map(w, dtype, 1, &size);
    firth_node *sum = firth_floating(w->pool, FIRTH_F64, factors[0]);
    for (int i = 1; i < 3 && factors[i] != 0; i++) {
        firth_node *wave = firth_math_of(w, FIRTH_MATH_COS, firth_turns(w, y.at[0], period, i));
        sum = firth_add(w, sum, firth_mul(w, firth_like(w, sum, factors[i]), wave));
    }
    op->outputs[0] = firth_end_map(w, &y, firth_cast(w, dtype, sum));
    return FIRTH_OK;
}

enum { MEL_BANDS, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE, MEL_INPUTS };

/* The bins of the spectrum at which the triangles start, peak and end. They are evenly spaced in
 * log(1 + hertz / 700). */
static const firth_tensor *find_band_edges(firth_writer *w, firth_node *const *given) {
    firth_node *count = firth_offset(w->code, given[MEL_BANDS], 2), *real[MEL_INPUTS], *mel[2];
    for (int i = 0; i < MEL_INPUTS; i++)
        real[i] = firth_convert(w->pool, FIRTH_F64, given[i]);
    firth_node *one = firth_like(w, real[0], 1), *knee = firth_like(w, one, 700);
    for (int i = 0; i < 2; i++)
        mel[i] = firth_math_of(w, FIRTH_MATH_LOG1P, firth_div(w, real[LOWER_EDGE + i], knee));
    firth_node *step =
        firth_div(w, firth_sub(w, mel[1], mel[0]), firth_convert(w->pool, FIRTH_F64, count));

    firth_map_writer map = firth_begin_map(w, FIRTH_FLOAT64, 1, &count);
    firth_node *here =
        firth_add(w, mel[0], firth_mul(w, step, firth_convert(w->pool, FIRTH_F64, map.at[0])));
    firth_node *hertz = firth_mul(w, knee, firth_math_of(w, FIRTH_MATH_EXPM1, here));
    firth_node *bin =
        firth_div(w, firth_mul(w, firth_add(w, real[DFT_LENGTH], one), hertz), real[SAMPLE_RATE]);
    return firth_end_map(w, &map, firth_math_of(w, FIRTH_MATH_FLOOR, bin));
}

static firth_node *triangle_at(firth_writer *w, const firth_tensor *edges, firth_node *bin,
                               firth_node *band) {
    firth_node *x = firth_convert(w->pool, FIRTH_F64, bin), *zero = firth_like(w, x, 0);
    firth_node *peak = FIRTH_AT(w, edges, firth_offset(w->code, band, 1));
    firth_node *foot = firth_select(w->pool, firth_below(w, x, peak), FIRTH_AT(w, edges, band),
                                    FIRTH_AT(w, edges, firth_offset(w->code, band, 2)));
    firth_node *height = firth_div(w, firth_sub(w, x, foot), firth_sub(w, peak, foot));
    firth_node *is_under = firth_both(w->code, firth_below(w, zero, height),
                                      firth_below(w, height, firth_like(w, x, 1)));
    return firth_select(w->pool, is_under, height,
                        firth_convert(w->pool, FIRTH_F64, firth_equal(w, x, peak)));
}

static firth_status lower_mel_weights(firth_operation *op) {
    firth_writer *w = op->w;
    firth_dtype dtype;
    firth_node *given[MEL_INPUTS];
    FIRTH_TRY(read_output_type(op, &dtype));
    for (int i = 0; i < MEL_INPUTS; i++)
        FIRTH_TRY(firth_required_scalar(op, i, &given[i]));
    FIRTH_TRY(firth_check_length(w, given[MEL_BANDS], 0, "num_mel_bins"));
    FIRTH_TRY(firth_check_length(w, given[DFT_LENGTH], 0, "dft_length"));
    const firth_tensor *edges = find_band_edges(w, given);
    firth_node *extents[] = {firth_half_spectrum(w->code, given[DFT_LENGTH]), given[MEL_BANDS]};
    firth_map_writer y = firth_begin_map(w, dtype, 2, extents);
    op->outputs[0] =
        firth_end_map(w, &y, firth_cast(w, dtype, triangle_at(w, edges, y.at[0], y.at[1])));
    return FIRTH_OK;
}

const firth_operator firth_spectral_operators[] = {
    {"BlackmanWindow", lower_window, 17, FIRTH_INDICES, "T", 1, BLACKMAN},
    {"HammingWindow", lower_window, 17, FIRTH_INDICES, "T", 1, HAMMING},
    {"HannWindow", lower_window, 17, FIRTH_INDICES, "T", 1, HANN},
    {"MelWeightMatrix", lower_mel_weights, 17, FIRTH_INDICES, "TIIFF", 1, 0},
    {0},
};
