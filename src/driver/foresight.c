#include "driver/foresight.h"

#include "emit/printer.h"
#include "ir/expression.h"

typedef struct seer {
    firth_printer printer;
    firth_map is_defined; /* a set of variables */
} seer;

static void define(seer *s, const firth_variable *scalar, const char *value) {
    firth_printer *p = &s->printer;
    firth_line(p, "__attribute__((unused)) const %s %s = %s;",
               firth_c_type(p->code->arena, scalar->type, 0), firth_name_of(p, scalar), value);
    firth_put(&s->is_defined, scalar, scalar);
}

/* NULL if it needs more than what is defined. No check guards its divisions here. */
static const char *express(seer *s, firth_node *value) {
    firth_printer *p = &s->printer;
    firth_nodes loads = firth_loads(p->code, value);
    FIRTH_EACH (load, loads)
        if (!firth_get(&s->is_defined, (*load)->variable)) return NULL;
    value = firth_without_traps(p->code, value);
    firth_print_shared(p, 1, &value);
    return firth_c_expression(p, value);
}

/* Gives the number of axes that the ports leave open. */
static int print_extents(seer *s, const firth_program *program, const char *extents) {
    int count = 0;
    for (int i = 0; i < program->results.count; i++)
        for (int axis = 0; axis < program->results.items[i].rank; axis++) {
            const firth_axis *a = &program->results.items[i].axes[axis];
            const char *extent = express(s, program->code->outputs.items[i]->extents[axis]);
            firth_line(&s->printer, "%s[%d][%d] = %s;", extents, i, axis, extent ? extent : "-1");
            count += a->extent < 0 && a->size < 0;
        }
    return count;
}

const char *firth_print_foresight(const firth_program *program) {
    firth_code *c = program->code;
    firth_text out = {.arena = c->arena};
    seer s = {{&out, c, firth_start_plan(c), "firth_model", .indent = 1}, {.arena = c->arena}};
    firth_begin_function(&s.printer, FIRTH_NEW(c->arena, firth_function));
    const char *sizes = firth_fresh_name(&s.printer, "sizes"),
               *extents = firth_fresh_name(&s.printer, "extents");
    firth_print(&out,
                "__attribute__((visibility(\"default\")))\n"
                "void firth_foresee_model(const long long *%s, long long (*%s)[%d]) {\n",
                sizes, extents, FIRTH_MAX_RANK);
    for (int i = 0; i < program->sizes.count; i++)
        define(&s, c->arguments.items[i], firth_format(c->arena, "%s[%d]", sizes, i));
    FIRTH_EACH (step, program->sizing) {
        const char *value = express(&s, (*step)->value);
        if (value) define(&s, (*step)->target->variable, value);
    }
    if (!print_extents(&s, program, extents)) return "";
    firth_print(&out, "}\n");
    return firth_string(&out);
}
