/* Changes to text by numbers, words and lines. */
#include "mutator.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef bool letter_test(char letter);

static bool is_digit(char letter) {
    return isdigit((unsigned char)letter);
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || (letter && strchr("_.%@#!", letter));
}

static bool is_in_phrase(char letter) {
    return (unsigned char)letter > ' ' && !strchr(",;()[]{}\"", letter);
}

static bool is_in_line(char letter) {
    return letter != '\n';
}

/* A longest run of such letters; an empty one if there is none. */
static firth_bytes any_run(mutator *m, firth_bytes text, letter_test *belongs) {
    for (int attempt = 0; text.length && attempt < 200; attempt++) {
        size_t start = below(m, text.length), end = start;
        while (end < text.length && belongs(text.start[end]))
            end++;
        if (end == start) continue;
        while (start && belongs(text.start[start - 1]))
            start--;
        return (firth_bytes){text.start + start, end - start};
    }
    return (firth_bytes){text.start, 0};
}

/* Sizes and types must agree across a file, so it often pays to change each like run too. */
static firth_bytes replaced(mutator *m, firth_bytes text, firth_bytes old, firth_bytes fresh,
                            letter_test *belongs) {
    bool is_everywhere = old.length && one_in(m, 3);
    firth_text out = {.arena = m->arena};
    const char *copied = text.start, *end = text.start + text.length;
    for (const char *at = text.start; at + old.length <= end && at < end; at++) {
        const char *after = at + old.length;
        bool is_alike = is_everywhere && (at == text.start || !belongs(at[-1])) &&
                        (after == end || !belongs(*after)) && !memcmp(at, old.start, old.length);
        if (at != old.start && !is_alike) continue;
        firth_append(&out, copied, (size_t)(at - copied));
        firth_append(&out, fresh.start, fresh.length);
        copied = after;
    }
    firth_append(&out, copied, (size_t)(end - copied));
    return (firth_bytes){out.bytes, out.length};
}

static firth_bytes change_number(mutator *m, firth_bytes text) {
    firth_bytes old = any_run(m, text, is_digit);
    const char *digits = firth_format(m->arena, "%.*s", (int)old.length, old.start);
    const char *fresh =
        firth_format(m->arena, "%" PRId64, changed_integer(m, strtoll(digits, NULL, 10)));
    return replaced(m, text, old, firth_bytes_of(fresh), is_digit);
}

/* Runs that start alike tend to play one part, as `%a` and `%b` or `arith.addi` and `arith.muli`.
 */
static firth_bytes swap_run(mutator *m, firth_bytes text, letter_test *belongs) {
    firth_bytes from = one_in(m, 2) ? m->donor : text;
    firth_bytes old = any_run(m, text, belongs), fresh = any_run(m, from, belongs);
    for (size_t tries = below(m, 40); tries && old.length && fresh.length; tries--)
        if (*fresh.start != *old.start) fresh = any_run(m, from, belongs);
    return replaced(m, text, old, fresh, belongs);
}

static firth_bytes move_lines(mutator *m, firth_bytes text) {
    firth_bytes line = any_run(m, text, is_in_line);
    firth_bytes other = any_run(m, one_in(m, 4) ? m->donor : text, is_in_line);
    firth_text lines = {.arena = m->arena};
    for (size_t copies = below(m, 3); copies; copies--)
        firth_print(&lines, "%.*s\n", (int)other.length, other.start);
    if (one_in(m, 2)) firth_append(&lines, line.start, line.length);
    return replaced(m, text, line, (firth_bytes){firth_string(&lines), lines.length}, is_in_line);
}

static firth_bytes repeat_piece(mutator *m, firth_bytes text) {
    firth_bytes piece = any_run(m, text, is_in_word);
    size_t left = (size_t)(text.start + text.length - piece.start), length = 1 + below(m, 12);
    piece.length = length < left ? length : left;
    firth_text copies = {.arena = m->arena};
    for (size_t count = 2 + below(m, one_in(m, 4) ? 300 : 8); count; count--)
        firth_append(&copies, piece.start, piece.length);
    return replaced(m, text, (firth_bytes){piece.start, 0},
                    (firth_bytes){firth_string(&copies), copies.length}, is_in_word);
}

firth_bytes changed_text(mutator *m, firth_bytes text) {
    switch (below(m, 12)) {
    case 0:
    case 1:
    case 2: return change_number(m, text);
    case 3:
    case 4:
    case 5: return swap_run(m, text, is_in_word);
    case 6: return swap_run(m, text, is_in_phrase);
    case 7: return move_lines(m, text);
    case 8: return repeat_piece(m, text);
    default: return changed_bytes(m, text);
    }
}
