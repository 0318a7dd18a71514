#include "driver/struct_names.h"

#include "front/c/syntax.h"

#include <string.h>

static const c_type *innermost(const c_type *type) {
    while (type->kind == C_POINTER || type->kind == C_ARRAY)
        type = type->target;
    return type;
}

static const c_record *record_in(const c_type *type) {
    return innermost(type)->kind == C_STRUCT ? innermost(type)->record : NULL;
}

static const c_variable *find_variable(c_variables variables, const char *name) {
    FIRTH_EACH (variable, variables)
        if (strcmp((*variable)->name, name) == 0) return *variable;
    return NULL;
}

/* The entry may not be chosen yet, so all that the name could mean must agree. */
static const c_record *find_root(const firth_c_job *job, const char *name) {
    firth_strings entries = job->options.entries;
    const c_variable *global = find_variable(job->unit->variables, name);
    const c_variable *found = entries.count ? NULL : global;
    FIRTH_EACH (function, job->unit->definitions) {
        const c_variable *own = find_variable((*function)->parameters, name);
        if (!own || (entries.count && !firth_has_string(entries, (*function)->name))) continue;
        if (found && record_in(found->type) != record_in(own->type)) return NULL;
        found = own;
    }
    if (!found) found = global;
    return found ? record_in(found->type) : NULL;
}

static const c_record *find_record(const firth_c_job *job, const char *path) {
    const char *dot = strrchr(path, '.');
    if (!dot) return find_root(job, path);
    const c_record *outer =
        find_record(job, firth_format(job->arena, "%.*s", (int)(dot - path), path));
    if (!outer) return NULL;
    FIRTH_EACH (field, outer->fields)
        if (strcmp(field->name, dot + 1) == 0) return record_in(field->type);
    return NULL;
}

/* A pointer to a struct is not followed, since it may lead back. */
static void add_fields(firth_arena *arena, const char *path, const c_record *record,
                       firth_strings *names) {
    FIRTH_EACH (field, record->fields) {
        const char *name = firth_format(arena, "%s.%s", path, field->name);
        const c_type *element = innermost(field->type);
        if (field->type->kind == C_STRUCT)
            add_fields(arena, name, field->type->record, names);
        else if (element->kind == C_SCALAR && firth_is_floating(element->scalar))
            FIRTH_PUSH(arena, *names, name);
    }
}

void firth_expand_struct_names(const firth_c_job *job, firth_strings *names) {
    firth_strings all = {0};
    FIRTH_EACH (name, *names) {
        const c_record *record = find_record(job, *name);
        firth_strings fields = {0};
        if (record) add_fields(job->arena, *name, record, &fields);
        if (!fields.count) FIRTH_PUSH(job->arena, all, *name);
        FIRTH_EACH (field, fields)
            if (!firth_has_string(*names, *field) && !firth_has_string(all, *field))
                FIRTH_PUSH(job->arena, all, *field);
    }
    *names = all;
}
