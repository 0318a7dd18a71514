#include "sources/numeral.h"

#include "sources/contents.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    EXACT_DIGITS = 19,     /* that 64 bits always hold */
    DECIDING_DIGITS = 768, /* of a double's rounding; of the others, only whether any is not 0 */
    LONGEST_GROUPED = 80,
};

/* digits * 10^exponent */
typedef struct decimal {
    firth_bytes text; /* the digits, with the mark if there is one */
    uint64_t digits;  /* wrapped, if there are more than EXACT_DIGITS */
    int64_t count, exponent;
} decimal;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Rounding */

/* strtod sees no decimal mark, and so no locale. */
static double round_slowly(firth_bytes digits, int64_t exponent) {
    char text[DECIDING_DIGITS + 32];
    int length = 0;
    bool has_more = false;
    for (const char *c = digits.start; c < digits.start + digits.length; c++) {
        if (!is_digit(*c) || (!length && *c == '0')) continue;
        if (length < DECIDING_DIGITS) {
            text[length++] = *c;
        } else {
            has_more |= *c != '0';
            exponent++;
        }
    }
    snprintf(text + length, 32, "%de%lld", has_more, (long long)exponent - 1);
    return strtod(text, NULL);
}

/* Three roundings to 64 bits leave the product within 2^-62 of the truth. So if all that lies
 * within 2^-61 of it rounds to one double, that is the answer. */
static bool round_quickly(uint64_t digits, int64_t exponent, double *value) {
    _Static_assert(LDBL_MANT_DIG >= 64, "long double holds 19 digits exactly");
    static const long double ones[] = {1e0L, 1e1L, 1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,
                                       1e8L, 1e9L, 1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L};
    static const long double sixteens[] = {1e-128L, 1e-112L, 1e-96L, 1e-80L, 1e-64L, 1e-48L,
                                           1e-32L,  1e-16L,  1e0L,   1e16L,  1e32L,  1e48L,
                                           1e64L,   1e80L,   1e96L,  1e112L};
    if (exponent < -128 || exponent >= 128) return false;
    int at = (int)exponent + 128;
    long double product = (long double)digits * ones[at % 16] * sixteens[at / 16];
    long double margin = product * 0x1p-61L;
    *value = (double)(product - margin);
    return *value == (double)(product + margin);
}

static inline double round_decimal(decimal d) {
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    double value;
    if (d.count <= DBL_DIG && d.exponent <= 0 && -d.exponent < FIRTH_COUNT(exact))
        return (double)(int64_t)d.digits / exact[-d.exponent];
    if (d.count <= EXACT_DIGITS && round_quickly(d.digits, d.exponent, &value)) return value;
    return round_slowly(d.text, d.exponent);
}

/* Plain numerals */

/* False unless all four are digits. Each step joins neighbours: digits, and then pairs. */
static inline bool take_four(const char *at, uint64_t *digits) {
    uint32_t four;
    memcpy(&four, at, sizeof four);
    four ^= 0x30303030;
    if ((four | (four + 0x06060606)) & 0xF0F0F0F0) return false;
    four = four * 10 + (four >> 8);
    *digits = *digits * 10000 + (four & 0xFF) * 100 + (four >> 16 & 0xFF);
    return true;
}

static inline const char *take_digits(const char *at, const char *end, uint64_t *digits) {
    for (; at < end && is_digit(*at); at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

static inline const char *take_fraction(const char *at, const char *end, uint64_t *digits) {
    while (end - at >= 4 && take_four(at, digits))
        at += 4;
    return take_digits(at, end, digits);
}

static int64_t count_leading_zeros(firth_bytes digits) {
    int64_t count = 0;
    for (size_t i = 0; i < digits.length && digits.start[i] <= '0'; i++)
        count += digits.start[i] == '0';
    return count;
}

/* Fortran writes a D for the E. */
static bool take_exponent(const char *at, const char *end, int64_t *total) {
    int letter = *at++ | ('a' - 'A');
    if ((letter != 'e' && letter != 'd') || at == end) return false;
    bool is_negative = *at == '-', is_signed = is_negative || *at == '+';
    if ((letter == 'd' && !is_signed) || (at += is_signed) == end) return false;
    int64_t exponent = 0;
    for (; at < end && is_digit(*at); at++)
        if (exponent < INT32_MAX) exponent = exponent * 10 + (*at - '0');
    *total += is_negative ? -exponent : exponent;
    return at == end;
}

bool firth_parse_plain_numeral(firth_bytes text, firth_numeral *numeral) {
    if (!text.length) return false;
    const char *end = text.start + text.length;
    bool is_negative = *text.start == '-';
    const char *first = text.start + (is_negative | (*text.start == '+'));
    uint64_t digits = 0;
    const char *mark = take_digits(first, end, &digits), *at = mark;
    bool has_mark = at < end && (*at == '.' || *at == ',');
    if (has_mark) at = take_fraction(mark + 1, end, &digits);
    decimal d = {
        {first, (size_t)(at - first)}, digits, at - first - has_mark, mark + has_mark - at};
    if (!d.count || (at < end && !take_exponent(at, end, &d.exponent))) return false;
    if (d.count > EXACT_DIGITS) d.count -= count_leading_zeros(d.text);

    if (mark == end && d.count <= EXACT_DIGITS && digits <= (uint64_t)INT64_MAX + is_negative) {
        *numeral = (firth_numeral){.value.integer = (int64_t)(is_negative ? -digits : digits)};
        return true;
    }
    static const double signs[] = {1, -1}; /* since a branch would be mispredicted */
    *numeral =
        (firth_numeral){.value.real = round_decimal(d) * signs[is_negative], .is_real = true};
    if (!has_mark) return true;
    numeral->mark = *mark == '.' ? FIRTH_POINT : FIRTH_COMMA;
    numeral->is_ambiguous = (end - mark == 4) & (at == end) & (mark - first <= 3) & (*first > '0');
    return true;
}

/* Other numerals */

static bool skip(firth_bytes *text, const char *prefix) {
    if (!firth_starts_with(*text, prefix)) return false;
    *text = (firth_bytes){text->start + strlen(prefix), text->length - strlen(prefix)};
    return true;
}

static const char *skip_any(firth_bytes *text, const char *const *prefixes) {
    while (*prefixes && !skip(text, *prefixes))
        prefixes++;
    return *prefixes;
}

static bool is_one_of(firth_bytes text, const char *const *words) {
    for (; *words; words++)
        if (text.length == strlen(*words) && strncasecmp(text.start, *words, text.length) == 0)
            return true;
    return false;
}

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

static size_t count_digits(firth_bytes text) {
    size_t count = 0;
    while (count < text.length && is_digit(text.start[count]))
        count++;
    return count;
}

static void move_bytes(firth_bytes *from, size_t count, char **to) {
    memcpy(*to, from->start, count);
    *to += count;
    *from = (firth_bytes){from->start + count, from->length - count};
}

/* Moves the whole part without its separators, if it is in groups of three. Gives the separator. */
static const char *ungroup(firth_bytes *text, char **to) {
    firth_bytes rest = *text;
    size_t leading = count_digits(rest);
    if (!leading || leading > 3 || *rest.start == '0') return NULL;
    char *end = *to;
    move_bytes(&rest, leading, &end);
    const char *separator =
        skip_any(&rest, STRINGS(",", ".", " ", "'", "\u00a0", "\u2009", "\u202f", "\u2019"));
    if (!separator) return NULL;
    do {
        if (count_digits(rest) != 3) return NULL;
        move_bytes(&rest, 3, &end);
    } while (skip(&rest, separator));
    *text = rest;
    *to = end;
    return separator;
}

static bool parse_name(firth_bytes text, bool is_negative, firth_numeral *numeral) {
    bool is_nan = is_one_of(text, STRINGS("nan"));
    *numeral = (firth_numeral){.value.real = is_nan ? NAN : INFINITY, .is_real = true};
    if (is_negative) numeral->value.real = -numeral->value.real;
    return is_nan || is_one_of(text, STRINGS("inf", "infinity"));
}

static firth_bytes trim_fixed_spaces(firth_bytes text) {
    while (skip_any(&text, STRINGS(" ", "\t", "\u00a0"))) {
    }
    for (;;) {
        const char *end = text.start + text.length;
        if (text.length && (end[-1] == ' ' || end[-1] == '\t'))
            text.length--;
        else if (text.length >= 2 && memcmp(end - 2, "\u00a0", 2) == 0)
            text.length -= 2;
        else
            return text;
    }
}

bool firth_parse_numeral(firth_bytes text, firth_numeral *numeral) {
    if (firth_parse_plain_numeral(text, numeral)) return true;
    text = trim_fixed_spaces(text);
    if (is_one_of(text, STRINGS("true", "false"))) {
        *numeral =
            (firth_numeral){.value.integer = text.length == strlen("true"), .is_truth = true};
        return true;
    }
    bool is_negative = skip_any(&text, STRINGS("-", "\u2212"));
    if (!is_negative) skip(&text, "+");
    if (parse_name(text, is_negative, numeral)) return true;
    if (text.length >= LONGEST_GROUPED) return false;

    char plain[LONGEST_GROUPED] = {is_negative ? '-' : '+'}, *end = plain + 1;
    const char *separator = firth_parse_plain_numeral(text, numeral) ? NULL : ungroup(&text, &end);
    move_bytes(&text, text.length, &end);
    if (!firth_parse_plain_numeral((firth_bytes){plain, (size_t)(end - plain)}, numeral))
        return false;
    numeral->is_grouped = separator;
    if (separator && *separator == ',') numeral->mark = FIRTH_POINT;
    if (separator && *separator == '.') numeral->mark = FIRTH_COMMA;
    return true;
}

int64_t firth_grouped_value(const firth_numeral *numeral) {
    return llround(numeral->value.real * 1000);
}

bool firth_is_missing(firth_bytes text) {
    return is_one_of(trim_fixed_spaces(text), STRINGS("", "NA", "N/A", "#N/A", "<NA>", "null",
                                                      "None", "\\N", "?", "-", "."));
}

bool firth_is_quantity(firth_bytes text) {
    const char *const *currencies = STRINGS("$", "\u20ac", "\u00a3", "\u00a5");
    skip_any(&text, STRINGS("-", "+", "("));
    bool has_currency = skip_any(&text, currencies);
    skip_any(&text, STRINGS(" ", "\u00a0", "-"));
    if (!count_digits(text)) return false;
    int marks = 0, dashes = 0;
    for (size_t digits; (digits = count_digits(text));) {
        text = (firth_bytes){text.start + digits, text.length - digits};
        if (text.length < 2 || !is_digit(text.start[1])) break;
        marks += skip_any(&text, STRINGS(".", ",", ":")) != NULL;
        dashes += skip_any(&text, STRINGS("-", "/")) != NULL;
    }
    skip_any(&text, STRINGS(" ", "\u00a0"));
    return has_currency || marks || dashes > 1 || skip(&text, "%") || skip_any(&text, currencies);
}
