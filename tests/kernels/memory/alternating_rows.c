// check: steps=0 n=5, steps=1 n=1, steps=2 n=5, steps=3 n=203
// explain: vectorised
// explain not: wavefronts
void heat(int steps, int n, double u[2][n]) {
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            u[(t + 1) & 1][i] = (u[t & 1][i - 1] + u[t & 1][i + 1]) / 2;
}
