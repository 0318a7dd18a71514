#include "driver/built/declarations.h"

#include "driver/identifier.h"
#include "driver/prototype.h"

#include <inttypes.h>
#include <string.h>

typedef struct declarer {
    firth_text *out;
    firth_fortran_module *module;
    const firth_program *program;
    const char *name;
    firth_parameters all;
} declarer;

static const char *describe_port(const declarer *d, const firth_tensor_port *port) {
    firth_arena *arena = d->out->arena;
    firth_strings extents = {0};
    for (const firth_axis *a = port->axes; a < port->axes + port->rank; a++)
        FIRTH_PUSH(arena, extents,
                   a->extent >= 0 ? firth_format(arena, "%" PRId64, a->extent)
                   : a->size >= 0 ? d->program->sizes.items[a->size]
                                  : "computed from the sizes");
    return firth_comment_text(arena, firth_format(arena, "%s: %s (%s)", port->name,
                                                  firth_name_dtype(port->dtype),
                                                  firth_join(arena, extents)));
}

/* Only its last extent may be left open. The sizes are the dummies from `first_size` on. */
static firth_fortran_entity bind_tensor(const declarer *d, const firth_entry_parameter *p,
                                        int first_size) {
    firth_arena *arena = d->out->arena;
    firth_fortran_entity e = firth_fortran_array(
        arena, p->port->name, p->type, p->is_const ? FIRTH_TO_BE_READ : FIRTH_TO_BE_WRITTEN);
    firth_strings extents = {0};
    for (int axis = p->port->rank - 1; axis >= 0; axis--) {
        firth_axis a = p->port->axes[axis];
        if (axis && a.extent < 0 && a.size < 0) {
            e.remark = firth_format(arena, "In C's order, %s", describe_port(d, p->port));
            return e;
        }
        FIRTH_PUSH(arena, extents,
                   a.extent >= 0 ? firth_fortran_number(arena, a.extent)
                   : a.size >= 0 ? firth_format(arena, "@%d", first_size + a.size)
                                 : "*");
    }
    e.extents = extents;
    return e;
}

/* Declares a function in both languages. `first` spells the dummies that it has so far. */
static void declare(const declarer *d, firth_fortran_procedure *procedure, const char *type,
                    const char *first, firth_parameters parameters) {
    firth_print(d->out, "%s %s(%s);\n", type, procedure->name,
                firth_spell_parameters(d->out->arena, first, parameters, false));
    int first_size = procedure->dummies.count;
    for (int i = 0; i < parameters.count; i++)
        firth_add_dummy(d->module, procedure,
                        parameters.items[i].port
                            ? bind_tensor(d, &parameters.items[i], first_size)
                            : firth_fortran_value(d->program->sizes.items[i], FIRTH_I64));
}

static firth_fortran_procedure *begin(const declarer *d, const char *ending, firth_type result) {
    return firth_add_procedure(d->module, d->name, ending, result);
}

void firth_declare_entry(firth_text *out, firth_fortran_module *module,
                         const firth_options *options, const firth_program *program,
                         const char *name) {
    declarer d = {out, module, program, name, firth_list_parameters(out->arena, program)};
    int width = 9;
    FIRTH_EACH (p, d.all)
        if ((int)strlen(p->name) > width) width = (int)strlen(p->name);
    firth_declare_statuses(out, module, name, firth_statuses_of_model(out->arena, program));
    firth_print(out,
                "/* Returns one of the statuses above. Tensors are dense and row-major, and a "
                "result overlaps\n * nothing else.%s\n *\n",
                firth_is_for_gpu(options) ? " Each may be in the host's memory or in the device's."
                                          : "");
    for (int i = 0; i < d.all.count; i++) {
        const firth_entry_parameter *p = &d.all.items[i];
        firth_print(out, " *   %-*s %s\n", width, p->name,
                    p->port ? describe_port(&d, p->port)
                            : firth_comment_text(out->arena, program->sizes.items[i]));
    }
    firth_print(out, " */\n");
    declare(&d, begin(&d, "", FIRTH_I32), "int", NULL, d.all);
}

/* The context, which is firth_loan in the prelude */

static const struct {
    const char *declaration, *name, *fortran_type, *zero, *remark;
} fields[] = {
    {"void *workspace", "workspace", "type(c_ptr)", "c_null_ptr", "no other call is using it"},
    {"int64_t workspace_bytes", "workspace_bytes", "integer(c_int64_t)", "0",
     "at least what these threads need"},
    {"int threads", "threads", "integer(c_int)", "0", "the most to use"},
    {"const void *weights", "weights", "type(c_ptr)", "c_null_ptr",
     "a prepared block, for this call alone"},
    {"void *(*allocate)(void *data, size_t size, size_t alignment)", "allocate", "type(c_funptr)",
     "c_null_funptr", "for sizes that depend on data"},
    {"void (*release)(void *data, void *memory)", "release", "type(c_funptr)", "c_null_funptr",
     "given with that"},
    {"void *data", "data", "type(c_ptr)", "c_null_ptr", "for those two"},
    {"const volatile int *stop", "stop", "type(c_ptr)", "c_null_ptr",
     "once this is not 0, the call ends soon"},
};

/* Declares it, unless the model has. */
static const firth_fortran_record *context_of(const declarer *d, const char *model) {
    firth_arena *arena = d->out->arena;
    const firth_fortran_record *known = firth_get(&d->module->records_by_source, model);
    if (known) return known;
    firth_fortran_record *record = FIRTH_NEW(arena, firth_fortran_record);
    record->name = firth_format(arena, "%s_context", model);
    firth_print(
        d->out,
        "\n/* What the caller lends to a call. All but the workspace may be left as zeros. */\n"
        "typedef struct %s {\n",
        record->name);
    for (int i = 0; i < FIRTH_COUNT(fields); i++) {
        firth_print(d->out, "    %-47s /* %s */\n",
                    firth_format(arena, "%s;", fields[i].declaration), fields[i].remark);
        FIRTH_PUSH(arena, record->components,
                   (firth_fortran_entity){fields[i].name, fields[i].fortran_type,
                                          .initial = fields[i].zero});
    }
    firth_print(d->out, "    %-47s /* for later releases; all zeros */\n} %s;\n",
                "int64_t reserved[4];", record->name);
    firth_fortran_entity reserved = {"reserved", firth_fortran_type(FIRTH_I64), .initial = "0"};
    FIRTH_PUSH(arena, reserved.extents, "4");
    FIRTH_PUSH(arena, record->components, reserved);
    firth_put(&d->module->records_by_source, model, record);
    FIRTH_PUSH(arena, d->module->records, record);
    return record;
}

static void declare_borrowers(const declarer *d, const char *model) {
    firth_arena *arena = d->out->arena;
    firth_parameters sizes = firth_only_sizes(d->all, d->program);
    firth_print(d->out,
                "\n/* The bytes of workspace for these sizes, or -1. The answer never changes "
                "in a process. */\n");
    declare(d, begin(d, "_workspace", FIRTH_I64), "int64_t", NULL, sizes);

    firth_print(d->out, "\n/* As %s, in such a workspace, which no other call is using. */\n",
                d->name);
    firth_fortran_procedure *p = begin(d, "_with", FIRTH_I32);
    firth_add_dummy(d->module, p,
                    firth_fortran_array(arena, "workspace", FIRTH_I8, FIRTH_TO_BE_WRITTEN));
    declare(d, p, "int", "void *workspace", d->all);

    const firth_fortran_record *context = context_of(d, model);
    firth_print(d->out, "\n/* The same two for a context, and for its number of threads. */\n");
    p = begin(d, "_workspace_for", FIRTH_I64);
    firth_add_dummy(d->module, p, firth_fortran_value("threads", FIRTH_I32));
    declare(d, p, "int64_t", "int threads", sizes);
    p = begin(d, "_in", FIRTH_I32);
    firth_add_dummy(d->module, p,
                    (firth_fortran_entity){"context", .record = context, FIRTH_TO_BE_READ});
    declare(d, p, "int", firth_format(arena, "const %s *context", context->name), d->all);
}

void firth_declare_entries(firth_text *out, firth_fortran_module *module,
                           const firth_options *options, const firth_program *program,
                           const char *name, const char *model) {
    declarer d = {out, module, program, name, firth_list_parameters(out->arena, program)};
    firth_declare_entry(out, module, options, program, name);
    declare_borrowers(&d, model);

    firth_print(
        out, "\n/* The extent of a result's axis for these sizes, or -1. Both count from 0. */\n");
    firth_fortran_procedure *p = begin(&d, "_extent", FIRTH_I64);
    firth_add_dummy(module, p, firth_fortran_value("result", FIRTH_I32));
    firth_fortran_entity axis = firth_fortran_value("axis", FIRTH_I32);
    axis.remark = "As in C, 0 is the slowest axis";
    firth_add_dummy(module, p, axis);
    declare(&d, p, "int64_t", "int result, int axis", firth_only_sizes(d.all, program));
}
