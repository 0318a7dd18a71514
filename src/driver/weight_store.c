#include "driver/weight_store.h"

#include "driver/fingerprint.h"
#include "driver/identifier.h"
#include "emit/prelude.h"

#include <inttypes.h>
#include <string.h>

enum { ALIGNMENT = 64, LINE_BYTES = 24, FORMAT_VERSION = 1 };

/* Programs */

void firth_print_weights_finder(firth_text *out, firth_weight_store *store, const char *prefix) {
    if (!store->prefix) store->prefix = firth_format(out->arena, "%s_store", prefix);
    firth_print(out,
                "static int %s_find(const void *file, long long bytes, const char **weights);\n\n"
                "static int %s_weights(const void *file, long long bytes, const char **weights) {\n"
                "    int status = %s_find(file, bytes, weights);\n"
                "    if (!status) *weights += %" PRId64 ";\n"
                "    return status;\n"
                "}\n\n",
                store->prefix, prefix, store->prefix, store->size);
}

/* The code alone does not show an input that it never reads. */
static firth_key mix_ports(firth_key key, firth_tensor_ports ports) {
    FIRTH_EACH (port, ports) {
        int64_t shape[1 + FIRTH_MAX_RANK] = {port->dtype};
        for (int axis = 0; axis < port->rank; axis++)
            shape[1 + axis] = port->axes[axis].extent;
        key = firth_mix_bytes(key, shape, (size_t)(1 + port->rank) * sizeof *shape);
    }
    return key;
}

firth_status firth_add_weights(const firth_c_job *job, firth_weight_store *store,
                               const firth_program *program, const firth_compiled_program *compiled,
                               const char *prefix, firth_error *error) {
    firth_arena *arena = job->arena;
    size_t size = (size_t)compiled->weights_size;
    store->size += compiled->weights_size;
    firth_key key = mix_ports(mix_ports(store->fingerprint, program->inputs), program->results);
    key = firth_mix_code(arena, key, compiled->kernels, prefix);
    if (size) key = firth_mix_code(arena, key, compiled->preparation, "firth_preparation");
    store->fingerprint = key;
    if (store->place == FIRTH_LEFT_OUT) return FIRTH_OK;

    firth_report_stage(job, "preparing the weights");
    firth_preparer *preparer;
    FIRTH_TRY(firth_build_preparer(job, compiled, store->folder, &preparer, error));
    char *memory = firth_allocate(arena, size + ALIGNMENT, 1);
    memory += -(uintptr_t)memory % ALIGNMENT;
    FIRTH_PUSH(arena, store->blocks, (firth_bytes){memory, size});
    return firth_prepare_weights(program, compiled, preparer, memory, error);
}

/* The file */

typedef struct header {
    uint64_t magic, version;
    firth_key fingerprint;
    uint64_t bytes, unused[2], checksum;
} header;

static header header_of(const firth_weight_store *store) {
    header h = {0, FORMAT_VERSION, store->fingerprint, .bytes = (uint64_t)store->size};
    memcpy(&h.magic, "FIRTHWTS", sizeof h.magic);
    return h;
}

/* Each step can be undone, so a change to any one word changes the sum. */
static uint64_t checksum_of(const firth_weight_store *store) {
    uint64_t sum = (uint64_t)store->size, word;
    FIRTH_EACH (block, store->blocks)
        for (size_t at = 0; at < block->length; at += sizeof word) {
            memcpy(&word, block->start + at, sizeof word);
            sum = (sum ^ word) * 0x9e3779b97f4a7c15;
            sum ^= sum >> 29;
        }
    return sum;
}

firth_byte_parts firth_weights_file(firth_arena *arena, const firth_weight_store *store) {
    header h = header_of(store);
    h.checksum = checksum_of(store);
    firth_byte_parts parts = {0};
    FIRTH_PUSH(arena, parts, (firth_bytes){firth_duplicate(arena, &h, 1, sizeof h), sizeof h});
    FIRTH_EACH (block, store->blocks)
        FIRTH_PUSH(arena, parts, *block);
    return parts;
}

/* Embedding. As numbers in an initialiser they would take the C compiler twenty times as long. */

void firth_embed(firth_text *out, const char *declaration, int count, const firth_bytes *parts) {
    firth_print(out,
                "#pragma GCC diagnostic push\n"
                "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
                "%s[] __attribute__((aligned(%d))) = \"\"",
                declaration, ALIGNMENT);
    for (const firth_bytes *part = parts; part < parts + count; part++)
        for (size_t i = 0; i < part->length; i += LINE_BYTES) {
            size_t left = part->length - i;
            firth_append(out, "\n\"", 2);
            firth_print_escaped(out, part->start + i, left < LINE_BYTES ? left : LINE_BYTES);
            firth_append(out, "\"", 1);
        }
    firth_print(out, ";\n#pragma GCC diagnostic pop\n\n");
}

static firth_status include_file(firth_text *out, const char *name, const firth_weight_store *store,
                                 firth_error *error) {
    const char *place;
    FIRTH_TRY(firth_scratch_folder(out->arena, store->folder, &place, error));
    const char *path = firth_scratch_file(out->arena, place, "weights");
    FIRTH_TRY(firth_write_file(out->arena, path, store->blocks.count, store->blocks.items, error));
    firth_print(out, "__asm__(\".pushsection .rodata\\n.balign %d\\n%s:\\n.incbin \\\"", ALIGNMENT,
                name);
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        firth_print(out, "\\\\%03o", *c);
    firth_print(out,
                "\\\"\\n.popsection\");\n"
                "extern const char %s[] __attribute__((visibility(\"hidden\")));\n\n",
                name);
    return FIRTH_OK;
}

static firth_status print_embedded(firth_text *out, const firth_weight_store *store,
                                   firth_error *error) {
    const char *name = firth_format(out->arena, "%s_embedded", store->prefix);
    if (store->place == FIRTH_IN_SCRATCH) return include_file(out, name, store, error);
    if (store->place == FIRTH_IN_TEXT)
        firth_embed(out, firth_format(out->arena, "static const char %s", name),
                    store->blocks.count, store->blocks.items);
    if (store->place == FIRTH_LEFT_OUT)
        firth_print(out,
                    "/* The %" PRId64 " bytes of weights are left out here; `firth build` writes "
                    "them. */\nextern const char %s[];\n\n",
                    store->size, name);
    return FIRTH_OK;
}

/* Functions */

static void print_replacing(firth_text *out, const firth_weight_store *store, const char *embedded,
                            bool reads_files) {
    const char *own = store->prefix, *name = store->owner;
    firth_print(out,
                "static char *%s_loaded;\n\n"
                "static void %s_replace(const char *file, char *loaded) {\n"
                "    firth_free_scratch(%s_loaded);\n"
                "    %s_loaded = loaded;\n"
                "    %s_in_use = file ? file + sizeof(firth_weights_header) : %s;\n"
                "}\n\n",
                own, own, own, own, own, embedded);
    firth_print(out,
                "int %s_check_weights(const void *file, __INT64_TYPE__ bytes) {\n"
                "    return firth_test_weights(&%s_header, file, bytes);\n"
                "}\n\n"
                "int %s_use_weights(const void *file, __INT64_TYPE__ bytes) {\n"
                "    int status = file || bytes ? %s_check_weights(file, bytes) : 0;\n"
                "    if (!status) %s_replace(file, 0);\n"
                "    return status;\n"
                "}\n\n",
                name, own, name, name, own);
    if (!reads_files) return;
    firth_print(out,
                "int %s_load_weights(const char *path) {\n"
                "    char *file = 0;\n"
                "    int status = firth_read_weights(&%s_header, path, &file);\n"
                "    if (status)\n"
                "        firth_free_scratch(file);\n"
                "    else\n"
                "        %s_replace(file, file);\n"
                "    return status;\n"
                "}\n\n",
                name, own, own);
}

firth_status firth_print_store(firth_text *out, const firth_c_job *job,
                               const firth_weight_store *store, firth_error *error) {
    const char *own = store->prefix;
    if (!own) return FIRTH_OK;
    firth_print(out, "\n/* The weights. */\n");
    FIRTH_TRY(print_embedded(out, store, error));
    const char *embedded =
        store->place == FIRTH_APART ? "0" : firth_format(job->arena, "%s_embedded", own);
    header h = header_of(store);
    firth_text code = {.arena = job->arena}, whole = code;
    firth_print(&code,
                "static const firth_weights_header %s_header = {\n"
                "    %#" PRIx64 ", %" PRIu64 ", {%#" PRIx64 ", %#" PRIx64 "}, %" PRIu64
                ", {0, 0}, 0};\n"
                "static const char *%s_in_use = %s;\n\n"
                "static int %s_find(const void *file, long long bytes, const char **weights) {\n"
                "    return firth_choose_weights(&%s_header, %s_in_use, file, bytes, weights);\n"
                "}\n\n",
                own, h.magic, h.version, h.fingerprint.low, h.fingerprint.high, h.bytes, own,
                embedded, own, own, own);
    if (store->owner) print_replacing(&code, store, embedded, !job->options.is_small);
    firth_print_with_definitions(&whole, &job->options.cpu, firth_string(&code));
    firth_print_set_apart(out, firth_string(&whole), own);
    return FIRTH_OK;
}

void firth_declare_store(firth_text *out, firth_fortran_module *module, const firth_c_job *job,
                         const firth_weight_store *store) {
    firth_arena *arena = job->arena;
    const char *name = store->owner;
    firth_print(
        out,
        "\n/* A file of weights comes from `firth build --weights FILE`, and serves every entry of "
        "this\n * header. %s In memory it starts at a multiple of 8 bytes.\n"
        " * One that is refused changes nothing. No call may be running while they are replaced. "
        "*/\n\n"
        "/* Uses the file where it lies. NULL and 0 put back the weights of the start. */\n"
        "int %s_use_weights(const void *file, int64_t bytes);\n\n"
        "/* Only tests it, for a context. */\n"
        "int %s_check_weights(const void *file, int64_t bytes);\n",
        store->place == FIRTH_APART ? "One must be given before any call."
                                    : "It replaces the embedded ones.",
        name, name);
    static const char *const in_memory[] = {"%s_use_weights", "%s_check_weights"};
    for (int i = 0; i < FIRTH_COUNT(in_memory); i++) {
        firth_fortran_procedure *p =
            firth_add_procedure(module, firth_format(arena, in_memory[i], name), FIRTH_I32);
        firth_add_dummy(module, p, firth_fortran_address("file"));
        firth_add_dummy(module, p, firth_fortran_value("bytes", FIRTH_I64));
    }
    if (job->options.is_small) return;
    firth_print(out, "\n/* Reads a copy. */\nint %s_load_weights(const char *path);\n", name);
    firth_add_procedure(module, firth_format(arena, "%s_load_weights", name), FIRTH_I32)
        ->takes_path = true;
}
