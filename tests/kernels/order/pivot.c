// check: n=0, n=1, n=5, n=37
// explain: split around the one trip
// explain: vectorised
void shortest_paths(int n, int d[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j];
}
