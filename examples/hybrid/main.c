/* Prints the loss, and then its derivative for each of the model's weights. */
#include "burgers_vjp.h"

#include <math.h>
#include <stdio.h>

enum { CELLS = 64, STEPS = 50, WEIGHTS = 81 };

int main(void) {
    float start[CELLS], target[CELLS], gradient[WEIGHTS];
    for (int i = 0; i < CELLS; i++) {
        start[i] = sinf(6.2831853f * (float)i / (float)CELLS);
        target[i] = start[i] / 2;
    }
    float value = loss_vjp(CELLS, STEPS, 0.1f, 0.2f, start, target, 1, gradient);
    if (loss_vjp_status() != LOSS_VJP_OK) {
        fprintf(stderr, "%s\n", loss_vjp_message(loss_vjp_status()));
        return 1;
    }
    printf("%.8g\n", value);
    for (int i = 0; i < WEIGHTS; i++)
        printf("%.8g\n", gradient[i]);
    return 0;
}
