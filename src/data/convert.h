/* Elements of any dtype, a run at a time. Maps work on runs of doubles that stay in the cache. */
#ifndef FIRTH_DATA_CONVERT_H
#define FIRTH_DATA_CONVERT_H

#include "base/dtype.h"

enum { FIRTH_RUN_LENGTH = 512 };

/* The length of the run that starts at `first` of `count` elements. */
static inline int64_t firth_run_at(int64_t first, int64_t count) {
    return count - first < FIRTH_RUN_LENGTH ? count - first : FIRTH_RUN_LENGTH;
}

/* `first` is an index into the tensor's elements. An integer that is stored must fit. */
void firth_load_run(const firth_data *from, int64_t first, int64_t count, double *run);
void firth_store_run(const firth_data *to, int64_t first, int64_t count, const double *run);

/* Gives -1, or the index of the first value that does not fit. An integer must stay the same. A
 * floating value may be rounded, but not to infinity. */
int64_t firth_cast_elements(const firth_data *from, const firth_data *to, int64_t count);

/* False if the value does not fit. */
bool firth_fill_with(firth_dtype dtype, void *elements, int64_t count, double value);

bool firth_is_floating_dtype(firth_dtype dtype);

typedef struct firth_number_text {
    char text[32];
} firth_number_text;

/* For the message that `error` is about to be given. */
firth_number_text firth_show_element(const firth_data *data, int64_t index, firth_error *error);

#endif
