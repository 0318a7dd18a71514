/* docs/formats.md describes the file. A note of numbers is the tensor "note/KEY", and the others
 * are the metadata. */
#include "train/checkpoint.h"

#include "arrays/bundle.h"
#include "base/dictionary.h"
#include "base/draft.h"
#include "base/format_version.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { VERSION = 1, LENGTH_SIZE = 8 };

static const char version_key[] = "firth.checkpoint", checksum_key[] = "firth.checksum";

static const char note_prefix[] = "note/";

typedef struct firth_saved_tensor {
    const char *name;
    firth_array array;
} saved_tensor;

const char *firth_find_note(firth_saved_notes notes, const char *key) {
    FIRTH_EACH (note, notes)
        if (strcmp(note->key, key) == 0) return note->text;
    return NULL;
}

/* The checksum is a sum over parts, so that their order in a file does not count. */

static uint64_t hash_pair(firth_bytes first, firth_bytes second) {
    return XXH3_64bits_withSeed(second.start, second.length,
                                XXH3_64bits(first.start, first.length));
}

static const char *checksum_of(firth_arena *arena, const firth_checkpoint *c) {
    uint64_t sum = 0;
    FIRTH_EACH (note, c->notes)
        if (strcmp(note->key, checksum_key) != 0)
            sum += hash_pair(firth_bytes_of(note->key), firth_bytes_of(note->text));
    FIRTH_EACH (t, c->tensors) {
        firth_text head = {.arena = arena};
        firth_print(&head, "%s %d", t->name, firth_array_dtype(&t->array));
        for (int axis = 0; axis < t->array.shape.rank; axis++)
            firth_print(&head, " %" PRId64, t->array.shape.extents[axis]);
        sum += hash_pair((firth_bytes){head.bytes, head.length},
                         (firth_bytes){t->array.elements, firth_array_size(&t->array)});
    }
    return firth_format(arena, "%016" PRIx64, sum);
}

/* Writing */

/* Its tensors are views of the learner's. */
static firth_checkpoint view_learner(firth_arena *arena, const firth_learner *learner) {
    static const char *const kinds[] = {"weight", "moment1", "moment2"};
    char *const blocks[] = {learner->weights, learner->moments[0], learner->moments[1]};
    firth_checkpoint c = {0};
    for (int kind = 0; kind < FIRTH_COUNT(kinds); kind++)
        FIRTH_EACH (t, learner->trained) {
            if (!blocks[kind] || (kind && t->is_statistic)) continue;
            const char *name = learner->entry ? firth_format(arena, "%s/%s", kinds[kind], t->name)
                                              : firth_format(arena, "%s/%s.%s", kinds[kind],
                                                             t->model->name, t->name);
            firth_array array = {t->type, t->shape, blocks[kind] + t->offset, FIRTH_NO_DTYPE};
            FIRTH_PUSH(arena, c.tensors, (saved_tensor){firth_as_utf8(arena, name), array});
        }
    return c;
}

static firth_saved_note text_note(const char *key, const char *text) {
    return (firth_saved_note){key, .text = text};
}

static void add_note(firth_arena *arena, firth_checkpoint *c, const firth_saved_note *note) {
    if (note->text) {
        FIRTH_PUSH(arena, c->notes, *note);
        return;
    }
    firth_array numbers = {FIRTH_F64, {1, {note->count}}, (char *)note->numbers, FIRTH_NO_DTYPE};
    FIRTH_PUSH(arena, c->tensors,
               (saved_tensor){firth_format(arena, "%s%s", note_prefix, note->key), numbers});
}

/* So that each is aligned. */
static int widest_first(const void *left, const void *right) {
    const saved_tensor *a = left, *b = right;
    int wider = firth_type_size(b->array.type) - firth_type_size(a->array.type);
    return wider ? wider : strcmp(a->name, b->name);
}

static void print_header(firth_text *header, const firth_checkpoint *c) {
    firth_print(header, "{\"__metadata__\":");
    FIRTH_EACH (note, c->notes) {
        firth_print(header, note == c->notes.items ? "{" : ",");
        firth_print_json_string(header, note->key);
        firth_print(header, ":");
        firth_print_json_string(header, note->text);
    }
    firth_print(header, "}");
    size_t offset = 0;
    FIRTH_EACH (t, c->tensors) {
        firth_print(header, ",");
        firth_print_json_string(header, t->name);
        firth_print(header, ":{\"dtype\":\"F%d\",\"shape\":[", 8 * firth_type_size(t->array.type));
        for (int axis = 0; axis < t->array.shape.rank; axis++)
            firth_print(header, "%s%" PRId64, axis ? "," : "", t->array.shape.extents[axis]);
        size_t end = offset + firth_array_size(&t->array);
        firth_print(header, "],\"data_offsets\":[%zu,%zu]}", offset, end);
        offset = end;
    }
    firth_print(header, "}");
    while (header->length % LENGTH_SIZE)
        firth_print(header, " ");
}

static firth_status write_checkpoint(firth_arena *arena, const char *path,
                                     const firth_learner *learner, firth_saved_notes notes,
                                     firth_error *error) {
    firth_checkpoint c = view_learner(arena, learner);
    FIRTH_PUSH(arena, c.notes, text_note(version_key, firth_format(arena, "%d", VERSION)));
    FIRTH_EACH (note, notes)
        add_note(arena, &c, note);
    FIRTH_PUSH(arena, c.notes, text_note(checksum_key, checksum_of(arena, &c)));

    qsort(c.tensors.items, (size_t)c.tensors.count, sizeof(saved_tensor), widest_first);
    firth_text header = {.arena = arena};
    print_header(&header, &c);
    if (header.length > FIRTH_LONGEST_SAFETENSORS_HEADER)
        return firth_fail(error, firth_in_file(path), FIRTH_UNSUPPORTED,
                          "the notes are too long for a .safetensors file");
    uint64_t length = header.length;
    FIRTH_LIST(firth_bytes) parts = {0};
    FIRTH_PUSH(arena, parts, (firth_bytes){(const char *)&length, LENGTH_SIZE});
    FIRTH_PUSH(arena, parts, (firth_bytes){header.bytes, header.length});
    FIRTH_EACH (t, c.tensors)
        FIRTH_PUSH(arena, parts, (firth_bytes){t->array.elements, firth_array_size(&t->array)});
    return firth_write_durably(arena, path, parts.count, parts.items, error);
}

firth_status firth_write_checkpoint(firth_arena *arena, const char *path,
                                    const firth_learner *learner, firth_saved_notes notes,
                                    firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_status status = write_checkpoint(scratch, path, learner, notes, error);
    firth_release(scratch);
    return status;
}

/* Reading */

#define refuse(c, error, ...)                                                                      \
    firth_fail(error, firth_in_file((c)->path), FIRTH_BAD_INPUT, __VA_ARGS__)

static void take_out_numbers(firth_arena *arena, firth_checkpoint *c) {
    int kept = 0;
    FIRTH_EACH (t, c->tensors)
        if (strncmp(t->name, note_prefix, strlen(note_prefix)) == 0 && t->array.type == FIRTH_F64)
            FIRTH_PUSH(arena, c->notes,
                       (firth_saved_note){t->name + strlen(note_prefix), NULL,
                                          (const double *)t->array.elements,
                                          firth_array_length(&t->array)});
        else
            c->tensors.items[kept++] = *t;
    c->tensors.count = kept;
}

firth_status firth_read_checkpoint(firth_arena *arena, const char *path, firth_checkpoint *c,
                                   firth_error *error) {
    *c = (firth_checkpoint){.path = firth_copy_string(arena, path)};
    firth_bundle file = {.arena = arena, .path = c->path};
    FIRTH_TRY(firth_open_safetensors(&file, error));
    const char *key;
    json_t *text;
    json_object_foreach(file.metadata, key, text) {
        if (json_is_string(text))
            FIRTH_PUSH(arena, c->notes, text_note(key, json_string_value(text)));
    }
    FIRTH_TRY(firth_check_format_version(firth_find_note(c->notes, version_key), VERSION,
                                         "checkpoint", firth_in_file(path), error));
    FIRTH_EACH (member, file.members) {
        saved_tensor t = {.name = member->name};
        FIRTH_TRY(firth_read_member(&file, member, &t.array, error));
        FIRTH_PUSH(arena, c->tensors, t);
    }
    const char *stated = firth_find_note(c->notes, checksum_key);
    if (!stated || strcmp(stated, checksum_of(arena, c)) != 0)
        return refuse(c, error, "the checkpoint is damaged: its checksum does not match");
    take_out_numbers(arena, c);
    return FIRTH_OK;
}

static firth_dictionary index_tensors(firth_arena *arena, const firth_checkpoint *c) {
    firth_dictionary index = {.arena = arena};
    FIRTH_EACH (t, c->tensors)
        firth_enter_word(&index, t->name, t);
    return index;
}

/* The first weight, or the first moment, that the other lacks; or NULL. */
static const char *find_odd(firth_arena *arena, const firth_checkpoint *c,
                            const firth_checkpoint *other, bool is_moment) {
    firth_dictionary others = index_tensors(arena, other);
    FIRTH_EACH (t, c->tensors)
        if ((strncmp(t->name, "moment", strlen("moment")) == 0) == is_moment &&
            !firth_look_up(&others, t->name))
            return firth_printable(arena, t->name);
    return NULL;
}

static firth_status check_names(firth_arena *arena, const firth_checkpoint *c,
                                const firth_checkpoint *own, bool is_moment, firth_error *error) {
    const char *lacked = find_odd(arena, own, c, is_moment),
               *extra = find_odd(arena, c, own, is_moment);
    if (!lacked && !extra) return FIRTH_OK;
    return refuse(c, error, "the checkpoint is of another %s: it %s \"%s\"",
                  is_moment ? "optimiser" : "model, or another choice of weights to learn",
                  lacked ? "lacks" : "also has", lacked ? lacked : extra);
}

static const char *describe(firth_arena *arena, const firth_array *array) {
    return firth_format(arena, "%s %s", firth_name_dtype(firth_array_dtype(array)),
                        firth_format_shape(arena, &array->shape));
}

static firth_status check_tensors(firth_arena *arena, const firth_checkpoint *c,
                                  const firth_checkpoint *own, firth_error *error) {
    FIRTH_TRY(check_names(arena, c, own, false, error));
    FIRTH_TRY(check_names(arena, c, own, true, error));
    firth_dictionary saved = index_tensors(arena, c);
    FIRTH_EACH (t, own->tensors) {
        const saved_tensor *found = firth_look_up(&saved, t->name);
        if (found->array.type != t->array.type ||
            !firth_is_same_shape(&found->array.shape, &t->array.shape))
            return refuse(c, error,
                          "the checkpoint is of another model: \"%s\" is %s there, not %s",
                          firth_printable(arena, t->name), describe(arena, &found->array),
                          describe(arena, &t->array));
    }
    return FIRTH_OK;
}

static firth_status restore(firth_arena *arena, const firth_checkpoint *c, firth_learner *learner,
                            firth_error *error) {
    firth_checkpoint own = view_learner(arena, learner);
    FIRTH_TRY(check_tensors(arena, c, &own, error));
    firth_dictionary saved = index_tensors(arena, c);
    FIRTH_EACH (t, own.tensors) {
        const saved_tensor *found = firth_look_up(&saved, t->name);
        memcpy(t->array.elements, found->array.elements, firth_array_size(&t->array));
    }
    return FIRTH_OK;
}

firth_status firth_restore_checkpoint(firth_arena *arena, const firth_checkpoint *checkpoint,
                                      firth_learner *learner, firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_status status = restore(scratch, checkpoint, learner, error);
    firth_release(scratch);
    return status;
}
