#include "base/words.h"
#include "cli/cc/cc.h"
#include "cli/commands.h"
#include "cli/options/help.h"
#include "cli/parts.h"
#include "cli/report/report.h"
#include "cli/signals.h"

#include <stdlib.h>
#include <string.h>

typedef struct invocation {
    const firth_subcommand *command; /* or NULL */
    int count;
    char **words; /* after "firth" */
    bool is_understood;
} invocation;

static firth_status refuse_command(const char *word, firth_error *error) {
    if (firth_matches(word, "-[cogfmxDEILOSW]* -M* -std=* -pthread -shared *.o"))
        return FIRTH_REFUSE(
            error,
            "'%s' is not a command; to stand in for the C compiler, give make CC=\"firth cc\"",
            word);
    if (!firth_names_a_source(word)) return FIRTH_REFUSE(error, "'%s' is not a command", word);
    return FIRTH_REFUSE(
        error, "'%s' is not a command; put one before it, such as explain, run, build or cc", word);
}

/* --version, --help and `help COMMAND`. */
static firth_status describe(firth_arena *arena, invocation *call, firth_error *error) {
    const char *word = call->words[0], *topic = call->count > 1 ? call->words[1] : NULL;
    if (strcmp(word, "--version") == 0)
        firth_print_version(arena);
    else if (!firth_matches(word, "help --help -h"))
        return refuse_command(word, error);
    else if (!topic)
        firth_print_overview(stdout);
    else if (firth_find_subcommand(topic))
        firth_print_help(arena, firth_find_subcommand(topic));
    else
        return refuse_command(topic, error);
    call->is_understood = true;
    return FIRTH_OK;
}

static firth_status obey(firth_arena *arena, invocation *call, firth_error *error) {
    firth_request request;
    FIRTH_TRY(
        firth_parse_request(arena, call->command->verb, call->count, call->words, &request, error));
    call->is_understood = true;
    if (!request.wants_help) return firth_carry_out(call->command, &request, error);
    firth_print_help(arena, call->command);
    return FIRTH_OK;
}

static firth_status respond(firth_arena *arena, void *data, firth_error *error) {
    invocation *call = data;
    FIRTH_TRY((call->command ? obey : describe)(arena, call, error));
    return firth_flush_output(error);
}

int main(int count, char **words) {
    firth_prepare_for_signals();
    if (count && firth_matches(firth_base_name(words[0]), "cc gcc firth-cc")) /* a link to it */
        return firth_cc(count - 1, words + 1);
    if (count < 2) {
        firth_print_overview(stderr);
        return FIRTH_EXIT_USAGE;
    }
    invocation call = {firth_find_subcommand(words[1]), count - 1, words + 1, false};
    if (call.command && call.command->verb == FIRTH_CC) return firth_cc(count - 2, words + 2);

    firth_error error;
    if (firth_with_arena(respond, &call, &error) == FIRTH_OK) return EXIT_SUCCESS;
    firth_print_error(&error);
    if (call.is_understood) return EXIT_FAILURE;
    fprintf(stderr, "See 'firth %s%s--help'.\n", call.command ? words[1] : "",
            call.command ? " " : "");
    return FIRTH_EXIT_USAGE;
}
