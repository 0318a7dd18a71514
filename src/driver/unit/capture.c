#include "driver/unit/capture.h"

#include "arrays/npy_header.h"
#include "emit/c.h"
#include "emit/printer.h"
#include "opt/normalise.h"
#include "opt/pipeline.h"
#include "watch/rehearsal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The command that replays it */

static void print_word(firth_text *out, const char *before, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+-=";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    firth_print(out, "%s%s%s", out->length ? " " : "", before, quote);
    for (; *word; word++)
        firth_print(out, *word == '\'' ? "'\\'%c" : "%c", *word);
    firth_print(out, "%s", quote);
}

/* The program may run in another folder. */
static void print_path(firth_text *out, const char *before, const char *path) {
    char *whole = realpath(path, NULL);
    firth_defer(out->arena, free, whole);
    print_word(out, before, whole ? whole : path);
}

static const char *replay_command(firth_arena *arena, const firth_options *options) {
    firth_text command = {.arena = arena};
    FIRTH_EACH (path, options->sources.paths)
        print_path(&command, "", *path);
    FIRTH_EACH (folder, options->sources.includes)
        print_path(&command, "-I", *folder);
    FIRTH_EACH (define, options->sources.defines)
        print_word(&command, "-D", *define);
    print_word(&command, "--entry ", options->capture.function);
    return firth_string(&command);
}

/* The tables */

static void print_string(firth_text *out, const char *string) {
    firth_print(out, "%s, ", string ? firth_c_string(out->arena, string) : "0");
}

static int owner_of(const firth_c_entry *entry, const firth_c_slot *slot) {
    const firth_c_slot *first = entry->slots.items;
    size_t length = strcspn(slot->text, "[") + 1;
    while (first < slot && strncmp(first->text, slot->text, length) != 0)
        first++;
    return (int)(first - entry->slots.items);
}

static void print_slots(firth_text *out, const firth_c_captive *captive) {
    firth_print(out, "static firth_capture_slot firth_capture_slots[] = {\n");
    FIRTH_EACH (slot, captive->entry.slots) {
        firth_print(out, "    {.name = ");
        print_string(out, slot->name);
        firth_print(out,
                    ".dtype = \"%s\", .size = %d, .rank = %d, .depth = %d,\n"
                    "     .stride = %d, .offset = %d, .width = %d, .owner = %d, .is_pointer = %d, "
                    ".is_compared = %d},\n",
                    firth_npy_descr(out->arena, slot->type, 0), firth_type_size(slot->type),
                    slot->rank, firth_c_depth_of(slot), slot->stride, slot->offset, slot->width,
                    owner_of(&captive->entry, slot), slot->is_pointer,
                    firth_c_is_compared(captive, slot));
    }
    firth_print(out, "    {.name = 0}};\n\n");
}

static void print_plan(firth_text *out, const firth_options *options,
                       const firth_c_captive *captive, const char *kept) {
    firth_arena *arena = out->arena;
    const firth_capture *wish = &options->capture;
    firth_print(out, "static firth_capture_plan firth_capture = {\n    ");
    print_string(out, wish->function);
    print_string(out,
                 wish->folder ? wish->folder : firth_format(arena, "%s.capture", wish->function));
    print_string(out, replay_command(arena, options));
    print_string(out, captive->undefined.count
                          ? firth_format(arena, "firth: also give it the sources that define %s\n",
                                         firth_join(arena, captive->undefined))
                          : "");
    print_string(out, kept);
    firth_print(out,
                "\n    .call = %" PRId64 ", .rehearse = firth_capture_rehearsal, .slots = "
                "firth_capture_slots, .count = %d};\n\n",
                wish->call ? wish->call : 1, captive->entry.slots.count);
}

static const char entry_functions[] =
    "FIRTH_ENTRY int firth_capture_is_due(void) {\n"
    "    return firth_capture_count(&firth_capture);\n}\n\n"
    "FIRTH_ENTRY int firth_capture_call(const void *const *addresses, const int *depths, "
    "const long long *answers) {\n"
    "    return firth_capture_begin(&firth_capture, addresses, depths, answers);\n}\n\n"
    "static __attribute__((destructor)) void firth_capture_at_exit(void) {\n"
    "    firth_capture_finish(&firth_capture);\n}\n\n";

static firth_status print_rehearsal(firth_arena *arena, const firth_c_captive *captive,
                                    const firth_options *options, firth_text *kernels,
                                    const char **kept, firth_error *error) {
    const firth_graph *g = captive->entry.graph;
    firth_code *code;
    FIRTH_TRY(firth_run_passes(&g, NULL, options->verify, error));
    firth_error why;
    if (firth_normalise_program(arena, g, &code, &why) != FIRTH_OK)
        return firth_fail(error, g->location, FIRTH_BAD_INPUT, "`%s` cannot be captured: %s",
                          g->name, why.message + why.reason_offset);
    FIRTH_TRY(firth_rehearse(code, captive, kept, error));
    firth_print_plan(kernels, firth_make_plan(code, "firth_capture"), "firth_capture", false);
    return FIRTH_OK;
}

firth_status firth_add_capture(firth_c_unit *unit, const firth_options *options,
                               firth_text *kernels, firth_text *entries, bool *captures,
                               firth_error *error) {
    const char *name = options->capture.function;
    const firth_c_function *function = name ? firth_c_find_function(unit, name) : NULL;
    *captures = function;
    if (!function) return FIRTH_OK;
    firth_c_captive captive;
    const char *kept;
    FIRTH_TRY(firth_c_capture(unit, function, &captive, error));
    FIRTH_TRY(print_rehearsal(kernels->arena, &captive, options, kernels, &kept, error));
    firth_print(entries, "static int firth_capture_rehearsal(void) {\n"
                         "    return firth_cpu_is_supported() ? firth_capture_run() : 1;\n}\n\n");
    print_slots(entries, &captive);
    print_plan(entries, options, &captive, kept);
    firth_print(entries, "%s", entry_functions);
    return FIRTH_OK;
}
