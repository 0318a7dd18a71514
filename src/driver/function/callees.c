#include "driver/function/callees.h"

#include "driver/unit/compile.h"
#include "front/c/entry.h"

#include <string.h>

static firth_status lower_function(const firth_c_callees *callees, const firth_c_function *function,
                                   firth_code **code, firth_error *error) {
    firth_c_entry entry;
    FIRTH_TRY(firth_c_describe_entry(callees->unit, function, &entry, error));
    if (!entry.graph)
        return firth_fail(error, entry.refusal_location, FIRTH_UNSUPPORTED,
                          "a model cannot call `%s`: %s", function->name, entry.refusal);
    FIRTH_EACH (slot, entry.slots)
        if (slot->has_default)
            return firth_fail(error, slot->location, FIRTH_UNSUPPORTED,
                              "a model cannot call `%s`, which uses the global `%s`; make that "
                              "const or a parameter",
                              function->name, slot->name);
    FIRTH_TRY(firth_graph_to_code(callees->arena, entry.graph, code, error));
    (*code)->name = function->name;
    return FIRTH_OK;
}

firth_status firth_find_c_callee(void *data, const char *name, firth_code **code,
                                 firth_error *error) {
    firth_c_callees *callees = data;
    *code = NULL;
    FIRTH_EACH (found, callees->found)
        if (strcmp((*found)->name, name) == 0) *code = *found;
    if (*code) return FIRTH_OK;
    firth_c_functions functions = firth_c_list_functions(callees->unit);
    FIRTH_EACH (function, functions) {
        if (strcmp(function->name, name) != 0) continue;
        FIRTH_TRY(lower_function(callees, function, code, error));
        FIRTH_PUSH(callees->arena, callees->found, *code);
        break;
    }
    return FIRTH_OK;
}
