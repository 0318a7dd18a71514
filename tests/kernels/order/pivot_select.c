// The rows are not put in lanes, though they could lead: the columns are neighbours.
// check: n=0, n=1, n=5, n=37
// explain: split around the one trip that the others depend on; threaded
// explain: split around the one trip that the others depend on; vectorised
// explain not: as an outer loop
void shortest_paths(int n, int d[n][n]) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                d[i][j] = d[i][j] < d[i][k] + d[k][j] ? d[i][j] : d[i][k] + d[k][j];
}
