/* Where the tokens of one of a network's results go as they come: to a .npy or .csv file, to a file
 * or a pipe of raw tokens, or into a summary. A file appears only when it is published. */
#ifndef FIRTH_RUN_PIPES_OUTLET_H
#define FIRTH_RUN_PIPES_OUTLET_H

#include "arrays/summary.h"
#include "base/draft.h"
#include "ir/network.h"

/* All zeros but for the label is a result that is not wanted. */
typedef struct firth_outlet {
    const firth_label *label;
    const char *path; /* NULL unless it is written */
    bool is_summarised;
    FILE *stream;
    firth_draft draft;
    size_t header_size;     /* 0 unless it is a .npy file */
    firth_arena *csv_arena; /* NULL unless it is text */
    char separator;
    int64_t count;
    firth_summary summary;
} firth_outlet;

/* The tokens are raw unless the name ends in .npy, .csv, .tsv or .txt. */
firth_status firth_open_outlet(firth_arena *arena, firth_outlet *outlet, const char *path,
                               firth_error *error);

firth_status firth_put_tokens(firth_outlet *outlet, void *tokens, int64_t count,
                              firth_error *error);

/* None appears before all are ready. */
firth_status firth_publish_outlets(firth_arena *arena, const firth_outlet *outlets, int count,
                                   firth_error *error);

#endif
