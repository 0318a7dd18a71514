#include "driver/built/weights_file.h"

#include <inttypes.h>
#include <string.h>

enum { VERSION = 1 };

typedef struct header {
    uint64_t magic, version, fingerprint[2], bytes, unused[2], checksum;
} header;

static header header_of(const firth_inventory *inventory) {
    const uint64_t *fingerprint = inventory->fingerprint;
    header h = {0, VERSION, {fingerprint[0], fingerprint[1]}, .bytes = (uint64_t)inventory->size};
    memcpy(&h.magic, "FIRTHWTS", sizeof h.magic);
    return h;
}

/* Each step can be undone, so a change to any one word changes the sum. */
static uint64_t add_to_sum(uint64_t sum, const firth_stored_tensor *t) {
    for (size_t at = 0; at < (size_t)t->room; at += sizeof sum) {
        uint64_t word = 0;
        size_t left = at < t->elements.length ? t->elements.length - at : 0;
        if (left) memcpy(&word, t->elements.start + at, left < sizeof word ? left : sizeof word);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 29;
    }
    return sum;
}

firth_status firth_make_weights_file(const firth_inventory *inventory, const char *path,
                                     firth_byte_parts *parts, firth_error *error) {
    static const char zeros[FIRTH_STORED_ALIGNMENT];
    firth_arena *arena = inventory->arena;
    const firth_error *obstacle = inventory->obstacle;
    if (obstacle)
        return firth_fail(error, firth_in_file(path), FIRTH_UNSUPPORTED,
                          "it cannot hold one of the model's constants: %s",
                          obstacle->message + obstacle->reason_offset);
    header *h = FIRTH_NEW(arena, header);
    *h = header_of(inventory);
    h->checksum = 1;
    *parts = (firth_byte_parts){0};
    FIRTH_PUSH(arena, *parts, (firth_bytes){(const char *)h, sizeof *h});
    FIRTH_EACH (t, inventory->tensors) {
        if (!(*t)->room) continue;
        h->checksum = add_to_sum(h->checksum, *t);
        FIRTH_PUSH(arena, *parts, (*t)->elements);
        FIRTH_PUSH(arena, *parts, (firth_bytes){zeros, (size_t)(*t)->room - (*t)->elements.length});
    }
    return FIRTH_OK;
}

void firth_print_weights_form(firth_text *out, const firth_inventory *inventory, const char *name) {
    uint64_t sum = 1;
    int64_t end = -1;
    firth_print(out, "static const long long %s_fixed[] = {", name);
    FIRTH_EACH (t, inventory->tensors) {
        if (!(*t)->is_fixed) continue;
        if (end >= 0 && end != (*t)->offset) firth_print(out, "%" PRId64 ", ", end);
        if (end != (*t)->offset) firth_print(out, "%" PRId64 ", ", (*t)->offset);
        end = (*t)->offset + (*t)->room;
        sum = add_to_sum(sum, *t);
    }
    if (end >= 0) firth_print(out, "%" PRId64 ", ", end);
    header h = header_of(inventory);
    firth_print(out,
                "-1};\n"
                "static const firth_weights_form %s = {\n"
                "    {%#" PRIx64 ", %" PRIu64 ", {%#" PRIx64 ", %#" PRIx64 "}, %" PRIu64
                ", {0, 0}, 0},\n"
                "    %s_fixed, %#" PRIx64 "};\n\n",
                name, h.magic, h.version, h.fingerprint[0], h.fingerprint[1], h.bytes, name, sum);
}
