/* How a built network reaches its tables: the globals of its sources, or embedded copies. */
#include "driver/built/network.h"

#include <string.h>

static const char *copy_of(const firth_built_network *b, firth_arena *arena, int table) {
    return firth_format(arena, "firth_%s_table%d", b->name, table);
}

static bool is_of_c(const firth_built_network *b, const firth_lookup *table) {
    return strcmp(table->label.location.file, b->network->location.file) != 0;
}

/* The sources' own functions need the globals that nothing else defines. A struct is only kept from
 * failing the link. */
static void define_if_extern(firth_text *out, const firth_c_job *job, const firth_label *table,
                             const char *copy) {
    const char *name =
        firth_format(out->arena, "%.*s", (int)strcspn(table->name, ".-["), table->name);
    const char *alias =
        firth_format(out->arena, "__attribute__((__weak__, __alias__(\"%s\")))", copy);
    if (firth_c_defines(job->unit, name)) return;
    if (strcmp(name, table->name) != 0)
        firth_print(out, "extern __typeof__(%s) %s __attribute__((__weak__));\n", name, name);
    else if (strchr(table->type, '*'))
        firth_print(out, "__attribute__((__weak__)) __typeof__(%s) %s = (void *)%s;\n", name, name,
                    copy);
    else if (table->form.rank && table->form.extents[0] < 0)
        firth_print(out, "extern __typeof__(*%s) %s[sizeof %s / sizeof *%s] %s;\n", name, name,
                    copy, name, alias);
    else
        firth_print(out, "extern __typeof__(%s) %s %s;\n", name, name, alias);
}

firth_status firth_copy_scattered_tables(firth_arena *arena, firth_built_network *b,
                                         firth_error *error) {
    int count = b->network->tables.count;
    firth_bytes *tables = firth_duplicate(arena, b->tables, (size_t)count, sizeof *tables);
    b->tables = tables;
    for (int i = 0; i < count; i++) {
        const firth_lookup *table = &b->network->tables.items[i];
        const firth_form *form = &table->label.form;
        if (table->address || tables[i].start) continue;
        if (!table->initial)
            return firth_fail(
                error, table->label.location, FIRTH_UNSUPPORTED,
                "the table %s is %s, where built code cannot read it; embed it with --inputs, "
                "or make it a C array of its own",
                table->label.name,
                is_of_c(b, table) ? "spread over an array of structs" : "a memref.global");
        tables[i] = (firth_bytes){table->initial,
                                  (size_t)(firth_form_length(form) * firth_type_size(form->type))};
    }
    return FIRTH_OK;
}

/* It follows the sources, so every name of its own is one that they cannot have taken. */
void firth_print_table_finder(firth_text *out, const firth_c_job *job,
                              const firth_built_network *b) {
    const firth_lookup *tables = b->network->tables.items;
    int count = b->network->tables.count;
    firth_print(out, "\n#line 1 \"<tables>\"\n");
    for (int i = 0; i < count; i++)
        if (b->tables[i].start && is_of_c(b, &tables[i]))
            define_if_extern(out, job, &tables[i].label, copy_of(b, out->arena, i));
    firth_print(out, "static int %s_code_find_tables(const void **firth_tables) {\n", b->name);
    for (int i = 0; i < count; i++)
        firth_print(out, "    firth_tables[%d] = %s;\n    if (!firth_tables[%d]) return 0;\n", i,
                    b->tables[i].start ? copy_of(b, out->arena, i) : tables[i].address, i);
    firth_print(out, "    return firth_tables != 0;\n}\n");
}

void firth_embed_tables(firth_text *out, const firth_c_job *job, const firth_built_network *b) {
    /* An alias may name a copy, and C++ would give a static one another symbol. */
    const char *kind = firth_is_for_nvcc(&job->options) ? "__attribute__((visibility(\"hidden\")))"
                       : job->options.is_small          ? "static const"
                                                        : "static";
    for (int i = 0; i < b->network->tables.count; i++)
        if (b->tables[i].start)
            firth_embed(out,
                        firth_format(out->arena, "%s char %s", kind, copy_of(b, out->arena, i)), 1,
                        &b->tables[i]);
}
