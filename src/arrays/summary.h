/* What is told of an array in one line, gathered piece by piece. Start one as all zeros. */
#ifndef FIRTH_ARRAYS_SUMMARY_H
#define FIRTH_ARRAYS_SUMMARY_H

#include "arrays/array.h"

enum { FIRTH_FIRST_ELEMENTS = 6 };

typedef struct firth_summary {
    int64_t count, nans;
    long double least, most, sum;             /* of the elements that are not NaN */
    firth_scalar first[FIRTH_FIRST_ELEMENTS]; /* room for the first elements, which are dense */
} firth_summary;

void firth_summarise(firth_summary *summary, const firth_array *piece);

#endif
