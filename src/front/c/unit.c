#include "front/c/syntax.h"

#include <string.h>

void firth_c_set_policy(firth_c_unit *unit, firth_c_policy policy) {
    unit->policy = policy;
}

firth_c_functions firth_c_list_functions(const firth_c_unit *unit) {
    return unit->functions;
}

firth_c_unreads firth_c_list_unread(const firth_c_unit *unit) {
    return unit->unread;
}

firth_strings firth_c_list_files(const firth_c_unit *unit) {
    return unit->paths;
}

const firth_c_function *firth_c_find_function(const firth_c_unit *unit, const char *name) {
    const firth_c_functions lists[] = {unit->functions, unit->included};
    for (int i = 0; i < FIRTH_COUNT(lists); i++)
        FIRTH_EACH (function, lists[i])
            if (strcmp(function->name, name) == 0) return function;
    return NULL;
}

bool firth_c_defines(const firth_c_unit *unit, const char *name) {
    return firth_c_find_function(unit, name) || firth_has_string(unit->globals, name);
}

void firth_c_print_header(firth_text *out, const firth_c_unit *unit, const char *guard) {
    firth_print(out, "#ifndef %s\n#define %s\n\n", guard, guard);
    for (int i = 0; i < unit->standard_headers.count; i++)
        firth_print(out, "#include <%s>\n", unit->standard_headers.items[i]);
    firth_print(out, "%s#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n",
                unit->standard_headers.count ? "\n" : "");
    for (int i = 0; i < unit->type_declarations.count; i++)
        firth_print(out, "%s;\n\n", unit->type_declarations.items[i]);
    for (int i = 0; i < unit->exports.count; i++)
        firth_print(out, "%s;\n", unit->exports.items[i]);
    firth_print(out, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}
