/* A rule has the form of a built entry, so Firth's own output can serve as one. */
#include "driver/function/rules.h"

#include "driver/function/subject.h"
#include "driver/prototype.h"
#include "ir/expression.h"

#include <string.h>

typedef struct ruling {
    const firth_c_job *job;
    firth_arena *arena;
    const c_definition *function;
    const c_definition *namer; /* a rule, which names the parameters even if G does not */
    firth_c_foreign *foreign;
    firth_graph *pool;
    const char *prefix;
} ruling;

static const c_definition *find_prototype(const firth_c_unit *unit, const char *name) {
    return firth_c_map_find(&unit->prototypes, name);
}

bool firth_is_rule(const firth_c_unit *unit, const char *name) {
    const char *ending = strrchr(name, '_');
    return ending && (strcmp(ending, "_vjp") == 0 || strcmp(ending, "_jvp") == 0) &&
           find_prototype(unit, firth_format(unit->arena, "%.*s", (int)(ending - name), name));
}

static bool is_array(const c_type *type) {
    return type->kind == C_POINTER;
}

static const c_type *number_in(const c_type *type) {
    return is_array(type) ? firth_c_element_type(type->target) : type;
}

static bool can_be_written(const c_type *type) {
    return is_array(type) && !number_in(type)->is_const;
}

static const char *name_at(const ruling *r, int index) {
    const c_variables *named = &r->namer->parameters;
    const char *name = index < named->count ? named->items[index]->name : "";
    if (!*name) name = r->function->parameters.items[index]->name;
    return *name ? name : firth_format(r->arena, "x%d", index + 1);
}

/* Prototypes */

static void add_parameter(firth_arena *arena, firth_strings *list, const char *before,
                          const c_type *type, const char *after, const char *name) {
    if (firth_is_floating(number_in(type)->scalar))
        FIRTH_PUSH(arena, *list,
                   firth_format(arena, "%s%s %sd_%s", before, number_in(type)->name, after, name));
}

static const char *expected_prototype(const ruling *r, bool is_reverse) {
    const c_definition *f = r->function;
    firth_strings all = {0}, results = {0}, inputs = {0};
    for (int i = 0; i < f->parameters.count; i++) {
        const c_variable *own = f->parameters.items[i];
        const char *name = name_at(r, i);
        FIRTH_PUSH(r->arena, all,
                   firth_format(r->arena, "%s%s%s", own->declaration, *own->name ? "" : " ",
                                *own->name ? "" : name));
        if (can_be_written(own->type))
            add_parameter(r->arena, &results, is_reverse ? "const " : "", own->type, "*", name);
        else
            add_parameter(r->arena, &inputs, !is_reverse && is_array(own->type) ? "const " : "",
                          own->type, is_reverse || is_array(own->type) ? "*" : "", name);
    }
    add_parameter(r->arena, &results, "", f->result, is_reverse ? "" : "*", "return");
    firth_strings groups[] = {is_reverse ? results : inputs, is_reverse ? inputs : results};
    for (int i = 0; i < FIRTH_COUNT(groups); i++)
        FIRTH_EACH (parameter, groups[i])
            FIRTH_PUSH(r->arena, all, *parameter);
    return firth_format(r->arena, "%s %s_%s(%s)", f->result_text, f->name,
                        is_reverse ? "vjp" : "jvp", firth_join(r->arena, all));
}

static bool are_alike(const c_type *a, const c_type *b) {
    return is_array(a) == is_array(b) && firth_c_same_type(number_in(a), number_in(b));
}

/* The parameter that `name` is the derivative of, FIRTH_RETURNED, or past the last. */
static int find_owner(const ruling *r, const c_definition *rule, const char *name) {
    int count = r->function->parameters.count, owner = 0;
    if (strcmp(name, "d_return") == 0) return FIRTH_RETURNED;
    if (strncmp(name, "d_", 2) != 0) return count;
    while (owner < count && strcmp(rule->parameters.items[owner]->name, name + 2) != 0)
        owner++;
    return owner;
}

static bool fits_as_derivative(const ruling *r, const c_type *type, int owner, bool is_reverse) {
    const c_type *own =
        owner == FIRTH_RETURNED ? r->function->result : r->function->parameters.items[owner]->type;
    bool is_result = owner == FIRTH_RETURNED || r->foreign->operands.items[owner].is_written;
    if (!firth_is_floating(number_in(own)->scalar) ||
        !firth_c_same_type(number_in(own), number_in(type)))
        return false;
    if (is_result != is_reverse) return can_be_written(type);
    return is_array(own) == is_array(type);
}

/* NULL, or what is wrong with the rule. */
static const char *add_derivatives(const ruling *r, const c_definition *rule, bool is_reverse,
                                   firth_external *external) {
    int count = r->function->parameters.count;
    for (int i = count; i < rule->parameters.count; i++) {
        const c_variable *parameter = rule->parameters.items[i];
        int owner = find_owner(r, rule, parameter->name);
        if (owner == count)
            return firth_format(r->arena,
                                "its parameter %d is not named d_ and then as one of "
                                "the first %d, or d_return",
                                i + 1, count);
        if (!fits_as_derivative(r, parameter->type, owner, is_reverse))
            return firth_format(r->arena, "`%s` has the wrong type", parameter->name);
        bool is_result = owner == FIRTH_RETURNED || r->foreign->operands.items[owner].is_written;
        bool is_written = can_be_written(parameter->type) && (is_result || is_reverse);
        bool is_read = !is_written || (is_result && owner != FIRTH_RETURNED);
        FIRTH_PUSH(r->arena, external->formals,
                   (firth_formal){parameter->name, is_read, is_written, owner});
    }
    return NULL;
}

static const char *compare_parameters(const ruling *r, const c_definition *rule) {
    const c_variables *own = &r->function->parameters;
    if (rule->is_variadic || rule->parameters.count <= own->count)
        return "it must have the function's parameters, and then derivatives";
    for (int i = 0; i < own->count; i++)
        if (!are_alike(own->items[i]->type, rule->parameters.items[i]->type))
            return firth_format(r->arena, "its parameter %d differs from the function's", i + 1);
    return NULL;
}

static firth_external external_for(const ruling *r, const c_definition *function) {
    firth_external external = {function->name,
                               firth_format(r->arena, "%s_%s", r->prefix, function->name),
                               .location = function->location};
    for (int i = 0; i < r->foreign->operands.count; i++) {
        const firth_c_operand *operand = &r->foreign->operands.items[i];
        FIRTH_PUSH(r->arena, external.formals,
                   (firth_formal){name_at(r, i), true, operand->is_written, i});
    }
    return external;
}

static void refuse(const ruling *r, const c_definition *rule, bool is_reverse, const char *flaw) {
    if (!flaw || r->foreign->refusal) return;
    r->foreign->external.location = rule->location;
    r->foreign->refusal =
        firth_format(r->arena, "`%s` is no derivative of `%s`, since %s; declare it as %s",
                     rule->name, r->function->name, flaw, expected_prototype(r, is_reverse));
}

static const firth_external *describe_rule(const ruling *r, const c_definition *rule,
                                           bool is_reverse) {
    if (!rule) return NULL;
    firth_external external = external_for(r, rule);
    refuse(r, rule, is_reverse, add_derivatives(r, rule, is_reverse, &external));
    return firth_duplicate(r->arena, &external, 1, sizeof external);
}

/* Lengths */

static firth_node *argument_named(const ruling *r, const c_definition *owner, const char *name) {
    for (int i = 0; i < r->function->parameters.count; i++) {
        const c_variable *parameter = owner->parameters.items[i];
        if (strcmp(parameter->name, name) == 0 && !is_array(parameter->type))
            return firth_pure(r->pool,
                              &(firth_node){FIRTH_DYNAMIC_CONSTANT, FIRTH_I64, .index = i});
    }
    return NULL;
}

/* NULL unless it is arithmetic on the arguments. */
static firth_node *declared_extent(const ruling *r, const c_definition *owner, const c_node *node) {
    if (!firth_is_integer(node->type->scalar)) return NULL;
    if (node->op == C_CONSTANT) return firth_number(r->pool, FIRTH_I64, node->constant.integer);
    if (node->op == C_VARIABLE) return argument_named(r, owner, node->variable->name);
    if (node->op == C_CAST) return declared_extent(r, owner, node->children[0]);
    if (node->op != C_BINARY || node->operation >= FIRTH_LT) return NULL;
    firth_node *left = declared_extent(r, owner, node->children[0]),
               *right = declared_extent(r, owner, node->children[1]);
    return left && right ? firth_binary(r->pool, node->operation, left, right) : NULL;
}

static firth_node *declared_length(const ruling *r, const c_definition *owner, int index) {
    const c_type *type = owner->parameters.items[index]->type;
    firth_node *length = type->length ? firth_number(r->pool, FIRTH_I64, 1) : NULL;
    for (; length && type->target; type = type->target) {
        firth_node *extent = type->length >= 0 ? firth_number(r->pool, FIRTH_I64, type->length)
                             : type->extent    ? declared_extent(r, owner, type->extent)
                                               : NULL;
        length = extent ? firth_binary(r->pool, FIRTH_MULTIPLY, length, extent) : NULL;
    }
    return length;
}

static firth_node *over_arguments(const ruling *r, const c_definition *owner, firth_node *node) {
    if (node->op == FIRTH_LOAD) return argument_named(r, owner, node->variable->name);
    firth_node model = *node, *inputs[3];
    for (int i = 0; i < node->input_count; i++)
        if (!(inputs[i] = over_arguments(r, owner, node->inputs[i]))) return NULL;
    model.inputs = inputs;
    return firth_pure(r->pool, &model);
}

/* What the body shows, if it is understood. Only G's own tells what is written. */
static void study(const ruling *r, const c_definition *owner) {
    const firth_c_function *function = firth_c_find_function(r->job->unit, owner->name);
    firth_c_job plain = *r->job;
    plain.options = (firth_options){.cpu = plain.options.cpu};
    firth_c_subject subject;
    if (!function || firth_study_c_function(&plain, function, &subject) != FIRTH_OK) return;
    for (int k = 0; k < subject.inputs.count; k++)
        for (int i = 0; i < r->foreign->operands.count; i++) {
            const firth_tensor_port *port = &subject.program->inputs.items[k];
            firth_c_operand *operand = &r->foreign->operands.items[i];
            firth_node *length = subject.inputs.items[k].length;
            if (!operand->is_array || strcmp(port->name, owner->parameters.items[i]->name) != 0)
                continue;
            if (owner == r->function) operand->is_written &= port->is_written;
            if (!operand->length && length && !firth_is_constant(length, 0))
                operand->length = over_arguments(r, owner, length);
        }
}

static bool lacks_a_length(const ruling *r) {
    FIRTH_EACH (operand, r->foreign->operands)
        if (operand->is_array && !operand->length) return true;
    return false;
}

static void add_operands(const ruling *r, const c_definition *const *rules) {
    const c_definition *f = r->function;
    for (int i = 0; i < f->parameters.count; i++) {
        const c_type *type = f->parameters.items[i]->type;
        firth_c_operand operand = {number_in(type)->scalar, is_array(type), true,
                                   .is_written = can_be_written(type)};
        if (operand.is_array) operand.length = declared_length(r, f, i);
        for (int k = 0; k < 2 && operand.is_array; k++) {
            if (!rules[k]) continue;
            operand.is_written &= can_be_written(rules[k]->parameters.items[i]->type);
            if (!operand.length) operand.length = declared_length(r, rules[k], i);
        }
        FIRTH_PUSH(r->arena, r->foreign->operands, operand);
    }
    study(r, f);
    for (int k = 0; k < 2 && lacks_a_length(r); k++)
        if (rules[k]) study(r, rules[k]);
}

/* An array with a seed alone is taken to be overwritten, all of it. */
static void mark_overwritten(const ruling *r) {
    const firth_external *vjp = r->foreign->external.vjp;
    for (int i = r->foreign->operands.count; vjp && i < vjp->formals.count; i++) {
        const firth_formal *formal = &vjp->formals.items[i];
        if (formal->of != FIRTH_RETURNED && !formal->is_written)
            r->foreign->operands.items[formal->of].is_all_written = true;
    }
}

static const char *check_function(const ruling *r) {
    const c_definition *f = r->function;
    bool is_plain = !f->is_variadic && (f->result->kind == C_VOID || f->result->kind == C_SCALAR);
    FIRTH_EACH (parameter, f->parameters)
        is_plain &= number_in((*parameter)->type)->kind == C_SCALAR &&
                    firth_dtype_of(number_in((*parameter)->type)->scalar);
    if (is_plain) return NULL;
    return firth_format(r->arena,
                        "`%s` has a derivative of its own, so it must take only numbers and arrays "
                        "of them, and return a number or nothing",
                        f->name);
}

firth_c_foreign *firth_find_rules(const firth_c_job *job, const c_definition *function,
                                  const char *prefix) {
    firth_arena *arena = job->arena;
    const c_definition *rules[] = {
        find_prototype(job->unit, firth_format(arena, "%s_vjp", function->name)),
        find_prototype(job->unit, firth_format(arena, "%s_jvp", function->name))};
    if ((!rules[0] && !rules[1]) || !function->result) return NULL;
    firth_c_foreign *foreign = FIRTH_NEW(arena, firth_c_foreign);
    ruling r = {
        job,   arena, function, rules[0] ? rules[0] : rules[1], foreign, firth_new_pool(arena),
        prefix};
    *foreign = (firth_c_foreign){.external.location = function->location,
                                 .kind = FIRTH_C_RULED,
                                 .data = function,
                                 .refusal = check_function(&r)};
    for (int k = 0; k < 2; k++)
        if (rules[k]) refuse(&r, rules[k], k == 0, compare_parameters(&r, rules[k]));
    if (foreign->refusal) return foreign;
    add_operands(&r, rules);
    foreign->external = external_for(&r, function);
    foreign->external.vjp = describe_rule(&r, rules[0], true);
    foreign->external.jvp = describe_rule(&r, rules[1], false);
    mark_overwritten(&r);
    return foreign;
}

/* Thunks */

static void print_thunk(firth_text *declarations, firth_text *definitions, const firth_c_unit *unit,
                        const firth_external *external, bool returns) {
    firth_arena *arena = declarations->arena;
    const c_definition *f = find_prototype(unit, external->name);
    firth_strings parameters = {0}, arguments = {0};
    for (int i = 0; i < f->parameters.count; i++) {
        const c_type *type = f->parameters.items[i]->type;
        FIRTH_PUSH(
            arena, parameters,
            firth_format(arena, "%s%s_%d",
                         is_array(type) ? "const void *" : firth_spell_type(type->scalar, true),
                         is_array(type) ? "" : " ", i));
        FIRTH_PUSH(arena, arguments,
                   firth_format(arena, "%s_%d", is_array(type) ? "(void *)" : "", i));
    }
    returns &= f->result->kind == C_SCALAR;
    const char *head = firth_format(
        arena, "static %s %s(%s)", returns ? firth_spell_type(f->result->scalar, true) : "void",
        external->symbol, parameters.count ? firth_join(arena, parameters) : "void");
    firth_print(declarations, "%s __attribute__((unused));\n", head);
    firth_print(definitions, "%s {\n    %s(%s)(%s);\n}\n\n", head, returns ? "return " : "",
                f->name, firth_join(arena, arguments));
}

void firth_print_thunks(firth_text *declarations, firth_text *definitions, const firth_c_unit *unit,
                        const firth_external *external) {
    print_thunk(declarations, definitions, unit, external, true);
    if (external->vjp) print_thunk(declarations, definitions, unit, external->vjp, false);
    if (external->jvp) print_thunk(declarations, definitions, unit, external->jvp, false);
}
