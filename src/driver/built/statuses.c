#include "driver/built/statuses.h"

#include "driver/identifier.h"
#include "emit/printer.h"
#include "gpu/calls.h"

enum { OF_MODEL = 1, OF_FUNCTION = 2, OF_FLOW = 4, OF_ALL = OF_MODEL | OF_FUNCTION | OF_FLOW };

/* Where firth.h has a status for the same thing, the name is the same. */
static const struct {
    int owners;
    firth_built_status status;
} common[] = {
    {OF_ALL, {"OK", FIRTH_RAN, ""}},
    {OF_ALL,
     {"BAD_INPUT", FIRTH_BAD_ARGUMENT,
      "a number is out of range, or a pointer NULL or misaligned"}},
    {OF_ALL, {"OVERLAP", FIRTH_OVERLAP, "an array that is written overlaps another"}},
    {OF_MODEL, {"SHORT_WORKSPACE", FIRTH_SHORT_WORKSPACE, "the workspace is too small"}},
    {OF_MODEL | OF_FUNCTION, {"NO_WEIGHTS", FIRTH_NO_WEIGHTS, "no weights have been loaded"}},
    {OF_MODEL, {"WRONG_WEIGHTS", FIRTH_WRONG_WEIGHTS, "the weights are for another model"}},
    {OF_MODEL,
     {"DAMAGED_WEIGHTS", FIRTH_DAMAGED_WEIGHTS, "the file is damaged, or is no file of weights"}},
    {OF_MODEL, {"UNREADABLE_WEIGHTS", FIRTH_UNREADABLE_WEIGHTS, "the weights cannot be read"}},
    {OF_MODEL, {"CANCELLED", FIRTH_STOPPED, "the context asked the call to stop"}},
    {OF_ALL, {"GPU_FAILED", FIRTH_GPU_FAILED, "there is no GPU, or it failed"}},
    {OF_FLOW,
     {"LEFT_OVER", FIRTH_BUILT_LEFT_OVER, "every result is whole, but tokens were left unused"}},
    {OF_FLOW, {"MID_ROUND", FIRTH_BUILT_MID_ROUND, "the results are those of the whole rounds"}},
    {OF_FLOW, {"DEADLOCK", FIRTH_BUILT_DEADLOCK, "the processes wait for each other"}},
    {OF_MODEL, {"NEWER_WEIGHTS", FIRTH_NEWER_WEIGHTS, "the weights need code from a newer Firth"}},
    {OF_ALL, {"NO_MEMORY", FIRTH_OUT_OF_MEMORY, "out of memory"}},
    {OF_ALL,
     {"WRONG_PROCESSOR", FIRTH_WRONG_PROCESSOR, "the code was built for another processor"}},
    {OF_ALL, {"FAULT", FIRTH_FIRST_FAULT, "an operation or a check failed"}},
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

static firth_built_statuses list_common(firth_arena *arena, int owner) {
    firth_built_statuses all = {0};
    for (int i = 0; i < FIRTH_COUNT(common); i++)
        if (common[i].owners & owner) FIRTH_PUSH(arena, all, common[i].status);
    return all;
}

static firth_built_statuses list_with_faults(firth_arena *arena, const firth_program *program,
                                             int owner) {
    firth_built_statuses all = list_common(arena, owner);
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

firth_built_statuses firth_statuses_of_model(firth_arena *arena, const firth_program *program) {
    return list_with_faults(arena, program, OF_MODEL);
}

firth_built_statuses firth_statuses_of_function(firth_arena *arena, const firth_program *program) {
    return list_with_faults(arena, program, OF_FUNCTION);
}

firth_built_statuses firth_statuses_of_flow(firth_arena *arena) {
    return list_common(arena, OF_FLOW);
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
    firth_print(out,
                "};\n\n/* What a status means. Each from %s_FAULT up is a fault. */\n"
                "const char *%s_message(int status);\n\n",
                firth_capitals(arena, name), name);
    firth_fortran_procedure *message = firth_add_procedure(module, name, "_message", FIRTH_VOID);
    message->returns_text = true;
    firth_add_dummy(module, message, firth_fortran_value("status", FIRTH_I32));
}

void firth_print_messages(firth_text *out, const firth_options *options, const char *name,
                          firth_built_statuses statuses, const char *first) {
    firth_print(out, "const char *%s_message(int status) {\n%s    switch (status) {\n", name,
                first);
    for (int i = 0; i < statuses.count; i++) {
        const firth_built_status *status = &statuses.items[i];
        if (i + 1 < statuses.count && status[1].value == status->value) continue;
        firth_print(out, "    case %d: return %s;\n", status->value,
                    status->value == FIRTH_GPU_FAILED && firth_is_for_gpu(options)
                        ? "firth_gpu->failure()"
                        : firth_c_string(out->arena, status->meaning));
    }
    firth_print(out, "    default: return \"an unknown status\";\n    }\n}\n\n");
}
