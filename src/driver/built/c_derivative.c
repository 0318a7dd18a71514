/* The entry has the sources' types, so it follows them. It only lists sizes and addresses for
 * NAME_code_call, which stands before them with the program, out of reach of their macros. */
#include "driver/built/c_derivative.h"

#include "driver/built/c_fortran.h"
#include "driver/built/entries.h"
#include "driver/built/statuses.h"
#include "driver/derived.h"
#include "driver/identifier.h"
#include "emit/printer.h"
#include "front/c/lower/lower.h"
#include "front/c/platform.h"

#include <string.h>

/* The call of the program */

static firth_node *sane_length(firth_code *c, const firth_variable *array) {
    firth_node *length = firth_without_traps(c, firth_element_count(c, array));
    if (firth_is_constant(array->extents[0], FIRTH_UNKNOWN_EXTENT)) return array->extents[0];
    firth_node *is_sane = firth_has_sane_size(c, array, false);
    FIRTH_EACH (size, c->arguments)
        if ((*size)->is_size && firth_uses(c, length, *size))
            is_sane = firth_both(c, is_sane,
                                 firth_at_most(c, firth_index(c, 0), firth_value_of(c, *size)));
    return firth_select(c->pool, is_sane, length, firth_index(c, -2));
}

static void print_port(firth_printer *p, const firth_c_port *port, int index) {
    firth_arena *arena = p->code->arena;
    const firth_c_slot *slot = port->slot;
    const char *at = firth_format(arena, "(char *)given[%d]", index);
    firth_line(p, "    {%s, %s, %s, %d, %d, %d, %s, %d, %d, (char *)given[%d], 0, 0},",
               firth_c_string(arena, port->name ? port->name : port->port->name),
               slot && slot->offset ? firth_format(arena, "%s ? %s + %d : 0", at, at, slot->offset)
                                    : at,
               firth_c_expression(p, sane_length(p->code, port->array)),
               firth_type_size(port->array->type), port->is_written, port->is_written && port->name,
               port->absence < 0 ? "0" : firth_format(arena, "sizes[%d] != 0", port->absence),
               slot ? slot->stride : 0, slot ? slot->width : 0, index);
}

static void fetch_size(firth_printer *p, int index, int port, const char *type, const char *at) {
    const char *value = firth_fresh_name(p, "fetched");
    firth_line(p, "%s %s = 0;", type, value);
    firth_line(p, "if (!failure && given[%d] && (%s) >= 0)", port, at);
    firth_line(p,
               "    failure = firth_read_anywhere(&%s_gpu_code, &%s, (const %s *)given[%d] + (%s), "
               "sizeof %s);",
               p->prefix, value, type, port, at, value);
    firth_line(p, "sizes[%d] = (long long)%s;", index, value);
}

/* One that is in an array may be missing. The tests of that array then fail. */
static void print_size(firth_printer *p, const firth_c_signature *s, int index, bool is_for_gpu) {
    const firth_size_source *size = &s->subject->sizes.items[index];
    for (int i = 0; size->position && i < s->ports.count; i++) {
        if (s->ports.items[i].slot != &s->subject->entry.slots.items[size->slot]) continue;
        const char *at = firth_c_expression(p, firth_without_traps(p->code, size->position));
        const char *type = firth_c_type(p->code->arena, s->ports.items[i].array->type, 0);
        if (is_for_gpu)
            fetch_size(p, index, i, type, at);
        else
            firth_line(
                p,
                "sizes[%d] = given[%d] && (%s) >= 0 ? (long long)((const %s *)given[%d])[%s] : 0;",
                index, i, at, type, i, at);
    }
    firth_line(p, "__attribute__((unused)) const firth_index %s = sizes[%d];",
               firth_name_of(p, size->variable), index);
}

static void print_ports(firth_text *out, const firth_c_signature *s, const char *prefix,
                        bool is_for_gpu) {
    static const char *const locals[] = {"weights", "sizes",    "given",  "ports", "arrays",
                                         "outcome", "bytes",    "small",  "room",  "extents",
                                         "fits",    "is_taken", "failure"};
    const firth_program *program = s->subject->program;
    firth_printer p = firth_start_printer(out, program->code, prefix, 1);
    for (int i = 0; i < FIRTH_COUNT(locals); i++)
        firth_fresh_name(&p, locals[i]);
    for (int i = 0; i < program->sizes.count; i++)
        print_size(&p, s, i, is_for_gpu);
    firth_line(&p, "firth_port ports[] = {");
    for (int i = 0; i < s->ports.count; i++)
        print_port(&p, &s->ports.items[i], i);
    firth_line(&p, "};");
}

/* A board has one thread, and may have no storage for others. */
static const char *per_thread(const firth_c_job *job) {
    return job->options.is_small ? "static" : "static _Thread_local";
}

static void print_run(firth_text *out, const firth_c_job *job, const firth_c_signature *s,
                      const char *prefix) {
    const firth_program *program = s->subject->program;
    firth_print(out,
                "static int %s_in_room(const long long *sizes, void **arrays) {\n"
                "    const char *weights = 0;\n"
                "    int status = %s_weights(0, &weights);\n"
                "    if (status) return status;\n"
                "    const int threads = firth_usable_threads(%d);\n"
                "    long long bytes = %s_workspace(threads, sizes), extents[%d][%d];\n"
                "    if (bytes >= 0) bytes += %d;\n",
                prefix, prefix, job->options.threads, prefix, program->results.count + 1,
                FIRTH_MAX_RANK, FIRTH_WORKSPACE_SLACK);
    firth_print_taking_room(out, job, s->name);
    firth_print(out,
                "    status = !room ? %d : %s_run(&firth_libc_host, weights, firth_align(room), "
                "threads,\n"
                "            sizes, (const void *const *)arrays, arrays + %d, extents);\n",
                FIRTH_OUT_OF_MEMORY, prefix, program->inputs.count);
    firth_print_leaving_room(out, job);
    firth_print(out, "    return status;\n}\n\n");
}

static void print_steps(firth_text *out, const char *prefix, int count) {
    firth_print(out,
                "    firth_outcome outcome = firth_open_ports(ports, %d, arrays);\n"
                "    if (!outcome.status) outcome.status = %s_in_room(sizes, arrays);\n"
                "    firth_close_ports(ports, %d, outcome.status);\n",
                count, prefix, count);
}

static void print_steps_for_gpu(firth_text *out, const char *prefix, int count) {
    firth_print(out,
                "    firth_outcome outcome = firth_test_ports(ports, %d);\n"
                "    if (!failure) failure = firth_require_host_fields(&%s_gpu_code, ports, %d);\n"
                "    if (failure) outcome.status = failure, outcome.port = 0;\n"
                "    if (!outcome.status) outcome = firth_open_ports(ports, %d, arrays);\n"
                "    if (!outcome.status) outcome.status = %s_in_room(sizes, arrays);\n"
                "    firth_close_ports_anywhere(&%s_gpu_code, ports, %d, outcome.status);\n",
                count, prefix, count, count, prefix, prefix, count);
}

static void print_call(firth_text *out, const firth_c_job *job, const firth_c_signature *s,
                       const char *prefix) {
    int count = s->ports.count;
    print_run(out, job, s, prefix);
    firth_print(out,
                "%s firth_outcome %s_last;\n\n"
                "static int %s_call(long long *sizes, void *const *given) {\n",
                per_thread(job), prefix, prefix);
    bool is_for_gpu = firth_is_for_gpu(&job->options);
    if (is_for_gpu) firth_print(out, "    int failure = 0;\n");
    print_ports(out, s, prefix, is_for_gpu);
    firth_print(out, "    void *arrays[%d];\n", count);
    (is_for_gpu ? print_steps_for_gpu : print_steps)(out, prefix, count);
    firth_print(out, "    return (%s_last = outcome).status;\n}\n\n", prefix);
}

/* For the status of the last call, the message names the arrays at fault. */
static const char detailed_message[] =
    "    static _Thread_local char text[160];\n"
    "    if (status == @_last.status && @_last.port) {\n"
    "        const char *port = @_last.port, *complaint = @_last.complaint, *other = "
    "@_last.other;\n"
    "        if (other) __builtin_snprintf(text, sizeof text, \"`%s` %s `%s`\", port, complaint, "
    "other);\n"
    "        if (!other) __builtin_snprintf(text, sizeof text, \"`%s` %s\", port, complaint);\n"
    "        return text;\n"
    "    }\n";

static void print_outcome(firth_text *out, const firth_c_job *job, const firth_c_signature *s,
                          const char *prefix, firth_built_statuses statuses) {
    firth_print(out, "int %s_status(void) {\n    return %s_last.status;\n}\n\n", s->name, prefix);
    firth_text details = {.arena = out->arena};
    if (!job->options.is_small) firth_print_named(&details, detailed_message, prefix);
    firth_print_messages(out, &job->options, s->name, statuses, firth_string(&details));
}

/* The entry */

static const char *base_of(firth_arena *arena, const firth_c_slot *slot) {
    return firth_format(arena, "%.*s", (int)strcspn(slot->text, "["), slot->text);
}

/* Prints the copy of a parameter, if it takes one. */
static const char *address_of(firth_text *out, const firth_c_signature *s, int index) {
    firth_arena *arena = out->arena;
    const firth_c_port *p = &s->ports.items[index];
    if (p->name) return firth_format(arena, "(void *)%s%s", p->is_by_value ? "&" : "", p->name);
    if (!p->slot)
        return firth_format(arena, "&firth_result%d", index - s->subject->program->inputs.count);
    if (p->slot->rank) return firth_format(arena, "(void *)%s", base_of(arena, p->slot));
    FIRTH_EACH (parameter, s->function->parameters)
        if (strcmp((*parameter)->name, p->slot->text) == 0) { /* it may be `register` */
            firth_print(out, "    %s firth_copy%d = %s;\n",
                        firth_c_scalar_type(p->slot->type)->name, index, p->slot->text);
            return firth_format(arena, "&firth_copy%d", index);
        }
    return firth_format(arena, "(void *)&%s", p->slot->text);
}

/* The pointers to structs that the slots are reached through, outer before inner. */
static firth_strings list_ways(firth_arena *arena, const firth_c_entry *entry) {
    firth_strings ways = {0};
    FIRTH_EACH (slot, entry->slots)
        for (const char *arrow = slot->text; (arrow = strstr(arrow, "->")); arrow++) {
            const char *way = firth_format(arena, "%.*s", (int)(arrow - slot->text), slot->text);
            if (!firth_has_string(ways, way)) FIRTH_PUSH(arena, ways, way);
        }
    return ways;
}

static const char *list_sizes(firth_arena *arena, const firth_c_subject *subject) {
    firth_strings sizes = {0};
    FIRTH_EACH (size, subject->sizes) {
        const char *text = subject->entry.slots.items[size->slot].text;
        FIRTH_PUSH(arena, sizes,
                   size->position
                       ? "0"
                       : firth_format(arena, size->is_null ? "!%s" : "(long long)%s", text));
    }
    return sizes.count ? firth_join(arena, sizes) : "0";
}

static void print_entry(firth_text *out, const firth_c_signature *s, const char *prefix) {
    firth_arena *arena = out->arena;
    const firth_c_entry *entry = &s->subject->entry;
    const char *give_up = !entry->result                     ? "return"
                          : firth_is_floating(entry->result) ? "return __builtin_nan(\"\")"
                                                             : "return 0";
    firth_print(out, "\n%s {\n", firth_spell_signature(arena, s));
    FIRTH_EACH (parameter, s->function->parameters)
        firth_print(out, "    (void)%s;\n", (*parameter)->name);
    firth_strings ways = list_ways(arena, entry), addresses = {0};
    FIRTH_EACH (way, ways)
        firth_print(out,
                    "    if (!%s) {\n        %s_last.status = %d, %s_last.port = \"%s\";\n"
                    "        %s_last.complaint = \"is NULL\", %s_last.other = 0;\n"
                    "        %s;\n    }\n",
                    *way, prefix, FIRTH_BAD_ARGUMENT, prefix, *way, prefix, prefix, give_up);
    firth_c_print_results(out, entry->lowered);
    for (int i = 0; i < s->ports.count; i++)
        FIRTH_PUSH(arena, addresses, address_of(out, s, i));
    firth_print(out,
                "    long long firth_sizes[] = {%s};\n"
                "    void *const firth_given[] = {%s};\n"
                "    if (%s_call(firth_sizes, firth_given)) %s;\n    {\n",
                list_sizes(arena, s->subject), firth_join(arena, addresses), prefix, give_up);
    firth_c_print_outcomes(out, entry->lowered);
    firth_print(out, "    }\n}\n");
}

/* The whole */

static bool is_primal_name(const firth_c_signature *s, const char *name) {
    FIRTH_EACH (port, s->ports)
        if (port->slot && strcmp(port->slot->name, name) == 0) return true;
    return false;
}

static firth_status check_signature(const firth_c_job *job, const firth_c_signature *s,
                                    firth_error *error) {
    const firth_c_function *namesake = firth_c_find_function(job->unit, s->name);
    if (firth_c_defines(job->unit, s->name))
        return firth_fail(
            error, namesake ? namesake->location : s->function->location, FIRTH_BAD_INPUT,
            "the sources define `%s` already; rename that, or choose another entry", s->name);
    FIRTH_EACH (port, s->ports) {
        if (port->name && is_primal_name(s, port->port->name))
            return firth_fail(error, s->function->location, FIRTH_BAD_INPUT,
                              "it already has an input named %s, which is the name of a derivative",
                              port->port->name);
        bool is_open = firth_is_constant(port->array->extents[0], FIRTH_UNKNOWN_EXTENT);
        if (is_open && port->slot && port->slot->stride)
            return firth_fail(error, port->slot->location, FIRTH_UNSUPPORTED,
                              "the length of `%s` cannot be inferred; give --extent '%s=...'",
                              base_of(job->arena, port->slot), base_of(job->arena, port->slot));
        if (job->options.is_small && port->slot && (port->slot->stride || port->absence >= 0))
            return firth_fail(
                error, port->slot->location, FIRTH_UNSUPPORTED,
                "`%s` %s, so a derivative needs a heap for it, which --small does without",
                port->slot->name,
                port->slot->stride ? "is spread over an array of structs" : "may be NULL");
        if (!firth_is_known_at_entry(s->subject->program->code,
                                     firth_element_count(s->subject->program->code, port->array)))
            return firth_fail(error, s->function->location, FIRTH_UNSUPPORTED,
                              "the length of `%s` depends on data, so C could not give it storage",
                              port->port->name);
    }
    return FIRTH_OK;
}

firth_status firth_build_c_derivative(const firth_c_job *job, const firth_c_function *function,
                                      firth_standalone_request request, firth_c_built *built,
                                      firth_error *error) {
    firth_arena *arena = job->arena;
    firth_c_subject subject;
    FIRTH_TRY(firth_make_c_subject(job, function, false, &subject, error));
    FIRTH_TRY(firth_derive(job, subject.program, &(firth_notes){0}, error));
    firth_c_signature s = firth_sign_derivative(arena, function, &subject,
                                                firth_derivative_suffix(&job->options.derivative));
    FIRTH_TRY(check_signature(job, &s, error));
    const char *prefix = firth_code_prefix(arena, s.name);
    firth_text call = {.arena = arena}, entry = call, before = call, after = call, header = call;
    firth_built_statuses statuses = firth_statuses_of_function(arena, subject.program);
    firth_declare_statuses(&header, &request.file->fortran, s.name, statuses);
    FIRTH_TRY(firth_declare_derivative(&header, job, &s, error));
    firth_bind_c_derivative(&request.file->fortran, &s);
    print_call(&call, job, &s, prefix);
    firth_c_assert_platform(&entry, s.function);
    print_entry(&entry, &s, prefix);

    request.name = s.name;
    request.shares_file = true;
    firth_print(&before, "%s", subject.declarations);
    FIRTH_TRY(firth_print_program(&before, job, subject.program,
                                  firth_format(arena, "The derivative of %s", function->name),
                                  firth_string(&call), request, error));
    print_outcome(&before, job, &s, prefix, statuses);
    firth_print(&after, "\n#line 1 \"<%s>\"\n%s", s.name, subject.definitions);
    firth_c_print_shielded(&after, job->unit, (int)job->unit->text.length, firth_string(&entry));
    *built = (firth_c_built){
        {before.bytes, before.length}, {after.bytes, after.length}, firth_string(&header)};
    return FIRTH_OK;
}
