/* Inlining: t[i] = f(x[i]); y[j] = g(t[h(j)]); becomes y[j] = g(f(x[h(j)])), and t is never stored.
 *
 * A view, which only moves elements, goes into all its readers. Arithmetic goes where each element
 * is read about once. A reduction goes into a map that reads each element exactly once, which so
 * becomes its epilogue. Each element keeps its rounding. */
#include "maps/product.h"
#include "maps/readers.h"

#include <math.h>

enum {
    MOST_STEPS = 200,
    MOST_OPERATIONS = 400,
    MOST_DIVISIONS = 12,
    CHEAP_OPERATIONS = 2,
    MOST_CHEAP_SITES = 3,
    MOST_GUARDED_SITES = 8
};

typedef struct weight {
    int operations; /* on data, and not on indices */
    int streams;    /* elements read from arrays about as large as the map's own */
    bool branches, has_loops;
} weight;

static int count_operations(firth_code *c, firth_block block, bool on_data_only) {
    firth_block all = firth_all_steps(c, block);
    int count = 0;
    FIRTH_EACH (step, all) {
        firth_nodes operations =
            (*step)->value ? firth_operations(c, (*step)->value) : (firth_nodes){0};
        FIRTH_EACH (each, operations) {
            if (!firth_is_arithmetic(*each)) continue;
            bool is_slow = (*each)->op == FIRTH_MATH || (*each)->op == FIRTH_DIVIDE;
            if (!on_data_only || firth_is_floating((*each)->type) || firth_reads_memory(c, *each))
                count += is_slow && on_data_only ? CHEAP_OPERATIONS + 1 : 1;
        }
    }
    return count;
}

static weight weigh(firth_code *c, firth_box map) {
    weight w = {count_operations(c, map.body, true), 0, firth_has_step(map.body, FIRTH_STEP_IF),
                firth_has_loop(map.body)};
    firth_nodes elements = firth_elements_read(c, map.body);
    double length = firth_typical_count(map.loops);
    FIRTH_EACH (element, elements)
        w.streams += w.branches || 2 * firth_typical_length((*element)->variable) > length;
    return w;
}

/* Where and how often the readers read an array. */
typedef struct sites {
    firth_nodes elements;
    double reads;
    bool in_inner_loop, in_branch;
} sites;

static void find_sites(firth_code *c, const firth_variable *array, firth_block block, sites around,
                       sites *found) {
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads) {
            bool is_new = (*read)->variable == array;
            FIRTH_EACH (known, found->elements)
                is_new &= *known != *read;
            if (!is_new) continue;
            FIRTH_PUSH(c->arena, found->elements, *read);
            found->reads += around.reads;
            found->in_inner_loop |= around.in_inner_loop;
            found->in_branch |= around.in_branch;
        }
        sites inside = around;
        if (step->kind == FIRTH_STEP_FOR)
            inside.reads *= firth_typical_count((firth_block){each, 1, 1});
        inside.in_inner_loop |= step->kind == FIRTH_STEP_FOR && !firth_is_box(step);
        inside.in_branch |= step->kind == FIRTH_STEP_IF;
        find_sites(c, array, step->body, inside, found);
        find_sites(c, array, step->other, inside, found);
    }
}

static sites sites_in(firth_code *c, firth_box map, firth_step *nest) {
    sites found = {0};
    find_sites(c, firth_store_of(map)->target->variable, firth_single(c, nest), (sites){.reads = 1},
               &found);
    return found;
}

static bool reads_each_once(firth_code *c, firth_box map, firth_step *nest) {
    firth_box reader = firth_open_box(c, nest);
    sites s = sites_in(c, map, nest);
    firth_node *element = s.elements.items[0];
    firth_variables indices = firth_indices_of(c, reader.loops);
    FIRTH_EACH (loop, reader.loops)
        if (!firth_is_constant((*loop)->end, 1) &&
            firth_typical_stride(c, element, (*loop)->variable) <= 0)
            return false;
    return !firth_divides_by_any(c, element, indices) && s.reads <= firth_typical_count(map.loops);
}

/* A reader that merges the reduction's axes gets loops for each. */
static bool make_epilogue(firth_code *c, firth_box map, firth_step *nest, const sites *s) {
    if (!firth_is_box(nest) || firth_has_loop(firth_open_box(c, nest).body) || s->in_branch ||
        s->elements.count != 1)
        return false;
    firth_step *finer = firth_split_digits(c, nest, s->elements.items[0]->variable);
    if (!reads_each_once(c, map, finer)) return false;
    *nest = *finer;
    return true;
}

typedef struct tangle {
    int divisions;
    double factor; /* the largest that is constant */
} tangle;

static void add_subscript(firth_code *c, firth_node *subscript, tangle *worst) {
    firth_nodes operations = firth_operations(c, subscript);
    int divisions = 0;
    FIRTH_EACH (each, operations) {
        divisions += (*each)->op == FIRTH_FLOOR_DIVIDE;
        const firth_node *by = (*each)->op == FIRTH_MULTIPLY ? (*each)->inputs[1] : NULL;
        if (by && by->type == FIRTH_I64 && by->op == FIRTH_CONSTANT)
            worst->factor = fmax(worst->factor, fabs((double)by->constant.integer));
    }
    if (divisions > worst->divisions) worst->divisions = divisions;
}

static tangle tangle_of(firth_code *c, firth_nodes elements) {
    tangle worst = {0, 1};
    FIRTH_EACH (element, elements)
        for (int axis = 0; axis < (*element)->input_count; axis++)
            add_subscript(c, (*element)->inputs[axis], &worst);
    return worst;
}

/* Reshapes that do not cancel multiply each other's coefficients, which in the end overflow. */
static bool would_tangle(firth_code *c, firth_box map, const sites *s) {
    tangle outer = tangle_of(c, s->elements),
           inner = tangle_of(c, firth_elements_read(c, map.body));
    return outer.divisions && inner.divisions &&
           (outer.divisions + inner.divisions > MOST_DIVISIONS ||
            outer.factor * inner.factor > 0x1p42);
}

static bool suits(firth_maps *m, firth_box map, weight w, firth_reading reading, const sites *s) {
    firth_code *c = m->code;
    firth_block nest = firth_single(c, reading.nest);
    if (firth_has_step(nest, FIRTH_STEP_WHILE) || firth_all_steps(c, nest).count > MOST_STEPS ||
        count_operations(c, nest, false) > MOST_OPERATIONS || would_tangle(c, map, s))
        return false;
    if (w.has_loops) return !reading.is_deeper && make_epilogue(c, map, reading.nest, s);
    if (!w.operations && !w.branches && map.body.count == 1) return true;
    firth_product_map product;
    if (reading.is_deeper ||
        (s->in_inner_loop && firth_match_product(m, firth_open_box(c, reading.nest), &product)))
        return false;
    /* Padding costs a test, which is seldom made inside the innermost loop. */
    if (!w.operations && w.streams <= 1) return s->elements.count <= MOST_GUARDED_SITES;
    /* A GPU waits for memory, so a ReLU can be repeated as a convolution's windows are copied. */
    if (m->is_for_gpu && w.operations <= CHEAP_OPERATIONS && w.streams <= 1 && !s->in_inner_loop &&
        s->elements.count == 1)
        return true;
    if (w.branches && w.streams > 1 && (s->in_inner_loop || s->in_branch)) return false;
    return s->reads <= 1.25 * firth_typical_count(map.loops) * s->elements.count;
}

typedef struct expander {
    firth_code *code;
    firth_box map;
    const firth_node *target;
} expander;

/* Adds the steps that compute an element, and returns its value. */
static firth_node *compute(const expander *e, const firth_node *element, firth_block *block) {
    firth_code *c = e->code;
    firth_rewriter r = firth_new_rewriter(c);
    for (int axis = 0; axis < element->input_count; axis++)
        if (e->target->inputs[axis]->op == FIRTH_LOAD)
            firth_replace(&r, e->target->inputs[axis]->variable, element->inputs[axis]);
    firth_block body = firth_instantiate_body(&r, e->map.body);
    firth_add_steps(c, block, firth_slice(body, 0, body.count - 1));
    firth_node *value = body.items[body.count - 1]->value;
    if (body.count == 1 && !count_operations(c, body, true)) return value;
    return firth_add_scalar(c, block, "t", value);
}

static firth_node *first_read(const expander *e, const firth_step *step) {
    firth_nodes reads = firth_step_reads(e->code, step);
    FIRTH_EACH (read, reads)
        if ((*read)->variable == e->target->variable) return *read;
    return NULL;
}

/* An element is computed just before its first use, so under the same guards. */
static firth_block expand(const expander *e, firth_block block) {
    firth_code *c = e->code;
    firth_block result = {0};
    while (block.count > 0) {
        firth_node *element = first_read(e, block.items[0]);
        if (!element) {
            firth_step *step = firth_add_step(c, &result, *block.items[0]);
            step->body = expand(e, step->body);
            step->other = expand(e, step->other);
            block = firth_slice(block, 1, block.count);
            continue;
        }
        firth_rewriter r = firth_new_rewriter(c);
        firth_put(&r.done, element, compute(e, element, &result));
        firth_block rest = {0};
        if (firth_uses_any(c, element, firth_changed_in(c, block))) {
            FIRTH_PUSH(c->arena, rest, firth_rewrite_step(&r, block.items[0]));
            firth_add_steps(c, &rest, firth_slice(block, 1, block.count));
        } else {
            rest = firth_rewrite_block(&r, block);
        }
        block = rest;
    }
    return result;
}

static void inline_into(firth_maps *m, firth_box map, firth_step *nest) {
    firth_code *c = m->code;
    expander e = {c, map, firth_store_of(map)->target};
    firth_block steps = expand(&e, firth_single(c, nest));
    *nest = *(firth_is_box(nest) ? firth_simplify_box : firth_apply_ranges)(c, steps).items[0];
    bool leads = firth_has_loop(map.body) || (!nest->location.node && !nest->location.line);
    firth_location joins = leads ? nest->location : map.location;
    if (leads) nest->location = map.location;
    firth_note_guest(m, nest->location, joins);
    if (!firth_is_same_place(joins, nest->location))
        firth_remark(m, joins, "fused with %s", firth_name_place(m, nest->location));
}

static bool bounds_nest(firth_code *c, const firth_step *nest, const firth_variable *array) {
    return firth_uses(c, nest->begin, array) || firth_uses(c, nest->end, array);
}

static bool absorb(firth_maps *m, firth_box map, firth_readings readers) {
    firth_code *c = m->code;
    const firth_variable *array = firth_store_of(map)->target->variable;
    weight w = weigh(c, map);
    if (w.has_loops && readers.count > 1) return false;
    int count = 0;
    FIRTH_EACH (reading, readers) {
        sites s = sites_in(c, map, reading->nest);
        if (s.elements.count &&
            (bounds_nest(c, reading->nest, array) || !suits(m, map, w, *reading, &s)))
            return false;
        count += s.elements.count;
    }
    bool is_cheap = !w.has_loops && w.streams <= 1 && w.operations <= CHEAP_OPERATIONS;
    if (count > 1 && !(is_cheap && (!w.operations || count <= MOST_CHEAP_SITES))) return false;
    FIRTH_EACH (reading, readers)
        inline_into(m, map, reading->nest);
    return true;
}

void firth_inline_maps(firth_maps *m) {
    m->code->body = firth_offer_maps(m, m->code->body, NULL, absorb);
}

void firth_inline_preparation(firth_maps *m) {
    firth_map kept = {.arena = m->code->arena};
    firth_count_mentions(m->code, m->code->body, &kept, 1);
    firth_maps quiet = *m;
    quiet.remarks = quiet.guests = (firth_map){.arena = m->code->arena};
    m->preparation = firth_offer_maps(&quiet, m->preparation, &kept, absorb);
    m->preparation = firth_delay_maps(m->code, m->preparation, &kept);
}
