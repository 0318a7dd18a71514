#include "front/onnx/nodes/elementwise.h"

firth_status firth_map_elements(firth_operation *op, firth_dtype dtype, firth_formula *formula) {
    firth_writer *w = op->w;
    firth_extents shape = {0};
    for (int i = 0; i < op->input_count; i++)
        if (op->inputs[i])
            FIRTH_TRY(firth_broadcast(w, &shape, op->inputs[i]->rank, op->inputs[i]->extents));
    firth_map_writer y = firth_begin_map(w, dtype, shape.rank, shape.of);
    firth_node **x = FIRTH_NEW_ARRAY(w->arena, firth_node *, op->input_count + 2);
    for (int i = 0; i < op->input_count; i++)
        if (op->inputs[i]) x[i] = firth_at_stretched(w, op->inputs[i], shape.rank, y.at);
    op->outputs[0] = firth_end_map(w, &y, formula(op, x));
    return FIRTH_OK;
}
