#include "cli/cc/command_line.h"

#include "base/file.h"
#include "base/words.h"

#include <string.h>

enum { MOST_RESPONSE_FILES = 2000 }; /* as in gcc, where it ends a circle of them */

static const char with_separate_value[] =
    "-o -x -I -D -U -A -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix "
    "-iwithprefixbefore -isysroot -imultilib -include-pch -MF -MT -MQ -MJ -L -l -T -u -e -z -B "
    "-Xlinker -Xassembler -Xpreprocessor -Xclang -mllvm -target -specs --param --sysroot -aux-info "
    "-dumpbase -dumpbase-ext -dumpdir -wrapper --serialize-diagnostics -J";

/* The first row that matches counts. */
static const struct {
    firth_cc_role role;
    const char *patterns;
} flag_roles[] = {
    {FIRTH_CC_STEERING, "-c -o* -x*"},
    {FIRTH_CC_REPORT,
     "-M?* -Wp,-MD,* -Wp,-MMD,* -v -H -P -C -CC -d[DINU] -Q -time* -save-temps* -aux-info "
     "-dumpbase* "
     "-dumpdir -fdump-* -fopt-info* -fstack-usage -fcallgraph-info* -ftime-* -fmem-report "
     "-fsave-optimization-record* -R* -fanalyzer -Wa,-a* -pedantic-errors --serialize-diagnostics"},
    {FIRTH_CC_MACHINE,
     "-m* -f[pP][iI][cCeE] -fno-[pP][iI][cCeE] -f*plt -fcf-protection* -f*stack-protector* "
     "-f*stack-clash-protection -f*omit-frame-pointer -f*unwind-tables -f*function-sections "
     "-f*data-sections -fno-ident -B* -specs* --specs=* --sysroot* -target --target=* "
     "--gcc-*"},
    {FIRTH_CC_PREPROCESSOR, "-[IDUA]* -i* -Wp,* -nostdinc -undef"},
    {FIRTH_CC_LINKER,
     "-[lLTuez]* -Wl,* -Xlinker -shared* -static* -rdynamic -pie -no-pie -s -r -nostdlib "
     "-nostartfiles -nodefaultlibs -nolibc -fuse-ld=* --ld-path=*"},
};

static const char other_products[] =
    "- -E -S -M -MM -fsyntax-only -### -print-* -dumpversion -dumpfullversion -dumpmachine "
    "-dumpspecs -emit-* -cc1* -ObjC*";

/* gcc has a long name for most flags. A line that uses any but these is not understood. */
static const char known_long_flags[] = "--param* --sysroot* --specs=* --std=* --target=* --gcc-* "
                                       "--ld-path=* --coverage --pedantic --serialize-diagnostics";

static void expand(firth_arena *arena, const char *folder, const char *word, firth_strings *all,
                   int *budget) {
    firth_text contents;
    firth_error ignored;
    firth_strings words = {0};
    const char *path = word[0] == '@' ? firth_path_from(arena, folder, word + 1) : NULL;
    if (path && --*budget > 0 && !firth_is_special_file(path) &&
        firth_read_file(arena, path, &contents, &ignored) == FIRTH_OK &&
        !strchr(firth_string(&contents), '\\') && /* gcc, clang and the shell all differ there */
        firth_split_words(arena, firth_string(&contents), &words)) {
        FIRTH_EACH (inner, words)
            expand(arena, folder, *inner, all, budget);
    } else {
        FIRTH_PUSH(arena, *all, word);
    }
}

static firth_cc_role role_of(const char *word, const char *language) {
    if (*word != '-') {
        bool is_c = strcmp(language, "none") == 0 ? strcmp(firth_extension(word), ".c") == 0
                                                  : strcmp(language, "c") == 0;
        return is_c ? FIRTH_CC_SOURCE : FIRTH_CC_INPUT;
    }
    for (int i = 0; i < FIRTH_COUNT(flag_roles); i++)
        if (firth_matches(word, flag_roles[i].patterns)) return flag_roles[i].role;
    return FIRTH_CC_GENERAL;
}

static bool is_opaque(const firth_cc_argument *argument) {
    const char *text = argument->text;
    /* A word that is no file may be the value of a flag that is not known. */
    if (*text != '-')
        return *text == '@' || !firth_file_exists(text) || firth_is_special_file(text);
    return firth_matches(text, other_products) ||
           (text[1] == '-' && !firth_matches(text, known_long_flags));
}

firth_cc_line firth_read_cc_line(firth_arena *arena, const char *folder, firth_strings words) {
    firth_strings all = {0};
    int budget = MOST_RESPONSE_FILES;
    FIRTH_EACH (word, words)
        expand(arena, folder, *word, &all, &budget);

    firth_cc_line line = {.arena = arena};
    const char *language = "none";
    bool has_inputs = false;
    for (int i = 0; i < all.count; i++) {
        const char *word = all.items[i];
        firth_cc_argument argument = {role_of(word, language), word, NULL, language};
        if (*word == '-' && i + 1 < all.count && firth_matches(word, with_separate_value))
            argument.value = all.items[++i];
        if (firth_cc_value(&argument, "-x")) language = firth_cc_value(&argument, "-x");
        if (firth_cc_value(&argument, "-o")) line.output = firth_cc_value(&argument, "-o");
        has_inputs |= *word != '-' || firth_cc_value(&argument, "-l");
        line.is_opaque |= is_opaque(&argument);
        FIRTH_PUSH(arena, line.arguments, argument);
    }
    line.links = !firth_has_cc_flag(&line, "-c");
    line.is_opaque |=
        !has_inputs ||
        (line.output && (strcmp(line.output, "-") == 0 || firth_is_special_file(line.output)));
    return line;
}

const char *firth_last_cc_flag(const firth_cc_line *line, const char *patterns) {
    for (int i = line->arguments.count - 1; i >= 0; i--) {
        const char *text = line->arguments.items[i].text;
        if (*text == '-' && firth_matches(text, patterns)) return text;
    }
    return "";
}

bool firth_has_cc_flag(const firth_cc_line *line, const char *patterns) {
    return *firth_last_cc_flag(line, patterns);
}

const char *firth_cc_value(const firth_cc_argument *argument, const char *flag) {
    if (strncmp(argument->text, flag, strlen(flag)) != 0) return NULL;
    const char *rest = argument->text + strlen(flag);
    return argument->value && !*rest ? argument->value : rest;
}

bool firth_is_same_macro(const char *define, const char *other) {
    size_t length = strcspn(define, "=(");
    return length == strcspn(other, "=(") && strncmp(define, other, length) == 0;
}

firth_strings firth_cc_defines(const firth_cc_line *line) {
    firth_strings defines = {0};
    FIRTH_EACH (argument, line->arguments) {
        const char *define = firth_cc_value(argument, "-D");
        if (!define && !firth_matches(argument->text, "-Wp,*,*"))
            define = firth_cc_value(argument, "-Wp,-D");
        const char *name = define ? define : firth_cc_value(argument, "-U");
        if (!name) continue;
        int kept = 0;
        FIRTH_EACH (earlier, defines)
            if (!firth_is_same_macro(*earlier, name)) defines.items[kept++] = *earlier;
        defines.count = kept;
        if (define) FIRTH_PUSH(line->arena, defines, define);
    }
    return defines;
}

void firth_add_cc_argument(firth_arena *arena, firth_strings *words,
                           const firth_cc_argument *argument) {
    FIRTH_PUSH(arena, *words, argument->text);
    if (argument->value) FIRTH_PUSH(arena, *words, argument->value);
}

void firth_add_cc_arguments(firth_strings *words, const firth_cc_line *line, int roles) {
    FIRTH_EACH (argument, line->arguments)
        if ((int)argument->role & roles) firth_add_cc_argument(line->arena, words, argument);
}
