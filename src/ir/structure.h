/* Steps apart from their surroundings: telling when two are alike, and moving them to other code.
 */
#ifndef FIRTH_IR_STRUCTURE_H
#define FIRTH_IR_STRUCTURE_H

#include "base/text.h"
#include "ir/walk.h"

/* Two blocks with one text differ only in which variables they name. */
typedef struct firth_structure {
    const char *text;
    firth_variables variables; /* in order of appearance, with those of extents that matter */
} firth_structure;

firth_structure firth_structure_of(firth_code *c, firth_block block);

/* Copies expressions from any code into `code`. `done` may give nodes their replacements. */
typedef struct firth_importer {
    firth_code *code;
    firth_map variables; /* each that is named, to its counterpart */
    firth_map done;
} firth_importer;

firth_importer firth_new_importer(firth_code *c);

/* Gives the variable a new counterpart, which is a temporary unless it is a table. */
firth_variable *firth_import_variable(firth_importer *im, const firth_variable *variable);
firth_node *firth_import_expression(firth_importer *im, firth_node *node);
firth_block firth_import_block(firth_importer *im, firth_block block);

#endif
