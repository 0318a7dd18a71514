/* The options of all commands, but for those that only `train` has. */
#include "cli/options/flag.h"

#include "driver/derived.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool is_identifier(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && text[i] != '_') return false;
    return length && !isdigit((unsigned char)*text);
}

static firth_status take_output(firth_request *r, firth_word word, firth_error *error) {
    (void)error;
    r->output = word.value;
    FIRTH_PUSH(r->job.arena, r->outputs, word.value);
    return FIRTH_OK;
}

/* The last comes first, so that it overrides the others. */
static firth_status take_inputs(firth_request *r, firth_word word, firth_error *error) {
    (void)error;
    firth_strings earlier = r->inputs.folders;
    r->inputs.folders = (firth_strings){0};
    FIRTH_PUSH(r->job.arena, r->inputs.folders, word.value);
    FIRTH_EACH (folder, earlier)
        FIRTH_PUSH(r->job.arena, r->inputs.folders, *folder);
    return FIRTH_OK;
}

static firth_status take_define(firth_request *r, firth_word word, firth_error *error) {
    if (!is_identifier(word.value, strcspn(word.value, "=(")) || strchr(word.value, '\n'))
        return firth_refuse_value(word, "NAME or NAME=VALUE", error);
    return firth_take_item(r, word, error);
}

static firth_status take_identifier(firth_request *r, firth_word word, firth_error *error) {
    if (is_identifier(word.value, strlen(word.value))) return firth_take_text(r, word, error);
    return firth_refuse_value(word, "a C identifier", error);
}

/* Without repeats, which --only keeps: a word that comes twice may be part of two names that have
 * commas. */
static firth_status take_names(firth_request *r, firth_word word, firth_error *error) {
    firth_strings names = firth_split(r->job.arena, word.value);
    FIRTH_EACH (name, names)
        if (!firth_has_string(FIRTH_FIELD_OF(r, word, firth_strings), *name))
            FIRTH_TRY(firth_take_item(r, (firth_word){word.flag, *name}, error));
    return FIRTH_OK;
}

static firth_status take_size(firth_request *r, firth_word word, firth_error *error) {
    firth_binding binding = firth_split_binding(r->job.arena, word.value);
    char *end;
    errno = 0;
    firth_size size = {binding.name, strtoll(binding.text, &end, 10)};
    if (!*size.name || end == binding.text || *end || errno)
        return firth_refuse_value(word, "NAME=INTEGER", error);
    FIRTH_EACH (earlier, r->job.options.sizes)
        if (strcmp(earlier->name, size.name) == 0)
            return FIRTH_REFUSE(error, "--size is given twice for %s", size.name);
    FIRTH_PUSH(r->job.arena, r->job.options.sizes, size);
    FIRTH_PUSH(r->job.arena, r->inputs.bindings, binding);
    return FIRTH_OK;
}

static firth_status take_up_to(firth_request *r, firth_word word, int most, firth_error *error) {
    int64_t value;
    if (!firth_parse_whole(word.value, most, &value) || !value)
        return firth_refuse_value(word, firth_format(r->job.arena, "a number from 1 to %d", most),
                                  error);
    FIRTH_FIELD_OF(r, word, int) = (int)value;
    return FIRTH_OK;
}

static firth_status take_threads(firth_request *r, firth_word word, firth_error *error) {
    return take_up_to(r, word, FIRTH_MOST_THREADS, error);
}

static firth_status take_streams(firth_request *r, firth_word word, firth_error *error) {
    return take_up_to(r, word, FIRTH_MOST_STREAMS, error);
}

static firth_status take_bytes(firth_request *r, firth_word word, firth_error *error) {
    if (firth_parse_bytes(word.value, &FIRTH_FIELD_OF(r, word, int64_t))) return FIRTH_OK;
    return firth_refuse_value(word, "bytes, as 4096, 64K, 256M or 2G", error);
}

static firth_status take_budget(firth_request *r, firth_word word, firth_error *error) {
    if (firth_parse_real(word.value, 1e9, &r->budget) && r->budget > 0) return FIRTH_OK;
    return firth_refuse_value(word, "a number of seconds above 0", error);
}

static firth_status take_captured(firth_request *r, firth_word word, firth_error *error) {
    if (!r->job.options.capture.function) return firth_take_text(r, word, error);
    return FIRTH_REFUSE(error, "only one function can be captured at a time");
}

static firth_status take_cpu(firth_request *r, firth_word word, firth_error *error) {
    r->names_cpu = true;
    r->job.is_native = strcmp(word.value, "native") == 0;
    if (firth_find_cpu(word.value, &r->job.options.cpu)) return FIRTH_OK;
    return firth_refuse_choice(r->job.arena, word, error);
}

static firth_status take_target(firth_request *r, firth_word word, firth_error *error) {
    r->names_target = true;
    r->is_interpreted = strcmp(word.value, "interp") == 0;
    r->job.options.target = strcmp(word.value, "cuda") == 0     ? FIRTH_TARGET_CUDA
                            : strcmp(word.value, "opencl") == 0 ? FIRTH_TARGET_OPENCL
                                                                : FIRTH_TARGET_CPU;
    if (firth_index_of_choice(r->job.arena, word) >= 0) return FIRTH_OK;
    return r->is_interpreted ? FIRTH_REFUSE(error, "--target interp is for run, check and bench")
                             : firth_refuse_choice(r->job.arena, word, error);
}

enum {
    BUILD = FIRTH_BUILD,
    TRAIN = FIRTH_TRAIN,
    TUNE = FIRTH_TUNE,
    CC = FIRTH_CC,
    CALLING = FIRTH_CALLING,
    PRINTING = FIRTH_PRINTING,
    COMPARING = FIRTH_CHECK | FIRTH_BENCH | TUNE,
    COMPILING = CALLING | PRINTING,
};

#define AT FIRTH_FIELD
#define IN_OPTIONS(path) FIRTH_FIELD(job.options.path)

/* clang-format off */
const firth_flag firth_general_flags[] = {
    /* What is read, and what is written */
    {"-o", "FILE", BUILD, "OUT.c, OUT.so or OUT.cu; OUT.h is written beside it",
     .take = take_output},
    {"-o", "DIR", CALLING, "write each result to DIR/NAME.npy", .take = take_output},
    {"-o", "FILE", FIRTH_RUN, "write the one result to FILE, which ends in .npy or .csv", .take = take_output},
    {"-o", "NAME=FILE", FIRTH_RUN, "stream a network's result to FILE: raw, unless that is .npy or .csv",
     .take = take_output},
    {"-o", "-", FIRTH_RUN, "write a network's one result to standard output, raw",
     .take = take_output},
    {"-o", "FILE", FIRTH_SHOW, "write to FILE, not to standard output", .take = take_output},
    {"-o", "FILE", TUNE, "the file of schedules to write or update (default: SOURCE.schedule)",
     .take = take_output},
    {"-o", "OUT.onnx", TRAIN, "the trained model; NAME=OUT.onnx for each of several",
     .take = take_output},
    {"--entry", "F", PRINTING, "only this function, model or top; may be repeated (default: all)",
     .take = firth_take_item, IN_OPTIONS(entries)},
    {"--entry", "F", CALLING | TUNE, "the function, model or top to call (default: the root)",
     .take = firth_take_item, IN_OPTIONS(entries)},
    {"--entry", "F", TRAIN, "the model, or the C function that calls it",
     .take = firth_take_item, IN_OPTIONS(entries)},
    {"--only", "NAME,...", COMPILING | TUNE,
     "only these results, or these inner values of a model", .take = firth_take_items, AT(only)},
    {"--only", "NAME", TRAIN, "the result that the loss takes", .take = firth_take_items, AT(only)},
    {"--inputs", "DIR", CALLING | TUNE,
     "bind inputs from DIR/NAME.npy, or from a .npz or .safetensors file", .take = take_inputs},
    {"--inputs", "DIR", BUILD, "embed a network's tables, from DIR/NAME.npy", .take = take_inputs},
    {"--inputs", "DIR", TRAIN, "inputs that all rows share, from DIR/NAME.npy",
     .take = take_inputs},
    {"-I", "DIR", COMPILING | TRAIN | TUNE, "search DIR for headers",
     .take = firth_take_item, IN_OPTIONS(sources.includes)},
    {"-D", "NAME[=VALUE]", COMPILING | TRAIN | TUNE, "define a macro",
     .take = take_define, IN_OPTIONS(sources.defines)},
    {"--compile-commands", "PATH", COMPILING | TUNE,
     "take macros and headers from this compile_commands.json, or none (default: the nearest)",
     .take = firth_take_text, AT(compile_commands)},

    /* Built code */
    {"--fortran", NULL, BUILD, "also write OUT.f90, a module of bind(C) interfaces",
     .take = firth_take_switch, AT(wants_fortran)},
    {"--weights", "FILE", BUILD, "keep a model's weights in FILE; without -o, write only that",
     .take = firth_take_text, AT(weights)},
    {"--depfile", "FILE", BUILD, "also write a rule for make, with the files that were read",
     .take = firth_take_text, AT(depfile)},
    {"--small", NULL, PRINTING, "for a board without a heap, stdio or threads",
     .take = firth_take_switch, IN_OPTIONS(is_small)},
    {"--name", "PREFIX", COMPILING,
     "name the kernels, or a lone model's or network's entries, after PREFIX",
     .take = take_identifier, IN_OPTIONS(prefix)},
    {"--capture", "F", BUILD | CC, "make the program save the inputs of a call of F, for --inputs",
     .take = take_captured, IN_OPTIONS(capture.function)},
    {"--capture-call", "N", BUILD | CC, "capture the Nth call (default: 1)",
     .take = firth_take_positive, IN_OPTIONS(capture.call)},
    {"--capture-to", "DIR", BUILD | CC, "save the capture in DIR (default: F.capture)",
     .take = firth_take_text, IN_OPTIONS(capture.folder)},

    /* Comparing, timing and looking inside */
    {"--expect", "DIR", COMPARING,
     "compare with DIR/NAME.npy, or with a .npz or .safetensors file",
     .take = firth_take_text, AT(expect)},
    {"--rtol", "R", COMPARING, "relative tolerance (default: by type)",
     .take = firth_take_real, AT(strictness.relative)},
    {"--atol", "A", COMPARING, "absolute tolerance (default: R times the array's scale)",
     .take = firth_take_real, AT(strictness.absolute)},
    {"--budget", "SECONDS", TUNE, "how long it may take in all (default: 60)", .take = take_budget},
    {"--json", NULL, FIRTH_BENCH | TUNE, "print the figures as JSON",
     .take = firth_take_switch, AT(wants_json)},
    {"--trace", "FILE", CALLING, "write a timeline of the run, for Perfetto",
     .take = firth_take_text, AT(trace)},
    {"--debug", NULL, FIRTH_RUN | FIRTH_CHECK,
     "print a summary of each step's tensors, and stop at the first NaN",
     .take = firth_take_switch, AT(wants_values)},
    {"--as", "VIEW", FIRTH_SHOW,
     "schedule or c; or the unstable ir (the default), dot, svg or plan",
     .take = firth_take_choice, AT(view), "ir,dot,svg,schedule,plan,c"},
    {"--after", "PASS", FIRTH_SHOW,
     "the graph after this pass, whose name is unstable (default: the last)",
     .take = firth_take_text, AT(after)},

    /* Derivatives */
    {"--vjp", "NAME,...", COMPILING,
     "add the gradients for these inputs or weights (reverse mode)",
     .take = take_names, IN_OPTIONS(derivative.vjp)},
    {"--jvp", "NAME,...", COMPILING,
     "add the results' derivatives along these (forward mode); of the gradients, with --vjp",
     .take = take_names, IN_OPTIONS(derivative.jvp)},
    {"--jacobian", "NAME,...", COMPILING, "add each row's Jacobian for these inputs",
     .take = take_names, IN_OPTIONS(derivative.jacobian)},
    {"--tape-budget", "BYTES", COMPILING | TRAIN,
     "the most that a gradient may store, as 4096, 64K, 256M or 2G",
     .take = take_bytes, IN_OPTIONS(derivative.tape_budget)},
    {"--extent", "NAME=EXPR", COMPILING | TRAIN,
     "the length of a C array, for a derivative; may be repeated",
     .take = firth_take_item, IN_OPTIONS(extents)},

    /* Networks */
    {"--queues", NULL, COMPILING, "keep every channel of a network as a queue",
     .take = firth_take_switch, IN_OPTIONS(keeps_queues)},
    {"--capacity", "N", COMPILING, "as --queues, and each holds N tokens",
     .take = firth_take_positive, IN_OPTIONS(capacity)},
    {"--tokens", "N", CALLING, "take at most N tokens of each of a network's results",
     .take = firth_take_positive, AT(tokens)},

    /* How to compile, and for what */
    {"--exact", NULL, COMPILING | TRAIN | TUNE | CC, "keep the source's arithmetic, bit for bit",
     .take = firth_take_switch, IN_OPTIONS(exact)},
    {"--strict", NULL, COMPILING | CC,
     "a loop left as written, or a token left unused, is an error",
     .take = firth_take_switch, IN_OPTIONS(strict)},
    {"--eager", NULL, COMPILING | TUNE | CC,
     "compile every loop that is understood, even for no gain",
     .take = firth_take_switch, IN_OPTIONS(is_eager)},
    {"--schedule", "FILE", COMPILING | TUNE | CC,
     "follow these schedules, as 'show --as schedule' or 'tune' wrote them",
     .take = firth_take_text, AT(schedule)},
    {"--size", "NAME=N", COMPILING | TUNE | CC,
     "build for this value of an integer or an axis; may be repeated", .take = take_size},
    {"--threads", "N", COMPILING | TRAIN | TUNE | CC,
     "use N threads (default: as many as OpenMP offers)",
     .take = take_threads, IN_OPTIONS(threads)},
    {"--streams", "N", COMPILING | TRAIN | TUNE | CC,
     "put independent steps on up to N streams (default: only where that pays)",
     .take = take_streams, IN_OPTIONS(streams)},
    {"--cpu", "CPU", COMPILING | TRAIN | TUNE | CC,
     "native (the default), avx2, avx512, neon or scalar",
     .take = take_cpu, .choices = "native,avx2,avx512,neon,scalar"},
    {"--target", "TARGET", CALLING,
     "cpu (the default), cuda, opencl, or interp for the interpreter",
     .take = take_target, .choices = "cpu,interp,cuda,opencl"},
    {"--target", "TARGET", PRINTING | TRAIN, "cpu (the default), cuda or opencl",
     .take = take_target, .choices = "cpu,cuda,opencl"},
    {"--tf32", NULL, COMPILING | TRAIN, "let CUDA's large products round their factors to TF32",
     .take = firth_take_switch, IN_OPTIONS(allows_tf32)},

    {"--help", NULL, COMPILING | TRAIN | TUNE, "print this help",
     .take = firth_take_switch, AT(wants_help)},
    {0},
};
/* clang-format on */
