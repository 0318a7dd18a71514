/* compile_commands.json, in which a build system records how it compiles each source. */
#ifndef FIRTH_CLI_OPTIONS_COMPILE_COMMANDS_H
#define FIRTH_CLI_OPTIONS_COMPILE_COMMANDS_H

#include "cli/request.h"

/* Gives each C source its macros and headers from there, and says so on standard error. The
 * request's own -D and -I take precedence. */
firth_status firth_follow_compile_commands(firth_request *request, firth_error *error);

#endif
