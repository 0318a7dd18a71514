/* An edge has the rates of its two ends beside them, and a fused part is a box around its
 * processes. */
#include "flow/show.h"

#include "ir/show.h"

#include <inttypes.h>

static void draw_streams(firth_text *out, firth_labels labels, const char *kind) {
    for (int i = 0; i < labels.count; i++) {
        firth_print(out, "  %s%d [shape=ellipse, fillcolor=honeydew, label=\"", kind, i);
        firth_print_dot_text(out, labels.items[i].name);
        firth_print(out, "\\n");
        firth_print_dot_text(out, labels.items[i].type);
        firth_print(out, "\"];\n");
    }
}

static void draw_process(firth_text *out, const firth_rates *r, int process) {
    const firth_habit *h = r->habits[process];
    firth_print(out, "  process%d [fillcolor=%s, label=\"", process,
                h->is_fixed ? "aliceblue" : "mistyrose");
    firth_print_dot_text(out, firth_process_name(r, process));
    if (r->repeats[process])
        firth_print(out, "\\n%" PRId64 " a round", r->repeats[process]);
    else if (!h->is_fixed || !h->trip)
        firth_print(out, "\\n%s",
                    h->is_fixed           ? "once"
                    : h->start || h->trip ? "data-dependent"
                                          : "no body");
    firth_print(out, "\"];\n");
}

/* Tokens before the loop come first: "2+1" is two of those, and then one in each trip. */
static void draw_rate(firth_text *out, const firth_rates *r, firth_end end, const char *attribute) {
    if (end.process == FIRTH_HOST) return;
    const firth_habit *h = r->habits[end.process];
    firth_print(out, ", %s=\"", attribute);
    if (h->is_fixed && h->ports[end.port].at_start)
        firth_print(out, "%" PRId64 "%s", h->ports[end.port].at_start, h->trip ? "+" : "");
    if (h->is_fixed && h->trip) firth_print(out, "%" PRId64, h->ports[end.port].rate);
    firth_print(out, "%s\"", h->is_fixed ? "" : "?");
}

static void draw_end(firth_text *out, firth_end end, const char *host) {
    firth_print(out, "%s%d", end.process == FIRTH_HOST ? host : "process",
                end.process == FIRTH_HOST ? end.port : end.process);
}

static void draw_channel(firth_text *out, const firth_rates *r, const firth_channel *channel) {
    int64_t tokens = firth_tokens_in_round(r, channel),
            least = r->least[firth_number_of(r, channel)];
    firth_print(out, "  ");
    draw_end(out, channel->sender, "input");
    firth_print(out, " -> ");
    draw_end(out, channel->receiver, "result");
    firth_print(out, " [tooltip=\"");
    firth_print_dot_text(out, channel->label.name);
    firth_print(out, "\", label=\"");
    if (tokens) firth_print(out, " %" PRId64 " a round", tokens);
    if (least > 1) firth_print(out, "\\n needs room for %" PRId64, least);
    firth_print(out, "\"");
    draw_rate(out, r, channel->sender, "taillabel");
    draw_rate(out, r, channel->receiver, "headlabel");
    firth_print(out, "];\n");
}

void firth_draw_network(firth_text *out, const firth_rates *r, const firth_fusions *fusions) {
    const firth_network *n = r->network;
    firth_print(out, "digraph network {\n  graph [ranksep=0.8, nodesep=0.4];\n"
                     "  node [shape=box, style=filled, fontname=sans, fontsize=11];\n"
                     "  edge [fontname=sans, fontsize=9, fontcolor=gray40, labelfontcolor=navy, "
                     "labeldistance=1.4];\n");
    draw_streams(out, n->inputs, "input");
    draw_streams(out, n->results, "result");
    for (int process = 0; process < n->processes.count; process++)
        draw_process(out, r, process);
    for (int i = 0; i < fusions->list.count; i++) {
        firth_print(out,
                    "  subgraph cluster%d { label=fused; labeljust=l; fontname=sans; style=dashed;",
                    i);
        FIRTH_EACH (process, fusions->list.items[i]->processes)
            firth_print(out, " process%d;", *process);
        firth_print(out, " }\n");
    }
    FIRTH_EACH (channel, n->channels)
        draw_channel(out, r, channel);
    firth_print(out, "}\n");
}
