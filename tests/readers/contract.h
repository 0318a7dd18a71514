/* What every reader owes to any input: it is accepted, or refused with one line that names the
 * file, and perhaps indented code below it. Nothing is printed, and little time and memory is used.
 * A breach ends the process. */
#ifndef READERS_CONTRACT_H
#define READERS_CONTRACT_H

#include "base/file.h"

/* libFuzzer's entry, which replay.c calls too. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Each target defines this. Its result is checked as by is_accepted. */
firth_status try_input(firth_arena *arena, firth_bytes input, firth_error *error);

void require(bool holds, const char *what);

/* Requires that a failure is a proper refusal. */
bool is_accepted(firth_status status, const firth_error *error);

/* The path of a file in a scratch folder, and the same once the bytes have been written there. */
const char *scratch_path(firth_arena *arena, const char *name);
const char *saved_as(firth_arena *arena, const char *name, firth_bytes bytes);

/* A flag that is raised after a moment of this process's time, to stop what may rightly run on. */
const int *raised_soon(void);

#endif
