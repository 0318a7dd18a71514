/* Stands in for clang/ in a build without libclang. */
#include "front/c/syntax.h"

firth_status firth_c_parse(firth_arena *arena, const firth_c_sources *sources, firth_c_unit **unit,
                           firth_error *error) {
    (void)arena;
    *unit = NULL;
    firth_location where = {.file = sources->paths.count ? sources->paths.items[0] : NULL};
    return firth_fail(error, where, FIRTH_UNSUPPORTED,
                      "this build of Firth cannot read C: install libclang 18 or later "
                      "(libclang-dev) and build it again");
}

firth_status firth_c_print_as_cxx(firth_text *out, const firth_c_sources *sources,
                                  const char *earlier, const char *text, firth_error *error) {
    (void)earlier, (void)text;
    return firth_c_parse(out->arena, sources, &(firth_c_unit *){0}, error);
}
