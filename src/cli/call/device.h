/* What the commands that call an entry do about a GPU. */
#ifndef FIRTH_CLI_CALL_DEVICE_H
#define FIRTH_CLI_CALL_DEVICE_H

#include "cli/request.h"

/* Finds the device in this process, and says so if it is no GPU. The host has no name. */
firth_status firth_open_device(firth_target target, const char **name, firth_error *error);

/* Sets the request's `device`, if it is for a GPU. No driver survives a fork, so unless the entry
 * will run in this process, another one looks. */
firth_status firth_name_device(firth_request *request, firth_error *error);

/* On standard error, for an entry that launches nothing. */
void firth_note_host_only(const firth_request *request, const firth_signature *entry);

#endif
