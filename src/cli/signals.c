#include "cli/signals.h"

#include "base/scratch_folder.h"

#include <signal.h>

static void die_tidily(int number) {
    firth_drop_scratch();
    signal(number, SIG_DFL);
    raise(number);
}

/* Unlike SIG_IGN, a handler does not pass to other programs. */
static void carry_on(int number) {
    (void)number;
}

static void handle_unless_ignored(int number, void (*handler)(int)) {
    struct sigaction before, action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(number, NULL, &before);
    if (before.sa_handler != SIG_IGN) sigaction(number, &action, NULL);
}

void firth_prepare_for_signals(void) {
    static const int endings[] = {SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
    for (int i = 0; i < FIRTH_COUNT(endings); i++)
        handle_unless_ignored(endings[i], die_tidily);
    handle_unless_ignored(SIGXFSZ, carry_on);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, children could not be waited for */
}
