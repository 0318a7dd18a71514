#include "driver/built/replacing.h"

#include "driver/built/statuses.h"

#include <inttypes.h>

enum { HEADER_BYTES = 64, STAMP_BYTES = 64 };

/* Tables */

static int64_t bytes_of(const firth_variable *table) {
    int64_t bytes = firth_type_size(table->type);
    for (int axis = 0; axis < table->rank; axis++)
        bytes *= table->extents[axis]->constant.integer;
    return bytes;
}

/* The scratch for a table that does not lie in the file as it is. */
static int64_t room_to_gather(const firth_variable *table) {
    const firth_stored_tensors *parts = table->origin ? &table->origin->parts : NULL;
    if (!parts || (parts->count == 1 && firth_stored_type(parts->items[0]->dtype) == table->type))
        return 0;
    return (bytes_of(table) / FIRTH_STORED_ALIGNMENT + 1) * FIRTH_STORED_ALIGNMENT;
}

int64_t firth_prepared_bytes(const firth_weight_store *store) {
    int64_t most = 0;
    FIRTH_EACH (program, store->programs) {
        int64_t scratch = program->compiled.preparation_bytes;
        FIRTH_EACH (table, program->compiled.tables)
            scratch += room_to_gather(*table);
        if (scratch > most) most = scratch;
    }
    return STAMP_BYTES + store->size + most;
}

static void print_gathering(firth_text *out, const firth_variable *table, int64_t at) {
    FIRTH_EACH (each, table->origin->parts) {
        const firth_stored_tensor *part = *each;
        int size = firth_type_size(table->type);
        int64_t count =
            (int64_t)part->elements.length / firth_type_size(firth_stored_type(part->dtype));
        firth_print(out,
                    "    firth_convert_%s(block + %" PRId64 ", %d, file + %" PRId64 ", %" PRId64
                    ");\n",
                    firth_name_dtype(part->dtype), at, size, HEADER_BYTES + part->offset, count);
        at += count * size;
    }
}

/* A table that is none of the model's tensors, such as a transform's, is embedded. Their
 * addresses are found in a loop, since thousands of stores in a row are slow to compile. */
static void print_preparing(firth_text *out, const firth_weight_store *store,
                            const firth_stored_program *program) {
    firth_arena *arena = out->arena;
    firth_text gathering = {.arena = arena}, tables = gathering;
    int64_t scratch = STAMP_BYTES + store->size;
    FIRTH_EACH (each, program->compiled.tables) {
        const firth_variable *table = *each;
        if (!table->origin) {
            const char *name = firth_format(arena, "%s_table%d", program->prefix, table->id);
            firth_embed(out, firth_format(arena, "static const char %s", name), 1,
                        &(firth_bytes){table->table, (size_t)bytes_of(table)});
            firth_print(&tables, "\n        {%s, 0},", name);
        } else if (room_to_gather(table)) {
            print_gathering(&gathering, table, scratch);
            firth_print(&tables, "\n        {0, -%" PRId64 "},", scratch);
            scratch += room_to_gather(table);
        } else {
            firth_print(&tables, "\n        {0, %" PRId64 "},",
                        HEADER_BYTES + table->origin->parts.items[0]->offset);
        }
    }
    firth_print(out,
                "static int %s_prepare(const char *file, char *block) {\n"
                "    /* A negative place is in the block, and any other in the file. */\n"
                "    struct source { const char *own; long long place; };\n"
                "    static const struct source sources[] = {%s\n"
                "        {0, 0}};\n"
                "    const void *tables[sizeof sources / sizeof(struct source)];\n"
                "    for (unsigned i = 0; i < sizeof tables / sizeof *tables; i++) {\n"
                "        long long place = sources[i].place;\n"
                "        tables[i] = sources[i].own ? sources[i].own\n"
                "            : place < 0 ? block - place : file + place;\n"
                "    }\n%s"
                "    return %s_preparation_steps((unsigned char *)block + %" PRId64 ",\n"
                "            (unsigned char *)block + %" PRId64
                ", (const unsigned char *)tables);\n"
                "}\n\n",
                program->prefix, firth_string(&tables), firth_string(&gathering), program->prefix,
                STAMP_BYTES + program->offset, scratch);
}

/* Functions */

static void print_prepare(firth_text *out, const firth_c_job *job,
                          const firth_weight_store *store) {
    const char *own = store->prefix, *name = store->owner;
    int64_t bytes = firth_prepared_bytes(store);
    FIRTH_EACH (program, store->programs)
        print_preparing(out, store, program);
    firth_print_weights_form(out, store->inventory, firth_format(out->arena, "%s_form", own));
    firth_print(
        out,
        "__INT64_TYPE__ %s_weights_bytes(void) {\n    return %" PRId64 ";\n}\n\n"
        "int %s_prepare_weights(const void *file, __INT64_TYPE__ bytes, void *block,\n"
        "        __INT64_TYPE__ room) {\n"
        "    if (!firth_is_placed(file) || !firth_is_placed(block)) return FIRTH_BAD_ARGUMENT;\n"
        "    if (room < %" PRId64 ") return %d;\n"
        "    if (!firth_apart(file, 0, bytes, block, 0, %" PRId64 ")) return FIRTH_OVERLAP;\n"
        "    int status = firth_test_weights(&%s_form, (const char *)file, bytes);\n"
        "    if (status) return status;\n"
        "    __builtin_memset(block, 0, %" PRId64 ");\n"
        "    const firth_fp_mode mode = firth_hold_traps();\n",
        name, bytes, name, bytes, FIRTH_SHORT_WORKSPACE, bytes, own, bytes);
    FIRTH_EACH (program, store->programs)
        firth_print(out,
                    "    if (!status) status = %s_prepare((const char *)file, (char *)block);\n",
                    program->prefix);
    /* The file's checksum, at the end of the stamp, is for firth_note_block. */
    if (firth_is_for_gpu(&job->options))
        firth_print(out,
                    "    __builtin_memcpy((char *)block + %d, (const char *)file + %d, 8);\n"
                    "    %s_forget((const char *)block + %d);\n",
                    STAMP_BYTES - 8, HEADER_BYTES - 8, own, STAMP_BYTES);
    firth_print(out,
                "    firth_set_fp_mode(mode);\n"
                "    if (!status) __builtin_memcpy(block, %s_stamp, sizeof %s_stamp);\n"
                "    return status;\n"
                "}\n\n",
                own, own);
}

void firth_print_replacing(firth_text *out, const firth_c_job *job, const firth_weight_store *store,
                           const char *embedded) {
    const char *own = store->prefix, *name = store->owner;
    print_prepare(out, job, store);
    firth_print(out,
                "static void *%s_loaded;\n\n"
                "int %s_use_weights(const void *block) {\n"
                "    const char *weights = %s;\n"
                "    int status = block ? %s_find(block, &weights) : 0;\n"
                "    if (status) return status;\n",
                own, name, embedded, own);
    if (firth_is_for_gpu(&job->options))
        firth_print(out,
                    "    firth_forget_blocks(%s_forget);\n"
                    "    %s_forget(%s_in_use);\n"
                    "    if (block) firth_note_block(weights, %s_forget);\n",
                    own, own, own, own);
    firth_print(out,
                "    %s_in_use = weights;\n"
                "    firth_free_scratch(%s_loaded);\n"
                "    %s_loaded = 0;\n"
                "    return 0;\n"
                "}\n\n",
                own, own, own);
    if (job->options.is_small) return;
    firth_print(out,
                "int %s_load_weights(const char *path) {\n"
                "    const long long room = %s_weights_bytes();\n"
                "    char *file = 0, *block = (char *)firth_allocate_scratch(room);\n"
                "    long long bytes = 0;\n"
                "    int status = block ? firth_read_weights(&%s_form, path, &file, &bytes) : %d;\n"
                "    if (!status) status = %s_prepare_weights(file, bytes, block, room);\n"
                "    if (!status) status = %s_use_weights(block);\n"
                "    if (!status) %s_loaded = block;\n"
                "    if (status) firth_free_scratch(block);\n"
                "    firth_free_scratch(file);\n"
                "    return status;\n"
                "}\n\n",
                name, name, own, FIRTH_OUT_OF_MEMORY, name, name, own);
}

/* Declarations */

void firth_declare_replacing(firth_text *out, firth_fortran_module *module, const firth_c_job *job,
                             const firth_weight_store *store) {
    const char *name = store->owner;
    firth_print(
        out,
        "/* A file of weights comes from `firth build --weights FILE`, and serves every entry of "
        "this\n * header. %s What is refused changes nothing. */\n\n"
        "/* Makes a block for this code from a file in memory. Both start at a multiple of 8 "
        "bytes. */\n"
        "int64_t %s_weights_bytes(void);\n"
        "int %s_prepare_weights(const void *file, int64_t bytes, void *block, int64_t room);\n\n"
        "/* Uses such a block where it lies, or for NULL the weights of the start. No call may "
        "be running. */\n"
        "int %s_use_weights(const void *block);\n\n",
        store->place == FIRTH_APART ? "One must be given before any call."
                                    : "It can replace the embedded ones.",
        name, name, name);
    firth_add_procedure(module, name, "_weights_bytes", FIRTH_I64);
    firth_fortran_procedure *prepare =
        firth_add_procedure(module, name, "_prepare_weights", FIRTH_I32);
    firth_add_dummy(module, prepare, firth_fortran_address("file"));
    firth_add_dummy(module, prepare, firth_fortran_value("bytes", FIRTH_I64));
    firth_add_dummy(module, prepare, firth_fortran_address("block"));
    firth_add_dummy(module, prepare, firth_fortran_value("room", FIRTH_I64));
    firth_add_dummy(module, firth_add_procedure(module, name, "_use_weights", FIRTH_I32),
                    firth_fortran_address("block"));
    if (job->options.is_small) return;
    firth_print(out,
                "/* Reads a file, prepares it in memory of its own, and uses that. No call may be "
                "running. */\nint %s_load_weights(const char *path);\n\n",
                name);
    firth_add_procedure(module, name, "_load_weights", FIRTH_I32)->takes_path = true;
}
