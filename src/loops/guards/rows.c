#include "loops/guards/rows.h"

#include "loops/realise/realise.h"

enum { MOST_LEVELS = 2 };

/* From `low` to `high`. The bounds are NULL while it has had nothing added. */
typedef struct interval {
    firth_node *low, *high;
} interval;

typedef struct table {
    firth_variable *array;
    interval sure[MOST_LEVELS]; /* entries that the source reads whatever its data */
    interval possible[MOST_LEVELS];
    interval along; /* elements of a row */
    bool is_written, is_unbounded;
} table;

struct firth_rows {
    firth_guards *guards;
    FIRTH_LIST(table) tables;
    const firth_variable *obscure; /* an array whose rows cannot be told on entry */
};

static int levels_of(const firth_variable *array) {
    return array->parameter ? array->parameter->levels : 0;
}

static table *find_table(const firth_rows *rows, const firth_variable *array) {
    FIRTH_EACH (each, rows->tables)
        if (each->array == array) return each;
    return NULL;
}

static firth_node *stride_of(firth_code *c, const firth_variable *array, int axis) {
    firth_node *stride = firth_index(c, 1);
    while (++axis < array->rank)
        stride = firth_times(c, stride, array->extents[axis]);
    return stride;
}

/* Returns the place within the row. */
static firth_node *split_levels(firth_code *c, const firth_variable *array, firth_node *flat,
                                firth_node **entries) {
    for (int level = 0; level < levels_of(array); level++) {
        firth_node *stride = stride_of(c, array, level);
        entries[level] = firth_quotient(c, flat, stride);
        flat = firth_minus(c, flat, firth_times(c, entries[level], stride));
    }
    return flat;
}

/* Which rows are used. */

static void widen(firth_code *c, interval *hull, firth_range range) {
    firth_node *low =
        firth_select(c->pool, range.is_reached, range.low, firth_index(c, firth_far_away));
    firth_node *high =
        firth_select(c->pool, range.is_reached, range.high, firth_index(c, -firth_far_away));
    hull->low = hull->low ? firth_least(c, hull->low, low) : low;
    hull->high = hull->high ? firth_greatest(c, hull->high, high) : high;
}

/* The test follows every pointer of a first table within its bounds, so the source must too. */
static bool fills_a_box(firth_code *c, const firth_scope *scope, firth_node *const *entries) {
    for (; scope; scope = scope->outer) {
        const firth_step *loop = scope->step;
        if (loop->kind != FIRTH_STEP_FOR) continue;
        const firth_node *slope = firth_slope(c, entries[0], loop->variable);
        bool moves = !slope || !firth_is_constant(slope, 0);
        if (moves && !(slope && (firth_is_constant(slope, 1) || firth_is_constant(slope, -1))))
            return false;
        if (moves && firth_uses(c, entries[1], loop->variable)) return false;
        if ((moves || firth_uses(c, entries[1], loop->variable)) &&
            !(firth_is_known_at_entry(c, loop->begin) && firth_is_known_at_entry(c, loop->end)))
            return false;
    }
    return true;
}

static void add_element(void *data, const firth_scope *scope, firth_node *element, bool is_write) {
    firth_rows *rows = data;
    firth_poly *p = rows->guards->poly;
    firth_code *c = p->code;
    if (!levels_of(element->variable)) return;
    if (!find_table(rows, element->variable))
        FIRTH_PUSH(c->arena, rows->tables, (table){.array = element->variable});
    table *t = find_table(rows, element->variable);
    t->is_written |= is_write;
    firth_node *entries[MOST_LEVELS] = {0};
    firth_node *place = split_levels(c, t->array, firth_flat_index(c, element), entries);
    bool is_box = levels_of(t->array) == 1 || fills_a_box(c, scope, entries);
    firth_range range;
    for (int level = 0; level < levels_of(t->array); level++) {
        if (!firth_find_range(p, scope, entries[level], &range)) {
            rows->obscure = t->array;
            return;
        }
        bool is_sure = is_box && range.is_exact && !range.has_slack;
        widen(c, is_sure ? &t->sure[level] : &t->possible[level], range);
    }
    if (firth_find_range(p, scope, place, &range))
        widen(c, &t->along, range);
    else
        t->is_unbounded = true;
}

/* An entry that the source might not read might not exist. */
static void require_entries(firth_rows *rows, table *t) {
    firth_code *c = rows->guards->poly->code;
    for (int level = 0; level < levels_of(t->array); level++) {
        interval *sure = &t->sure[level], possible = t->possible[level];
        if (!sure->low) {
            rows->obscure = t->array;
            return;
        }
        sure->low = firth_hold(c, &c->checks, "first_row", sure->low);
        sure->high = firth_hold(c, &c->checks, "last_row", sure->high);
        firth_require(rows->guards, firth_at_most(c, sure->low, sure->high));
        if (possible.low)
            firth_require(rows->guards, firth_both(c, firth_at_most(c, sure->low, possible.low),
                                                   firth_at_most(c, possible.high, sure->high)));
    }
}

/* The test. Each array is a record for firth_rows_apart, in prelude/rows.in. */

static firth_node *address_of(firth_code *c, firth_variable *array) {
    return firth_intrinsic(c, "address_of", FIRTH_I64, 0,
                           FIRTH_ARGUMENTS(firth_address(c, array, NULL)));
}

static firth_node *argument_for(firth_code *c, const firth_variable *array) {
    return firth_value_of(c, c->arguments.items[array->parameter->table + 1]);
}

static void add_record(firth_code *c, firth_nodes *records, firth_node *address, int levels,
                       const interval *entries, bool is_written, firth_node *first,
                       firth_node *end) {
    FIRTH_PUSH(c->arena, *records, address);
    FIRTH_PUSH(c->arena, *records, firth_index(c, levels));
    FIRTH_PUSH(c->arena, *records, firth_index(c, is_written));
    for (int level = levels - MOST_LEVELS; level < levels; level++) {
        FIRTH_PUSH(c->arena, *records, level < 0 ? firth_index(c, 0) : entries[level].low);
        FIRTH_PUSH(c->arena, *records, level < 0 ? firth_index(c, 0) : entries[level].high);
    }
    FIRTH_PUSH(c->arena, *records, first);
    FIRTH_PUSH(c->arena, *records, end);
}

static void add_interval(firth_code *c, firth_nodes *records, const table *t, int levels,
                         interval elements) {
    bool is_table = levels < levels_of(t->array);
    int size = firth_type_size(is_table ? FIRTH_I64 : t->array->type);
    add_record(c, records, argument_for(c, t->array), levels, t->sure, t->is_written && !is_table,
               firth_scale(c, elements.low, size),
               firth_scale(c, firth_offset(c, elements.high, 1), size));
}

static bool writes_bytes(const firth_footprint *footprint) {
    return footprint->is_written && firth_type_size(footprint->array->type) == 1;
}

/* The usual tests have seen to pairs of ordinary arrays. */
static bool may_clash(const firth_footprint *x, firth_footprints all) {
    FIRTH_EACH (y, all) {
        if (!levels_of(x->array) && !levels_of(y->array)) continue;
        if (writes_bytes(x) ||
            ((x->is_written || y->is_written) && firth_may_alias(x->array->type, y->array->type)))
            return true;
    }
    return false;
}

static firth_footprints list_footprints(firth_poly *p) {
    firth_code *c = p->code;
    firth_footprints all = firth_footprints_on_entry(p, NULL, c->body);
    FIRTH_EACH (argument, c->arguments)
        if ((*argument)->parameter->is_watched)
            FIRTH_PUSH(c->arena, all, firth_whole_footprint(c, *argument));
    return all;
}

static firth_nodes list_records(firth_rows *rows) {
    firth_code *c = rows->guards->poly->code;
    firth_footprints all = list_footprints(rows->guards->poly);
    firth_nodes records = {0};
    bool may_write_tables = false;
    FIRTH_EACH (x, all) {
        const table *t = find_table(rows, x->array);
        may_write_tables |= writes_bytes(x);
        if (!may_clash(x, all)) continue;
        const firth_footprint *known =
            t || !x->unbounded ? x : firth_inspect(rows->guards, x->array);
        int size = firth_type_size(x->array->type);
        if (t ? t->is_unbounded : !known)
            rows->obscure = x->array;
        else if (t)
            add_interval(c, &records, t, levels_of(t->array), t->along);
        else
            add_record(c, &records, address_of(c, x->array), 0, NULL, x->is_written,
                       firth_scale(c, firth_first_of(c, known), size),
                       firth_scale(c, firth_end_of(c, known), size));
    }
    FIRTH_EACH (t, rows->tables)
        for (int level = 0; may_write_tables && level < levels_of(t->array); level++)
            add_interval(c, &records, t, level, t->sure[level]);
    return records;
}

static void require_records(firth_guards *guards, const firth_goal *goal, firth_nodes records) {
    firth_code *c = guards->poly->code;
    firth_node *count = firth_index(c, records.count);
    firth_variable *list = firth_new_buffer(c, "rows", FIRTH_I64, 1, &count);
    for (int i = 0; i < records.count; i++)
        firth_add_assign(c, &c->checks, firth_element(c, list, FIRTH_ARGUMENTS(firth_index(c, i))),
                         records.items[i]);
    firth_node *budget = firth_floating(c->pool, FIRTH_F64, 1e30);
    if (goal->test_share > 0)
        budget = firth_binary(c->pool, FIRTH_MULTIPLY, firth_estimate_work(c, c->body),
                              firth_floating(c->pool, FIRTH_F64, goal->test_share));
    firth_require(guards,
                  firth_intrinsic(c, "rows_apart", FIRTH_BOOL, 0,
                                  FIRTH_ARGUMENTS(firth_address(c, list, NULL), count, budget)));
}

firth_status firth_require_rows_apart(firth_guards *guards, const firth_goal *goal,
                                      firth_rows **found, firth_error *error) {
    firth_code *c = guards->poly->code;
    firth_rows *rows = *found = FIRTH_NEW(c->arena, firth_rows);
    rows->guards = guards;
    firth_poly_restart(guards->poly);
    firth_visit_elements(c, NULL, c->body, add_element, rows);
    if (!rows->tables.count) return FIRTH_OK;
    FIRTH_EACH (t, rows->tables)
        require_entries(rows, t);
    firth_nodes records = rows->obscure ? (firth_nodes){0} : list_records(rows);
    if (rows->obscure || firth_poly_failed(guards->poly))
        return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                          "it cannot be told on entry which elements of `%s` are used, so rows may "
                          "overlap; use one block of memory with computed indices",
                          (rows->obscure ? rows->obscure : rows->tables.items[0].array)->name);
    if (records.count) require_records(guards, goal, records);
    return FIRTH_OK;
}

/* Following the tables. */

/* How many elements of `size` bytes a pointer of the table is past the table's start. */
static firth_node *follow(firth_code *c, const firth_variable *array, firth_node *entry, int size) {
    firth_variable *pointers = c->arguments.items[array->parameter->table];
    firth_node *bytes = firth_binary(c->pool, FIRTH_SUBTRACT, firth_element(c, pointers, &entry),
                                     argument_for(c, array));
    return firth_binary(c->pool, FIRTH_SHIFT_RIGHT, bytes,
                        firth_index(c, __builtin_ctz((unsigned)size)));
}

static firth_node *locate(firth_rewriter *r, firth_node *node) {
    firth_code *c = r->code;
    bool is_address = node->op == FIRTH_ADDRESS;
    const table *t =
        is_address || node->op == FIRTH_LOAD ? find_table(r->data, node->variable) : NULL;
    if (!t) return node;
    firth_node *entries[MOST_LEVELS + 1], *offset = firth_index(c, 0);
    firth_node *flat = node->input_count > 1 ? firth_flat_index(c, node)
                       : node->input_count   ? node->inputs[0]
                                             : offset;
    int levels = levels_of(t->array);
    entries[levels] = split_levels(c, t->array, flat, entries);
    for (int level = 0; level < levels; level++) {
        firth_node *entry = entries[level];
        /* A masked vector has an address even where no lane runs. */
        if (is_address)
            entry =
                firth_least(c, firth_greatest(c, entry, t->sure[level].low), t->sure[level].high);
        offset = follow(c, t->array, firth_plus(c, offset, entry),
                        firth_type_size(level + 1 < levels ? FIRTH_I64 : t->array->type));
    }
    offset = firth_plus(c, offset, entries[levels]);
    return is_address ? firth_address(c, t->array, offset)
                      : firth_flat_element(c, t->array, offset);
}

/* Only tests may still compare with a pitch. */
static bool uses_pitch(firth_code *c, const firth_variable *array) {
    firth_map mentions = {.arena = c->arena};
    firth_count_mentions(c, c->body, &mentions, 1);
    firth_block checks = firth_all_steps(c, c->checks);
    FIRTH_EACH (step, checks)
        if ((*step)->kind == FIRTH_STEP_ASSIGN)
            firth_count_mentions(c, firth_single(c, *step), &mentions, 1);
    for (int axis = 1; axis <= levels_of(array); axis++)
        if (firth_tally(&mentions, array->extents[axis]->variable)) return true;
    return false;
}

firth_status firth_follow_tables(firth_code *c, firth_rows *rows, firth_error *error) {
    if (!rows->tables.count) return FIRTH_OK;
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = locate;
    r.data = rows;
    c->checks = firth_rewrite_block(&r, c->checks);
    c->body = firth_rewrite_block(&r, c->body);
    FIRTH_EACH (t, rows->tables)
        if (uses_pitch(c, t->array))
            return firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                              "the rows of `%s` would have to lie evenly; use one block of memory "
                              "with computed indices",
                              t->array->name);
    return FIRTH_OK;
}
