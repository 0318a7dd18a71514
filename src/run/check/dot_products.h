/* Compares a derivative with the same one in the other mode. */
#ifndef FIRTH_RUN_CHECK_DOT_PRODUCTS_H
#define FIRTH_RUN_CHECK_DOT_PRODUCTS_H

#include "run/check/trial.h"

/* <w, J v> and <J'w, v>, which are not finite if a term is not. */
typedef struct firth_dot_products {
    double forward, reverse;
    double scale; /* of their terms */
} firth_dot_products;

/* `other` takes the derivative for the same inputs, in the other mode. */
firth_status firth_take_dot_products(const firth_trial *trial, firth_module *other,
                                     firth_dot_products *products, firth_error *error);

#endif
