// `previous` is only named in the inner loop, but must outlive it.
// check: steps=0, steps=1, steps=5
// explain: vectorised
void changes(int steps, const int stop[steps], const float x[steps][100], float y[steps][100]) {
    float previous[100];
    for (int t = 0; t < steps && stop[t] != 1000; t++)
        for (int i = 0; i < 100; i++) {
            if (t > 0) y[t][i] = x[t][i] - previous[i];
            previous[i] = x[t][i];
        }
}
