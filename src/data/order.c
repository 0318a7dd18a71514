/* A shuffle is a Feistel network over the fewest bits that hold every place. That permutes up to
 * twice as many numbers as there are places, so it is applied until it comes back among them. */
#include "data/order.h"

enum {
    ROUNDS = 6,
    LEAST_BITS = 8, /* narrower networks favour some orders */
};

/* SplitMix64's finaliser, which is a bijection. */
static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint64_t firth_rekey(uint64_t key, uint64_t word) {
    const uint64_t golden = 0x9e3779b97f4a7c15;
    return scramble(scramble(key + golden) + word * golden);
}

uint64_t firth_rekey_by_text(uint64_t key, const char *text) {
    for (; *text; text++)
        key = firth_rekey(key, (unsigned char)*text);
    return key;
}

double firth_draw_uniform(const firth_row *row, uint64_t index) {
    return row ? (double)(firth_rekey(row->key, index) >> 11) * 0x1p-53 : 0;
}

typedef struct network {
    int low_bits;
    uint64_t low_mask, high_mask;
    uint64_t keys[ROUNDS];
} network;

static network make_network(int64_t places, uint64_t key) {
    int bits = LEAST_BITS;
    while ((uint64_t)1 << bits < (uint64_t)places)
        bits++;
    network n = {.low_bits = bits / 2,
                 .low_mask = ((uint64_t)1 << bits / 2) - 1,
                 .high_mask = ((uint64_t)1 << (bits - bits / 2)) - 1};
    for (int round = 0; round < ROUNDS; round++)
        n.keys[round] = firth_rekey(key, (uint64_t)round);
    return n;
}

static uint64_t permute(const network *n, uint64_t number) {
    uint64_t low = number & n->low_mask, high = number >> n->low_bits;
    for (int round = 0; round < ROUNDS; round += 2) {
        high ^= scramble(low + n->keys[round]) & n->high_mask;
        low ^= scramble(high + n->keys[round + 1]) & n->low_mask;
    }
    return high << n->low_bits | low;
}

static void shuffle(int64_t places, uint64_t key, int64_t count, int64_t *rows) {
    network n = make_network(places, key);

    /* The first step of all rows, which do not wait for each other, comes before the rarer ones. */
    for (int64_t i = 0; i < count; i++)
        rows[i] = (int64_t)permute(&n, (uint64_t)rows[i]);
    for (int64_t i = 0; i < count; i++)
        while (rows[i] >= places)
            rows[i] = (int64_t)permute(&n, (uint64_t)rows[i]);
}

void firth_find_rows(firth_order order, int64_t epoch, int64_t first, int64_t count,
                     int64_t *rows) {
    for (int64_t i = 0; i < count; i++)
        rows[i] = first + i;
    for (int at = order.count - 1; at >= 0; at--) {
        const firth_reordering *step = &order.items[at];
        if (step->kind == FIRTH_STRIDED) {
            for (int64_t i = 0; i < count; i++)
                rows[i] = step->first + rows[i] * step->stride;
        } else {
            /* Two shuffles with one seed differ, by their depth. */
            uint64_t key = firth_rekey(step->seed, (uint64_t)at);
            shuffle(step->rows, firth_rekey(key, step->kind == FIRTH_FROZEN ? 0 : (uint64_t)epoch),
                    count, rows);
        }
    }
}
