#include "cli/call/columns.h"

#include "cli/report/report.h"
#include "sources/legend.h"

#include <string.h>

/* The first of the given names that training had in another place, or NULL. */
static const char *find_moved(firth_strings given, firth_strings trained) {
    for (int i = 0; i < given.count; i++)
        if (firth_has_string(trained, given.items[i]) &&
            (i >= trained.count || strcmp(given.items[i], trained.items[i]) != 0))
            return given.items[i];
    return NULL;
}

/* Columns may have been renamed, so only one that has moved is suspect. */
static void compare(firth_arena *arena, const firth_value *value,
                    const firth_model_words *trained) {
    firth_location where = firth_in_file(value->rows->path);
    const char *moved = find_moved(value->rows->fields, trained->fields);
    firth_error warning;
    if (moved)
        firth_describe(&warning, where,
                       "'%s' is another column than in training; '%s' was trained on %s",
                       firth_printable(arena, moved), value->port->name,
                       firth_printable(arena, firth_join(arena, trained->fields)));
    else if (!trained->legend.count && firth_has_words(value->rows->legend))
        firth_describe(
            &warning, where,
            "the model keeps no words for '%s', so this file's own are numbered in sorted "
            "order; give the numbers that it was trained on",
            value->port->name);
    else
        return;
    firth_print_softly(stderr, "warning", &warning);
}

firth_status firth_warn_of_columns(const firth_metadata *model, const firth_values *values,
                                   firth_error *error) {
    FIRTH_EACH (value, *values) {
        if (!value->rows || !value->rows->legend.count) continue;
        firth_model_words trained;
        FIRTH_TRY(firth_find_model_words(values->arena, model, value->port->name, &trained, error));
        compare(values->arena, value, &trained);
    }
    return FIRTH_OK;
}

firth_status firth_print_classes(firth_arena *arena, const firth_metadata *model,
                                 const char *result, firth_error *error) {
    enum { MOST_SHOWN = 32 };
    firth_model_words trained;
    FIRTH_TRY(firth_find_model_words(arena, model, result, &trained, error));
    firth_strings classes = trained.classes;
    if (!classes.count) return FIRTH_OK;
    printf("classes of %s:", result);
    for (int i = 0; i < classes.count && i < MOST_SHOWN; i++)
        printf("%s %d '%s'", i ? "," : "", i, firth_printable(arena, classes.items[i]));
    puts(classes.count > MOST_SHOWN ? ", ..." : "");
    return FIRTH_OK;
}
