/* The example's operators in the loops that one would write without a network. They are in one
 * translation unit, so that the compiler can inline them. */
#include "../../examples/gas_optics/operators.c" // NOLINT(bugprone-suspicious-include)

enum { LAYERS = 60 };

typedef struct place {
    int64_t j_T, j_strato, j_p;
    float f_T, f_p, k, dry_fact;
} place;

static void locate(float T, float p, const float r_gas[GASES], place *at) {
    compute_T_prime_impl(T, &at->j_T, &at->f_T);
    compute_p_prime_impl(p, &at->j_strato, &at->j_p, &at->f_p);
    at->k = compute_k_impl(T, p);
    at->dry_fact = compute_dry_fact_impl(r_gas[WATER]);
}

static void depths(int band, const place *at, float n_d, const float r_gas[GASES],
                   float tau_g[restrict POINTS], float tau_r[restrict POINTS]) {
    int64_t j_eta[2];
    float r_mix[2], f_eta[2], major[POINTS], minor[POINTS];
    compute_eta_bnd_impl(band, at->j_T, at->j_strato, n_d, r_gas, r_mix, j_eta, f_eta);
    tau_major_bnd_impl(band, at->j_T, at->f_T, at->j_strato, at->j_p, at->f_p, r_mix, j_eta, f_eta,
                       major);
    tau_minor_bnd_impl(band, at->j_T, at->f_T, at->j_strato, at->k, n_d, r_gas, at->dry_fact, j_eta,
                       f_eta, minor);
    tau_rayleigh_bnd_impl(band, at->j_T, at->f_T, at->j_strato, n_d, r_gas, j_eta, f_eta, tau_r);
    for (int g = 0; g < POINTS; g++)
        tau_g[g] = minor[g] + major[g];
}

int64_t gas_optics(int64_t sites, const float T[][LAYERS], const float p[][LAYERS],
                   const float n_d[][LAYERS], const float r_gas[][LAYERS][GASES],
                   float tau_g[restrict][BANDS][LAYERS][POINTS],
                   float tau_r[restrict][BANDS][LAYERS][POINTS]) {
    for (int64_t s = 0; s < sites; s++) {
        place places[LAYERS];
        for (int l = 0; l < LAYERS; l++)
            locate(T[s][l], p[s][l], r_gas[s][l], &places[l]);
        for (int b = 0; b < BANDS; b++)
            for (int l = 0; l < LAYERS; l++)
                depths(b, &places[l], n_d[s][l], r_gas[s][l], tau_g[s][b][l], tau_r[s][b][l]);
    }
    return sites * BANDS * LAYERS;
}
