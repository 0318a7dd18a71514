/* A trained model remembers the names of its table's columns, and the words of its classes. */
#ifndef FIRTH_CLI_CALL_COLUMNS_H
#define FIRTH_CLI_CALL_COLUMNS_H

#include "driver/model.h"
#include "run/inputs/signature.h"

/* On standard error: inputs whose columns have moved since training, or whose words have other
 * numbers. Either gives wrong results that look right. */
firth_status firth_warn_of_columns(const firth_model_file *model, const firth_values *values,
                                   firth_error *error);

#endif
