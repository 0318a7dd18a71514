/* Moving a routine's steps into other code, whose arrays have other shapes. */
#ifndef FIRTH_FLOW_WINDOWS_H
#define FIRTH_FLOW_WINDOWS_H

#include "ir/code.h"

/* What an argument stands for: the same elements, in row-major order. With a `first_row`, the two
 * have rows of one length, and the argument's start at that one. */
typedef struct firth_window {
    firth_variable *variable;
    firth_node *first_row; /* or NULL */
} firth_window;

/* The body of `from` as steps of `c`, with a window for each of its arguments. */
firth_block firth_import_through(firth_code *c, firth_code *from, const firth_window *windows);

#endif
