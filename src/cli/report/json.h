/* What the trace and the figures of `bench` say in the same way. */
#ifndef FIRTH_CLI_REPORT_JSON_H
#define FIRTH_CLI_REPORT_JSON_H

#include "watch/site.h"

#include <jansson.h>

/* Any text. If it is not UTF-8, its bytes beyond ASCII are written as \xNN. */
json_t *firth_text_as_json(firth_arena *arena, const char *text);

/* An object with its `file`, its `node` or `line` and `column`, what it `writes`, and the nodes
 * `fused` with it. */
json_t *firth_site_as_json(firth_arena *arena, firth_site site);

json_t *firth_count_as_json(double count); /* null for NaN */

#endif
