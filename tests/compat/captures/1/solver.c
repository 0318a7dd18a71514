typedef struct grid {
    int n;
    double *u;
} grid;

double gain = 1;

void step(const grid *g, const double *bias, double *v) {
    for (int i = 0; i < g->n; i++)
        v[i] = gain * (g->u[i - 1] + g->u[i + 1]) + (bias ? bias[i] : 0);
}
