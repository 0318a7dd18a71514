#include "driver/embedding.h"

enum { LINE_BYTES = 24, LARGEST_FOR_NVCC = 1 << 20, ENCODED_LINE_BYTES = 3000 };

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* As numbers in an initialiser they would take the C compiler twenty times as long. */
void firth_embed(firth_text *out, const char *declaration, int count, const firth_bytes *parts) {
    firth_print(out,
                "#pragma GCC diagnostic push\n"
                "#pragma GCC diagnostic ignored \"-Woverlength-strings\"\n"
                "%s[] __attribute__((aligned(%d))) = \"\"",
                declaration, FIRTH_EMBEDDED_ALIGNMENT);
    for (const firth_bytes *part = parts; part < parts + count; part++)
        for (size_t i = 0; i < part->length; i += LINE_BYTES) {
            size_t left = part->length - i;
            firth_append(out, "\n\"", 2);
            firth_print_escaped(out, part->start + i, left < LINE_BYTES ? left : LINE_BYTES);
            firth_append(out, "\"", 1);
        }
    firth_print(out, ";\n#pragma GCC diagnostic pop\n\n");
}

/* nvcc takes time and memory for each character, and most for a string's. So large arrays are in
 * base 64, and go to the assembler. */

static void print_encoded(firth_text *out, const unsigned char *bytes, size_t length) {
    char line[ENCODED_LINE_BYTES / 3 * 4], *next = line;
    for (size_t i = 0; i < length; i += 3) {
        unsigned group = 0;
        for (size_t k = i; k < i + 3; k++)
            group = group << 8 | (k < length ? bytes[k] : 0);
        for (int shift = 18; shift >= 0; shift -= 6)
            *next++ = digits[group >> shift & 63];
    }
    firth_append(out, line, (size_t)(next - line));
}

static void print_part(firth_text *out, const char *name, int number, firth_bytes part) {
    const char *section =
        firth_format(out->arena, "__asm__(\".pushsection .rodata.%s,\\\"a\\\"\\n", name);
    firth_print(out, "%s%s_%d:\\n.popsection\");\n", section, name, number);
    for (size_t i = 0; i < part.length; i += ENCODED_LINE_BYTES) {
        size_t left = part.length - i;
        firth_print(out, "%s.ascii \\\"", section);
        print_encoded(out, (const unsigned char *)part.start + i,
                      left < ENCODED_LINE_BYTES ? left : ENCODED_LINE_BYTES);
        firth_print(out, "\\\"\\n.popsection\");\n");
    }
    firth_print(out,
                "extern const unsigned char %s_%d[] __attribute__((visibility(\"hidden\")));\n",
                name, number);
}

/* The last group of a part may spill two bytes, which the next part overwrites. */
static void print_decoder(firth_text *out, const char *name, int count, const firth_bytes *parts) {
    firth_print(out,
                "static void %s_decode(char *to, const unsigned char *from, long long bytes) {\n"
                "    unsigned char values[256] = {0};\n"
                "    for (int i = 0; i < 64; i++)\n"
                "        values[(int)\"%s\"[i]] = (unsigned char)i;\n"
                "    for (const char *end = to + bytes; to < end; to += 3, from += 4) {\n"
                "        int group = values[from[0]] << 18 | values[from[1]] << 12 |\n"
                "                    values[from[2]] << 6 | values[from[3]];\n"
                "        to[0] = (char)(group >> 16), to[1] = (char)(group >> 8), "
                "to[2] = (char)group;\n"
                "    }\n"
                "}\n\n"
                "static __attribute__((constructor(101))) void %s_fill(void) {\n",
                name, digits, name);
    size_t at = 0;
    for (int i = 0; i < count; at += parts[i++].length)
        firth_print(out, "    %s_decode(%s + %zu, %s_%d, %zu);\n", name, name, at, name, i,
                    parts[i].length);
    firth_print(out, "}\n");
}

void firth_embed_for_nvcc(firth_text *out, const char *name, int count, const firth_bytes *parts) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].length;
    if (size <= LARGEST_FOR_NVCC) {
        firth_embed(out, firth_format(out->arena, "static const char %s", name), count, parts);
        return;
    }
    firth_print(out,
                "static char %s[%zu + 2] __attribute__((aligned(%d)));\n#if defined __CUDACC__ && "
                "!defined __CUDA_ARCH__\n",
                name, size, FIRTH_EMBEDDED_ALIGNMENT);
    for (int i = 0; i < count; i++)
        print_part(out, name, i, parts[i]);
    print_decoder(out, name, count, parts);
    firth_print(out, "#endif\n\n");
}
