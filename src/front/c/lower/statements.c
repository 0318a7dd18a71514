/* Statements, as structured control. A jump sets a flag, and what it skips runs only while no flag
 * is set; a loop without jumps has no flags, since they are constants there. */
#include "front/c/lower/lowering.h"

static void lower_statement(c_lowering *l, const c_node *node);

/* Has a jump been taken that has not arrived yet? */
static firth_node *is_leaving(c_lowering *l, c_cell **only_flag) {
    firth_node *leaving = firth_c_early(l, FIRTH_BOOL, false);
    for (int i = l->jumps.first_flag; i < l->flags.count; i++) {
        firth_node *flag = firth_c_get_node(l, l->flags.items[i]);
        if (firth_is_constant(flag, false)) continue;
        bool is_first = firth_is_constant(leaving, false);
        if (only_flag) *only_flag = is_first ? l->flags.items[i] : NULL;
        leaving = is_first ? flag : firth_binary(l->g, FIRTH_OR, leaving, flag);
    }
    return leaving;
}

static void clear_flags(c_lowering *l) {
    for (int i = l->jumps.first_flag; i < l->flags.count; i++)
        firth_c_set_flag(l, l->flags.items[i], false);
}

/* Opens the branch in which no jump has been taken, if that needs one. False if one always has. */
static bool stay(c_lowering *l, int *opened) {
    c_cell *only_flag = NULL;
    firth_node *leaving = is_leaving(l, &only_flag);
    if (leaving->op == FIRTH_CONSTANT) return !leaving->constant.integer;
    firth_c_open_if(l, leaving);
    if (only_flag) firth_c_set_flag(l, only_flag, true);
    firth_c_open_else(l);
    clear_flags(l);
    ++*opened;
    l->depth++;
    return true;
}

static void close_branches(c_lowering *l, int opened) {
    l->depth -= opened;
    while (opened--)
        firth_c_close_if(l);
}

/* In a whole function, a goto that can be reached is refused where it stands. */
static bool is_jumped_to(const c_lowering *l, const c_node *statement) {
    return statement->has_label && !l->wishes;
}

void firth_c_run(c_lowering *l, c_node *const *statements, int count) {
    bool is_span = l->span && statements == l->span->statements && l->frame == l->root;
    int opened = 0;
    for (int i = 0; i < count; i++) {
        if (is_span) l->statement = i;
        if (firth_c_is_last_word(l, statements + i, count - i)) continue;
        if (i == 0 || stay(l, &opened) || is_jumped_to(l, statements[i]) ||
            statements[i]->op == C_CASE)
            lower_statement(l, statements[i]);
    }
    close_branches(l, opened);
}

static void lower_declaration(c_lowering *l, const c_node *node) {
    c_variable *variable = node->variable;
    if (!variable) {
        for (int i = 0; i < node->count; i++)
            firth_c_value(l, node->children[i]);
        return;
    }
    if (firth_c_image(l->unit, variable, l->depth) || (variable->is_static && l->link) ||
        firth_c_is_hidden_static(l, variable))
        return;
    if (variable->is_static)
        firth_c_refuse(l, "`%s` is a static local; declare it before the loop, or const",
                       variable->name);
    firth_c_declare_variable(l, variable);
    if (variable->initialiser)
        firth_c_initialise(l, firth_c_variable_object(l, variable), variable->initialiser);
}

static void lower_if(c_lowering *l, const c_node *node) {
    firth_node *condition = firth_c_condition(l, node->children[0]);
    if (condition->op == FIRTH_CONSTANT) {
        lower_statement(l, node->children[condition->constant.integer ? 1 : 2]);
        return;
    }
    l->g->here = node->location;
    firth_c_open_if(l, condition);
    lower_statement(l, node->children[1]);
    firth_c_open_else(l);
    lower_statement(l, node->children[2]);
    l->g->here = node->location;
    firth_c_close_if(l);
}

static c_cell *add_flag(c_lowering *l, c_cell *flag) {
    flag->type = FIRTH_BOOL;
    firth_c_declare(l, flag, (c_value){.node = firth_c_early(l, FIRTH_BOOL, false)});
    FIRTH_PUSH(l->arena, l->flags, flag);
    return flag;
}

static void lower_body(c_lowering *l, c_site *site, const c_node *body) {
    l->jumps.on_continue = add_flag(l, &site->continued);
    lower_statement(l, body);
    l->flags.count--;
}

/* The condition is evaluated only if no jump has left the loop. */
static firth_node *keeps_going(c_lowering *l, const c_node *condition) {
    c_cell *result = firth_c_temporary(l, FIRTH_BOOL);
    firth_c_set_flag(l, result, false);
    firth_node *leaving = is_leaving(l, NULL);
    if (firth_is_constant(leaving, true)) return result->value.node;
    if (!condition) return firth_unary(l->g, FIRTH_NOT, leaving);
    if (leaving->op == FIRTH_CONSTANT) return firth_c_condition(l, condition);
    firth_c_open_if(l, leaving);
    firth_c_open_else(l);
    firth_c_set(l, result, (c_value){.node = firth_c_condition(l, condition)});
    firth_c_close_if(l);
    return result->value.node;
}

static void lower_step(c_lowering *l, const c_node *step) {
    int opened = 0;
    if (step && stay(l, &opened)) firth_c_value(l, step);
    close_branches(l, opened);
}

/* A loop with no condition and no break can only have been left by return. */
static void note_endless(c_lowering *l, const c_site *site, const c_node *condition) {
    bool is_endless =
        !condition || (condition->op == C_CONSTANT && condition->type->scalar == FIRTH_I32 &&
                       !firth_c_is_zero(condition));
    if (is_endless && l->jumps.on_return && firth_is_constant(site->broke.value.node, false) &&
        l->jumps.on_return->value.node->op != FIRTH_CONSTANT)
        firth_c_set_flag(l, l->jumps.on_return, true);
}

static void lower_loop(c_lowering *l, const c_node *loop) {
    c_node *const *parts = loop->children;
    const c_node *condition = parts[loop->op == C_FOR ? C_FOR_CONDITION : 1];
    c_site *site = firth_c_site(l, loop);
    c_jumps jumps = l->jumps;
    if (loop->op == C_FOR) lower_statement(l, parts[C_FOR_START]);
    l->jumps.on_break = add_flag(l, &site->broke);
    firth_c_open_loop(l, site, loop);
    if (loop->op == C_DO) {
        clear_flags(l);
        lower_body(l, site, parts[0]);
    }
    firth_node *keep_going = keeps_going(l, condition);
    l->g->here = loop->location;
    firth_c_test_loop(l, keep_going);
    clear_flags(l);
    if (loop->op == C_FOR) {
        lower_body(l, site, parts[C_FOR_BODY]);
        lower_step(l, parts[C_FOR_STEP]);
    }
    l->g->here = loop->location;
    firth_c_close_loop(l, site);
    note_endless(l, site, condition);
    l->flags.count--;
    l->jumps = jumps;
}

static void lower_once(c_lowering *l, const c_node *node) {
    c_jumps jumps = l->jumps;
    l->jumps.on_break = l->jumps.on_continue = add_flag(l, &firth_c_site(l, node)->broke);
    lower_statement(l, node->children[0]);
    l->flags.count--;
    l->jumps = jumps;
}

static firth_node *matches(c_lowering *l, const c_node *label, firth_node *value) {
    firth_graph *g = l->g;
    firth_node *first = firth_convert(g, value->type, firth_c_scalar(l, label->children[0]));
    if (label->count == 1) return firth_binary(g, FIRTH_EQ, value, first);
    firth_node *last = firth_convert(g, value->type, firth_c_scalar(l, label->children[1]));
    return firth_binary(g, FIRTH_AND, firth_binary(g, FIRTH_LE, first, value),
                        firth_binary(g, FIRTH_LE, value, last));
}

static firth_node *matches_none(c_lowering *l, const c_node *block, firth_node *value) {
    firth_node *any = firth_number(l->g, FIRTH_BOOL, false);
    for (int i = 0; i < block->count; i++)
        if (block->children[i]->op == C_CASE && block->children[i]->count)
            any = firth_binary(l->g, FIRTH_OR, any, matches(l, block->children[i], value));
    return firth_unary(l->g, FIRTH_NOT, any);
}

/* Leaves in `falls` whether control runs on into the next case. */
static void lower_case(c_lowering *l, c_node *const *statements, int count, c_cell *falls) {
    firth_node *is_entered = firth_c_get_node(l, falls);
    firth_c_set_flag(l, falls, false);
    if (firth_is_constant(is_entered, false)) return;
    bool is_branch = is_entered->op != FIRTH_CONSTANT;
    if (is_branch) firth_c_open_if(l, is_entered);
    clear_flags(l);
    firth_c_run(l, statements, count);
    firth_c_set(l, falls, (c_value){.node = firth_unary(l->g, FIRTH_NOT, is_leaving(l, NULL))});
    firth_c_set_flag(l, l->jumps.on_break, false);
    if (is_branch) firth_c_close_if(l);
}

static void lower_cases(c_lowering *l, const c_node *block, firth_node *value) {
    c_node *const *statements = block->children;
    c_cell *falls = firth_c_temporary(l, FIRTH_BOOL);
    firth_c_set_flag(l, falls, false);
    for (int first = 0, end; first < block->count; first = end) {
        for (; statements[first]->op == C_CASE; first++) {
            firth_node *is_it = statements[first]->count ? matches(l, statements[first], value)
                                                         : matches_none(l, block, value);
            firth_c_set(l, falls,
                        (c_value){.node = firth_binary(l->g, FIRTH_OR, falls->value.node, is_it)});
        }
        for (end = first; end < block->count && statements[end]->op != C_CASE; end++)
            continue;
        lower_case(l, statements + first, end - first, falls);
    }
}

static void lower_switch(c_lowering *l, const c_node *node) {
    const c_node *block = node->children[1];
    firth_node *value = firth_c_scalar(l, node->children[0]);
    if (block->op != C_BLOCK || block->refusal ||
        (block->count && block->children[0]->op != C_CASE))
        firth_c_refuse(l, "this `switch` does not start with a case; move what is before it out");
    if (firth_type_size(value->type) < 4) value = firth_convert(l->g, FIRTH_I32, value);
    c_jumps jumps = l->jumps;
    l->jumps.on_break = add_flag(l, &firth_c_site(l, node)->broke);
    lower_cases(l, block, value);
    l->flags.count--;
    l->jumps = jumps;
}

static void jump(c_lowering *l, c_cell *flag, const char *keyword) {
    if (!flag) firth_c_refuse(l, "`%s` jumps to code that stays as written", keyword);
    firth_c_set_flag(l, flag, true);
}

static void lower_return(c_lowering *l, const c_node *node) {
    if (!l->jumps.on_return) jump(l, NULL, "return");
    c_kind kind = l->frame->function->result->kind;
    if (l->frame == l->root && kind != C_VOID && kind != C_SCALAR)
        firth_c_refuse(l, "a pointer or a struct is returned; leave the loop with break first");
    c_value value = node->children[0] ? firth_c_value(l, node->children[0]) : (c_value){0};
    l->node = node;
    if (node->children[0] && kind != C_VOID)
        firth_c_store(l, firth_c_place_of(l, l->frame->result), value);
    jump(l, l->jumps.on_return, "return");
}

static void lower_by_op(c_lowering *l, const c_node *node) {
    switch (node->op) {
    case C_EVALUATE: firth_c_value(l, node->children[0]); return;
    case C_BLOCK:
    case C_DECLARATIONS: firth_c_run(l, node->children, node->count); return;
    case C_DECLARE: lower_declaration(l, node); return;
    case C_IF: lower_if(l, node); return;
    case C_FOR:
    case C_DO:
        if (node->is_once)
            lower_once(l, node);
        else
            firth_c_split_loop(l, node, lower_loop);
        return;
    case C_SWITCH: lower_switch(l, node); return;
    case C_BREAK: jump(l, l->jumps.on_break, "break"); return;
    case C_CONTINUE: jump(l, l->jumps.on_continue, "continue"); return;
    case C_LABEL: return;
    case C_RETURN: lower_return(l, node); return;
    default: firth_c_value(l, node); /* the start of a `for` */
    }
}

static void lower_statement(c_lowering *l, const c_node *node) {
    if (!node) return;
    firth_c_enter(l, node);
    if (is_jumped_to(l, node) || node->op == C_CASE)
        firth_c_refuse(l,
                       "`goto`, or a `case` inside another statement, is not supported; use break, "
                       "continue or return");
    firth_c_open_directives(l, node);
    lower_by_op(l, node);
    firth_c_close_directives(l, node);
    l->depth--;
}
