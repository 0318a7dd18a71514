/* The curves of a training run, as a picture. */
#ifndef FIRTH_CLI_TRAIN_CURVES_H
#define FIRTH_CLI_TRAIN_CURVES_H

#include "base/text.h"

#define FIRTH_CURVES_MARK "<!-- Firth's curves of training -->"

typedef struct firth_curve_point {
    double epoch; /* how many have been done, with a fraction */
    double value; /* one that is not finite is left out */
} firth_curve_point;

typedef FIRTH_LIST(firth_curve_point) firth_curve; /* in order, of any length */

/* Any curve may be empty. An accuracy is between 0 and 1. */
typedef struct firth_curves {
    const char *title, *loss_name; /* any text, or NULL */
    firth_curve step_loss;         /* drawn faintly, behind the epochs' */
    firth_curve loss, validation_loss;
    firth_curve accuracy, validation_accuracy;
} firth_curves;

/* Appends an SVG document. */
void firth_draw_curves(firth_text *svg, const firth_curves *curves);

#endif
