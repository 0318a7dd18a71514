#include "run/pipes/text_signs.h"

#include <string.h>

enum { ENOUGH_NUMBERS = 3, LONGEST_HEADER = 1 << 20 };

static void end_field(firth_text_signs *s) {
    s->numbers += s->has_digit && !s->has_word;
    s->has_digit = s->has_word = false;
}

static void take_byte(firth_text_signs *s, unsigned char byte) {
    s->is_after_line = byte == '\n' || byte == '\r';
    if ((byte < ' ' && byte != '\t' && !s->is_after_line) || ++s->length > LONGEST_HEADER)
        s->is_binary = true;
    else if (strchr(",; \"\t\r\n", byte))
        end_field(s);
    else if (byte >= '0' && byte <= '9')
        s->has_digit = true;
    else
        s->has_word |= !strchr("+-.eE", byte);
}

bool firth_turns_out_text(firth_text_signs *s, firth_bytes piece, bool is_last) {
    const unsigned char *bytes = (const unsigned char *)piece.start;
    for (size_t i = 0; i < piece.length && !s->is_binary && s->numbers < ENOUGH_NUMBERS; i++)
        take_byte(s, bytes[i]);
    if (s->is_binary) return false;
    if (!is_last) return s->numbers >= ENOUGH_NUMBERS;
    end_field(s);
    return s->numbers >= (s->is_after_line ? 1 : 2);
}
