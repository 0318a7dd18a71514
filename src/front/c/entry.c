/* Walks the parameters and globals of a function down to scalars and arrays of scalars, and writes
 * for each the lines of the harness that copy it in and out. An array of structs is given as one
 * dense array for each field. */
#include "front/c/entry.h"

#include "front/c/extents.h"
#include "front/c/lower/lower.h"
#include "front/c/usage.h"

#include <string.h>

enum { MAX_SLOTS = 4096, MAX_POINTER_DEPTH = 4 };

/* Something to bind, under its three names. */
typedef struct part {
    const c_type *type;
    const char *name;   /* the user's: m.u */
    const char *text;   /* the graph's: m->u */
    const char *lvalue; /* the harness's */
    const char *joint;  /* what leads from `text` to a field */
    firth_location location;
    bool is_global, is_fixed; /* is_fixed: the caller cannot see it change */
    bool is_all_used, may_change;
    int depth;
    int offset; /* in bytes, inside a struct of an array */
} part;

typedef struct describer {
    firth_c_unit *unit;
    firth_arena *arena;
    c_usage usage;
    firth_c_entry *entry;
    FIRTH_LIST(c_dense_slot) dense;
    FIRTH_LIST(const c_type *) shapes; /* for each slot: the type that has its extents */
    firth_text definitions, declarations, before, after, defaults, globals;
    const firth_c_wishes *wishes;
    firth_status unbound; /* of the first part that cannot be bound, if that may not matter */
    int storage_count;
    firth_error *error;
} describer;

static firth_status describe(describer *d, part p);

static firth_status cannot_bind(describer *d, const part *p, const char *what) {
    if (p->is_global || d->unbound) return FIRTH_OK; /* it keeps the value that it has */
    d->unbound =
        firth_fail(d->error, p->location, FIRTH_UNSUPPORTED,
                   "`%s` is %s, which cannot be given a value here; call the function from one "
                   "that takes numbers, arrays and structs of them",
                   p->name, what);
    return d->wishes && d->wishes->is_built ? FIRTH_OK : d->unbound;
}

/* Is it named, or on the way to a field that is? */
static bool is_wished_for(const describer *d, const char *name) {
    size_t length = strlen(name);
    for (int i = 0; d->wishes && i < d->wishes->names.count; i++) {
        const char *wish = d->wishes->names.items[i];
        if (strncmp(wish, name, length) == 0 && (!wish[length] || wish[length] == '.')) return true;
    }
    return false;
}

static int add_slot(describer *d, const part *p, const c_type *shape, bool is_const) {
    const c_type *element = firth_c_element_type(shape);
    firth_c_slot slot = {.name = p->name,
                         .text = p->text,
                         .location = p->location,
                         .type = element->scalar,
                         .rank = firth_c_rank(shape),
                         .is_const = is_const || element->is_const,
                         .has_default = p->is_global};
    FIRTH_PUSH(d->arena, d->entry->slots, slot);
    FIRTH_PUSH(d->arena, d->dense, (c_dense_slot){p->text, slot.type, slot.rank});
    FIRTH_PUSH(d->arena, d->shapes, shape);
    return d->entry->slots.count - 1;
}

/* A scalar or an array that has storage of its own. */
static void describe_stored(describer *d, const part *p) {
    bool is_scalar = p->type->kind == C_SCALAR;
    int i = add_slot(d, p, p->type, p->is_fixed || (is_scalar && !p->may_change));
    const char *size = firth_format(d->arena, "sizeof %s", p->lvalue), *given = size;
    if (!is_scalar)
        given = firth_format(d->arena, "FIRTH_AT_MOST(firth_lengths[%d] * %d, %s)", i,
                             (int)firth_c_element_type(p->type)->size, size);
    const char *test = firth_format(d->arena, "    if (firth_slots[%d]) __builtin_memcpy", i);
    const char *copy_in = firth_format(d->arena, "%s((void *)&%s, firth_slots[%d], %s);\n", test,
                                       p->lvalue, i, given);
    firth_print(&d->before, "%s", copy_in);
    if (!d->entry->slots.items[i].is_const)
        firth_print(&d->after, "%s(firth_slots[%d], &%s, %s);\n", test, i, p->lvalue, given);
    if (!p->is_global) return;
    firth_print(&d->defaults, "%s(firth_slots[%d], &%s, %s);\n", test, i, p->lvalue, size);
    firth_print(&d->globals, "%s", copy_in);
}

static const c_type *array_type(const describer *d, const c_type *like, const c_type *element) {
    c_type array = {.kind = C_ARRAY, .size = -1, .target = element, .extent = like->extent};
    array.length = like->length ? like->length : C_UNKNOWN_LENGTH;
    return firth_duplicate(d->arena, &array, 1, sizeof array);
}

static void point(describer *d, const part *p, const char *address) {
    firth_print(&d->before, "    FIRTH_POINT(%s, %s);\n", p->lvalue, address);
}

/* The slots from `first` on are behind the pointer. */
static void point_unless_null(describer *d, const part *p, int first, int depth,
                              const char *address) {
    if (first < d->entry->slots.count)
        address =
            firth_format(d->arena, "firth_lengths[%d] == -%d ? 0 : %s", first, depth, address);
    point(d, p, address);
}

static part field_of(const describer *d, const part *owner, const c_record *record, int index) {
    const c_field *field = &record->fields.items[index];
    part p = *owner;
    p.type = field->type;
    p.name = firth_format(d->arena, "%s.%s", owner->name, field->name);
    p.text = firth_format(d->arena, "%s%s%s", owner->text, owner->joint, field->name);
    p.lvalue = firth_format(d->arena, "%s.%s", owner->lvalue, field->name);
    p.joint = ".";
    p.offset += (int)field->offset;
    p.is_all_used |= firth_c_has_use(&d->usage, record, C_USED);
    p.may_change = (owner->may_change && owner->is_all_used) ||
                   firth_c_has_use(&d->usage, record, C_CHANGED) ||
                   firth_c_has_use(&d->usage, field, C_CHANGED);
    if (!p.is_all_used && !firth_c_has_use(&d->usage, field, C_USED) && !is_wished_for(d, p.name))
        p.type = NULL;
    return p;
}

static firth_status describe_fields(describer *d, const part *owner) {
    for (int i = 0; i < owner->type->record->fields.count; i++) {
        part p = field_of(d, owner, owner->type->record, i);
        if (p.type) FIRTH_TRY(describe(d, p));
    }
    return FIRTH_OK;
}

/* An array of structs, while its fields are described. */
typedef struct structs {
    const c_type *shape;
    int storage;
    firth_text copy_in;
} structs;

static const c_type *with_element(const describer *d, const c_type *shape, const c_type *element) {
    return shape->kind == C_ARRAY ? array_type(d, shape, with_element(d, shape->target, element))
                                  : element;
}

static void describe_column(describer *d, structs *all, const part *p) {
    int i = add_slot(d, p, with_element(d, all->shape, p->type),
                     p->is_fixed || (p->type->kind == C_SCALAR && !p->may_change));
    firth_c_slot *slot = &d->entry->slots.items[i];
    slot->stride = (int)firth_c_element_type(all->shape)->size;
    slot->offset = p->offset;
    slot->width = (int)p->type->size;
    long long size = p->type->size, width = size / firth_c_element_type(p->type)->size;
    const char *given = firth_format(d->arena, "firth_lengths[%d] / %lld", i, width);
    const char *each =
        "    for (long long firth_i = 0; firth_slots[%d] && firth_i < %s; firth_i++)\n";
    const char *count =
        firth_format(d->arena, "FIRTH_AT_MOST(%s, firth_count%d)", given, all->storage);
    const char *dense = firth_format(d->arena, "(char *)firth_slots[%d] + firth_i * %lld", i, size);
    const char *copy_out = firth_format(d->arena, "        __builtin_memcpy(%s, &%s, %lld);\n",
                                        dense, p->lvalue, size);
    if (all->shape->size < 0)
        firth_print(&d->before, "    if (firth_count%d < %s) firth_count%d = %s;\n", all->storage,
                    given, all->storage, given);
    firth_print(&all->copy_in, each, i, count);
    firth_print(&all->copy_in, "        __builtin_memcpy((void *)&%s, %s, %lld);\n", p->lvalue,
                dense, size);
    if (!d->entry->slots.items[i].is_const) {
        firth_print(&d->after, each, i, count);
        firth_print(&d->after, "%s", copy_out);
    }
    if (!p->is_global) return;
    firth_print(
        &d->defaults, each, i,
        firth_format(d->arena, "%lld",
                     (long long)(all->shape->size / firth_c_element_type(all->shape)->size)));
    firth_print(&d->defaults, "%s", copy_out);
}

static firth_status describe_columns(describer *d, structs *all, const part *owner) {
    for (int i = 0; i < owner->type->record->fields.count; i++) {
        part p = field_of(d, owner, owner->type->record, i);
        if (!p.type) continue;
        if (p.type->kind == C_STRUCT)
            FIRTH_TRY(describe_columns(d, all, &p));
        else if (firth_c_element_type(p.type)->kind == C_SCALAR && p.type->size > 0 &&
                 firth_c_rank(all->shape) + firth_c_rank(p.type) <= FIRTH_MAX_RANK)
            describe_column(d, all, &p);
        else
            FIRTH_TRY(cannot_bind(d, &p, "more than numbers in an array of structs"));
    }
    return FIRTH_OK;
}

static firth_status describe_structs(describer *d, const part *p, const c_type *shape) {
    structs all = {shape, d->storage_count++, {.arena = d->arena}};
    part element = *p;
    element.type = firth_c_element_type(shape);
    element.text = firth_format(d->arena, "%s[]", p->text);
    element.joint = ".";
    element.offset = 0;
    element.is_fixed |= element.type->is_const;
    bool is_stored = p->type->kind == C_ARRAY;
    const char *base =
        is_stored ? p->lvalue : firth_format(d->arena, "firth_storage%d", all.storage);
    element.lvalue = is_stored
                         ? firth_format(d->arena, "(&%s%.*s)[firth_i]", base,
                                        3 * firth_c_rank(shape), "[0][0][0][0][0][0][0]")
                         : firth_format(d->arena, "((%s *)%s)[firth_i]", element.type->name, base);
    firth_print(&d->declarations, "    long long firth_count%d = %lld;\n", all.storage,
                is_stored ? (long long)(shape->size / element.type->size) : 0);
    int first = d->entry->slots.count;
    FIRTH_TRY(describe_columns(d, &all, &element));
    if (!is_stored) {
        firth_print(&d->before, "    void *%s = __builtin_calloc(firth_count%d + 1, sizeof(%s));\n",
                    base, all.storage, element.type->name);
        point_unless_null(d, p, first, p->depth + 1, base);
        firth_print(&d->after, "    __builtin_free(%s);\n", base);
    }
    firth_print(&d->before, "%s", firth_string(&all.copy_in));
    return FIRTH_OK;
}

static const char *add_storage(describer *d, const c_type *type) {
    const char *name = firth_format(d->arena, "firth_storage%d", d->storage_count++);
    firth_print(&d->declarations, "    static %s %s;\n",
                type->kind == C_POINTER ? "void *" : type->name, name);
    return name;
}

static firth_status describe_pointer(describer *d, part p) {
    const c_type *target = p.type->target, *element = firth_c_element_type(target);
    p.is_global = p.is_fixed = p.is_all_used = false;
    if (element->kind == C_SCALAR) {
        int i = add_slot(d, &p, array_type(d, p.type, target), false);
        d->entry->slots.items[i].is_pointer = true;
        point(d, &p, firth_format(d->arena, "firth_slots[%d]", i));
        return FIRTH_OK;
    }
    if (target != element || firth_c_has_use(&d->usage, element->record, C_INDEXED))
        return describe_structs(d, &p, array_type(d, p.type, target));
    if (++p.depth > MAX_POINTER_DEPTH) return cannot_bind(d, &p, "part of a chain of structs");
    const char *storage = add_storage(d, target);
    part pointer = p;
    int first = d->entry->slots.count;
    p.type = target;
    p.lvalue = storage;
    p.joint = "->";
    p.is_fixed = target->is_const;
    FIRTH_TRY(describe_fields(d, &p));
    point_unless_null(d, &pointer, first, p.depth, firth_format(d->arena, "&%s", storage));
    return FIRTH_OK;
}

static firth_status describe(describer *d, part p) {
    if (d->entry->slots.count + d->storage_count > MAX_SLOTS)
        return firth_fail(d->error, p.location, FIRTH_UNSUPPORTED,
                          "the function has more than %d inputs", MAX_SLOTS);
    bool is_pointer = p.type->kind == C_POINTER;
    const c_type *element = firth_c_element_type(is_pointer ? p.type->target : p.type);
    if (element->kind == C_OTHER) return cannot_bind(d, &p, element->name);
    if (element->kind == C_VOID) return cannot_bind(d, &p, "a pointer to void");
    if (element->kind == C_POINTER) return cannot_bind(d, &p, "an array of pointers");
    if (is_pointer) return describe_pointer(d, p);
    if (p.type->size < 0) return cannot_bind(d, &p, "an array of unknown length");
    if (p.type->kind == C_STRUCT) return describe_fields(d, &p);
    if (element->kind == C_STRUCT) return describe_structs(d, &p, p.type);
    describe_stored(d, &p);
    return FIRTH_OK;
}

static part part_for(const describer *d, const c_variable *variable, const char *lvalue) {
    return (part){.type = variable->type,
                  .name = variable->name,
                  .text = variable->name,
                  .lvalue = lvalue,
                  .joint = ".",
                  .location = variable->location,
                  .is_global = !variable->function,
                  .is_fixed = variable->is_parameter,
                  .may_change = firth_c_has_use(&d->usage, variable, C_CHANGED)};
}

static const char *print_harness(const describer *d, const c_definition *function,
                                 const char *arguments) {
    const char *store =
        function->result->kind == C_VOID
            ? ""
            : firth_format(d->arena, "*(%s *)firth_result = ", function->result->name);
    return firth_format(
        d->arena,
        "\n#line 1 \"<harness>\"\n"
        "#define FIRTH_AT_MOST(a, b) ((long long)(a) < (long long)(b) ? (long long)(a) : (long "
        "long)(b))\n"
        "#define FIRTH_POINT(p, to) __builtin_memcpy((void *)&p, &(void *){to}, sizeof(void "
        "*))\n%s\n"
        "void firth_call_entry(void **firth_slots, const long long *firth_lengths, void "
        "*firth_result) {\n"
        "    (void)firth_slots, (void)firth_lengths, (void)firth_result;\n"
        "%s%s    %s(%s)(%s);\n%s}\n\n"
        "void firth_get_defaults(void **firth_slots) {\n    (void)firth_slots;\n%s}\n\n"
        "void firth_set_globals(void **firth_slots, const long long *firth_lengths) {\n"
        "    (void)firth_slots, (void)firth_lengths;\n%s}\n",
        firth_string(&d->definitions), firth_string(&d->declarations), firth_string(&d->before),
        store, function->name, arguments, firth_string(&d->after), firth_string(&d->defaults),
        firth_string(&d->globals));
}

/* The harness defines it in place of the file that does. */
static bool is_external(const describer *d, const c_variable *global) {
    return !global->is_defined && global->order && global->type->size > 0 &&
           (!d->wishes || d->wishes->is_rehearsed);
}

static bool is_input(const describer *d, const c_definition *function, const c_variable *global) {
    const c_variable *namesake =
        firth_c_look_up(function, global->name, function->body->first_step);
    return (global->is_defined || is_external(d, global)) && !global->is_system && !namesake &&
           !firth_c_element_type(global->type)->is_const;
}

static firth_status describe_globals(describer *d, const c_definition *f) {
    FIRTH_EACH (global, d->usage.globals) {
        const char *name = (*global)->name;
        if (!is_input(d, f, *global)) continue;
        int first = d->entry->slots.count;
        FIRTH_TRY(describe(d, part_for(d, *global, name)));
        if ((*global)->is_defined || first == d->entry->slots.count) continue;
        firth_print(&d->definitions, "__typeof__(%s) %s;\n", name, name);
        while (first < d->entry->slots.count)
            d->entry->slots.items[first++].has_default = false;
    }
    FIRTH_EACH (global, d->unit->variables)
        if (is_wished_for(d, (*global)->name) && is_input(d, f, *global) &&
            !firth_c_has_use(&d->usage, *global, C_USED))
            FIRTH_TRY(describe(d, part_for(d, *global, (*global)->name)));
    return FIRTH_OK;
}

firth_status firth_c_describe_subject(firth_c_unit *unit, const firth_c_function *function,
                                      const firth_c_wishes *wishes, firth_c_entry *entry,
                                      firth_error *error) {
    firth_arena *arena = unit->arena;
    c_definition *f = function->definition;
    if (f->result->kind != C_VOID && f->result->kind != C_SCALAR)
        return firth_fail(error, f->location, FIRTH_UNSUPPORTED,
                          "`%s` does not return a number; call it from a function that does",
                          f->name);
    *entry = (firth_c_entry){.result = f->result->scalar};
    describer d = {.unit = unit,
                   .arena = arena,
                   .usage = firth_c_find_usage(arena, f),
                   .entry = entry,
                   .wishes = wishes,
                   .error = error};
    d.definitions.arena = d.declarations.arena = d.before.arena = d.after.arena = d.defaults.arena =
        d.globals.arena = arena;
    firth_text arguments = {.arena = arena};
    FIRTH_EACH (parameter, f->parameters) {
        const char *storage = add_storage(&d, (*parameter)->type);
        FIRTH_TRY(describe(&d, part_for(&d, *parameter, storage)));
        firth_print(&arguments, "%s%s", arguments.length ? ", " : "", storage);
    }
    FIRTH_TRY(describe_globals(&d, f));
    firth_c_find_extents(unit, entry, d.shapes.items);
    firth_text harness = {.arena = arena};
    firth_c_print_shielded(&harness, unit, (int)unit->text.length,
                           print_harness(&d, f, firth_string(&arguments)));
    entry->harness = firth_string(&harness);

    const c_lowered *lowered = firth_c_lower_entry(unit, f, d.dense.count, d.dense.items, wishes);
    entry->lowered = lowered;
    entry->graph = lowered->graph;
    entry->refusal = lowered->refusal;
    entry->refusal_location = lowered->refusal_location;
    return lowered->graph ? FIRTH_OK : d.unbound;
}

firth_status firth_c_describe_entry(firth_c_unit *unit, const firth_c_function *function,
                                    firth_c_entry *entry, firth_error *error) {
    return firth_c_describe_subject(unit, function, NULL, entry, error);
}
