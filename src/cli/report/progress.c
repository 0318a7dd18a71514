#include "cli/report/progress.h"

#include <stdio.h>
#include <unistd.h>

static void report(void *is_shown, const char *stage, int done, int total) {
    *(bool *)is_shown = true;
    if (total > 1)
        fprintf(stderr, FIRTH_ERASE_LINE "firth: %s, %d of %d", stage, done, total);
    else
        fprintf(stderr, FIRTH_ERASE_LINE "firth: %s", stage);
}

static void clear(void *is_shown) {
    if (*(bool *)is_shown) fputs(FIRTH_ERASE_LINE, stderr);
    *(bool *)is_shown = false;
}

firth_progress firth_begin_progress(firth_arena *arena) {
    if (!isatty(STDERR_FILENO)) return (firth_progress){0};
    bool *is_shown = FIRTH_NEW(arena, bool);
    firth_defer(arena, clear, is_shown);
    return (firth_progress){report, is_shown};
}

void firth_clear_progress(firth_progress progress) {
    if (progress.report) clear(progress.data);
}
