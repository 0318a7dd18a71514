/* One line on a terminal that says how far a compilation has come. */
#ifndef FIRTH_CLI_REPORT_PROGRESS_H
#define FIRTH_CLI_REPORT_PROGRESS_H

#include "base/arena.h"

#define FIRTH_ERASE_LINE "\r\033[K"

/* It reports nothing unless standard error is a terminal. The line goes with the arena. */
firth_progress firth_begin_progress(firth_arena *arena);

/* Takes the line away, before anything else is printed. */
void firth_clear_progress(firth_progress progress);

#endif
