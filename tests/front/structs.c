/* Structs by value, by pointer, nested and in arrays. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct { double x, y, z; } vec;
typedef struct { vec at; float velocity[3]; int kind; char alive; } particle;
typedef struct { int n, m; double *u; double rate, total; float history[16]; } model;
typedef struct { model *inner; vec shift; } wrapper;

static vec add(vec a, vec b) { return (vec){a.x + b.x, a.y + b.y, .z = a.z + b.z}; }
static double dot(const vec *a, const vec *b) { return a->x * b->x + a->y * b->y + a->z * b->z; }

static void normalise(vec *v) {
    double length = sqrt(dot(v, v));
    if (length == 0) return;
    v->x /= length;
    v->y /= length;
    v->z /= length;
}

double by_value(int n, vec start, const double *x) {
    vec sum = start, other = {0};
    for (int i = 0; i < n; i++) {
        sum = add(sum, x[i] > 0 ? (vec){x[i], 1, 2} : other);
        other = (vec){sum.y, sum.x, other.z + 1};
        normalise(&sum);
    }
    return add(sum, other).z;
}

void arrays(int n, particle *p) {
    for (int i = 0; i < n; i++) {
        if (!p[i].alive) continue;
        for (int d = 0; d < 3; d++) p[i].velocity[d] += p[i].kind * d;
        p[i].at = add(p[i].at, p[n - 1 - i].at);
        normalise(&p[i].at);
        float *v = p[i].velocity;
        v[1] = *(v + 2);
    }
}

void sorts(int n, particle p[n]) {
    for (particle *a = p; a < p + n; a++)
        for (particle *b = a + 1; b < p + n; b++)
            if (b->kind < a->kind) {
                particle t = *a;
                *a = *b;
                *b = t;
            }
}

void fields(model *s) {
    for (int i = 0; i < s->n; i++) {
        s->u[i] *= s->rate;
        s->total += s->u[i];
        s->history[i] = (*s).total;
    }
    s->m++;
}

void chain(const wrapper *w) {
    for (int i = 0; i < w->inner->n; i++) w->inner->u[i] += w->shift.y;
}

double holds_pointers(model s) {
    model copy = {.n = s.n, .u = s.u + 1};
    for (int i = 0; i < copy.n; i++) copy.total += copy.history[i] += copy.u[i];
    return copy.total;
}

double local_arrays(int n, const double *x) {
    particle few[4] = {{{1, 2, 3}, {4}, 0, 0}, [2].at.y = 5};
    vec *many = malloc((n + 1) * sizeof *many);
    memset(many, 0, (n + 1) * sizeof(vec));
    for (int i = 0; i < n; i++) {
        few[i % 4].velocity[i % 3] += x[i];
        many[i + 1] = add(many[i], few[i % 4].at);
    }
    double result = many[n].y + few[0].velocity[0];
    free(many);
    return result;
}

double partly_outer_struct(int n, const double *x) {
    vec sum = {1, 2, 3};
    __asm__("");
    for (int i = 0; i < n; i++) sum.x += x[i] * sum.y;
    __asm__("");
    return sum.x + sum.z;
}

static const struct rule { int shift; double weight[2]; } rules[] = {{1, {.5, 2}}, {-1, {3, 4}}};
static const vec up = {0, 0, 1};

void tables(int n, double *x) {
    for (int i = 1; i < n; i++) x[i] = x[i + rules[i % 2].shift] * rules[i % 2].weight[i / 2 % 2] + up.z;
}

vec points[16];
model shared;

void globals(int n) {
    for (int i = 0; i < n; i++) {
        points[i].x += shared.rate * points[i].z;
        shared.total += shared.u[i];
    }
}

struct layer { int n; double *w; };

void partly_layers(int n, int k, double *x) {
    struct layer layers[6];
    for (int l = 0; l < k; l++) layers[l] = (struct layer){n, x + 20 * l}; // refused: holds pointers
    for (int l = 0; l < k; l++)                                            // refused: holds pointers
        for (int i = 0; i < layers[l].n; i++) layers[l].w[i] += l;
}
