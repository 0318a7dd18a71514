#include "driver/built/c_ports.h"

#include "driver/formula.h"
#include "driver/identifier.h"
#include "driver/model.h"
#include "driver/prototype.h"
#include "front/c/syntax.h"
#include "ir/expression.h"

#include <ctype.h>
#include <string.h>

/* Ports */

static bool is_taken(const firth_c_signature *s, const char *name) {
    FIRTH_EACH (parameter, s->function->parameters)
        if (strcmp((*parameter)->name, name) == 0) return true;
    FIRTH_EACH (slot, s->subject->entry.slots)
        if (strcspn(slot->name, ".") == strlen(name) &&
            strncmp(slot->name, name, strlen(name)) == 0)
            return true;
    FIRTH_EACH (port, s->ports)
        if (port->name && strcmp(port->name, name) == 0) return true;
    return false;
}

static const char *identifier_for(firth_arena *arena, const firth_c_signature *s,
                                  const char *text) {
    firth_text name = {.arena = arena};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        firth_print(&name, "%c", isalnum(*c) ? *c : '_');
    while (is_taken(s, firth_string(&name)))
        firth_print(&name, "_");
    return firth_string(&name);
}

/* The function's own input that a port is, or stands for at any remove. */
static int input_behind(const firth_c_subject *subject, const firth_tensor_port *port) {
    const firth_program *program = subject->program;
    while (port && port->role != FIRTH_PRIMAL) {
        const firth_tensor_port *input = firth_find_tensor_port(program->inputs, port->of);
        const firth_tensor_port *owner =
            input ? input : firth_find_tensor_port(program->results, port->of);
        port = owner == port ? NULL : owner;
    }
    for (int i = 0; i < subject->inputs.count; i++)
        if (port == &program->inputs.items[i]) return i;
    return -1;
}

static firth_c_port port_for(firth_arena *arena, const firth_c_signature *s,
                             const firth_tensor_port *port, const firth_variable *array) {
    const firth_c_subject *subject = s->subject;
    firth_c_port made = {port, array, .is_written = port->is_written || array->role == FIRTH_OUTPUT,
                         .absence = -1};
    int input = input_behind(subject, port),
        slot = input < 0 ? -1 : subject->inputs.items[input].slot;
    for (int i = 0; i < subject->sizes.count; i++)
        if (subject->sizes.items[i].is_null && subject->sizes.items[i].slot == slot)
            made.absence = i;
    if (port->role == FIRTH_PRIMAL) {
        if (slot >= 0) made.slot = &subject->entry.slots.items[slot];
        return made;
    }
    made.name = identifier_for(arena, s, port->name);
    made.is_by_value = !port->rank && !made.is_written &&
                       (input < 0 || !subject->program->inputs.items[input].is_written);
    return made;
}

firth_c_signature firth_sign_derivative(firth_arena *arena, const firth_c_function *function,
                                        const firth_c_subject *subject, const char *suffix) {
    const firth_program *program = subject->program;
    const firth_code *c = program->code;
    firth_c_signature s = {firth_format(arena, "%s%s", function->name, suffix), subject,
                           .function = function->definition};
    for (int i = 0; i < program->inputs.count; i++)
        FIRTH_PUSH(arena, s.ports,
                   port_for(arena, &s, &program->inputs.items[i],
                            c->arguments.items[program->sizes.count + i]));
    for (int i = 0; i < program->results.count; i++)
        FIRTH_PUSH(arena, s.ports,
                   port_for(arena, &s, &program->results.items[i], c->outputs.items[i]));
    for (int order = 1; order <= 2; order++)
        FIRTH_EACH (port, s.ports)
            if (firth_order_of(port->port) == order) FIRTH_PUSH(arena, s.added, port);
    return s;
}

const char *firth_spell_signature(firth_arena *arena, const firth_c_signature *s) {
    firth_strings parameters = {0};
    FIRTH_EACH (own, s->function->parameters)
        FIRTH_PUSH(arena, parameters, (*own)->declaration);
    FIRTH_EACH (each, s->added) {
        const firth_c_port *p = *each;
        FIRTH_PUSH(arena, parameters,
                   firth_format(arena, "%s%s %s%s", p->is_written || p->is_by_value ? "" : "const ",
                                firth_spell_type(p->array->type, false), p->is_by_value ? "" : "*",
                                p->name));
    }
    return firth_format(arena, "%s %s(%s)", s->function->result_text, s->name,
                        firth_join(arena, parameters));
}

/* The header */

static const char *spell_shape(firth_code *c, const firth_variable *array) {
    firth_text shape = {.arena = c->arena};
    for (int axis = 0; axis < array->rank; axis++)
        firth_print(&shape, "[%s]",
                    firth_is_constant(array->extents[axis], FIRTH_UNKNOWN_EXTENT)
                        ? ""
                        : firth_spell_formula(c, array->extents[axis]));
    return firth_string(&shape);
}

static const char *spell_use(const firth_c_port *p) {
    if (p->port->role == FIRTH_DERIVATIVE) return "a derivative, which is overwritten";
    if (p->port->role == FIRTH_SEED)
        return p->is_written ? "a seed, which the derivative replaces" : "a seed";
    return p->is_written ? "written" : "read";
}

static void print_port(firth_text *out, firth_code *c, const firth_c_port *p) {
    const char *text = firth_format(out->arena, "%s%s", p->name ? p->name : p->slot->name,
                                    p->port->rank ? spell_shape(c, p->array) : "");
    firth_print(out, " *   %-24s %s\n", firth_comment_text(out->arena, text), spell_use(p));
}

static void print_parts(firth_text *out, const firth_onnx_weight *weight) {
    firth_print(out, " *\n * The offsets in %s:\n *\n",
                firth_comment_text(out->arena, weight->port.name));
    firth_strings lines = firth_describe_parts(out->arena, weight);
    FIRTH_EACH (line, lines)
        firth_print(out, " * %s\n", firth_comment_text(out->arena, *line));
}

static firth_status print_weights(firth_text *out, const firth_c_job *job, firth_error *error) {
    FIRTH_EACH (file, job->models) {
        const firth_onnx_model *model;
        firth_onnx_weights weights = {0};
        if (!firth_find_call(job, file)) continue;
        FIRTH_TRY(firth_read_model(job->arena, file, &model, error));
        FIRTH_TRY(firth_find_weights(job, file, model, &weights, error));
        FIRTH_EACH (weight, weights)
            if (weight->is_flat) print_parts(out, weight);
    }
    return FIRTH_OK;
}

firth_status firth_declare_derivative(firth_text *out, const firth_c_job *job,
                                      const firth_c_signature *s, firth_error *error) {
    firth_code *c = s->subject->program->code;
    firth_print(
        out,
        "/* Does what %s does, returns what it returns, and gives derivatives. Arrays must\n"
        " * have these lengths, and one that is written must overlap no other:\n *\n",
        s->function->name);
    FIRTH_EACH (port, s->ports)
        if (port->slot && port->port->rank && !firth_is_constant(port->array->extents[0], 0))
            print_port(out, c, port);
    FIRTH_EACH (port, s->added)
        print_port(out, c, *port);
    FIRTH_TRY(print_weights(out, job, error));
    firth_print(out,
                " *\n * After a failure, derivatives and a floating result are NaN. */\n%s;\n\n"
                "/* How the calling thread's last call of %s ended. */\n"
                "int %s_status(void);\n",
                firth_spell_signature(out->arena, s), s->name, s->name);
    return FIRTH_OK;
}
