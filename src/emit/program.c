#include "emit/program.h"

#include "emit/printer.h"

static void print_workspace(firth_printer *p, firth_variables sizes) {
    const firth_plan *plan = p->plan;
    firth_code *c = p->code;
    firth_begin_function(p, firth_main_function(plan));
    const char *wanted = firth_fresh_name(p, "wanted"), *given = firth_fresh_name(p, "sizes");
    firth_line(
        p,
        "FIRTH_ENTRY __attribute__((unused)) long long %s_workspace(int %s, const long long *%s) {",
        p->prefix, wanted, given);
    p->indent++;
    firth_line(p, "(void)%s, (void)%s;", wanted, given);
    firth_node *both = firth_select(c->pool, plan->is_sane, plan->bytes, firth_index(c, -1));
    if (firth_uses(c, both, c->threads->variable))
        firth_line(p, "const firth_index %s = firth_team_size(%s);",
                   firth_c_expression(p, c->threads), wanted);
    for (int i = 0; i < sizes.count; i++)
        if (firth_uses(c, both, sizes.items[i]))
            firth_line(p, "const firth_index %s = %s[%d];", firth_name_of(p, sizes.items[i]), given,
                       i);
    firth_node *is_insane = firth_not(c, plan->is_sane);
    firth_print_shared(p, 1, &is_insane);
    if (!firth_is_constant(is_insane, false))
        firth_line(p, "if (%s) return -1;", firth_c_expression(p, is_insane));
    firth_line(p, "return %s;", firth_c_alone(p, plan->bytes));
    p->indent--;
    firth_line(p, "}\n");
}

void firth_print_program_entries(firth_text *out, const firth_plan *plan, firth_variables sizes,
                                 const char *prefix) {
    firth_printer p = {out, plan->code, plan, prefix, .indent = 0};
    print_workspace(&p, sizes);
    firth_print(out,
                "FIRTH_ENTRY int %s_run(const firth_host *host, const void *weights,\n"
                "        void *workspace, int threads, const long long *sizes,\n"
                "        const void *const *inputs, void **results, long long (*extents)[%d]) {\n"
                "    if (!firth_cpu_is_supported()) return %d;\n"
                "    firth_context context = {host, 0, 0};\n",
                prefix, FIRTH_MAX_RANK, FIRTH_WRONG_PROCESSOR);
    firth_begin_function(&p, p.function);
    p.indent++;
    const char *status = firth_print_run(
        &p, firth_format(out->arena, "%s_steps", prefix),
        "(const unsigned char *)weights,\n"
        "            (unsigned char *)workspace, (unsigned char *)&context,\n"
        "            firth_usable_threads(threads), sizes, (const unsigned char *)inputs,\n"
        "            (unsigned char *)results, (long long *)extents",
        prefix);
    firth_print(out, "    firth_release_heap(&context);\n    return %s;\n}\n\n", status);
}
