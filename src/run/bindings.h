/* What the Python package needs of the library beside <firth.h>. */
#ifndef FIRTH_RUN_BINDINGS_H
#define FIRTH_RUN_BINDINGS_H

#include <firth.h>

/* Is it a model with a Loop node, so that a run may never end unless it is stopped? */
bool firth_may_be_endless(const firth_module *module);

/* Would firth_push_tokens take these tokens? For a caller that must push to several inputs or to
 * none. */
firth_status firth_check_push(const firth_flow *flow, int input, const firth_data *tokens,
                              firth_error *error);

#endif
