/* What --help prints. */
#ifndef FIRTH_CLI_OPTIONS_HELP_H
#define FIRTH_CLI_OPTIONS_HELP_H

#include "cli/commands.h"

#include <stdio.h>

extern const char firth_purpose[]; /* one sentence */

void firth_print_overview(FILE *out);
void firth_print_help(firth_arena *arena, const firth_subcommand *command);

#endif
