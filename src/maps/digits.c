/* Digits: a loop over i in [0, m * n) whose body takes i / n becomes loops over [0, m) and [0, n),
 * which undoes a reshape that merged two axes. The trips keep their order. */
#include "maps/maps.h"

#include "ir/polynomial.h"

/* The largest number by which an element divides the loop's index, and which divides its count. */
static firth_node *find_radix(firth_code *c, const firth_step *loop, firth_nodes elements) {
    firth_node *radix = NULL;
    FIRTH_EACH (element, elements)
        for (int axis = 0; axis < (*element)->input_count; axis++) {
            firth_nodes operations = firth_operations(c, (*element)->inputs[axis]);
            FIRTH_EACH (each, operations) {
                if ((*each)->op != FIRTH_FLOOR_DIVIDE ||
                    (*each)->inputs[0] != firth_index_of(c, loop))
                    continue;
                firth_node *divisor = (*each)->inputs[1],
                           *count = firth_quotient(c, loop->end, divisor);
                bool divides = firth_times(c, count, divisor) == loop->end &&
                               firth_is_non_negative(c, (firth_block){0}, count);
                if (divides && firth_typical(divisor) > (radix ? firth_typical(radix) : 1))
                    radix = divisor;
            }
        }
    return firth_is_constant(loop->begin, 0) ? radix : NULL;
}

/* Splits the loops that the elements of `array` divide; with NULL, reductions that any element
 * does. */
static firth_block split_digits(firth_code *c, firth_block block, const firth_variable *array) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_add_step(c, &result, **each);
        bool may_split = step->kind == FIRTH_STEP_FOR && firth_is_box(step) == (array != NULL);
        firth_nodes all = may_split ? firth_elements_read(c, step->body) : (firth_nodes){0},
                    elements = {0};
        FIRTH_EACH (element, all)
            if (!array || (*element)->variable == array) FIRTH_PUSH(c->arena, elements, *element);
        firth_node *radix = elements.count ? find_radix(c, step, elements) : NULL;
        if (radix) {
            firth_block inner = {0};
            firth_step *low = firth_add_for(c, &inner, step->variable->name, step->begin, radix);
            firth_node *index =
                firth_plus(c, firth_times(c, firth_value_of(c, step->variable), radix),
                           firth_index_of(c, low));
            low->style = step->style;
            low->body = firth_substitute_block(c, step->body, step->variable, index);
            step->end = firth_quotient(c, step->end, radix);
            step->body = firth_apply_ranges(c, inner);
        }
        step->body = split_digits(c, step->body, array);
        step->other = split_digits(c, step->other, array);
    }
    return result;
}

firth_step *firth_split_digits(firth_code *c, firth_step *box, const firth_variable *array) {
    return firth_apply_ranges(c, split_digits(c, firth_single(c, box), array)).items[0];
}

static void split_reductions(firth_maps *m, firth_step *box, firth_block *block) {
    FIRTH_PUSH(m->code->arena, *block,
               firth_has_loop(firth_open_box(m->code, box).body)
                   ? firth_split_digits(m->code, box, NULL)
                   : box);
}

void firth_split_reductions(firth_maps *m) {
    m->code->body = firth_rewrite_boxes(m, m->code->body, split_reductions);
}
