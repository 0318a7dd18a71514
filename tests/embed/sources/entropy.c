#include <math.h>

float entropy(int n, const float x[n]) {
    float terms[n], sum = 0;
    for (int i = 0; i < n; i++)
        terms[i] = x[i] > 0 ? x[i] * logf(x[i]) : 0;
    for (int i = 1; i < n; i++)
        sum += (terms[i - 1] + terms[i]) * (terms[i - 1] + terms[i]);
    return sum;
}
