#include "driver/identifier.h"

#include "ir/libm.h"

#include <ctype.h>
#include <string.h>

/* Keywords of C and C++, macros that compilers define, and what generated code may call. */
static const char taken_words[] =
    " alignas alignof and asm auto bool break case catch char class const constexpr continue "
    "default"
    " delete do double else enum explicit export extern false float for friend goto if inline int"
    " long mutable namespace new not nullptr operator or private protected public register restrict"
    " return short signed sizeof static struct switch template this throw true try typedef typename"
    " typeof union unsigned using virtual void volatile while xor linux unix NULL main abort abs"
    " aligned_alloc calloc div exit free malloc memcpy memmove memset realloc int64_t firth"
    " dladdr dlopen fclose ferror fopen fread madvise pthread_atfork sched_yield usleep ";

static bool is_plain(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

static bool is_math(const char *name) {
    for (int function = 0; function < FIRTH_MATH_COUNT; function++) {
        const char *stem = firth_math_name((firth_math)function);
        size_t length = strlen(stem);
        if (strncmp(name, stem, length) == 0 && (!name[length] || strcmp(name + length, "f") == 0))
            return true;
    }
    return false;
}

static bool is_taken(firth_arena *arena, const char *name) {
    return strstr(taken_words, firth_format(arena, " %s ", name)) || is_math(name) ||
           strncmp(name, "firth_", 6) == 0 || strncmp(name, "FIRTH_", 6) == 0 ||
           strncmp(name, "omp_", 4) == 0;
}

const char *firth_function_name(firth_arena *arena, const char *kind, const char *text) {
    firth_text plain = {.arena = arena};
    for (; *text; text++)
        firth_append(&plain, is_plain(*text) ? text : "_", 1);
    const char *name = firth_string(&plain);
    bool starts_well = is_plain(*name) && *name > '9';
    return starts_well && !is_taken(arena, name) ? name : firth_format(arena, "%s_%s", kind, name);
}

const char *firth_capitals(firth_arena *arena, const char *name) {
    char *upper = firth_duplicate(arena, name, strlen(name) + 1, 1);
    for (char *c = upper; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return upper;
}

const char *firth_comment_text(firth_arena *arena, const char *text) {
    firth_text safe = {.arena = arena};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        bool stands_alone = c > (const unsigned char *)text && c[-1] == ' ' && c[1] == ' ';
        bool is_safe = *c >= ' ' && *c <= '~' && !strchr(stands_alone ? "\\" : "*?\\%", *c);
        firth_print(&safe, is_safe ? "%c" : "%%%02X", *c);
    }
    return firth_string(&safe);
}

void firth_print_named(firth_text *out, const char *text, const char *name) {
    while (*text) {
        size_t length = strcspn(text, "@");
        firth_print(out, "%.*s%s", (int)length, text, text[length] ? name : "");
        text += length + (text[length] == '@');
    }
}
