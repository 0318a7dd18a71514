#include "driver/derived.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define REFUSE(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)

/* The request */

firth_strings firth_varied_names(firth_arena *arena, const firth_derivative *d) {
    firth_strings names = {0};
    const firth_strings lists[] = {d->vjp, d->jvp, d->jacobian};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (name, lists[i])
            if (!firth_has_string(names, *name)) FIRTH_PUSH(arena, names, *name);
    return names;
}

bool firth_parse_bytes(const char *text, int64_t *bytes) {
    static const char units[] = "KMGT";
    char *end;
    long double amount = strtold(text, &end);
    if (!isdigit((unsigned char)*text)) return false;
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        amount *= INT64_C(1) << 10 * (unit - units + 1);
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if ((*end && strcasecmp(end, "B") != 0) || amount < 1 || amount > 0x1p62) return false;
    *bytes = (int64_t)amount;
    return true;
}

firth_status firth_check_derivative(const firth_options *options, const char *dashes,
                                    firth_error *error) {
    const firth_derivative *d = &options->derivative;
    if (d->jacobian.count && (d->vjp.count || d->jvp.count))
        return REFUSE(error, "%sjacobian goes with neither %svjp nor %sjvp", dashes, dashes,
                      dashes);
    if (!firth_has_derivative(d) && (d->tape_budget || options->extents.count))
        return REFUSE(error, "%s needs a derivative: %svjp, %sjvp or %sjacobian",
                      d->tape_budget ? "a tape budget" : "an extent", dashes, dashes, dashes);
    FIRTH_EACH (extent, options->extents) {
        const char *equals = strchr(*extent, '=');
        if (!equals || equals == *extent || !equals[1])
            return REFUSE(error, "an extent is NAME=EXPRESSION, not '%s'", *extent);
    }
    return FIRTH_OK;
}
