#include "driver/gpu_code.h"

#include "driver/embedding.h"
#include "driver/gpu_file.h"
#include "driver/tools/nvcc.h"

#include <string.h>

/* Only a second question mark could start a trigraph. */
static void print_legibly(firth_text *out, const char *line, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (line[i] == '?' && (!i || line[i - 1] != '?'))
            firth_append(out, "?", 1);
        else
            firth_print_escaped(out, line + i, 1);
}

static void print_as_string(firth_text *out, const char *declaration, const char *source) {
    firth_print(out,
                "#pragma GCC diagnostic push\n"
                "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n%s[] =",
                declaration);
    while (*source) {
        size_t length = strcspn(source, "\n");
        firth_print(out, "\n\"");
        print_legibly(out, source, length);
        firth_print(out, "\\n\"");
        source += length + (source[length] == '\n');
    }
    firth_print(out, ";\n#pragma GCC diagnostic pop\n\n");
}

static firth_status print_kernels(firth_text *out, const firth_gpu_text *text,
                                  const firth_options *options, firth_error *error) {
    firth_text source = {.arena = out->arena};
    firth_print_gpu_source(&source, text);
    const char *declaration =
        firth_format(out->arena, "static const char %s_gpu_image", text->prefix);
    if (firth_is_for_nvcc(options)) {
        firth_print(out, "#ifdef __CUDACC__\nextern \"C++\" {\n%s}\n#endif\n\n",
                    firth_string(&source));
    } else if (options->target == FIRTH_TARGET_OPENCL) {
        print_as_string(out, declaration, firth_string(&source));
    } else {
        firth_bytes image;
        FIRTH_TRY(firth_compile_fat_binary(out->arena, firth_string(&source), &image, error));
        firth_embed(out, declaration, 1, &image);
    }
    return FIRTH_OK;
}

static void print_list(firth_text *out, const firth_gpu_text *text, const firth_options *options) {
    firth_print(out, "static const firth_gpu_kernel %s_gpu_kernels[] = {\n", text->prefix);
    FIRTH_EACH (kernel, text->kernels) {
        firth_print(out, "    {\"%s\", \"%s\", %d, ", kernel->name, kernel->parameters,
                    kernel->threads);
        if (firth_is_for_nvcc(options))
            firth_print(out, "(const void *)%s_device::%s},\n", text->prefix, kernel->name);
        else
            firth_print(out, "0},\n");
    }
    firth_print(out, "};\n\n");
}

static void print_record(firth_text *out, const firth_gpu_text *text,
                         const firth_options *options) {
    const char *prefix = text->prefix;
    int count = text->kernels.count;
    firth_print(out, "static firth_gpu_code %s_gpu_code = {\n    %s, ", prefix,
                options->target == FIRTH_TARGET_CUDA ? "FIRTH_GPU_CUDA" : "FIRTH_GPU_OPENCL");
    if (count && !firth_is_for_nvcc(options))
        firth_print(out, "%s_gpu_image, sizeof %s_gpu_image - 1, ", prefix, prefix);
    else
        firth_print(out, "0, 0, ");
    firth_print(out, "%s, %d, %d, 0};\n\n",
                count ? firth_format(out->arena, "%s_gpu_kernels", prefix) : "0", count,
                text->has_doubles);
    firth_print(out,
                "static __attribute__((destructor)) void %s_gpu_unload(void) {\n"
                "    if (%s_gpu_code.module) firth_gpu->unload(&%s_gpu_code);\n"
                "}\n\n",
                prefix, prefix, prefix);
}

firth_status firth_print_gpu_code(firth_text *out, const firth_gpu_text *text,
                                  const firth_options *options, firth_error *error) {
    if (options->gpu_form == FIRTH_LENT) firth_print_place_for_runtime(out);
    if (text->kernels.count) {
        FIRTH_TRY(print_kernels(out, text, options, error));
        print_list(out, text, options);
    }
    print_record(out, text, options);
    return FIRTH_OK;
}
