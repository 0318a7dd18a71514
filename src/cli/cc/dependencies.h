/* Adding a file of Firth's own to the rules that -MD and -MMD write for make. */
#ifndef FIRTH_CLI_CC_DEPENDENCIES_H
#define FIRTH_CLI_CC_DEPENDENCIES_H

#include "cli/cc/command_line.h"

/* Does nothing unless the real compiler has written rules for that object or program. */
firth_status firth_add_prerequisite(const firth_cc_line *line, const char *output,
                                    const char *prerequisite, firth_error *error);

#endif
