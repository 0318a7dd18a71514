#include "run/inputs/fitting.h"

#include "run/data.h"

#include <math.h>
#include <string.h>

static firth_status fail_element(firth_arena *arena, const firth_found_array *found, int64_t index,
                                 const firth_array *wanted, const char *name, firth_error *error) {
    const firth_source *rows = found->rows;
    int64_t row_length = firth_array_length(&found->array) / rows->rows;
    firth_location where = firth_locate_row(rows, index / row_length);
    const char *column = rows->fields.count ? rows->fields.items[index % row_length] : NULL;
    return firth_fail(error, where, FIRTH_BAD_INPUT, "%s is %s, which cannot hold %s%s", name,
                      firth_array_type_name(wanted),
                      firth_format_element(arena, &found->array, index),
                      column ? firth_format(arena, " of the column '%s'", column) : "");
}

/* A floating type rounds, as it does a literal. Any other must hold the value exactly. */
static firth_status fit_type(firth_arena *arena, const firth_array *wanted, const char *name,
                             firth_found_array *found, firth_error *error) {
    if (!wanted->type || (wanted->type == found->array.type && !wanted->half)) return FIRTH_OK;
    firth_array fitted = firth_make_array(arena, wanted->type, &found->array.shape);
    fitted.half = wanted->half;
    bool may_round = wanted->half || firth_is_floating(wanted->type);
    for (int64_t i = 0, count = firth_array_length(&fitted); i < count; i++) {
        long double value = firth_get_real(&found->array, i);
        firth_set_real(&fitted, i, value);
        long double stored = firth_get_real(&fitted, i);
        if (may_round ? isfinite(value) && !isfinite(stored) : stored != value)
            return fail_element(arena, found, i, wanted, name, error);
    }
    found->array = fitted;
    return FIRTH_OK;
}

/* A row's axes, without those of extent 1. */
static firth_shape long_axes_of_row(const firth_shape *shape) {
    firth_shape row = {0};
    for (int axis = 1; axis < shape->rank; axis++)
        if (shape->extents[axis] != 1) row.extents[row.rank++] = shape->extents[axis];
    return row;
}

/* Rows may be flattened or unflattened, but (3, 8, 8) is never taken for (8, 8, 3). */
static bool take_known_row(const firth_shape *wanted, firth_shape *shape) {
    firth_shape from = long_axes_of_row(shape), to = long_axes_of_row(wanted);
    if (firth_count_elements(&from) != firth_count_elements(&to)) return false;
    if (from.rank > 1 && to.rank > 1 && !firth_is_same_shape(&from, &to)) return false;
    int64_t rows = shape->extents[0];
    *shape = *wanted;
    shape->extents[0] = rows;
    return true;
}

static void drop_axis(firth_shape *shape, int axis) {
    for (shape->rank--; axis < shape->rank; axis++)
        shape->extents[axis] = shape->extents[axis + 1];
}

static void fit_shape(const firth_shape *wanted, firth_shape *shape) {
    if (wanted->rank < 0 || wanted->rank == shape->rank) return;
    if (wanted->rank && take_known_row(wanted, shape)) return;
    if (wanted->rank == shape->rank + 1) { /* one column, or one channel */
        for (int axis = shape->rank++; axis > 1; axis--)
            shape->extents[axis] = shape->extents[axis - 1];
        shape->extents[1] = 1;
    }
    if (shape->rank > wanted->rank && shape->rank > 1 && shape->extents[1] == 1)
        drop_axis(shape, 1);
    if (shape->rank > wanted->rank && shape->extents[0] == 1) {
        drop_axis(shape, 0);
    } else if (shape->rank > 2 && wanted->rank == 2) {
        firth_shape row = long_axes_of_row(shape);
        *shape = (firth_shape){2, {shape->extents[0], firth_count_elements(&row)}};
    }
}

firth_status firth_fit_found(firth_arena *arena, const firth_array *wanted, const char *name,
                             firth_found_array *found, firth_error *error) {
    if (!found->rows || !found->rows->is_type_free) return FIRTH_OK;
    FIRTH_TRY(fit_type(arena, wanted, name, found, error));
    fit_shape(&wanted->shape, &found->array.shape);
    return FIRTH_OK;
}

firth_status firth_fit_to_info(firth_arena *arena, const firth_port_info *info,
                               firth_found_array *found, firth_error *error) {
    firth_shape shape = {.rank = info->rank};
    if (info->rank > 0)
        memcpy(shape.extents, info->shape, (size_t)info->rank * sizeof *info->shape);
    firth_array wanted = firth_array_over(info->dtype, &shape, NULL);
    return firth_fit_found(arena, &wanted, info->name, found, error);
}
