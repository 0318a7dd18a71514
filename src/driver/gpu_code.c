#include "driver/gpu_code.h"

#include "driver/nvcc.h"
#include "driver/weight_store.h"

#include <string.h>

extern const char *const firth_gpu_calls_lines[],
    *const firth_gpu_common_lines[], *const firth_gpu_cuda_lines[], *const firth_gpu_opencl_lines[];

/* The runtime */

static void print_lines(firth_text *out, const char *const *lines) {
    for (; *lines; lines++)
        if (strncmp(*lines, "#include", strlen("#include")) != 0) firth_print(out, "%s\n", *lines);
}

void firth_print_gpu_runtime(firth_text *out, const firth_options *options) {
    bool is_cuda = options->target == FIRTH_TARGET_CUDA;
    firth_print(out, "#define FIRTH_GPU_ONLY firth_gpu_open_%s\n", is_cuda ? "cuda" : "opencl");
    print_lines(out, firth_gpu_calls_lines);
    print_lines(out, firth_gpu_common_lines);
    print_lines(out, is_cuda ? firth_gpu_cuda_lines : firth_gpu_opencl_lines);
    firth_print(out, "static __attribute__((unused)) const firth_gpu_calls *const firth_gpu = "
                     "&firth_gpu_table;\n\n");
}

/* driver/loader.c sets the pointer. */
static void print_place_for_runtime(firth_text *out) {
    firth_print(out, "#ifndef FIRTH_GPU_CALLS_H\n");
    print_lines(out, firth_gpu_calls_lines);
    firth_print(out, "__attribute__((visibility(\"default\"))) const firth_gpu_calls *firth_gpu;\n"
                     "#endif\n\n");
}

/* The kernels */

static void print_as_string(firth_text *out, const char *declaration, const char *source) {
    firth_print(out,
                "#pragma GCC diagnostic push\n"
                "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n%s[] =",
                declaration);
    while (*source) {
        size_t length = strcspn(source, "\n");
        firth_print(out, "\n\"");
        firth_print_escaped(out, source, length);
        firth_print(out, "\\n\"");
        source += length + (source[length] == '\n');
    }
    firth_print(out, ";\n#pragma GCC diagnostic pop\n\n");
}

static bool has_symbols(const firth_options *options) {
    return options->target == FIRTH_TARGET_CUDA && options->gpu_form == FIRTH_BUILT_CU;
}

static firth_status print_kernels(firth_text *out, const firth_gpu_text *text,
                                  const firth_options *options, firth_error *error) {
    firth_text source = {.arena = out->arena};
    firth_print_gpu_source(&source, text);
    const char *declaration =
        firth_format(out->arena, "static const char %s_gpu_image", text->prefix);
    if (has_symbols(options)) {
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
        if (has_symbols(options))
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
    if (count && !has_symbols(options))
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
    if (options->gpu_form == FIRTH_LENT) print_place_for_runtime(out);
    if (text->kernels.count) {
        FIRTH_TRY(print_kernels(out, text, options, error));
        print_list(out, text, options);
    }
    print_record(out, text, options);
    return FIRTH_OK;
}
