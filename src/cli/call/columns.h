/* A trained model remembers the names of its table's columns, and the words of its classes. */
#ifndef FIRTH_CLI_CALL_COLUMNS_H
#define FIRTH_CLI_CALL_COLUMNS_H

#include "driver/model_words.h"
#include "run/inputs/signature.h"

/* On standard error: inputs whose columns have moved since training, or whose words the model has
 * no numbers for. Either gives wrong results that look right. */
firth_status firth_warn_of_columns(const firth_metadata *model, const firth_values *values,
                                   firth_error *error);

/* A line that says which class each of the result's scores is for, if the model knows. */
firth_status firth_print_classes(firth_arena *arena, const firth_metadata *model,
                                 const char *result, firth_error *error);

#endif
