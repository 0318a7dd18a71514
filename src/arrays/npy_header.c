#include "arrays/npy_header.h"

#include "base/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* What numpy.dtype takes on 64-bit Unix. The first spelling is the one that is written. */
static const struct {
    firth_type type;
    const char *spellings;
    firth_dtype half;
} dtypes[] = {
    {FIRTH_BOOL, "b1 ? bool bool_", FIRTH_NO_DTYPE},
    {FIRTH_I8, "i1 b int8 byte", FIRTH_NO_DTYPE},
    {FIRTH_I16, "i2 h int16 short", FIRTH_NO_DTYPE},
    {FIRTH_I32, "i4 i int32 intc", FIRTH_NO_DTYPE},
    {FIRTH_I64, "i8 l q n p int64 int int_ intp long longlong", FIRTH_NO_DTYPE},
    {FIRTH_U8, "u1 B uint8 ubyte", FIRTH_NO_DTYPE},
    {FIRTH_U16, "u2 H uint16 ushort", FIRTH_NO_DTYPE},
    {FIRTH_U32, "u4 I uint32 uintc", FIRTH_NO_DTYPE},
    {FIRTH_U64, "u8 L Q N P uint64 uint uintp ulong ulonglong", FIRTH_NO_DTYPE},
    {FIRTH_F32, "f4 f float32 single", FIRTH_NO_DTYPE},
    {FIRTH_U16, "f2 e float16 half", FIRTH_FLOAT16},
    {FIRTH_F64, "f8 d float64 float double", FIRTH_NO_DTYPE},
    {FIRTH_LONG_DOUBLE, "f16 g float128 longdouble", FIRTH_NO_DTYPE},
};

typedef struct parser {
    firth_arena *arena;
    const char *start, *next;
    firth_location file;
    firth_error *error;
    const char *descr;
    bool has_order, has_shape;
} parser;

static firth_status expected(const parser *p, const char *what) {
    return firth_fail(p->error, p->file, FIRTH_BAD_INPUT,
                      "the .npy header is damaged: expected %s at its character %d", what,
                      (int)(p->next - p->start) + 1);
}

static void skip_space(parser *p) {
    while (isspace((unsigned char)*p->next) || *p->next == '#')
        p->next += *p->next == '#' ? strcspn(p->next, "\n") : 1;
}

static bool take(parser *p, const char *token) {
    skip_space(p);
    if (strncmp(p->next, token, strlen(token)) != 0) return false;
    p->next += strlen(token);
    return true;
}

static firth_status parse_string(parser *p, const char **string) {
    skip_space(p);
    if (*p->next && strchr("uUrR", *p->next)) p->next++;
    const char *end = *p->next == '\'' || *p->next == '"' ? strchr(p->next + 1, *p->next) : NULL;
    if (!end) return expected(p, "a string");
    *string = firth_format(p->arena, "%.*s", (int)(end - p->next - 1), p->next + 1);
    for (; p->next <= end; p->next++)
        if (!isprint((unsigned char)*p->next)) return expected(p, "printable text");
    return FIRTH_OK;
}

static firth_status parse_extent(parser *p, firth_shape *shape) {
    skip_space(p);
    char *end;
    long long extent = strtoll(p->next, &end, 10);
    if (end == p->next || extent < 0) return expected(p, "an extent of 0 or more");
    if (shape->rank == FIRTH_MAX_AXES) return expected(p, "at most 64 axes");
    shape->extents[shape->rank++] = extent;
    p->next = end;
    take(p, "L"); /* from Python 2 */
    return FIRTH_OK;
}

static firth_status parse_shape(parser *p, firth_shape *shape) {
    p->has_shape = true;
    shape->rank = 0;
    if (!take(p, "(")) return expected(p, "a tuple");
    while (!take(p, ")")) {
        FIRTH_TRY(parse_extent(p, shape));
        if (take(p, ",")) continue;
        return shape->rank > 1 && take(p, ")") ? FIRTH_OK : expected(p, "','");
    }
    return FIRTH_OK;
}

static firth_status parse_order(parser *p, bool *is_fortran_order) {
    p->has_order = true;
    *is_fortran_order = take(p, "True");
    return *is_fortran_order || take(p, "False") ? FIRTH_OK : expected(p, "True or False");
}

static firth_status parse_descr(parser *p) {
    if (!take(p, "[") && !take(p, "(")) return parse_string(p, &p->descr);
    return firth_fail(p->error, p->file, FIRTH_UNSUPPORTED,
                      "structured arrays are not supported; save each field in a file of its own");
}

static firth_status parse_item(parser *p, firth_npy_header *header) {
    const char *key;
    FIRTH_TRY(parse_string(p, &key));
    if (!take(p, ":")) return expected(p, "':'");
    if (strcmp(key, "descr") == 0) return parse_descr(p);
    if (strcmp(key, "fortran_order") == 0) return parse_order(p, &header->is_fortran_order);
    if (strcmp(key, "shape") == 0) return parse_shape(p, &header->shape);
    return firth_fail(p->error, p->file, FIRTH_BAD_INPUT,
                      "the .npy header has the unknown key '%.40s'", key);
}

static firth_status parse_dictionary(parser *p, firth_npy_header *header) {
    if (!take(p, "{")) return expected(p, "'{'");
    while (!take(p, "}")) {
        FIRTH_TRY(parse_item(p, header));
        if (!take(p, ",")) return take(p, "}") ? FIRTH_OK : expected(p, "',' or '}'");
    }
    return FIRTH_OK;
}

static bool has_word(const char *words, const char *word) {
    while (*words) {
        size_t length = strcspn(words, " ");
        if (length == strlen(word) && memcmp(words, word, length) == 0) return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

static const char *kind_of_elements(const char *dtype) {
    switch (*dtype) {
    case 'O': return "Python objects";
    case 'c': return "complex numbers";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "dates or times";
    default: return "elements of an unknown type";
    }
}

static firth_status find_dtype(const parser *p, firth_npy_header *header) {
    const char *dtype = p->descr + (*p->descr && strchr("<>=|", *p->descr));
    header->is_big_endian = *p->descr == '>';
    for (int i = 0; i < FIRTH_COUNT(dtypes); i++) {
        if (!has_word(dtypes[i].spellings, dtype)) continue;
        header->type = dtypes[i].type;
        header->half = dtypes[i].half;
        return FIRTH_OK;
    }
    return firth_fail(p->error, p->file, FIRTH_UNSUPPORTED,
                      "it holds %s ('%.40s'); only bools, integers and real numbers are supported",
                      kind_of_elements(dtype), p->descr);
}

firth_status firth_parse_npy_header(const firth_text *text, const char *path,
                                    firth_npy_header *header, firth_error *error) {
    const char *start = firth_string(text);
    parser p = {text->arena, start, start, firth_in_file(path), .error = error};
    *header = (firth_npy_header){0};
    FIRTH_TRY(parse_dictionary(&p, header));
    skip_space(&p);
    if (p.next != start + text->length) return expected(&p, "only padding");
    if (p.descr && p.has_order && p.has_shape) return find_dtype(&p, header);
    const char *missing = !p.descr ? "descr" : !p.has_order ? "fortran_order" : "shape";
    return firth_fail(error, p.file, FIRTH_BAD_INPUT, "the .npy header lacks '%s'", missing);
}

const char *firth_npy_descr(firth_arena *arena, firth_type type, firth_dtype half) {
    int i = 0;
    while (i + 1 < FIRTH_COUNT(dtypes) && (dtypes[i].type != type || dtypes[i].half != half))
        i++;
    return firth_format(arena, "%c%.*s", firth_type_size(type) == 1 ? '|' : '<',
                        (int)strcspn(dtypes[i].spellings, " "), dtypes[i].spellings);
}

void firth_print_npy_header(firth_text *out, const firth_array *array) {
    firth_print(out, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }",
                firth_npy_descr(out->arena, array->type, array->half),
                firth_format_shape(out->arena, &array->shape));
}
