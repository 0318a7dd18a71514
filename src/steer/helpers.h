/* A C function's loops are compiled again wherever it is inlined, where its own entries do not
 * reach. So a helper whose entries change something is *pinned*: it is compiled, and its callers
 * call it. A caller's own changes come first. All of these take NULL for `s`, but for
 * firth_pin_changes. */
#ifndef FIRTH_STEER_HELPERS_H
#define FIRTH_STEER_HELPERS_H

#include "steer/steering.h"

bool firth_has_entries(const firth_steering *s, const char *function);

/* `trial` has compiled one helper alone, and must last as long as `s`. */
void firth_pin_changes(firth_steering *s, const firth_steering *trial);
bool firth_is_pinned(const firth_steering *s, const char *function);

/* Has the file changed anything since the bookmark? */
bool firth_has_changes(const firth_steering *s, firth_bookmark bookmark);

/* The pinned helper that the loop belongs to, if the region since the bookmark should leave the
 * loop to it; or NULL. */
const char *firth_find_pinned(const firth_steering *s, firth_bookmark bookmark,
                              firth_location loop);

#endif
