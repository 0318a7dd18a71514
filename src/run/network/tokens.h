/* Which arrays may stand for a network's streams and tables. Nothing here needs an arena. */
#ifndef FIRTH_RUN_NETWORK_TOKENS_H
#define FIRTH_RUN_NETWORK_TOKENS_H

#include "arrays/array.h"
#include "ir/network.h"

int64_t firth_token_size(const firth_form *token); /* in bytes */

/* Of the shape [count, token's shape...]. */
firth_array firth_array_of_tokens(const firth_form *token, int64_t count, void *elements);

/* The dialect's integers have no sign, so an unsigned array serves for them too. */
bool firth_holds_tokens(const firth_form *token, const firth_array *array);

/* The product of the leading axes. -1 unless the others are the token's shape. */
int64_t firth_tokens_in(const firth_form *token, const firth_shape *shape);

/* These two look only at the array's type and shape. Errors are placed at `file`, if it is from
 * one. */
firth_status firth_count_tokens(const firth_label *stream, const firth_array *array,
                                const char *file, int64_t *count, firth_error *error);
firth_status firth_check_table(const firth_lookup *table, const firth_array *array,
                               const char *file, firth_error *error);

firth_status firth_fail_without_table(const firth_lookup *table, firth_error *error);

#endif
