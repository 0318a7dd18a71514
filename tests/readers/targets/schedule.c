/* Files of schedules, through to the C of the functions of kernels.c that they name. */
#include "contract.h"
#include "driver/unit/compile.h"

#include <string.h>

/* isl's parser loses a token at some errors of syntax. Its sets and maps are allocated otherwise,
 * so the loss of one is still seen. */
const char *__lsan_default_suppressions(void) { // NOLINT(bugprone-reserved-identifier)
    return "leak:isl_malloc_or_die";
}

/* `firth tune` makes new files of the heading and the texts of some entries. */
static void require_separable(firth_arena *arena, const firth_schedule_file *file) {
    FIRTH_EACH (entry, file->entries) {
        const char *text = firth_format(arena, "%s%s", file->heading, entry->text);
        const firth_schedule_file *part;
        firth_error error;
        require(firth_parse_schedule(arena, "", firth_bytes_of(text), &part, &error) == FIRTH_OK &&
                    part->entries.count == 1 &&
                    firth_is_same_title(part->entries.items->title, entry->title),
                "an entry's text is not that entry");
    }
}

/* Only the function that is named, which keeps a run short. Each ends with a brace of its own. */
static firth_bytes source_of(firth_arena *arena, const char *function) {
    firth_text kernels;
    firth_error error;
    require(firth_read_file(arena, KERNELS, &kernels, &error) == FIRTH_OK, error.message);
    const char *start = strstr(kernels.bytes, firth_format(arena, "\nvoid %s(", function));
    const char *end = start ? strstr(start, "\n}\n") : NULL;
    return (firth_bytes){start, end ? (size_t)(end - start) + 3 : 0};
}

firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error) {
    firth_options options = {.verify = true};
    FIRTH_TRY(firth_parse_schedule(arena, scratch_path(arena, "x.yaml"), input, &options.schedule,
                                   error));
    require_separable(arena, options.schedule);
    const firth_schedule_entry *first = options.schedule->entries.items;
    if (!first || !first->title.owner) return FIRTH_OK;
    firth_bytes source = source_of(arena, first->title.owner);
    if (!source.length) return FIRTH_OK;
    FIRTH_PUSH(arena, options.sources.paths, saved_as(arena, "kernels.c", source));
    FIRTH_TRY(firth_check_schedule_sources(arena, options.schedule, options.sources.paths, error));

    firth_c_unit *unit;
    firth_output output;
    firth_find_cpu("avx2", &options.cpu);
    require(firth_c_parse(arena, &options.sources, &unit, error) == FIRTH_OK, error->message);
    return firth_compile(arena, unit, &options, &output, error);
}
