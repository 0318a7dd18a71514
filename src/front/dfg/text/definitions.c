/* What a file holds: aliases, functions, processes, operators, regions and globals.
 *
 * An operator becomes the process that it stands for. Symbols are resolved once all are known. */
#include "front/dfg/text/parser.h"

#include <string.h>

static const char *const sort_names[] = {"a function", "a process or an operator", "a region",
                                         "a global"};

static dfg_definition *begin_definition(dfg_parser *p, dfg_sort sort) {
    if (!firth_dfg_accept(p, "private") && !firth_dfg_accept(p, "public"))
        firth_dfg_accept(p, "nested");
    dfg_definition *d = p->definition = FIRTH_NEW(p->arena, dfg_definition);
    d->sort = sort;
    d->location = firth_dfg_here(p);
    d->name = firth_dfg_symbol(p);
    const dfg_definition *namesake = firth_look_up(&p->m->symbols, d->name);
    if (namesake)
        firth_dfg_refuse(p->m, d->location, "`@%s` is already defined, at %s", d->name,
                         firth_dfg_place(p->m, namesake->location));
    firth_enter_word(&p->m->symbols, d->name, d);
    FIRTH_PUSH(p->arena, p->m->definitions, d);
    p->names = (firth_dictionary){.arena = p->arena};
    p->visible.count = 0;
    return d;
}

static void skip_attributes(dfg_parser *p) {
    if (firth_dfg_accept(p, "attributes")) firth_dfg_parse_attributes(p, NULL);
}

static bool has_body(const dfg_parser *p) {
    return *p->at == '{' && !firth_dfg_sees(p, "{-#");
}

/* Functions. */

static dfg_value *parse_nameless(dfg_parser *p) {
    firth_location location = firth_dfg_here(p);
    return firth_dfg_new_value(p->m, NULL, location, firth_dfg_parse_type(p));
}

static dfg_values parse_formals(dfg_parser *p) {
    dfg_values values = {0};
    firth_dfg_expect(p, "(");
    while (firth_dfg_has_item(p, values.count, ")")) {
        FIRTH_PUSH(p->arena, values,
                   *p->at == '%' ? firth_dfg_parse_argument(p) : parse_nameless(p));
        firth_dfg_parse_attributes(p, NULL);
    }
    return values;
}

static void parse_function(dfg_parser *p) {
    dfg_definition *d = begin_definition(p, DFG_FUNCTION);
    d->inputs = parse_formals(p);
    if (firth_dfg_accept(p, "->")) {
        if (*p->at == '(')
            d->outputs = parse_formals(p);
        else
            FIRTH_PUSH(p->arena, d->outputs, parse_nameless(p));
    }
    skip_attributes(p);
    if (!has_body(p)) return;
    FIRTH_EACH (input, d->inputs)
        if (!(*input)->name)
            firth_dfg_refuse(p->m, (*input)->location,
                             "an argument of a function with a body needs a name");
    d->body = FIRTH_NEW(p->arena, dfg_region);
    d->body->arguments = d->inputs;
    firth_dfg_parse_region(p, d->body, false);
    firth_dfg_check_last(p, d->body, "func.return", 0, d->outputs);
}

/* Processes, operators and regions. */

static dfg_values parse_list(dfg_parser *p, const char *keyword, dfg_role role) {
    dfg_values values = {0};
    if (!firth_dfg_accept(p, keyword)) return values;
    firth_dfg_expect(p, "(");
    while (firth_dfg_has_item(p, values.count, ")")) {
        FIRTH_PUSH(p->arena, values, firth_dfg_parse_argument(p));
        values.items[values.count - 1]->role = role;
        firth_dfg_define(p, values.items[values.count - 1], false);
    }
    return values;
}

static dfg_definition *parse_ports(dfg_parser *p, dfg_sort sort) {
    dfg_definition *d = begin_definition(p, sort);
    d->inputs = parse_list(p, "inputs", DFG_RECEIVER);
    d->outputs = parse_list(p, "outputs", DFG_SENDER);
    skip_attributes(p);
    return d;
}

static void parse_body(dfg_parser *p, dfg_definition *d) {
    d->body = FIRTH_NEW(p->arena, dfg_region);
    firth_dfg_parse_region(p, d->body, false);
    if (d->body->last) firth_dfg_complain(p, d->body->last, "has no place here");
}

static void parse_process(dfg_parser *p) {
    dfg_definition *d = parse_ports(p, DFG_PROCESS);
    if (has_body(p))
        parse_body(p, d);
    else
        firth_dfg_call_namesake(p->m, d);
}

static void parse_network(dfg_parser *p) {
    dfg_definition *d = parse_ports(p, DFG_REGION);
    d->is_network = true;
    parse_body(p, d);
}

/* In the older spelling dfg.yield gives the tokens. In the newer, dfg.output has pushed them. */
static void end_firing(dfg_parser *p, const dfg_definition *d, dfg_region *trip) {
    bool has_output = false;
    FIRTH_EACH (op, trip->ops)
        has_output |= strcmp((*op)->name, "dfg.output") == 0;
    if (!has_output && d->outputs.count) {
        if (trip->arguments.count || !trip->last)
            firth_dfg_refuse(p->m, trip->end, "`@%s` must give its outputs with dfg.output",
                             d->name);
        firth_dfg_check_last(p, trip, "dfg.yield", 0, d->outputs);
        for (int i = 0; i < d->outputs.count; i++)
            firth_dfg_add_push(p->m, trip, trip->last->operands.items[i], d->outputs.items[i],
                               trip->last->mentions.items[i]);
        trip->last = NULL;
    }
    firth_dfg_check_last(p, trip, "dfg.yield", 0, trip->arguments);
}

static void parse_operator(dfg_parser *p) {
    dfg_definition *d = parse_ports(p, DFG_PROCESS);
    dfg_values state = parse_list(p, "iter_args", DFG_DATA);
    skip_attributes(p);
    if (!state.count && !has_body(p) && !firth_dfg_sees(p, "initialize")) {
        firth_dfg_call_namesake(p->m, d);
        return;
    }
    p->names = (firth_dictionary){.arena = p->arena};
    p->is_operator = true;
    d->body = FIRTH_NEW(p->arena, dfg_region);
    if (state.count || firth_dfg_sees(p, "initialize")) {
        firth_dfg_expect(p, "initialize");
        firth_dfg_parse_region(p, d->body, false);
        firth_dfg_check_last(p, d->body, "dfg.yield", 0, state);
        skip_attributes(p);
    }
    dfg_region *trip = firth_dfg_add_firing(p->m, d);
    for (int i = 0; i < state.count; i++)
        firth_dfg_add_operand(p->m, trip->owner, d->body->last->operands.items[i], d->location);
    FIRTH_EACH (pull, trip->ops)
        firth_dfg_define(p, (*pull)->results.items[0], false);
    trip->arguments = state;
    firth_dfg_parse_region(p, trip, false);
    end_firing(p, d, trip);
    p->is_operator = false;
}

/* The rest. */

static void parse_global(dfg_parser *p) {
    if (*p->at == '"') firth_dfg_string(p);
    bool is_constant = firth_dfg_accept(p, "constant"), is_uniform;
    dfg_definition *d = begin_definition(p, DFG_GLOBAL);
    d->is_constant = is_constant;
    d->type = firth_dfg_parse_type_after(p, ":");
    if (d->type->kind != DFG_MEMREF)
        firth_dfg_refuse(p->m, d->location, "a global is a memref, not %s", d->type->name);
    if (firth_dfg_accept(p, "=") && !firth_dfg_accept(p, "uninitialized"))
        d->initial = firth_dfg_parse_attribute(p);
    if (d->initial && !d->type->is_opaque)
        firth_dfg_elements_of(p->m, d->initial, d->type, &is_uniform);
    if (has_body(p)) firth_dfg_parse_attributes(p, NULL);
}

static void parse_alias(dfg_parser *p) {
    firth_location location = firth_dfg_here(p);
    char sigil = *p->at;
    firth_dictionary *aliases = sigil == '!' ? &p->type_aliases : &p->attribute_aliases;
    const char *name = firth_dfg_name(p, sigil);
    if (firth_look_up(aliases, name))
        firth_dfg_refuse(p->m, location, "`%c%s` is already defined", sigil, name);
    firth_dfg_expect(p, "=");
    if (sigil == '!') {
        firth_dfg_accept(p, "type");
        firth_enter_word(aliases, name, firth_dfg_parse_type(p));
    } else {
        firth_enter_word(aliases, name, firth_dfg_parse_attribute(p));
    }
}

static void parse_definition(dfg_parser *p);

static void parse_nested_module(dfg_parser *p) {
    if (*p->at == '@') firth_dfg_symbol(p);
    skip_attributes(p);
    firth_dfg_descend(p);
    firth_dfg_expect(p, "{");
    while (!firth_dfg_accept(p, "}"))
        parse_definition(p);
    p->depth--;
}

static const struct {
    const char *keyword;
    void (*parse)(dfg_parser *);
} kinds[] = {
    {"func.func", parse_function},           {"dfg.process", parse_process},
    {"dfg.operator", parse_operator},        {"dfg.region", parse_network},
    {"memref.global", parse_global},         {"module", parse_nested_module},
    {"builtin.module", parse_nested_module},
};

void firth_dfg_refuse_definition(dfg_parser *p) {
    for (int i = 0; i < FIRTH_COUNT(kinds); i++)
        if (firth_dfg_sees(p, kinds[i].keyword))
            firth_dfg_refuse(
                p->m, firth_dfg_here(p),
                "a `}` is missing before this `%s`, which cannot be inside another definition",
                kinds[i].keyword);
}

static void parse_definition(dfg_parser *p) {
    if (*p->at == '!' || *p->at == '#') {
        parse_alias(p);
        return;
    }
    for (int i = 0; i < FIRTH_COUNT(kinds); i++) {
        if (!firth_dfg_accept(p, kinds[i].keyword)) continue;
        kinds[i].parse(p);
        firth_dfg_skip_location(p);
        return;
    }
    if (*p->at == '"')
        firth_dfg_refuse(p->m, firth_dfg_here(p),
                         "definitions are not taken in the generic form; print them without it");
    firth_dfg_expected(p, "func.func, dfg.process, dfg.operator, dfg.region or an alias");
}

/* Symbols. */

static void check_match(dfg_parser *p, const dfg_op *op, dfg_values declared, dfg_values given,
                        int first, int end, const char *noun) {
    int count = end - first;
    const dfg_definition *target = op->target;
    if (count != declared.count)
        firth_dfg_refuse(p->m, op->location, "`@%s` has %s (%s), but this has %d", target->name,
                         firth_dfg_count(p->m, declared.count, noun),
                         firth_dfg_place(p->m, target->location), count);
    for (int i = 0; i < count; i++)
        if (given.items[first + i]->type != declared.items[i]->type)
            firth_dfg_refuse(p->m, op->location, "%s %d of `@%s` is %s (%s), but here it is %s",
                             noun, i + 1, target->name, declared.items[i]->type->name,
                             firth_dfg_place(p->m, declared.items[i]->location),
                             given.items[first + i]->type->name);
}

static void resolve(dfg_parser *p, dfg_op *op) {
    dfg_definition *target = op->target = firth_look_up(&p->m->symbols, op->text);
    if (!target) firth_dfg_refuse(p->m, op->location, "`@%s` is not defined", op->text);
    firth_dfg_require(p, op, (int)target->sort == op->rule->code, "needs %s, but `@%s` is %s",
                      sort_names[op->rule->code], op->text, sort_names[target->sort]);

    if (target->sort == DFG_GLOBAL) {
        firth_dfg_require(p, op, target->type == op->results.items[0]->type,
                          "needs the type of `@%s`, which is %s", op->text, target->type->name);
    } else if (target->sort == DFG_FUNCTION) {
        firth_dfg_require(p, op, !target->is_network, "cannot call `@%s`, which holds channels",
                          op->text);
        check_match(p, op, target->inputs, op->operands, 0, op->operands.count, "argument");
        check_match(p, op, target->outputs, op->results, 0, op->results.count, "result");
    } else {
        target->is_embedded = true;
        check_match(p, op, target->inputs, op->operands, 0, op->code, "input");
        check_match(p, op, target->outputs, op->operands, op->code, op->operands.count, "output");
    }
}

static void refuse_recursion(dfg_parser *p, dfg_definition *d, int depth) {
    if (d->visit == DFG_SEEN) return;
    d->visit = DFG_OPEN;
    FIRTH_EACH (op, d->references) {
        dfg_definition *target = (*op)->target;
        firth_dfg_require(p, *op, target->visit != DFG_OPEN,
                          "of `@%s` is recursive, which is not supported", target->name);
        firth_dfg_require(p, *op, depth < DFG_MOST_DEPTH, "nests more than %d levels deep",
                          DFG_MOST_DEPTH);
        refuse_recursion(p, target, depth + 1);
    }
    d->visit = DFG_SEEN;
}

void firth_dfg_parse_module(dfg_module *m, const char *path, firth_bytes text) {
    dfg_parser p = {.m = m, .arena = m->arena, .path = path};
    p.type_aliases.arena = p.attribute_aliases.arena = m->arena;
    firth_dfg_start_scanning(&p, text);
    while (*p.at && !firth_dfg_sees(&p, "{-#"))
        parse_definition(&p);
    FIRTH_EACH (d, m->definitions)
        FIRTH_EACH (op, (*d)->references)
            resolve(&p, *op);
    FIRTH_EACH (d, m->definitions)
        refuse_recursion(&p, *d, 0);
}
