#include "driver/program.h"

static firth_status refuse(const firth_program *program, firth_error *error) {
    return firth_fail(error, program->location, FIRTH_UNSUPPORTED,
                      "this version runs models only in the interpreter");
}

firth_status firth_compile_program(firth_program *program, const firth_options *options,
                                   const char *prefix, firth_progress progress,
                                   firth_compiled_program *compiled, firth_error *error) {
    (void)options, (void)prefix, (void)progress, (void)compiled;
    return refuse(program, error);
}

firth_status firth_show_program(firth_text *out, firth_program *program,
                                const firth_options *options, firth_view view, const char *after,
                                firth_error *error) {
    (void)out, (void)options, (void)view, (void)after;
    return refuse(program, error);
}

const char *firth_program_pass_name(int index) {
    (void)index;
    return NULL;
}
