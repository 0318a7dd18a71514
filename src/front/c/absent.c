/* Stands in for the folder clang/ in a build without libclang's headers. */
#include "front/c/syntax.h"

static firth_status refuse(const char *source, firth_error *error) {
    return firth_fail(error, (firth_location){.file = source}, FIRTH_UNSUPPORTED,
                      "this build of Firth cannot read C: install libclang 18 or later, as with "
                      "`apt install libclang-19-dev`, and build it again");
}

firth_status firth_c_reader_version(firth_arena *arena, const char **version, firth_error *error) {
    (void)arena, (void)version;
    return refuse(NULL, error);
}

firth_status firth_c_parse(firth_arena *arena, const firth_c_sources *sources, firth_c_unit **unit,
                           firth_error *error) {
    (void)arena;
    *unit = NULL;
    return refuse(sources->paths.count ? sources->paths.items[0] : NULL, error);
}

firth_status firth_c_print_as_cxx(firth_text *out, const firth_c_sources *sources,
                                  const char *earlier, const char *text, firth_error *error) {
    (void)earlier, (void)text;
    return firth_c_parse(out->arena, sources, &(firth_c_unit *){0}, error);
}
