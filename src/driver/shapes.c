#include "driver/shapes.h"

static void define(firth_shape_printer *s, const firth_variable *scalar, const char *value) {
    firth_printer *p = &s->printer;
    if (!value) return;
    firth_line(p, "__attribute__((unused)) const %s %s = %s;",
               firth_c_type(p->code->arena, scalar->type, 0), firth_name_of(p, scalar), value);
    firth_put(&s->is_defined, scalar, scalar);
}

const char *firth_express_shape(firth_shape_printer *s, firth_node *value) {
    firth_printer *p = &s->printer;
    firth_nodes loads = firth_loads(p->code, value);
    FIRTH_EACH (load, loads)
        if (!firth_get(&s->is_defined, (*load)->variable)) return NULL;
    return firth_c_alone(p, firth_without_traps(p->code, value));
}

firth_shape_printer firth_begin_shapes(firth_text *out, const firth_program *program) {
    static const char *const parameters[] = {"sizes", "result", "axis", "bytes", "extents"};
    firth_code *c = program->code;
    firth_shape_printer s = {firth_start_printer(out, c, "", 1), {.arena = c->arena}};
    for (int i = 0; i < FIRTH_COUNT(parameters); i++)
        firth_fresh_name(&s.printer, parameters[i]);
    firth_line(&s.printer, "(void)sizes;");
    for (int i = 0; i < program->sizes.count; i++)
        define(&s, c->arguments.items[i], firth_format(c->arena, "sizes[%d]", i));
    FIRTH_EACH (step, program->sizing)
        define(&s, (*step)->target->variable, firth_express_shape(&s, (*step)->value));
    return s;
}

const char *firth_mark_of_ports(const firth_program *program) {
    enum { MOST_OPTIMISED_PORTS = 64 };
    return program->inputs.count + program->results.count > MOST_OPTIMISED_PORTS ? "FIRTH_GLUE "
                                                                                 : "";
}

void firth_print_extents(firth_text *out, const firth_program *program, const char *prefix) {
    firth_print(out,
                "%sstatic long long %s_extent(int result, int axis, const long long *sizes) {\n",
                firth_mark_of_ports(program), prefix);
    firth_shape_printer s = firth_begin_shapes(out, program);
    for (int i = 0; i < program->results.count; i++)
        for (int j = 0; j < program->results.items[i].rank; j++) {
            const char *extent =
                firth_express_shape(&s, program->code->outputs.items[i]->extents[j]);
            if (extent)
                firth_line(&s.printer, "if (result == %d && axis == %d) return %s;", i, j, extent);
        }
    firth_print(out, "    return (void)result, (void)axis, -1;\n}\n\n");
}

void firth_print_measures(firth_text *out, const firth_program *program, const char *prefix) {
    firth_print(out, "%sstatic void %s_measure(const long long *sizes, long long *bytes) {\n",
                firth_mark_of_ports(program), prefix);
    firth_shape_printer s = firth_begin_shapes(out, program);
    firth_code *c = program->code;
    int inputs = program->inputs.count;
    for (int i = 0; i < inputs + program->results.count; i++) {
        const firth_variable *array = i < inputs ? c->arguments.items[program->sizes.count + i]
                                                 : c->outputs.items[i - inputs];
        firth_node *bytes =
            firth_scale(c, firth_element_count(c, array), firth_type_size(array->type));
        const char *text =
            firth_express_shape(&s, firth_select(c->pool, firth_has_sane_size(c, array, false),
                                                 bytes, firth_index(c, 1)));
        firth_line(&s.printer, "bytes[%d] = %s;", i, text ? text : "1");
    }
    firth_print(out, "}\n\n");
}

/* The faults of a branch on the sizes count too, once its test is known. */
static void print_faults(firth_shape_printer *s, firth_block block) {
    firth_printer *p = &s->printer;
    FIRTH_EACH (each, block) {
        const firth_step *step = *each;
        if (step->kind == FIRTH_STEP_RETURN) {
            const char *status = firth_express_shape(s, step->value);
            if (status) firth_line(p, "return %s;", status);
        }
        if (step->kind != FIRTH_STEP_IF ||
            !firth_has_step(firth_single(p->code, *each), FIRTH_STEP_RETURN))
            continue;
        const char *test = firth_express_shape(s, step->value);
        if (!test) continue;
        firth_line(p, "if (%s) {", test);
        p->indent++;
        print_faults(s, step->body);
        if (step->other.count) firth_print(p->out, "%*s} else {\n", 4 * (p->indent - 1), "");
        print_faults(s, step->other);
        p->indent--;
        firth_line(p, "}");
    }
}

void firth_print_refusal(firth_text *out, const firth_program *program, const char *prefix) {
    firth_print(out, "static int %s_refusal(const long long *sizes) {\n", prefix);
    firth_shape_printer s = firth_begin_shapes(out, program);
    print_faults(&s, program->code->body);
    firth_print(out, "    return 0;\n}\n\n");
}
