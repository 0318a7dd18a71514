/* Pointers that choose among arrays. */
#include <stdlib.h>
#include <string.h>

static void step(int n, const double *from, double *to) {
    for (int i = 1; i < n; i++) to[i] = (from[i - 1] + from[i + 1]) / 2 + 1;
}

void swap(int n, int m, double *a, double *b) {
    for (int t = 0; t < m; t++) {
        step(n, a, b);
        double *spare = a;
        a = b;
        b = spare;
    }
    a[0] = 7;
}

void copy_back(int n, int m, double *a, double *b) {
    double *now = a, *next = b, *spare;
    for (int t = 0; t < m; t++) {
        step(n, now, next);
        spare = now, now = next, next = spare;
    }
    if (now != a) memcpy(a, now, n * sizeof *a);
}

int with_temporary(int n, int m, double *a) {
    if (n < 2) return 1;
    double *b = calloc(n + 1, sizeof *b), *now = a, *next = b;
    if (!b) return 2;
    for (int t = 0; t < m; t++) {
        step(n, now, next);
        double *spare = now;
        now = next;
        next = spare;
    }
    if (now != a)
        for (int i = 0; i < n; i++) a[i] = now[i];
    free(b);
    return 0;
}

double local_and_given(int n, int m, double *a) {
    double b[20] = {1, 2}, *now = a, *next = b;
    for (int t = 0; t < m; t++) {
        step(n, now, next);
        double *spare = now;
        now = next;
        next = spare;
    }
    return now[n / 2] + b[1];
}

void rotate(int n, int m, float a[][8], float b[][8], float c[][8]) {
    float(*old)[8] = a, (*now)[8] = b, (*new)[8] = c;
    for (int t = 0; t < m; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < 8; j++) new[i][j] = now[i][j] - old[i][7 - j] / 2;
        float(*spare)[8] = old;
        old = now;
        now = new;
        new = spare;
    }
    for (int i = 0; i < n; i++) a[i][0] += now[i][1];
}

int converge(int n, int m, double *a, double *b) {
    int t;
    for (t = 0; t < m; t++) {
        step(n, a, b);
        if (b[n / 2] > 3) break;
        if (b[1] < 0) continue;
        double *spare = a;
        a = b;
        b = spare;
    }
    for (int i = 0; i < n; i++) a[i] -= b[i];
    return t;
}

void by_parity(int n, int m, double *a, double *b) {
    for (int t = 0; t < m; t++) {
        double *from = t % 2 ? b : a, *to = t % 2 ? a : b;
        step(n, from, to);
    }
}

void by_list(int n, int m, double *a, double *b) {
    double *both[2] = {a, b};
    for (int t = 0; t < m; t++) step(n, both[t & 1], both[(t + 1) & 1]);
}

void by_data(int n, double *a, double *b, const int *pick) {
    double *last = a;
    for (int i = 0; i < n; i++) {
        (pick[i] & 1 ? a : b + 5)[i] += last[i];
        if (pick[i] > 7) last = last == a ? b : a;
    }
}

static void exchange(double **a, double **b) {
    double *spare = *a;
    *a = *b;
    *b = spare;
}

void nested(int n, int m, int k, double *a, double *b) {
    double *first = a;
    for (int round = 0; round < k; round++) {
        for (int t = 0; t < m; t++) {
            step(n, a, b);
            exchange(&a, &b);
        }
        for (int i = 0; i < n; i++) first[i] *= 0.5;
        if (round % 3) exchange(&a, &b);
    }
}

double partly_live_after(int n, int m, double *a, double *b) {
    double *now = a + 1, *next = b;
    __asm__("");
    for (int t = 0; t < m; t++) {
        step(n, now, next);
        double *spare = now;
        now = next;
        next = spare;
    }
    __asm__("");
    return now[1] - next[2];
}

struct field { int n; double *u, *v; };

void in_a_struct(int m, struct field *f) {
    for (int t = 0; t < m; t++) {
        step(f->n, f->u, f->v);
        double *spare = f->u;
        f->u = f->v;
        f->v = spare;
    }
}

void whole_structs(int n, int m, double *a, double *b) {
    struct field x = {n, a, b}, y = {n / 2, b, a}, *p = &x, *q = &y;
    for (int t = 0; t < m; t++) {
        step(p->n, p->u, p->v);
        struct field *spare = p;
        p = q;
        q = spare;
    }
}

double here[24], there[24];

void of_globals(int n, int m) {
    double *now = here, *next = there;
    for (int t = 0; t < m; t++) {
        step(n, now, next);
        here[2] += 1;
        exchange(&now, &next);
    }
}

void in_do_while(int n, int m, int k, double *a) {
    do {
        double *b = calloc(n + 1, sizeof *b), *now = a, *next = b;
        for (int t = 0; t < m; t++) {
            step(n, now, next);
            exchange(&now, &next);
        }
        for (int i = 0; i < n && now != a; i++) a[i] = now[i];
        free(b);
    } while (k-- > 0);
}

void three_with_a_temporary(int n, int m, double *a, double *b) {
    for (int round = 0; round < 2; round++) {
        double c[20] = {3}, *p = a, *q = b, *r = c;
        for (int t = 0; t < m + round; t++) {
            step(n, p, r);
            exchange(&p, &q);
            exchange(&q, &r);
        }
        a[0] += q[1];
    }
}

void not_a_cycle(int n, int m, double *a, double *b) {
    const double *from = a;
    for (int t = 0; t < m; t++) {
        step(n, from, b);
        from = b;
    }
}
