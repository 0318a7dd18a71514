/* Globals, static locals, constants and tables. */
#define WIDTH 12
#define HEIGHT (WIDTH + 4)

int n = 5;
double gain = 2, grid[HEIGHT][HEIGHT];
static unsigned seed = 1;
float *samples;
static const int taps = 3;
static const double kernel[] = {1. / 4, 1. / 2, 1. / 4};
const short lookup[2][3] = {{1, -2, 3}, {WIDTH}};

static unsigned next(void) {
    return seed = seed * 1664525u + 1013904223u;
}

void reads_and_writes(void) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < WIDTH; j++) {
            double sum = 0;
            for (int t = 0; t < taps; t++) sum += kernel[t] * grid[i][j + t];
            grid[i][j] = gain * sum + samples[i] + lookup[i % 2][j % 3] + next() % 8;
        }
    gain /= 2;
}

void bound_changes(int *a) {
    for (int i = 0; i < n; i++)
        if (a[i] > 9) n--;
}

double constant_local(int m, const double *x) {
    static const double c[] = {1, -0.5, 1. / 24};
    const int unroll = 4;
    double parts[unroll];
    for (int j = 0; j < unroll; j++) parts[j] = 0;
    for (int i = 0; i < m; i++) parts[i % unroll] += c[i % 3] * x[i];
    return parts[0] + parts[3];
}

double partly_static_local(int m, const double *x) {
    static double history[16];
    static int calls;
    calls++;
    for (int i = 0; i < m; i++) history[i] += x[i] * calls;
    return history[0];
}

static double amplified(double x) {
    return gain * x;
}

void partly_hidden(int m, double *x) {
    double gain = 3;
    __asm__("");
    for (int i = 0; i < m; i++) x[i] = gain + amplified(x[i]); // refused: `gain` is hidden
}

void hidden_inside(int m, double *x) {
    double gain = 3;
    for (int i = 0; i < m; i++) x[i] = gain + amplified(x[i]);
}

static double later(int i);

void declared_later(int m, double *x) {
    for (int i = 0; i < m; i++) x[i] = later(i); // refused: not yet declared
}

double late[16];

static double later(int i) {
    return late[i];
}

int row, column;

void global_counters(int m, double *x) {
    for (row = 0; row < n; row++)
        for (column = 0; column < m; column++) x[row] += column;
}

int partly_aliased_counter(int m) {
    int *alias = &row;
    __asm__("");
    for (row = 0; row < m; row++) column += *alias;
    return column;
}

struct { int count; float scale; } settings[2];

#define count settings[1].count

void named_like_a_macro(int m) {
    for (int i = 0; i < m; i++) count += i;
}

struct limits { int high; } limits;

#define high limits.high

void field_named_like_a_macro(int m, int *a) {
    for (int i = 0; i < m; i++) a[i] += high;
}
