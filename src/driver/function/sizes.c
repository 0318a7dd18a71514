#include "driver/function/sizes.h"

#include "driver/formula.h"
#include "ir/polynomial.h"

enum { MOST_ELEMENTS = 16 };

firth_variable *firth_add_c_size(firth_c_subject *subject, const char *name,
                                 firth_size_source source) {
    firth_code *c = subject->program->code;
    source.variable = firth_new_variable(c, name, FIRTH_ARGUMENT, FIRTH_I64);
    source.variable->typical = firth_typical(firth_value_of(c, source.variable));
    FIRTH_PUSH(c->arena, subject->program->sizes, name);
    FIRTH_PUSH(c->arena, subject->sizes, source);
    return source.variable;
}

firth_variable *firth_size_in_array(firth_c_subject *subject, int slot, firth_node *position) {
    firth_code *c = subject->program->code;
    const firth_c_slot *own = &subject->entry.slots.items[slot];
    const firth_variable *array = c->arguments.items[slot];
    FIRTH_EACH (size, subject->sizes)
        if (size->slot == slot && size->position == position) return size->variable;
    if (own->rank != 1 || own->stride || !firth_is_integer(own->type) || array->ring ||
        firth_assigns(c->body, array))
        return NULL;
    const char *name =
        firth_format(c->arena, "%s[%s]", own->name, firth_spell_formula(c, position));
    firth_variable *size =
        firth_add_c_size(subject, name, (firth_size_source){.slot = slot, .position = position});
    size->is_modest = firth_type_size(own->type) < 8;
    return size;
}

/* What is read under a condition may not be there. */
static void replace_reads(firth_c_subject *subject, firth_block block, firth_rewriter *r) {
    firth_code *c = r->code;
    FIRTH_EACH (step, block) {
        firth_nodes reads = firth_step_reads(c, *step);
        FIRTH_EACH (each, reads) {
            firth_node *read = *each, *position = read->input_count == 1 ? read->inputs[0] : NULL;
            if (read->op != FIRTH_LOAD || !position || position->op != FIRTH_CONSTANT ||
                (uint64_t)position->constant.integer >= MOST_ELEMENTS)
                continue;
            for (int slot = 0; slot < subject->entry.slots.count; slot++) {
                firth_variable *size = c->arguments.items[slot] == read->variable
                                           ? firth_size_in_array(subject, slot, position)
                                           : NULL;
                if (size) firth_replace_by_size(r, read, size);
            }
        }
        if ((*step)->kind == FIRTH_STEP_FOR) replace_reads(subject, (*step)->body, r);
        if ((*step)->kind == FIRTH_STEP_WHILE) replace_reads(subject, (*step)->other, r);
    }
}

/* Drops each integer that is set once, to what is now known on entry. */
static firth_block drop_copies(firth_rewriter *r, firth_block block, const firth_map *assignments) {
    firth_code *c = r->code;
    firth_block kept = {0};
    FIRTH_EACH (each, block) {
        firth_step *step = firth_copy_step(c, *each);
        firth_node *value = step->kind == FIRTH_STEP_ASSIGN ? firth_rewrite(r, step->value) : NULL;
        if (value && value->op != FIRTH_CONSTANT && !step->target->input_count &&
            firth_is_integer(value->type) && step->target->variable->role == FIRTH_TEMPORARY &&
            firth_tally(assignments, step->target->variable) == 1 &&
            firth_is_known_at_entry(c, value) && firth_without_traps(c, value) == value) {
            firth_replace(r, step->target->variable, value);
            continue;
        }
        step->other = drop_copies(r, step->other, assignments);
        step->body = drop_copies(r, step->body, assignments);
        FIRTH_PUSH(c->arena, kept, step);
    }
    return kept;
}

void firth_take_sizes_from_arrays(firth_c_subject *subject) {
    firth_code *c = subject->program->code;
    firth_rewriter r = firth_new_size_rewriter(c);
    replace_reads(subject, c->body, &r);
    if (!r.done.count) return;
    firth_map assignments = {.arena = c->arena};
    firth_block all = firth_all_steps(c, c->body);
    FIRTH_EACH (step, all)
        if ((*step)->target) firth_add_tally(&assignments, (*step)->target->variable, 1);
    c->body = drop_copies(&r, c->body, &assignments);
    firth_rewrite_code(&r);
}

/* A 64-bit unsigned size goes there and back. */
static firth_node *drop_round_trip(firth_rewriter *r, firth_node *node) {
    bool widens = node->op == FIRTH_CONVERT && node->type == FIRTH_I64 &&
                  node->inputs[0]->op == FIRTH_CONVERT && node->inputs[0]->type == FIRTH_U64;
    return widens ? firth_widen(r->code, node, NULL) : node;
}

firth_rewriter firth_new_size_rewriter(firth_code *c) {
    firth_rewriter r = firth_new_rewriter(c);
    r.finish = drop_round_trip;
    return r;
}

void firth_replace_by_size(firth_rewriter *r, firth_node *integer, firth_variable *size) {
    firth_code *c = r->code;
    bool keeps_value = firth_is_integer(integer->type) && integer->type != FIRTH_U64;
    size->is_modest = firth_type_size(integer->type) < 8;
    firth_put(&r->done, integer,
              (keeps_value ? firth_narrow : firth_convert)(c->pool, integer->type,
                                                           firth_value_of(c, size)));
}
