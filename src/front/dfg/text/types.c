/* Types are made once for each spelling. One that Firth cannot compute with is still checked. */
#include "front/dfg/text/parser.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { LONGEST_NAME = 120 };

/* A long spelling gives way to its hash, or aliases of aliases could double it again and again. */
static const char *shorten(dfg_module *m, const char *name) {
    size_t length = strlen(name);
    char *kept = length <= LONGEST_NAME
                     ? firth_duplicate(m->arena, name, length + 1, 1)
                     : (char *)firth_format(m->arena, "%.60s...%016" PRIx64 ">", name,
                                            (uint64_t)XXH3_64bits(name, length));
    for (char *c = kept; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f) *c = '?';
    return kept;
}

static const dfg_type *intern(dfg_module *m, dfg_type model) {
    model.name = shorten(m, model.name);
    dfg_type *type = firth_look_up(&m->types, model.name);
    if (type) return type;
    type = firth_duplicate(m->arena, &model, 1, sizeof model);
    if (!type->element) type->element = type->item = type;
    if (!type->length) type->length = 1;
    if (type->form.type == FIRTH_VOID) type->is_opaque = true;
    if (type->is_opaque) type->form.type = FIRTH_U8;
    firth_enter_word(&m->types, type->name, type);
    return type;
}

static int read_width(const char *digits) {
    size_t length = strspn(digits, "0123456789");
    return length && length < 9 && !digits[length] ? (int)strtol(digits, NULL, 10) : 0;
}

static dfg_type integer_type(const char *name, int width) {
    dfg_type type = {DFG_INTEGER, name, width, .is_signless = *name == 'i'};
    if (width == 1) type.form.type = FIRTH_BOOL;
    if (width == 8 || width == 16 || width == 32 || width == 64)
        type.form.type =
            *name == 'u' ? firth_unsigned_type(width / 8) : firth_signed_type(width / 8);
    return type;
}

static int float_width(const char *name) {
    if (strcmp(name, "bf16") == 0) return 16;
    if (strcmp(name, "tf32") == 0) return 19;
    if (*name != 'f') return 0;
    if (name[1] && strchr("468", name[1]) && name[2] == 'E') return name[1] - '0';
    int width = read_width(name + 1);
    return width == 16 || width == 32 || width == 64 || width == 80 || width == 128 ? width : 0;
}

const dfg_type *firth_dfg_named_type(dfg_module *m, const char *name) {
    const dfg_type *known = firth_look_up(&m->types, name);
    if (known) return known;
    if (strcmp(name, "index") == 0)
        return intern(m, (dfg_type){DFG_INDEX, name, 64, true, .form.type = FIRTH_I64});
    const char *rest = name + (*name == 'u' || *name == 's');
    if (*rest == 'i' && read_width(rest + 1))
        return intern(m, integer_type(name, read_width(rest + 1)));
    int width = float_width(name);
    firth_type scalar = width == 32 ? FIRTH_F32 : width == 64 ? FIRTH_F64 : FIRTH_VOID;
    return width ? intern(m, (dfg_type){DFG_FLOAT, name, width, .form.type = scalar}) : NULL;
}

static void check_rank(dfg_module *m, firth_location where, int rank) {
    if (rank >= FIRTH_MAX_RANK)
        firth_dfg_refuse(m, where, "this type has more than %d axes", FIRTH_MAX_RANK - 1);
}

static const char *spell_shaped(dfg_module *m, const dfg_type *type, const char *layout) {
    firth_text name = {.arena = m->arena};
    firth_print(&name, "%s<",
                type->kind == DFG_VECTOR   ? "vector"
                : type->kind == DFG_TENSOR ? "tensor"
                                           : "memref");
    for (int axis = 0; axis < type->form.rank; axis++)
        firth_print(&name, type->form.extents[axis] < 0 ? "?x" : "%" PRId64 "x",
                    type->form.extents[axis]);
    firth_print(&name, "%s%s>", type->item->name, layout);
    return firth_string(&name);
}

/* `type` has its kind, its item and its own axes. No operation can see a layout. */
static const dfg_type *make_shaped(dfg_module *m, firth_location where, dfg_type type,
                                   const char *layout) {
    const dfg_type *item = type.item;
    if (item->kind & DFG_SHAPED && (item->kind != DFG_VECTOR || type.kind == DFG_VECTOR))
        firth_dfg_refuse(m, where, "this type cannot hold %s", item->name);
    check_rank(m, where, type.form.rank + item->form.rank);
    type.name = spell_shaped(m, &type, layout);
    type.element = item->element;
    type.form.type = item->form.type;
    type.is_opaque = item->is_opaque;
    for (int axis = 0; axis < item->form.rank; axis++)
        type.form.extents[type.form.rank++] = item->form.extents[axis];
    type.length = 1;
    for (int axis = 0; axis < type.form.rank; axis++) {
        int64_t extent = type.form.extents[axis];
        if (extent > DFG_MOST_ELEMENTS / type.length)
            firth_dfg_refuse(m, where, "this type has more than %d elements", DFG_MOST_ELEMENTS);
        type.is_opaque |= extent < 1;
        if (extent > 0) type.length *= extent;
    }
    return intern(m, type);
}

const dfg_type *firth_dfg_shaped_type(dfg_module *m, firth_location where, dfg_kind kind,
                                      const dfg_type *element, int rank, const int64_t *extents) {
    check_rank(m, where, rank);
    dfg_type type = {kind, .item = element, .form.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        type.form.extents[axis] = extents[axis];
    return make_shaped(m, where, type, "");
}

const dfg_type *firth_dfg_with_element(dfg_parser *p, const dfg_type *type, const char *element) {
    const dfg_type *scalar = firth_dfg_named_type(p->m, element);
    if (!scalar) firth_dfg_refuse(p->m, firth_dfg_here(p), "there is no type %s", element);
    if (!(type->kind & DFG_SHAPED)) return scalar;
    return firth_dfg_shaped_type(p->m, firth_dfg_here(p), type->kind, scalar, type->form.rank,
                                 type->form.extents);
}

bool firth_dfg_same_shape(const dfg_type *a, const dfg_type *b) {
    return (a->kind & DFG_SHAPED) == (b->kind & DFG_SHAPED) && a->form.rank == b->form.rank &&
           memcmp(a->form.extents, b->form.extents, sizeof a->form.extents) == 0;
}

firth_form firth_dfg_form(const dfg_type *type) {
    return type->is_opaque ? (firth_form){.type = FIRTH_U8} : type->form;
}

/* Text. */

static bool parse_extent(dfg_parser *p, int64_t *extent) {
    size_t digits = strspn(p->at, "0123456789");
    *extent = digits ? strtoll(p->at, NULL, 10) : FIRTH_UNKNOWN_EXTENT;
    if (*p->at == '[')
        firth_dfg_skip_brackets(p);
    else if (digits || *p->at == '?' || *p->at == '*')
        firth_dfg_advance(p, digits ? digits : 1);
    else
        return false;
    if (*p->at != 'x') firth_dfg_expected(p, "`x`");
    firth_dfg_advance(p, 1);
    return true;
}

static const dfg_type *parse_shaped(dfg_parser *p, firth_location where, dfg_kind kind) {
    dfg_type type = {.kind = kind};
    firth_dfg_expect(p, "<");
    for (int64_t extent; parse_extent(p, &extent);) {
        check_rank(p->m, where, type.form.rank + 1);
        type.form.extents[type.form.rank++] = extent;
    }
    type.item = firth_dfg_parse_type(p);
    firth_text layout = {.arena = p->arena};
    while (firth_dfg_has_item(p, 1, ">"))
        firth_print(&layout, ", %s", firth_dfg_parse_attribute(p)->text);
    return make_shaped(p->m, where, type, firth_string(&layout));
}

static const dfg_type *parse_other(dfg_parser *p, const char *sigil, const char *name) {
    const char *inside = *p->at == '<' ? firth_dfg_skip_brackets(p) : "";
    return intern(p->m, (dfg_type){DFG_OTHER, firth_format(p->arena, "%s%s%s", sigil, name, inside),
                                   .is_opaque = true});
}

static const dfg_type *parse_any(dfg_parser *p) {
    firth_location where = firth_dfg_here(p);
    if (*p->at == '!') {
        const char *name = firth_dfg_name(p, '!');
        const dfg_type *type = firth_look_up(&p->type_aliases, name);
        if (type) return type;
        if (strchr(name, '.') || *p->at == '<') return parse_other(p, "!", name);
        firth_dfg_refuse(p->m, where, "the type `!%s` is not defined before this", name);
    }
    const char *word = firth_dfg_word(p, "a type");
    if (strcmp(word, "vector") == 0) return parse_shaped(p, where, DFG_VECTOR);
    if (strcmp(word, "tensor") == 0) return parse_shaped(p, where, DFG_TENSOR);
    if (strcmp(word, "memref") == 0) return parse_shaped(p, where, DFG_MEMREF);
    if (strcmp(word, "tuple") == 0 || strcmp(word, "complex") == 0 || strcmp(word, "none") == 0)
        return parse_other(p, "", word);
    const dfg_type *type = firth_dfg_named_type(p->m, word);
    if (!type) firth_dfg_refuse(p->m, where, "`%s` is not a type", word);
    return type;
}

const dfg_type *firth_dfg_parse_type(dfg_parser *p) {
    firth_dfg_descend(p);
    const dfg_type *type = parse_any(p);
    p->depth--;
    return type;
}

const dfg_type *firth_dfg_parse_type_after(dfg_parser *p, const char *token) {
    firth_dfg_expect(p, token);
    return firth_dfg_parse_type(p);
}

dfg_types firth_dfg_parse_result_types(dfg_parser *p) {
    dfg_types types = {0};
    if (!firth_dfg_accept(p, "(")) {
        FIRTH_PUSH(p->arena, types, firth_dfg_parse_type(p));
        return types;
    }
    while (firth_dfg_has_item(p, types.count, ")"))
        FIRTH_PUSH(p->arena, types, firth_dfg_parse_type(p));
    return types;
}

dfg_types firth_dfg_parse_types(dfg_parser *p) {
    dfg_types types = firth_dfg_parse_result_types(p);
    while (firth_dfg_accept(p, ","))
        FIRTH_PUSH(p->arena, types, firth_dfg_parse_type(p));
    return types;
}

dfg_signature firth_dfg_parse_signature(dfg_parser *p) {
    if (*p->at != '(') firth_dfg_expected(p, "`(`");
    dfg_signature signature = {.inputs = firth_dfg_parse_result_types(p)};
    firth_dfg_expect(p, "->");
    signature.results = firth_dfg_parse_result_types(p);
    return signature;
}
