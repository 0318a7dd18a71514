// The row is data, so the subscript is any multiple of the row's length: it has a stride, no bound.
// check: rows=50 n=3000
// explain: vectorised
double weigh(int rows, int n, const double table[rows][11], const int row_of[n]) {
    double total = 0;
    for (int i = 0; i < n; i++) {
        const double *row = table[row_of[i]];
        total += (row[0] / (2 + row[3]) + row[10] / (3 + row[1])) / (4 + row[0] * row[0]);
    }
    return total;
}
