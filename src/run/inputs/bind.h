/* Gives every port a value: from the user, from the shapes of arrays, or made up. */
#ifndef FIRTH_RUN_INPUTS_BIND_H
#define FIRTH_RUN_INPUTS_BIND_H

#include "run/inputs/files.h"
#include "run/inputs/invent.h"

typedef struct firth_binding {
    const char *name;
    const char *text;         /* a number, or a file's path */
    const firth_array *array; /* or NULL; with it, `text` only says where it is from */
} firth_binding;

typedef struct firth_inputs {
    FIRTH_LIST(firth_binding) bindings;
    firth_strings folders;      /* or bundles; a port without a binding is sought in each in turn */
    const firth_effort *effort; /* NULL: an input that is missing is an error, and not made up */
    bool leaves_zeros_unmade;   /* an array of FIRTH_ZEROS gets a shape, but no elements */
    bool keeps_places; /* the caller goes by each value's placement (run/inputs/layout.h) */
} firth_inputs;

firth_status firth_bind(firth_arena *arena, const firth_signature *signature,
                        const firth_inputs *inputs, firth_values *values, firth_error *error);

/* Every value starts as one element, which is a scalar's own and an array's filling. */
firth_values firth_unbound_values(firth_arena *arena, const firth_signature *signature);

/* Binds a number, or else the array that the text names (run/inputs/files.h). */
firth_status firth_bind_text(firth_arena *arena, firth_value *value, const char *text,
                             firth_error *error);

firth_status firth_bind_found(firth_arena *arena, firth_value *value,
                              const firth_found_array *found, firth_error *error);
bool firth_is_number(const char *text);

/* That an array of this shape could be made for the port. */
firth_status firth_check_room(firth_arena *arena, const firth_port *port, const firth_shape *shape,
                              firth_error *error);

/* The error lists the names that there are. */
firth_status firth_find_port(firth_arena *arena, const firth_signature *signature, const char *name,
                             int *index, firth_error *error);

#endif
