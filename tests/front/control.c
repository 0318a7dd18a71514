/* Jumps, switches and the shapes of loops. */
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define FOREVER for (;;)
#define SWAP(a, b) do { double t_ = (a); (a) = (b); (b) = t_; } while (0)
#define MAX(a, b) __extension__({ __typeof__(a) a_ = (a), b_ = (b); a_ > b_ ? a_ : b_; })

int find(int n, const double *x) {
    for (int i = 0; i < n; i++)
        if (x[i] > 1.5) return i;
    return -1;
}

double skips(int n, int m, double *x) {
    double sum = 0;
    if (n < 2) return -1;
    for (int i = 0; i < n; i++) {
        if (x[i] < -1) continue;
        for (int j = 0; j < m; j++) {
            if (x[j] > 1.7) break;
            if (x[i + j] < -1.9) return sum;
            if (j == i) continue;
            sum += x[i] * x[j];
        }
        if (sum > 9) break;
        x[i] = sum;
    }
    return 2 * sum;
}

int missing_parts(int n, int *a) {
    int i = 0, sum = 0;
    for (; i < n;) sum += a[i++];
    for (i = 1;; i++)
        if (i > n) break;
    for (;; i--)
        if (i < 2) break;
    for (; i < n; i += 2) sum ^= a[i];
    for (i = 0; i < n;) a[i++] = ';';
    for (i = 3;;)
        if (++i > 5) break;
    FOREVER {
        if (i-- < 0) return sum + i;
    }
}

int do_while(int n, int *a) {
    int i = 0;
    do {
        if (a[i] == 3) continue;
        if (a[i] == 15) break;
        a[i] += i;
    } while (++i < n);
    do {
        if (n > 5) break;
        i *= 2;
    } while (0);
    return i;
}

int effects_in_conditions(int n, int *a) {
    int i = 0, calls = 0;
    while (i < n && (a[i] += 2) < 16) i++;
    while (n-- > 0 && (calls++, a[n] != 4 || ++a[n + 1] > 3)) a[n] = !a[n] || i;
    return 100 * calls + i;
}

int cases(int n, int *a) {
    int sum = 0;
    EACH(i, n) {
        switch (a[i]) {
        case 0:
        case 1: sum += 1; __attribute__((fallthrough));
        case 2: sum *= 2; break;
        default: sum -= 3; __attribute__((fallthrough));
        case 7: {
            int twice = 2 * sum;
            if (twice > 10) break;
            sum = twice + 1;
        }   __attribute__((fallthrough));
        case 8: continue;
        case 9 ... 11:
            switch ((char)sum) {
            case 0: return 77;
            case -3: a[i] = 0;
            }
            break;
        case 12: EACH(j, 3) { if (j == sum) break; a[j]++; }
        }
        a[i] += sum;
    }
    return sum;
}

int state_machine(int n, const int *a) {
    int state = 0, a_seen = 0, b_seen = 0, c_seen = 0;
    EACH(i, n) {
        if (b_seen) c_seen++;
        if (a_seen) b_seen = 1;
        switch (state) {
        case 0: state = a[i] & 1; break;
        case 1: state = 2; break;
        case 2: a_seen = 1; state = 0; break;
        }
    }
    return c_seen;
}

void macros(int n, double *x) {
    EACH(i, n) EACH(j, n - 1 - i) if (x[j] > x[j + 1]) SWAP(x[j], x[j + 1]);
    EACH(i, n) x[i] = MAX(x[i], x[i + 30]);
}

int guarded_division(int n, const int *a) {
    int sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] && 100 / a[i] > 9 ? 100 % a[i] : -1;
    return sum;
}

void leaves_early(int n, float *x) {
    for (int i = 0; i < n; i++) {
        if (x[i] > 1.8f) return;
        x[i] = 1;
    }
    x[n] = 5;
}

double set_by_the_condition(int n, const double *x) {
    double t;
    int i = 0;
    while ((t = x[i]) < 1.9)
        if (++i > n) break;
    return t;
}
