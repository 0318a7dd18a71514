#ifndef HALF
#define HALF 0
#endif

float energy(int n, const float x[n]) {
    float sum = 0;
    for (int i = 0; i < n; i++)
        sum += HALF * x[i] * x[i];
    return sum;
}
