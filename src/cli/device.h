/* What the commands that call an entry do about a GPU. */
#ifndef FIRTH_CLI_DEVICE_H
#define FIRTH_CLI_DEVICE_H

#include "cli/request.h"

/* Sets the request's `device`, if it is for a GPU. No driver survives a fork, so unless the entry
 * will run in this process, another one looks. */
firth_status firth_name_device(firth_request *request, firth_error *error);

/* On standard error, for an entry that launches nothing. */
void firth_note_host_only(const firth_request *request, const firth_signature *entry);

#endif
