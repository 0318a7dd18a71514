/* The code that a request's sources become, and what declares it. */
#ifndef FIRTH_CLI_COMPILE_PRODUCT_H
#define FIRTH_CLI_COMPILE_PRODUCT_H

#include "cli/request.h"
#include "driver/built/standalone.h"

/* Models and networks come first, where the macros of the C sources cannot reach them. */
typedef struct firth_product {
    firth_byte_parts code;
    firth_text sources;      /* the user's C and what must follow it, until that joins the code */
    firth_text declarations; /* of those */
    firth_text derivatives;  /* the declarations that follow those of the C sources */
    bool has_c;
    firth_built_file *file;
} firth_product;

firth_status firth_make_product(const firth_request *request, firth_weights_place place,
                                firth_product *product, firth_error *error);

void firth_print_product(firth_text *out, const firth_product *product);

bool firth_wants_model(const firth_c_job *job, const firth_model_file *model);

/* The options for the C sources. False if the entries are all models. */
bool firth_wants_c(const firth_c_job *job, firth_options *options);

#endif
