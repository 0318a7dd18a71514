/* Names, operands, operations and regions. Each operation's own syntax is in its rule. */
#include "front/dfg/text/parser.h"

#include <string.h>

/* What `%x` stands for: one value, or the several of `%x:2`. */
typedef struct dfg_name {
    const char *text;
    firth_location location;
    dfg_value **values;
    int64_t count;
    struct dfg_name *shadowed;
} dfg_name;

typedef FIRTH_LIST(dfg_name) dfg_names;

/* Names. */

static void enter_name(dfg_parser *p, dfg_name name, bool may_shadow) {
    name.shadowed = firth_look_up(&p->names, name.text);
    if (name.shadowed && !may_shadow)
        firth_dfg_refuse(p->m, name.location, "`%%%s` is already defined, at %s", name.text,
                         firth_dfg_place(p->m, name.shadowed->location));
    dfg_name *kept = firth_duplicate(p->arena, &name, 1, sizeof name);
    firth_enter_word(&p->names, name.text, kept);
    FIRTH_PUSH(p->arena, p->visible, kept);
}

static void forget_names(dfg_parser *p, int kept) {
    while (p->visible.count > kept) {
        const dfg_name *name = p->visible.items[--p->visible.count];
        firth_enter_word(&p->names, name->text, name->shadowed);
    }
}

void firth_dfg_define(dfg_parser *p, dfg_value *value, bool may_shadow) {
    dfg_value **values = (dfg_value **)firth_duplicate(p->arena, (void *)&value, 1, sizeof value);
    enter_name(p, (dfg_name){value->name, value->location, values, 1, NULL}, may_shadow);
}

dfg_value *firth_dfg_parse_new_value(dfg_parser *p) {
    firth_location location = firth_dfg_here(p);
    return firth_dfg_new_value(p->m, firth_dfg_name(p, '%'), location, NULL);
}

dfg_value *firth_dfg_parse_argument(dfg_parser *p) {
    dfg_value *value = firth_dfg_parse_new_value(p);
    value->type = firth_dfg_parse_type_after(p, ":");
    firth_dfg_parse_attributes(p, NULL);
    firth_dfg_skip_location(p);
    return value;
}

static dfg_value *parse_use(dfg_parser *p) {
    firth_location location = firth_dfg_here(p);
    const char *text = firth_dfg_name(p, '%');
    const dfg_name *name = firth_look_up(&p->names, text);
    if (!name) firth_dfg_refuse(p->m, location, "`%%%s` is not defined here", text);
    int64_t index = firth_dfg_accept(p, "#") ? firth_dfg_parse_integer(p) : 0;
    if (index < 0 || index >= name->count)
        firth_dfg_refuse(p->m, location, "`%%%s` has only %s", text,
                         firth_dfg_count(p->m, name->count, "value"));
    return name->values[index];
}

/* Operands. */

dfg_value *firth_dfg_parse_end(dfg_parser *p, dfg_op *op, dfg_role role) {
    static const char *const roles[] = {"a value", "an input or a channel's receiving end",
                                        "an output or a channel's sending end"};
    firth_location mention = firth_dfg_here(p);
    dfg_value *value = parse_use(p);
    if (value->role != role)
        firth_dfg_refuse(p->m, mention, "`%%%s` is %s, but %s needs %s here", value->name,
                         roles[value->role], op->name, roles[role]);
    firth_dfg_add_operand(p->m, op, value, mention);
    return value;
}

dfg_value *firth_dfg_parse_operand(dfg_parser *p, dfg_op *op) {
    return firth_dfg_parse_end(p, op, DFG_DATA);
}

void firth_dfg_parse_operands(dfg_parser *p, dfg_op *op) {
    if (*p->at != '%') return;
    do
        firth_dfg_parse_operand(p, op);
    while (firth_dfg_accept(p, ","));
}

void firth_dfg_parse_exactly(dfg_parser *p, dfg_op *op, int count) {
    for (int i = 0; i < count; i++) {
        if (i) firth_dfg_expect(p, ",");
        firth_dfg_parse_operand(p, op);
    }
}

/* Each flag only allows more than Firth does anyway. */
const dfg_type *firth_dfg_parse_tail(dfg_parser *p, dfg_op *op) {
    static const char *const flags[] = {"to_nearest_even", "exact", "nneg", "overflow", "fastmath"};
    for (int i = 0; i < FIRTH_COUNT(flags); i++)
        if (firth_dfg_accept(p, flags[i]) && *p->at == '<') firth_dfg_skip_brackets(p);
    firth_dfg_parse_attributes(p, op);
    return firth_dfg_parse_type_after(p, ":");
}

void firth_dfg_parse_function_tail(dfg_parser *p, dfg_op *op) {
    firth_dfg_parse_attributes(p, op);
    firth_dfg_expect(p, ":");
    dfg_signature signature = firth_dfg_parse_signature(p);
    firth_dfg_check_operands(p, op, 0, op->operands.count, signature.inputs);
    FIRTH_EACH (type, signature.results)
        firth_dfg_add_result(p->m, op, *type);
}

void firth_dfg_parse_typed_operands(dfg_parser *p, dfg_op *op) {
    int first = op->operands.count;
    firth_dfg_parse_attributes(p, op);
    firth_dfg_parse_operands(p, op);
    if (op->operands.count == first) return;
    firth_dfg_parse_attributes(p, op);
    firth_dfg_expect(p, ":");
    firth_dfg_check_operands(p, op, first, op->operands.count, firth_dfg_parse_types(p));
}

/* Checks. */

void firth_dfg_complain(dfg_parser *p, const dfg_op *op, const char *format, ...) {
    firth_text complaint = {.arena = p->arena};
    va_list arguments;
    va_start(arguments, format);
    firth_vprint(&complaint, format, arguments);
    va_end(arguments);
    firth_dfg_refuse(p->m, op->location, "%s %s", op->name, firth_string(&complaint));
}

void firth_dfg_check_operand(dfg_parser *p, const dfg_op *op, int index, const dfg_type *type) {
    const dfg_value *value = op->operands.items[index];
    if (value->type == type) return;
    firth_dfg_refuse(p->m, op->mentions.items[index], "%s needs %s here, but `%%%s` %s %s (%s)",
                     op->name, type->name, value->name, value->role ? "carries" : "is",
                     value->type->name, firth_dfg_place(p->m, value->location));
}

void firth_dfg_check_operands(dfg_parser *p, const dfg_op *op, int first, int end,
                              dfg_types types) {
    if (end - first != types.count)
        firth_dfg_complain(p, op, "lists %s for %s", firth_dfg_count(p->m, types.count, "type"),
                           firth_dfg_count(p->m, end - first, "operand"));
    for (int i = 0; i < types.count; i++)
        firth_dfg_check_operand(p, op, first + i, types.items[i]);
}

void firth_dfg_check_kind(dfg_parser *p, const dfg_op *op, const dfg_type *type, dfg_kind kinds) {
    static const char *const names[] = {"an integer", "an index", "a float",
                                        "a vector",   "a tensor", "a memref"};
    if (type->kind & kinds) return;
    firth_text wanted = {.arena = p->arena};
    for (int i = 0; i < FIRTH_COUNT(names); i++)
        if (kinds & 1U << i) firth_print(&wanted, "%s%s", wanted.length ? " or " : "", names[i]);
    firth_dfg_complain(p, op, "needs %s, not %s", firth_string(&wanted), type->name);
}

void firth_dfg_check_given(dfg_parser *p, const dfg_op *op, int first, dfg_values wanted) {
    int count = op->operands.count - first;
    if (count != wanted.count)
        firth_dfg_complain(p, op, "gives %s, but must give %d",
                           firth_dfg_count(p->m, count, "value"), wanted.count);
    for (int i = 0; i < count; i++) {
        const dfg_value *given = op->operands.items[first + i], *declared = wanted.items[i];
        if (given->type == declared->type) continue;
        const char *mention = firth_dfg_place(p->m, op->mentions.items[first + i]);
        if (declared->role == DFG_SENDER)
            firth_dfg_refuse(p->m, declared->location,
                             "the output `%%%s` is %s, but %s gives it `%%%s`, which is %s, at %s",
                             declared->name, declared->type->name, op->name, given->name,
                             given->type->name, mention);
        firth_dfg_refuse(p->m, op->mentions.items[first + i],
                         "%s gives `%%%s`, which is %s, for the %s that is declared at %s",
                         op->name, given->name, given->type->name, declared->type->name,
                         firth_dfg_place(p->m, declared->location));
    }
}

void firth_dfg_check_last(dfg_parser *p, const dfg_region *region, const char *name, int first,
                          dfg_values wanted) {
    const dfg_op *last = region->last;
    if (!last && !first && !wanted.count) return;
    if (!last || strcmp(last->rule->name, name) != 0)
        firth_dfg_refuse(p->m, last ? last->location : region->end, "this region must end with %s",
                         name);
    firth_dfg_check_given(p, last, first, wanted);
}

/* Operations. */

static dfg_names parse_result_names(dfg_parser *p) {
    dfg_names names = {0};
    while (*p->at == '%' || names.count) {
        if (!firth_dfg_has_item(p, names.count, "=")) break;
        dfg_name name = {.location = firth_dfg_here(p)};
        name.text = firth_dfg_name(p, '%');
        name.count = firth_dfg_accept(p, ":") ? firth_dfg_parse_integer(p) : 1;
        if (name.count < 1 || name.count > DFG_MOST_ELEMENTS)
            firth_dfg_refuse(p->m, name.location, "no operation has that many results");
        FIRTH_PUSH(p->arena, names, name);
    }
    return names;
}

static void name_results(dfg_parser *p, dfg_op *op, dfg_names names) {
    int64_t count = 0;
    FIRTH_EACH (name, names)
        count += name->count;
    if (count && count != op->results.count)
        firth_dfg_complain(p, op, "has %s, but is given %s",
                           firth_dfg_count(p->m, op->results.count, "result"),
                           firth_dfg_count(p->m, count, "name"));
    dfg_value **next = op->results.items;
    FIRTH_EACH (name, names) {
        name->values = next;
        for (int i = 0; i < name->count; i++, next++) {
            (*next)->location = name->location;
            (*next)->name =
                name->count > 1 ? firth_format(p->arena, "%s#%d", name->text, i) : name->text;
        }
        enter_name(p, *name, false);
    }
}

/* An operation that has no rule may still be written like this. It then cannot run. */
static void parse_generic(dfg_parser *p, dfg_op *op) {
    firth_dfg_require(p, op, !op->rule || op->rule->check,
                      "is not taken in the generic form; write it without quotes");
    firth_dfg_expect(p, "(");
    firth_dfg_parse_operands(p, op);
    firth_dfg_expect(p, ")");
    if (firth_dfg_accept(p, "<")) {
        firth_dfg_parse_attributes(p, op);
        firth_dfg_expect(p, ">");
    }
    firth_dfg_require(p, op, *p->at != '(', "is not supported");
    firth_dfg_parse_function_tail(p, op);
}

static void parse_op(dfg_parser *p) {
    dfg_names names = parse_result_names(p);
    firth_location location = firth_dfg_here(p);
    bool is_generic = *p->at == '"';
    const char *name = is_generic ? firth_dfg_string(p) : firth_dfg_word(p, "an operation or `}`");
    dfg_op *op = firth_dfg_new_op(p->m, p->region, name, location);
    op->is_generic = is_generic;
    if (is_generic)
        parse_generic(p, op);
    else if (op->rule)
        op->rule->parse(p, op);
    else
        firth_dfg_refuse(p->m, location, "the operation `%s` is not supported", name);
    if (op->rule && op->rule->check) op->rule->check(p, op);
    op->end = p->m->op_count;
    firth_dfg_skip_location(p);
    name_results(p, op, names);
    firth_dfg_refuse_definition(p);
    if (op->rule && op->rule->flags & DFG_ENDS && *p->at && *p->at != '}')
        firth_dfg_complain(p, op, "must be the last operation of its region");
}

static void parse_label(dfg_parser *p, dfg_region *region) {
    firth_location location = firth_dfg_here(p);
    firth_dfg_name(p, '^');
    int known = region->arguments.count;
    if (firth_dfg_accept(p, "("))
        while (firth_dfg_has_item(p, region->arguments.count - known, ")"))
            FIRTH_PUSH(p->arena, region->arguments, firth_dfg_parse_argument(p));
    firth_dfg_expect(p, ":");

    if (known != region->arguments.count && !region->names_arguments)
        firth_dfg_refuse(p->m, location, "this block takes no arguments");
}

void firth_dfg_parse_region(dfg_parser *p, dfg_region *region, bool may_shadow) {
    dfg_region *outer = p->region;
    int visible = p->visible.count;
    firth_dfg_descend(p);
    firth_dfg_expect(p, "{");
    if (*p->at == '^') parse_label(p, region);
    firth_dfg_refuse_definition(p);
    p->region = region;
    FIRTH_EACH (argument, region->arguments) {
        (*argument)->region = region;
        firth_dfg_define(p, *argument, may_shadow);
    }
    while (*p->at != '}') {
        if (*p->at == '^')
            firth_dfg_refuse(p->m, firth_dfg_here(p),
                             "a region may have only one block; write branches with scf");
        parse_op(p);
    }
    region->end = firth_dfg_here(p);
    firth_dfg_expect(p, "}");
    forget_names(p, visible);
    p->region = outer;
    p->depth--;
}
