/* Structured control flow. */
#include "front/dfg/lower/lowering.h"
#include "front/dfg/text/parser.h"

enum { MOST_CASES = 500, FIRST_CARRIED = 3 };

/* The value from outside the region that this one is an update of, or NULL. */
static const dfg_value *root_outside(const dfg_value *value, const dfg_region *region) {
    while (value && value->region == region)
        value = value->source;
    return value;
}

static void add_results(dfg_parser *p, dfg_op *op, dfg_types types) {
    FIRTH_EACH (type, types)
        firth_dfg_add_result(p->m, op, *type);
}

/* `(%a = %x, ...)`, whose names become the region's arguments. */
static void parse_carried(dfg_parser *p, dfg_op *op, dfg_region *region) {
    firth_dfg_expect(p, "(");
    for (int count = 0; firth_dfg_has_item(p, count, ")"); count++) {
        dfg_value *carried = firth_dfg_parse_new_value(p);
        firth_dfg_expect(p, "=");
        carried->type = firth_dfg_parse_operand(p, op)->type;
        FIRTH_PUSH(p->arena, region->arguments, carried);
    }
}

static dfg_place listed_place(dfg_lowering *l, dfg_store *store, bool is_owner) {
    if (!firth_dfg_base(store)->is_constant) firth_dfg_list(l, firth_dfg_base(store));
    return (dfg_place){store, is_owner};
}

static dfg_place new_place(dfg_lowering *l, const dfg_value *value) {
    if (firth_dfg_is_array(value->type))
        return listed_place(l, firth_dfg_store_for(l, value), true);
    return listed_place(l, firth_dfg_hold(l, firth_number(l->g, value->type->form.type, 0), 0),
                        true);
}

/* The places of what a loop carries, holding its first values. */
static dfg_place *enter_loop(dfg_lowering *l, const dfg_op *op, int first) {
    dfg_place *places = FIRTH_NEW_ARRAY(l->arena, dfg_place, op->operands.count - first);
    for (int i = first; i < op->operands.count; i++) {
        const dfg_value *value = op->operands.items[i];
        dfg_binding initial = l->bindings[value->id];
        if (!firth_dfg_is_array(value->type))
            initial = firth_dfg_owner(firth_dfg_hold(l, initial.scalar, 0));
        else if (value->type->kind == DFG_MEMREF)
            initial = firth_dfg_pass(l, op, i);
        else
            initial = firth_dfg_owner(firth_dfg_take(l, op, i));
        places[i - first] = listed_place(l, initial.store, initial.is_owner);
    }
    return places;
}

static void bind_all(dfg_lowering *l, dfg_values values, int first, const dfg_place *places) {
    for (int i = first; i < values.count; i++)
        l->bindings[values.items[i]->id] = firth_dfg_binding_of(places[i - first]);
}

/* Of the places, only a memref may change from here on. */
static void leave(dfg_lowering *l, const dfg_op *op, const dfg_place *places, int listed) {
    firth_dfg_unlist(l, listed);
    bind_all(l, op->results, 0, places);
    for (int i = 0; i < op->results.count; i++)
        if (firth_dfg_result_type(op, i)->kind == DFG_MEMREF && places[i].store->length)
            listed_place(l, places[i].store, true);
}

/* scf.for */

static void parse_for(dfg_parser *p, dfg_op *op) {
    dfg_region *body = firth_dfg_add_region(p->m, op, true);
    op->code = firth_dfg_accept(p, "unsigned");
    FIRTH_PUSH(p->arena, body->arguments, firth_dfg_parse_new_value(p));
    static const char *const keywords[] = {"=", "to", "step"};
    for (int i = 0; i < FIRST_CARRIED; i++) {
        firth_dfg_expect(p, keywords[i]);
        firth_dfg_parse_operand(p, op);
    }
    if (firth_dfg_accept(p, "iter_args")) {
        parse_carried(p, op, body);
        firth_dfg_expect(p, "->");
        dfg_types types = firth_dfg_parse_result_types(p);
        firth_dfg_check_operands(p, op, FIRST_CARRIED, op->operands.count, types);
        add_results(p, op, types);
    }
    const dfg_type *type =
        firth_dfg_accept(p, ":") ? firth_dfg_parse_type(p) : firth_dfg_named_type(p->m, "index");
    firth_dfg_check_kind(p, op, type, DFG_WHOLE);
    for (int i = 0; i < FIRST_CARRIED; i++)
        firth_dfg_check_operand(p, op, i, type);
    body->arguments.items[0]->type = type;
    for (int i = 0; i < op->results.count; i++)
        op->results.items[i]->source = op->operands.items[FIRST_CARRIED + i];
    firth_dfg_parse_region(p, body, false);
    firth_dfg_check_last(p, body, "scf.yield", 0, op->results);
    firth_dfg_parse_attributes(p, op);
}

static firth_node *bound(dfg_lowering *l, const dfg_op *op, int index) {
    firth_node *x = firth_dfg_operand(l, op, index)->scalar;
    x = (op->code ? firth_dfg_unsigned : firth_dfg_signed)(l->g, x);
    return x->type == FIRTH_U64 ? x : firth_convert(l->g, FIRTH_I64, x);
}

static void lower_for(dfg_lowering *l, const dfg_op *op) {
    firth_graph *g = l->g;
    const dfg_region *body = op->regions.items[0];
    int listed = l->listed.count;
    dfg_place *places = enter_loop(l, op, FIRST_CARRIED);
    firth_node *begin = bound(l, op, 0), *end = bound(l, op, 1), *step = bound(l, op, 2);
    dfg_versions carried;
    firth_node *index = firth_dfg_open_for(l, begin, end, step, &carried);
    firth_type type = body->arguments.items[0]->type->form.type;
    bool keeps_value = !op->code && firth_is_signed(type);
    l->bindings[body->arguments.items[0]->id] =
        (dfg_binding){.scalar = (keeps_value ? firth_narrow : firth_dfg_wrap)(g, type, index)};
    bind_all(l, body->arguments, 1, places);
    firth_dfg_lower_ops(l, body);
    firth_dfg_assign(l, places, body->last, 0);
    firth_dfg_close_for(l, carried);
    leave(l, op, places, listed);
}

/* scf.while */

static void parse_while(dfg_parser *p, dfg_op *op) {
    dfg_region *header = firth_dfg_add_region(p->m, op, true);
    if (*p->at == '(') parse_carried(p, op, header);
    firth_dfg_expect(p, ":");
    dfg_signature signature = firth_dfg_parse_signature(p);
    firth_dfg_check_operands(p, op, 0, op->operands.count, signature.inputs);
    add_results(p, op, signature.results);
    firth_dfg_parse_region(p, header, false);
    firth_dfg_check_last(p, header, "scf.condition", 1, op->results);
    firth_dfg_expect(p, "do");
    dfg_region *body = firth_dfg_add_region(p->m, op, true);
    body->names_arguments = true;
    firth_dfg_parse_region(p, body, false);
    bool fits = body->arguments.count == op->results.count;
    for (int i = 0; fits && i < op->results.count; i++)
        fits = body->arguments.items[i]->type == firth_dfg_result_type(op, i);
    firth_dfg_require(p, op, fits,
                      "must begin its body with `^bb0(...):` and arguments like its results");
    firth_dfg_check_last(p, body, "scf.yield", 0, header->arguments);
    if (firth_dfg_accept(p, "attributes")) firth_dfg_parse_attributes(p, op);
}

static void parse_condition(dfg_parser *p, dfg_op *op) {
    firth_dfg_expect(p, "(");
    firth_dfg_parse_operand(p, op);
    firth_dfg_check_operand(p, op, 0, firth_dfg_named_type(p->m, "i1"));
    firth_dfg_expect(p, ")");
    firth_dfg_parse_typed_operands(p, op);
}

/* An array that the header passes on stays where it is. */
static dfg_place *place_passed(dfg_lowering *l, const dfg_op *op, const dfg_place *carried) {
    const dfg_region *header = op->regions.items[0];
    dfg_place *places = FIRTH_NEW_ARRAY(l->arena, dfg_place, op->results.count);
    firth_map unclaimed = {.arena = l->arena};
    for (int i = 0; i < header->arguments.count; i++)
        if (carried[i].store->length)
            firth_put(&unclaimed, header->arguments.items[i], &carried[i]);
    for (int i = 0; i < op->results.count; i++) {
        const dfg_value *root = header->last->operands.items[1 + i];
        while (root->source && root->region == header)
            root = root->source;
        const dfg_place *same = firth_get(&unclaimed, root);
        places[i] = same ? *same : new_place(l, op->results.items[i]);
        firth_put(&unclaimed, root, NULL);
    }
    return places;
}

/* After a fault the values are arbitrary, and might keep it going for ever. */
static void lower_while(dfg_lowering *l, const dfg_op *op) {
    firth_graph *g = l->g;
    const dfg_region *header = op->regions.items[0], *body = op->regions.items[1];
    int listed = l->listed.count;
    dfg_place *places = enter_loop(l, op, 0), *passed = place_passed(l, op, places);
    firth_begin_loop(g);
    dfg_versions carried = firth_dfg_carry_all(l);
    l->depth++;
    bind_all(l, header->arguments, 0, places);
    firth_dfg_lower_ops(l, header);
    firth_dfg_assign(l, passed, header->last, 1);
    firth_dfg_unlist(l, carried.count);
    dfg_versions at_exit = firth_dfg_save(l);
    firth_node *goes_on = firth_dfg_operand(l, header->last, 0)->scalar;
    if (l->needs->has_faults)
        goes_on =
            firth_binary(g, FIRTH_AND, goes_on, firth_unary(g, FIRTH_NOT, l->has_faulted->version));
    firth_test_loop(g, goes_on);
    bind_all(l, body->arguments, 0, passed);
    firth_dfg_lower_ops(l, body);
    firth_dfg_assign(l, places, body->last, 0);
    l->depth--;
    firth_dfg_set_all_next(l, carried);
    firth_end_loop(g);
    firth_dfg_restore(l, at_exit);
    leave(l, op, passed, listed);
}

/* Choices. */

static void parse_side(dfg_parser *p, dfg_op *op) {
    dfg_region *side = firth_dfg_add_region(p->m, op, false);
    firth_dfg_parse_region(p, side, false);
    firth_dfg_check_last(p, side, "scf.yield", 0, op->results);
    for (int i = 0; i < op->results.count; i++) {
        const dfg_value *root = root_outside(side->last->operands.items[i], side);
        dfg_value *result = op->results.items[i];
        result->source = op->regions.count == 1 || result->source == root ? root : NULL;
    }
}

static void parse_head(dfg_parser *p, dfg_op *op, const char *selector) {
    if (selector) {
        firth_dfg_parse_operand(p, op);
        firth_dfg_check_operand(p, op, 0, firth_dfg_named_type(p->m, selector));
    }
    if (firth_dfg_accept(p, "->")) add_results(p, op, firth_dfg_parse_types(p));
}

static void parse_if(dfg_parser *p, dfg_op *op) {
    parse_head(p, op, "i1");
    parse_side(p, op);
    if (firth_dfg_accept(p, "else"))
        parse_side(p, op);
    else
        firth_dfg_require(p, op, !op->results.count, "has results, so it needs an `else`");
    firth_dfg_parse_attributes(p, op);
}

static void parse_switch(dfg_parser *p, dfg_op *op) {
    parse_head(p, op, "index");
    while (firth_dfg_accept(p, "case")) {
        int64_t value = firth_dfg_parse_integer(p);
        FIRTH_EACH (other, op->numbers)
            firth_dfg_require(p, op, *other != value, "has the case %lld twice", (long long)value);
        FIRTH_PUSH(p->arena, op->numbers, value);
        firth_dfg_require(p, op, op->numbers.count <= MOST_CASES, "has more than %d cases",
                          MOST_CASES);
        parse_side(p, op);
    }
    firth_dfg_expect(p, "default");
    parse_side(p, op);
}

/* An array that every side updates, or leaves alone, stays where it is. */
static dfg_place *place_results(dfg_lowering *l, const dfg_op *op) {
    dfg_place *places = FIRTH_NEW_ARRAY(l->arena, dfg_place, op->results.count);
    firth_map claimed = {.arena = l->arena};
    for (int i = 0; i < op->results.count; i++) {
        const dfg_value *result = op->results.items[i], *root = result->source;
        dfg_store *store = root ? l->bindings[root->id].store : NULL;
        bool is_free = store && !firth_get(&claimed, store) && firth_dfg_may_consume(l, op, root);
        if (is_free || (store && root->type->kind == DFG_MEMREF)) {
            store->has_aliases |= !is_free;
            places[i] = listed_place(l, store, is_free);
            firth_put(&claimed, store, l);
        } else {
            places[i] = new_place(l, result);
        }
    }
    return places;
}

static void lower_side(dfg_lowering *l, const dfg_op *op, int side, const dfg_place *places) {
    if (side == op->regions.count) return;
    firth_dfg_lower_ops(l, op->regions.items[side]);
    firth_dfg_assign(l, places, op->regions.items[side]->last, 0);
}

static void lower_choice(dfg_lowering *l, const dfg_op *op) {
    firth_node *selector = firth_dfg_operand(l, op, 0)->scalar;
    bool is_if = selector->type == FIRTH_BOOL;
    int listed = l->listed.count, tests = is_if ? 1 : op->numbers.count;
    dfg_place *places = place_results(l, op);
    dfg_versions *branches = FIRTH_NEW_ARRAY(l->arena, dfg_versions, tests);
    for (int i = 0; i < tests; i++) {
        firth_node *holds = selector;
        if (!is_if)
            holds =
                firth_binary(l->g, FIRTH_EQ, selector, firth_dfg_index(l, op->numbers.items[i]));
        branches[i] = firth_dfg_open_if(l, holds);
        lower_side(l, op, i, places);
        firth_dfg_open_else(l, &branches[i]);
    }
    l->depth += !tests;
    lower_side(l, op, tests, places);
    l->depth -= !tests;
    while (tests--)
        firth_dfg_close_if(l, branches[tests]);
    leave(l, op, places, listed);
}

static void parse_block(dfg_parser *p, dfg_op *op) {
    parse_head(p, op, NULL);
    firth_dfg_accept(p, "no_inline");
    parse_side(p, op);
    firth_dfg_parse_attributes(p, op);
}

static void lower_block(dfg_lowering *l, const dfg_op *op) {
    firth_dfg_lower_ops(l, op->regions.items[0]);
    for (int i = 0; i < op->results.count; i++)
        *firth_dfg_result(l, op, i) = firth_dfg_pass(l, op->regions.items[0]->last, i);
}

const dfg_rule firth_dfg_scf_rules[] = {
    {"scf.for", parse_for, lower_for, .flags = DFG_MOVES},
    {"scf.while", parse_while, lower_while, .flags = DFG_MOVES},
    {"scf.if", parse_if, lower_choice, .flags = DFG_MOVES | DFG_CHOOSES},
    {"scf.index_switch", parse_switch, lower_choice, .flags = DFG_MOVES | DFG_CHOOSES},
    {"scf.execute_region", parse_block, lower_block, .flags = DFG_MOVES},
    {"scf.condition", parse_condition, .flags = DFG_ENDS},
    {"scf.yield", firth_dfg_parse_typed_operands, .flags = DFG_ENDS},
    {0},
};
