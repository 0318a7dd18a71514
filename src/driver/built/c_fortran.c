#include "driver/built/c_fortran.h"

#include "driver/identifier.h"
#include "front/c/syntax.h"

#include <string.h>
#include <strings.h>

enum { MOST_CALLS_DEEP = 4 };

/* Types */

static bool describe_object(firth_fortran_module *m, const c_type *type, firth_fortran_entity *e);

static int64_t alignment_of(const c_type *type) {
    type = firth_c_element_type(type);
    if (type->kind != C_STRUCT) return type->size;
    int64_t most = 1;
    FIRTH_EACH (field, type->record->fields) {
        int64_t alignment = alignment_of(field->type);
        if (alignment > most) most = alignment;
    }
    return most;
}

static int64_t round_up(int64_t offset, int64_t alignment) {
    return (offset + alignment - 1) / alignment * alignment;
}

/* NULL unless Fortran would lay it out as C did. */
static const firth_fortran_record *record_of(firth_fortran_module *m, const c_type *type) {
    const firth_fortran_record *known = firth_get(&m->records_by_source, type->record);
    if (known) return known;
    firth_fortran_record *record = FIRTH_NEW(m->arena, firth_fortran_record);
    const char *tag = strncmp(type->name, "struct ", strlen("struct ")) == 0
                          ? type->name + strlen("struct ")
                          : type->name;
    record->name = strchr(tag, '(') ? "unnamed" : tag;
    int64_t end = 0;
    FIRTH_EACH (field, type->record->fields) {
        firth_fortran_entity component = {.name = field->name};
        if (!describe_object(m, field->type, &component) ||
            field->offset != round_up(end, alignment_of(field->type)))
            return NULL;
        end = field->offset + field->type->size;
        FIRTH_PUSH(m->arena, record->components, component);
    }
    if (round_up(end, alignment_of(type)) != type->size) return NULL;
    firth_put(&m->records_by_source, type->record, record);
    FIRTH_PUSH(m->arena, m->records, record);
    return record;
}

static bool is_function(const c_type *type) {
    return type->kind == C_OTHER && strcmp(type->name, "a function pointer") == 0;
}

/* Of a type that is no array. */
static bool describe_element(firth_fortran_module *m, const c_type *type, firth_fortran_entity *e) {
    if (type->kind == C_STRUCT) e->record = record_of(m, type);
    if (type->kind == C_POINTER)
        e->type = is_function(type->target) ? "type(c_funptr)" : "type(c_ptr)";
    if (type->kind == C_SCALAR)
        e->type = strcmp(type->name, "char") == 0 ? "character(kind=c_char)"
                                                  : firth_fortran_type(type->scalar);
    return e->type || e->record;
}

/* Of a field or a global, whose extents are constants. */
static bool describe_object(firth_fortran_module *m, const c_type *type, firth_fortran_entity *e) {
    if (type->kind != C_ARRAY) return describe_element(m, type, e);
    if (type->length <= 0 || !describe_object(m, type->target, e)) return false;
    FIRTH_PUSH(m->arena, e->extents, firth_fortran_number(m->arena, type->length));
    return true;
}

/* Extents of parameters */

/* NULL unless it is arithmetic on the function's integer parameters. */
static const char *spell(firth_arena *arena, const c_definition *function, const c_node *node) {
    if (!node || !node->type || node->type->kind != C_SCALAR ||
        !firth_is_integer(node->type->scalar))
        return NULL;
    if (node->op == C_CONSTANT)
        return node->constant.integer < 0 ? NULL
                                          : firth_fortran_number(arena, node->constant.integer);
    if (node->op == C_CAST && node->is_implicit) return spell(arena, function, node->children[0]);
    for (int i = 0; node->op == C_VARIABLE && i < function->parameters.count; i++)
        if (function->parameters.items[i] == node->variable &&
            strcmp(node->type->name, "char") != 0)
            return firth_format(arena, "@%d", i);
    if (node->op != C_BINARY) return NULL;
    const char *sign = node->operation == FIRTH_ADD        ? "+"
                       : node->operation == FIRTH_SUBTRACT ? "-"
                       : node->operation == FIRTH_MULTIPLY ? "*"
                       : node->operation == FIRTH_DIVIDE   ? "/"
                                                           : NULL;
    const char *left = spell(arena, function, node->children[0]),
               *right = spell(arena, function, node->children[1]);
    return sign && left && right ? firth_format(arena, "(%s %s %s)", left, sign, right) : NULL;
}

/* Fails unless every extent but the slowest can be spelled. */
static bool add_extents(firth_arena *arena, const c_definition *function, const c_type *level,
                        firth_strings *extents) {
    if (level->target->kind == C_ARRAY && !add_extents(arena, function, level->target, extents))
        return false;
    const char *extent = level->length > 0 ? firth_fortran_number(arena, level->length)
                                           : spell(arena, function, level->extent);
    FIRTH_PUSH(arena, *extents, extent ? extent : "*");
    return extent || level->kind == C_POINTER;
}

static bool is_just(const c_node *node, const c_variable *variable) {
    while (node && node->op == C_CAST && node->is_implicit)
        node = node->children[0];
    return node && node->op == C_VARIABLE && node->variable == variable;
}

/* Might the code reach more than the one object that the pointer points at? */
static bool may_index(const c_node *node, const c_variable *pointer, int depth) {
    if (!node) return false;
    if (node->op == C_VARIABLE) return node->variable == pointer;
    bool only_looks = (node->op == C_ELEMENT && node->count == 1) || node->op == C_NOT ||
                      node->op == C_IF || node->op == C_AND || node->op == C_OR;
    const c_definition *callee = node->op == C_CALL && node->callee->body ? node->callee : NULL;
    for (int i = 0; i < node->count; i++) {
        const c_node *child = node->children[i];
        if (!is_just(child, pointer)) {
            if (may_index(child, pointer, depth)) return true;
        } else if (callee && i < callee->parameters.count && depth < MOST_CALLS_DEEP) {
            if (may_index(callee->body, callee->parameters.items[i], depth + 1)) return true;
        } else if (!only_looks) {
            return true;
        }
    }
    return false;
}

/* A pointer to what Fortran has no type for is a c_ptr. */
static bool describe_parameter(firth_fortran_module *m, const c_definition *function,
                               const c_variable *parameter, firth_fortran_entity *e) {
    const c_type *type = parameter->type;
    *e = (firth_fortran_entity){.name = parameter->name};
    const c_type *element = type->kind == C_POINTER ? firth_c_element_type(type->target) : NULL;
    if (!element || !describe_element(m, element, e)) return describe_element(m, type, e);
    e->passing = element->is_const ? FIRTH_TO_BE_READ : FIRTH_TO_BE_WRITTEN;
    bool is_array = element != type->target || strchr(parameter->declaration, '[') ||
                    may_index(function->body, parameter, 0);
    if (is_array && !add_extents(m->arena, function, type, &e->extents)) {
        e->extents.count = 0;
        FIRTH_PUSH(m->arena, e->extents, "*");
    }
    return true;
}

/* Functions */

static void omit(firth_fortran_module *m, const char *name, const char *reason) {
    FIRTH_PUSH(m->arena, m->omissions,
               firth_comment_text(
                   m->arena, firth_format(m->arena, "`%s` is left out of the Fortran module: %s",
                                          name, reason)));
}

static const char *lack_of(firth_arena *arena, const char *what, const c_type *type) {
    type = firth_c_element_type(type);
    return firth_format(arena, "%s is %s, for which Fortran has no like type", what,
                        type->kind == C_OTHER ? type->name
                                              : firth_format(arena, "`%s`", type->name));
}

static bool is_ascii(const char *name) {
    while (*name && (unsigned char)*name < 0x80)
        name++;
    return !*name;
}

/* Returns why that cannot be done, or NULL. */
static const char *describe_function(firth_fortran_module *m, const c_definition *function,
                                     firth_fortran_procedure *p) {
    if (!is_ascii(p->name)) return "its name is not ASCII";
    if (function->is_variadic) return "it takes any number of arguments";
    if (function->result->kind != C_VOID && !describe_element(m, function->result, &p->result))
        return lack_of(m->arena, "its result", function->result);
    FIRTH_EACH (parameter, function->parameters) {
        firth_fortran_entity dummy;
        if (!describe_parameter(m, function, *parameter, &dummy))
            return lack_of(m->arena, firth_format(m->arena, "`%s`", (*parameter)->name),
                           (*parameter)->type);
        firth_add_dummy(m, p, dummy);
    }
    return NULL;
}

/* NULL if it is left out. */
static firth_fortran_procedure *bind_function(firth_fortran_module *m, const c_definition *function,
                                              const char *name) {
    firth_fortran_procedure *p = firth_add_procedure(m, name, "", FIRTH_VOID);
    const char *obstacle = describe_function(m, function, p);
    if (!obstacle) return p;
    m->procedures.count--;
    omit(m, name, obstacle);
    return NULL;
}

/* gfortran takes a variable for any other symbol that differs only in case. */
static bool has_namesake(const firth_fortran_module *m, const char *name) {
    FIRTH_EACH (procedure, m->procedures)
        if (strcasecmp((*procedure)->name, name) == 0) return true;
    FIRTH_EACH (global, m->globals)
        if (strcasecmp(global->name, name) == 0) return true;
    return false;
}

static void bind_global(firth_fortran_module *m, const c_variable *variable) {
    const c_type *type = variable->type;
    firth_fortran_entity global = {variable->name, .passing = firth_c_element_type(type)->is_const
                                                                  ? FIRTH_TO_BE_READ
                                                                  : FIRTH_TO_BE_WRITTEN};
    if (!is_ascii(variable->name))
        omit(m, variable->name, "its name is not ASCII");
    else if (variable->is_thread_local)
        omit(m, variable->name, "it is thread-local");
    else if (has_namesake(m, variable->name))
        omit(m, variable->name, "another name differs from it only in case");
    else if (describe_object(m, type, &global))
        FIRTH_PUSH(m->arena, m->globals, global);
    else
        omit(m, variable->name, lack_of(m->arena, "it", type));
}

void firth_bind_c_sources(firth_fortran_module *module, const firth_c_unit *unit) {
    FIRTH_EACH (function, unit->functions)
        if (!function->is_static && strcmp(function->name, "main") != 0)
            bind_function(module, function->definition, function->name);
    FIRTH_EACH (variable, unit->exported_globals)
        bind_global(module, *variable);
}

/* Derivatives */

/* It has the shape of the parameter that it is the derivative of. */
static firth_fortran_entity describe_added(const firth_fortran_module *m,
                                           const firth_c_signature *s,
                                           const firth_fortran_procedure *p,
                                           const firth_c_port *port) {
    if (port->is_by_value) return firth_fortran_value(port->name, port->array->type);
    firth_fortran_entity e =
        firth_fortran_array(m->arena, port->name, port->array->type,
                            port->is_written ? FIRTH_TO_BE_WRITTEN : FIRTH_TO_BE_READ);
    if (!port->port->rank) e.extents.count = 0;
    FIRTH_EACH (own, s->ports) {
        if (!own->slot || strcmp(own->port->name, port->port->of) != 0 ||
            own->port->rank != port->port->rank)
            continue;
        FIRTH_EACH (dummy, p->dummies)
            if (!dummy->record && strcmp(dummy->name, own->slot->name) == 0)
                e.extents = dummy->extents;
    }
    return e;
}

void firth_bind_c_derivative(firth_fortran_module *module, const firth_c_signature *s) {
    firth_fortran_procedure *p = bind_function(module, s->function, s->name);
    if (!p) return;
    FIRTH_EACH (port, s->added)
        firth_add_dummy(module, p, describe_added(module, s, p, *port));
    firth_add_procedure(module, s->name, "_status", FIRTH_I32);
}
