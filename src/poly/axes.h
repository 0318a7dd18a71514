/* Splitting flat indices into axes: a[(i + 1) * n + j] is a[i + 1][j], if 0 <= j < n. */
#ifndef FIRTH_POLY_AXES_H
#define FIRTH_POLY_AXES_H

#include "ir/code.h"

typedef struct firth_subscripts {
    firth_node *at[FIRTH_MAX_RANK];
} firth_subscripts;

typedef struct firth_axes {
    int rank;
    firth_node *extents[FIRTH_MAX_RANK]; /* from the second axis on */
    firth_subscripts *subscripts;        /* for each element, less an offset that all share */
    int first_declared; /* from this axis on, C itself keeps each subscript within its extent */
} firth_axes;

/* The elements are of one array. Strides are what multiplies the variables that are `changed`. */
firth_axes firth_find_axes(firth_code *c, firth_nodes elements, firth_variables changed);

typedef struct firth_splitter {
    firth_code *code;
    firth_variables changed;
    int count;
    firth_node **offsets; /* what is still to be split, for each element */
} firth_splitter;

firth_splitter firth_start_splitting(firth_code *c, firth_nodes elements, firth_variables changed);
bool firth_moves(const firth_splitter *s, firth_node *node);

/* An offset such as `base` in a[base + i * n + j] belongs to no axis. */
void firth_drop_shared_offset(firth_splitter *s);

#endif
