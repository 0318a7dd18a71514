/* The input that the network awaits is fed first, which keeps the least in memory. While that is a
 * pipe with nothing in it, the other pipes must still be read: its writer may be stuck on one of
 * them, or waiting for a result that only they can give. Each may run one piece ahead. After that
 * it is fed for as long as results come of it, and is otherwise spooled to disk. */
#include "run/pipes/pump.h"

#include "run/network/tokens.h"
#include "run/timing.h"

enum { PIECE_BYTES = 1 << 20, MOST_PIECE_BYTES = 32 << 20, ENOUGH_ROUNDS = 32 };

/* A pipe that stays empty for so many milliseconds is silent, and not just slower than we are. */
enum { PATIENCE = 20 };

/* Bytes a second. A slow writer looks like a stuck one, and should not let the disk fill at once.
 */
static const double spooling_rate = 2e8;

typedef struct stream {
    int64_t piece;    /* tokens */
    int64_t lead;     /* of an input: the tokens fed since it was last needed */
    bool is_fruitful; /* results have come of those */
    char *room;       /* of a result */
} stream;

typedef struct pump {
    firth_arena *arena, *scratch;
    firth_flow *flow;
    firth_inlet *inlets;
    firth_outlet *outlets;
    const firth_pace *paces;
    stream *streams;
    int input_count, result_count;
    firth_error *error;

    double dry_since; /* when the awaited pipe was first found empty, or 0 */
    int64_t spooled;  /* since then */
    int fed_early;    /* the input that the next advance gets out of turn, or -1 */
    bool insists, has_given, has_filled; /* these are of the last advance */
} pump;

/* Pieces */

static int64_t token_size(const pump *p, int i) {
    const firth_label *label =
        i < p->input_count ? p->inlets[i].label : p->outlets[i - p->input_count].label;
    return firth_token_size(&label->form);
}

/* Enough for threads to share, unless rounds are huge. A GPU wants all that it can get. */
static int64_t rounds_in_piece(const pump *p) {
    double widest = 1;
    for (int i = 0; i < p->input_count + p->result_count; i++) {
        double bytes = (double)p->paces[i].round * (double)token_size(p, i);
        if (bytes > widest) widest = bytes;
    }
    if (p->flow->module->device) return (int64_t)(MOST_PIECE_BYTES / widest);
    if (widest * ENOUGH_ROUNDS <= PIECE_BYTES) return (int64_t)(PIECE_BYTES / widest);
    return widest * ENOUGH_ROUNDS <= MOST_PIECE_BYTES ? ENOUGH_ROUNDS
                                                      : (int64_t)(MOST_PIECE_BYTES / widest);
}

static void size_pieces(pump *p) {
    int64_t rounds = rounds_in_piece(p);
    for (int i = 0; i < p->input_count + p->result_count; i++) {
        stream *s = &p->streams[i];
        s->piece = rounds * p->paces[i].round;
        if (!s->piece) s->piece = (PIECE_BYTES - 1) / token_size(p, i) + 1;
        if (i < p->input_count) continue;
        s->piece++; /* so that a piece's results do not fill it, which would look like more to come
                     */
        s->room = firth_allocate(p->arena, (size_t)s->piece, (size_t)token_size(p, i));
    }
}

/* Results */

static firth_status advance(pump *p) {
    for (int i = p->input_count; i < p->input_count + p->result_count; i++) {
        const firth_outlet *out = &p->outlets[i - p->input_count];
        bool is_endless = p->paces[i].is_endless;
        if (is_endless && !out->path && !out->is_summarised)
            p->flow->exchanges[i] = (firth_net_exchange){.is_last = true};
        else
            p->flow->exchanges[i] = (firth_net_exchange){p->streams[i].room, p->streams[i].piece,
                                                         .insists = p->insists && !is_endless};
    }
    firth_status status = firth_advance_flow(p->flow, p->error);
    p->has_given = p->has_filled = false;
    for (int i = p->input_count; i < p->input_count + p->result_count; i++) {
        int64_t given = p->flow->passages[i].given;
        p->has_given |= given > 0;
        p->has_filled |= given == p->streams[i].piece;
    }
    if (p->fed_early >= 0) p->streams[p->fed_early].is_fruitful |= p->has_given;
    p->fed_early = -1;
    return status;
}

static firth_status deliver(const pump *p) {
    for (int i = p->input_count; i < p->input_count + p->result_count; i++)
        FIRTH_TRY(firth_put_tokens(&p->outlets[i - p->input_count], p->streams[i].room,
                                   p->flow->passages[i].given, p->error));
    return FIRTH_OK;
}

/* Inputs */

static firth_status take(const pump *p, int input, int64_t most, bool *is_fed) {
    firth_net_exchange *piece = &p->flow->exchanges[input];
    FIRTH_TRY(firth_take_tokens(p->arena, &p->inlets[input], most, piece, p->error));
    *is_fed = piece->count || piece->is_last;
    return FIRTH_OK;
}

static void forget_lead(stream *s) {
    s->lead = 0;
    s->is_fruitful = false;
}

/* With equally many rounds of every input in one call, the runtime need not copy any. */
static firth_status keep_abreast(const pump *p, int leader) {
    if (!p->paces[leader].round) return FIRTH_OK;
    int64_t tokens = p->flow->passages[leader].count + p->flow->exchanges[leader].count;
    int64_t rounds = tokens / p->paces[leader].round;
    for (int i = 0; i < p->input_count; i++) {
        int64_t behind = rounds * p->paces[i].round - p->flow->passages[i].count;
        if (i == leader || behind <= 0 || p->inlets[i].has_ended) continue;
        bool is_fed;
        stream *s = &p->streams[i];
        forget_lead(s);
        FIRTH_TRY(take(p, i, behind < s->piece ? behind : s->piece, &is_fed));
    }
    return FIRTH_OK;
}

static double silence(const pump *p) {
    return firth_now() - p->dry_since - 1e-3 * PATIENCE;
}

/* `is_watched` tells whether more of it would be welcome now. */
static firth_status serve_early(pump *p, int input, bool *is_fed, bool *is_watched) {
    stream *s = &p->streams[input];
    if (s->lead >= s->piece && s->is_fruitful && silence(p) > 0) forget_lead(s);
    if (s->lead < s->piece) {
        FIRTH_TRY(take(p, input, s->piece, is_fed));
        s->lead += p->flow->exchanges[input].count;
        if (*is_fed) p->fed_early = input;
        *is_watched = true;
    } else if ((double)p->spooled < silence(p) * spooling_rate) {
        int64_t bytes;
        FIRTH_TRY(firth_spool(p->arena, &p->inlets[input], &bytes, p->error));
        p->spooled += bytes;
        *is_watched = !p->inlets[input].is_exhausted;
    }
    return FIRTH_OK;
}

/* One turn of waiting for a pipe. `has_news` tells whether the network should advance. */
static firth_status bide(pump *p, int awaited, bool *has_news) {
    firth_release(p->scratch);
    bool *is_watched = FIRTH_NEW_ARRAY(p->scratch, bool, p->input_count);
    bool may_sleep = p->insists;
    is_watched[awaited] = true;
    for (int i = 0; i < p->input_count; i++) {
        if (i == awaited || !p->inlets[i].is_pipe || p->inlets[i].has_ended) continue;
        FIRTH_TRY(serve_early(p, i, has_news, &is_watched[i]));
        if (*has_news) return FIRTH_OK;
        may_sleep &= is_watched[i] || p->inlets[i].is_exhausted;
    }
    if (!p->insists && silence(p) > 0) {
        *has_news = p->insists = true;
        return FIRTH_OK;
    }
    return firth_await_inlets(p->scratch, p->inlets, is_watched, p->input_count,
                              may_sleep ? -1 : PATIENCE, p->error);
}

static firth_status feed(pump *p, int awaited) {
    for (bool has_news = false; !has_news;) {
        FIRTH_TRY(take(p, awaited, p->streams[awaited].piece, &has_news));
        if (has_news) {
            forget_lead(&p->streams[awaited]);
            p->spooled = 0;
            p->dry_since = 0;
            p->insists = false;
            return keep_abreast(p, awaited);
        }
        if (!p->dry_since) p->dry_since = firth_now();
        FIRTH_TRY(bide(p, awaited, &has_news));
    }
    return FIRTH_OK;
}

firth_status firth_pump(firth_arena *arena, firth_flow *flow, firth_inlet *inlets,
                        firth_outlet *outlets, firth_error *error) {
    const firth_network_module *n = flow->module->network;
    pump p = {arena,
              firth_child_arena(arena),
              flow,
              inlets,
              outlets,
              n->code.paces,
              .input_count = n->source->inputs.count,
              .result_count = n->source->results.count,
              .error = error,
              .fed_early = -1};
    p.streams = FIRTH_NEW_ARRAY(arena, stream, p.input_count + p.result_count);
    size_pieces(&p);
    for (;;) {
        firth_status status = advance(&p);
        FIRTH_TRY(deliver(&p));
        if (p.has_filled) continue;
        if (status != FIRTH_OK || !firth_is_flowing(flow)) return status;
        if (firth_awaited_input(flow) >= 0) FIRTH_TRY(feed(&p, firth_awaited_input(flow)));
    }
}
