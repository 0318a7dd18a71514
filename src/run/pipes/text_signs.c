#include "run/pipes/text_signs.h"

#include <string.h>

enum { ENOUGH_NUMBERS = 3, SHORTEST_WORDS = 8, LONGEST_HEADER = 1 << 20 };

static void end_field(firth_text_signs *s) {
    s->numbers += s->has_digit && !s->has_word;
    s->has_others |= s->has_word;
    s->has_digit = s->has_word = false;
}

static void take_byte(firth_text_signs *s, unsigned char byte) {
    s->is_after_line = byte == '\n' || byte == '\r';
    s->has_high_bytes |= byte > '~';
    if ((byte < ' ' && byte != '\t' && !s->is_after_line) || ++s->length > LONGEST_HEADER)
        s->is_binary = true;
    else if (strchr(",; \"\t\r\n", byte))
        end_field(s);
    else if (byte >= '0' && byte <= '9')
        s->has_digit = true;
    else
        s->has_word |= !strchr("+-.eE", byte);
    if (s->length == 3 && memcmp(s->start, "\ufeff", 3) == 0)
        s->has_word = s->has_high_bytes = false;
}

static void keep_start(firth_text_signs *s, firth_bytes piece) {
    for (size_t i = 0; i < piece.length && s->start_length < sizeof s->start; i++)
        s->start[s->start_length++] = piece.start[i];
}

static bool is_short_text(firth_text_signs *s) {
    end_field(s);
    if (s->numbers) return s->numbers > 1 || s->is_after_line || !s->has_others;
    return s->is_after_line && !s->has_high_bytes && s->length >= SHORTEST_WORDS;
}

bool firth_turns_out_text(firth_text_signs *s, firth_bytes piece, bool is_last) {
    const unsigned char *bytes = (const unsigned char *)piece.start;
    keep_start(s, piece);
    for (size_t i = 0; i < piece.length && !s->is_binary && s->numbers < ENOUGH_NUMBERS; i++)
        take_byte(s, bytes[i]);
    if (s->is_binary) return false;
    return is_last ? is_short_text(s) : s->numbers >= ENOUGH_NUMBERS;
}

const char *firth_signed_format(const firth_text_signs *s) {
    static const struct {
        const char *first, *ninth, *name; /* the four bytes from each of those places */
    } formats[] = {
        {"RIFF", "WAVE", "a WAV file"},    {"RF64", "WAVE", "a WAV file"},
        {"FORM", "AIFF", "an AIFF file"},  {"fLaC", NULL, "a FLAC file"},
        {"OggS", NULL, "an Ogg file"},     {"PK\3\4", NULL, "a .npz or zip archive"},
        {"\x1f\x8b\b\0", NULL, "gzipped"}, {"\x1f\x8b\b\b", NULL, "gzipped"},
        {"\x89PNG", NULL, "a PNG image"},  {"\x89HDF", NULL, "an HDF5 file"},
    };
    for (int i = 0; s->start_length >= 4 && i < FIRTH_COUNT(formats); i++)
        if (memcmp(s->start, formats[i].first, 4) == 0 &&
            (!formats[i].ninth || memcmp(s->start + 8, formats[i].ninth, 4) == 0))
            return formats[i].name;
    return NULL;
}
