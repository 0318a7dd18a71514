/* Tells what a spec names, and hands it to its reader. */
#include "sources/source.h"

#include "arrays/bundle.h"
#include "arrays/idx.h"
#include "arrays/npy.h"
#include "sources/album.h"
#include "sources/image.h"
#include "sources/stored_rows.h"
#include "sources/tables/table.h"

#include <string.h>
#include <strings.h>

typedef struct firth_shelved {
    struct firth_shelved *next;
    firth_contents contents; /* of a folder, only the path */
    firth_bundle *bundle;
    firth_table *table;
    firth_album *album;
} shelved;

/* What is asked of a file. */
typedef struct order {
    firth_arena *arena;
    shelved *file;
    const char *part, *name;
    firth_source *source;
    firth_error *error;
} order;

const char *firth_path_in_spec(firth_arena *arena, const char *spec, const char **part) {
    size_t length = strlen(spec), cut = length;
    char *path = firth_duplicate(arena, spec, length + 1, 1);
    for (char *colon; !firth_file_exists(path) && (colon = strrchr(path, ':'));) {
        *colon = '\0';
        if (*firth_extension(path) || firth_file_exists(path)) cut = strlen(path);
    }
    /* If nothing exists, the message should still be about a file. */
    if (!firth_file_exists(path)) path = (char *)firth_format(arena, "%.*s", (int)cut, spec);
    if (part) *part = cut < length ? spec + cut + 1 : NULL;
    return path;
}

bool firth_is_read_for(firth_arena *arena, const char *path, const char *spec) {
    const char *input = firth_path_in_spec(arena, spec, NULL);
    if (!firth_file_exists(path) || firth_is_special_file(path)) return false;
    if (!firth_is_folder(input)) return firth_is_same_file(path, input);
    return firth_has_image_name(path) &&
           firth_is_beside(arena, path, firth_format(arena, "%s/x", input));
}

static firth_status take_from_shelf(firth_shelf *shelf, const char *path, shelved **file,
                                    firth_error *error) {
    for (*file = shelf->first; *file; *file = (*file)->next)
        if (strcmp((*file)->contents.path, path) == 0) return FIRTH_OK;
    shelved *added = FIRTH_NEW(shelf->arena, shelved);
    added->contents.path = path;
    if (firth_is_bundle(path)) {
        added->bundle = FIRTH_NEW(shelf->arena, firth_bundle);
        FIRTH_TRY(firth_open_bundle(shelf->arena, path, added->bundle, error));
    }
    if (!firth_is_folder(path))
        FIRTH_TRY(firth_load_contents(shelf->arena, path, &added->contents, error));
    added->next = shelf->first;
    *file = shelf->first = added;
    return FIRTH_OK;
}

static firth_status open_member(const order *o) {
    const firth_bundle *bundle = o->file->bundle;
    const firth_member *member;
    firth_stored stored;
    FIRTH_TRY(firth_choose_member(bundle, o->part, o->name, &member, o->error));
    FIRTH_TRY(bundle->view(bundle, member, o->file->contents.bytes, &stored, o->error));
    o->source->name = member->name;
    o->source->path = firth_member_path(bundle, member->name);
    return firth_rows_of_stored(o->arena, &o->file->contents, &stored, o->source, o->error);
}

static firth_status open_array(const order *o, bool is_idx) {
    const firth_contents *file = &o->file->contents;
    firth_stored stored;
    if (o->part)
        return firth_fail(o->error, firth_in_file(file->path), FIRTH_BAD_INPUT,
                          "it holds one array, so ':%s' cannot be taken of it", o->part);
    FIRTH_TRY((is_idx ? firth_view_idx : firth_view_npy)(o->arena, file->path, file->bytes, &stored,
                                                         o->error));
    o->source->is_type_free = is_idx;
    return firth_rows_of_stored(o->arena, file, &stored, o->source, o->error);
}

static const char *advise_on_format(firth_bytes bytes) {
    if (firth_starts_with(bytes, "PK\3\4"))
        return "this is a zip archive; save a spreadsheet as CSV, and name NumPy's archives .npz";
    if (firth_starts_with(bytes, "PAR1") || firth_starts_with(bytes, "ARROW1"))
        return "Parquet and Feather files are read through Arrow, in Python or C; or save it as "
               "CSV";
    if (firth_starts_as_text(bytes)) return NULL;
    return "this is not a .npy, .npz, .safetensors or IDX file or an image, and it holds control "
           "characters, which a table does not";
}

static bool is_named_npy(const char *path) {
    return strcmp(firth_extension(path), ".npy") == 0;
}

static firth_status open_by_content(const order *o) {
    shelved *file = o->file;
    const char *path = file->contents.path;
    firth_bytes bytes = file->contents.bytes;
    if (file->bundle) return open_member(o);
    if (firth_is_folder(path) || firth_starts_as_image(bytes))
        return firth_rows_of_album(o->arena, &file->album, o->part, o->source, o->error);
    if (firth_starts_as_npy(bytes) || is_named_npy(path)) return open_array(o, false);
    if (firth_starts_as_idx(bytes)) return open_array(o, true);
    const char *advice = advise_on_format(bytes);
    if (advice) return firth_fail(o->error, firth_in_file(path), FIRTH_UNSUPPORTED, "%s", advice);
    return firth_rows_of_table(o->arena, &file->contents, &file->table, o->part, o->source,
                               o->error);
}

bool firth_holds_rows(firth_arena *arena, const char *path) {
    static const char *const tables[] = {".csv", ".tsv", ".xlsx", ".parquet", ".feather"};
    for (int i = 0; i < FIRTH_COUNT(tables); i++)
        if (strcasecmp(firth_extension(path), tables[i]) == 0) return true;
    if (is_named_npy(path)) return false;
    if (firth_is_special_file(path)) return firth_is_folder(path);
    firth_arena *while_open = firth_child_arena(arena);
    firth_reader reader;
    firth_error ignored;
    char first[512];
    firth_bytes start = {first, 0};
    if (firth_open_reader(while_open, path, &reader, &ignored) == FIRTH_OK)
        start.length = fread(first, 1, sizeof first, reader.stream);
    firth_release(while_open);
    return firth_starts_as_idx(start) || firth_starts_as_gzip(start) ||
           firth_starts_as_image(start) || (start.length && firth_starts_as_text(start));
}

firth_status firth_open_source(firth_shelf *shelf, const char *spec, const char *name,
                               const firth_source **source, firth_error *error) {
    order o = {shelf->arena, .name = name ? name : "", .error = error};
    const char *path = firth_path_in_spec(o.arena, spec, &o.part);
    FIRTH_TRY(take_from_shelf(shelf, path, &o.file, error));
    *source = o.source = FIRTH_NEW(o.arena, firth_source);
    o.source->name = o.source->path = path;
    return open_by_content(&o);
}

firth_location firth_locate_row(const firth_source *source, int64_t row) {
    return source->locate ? source->locate(source, row) : firth_in_file(source->path);
}

static firth_status make_room(firth_arena *arena, const firth_source *source,
                              const firth_shape *row, firth_array *array, firth_error *error) {
    firth_shape shape = {row->rank + 1, {source->rows}};
    memcpy(shape.extents + 1, row->extents, (size_t)row->rank * sizeof *row->extents);
    if (firth_count_elements(&shape) < 0)
        return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                          "its rows do not make one array");
    *array = firth_array_over(source->dtype, &shape, NULL);
    array->elements = firth_allocate(arena, firth_array_size(array), 1);
    return FIRTH_OK;
}

static firth_status read_rows(firth_arena *arena, const firth_source *source, firth_array *array,
                              firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_shape first = {0};
    for (int64_t i = 0; i < source->rows; i++) {
        firth_array row;
        FIRTH_TRY(source->read(source, i, scratch, &row, error));
        if (!i) first = row.shape;
        if (!i) FIRTH_TRY(make_room(arena, source, &first, array, error));
        if (!firth_is_same_shape(&row.shape, &first))
            return firth_fail(error, firth_locate_row(source, i), FIRTH_BAD_INPUT,
                              "its shape is %s, but that of %s is %s; one array needs one shape",
                              firth_format_shape(arena, &row.shape),
                              firth_locate_row(source, 0).file, firth_format_shape(arena, &first));
        size_t size = firth_array_size(&row);
        memcpy(array->elements + (size_t)i * size, row.elements, size);
        firth_release(scratch);
    }
    return FIRTH_OK;
}

firth_status firth_read_source(firth_arena *arena, const firth_source *source, firth_array *array,
                               firth_error *error) {
    if (!source->elements && source->rows) {
        FIRTH_TRY(read_rows(arena, source, array, error));
    } else {
        FIRTH_TRY(make_room(arena, source, &source->shape, array, error));
        if (source->elements) memcpy(array->elements, source->elements, firth_array_size(array));
    }
    firth_normalise_bools(array);
    return FIRTH_OK;
}
