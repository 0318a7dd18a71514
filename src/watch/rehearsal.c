/* What decides no subscript, bound or branch is left out, and each access only reports its place:
 *
 *     for (i = 0; i < n; i++)               for (i = 0; i < n; i++)
 *         y[i] = sin(x[at[i]]);                 touch(at, i), touch(x, load(at, i)), touch(y, i);
 *
 * A loop whose places move steadily then needs only its first and last trips. Where later places
 * depend on what the call stores, those stores go to a shadow of the memory, which loads look at
 * first. Local arrays live in the shadow alone. An array is known by a number, which swaps trade.
 */
#include "watch/rehearsal.h"

#include "ir/polynomial.h"
#include "ir/walk.h"

#include <string.h>

typedef struct rehearser {
    firth_code *code;
    const firth_c_entry *entry;
    firth_map slots;        /* for each of the caller's arrays, its firth_c_slot */
    firth_map numbers;      /* for each array, what holds its number */
    firth_variables needed; /* whose values decide places */
    firth_block start;      /* sets the numbers and the scalars */
    int local_count;
    const firth_step *outsider; /* a call whose result is needed, or NULL */
} rehearser;

static bool is_element(const firth_node *node) {
    return node && node->op == FIRTH_LOAD && node->variable->rank &&
           node->variable->role != FIRTH_DATA;
}

static int slot_number(const rehearser *r, const firth_c_slot *slot) {
    return (int)(slot - r->entry->slots.items);
}

static firth_node *number_of(rehearser *r, const firth_variable *array) {
    firth_code *c = r->code;
    firth_node *number = firth_get(&r->numbers, array);
    if (number) return number;
    const firth_c_slot *slot = firth_get(&r->slots, array);
    number = firth_index(c, slot ? slot_number(r, slot) : r->entry->slots.count + r->local_count++);
    if (array->ring) {
        firth_variable *held = firth_new_variable(c, array->name, FIRTH_TEMPORARY, FIRTH_I64);
        number = firth_add_assign(c, &r->start, firth_value_of(c, held), number)->target;
    }
    firth_put(&r->numbers, array, number);
    return number;
}

static void add_effect(firth_code *c, firth_block *block, const char *name,
                       firth_node *const *arguments) {
    firth_add_step(c, block,
                   (firth_step){FIRTH_STEP_EFFECT,
                                .value = firth_intrinsic(c, name, FIRTH_VOID, 0, arguments)});
}

static const char *typed(firth_code *c, const char *name, firth_type type) {
    return firth_format(c->arena, "%s_%s", name, firth_type_name(type));
}

static firth_node *load(firth_code *c, firth_type type, firth_node *number, firth_node *index) {
    return firth_intrinsic(c, typed(c, "capture_load", type), type, 0,
                           FIRTH_ARGUMENTS(number, index));
}

/* Slicing */

static void need_array(rehearser *r, firth_variable *array);

/* The caller's pointers may be into one array, if C lets their types be. */
static void need_aliases(rehearser *r, const firth_c_slot *slot) {
    int size = firth_type_size(slot->type);
    FIRTH_EACH (argument, r->code->arguments) {
        const firth_c_slot *other = firth_get(&r->slots, *argument);
        if (!other || !other->is_pointer || (*argument)->parameter->is_restrict) continue;
        int own = firth_type_size(other->type);
        if (size == 1 || own == 1 ||
            (size == own && firth_is_floating(slot->type) == firth_is_floating(other->type)))
            need_array(r, *argument);
    }
}

static void need_array(rehearser *r, firth_variable *array) {
    if (firth_is_among(r->needed, array)) return;
    FIRTH_PUSH(r->code->arena, r->needed, array);
    if (array->ring) need_array(r, array->ring);
    const firth_c_slot *slot = firth_get(&r->slots, array);
    if (slot && slot->is_pointer && !array->parameter->is_restrict) need_aliases(r, slot);
}

static void need(rehearser *r, firth_node *node) {
    firth_nodes loads = node ? firth_loads(r->code, node) : (firth_nodes){0};
    FIRTH_EACH (each, loads) {
        firth_variable *variable = (*each)->variable;
        if (!variable->rank) {
            firth_include(r->code, &r->needed, variable);
            continue;
        }
        need_array(r, variable);
        for (int axis = 1; axis < variable->rank; axis++)
            need(r, variable->extents[axis]);
    }
}

static void add_touch(rehearser *r, firth_node *element, bool is_write, firth_block *block) {
    firth_code *c = r->code;
    if (!is_element(element)) return;
    if (!firth_get(&r->slots, element->variable) && !element->variable->ring) return;
    firth_node *index = firth_flat_index(c, element);
    need(r, index);
    add_effect(c, block, "capture_touch",
               FIRTH_ARGUMENTS(number_of(r, element->variable), index, firth_truth(c, is_write)));
}

static void slice_call(rehearser *r, const firth_step *call, firth_block *block) {
    firth_code *c = r->code;
    const firth_c_foreign *foreign = firth_c_foreign_of(call->external);
    if (call->target && firth_is_among(r->needed, call->target->variable)) r->outsider = call;
    if (foreign->kind == FIRTH_C_FAILURE)
        firth_add_step(
            c, block,
            (firth_step){FIRTH_STEP_RETURN, .value = firth_number(c->pool, FIRTH_I32, 0)});
    FIRTH_EACH (slot, r->entry->slots) {
        if (foreign->kind != FIRTH_C_TEXT || strcmp(slot->text, foreign->external.name) != 0)
            continue;
        firth_node *offset = call->arguments.items[0];
        need(r, offset);
        need_array(r, c->arguments.items[slot_number(r, slot)]);
        add_effect(c, block, "capture_touch_text",
                   FIRTH_ARGUMENTS(firth_index(c, slot_number(r, slot)), offset));
    }
}

static void slice_swap(rehearser *r, const firth_step *swap, firth_block *block) {
    firth_code *c = r->code;
    firth_node *a = number_of(r, swap->target->variable), *b = number_of(r, swap->value->variable);
    firth_node *held = firth_value_of(c, firth_clone_variable(c, a->variable));
    firth_add_assign(c, block, held, a);
    firth_add_assign(c, block, a, b);
    firth_add_assign(c, block, b, held);
}

static firth_block slice(rehearser *r, firth_block block) {
    firth_code *c = r->code;
    firth_block kept = {0};
    FIRTH_EACH (each, block) {
        if ((*each)->kind == FIRTH_STEP_DECLARE) continue;
        firth_step *step = firth_copy_step(c, *each);
        step->body = slice(r, step->body);
        step->other = slice(r, step->other);
        firth_nodes reads = firth_step_reads(c, *each);
        FIRTH_EACH (read, reads)
            add_touch(r, *read, false, step->kind == FIRTH_STEP_WHILE ? &step->other : &kept);
        bool assigns = step->kind == FIRTH_STEP_ASSIGN;
        if (assigns) add_touch(r, step->target, true, &kept);
        if (step->kind == FIRTH_STEP_CALL) slice_call(r, step, &kept);
        if (step->kind == FIRTH_STEP_SWAP) slice_swap(r, step, &kept);
        if (assigns ? !firth_is_among(r->needed, step->target->variable)
                    : !step->body.count && !step->other.count)
            continue;
        firth_node *uses[] = {step->target, step->value, step->begin, step->end};
        for (int i = 0; i < FIRTH_COUNT(uses); i++)
            need(r, uses[i]);
        FIRTH_PUSH(c->arena, kept, step);
    }
    return kept;
}

/* Skipping trips */

static bool moves_steadily(firth_code *c, firth_block block, firth_variable *index) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_EFFECT) {
            firth_node *place = firth_widen(c, step->value->inputs[1], NULL);
            if (strcmp(step->value->intrinsic, "capture_touch") != 0 ||
                !firth_slope(c, place, index))
                return false;
            continue;
        }
        if (step->kind != FIRTH_STEP_FOR && step->kind != FIRTH_STEP_IF) return false;
        firth_nodes reads = firth_step_reads(c, step);
        FIRTH_EACH (read, reads)
            if ((*read)->variable == index) return false;
        if (!moves_steadily(c, step->body, index) || !moves_steadily(c, step->other, index))
            return false;
    }
    return true;
}

static firth_block skip_trips(firth_code *c, firth_block block) {
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        bool skips = step->kind == FIRTH_STEP_FOR && moves_steadily(c, step->body, step->variable);
        step->body = skip_trips(c, step->body);
        step->other = skip_trips(c, step->other);
        if (!skips) {
            FIRTH_PUSH(c->arena, result, step);
            continue;
        }
        firth_block both = {0};
        firth_step *ends = firth_add_for(c, &both, "end", firth_index(c, 0), firth_index(c, 2));
        firth_node *is_last = firth_less(c, firth_index(c, 0), firth_value_of(c, ends->variable));
        firth_node *trip =
            firth_hold(c, &ends->body, step->variable->name,
                       firth_select(c->pool, is_last, firth_offset(c, step->end, -1), step->begin));
        firth_add_steps(c, &ends->body,
                        firth_substitute_block(c, step->body, step->variable, trip));
        firth_add_if(c, &result, firth_less(c, step->begin, step->end), both, (firth_block){0});
    }
    return result;
}

/* The shadow */

static firth_node *load_from_shadow(firth_rewriter *w, firth_node *node) {
    if (!is_element(node)) return node;
    return load(w->code, node->type, number_of(w->data, node->variable),
                firth_rewrite(w, firth_flat_index(w->code, node)));
}

static firth_block use_shadow(firth_rewriter *w, firth_block block) {
    firth_code *c = w->code;
    firth_block result = {0};
    FIRTH_EACH (each, block) {
        firth_node *target = (*each)->target;
        if (is_element(target)) {
            add_effect(c, &result, typed(c, "capture_store", target->type),
                       FIRTH_ARGUMENTS(number_of(w->data, target->variable),
                                       firth_rewrite(w, firth_flat_index(c, target)),
                                       firth_rewrite(w, (*each)->value)));
            continue;
        }
        firth_step *step = firth_rewrite_step(w, *each);
        step->body = use_shadow(w, step->body);
        step->other = use_shadow(w, step->other);
        FIRTH_PUSH(c->arena, result, step);
    }
    return result;
}

/* The start */

static firth_node *import_extent(firth_code *c, const firth_node *node) {
    if (node->op == FIRTH_DYNAMIC_CONSTANT)
        return load(c, node->type, firth_index(c, node->index), firth_index(c, 0));
    if (node->op == FIRTH_CONSTANT) return firth_constant(c->pool, node->type, node->constant);
    firth_node *inputs[3];
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = import_extent(c, node->inputs[i]);
    return firth_with_inputs(c, node, inputs);
}

static void state_extents(rehearser *r) {
    firth_code *c = r->code;
    FIRTH_EACH (slot, r->entry->slots)
        for (int axis = 0; axis < slot->rank; axis++)
            if (slot->extents[axis])
                add_effect(c, &r->start, "capture_declare",
                           FIRTH_ARGUMENTS(firth_index(c, slot_number(r, slot)),
                                           firth_index(c, axis),
                                           import_extent(c, slot->extents[axis])));
}

static void fetch_scalars(rehearser *r) {
    firth_code *c = r->code;
    int questions = 0;
    for (int i = 0; i < c->arguments.count; i++) {
        firth_variable *scalar = c->arguments.items[i];
        firth_node *value = load(c, scalar->type, firth_index(c, i), firth_index(c, 0));
        if (firth_c_is_question(scalar->parameter))
            value = firth_convert(c->pool, scalar->type,
                                  firth_intrinsic(c, "capture_answer", FIRTH_I64, 0,
                                                  FIRTH_ARGUMENTS(firth_index(c, questions++))));
        if (scalar->rank || !firth_is_among(r->needed, scalar)) continue;
        scalar->role = FIRTH_TEMPORARY;
        firth_add_assign(c, &r->start, firth_value_of(c, scalar), value);
    }
    FIRTH_EACH (output, c->outputs)
        (*output)->role = FIRTH_TEMPORARY;
    c->arguments = c->outputs = (firth_variables){0};
}

/* What cannot be rehearsed */

static bool is_read(firth_code *c, const firth_variable *variable) {
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (read, reads)
            if ((*read)->variable == variable) return true;
    }
    return false;
}

static firth_status check_needs(const rehearser *r, const char **kept, firth_error *error) {
    firth_code *c = r->code;
    if (r->outsider)
        return firth_fail(error, r->outsider->location, FIRTH_BAD_INPUT,
                          "`%s` cannot be captured: the elements that it touches depend on `%s`, "
                          "whose body is not known",
                          c->name, r->outsider->external->name);
    *kept = NULL;
    for (int i = r->entry->slots.count; i < c->arguments.count; i++) {
        const firth_variable *local = c->arguments.items[i];
        if (firth_c_is_question(local->parameter) || !is_read(c, local)) continue;
        *kept = local->name;
        if (firth_is_among(r->needed, local))
            return firth_fail(error, local->parameter->node->location, FIRTH_BAD_INPUT,
                              "`%s` cannot be captured: the elements that it touches depend on the "
                              "static `%s`; make that a global",
                              c->name, local->name);
    }
    return FIRTH_OK;
}

firth_status firth_rehearse(firth_code *c, const firth_c_captive *captive, const char **kept,
                            firth_error *error) {
    rehearser r = {c, &captive->entry, {.arena = c->arena}, {.arena = c->arena}, .outsider = NULL};
    FIRTH_EACH (slot, r.entry->slots)
        firth_put(&r.slots, c->arguments.items[slot_number(&r, slot)], slot);
    firth_block steps = {0};
    for (int known = -1; known < r.needed.count;) {
        known = r.needed.count;
        steps = slice(&r, c->body);
    }
    FIRTH_TRY(check_needs(&r, kept, error));

    firth_rewriter w = firth_new_rewriter(c);
    w.finish = load_from_shadow;
    w.data = &r;
    steps = use_shadow(&w, skip_trips(c, steps));
    state_extents(&r);
    fetch_scalars(&r);
    firth_add_steps(c, &r.start, steps);
    c->body = r.start;
    return FIRTH_OK;
}
