#include "arrays/npy.h"

#include "arrays/npy_header.h"

#include <math.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";

enum { MAGIC_SIZE = sizeof magic - 1, LONGEST_HEADER = 1 << 20, DATA_ALIGNMENT = 64 };

static firth_status read_exactly(const firth_reader *reader, size_t size, const char *what,
                                 firth_text *bytes, firth_error *error) {
    FIRTH_TRY(firth_read_at_most(reader, size, bytes, error));
    if (bytes->length == size) return FIRTH_OK;
    return firth_fail(error, firth_in_file(reader->path), FIRTH_BAD_INPUT,
                      "the file is cut off: %s needs %zu bytes, and %zu are there", what, size,
                      bytes->length);
}

static firth_status read_magic(const firth_reader *reader, firth_error *error) {
    firth_text start;
    FIRTH_TRY(firth_read_at_most(reader, MAGIC_SIZE, &start, error));
    firth_location file = firth_in_file(reader->path);
    if (!start.length) return firth_fail(error, file, FIRTH_BAD_INPUT, "the file is empty");
    if (strncmp(firth_string(&start), "PK\3\4", 4) == 0)
        return firth_fail(error, file, FIRTH_UNSUPPORTED,
                          "this is a zip or .npz archive; unpack it to get its .npy files");
    if (memcmp(firth_string(&start), magic, start.length) != 0)
        return firth_fail(error, file, FIRTH_BAD_INPUT, "this is not a .npy file");
    return FIRTH_OK;
}

static firth_status read_header(const firth_reader *reader, firth_npy_header *header,
                                firth_error *error) {
    firth_text version, length, text;
    FIRTH_TRY(read_magic(reader, error));
    FIRTH_TRY(read_exactly(reader, 2, "the version", &version, error));
    int major = (unsigned char)version.bytes[0], minor = (unsigned char)version.bytes[1];
    if (major < 1 || major > 3 || minor != 0)
        return firth_fail(error, firth_in_file(reader->path), FIRTH_UNSUPPORTED,
                          "version %d.%d of the .npy format is unknown", major, minor);

    FIRTH_TRY(read_exactly(reader, major == 1 ? 2 : 4, "the header's length", &length, error));
    int64_t size = firth_load_scalar(major == 1 ? FIRTH_U16 : FIRTH_U32, length.bytes).integer;
    if (size > LONGEST_HEADER)
        return firth_fail(error, firth_in_file(reader->path), FIRTH_BAD_INPUT,
                          "the .npy header is damaged: it claims to be over 1 MiB long");
    FIRTH_TRY(read_exactly(reader, (size_t)size, "the header", &text, error));
    return firth_parse_npy_header(&text, reader->path, header, error);
}

static firth_status read_data(const firth_reader *reader, const firth_npy_header *header,
                              firth_text *data, firth_error *error) {
    const char *shape = firth_format_shape(reader->arena, &header->shape);
    int64_t count = firth_count_elements(&header->shape);
    if (count < 0)
        return firth_fail(error, firth_in_file(reader->path), FIRTH_BAD_INPUT,
                          "the shape %s is impossibly large", shape);
    const char *what = firth_format(reader->arena, "the data of shape %s", shape);
    FIRTH_TRY(read_exactly(reader, (size_t)(count * header->element_size), what, data, error));

    firth_text rest;
    FIRTH_TRY(firth_read_at_most(reader, 1, &rest, error));
    if (!rest.length) return FIRTH_OK;
    return firth_fail(error, firth_in_file(reader->path), FIRTH_BAD_INPUT,
                      "there are extra bytes after %s", what);
}

static void swap_bytes(firth_text *data, int size) {
    for (char *element = data->bytes; element < data->bytes + data->length; element += size) {
        for (int low = 0, high = size - 1; low < high; low++, high--) {
            char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}

static float widen_half(int bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                      : exponent == 0 ? ldexpf((float)fraction, -24)
                                      : ldexpf((float)(fraction + 1024), exponent - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

static firth_array widen_halves(firth_arena *arena, const firth_array *halves) {
    firth_array floats = firth_make_array(arena, FIRTH_F32, &halves->shape);
    for (int64_t i = 0, count = firth_array_length(halves); i < count; i++)
        firth_set_real(&floats, i, widen_half((int)firth_get_element(halves, i).integer));
    return floats;
}

/* NumPy takes any nonzero byte as true; C allows only 1. */
static void normalise_bools(firth_array *array) {
    for (int64_t i = 0, count = firth_array_length(array); i < count; i++)
        firth_set_element(array, i, firth_get_element(array, i));
}

static firth_array to_row_major(firth_arena *arena, const firth_array *columns) {
    const firth_shape *shape = &columns->shape;
    firth_array rows = firth_make_array(arena, columns->type, shape);
    int64_t strides[FIRTH_MAX_AXES] = {0}, index[FIRTH_MAX_AXES] = {0}, from = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        strides[axis] = axis ? strides[axis - 1] * shape->extents[axis - 1] : 1;
    for (int64_t to = 0, count = firth_array_length(&rows); to < count; to++) {
        firth_set_element(&rows, to, firth_get_element(columns, from));
        for (int axis = shape->rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++index[axis] < shape->extents[axis]) break;
            from -= strides[axis] * index[axis];
            index[axis] = 0;
        }
    }
    return rows;
}

firth_status firth_read_npy(firth_arena *arena, const char *path, firth_array *array,
                            firth_error *error) {
    firth_reader reader;
    firth_npy_header header;
    firth_text data;
    FIRTH_TRY(firth_open_reader(arena, path, &reader, error));
    FIRTH_TRY(read_header(&reader, &header, error));
    FIRTH_TRY(read_data(&reader, &header, &data, error));

    if (header.is_big_endian) swap_bytes(&data, header.element_size);
    *array = (firth_array){header.type, header.shape, data.bytes};
    if (header.element_size < firth_type_size(header.type))
        *array = widen_halves(arena, &(firth_array){FIRTH_U16, header.shape, data.bytes});
    if (header.type == FIRTH_BOOL) normalise_bools(array);
    if (header.is_fortran_order && header.shape.rank > 1) *array = to_row_major(arena, array);
    return FIRTH_OK;
}

firth_status firth_draft_npy(firth_arena *arena, const char *path, const firth_array *array,
                             firth_draft *draft, firth_error *error) {
    firth_text header = {.arena = arena};
    firth_print_npy_header(&header, array);
    unsigned char version_and_length[4] = {1, 0};
    size_t used = MAGIC_SIZE + sizeof version_and_length + header.length;
    firth_print(&header, "%*s\n", (int)(DATA_ALIGNMENT - 1 - used % DATA_ALIGNMENT), "");
    firth_store_scalar(FIRTH_U16, version_and_length + 2,
                       (firth_scalar){.integer = (int64_t)header.length});
    firth_bytes parts[] = {
        {magic, MAGIC_SIZE},
        {(const char *)version_and_length, sizeof version_and_length},
        {header.bytes, header.length},
        {array->elements, firth_array_size(array)},
    };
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
