/* A user's rule must cover whatever the derivative passes through, or that would be a silent zero.
 */
#include "diff/diff.h"

#include "ir/external.h"

#include <string.h>

static bool has_formal_for(const firth_step *call, const firth_external *rule, int of,
                           bool must_be_written) {
    for (int i = call->arguments.count; i < rule->formals.count; i++)
        if (rule->formals.items[i].of == of &&
            (rule->formals.items[i].is_written || !must_be_written))
            return true;
    return false;
}

firth_status firth_check_rule(firth_diff *d, const firth_step *call, const firth_external *rule,
                              const char *mode) {
    const firth_external *function = call->external;
    if (!rule)
        return firth_fail(d->error, call->location, FIRTH_BAD_INPUT,
                          "the derivative passes through `%s`, so it needs `%s_%s`", function->name,
                          function->name, mode);
    bool is_reverse = strcmp(mode, "vjp") == 0;
    for (int i = call->target ? FIRTH_RETURNED : 0; i < call->arguments.count; i++) {
        bool is_result = i == FIRTH_RETURNED || function->formals.items[i].is_written;
        if (!firth_has_slope(d, i == FIRTH_RETURNED ? call->target : call->arguments.items[i]) ||
            has_formal_for(call, rule, i, is_result != is_reverse))
            continue;
        const char *name = i == FIRTH_RETURNED ? "return" : function->formals.items[i].name;
        return firth_fail(d->error, call->location, FIRTH_BAD_INPUT,
                          "the derivative passes through `%s`, but `%s` has no parameter `d_%s`%s",
                          name, rule->name, name, is_result != is_reverse ? " to write" : "");
    }
    return FIRTH_OK;
}
