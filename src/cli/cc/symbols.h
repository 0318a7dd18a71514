/* The symbols that a 64-bit ELF file needs from others. */
#ifndef FIRTH_CLI_CC_SYMBOLS_H
#define FIRTH_CLI_CC_SYMBOLS_H

#include "base/text.h"

/* None for a file of any other kind. The names point into the file. */
firth_strings firth_list_needed_symbols(const firth_text *file);

/* Lets those that match the patterns stay undefined. */
void firth_weaken_needed_symbols(firth_text *file, const char *patterns);

#endif
