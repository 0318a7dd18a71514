/* Sizes are solved for numerically, one at a time, so any expression that grows with its size will
 * do: x[n + 1] with 8 elements gives n = 7.
 *
 * A declared extent is an equation. The reach of a bare pointer is only a bound, which gives the
 * largest size that fits every array. */
#include "base/file.h"
#include "run/inputs/sizes.h"

#include <inttypes.h>

enum { LOW_PROBE = 101, HIGH_PROBE = 1009 };

typedef struct equation {
    const firth_node *size;
    int64_t extent;
    bool is_declared;
    const firth_value *array;
} equation;

typedef FIRTH_LIST(equation) equations;

typedef struct solution {
    const equation *from; /* NULL if there is none */
    int64_t value;
} solution;

static void add_equations(firth_arena *arena, equations *list, const firth_value *value) {
    const firth_port *port = value->port;
    const firth_shape *shape = &value->array.shape;
    const firth_reach *reach = &port->reach;
    int64_t length = firth_array_length(&value->array);
    for (int axis = 0; axis < port->rank; axis++) {
        int64_t extent = port->rank == 1 ? length : shape->extents[axis];
        if (port->extents[axis])
            FIRTH_PUSH(arena, *list, (equation){port->extents[axis], extent, true, value});
    }
    if (port->extents[0] && port->rank == shape->rank) return;
    if (reach->rank == shape->rank && reach->rank > 1) {
        for (int axis = 0; axis < reach->rank; axis++)
            FIRTH_PUSH(arena, *list,
                       (equation){reach->shape[axis], shape->extents[axis], false, value});
    } else if (reach->is_bounded) {
        FIRTH_PUSH(arena, *list, (equation){reach->end, length, false, value});
    }
}

/* The size when `unknown` is `trial`, or INT64_MAX if it has no value. */
static int64_t size_at(firth_values *trials, const equation *e, int unknown, int64_t trial) {
    firth_set_real(&trials->items[unknown].array, 0, (long double)trial);
    int64_t size;
    return firth_evaluate_size(trials, e->size, &size) ? size : INT64_MAX;
}

static int64_t largest_trial(firth_type type) {
    int bits = 8 * firth_type_size(type) - firth_is_signed(type);
    return (INT64_C(1) << (bits < 40 ? bits : 40)) - 1;
}

/* The largest value that keeps the size within the extent, or -1 if every value does. */
static int64_t largest_fit(firth_values *trials, const equation *e, int unknown) {
    int64_t most = largest_trial(trials->items[unknown].port->type), fits = 0, exceeds = 15;
    while (size_at(trials, e, unknown, exceeds) <= e->extent) {
        if (exceeds >= most) return -1;
        fits = exceeds;
        exceeds = 2 * exceeds + 1;
    }
    while (exceeds - fits > 1) {
        int64_t middle = fits + (exceeds - fits) / 2;
        *(size_at(trials, e, unknown, middle) <= e->extent ? &fits : &exceeds) = middle;
    }
    return fits;
}

/* A copy of the values in which every unbound integer is `probe`. */
static firth_values with_probes(const firth_values *values, firth_arena *arena, int64_t probe) {
    firth_values trials = *values;
    trials.items =
        firth_duplicate(arena, values->items, (size_t)values->count, sizeof(firth_value));
    FIRTH_EACH (value, trials) {
        if (value->origin != FIRTH_UNBOUND || value->port->rank) continue;
        value->origin = FIRTH_MADE_UP;
        value->array = firth_make_array(arena, value->port->type, &(firth_shape){0});
        int64_t most = largest_trial(value->port->type);
        firth_set_real(&value->array, 0, (long double)(probe < most ? probe : most));
    }
    return trials;
}

static int64_t solve_with(firth_values *trials, const equation *e, int unknown, bool is_alone) {
    int64_t value = largest_fit(trials, e, unknown);
    if (value < 0) return -1;
    int64_t size = size_at(trials, e, unknown, value);
    if (!is_alone && size != e->extent) return -1;
    if (e->is_declared) return value && size_at(trials, e, unknown, value - 1) == size ? -1 : value;
    if (size <= 0 && e->extent > 0) return -1; /* it fits only by leaving nothing to do */
    return e->extent < value && size_at(trials, e, unknown, e->extent) == size ? e->extent : value;
}

/* Other unknowns may appear, as in `m > 0 ? n : 0`, if the answer does not depend on them. */
static int64_t solve(const firth_values *values, const equation *e, int unknown) {
    bool is_alone = true;
    for (int i = 0; i < values->count; i++)
        if (i != unknown && values->items[i].origin == FIRTH_UNBOUND && firth_mentions(e->size, i))
            is_alone = false;
    firth_arena *scratch = firth_child_arena(values->arena);
    firth_values low = with_probes(values, scratch, LOW_PROBE);
    firth_values high = with_probes(values, scratch, HIGH_PROBE);
    int64_t value = solve_with(&low, e, unknown, is_alone);
    if (!is_alone && solve_with(&high, e, unknown, false) != value) value = -1;
    firth_release(scratch);
    return value;
}

static firth_status fail_conflict(const firth_values *values, int unknown, solution a, solution b,
                                  firth_error *error) {
    firth_arena *arena = values->arena;
    const char *name = values->items[unknown].port->name;
    const firth_value *one = a.from->array, *other = b.from->array;
    return firth_fail(error, firth_in_file(other->file), FIRTH_BAD_INPUT,
                      "the shape %s of %s suggests %s=%" PRId64 ", but the shape %s of %s, from "
                      "%s, suggests %s=%" PRId64 "; if that is meant, give %s=VALUE",
                      firth_format_shape(arena, &other->array.shape),
                      firth_describe_port(arena, other->port), name, b.value,
                      firth_format_shape(arena, &one->array.shape), one->port->name, one->file,
                      name, a.value, name);
}

/* Declared extents go first, and empty arrays, which say least, last. */
static int priority(const equation *e) {
    return 2 * (e->extent == 0) + !e->is_declared;
}

enum { PRIORITY_COUNT = 4 };

/* Arrays of one extent may suggest different sizes, as a stencil's input and output do. */
static firth_status find_solution(const firth_values *values, const equations *list, int level,
                                  int unknown, solution *best, firth_error *error) {
    *best = (solution){0};
    FIRTH_EACH (e, *list) {
        if (priority(e) != level || !firth_mentions(e->size, unknown)) continue;
        solution found = {e, solve(values, e, unknown)};
        if (found.value < 0) continue;
        if (e->is_declared) {
            *best = found;
            break;
        }
        if (best->from && found.value != best->value && e->extent != best->from->extent)
            return fail_conflict(values, unknown, *best, found, error);
        if (!best->from || found.value < best->value) *best = found;
    }
    return FIRTH_OK;
}

static firth_status infer_one(firth_values *values, const equations *list, bool *has_inferred,
                              firth_error *error) {
    *has_inferred = false;
    for (int level = 0; level < PRIORITY_COUNT; level++) {
        for (int i = 0; i < values->count; i++) {
            firth_value *value = &values->items[i];
            if (value->origin != FIRTH_UNBOUND || !firth_is_integer(value->port->type)) continue;
            solution best;
            FIRTH_TRY(find_solution(values, list, level, i, &best, error));
            if (!best.from) continue;
            value->origin = FIRTH_INFERRED;
            value->file = best.from->array->file;
            firth_set_real(&value->array, 0, (long double)best.value);
            *has_inferred = true;
            return FIRTH_OK;
        }
    }
    return FIRTH_OK;
}

static bool vanishes(const firth_values *trials, const firth_node *size, int unknown) {
    int64_t value;
    return firth_mentions(size, unknown) && firth_evaluate_size(trials, size, &value) && value <= 0;
}

/* Without a graph, it might. */
static bool would_empty_an_array(const firth_values *values, int unknown) {
    firth_arena *scratch = firth_child_arena(values->arena);
    firth_values trials = with_probes(values, scratch, LOW_PROBE);
    firth_set_real(&trials.items[unknown].array, 0, 0);
    bool would = !values->signature->graph;
    FIRTH_EACH (port, values->signature->ports) {
        would |= vanishes(&trials, port->reach.end, unknown);
        for (int axis = 0; axis < FIRTH_MAX_RANK; axis++)
            would |= firth_mentions(port->extents[axis], unknown) ||
                     vanishes(&trials, port->reach.shape[axis], unknown);
    }
    firth_release(scratch);
    return would;
}

/* An initial 0 is a placeholder for a length, but a real value for an offset. */
static void keep_zero_offsets(firth_values *values) {
    for (int i = 0; i < values->count; i++) {
        firth_value *value = &values->items[i];
        if (value->origin == FIRTH_UNBOUND && value->port->initial && !value->port->rank &&
            firth_is_integer(value->port->type) && !would_empty_an_array(values, i))
            value->origin = FIRTH_INITIAL;
    }
}

firth_status firth_infer_sizes(firth_values *values, firth_error *error) {
    keep_zero_offsets(values);
    equations list = {0};
    FIRTH_EACH (value, *values)
        if (value->origin == FIRTH_GIVEN && value->port->rank)
            add_equations(values->arena, &list, value);
    for (bool has_inferred = true; has_inferred;)
        FIRTH_TRY(infer_one(values, &list, &has_inferred, error));
    return FIRTH_OK;
}
