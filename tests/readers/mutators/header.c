/* Files in which a length precedes a header of text, .npy and .safetensors. It is kept right. */
#include "arrays/npy.h"
#include "mutator.h"

#include <string.h>

firth_bytes mutate(mutator *m, firth_bytes input) {
    enum { NPY_LENGTH_AT = 8 };
    bool is_npy = firth_starts_as_npy(input);
    size_t length_at = is_npy ? NPY_LENGTH_AT : 0, header_at = length_at + (is_npy ? 2 : 8);
    uint64_t length = 0;
    if (input.length < header_at || one_in(m, 4)) return (firth_bytes){0};
    memcpy(&length, input.start + length_at, header_at - length_at);
    if (length > input.length - header_at) return (firth_bytes){0};

    firth_bytes header = changed_text(m, (firth_bytes){input.start + header_at, length});
    firth_text out = {.arena = m->arena};
    firth_append(&out, input.start, length_at);
    firth_append(&out, (const char *)&header.length, header_at - length_at);
    firth_append(&out, header.start, header.length);
    if (!one_in(m, 8))
        firth_append(&out, input.start + header_at + length, input.length - header_at - length);
    return (firth_bytes){out.bytes, out.length};
}
