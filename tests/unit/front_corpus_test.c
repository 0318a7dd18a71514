/* Runs each function with external linkage of each C file in tests/front three ways, on the same
 * made-up inputs: as cc builds it, on the interpreter as one graph, and spliced, with the
 * interpreter as each region's kernel. All three must give the same bits.
 *
 * Integer inputs named n, m and k are sizes. A function is understood whole unless its name starts
 * with `partly_`. The line of each loop that is left as written says `// refused: PART OF REASON`,
 * and each region's kernel must run unless a line of the file says `// may fall back`. */
#include "base/process.h"
#include "base/scratch_folder.h"
#include "front/c/entry.h"
#include "ir/evaluate.h"
#include "ir/interpret.h"
#include "ir/verify.h"

#include <dlfcn.h>
#include <glob.h>
#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

enum { LENGTH = 2048, MAX_ARGUMENTS = 64 };

typedef struct subject {
    const firth_c_function *function;
    firth_c_entry entry;
} subject;

typedef struct trial {
    firth_arena *arena;
    firth_error *error;
    const char *path, *folder;
    firth_strings lines;
    firth_c_unit *unit;
    FIRTH_LIST(subject) subjects;
    FIRTH_LIST(firth_c_region *) regions;
    int *runs; /* of each region's kernel */
    int refusal_count;
    firth_status kernel_status;
    void *plain, *spliced;
} trial;

typedef struct data {
    void *slots[MAX_ARGUMENTS];
    long long lengths[MAX_ARGUMENTS];
    firth_scalar result;
} data;

#define FAIL(t, where, ...) firth_fail((t)->error, where, FIRTH_INTERNAL_ERROR, __VA_ARGS__)

static int count_lines_with(trial *t, const char *text) {
    int count = 0;
    FIRTH_EACH (line, t->lines)
        count += strstr(*line, text) != NULL;
    return count;
}

static firth_status check_refusal(trial *t, const firth_c_loop *loop) {
    const char *expected = strstr(t->lines.items[loop->location.line - 1], "// refused: ");
    t->refusal_count++;
    if (expected && strstr(loop->refusal, expected + strlen("// refused: "))) return FIRTH_OK;
    return FAIL(t, loop->location, "refused because %s", loop->refusal);
}

static firth_status add_regions(trial *t, const firth_c_function *function) {
    firth_c_regions regions = firth_c_find_regions(t->unit, function);
    FIRTH_EACH (loop, regions.refused)
        FIRTH_TRY(check_refusal(t, loop));
    FIRTH_EACH (region, regions.taken) {
        FIRTH_TRY(firth_verify((*region)->graph, t->error));
        if (function->is_static) continue; /* it may only ever run inside its callers' regions */
        (*region)->kernel = firth_format(t->arena, "kernel%d", t->regions.count);
        FIRTH_PUSH(t->arena, t->regions, *region);
    }
    return FIRTH_OK;
}

static firth_status add_subject(trial *t, const firth_c_function *function) {
    subject s = {.function = function};
    FIRTH_TRY(firth_c_describe_entry(t->unit, function, &s.entry, t->error));
    bool is_partial = strncmp(function->name, "partly_", 7) == 0;
    if (!s.entry.graph && !is_partial)
        return FAIL(t, s.entry.refusal_location, "%s", s.entry.refusal);
    if (s.entry.graph) FIRTH_TRY(firth_verify(s.entry.graph, t->error));
    FIRTH_PUSH(t->arena, t->subjects, s);
    return FIRTH_OK;
}

static const char *c_name(firth_type type) {
    static const char *const names[] = {
        "void",      "_Bool",         "signed char",    "short",    "int",
        "long long", "unsigned char", "unsigned short", "unsigned", "unsigned long long",
        "float",     "double",        "long double"};
    return names[type];
}

static firth_type result_type(const firth_graph *g, int index) {
    return g->nodes.items[g->nodes.count - 1]->inputs[index]->type;
}

static void print_kernel(firth_text *out, const firth_c_region *region, int index) {
    const firth_graph *g = region->graph;
    firth_text list = {.arena = out->arena};
    firth_print(out, "static int %s(", region->kernel);
    for (int i = 0; i < g->parameters.count + g->result_count; i++) {
        const firth_parameter *p = i < g->parameters.count ? &g->parameters.items[i] : NULL;
        firth_type type = p ? p->type : result_type(g, i - g->parameters.count);
        firth_print(out, "%s%s %sa%d", i ? ", " : "", p && p->rank ? "void" : c_name(type),
                    p && !p->rank ? "" : "*", i);
        firth_print(&list, "%sa%d, ", p && !p->rank ? "&" : "", i);
    }
    firth_print(out, ") { return test_kernel(test_trial, %d, (void *[]){%s 0}); }\n", index,
                firth_string(&list));
}

static int run_kernel(trial *t, int index, void **values) {
    const firth_graph *g = t->regions.items[index]->graph;
    firth_argument arguments[MAX_ARGUMENTS] = {0};
    firth_scalar results[MAX_ARGUMENTS];
    for (int i = 0; i < g->parameters.count; i++)
        if (g->parameters.items[i].rank)
            arguments[i] = (firth_argument){.elements = values[i], .length = INT32_MAX};
        else
            arguments[i].scalar = firth_load_scalar(g->parameters.items[i].type, values[i]);
    t->runs[index]++;
    if (t->kernel_status || (t->kernel_status = firth_interpret(g, arguments, results, t->error)))
        return 1;
    for (int i = 0; i < g->result_count; i++)
        firth_store_scalar(result_type(g, i), values[g->parameters.count + i], results[i]);
    return 0;
}

static void close_library(void *library) {
    dlclose(library);
}

static firth_status build(trial *t, int count, const char *name, void **library) {
    firth_text code = {.arena = t->arena}, output = {.arena = t->arena};
    firth_print(&code, "void *test_trial;\nint (*test_kernel)(void *, int, void **);\n");
    for (int i = 0; i < count; i++)
        print_kernel(&code, t->regions.items[i], i);
    firth_c_splice(&code, t->unit, count, t->regions.items);
    for (int i = 0; i < t->subjects.count; i++)
        firth_print(
            &code,
            "#define firth_call_entry call%d\n#define firth_get_defaults defaults%d\n"
            "#define firth_set_globals globals%d\n%s"
            "#undef firth_call_entry\n#undef firth_get_defaults\n#undef firth_set_globals\n",
            i, i, i, t->subjects.items[i].entry.harness);
    const char *path = firth_path_from(t->arena, t->folder, name);
    const char *words[] = {"cc",
                           "-xc",
                           "-",
                           "-O1",
                           "-ffp-contract=off",
                           "-Wall",
                           "-Wextra",
                           "-Werror",
                           "-Wno-unknown-pragmas",
                           "-shared",
                           "-fPIC",
                           "-Wl,-Bsymbolic",
                           "-Itests/front",
                           "-lm",
                           "-o",
                           path};
    firth_command command = {.role = "the C compiler",
                             .advice = "install one",
                             .words = {words, FIRTH_COUNT(words), 0},
                             .input = {code.bytes, code.length}};
    FIRTH_TRY(firth_run_command(t->arena, &command, &output, t->error));
    if (!(*library = dlopen(path, RTLD_NOW)))
        return FAIL(t, firth_in_file(t->path), "%s", dlerror());
    firth_defer(t->arena, close_library, *library);
    int (*kernel)(trial *, int, void **) = run_kernel;
    memcpy(dlsym(*library, "test_kernel"), (void *)&kernel, sizeof kernel);
    *(void **)dlsym(*library, "test_trial") = t;
    return FIRTH_OK;
}

static bool slot_value(const firth_node *leaf, void *inputs, firth_scalar *value) {
    *value = firth_load_scalar(leaf->type, ((data *)inputs)->slots[leaf->index]);
    return true;
}

static long long length_of(const firth_c_slot *slot, data *inputs) {
    long long length = 1;
    for (int axis = 0; axis < slot->rank; axis++) {
        firth_scalar extent = {.integer = slot->rank == 1 ? LENGTH : 32};
        if (slot->extents[axis]) firth_evaluate(slot->extents[axis], slot_value, inputs, &extent);
        length *= extent.integer;
    }
    return length;
}

/* Integers are small, so that they can be indices. */
static void invent(data *inputs, int i, const firth_c_slot *slot, const int *sizes,
                   uint64_t *seed) {
    const char *name = strrchr(slot->name, '.') ? strrchr(slot->name, '.') + 1 : slot->name;
    const char *letter = slot->rank || name[1] ? NULL : strchr("nmk", *name);
    for (long long k = 0; k < inputs->lengths[i]; k++) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        firth_scalar value = {.f64 = (double)(*seed >> 40) / (1 << 22) - 2};
        if (!firth_is_floating(slot->type))
            value.f64 = (double)((*seed >> 40) % (slot->type == FIRTH_BOOL ? 2 : 16));
        if (letter) value.f64 = sizes[*letter == 'n' ? 0 : *letter == 'm' ? 1 : 2];
        firth_store_scalar(slot->type, (char *)inputs->slots[i] + k * firth_type_size(slot->type),
                           firth_convert_scalar(slot->type, FIRTH_F64, value));
    }
}

static data make_inputs(trial *t, const firth_c_entry *entry, const int *sizes) {
    data inputs = {0};
    uint64_t seed = (uint64_t)sizes[0] + 1;
    for (int arrays = 0; arrays < 2; arrays++)
        for (int i = 0; i < entry->slots.count; i++) {
            const firth_c_slot *slot = &entry->slots.items[i];
            if ((slot->rank > 0) != arrays) continue;
            inputs.lengths[i] = length_of(slot, &inputs);
            inputs.slots[i] = firth_allocate(t->arena, (size_t)inputs.lengths[i] + 1,
                                             (size_t)firth_type_size(slot->type));
            invent(&inputs, i, slot, sizes, &seed);
        }
    return inputs;
}

static void call(trial *t, void *library, int index, data *d) {
    void (*entry)(void **, const long long *, void *);
    void *symbol = dlsym(library, firth_format(t->arena, "call%d", index));
    memcpy((void *)&entry, (void *)&symbol, sizeof entry);
    entry(d->slots, d->lengths, &d->result);
}

static firth_status interpret(trial *t, const firth_c_entry *entry, data *d) {
    firth_argument arguments[MAX_ARGUMENTS];
    for (int i = 0; i < entry->slots.count; i++)
        arguments[i] = (firth_argument){firth_load_scalar(entry->slots.items[i].type, d->slots[i]),
                                        d->slots[i], d->lengths[i]};
    return firth_interpret(entry->graph, arguments, &d->result, t->error);
}

static firth_status compare_values(trial *t, const subject *s, const char *what, firth_type type,
                                   const char *expected, const char *actual) {
    long double a = firth_convert_scalar(FIRTH_LONG_DOUBLE, type, firth_load_scalar(type, expected))
                        .long_double;
    long double b =
        firth_convert_scalar(FIRTH_LONG_DOUBLE, type, firth_load_scalar(type, actual)).long_double;
    if ((a == b && __builtin_signbitl(a) == __builtin_signbitl(b)) || (a != a && b != b))
        return FIRTH_OK;
    return FAIL(t, s->function->location, "%s: %s has %.20Lg where cc gives %.20Lg",
                s->function->name, what, b, a);
}

static firth_status compare(trial *t, const subject *s, const char *way, const data *expected,
                            const data *actual) {
    for (int i = 0; i < s->entry.slots.count; i++) {
        const firth_c_slot *slot = &s->entry.slots.items[i];
        const char *what = firth_format(t->arena, "%s, %s", way, slot->name);
        int size = firth_type_size(slot->type);
        for (long long k = 0; k < expected->lengths[i] * size; k += size)
            FIRTH_TRY(compare_values(t, s, what, slot->type, (char *)expected->slots[i] + k,
                                     (char *)actual->slots[i] + k));
    }
    if (s->entry.result == FIRTH_VOID) return FIRTH_OK;
    return compare_values(t, s, firth_format(t->arena, "%s, the result", way), s->entry.result,
                          (const char *)&expected->result, (const char *)&actual->result);
}

static firth_status run_subject(trial *t, int index, const int *sizes) {
    const subject *s = &t->subjects.items[index];
    data plain = make_inputs(t, &s->entry, sizes), spliced = make_inputs(t, &s->entry, sizes);
    call(t, t->plain, index, &plain);
    call(t, t->spliced, index, &spliced);
    FIRTH_TRY(t->kernel_status);
    FIRTH_TRY(compare(t, s, "spliced", &plain, &spliced));
    if (!s->entry.graph) return FIRTH_OK;
    data whole = make_inputs(t, &s->entry, sizes);
    FIRTH_TRY(interpret(t, &s->entry, &whole));
    return compare(t, s, "as one graph", &plain, &whole);
}

static firth_status analyse(trial *t) {
    firth_text text = {.arena = t->arena};
    FIRTH_TRY(firth_read_file(t->arena, t->path, &text, t->error));
    for (const char *line = firth_string(&text); *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        FIRTH_PUSH(t->arena, t->lines, firth_format(t->arena, "%.*s", length, line));
        line += length;
    }
    FIRTH_TRY(
        firth_c_parse(t->arena, &(firth_c_sources){.paths = {&t->path, 1, 1}}, &t->unit, t->error));
    firth_c_functions functions = firth_c_list_functions(t->unit);
    FIRTH_EACH (function, functions) {
        FIRTH_TRY(add_regions(t, function));
        if (!function->is_static) FIRTH_TRY(add_subject(t, function));
    }
    if (t->refusal_count == count_lines_with(t, "// refused: ")) return FIRTH_OK;
    return FAIL(t, firth_in_file(t->path), "a loop that should be refused is not");
}

static firth_status try_file(firth_arena *arena, void *path, firth_error *error) {
    static const int sizes[][3] = {{0, 0, 0}, {1, 1, 1},  {2, 3, 1},
                                   {7, 5, 3}, {12, 9, 4}, {13, 16, 6}};
    trial t = {.arena = arena, .error = error, .path = path};
    FIRTH_TRY(analyse(&t));
    t.runs = FIRTH_NEW_ARRAY(arena, int, t.regions.count);
    FIRTH_TRY(firth_scratch_folder(arena, P_tmpdir, &t.folder, error));
    FIRTH_TRY(build(&t, 0, "plain.so", &t.plain));
    FIRTH_TRY(build(&t, t.regions.count, "spliced.so", &t.spliced));
    for (int i = 0; i < t.subjects.count; i++)
        for (int k = 0; k < FIRTH_COUNT(sizes); k++)
            FIRTH_TRY(run_subject(&t, i, sizes[k]));
    for (int i = 0; i < t.regions.count; i++)
        if (!t.runs[i] && !count_lines_with(&t, "// may fall back"))
            return FAIL(&t, t.regions.items[i]->graph->location, "this region's kernel never ran");
    return FIRTH_OK;
}

static void agrees_with_cc(void **path) {
    firth_error error;
    if (firth_with_arena(try_file, *path, &error) == FIRTH_OK) return;
    if (strstr(error.message, "install libclang")) skip();
    fail_msg("%s", error.message);
}

int main(int count, char **arguments) {
    glob_t files;
    if (glob(count > 1 ? arguments[1] : "tests/front/*.c", 0, NULL, &files)) return 1;
    struct CMUnitTest tests[files.gl_pathc];
    for (size_t i = 0; i < files.gl_pathc; i++)
        tests[i] =
            (struct CMUnitTest){files.gl_pathv[i], agrees_with_cc, NULL, NULL, files.gl_pathv[i]};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    globfree(&files);
    return failures;
}
