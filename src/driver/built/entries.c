#include "driver/built/entries.h"

#include "driver/identifier.h"
#include "driver/prototype.h"
#include "driver/shapes.h"

enum { LARGEST_WORKSPACE_ON_STACK = 4096 };

/* Workspaces */

void firth_print_taking_room(firth_text *out, const firth_c_job *job, const char *name) {
    if (job->options.is_small)
        firth_print(out, "    static char small[%s_WORKSPACE_BYTES], is_taken;\n",
                    firth_capitals(out->arena, name));
    else
        firth_print(out, "    char small[%d];\n",
                    LARGEST_WORKSPACE_ON_STACK + FIRTH_WORKSPACE_SLACK);
    firth_print(out,
                "    _Bool fits = bytes >= 0 && bytes <= (long long)sizeof small;\n"
                "    void *room = %s;\n",
                job->options.is_small
                    ? "fits && !__atomic_test_and_set(&is_taken, __ATOMIC_ACQUIRE) ? small : 0"
                    : "fits ? small : firth_borrow_scratch(bytes)");
}

void firth_print_leaving_room(firth_text *out, const firth_c_job *job) {
    firth_print(out, job->options.is_small
                         ? "    if (room) __atomic_clear(&is_taken, __ATOMIC_RELEASE);\n"
                         : "    if (!fits) firth_return_scratch(room);\n");
}

typedef struct entries {
    firth_text *out;
    const firth_c_job *job;
    const firth_program *program;
    const char *name, *prefix, *linkage;
    firth_parameters all, sizes;
} entries;

static void refuse_negative_sizes(const entries *e, const char *answer) {
    for (int i = 0; i < e->sizes.count; i++)
        firth_print(e->out, "    if (sizes[%d] < 0) return %s;\n", i, answer);
}

static void print_need(const entries *e) {
    firth_print(e->out, "static long long %s_need(int threads, const long long *sizes) {\n",
                e->prefix);
    refuse_negative_sizes(e, "-1");
    firth_print(e->out,
                "    long long bytes = %s_workspace(threads, sizes);\n"
                "    return bytes < 0 ? -1 : bytes + %d; /* with room to align it */\n"
                "}\n\n",
                e->prefix, FIRTH_WORKSPACE_SLACK);
}

/* Calls */

/* A workspace is judged by the limit of threads, so the status is the same from any thread. */
static void print_call(const entries *e) {
    int inputs = e->program->inputs.count, results = e->program->results.count;
    firth_print(
        e->out,
        "static int %s_call(const firth_loan *loan, const long long *sizes, void **tensors) "
        "{\n",
        e->prefix);
    refuse_negative_sizes(e, "FIRTH_BAD_ARGUMENT");
    firth_print(e->out, "    int status = %s_refusal(sizes);\n    if (status) return status;\n",
                e->prefix);
    firth_print(
        e->out,
        "    if (!firth_is_sound_loan(loan)) return FIRTH_BAD_ARGUMENT;\n"
        "    const int wanted = loan->threads ? loan->threads : %d;\n"
        "    const int limit = firth_thread_limit(wanted), team = firth_team_size(wanted);\n"
        "    const long long need = %s_need(limit, sizes);\n"
        "    if (need < 0) return %d;\n"
        "    if (!loan->workspace) return FIRTH_BAD_ARGUMENT;\n"
        "    if (loan->workspace_bytes < need) return %d;\n",
        e->job->options.threads, e->prefix, FIRTH_OUT_OF_MEMORY, FIRTH_SHORT_WORKSPACE);
    firth_print(e->out,
                "    long long bytes[%d], extents[%d][%d];\n"
                "    const char *weights = 0;\n"
                "    %s_measure(sizes, bytes);\n"
                "    status = firth_test_tensors(tensors, bytes, %d, %d);\n"
                "    if (!status) status = %s_weights(loan->weights, &weights);\n"
                "    if (status) return status;\n"
                "    const firth_host host = firth_host_of(loan);\n"
                "    return %s_run(&host, weights, firth_align(loan->workspace), team < limit ? "
                "team : limit,\n"
                "            sizes, (const void *const *)tensors, tensors + %d, extents);\n"
                "}\n\n",
                inputs + results + 1, results + 1, FIRTH_MAX_RANK, e->prefix, inputs,
                inputs + results, e->prefix, e->prefix, inputs);
}

void firth_print_entry_head(firth_text *out, const firth_options *options, const char *name,
                            const char *parameters) {
    if (firth_is_for_nvcc(options))
        firth_print(out, "int %s_entry(%s) __asm__(\"%s\");\nint %s_entry(%s) {\n",
                    firth_code_prefix(out->arena, name), parameters, name,
                    firth_code_prefix(out->arena, name), parameters);
    else
        firth_print(out, "int %s(%s) {\n", name, parameters);
}

/* Prints the head of a public function, and the list of its sizes. */
static void begin(const entries *e, const char *type, const char *ending, const char *first,
                  firth_parameters parameters) {
    const char *list = firth_spell_parameters(e->out->arena, first, parameters, true);
    firth_print(e->out, "%s", firth_mark_of_ports(e->program));
    if (*ending || *e->linkage)
        firth_print(e->out, "%s%s %s%s(%s) {\n", e->linkage, type, e->name, ending, list);
    else
        firth_print_entry_head(e->out, &e->job->options, e->name, list);
    firth_print(e->out, "    const long long sizes[] = {%s};\n",
                e->sizes.count ? firth_list_arguments(e->out->arena, e->sizes) : "0");
}

static void print_tensors(const entries *e) {
    const firth_tensor_ports sides[] = {e->program->inputs, e->program->results};
    firth_print(e->out, "    void *tensors[] = {");
    for (int side = 0; side < FIRTH_COUNT(sides); side++)
        FIRTH_EACH (port, sides[side])
            FIRTH_EACH (p, e->all)
                if (p->port == port) firth_print(e->out, "(void *)%s, ", p->name);
    firth_print(e->out, "0};\n");
}

static void print_questions(const entries *e) {
    int threads = e->job->options.threads;
    begin(e, "__INT64_TYPE__", "_workspace", NULL, e->sizes);
    firth_print(e->out, "    return %s_need(firth_thread_limit(%d), sizes);\n}\n\n", e->prefix,
                threads);
    begin(e, "__INT64_TYPE__", "_workspace_for", "int threads", e->sizes);
    firth_print(e->out,
                "    return threads < 0 ? -1 : %s_need(firth_thread_limit(threads ? threads : %d), "
                "sizes);\n}\n\n",
                e->prefix, threads);
    begin(e, "__INT64_TYPE__", "_extent", "int result, int axis", e->sizes);
    refuse_negative_sizes(e, "-1");
    firth_print(e->out,
                "    long long extent = %s_extent(result, axis, sizes);\n"
                "    return extent < 0 ? -1 : extent;\n"
                "}\n\n",
                e->prefix);
}

static void print_borrowers(const entries *e, const char *context) {
    firth_print(e->out, "struct %s;\n\n", context);
    begin(e, "int", "_in", firth_format(e->out->arena, "const struct %s *context", context),
          e->all);
    print_tensors(e);
    firth_print(e->out,
                "    firth_loan loan;\n"
                "    if (!context) return FIRTH_BAD_ARGUMENT;\n"
                "    __builtin_memcpy(&loan, context, sizeof loan);\n"
                "    return %s_call(&loan, sizes, tensors);\n"
                "}\n\n",
                e->prefix);
    begin(e, "int", "_with", "void *workspace", e->all);
    print_tensors(e);
    firth_print(e->out,
                "    const firth_loan loan = {.workspace = workspace, .workspace_bytes = "
                "__LONG_LONG_MAX__};\n"
                "    return %s_call(&loan, sizes, tensors);\n"
                "}\n\n",
                e->prefix);
}

static void print_plain(const entries *e) {
    begin(e, "int", "", NULL, e->all);
    print_tensors(e);
    firth_print(e->out,
                "    const int threads = firth_usable_threads(%d);\n"
                "    const long long bytes = %s_need(threads, sizes);\n",
                e->job->options.threads, e->prefix);
    firth_print_taking_room(e->out, e->job, e->name);
    firth_print(e->out,
                "    const firth_loan loan = {.workspace = room, .workspace_bytes = bytes, "
                ".threads = threads};\n"
                "    int status = room || bytes < 0 ? %s_call(&loan, sizes, tensors) : %d;\n",
                e->prefix, FIRTH_OUT_OF_MEMORY);
    firth_print_leaving_room(e->out, e->job);
    firth_print(e->out, "    return status;\n}\n\n");
}

void firth_print_entries(firth_text *out, const firth_c_job *job, const firth_program *program,
                         const firth_standalone_request *request) {
    firth_parameters all = firth_list_parameters(out->arena, program);
    entries e = {out,
                 job,
                 program,
                 request->name,
                 firth_code_prefix(out->arena, request->name),
                 request->is_static ? "static " : "",
                 all,
                 firth_only_sizes(all, program)};
    firth_print_refusal(out, program, e.prefix);
    firth_print_measures(out, program, e.prefix);
    print_need(&e);
    print_call(&e);
    print_plain(&e);
    if (request->is_static) return;
    print_borrowers(&e, firth_format(out->arena, "%s_context", request->model));
    firth_print_extents(out, program, e.prefix);
    print_questions(&e);
}
