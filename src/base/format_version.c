#include "base/format_version.h"

#include <stdlib.h>
#include <string.h>

firth_status firth_check_format_version(const char *stated, int newest, const char *kind,
                                        firth_location where, firth_error *error) {
    if (!stated)
        return firth_fail(error, where, FIRTH_BAD_INPUT,
                          "this is no %s of Firth's, since it states no format version", kind);
    long version = stated[strspn(stated, "0123456789")] ? 0 : strtol(stated, NULL, 10);
    if (version < 1)
        return firth_fail(error, where, FIRTH_BAD_INPUT,
                          "the format version of a %s is a whole number from 1 on", kind);
    if (version <= newest) return FIRTH_OK;
    return firth_fail(error, where, FIRTH_UNSUPPORTED,
                      "this %s needs a newer Firth: its format is version %.20s, and Firth %s "
                      "reads up to version %d",
                      kind, stated, FIRTH_VERSION, newest);
}
