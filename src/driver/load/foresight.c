#include "driver/load/foresight.h"

#include "driver/shapes.h"

const char *firth_print_foresight(const firth_program *program) {
    firth_text out = {.arena = program->code->arena};
    firth_print(&out,
                "__attribute__((visibility(\"default\")))\n"
                "void firth_foresee_model(const long long *sizes, long long (*extents)[%d]) {\n"
                "    const firth_fp_mode firth_callers_mode = firth_hold_traps();\n",
                FIRTH_MAX_RANK);
    firth_shape_printer s = firth_begin_shapes(&out, program);
    bool has_open_axis = false;
    for (int i = 0; i < program->results.count; i++)
        for (int axis = 0; axis < program->results.items[i].rank; axis++) {
            const firth_axis *a = &program->results.items[i].axes[axis];
            const char *extent =
                firth_express_shape(&s, program->code->outputs.items[i]->extents[axis]);
            firth_line(&s.printer, "extents[%d][%d] = %s;", i, axis, extent ? extent : "-1");
            has_open_axis |= a->extent < 0 && a->size < 0;
        }
    firth_print(&out, "    firth_set_fp_mode(firth_callers_mode);\n}\n");
    return has_open_axis ? firth_string(&out) : "";
}
