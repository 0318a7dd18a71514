#include "sources/tables/numeral.h"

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

static const double exact_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                      1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                      1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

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

/* bits * 2^exponent, with the top bit set */
typedef struct binary {
    uint64_t bits;
    int exponent;
} binary;

static inline binary binary_of(uint64_t positive) {
    int zeros = __builtin_clzll(positive);
    return (binary){positive << zeros, -zeros};
}

static inline binary multiply_down(binary a, binary b) {
    __uint128_t product = (__uint128_t)a.bits * b.bits;
    uint64_t high = (uint64_t)(product >> 64), is_short = ~high >> 63;
    return (binary){high << is_short | ((uint64_t)product >> 63 & is_short),
                    a.exponent + b.exponent + 64 - (int)is_short};
}

/* The power and two products are cut to 64 bits, so the truth is less than 7 units above the
 * result. That decides its rounding to 53 bits, unless a tie lies so near. */
static inline bool round_quickly(uint64_t digits, int64_t exponent, double *value) {
    static const binary sixteens[] = {
        /* from 1e-128 to 1e112 */
        {0xddd0467c64bce4a0, -489}, {0xf64335bcf065d37d, -436}, {0x88b402f7fd75539b, -382},
        {0x97c560ba6b0919a5, -329}, {0xa87fea27a539e9a5, -276}, {0xbb127c53b17ec159, -223},
        {0xcfb11ead453994ba, -170}, {0xe69594bec44de15b, -117}, {0x8000000000000000, -63},
        {0x8e1bc9bf04000000, -10},  {0x9dc5ada82b70b59d, 43},   {0xaf298d050e4395d6, 96},
        {0xc2781f49ffcfa6d5, 149},  {0xd7e77a8f87daf7fb, 202},  {0xefb3ab16c59b14a2, 255},
        {0x850fadc09923329e, 309}};
    enum { SPARE_BITS = 64 - DBL_MANT_DIG, HALF = 1 << (SPARE_BITS - 1), DOUBT = 7 };
    *value = 0;
    if (!digits) return true;
    if (exponent < -128 || exponent >= 128) return false;
    unsigned at = (unsigned)(exponent + 128);
    binary power =
        multiply_down(binary_of((uint64_t)(int64_t)exact_powers[at % 16]), sixteens[at / 16]);
    binary product = multiply_down(binary_of(digits), power);
    uint64_t spare = product.bits % (1 << SPARE_BITS);
    if (HALF - spare <= DOUBT) return false;
    /* The top bit, and any carry, add themselves to the biased exponent. */
    uint64_t biased = (uint64_t)product.exponent + 63 + DBL_MAX_EXP - 2;
    uint64_t bits = (biased << (DBL_MANT_DIG - 1)) + (product.bits >> SPARE_BITS) + (spare > HALF);
    memcpy(value, &bits, sizeof bits);
    return true;
}

__attribute__((always_inline)) static inline double round_decimal(decimal d) {
    double value;
    if (d.count <= DBL_DIG && d.exponent <= 0 && -d.exponent < FIRTH_COUNT(exact_powers))
        return (double)(int64_t)d.digits / exact_powers[-d.exponent];
    if (d.count <= EXACT_DIGITS && round_quickly(d.digits, d.exponent, &value)) return value;
    return round_slowly(d.text, d.exponent);
}

/* Plain numerals */

/* Takes those of the next eight bytes that are digits, and gives their count. Each step joins
 * neighbours: digits, pairs, and then fours. */
static inline int take_eight(const char *at, uint64_t *digits) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    uint64_t eight;
    memcpy(&eight, at, sizeof eight);
    eight ^= 0x3030303030303030;
    uint64_t others = (eight | (eight + 0x0606060606060606)) & 0xF0F0F0F0F0F0F0F0;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    if (!count) return 0;
    eight <<= 64 - 8 * count;
    eight = (eight * 10 + (eight >> 8)) & 0x00FF00FF00FF00FF;
    eight = (eight * 100 + (eight >> 16)) & 0x0000FFFF0000FFFF;
    *digits = *digits * scales[count] + (uint32_t)eight * 10000ULL + (eight >> 32);
    return count;
}

static inline const char *take_digits(const char *at, const char *end, uint64_t *digits) {
    for (; at < end && is_digit(*at); at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

static inline const char *take_fraction(const char *at, const char *end, uint64_t *digits) {
    for (; end - at >= 8; at += 8) {
        int count = take_eight(at, digits);
        if (count < 8) return at + count;
    }
    return take_digits(at, end, digits);
}

static int64_t count_leading_zeros(firth_bytes digits) {
    int64_t count = 0;
    for (size_t i = 0; i < digits.length && digits.start[i] <= '0'; i++)
        count += digits.start[i] == '0';
    return count;
}

/* Gives its end, which is `at` if there is none. Fortran writes a D for the E. */
static inline const char *take_exponent(const char *at, const char *end, int64_t *total) {
    int letter = end - at < 2 ? 0 : *at | ('a' - 'A');
    if (letter != 'e' && letter != 'd') return at;
    bool is_negative = at[1] == '-', is_signed = is_negative | (at[1] == '+');
    const char *first = at + 1 + is_signed, *digit = first;
    int64_t exponent = 0;
    for (; digit < end && is_digit(*digit); digit++)
        if (exponent < INT32_MAX) exponent = exponent * 10 + (*digit - '0');
    if (digit == first || (letter == 'd' && !is_signed)) return at;
    *total += is_negative ? -exponent : exponent;
    return digit;
}

/* Gives the end of the numeral that the text starts with, or NULL. */
__attribute__((always_inline)) static inline const char *
take_numeral(const char *start, const char *end, char other_mark, firth_numeral *numeral) {
    if (start == end) return NULL;
    bool is_negative = *start == '-';
    const char *first = start + (is_negative | (*start == '+'));
    uint64_t digits = 0;
    const char *mark = take_digits(first, end, &digits), *at = mark;
    bool has_mark = at < end && (*at == '.' || *at == other_mark);
    if (has_mark) at = take_fraction(mark + 1, end, &digits);
    decimal d = {
        {first, (size_t)(at - first)}, digits, at - first - has_mark, mark + has_mark - at};
    if (!d.count) return NULL;
    const char *last = take_exponent(at, end, &d.exponent);
    if (d.count > EXACT_DIGITS) d.count -= count_leading_zeros(d.text);

    if (mark == last && d.count <= EXACT_DIGITS && digits <= (uint64_t)INT64_MAX + is_negative) {
        *numeral = (firth_numeral){.value.integer = (int64_t)(is_negative ? -digits : digits)};
        return last;
    }
    firth_number value = {.real = round_decimal(d)};
    value.integer |= INT64_MIN * is_negative; /* a branch would be mispredicted */
    *numeral = (firth_numeral){value, .is_real = true};
    if (!has_mark) return last;
    numeral->mark = *mark == '.' ? FIRTH_POINT : FIRTH_COMMA;
    numeral->is_ambiguous =
        (last - mark == 4) & (at == last) & (mark - first <= 3) & (*first > '0');
    return last;
}

bool firth_parse_plain_numeral(firth_bytes text, firth_numeral *numeral) {
    const char *end = text.length ? text.start + text.length : NULL;
    return end && take_numeral(text.start, end, ',', numeral) == end;
}

size_t firth_parse_plain_line(firth_bytes text, char delimiter, int count,
                              firth_numeral *numerals) {
    const char *at = text.start, *end = at + text.length;
    char other_mark = delimiter == ',' ? '.' : ',';
    for (int i = 0; i < count; i++) {
        if (i && *at++ != delimiter) return 0;
        at = take_numeral(at, end, other_mark, &numerals[i]);
        if (!at || at == end) return 0;
    }
    at += *at == '\r';
    return at < end && *at == '\n' ? (size_t)(at + 1 - text.start) : 0;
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
    const char *const *gaps =
        STRINGS("", "NA", "N/A", "<NA>", "null", "None", "\\N", "?", "-", ".");
    const char *const *failed_formulas =
        STRINGS("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!");
    text = trim_fixed_spaces(text);
    return is_one_of(text, gaps) || is_one_of(text, failed_formulas);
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
