/* A plan for people to read. */
#include "emit/c.h"
#include "emit/printer.h"

static const char *place_of(firth_printer *p, firth_location location) {
    return location.node ? location.node : firth_format(p->code->arena, "line %d", location.line);
}

static void show_steps(firth_printer *p, firth_block block) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        bool has_calls = firth_has_step(step->body, FIRTH_STEP_CALL) ||
                         firth_has_step(step->other, FIRTH_STEP_CALL);
        const firth_step *first = step->body.count ? step->body.items[0] : NULL;
        p->temporaries = (firth_map){.arena = p->code->arena};
        if (step->callee) {
            firth_line(p, "run %s (%s)", step->callee->name,
                       place_of(p, step->location.node ? step->location : step->callee->location));
        } else if (step->kind == FIRTH_STEP_SWAP) {
            firth_line(p, "swap %s and %s", firth_name_of(p, step->target->variable),
                       firth_name_of(p, step->value->variable));
        } else if (first && first->kind == FIRTH_STEP_RETURN && !step->other.count) {
            firth_line(p, "decline if %s", firth_c_expression(p, step->value));
        } else if (first && first->style.threads) {
            firth_line(p, "launch %s on threads (line %d)",
                       first->body.items[first->body.count - 1]->callee->name,
                       first->location.line);
            continue;
        } else if (has_calls) {
            firth_line(p, "%s", step->kind == FIRTH_STEP_IF ? "branch" : "loop");
        }
        p->indent++;
        if (has_calls) show_steps(p, step->other);
        show_steps(p, step->callee ? step->callee->body
                      : has_calls  ? step->body
                                   : (firth_block){0});
        p->indent--;
    }
}

void firth_show_plan(firth_text *out, const firth_plan *plan, const char *prefix) {
    firth_printer printer = {out, plan->code, plan, prefix, .indent = 0}, *p = &printer;
    const firth_function *run = plan->functions.items[plan->functions.count - 1];
    firth_begin_function(p, run);
    firth_line(p, "%s:", prefix);
    p->indent++;
    FIRTH_EACH (buffer, plan->buffers)
        firth_line(p, "buffer %s: %s[%s] in slot %d%s", firth_name_of(p, buffer->array),
                   firth_type_name(buffer->array->type),
                   firth_c_expression(p, firth_element_count(p->code, buffer->array)), buffer->slot,
                   buffer->is_private ? ", for each thread" : "");
    show_steps(p, run->body);
}
