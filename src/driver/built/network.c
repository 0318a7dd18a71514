#include "driver/built/network.h"

#include "driver/built/statuses.h"
#include "driver/identifier.h"
#include "front/c/platform.h"

#include <inttypes.h>

/* Entries. They stand before the user's source, so they include no header. */

static const char flow_type[] =
    "typedef struct @_flow {\n"
    "    firth_net *net;\n"
    "    int status, awaited;\n"
    "    const void *tables[@_code_tables + 1];\n"
    "    firth_net_exchange exchanges[@_code_inputs + @_code_results + 1];\n"
    "    _Bool is_over[@_code_inputs + @_code_results + 1];\n"
    "    char message[sizeof(firth_net_report) + sizeof @_code_file + 32];\n"
    "} @_flow;\n"
    "\n"
    "static int @_code_start(@_flow *flow) {\n"
    "    if (!@_code_runs_here()) return @_code_wrong_processor;\n"
    "    if (!@_code_find_tables(flow->tables)) return @_code_bad_argument;\n"
    "    flow->net = firth_net_borrow(&@_code_plan, flow->tables);\n"
    "    return flow->net ? 0 : @_code_statuses[FIRTH_NET_NO_MEMORY];\n"
    "}\n"
    "\n"
    "static int @_code_advance(@_flow *flow) {\n"
    "    const firth_net_report *report;\n"
    "    firth_net_status status =\n"
    "        firth_net_advance(flow->net, flow->exchanges, @_code_threads, &report);\n"
    "    flow->status = @_code_statuses[status];\n"
    "    flow->awaited = status == FIRTH_NET_WAITS ? report->awaited : -1;\n"
    "    if (flow->status)\n"
    "        __builtin_snprintf(flow->message, sizeof flow->message, \"%s:%d:%d: %s\", "
    "@_code_file,\n"
    "                           report->line, report->column, report->message);\n"
    "    return flow->status;\n"
    "}\n"
    "\n"
    "static int @_code_exchange(@_flow *flow, int stream, firth_net_exchange *exchange) {\n"
    "    flow->exchanges[stream] = *exchange;\n"
    "    @_code_advance(flow);\n"
    "    *exchange = flow->exchanges[stream];\n"
    "    flow->is_over[stream] |= exchange->is_last;\n"
    "    for (int i = @_code_inputs; i < @_code_inputs + @_code_results; i++)\n"
    "        flow->is_over[i] |= flow->exchanges[i].is_over;\n"
    "    __builtin_memset(flow->exchanges, 0, sizeof flow->exchanges);\n"
    "    return flow->status;\n"
    "}\n\n";

static const char flow_entries[] =
    "void @_close_flow(@_flow *flow) {\n"
    "    if (flow && flow->net) firth_net_return(flow->net);\n"
    "    __builtin_free(flow);\n"
    "}\n"
    "\n"
    "int @_open_flow(@_flow **flow) {\n"
    "    if (!flow) return @_code_bad_argument;\n"
    "    *flow = __builtin_calloc(1, sizeof **flow);\n"
    "    int status = *flow ? @_code_start(*flow) : @_code_statuses[FIRTH_NET_NO_MEMORY];\n"
    "    if (!status) {\n"
    "        @_code_exchange(*flow, 0, &(firth_net_exchange){0});\n"
    "    } else {\n"
    "        @_close_flow(*flow);\n"
    "        *flow = 0;\n"
    "    }\n"
    "    return status;\n"
    "}\n"
    "\n"
    "int @_push_tokens(@_flow *flow, int input, const void *tokens, __INT64_TYPE__ count) {\n"
    "    if (!flow || input < 0 || input >= @_code_inputs || flow->is_over[input] || count < 0 ||\n"
    "        (count && !tokens))\n"
    "        return @_code_bad_argument;\n"
    "    firth_net_exchange exchange = {.tokens = (void *)tokens, .count = count};\n"
    "    return @_code_exchange(flow, input, &exchange);\n"
    "}\n"
    "\n"
    "int @_end_input(@_flow *flow, int input) {\n"
    "    if (!flow || input < 0 || input >= @_code_inputs) return @_code_bad_argument;\n"
    "    return @_code_exchange(flow, input, &(firth_net_exchange){.is_last = 1});\n"
    "}\n"
    "\n"
    "int @_pull_tokens(@_flow *flow, int result, void *tokens, __INT64_TYPE__ room,\n"
    "        __INT64_TYPE__ *count) {\n"
    "    if (count) *count = 0;\n"
    "    if (!flow || result < 0 || result >= @_code_results || room < 0 || (room && !tokens) ||\n"
    "        !count)\n"
    "        return @_code_bad_argument;\n"
    "    firth_net_exchange exchange = {.tokens = tokens, .count = room, .insists = 1};\n"
    "    int status = @_code_exchange(flow, @_code_inputs + result, &exchange);\n"
    "    *count = exchange.given;\n"
    "    return status;\n"
    "}\n"
    "\n"
    "int @_awaited_input(const @_flow *flow) {\n"
    "    return flow ? flow->awaited : -1;\n"
    "}\n"
    "\n"
    "_Bool @_is_result_over(const @_flow *flow, int result) {\n"
    "    return !flow || result < 0 || result >= @_code_results ||\n"
    "           flow->is_over[@_code_inputs + result];\n"
    "}\n"
    "\n"
    "const char *@_flow_message(const @_flow *flow) {\n"
    "    return flow ? flow->message : \"\";\n"
    "}\n\n";

static const char whole_rounds[] =
    "    @_flow flow = {0};\n"
    "    __UINTPTR_TYPE__ ends[@_code_inputs + @_code_results + 1];\n"
    "    if (rounds < 0) return @_code_bad_argument;\n"
    "    for (int i = 0; i < @_code_inputs + @_code_results; i++) {\n"
    "        firth_net_exchange *exchange = &flow.exchanges[i];\n"
    "        *exchange = (firth_net_exchange){.tokens = (void *)streams[i], .is_last = 1};\n"
    "        if (__builtin_mul_overflow(rounds, paces[i][0], &exchange->count) ||\n"
    "            __builtin_add_overflow(exchange->count, paces[i][1], &exchange->count) ||\n"
    "            __builtin_mul_overflow(exchange->count, paces[i][2], &ends[i]) ||\n"
    "            __builtin_add_overflow(ends[i], (__UINTPTR_TYPE__)streams[i], &ends[i]) ||\n"
    "            (exchange->count && !exchange->tokens))\n"
    "            return @_code_bad_argument;\n"
    "    }\n"
    "    for (int result = @_code_inputs; result < @_code_inputs + @_code_results; result++)\n"
    "        for (int i = 0; i < result; i++)\n"
    "            if (flow.exchanges[i].count && flow.exchanges[result].count &&\n"
    "                (__UINTPTR_TYPE__)streams[i] < ends[result] &&\n"
    "                (__UINTPTR_TYPE__)streams[result] < ends[i])\n"
    "                return @_code_overlap;\n"
    "    int status = @_code_start(&flow);\n"
    "    if (status) return status;\n"
    "    status = @_code_advance(&flow);\n"
    "    firth_net_return(flow.net);\n"
    "    return status;\n"
    "}\n\n";

static void print_constants(firth_text *out, const firth_c_job *job, const firth_built_network *b) {
    const firth_network *network = b->network;
    firth_text text = {.arena = out->arena};
    firth_print(
        &text,
        "enum {\n    @_code_inputs = %d,\n    @_code_results = %d,\n    @_code_tables = %d,\n"
        "    @_code_threads = %d,\n    @_code_bad_argument = %d,\n"
        "    @_code_overlap = %d,\n    @_code_wrong_processor = %d,\n};\n\n",
        network->inputs.count, network->results.count, network->tables.count, job->options.threads,
        FIRTH_BAD_ARGUMENT, FIRTH_OVERLAP, FIRTH_WRONG_PROCESSOR);
    firth_print(&text, "static int @_code_find_tables(const void **tables);\n\n");
    firth_print_named(out, firth_string(&text), b->name);
}

static void print_outcomes(firth_text *out, const firth_c_job *job, const firth_built_network *b) {
    firth_text text = {.arena = out->arena};
    firth_print(&text,
                "static const int @_code_statuses[] = {\n"
                "    [FIRTH_NET_LEFT_OVER] = %d,\n    [FIRTH_NET_MID_ROUND] = %d,\n"
                "    [FIRTH_NET_DEADLOCK] = %d,\n    [FIRTH_NET_FAULT] = %d,\n"
                "    [FIRTH_NET_NO_MEMORY] = %d,\n};\n\n",
                FIRTH_BUILT_LEFT_OVER, FIRTH_BUILT_MID_ROUND, FIRTH_BUILT_DEADLOCK,
                FIRTH_FIRST_FAULT, FIRTH_OUT_OF_MEMORY);
    firth_print_named(out, firth_string(&text), b->name);
    firth_bytes file = firth_bytes_of(firth_base_name(job->network));
    firth_embed(out, firth_format(out->arena, "static const char %s_code_file", b->name), 1, &file);
}

static void print_whole_rounds(firth_text *out, const firth_built_network *b) {
    const firth_network *network = b->network;
    int inputs = network->inputs.count, count = inputs + network->results.count;
    firth_print(out, "int %s(%s) {\n    const void *const streams[] = {", b->name,
                firth_network_parameters(out->arena, network, true));
    for (int i = 0; i < count; i++)
        firth_print(out, i < inputs ? "input%d, " : "result%d, ", i < inputs ? i : i - inputs);
    firth_print(out, "0};\n    /* Tokens in a round, tokens besides, and bytes in a token. */\n"
                     "    static const firth_count paces[][3] = {");
    for (int i = 0; i < count; i++) {
        const firth_pace *pace = &b->compiled.paces[i];
        const firth_form *token =
            i < inputs ? &network->inputs.items[i].form : &network->results.items[i - inputs].form;
        firth_print(out, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}, ", pace->round, pace->extra,
                    firth_form_length(token) * firth_type_size(token->type));
    }
    firth_print(out, "{0, 0, 0}};\n");
    firth_print_named(out, whole_rounds, b->name);
}

/* The whole */

static firth_status check_names(const firth_c_job *job, const firth_built_network *b,
                                firth_error *error) {
    static const char *const endings[] = {"",
                                          "_open_flow",
                                          "_push_tokens",
                                          "_end_input",
                                          "_pull_tokens",
                                          "_close_flow",
                                          "_awaited_input",
                                          "_is_result_over",
                                          "_message",
                                          "_flow",
                                          "_flow_message"};
    firth_strings entries = {0};
    for (int i = !b->compiled.has_fixed_rates; i < FIRTH_COUNT(endings); i++)
        FIRTH_PUSH(job->arena, entries, firth_format(job->arena, "%s%s", b->name, endings[i]));
    if (firth_has_derivative(&job->options.derivative)) {
        const char *derivative = firth_derivative_entry(job, b);
        FIRTH_PUSH(job->arena, entries, derivative);
        FIRTH_PUSH(job->arena, entries, firth_format(job->arena, "%s_message", derivative));
    }
    FIRTH_EACH (entry, entries)
        if (job->unit && firth_c_defines(job->unit, *entry))
            return firth_fail(error, b->network->location, FIRTH_BAD_INPUT,
                              "the C sources already define %s; give the network's entries another "
                              "name with --name",
                              *entry);
    return FIRTH_OK;
}

static firth_status print_with_runtime(const firth_c_job *job, firth_built_network *b,
                                       firth_text *code, firth_text *declarations,
                                       firth_error *error) {
    FIRTH_TRY(firth_compile_network(job, b->network, firth_code_prefix(job->arena, b->name),
                                    &b->compiled, error));
    firth_print(code,
                "/* The network %s, generated by Firth " FIRTH_VERSION " for %s.\n"
                " * Compile it with -O2 or higher, and with -fopenmp for threads. */\n%s\n",
                b->name, job->options.cpu.name, b->compiled.code);
    print_constants(code, job, b);
    firth_embed_tables(code, job, b);
    print_outcomes(code, job, b);
    firth_print_named(code, flow_type, b->name);
    firth_print_named(code, flow_entries, b->name);
    if (b->compiled.has_fixed_rates) print_whole_rounds(code, b);
    firth_print_messages(code, &job->options, b->name, firth_statuses_of_flow(job->arena), "");
    firth_declare_network(declarations, b);
    return FIRTH_OK;
}

static firth_status print_as_program(const firth_c_job *job, firth_built_network *b,
                                     firth_text *code, firth_text *declarations,
                                     firth_error *error) {
    firth_c_job plain = *job;
    plain.options.derivative = (firth_derivative){0};
    firth_text entry = {.arena = job->arena};
    print_constants(code, job, b);
    firth_embed_tables(code, job, b);
    FIRTH_TRY(firth_print_network_program(&plain, b, b->name, code, &entry, error));
    firth_declare_streams(declarations, b);
    firth_print(declarations, "%s", firth_string(&entry));
    return FIRTH_OK;
}

firth_status firth_make_standalone_network(const firth_c_job *job, const firth_network *network,
                                           const firth_bytes *tables, firth_built_file *file,
                                           firth_standalone *standalone, firth_error *error) {
    firth_built_network b = {network, .tables = tables, file};
    b.name = job->options.prefix ? job->options.prefix
                                 : firth_function_name(job->arena, "network", network->name);
    FIRTH_TRY(firth_fail_obstacle(network, error));
    FIRTH_TRY(firth_copy_scattered_tables(job->arena, &b, error));

    firth_text code = {.arena = job->arena}, declarations = {.arena = job->arena};
    firth_print_macro_pragmas(&code, &job->options, true);
    bool is_program = job->options.is_small || firth_is_for_gpu(&job->options);
    FIRTH_TRY(
        (is_program ? print_as_program : print_with_runtime)(job, &b, &code, &declarations, error));
    FIRTH_TRY(check_names(job, &b, error));
    if (firth_has_derivative(&job->options.derivative))
        FIRTH_TRY(firth_print_network_program(job, &b, firth_derivative_entry(job, &b), &code,
                                              &declarations, error));
    FIRTH_EACH (name, network->functions)
        firth_c_assert_platform(&code, firth_c_find_function(job->unit, *name)->definition);
    FIRTH_TRY(firth_print_store(&code, job, &file->store, error));
    firth_print_macro_pragmas(&code, &job->options, false);
    firth_text sources = {.arena = job->arena};
    if (job->unit) {
        firth_print(&sources,
                    "/* The sources. The network has its own copy of each function that it "
                    "calls. */\n#pragma GCC diagnostic ignored \"-Wunused-function\"\n");
        firth_c_splice(&sources, job->unit, 0, NULL);
    }
    firth_print_table_finder(job->unit ? &sources : &code, job, &b);
    *standalone = (firth_standalone){
        {code.bytes, code.length}, firth_string(&declarations), {sources.bytes, sources.length}};
    return FIRTH_OK;
}
