#include "arrays/npy.h"

#include "base/draft.h"

#include <string.h>

static const char magic[] = "\x93NUMPY";

enum { MAGIC_SIZE = sizeof magic - 1, LONGEST_HEADER = 1 << 20, DATA_ALIGNMENT = 64 };

static firth_status read_exactly(const firth_npy_source *source, size_t size, const char *what,
                                 firth_text *bytes, firth_error *error) {
    FIRTH_TRY(source->read(source, size, bytes, error));
    if (bytes->length == size) return FIRTH_OK;
    return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                      "the file is cut off: %s needs %zu bytes, and %zu are there", what, size,
                      bytes->length);
}

static firth_status read_magic(const firth_npy_source *source, firth_error *error) {
    firth_text start;
    FIRTH_TRY(source->read(source, MAGIC_SIZE, &start, error));
    firth_location file = firth_in_file(source->path);
    if (!start.length) return firth_fail(error, file, FIRTH_BAD_INPUT, "the file is empty");
    if (strncmp(firth_string(&start), "PK\3\4", 4) == 0)
        return firth_fail(error, file, FIRTH_UNSUPPORTED,
                          "this is a zip or .npz archive; give it a name that ends in .npz");
    if (memcmp(firth_string(&start), magic, start.length) != 0)
        return firth_fail(error, file, FIRTH_BAD_INPUT, "this is not a .npy file");
    return FIRTH_OK;
}

static firth_status read_header(const firth_npy_source *source, firth_npy_header *header,
                                firth_error *error) {
    firth_text version, length, text;
    FIRTH_TRY(read_magic(source, error));
    FIRTH_TRY(read_exactly(source, 2, "the version", &version, error));
    int major = (unsigned char)version.bytes[0], minor = (unsigned char)version.bytes[1];
    if (major < 1 || major > 3 || minor != 0)
        return firth_fail(error, firth_in_file(source->path), FIRTH_UNSUPPORTED,
                          "version %d.%d of the .npy format is unknown", major, minor);

    FIRTH_TRY(read_exactly(source, major == 1 ? 2 : 4, "the header's length", &length, error));
    int64_t size = firth_load_scalar(major == 1 ? FIRTH_U16 : FIRTH_U32, length.bytes).integer;
    if (size > LONGEST_HEADER)
        return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                          "the .npy header is damaged: it claims to be over 1 MiB long");
    FIRTH_TRY(read_exactly(source, (size_t)size, "the header", &text, error));
    FIRTH_TRY(firth_parse_npy_header(&text, source->path, header, error));
    if (firth_count_elements(&header->shape) >= 0) return FIRTH_OK;
    return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                      "the shape %s is impossibly large",
                      firth_format_shape(source->arena, &header->shape));
}

bool firth_starts_as_npy(firth_bytes start) {
    return start.length >= MAGIC_SIZE && memcmp(start.start, magic, MAGIC_SIZE) == 0;
}

size_t firth_npy_header_lacks(firth_bytes start) {
    if (start.length < MAGIC_SIZE)
        return !start.length || !memcmp(start.start, magic, start.length);
    if (!firth_starts_as_npy(start)) return 0;
    bool is_short = start.length == MAGIC_SIZE || start.start[MAGIC_SIZE] == 1;
    size_t before = MAGIC_SIZE + 2 + (is_short ? 2 : 4);
    if (start.length < before) return before - start.length;
    int64_t size =
        firth_load_scalar(is_short ? FIRTH_U16 : FIRTH_U32, start.start + MAGIC_SIZE + 2).integer;
    return size > LONGEST_HEADER ? 0 : before + (size_t)size - start.length;
}

static firth_status read_from_memory(const firth_npy_source *source, size_t limit,
                                     firth_text *bytes, firth_error *error) {
    (void)error;
    firth_bytes *rest = source->stream;
    *bytes = (firth_text){.arena = source->arena};
    firth_append(bytes, rest->start, limit < rest->length ? limit : rest->length);
    *rest = (firth_bytes){rest->start + bytes->length, rest->length - bytes->length};
    return FIRTH_OK;
}

firth_status firth_parse_npy_start(firth_arena *arena, const char *path, firth_bytes start,
                                   firth_npy_header *header, firth_error *error) {
    return read_header(&(firth_npy_source){arena, path, read_from_memory, &start}, header, error);
}

firth_status firth_view_npy(firth_arena *arena, const char *path, firth_bytes file,
                            firth_stored *stored, firth_error *error) {
    firth_npy_header header;
    FIRTH_TRY(
        read_header(&(firth_npy_source){arena, path, read_from_memory, &file}, &header, error));
    *stored = (firth_stored){{header.type, header.shape, NULL, header.half},
                             header.is_big_endian,
                             header.is_fortran_order && header.shape.rank > 1};
    return firth_place_elements(arena, path, file, &stored->array, error);
}

static firth_status read_data(const firth_npy_source *source, const firth_npy_header *header,
                              firth_text *data, firth_error *error) {
    const char *shape = firth_format_shape(source->arena, &header->shape);
    int64_t count = firth_count_elements(&header->shape);
    const char *what = firth_format(source->arena, "the data of shape %s", shape);
    FIRTH_TRY(
        read_exactly(source, (size_t)(count * firth_type_size(header->type)), what, data, error));

    firth_text rest;
    FIRTH_TRY(source->read(source, 1, &rest, error));
    if (!rest.length) return FIRTH_OK;
    return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                      "there are extra bytes after %s", what);
}

static firth_array to_row_major(firth_arena *arena, const firth_array *columns) {
    firth_array rows = firth_make_array(arena, columns->type, &columns->shape);
    rows.half = columns->half;
    firth_stored stored = {*columns, .is_fortran_order = true};
    firth_array row = rows;
    row.shape.extents[0] = 1;
    size_t size = firth_array_size(&row);
    for (int64_t i = 0; size && i < rows.shape.extents[0]; i++, row.elements += size)
        firth_copy_stored_row(&stored, i, &row);
    return rows;
}

firth_status firth_parse_npy(const firth_npy_source *source, firth_array *array,
                             firth_error *error) {
    firth_npy_header header;
    firth_text data;
    FIRTH_TRY(read_header(source, &header, error));
    FIRTH_TRY(read_data(source, &header, &data, error));

    *array = (firth_array){header.type, header.shape, data.bytes, header.half};
    if (header.is_big_endian) firth_swap_bytes(array);
    firth_normalise_bools(array);
    if (header.is_fortran_order && header.shape.rank > 1)
        *array = to_row_major(source->arena, array);
    return FIRTH_OK;
}

static firth_status read_from_file(const firth_npy_source *source, size_t limit, firth_text *bytes,
                                   firth_error *error) {
    return firth_read_at_most(source->stream, limit, bytes, error);
}

firth_status firth_read_exact_npy(firth_arena *arena, const char *path, firth_array *array,
                                  firth_error *error) {
    firth_reader reader;
    FIRTH_TRY(firth_open_reader(arena, path, &reader, error));
    return firth_parse_npy(&(firth_npy_source){arena, path, read_from_file, &reader}, array, error);
}

firth_bytes firth_npy_start(firth_arena *arena, const firth_array *array, size_t least_size) {
    enum { LENGTH_AT = MAGIC_SIZE + 2, HEADER_AT = LENGTH_AT + 2 };
    firth_text start = {.arena = arena};
    firth_append(&start, magic, MAGIC_SIZE);
    firth_append(&start, "\1\0\0", HEADER_AT - MAGIC_SIZE);
    firth_print_npy_header(&start, array);
    size_t size = (start.length / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT;
    if (size < least_size) size = least_size;
    firth_print(&start, "%*s\n", (int)(size - start.length - 1), "");
    firth_store_scalar(FIRTH_U16, start.bytes + LENGTH_AT,
                       (firth_scalar){.integer = (int64_t)size - HEADER_AT});
    return (firth_bytes){start.bytes, start.length};
}

firth_status firth_draft_npy(firth_arena *arena, const char *path, const firth_array *array,
                             firth_draft *draft, firth_error *error) {
    firth_array stored = array->half == FIRTH_BFLOAT16 ? firth_widen_array(arena, array) : *array;
    firth_bytes parts[] = {firth_npy_start(arena, &stored, 0),
                           {stored.elements, firth_array_size(&stored)}};
    return firth_draft_file(arena, path, FIRTH_COUNT(parts), parts, draft, error);
}

const char *firth_npy_path(firth_arena *arena, const char *folder, const char *name) {
    firth_text path = {.arena = arena};
    firth_print(&path, "%s%s", folder, *firth_base_name(folder) ? "/" : "");
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        firth_print(&path, *c < ' ' || *c == '/' || *c == '%' ? "%%%02X" : "%c", *c);
    firth_print(&path, ".npy");
    return firth_string(&path);
}
