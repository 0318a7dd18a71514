/* A command line of gcc or clang, sorted by what each argument is for. */
#ifndef FIRTH_CLI_CC_COMMAND_LINE_H
#define FIRTH_CLI_CC_COMMAND_LINE_H

#include "base/text.h"

/* One bit each, so that a step can name those that it takes. */
typedef enum firth_cc_role {
    FIRTH_CC_GENERAL = 1, /* anything unknown too */
    FIRTH_CC_MACHINE = 2, /* all code in one program should agree on it, kernels included */
    FIRTH_CC_PREPROCESSOR = 4,
    FIRTH_CC_LINKER = 8,
    FIRTH_CC_REPORT = 16,   /* dependency files, dumps and the like, which are wanted only once */
    FIRTH_CC_STEERING = 32, /* -c, -o and -x */
    FIRTH_CC_SOURCE = 64,   /* in C */
    FIRTH_CC_INPUT = 128,   /* any other file */
} firth_cc_role;

typedef struct firth_cc_argument {
    firth_cc_role role;
    const char *text;
    const char *value;    /* the next word, if that belongs to it */
    const char *language; /* of the -x in force, or "none" */
} firth_cc_argument;

typedef struct firth_cc_line {
    firth_arena *arena;
    FIRTH_LIST(firth_cc_argument) arguments; /* with each @file expanded */
    const char *output;                      /* or NULL */
    bool is_opaque; /* it makes neither objects nor a program, or cannot be repeated */
    bool links;
} firth_cc_line;

/* The words that follow the compiler's name. `folder` is where it runs, for @files. */
firth_cc_line firth_read_cc_line(firth_arena *arena, const char *folder, firth_strings words);

/* The last flag that matches one of the patterns, or "". */
const char *firth_last_cc_flag(const firth_cc_line *line, const char *patterns);

bool firth_has_cc_flag(const firth_cc_line *line, const char *patterns);

/* What follows `flag` in an argument that starts with it, joined or not. NULL for any other. */
const char *firth_cc_value(const firth_cc_argument *argument, const char *flag);

/* Each as NAME or NAME=VALUE: the last -D of each name, unless a -U follows it. */
firth_strings firth_cc_defines(const firth_cc_line *line);
bool firth_is_same_macro(const char *define, const char *other);

void firth_add_cc_argument(firth_arena *arena, firth_strings *words,
                           const firth_cc_argument *argument);

/* Appends the arguments that have any of these roles, in order. */
void firth_add_cc_arguments(firth_strings *words, const firth_cc_line *line, int roles);

#endif
