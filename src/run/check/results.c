#include "run/check/results.h"

#include "arrays/csv.h"
#include "arrays/npy.h"
#include "base/draft.h"
#include "run/inputs/bind.h"
#include "run/inputs/files.h"
#include "run/network/module.h"
#include "run/network/tokens.h"
#include "run/pipes/inlet.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_same_data(const firth_array *a, const firth_array *b) {
    return memcmp(a->elements, b->elements, firth_array_size(a)) == 0;
}

static bool is_result(const firth_values *values, int i, const firth_array *after) {
    const firth_value *value = &values->items[i];
    /* Without a graph, that a global could be written does not say that it is. */
    if (!values->signature->graph && value->port->initial)
        return !is_same_data(&after[i], &value->array);
    return value->port->reach.is_written;
}

firth_status firth_select_results(const firth_values *values, const firth_array *after,
                                  const firth_array *reference, firth_strings only,
                                  firth_results *results, firth_error *error) {
    bool *is_chosen = FIRTH_NEW_ARRAY(values->arena, bool, values->count);
    FIRTH_EACH (name, only) {
        int i;
        FIRTH_TRY(firth_find_port(values->arena, values->signature, *name, &i, error));
        is_chosen[i] = true;
    }
    *results = (firth_results){0};
    for (int i = 0; i < values->count; i++) {
        if (!only.count)
            is_chosen[i] = is_result(values, i, after) ||
                           (reference && !is_same_data(&after[i], &reference[i]));
        firth_result_array result = {.port = i,
                                     .name = values->items[i].port->name,
                                     .array = &after[i],
                                     .expected = reference ? &reference[i] : NULL};
        if (is_chosen[i]) FIRTH_PUSH(values->arena, *results, result);
    }
    return FIRTH_OK;
}

firth_status firth_select_module_results(const firth_values *values, const firth_module *module,
                                         int first, firth_strings only, firth_results *results,
                                         firth_error *error) {
    firth_strings names = {0};
    *results = (firth_results){0};
    FIRTH_EACH (info, module->results) {
        firth_result_array result = {.port = first + names.count, .name = info->name};
        if (module->network)
            result.token = &module->network->source->results.items[names.count].form;
        bool is_wanted = !only.count || firth_has_string(only, info->name);
        if (is_wanted && !firth_has_string(names, info->name))
            FIRTH_PUSH(values->arena, *results, result);
        FIRTH_PUSH(values->arena, names, info->name);
    }
    return firth_check_wanted(values->arena, values->signature->name, module->location, names, only,
                              error);
}

static bool is_npy_name(const char *path) {
    return strcmp(firth_extension(path), ".npy") == 0;
}

bool firth_is_for_one_result(firth_arena *arena, const char *path) {
    if (strcmp(path, "-") == 0) return true;
    if (firth_is_folder(path)) return false;
    return firth_separator_for(path) || is_npy_name(path) || firth_is_raw_name(path) ||
           firth_descriptor_at(arena, path) >= 0 || firth_is_special_file(path);
}

/* A name that tells no format is a stream's, which gets CSV. */
static firth_status draft_text(firth_arena *arena, const char *path, const firth_array *array,
                               firth_draft *draft, firth_error *error) {
    char separator = firth_separator_for(path);
    if (!separator) separator = ',';
    FILE *stream = stdout;
    *draft = (firth_draft){.path = "standard output"};
    if (strcmp(path, "-") != 0 && firth_descriptor_at(arena, path) != fileno(stdout))
        FIRTH_TRY(firth_open_draft(arena, path, draft, &stream, error));
    if (firth_print_csv(arena, stream, separator, array)) return FIRTH_OK;
    return firth_fail_errno(error, draft->path, "write");
}

static firth_status save_only_result(firth_arena *arena, const firth_results *results,
                                     const char *path, firth_error *error) {
    firth_strings names = {0};
    FIRTH_EACH (result, *results)
        FIRTH_PUSH(arena, names, result->name);
    if (names.count != 1)
        return firth_fail(
            error, firth_in_file(path), FIRTH_BAD_INPUT,
            "it takes one result, and there are %s; choose with --only NAME, or give a folder",
            names.count ? firth_join(arena, names) : "none");
    firth_draft draft;
    const firth_array *array = results->items->array;
    firth_bytes raw = {array->elements, firth_array_size(array)};
    FIRTH_TRY(is_npy_name(path)         ? firth_draft_npy(arena, path, array, &draft, error)
              : firth_is_raw_name(path) ? firth_draft_file(arena, path, 1, &raw, &draft, error)
                                        : draft_text(arena, path, array, &draft, error));
    return firth_publish(&draft, error);
}

firth_status firth_save_results(firth_arena *arena, const firth_results *results,
                                const char *output, firth_error *error) {
    if (firth_is_for_one_result(arena, output))
        return save_only_result(arena, results, output, error);
    FIRTH_TRY(firth_make_folder(arena, output, error));
    firth_draft *drafts = FIRTH_NEW_ARRAY(arena, firth_draft, results->count);
    for (int i = 0; i < results->count; i++) {
        const char *path = firth_npy_path(arena, output, results->items[i].name);
        FIRTH_TRY(firth_draft_npy(arena, path, results->items[i].array, &drafts[i], error));
    }
    return firth_publish_all(arena, results->count, drafts, error);
}

static bool fits_result(const firth_values *values, const firth_result_array *result,
                        const firth_shape *expected) {
    const firth_shape *shape = &result->array->shape;
    if (result->token) return firth_tokens_in(result->token, expected) == shape->extents[0];
    bool is_flat =
        values->items[result->port].port->rank <= 1 && (shape->rank <= 1 || expected->rank <= 1);
    return is_flat ? firth_count_elements(expected) == firth_count_elements(shape)
                   : firth_is_same_shape(expected, shape);
}

static firth_status expect(const firth_values *values, firth_result_array *result,
                           const firth_found_array *found, firth_error *error) {
    firth_arena *arena = values->arena;
    firth_array *expected = firth_duplicate(arena, &found->array, 1, sizeof found->array);
    if (result->token && firth_holds_tokens(result->token, expected))
        expected->type = result->token->type;
    result->expected = expected;
    const firth_shape *shape = &result->array->shape;
    if (fits_result(values, result, &expected->shape)) return FIRTH_OK;
    return firth_fail(error, firth_in_file(found->source), FIRTH_BAD_INPUT,
                      "it has the shape %s, but the result %s has the shape %s",
                      firth_format_shape(arena, &expected->shape), result->name,
                      firth_format_shape(arena, shape));
}

firth_status firth_load_expected(const firth_values *values, firth_results *results,
                                 const char *folder, firth_error *error) {
    firth_collection collection;
    FIRTH_TRY(firth_open_collection(values->arena, folder, &collection, error));
    firth_text missing = {.arena = values->arena};
    bool has_any = false;
    FIRTH_EACH (result, *results) {
        firth_found_array found;
        FIRTH_TRY(firth_look_in(&collection, result->name, &found, error));
        if (found.source) FIRTH_TRY(expect(values, result, &found, error));
        has_any |= result->expected != NULL;
        const char *path = firth_npy_path(values->arena, folder, result->name);
        firth_print(&missing, "%s%s", missing.length ? ", " : ": ",
                    collection.is_folder ? firth_base_name(path) : result->name);
    }
    if (has_any) return FIRTH_OK;
    return firth_fail(error, firth_in_file(folder), FIRTH_BAD_INPUT,
                      "none of the expected results is here%s", firth_string(&missing));
}

/* A sum in source order drifts from a regrouped one as it grows, so the tolerance grows with the
 * number of input elements for each element of the result. */
static double default_relative(const firth_values *values, firth_type precision, int64_t length) {
    double terms = 1;
    FIRTH_EACH (value, *values)
        terms = fmax(terms, (double)firth_array_length(&value->array) / fmax(1, (double)length));
    double base = precision == FIRTH_F32 ? 1e-4 : precision == FIRTH_F64 ? 1e-10 : 1e-13;
    return base * fmax(1, sqrt(terms / 1e4));
}

/* A few roundings to 11 or to 8 bits. */
static double half_relative(firth_dtype half) {
    return half == FIRTH_FLOAT16 ? 4e-3 : 3e-2;
}

static firth_tolerance choose_tolerance(const firth_values *values,
                                        const firth_result_array *result, firth_strictness given,
                                        firth_type precision) {
    firth_dtype half = result->array->half;
    firth_type type = half ? FIRTH_F32 : result->array->type;
    firth_type other = result->expected->half ? FIRTH_F32 : result->expected->type;
    if (given.relative < 0 && given.absolute < 0 && (given.is_exact || !firth_is_floating(type)))
        return (firth_tolerance){.is_exact = true};
    if (firth_is_floating(type) && type < precision) precision = type;
    if (firth_is_floating(other) && other < precision) precision = other;

    firth_tolerance tolerance = {.relative = given.relative, .absolute = given.absolute};
    if (given.relative < 0)
        tolerance.relative =
            fmax(given.least_relative,
                 half ? half_relative(half)
                      : default_relative(values, precision, firth_array_length(result->array)));
    const firth_value *before = &values->items[result->port];
    if (given.absolute < 0)
        tolerance.absolute =
            tolerance.relative * firth_scale_of_changes(result->expected, before->port->is_returned
                                                                              ? NULL
                                                                              : &before->array);
    return tolerance;
}

static firth_status fail_result(const firth_values *values, const firth_result_array *result,
                                const char *oracle, firth_error *error) {
    firth_arena *arena = values->arena;
    int64_t worst = result->comparison.worst;
    return firth_fail(error, values->items[result->port].port->location, FIRTH_BAD_INPUT,
                      "%s differs from %s in %" PRId64 " of %" PRId64
                      " elements; the worst is %s%s = %s, which should be %s",
                      result->name, oracle, result->comparison.wrong,
                      firth_array_length(result->array), result->name,
                      firth_format_index(arena, &result->array->shape, worst),
                      firth_format_element(arena, result->array, worst),
                      firth_format_element(arena, result->expected, worst));
}

firth_status firth_judge(const firth_values *values, firth_results *results,
                         firth_strictness strictness, const char *oracle, firth_error *error) {
    firth_type precision = firth_find_traits(values->arena, values->signature).precision;
    firth_status status = FIRTH_OK;
    FIRTH_EACH (result, *results) {
        if (!result->expected) continue;
        firth_tolerance tolerance = choose_tolerance(values, result, strictness, precision);
        result->comparison = firth_compare(result->array, result->expected, tolerance);
        if (result->comparison.wrong && status == FIRTH_OK)
            status = fail_result(values, result, oracle, error);
    }
    return status;
}
