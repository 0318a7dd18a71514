/* Where a queue keeps its tokens. */
#include "flow/runtime/state.h"

enum { FIRTH_NET_SPARE_BYTES = 512 }; /* so that a short queue seldom slides */

static void firth_net_move(firth_net_queue *q, firth_count backlog, firth_net_storage to) {
    if (backlog)
        __builtin_memmove(to.tokens, firth_net_token(q, q->sent - backlog),
                          (__SIZE_TYPE__)(backlog * q->stream->token_bytes));
    q->first = q->sent - backlog;
    q->storage = to;
}

/* With storage for twice what is needed, a token slides at most once on average. */
FIRTH_NET _Bool firth_net_rehouse(firth_net_queue *q, firth_count more) {
    firth_net_storage old = q->own;
    firth_count backlog = firth_net_backlog(q), size = 2 * (backlog + more);
    if (size) size += FIRTH_NET_SPARE_BYTES / (q->stream->token_bytes + 1);
    if (size > old.size) {
        q->own.size = size > 2 * old.size ? size : 2 * old.size;
        q->own.tokens = __builtin_malloc((__SIZE_TYPE__)(q->own.size * q->stream->token_bytes + 1));
    }
    if (size && !q->own.tokens) {
        q->own = old;
        return 0;
    }
    firth_net_move(q, backlog, q->own);
    if (size > old.size) __builtin_free(old.tokens);
    return 1;
}

/* The queue must be empty. */
FIRTH_NET void firth_net_lend(firth_net_queue *q, void *tokens, firth_count count) {
    q->storage = (firth_net_storage){tokens, count};
    q->first = q->sent;
}

FIRTH_NET _Bool firth_net_reclaim(firth_net_queue *q) {
    return q->storage.tokens == q->own.tokens || firth_net_rehouse(q, 0);
}
