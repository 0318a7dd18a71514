#include "run/pipes/outlet.h"

#include "arrays/csv.h"
#include "arrays/npy.h"
#include "base/draft.h"
#include "run/network/tokens.h"

#include <string.h>
#include <unistd.h>

static firth_bytes header_for(firth_arena *arena, const firth_outlet *out, int64_t count) {
    firth_array array = firth_array_of_tokens(&out->label->form, count, NULL);
    return firth_npy_start(arena, &array, out->header_size);
}

firth_status firth_open_outlet(firth_arena *arena, firth_outlet *out, const char *path,
                               firth_error *error) {
    bool is_npy = strcmp(firth_extension(path), ".npy") == 0;
    out->separator = firth_separator_for(path);
    if (out->separator) out->csv_arena = arena;
    if (firth_descriptor_at(arena, path) == STDOUT_FILENO && !is_npy) {
        out->path = "standard output";
        out->stream = stdout;
        return FIRTH_OK;
    }
    out->path = path;
    FIRTH_TRY(firth_open_draft(arena, path, &out->draft, &out->stream, error));
    if (!is_npy) return FIRTH_OK;
    out->header_size = header_for(arena, out, INT64_MAX).length;
    if (fseek(out->stream, (long)out->header_size, SEEK_SET) == 0) return FIRTH_OK;
    return firth_fail(error, firth_in_file(path), FIRTH_UNSUPPORTED,
                      "a .npy file starts with its length, so a pipe cannot be one; under another "
                      "name it gets raw tokens");
}

firth_status firth_put_tokens(firth_outlet *out, void *tokens, int64_t count, firth_error *error) {
    if (!count) return FIRTH_OK;
    firth_array piece = firth_array_of_tokens(&out->label->form, count, tokens);
    out->count += count;
    if (out->is_summarised) firth_summarise(&out->summary, &piece);
    if (!out->path) return FIRTH_OK;
    bool is_written = out->csv_arena
                          ? firth_print_csv(out->csv_arena, out->stream, out->separator, &piece)
                          : fwrite(tokens, firth_array_size(&piece), 1, out->stream) == 1 &&
                                fflush(out->stream) == 0;
    return is_written ? FIRTH_OK : firth_fail_errno(error, out->path, "write");
}

firth_status firth_publish_outlets(firth_arena *arena, const firth_outlet *outlets, int count,
                                   firth_error *error) {
    for (const firth_outlet *out = outlets; out < outlets + count; out++) {
        if (!out->header_size) continue;
        firth_bytes header = header_for(arena, out, out->count);
        if (!firth_write_at(fileno(out->stream), header.start, header.length, 0))
            return firth_fail_errno(error, out->path, "write");
    }
    firth_draft *drafts = FIRTH_NEW_ARRAY(arena, firth_draft, count);
    for (int i = 0; i < count; i++) {
        drafts[i] = outlets[i].draft;
        if (drafts[i].temporary)
            FIRTH_TRY(firth_finish_draft(&drafts[i], outlets[i].stream, error));
    }
    return firth_publish_all(arena, count, drafts, error);
}
