// A struct that each trip fills field by field ties no trips together.
// check: n=0, n=37
// explain: vectorised
typedef struct {
    double x, y;
} point;
double spread(int n, const double x[n], const double y[n], double far[n]) {
    point d, kept;
    kept.x = 1, kept.y = 2;
    __asm__("");
    for (int i = 0; i < n; i++) {
        d.x = x[i] - kept.x;
        d.y = y[i] - kept.y;
        far[i] = d.x * d.x + d.y * d.y;
    }
    for (int i = 0; i < n; i++)
        kept.x = far[i];
    __asm__("");
    return kept.x + kept.y;
}
