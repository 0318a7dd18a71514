/* A .npz file is a zip archive in which NAME.npy is the array NAME. */
#include "arrays/bundle.h"
#include "arrays/npy.h"
#include "base/file.h"

#include <errno.h>
#include <string.h>
#include <zip.h>
#include <zlib.h>

enum { MOST_INFLATION = 1032 }; /* that deflate can reach */

typedef struct archive {
    zip_t *zip;
    zip_source_t *bytes; /* which it reads, and owns */
} archive;

typedef struct open_member {
    zip_file_t *file;
    zip_uint64_t bytes_left; /* as the archive claims */
} open_member;

static void close_member(void *file) {
    zip_fclose(file);
}

static void close_archive(void *zip) {
    zip_discard(zip);
}

static zip_t *zip_of(const firth_bundle *bundle) {
    return ((const archive *)bundle->file)->zip;
}

static firth_status cannot_unpack(firth_error *error, const char *path, const char *reason) {
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT, "cannot unpack: %s", reason);
}

static firth_status report(firth_error *error, const char *path, zip_error_t *fault) {
    int code = zip_error_code_zip(fault);
    if (code == ZIP_ER_MEMORY ||
        (code == ZIP_ER_ZLIB && zip_error_code_system(fault) == Z_MEM_ERROR))
        return firth_fail_memory(error);
    return cannot_unpack(error, path, zip_error_strerror(fault));
}

/* Asks for a byte past the end too, since that is when libzip tests the checksum. */
static firth_status unpack(const firth_npy_source *source, size_t limit, firth_text *bytes,
                           firth_error *error) {
    open_member *member = source->stream;
    size_t wanted = limit <= member->bytes_left ? limit : member->bytes_left + 1;
    char *start = firth_allocate(source->arena, wanted + 1, 1);
    *bytes = (firth_text){source->arena, start, 0, wanted + 1};
    for (zip_int64_t got = 1; got && bytes->length < wanted; bytes->length += (size_t)got) {
        got = zip_fread(member->file, start + bytes->length, wanted - bytes->length);
        if (got < 0) return report(error, source->path, zip_file_get_error(member->file));
    }
    member->bytes_left -= bytes->length < member->bytes_left ? bytes->length : member->bytes_left;
    return FIRTH_OK;
}

/* Memory is taken for the size that is claimed, before any of it is unpacked. */
static bool is_credible(const archive *file, zip_uint64_t size) {
    zip_stat_t whole;
    return zip_source_stat(file->bytes, &whole) == 0 && size / MOST_INFLATION <= whole.size;
}

static firth_status read_member(const firth_bundle *bundle, const firth_member *member,
                                firth_array *array, firth_error *error) {
    const char *path = firth_member_path(bundle, member->name);
    firth_arena *while_open = firth_child_arena(bundle->arena);
    zip_stat_t about;
    zip_file_t *file = zip_stat_index(zip_of(bundle), (zip_uint64_t)member->place, 0, &about) == 0
                           ? zip_fopen_index(zip_of(bundle), about.index, 0)
                           : NULL;
    if (!file) return report(error, path, zip_get_error(zip_of(bundle)));
    firth_defer(while_open, close_member, file);
    firth_npy_source source = {bundle->arena, path, unpack, &(open_member){file, about.size}};
    firth_status status = is_credible(bundle->file, about.size)
                              ? firth_parse_npy(&source, array, error)
                              : cannot_unpack(error, path, "it claims more than the file can hold");
    firth_release(while_open);
    return status;
}

/* libzip does not say where a member lies, but it does say how far it has read in the archive. */
static bool find_uncompressed(const archive *file, int64_t index, firth_bytes whole,
                              firth_bytes *found) {
    char first[16];
    zip_stat_t about;
    if (zip_stat_index(file->zip, (zip_uint64_t)index, 0, &about) != 0 ||
        about.comp_method != ZIP_CM_STORE || about.size <= sizeof first)
        return false;
    zip_file_t *member = zip_fopen_index(file->zip, about.index, 0);
    if (!member) return false;
    bool has_read = zip_fread(member, first, sizeof first) == sizeof first;
    size_t start = (size_t)zip_source_tell(file->bytes) - sizeof first;
    zip_fclose(member);
    if (!has_read || start > whole.length || about.size > whole.length - start) return false;
    *found = (firth_bytes){whole.start + start, about.size};
    return memcmp(found->start, first, sizeof first) == 0;
}

static firth_status view_member(const firth_bundle *bundle, const firth_member *member,
                                firth_bytes file, firth_stored *stored, firth_error *error) {
    firth_bytes npy;
    *stored = (firth_stored){0};
    if (!find_uncompressed(bundle->file, member->place, file, &npy))
        return read_member(bundle, member, &stored->array, error);
    return firth_view_npy(bundle->arena, firth_member_path(bundle, member->name), npy, stored,
                          error);
}

static firth_status list_member(firth_bundle *bundle, int64_t index, firth_error *error) {
    static const char extension[] = ".npy";
    const char *file_name = zip_get_name(zip_of(bundle), (zip_uint64_t)index, 0);
    if (!file_name) return report(error, bundle->path, zip_get_error(zip_of(bundle)));
    if (strcmp(firth_extension(file_name), extension) != 0) return FIRTH_OK;
    int length = (int)(strlen(file_name) - strlen(extension));
    const char *name = firth_format(bundle->arena, "%.*s", length, file_name);
    if (zip_name_locate(zip_of(bundle), file_name, 0) != index)
        return firth_fail(error, firth_in_file(firth_member_path(bundle, name)), FIRTH_BAD_INPUT,
                          "the archive holds two arrays of this name");
    FIRTH_PUSH(bundle->arena, bundle->members, (firth_member){name, index});
    return FIRTH_OK;
}

/* Given a path, libzip would lose the descriptor if memory ran out while it opened the file. */
static firth_status open_archive(const char *path, archive *file, firth_error *error) {
    if (firth_is_special_file(path))
        return cannot_unpack(error, path, "this is not a regular file");
    FILE *stream = fopen(path, "rbe");
    if (!stream) return firth_fail_errno(error, path, "open");
    file->bytes = zip_source_filep_create(stream, 0, -1, NULL);
    if (!file->bytes) {
        fclose(stream);
        return firth_fail_memory(error);
    }
    errno = 0; /* NOLINT(clang-analyzer-unix.Stream): the source owns the stream */
    file->zip = zip_open_from_source(file->bytes, ZIP_RDONLY, NULL);
    if (file->zip) return FIRTH_OK;
    bool lacks_memory = errno == ENOMEM; /* libzip may blame the file */
    zip_source_free(file->bytes);
    if (lacks_memory) return firth_fail_memory(error);
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                      "this is not a .npz file, or it is cut off");
}

firth_status firth_open_npz(firth_bundle *bundle, firth_error *error) {
    archive *file = FIRTH_NEW(bundle->arena, archive);
    FIRTH_TRY(open_archive(bundle->path, file, error));
    firth_defer(bundle->arena, close_archive, file->zip);
    bundle->file = file;
    bundle->read = read_member;
    bundle->view = view_member;
    for (int64_t index = 0; index < zip_get_num_entries(file->zip, 0); index++)
        FIRTH_TRY(list_member(bundle, index, error));
    return FIRTH_OK;
}
