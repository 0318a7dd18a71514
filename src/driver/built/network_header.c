/* The declarations of a built network. */
#include "driver/built/network.h"
#include "driver/identifier.h"
#include "driver/prototype.h"

#include <inttypes.h>

static const char flow_declarations[] =
    "/* A flow keeps the network's state while tokens are pushed and pulled. Flows are "
    "independent,\n"
    " * and each is for one thread at a time. No call waits. Once the network has finished or "
    "failed,\n"
    " * each returns how it did. */\n"
    "typedef struct @_flow @_flow;\n"
    "\n"
    "int @_open_flow(@_flow **flow);\n"
    "void @_close_flow(@_flow *flow);\n"
    "\n"
    "/* Takes all of the tokens, and holds those that must wait. */\n"
    "int @_push_tokens(@_flow *flow, int input, const void *tokens, int64_t count);\n"
    "int @_end_input(@_flow *flow, int input);\n"
    "\n"
    "/* Gives up to `room` tokens, and fewer only if the result is over or needs more input. */\n"
    "int @_pull_tokens(@_flow *flow, int result, void *tokens, int64_t room, int64_t *count);\n"
    "bool @_is_result_over(const @_flow *flow, int result);\n"
    "\n"
    "/* The input to push or end next so that the least is held, or -1 if none is needed now. */\n"
    "int @_awaited_input(const @_flow *flow);\n"
    "\n"
    "/* What went wrong and where, once the network has ended with a status. Else it is empty. */\n"
    "const char *@_flow_message(const @_flow *flow);\n";

const char *firth_network_parameters(firth_arena *arena, const firth_network *network,
                                     bool is_definition) {
    firth_text text = {.arena = arena};
    firth_print(&text, "%s rounds", firth_spell_type(FIRTH_I64, is_definition));
    for (int i = 0; i < network->inputs.count; i++)
        firth_print(&text, ", const %s *input%d",
                    firth_spell_type(network->inputs.items[i].form.type, is_definition), i);
    for (int i = 0; i < network->results.count; i++)
        firth_print(&text, ", %s *result%d",
                    firth_spell_type(network->results.items[i].form.type, is_definition), i);
    return firth_string(&text);
}

static const char *describe(firth_arena *arena, const firth_label *label) {
    firth_text text = {.arena = arena};
    firth_print(&text, "%s: %s", firth_comment_text(arena, label->name),
                firth_spell_type(label->form.type, false));
    for (const int64_t *n = label->form.extents; n < label->form.extents + label->form.rank; n++)
        firth_print(&text, *n < 0 ? "[]" : "[%" PRId64 "]", *n);
    return firth_string(&text);
}

static void define(firth_text *out, const firth_built_network *b, const char *ending,
                   int64_t value) {
    const char *name =
        firth_format(out->arena, "%s_%s", firth_capitals(out->arena, b->name), ending);
    firth_print(out, "#define %s %" PRId64 "\n", name, value);
    FIRTH_PUSH(out->arena, b->file->fortran.constants,
               (firth_fortran_constant){name, FIRTH_I64, value, NULL});
}

static void print_streams(firth_text *out, const firth_built_network *b, bool are_inputs) {
    const firth_labels *labels = are_inputs ? &b->network->inputs : &b->network->results;
    const firth_pace *paces = b->compiled.paces + (are_inputs ? 0 : b->network->inputs.count);
    for (int i = 0; i < labels->count; i++) {
        const char *stem = firth_format(out->arena, are_inputs ? "INPUT%d" : "RESULT%d", i);
        firth_print(out, "/* %s %d is %s%s */\n", are_inputs ? "Input" : "Result", i,
                    describe(out->arena, &labels->items[i]),
                    paces[i].is_endless ? ". It never ends." : "");
        define(out, b, firth_format(out->arena, "%s_ELEMENTS", stem),
               firth_form_length(&labels->items[i].form));
        if (b->compiled.has_fixed_rates)
            define(out, b, firth_format(out->arena, "%s_TOKENS", stem), paces[i].round);
        if (b->compiled.has_fixed_rates && !are_inputs)
            define(out, b, firth_format(out->arena, "%s_EXTRA", stem), paces[i].extra);
        firth_print(out, "\n");
    }
}

static void print_tables(firth_text *out, const firth_built_network *b) {
    if (!b->network->tables.count) return;
    firth_print(out, "/* The tables are globals of the C sources, and must not change during a "
                     "call or a flow.\n *\n");
    for (int i = 0; i < b->network->tables.count; i++) {
        const firth_lookup *table = &b->network->tables.items[i];
        firth_print(out, " *   %s, %s", describe(out->arena, &table->label),
                    b->tables[i].start ? "is embedded, and the network reads that copy"
                    : table->initial   ? "has an initial value"
                                       : "must be filled by the host");
        if (!b->tables[i].start && !table->initial && table->label.form.extents[0] < 0 &&
            table->least_length > 1)
            firth_print(out, ", with at least %" PRId64 " elements", table->least_length);
        firth_print(out, "\n");
    }
    firth_print(out, " */\n\n");
}

void firth_declare_streams(firth_text *out, const firth_built_network *b) {
    firth_print(out,
                "/* The streams. ELEMENTS are those of one token, dense and row-major.%s */\n\n",
                b->compiled.has_fixed_rates
                    ? "\n * TOKENS are those of one round, and a result has EXTRA tokens besides."
                    : "");
    print_streams(out, b, true);
    print_streams(out, b, false);
    print_tables(out, b);
}

void firth_declare_network(firth_text *out, const firth_built_network *b) {
    firth_declare_statuses(out, &b->file->fortran, b->name, firth_statuses_of_flow(out->arena));
    firth_declare_streams(out, b);
    firth_bind_network_entries(b);
    if (b->compiled.has_fixed_rates)
        firth_print(out,
                    "/* Runs whole rounds from the start, and returns one of the statuses above. A "
                    "result overlaps\n * nothing else. Any number of threads may call it at once. "
                    "*/\nint %s(%s);\n\n",
                    b->name, firth_network_parameters(out->arena, b->network, false));
    firth_print_named(out, flow_declarations, b->name);
}
