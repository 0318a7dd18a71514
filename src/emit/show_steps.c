/* Steps for people to read: as text, and as a drawing. */
#include "emit/printer.h"
#include "emit/show.h"
#include "ir/show.h"
#include "maps/box.h"

#define TEXT(...) firth_format(p->code->arena, __VA_ARGS__)

static const char *shape_of(firth_printer *p, const firth_variable *array) {
    firth_text text = {.arena = p->code->arena};
    firth_print(&text, "%s[", firth_type_name(array->type));
    p->temporaries = (firth_map){.arena = p->code->arena};
    for (int axis = 0; axis < array->rank; axis++)
        firth_print(&text, "%s%s", axis ? ", " : "", firth_c_expression(p, array->extents[axis]));
    return TEXT("%s]", firth_string(&text));
}

static void show_loop(firth_printer *p, const firth_step *loop) {
    const firth_style *s = &loop->style;
    firth_print_shared(p, 2, FIRTH_ARGUMENTS(loop->begin, loop->end));
    firth_line(p, "%s %s in [%s, %s)%s%s%s:", s->is_independent ? "each" : "for",
               firth_name_of(p, loop->variable), firth_c_expression(p, loop->begin),
               firth_c_expression(p, loop->end), s->threads ? ", threaded" : "",
               s->vector ? ", in lanes" : "",
               s->copies > 1 ? TEXT(", %d at a time", s->copies) : "");
}

static void show_head(firth_printer *p, const firth_step *step) {
    const char *value =
        step->value && step->kind != FIRTH_STEP_FOR ? firth_c_alone(p, step->value) : "";
    switch (step->kind) {
    case FIRTH_STEP_ASSIGN:
        firth_line(p, "%s = %s", firth_c_expression(p, step->target), value);
        break;
    case FIRTH_STEP_IF: firth_line(p, "if %s:", value); break;
    case FIRTH_STEP_FOR: show_loop(p, step); break;
    case FIRTH_STEP_WHILE: firth_line(p, "while %s:", value); break;
    case FIRTH_STEP_DECLARE:
        firth_line(p, "%s: %s", firth_name_of(p, step->variable), shape_of(p, step->variable));
        break;
    case FIRTH_STEP_SWAP:
        firth_line(p, "swap %s, %s", firth_c_expression(p, step->target), value);
        break;
    case FIRTH_STEP_GROUP: firth_line(p, "kernel:"); break;
    case FIRTH_STEP_RETURN: firth_line(p, "fail with %s", value); break;
    default: firth_line(p, "%s", value); break;
    }
}

static void show_block(firth_printer *p, firth_block block, const char *node) {
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        bool is_nest = step->body.count > 0;
        if (is_nest && step->location.node && step->location.node != node)
            firth_line(p, "# %s", node = step->location.node);
        show_head(p, step);
        p->indent++;
        show_block(p, step->body, node);
        p->indent--;
        if (!step->other.count) continue;
        firth_line(p, "%s:", step->kind == FIRTH_STEP_IF ? "else" : "before each test");
        p->indent++;
        show_block(p, step->other, node);
        p->indent--;
    }
}

void firth_show_steps(firth_text *out, firth_code *c, firth_block steps) {
    firth_printer p = firth_start_printer(out, c, "", 0);
    show_block(&p, steps, NULL);
}

typedef struct drawing {
    firth_printer printer;
    firth_map writers; /* each array's latest, by number */
    int count;
} drawing;

static int draw_node(drawing *d, const char *label, const char *shape) {
    firth_print(d->printer.out, "    n%d [shape=%s, label=\"", ++d->count, shape);
    firth_print_dot_text(d->printer.out, label);
    firth_print(d->printer.out, "\"];\n");
    return d->count;
}

static void draw_nest(drawing *d, firth_step *step) {
    firth_printer *p = &d->printer;
    firth_block one = firth_single(p->code, step);
    firth_variables named = firth_named_in(p->code, one), changed = firth_changed_in(p->code, one);
    int number = draw_node(d, step->location.node ? step->location.node : "copy", "box");
    FIRTH_EACH (each, named) {
        const firth_variable *array = *each;
        if (!array->rank || array->role == FIRTH_DATA) continue;
        if (array->role == FIRTH_ARGUMENT && !firth_tally(&d->writers, array))
            firth_set_tally(&d->writers, array, draw_node(d, firth_name_of(p, array), "ellipse"));
        if (firth_tally(&d->writers, array))
            firth_print(p->out, "    n%d -> n%d [label=\"%s\"];\n", firth_tally(&d->writers, array),
                        number, shape_of(p, array));
        if (!firth_is_among(changed, array)) continue;
        firth_set_tally(&d->writers, array, number);
        if (array->role == FIRTH_OUTPUT)
            firth_print(p->out, "    n%d -> n%d;\n", number,
                        draw_node(d, firth_name_of(p, array), "ellipse"));
    }
}

static void draw_block(drawing *d, firth_block block) {
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        if (!firth_has_loop(firth_single(d->printer.code, step))) continue;
        if (!firth_is_plan_control(step)) {
            draw_nest(d, step);
            continue;
        }
        firth_print(d->printer.out, "    subgraph cluster%d {\n    label=\"%s\";\n", ++d->count,
                    step->kind == FIRTH_STEP_IF ? "branch" : "loop");
        draw_block(d, step->other);
        draw_block(d, step->body);
        firth_print(d->printer.out, "    }\n");
    }
}

void firth_draw_steps(firth_text *out, firth_code *c, firth_block steps) {
    drawing d = {firth_start_printer(out, c, "", 0), {.arena = c->arena}, 0};
    firth_print(out, "digraph program {\n");
    draw_block(&d, steps);
    firth_print(out, "}\n");
}
