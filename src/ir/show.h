/* A graph for people to read. Neither form is stable. */
#ifndef FIRTH_IR_SHOW_H
#define FIRTH_IR_SHOW_H

#include "base/text.h"
#include "ir/graph.h"

void firth_show_graph(firth_text *out, const firth_graph *g);

/* One Graphviz document, with a cluster for each graph. */
void firth_show_dot(firth_text *out, int count, const firth_graph *const *graphs);

/* Any bytes, as they may stand inside a quoted label. */
void firth_print_dot_text(firth_text *out, const char *name);

#endif
