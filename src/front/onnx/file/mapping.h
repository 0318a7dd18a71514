/* Files of weights are mapped, so that they take memory only while they are being read. */
#ifndef FIRTH_FRONT_ONNX_FILE_MAPPING_H
#define FIRTH_FRONT_ONNX_FILE_MAPPING_H

#include "base/file.h"

typedef struct firth_mapping {
    firth_bytes bytes;
    bool is_mapped; /* a small file, or a pipe, is read instead */
} firth_mapping;

firth_status firth_map_file(firth_arena *arena, const char *path, firth_mapping *file,
                            firth_error *error);

/* Gives back the memory behind part of a mapped file, which stays readable. */
void firth_drop_pages(firth_bytes part);

/* The bytes themselves if they are aligned, or else a copy. */
const void *firth_aligned(firth_arena *arena, firth_mapping part, size_t alignment);

#endif
