/* Numbers in text would pass for raw tokens, and give nonsense without a word. So would a file with
 * a header of its own. Text has no control characters, and its numbers stand between separators,
 * perhaps after a header. Random tokens hardly ever look like that, but steady ones may: the
 * 16-bit 2353 is "1\t". */
#ifndef FIRTH_RUN_PIPES_TEXT_SIGNS_H
#define FIRTH_RUN_PIPES_TEXT_SIGNS_H

#include "base/file.h"

/* What a stream has shown so far. It starts as zeros. */
typedef struct firth_text_signs {
    char start[12];
    size_t start_length;
    int64_t length, numbers;
    bool is_binary, is_after_line;
    bool has_others;          /* fields that are no numbers */
    bool has_high_bytes;      /* beyond ASCII */
    bool has_digit, has_word; /* of the field that has not ended yet */
} firth_text_signs;

/* Takes the stream's next bytes. The answer may come only with a later piece. */
bool firth_turns_out_text(firth_text_signs *signs, firth_bytes piece, bool is_last);

/* Such as "a WAV file", if the bytes so far start with the signature of one; or else NULL. */
const char *firth_signed_format(const firth_text_signs *signs);

#endif
