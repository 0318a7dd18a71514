#include "run/network/tokens.h"

#include "base/file.h"
#include "run/data.h"

#include <inttypes.h>
#include <string.h>

int64_t firth_token_size(const firth_form *token) {
    return firth_form_length(token) * firth_type_size(token->type);
}

firth_array firth_array_of_tokens(const firth_form *token, int64_t count, void *elements) {
    firth_array array = {token->type, {token->rank + 1, {count}}, .elements = elements};
    memcpy(array.shape.extents + 1, token->extents, (size_t)token->rank * sizeof *token->extents);
    return array;
}

bool firth_holds_tokens(const firth_form *token, const firth_array *array) {
    bool is_signless = firth_is_signed(token->type) &&
                       array->type == firth_unsigned_type(firth_type_size(token->type));
    return !array->half && (array->type == token->type || is_signless);
}

int64_t firth_tokens_in(const firth_form *token, const firth_shape *shape) {
    firth_shape leading = *shape;
    leading.rank -= token->rank;
    if (leading.rank < 0) return -1;
    for (int axis = 0; axis < token->rank; axis++)
        if (shape->extents[leading.rank + axis] != token->extents[axis]) return -1;
    return firth_count_elements(&leading);
}

#define REFUSE(error, label, file, ...)                                                            \
    firth_fail(error, (file) ? firth_in_file(file) : (label)->location, FIRTH_BAD_INPUT,           \
               __VA_ARGS__)

static firth_shape_text show_array(const firth_array *array) {
    enum { MOST_SHOWN = 32 };
    const firth_shape *shape = &array->shape;
    return firth_show_shape(shape->rank < MOST_SHOWN ? shape->rank : MOST_SHOWN, shape->extents,
                            NULL);
}

static firth_shape_text show_form(const firth_form *form) {
    return firth_show_shape(form->rank, form->extents, NULL);
}

firth_status firth_count_tokens(const firth_label *stream, const firth_array *array,
                                const char *file, int64_t *count, firth_error *error) {
    const firth_form *token = &stream->form;
    if (!firth_holds_tokens(token, array))
        return REFUSE(error, stream, file, "the input %s takes %s tokens, which are %s, and not %s",
                      stream->name, stream->type, firth_dtype_name(token->type),
                      firth_array_type_name(array));
    *count = firth_tokens_in(token, &array->shape);
    if (*count >= 0) return FIRTH_OK;
    return REFUSE(error, stream, file,
                  "the input %s takes %s tokens, so its last axes must be %s, but the shape is %s",
                  stream->name, stream->type, show_form(token).text, show_array(array).text);
}

/* Each axis of the table is whole axes of the array, so [6][4] takes (2, 3, 4) but not (4, 6). */
static bool fits_table(const firth_form *form, const firth_shape *shape) {
    firth_shape rest = *shape;
    for (int axis = form->rank - 1; axis > 0; axis--) {
        int64_t merged = 1;
        while (merged < form->extents[axis] && rest.rank)
            if (__builtin_mul_overflow(merged, rest.extents[--rest.rank], &merged)) return false;
        if (merged != form->extents[axis]) return false;
    }
    int64_t first = form->rank ? form->extents[0] : 1;
    return first < 0 || firth_count_elements(&rest) == first;
}

firth_status firth_check_table(const firth_lookup *table, const firth_array *array,
                               const char *file, firth_error *error) {
    const firth_label *label = &table->label;
    if (array->half || array->type != label->form.type)
        return REFUSE(error, label, file, "the table %s is %s, and not %s", label->name,
                      firth_dtype_name(label->form.type), firth_array_type_name(array));
    if (!fits_table(&label->form, &array->shape))
        return REFUSE(error, label, file, "the table %s has the shape %s, and not %s", label->name,
                      show_form(&label->form).text, show_array(array).text);
    int64_t length = firth_array_length(array);
    if (length >= table->least_length) return FIRTH_OK;
    return REFUSE(error, label, file,
                  "the table %s needs at least %" PRId64 " elements, and is given %" PRId64,
                  label->name, table->least_length, length);
}

firth_status firth_fail_without_table(const firth_lookup *table, firth_error *error) {
    return firth_fail(error, table->label.location, FIRTH_BAD_INPUT,
                      "the table '%s' was never given, and has no initial value",
                      table->label.name);
}
