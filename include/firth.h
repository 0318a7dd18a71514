/* Firth's C API: open an ONNX model, a C function or a dataflow network, look at its inputs and
 * results, and run it, at once or on a stream; read data in batches; and train a model. Include
 * only this header, since its parts may move.
 *
 * Nothing here aborts, exits or prints, or changes a setting of the process. A call that fails
 * returns a status and describes the failure in `error`, which may be NULL. A call that refuses its
 * arguments, such as a NULL handle or a wrong shape, writes to no result. Floating-point traps may
 * be enabled, 128 KB of stack is enough, and every handle stays usable in the child of a fork,
 * unless it is for a GPU, whose drivers do not survive one.
 *
 * firth_open_X makes a handle, and firth_close_X frees it or takes NULL. firth_X_count counts what
 * firth_X_at gives, which is NULL for an index out of range. A list is an array and its count.
 *
 * Start each struct from zeros. Later releases take new fields out of its `reserved` room, in which
 * anything but zeros is refused. A struct that Firth gives by pointer, but not in an array,
 * may grow at its end.
 *
 * Each call says which threads may make it. "Any" means any number at once, on one handle too. */
#ifndef FIRTH_H
#define FIRTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "firth/arrow.h"
#include "firth/data.h"
#include "firth/flow.h"
#include "firth/frame.h"
#include "firth/iterator.h"
#include "firth/module.h"
#include "firth/status.h"
#include "firth/stream.h"
#include "firth/trainer.h"
#include "firth/version.h"

#ifdef __cplusplus
}
#endif

#endif
