/* A NaN in an input does not stop the run, since it may lie in padding that nothing reads. It is
 * named once a step gives a NaN. */
#include "cli/watch/debugging.h"

#include "cli/report/progress.h"
#include "cli/report/report.h"
#include "cli/watch/recording.h"
#include "driver/derived.h"
#include "watch/hooks.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CALLS_SHOWN = 10 };

typedef struct tainted_input {
    const char *name, *element;
} tainted_input;

static struct {
    FILE *out;
    firth_progress progress;
    bool ends_process; /* the code cannot stop itself, but has a process of its own */
    FIRTH_LIST(tainted_input) tainted;
} debugging;

static void close_stream(void *stream) {
    fclose(stream);
}

firth_status firth_open_debugging(const firth_request *request, firth_error *error) {
    bool may_stream_results = request->network && request->output;
    int file = fcntl(may_stream_results ? STDERR_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    debugging.out = file < 0 ? NULL : fdopen(file, "w");
    if (!debugging.out) return firth_fail_errno(error, NULL, "write to standard output");
    firth_defer(request->job.arena, close_stream, debugging.out);
    debugging.progress = request->job.progress;
    debugging.ends_process =
        !request->model && !firth_has_derivative(&request->job.options.derivative);
    return FIRTH_OK;
}

static void print_summary(firth_arena *arena, const char *place, const char *name,
                          const firth_array *array, const firth_summary *summary) {
    firth_clear_progress(debugging.progress);
    fflush(stdout);
    FILE *out = debugging.out;
    flockfile(out);
    fprintf(out, "%s: ", place);
    firth_print_heading(out, arena, name, array);
    if (summary->count < firth_array_length(array))
        fprintf(out, ", %" PRId64 " written", summary->count);
    if (!array->shape.rank && !array->half)
        fprintf(out, " = %s", firth_format_element(arena, array, 0));
    else
        firth_print_statistics(out, summary);
    fputc('\n', out);
    fflush(out);
    funlockfile(out);
}

/* The first that `before`, if there is one, does not have too; or -1. */
static int64_t find_nan(const firth_array *array, const firth_array *before) {
    int64_t length = firth_is_floating(array->type) ? firth_array_length(array) : 0;
    for (int64_t i = 0; i < length; i++)
        if (isnan(firth_get_real(array, i)) && !(before && isnan(firth_get_real(before, i))))
            return i;
    return -1;
}

static const char *name_element(firth_arena *arena, const char *name, const firth_array *array,
                                int64_t position) {
    return firth_format(arena, "%s%s", name, firth_format_index(arena, &array->shape, position));
}

/* Inputs and results */

void firth_debug_inputs(const firth_values *values) {
    firth_arena *arena = values->arena;
    FIRTH_EACH (value, *values) {
        if (value->origin == FIRTH_UNBOUND || value->origin == FIRTH_ZEROS ||
            !value->array.elements)
            continue;
        firth_array array = firth_widen_array(arena, &value->array);
        const char *name = firth_printable(arena, value->port->name);
        firth_summary summary = {0};
        firth_summarise(&summary, &array);
        print_summary(arena, "input", name, &value->array, &summary);
        if (summary.nans)
            FIRTH_PUSH(arena, debugging.tainted,
                       (tainted_input){value->port->name,
                                       name_element(arena, name, &array, find_nan(&array, NULL))});
    }
}

static bool reads(firth_site site, const char *name) {
    for (const char *input = NULL; (input = firth_next_name(site, input));)
        if (strcmp(input, name) == 0) return true;
    return false;
}

/* A helper or a process has its own names for the inputs, so one that does not match is told too.
 */
static const char *find_cause(firth_arena *arena, firth_site site) {
    FIRTH_EACH (input, debugging.tainted)
        if (reads(site, input->name))
            return firth_format(arena, "; it reads the input %s, and %s is NaN",
                                firth_printable(arena, input->name), input->element);
    if (site.tainted)
        return firth_format(arena, "; it reads the constant %s, which holds a NaN",
                            firth_printable(arena, site.tainted));
    if (!debugging.tainted.count) return "";
    return firth_format(arena, "; the input %s is NaN too", debugging.tainted.items[0].element);
}

firth_status firth_debug_results(const firth_values *values, const firth_results *results,
                                 firth_error *error) {
    FIRTH_EACH (result, *results) {
        int64_t position = find_nan(result->array, &values->items[result->port].array);
        if (position >= 0)
            return firth_fail(error, values->signature->location, FIRTH_BAD_INPUT,
                              "%s is NaN, from code outside the loops that Firth compiles%s",
                              name_element(values->arena, result->name, result->array, position),
                              find_cause(values->arena, (firth_site){0}));
    }
    return FIRTH_OK;
}

/* Marks */

/* A pointer may be indexed below 0, so even bits are the positions from 0 up, and odd ones down. */
typedef struct marks {
    uint64_t *words;
    size_t capacity, first, end; /* only the words [first, end) have marks */
} marks;

static _Thread_local marks all_marks[FIRTH_MOST_MARKED];

void firth_hook_mark(int set, long long position) {
    if (!firth_the_recording()->keeps.values) return;
    marks *m = &all_marks[set];
    size_t bit = position < 0 ? 2 * (size_t)~position + 1 : 2 * (size_t)position, word = bit / 64;
    if (word >= m->capacity) {
        uint64_t *words = calloc(2 * word + 1, sizeof *words);
        if (!words) return;
        if (m->end) memcpy(words + m->first, m->words + m->first, (m->end - m->first) * 8);
        free(m->words);
        m->words = words;
        m->capacity = 2 * word + 1;
    }
    if (!m->end || word < m->first) m->first = word;
    if (word >= m->end) m->end = word + 1;
    m->words[word] |= (uint64_t)1 << bit % 64;
}

static void clear_marks(marks *m) {
    if (m->end) memset(m->words + m->first, 0, (m->end - m->first) * sizeof *m->words);
    m->first = m->end = 0;
}

/* Returns 1 + the last position that is marked. */
static int64_t summarise_marked(const marks *m, const firth_array *array, firth_summary *summary) {
    firth_array one = {.type = array->type};
    int64_t end = 0;
    for (size_t bit = 64 * m->first; bit < 64 * m->end; bit++) {
        if (!(m->words[bit / 64] >> bit % 64 & 1)) continue;
        int64_t position = bit % 2 ? ~(int64_t)(bit / 2) : (int64_t)(bit / 2);
        one.elements = array->elements + position * firth_type_size(array->type);
        firth_summarise(summary, &one);
        if (position >= end) end = position + 1;
    }
    return end;
}

/* An array whose first extent is not declared is taken to end with the row that holds `end`. */
static void complete_shape(firth_shape *shape, int64_t end) {
    int64_t row = 1;
    for (int axis = 1; axis < shape->rank; axis++)
        row *= shape->extents[axis];
    if (shape->extents[0] < 0) shape->extents[0] = row > 0 ? (end + row - 1) / row : 0;
}

/* Hooks */

typedef struct report {
    firth_site site;
    firth_array array; /* with its extents, or with the subscripts of a NaN in their place */
    const marks *marks;
    int64_t calls;
} report;

static report start_report(const void *description, va_list axes) {
    report r = {.site = firth_site_at(description)};
    r.array = (firth_array){r.site.type, .shape.rank = r.site.rank, .half = r.site.half};
    for (int axis = 0; axis < r.site.rank; axis++)
        r.array.shape.extents[axis] = (int64_t)va_arg(axes, double);
    return r;
}

static const char *name_of(firth_arena *arena, firth_site site) {
    return firth_printable(arena, site.name ? site.name : "a temporary");
}

static firth_status fail_at(firth_arena *arena, firth_site site, const char *element,
                            firth_error *error) {
    if (site.kind == FIRTH_SITE_PULL)
        return firth_fail(error, site.location, FIRTH_BAD_INPUT,
                          "a token of an input is NaN, where it is pulled from %s",
                          name_of(arena, site));
    if (site.kind == FIRTH_SITE_PUSH)
        element = firth_format(arena, "a token pushed to %s", name_of(arena, site));
    return firth_fail(error, site.location, FIRTH_BAD_INPUT, "%s is NaN%s", element,
                      find_cause(arena, site));
}

static firth_status fail_store(firth_arena *arena, void *data, firth_error *error) {
    const report *r = data;
    firth_text element = {.arena = arena};
    firth_print(&element, "%s", name_of(arena, r->site));
    for (int axis = 0; axis < r->site.rank; axis++)
        firth_print(&element, "[%" PRId64 "]", r->array.shape.extents[axis]);
    return fail_at(arena, r->site, firth_string(&element), error);
}

static firth_status show(firth_arena *arena, void *data, firth_error *error) {
    report *r = data;
    const char *place = firth_format_place(arena, r->site.location),
               *name = name_of(arena, r->site);
    firth_summary summary = {0};
    bool is_shown = r->calls <= MOST_CALLS_SHOWN;
    firth_array wide = firth_widen_array(arena, &r->array);
    if (!r->marks)
        firth_summarise(&summary, &wide);
    else if (is_shown)
        complete_shape(&r->array.shape, summarise_marked(r->marks, &wide, &summary));
    if (is_shown || summary.nans) print_summary(arena, place, name, &r->array, &summary);
    if (summary.nans && !r->marks) /* marked elements were tested as they were stored */
        return fail_at(arena, r->site, name_element(arena, name, &wide, find_nan(&wide, NULL)),
                       error);
    if (r->calls == MOST_CALLS_SHOWN + 1) {
        fprintf(debugging.out, "%s: %s: from here on, only tested for NaN\n", place, name);
        fflush(debugging.out);
    }
    return FIRTH_OK;
}

static int carry_out(firth_arena_work *work, report *r) {
    firth_recording *recording = firth_the_recording();
    firth_error error;
    if (firth_with_arena(work, r, &error) == FIRTH_OK) return 0;
    flockfile(debugging.out); /* the user's threads may each find one */
    if (!recording->has_nan) recording->nan = error;
    recording->has_nan = true;
    fflush(stdout);
    if (debugging.ends_process) _exit(EXIT_FAILURE);
    funlockfile(debugging.out);
    return 1;
}

int firth_hook_show(const void *site, int set, const void *elements, ...) {
    marks *m = set == FIRTH_WHOLE_ARRAY ? NULL : &all_marks[set];
    if (!firth_the_recording()->keeps.values || (m && !m->end)) return 0;
    va_list extents;
    va_start(extents, elements);
    report r = start_report(site, extents);
    va_end(extents);
    r.array.elements = (char *)elements;
    r.marks = m;
    r.calls = firth_count_call(site);
    int stops = carry_out(show, &r);
    if (m) clear_marks(m);
    return stops;
}

int firth_hook_nan(const void *site, ...) {
    if (!firth_the_recording()->keeps.values) return 0;
    va_list subscripts;
    va_start(subscripts, site);
    report r = start_report(site, subscripts);
    va_end(subscripts);
    return carry_out(fail_store, &r);
}
