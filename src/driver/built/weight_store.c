#include "driver/built/weight_store.h"

#include "base/draft.h"
#include "driver/built/replacing.h"
#include "driver/tools/cc.h"
#include "emit/prelude.h"

#include <inttypes.h>

enum { ALIGNMENT = FIRTH_EMBEDDED_ALIGNMENT };

/* Programs */

firth_status firth_keep_weights(firth_c_job *job, firth_weight_store *store, firth_error *error) {
    if (!job->models.count) return FIRTH_OK;
    job->inventory = store->inventory = firth_new_inventory(job->arena);
    job->models.items = firth_duplicate(job->arena, job->models.items, (size_t)job->models.count,
                                        sizeof *job->models.items);
    job->models.capacity = job->models.count;
    FIRTH_EACH (file, job->models) {
        FIRTH_TRY(firth_read_model(job->arena, file, &file->parsed, error));
        FIRTH_TRY(firth_take_inventory(job->inventory, file->parsed, error));
    }
    return FIRTH_OK;
}

void firth_print_weights_finder(firth_text *out, firth_weight_store *store, const char *prefix) {
    if (!store->prefix) store->prefix = firth_format(out->arena, "%s_store", prefix);
    firth_print(out,
                "static int %s_find(const void *block, const char **weights);\n\n"
                "static int %s_weights(const void *block, const char **weights) {\n"
                "    int status = %s_find(block, weights);\n"
                "    if (!status) *weights += %" PRId64 ";\n"
                "    return status;\n"
                "}\n\n",
                store->prefix, prefix, store->prefix, store->size);
}

firth_status firth_add_weights(const firth_c_job *job, firth_weight_store *store,
                               const firth_program *program, const firth_compiled_program *compiled,
                               const char *prefix, firth_error *error) {
    firth_arena *arena = job->arena;
    size_t size = (size_t)compiled->weights_size;
    store->stamp = firth_mix(store->stamp, compiled->kernels);
    if (!size) return FIRTH_OK;
    store->stamp = firth_mix(store->stamp, compiled->preparation_steps);
    FIRTH_PUSH(arena, store->programs, (firth_stored_program){prefix, *compiled, store->size});
    store->size += compiled->weights_size;
    if (store->place == FIRTH_LEFT_OUT || store->place == FIRTH_APART) return FIRTH_OK;

    firth_report_stage(job, "preparing the weights");
    firth_preparer *preparer;
    FIRTH_TRY(firth_build_preparer(job, compiled, &preparer, error));
    char *memory = firth_allocate(arena, size + ALIGNMENT, 1);
    memory += -(uintptr_t)memory % ALIGNMENT;
    FIRTH_PUSH(arena, store->blocks, (firth_bytes){memory, size});
    return firth_prepare_weights(program, compiled, preparer, memory, error);
}

/* Embedding */

static firth_status include_file(firth_text *out, const char *name, const firth_weight_store *store,
                                 firth_error *error) {
    const char *place;
    FIRTH_TRY(firth_compiler_scratch(out->arena, &place, error));
    const char *path = firth_path_from(out->arena, place, "weights");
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

static firth_status print_embedded(firth_text *out, const firth_c_job *job,
                                   const firth_weight_store *store, firth_error *error) {
    const char *name = firth_format(out->arena, "%s_embedded", store->prefix);
    if (store->place == FIRTH_IN_SCRATCH) return include_file(out, name, store, error);
    if (store->place == FIRTH_IN_TEXT && firth_is_for_nvcc(&job->options))
        firth_embed_for_nvcc(out, name, store->blocks.count, store->blocks.items);
    else if (store->place == FIRTH_IN_TEXT)
        firth_embed(out, firth_format(out->arena, "static const char %s", name),
                    store->blocks.count, store->blocks.items);
    if (store->place == FIRTH_LEFT_OUT)
        firth_print(out,
                    "/* The %" PRId64 " bytes of weights are left out here; `firth build` writes "
                    "them. */\nextern const char %s[];\n\n",
                    store->size, name);
    return FIRTH_OK;
}

/* The whole */

static void print_forgetting(firth_text *out, const firth_weight_store *store) {
    firth_print(out, "static void %s_forget(const char *weights) {\n    if (!weights) return;\n",
                store->prefix);
    FIRTH_EACH (program, store->programs)
        firth_print(out, "    firth_gpu->forget(weights + %" PRId64 ");\n", program->offset);
    firth_print(out, "}\n\n");
}

static void print_finder(firth_text *out, const firth_c_job *job, const firth_weight_store *store) {
    const char *own = store->prefix;
    bool has_copies = firth_is_for_gpu(&job->options) && store->owner;
    if (has_copies) print_forgetting(out, store);
    firth_print(out,
                "static int %s_find(const void *block, const char **weights) {\n"
                "    int status = firth_choose_weights(%s_stamp, %s_in_use, block, weights);\n",
                own, own, own);
    if (has_copies)
        firth_print(out,
                    "    if (!status && block) status = firth_note_block(*weights, %s_forget);\n",
                    own);
    firth_print(out, "    return status;\n}\n\n");
}

firth_status firth_print_store(firth_text *out, const firth_c_job *job,
                               const firth_weight_store *store, firth_error *error) {
    const char *own = store->prefix;
    if (!own) return FIRTH_OK;
    firth_print(out, "\n/* The weights. */\n");
    FIRTH_TRY(print_embedded(out, job, store, error));
    const char *embedded =
        store->place == FIRTH_APART ? "0" : firth_format(job->arena, "%s_embedded", own);
    firth_text code = {.arena = job->arena};
    for (int i = 0; store->owner && i < store->programs.count; i++)
        firth_print(&code, "%s", store->programs.items[i].compiled.preparation_steps);
    firth_print(&code,
                FIRTH_ENTRIES_LINE "static const unsigned long long %s_stamp[] = {%#" PRIx64
                                   ", %#" PRIx64 "};\n"
                                   "static const char *%s_in_use = %s;\n\n",
                own, store->stamp.low, store->stamp.high, own, embedded);
    print_finder(&code, job, store);
    if (store->owner) firth_print_replacing(&code, job, store, embedded);
    firth_cpu any;
    firth_find_cpu("scalar", &any);
    any.is_bare = job->options.cpu.is_bare;
    firth_print_sequel(out, &any, firth_string(&code), own,
                       store->neighbour ? store->neighbour : "");
    return FIRTH_OK;
}
