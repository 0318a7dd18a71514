#include "cli/options/help.h"

#include "cli/options/flag.h"

#include <string.h>

const char firth_purpose[] =
    "Firth compiles plain C loops, ONNX models and dataflow networks into fast C.";

void firth_print_overview(FILE *out) {
    fprintf(out, "%s\n\nusage: firth COMMAND SOURCE... [OPTION]...\n\n", firth_purpose);
    for (const firth_subcommand *c = firth_subcommands; c->name; c++)
        fprintf(out, "  %-8s %s\n", c->name, c->summary);
    fputs("\n'firth COMMAND --help' lists a command's options; 'firth --version' gives the version "
          "and\nthe optional parts.\n",
          out);
}

void firth_print_help(firth_arena *arena, const firth_subcommand *command) {
    printf("usage: firth %s %s\n\n%s\n\n", command->name, command->operands, command->summary);
    if (command->verb == FIRTH_CC)
        puts("  FIRTH_CC              the real compiler (default: cc), which gets the arguments\n"
             "  FIRTH_EXPLAIN         1 reports on each loop; or a file to add the report to\n"
             "  FIRTH_FLAGS           any of these options:\n");
    firth_flags flags = firth_flags_of(arena, (int)command->verb);
    FIRTH_EACH (each, flags) {
        const firth_flag *flag = *each;
        printf("  %s %-*s %s\n", flag->name, 20 - (int)strlen(flag->name),
               flag->value ? flag->value : "", flag->help);
    }
}
