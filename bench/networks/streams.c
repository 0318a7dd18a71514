/* The other networks as hand-written loops. Each returns how many tokens its results have. */
#include <stdbool.h>
#include <stdint.h>

int64_t relay(int64_t n, const uint32_t x[restrict], uint32_t y[restrict]) {
    for (int64_t i = 0; i < n; i++)
        y[i] = (x[i] + 1) * 3;
    return n;
}

static bool passes_sieve(uint32_t *hash, uint32_t x) {
    for (int k = 0; k < 8; k++) {
        *hash = (*hash + x) * 1664525;
        *hash ^= *hash >> 15;
    }
    return *hash % 32 != 0;
}

int64_t sieves(int64_t n, const uint32_t x[restrict], uint32_t y[restrict]) {
    uint32_t first = 0, second = 0;
    int64_t count = 0;
    for (int64_t i = 0; i < n; i++)
        if (passes_sieve(&first, x[i]) && passes_sieve(&second, first)) y[count++] = second;
    return count;
}

enum { TAPS = 8, STRIDE = 4 };

/* It filters only the samples that the decimator keeps. */
int64_t signal_chain(int64_t n, const float samples[restrict], int64_t time[restrict],
                     bool is_start[restrict]) {
    static const float taps[TAPS] = {0.05f, 0.1f, 0.15f, 0.2f, 0.2f, 0.15f, 0.1f, 0.05f};
    float last_x = 0, last_y = 0, history[TAPS] = {0};
    bool is_on = false;
    int64_t count = 0;
    for (int64_t i = 0; i + STRIDE <= n; i += STRIDE) {
        for (int k = 0; k < STRIDE; k++) {
            last_y = samples[i + k] - last_x + 0.995f * last_y;
            last_x = samples[i + k];
            history[k] = history[STRIDE + k];
            history[STRIDE + k] = last_y * last_y;
        }
        float level = 0;
        for (int k = 0; k < TAPS; k++)
            level += taps[k] * history[k];
        if ((level > (is_on ? 0.05f : 0.2f)) == is_on) continue;
        is_on = !is_on;
        time[count] = i + STRIDE - 1;
        is_start[count++] = is_on;
    }
    return count;
}
