/* Kernels as CUDA or OpenCL. Their steps are printed as the host's are. The dialects differ in how
 * a kernel takes its arrays, and in the definitions of prelude/gpu.in. */
#include "emit/gpu.h"

#include "emit/prelude_template.h"
#include "emit/printer.h"
#include "ir/launch.h"
#include "plan/gpu/gpu.h"

#define TEXT(...) firth_format(p->code->arena, __VA_ARGS__)

/* The device's side */

static bool is_written(firth_printer *p, const firth_variable *array) {
    return firth_is_among(firth_changed_in(p->code, p->function->body), array);
}

/* A compiler may keep a restricted array's element across a barrier, and miss another's store. */
static bool is_restricted(firth_printer *p, const firth_variable *array) {
    return p->function->is_optimised && !array->may_coincide &&
           !(p->function->block_threads && is_written(p, array));
}

static const char *pointer_type(firth_printer *p, const firth_variable *array) {
    return TEXT("%s%s%s *", p->dialect == FIRTH_TARGET_OPENCL ? "__global " : "",
                is_written(p, array) ? "" : "const ", firth_dialect_type(p, array->type, 0));
}

/* OpenCL has no addresses on the host, so an array comes as a buffer and an offset. */
static const char *declare_parameter(firth_printer *p, const firth_variable *v) {
    const char *name = firth_name_of(p, v);
    if (!v->rank) return TEXT("%s %s", firth_dialect_type(p, v->type, 0), name);
    bool is_alone = is_restricted(p, v);
    if (p->dialect == FIRTH_TARGET_CUDA)
        return TEXT("%s%s%s", pointer_type(p, v), is_alone ? "__restrict__ " : "", name);
    return TEXT("%s%s%sbuffer, long %soffset", pointer_type(p, v), is_alone ? "restrict " : "",
                name, name);
}

static void print_head(firth_printer *p, const firth_function *f) {
    if (f->location.line) firth_line(p, "/* From line %d. */", f->location.line);
    firth_line(p, "%s void %s(%s",
               f->block_threads ? TEXT("FIRTH_IN_BLOCKS_OF(%d)", f->block_threads)
                                : "FIRTH_IN_GRID",
               f->name, f->parameters.count ? "" : "void) {");
    for (int i = 0; i < f->parameters.count; i++)
        firth_line(p, "        %s%s", declare_parameter(p, f->parameters.items[i]),
                   i + 1 < f->parameters.count ? "," : ") {");
}

static void print_kernel(firth_printer *p, const firth_function *f) {
    firth_code *c = p->code;
    firth_begin_function(p, f);
    print_head(p, f);
    p->indent++;
    FIRTH_EACH (array, f->parameters) {
        if (!(*array)->rank || p->dialect != FIRTH_TARGET_OPENCL) continue;
        const char *type = pointer_type(p, *array), *name = firth_name_of(p, *array);
        firth_line(p, "%s%s = (%s)((__global char *)%sbuffer + %soffset);", type, name, type, name,
                   name);
    }
    firth_variables declared = firth_declared_in(c, f->body);
    FIRTH_EACH (array, declared)
        firth_line(p, "%s%s %s[%s];", (*array)->space == FIRTH_IN_BLOCK ? "FIRTH_SHARED " : "",
                   firth_dialect_type(p, (*array)->type, 0), firth_name_of(p, *array),
                   firth_c_expression(p, firth_element_count(c, *array)));
    FIRTH_EACH (parameter, f->parameters)
        FIRTH_PUSH(c->arena, declared, *parameter);
    firth_print_body(p, declared, f->body);
    p->indent--;
    firth_line(p, "}\n");
}

void firth_print_gpu_source(firth_text *out, const firth_gpu_text *text) {
    bool is_cuda = text->target == FIRTH_TARGET_CUDA;
    firth_arena *scratch = firth_child_arena(out->arena);
    firth_templates templates = firth_read_templates(scratch);
    firth_cpu any;
    firth_find_cpu("scalar", &any);
    const char *parts[] = {is_cuda ? "cuda" : "opencl", "device",
                           text->has_doubles ? "doubles" : ""};
    if (is_cuda) firth_print(out, "namespace %s_device {\n\n", text->prefix);
    for (int i = 0; i < FIRTH_COUNT(parts) && *parts[i]; i++)
        firth_print(out, "%s\n", firth_instantiate(scratch, templates, &any, parts[i]).text);
    firth_print(out, "%s%s", firth_string(&text->definitions), is_cuda ? "}\n" : "");
    firth_release(scratch);
}

/* The host's side */

static void print_launcher(firth_printer *p, const firth_function *f, firth_gpu_text *text) {
    firth_arena *lasting = text->definitions.arena;
    firth_text list = {.arena = p->code->arena}, addresses = list, letters = {.arena = lasting};
    firth_begin_function(p, f);
    FIRTH_EACH (each, f->parameters) {
        const firth_variable *v = *each;
        const char *name = firth_name_of(p, v);
        firth_print(&list, ", %s%s",
                    v->rank ? "const void *" : TEXT("%s ", firth_dialect_type(p, v->type, 0)),
                    name);
        firth_print(&addresses, "&%s, ", name);
        firth_print(&letters, "%c", v->rank ? 'p' : '0' + firth_type_size(v->type));
    }
    firth_line(p, "static void %s_launch(firth_gpu_run *gpu,", f->name);
    firth_line(p, "        firth_index x, firth_index y, firth_index z%s) {", firth_string(&list));
    firth_line(p, "    const void *arguments[] = {%s0};", firth_string(&addresses));
    firth_line(p, "    firth_gpu->launch(gpu, %d, x, y, z, arguments);", text->kernels.count);
    firth_line(p, "}\n");
    FIRTH_PUSH(lasting, text->kernels,
               (firth_listed_kernel){firth_copy_string(lasting, f->name), firth_string(&letters),
                                     f->block_threads});
}

void firth_print_kernels(firth_text *out, firth_gpu_text *text, const firth_plan *plan) {
    firth_printer host = {out, plan->code, plan, text->prefix, .indent = 0}, device = host;
    device.out = &text->definitions;
    device.dialect = text->target;
    FIRTH_EACH (kernel, plan->gpu->kernels) {
        text->has_doubles |= firth_uses_type(plan->code, (*kernel)->body, FIRTH_F64);
        print_kernel(&device, *kernel);
        print_launcher(&host, *kernel, text);
    }
}
