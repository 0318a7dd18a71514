/* Forces between every pair of particles. */
#include <math.h>

typedef struct body {
    float x, y, z, mass;
} body;

void nbody(int n, const body *bodies, float *ax, float *ay, float *az) {
    for (int i = 0; i < n; i++) {
        float x = 0, y = 0, z = 0;
        for (int j = 0; j < n; j++) {
            float dx = bodies[j].x - bodies[i].x;
            float dy = bodies[j].y - bodies[i].y;
            float dz = bodies[j].z - bodies[i].z;
            float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
            float pull = bodies[j].mass * inverse * inverse * inverse;
            x += pull * dx;
            y += pull * dy;
            z += pull * dz;
        }
        ax[i] = x;
        ay[i] = y;
        az[i] = z;
    }
}

/* The energy of a softened Lennard-Jones fluid. */
double pair_energy(int n, double cutoff, const double *x, const double *y, const double *z) {
    double energy = 0;
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) {
            double dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
            double square = dx * dx + dy * dy + dz * dz;
            if (square > cutoff * cutoff) continue;
            double s = 1 / (square + 0.5), s3 = s * s * s;
            energy += 4 * s3 * (s3 - 1);
        }
    return energy;
}
