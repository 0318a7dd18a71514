// The products wrap around 64 bits, in a subscript and in a value.
// check: n=0, n=1, n=101
// explain: threaded
#include <stdint.h>

void scramble(uint64_t n, const uint64_t x[n], uint64_t y[n]) {
    for (uint64_t i = 0; i < n; i++)
        y[i] = x[i * 0x2545F4914F6CDD1D % n] ^ i * 0x1B03738712FAD5C9;
}
