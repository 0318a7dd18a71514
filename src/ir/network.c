#include "ir/network.h"

int64_t firth_form_length(const firth_form *form) {
    int64_t width = 1;
    for (int axis = 0; axis < form->rank; axis++)
        width *= form->extents[axis];
    return width;
}
