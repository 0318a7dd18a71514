/* The changes that file.c makes to a graph. */
#ifndef FIRTH_TRAIN_MODEL_EDITS_H
#define FIRTH_TRAIN_MODEL_EDITS_H

#include "train/model/file.h"
#include "train/model/parts.h"

/* inference.c: takes BatchNormalization and Dropout out of training mode. */
void firth_leave_training_mode(firth_editor *editor);

/* constants.c: the names of the initializers that an exporter computed from no parameter. */
firth_dictionary firth_find_folded_constants(firth_editor *editor);

/* merged.c: gives each weight that an exporter merged with another its own initializer. */
void firth_separate_weights(firth_editor *editor);

/* columns.c: adds the nodes and the properties that describe a column. */
firth_status firth_store_column(firth_editor *editor, const firth_stored_column *column,
                                firth_error *error);

#endif
