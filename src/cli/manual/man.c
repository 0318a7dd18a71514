#include "cli/manual/manual.h"
#include "cli/options/flag.h"
#include "cli/options/help.h"

static const char description[] =
    "A source is C (.c), an ONNX model (.onnx) or a dataflow network (.mlir), and several are "
    "linked by name. An input is bound as NAME=VALUE or NAME=FILE, where a file is .npy, .npz, "
    ".safetensors, or columns of a table, as in x=data.csv:a,b,c. The views ir, dot, svg and plan "
    "of "
    "show, and the names of passes, are unstable: they may change in any release.";

static const char *const variables[][2] = {
    {"FIRTH_CC", "the C compiler (default: CC, or else cc)"},
    {"FIRTH_CFLAGS", "flags to add to every run of the C compiler"},
    {"FIRTH_FLAGS", "the options of firth cc"},
    {"FIRTH_EXPLAIN", "for firth cc: 1 reports on each loop; or a file to add the report to"},
    {"FIRTH_CACHE", "the folder for compiled code (default: ~/.cache/firth)"},
    {"FIRTH_LIBCLANG", "the file of the libclang that reads C"},
};

/* So that hyphens and quotes come out as they are typed. */
static const char *for_roff(firth_arena *arena, const char *text) {
    firth_text out = {.arena = arena};
    for (; *text; text++)
        firth_print(&out, *text == '-' ? "\\%c" : *text == '\'' ? "\\(aq" : "%c", *text);
    return firth_string(&out);
}

static void print_item(firth_text *out, const char *name, const char *rest, const char *text) {
    firth_print(out, ".TP\n\\fB%s\\fR %s\n\\&%s\n", for_roff(out->arena, name),
                for_roff(out->arena, rest), for_roff(out->arena, text));
}

static const char *list_commands(firth_arena *arena, int verbs) {
    firth_strings names = {0};
    for (const firth_subcommand *c = firth_subcommands; c->name; c++)
        if ((int)c->verb & verbs) FIRTH_PUSH(arena, names, c->name);
    return firth_join(arena, names);
}

static void print_options(firth_text *out, const firth_flag *table) {
    for (const firth_flag *flag = table; flag->name; flag++) {
        print_item(out, flag->name, flag->value ? flag->value : "", flag->help);
        if (table != firth_training_flags)
            firth_print(out, ".br\n[%s]\n", list_commands(out->arena, flag->verbs));
    }
}

void firth_print_man_page(firth_text *out) {
    firth_print(out,
                ".TH FIRTH 1 \"\" \"Firth " FIRTH_VERSION "\"\n.nh\n.ad l\n"
                ".SH NAME\nfirth \\- compile C loops, ONNX models and dataflow networks\n"
                ".SH SYNOPSIS\n\\fBfirth\\fR COMMAND SOURCE... [OPTION]...\n"
                ".br\n\\fBfirth \\-\\-version\\fR\n"
                ".SH DESCRIPTION\n%s\n.PP\n%s\n.SH COMMANDS\n",
                firth_purpose, for_roff(out->arena, description));
    for (const firth_subcommand *c = firth_subcommands; c->name; c++)
        print_item(out, firth_format(out->arena, "firth %s", c->name), c->operands, c->summary);
    firth_print(out, ".SH OPTIONS\nThe commands that take each are in brackets. Those of cc are "
                     "given in FIRTH_FLAGS.\n");
    print_options(out, firth_general_flags);
    firth_print(out, ".SH OPTIONS OF TRAIN\n");
    print_options(out, firth_training_flags);
    firth_print(out, ".SH ENVIRONMENT\n");
    for (int i = 0; i < FIRTH_COUNT(variables); i++)
        print_item(out, variables[i][0], "", variables[i][1]);
    firth_print(out,
                ".SH EXIT STATUS\n0 for success, 1 for a fault in the input or a failed check, "
                "and 2 for wrong usage.\n"
                ".SH SEE ALSO\nThe manual starts at README.md, and docs/commands.md has each "
                "command in full. They are in share/doc/firth, under Firth's prefix.\n");
}
