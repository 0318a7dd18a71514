/* Burgers' equation on a ring of cells, with a learned term for what the grid cannot resolve. */
#include <stdint.h>
#include <stdlib.h>

/* closure.onnx: a forcing for each cell, from the cell and its two neighbours. */
int closure(int64_t cells, const float *stencils, float *forcing);

static void step(int n, float dt, float viscosity, float *u, float *stencils, float *forcing) {
    for (int i = 0; i < n; i++) {
        stencils[3 * i] = u[i > 0 ? i - 1 : n - 1];
        stencils[3 * i + 1] = u[i];
        stencils[3 * i + 2] = u[i < n - 1 ? i + 1 : 0];
    }
    if (closure(n, stencils, forcing) != 0) abort();
    for (int i = 0; i < n; i++) {
        float left = stencils[3 * i], right = stencils[3 * i + 2];
        float diffusion = viscosity * (left - 2 * u[i] + right);
        u[i] += dt * (diffusion - u[i] * (right - left) / 2 + forcing[i]);
    }
}

/* The mean squared distance from `target` after some steps from `start`. */
float loss(int n, int steps, float dt, float viscosity, const float *start, const float *target) {
    float *u = malloc(n * sizeof *u), *forcing = malloc(n * sizeof *forcing);
    float *stencils = malloc(3 * n * sizeof *stencils);
    if (!u || !forcing || !stencils) abort();
    for (int i = 0; i < n; i++)
        u[i] = start[i];
    for (int t = 0; t < steps; t++)
        step(n, dt, viscosity, u, stencils, forcing);
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += (u[i] - target[i]) * (u[i] - target[i]);
    free(u);
    free(forcing);
    free(stencils);
    return sum / (float)n;
}
