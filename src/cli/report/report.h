/* How the commands print calls, results, notes and errors. */
#ifndef FIRTH_CLI_REPORT_REPORT_H
#define FIRTH_CLI_REPORT_REPORT_H

#include "arrays/summary.h"
#include "cli/request.h"
#include "run/check/results.h"
#include "run/function/invoke.h"

#include <stdio.h>

bool firth_is_scalar_input(const firth_value *value);

/* The scalars' values, and which inputs were inferred or made up. */
void firth_print_call(const firth_values *values);

/* On standard error: arrays that start as zeros although they might be read. */
void firth_warn_of_guesses(const firth_values *values);

/* On standard error: arrays that were never given, and whose initialiser is a mere {0}. */
void firth_warn_of_tables(const firth_network *network, const firth_values *values);

void firth_print_error(const firth_error *error); /* on standard error */

/* With `kind` in place of the word "error". */
void firth_print_softly(FILE *out, const char *kind, const firth_error *error);

/* Makes FIRTH_LEFT_OVER a warning, unless it is to be an error. Any other status passes through. */
firth_status firth_warn_of_tokens(firth_status status, bool is_strict, const firth_error *error);

/* Parts of a line: `y: float32 (3, 4)`, and `, min 0, mean 1, max 2`. */
void firth_print_heading(FILE *out, firth_arena *arena, const char *name, const firth_array *array);
void firth_print_statistics(FILE *out, const firth_summary *summary);

/* The array gives only its type and shape. */
void firth_print_summary(FILE *out, firth_arena *arena, const char *name, const firth_array *array,
                         const firth_summary *summary);

void firth_print_loops(firth_text *out, const firth_output *output); /* a line for each */

/* As errors begin: `net.onnx: node "a" (Relu)` or `heat.c:3:5`. */
const char *firth_format_place(firth_arena *arena, firth_location at);

/* For `explain`. One without a place is put in `file`. */
void firth_print_notes(firth_arena *arena, firth_notes notes, const char *file);

void firth_print_results(firth_arena *arena, const firth_results *results);
void firth_print_comparisons(firth_arena *arena, const firth_results *results);

const char *firth_format_time(firth_arena *arena, double seconds);

/* Fails if anything that was printed could not be written. */
firth_status firth_flush_output(firth_error *error);

#endif
