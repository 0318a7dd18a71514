#include "flow/show.h"

#include <inttypes.h>

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static void begin_line(firth_text *out, firth_location place, const char *kind, const char *name) {
    firth_print(out, "%s:%d:%d: %s %s: ", place.file, place.line, place.column, kind, name);
}

/* Rates */

static void explain_round(firth_text *out, const firth_rates *r, int number) {
    const firth_network *n = r->network;
    const firth_island *island = &r->islands.items[number];
    if (!r->repeats[island->processes.items[0]]) return;
    firth_print(out, "%s:%d:%d: repetition vector:", n->location.file, n->location.line,
                n->location.column);
    FIRTH_EACH (process, island->processes)
        firth_print(out, "%s %s %" PRId64, process == island->processes.items ? "" : ",",
                    firth_process_name(r, *process), r->repeats[*process]);
    firth_print(out, "\n");
    for (int i = 0; i < n->inputs.count; i++) {
        int64_t tokens = r->repeats[n->processes.count + i];
        if (r->island[n->processes.count + i] != number) continue;
        begin_line(out, n->inputs.items[i].location, "input", n->inputs.items[i].name);
        firth_print(out, "%" PRId64 " token%s a round\n", tokens, plural(tokens));
    }
}

static void explain_channel(firth_text *out, const firth_rates *r, const firth_channel *channel) {
    const firth_label *label = firth_is_inner(channel)
                                   ? &channel->label
                                   : &r->network->results.items[channel->receiver.port];
    int64_t tokens = firth_tokens_in_round(r, channel),
            least = r->least[firth_number_of(r, channel)], capacity = firth_capacity_of(r, channel);
    begin_line(out, label->location, firth_is_inner(channel) ? "channel" : "result", label->name);
    if (tokens)
        firth_print(out, "%" PRId64 " token%s a round", tokens, plural(tokens));
    else
        firth_print(out, "no fixed number of tokens");
    if (least) firth_print(out, "; least capacity %" PRId64, least);
    if (capacity) firth_print(out, "; it has %" PRId64, capacity);
    firth_print(out, "%s\n", capacity || !firth_is_inner(channel) ? "" : "; it is unbounded");
}

void firth_explain_rates(firth_text *out, const firth_rates *r) {
    for (int i = 0; i < r->islands.count; i++)
        explain_round(out, r, i);
    FIRTH_EACH (channel, r->network->channels)
        if (channel->sender.process != FIRTH_HOST) explain_channel(out, r, channel);
}

/* Processes */

static void add_notes(firth_text *out, const firth_routine *routine) {
    firth_strings said = {0};
    FIRTH_EACH (note, routine->code->notes) {
        if (note->is_finding || firth_has_string(said, note->text)) continue;
        FIRTH_PUSH(out->arena, said, note->text);
        firth_print(out, "; %s", note->text);
    }
}

static const char *describe_stage(firth_arena *arena, const firth_stage *stage,
                                  const firth_member *m, int number) {
    firth_text text = {.arena = arena};
    firth_print(&text, "%s loop %d, %" PRId64 " firing%s a round; %s",
                m->habit ? "fused into" : "an index map, copied out by", number, stage->firings,
                plural(stage->firings),
                stage->is_shared                        ? "threaded across rounds"
                : stage->kind == FIRTH_STAGE_WITH_STATE ? "in order, since the loop has state"
                                                        : "in order, with loops that have state");
    add_notes(&text, stage->routine);
    return firth_string(&text);
}

void firth_explain_cast(firth_text *out, const firth_rates *r, const firth_cast *cast) {
    const firth_network *n = r->network;
    const char **fates = FIRTH_NEW_ARRAY(out->arena, const char *, n->processes.count);
    int number = 0;
    FIRTH_EACH (staging, cast->stagings)
        FIRTH_EACH (stage, staging->stages) {
            number++;
            FIRTH_EACH (m, stage->members)
                if (!fates[(*m)->process])
                    fates[(*m)->process] = describe_stage(out->arena, stage, *m, number);
        }
    for (int i = 0; i < n->processes.count; i++) {
        begin_line(out, n->processes.items[i].location, "process", firth_process_name(r, i));
        if (cast->fusions.of[i])
            firth_print(out, "%s\n",
                        fates[i] ? fates[i] : "an index map: it only copies or reorders tokens");
        else
            firth_print(out, "a state machine, since %s\n", cast->fusions.reasons[i]);
    }
    if (cast->plan.is_pipelined)
        firth_print(out, "%s:%d:%d: its machines and fused parts run side by side on threads\n",
                    n->location.file, n->location.line, n->location.column);
}
