/* A built network as a program of the file's own, with or without a derivative, and an entry that
 * gives it the tables that the network reads. */
#include "driver/built/declarations.h"
#include "driver/built/entries.h"
#include "driver/built/network.h"
#include "driver/derived.h"
#include "driver/identifier.h"
#include "driver/network/subject.h"
#include "driver/prototype.h"

#include <inttypes.h>

const char *firth_derivative_entry(const firth_c_job *job, const firth_built_network *b) {
    return firth_format(job->arena, "%s%s", b->name,
                        firth_derivative_suffix(&job->options.derivative));
}

/* An embedded table's length is known, even behind a pointer. */
static firth_strings with_embedded_extents(const firth_c_job *job, const firth_built_network *b) {
    firth_strings extents = job->options.extents;
    extents.capacity = extents.count;
    for (int i = 0; i < b->network->tables.count; i++) {
        firth_label row = b->network->tables.items[i].label;
        if (!b->tables[i].start || !row.form.rank || row.form.extents[0] >= 0) continue;
        row.form.extents[0] = firth_type_size(row.form.type);
        FIRTH_PUSH(job->arena, extents,
                   firth_format(job->arena, "%s=%" PRId64, row.name,
                                (int64_t)b->tables[i].length / firth_form_length(&row.form)));
    }
    return extents;
}

static firth_program without_tables(firth_arena *arena, const firth_program *program,
                                    const firth_network *network) {
    firth_program outside = *program;
    outside.inputs = (firth_tensor_ports){0};
    for (int i = 0; i < program->inputs.count; i++)
        if (i < network->inputs.count || i >= network->inputs.count + network->tables.count)
            FIRTH_PUSH(arena, outside.inputs, program->inputs.items[i]);
    return outside;
}

static const char *table_type(const firth_network *network, int table) {
    return firth_spell_type(network->tables.items[table].label.form.type, true);
}

/* Each table goes by the name of the parameter that it is given for. */
static void print_entry(firth_text *out, const firth_c_job *job, const firth_built_network *b,
                        const char *name, const firth_program *outside, const char *call) {
    const firth_network *network = b->network;
    firth_print_entry_head(
        out, &job->options, name,
        firth_spell_parameters(out->arena, NULL, firth_list_parameters(out->arena, outside), true));
    firth_print_named(out,
                      "    const void *tables[@_code_tables + 1];\n"
                      "    if (!@_code_find_tables(tables)) return @_code_bad_argument;\n",
                      b->name);
    for (int i = 0; i < network->tables.count; i++)
        firth_print(out, "    const %s *input%d = (const %s *)tables[%d];\n",
                    table_type(network, i), network->inputs.count + i, table_type(network, i), i);
    firth_print(out, "    return %s;\n}\n\n", call);
}

firth_status firth_print_network_program(const firth_c_job *job, firth_built_network *b,
                                         const char *name, firth_text *code,
                                         firth_text *declarations, firth_error *error) {
    firth_arena *arena = job->arena;
    firth_c_job own = *job;
    own.options.extents = with_embedded_extents(job, b);
    firth_network_subject subject;
    FIRTH_TRY(firth_make_network_subject(&own, b->network, &subject, error));
    b->compiled.paces = subject.paces;
    b->compiled.has_fixed_rates = true;
    bool derives = firth_has_derivative(&job->options.derivative);
    if (derives) FIRTH_TRY(firth_derive(job, subject.program, &(firth_notes){0}, error));

    firth_standalone_request request = {b->file, firth_format(arena, "%s_rounds", name),
                                        .shares_file = true, .is_static = true};
    const char *title =
        firth_format(arena, derives ? "The derivative of %s" : "The network %s", b->name);
    firth_standalone made;
    FIRTH_TRY(firth_make_standalone_program(job, subject.program, title, request, &made, error));
    firth_append(code, made.code.start, made.code.length);
    firth_program outside = without_tables(arena, subject.program, b->network);
    const char *arguments =
        firth_list_arguments(arena, firth_list_parameters(arena, subject.program));
    print_entry(code, job, b, name, &outside,
                firth_format(arena, "%s(%s)", request.name, arguments));
    firth_print_messages(code, &job->options, name, firth_statuses_of_model(arena, &outside), "");
    firth_print(declarations, "\n");
    firth_declare_entry(declarations, &b->file->fortran, &job->options, &outside, name);
    return FIRTH_OK;
}
