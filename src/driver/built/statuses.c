#include "driver/built/statuses.h"

#include "base/file.h"
#include "driver/identifier.h"
#include "gpu/calls.h"

#include <string.h>

enum { OF_MODEL = 1, OF_FUNCTION = 2, OF_BOTH = OF_MODEL | OF_FUNCTION, OF_GPU = 4 };

static const struct {
    int owners;
    firth_built_status status;
} common[] = {
    {OF_GPU,
     {"GPU_FAILED", FIRTH_GPU_FAILED, "there is no GPU, or it failed; the message says why"}},
    {OF_MODEL, {"STOPPED", FIRTH_STOPPED, "the context asked the call to stop"}},
    {OF_MODEL, {"UNREADABLE_WEIGHTS", FIRTH_UNREADABLE_WEIGHTS, "the weights cannot be read"}},
    {OF_MODEL,
     {"DAMAGED_WEIGHTS", FIRTH_DAMAGED_WEIGHTS, "the file is damaged, or is no file of weights"}},
    {OF_MODEL, {"WRONG_WEIGHTS", FIRTH_WRONG_WEIGHTS, "the weights are for another model"}},
    {OF_BOTH, {"NO_WEIGHTS", FIRTH_NO_WEIGHTS, "no weights have been loaded"}},
    {OF_MODEL, {"SHORT_WORKSPACE", FIRTH_SHORT_WORKSPACE, "the workspace is too small"}},
    {OF_BOTH, {"OVERLAP", FIRTH_OVERLAP, "an array that is written overlaps another"}},
    {OF_FUNCTION, {"NULL_POINTER", FIRTH_NULL_POINTER, "an array or a struct is NULL"}},
    {OF_FUNCTION, {"BAD_SIZE", FIRTH_BAD_ARGUMENT, "a size is negative, or beyond any memory"}},
    {OF_MODEL,
     {"BAD_ARGUMENT", FIRTH_BAD_ARGUMENT, "a number is negative, or a pointer NULL or misaligned"}},
    {OF_BOTH, {"OK", FIRTH_RAN, ""}},
    {OF_BOTH, {"OUT_OF_MEMORY", FIRTH_OUT_OF_MEMORY, "out of memory"}},
    {OF_BOTH,
     {"WRONG_PROCESSOR", FIRTH_WRONG_PROCESSOR, "the code was built for another processor"}},
};

static const char *describe_in_model(firth_arena *arena, const firth_fault *fault) {
    const char *node = fault->location.node;
    return firth_format(
        arena, "%s%s%s%s", node ? node : "", node ? ": " : "", fault->text,
        fault->is_assumption ? "; or these sizes need a build of their own, with --size" : "");
}

static const char *describe_in_function(firth_arena *arena, const firth_fault *fault) {
    firth_location at = fault->location;
    const char *file = at.file ? firth_base_name(at.file) : "";
    if (at.node) return firth_format(arena, "%s: %s: %s", file, at.node, fault->text);
    return at.line ? firth_format(arena, "%s:%d:%d: %s", file, at.line, at.column, fault->text)
                   : fault->text;
}

static firth_built_statuses list(firth_arena *arena, const firth_program *program,
                                 const firth_options *options, int owner) {
    firth_built_statuses all = {0};
    int owners = owner | (firth_is_for_gpu(options) ? OF_GPU : 0);
    for (int i = 0; i < FIRTH_COUNT(common); i++)
        if (common[i].owners & owners) FIRTH_PUSH(arena, all, common[i].status);
    int value = FIRTH_FIRST_FAULT;
    FIRTH_EACH (fault, program->faults) {
        const char *meaning =
            (owner == OF_MODEL ? describe_in_model : describe_in_function)(arena, fault);
        FIRTH_PUSH(arena, all,
                   (firth_built_status){firth_format(arena, "FAULT_%d", value), value, meaning});
        value++;
    }
    return all;
}

firth_built_statuses firth_statuses_of_model(firth_arena *arena, const firth_program *program,
                                             const firth_options *options) {
    return list(arena, program, options, OF_MODEL);
}

firth_built_statuses firth_statuses_of_function(firth_arena *arena, const firth_program *program,
                                                const firth_options *options) {
    return list(arena, program, options, OF_FUNCTION);
}

void firth_declare_statuses(firth_text *out, firth_fortran_module *module, const char *name,
                            firth_built_statuses statuses) {
    firth_arena *arena = out->arena;
    firth_print(out, "enum {\n");
    FIRTH_EACH (status, statuses) {
        const char *constant =
            firth_format(arena, "%s_%s", firth_capitals(arena, name), status->name);
        const char *remark = firth_comment_text(arena, status->meaning);
        firth_print(out, "    %s = %d,", constant, status->value);
        firth_print(out, *remark ? " /* %s */\n" : "%s\n", remark);
        FIRTH_PUSH(arena, module->constants,
                   (firth_fortran_constant){constant, FIRTH_I32, status->value, remark});
    }
    firth_print(out, "};\n\n");
}

void firth_print_meaning(firth_text *out, const firth_built_status *status) {
    if (status->value == FIRTH_GPU_FAILED) {
        firth_print(out, "    case %d: return firth_gpu->failure();\n", status->value);
        return;
    }
    firth_print(out, "    case %d: return \"", status->value);
    firth_print_escaped(out, status->meaning, strlen(status->meaning));
    firth_print(out, "\";\n");
}
