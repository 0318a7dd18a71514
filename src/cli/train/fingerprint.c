/* Checkpoints keep these words, so they must not change between releases. They rest on
 * the files' own bytes, and not on what a decoder makes of them; see docs/formats.md. */
#include "cli/train/data.h"

#include "data/frame.h"
#include "run/data.h"
#include "sources/source.h"

#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

enum { BLOCK = 1 << 18, MOST_BLOCKS = 1024, SAMPLED_ROWS = 16 };

/* All of a small file, and blocks from all over a large one. */
static firth_status hash_file(firth_arena *arena, const char *path, uint64_t *hash,
                              firth_error *error) {
    firth_reader reader;
    struct stat facts;
    FIRTH_TRY(firth_open_reader(arena, path, &reader, error));
    if (fstat(fileno(reader.stream), &facts) != 0) return firth_fail_errno(error, path, "read");
    int64_t size = facts.st_size, stride = size / MOST_BLOCKS > BLOCK ? size / MOST_BLOCKS : BLOCK;
    char *block = firth_allocate(arena, BLOCK, 1);
    for (int64_t at = 0; at < size; at += stride) {
        size_t length = (size_t)(size - at < BLOCK ? size - at : BLOCK);
        if (!firth_read_at(fileno(reader.stream), block, length, at))
            return firth_fail_errno(error, path, "read");
        *hash = XXH3_64bits_withSeed(block, length, *hash);
    }
    return FIRTH_OK;
}

static firth_status hash_images(firth_arena *arena, const firth_source *folder, uint64_t *hash,
                                firth_error *error) {
    for (int64_t row = 0; row < folder->rows; row += folder->rows / SAMPLED_ROWS + 1) {
        FIRTH_TRY(hash_file(arena, firth_locate_row(folder, row).file, hash, error));
        firth_release(arena);
    }
    return FIRTH_OK;
}

/* For labels, and for a pipe, which cannot be read again. */
static firth_status hash_rows(firth_iterator *rows, uint64_t *hash, firth_error *error) {
    int64_t count = firth_batch_count(rows);
    for (int64_t row = 0; row < count; row += count / SAMPLED_ROWS + 1) {
        const firth_batch *batch;
        FIRTH_TRY(firth_seek_cursor(rows, (firth_cursor){0, row}, error));
        FIRTH_TRY(firth_next_batch(rows, &batch, error));
        *hash = XXH3_64bits_withSeed(batch->columns->elements,
                                     (size_t)firth_data_size(batch->columns), *hash);
    }
    return FIRTH_OK;
}

static firth_status hash_column(firth_arena *arena, const firth_frame *frame, const char *name,
                                const char *path, uint64_t *hash, firth_error *error) {
    if (!firth_is_special_file(path)) return hash_file(arena, path, hash, error);
    const firth_column *column = firth_look_up_column(frame->version, name);
    if (firth_is_folder(path) && column->is_image)
        return hash_images(arena, column->origin, hash, error);
    firth_iterator *rows;
    FIRTH_TRY(
        firth_open_iterator(frame, &(firth_batching){&name, .column_count = 1}, &rows, error));
    firth_status status = hash_rows(rows, hash, error);
    firth_close_iterator(rows, NULL);
    return status;
}

firth_status firth_fingerprint_column(firth_arena *arena, const firth_frame *frame,
                                      const firth_binding *column, const char **words,
                                      firth_error *error) {
    const char *path = firth_path_in_spec(arena, column->text, NULL);
    firth_arena *scratch = firth_child_arena(arena);
    uint64_t hash = 0;
    FIRTH_TRY(hash_column(scratch, frame, column->name, path, &hash, error));
    firth_release(scratch);
    *words = firth_format(arena, "hash %016llx%s", (unsigned long long)hash,
                          column->text + strlen(path));
    return FIRTH_OK;
}
