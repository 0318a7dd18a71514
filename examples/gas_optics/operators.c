/* Shortwave gas optics after RRTMGP: the optical depths of one layer of air in one spectral band.
 *
 * Each table is interpolated in temperature, in eta (the mix of the band's two key gases) and, for
 * the major gases, in the logarithm of pressure. A j_ is the node below, and an f_ the fraction of
 * the way to the next. j_strato is 0 in the lower atmosphere and 1 in the upper. */
#include <math.h>
#include <stdint.h>

enum { BANDS = 14, POINTS = 16, GASES = 7, MINOR_TERMS = 53 };
enum { TEMPERATURES = 14, PRESSURES = 60, ETAS = 9 };
enum { WATER = 0, DRY_AIR = -1 };
enum { UNSCALED, BY_DENSITY, BY_WATER, BY_ALL_BUT_WATER };

/* Cross-sections, in square centimetres for each molecule. */
float k_major[BANDS][TEMPERATURES][PRESSURES][ETAS][POINTS];
float k_rayleigh[BANDS][2][TEMPERATURES][ETAS][POINTS];
float k_minor[MINOR_TERMS][TEMPERATURES][ETAS][POINTS];

int32_t key_gas[BANDS][2][2];
float eta_half[BANDS][2][TEMPERATURES]; /* the ratio of the key gases at which eta is a half */
int32_t minor_range[BANDS][2][2];       /* the first term, and one past the last */
int32_t minor_gas[MINOR_TERMS];
int32_t minor_mode[MINOR_TERMS];

static int64_t node_below(float x, float last) {
    float node = floorf(x);
    return (int64_t)(node > last ? last : node > 0 ? node : 0);
}

void compute_T_prime_impl(float T, int64_t *j_T, float *f_T) {
    float x = (T - 160) / 15;
    *j_T = node_below(x, TEMPERATURES - 2);
    *f_T = x - (float)*j_T;
}

/* The pressure of the tropopause has two rows, one for each side of it. */
void compute_p_prime_impl(float p, int64_t *j_strato, int64_t *j_p, float *f_p) {
    float x = 5 * logf(109663.316f / p);
    *j_strato = p > 9948.4316f ? 0 : 1;
    *j_p = node_below(x, PRESSURES - 3);
    *f_p = x - (float)*j_p;
}

/* In proportion to the density of the air. */
float compute_k_impl(float T, float p) {
    return 0.01f * p / T;
}

float compute_dry_fact_impl(float r_h2o) {
    return 1 / (1 + r_h2o);
}

void bcast3_gas_impl(const float in[GASES], float out0[GASES], float out1[GASES], float out2[GASES],
                     float *r_h2o) {
    for (int i = 0; i < GASES; i++)
        out0[i] = out1[i] = out2[i] = in[i];
    *r_h2o = in[WATER];
}

static float ratio_of(int gas, const float r_gas[GASES]) {
    return gas == DRY_AIR ? 1 : r_gas[gas];
}

/* For the temperature nodes on either side. */
void compute_eta_bnd_impl(int64_t i_bnd, int64_t j_T, int64_t j_strato, float n_d,
                          const float r_gas[GASES], float r_mix[2], int64_t j_eta[2],
                          float f_eta[2]) {
    float first = ratio_of(key_gas[i_bnd][j_strato][0], r_gas);
    float second = ratio_of(key_gas[i_bnd][j_strato][1], r_gas);
    for (int d = 0; d < 2; d++) {
        float mix = first + eta_half[i_bnd][j_strato][j_T + d] * second;
        r_mix[d] = mix * n_d;
        float x = r_mix[d] > 2.4e-38f ? 8 * first / mix : 4;
        j_eta[d] = node_below(x, ETAS - 2);
        f_eta[d] = x - floorf(x);
    }
}

/* The share of the node below (side 0) or above (side 1). */
static float share(float fraction, int side) {
    return side ? fraction : 1 - fraction;
}

void tau_major_bnd_impl(int64_t i_bnd, int64_t j_T, float f_T, int64_t j_strato, int64_t j_p,
                        float f_p, const float r_mix[2], const int64_t j_eta[2],
                        const float f_eta[2], float tau[POINTS]) {
    for (int g = 0; g < POINTS; g++) {
        float sum = 0;
        for (int d = 0; d < 2; d++)
            for (int c = 0; c < 2; c++)
                for (int h = 0; h < 2; h++)
                    sum += r_mix[d] * share(f_T, d) * share(f_eta[d], h) * share(f_p, c) *
                           k_major[i_bnd][j_T + d][j_p + j_strato + c][j_eta[d] + h][g];
        tau[g] = sum;
    }
}

static float interpolate(const float table[TEMPERATURES][ETAS][POINTS], int64_t j_T, float f_T,
                         const int64_t j_eta[2], const float f_eta[2], int g) {
    float sum = 0;
    for (int d = 0; d < 2; d++)
        for (int h = 0; h < 2; h++)
            sum += share(f_T, d) * share(f_eta[d], h) * table[j_T + d][j_eta[d] + h][g];
    return sum;
}

void tau_rayleigh_bnd_impl(int64_t i_bnd, int64_t j_T, float f_T, int64_t j_strato, float n_d,
                           const float r_gas[GASES], const int64_t j_eta[2], const float f_eta[2],
                           float tau[POINTS]) {
    float molecules = n_d * (1 + r_gas[WATER]);
    for (int g = 0; g < POINTS; g++)
        tau[g] = molecules * interpolate(k_rayleigh[i_bnd][j_strato], j_T, f_T, j_eta, f_eta, g);
}

static float minor_scale(int mode, float k, float water) {
    switch (mode) {
    case BY_DENSITY: return k;
    case BY_WATER: return k * water;
    case BY_ALL_BUT_WATER: return k * (1 - water);
    default: return 1;
    }
}

void tau_minor_bnd_impl(int64_t i_bnd, int64_t j_T, float f_T, int64_t j_strato, float k, float n_d,
                        const float r_gas[GASES], float dry_fact, const int64_t j_eta[2],
                        const float f_eta[2], float tau[POINTS]) {
    float water = r_gas[WATER] * dry_fact;
    for (int g = 0; g < POINTS; g++)
        tau[g] = 0;
    for (int m = minor_range[i_bnd][j_strato][0]; m < minor_range[i_bnd][j_strato][1]; m++) {
        float molecules = n_d * r_gas[minor_gas[m]] * minor_scale(minor_mode[m], k, water);
        for (int g = 0; g < POINTS; g++)
            tau[g] += molecules * interpolate(k_minor[m], j_T, f_T, j_eta, f_eta, g);
    }
}
