/* A .npz file is a zip archive in which NAME.npy is the array NAME. */
#include "arrays/bundle.h"
#include "arrays/npy.h"

#include <errno.h>
#include <string.h>
#include <zip.h>

typedef struct open_member {
    zip_file_t *file;
    zip_uint64_t bytes_left; /* as the archive claims */
} open_member;

static void close_member(void *file) {
    zip_fclose(file);
}

static void close_archive(void *archive) {
    zip_discard(archive);
}

static firth_status cannot_unpack(firth_error *error, const char *path, const char *reason) {
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT, "cannot unpack: %s", reason);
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
        if (got < 0) return cannot_unpack(error, source->path, zip_file_strerror(member->file));
    }
    member->bytes_left -= bytes->length < member->bytes_left ? bytes->length : member->bytes_left;
    return FIRTH_OK;
}

static firth_status read_member(const firth_bundle *bundle, const firth_member *member,
                                firth_array *array, firth_error *error) {
    const char *path = firth_member_path(bundle, member->name);
    zip_stat_t about;
    zip_file_t *file = zip_stat_index(bundle->file, (zip_uint64_t)member->place, 0, &about) == 0
                           ? zip_fopen_index(bundle->file, about.index, 0)
                           : NULL;
    if (!file) return cannot_unpack(error, path, zip_strerror(bundle->file));
    firth_arena *while_open = firth_child_arena(bundle->arena);
    firth_defer(while_open, close_member, file);
    firth_npy_source source = {bundle->arena, path, unpack, &(open_member){file, about.size}};
    firth_status status = firth_parse_npy(&source, array, error);
    firth_release(while_open);
    return status;
}

static firth_status list_member(firth_bundle *bundle, int64_t index, firth_error *error) {
    static const char extension[] = ".npy";
    const char *file_name = zip_get_name(bundle->file, (zip_uint64_t)index, 0);
    if (!file_name) return cannot_unpack(error, bundle->path, zip_strerror(bundle->file));
    if (strcmp(firth_extension(file_name), extension) != 0) return FIRTH_OK;
    int length = (int)(strlen(file_name) - strlen(extension));
    const char *name = firth_format(bundle->arena, "%.*s", length, file_name);
    if (zip_name_locate(bundle->file, file_name, 0) != index)
        return firth_fail(error, firth_in_file(firth_member_path(bundle, name)), FIRTH_BAD_INPUT,
                          "the archive holds two arrays of this name");
    FIRTH_PUSH(bundle->arena, bundle->members, (firth_member){name, index});
    return FIRTH_OK;
}

static firth_status explain_failure(const char *path, int code, firth_error *error) {
    if (code == ZIP_ER_NOENT) errno = ENOENT;
    if (code == ZIP_ER_NOENT || code == ZIP_ER_OPEN) return firth_fail_errno(error, path, "open");
    if (code == ZIP_ER_OPNOTSUPP) return cannot_unpack(error, path, "this is not a regular file");
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                      "this is not a .npz file, or it is cut off");
}

firth_status firth_open_npz(firth_bundle *bundle, firth_error *error) {
    int code;
    bundle->file = zip_open(bundle->path, ZIP_RDONLY, &code);
    if (!bundle->file) return explain_failure(bundle->path, code, error);
    firth_defer(bundle->arena, close_archive, bundle->file);
    bundle->read = read_member;
    for (int64_t index = 0; index < zip_get_num_entries(bundle->file, 0); index++)
        FIRTH_TRY(list_member(bundle, index, error));
    return FIRTH_OK;
}
