#include "cli/request.h"

#include "driver/derived.h"
#include "driver/program.h"
#include "run/timing.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    COMPARING = FIRTH_CHECK | FIRTH_BENCH,
    CALLING = FIRTH_RUN | COMPARING,
    PRINTING = FIRTH_BUILD | FIRTH_EXPLAIN | FIRTH_SHOW,
    ALL = CALLING | PRINTING,
    EVERY = ALL | FIRTH_TRAIN,
};

/* Options with a letter are known by it. */
enum {
    ENTRY = 256,
    ONLY,
    INPUTS,
    EXPECT,
    RTOL,
    ATOL,
    JSON,
    AS,
    AFTER,
    EXACT,
    STRICT,
    EAGER,
    COMPILE_COMMANDS,
    SIZE,
    THREADS,
    CPU,
    TARGET,
    NAME,
    QUEUES,
    CAPACITY,
    TOKENS,
    VJP,
    JVP,
    JACOBIAN,
    TAPE_BUDGET,
    EXTENT,
    STREAMS,
    TRACE,
    DEBUG,
    FORTRAN,
    SMALL,
    WEIGHTS,
    DEPFILE,
    TF32,
    SCHEDULE,
    BUDGET,
    CAPTURE,
    CAPTURE_CALL,
    CAPTURE_TO,
    TRAINING,
};

typedef struct flag {
    int id;
    const char *name; /* with its dashes */
    const char *value;
    int verbs;
    const char *help;
} flag;

typedef FIRTH_LIST(flag) flags;

static const flag shared_flags[] = {
    {'o', "-o", "FILE", FIRTH_BUILD, "OUT.c, OUT.so or OUT.cu; OUT.h is written beside it"},
    {'o', "-o", "DIR", CALLING, "write each result to DIR/NAME.npy"},
    {'o', "-o", "NAME=FILE", FIRTH_RUN,
     "stream a network's result to FILE: raw, unless that is .npy"},
    {'o', "-o", "-", FIRTH_RUN, "write a network's one result to standard output, raw"},
    {'o', "-o", "FILE", FIRTH_SHOW, "write to FILE, not to standard output"},
    {'o', "-o", "FILE", FIRTH_TUNE,
     "the file of schedules to write or update (default: SOURCE.schedule)"},
    {BUDGET, "--budget", "SECONDS", FIRTH_TUNE, "how long it may take in all (default: 60)"},
    {'o', "-o", "OUT.onnx", FIRTH_TRAIN, "the trained model; NAME=OUT.onnx for each of several"},
    {ENTRY, "--entry", "F", FIRTH_TRAIN, "the model, or the C function that calls it"},
    {ONLY, "--only", "NAME", FIRTH_TRAIN, "the result that the loss takes"},
    {INPUTS, "--inputs", "DIR", FIRTH_TRAIN, "inputs that all rows share, from DIR/NAME.npy"},
    {ENTRY, "--entry", "F", PRINTING,
     "only this function, model or top; may be repeated (default: all)"},
    {ENTRY, "--entry", "F", CALLING | FIRTH_TUNE,
     "the function, model or top to call (default: the root)"},
    {INPUTS, "--inputs", "DIR", CALLING | FIRTH_TUNE,
     "bind inputs from DIR/NAME.npy, or from a .npz or .safetensors file"},
    {INPUTS, "--inputs", "DIR", FIRTH_BUILD, "embed a network's tables, from DIR/NAME.npy"},
    {FORTRAN, "--fortran", NULL, FIRTH_BUILD, "also write OUT.f90, a module of bind(C) interfaces"},
    {WEIGHTS, "--weights", "FILE", FIRTH_BUILD,
     "keep a model's weights in FILE; without -o, write only that"},
    {DEPFILE, "--depfile", "FILE", FIRTH_BUILD,
     "also write a rule for make, with the files that were read"},
    {CAPTURE, "--capture", "F", FIRTH_BUILD | FIRTH_CC,
     "make the program save the inputs of a call of F, for --inputs"},
    {CAPTURE_CALL, "--capture-call", "N", FIRTH_BUILD | FIRTH_CC, "of its Nth call (default: 1)"},
    {CAPTURE_TO, "--capture-to", "DIR", FIRTH_BUILD | FIRTH_CC, "in DIR (default: F.capture)"},
    {SMALL, "--small", NULL, PRINTING, "for a board without a heap, stdio or threads"},
    {ONLY, "--only", "NAME,...", ALL | FIRTH_TUNE,
     "only these results, or these inner values of a model"},
    {VJP, "--vjp", "NAME,...", ALL, "add the gradients for these inputs or weights (reverse mode)"},
    {JVP, "--jvp", "NAME,...", ALL,
     "add the results' derivatives along these (forward mode); of the gradients, with --vjp"},
    {JACOBIAN, "--jacobian", "NAME,...", ALL, "add each row's Jacobian for these inputs"},
    {TAPE_BUDGET, "--tape-budget", "BYTES", EVERY,
     "the most that a gradient may store, as 4096, 64K, 256M or 2G"},
    {EXTENT, "--extent", "NAME=EXPR", EVERY,
     "the length of a C array, for a derivative; may be repeated"},
    {EXPECT, "--expect", "DIR", COMPARING | FIRTH_TUNE,
     "compare with DIR/NAME.npy, or with a .npz or .safetensors file"},
    {RTOL, "--rtol", "R", COMPARING | FIRTH_TUNE, "relative tolerance (default: by type)"},
    {ATOL, "--atol", "A", COMPARING | FIRTH_TUNE,
     "absolute tolerance (default: R times the array's scale)"},
    {JSON, "--json", NULL, FIRTH_BENCH | FIRTH_TUNE, "print the figures as JSON"},
    {TRACE, "--trace", "FILE", CALLING, "write a timeline of the run, for Perfetto"},
    {DEBUG, "--debug", NULL, FIRTH_RUN | FIRTH_CHECK,
     "print a summary of each step's tensors, and stop at the first NaN"},
    {AS, "--as", "VIEW", FIRTH_SHOW, "ir (the default), dot, svg, schedule, plan or c"},
    {AFTER, "--after", "PASS", FIRTH_SHOW, "the graph after this pass (default: the last)"},
    {SCHEDULE, "--schedule", "FILE", ALL | FIRTH_CC | FIRTH_TUNE,
     "follow these schedules, as `show --as schedule` or `tune` wrote them"},
    {EXACT, "--exact", NULL, EVERY | FIRTH_CC | FIRTH_TUNE,
     "keep the source's arithmetic, bit for bit"},
    {STRICT, "--strict", NULL, ALL | FIRTH_CC,
     "a loop left as written, or a token left unused, is an error"},
    {EAGER, "--eager", NULL, ALL | FIRTH_CC | FIRTH_TUNE,
     "compile every loop that is understood, even for no gain"},
    {QUEUES, "--queues", NULL, ALL, "keep every channel of a network as a queue"},
    {CAPACITY, "--capacity", "N", ALL, "as --queues, and each holds N tokens"},
    {TOKENS, "--tokens", "N", CALLING, "take at most N tokens of each of a network's results"},
    {SIZE, "--size", "NAME=N", ALL | FIRTH_CC | FIRTH_TUNE,
     "build for this value of an integer or an axis; may be repeated"},
    {THREADS, "--threads", "N", EVERY | FIRTH_CC | FIRTH_TUNE,
     "use N threads (default: as many as OpenMP offers)"},
    {STREAMS, "--streams", "N", EVERY | FIRTH_CC | FIRTH_TUNE,
     "put independent steps on up to N streams (default: only where that pays)"},
    {CPU, "--cpu", "CPU", EVERY | FIRTH_CC | FIRTH_TUNE,
     "native (the default), avx2, avx512, neon or scalar"},
    {TARGET, "--target", "TARGET", CALLING,
     "cpu (the default), cuda, opencl, or interp for the interpreter"},
    {TARGET, "--target", "TARGET", PRINTING | FIRTH_TRAIN, "cpu (the default), cuda or opencl"},
    {TF32, "--tf32", NULL, EVERY, "let CUDA's large products round their factors to TF32"},
    {NAME, "--name", "PREFIX", ALL,
     "name the kernels, or a lone model's or network's entries, after PREFIX"},
    {'I', "-I", "DIR", EVERY | FIRTH_TUNE, "search DIR for headers"},
    {'D', "-D", "NAME[=VALUE]", EVERY | FIRTH_TUNE, "define a macro"},
    {COMPILE_COMMANDS, "--compile-commands", "PATH", ALL,
     "take macros and headers from this compile_commands.json, or none (default: the nearest)"},
    {'h', "--help", NULL, EVERY | FIRTH_TUNE, "print this help"},
};

#define REFUSE(error, ...) firth_fail(error, FIRTH_NOWHERE, FIRTH_BAD_INPUT, __VA_ARGS__)

/* The table above, and after it those of `train`, numbered from TRAINING. */
static flags all_flags(firth_arena *arena) {
    flags all = {0};
    for (int i = 0; i < FIRTH_COUNT(shared_flags); i++)
        FIRTH_PUSH(arena, all, shared_flags[i]);
    for (int i = 0; firth_training_flags[i].name; i++) {
        const firth_training_flag *o = &firth_training_flags[i];
        FIRTH_PUSH(arena, all, (flag){TRAINING + i, o->name, o->value, FIRTH_TRAIN, o->help});
    }
    return all;
}

void firth_print_options(firth_arena *arena, firth_verb verb) {
    flags all = all_flags(arena);
    FIRTH_EACH (o, all)
        if (o->verbs & (int)verb)
            printf("  %s %-*s %s\n", o->name, 20 - (int)strlen(o->name), o->value ? o->value : "",
                   o->help);
}

static bool is_one_of(const char *word, const char *const *choices) {
    while (*choices && strcmp(word, *choices) != 0)
        choices++;
    return *choices;
}

#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

static bool is_identifier(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && text[i] != '_') return false;
    return length && !isdigit((unsigned char)*text);
}

static bool parse_integer(const char *text, int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && !*end && !errno;
}

static firth_binding split_binding(firth_arena *arena, const char *word) {
    int length = (int)strcspn(word, "=");
    return (firth_binding){.name = firth_format(arena, "%.*s", length, word),
                           .text = word + length + (word[length] == '=')};
}

static firth_status take_size(firth_request *r, const char *text, firth_error *error) {
    firth_binding binding = split_binding(r->job.arena, text);
    firth_size size = {.name = binding.name};
    if (!*size.name || !parse_integer(binding.text, &size.value))
        return REFUSE(error, "--size takes NAME=INTEGER, not '%s'", text);
    FIRTH_EACH (earlier, r->job.options.sizes)
        if (strcmp(earlier->name, size.name) == 0)
            return REFUSE(error, "--size is given twice for %s", size.name);
    FIRTH_PUSH(r->job.arena, r->job.options.sizes, size);
    FIRTH_PUSH(r->job.arena, r->inputs.bindings, binding);
    return FIRTH_OK;
}

static firth_status take_up_to(const char *option, const char *text, int most, int *number,
                               firth_error *error) {
    int64_t value;
    if (!parse_integer(text, &value) || value < 1 || value > most)
        return REFUSE(error, "%s takes a number from 1 to %d, not '%s'", option, most, text);
    *number = (int)value;
    return FIRTH_OK;
}

static firth_status take_count(const char *option, const char *text, int64_t *count,
                               firth_error *error) {
    if (parse_integer(text, count) && *count > 0) return FIRTH_OK;
    return REFUSE(error, "%s takes a whole number of 1 or more, not '%s'", option, text);
}

static firth_status take_tolerance(const char *text, double *tolerance, firth_error *error) {
    char *end;
    *tolerance = strtod(text, &end);
    if (!*end && *tolerance >= 0 && isfinite(*tolerance)) return FIRTH_OK;
    return REFUSE(error, "a tolerance is a number of 0 or more, not '%s'", text);
}

static firth_status take_seconds(const char *text, double *seconds, firth_error *error) {
    char *end;
    *seconds = strtod(text, &end);
    if (!*end && *seconds > 0 && *seconds < 1e9) return FIRTH_OK;
    return REFUSE(error, "--budget takes a number of seconds above 0, not '%s'", text);
}

static firth_status take_cpu(firth_request *r, const char *name, firth_error *error) {
    r->job.is_native = strcmp(name, "native") == 0;
    if (firth_find_cpu(name, &r->job.options.cpu)) return FIRTH_OK;
    return REFUSE(error, "--cpu takes native, avx2, avx512, neon or scalar, not '%s'", name);
}

static firth_status take_target(firth_request *r, const char *name, firth_error *error) {
    r->is_interpreted = strcmp(name, "interp") == 0;
    r->job.options.target = strcmp(name, "cuda") == 0     ? FIRTH_TARGET_CUDA
                            : strcmp(name, "opencl") == 0 ? FIRTH_TARGET_OPENCL
                                                          : FIRTH_TARGET_CPU;
    if (r->is_interpreted && !(r->verb & CALLING))
        return REFUSE(error, "--target interp is for run, check and bench");
    if (IS_ONE_OF(name, "cpu", "interp", "cuda", "opencl")) return FIRTH_OK;
    return REFUSE(error, "--target takes cpu, interp, cuda or opencl, not '%s'", name);
}

static bool has_source(const firth_request *r, const char *extension) {
    FIRTH_EACH (path, r->sources)
        if (strcmp(firth_extension(*path), extension) == 0) return true;
    return false;
}

static bool is_program(const firth_request *r) {
    const firth_options *o = &r->job.options;
    return has_source(r, ".onnx") || firth_has_derivative(&o->derivative) ||
           (has_source(r, ".mlir") && firth_is_for_gpu(o));
}

static firth_status check_pass(const firth_request *r, firth_error *error) {
    const char *(*name_of)(int) = is_program(r) ? firth_program_pass_name : firth_pass_name;
    firth_strings passes = {0};
    for (int i = 0; name_of(i); i++)
        FIRTH_PUSH(r->job.arena, passes, name_of(i));
    if (firth_has_string(passes, r->after)) return FIRTH_OK;
    return REFUSE(error, "there is no pass '%s'; the passes are %s", r->after,
                  firth_join(r->job.arena, passes));
}

static void take_names(firth_arena *arena, firth_strings *names, const char *list) {
    firth_strings words = firth_split(arena, list);
    FIRTH_EACH (word, words)
        if (!firth_has_string(*names, *word)) FIRTH_PUSH(arena, *names, *word);
}

/* A word that comes twice may be part of two names that have commas. */
static void take_words(firth_arena *arena, firth_strings *all, const char *list) {
    firth_strings words = firth_split(arena, list);
    FIRTH_EACH (word, words)
        FIRTH_PUSH(arena, *all, *word);
}

static firth_status take_budget(const char *text, int64_t *bytes, firth_error *error) {
    if (firth_parse_bytes(text, bytes)) return FIRTH_OK;
    return REFUSE(error, "--tape-budget takes bytes, as 4096, 64K, 256M or 2G, not '%s'", text);
}

/* So that a later option overrides an earlier one. */
static void put_first(firth_arena *arena, firth_strings *list, const char *value) {
    FIRTH_PUSH(arena, *list, value);
    for (int i = list->count - 1; i > 0; i--)
        list->items[i] = list->items[i - 1];
    list->items[0] = value;
}

static firth_status take_option(firth_request *r, int id, const char *value, firth_error *error) {
    firth_arena *arena = r->job.arena;
    firth_options *o = &r->job.options;
    switch (id) {
    case 'o':
        r->output = value;
        FIRTH_PUSH(arena, r->outputs, value);
        break;
    case 'h': r->wants_help = true; break;
    case 'I': FIRTH_PUSH(arena, o->sources.includes, value); break;
    case 'D':
        if (!is_identifier(value, strcspn(value, "=(")) || strchr(value, '\n'))
            return REFUSE(error, "-D takes NAME or NAME=VALUE, not '%s'", value);
        FIRTH_PUSH(arena, o->sources.defines, value);
        break;
    case ENTRY: FIRTH_PUSH(arena, o->entries, value); break;
    case ONLY: take_words(arena, &r->only, value); break;
    case VJP: take_names(arena, &o->derivative.vjp, value); break;
    case JVP: take_names(arena, &o->derivative.jvp, value); break;
    case JACOBIAN: take_names(arena, &o->derivative.jacobian, value); break;
    case TAPE_BUDGET: return take_budget(value, &o->derivative.tape_budget, error);
    case EXTENT: FIRTH_PUSH(arena, o->extents, value); break;
    case INPUTS: put_first(arena, &r->inputs.folders, value); break;
    case EXPECT: r->expect = value; break;
    case RTOL: return take_tolerance(value, &r->strictness.relative, error);
    case ATOL: return take_tolerance(value, &r->strictness.absolute, error);
    case JSON: r->wants_json = true; break;
    case AS: r->view = value; break;
    case AFTER: r->after = value; break;
    case EXACT: o->exact = r->strictness.is_exact = true; break;
    case STRICT: o->strict = true; break;
    case COMPILE_COMMANDS: r->compile_commands = value; break;
    case EAGER: o->is_eager = true; break;
    case QUEUES: o->keeps_queues = true; break;
    case CAPACITY:
        o->keeps_queues = true;
        return take_count("--capacity", value, &o->capacity, error);
    case TOKENS: return take_count("--tokens", value, &r->tokens, error);
    case SIZE: return take_size(r, value, error);
    case THREADS: return take_up_to("--threads", value, FIRTH_MOST_THREADS, &o->threads, error);
    case STREAMS: return take_up_to("--streams", value, FIRTH_MOST_STREAMS, &o->streams, error);
    case TRACE: r->trace = value; break;
    case DEBUG: r->wants_values = true; break;
    case FORTRAN: r->wants_fortran = true; break;
    case SMALL: o->is_small = true; break;
    case WEIGHTS: r->weights = value; break;
    case SCHEDULE: r->schedule = value; break;
    case BUDGET: return take_seconds(value, &r->budget, error);
    case CAPTURE:
        if (o->capture.function)
            return REFUSE(error, "only one function can be captured at a time");
        o->capture.function = value;
        break;
    case CAPTURE_CALL: return take_count("--capture-call", value, &o->capture.call, error);
    case CAPTURE_TO: o->capture.folder = value; break;
    case DEPFILE: r->depfile = value; break;
    case CPU: r->names_cpu = true; return take_cpu(r, value, error);
    case TARGET: r->names_target = true; return take_target(r, value, error);
    case TF32:
        o->allows_tf32 = true;
        r->strictness.least_relative = 1e-2; /* some roundings to 11 bits, in each of many layers */
        break;
    case NAME:
        if (!is_identifier(value, strlen(value)))
            return REFUSE(error, "--name takes a C identifier, not '%s'", value);
        o->prefix = value;
        break;
    }
    return FIRTH_OK;
}

static void take_operand(firth_request *r, const char *word) {
    firth_arena *arena = r->job.arena;
    bool is_source =
        IS_ONE_OF(firth_extension(word), ".c", ".onnx", ".mlir") && firth_file_exists(word);
    if ((r->verb & (CALLING | FIRTH_TRAIN | FIRTH_TUNE)) && strchr(word, '=') && !is_source)
        FIRTH_PUSH(arena, r->inputs.bindings, split_binding(arena, word));
    else
        FIRTH_PUSH(arena, r->sources, word);
}

/* The first row for this command if there is one, and otherwise any. */
static const flag *find_option(flags all, int id, firth_verb verb) {
    const flag *found = NULL;
    FIRTH_EACH (o, all)
        if (o->id == id && (!found || !(found->verbs & (int)verb))) found = o;
    return found;
}

/* `id` is from getopt_long, which has just looked at `word`. */
static firth_status take_word(firth_request *r, flags all, const char *command, int id,
                              const char *word, firth_error *error) {
    const flag *o = find_option(all, id == ':' || id == '?' ? optopt : id, r->verb);
    if (!o) return REFUSE(error, "unknown option '%s'", word);
    if (!(o->verbs & (int)r->verb))
        return REFUSE(error, "%s is not an option of '%s'%s", o->name, command,
                      o->id == SCHEDULE ? "; the rate's is --lr-schedule" : "");
    if (id == '?') return REFUSE(error, "%s takes no value", o->name);
    if (o->value && (id == ':' || !*optarg)) return REFUSE(error, "%s needs %s", o->name, o->value);
    if (id >= TRAINING) {
        FIRTH_PUSH(r->job.arena, r->training.words,
                   (firth_training_word){&firth_training_flags[id - TRAINING], optarg});
        return FIRTH_OK;
    }
    return take_option(r, id, o->value ? optarg : "", error);
}

static struct option *long_options(firth_arena *arena, flags known) {
    struct option *all = FIRTH_NEW_ARRAY(arena, struct option, known.count + 1);
    struct option *next = all;
    FIRTH_EACH (o, known)
        if (o->name[1] == '-')
            *next++ =
                (struct option){o->name + 2, o->value ? required_argument : no_argument, 0, o->id};
    return all;
}

static firth_status check_output(const char *output, firth_error *error) {
    if (!output) return REFUSE(error, "give the output as -o OUT.c or -o OUT.so");
    if (IS_ONE_OF(firth_extension(output), ".c", ".so", ".cu")) return FIRTH_OK;
    return REFUSE(error, "the output must end in .c, .so or .cu, unlike '%s'", output);
}

static firth_status check_build(const firth_request *r, firth_error *error) {
    if (r->weights && !has_source(r, ".onnx")) return REFUSE(error, "--weights is only for models");
    return r->weights && !r->output && !r->wants_fortran ? FIRTH_OK
                                                         : check_output(r->output, error);
}

/* This machine's processor says nothing of a board's. */
static firth_status fit_to_board(firth_request *r, firth_error *error) {
    firth_options *o = &r->job.options;
    if (o->threads > 1 || o->streams > 1)
        return REFUSE(error, "--small has one thread and one stream");
    if (!r->names_cpu) FIRTH_TRY(take_cpu(r, "scalar", error));
    o->cpu.is_bare = true;
    return FIRTH_OK;
}

static bool builds_cuda_source(const firth_request *r) {
    return r->verb == FIRTH_BUILD && r->output && strcmp(firth_extension(r->output), ".cu") == 0;
}

static const char *find_cpu_option(const firth_request *r) {
    const firth_options *o = &r->job.options;
    return r->trace          ? "--trace"
           : r->wants_values ? "--debug"
           : o->is_small     ? "--small"
           : r->names_cpu    ? "--cpu"
           : o->capacity     ? "--capacity"
           : o->keeps_queues ? "--queues"
                             : NULL;
}

/* What is left for the host is scalar code, for any processor. */
static firth_status fit_to_gpu(firth_request *r, firth_error *error) {
    firth_options *o = &r->job.options;
    if (builds_cuda_source(r) && !r->names_target) o->target = FIRTH_TARGET_CUDA;
    if (o->target != FIRTH_TARGET_CUDA && (o->allows_tf32 || builds_cuda_source(r)))
        return REFUSE(error, "%s is only for --target cuda",
                      o->allows_tf32 ? "--tf32" : "-o OUT.cu");
    if (o->allows_tf32 && o->exact) return REFUSE(error, "give either --tf32 or --exact, not both");
    if (!firth_is_for_gpu(o)) return FIRTH_OK;
    if (find_cpu_option(r)) return REFUSE(error, "%s does not go with a GPU", find_cpu_option(r));
    if (r->verb & PRINTING)
        o->gpu_form =
            r->verb == FIRTH_BUILD && !builds_cuda_source(r) ? FIRTH_BUILT_C : FIRTH_BUILT_CU;
    return take_cpu(r, "scalar", error);
}

static firth_status check_network_options(const firth_request *r, firth_error *error) {
    const firth_options *o = &r->job.options;
    if (has_source(r, ".mlir")) {
        if (o->entries.count > 1) return REFUSE(error, "a network has only one --entry");
        const char *option = r->after && !is_program(r) ? "--after"
                             : o->sizes.count           ? "--size"
                                                        : NULL;
        return option ? REFUSE(error, "%s is not for networks", option) : FIRTH_OK;
    }
    const char *option = o->capacity       ? "--capacity"
                         : o->keeps_queues ? "--queues"
                         : r->tokens       ? "--tokens"
                         : r->verb == FIRTH_BUILD && r->inputs.folders.count
                             ? "--inputs, under 'build',"
                             : NULL;
    return option ? REFUSE(error, "%s is only for networks", option) : FIRTH_OK;
}

static firth_status check_watching(const firth_request *r, firth_error *error) {
    if (r->trace && r->wants_values)
        return REFUSE(error,
                      "--debug runs other kernels than --trace would show; give one of them");
    if (r->is_interpreted && (r->trace || r->wants_values))
        return REFUSE(error, "%s watches compiled kernels, and --target interp has none",
                      r->trace ? "--trace" : "--debug");
    return FIRTH_OK;
}

static firth_status check_schedule(const firth_request *r, firth_error *error) {
    const firth_options *o = &r->job.options;
    if (firth_is_for_gpu(o) && strcmp(r->view, "schedule") == 0)
        return REFUSE(error, "a GPU's kernels have no schedule trees; see --as plan");
    const char *obstacle = firth_is_for_gpu(o)                    ? "a GPU"
                           : firth_has_derivative(&o->derivative) ? "a derivative"
                           : has_source(r, ".mlir")               ? "a network"
                           : r->is_interpreted                    ? "--target interp"
                           : r->wants_values                      ? "--debug"
                                                                  : NULL;
    return r->schedule && obstacle ? REFUSE(error, "--schedule does not go with %s", obstacle)
                                   : FIRTH_OK;
}

static firth_status check_capture(const firth_request *r, firth_error *error) {
    const firth_options *o = &r->job.options;
    if (!o->capture.function)
        return o->capture.call || o->capture.folder
                   ? REFUSE(error, "name the function with --capture F")
                   : FIRTH_OK;
    const char *other = firth_is_for_gpu(o)                    ? "a GPU"
                        : o->is_small                          ? "--small"
                        : firth_has_derivative(&o->derivative) ? "a derivative"
                        : has_source(r, ".mlir")               ? "a network"
                                                               : NULL;
    return other ? REFUSE(error, "--capture does not go with %s", other) : FIRTH_OK;
}

static firth_status check_request(const firth_request *r, firth_error *error) {
    FIRTH_TRY(check_capture(r, error));
    if (r->verb == FIRTH_CC)
        return r->sources.count ? REFUSE(error, "'%s' is not an option", r->sources.items[0])
                                : FIRTH_OK;
    if (!r->sources.count) return REFUSE(error, "no source file is given");
    if ((r->verb & (CALLING | FIRTH_TUNE)) && r->job.options.entries.count > 1)
        return REFUSE(error, "only one --entry can be called");
    if (!IS_ONE_OF(r->view, "ir", "dot", "svg", "schedule", "plan", "c"))
        return REFUSE(error, "--as takes ir, dot, svg, schedule, plan or c, not '%s'", r->view);
    if (r->verb == FIRTH_TUNE && has_source(r, ".mlir"))
        return REFUSE(error, "tune is for C functions and models, and not for networks");
    FIRTH_TRY(check_network_options(r, error));
    FIRTH_TRY(check_watching(r, error));
    FIRTH_TRY(check_schedule(r, error));
    FIRTH_TRY(firth_check_derivative(&r->job.options, "--", error));
    if (r->job.options.only.count && (r->verb & PRINTING) && !has_source(r, ".onnx"))
        return REFUSE(error, "--only is for run, check and bench, or for a model or a derivative");
    if (r->after) FIRTH_TRY(check_pass(r, error));
    if (r->after && !IS_ONE_OF(r->view, "ir", "dot", "svg"))
        return REFUSE(error, "--after goes with --as ir, dot or svg");
    return r->verb == FIRTH_BUILD ? check_build(r, error) : FIRTH_OK;
}

firth_status firth_parse_request(firth_arena *arena, firth_verb verb, int count, char **words,
                                 firth_request *r, firth_error *error) {
    *r = (firth_request){.verb = verb,
                         .job.arena = arena,
                         .view = "ir",
                         .start = firth_now(),
                         .strictness = {.relative = -1, .absolute = -1}};
    FIRTH_TRY(take_cpu(r, "native", error));
    r->job.options.verify = firth_wants_verifier();

    flags all = all_flags(arena);
    const struct option *longs = long_options(arena, all);
    for (int at = 1, id; (id = getopt_long(count, words, "-:ho:I:D:", longs, NULL)) != -1;
         at = optind) {
        if (id == 1)
            take_operand(r, words[at]);
        else
            FIRTH_TRY(take_word(r, all, words[0], id, words[at], error));
        if (r->wants_help) return FIRTH_OK;
    }
    for (int at = optind; at < count; at++) /* those after "--" */
        FIRTH_PUSH(arena, r->sources, words[at]);
    firth_options *o = &r->job.options;
    *(firth_has_derivative(&o->derivative) ? &o->derivative.only : &o->only) = r->only;
    FIRTH_EACH (binding, r->inputs.bindings)
        if (has_source(r, ".onnx")) FIRTH_PUSH(arena, o->given, binding->name);
    FIRTH_TRY(fit_to_gpu(r, error));
    if (o->is_small) FIRTH_TRY(fit_to_board(r, error));
    return verb == FIRTH_TRAIN ? firth_read_training_options(r, error) : check_request(r, error);
}
