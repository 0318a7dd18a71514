#define _DEFAULT_SOURCE /* for madvise */
#include "front/onnx/file/mapping.h"

#include "base/pages.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_MAPPED = 16 << 20, COPIED_AT_ONCE = 4 << 20, MOST_PIPED_MIB = 2048 };

firth_status firth_map_file(firth_arena *arena, const char *path, firth_mapping *file,
                            firth_error *error) {
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size < LEAST_MAPPED) {
        firth_text contents;
        FIRTH_TRY(firth_read_bounded_file(arena, path, MOST_PIPED_MIB, &contents, error));
        *file = (firth_mapping){{firth_string(&contents), contents.length}, false};
        return FIRTH_OK;
    }
    firth_reader reader;
    FIRTH_TRY(firth_open_reader(firth_child_arena(arena), path, &reader, error));
    size_t size = (size_t)about.st_size;
    const char *start =
        firth_map_pages(arena, size, PROT_READ, MAP_PRIVATE, fileno(reader.stream), 0);
    if (!start) return firth_fail_errno(error, path, "map");
    firth_release(reader.arena);
    *file = (firth_mapping){{start, size}, true};
    return FIRTH_OK;
}

void firth_drop_pages(firth_bytes part) {
    size_t into_page = (uintptr_t)part.start % (size_t)sysconf(_SC_PAGESIZE);
    madvise((void *)(part.start - into_page), part.length + into_page, MADV_DONTNEED);
}

const void *firth_aligned(firth_arena *arena, firth_mapping part, size_t alignment) {
    if ((uintptr_t)part.bytes.start % alignment == 0) return part.bytes.start;
    char *copy = firth_allocate(arena, part.bytes.length, 1);
    for (size_t done = 0; done < part.bytes.length; done += COPIED_AT_ONCE) {
        size_t left = part.bytes.length - done;
        firth_bytes piece = {part.bytes.start + done,
                             left < COPIED_AT_ONCE ? left : COPIED_AT_ONCE};
        memcpy(copy + done, piece.start, piece.length);
        if (part.is_mapped) firth_drop_pages(piece);
    }
    return copy;
}
