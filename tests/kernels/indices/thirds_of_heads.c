// A row has three parts, each cut into heads whose size is a quotient.
// check: batch=2 length=5 width=36 heads=3, batch=1 length=9 width=20 heads=3
// check: batch=1 length=1 width=2 heads=3
// explain: threaded
// explain: vectorised
// explain not: left as written
void mix(int batch, int length, int width, int heads, const float *weights, float *parts) {
    int size = width / heads;
    for (int b = 0; b < batch; b++)
        for (int t = 0; t < length; t++)
            for (int h = 0; h < heads; h++)
                for (int s = 0; s <= t; s++) {
                    float *here = parts + (b * length + t) * 3 * width + h * size;
                    float *there = parts + (b * length + s) * 3 * width + h * size;
                    for (int i = 0; i < size; i++) {
                        here[i] += weights[t * length + s] * there[2 * width + i];
                        there[width + i] += weights[s] * here[2 * width + i];
                    }
                }
}
