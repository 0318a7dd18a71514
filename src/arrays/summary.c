#include "arrays/summary.h"

#include <math.h>
#include <string.h>

/* With a loop for each common type, the summary keeps up with a network. */
#define ADD_ALL(real, total, element)                                                              \
    do {                                                                                           \
        real least = (real)s->least, most = (real)s->most;                                         \
        total sum = 0;                                                                             \
        int64_t nans = 0;                                                                          \
        for (int64_t i = 0; i < count; i++) {                                                      \
            real value = (element);                                                                \
            least = value < least ? value : least;                                                 \
            most = value > most ? value : most;                                                    \
            if (isnan(value))                                                                      \
                nans++;                                                                            \
            else                                                                                   \
                sum += value;                                                                      \
        }                                                                                          \
        s->least = least, s->most = most, s->sum += sum, s->nans += nans;                          \
    } while (0)

static void add_elements(firth_summary *s, const firth_array *piece, int64_t count) {
    const void *elements = piece->elements;
    switch (piece->type) {
    case FIRTH_F32: ADD_ALL(float, double, ((const float *)elements)[i]); break;
    case FIRTH_F64: ADD_ALL(double, long double, ((const double *)elements)[i]); break;
    case FIRTH_I16: ADD_ALL(double, double, ((const int16_t *)elements)[i]); break;
    case FIRTH_I32: ADD_ALL(double, double, ((const int32_t *)elements)[i]); break;
    case FIRTH_I64: ADD_ALL(long double, long double, ((const int64_t *)elements)[i]); break;
    default: ADD_ALL(long double, long double, firth_get_real(piece, i));
    }
}

void firth_summarise(firth_summary *s, const firth_array *piece) {
    int64_t count = firth_array_length(piece), size = firth_type_size(piece->type);
    if (!s->count) *s = (firth_summary){.least = INFINITY, .most = -INFINITY};
    for (int64_t i = 0; i < count && s->count + i < FIRTH_FIRST_ELEMENTS; i++)
        memcpy((char *)s->first + (s->count + i) * size, piece->elements + i * size, (size_t)size);
    add_elements(s, piece, count);
    s->count += count;
}
