/* How a pass lets a file of schedules make a choice for it. */
#ifndef FIRTH_STEER_ASK_H
#define FIRTH_STEER_ASK_H

#include "ir/code.h"

/* The file's value for `name`, or else `usual`. All that are offered must be right, since nothing
 * checks them. A value that is not offered fails the compilation later, and gives `usual`.
 *
 * The question goes to the kernel that is being scheduled, or else to the one that has a loop at
 * that place, or else to the place's function or node. An answer may also come from the entry of
 * the kernel's function or node, or of its source. A choice for one loop has its index in its name.
 */
int firth_ask(firth_code *c, firth_location at, const char *name, int usual, int count,
              const int *offered);

#define FIRTH_ASK(c, at, name, usual, ...)                                                         \
    firth_ask(c, at, name, usual, FIRTH_COUNT(((const int[]){__VA_ARGS__})),                       \
              (const int[]){__VA_ARGS__})

/* Asks for NAME_INDEX. A loop that is not the source's has no choices. */
int firth_ask_of_loop(firth_code *c, const firth_step *loop, const char *name, int usual, int count,
                      const int *offered);

#define FIRTH_ASK_OF_LOOP(c, loop, name, usual, ...)                                               \
    firth_ask_of_loop(c, loop, name, usual, FIRTH_COUNT(((const int[]){__VA_ARGS__})),             \
                      (const int[]){__VA_ARGS__})

#endif
