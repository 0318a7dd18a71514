#include "sources/album.h"

#include "sources/image.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct firth_album {
    firth_strings paths, classes;
    FIRTH_LIST(int64_t) labels;
};

/* Listing */

typedef struct listing {
    firth_strings images, folders; /* their paths, sorted */
} listing;

/* The folders that lead to one, which a link must not lead back to. */
typedef struct trail {
    const char *path;
    const struct trail *parent;
} trail;

static int by_path(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void sort_paths(firth_strings paths) {
    if (paths.count) qsort((void *)paths.items, (size_t)paths.count, sizeof *paths.items, by_path);
}

/* By folder first, and then by name, which is torchvision's order. */
static int by_folder(const void *left, const void *right) {
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    size_t a_length = (size_t)(firth_base_name(a) - a - 1);
    size_t b_length = (size_t)(firth_base_name(b) - b - 1);
    int order = memcmp(a, b, a_length < b_length ? a_length : b_length);
    if (order) return order;
    return a_length == b_length ? strcmp(a, b) : (a_length > b_length) - (a_length < b_length);
}

static void close_folder(void *folder) {
    closedir(folder);
}

/* These are listed, and so refused by name. Passing over them would lose rows in silence. */
static bool names_other_image(const char *name) {
    static const char *const extensions[] = {".bmp", ".gif", ".webp", ".tif",  ".tiff",
                                             ".ppm", ".pgm", ".heic", ".avif", ".jfif"};
    for (int i = 0; i < FIRTH_COUNT(extensions); i++)
        if (strcasecmp(firth_extension(name), extensions[i]) == 0) return true;
    return false;
}

static firth_status read_entries(firth_arena *arena, const char *path, DIR *folder, listing *found,
                                 firth_error *error) {
    const char *slash = *firth_base_name(path) ? "/" : "";
    for (const struct dirent *entry; (errno = 0, entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (*name == '.' || strcmp(name, "__MACOSX") == 0) continue;
        const char *inner = firth_format(arena, "%s%s%s", path, slash, name);
        if (firth_is_folder(inner))
            FIRTH_PUSH(arena, found->folders, inner);
        else if ((firth_has_image_name(name) || names_other_image(name)) &&
                 !firth_is_special_file(inner))
            FIRTH_PUSH(arena, found->images, inner);
    }
    return errno ? firth_fail_errno(error, path, "list") : FIRTH_OK;
}

static firth_status list_folder(firth_arena *arena, const char *path, listing *found,
                                firth_error *error) {
    firth_arena *while_open = firth_child_arena(arena);
    *found = (listing){0};
    DIR *folder = opendir(path);
    if (!folder) return firth_fail_errno(error, path, "open");
    firth_defer(while_open, close_folder, folder);
    firth_status status = read_entries(arena, path, folder, found, error);
    firth_release(while_open);
    sort_paths(found->images);
    sort_paths(found->folders);
    return status;
}

static firth_status add_tree(firth_arena *arena, const trail *folder, firth_strings *paths,
                             firth_error *error) {
    for (const trail *above = folder->parent; above; above = above->parent)
        if (firth_is_same_file(above->path, folder->path)) return FIRTH_OK;
    listing found;
    FIRTH_TRY(list_folder(arena, folder->path, &found, error));
    FIRTH_EACH (image, found.images)
        FIRTH_PUSH(arena, *paths, *image);
    FIRTH_EACH (inner, found.folders)
        FIRTH_TRY(add_tree(arena, &(trail){*inner, folder}, paths, error));
    return FIRTH_OK;
}

static firth_status add_class(firth_arena *arena, const trail *folder, firth_album *album,
                              firth_error *error) {
    int first = album->paths.count;
    FIRTH_TRY(add_tree(arena, folder, &album->paths, error));
    if (album->paths.count > first)
        qsort((void *)(album->paths.items + first), (size_t)(album->paths.count - first),
              sizeof *album->paths.items, by_folder);
    while (album->labels.count < album->paths.count)
        FIRTH_PUSH(arena, album->labels, album->classes.count);
    FIRTH_PUSH(arena, album->classes, firth_base_name(folder->path));
    return FIRTH_OK;
}

static firth_status list_album(firth_arena *arena, const char *path, firth_album *album,
                               firth_error *error) {
    if (!firth_is_folder(path)) {
        FIRTH_PUSH(arena, album->paths, path);
        return FIRTH_OK;
    }
    listing top;
    FIRTH_TRY(list_folder(arena, path, &top, error));
    FIRTH_EACH (folder, top.folders)
        FIRTH_TRY(add_class(arena, &(trail){*folder, &(trail){.path = path}}, album, error));
    if (!album->paths.count) *album = (firth_album){.paths = top.images};
    if (!album->paths.count)
        return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                          "the folder holds no .jpg, .jpeg or .png images");
    if (!album->classes.count || top.images.count < album->paths.count) return FIRTH_OK;
    return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                      "it has %d images of its own and %d in subfolders; put them all in folders "
                      "of classes, or none",
                      top.images.count, album->paths.count);
}

/* Rows */

static firth_location locate(const firth_source *source, int64_t row) {
    return firth_in_file(((const firth_album *)source->data)->paths.items[row]);
}

static firth_status read_row(const firth_source *source, int64_t row, firth_arena *scratch,
                             firth_array *out, firth_error *error) {
    const char *path = locate(source, row).file;
    const int64_t *extents = source->shape.extents;
    FIRTH_TRY(firth_read_image(scratch, path, (int)extents[0], out, error));
    for (int axis = 1; axis < source->shape.rank; axis++)
        if (extents[axis] != FIRTH_UNKNOWN_EXTENT && extents[axis] != out->shape.extents[axis])
            return firth_fail(error, firth_in_file(path), FIRTH_BAD_INPUT,
                              "the image has changed its size since the folder was opened");
    return FIRTH_OK;
}

/* Colour if any image has it. */
static firth_status measure(firth_arena *arena, const firth_album *album, firth_shape *shape,
                            firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    FIRTH_EACH (path, album->paths) {
        firth_image image;
        FIRTH_TRY(firth_measure_image(scratch, *path, &image, error));
        firth_release(scratch);
        if (!shape->rank) *shape = (firth_shape){3, {1, image.height, image.width}};
        if (image.channels > 1) shape->extents[0] = image.channels;
        if (shape->extents[1] != image.height) shape->extents[1] = FIRTH_UNKNOWN_EXTENT;
        if (shape->extents[2] != image.width) shape->extents[2] = FIRTH_UNKNOWN_EXTENT;
    }
    return FIRTH_OK;
}

static firth_status take_images(firth_arena *arena, int channels, firth_source *source,
                                firth_error *error) {
    FIRTH_TRY(measure(arena, source->data, &source->shape, error));
    if (channels) source->shape.extents[0] = channels;
    source->dtype = FIRTH_UINT8;
    source->read = read_row;
    return FIRTH_OK;
}

static firth_status take_labels(firth_source *source, firth_error *error) {
    const firth_album *album = source->data;
    source->name = "label";
    source->dtype = FIRTH_INT64;
    source->classes = album->classes;
    source->elements = (const char *)album->labels.items;
    if (album->classes.count) return FIRTH_OK;
    return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                      "there are no labels, since they need a subfolder of images for each class");
}

firth_status firth_rows_of_album(firth_arena *arena, firth_album **known, const char *part,
                                 firth_source *source, firth_error *error) {
    if (!*known) {
        firth_album *album = FIRTH_NEW(arena, firth_album);
        FIRTH_TRY(list_album(arena, source->path, album, error));
        *known = album;
    }
    source->data = *known;
    source->rows = (*known)->paths.count;
    source->is_type_free = true;
    source->locate = locate;
    if (!part) return take_images(arena, 0, source, error);
    if (strcmp(part, "rgb") == 0) return take_images(arena, 3, source, error);
    if (strcmp(part, "grey") == 0 || strcmp(part, "gray") == 0)
        return take_images(arena, 1, source, error);
    if (strcmp(part, "label") == 0 || strcmp(part, "labels") == 0)
        return take_labels(source, error);
    return firth_fail(error, firth_in_file(source->path), FIRTH_BAD_INPUT,
                      "images have no ':%s'; they have :label, :rgb and :grey", part);
}
