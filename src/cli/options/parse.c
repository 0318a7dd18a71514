/* From words to a request. An option's name cannot be shortened, so that a new one breaks no
 * script.
 */
#include "base/words.h"
#include "cli/options/flag.h"
#include "run/timing.h"

#include <string.h>

firth_flags firth_flags_of(firth_arena *arena, int verbs) {
    const firth_flag *const tables[] = {firth_training_flags, firth_general_flags};
    firth_flags flags = {0};
    for (int i = 0; i < FIRTH_COUNT(tables); i++)
        for (const firth_flag *flag = tables[i]; flag->name; flag++)
            if (flag->verbs & verbs) FIRTH_PUSH(arena, flags, flag);
    return flags;
}

static const firth_flag *find_flag(firth_flags flags, const char *name) {
    FIRTH_EACH (flag, flags)
        if (strcmp((*flag)->name, name) == 0) return *flag;
    return NULL;
}

typedef struct reader {
    firth_arena *arena;
    const char *command;
    firth_flags flags; /* the command's */
    char **next, **end;
    firth_error *error;
} reader;

static firth_status refuse_name(const reader *in, const char *word, const char *name) {
    if (find_flag(firth_flags_of(in->arena, ~0), name))
        return FIRTH_REFUSE(in->error, "%s is not an option of '%s'%s", name, in->command,
                            strcmp(name, "--schedule") == 0 ? "; the rate's is --lr-schedule" : "");
    firth_strings longer = {0};
    FIRTH_EACH (flag, in->flags)
        if (strncmp((*flag)->name, name, strlen(name)) == 0 &&
            !firth_has_string(longer, (*flag)->name))
            FIRTH_PUSH(in->arena, longer, (*flag)->name);
    return FIRTH_REFUSE(in->error, "unknown option '%s'%s%s", word,
                        longer.count ? "; write it in full: " : "", firth_join(in->arena, longer));
}

/* Its value may be joined to it, as in -Idir and --entry=f, or be the next word. */
static firth_status read_option(reader *in, const char *text, firth_word *word) {
    bool is_long = text[1] == '-';
    int length = is_long ? (int)strcspn(text, "=") : 2;
    const char *name =
        strcmp(text, "-h") == 0 ? "--help" : firth_format(in->arena, "%.*s", length, text);
    const firth_flag *flag = find_flag(in->flags, name);
    if (!flag) return refuse_name(in, text, name);
    *word = (firth_word){flag, text[length] ? text + length + is_long : NULL};
    if (!flag->value)
        return word->value ? FIRTH_REFUSE(in->error, "%s takes no value", name) : FIRTH_OK;
    if (!word->value && in->next < in->end) word->value = *in->next++;
    if (word->value && *word->value) return FIRTH_OK;
    return FIRTH_REFUSE(in->error, "%s needs %s", name, flag->value);
}

/* Leaves the words after "--", which are all sources. */
static firth_status read_words(reader *in, firth_words *words) {
    while (in->next < in->end) {
        firth_word word = {.value = *in->next++};
        if (strcmp(word.value, "--") == 0) break;
        if (word.value[0] == '-' && word.value[1]) FIRTH_TRY(read_option(in, word.value, &word));
        FIRTH_PUSH(in->arena, *words, word);
    }
    return FIRTH_OK;
}

static void take_operand(firth_request *r, const char *word) {
    firth_arena *arena = r->job.arena;
    bool is_source = firth_names_a_source(word) && firth_file_exists(word);
    if ((r->verb & (FIRTH_CALLING | FIRTH_TRAIN | FIRTH_TUNE)) && strchr(word, '=') && !is_source)
        FIRTH_PUSH(arena, r->inputs.bindings, firth_split_binding(arena, word));
    else
        FIRTH_PUSH(arena, r->sources, word);
}

bool firth_names_a_source(const char *word) {
    return firth_matches(firth_extension(word), ".c .onnx .mlir");
}

firth_status firth_parse_request(firth_arena *arena, firth_verb verb, int count, char **texts,
                                 firth_request *r, firth_error *error) {
    *r = (firth_request){.verb = verb,
                         .job = {.arena = arena, .is_native = true},
                         .view = "ir",
                         .start = firth_now(),
                         .strictness = {.relative = -1, .absolute = -1}};
    firth_find_cpu("native", &r->job.options.cpu);
    r->job.options.verify = firth_wants_verifier();

    reader in = {arena,     texts[0],      firth_flags_of(arena, (int)verb),
                 texts + 1, texts + count, error};
    firth_words words = {0};
    FIRTH_TRY(read_words(&in, &words));
    if (verb == FIRTH_TRAIN) firth_start_training_options(r, words);
    FIRTH_EACH (word, words) {
        if (word->flag)
            FIRTH_TRY(word->flag->take(r, *word, error));
        else
            take_operand(r, word->value);
        if (r->wants_help) return FIRTH_OK;
    }
    while (in.next < in.end)
        FIRTH_PUSH(arena, r->sources, *in.next++);
    return firth_settle_request(r, error);
}
