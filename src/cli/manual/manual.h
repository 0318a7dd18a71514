/* The manual page and the shells' completions, which the build prints from the tables of commands
 * and options. */
#ifndef FIRTH_CLI_MANUAL_MANUAL_H
#define FIRTH_CLI_MANUAL_MANUAL_H

#include "base/text.h"

void firth_print_man_page(firth_text *out);

void firth_print_bash_completion(firth_text *out);
void firth_print_zsh_completion(firth_text *out);
void firth_print_fish_completion(firth_text *out);

#endif
