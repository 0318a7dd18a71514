/* Every type, with C's conversions. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum colour { RED, GREEN = 5, BLUE };
enum offset { BEHIND = -3, AHEAD = 3 };

void narrow(int n, signed char *c, unsigned char *u, short *s, unsigned short *w) {
    for (int i = 0; i < n; i++) {
        c[i] *= 37;
        u[i] -= 200;
        s[i] = c[i] * u[i] * 91;
        w[i] <<= 13;
        w[i] /= -c[i] | 1;
        u[i]++;
        c[i] >>= 2;
    }
}

unsigned long long wide(int n, const unsigned *x, const long *y) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t i = 0; i < (size_t)n; i++) {
        hash = (hash ^ x[i]) * 0x100000001b3u;
        hash ^= hash >> 29 | (uint64_t)(y[i] - 8) << 7;
        hash += (x[i] - 9) / 3 + (y[i] - 9) / 4 + (y[i] - 9) % 4 + ~x[i] + -x[i];
    }
    return hash;
}

void mixed_updates(int n, int *a, float *f, const double *d, unsigned *u, bool *b) {
    for (int i = 0; i < n; i++) {
        a[i] *= d[i];
        f[i] += d[i];
        f[i] /= a[i] + 100;
        u[i] += -3L;
        a[i] /= u[i] | 1;
        b[i] += f[i];
        b[i + 100] = d[i];
        b[i + 200] ^= 2;
        f[i]--;
    }
}

long double extended(int n, const long double *x, double *y) {
    long double sum = 0.1L;
    for (int i = 0; i < n; i++) {
        sum += x[i] / 3 + 1e-19L;
        y[i] = sum;
    }
    return sum;
}

int enums(int n, const enum colour *c, enum offset *o) {
    int count = 0;
    for (int i = 0; i < n; i++) {
        count += (c[i] == GREEN) + (c[i] > BLUE) * 'a' + !c[i];
        o[i] = c[i] & 1 ? BEHIND : AHEAD;
    }
    return count;
}

double sizes(int n, int m, double a[n + 1][m + 1]) {
    struct pair { char tag; double value; };
    double sum = 0, row[m + 2];
    for (int i = 0; i < n; i++)
        sum += sizeof a[i] + sizeof row / sizeof *row + sizeof(struct pair) +
               offsetof(struct pair, value) + _Alignof(short);
    return sum;
}

int sequences(int n, int *a) {
    int i, j, last = -1;
    for (i = 0, j = n - 1; i < j; i++, j--) {
        int t = a[i];
        a[i] = a[j];
        last = a[j] = (t += 2, t * 3);
    }
    return last + i[a] + +j;
}

void signed_zeros(int n, const float *x, float *y) {
    for (int i = 0; i < n; i++) y[i] = i % 2 ? -(x[i] * 0) : 0 - x[i] * 0.f;
}

void odd_indices(int n, const bool *pick, const unsigned char *at, double *y) {
    for (unsigned i = n; i-- > 0;) y[i + 20] = y[pick[i]] + y[at[i]] + y[at[i] > 3];
}
