/* What stays on the device, what comes back, and what the host does. */
#include <math.h>

typedef struct particle {
    double position, speed;
    int tag;
} particle;

void diffuse(int n, int steps, double *u, double *next) {
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            next[i] = 0.25 * (u[i - 1] + u[i + 1]) + 0.5 * u[i];
        next[0] = next[1];
        next[n - 1] = next[n - 2];
        double *held = u;
        u = next;
        next = held;
    }
}

/* Only `error` decides anything, so no other scalar need come back. */
int descend(int n, const double a[n][n], const double b[n], double x[n]) {
    double r[n + 1], error = 1;
    int steps = 0;
    while (error > 1e-6 && steps < 3) {
        for (int i = 0; i < n; i++) {
            r[i] = b[i];
            for (int j = 0; j < n; j++)
                r[i] -= a[i][j] * x[j];
        }
        double largest = 0;
        error = 0;
        for (int i = 0; i < n; i++) {
            error += r[i] * r[i];
            largest = fmax(largest, fabs(r[i]));
        }
        double rate = 1 / (n + largest);
        for (int i = 0; i < n; i++)
            x[i] += rate * r[i];
        steps++;
    }
    return steps;
}

/* Only the loop's first test shows that the pointers reach any element. */
int relax(int n, int steps, double *u, double *next) {
    int t = 0;
    for (; t < steps; t++) {
        double change = 0;
        for (int i = 1; i < n - 1; i++) {
            next[i] = 0.5 * (u[i - 1] + u[i + 1]);
            change = fmax(change, fabs(next[i] - u[i]));
        }
        if (change < 0.5) break;
        for (int i = 1; i < n - 1; i++)
            u[i] = next[i];
    }
    return t;
}

void settle(int n, const int *at, double *x, double *y) {
    for (double most = 1; most > 0.2;) {
        most = 0;
        for (int i = 0; i < n; i++)
            y[i] = 0.5 * x[at[i]];
        for (int i = 0; i < n; i++) {
            x[i] = y[i];
            most = fmax(most, fabs(y[i]));
        }
    }
}

/* A trip is too short for a launch. */
void small_state(int n, int steps, double *y) {
    double a[3] = {1, 2, 3}, b[3], *now = a, *next = b;
    for (int t = 0; t < steps; t++) {
        for (int k = 0; k < 3; k++)
            next[k] = 0.5 * now[k] + 0.25 * now[2 - k];
        double *held = now;
        now = next;
        next = held;
    }
    for (int i = 0; i < n; i++)
        y[i] = now[i % 3];
}

void around_a_scan(int n, const double *x, double *y, double *z) {
    double t[n + 1];
    for (int i = 0; i < n; i++)
        y[i] = t[i] = 2 * x[i];
    for (int i = 1; i < n; i++) {
        y[i] += 0.5 * y[i - 1];
        t[i] -= 0.5 * t[i - 1];
    }
    for (int i = 0; i < n; i++)
        z[i] = y[i] + t[i] + x[i];
}

void factorise(int n, double a[n][n]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                a[i][j] -= a[i][k] * a[k][j];
            a[i][j] /= a[j][j];
        }
        for (int j = i; j < n; j++)
            for (int k = 0; k < i; k++)
                a[i][j] -= a[i][k] * a[k][j];
    }
}

void fields(int n, particle *p) {
    for (int i = 0; i < n; i++)
        p[i].speed -= p[i].position;
    for (int i = 0; i < n; i++)
        p[i].position += p[i].speed * p[i].tag;
}

void gather(int n, const int *at, const double *table, double *y) {
    for (int i = 0; i < n; i++)
        y[i] = table[at[i]];
}

/* The arrays need be no longer than the last chosen element. */
void masked(int n, const int *chosen, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        if (chosen[i]) y[i] = x[i] + 1;
}

void backwards(int n, const double *x, double *y) {
    for (int i = 0; i < n; i++)
        y[-2 * i] = x[i + 3];
}
