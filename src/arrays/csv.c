#include "arrays/csv.h"

#include "base/file.h"

#include <strings.h>

char firth_separator_for(const char *path) {
    const char *extension = firth_extension(path);
    if (strcasecmp(extension, ".csv") == 0) return ',';
    if (strcasecmp(extension, ".tsv") == 0) return '\t';
    return strcasecmp(extension, ".txt") == 0 ? ' ' : 0;
}

bool firth_print_csv(firth_arena *arena, FILE *out, char separator, const firth_array *array) {
    enum { NUMBERS_AT_ONCE = 4096 }; /* whose text is held */
    int64_t length = firth_array_length(array);
    int64_t width = length && array->shape.rank ? length / array->shape.extents[0] : 1;
    for (int64_t first = 0; first < length && !ferror(out); first += NUMBERS_AT_ONCE) {
        firth_arena *scratch = firth_child_arena(arena);
        for (int64_t i = first; i < length && i < first + NUMBERS_AT_ONCE; i++) {
            fputs(firth_format_element(scratch, array, i), out);
            fputc((i + 1) % width ? separator : '\n', out);
        }
        firth_release(scratch);
    }
    return fflush(out) == 0 && !ferror(out);
}
