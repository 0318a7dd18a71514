/* Describing a Fortran module. */
#include "emit/fortran.h"

#include <inttypes.h>

const char *firth_fortran_type(firth_type type) {
    static const char *const types[FIRTH_TYPE_COUNT] = {
        [FIRTH_BOOL] = "logical(c_bool)",   [FIRTH_I8] = "integer(c_int8_t)",
        [FIRTH_I16] = "integer(c_int16_t)", [FIRTH_I32] = "integer(c_int)",
        [FIRTH_I64] = "integer(c_int64_t)", [FIRTH_F32] = "real(c_float)",
        [FIRTH_F64] = "real(c_double)",     [FIRTH_LONG_DOUBLE] = "real(c_long_double)",
    };
    return types[firth_is_unsigned(type) ? firth_signed_type(firth_type_size(type)) : type];
}

const char *firth_fortran_number(firth_arena *arena, int64_t number) {
    bool is_wide = number > INT32_MAX || number < -INT32_MAX;
    return firth_format(arena, "%" PRId64 "%s", number, is_wide ? "_c_int64_t" : "");
}

firth_fortran_entity firth_fortran_value(const char *name, firth_type type) {
    return (firth_fortran_entity){name, .type = firth_fortran_type(type)};
}

firth_fortran_entity firth_fortran_address(const char *name) {
    return (firth_fortran_entity){name, .type = "type(c_ptr)"};
}

firth_fortran_entity firth_fortran_array(firth_arena *arena, const char *name, firth_type type,
                                         firth_passing passing) {
    firth_fortran_entity array = {name, firth_fortran_type(type), .passing = passing};
    FIRTH_PUSH(arena, array.extents, "*");
    return array;
}

firth_fortran_procedure *firth_add_procedure(firth_fortran_module *module, const char *stem,
                                             const char *ending, firth_type result) {
    const char *name = firth_format(module->arena, "%s%s", stem, ending);
    firth_fortran_procedure *procedure = FIRTH_NEW(module->arena, firth_fortran_procedure);
    *procedure = (firth_fortran_procedure){name, .result = firth_fortran_value("outcome", result)};
    FIRTH_PUSH(module->arena, module->procedures, procedure);
    return procedure;
}

void firth_add_dummy(const firth_fortran_module *module, firth_fortran_procedure *procedure,
                     firth_fortran_entity dummy) {
    FIRTH_PUSH(module->arena, procedure->dummies, dummy);
}
