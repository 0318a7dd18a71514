/* Attributes are kept as text until an operation gives them a type. */
#include "front/dfg/text/parser.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void parse_list(dfg_parser *p, dfg_attribute *list, const char *end) {
    list->shape = DFG_LIST;
    while (firth_dfg_has_item(p, list->items.count, end))
        FIRTH_PUSH(p->arena, list->items, firth_dfg_parse_attribute(p));
}

static void parse_unread(dfg_parser *p, dfg_attribute *a, const char *name) {
    bool is_call = *p->at == '(' && strcmp(name, "loc") == 0;
    bool is_distinct = *p->at == '[' && strcmp(name, "distinct") == 0;
    if (is_distinct) firth_dfg_skip_brackets(p);
    const char *inside = *p->at == '<' || is_call ? firth_dfg_skip_brackets(p) : "";
    a->text = firth_format(p->arena, "%s%s", name, inside);
}

static void parse_sigil(dfg_parser *p, dfg_attribute *a) {
    char sigil = *p->at;
    const char *name = firth_dfg_name(p, sigil);
    const dfg_attribute *alias = sigil == '#' ? firth_look_up(&p->attribute_aliases, name) : NULL;
    firth_location location = a->location;
    /* Lists of aliases of lists would let a few lines spell millions of elements. */
    if (alias && alias->shape == DFG_LIST && p->dense_depth)
        firth_dfg_refuse(p->m, location, "the elements of `dense<...>` must be written out");
    if (alias)
        *a = *alias;
    else if (sigil == '!' || strchr(name, '.') || *p->at == '<' || strncmp(name, "loc", 3) == 0)
        parse_unread(p, a, firth_format(p->arena, "%c%s", sigil, name));
    else
        firth_dfg_refuse(p->m, location, "`#%s` is not defined before this", name);
    a->location = location;
}

static void parse_worded(dfg_parser *p, dfg_attribute *a) {
    a->text = firth_dfg_word(p, "an attribute");
    if (strcmp(a->text, "true") == 0 || strcmp(a->text, "false") == 0) {
        a->shape = DFG_LITERAL;
    } else if (strcmp(a->text, "dense") == 0) {
        firth_dfg_expect(p, "<");
        p->dense_depth++;
        parse_list(p, a, ">");
        p->dense_depth--;
        a->shape = a->items.count == 1 ? DFG_DENSE : DFG_UNREAD;
    } else if (strcmp(a->text, "array") == 0) {
        firth_dfg_parse_type_after(p, "<");
        firth_dfg_accept(p, ":");
        parse_list(p, a, ">");
    } else {
        parse_unread(p, a, a->text);
    }
}

static void parse_untyped(dfg_parser *p, dfg_attribute *a) {
    char first = *p->at;
    if (first == '-' || (first >= '0' && first <= '9')) {
        a->shape = DFG_LITERAL;
        a->text = firth_dfg_literal(p);
    } else if (first == '"') {
        a->shape = DFG_STRING;
        a->text = firth_dfg_string(p);
    } else if (first == '@') {
        do
            a->text = firth_dfg_symbol(p);
        while (firth_dfg_accept(p, "::"));
    } else if (first == '#' || first == '!') {
        parse_sigil(p, a);
    } else if (firth_dfg_accept(p, "[")) {
        parse_list(p, a, "]");
    } else if (first == '{') {
        dfg_op holder = {0};
        firth_dfg_parse_attributes(p, &holder);
        a->items = holder.attributes;
    } else if (first == '(') {
        a->text = firth_dfg_skip_brackets(p);
        if (firth_dfg_accept(p, "->")) firth_dfg_parse_result_types(p);
    } else {
        parse_worded(p, a);
    }
}

const dfg_attribute *firth_dfg_parse_attribute(dfg_parser *p) {
    dfg_attribute *a = FIRTH_NEW(p->arena, dfg_attribute);
    *a = (dfg_attribute){DFG_UNREAD, firth_dfg_here(p), .text = "[...]"};
    firth_dfg_descend(p);
    parse_untyped(p, a);
    if (a->shape != DFG_LIST && firth_dfg_accept(p, ":")) a->type = firth_dfg_parse_type(p);
    p->depth--;
    return a;
}

void firth_dfg_parse_attributes(dfg_parser *p, dfg_op *op) {
    if (!firth_dfg_accept(p, "{")) return;
    for (int count = 0; firth_dfg_has_item(p, count, "}"); count++) {
        dfg_attribute entry = {DFG_UNREAD, firth_dfg_here(p), .text = "unit"};
        const char *key =
            *p->at == '"' ? firth_dfg_string(p) : firth_dfg_word(p, "the name of an attribute");
        if (firth_dfg_accept(p, "=")) entry = *firth_dfg_parse_attribute(p);
        entry.key = key;
        if (op)
            FIRTH_PUSH(p->arena, op->attributes,
                       firth_duplicate(p->arena, &entry, 1, sizeof entry));
    }
}

const dfg_attribute *firth_dfg_find_attribute(const dfg_op *op, const char *key) {
    FIRTH_EACH (attribute, op->attributes)
        if ((*attribute)->key && strcmp((*attribute)->key, key) == 0) return *attribute;
    return NULL;
}

/* Numbers. */

static _Noreturn void refuse_literal(dfg_module *m, const dfg_attribute *a, const char *complaint,
                                     const dfg_type *type) {
    firth_dfg_refuse(m, a->location, "`%.60s` %s %s", a->text, complaint, type->name);
}

static bool is_hexadecimal(const char *text) {
    return strncmp(text + (*text == '-'), "0x", 2) == 0;
}

/* A signless integer may be written as signed or as unsigned. */
static uint64_t read_bits(dfg_module *m, const dfg_attribute *a, const dfg_type *type) {
    if (type->width == 1 && (*a->text == 't' || *a->text == 'f')) return *a->text == 't';
    bool is_negative = *a->text == '-';
    char *end;
    errno = 0;
    uint64_t size = strtoull(a->text + is_negative, &end, is_hexadecimal(a->text) ? 16 : 10);
    if (*end) refuse_literal(m, a, "is not a value of", type);
    uint64_t half = UINT64_C(1) << (type->width - 1), most = half - 1 + half;
    if (*type->name == 's') most = half - 1;
    if (is_negative) most = *type->name == 'u' || type->kind == DFG_FLOAT ? 0 : half;
    if (errno || size > most) refuse_literal(m, a, "is out of range for", type);
    return is_negative ? -size : size;
}

/* 1.25e3 is read as 125e1, since the host's locale may have a decimal comma. */
static double read_real(dfg_module *m, const char *text) {
    int whole = (int)strspn(text, "-0123456789");
    const char *fraction = text + whole + (text[whole] == '.');
    int places = (int)strspn(fraction, "0123456789");
    double exponent = fraction[places] ? strtod(fraction + places + 1, NULL) : 0;
    exponent = fmin(fmax(exponent, -1e12), 1e12) - places;
    return strtod(firth_format(m->arena, "%.*s%.*se%.0f", whole, text, places, fraction, exponent),
                  NULL);
}

static void store_literal(dfg_module *m, const dfg_attribute *a, const dfg_type *type, char *to) {
    firth_type scalar = type->form.type;
    if (a->shape != DFG_LITERAL) refuse_literal(m, a, "is not a value of", type);
    if (type->kind != DFG_FLOAT || is_hexadecimal(a->text)) {
        uint64_t bits = read_bits(m, a, type);
        firth_store_scalar(scalar, to,
                           (firth_scalar){(int64_t)(type->width == 1 ? bits & 1 : bits)});
        return;
    }
    if (*a->text == 't' || *a->text == 'f') refuse_literal(m, a, "is not a value of", type);
    firth_scalar value = {.f64 = read_real(m, a->text)};
    firth_store_scalar(scalar, to, firth_convert_scalar(scalar, FIRTH_F64, value));
}

int64_t firth_dfg_integer_of(dfg_module *m, const dfg_attribute *attribute) {
    int64_t value;
    store_literal(m, attribute, firth_dfg_named_type(m, "si64"), (char *)&value);
    return value;
}

int64_t firth_dfg_parse_integer(dfg_parser *p) {
    firth_location location = firth_dfg_here(p);
    dfg_attribute literal = {DFG_LITERAL, location, .text = firth_dfg_literal(p)};
    int64_t value = firth_dfg_integer_of(p->m, &literal);
    return value == DFG_DYNAMIC ? value + 1 : value;
}

dfg_numbers firth_dfg_parse_integers(dfg_parser *p) {
    dfg_numbers numbers = {0};
    firth_dfg_expect(p, "[");
    while (firth_dfg_has_item(p, numbers.count, "]"))
        FIRTH_PUSH(p->arena, numbers, firth_dfg_parse_integer(p));
    return numbers;
}

/* Arrays. */

static void check_list(dfg_module *m, const dfg_attribute *a, const dfg_type *type, int axis) {
    if (axis == type->form.rank) return;
    if (a->shape != DFG_LIST || a->items.count != type->form.extents[axis])
        firth_dfg_refuse(m, a->location, "%s needs a list of %" PRId64 " here", type->name,
                         type->form.extents[axis]);
    FIRTH_EACH (item, a->items)
        check_list(m, *item, type, axis + 1);
}

static char *store_list(dfg_module *m, const dfg_attribute *a, const dfg_type *type, int axis,
                        char *to) {
    if (axis == type->form.rank) {
        store_literal(m, a, type->element, to);
        return to + firth_type_size(type->form.type);
    }
    FIRTH_EACH (item, a->items)
        to = store_list(m, *item, type, axis + 1, to);
    return to;
}

/* The bytes of the elements, low ones first. Those of i1 may be packed as bits. */
static const void *read_blob(dfg_module *m, const dfg_attribute *a, const dfg_type *type,
                             bool *is_uniform) {
    int64_t digits = (int64_t)strlen(a->text) - 2, size = firth_type_size(type->form.type);
    bool is_bool = type->form.type == FIRTH_BOOL;
    bool is_packed = is_bool && type->length > 1 && digits == (type->length + 7) / 8 * 2;
    *is_uniform = !is_packed && digits == 2 * size;
    if (strncmp(a->text, "0x", 2) != 0 ||
        a->text[2 + strspn(a->text + 2, "0123456789abcdefABCDEF")] ||
        !(is_packed || *is_uniform || digits == 2 * size * type->length))
        firth_dfg_refuse(m, a->location, "this string does not hold the bytes of %s", type->name);
    int64_t count = *is_uniform ? size : size * type->length;
    unsigned char *bytes = firth_allocate(m->arena, (size_t)count, 1);
    for (int64_t i = 0; i < count; i++) {
        const char *pair = a->text + 2 + 2 * (is_packed ? i / 8 : i);
        unsigned long byte = strtoul((char[]){pair[0], pair[1], 0}, NULL, 16);
        bytes[i] = (unsigned char)(is_packed ? byte >> i % 8 & 1 : is_bool ? byte != 0 : byte);
    }
    return bytes;
}

const void *firth_dfg_elements_of(dfg_module *m, const dfg_attribute *attribute,
                                  const dfg_type *type, bool *is_uniform) {
    if (type->kind & DFG_SHAPED) {
        if (attribute->shape != DFG_DENSE)
            firth_dfg_refuse(m, attribute->location, "a constant of %s is written `dense<...>`",
                             type->name);
        attribute = attribute->items.items[0];
        if (attribute->shape == DFG_STRING) return read_blob(m, attribute, type, is_uniform);
    }
    *is_uniform = attribute->shape != DFG_LIST;
    if (!*is_uniform) check_list(m, attribute, type, 0);
    char *elements = firth_allocate(m->arena, *is_uniform ? 1 : (size_t)type->length,
                                    (size_t)firth_type_size(type->form.type));
    store_list(m, attribute, type, *is_uniform ? type->form.rank : 0, elements);
    return elements;
}
