/* Finite differences on regular grids. */
#include <math.h>

void diffuse_2d(int n, int steps, double rate, double *u, double *next) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                int c = i * n + j;
                next[c] = u[c] + rate * (u[c - n] + u[c + n] + u[c - 1] + u[c + 1] - 4 * u[c]);
            }
        double *old = u;
        u = next;
        next = old;
    }
}

/* One step of the acoustic wave equation, of fourth order in space. */
void wave_3d(int n, const float speed[n][n][n], const float p[n][n][n], float q[n][n][n]) {
    for (int z = 2; z < n - 2; z++)
        for (int y = 2; y < n - 2; y++)
            for (int x = 2; x < n - 2; x++) {
                float near = p[z - 1][y][x] + p[z + 1][y][x] + p[z][y - 1][x] + p[z][y + 1][x] +
                             p[z][y][x - 1] + p[z][y][x + 1];
                float far = p[z - 2][y][x] + p[z + 2][y][x] + p[z][y - 2][x] + p[z][y + 2][x] +
                            p[z][y][x - 2] + p[z][y][x + 2];
                float curvature = 4.0f / 3 * near - 1.0f / 12 * far - 7.5f * p[z][y][x];
                q[z][y][x] = 2 * p[z][y][x] - q[z][y][x] + speed[z][y][x] * curvature;
            }
}

void gauss_seidel(int n, int sweeps, const double source[n][n], double u[n][n]) {
    for (int sweep = 0; sweep < sweeps; sweep++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i][j] =
                    0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - source[i][j]);
}

/* One Jacobi sweep, which returns the largest change. */
double relax(int n, const double *u, double *next) {
    double change = 0;
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            next[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] +
                                      u[i * n + j + 1]);
            change = fmax(change, fabs(next[i * n + j] - u[i * n + j]));
        }
    return change;
}

typedef struct flow {
    int nx, ny;
    float *u, *v;
} flow;

/* Upwind transport on a torus. */
void advect_periodic(const flow *f, const float *c, float *next) {
    int nx = f->nx, ny = f->ny;
    for (int j = 0; j < ny; j++)
        for (int i = 0; i < nx; i++) {
            int west = (i + nx - 1) % nx, east = (i + 1) % nx;
            int south = (j + ny - 1) % ny, north = (j + 1) % ny;
            float u = f->u[j * nx + i], v = f->v[j * nx + i], here = c[j * nx + i];
            float dx = u > 0 ? here - c[j * nx + west] : c[j * nx + east] - here;
            float dy = v > 0 ? here - c[south * nx + i] : c[north * nx + i] - here;
            next[j * nx + i] = here - 0.4f * (u * dx + v * dy);
        }
}
