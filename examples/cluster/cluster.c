/* A disc of stars falls in on itself. */
#include "gravity.h"

#include <math.h>
#include <stdio.h>

enum { STARS = 2000, STEPS = 60 };

static double mass[STARS], x[STARS], y[STARS], vx[STARS], vy[STARS], ax[STARS], ay[STARS];

static double mean_radius(void) {
    double sum = 0;
    for (int i = 0; i < STARS; i++)
        sum += sqrt(x[i] * x[i] + y[i] * y[i]);
    return sum / STARS;
}

int main(void) {
    const double dt = 0.01, golden_angle = 2.39996;
    for (int i = 0; i < STARS; i++) {
        mass[i] = 1.0 / STARS;
        x[i] = sqrt((double)i / STARS) * cos(golden_angle * i);
        y[i] = sqrt((double)i / STARS) * sin(golden_angle * i);
    }
    for (int step = 1; step <= STEPS; step++) {
        attract(STARS, mass, x, y, ax, ay);
        for (int i = 0; i < STARS; i++) {
            vx[i] += dt * ax[i];
            vy[i] += dt * ay[i];
            x[i] += dt * vx[i];
            y[i] += dt * vy[i];
        }
        if (step % 20 == 0) printf("step %d: mean radius %.6f\n", step, mean_radius());
    }
    return 0;
}
