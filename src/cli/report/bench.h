/* The figures that `bench` prints. */
#ifndef FIRTH_CLI_REPORT_BENCH_H
#define FIRTH_CLI_REPORT_BENCH_H

#include "cli/request.h"
#include "run/function/invoke.h"

/* Of Firth's callee, and then the baseline or the forward build. One without runs was not timed. */
typedef struct firth_bench {
    firth_callee callees[2];
    firth_timing timings[2];
    firth_timing resident[2]; /* on a GPU, with the arrays already there */
} firth_bench;

/* As text or as JSON, with the table of kernels. */
firth_status firth_print_bench(const firth_request *request, const firth_values *values,
                               const firth_bench *bench, firth_error *error);

#endif
