#include "run/inputs/invent.h"

#include "base/random.h"
#include "run/inputs/sizes.h"

#include <math.h>
#include <stdlib.h>

enum { SMALL_COUNT = 10, SMALL_EXTENT = 4, SMALL_INTEGERS = 100, GENEROUS_LENGTH = 1 << 22 };

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static bool is_bound_integer(const firth_value *value) {
    return !value->port->rank && firth_is_integer(value->port->type) &&
           value->origin != FIRTH_UNBOUND && !value->port->is_returned;
}

static int64_t integer_of(const firth_value *value) {
    return firth_get_element(&value->array, 0).integer;
}

/* A size that steps through rows of a constant length must stay within one. */
static int64_t row_limit(const firth_signature *signature, int size) {
    int64_t limit = INT64_MAX;
    FIRTH_EACH (port, signature->ports) {
        if (!firth_mentions(port->reach.end, size)) continue;
        for (int axis = 1; axis < port->rank; axis++) {
            const firth_node *extent = port->extents[axis];
            if (extent && extent->op == FIRTH_CONSTANT && extent->constant.integer > SMALL_EXTENT)
                limit = least(limit, extent->constant.integer);
        }
    }
    return limit;
}

/* Sizes are all alike, which satisfies relations such as lda >= n. Other integers are small. */
static void set_integers(firth_values *values, int64_t size) {
    const firth_signature *signature = values->signature;
    for (int i = 0; i < values->count; i++) {
        firth_value *value = &values->items[i];
        if (value->origin != FIRTH_MADE_UP || !is_bound_integer(value)) continue;
        bool is_size = !signature->graph || firth_is_size(signature, i);
        int64_t chosen = least(size, is_size ? row_limit(signature, i) : SMALL_COUNT);
        if (firth_type_size(value->port->type) < 4) chosen = least(chosen, SMALL_INTEGERS);
        firth_set_real(&value->array, 0, (long double)chosen);
    }
}

static bool do_arrays_fit(const firth_values *values, double most_elements) {
    FIRTH_EACH (value, *values) {
        const firth_port *port = value->port;
        if (!port->rank) continue;
        firth_shape shape = value->array.shape;
        if (value->origin != FIRTH_GIVEN && !firth_derive_shape(values, port, &shape)) continue;
        int64_t length = firth_count_elements(&shape), end;
        if (length < 0 || (firth_evaluate_size(values, port->reach.end, &end) && end > length))
            return false;
        if (value->origin == FIRTH_GIVEN || (double)length <= most_elements) continue;
        firth_signature only = {.ports = {(firth_port *)port, 1}};
        for (int i = 0; i < values->count; i++)
            if (values->items[i].origin == FIRTH_MADE_UP && firth_is_size(&only, i)) return false;
    }
    return true;
}

static void invent_integers(firth_values *values, const firth_traits *traits, firth_effort effort) {
    double most = fmin(pow(effort.trips, 1.0 / traits->loop_depth), effort.elements);
    /* Odd sizes leave a tail after whole vectors, and avoid the cache conflicts of powers of 2. */
    for (int64_t size = (int64_t)most - 1; size > 0; size -= size / 8 + 1) {
        set_integers(values, size | 1);
        if (do_arrays_fit(values, effort.elements)) return;
    }
    set_integers(values, SMALL_COUNT);
}

void firth_invent_scalars(firth_values *values, const firth_traits *traits, firth_effort effort) {
    for (int i = 0; i < values->count; i++) {
        firth_value *value = &values->items[i];
        if (value->origin != FIRTH_UNBOUND || value->port->rank) continue;
        uint64_t state = (uint64_t)i;
        value->origin = FIRTH_MADE_UP;
        firth_set_real(&value->array, 0, floor(25 + 50 * firth_next_uniform(&state)) / 100);
    }
    invent_integers(values, traits, effort);
}

int64_t firth_generous_extent(const firth_values *values, const firth_shape *row) {
    double largest = SMALL_INTEGERS, product = 1;
    FIRTH_EACH (value, *values) {
        if (!is_bound_integer(value) || integer_of(value) < 1) continue;
        largest = fmax(largest, (double)integer_of(value) + 2);
        product *= (double)integer_of(value) + 2;
    }
    double room = GENEROUS_LENGTH / fmax(1, (double)firth_count_elements(row));
    return (int64_t)fmin(0x1p62, fmax(largest, fmin(fmax(product, largest * largest), room)));
}

/* What any integer that serves as an index must stay below, or 0 if none does. */
static int64_t find_index_limit(const firth_values *values, const firth_traits *traits) {
    bool is_indexed = traits->has_indirection;
    int64_t limit = traits->index_limit;
    for (int i = 0; i < values->count; i++) {
        const firth_value *value = &values->items[i];
        const firth_reach *reach = &value->port->reach;
        int64_t bound = 0;
        if (value->port->rank && (reach->is_read || reach->is_written) &&
            !(reach->is_bounded && reach->is_certain)) {
            is_indexed |= !reach->is_bounded;
            bound = value->array.shape.rank ? value->array.shape.extents[0] : 1;
        } else if (is_bound_integer(value)) {
            bound = integer_of(value);
        }
        if (bound > 0) limit = least(limit, bound);
    }
    if (!is_indexed) return 0;
    if (limit == INT64_MAX) return SMALL_INTEGERS;
    return limit > SMALL_EXTENT ? limit - 1 : limit; /* an interpolation reads the next entry too */
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* An array of n + 1 integers usually holds where each of n rows starts. */
static bool holds_offsets(const firth_values *values, const firth_array *array) {
    FIRTH_EACH (value, *values)
        if (is_bound_integer(value) && integer_of(value) == firth_array_length(array) - 1)
            return array->shape.rank == 1;
    return false;
}

/* Without indices there is no 0, in case they divide. */
static void fill_integers(const firth_values *values, firth_array *array, int64_t index_limit,
                          uint64_t state) {
    int bits = 8 * firth_type_size(array->type) - firth_is_signed(array->type);
    double low = !index_limit, high = index_limit ? (double)index_limit : SMALL_INTEGERS;
    if (array->type == FIRTH_BOOL) low = 0, bits = 1;
    high = fmin(high, ldexp(1, bits));

    firth_arena *scratch = firth_child_arena(values->arena);
    int64_t count = firth_array_length(array);
    double *numbers = FIRTH_NEW_ARRAY(scratch, double, count);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = floor(low + (high - low) * firth_next_uniform(&state));
    if (index_limit && holds_offsets(values, array))
        qsort(numbers, (size_t)count, sizeof *numbers, compare_doubles);
    for (int64_t i = 0; i < count; i++)
        firth_set_real(array, i, numbers[i]);
    firth_release(scratch);
}

/* Mostly positive, so that sums do not cancel, and never near 0. A square matrix has a dominant
 * diagonal, so that solvers are stable. */
static void fill_reals(firth_array *array, bool is_positive, uint64_t state) {
    const firth_shape *shape = &array->shape;
    int64_t side = shape->rank == 2 && shape->extents[0] == shape->extents[1] ? *shape->extents : 0;
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++) {
        double value = 0.1 + 0.9 * firth_next_uniform(&state);
        if (side && i % (side + 1) == 0)
            value += 1;
        else
            value /= (!is_positive && firth_next_uniform(&state) < 0.25 ? -1.0 : 1.0) *
                     (double)(side ? side : 1);
        firth_set_real(array, i, value);
    }
}

void firth_invent_elements(firth_values *values, const firth_traits *traits) {
    int64_t index_limit = find_index_limit(values, traits);
    for (int i = 0; i < values->count; i++) {
        firth_value *value = &values->items[i];
        if (value->origin != FIRTH_MADE_UP || !value->port->rank) continue;
        uint64_t seed = (uint64_t)i << 32;
        if (firth_is_floating(value->port->type))
            fill_reals(&value->array, traits->needs_positive, seed);
        else
            fill_integers(values, &value->array, index_limit, seed);
    }
}

void firth_invent_tensor(firth_array *array, int seed) {
    uint64_t state = (uint64_t)seed << 32;
    bool is_real = array->half || firth_is_floating(array->type);
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++) {
        double uniform = firth_next_uniform(&state);
        firth_set_real(array, i, is_real ? 2 * uniform - 1 : !i || uniform < 0.75);
    }
}

void firth_invent_tokens(firth_values *values, int port, bool may_index) {
    firth_array *array = &values->items[port].array;
    uint64_t seed = (uint64_t)port << 32;
    if (firth_is_floating(array->type))
        fill_reals(array, may_index, seed);
    else
        fill_integers(values, array, may_index ? 2 : 0, seed);
}
