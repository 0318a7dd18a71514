// The product of the two counts wraps to a positive number.
// check: batch=9 length=-1152921504606846976 width=4, batch=2 length=3 width=9
// explain: collapsed into the loop
void raise_rows(long batch, long length, long width, float x[60]) {
    for (long b = 0; b < batch; b++)
        for (long t = 0; t < length; t++)
            for (long k = 0; k < width; k++)
                x[(b * length + t) * width + k] += 1;
}
