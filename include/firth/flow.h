/* Flows: a network that keeps its state while tokens are pushed and pulled. Flows are independent
 * of each other. None may outlive its module. On a GPU the network's rounds must be independent,
 * and tokens and tables are the host's.
 *
 * No call waits for another. Once the network has finished or failed, each returns how it did. */
#ifndef FIRTH_PUBLIC_FLOW_H
#define FIRTH_PUBLIC_FLOW_H

#include "module.h"

typedef struct firth_flow firth_flow;

/* Takes one firth_data for each input, or NULL for none, and looks only at those of tables. Their
 * elements are not copied, and must stay as they are until the flow is closed.
 * Threads: any. */
firth_status firth_open_flow(firth_module *module, const firth_data *inputs, firth_flow **flow,
                             firth_error *error);

/* Takes NULL too. Tokens that are still inside are dropped.
 * Threads: one, as the last call on the flow. */
void firth_close_flow(firth_flow *flow);

/* Takes all of the tokens, which are shaped as for firth_run, and holds those that must wait.
 * Threads: one at a time on a flow, for both. */
firth_status firth_push_tokens(firth_flow *flow, int input, const firth_data *tokens,
                               firth_error *error);
firth_status firth_end_input(firth_flow *flow, int input, firth_error *error);

/* Gives up to `room` tokens, and fewer only if the result is over or needs more input. `count` is
 * set whatever the status.
 * Threads: one at a time on a flow. */
firth_status firth_pull_tokens(firth_flow *flow, int result, void *tokens, int64_t room,
                               int64_t *count, firth_error *error);

/* The input to push or end next so that the least is held. -1 if a result should be pulled
 * instead, or if the network has finished.
 * Threads: one at a time on a flow. */
int firth_awaited_input(const firth_flow *flow);

/* Has the last of its tokens been pulled?
 * Threads: one at a time on a flow. */
bool firth_is_result_over(const firth_flow *flow, int result);

#endif
