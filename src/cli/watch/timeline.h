/* The recording's slices in Chrome's trace-event format, which Perfetto opens. */
#ifndef FIRTH_CLI_WATCH_TIMELINE_H
#define FIRTH_CLI_WATCH_TIMELINE_H

#include "base/file.h"

/* `title` names the process. The caller tests the stream for errors. */
void firth_write_timeline(firth_arena *arena, const char *title, FILE *out);

#endif
