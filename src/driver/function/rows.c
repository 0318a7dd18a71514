#include "driver/function/rows.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

typedef struct splitter {
    firth_code *code;
    const firth_variable *array;
    firth_node *width;
    firth_nodes elements, rows;
} splitter;

static bool add_element(splitter *s, firth_node *element, const firth_step *loop) {
    firth_code *c = s->code;
    if (!element || element->variable != s->array) return true;
    firth_node *width =
        loop && element->input_count ? firth_slope(c, element->inputs[0], loop->variable) : NULL;
    if (!width || (s->width && width != s->width) || !firth_is_known_at_entry(c, width))
        return false;
    firth_node *row = firth_value_of(c, loop->variable);
    int64_t column = firth_typical(firth_minus(c, element->inputs[0], firth_times(c, row, width)));
    s->width = width;
    FIRTH_PUSH(c->arena, s->elements, element);
    FIRTH_PUSH(c->arena, s->rows, row);
    return column >= 0 && column < firth_typical(width);
}

static bool add_elements(splitter *s, firth_block block, const firth_step *loop) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each,
                         *inner = !loop && step->kind == FIRTH_STEP_FOR ? step : loop;
        firth_nodes reads = firth_step_reads(s->code, step);
        FIRTH_EACH (read, reads)
            if (!add_element(s, *read, loop)) return false;
        if (!add_element(s, step->target, loop) || !add_elements(s, step->body, inner) ||
            !add_elements(s, step->other, inner))
            return false;
    }
    return true;
}

bool firth_give_rows(firth_code *c, firth_variable *array) {
    splitter s = {.code = c, .array = array};
    if (array->rank != 1 || !add_elements(&s, c->body, NULL) || !s.width ||
        firth_is_constant(s.width, 1))
        return false;
    array->rank = 2;
    array->extents[1] = s.width;
    firth_rewriter r = firth_new_rewriter(c);
    for (int i = 0; i < s.elements.count; i++) {
        firth_node *row = s.rows.items[i], *flat = s.elements.items[i]->inputs[0];
        firth_node *column = firth_minus(c, flat, firth_times(c, row, s.width));
        firth_put(&r.done, s.elements.items[i],
                  firth_element(c, array, FIRTH_ARGUMENTS(row, column)));
    }
    c->body = firth_rewrite_block(&r, c->body);
    return true;
}
