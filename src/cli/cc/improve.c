#include "cli/cc/improve.h"

#include "base/draft.h"
#include "base/words.h"
#include "cli/cc/dialect.h"
#include "cli/cc/halves.h"
#include "cli/cc/openmp.h"
#include "cli/cc/symbols.h"
#include "cli/report/report.h"
#include "driver/tools/cc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DECLINE(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED, __VA_ARGS__)

enum { FOR_THE_TEXT = FIRTH_CC_GENERAL | FIRTH_CC_MACHINE };

typedef struct work {
    firth_arena *arena;
    const firth_cc_call *call;
    const firth_improvement *task;
    const char *macros; /* that the compiler predefines */
    firth_options options;
    firth_error *error;
} work;

/* Running the compiler */

static firth_status start(const firth_cc_call *call, firth_strings arguments,
                          firth_process **process, firth_error *error) {
    firth_arena *arena = call->line.arena;
    firth_command cc = {.role = "the C compiler", .advice = "name one in FIRTH_CC"};
    firth_add_all(arena, &cc.words, call->compiler);
    firth_add_all(arena, &cc.words, arguments);
    FIRTH_PUSH(arena, cc.words, "-w");
    return firth_start_command(arena, &cc, process, error);
}

firth_status firth_run_quietly(const firth_cc_call *call, firth_strings arguments,
                               firth_error *error) {
    firth_process *process;
    FIRTH_TRY(start(call, arguments, &process, error));
    return firth_finish_command(process, &(firth_text){0}, error);
}

/* The user's flags of these roles, and then more. */
static firth_strings flags_for(const work *w, int roles, const char *more) {
    firth_strings flags = {0};
    firth_add_cc_arguments(&flags, &w->call->line, roles);
    firth_add_words(w->arena, &flags, more);
    return flags;
}

static const char *temporary(const work *w, const char *name) {
    return firth_format(w->arena, "%s/%s", w->call->folder, name);
}

static firth_status save(const work *w, const char *path, firth_bytes contents) {
    return firth_write_file(w->arena, path, 1, &contents, w->error);
}

/* Reading the source */

static firth_status preprocess(work *w) {
    /* Without -x, so that it shows if the compiler takes such a file for C++. */
    firth_strings probe = flags_for(w, FOR_THE_TEXT, "-E -dM");
    FIRTH_PUSH(w->arena, probe, temporary(w, "empty.c"));
    FIRTH_TRY(save(w, temporary(w, "empty.c"), firth_bytes_of("")));
    firth_strings flags = flags_for(w, FOR_THE_TEXT | FIRTH_CC_PREPROCESSOR, "-g0 -E -xc");
    FIRTH_PUSH(w->arena, flags, w->task->source->text);
    firth_process *prober, *preprocessor;
    firth_text macros, text;
    FIRTH_TRY(start(w->call, flags, &preprocessor, w->error));
    FIRTH_TRY(start(w->call, probe, &prober, w->error));
    FIRTH_TRY(firth_finish_command(prober, &macros, w->error));
    FIRTH_TRY(firth_finish_command(preprocessor, &text, w->error));
    w->macros = firth_string(&macros);
    w->options.sources.preprocessed = firth_string(&text);
    FIRTH_PUSH(w->arena, w->options.sources.paths, w->task->source->text);
    if (strlen(firth_string(&text)) < text.length) return DECLINE(w->error, "it holds a NUL byte");
    const char *obstacle = firth_object_to_target(w->macros);
    if (!obstacle) obstacle = firth_object_to_text(w->arena, firth_string(&text));
    return obstacle ? DECLINE(w->error, "%s", obstacle) : FIRTH_OK;
}

static bool has_loop_word(const char *line, const char *end) {
    while (line < end) {
        size_t length = 0;
        while (isalnum((unsigned char)line[length]) || line[length] == '_')
            length++;
        if ((length == 3 && strncmp(line, "for", 3) == 0) ||
            (length == 5 && strncmp(line, "while", 5) == 0))
            return true;
        line += length ? length : 1;
    }
    return false;
}

/* Spares libclang the many small files. A marker ends in 3 or 3 4 if a system header follows. */
static bool may_have_loops(const char *text) {
    bool is_system = false;
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        if (text[0] == '#' && text[1] == ' ')
            is_system = end[-1] == '3' || end[-1] == '4';
        else if (!is_system && has_loop_word(text, end))
            return true;
    }
    return false;
}

static firth_status write_report(const work *w, const firth_c_unit *unit,
                                 const firth_output *output) {
    firth_text report = {.arena = w->arena};
    firth_print_loops(&report, output);
    firth_c_unreads unread = firth_c_list_unread(unit);
    FIRTH_EACH (each, unread)
        firth_print(&report,
                    "%s:%d:%d: %s: left as written: libclang cannot read the function: %s\n",
                    each->location.file, each->location.line, each->location.column, each->function,
                    each->message);
    return save(w, w->task->report, firth_bytes_of(firth_string(&report)));
}

/* Making the object */

static firth_status start_half(const work *w, firth_strings flags, const char *name,
                               const char *text, const char *object, firth_process **process) {
    const char *words[] = {temporary(w, name), "-c", "-o", object};
    FIRTH_TRY(save(w, words[0], firth_bytes_of(text)));
    for (int i = 0; i < FIRTH_COUNT(words); i++)
        FIRTH_PUSH(w->arena, flags, words[i]);
    return start(w->call, flags, process, w->error);
}

static bool needs_libm(const firth_text *object) {
    firth_strings needed = firth_list_needed_symbols(object);
    FIRTH_EACH (name, needed) {
        if (firth_matches(*name, "_ZGV* sincos*")) return true;
        for (firth_math f = 0; f < FIRTH_MATH_COUNT; f++) {
            const char *stem = firth_math_name(f);
            if (firth_matches(*name, firth_format(object->arena, "%s %s[fl]", stem, stem)))
                return true;
        }
    }
    return false;
}

/* Whatever link would have taken the plain object must take this one. */
static firth_status join(const work *w, const char *text_path, const char *kernels_path,
                         bool has_threads) {
    firth_text text, kernels;
    FIRTH_TRY(firth_read_file(w->arena, text_path, &text, w->error));
    FIRTH_TRY(firth_read_file(w->arena, kernels_path, &kernels, w->error));
    if (needs_libm(&kernels) && !needs_libm(&text))
        return DECLINE(w->error, "its kernels would need -lm, and it does not");
    firth_weaken_openmp(&kernels);
    FIRTH_TRY(save(w, kernels_path, (firth_bytes){kernels.bytes, kernels.length}));

    firth_strings words = flags_for(w, 0, "-r -nostdlib -Wl,--build-id=none -o");
    const char *paths[] = {temporary(w, "joined.o"), text_path, kernels_path};
    for (int i = 0; i < FIRTH_COUNT(paths); i++)
        FIRTH_PUSH(w->arena, words, paths[i]);
    if (has_threads && firth_is_clang(w->macros)) FIRTH_PUSH(w->arena, words, firth_clang_wrapping);
    FIRTH_TRY(firth_run_quietly(w->call, words, w->error));
    return firth_publish(&(firth_draft){w->task->object, paths[0]}, w->error);
}

/* Lines alone, since a kernel's variables are not the user's. */
static void add_debugging(const work *w, firth_strings *flags) {
    FIRTH_EACH (argument, w->call->line.arguments)
        if (firth_matches(argument->text, "-gdwarf* -gz* -f*-prefix-map=* -fdebug-comp*-dir=*"))
            FIRTH_PUSH(w->arena, *flags, argument->text);
    FIRTH_PUSH(w->arena, *flags,
               firth_format(w->arena, "-fdebug-prefix-map=%s/=", w->call->folder));
    FIRTH_PUSH(w->arena, *flags, "-g1");
}

static firth_status make_object(const work *w, const firth_output *output) {
    firth_strings own = flags_for(w, FIRTH_CC_MACHINE, "-O3 -ffp-contract=off -fno-math-errno");
    firth_add_words(w->arena, &own, getenv("FIRTH_CFLAGS"));
    const char *directive = strstr(output->code, "#pragma omp");
    bool has_threads =
        w->options.threads != 1 && directive && directive < output->code + output->sources_at;
    if (has_threads) firth_add_openmp_to_kernels(&own, &w->call->line, firth_is_clang(w->macros));
    firth_halves halves = firth_cut_in_halves(w->arena, output, has_threads, w->macros, own);
    if (w->options.names_lines) add_debugging(w, &own);
    /* Only machine code can be joined. And gcc must be told to expand macros in such a file. */
    firth_strings users = flags_for(w, FOR_THE_TEXT, "-fno-lto -gno-split-dwarf");
    if (!firth_is_clang(w->macros)) FIRTH_PUSH(w->arena, users, "-fdirectives-only");

    const char *objects[] = {temporary(w, "text.o"), temporary(w, "kernels.o")};
    firth_process *text, *kernels;
    FIRTH_TRY(start_half(w, own, "firth-kernels.c", halves.kernels, objects[1], &kernels));
    FIRTH_TRY(start_half(w, users, "text.i", halves.text, objects[0], &text));
    FIRTH_TRY(firth_finish_command(text, &(firth_text){0}, w->error));
    FIRTH_TRY(firth_finish_command(kernels, &(firth_text){0}, w->error));
    return join(w, objects[0], objects[1], has_threads);
}

static bool has_kernels(const firth_output *output) {
    FIRTH_EACH (loop, output->loops)
        if (loop->is_taken) return true;
    return false;
}

static firth_status improve_unit(const work *w, firth_c_unit *unit) {
    firth_output output;
    FIRTH_TRY(firth_compile(w->arena, unit, &w->options, &output, w->error));
    FIRTH_TRY(write_report(w, unit, &output));
    return has_kernels(&output) || output.captures ? make_object(w, &output) : FIRTH_OK;
}

firth_status firth_improve(firth_arena *arena, void *data, firth_error *error) {
    const firth_improvement *task = data;
    firth_cc_call call = *task->call;
    call.line.arena = arena; /* the caller's cannot fail safely in this process */
    work w = {arena, &call, task, .options = call.settings.job.options, .error = error};
    FIRTH_TRY(preprocess(&w));
    const char *text = w.options.sources.preprocessed, *captured = w.options.capture.function;
    w.options.keeps_loops = call.obstacle || !may_have_loops(text);
    if (w.options.keeps_loops && !(captured && strstr(text, captured))) return FIRTH_OK;

    firth_adopt_dialect(&call.line, w.macros, call.settings.names_cpu, &w.options);
    firth_c_unit *unit;
    if (firth_c_parse(arena, &w.options.sources, &unit, error) != FIRTH_OK)
        return w.options.strict ? FIRTH_BAD_INPUT : FIRTH_UNSUPPORTED;
    firth_status status = improve_unit(&w, unit);
    bool must_succeed = w.options.strict || (captured && firth_c_find_function(unit, captured));
    return status != FIRTH_OK && must_succeed ? FIRTH_BAD_INPUT : status;
}
