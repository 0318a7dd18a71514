/* The passes over a program's maps (ir/program.h). Each rewrites the code's body. */
#ifndef FIRTH_MAPS_MAPS_H
#define FIRTH_MAPS_MAPS_H

#include "base/cpu.h"
#include "base/dictionary.h"
#include "base/text.h"
#include "maps/box.h"

typedef struct firth_maps {
    firth_code *code;
    firth_cpu cpu;
    bool exact;
    bool is_small; /* memory counts for more than time */
    bool is_for_gpu;
    bool is_loaded;   /* as a model is and a region of C is not, so it can have a preparation */
    firth_node *trip; /* in firth_rewrite_boxes: the index of the plan's loop, or NULL */
    const void *data; /* the running pass's own */
    firth_block preparation;  /* runs once, at load */
    firth_map prepared;       /* the arrays that it defines */
    firth_dictionary recipes; /* the same arrays, by how they are made */
    firth_map remarks;        /* for each node of the source, a list of what became of it */
    firth_map guests;         /* for each node, a list of the others that its kernels compute */
} firth_maps;

firth_maps firth_start_maps(firth_code *c, const firth_cpu *cpu, bool exact);

void firth_remark(firth_maps *m, firth_location location, const char *format, ...) FIRTH_PRINTF(3);

/* The same for each loop and each external call among the steps. */
void firth_remark_on_loops(firth_maps *m, firth_block steps, const char *text);

/* Notes that what was `guest`'s is now computed in a nest of `host`'s. */
void firth_note_guest(firth_maps *m, firth_location host, firth_location guest);

const char *firth_name_place(const firth_maps *m, firth_location location);

/* Marks the loops of boxes as independent, and drops loops of one trip. */
void firth_recognise_maps(firth_maps *m);

/* Computes a result, or what a loop carries, in place of the array that it is a copy of. */
void firth_adopt_results(firth_maps *m);

/* Removes the maps that nothing reads. */
void firth_prune_maps(firth_maps *m);

/* Moves the maps that depend on weights alone to the preparation. */
void firth_hoist_weights(firth_maps *m);

/* Computes elements where they are read, unless that would repeat work. */
void firth_inline_maps(firth_maps *m);

/* Makes a box of each side of a branch on an index. */
void firth_split_maps(firth_maps *m);

/* The box with two loops in place of each whose index the array's subscripts divide. */
firth_step *firth_split_digits(firth_code *c, firth_step *box, const firth_variable *array);

/* The same for the loops of reductions. */
void firth_split_reductions(firth_maps *m);

/* Takes long sums with few results in slices, which threads can share. */
void firth_slice_sums(firth_maps *m);

/* Chooses the order of each array's axes, and of each map's loops. */
void firth_lay_out_maps(firth_maps *m);

/* Rewrites products over 3 by 3 windows to need fewer multiplications. */
void firth_apply_winograd(firth_maps *m);

/* Makes products of small integers take two terms at a time. */
void firth_pair_terms(firth_maps *m);

/* Computes maps a row at a time inside the loops that read them. */
void firth_sink_maps(firth_maps *m);

/* Is the array a weight, or computed from weights at load? */
bool firth_is_weight(const firth_maps *m, const firth_variable *array);

/* A check on weights, such as that indices are in range, must come before steps that do this. */
bool firth_reads_by_data(firth_code *c, firth_block steps);

/* Does the expression read weights, and nothing else but indices? */
bool firth_reads_only_weights(const firth_maps *m, firth_node *node);

/* Gives the box a new array, with an axis for each loop, whose elements are what `body` leaves in
 * `value`. It is prepared at load if it can be, and otherwise added to `block`. */
firth_variable *firth_define_array(firth_maps *m, const char *name, firth_box box,
                                   firth_node *value, firth_block *block);

/* Calls `rewrite` on each box of the plan, in order. It adds what is to replace the box. */
typedef void firth_box_rewrite(firth_maps *m, firth_step *box, firth_block *block);
firth_block firth_rewrite_boxes(firth_maps *m, firth_block block, firth_box_rewrite *rewrite);

/* For each array, how many steps store into it. */
firth_map firth_count_stores(firth_code *c, firth_block block);

/* The array that the box alone defines, if nothing outside the code sees it; or NULL. */
firth_variable *firth_defined_array(firth_code *c, const firth_map *stores, firth_box box);

#endif
