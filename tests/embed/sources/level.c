#include <math.h>

float gain = 10;

float level(float x) {
    return x > 0 ? gain * logf(x) : 0;
}
