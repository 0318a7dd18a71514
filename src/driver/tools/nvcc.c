#include "driver/tools/nvcc.h"

#include "base/draft.h"
#include "base/scratch_folder.h"
#include "driver/tools/cc.h"

#include <stdlib.h>
#include <string.h>

static const char *architectures(void) {
    const char *named = getenv("FIRTH_CUDA_ARCH");
    return named && *named ? named : "sm_80,sm_90,compute_75";
}

static firth_command start_command(firth_arena *arena) {
    firth_command nvcc = {.role = "the CUDA compiler",
                          .advice = "install the CUDA toolkit, or name its nvcc in FIRTH_NVCC"};
    firth_add_words(arena, &nvcc.words, getenv("FIRTH_NVCC"));
    if (!nvcc.words.count) FIRTH_PUSH(arena, nvcc.words, "nvcc");
    return nvcc;
}

firth_key firth_mix_nvcc(firth_arena *arena, firth_key key) {
    return firth_mix_command(arena, firth_mix(key, architectures()), start_command(arena).words);
}

/* The "90a" of sm_90a or compute_90a, or NULL if the name is neither kind. */
static const char *version_of(const char *name) {
    const char *version = strncmp(name, "sm_", 3) == 0        ? name + 3
                          : strncmp(name, "compute_", 8) == 0 ? name + 8
                                                              : "";
    size_t digits = strspn(version, "0123456789");
    return digits && !version[digits + strspn(version + digits, "af")] ? version : NULL;
}

static firth_status add_architectures(firth_arena *arena, firth_strings *words,
                                      firth_error *error) {
    firth_strings names = firth_split(arena, architectures());
    FIRTH_EACH (name, names) {
        const char *version = version_of(*name);
        if (!version)
            return firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT,
                              "FIRTH_CUDA_ARCH takes a list such as sm_80,compute_80, not '%s'",
                              firth_printable(arena, architectures()));
        FIRTH_PUSH(arena, *words,
                   firth_format(arena, "-gencode=arch=compute_%s,code=%s", version, *name));
    }
    return FIRTH_OK;
}

/* nvcc hands its paths to a shell, so they are in the folder where it keeps files of its own. */
static firth_status compile(firth_arena *arena, firth_arena *scratch, const char *source,
                            firth_text *image, firth_error *error) {
    firth_command nvcc = start_command(scratch);
    firth_add_words(scratch, &nvcc.words, "-fatbin -w --threads=0");
    FIRTH_TRY(add_architectures(scratch, &nvcc.words, error));
    FIRTH_TRY(firth_scratch_folder(scratch, firth_temporary_folder(scratch), &nvcc.scratch, error));
    const char *input = firth_path_from(scratch, nvcc.scratch, "kernels.cu"),
               *output = firth_path_from(scratch, nvcc.scratch, "kernels.fatbin");
    FIRTH_TRY(firth_write_file(scratch, input, 1, &(firth_bytes){source, strlen(source)}, error));
    const char *last[] = {"-o", output, input};
    for (int i = 0; i < FIRTH_COUNT(last); i++)
        FIRTH_PUSH(scratch, nvcc.words, last[i]);
    firth_text ignored;
    FIRTH_TRY(firth_run_command(scratch, &nvcc, &ignored, error));
    return firth_read_file(arena, output, image, error);
}

firth_status firth_compile_fat_binary(firth_arena *arena, const char *source, firth_bytes *image,
                                      firth_error *error) {
    firth_arena *scratch = firth_child_arena(arena);
    firth_text contents = {0};
    firth_status status = compile(arena, scratch, source, &contents, error);
    firth_release(scratch);
    *image = (firth_bytes){contents.bytes, contents.length};
    return status;
}
