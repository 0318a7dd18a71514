/* Numbers as people and programs write them in tables. No locale has a say. */
#ifndef FIRTH_SOURCES_TABLES_NUMERAL_H
#define FIRTH_SOURCES_TABLES_NUMERAL_H

#include "base/file.h"

/* Decimal marks, as a set. */
enum { FIRTH_POINT = 1, FIRTH_COMMA = 2 };

typedef union firth_number {
    int64_t integer;
    double real;
} firth_number;

typedef struct firth_numeral {
    firth_number value;
    bool is_real;
    bool is_truth;     /* true or false */
    bool is_grouped;   /* its thousands are set apart */
    bool is_ambiguous; /* as 1,234 is. The value takes the mark to be a decimal one */
    int mark;          /* the decimal mark that it has or, as 1,234,567 does, implies; or 0 */
} firth_numeral;

/* A sign, digits with at most one mark, and an exponent: what programs write. The value is rounded
 * correctly, in the default floating-point mode. */
bool firth_parse_plain_numeral(firth_bytes text, firth_numeral *numeral);

/* Of text that starts with a line of just so many of them, gives that line's length; or else 0. */
size_t firth_parse_plain_line(firth_bytes text, char delimiter, int count, firth_numeral *numerals);

/* Also 1,234.5, 1.234,5, 1 234, 1'234, a typographic minus, nan, inf, true and false. */
bool firth_parse_numeral(firth_bytes text, firth_numeral *numeral);

/* Of an ambiguous numeral, if its mark sets thousands apart. */
int64_t firth_grouped_value(const firth_numeral *numeral);

/* Nothing, or one of the usual ways to say so: NA, null, #N/A. */
bool firth_is_missing(firth_bytes text);

/* Is this no numeral, and yet clearly no name of a class either: $5, 12%, 1.5kg, 2024-01-31? */
bool firth_is_quantity(firth_bytes text);

#endif
