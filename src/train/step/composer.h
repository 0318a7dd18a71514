/* What the files that write a training step share. programs.c has their order.
 *
 * The step's arguments are the number of rows, the columns, the target, the facts of
 * front/onnx/import.h, and then what programs.c and optimisers.c add. */
#ifndef FIRTH_TRAIN_STEP_COMPOSER_H
#define FIRTH_TRAIN_STEP_COMPOSER_H

#include "driver/inlining.h"
#include "train/step/learner.h"

typedef struct firth_composer {
    firth_c_job job;
    const firth_recipe *recipe;
    firth_learner *learner;
    firth_program *program;
    firth_code *code;
    firth_node *rows;
    firth_variables columns; /* each gets its type and shape from what reads it */
    firth_variable *target, *facts;
    firth_block start; /* what is the same for all rows */
    firth_linkage linkage;
    firth_strings input_names; /* of the entry and of a loss in C */
    firth_error *error;
} firth_composer;

/* What a model or a function gives. */
typedef struct firth_prediction {
    firth_variable *array; /* whose first axis is the rows */
    firth_location location;
    int class_axis; /* of the array, if a final Softmax has told it; otherwise 0 */
} firth_prediction;

#define firth_refuse_recipe(k, location, ...)                                                      \
    firth_fail((k)->error, location, FIRTH_BAD_INPUT, __VA_ARGS__)

/* trained.c. It also puts their names in the job's derivative. */
firth_status firth_choose_trained(firth_c_job *job, const firth_recipe *recipe,
                                  firth_learner *learner, firth_error *error);
const char *firth_name_trained(firth_arena *arena, const firth_trained *trained); /* "net.W" */

/* row_model.c and row_function.c */
firth_status firth_predict_by_model(firth_composer *k, firth_prediction *y);
firth_status firth_predict_by_function(firth_composer *k, firth_prediction *y);

/* Gives an array with the loss of each row. */
firth_status firth_call_own_loss(firth_composer *k, firth_prediction y, firth_variable **losses);

/* losses.c: adds the results "loss" and "hits". */
firth_status firth_add_loss(firth_composer *k, firth_prediction y);
const char *firth_final_curve_of(const char *loss); /* the operator that it includes, or NULL */

/* optimisers.c. The settings are an f64 input with these elements. */
enum {
    FIRTH_RATE,
    FIRTH_DECAY,
    FIRTH_CLIP,
    FIRTH_MOMENTUM,
    FIRTH_BETA2,
    FIRTH_EPSILON,
    FIRTH_FIRST_BIAS, /* 1 - momentum ^ step */
    FIRTH_SECOND_BIAS,
    FIRTH_SETTINGS,
};

int firth_count_moments(const firth_recipe *recipe);

/* Adds the settings and each weight's moments as inputs. The lists are in the learner's order. */
void firth_add_updates(firth_composer *k, firth_variables weights, firth_variables gradients,
                       firth_block *block);

/* rows.c: arrays of rows. */

firth_variable *firth_add_input(firth_composer *k, firth_variable *array, bool is_written);
firth_variable *firth_add_vector_input(firth_composer *k, const char *name, firth_type type,
                                       int length);
void firth_add_output(firth_composer *k, firth_variable *array, const char *name);

/* Makes the array [rows, extents...]. False if that is too many axes. */
bool firth_shape_rows(firth_composer *k, firth_variable *array, firth_type type, int rank,
                      firth_node *const *extents);

/* The extents from `first` on, which must be constants. */
bool firth_fixed_shape(const firth_variable *array, int first, firth_shape *shape);

/* Can elements pass in order from one shape to the other, without doubt as to which axis is which?
 */
bool firth_is_same_order(const firth_shape *a, const firth_shape *b);

/* One call of a program: for all rows at once, or inside a loop over them. */
typedef struct firth_row_call {
    firth_composer *composer;
    firth_inliner in;
    int64_t span;
    firth_step *loop; /* or NULL */
    firth_node *row;  /* the first of its trip */
    firth_block body;
} firth_row_call;

enum { FIRTH_ALL_ROWS = 0 };

/* `span` is the rows in a call. Unless it is 1, they are the first axis of the callee's arrays, and
 * the last row fills a call that would be short. */
firth_row_call firth_new_row_call(firth_composer *k, int64_t span, firth_location location);
void firth_enter_callee(firth_row_call *call, const firth_program *callee,
                        firth_node *const *sizes);

/* Fill the callee's input of this number. An array without a rank gets the input's form. */
firth_status firth_feed_rows(firth_row_call *call, int input, firth_variable *rows);
firth_status firth_feed_constant(firth_row_call *call, int input, const firth_array *given);

/* Adds the call to the code, and gives what one of the callee's arrays holds for each row. */
firth_status firth_finish_row_call(firth_row_call *call, firth_variable *result, int rank,
                                   firth_variable **rows);

const firth_array *firth_find_constant(const firth_recipe *recipe, const char *name);
int firth_find_column(const firth_recipe *recipe, const char *name); /* or -1 */

/* That each column has one of the input names so far, and each constant unless a loss in C may
 * yet bring more. */
firth_status firth_check_given_names(firth_composer *k, bool has_all_names, firth_location where);

#endif
