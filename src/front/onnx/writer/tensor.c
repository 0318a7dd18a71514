/* Making tensors, and reading their elements. */
#include "front/onnx/weights/learned.h"
#include "front/onnx/writer/facts.h"

static firth_tensor *make_tensor(firth_writer *w, firth_dtype dtype, firth_type type, int rank,
                                 firth_node *const *extents) {
    firth_tensor *t = FIRTH_NEW(w->arena, firth_tensor);
    *t = (firth_tensor){dtype, rank, .extents = {firth_index(w->code, 1)}};
    for (int axis = 0; axis < rank; axis++)
        t->extents[axis] = firth_simplified(w, extents[axis]);
    t->array = firth_new_buffer(w->code, w->name, type, rank ? rank : 1, t->extents);
    return t;
}

static firth_tensor *declare_tensor(firth_writer *w, firth_dtype dtype, int rank,
                                    firth_node *const *extents) {
    firth_tensor *t = make_tensor(w, dtype, firth_working_type(dtype), rank, extents);
    firth_add_step(w->code, w->block,
                   (firth_step){FIRTH_STEP_DECLARE, w->location, .variable = t->array});
    return t;
}

const firth_tensor *firth_new_tensor(firth_writer *w, firth_dtype dtype, int rank,
                                     firth_node *const *extents) {
    return declare_tensor(w, dtype, rank, extents);
}

firth_node *firth_table_element(firth_writer *w, const firth_variable *table, int64_t position) {
    if (table->is_learned) firth_fix_table(table);
    const char *element = (const char *)table->table + position * firth_type_size(table->type);
    return firth_constant(w->pool, table->type, firth_load_scalar(table->type, element));
}

const firth_tensor *firth_table_tensor(firth_writer *w, firth_dtype dtype, int rank,
                                       const int64_t *extents, const void *elements) {
    firth_node *sizes[FIRTH_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        sizes[axis] = firth_index(w->code, extents[axis]);
    firth_tensor *t = make_tensor(w, dtype, firth_stored_type(dtype), rank, sizes);
    t->array->role = FIRTH_DATA;
    t->array->table = elements;
    int count = firth_small_count(t);
    if (count > 0) t->known = FIRTH_NEW_ARRAY(w->arena, firth_node *, count);
    for (int i = 0; i < count; i++)
        t->known[i] = firth_from_stored(w, dtype, firth_table_element(w, t->array, i));
    return t;
}

int firth_small_count(const firth_tensor *t) {
    int64_t count = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        const firth_node *extent = t->extents[axis];
        if (extent->op != FIRTH_CONSTANT || extent->constant.integer < 0 ||
            extent->constant.integer > FIRTH_MOST_KNOWN)
            return -1;
        count *= extent->constant.integer;
    }
    return count > FIRTH_MOST_KNOWN ? -1 : (int)count;
}

firth_node *firth_product_of(firth_writer *w, int count, firth_node *const *sizes) {
    firth_node *product = firth_index(w->code, 1);
    for (int i = 0; i < count; i++)
        product = firth_times(w->code, product, sizes[i]);
    return product;
}

firth_node *firth_size_of(firth_writer *w, const firth_tensor *t) {
    return firth_product_of(w, t->rank, t->extents);
}

/* Maps. */

firth_map_writer firth_begin_map(firth_writer *w, firth_dtype dtype, int rank,
                                 firth_node *const *extents) {
    firth_map_writer map = {.tensor = declare_tensor(w, dtype, rank, extents)};
    const firth_variable *array = map.tensor->array;
    firth_begin_loops(w, array->rank, array->extents, map.at);
    return map;
}

/* Returns the innermost body. */
static firth_block close_map(firth_writer *w, firth_map_writer *map, firth_node *value) {
    firth_variable *array = map->tensor->array;
    firth_set(w, firth_element(w->code, array, map->at), value);
    firth_block body = *w->block;
    firth_end_loops(w, array->rank);
    return body;
}

const firth_tensor *firth_end_map(firth_writer *w, firth_map_writer *map, firth_node *value) {
    firth_evaluate_map(w, map->tensor, close_map(w, map, value), map->at);
    return map->tensor;
}

static firth_node *choose_among(firth_writer *w, firth_node *at, firth_node *const *values,
                                int first, int end) {
    if (end - first == 1) return values[first];
    int middle = (first + end) / 2;
    return firth_select(w->pool, firth_less(w->code, at, firth_index(w->code, middle)),
                        choose_among(w, at, values, first, middle),
                        choose_among(w, at, values, middle, end));
}

const firth_tensor *firth_list_tensor(firth_writer *w, firth_dtype dtype, int rank, int count,
                                      firth_node *const *values) {
    firth_node *extent = firth_index(w->code, count);
    firth_map_writer y = firth_begin_map(w, dtype, rank, &extent);
    return firth_end_map(
        w, &y, count ? choose_among(w, y.at[0], values, 0, count) : firth_real(w, y.tensor, 0));
}

/* Elements. */

static firth_node *known_element(const firth_tensor *t, firth_node *const *subscripts) {
    int64_t position = 0;
    for (int axis = 0; axis < t->rank; axis++) {
        const firth_node *at = subscripts[axis];
        int64_t extent = t->extents[axis]->constant.integer;
        if (extent == 1) continue;
        if (at->op != FIRTH_CONSTANT || at->constant.integer < 0 || at->constant.integer >= extent)
            return NULL;
        position = position * extent + at->constant.integer;
    }
    return t->known[position];
}

firth_node *firth_at(firth_writer *w, const firth_tensor *t, firth_node *const *subscripts) {
    firth_node *origin = firth_index(w->code, 0);
    firth_node *element = firth_element(w->code, t->array, t->rank ? subscripts : &origin);
    firth_node *known = t->known ? known_element(t, element->inputs) : NULL;
    if (known) return known;
    bool is_stored = element->type != firth_working_type(t->dtype);
    return is_stored ? firth_from_stored(w, t->dtype, element) : element;
}

firth_node *firth_take_digit(firth_code *c, firth_node **whole, firth_node *divisor) {
    firth_node *quotient = firth_divide_down(c, *whole, divisor);
    firth_node *digit = firth_minus(c, *whole, firth_times(c, quotient, divisor));
    *whole = quotient;
    return digit;
}

/* Divides by the array's own extents, so that its flat offset comes back to `position`. */
static void unflatten(firth_writer *w, const firth_tensor *t, int first, int end,
                      firth_node *position, firth_node **subscripts) {
    while (first < end - 1 && firth_is_constant(t->extents[first], 1))
        subscripts[first++] = firth_index(w->code, 0);
    for (int axis = end - 1; axis > first; axis--)
        subscripts[axis] = firth_take_digit(w->code, &position, t->array->extents[axis]);
    if (first < end) subscripts[first] = position;
}

firth_node *firth_at_flat(firth_writer *w, const firth_tensor *t, firth_node *position) {
    firth_node *subscripts[FIRTH_MAX_RANK] = {0};
    unflatten(w, t, 0, t->rank, position, subscripts);
    return firth_at(w, t, subscripts);
}

/* Copies. */

const firth_tensor *firth_copy_tensor(firth_writer *w, const firth_tensor *t) {
    firth_map_writer y = firth_begin_map(w, t->dtype, t->rank, t->extents);
    close_map(w, &y, firth_at(w, t, y.at));
    return y.tensor;
}

const firth_tensor *firth_new_zeros(firth_writer *w, firth_dtype dtype, int rank,
                                    firth_node *const *extents) {
    firth_map_writer zeros = firth_begin_map(w, dtype, rank, extents);
    return firth_copy_tensor(w, firth_end_map(w, &zeros, firth_real(w, zeros.tensor, 0)));
}

const firth_tensor *firth_as_dtype(firth_writer *w, const firth_tensor *t, firth_dtype dtype) {
    if (t->dtype == dtype) return t;
    firth_map_writer y = firth_begin_map(w, dtype, t->rank, t->extents);
    return firth_end_map(w, &y, firth_cast(w, dtype, firth_at(w, t, y.at)));
}

const firth_tensor *firth_transpose(firth_writer *w, const firth_tensor *t, const int *order) {
    firth_node *extents[FIRTH_MAX_RANK] = {0}, *subscripts[FIRTH_MAX_RANK] = {0};
    for (int axis = 0; axis < t->rank; axis++)
        extents[axis] = t->extents[order[axis]];
    firth_map_writer y = firth_begin_map(w, t->dtype, t->rank, extents);
    for (int axis = 0; axis < t->rank; axis++)
        subscripts[order[axis]] = y.at[axis];
    return firth_end_map(w, &y, firth_at(w, t, subscripts));
}

/* The axes [from, from_end) of a reshape's source hold the same elements as [to, to_end) of its
 * result. */
typedef struct axis_group {
    int from, from_end, to, to_end;
} axis_group;

static firth_node *group_size(firth_writer *w, const firth_tensor *t, int first, int end) {
    return firth_simplified(w, firth_product_of(w, end - first, t->extents + first));
}

/* The fewest axes from the front of `rest` that are a group. */
static axis_group first_group(firth_writer *w, const firth_tensor *x, const firth_tensor *y,
                              axis_group rest) {
    for (int from_end = rest.from; from_end <= rest.from_end; from_end++) {
        firth_node *size = group_size(w, x, rest.from, from_end);
        for (int to_end = rest.to + (from_end == rest.from); to_end <= rest.to_end; to_end++)
            if (group_size(w, y, rest.to, to_end) == size && !firth_is_constant(size, 0))
                return (axis_group){rest.from, from_end, rest.to, to_end};
    }
    return rest;
}

static void index_group(firth_writer *w, const firth_tensor *x, const firth_map_writer *y,
                        axis_group group, firth_node **subscripts) {
    firth_node *position = firth_index(w->code, 0);
    for (int axis = group.to; axis < group.to_end; axis++) {
        firth_node *extent = y->tensor->extents[axis];
        if (!firth_is_constant(extent, 1))
            position = firth_plus(w->code, firth_times(w->code, position, extent), y->at[axis]);
    }
    unflatten(w, x, group.from, group.from_end, position, subscripts);
}

const firth_tensor *firth_reshape(firth_writer *w, const firth_tensor *t, int rank,
                                  firth_node *const *extents) {
    firth_map_writer y = firth_begin_map(w, t->dtype, rank, extents);
    firth_node *subscripts[FIRTH_MAX_RANK] = {0};
    axis_group rest = {0, t->rank, 0, rank};
    while (rest.from_end && rest.to_end &&
           t->extents[rest.from_end - 1] == y.tensor->extents[rest.to_end - 1])
        subscripts[--rest.from_end] = y.at[--rest.to_end];
    while (rest.from < rest.from_end || rest.to < rest.to_end) {
        axis_group group = first_group(w, t, y.tensor, rest);
        index_group(w, t, &y, group, subscripts);
        rest.from = group.from_end;
        rest.to = group.to_end;
    }
    return firth_end_map(w, &y, firth_at(w, t, subscripts));
}
