#include "sources/contents.h"

#include "base/pages.h"
#include "sources/growing.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>

enum { LARGEST_STEP = 1 << 20, GZIP_ONLY = 16 + MAX_WBITS };

bool firth_starts_with(firth_bytes bytes, const char *magic) {
    return bytes.length >= strlen(magic) && memcmp(bytes.start, magic, strlen(magic)) == 0;
}

bool firth_starts_as_gzip(firth_bytes bytes) {
    return firth_starts_with(bytes, "\x1f\x8b\x08");
}

/* A file may hold several gzip streams, which are joined. */
static firth_status inflate_all(z_stream *stream, const firth_contents *packed, firth_growing *out,
                                firth_error *error) {
    for (firth_bytes rest = packed->bytes;;) {
        FIRTH_TRY(firth_make_way(out, LARGEST_STEP, error));
        stream->next_in = (const Bytef *)rest.start;
        stream->avail_in = rest.length < LARGEST_STEP ? (uInt)rest.length : LARGEST_STEP;
        stream->next_out = (Bytef *)out->bytes + out->length;
        stream->avail_out = LARGEST_STEP;
        int outcome = inflate(stream, Z_NO_FLUSH);
        size_t taken = (size_t)((const char *)stream->next_in - rest.start);
        rest = (firth_bytes){rest.start + taken, rest.length - taken};
        out->length += LARGEST_STEP - stream->avail_out;
        if (outcome == Z_STREAM_END && !rest.length) return FIRTH_OK;
        if (outcome == Z_STREAM_END) outcome = inflateReset(stream);
        if (outcome == Z_MEM_ERROR) return firth_fail_memory(error);
        if (outcome != Z_OK)
            return firth_fail(error, firth_in_file(packed->path), FIRTH_BAD_INPUT,
                              "cannot unpack: %s",
                              outcome == Z_BUF_ERROR ? "the file is cut off"
                              : stream->msg          ? stream->msg
                                                     : zError(outcome));
    }
}

static firth_status unpack(firth_arena *arena, firth_contents *contents, firth_error *error) {
    firth_growing *out = firth_start_growing(arena);
    z_stream stream = {0};
    if (inflateInit2(&stream, GZIP_ONLY) != Z_OK) return firth_fail_memory(error);
    firth_status status = inflate_all(&stream, contents, out, error);
    inflateEnd(&stream);
    *contents = (firth_contents){contents->path, .bytes = {out->bytes, out->length}};
    return status;
}

static firth_status map_or_read(const firth_reader *reader, firth_contents *contents,
                                firth_error *error) {
    struct stat about;
    int file = fileno(reader->stream);
    if (fstat(file, &about) == 0 && S_ISREG(about.st_mode) && about.st_size) {
        size_t size = (size_t)about.st_size;
        const char *pages = firth_map_pages(reader->arena, size, PROT_READ, MAP_PRIVATE, file, 0);
        *contents = (firth_contents){reader->path, {pages, size}, true, file};
        return pages ? FIRTH_OK : firth_fail_errno(error, reader->path, "map");
    }
    firth_text text;
    FIRTH_TRY(firth_read_at_most(reader, SIZE_MAX, &text, error));
    *contents = (firth_contents){reader->path, .bytes = {firth_string(&text), text.length}};
    return FIRTH_OK;
}

firth_status firth_load_contents(firth_arena *arena, const char *path, firth_contents *contents,
                                 firth_error *error) {
    firth_reader reader;
    FIRTH_TRY(firth_open_reader(arena, path, &reader, error));
    FIRTH_TRY(map_or_read(&reader, contents, error));
    return firth_starts_as_gzip(contents->bytes) ? unpack(arena, contents, error) : FIRTH_OK;
}
