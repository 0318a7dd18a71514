/* Private folders for work in progress, which do not outlast it by much, however it ends.
 *
 * The name of one says which process made it, so no lock is needed to tell that it was abandoned.
 */
#ifndef FIRTH_BASE_SCRATCH_FOLDER_H
#define FIRTH_BASE_SCRATCH_FOLDER_H

#include "base/arena.h"

/* A new folder inside `parent`, which is first swept. It goes with the arena, whatever is in it by
 * then. A failure leaves errno set. */
firth_status firth_scratch_folder(firth_arena *arena, const char *parent, const char **path,
                                  firth_error *error);

/* Removes this user's abandoned scratch folders, and returns the bytes in the others. One from
 * another machine or container is abandoned once nothing in it has changed for a day. */
int64_t firth_sweep_scratch(const char *parent);

/* Removes those of this process, which is about to die. A signal's handler may call it. */
void firth_drop_scratch(void);

/* A file, or a folder with all that is in it. No link is followed. */
void firth_remove_tree(const char *path);

#endif
