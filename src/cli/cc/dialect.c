#include "cli/cc/dialect.h"

#include "base/words.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char watchers[] =
    "-fsanitize=* -fsanitize-coverage=* --coverage -fprofile-arcs -ftest-coverage "
    "-fcoverage-mapping "
    "-fprofile*-generate* -fcs-profile-generate* -fprofile*-use* -fbranch-probabilities "
    "-fauto-profile* -p -pg -finstrument-function* -fxray-instrument";

static const char other_meanings[] =
    "-fwrapv* -fno-strict-overflow -ftrapv -fno-strict-aliasing -fno-delete-null-pointer-checks "
    "-fnon-call-exceptions -frounding-math -fsignaling-nans -ffp-model=strict "
    "-ffp-exception-behavior=[sm]* -ffp-eval-method=* -fsingle-precision-constant "
    "-ffreestanding -fno-hosted -fno-builtin* -fopenacc -fgnu-tm -ftrivial-auto-var-init=[zp]* "
    "-traditional* -fms-extensions -fplan9-extensions -fblocks -fmodules -f*-charset=* "
    "-fshort-enums -fshort-wchar -fpack-struct* -fsso-struct=* -funsigned-bitfields "
    "-fno-aggressive-loop-optimizations -funconstrained-commons -fms-compatibility -fms-volatile "
    "-fborland-extensions -fpascal-strings -fwritable-strings -fprotect-parens -cl-* "
    "-fno-signed-bitfields -mms-bitfields -malign-double -mabi=* -mlong-double-* -m32 -mx32 -m16";

/* What they do to a kernel, or to its link, cannot be told. */
static const char unknowns[] =
    "-Xclang -Xpreprocessor -mllvm -wrapper -fplugin* -fpass-plugin=* -fpreprocessed "
    "-fdirectives-only -include-pch -Wp,-[!DUIM]* -Wp,*,-[!DUI]* -Wp,-M*,*,* -nostdlib "
    "-nodefaultlibs -nolibc "
    "-fcall-* -ffixed-* -fleading-underscore -fsplit-stack -mgeneral-regs-only -msoft-float "
    "-masm=intel";

static const char *object_to(const firth_cc_line *line, const char *patterns, const char *reason) {
    const char *flag = firth_last_cc_flag(line, patterns);
    return *flag ? firth_format(line->arena, "%s %s", flag, reason) : NULL;
}

const char *firth_object_to_meaning(const firth_cc_line *line) {
    const char *sign = firth_last_cc_flag(line, "-f*signed-char");
    if (*sign && firth_matches(sign, "-funsigned-char -fno-signed-char") != (CHAR_MIN == 0))
        return object_to(line, sign, "changes what C means");
    return object_to(line, other_meanings, "changes what C means");
}

static const char *optimisation_of(const firth_cc_line *line) {
    return firth_last_cc_flag(line, "-O*");
}

const char *firth_object_to_flags(const firth_cc_line *line) {
    const char *level = optimisation_of(line);
    if (!*level) return "there is no -O";
    if (firth_matches(level, "-O0 -O[gsz]"))
        return firth_format(line->arena, "%s does not ask for speed", level);
    const char *reason = object_to(line, watchers, "is about the code as it is written");
    if (!reason) reason = firth_object_to_meaning(line);
    if (!reason && firth_has_cc_flag(line, "-flto*"))
        reason = object_to(line, "-fwhole-program", "would hide names from an object with kernels");
    return reason ? reason : object_to(line, unknowns, "is not understood");
}

/* The text after a macro's name, or NULL if it is not defined. */
static const char *find_macro(const char *macros, const char *name) {
    size_t length = strlen(name);
    for (const char *at = macros; (at = strstr(at, "#define ")); at++) {
        const char *word = at + strlen("#define ");
        if (strncmp(word, name, length) == 0 && word[length] == ' ') return word + length;
    }
    return NULL;
}

static long macro_value(const char *macros, const char *name) {
    const char *text = find_macro(macros, name);
    return text ? strtol(text, NULL, 10) : 0;
}

const char *firth_object_to_target(const char *macros) {
#if defined __x86_64__
    bool is_ours = find_macro(macros, "__x86_64__") && find_macro(macros, "__SSE2_MATH__");
#elif defined __aarch64__
    bool is_ours = find_macro(macros, "__AARCH64EL__") && find_macro(macros, "__ARM_FP");
#else
    bool is_ours = false;
#endif
    if (!find_macro(macros, "__GNUC__")) return "the C compiler is neither gcc nor clang";
    if (find_macro(macros, "__cplusplus")) return "the compiler reads it as C++";
    if (!is_ours || !find_macro(macros, "__linux__") || !find_macro(macros, "__LP64__"))
        return "the target is another kind of machine";
    if (macro_value(macros, "__CHAR_UNSIGNED__") != (CHAR_MIN == 0))
        return "`char` has the other sign";
    if (macro_value(macros, "__LDBL_MANT_DIG__") != LDBL_MANT_DIG ||
        macro_value(macros, "__FLT_EVAL_METHOD__") % 16 != 0) /* 16 is only about _Float16 */
        return "real numbers have another precision";
    return NULL;
}

const char *firth_object_to_text(firth_arena *arena, const char *text) {
    static const char *const words[] = {"FENV_ACCESS ON",
                                        "FENV_ROUND",
                                        "rounding-math",
                                        "wrapv\"",
                                        "trapv\"",
                                        "no-strict-aliasing\"",
                                        "scalar_storage_order",
                                        "float_control(except, on",
                                        "single-precision-constant"};
    for (int i = 0; i < FIRTH_COUNT(words); i++)
        if (strstr(text, words[i]))
            return firth_format(arena, "%.*s changes what C means", (int)strcspn(words[i], "\""),
                                words[i]);
    return NULL;
}

bool firth_is_clang(const char *macros) {
    return find_macro(macros, "__clang__");
}

bool firth_forbids_contraction(const firth_cc_line *line) {
    return strcmp(firth_last_cc_flag(line, "-ffp-contract=*"), "-ffp-contract=off") == 0;
}

bool firth_wants_debugging(const firth_cc_line *line) {
    const char *flag = firth_last_cc_flag(line, "-g -g[0-3] -ggdb* -gdwarf -gdwarf-* -gline-*");
    return *flag && !firth_matches(flag, "-g0 -ggdb0");
}

const char *firth_named_standard(const firth_cc_line *line) {
    const char *flag = firth_last_cc_flag(line, "-std=* --std=* -ansi");
    return !*flag ? NULL : strchr(flag, '=') ? strchr(flag, '=') + 1 : "c89";
}

/* The widest that the compiler's own code may use. */
static firth_cpu cpu_of(const char *macros) {
    bool has_avx2 = find_macro(macros, "__AVX2__") && find_macro(macros, "__FMA__");
    bool has_avx512 = find_macro(macros, "__AVX512DQ__") && find_macro(macros, "__AVX512BW__") &&
                      find_macro(macros, "__AVX512VL__");
    firth_cpu cpu;
    firth_find_cpu(has_avx2 && has_avx512             ? "avx512"
                   : has_avx2                         ? "avx2"
                   : find_macro(macros, "__ARM_NEON") ? "neon"
                                                      : "scalar",
                   &cpu);
    return cpu;
}

static void choose_cpu(const firth_cc_line *line, const char *macros, firth_cpu *cpu) {
    firth_cpu allowed = cpu_of(macros);
    if (!firth_has_cc_flag(line, "-march=* -mcpu=* -mno-avx* -mno-fma -mno-sse*")) return;
    if (!firth_has_cc_flag(line, "-m*=native") || strcmp(allowed.name, cpu->name) != 0)
        *cpu = allowed;
}

static firth_rival rival_of(const firth_cc_line *line, const char *macros, const firth_cpu *cpu) {
    const char *level = optimisation_of(line);
    const char *flag = firth_last_cc_flag(line, "-f*tree-vectorize -f*vectorize");
    bool is_high =
        firth_matches(level, firth_is_clang(macros) ? "-O[2-9] -Ofast" : "-O[3-9] -Ofast");
    return (firth_rival){.is_known = true,
                         .vectorises = *flag ? !firth_matches(flag, "-fno-*") : is_high,
                         .is_native = cpu_of(macros).vector_bytes >= cpu->vector_bytes ||
                                      find_macro(macros, "__AVX2__"),
                         .reorders_sums = find_macro(macros, "__FAST_MATH__") ||
                                          find_macro(macros, "__ASSOCIATIVE_MATH__")};
}

/* Only gcc, by default, lets a library's calls of its own functions reach another's. */
static bool honours_interposition(const firth_cc_line *line, const char *macros) {
    if (!find_macro(macros, "__PIC__") || find_macro(macros, "__PIE__")) return false;
    const char *flag = firth_last_cc_flag(line, "-f*semantic-interposition");
    return *flag ? !firth_matches(flag, "-fno-*") : !firth_is_clang(macros);
}

void firth_adopt_dialect(const firth_cc_line *line, const char *macros, bool keeps_cpu,
                         firth_options *options) {
    firth_c_sources *sources = &options->sources;
    FIRTH_EACH (argument, line->arguments)
        if (firth_cc_value(argument, "-I"))
            FIRTH_PUSH(line->arena, sources->includes, firth_cc_value(argument, "-I"));
    sources->defines = firth_cc_defines(line);
    sources->standard = firth_named_standard(line);
    if (!sources->standard && macro_value(macros, "__STDC_VERSION__") > 201710)
        sources->standard = "gnu2x";
    sources->ignores_openmp = !find_macro(macros, "_OPENMP");
    const char *visibility = firth_last_cc_flag(line, "-fvisibility=*");
    if (honours_interposition(line, macros))
        sources->visibility = *visibility ? strchr(visibility, '=') + 1 : "default";
    options->names_lines = firth_wants_debugging(line);
    options->exact |= firth_forbids_contraction(line) ||
                      strstr(sources->preprocessed, "FP_CONTRACT OFF") ||
                      strstr(sources->preprocessed, "fp-contract=off\"");
    if (!keeps_cpu) choose_cpu(line, macros, &options->cpu);
    if (!options->is_eager) options->rival = rival_of(line, macros, &options->cpu);
}
