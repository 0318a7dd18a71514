#include "ir/program.h"

#include "ir/expression.h"

void firth_add_fault(firth_program *p, firth_block *block, firth_node *test, firth_fault fault) {
    firth_code *c = p->code;
    if (firth_is_constant(test, true)) return;
    firth_block give_up = {0};
    firth_add_return(c, &give_up, FIRTH_FIRST_FAULT + p->faults.count)->location = fault.location;
    FIRTH_PUSH(c->arena, p->faults, fault);
    firth_add_if(c, block, firth_not(c, test), give_up, (firth_block){0});
}
