/* The room that the public structs keep for the fields of later releases. A program that sets such
 * a field must be refused by this release, and not be served as if it had not. */
#ifndef FIRTH_RUN_RESERVED_H
#define FIRTH_RUN_RESERVED_H

#include "base/status.h"

static inline firth_status firth_check_reserved(const uint64_t *room, size_t size, const char *name,
                                                firth_error *error) {
    uint64_t bits = 0;
    for (size_t i = 0; i < size / sizeof *room; i++)
        bits |= room[i];
    if (!bits) return FIRTH_OK;
    return FIRTH_REFUSE(error,
                        "'%s' has something in its reserved room: it does not start from zeros, or "
                        "it needs a later Firth than " FIRTH_VERSION,
                        name);
}

#define FIRTH_CHECK_RESERVED(given, name, error)                                                   \
    firth_check_reserved((given)->reserved, sizeof(given)->reserved, name, error)

#endif
