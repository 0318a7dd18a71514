/* Prints the unit with each region as
 *
 *   { results; if (guards && kernel(arguments, &results) == 0) { assign them } else { the text } }
 *
 * and a #line after each insertion, so that the user's text keeps its place in messages. */
#include "front/c/guards.h"
#include "front/c/platform.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_INDENT = 200 };

static const char helpers[] =
    "#define FIRTH_HAS_TYPE(x, type) __builtin_types_compatible_p(__typeof__(x), type)\n"
    "#define FIRTH_HAS_VALUE(x, value) (FIRTH_HAS_TYPE(x, __typeof__(value)) && (x) == (value))\n"
    "#define FIRTH_DISTANCE(a, b) ((long long)((__UINTPTR_TYPE__)(b) - (__UINTPTR_TYPE__)(a)))\n";

/* Continues at the line and column of an offset. */
static void resume(firth_text *out, const firth_c_unit *unit, int offset) {
    int low = 0, high = unit->lines.count - 1;
    while (low < high) {
        int middle = high - (high - low) / 2;
        if (unit->lines.items[middle].offset <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    const c_line *line = &unit->lines.items[low];
    firth_c_print_line(out, line->location);
    char next = unit->text.bytes[offset];
    for (int i = line->offset;
         next != '\n' && next != '\r' && i < offset && i < line->offset + MAX_INDENT; i++)
        firth_append(out, unit->text.bytes[i] == '\t' ? "\t" : " ", 1);
}

void firth_c_print_results(firth_text *out, const c_lowered *lowered) {
    const firth_graph *g = lowered->graph;
    const firth_node *last = g->nodes.items[g->nodes.count - 1];
    for (int i = 0; i < g->result_count; i++)
        firth_print(out, "    %s firth_result%d = 0;\n",
                    firth_c_scalar_type(last->inputs[i]->type)->name, i);
}

static void print_tests(firth_text *out, firth_strings tests) {
    FIRTH_EACH (test, tests)
        firth_print(out, "        %s &&\n", *test);
}

static void print_call(firth_text *out, const firth_c_region *region) {
    const c_lowered *lowered = region->span->lowered;
    const firth_graph *g = lowered->graph;
    firth_print(out, "        %s(", region->kernel);
    for (int i = 0; i < g->parameters.count; i++)
        firth_print(out, "%s%s%s", i ? ", " : "", g->parameters.items[i].rank ? "(void *)" : "",
                    lowered->arguments.items[i]);
    for (int i = 0; i < g->result_count; i++)
        firth_print(out, "%s&firth_result%d", i || g->parameters.count ? ", " : "", i);
    firth_print(out, ") == 0");
}

/* Every pointer is computed before any is assigned, since one may be the base of another. */
void firth_c_print_outcomes(firth_text *out, const c_lowered *lowered) {
    for (int i = 0; i < lowered->outcomes.count; i++) {
        const c_outcome *o = &lowered->outcomes.items[i];
        if (!o->is_pointer) continue;
        firth_print(out, "        void *firth_pointer%d = ", i);
        for (int k = 0; k < o->bases.count; k++)
            firth_print(out, "firth_result%d == %d ? (char *)%s + firth_result%d : ", o->choice,
                        k + 1, o->bases.items[k], o->result);
        firth_print(out, "(char *)0;\n");
    }
    for (int i = 0; i < lowered->outcomes.count; i++) {
        const c_outcome *o = &lowered->outcomes.items[i];
        firth_print(out, "        %s = firth_%s%d;\n", o->lvalue,
                    o->is_pointer ? "pointer" : "result", o->is_pointer ? i : o->result);
    }
    if (lowered->returns == C_NEVER) return;
    firth_print(out, "        ");
    if (lowered->returns != C_ALWAYS) firth_print(out, "if (firth_result%d) ", lowered->returns);
    if (lowered->returned == C_NEVER)
        firth_print(out, "return;\n");
    else
        firth_print(out, "return firth_result%d;\n", lowered->returned);
}

static int begin_of(const firth_c_region *region) {
    return region->span->statements[0]->text.begin;
}

/* The user asked for a GPU, so their own loops must not run in silence. */
static void print_fall_back(firth_text *out, const firth_c_unit *unit,
                            const firth_c_region *region) {
    firth_location first = region->loops.items[0].location;
    const char *place = firth_format(unit->arena, "%s:%d", first.file, first.line);
    firth_text call = {.arena = unit->arena};
    firth_print(&call, "        firth_gpu->fall_back(\"");
    firth_print_escaped(&call, place, strlen(place));
    firth_print(&call, "\");\n");
    firth_c_print_shielded(out, unit, begin_of(region), firth_string(&call));
}

/* A kernel takes as many threads as OpenMP offers, so the user's clauses set that for a while. */
static void print_team(firth_text *out, const firth_c_unit *unit, const c_lowered *lowered,
                       bool is_start) {
    if (!lowered->team_size) return;
    if (!unit->follows_openmp) firth_print(out, "#ifdef _OPENMP\n");
    if (is_start)
        firth_print(out,
                    "    extern int omp_get_max_threads(void);\n"
                    "    extern void omp_set_num_threads(int);\n"
                    "    const int firth_team = omp_get_max_threads();\n"
                    "    omp_set_num_threads((int)(%s));\n",
                    lowered->team_size);
    else
        firth_print(out, "        omp_set_num_threads(firth_team);\n");
    if (!unit->follows_openmp) firth_print(out, "#endif\n");
}

static void print_opening(firth_text *out, const firth_c_unit *unit, const firth_c_region *region) {
    const c_lowered *lowered = region->span->lowered;
    firth_text head = {.arena = unit->arena}, call = {.arena = unit->arena};
    firth_c_print_results(&head, lowered);
    print_tests(&call, firth_c_list_platform_tests(unit->arena, region->span->count,
                                                   region->span->statements));
    print_tests(&call, lowered->type_tests);
    print_tests(&call, lowered->first_tests);
    print_tests(&call, lowered->tests);
    if (region->worth) firth_print(&call, "        %s &&\n", region->worth);
    print_call(&call, region);
    firth_print(&call, ") {\n");
    print_team(&call, unit, lowered, false);
    firth_c_print_outcomes(&call, lowered);

    firth_print(out, "{\n");
    firth_c_print_shielded(out, unit, begin_of(region), firth_string(&head));
    print_team(out, unit, lowered, true);
    firth_print(out, "    if (\n");
    if (!unit->is_preprocessed) firth_c_print_macro_guards(out, unit, region->span);
    firth_c_print_shielded(out, unit, begin_of(region), firth_string(&call));
    firth_print(out, "    } else {\n");
    print_team(out, unit, lowered, false);
    if (region->is_on_gpu) print_fall_back(out, unit, region);
}

/* Without macros the opening needs no directives, so a debugger can have it all at the region's
 * line. */
static void print_opening_in_line(firth_text *out, const firth_c_unit *unit,
                                  const firth_c_region *region) {
    size_t start = out->length;
    print_opening(out, unit, region);
    for (size_t i = start; unit->is_preprocessed && i < out->length; i++)
        if (out->bytes[i] == '\n') out->bytes[i] = ' ';
}

/* Prints the text between two regions. */
static void print_between(firth_text *out, const firth_c_unit *unit, int begin, int end) {
    c_insertion added = unit->prologue;
    if (added.text && begin < added.offset && added.offset <= end) {
        firth_append(out, unit->text.bytes + begin, (size_t)(added.offset - begin));
        firth_print(out, "\n");
        firth_c_print_shielded(out, unit, added.offset, added.text);
        resume(out, unit, begin = added.offset);
    }
    firth_append(out, unit->text.bytes + begin, (size_t)(end - begin));
}

static int by_offset(const void *a, const void *b) {
    return begin_of(*(firth_c_region *const *)a) - begin_of(*(firth_c_region *const *)b);
}

void firth_c_splice(firth_text *out, const firth_c_unit *unit, int count,
                    firth_c_region *const *regions) {
    firth_c_region **ordered = (firth_c_region **)firth_duplicate(
        unit->arena, (const void *)regions, (size_t)count, sizeof *regions);
    qsort((void *)ordered, (size_t)count, sizeof *ordered, by_offset);
    if (count || unit->prologue.text) firth_print(out, "%s", helpers);
    int done = 0;
    for (int i = 0; i < count; i++) {
        const c_span *span = ordered[i]->span;
        int begin = begin_of(ordered[i]), end = span->statements[span->count - 1]->text.end;
        print_between(out, unit, done, begin);
        print_opening_in_line(out, unit, ordered[i]);
        resume(out, unit, begin);
        firth_append(out, unit->text.bytes + begin, (size_t)(end - begin));
        firth_print(out, " } }\n");
        resume(out, unit, end);
        done = end;
    }
    print_between(out, unit, done, (int)unit->text.length);
}
