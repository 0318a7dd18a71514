/* The version that a stored file states. docs/formats.md says what each one promises. */
#ifndef FIRTH_BASE_FORMAT_VERSION_H
#define FIRTH_BASE_FORMAT_VERSION_H

#include "base/status.h"

/* Takes the decimal numbers from 1 to `newest`. `stated` is NULL if the file has none, and `kind`
 * is what the file should be: "checkpoint". */
firth_status firth_check_format_version(const char *stated, int newest, const char *kind,
                                        firth_location where, firth_error *error);

#endif
