#include "driver/prototype.h"

#include "driver/identifier.h"
#include "emit/printer.h"
#include "front/c/syntax.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* A definition may stand before the user's source, so it includes no header. */
static const struct {
    const char *declared, *defined;
} spellings[FIRTH_TYPE_COUNT] = {
    [FIRTH_BOOL] = {"bool", "_Bool"},
    [FIRTH_I8] = {"int8_t", "__INT8_TYPE__"},
    [FIRTH_I16] = {"int16_t", "__INT16_TYPE__"},
    [FIRTH_I32] = {"int32_t", "__INT32_TYPE__"},
    [FIRTH_I64] = {"int64_t", "__INT64_TYPE__"},
    [FIRTH_U8] = {"uint8_t", "__UINT8_TYPE__"},
    [FIRTH_U16] = {"uint16_t", "__UINT16_TYPE__"},
    [FIRTH_U32] = {"uint32_t", "__UINT32_TYPE__"},
    [FIRTH_U64] = {"uint64_t", "__UINT64_TYPE__"},
    [FIRTH_F32] = {"float", "float"},
    [FIRTH_F64] = {"double", "double"},
};

const char *firth_spell_type(firth_type type, bool is_definition) {
    return is_definition ? spellings[type].defined : spellings[type].declared;
}

typedef struct parameter {
    firth_type type;
    const char *name, *before, *after; /* the last two stand around the type */
    const firth_tensor_port *port;     /* NULL for a size */
} parameter;

typedef FIRTH_LIST(parameter) parameters;

int firth_order_of(const firth_tensor_port *port) {
    return port->role == FIRTH_PRIMAL ? 0 : strncmp(port->name, "t_", 2) == 0 ? 2 : 1;
}

static void add_ports(firth_arena *arena, parameters *all, const firth_program *program,
                      bool are_inputs, int order) {
    firth_tensor_ports ports = are_inputs ? program->inputs : program->results;
    const char *stem = are_inputs ? (order ? "seed" : "input") : (order ? "derivative" : "result");
    int number = 0;
    FIRTH_EACH (port, ports) {
        if (firth_order_of(port) == order)
            FIRTH_PUSH(arena, *all,
                       (parameter){firth_stored_type(port->dtype),
                                   firth_format(arena, "%s%d", stem, number),
                                   are_inputs && !port->is_written ? "const " : "", " *", port});
        number += (port->role == FIRTH_PRIMAL) == !order;
    }
}

static parameters list_parameters(firth_arena *arena, const firth_program *program) {
    parameters all = {0};
    for (int i = 0; i < program->sizes.count; i++)
        FIRTH_PUSH(arena, all,
                   (parameter){FIRTH_I64, firth_format(arena, "size%d", i), "", " ", NULL});
    for (int order = 0; order <= 2; order++) {
        add_ports(arena, &all, program, true, order);
        add_ports(arena, &all, program, false, order);
    }
    return all;
}

static const char *name_of(parameters all, const firth_tensor_port *port) {
    const parameter *p = all.items;
    while (p->port != port)
        p++;
    return p->name;
}

/* "int64_t size0, const float *input0", after `first` if that is not NULL. */
static const char *spell(firth_arena *arena, const char *first, parameters all, int count,
                         bool is_definition) {
    firth_strings words = {0};
    if (first) FIRTH_PUSH(arena, words, first);
    for (int i = 0; i < count; i++) {
        const parameter *p = &all.items[i];
        const char *type = firth_spell_type(p->type, is_definition);
        FIRTH_PUSH(arena, words,
                   firth_format(arena, "%s%s%s%s", p->before, type, p->after, p->name));
    }
    return words.count ? firth_join(arena, words) : "void";
}

/* "size0, size1" */
static const char *list_names(firth_arena *arena, parameters all, int first, int count) {
    firth_strings names = {0};
    for (int i = first; i < first + count; i++)
        FIRTH_PUSH(arena, names, all.items[i].name);
    return firth_join(arena, names);
}

const char *firth_spell_parameters(firth_arena *arena, const firth_program *program) {
    parameters all = list_parameters(arena, program);
    return spell(arena, NULL, all, all.count, true);
}

const char *firth_list_arguments(firth_arena *arena, const firth_program *program) {
    parameters all = list_parameters(arena, program);
    return list_names(arena, all, 0, all.count);
}

/* C has no empty initialiser. */
static const char *initialiser(firth_arena *arena, parameters all, firth_tensor_ports ports) {
    firth_strings names = {0};
    FIRTH_EACH (port, ports)
        FIRTH_PUSH(arena, names, name_of(all, port));
    return names.count ? firth_join(arena, names) : "0";
}

/* Definitions */

static void print_scalar(firth_printer *p, const firth_variable *scalar, const char *value) {
    firth_line(p, "__attribute__((unused)) const %s %s = %s;",
               firth_c_type(p->code->arena, scalar->type, 0), firth_name_of(p, scalar), value);
}

/* The checks that guard its divisions are not made here. */
static const char *safe_expression(firth_printer *p, firth_node *value) {
    value = firth_without_traps(p->code, value);
    firth_print_shared(p, 1, &value);
    return firth_c_expression(p, value);
}

void firth_print_extents(firth_text *out, const firth_program *program, const char *prefix) {
    firth_code *c = program->code;
    firth_printer p = {out, c, firth_start_plan(c), prefix, .indent = 1};
    firth_begin_function(&p, FIRTH_NEW(c->arena, firth_function));
    const char *result = firth_fresh_name(&p, "result"), *axis = firth_fresh_name(&p, "axis");
    const char *sizes = firth_fresh_name(&p, "sizes");
    firth_print(out, "static long long %s_extent(int %s, int %s, const long long *%s) {\n", prefix,
                result, axis, sizes);
    firth_line(&p, "(void)%s, (void)%s, (void)%s;", result, axis, sizes);
    for (int i = 0; i < program->sizes.count; i++)
        print_scalar(&p, c->arguments.items[i], firth_format(c->arena, "%s[%d]", sizes, i));
    FIRTH_EACH (step, program->sizing)
        print_scalar(&p, (*step)->target->variable, safe_expression(&p, (*step)->value));
    for (int i = 0; i < program->results.count; i++)
        for (int j = 0; j < program->results.items[i].rank; j++) {
            const char *extent = safe_expression(&p, c->outputs.items[i]->extents[j]);
            firth_line(&p, "if (%s == %d && %s == %d) return %s;", result, i, axis, j, extent);
        }
    firth_print(out, "    return -1;\n}\n\n");
    firth_print(out, "static const firth_host *const %s_host = &firth_libc_host;\n\n", prefix);
}

typedef struct definitions {
    firth_text *out;
    const firth_program *program;
    const char *name, *prefix;
    int threads;
    parameters all;
    const char *linkage;
} definitions;

static void print_sizes(const definitions *d) {
    int count = d->program->sizes.count;
    firth_print(d->out, "    const long long sizes[] = {%s};\n",
                count ? list_names(d->out->arena, d->all, 0, count) : "0");
    for (int i = 0; i < count; i++)
        firth_print(d->out, "    if (size%d < 0) return %d;\n", i, FIRTH_BAD_ARGUMENT);
}

static void print_workspace(const definitions *d) {
    firth_print(d->out, "%s__INT64_TYPE__ %s_workspace(%s) {\n", d->linkage, d->name,
                spell(d->out->arena, NULL, d->all, d->program->sizes.count, true));
    print_sizes(d);
    firth_print(d->out,
                "    long long bytes = %s_workspace(%d, sizes);\n"
                "    return bytes < 0 ? -1 : bytes + 64; /* with room to align it */\n"
                "}\n\n",
                d->prefix, d->threads);
}

static void print_extent(const definitions *d) {
    firth_print(
        d->out, "%s__INT64_TYPE__ %s_extent(%s) {\n", d->linkage, d->name,
        spell(d->out->arena, "int result, int axis", d->all, d->program->sizes.count, true));
    print_sizes(d);
    firth_print(d->out,
                "    long long extent = %s_extent(result, axis, sizes);\n"
                "    return extent < 0 ? -1 : extent;\n"
                "}\n\n",
                d->prefix);
}

static void print_with(const definitions *d) {
    firth_arena *arena = d->out->arena;
    int results = d->program->results.count;
    firth_print(d->out, "%sint %s_with(%s) {\n", d->linkage, d->name,
                spell(arena, "void *workspace", d->all, d->all.count, true));
    print_sizes(d);
    firth_print(d->out,
                "    if (!workspace) return %d;\n"
                "    const void *const inputs[] = {%s};\n"
                "    void *results[] = {%s};\n"
                "    long long extents[%d][8];\n"
                "    char *aligned = (char *)workspace + (-(__UINTPTR_TYPE__)workspace & 63);\n"
                "    int status = %s_run(%s_host, %s_weights, aligned, %d, sizes, inputs, results, "
                "extents);\n",
                FIRTH_BAD_ARGUMENT, initialiser(arena, d->all, d->program->inputs),
                initialiser(arena, d->all, d->program->results), results ? results : 1, d->prefix,
                d->prefix, d->prefix, d->threads);
    for (int i = 0; i < results; i++)
        firth_print(d->out, "    if (!%s) __builtin_free(results[%d]);\n",
                    name_of(d->all, &d->program->results.items[i]), i);
    firth_print(d->out, "    return status;\n}\n\n");
}

static void print_plain(const definitions *d) {
    firth_arena *arena = d->out->arena;
    firth_print(d->out, "%sint %s(%s) {\n", d->linkage, d->name,
                spell(arena, NULL, d->all, d->all.count, true));
    for (int i = 0; i < d->program->sizes.count; i++)
        firth_print(d->out, "    if (size%d < 0) return %d;\n", i, FIRTH_BAD_ARGUMENT);
    firth_print(d->out,
                "    long long bytes = %s_workspace(%s);\n"
                "    void *workspace = bytes < 0 ? 0 : __builtin_malloc((__SIZE_TYPE__)bytes);\n"
                "    if (!workspace) return %d;\n"
                "    int status = %s_with(workspace%s%s);\n"
                "    __builtin_free(workspace);\n"
                "    return status;\n"
                "}\n",
                d->name, list_names(arena, d->all, 0, d->program->sizes.count), FIRTH_OUT_OF_MEMORY,
                d->name, d->all.count ? ", " : "", list_names(arena, d->all, 0, d->all.count));
}

void firth_print_functions(firth_text *out, const firth_program *program, const char *name,
                           const char *prefix, int threads, bool is_static) {
    definitions d = {out,
                     program,
                     name,
                     prefix,
                     threads,
                     list_parameters(out->arena, program),
                     is_static ? "__attribute__((unused)) static " : ""};
    print_workspace(&d);
    print_extent(&d);
    print_with(&d);
    print_plain(&d);
}

/* Declarations */

static const char *describe_port(firth_arena *arena, const firth_program *program,
                                 const firth_tensor_port *port) {
    firth_strings extents = {0};
    for (const firth_axis *a = port->axes; a < port->axes + port->rank; a++)
        FIRTH_PUSH(arena, extents,
                   a->extent >= 0 ? firth_format(arena, "%" PRId64, a->extent)
                   : a->size >= 0 ? program->sizes.items[a->size]
                                  : "computed from the sizes");
    return firth_format(arena, "%s: %s (%s)", port->name, firth_name_dtype(port->dtype),
                        firth_join(arena, extents));
}

void firth_print_statuses(firth_text *out, const firth_program *program, const char *name) {
    char *upper = firth_duplicate(out->arena, name, strlen(name) + 1, 1);
    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    firth_print(out, "enum {\n    %s_BAD_ARGUMENT = %d, /* a negative size, or no workspace */\n",
                upper, FIRTH_BAD_ARGUMENT);
    firth_print(out, "    %s_OK = %d,\n", upper, FIRTH_RAN);
    firth_print(out, "    %s_OUT_OF_MEMORY = %d,\n", upper, FIRTH_OUT_OF_MEMORY);
    firth_print(out, "    %s_WRONG_PROCESSOR = %d,\n", upper, FIRTH_WRONG_PROCESSOR);
    for (int i = 0; i < program->faults.count; i++) {
        const firth_fault *fault = &program->faults.items[i];
        const char *node = fault->location.node;
        const char *text = firth_format(
            out->arena, "%s%s%s%s", node ? node : "", node ? ": " : "", fault->text,
            fault->is_assumption ? "; or these sizes need a build of their own, with --size" : "");
        firth_print(out, "    %s_FAULT_%d = %d, /* %s */\n", upper, FIRTH_FIRST_FAULT + i,
                    FIRTH_FIRST_FAULT + i, firth_comment_text(out->arena, text));
    }
    firth_print(out, "};\n\n");
}

void firth_declare_entry(firth_text *out, const firth_program *program, const char *name) {
    firth_arena *arena = out->arena;
    parameters all = list_parameters(arena, program);
    int width = 9;
    FIRTH_EACH (p, all)
        if ((int)strlen(p->name) > width) width = (int)strlen(p->name);
    firth_print_statuses(out, program, name);
    firth_print(out, "/* Returns one of the statuses above. Tensors are dense and row-major, and a "
                     "result overlaps\n"
                     " * nothing else. Any number of threads may call it at once.\n *\n");
    for (int i = 0; i < all.count; i++) {
        const parameter *p = &all.items[i];
        const char *text =
            p->port ? describe_port(arena, program, p->port) : program->sizes.items[i];
        firth_print(out, " *   %-*s %s\n", width, p->name, firth_comment_text(arena, text));
    }
    firth_print(out, " */\nint %s(%s);\n", name, spell(arena, NULL, all, all.count, false));
}

void firth_print_declarations(firth_text *out, const firth_program *program, const char *name) {
    firth_arena *arena = out->arena;
    parameters all = list_parameters(arena, program);
    firth_declare_entry(out, program, name);
    firth_print(out,
                "\n"
                "/* The bytes of workspace for these sizes and the calling thread's OpenMP "
                "settings, or -1. */\n"
                "int64_t %s_workspace(%s);\n\n"
                "/* The same as %s, in a workspace that no other call is using. */\n"
                "int %s_with(%s);\n",
                name, spell(arena, NULL, all, program->sizes.count, false), name, name,
                spell(arena, "void *workspace", all, all.count, false));
    firth_print(out,
                "\n/* The extent of a result's axis for these sizes, or -1. Both count from 0. */\n"
                "int64_t %s_extent(%s);\n",
                name, spell(arena, "int result, int axis", all, program->sizes.count, false));
}

/* The caller's prototype */

static bool is_like(const c_type *type, const parameter *p) {
    if (!p->port) return type->kind == C_SCALAR && type->scalar == p->type;
    if (!type->target) return false;
    const c_type *element = firth_c_element_type(type->target);
    return element->kind == C_VOID || (element->kind == C_SCALAR && element->scalar == p->type);
}

firth_status firth_check_call(const firth_c_job *job, const c_node *call,
                              const firth_model_file *file, const firth_program *program,
                              firth_error *error) {
    if (!call) return FIRTH_OK;
    parameters all = list_parameters(job->arena, program);
    int first = strcmp(call->callee->name, file->name) != 0;
    bool fits = call->count == first + all.count;
    for (int i = 0; fits && i < all.count; i++)
        fits = is_like(call->children[first + i]->type, &all.items[i]);
    if (fits) return FIRTH_OK;
    return firth_fail(error, call->location, FIRTH_BAD_INPUT,
                      "the prototype does not match %s, which gives int %s(%s)", file->path,
                      call->callee->name,
                      spell(job->arena, first ? "void *workspace" : NULL, all, all.count, false));
}
