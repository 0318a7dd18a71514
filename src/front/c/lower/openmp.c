/* OpenMP's constructs inside a region, which run as on one thread, and those around it. */
#include "front/c/lower/lowering.h"

#include "front/c/openmp.h"

static const c_construct *around(const c_lowering *l) {
    bool is_region = l->span && l->span->count && !l->is_entry && !l->is_closed;
    return is_region ? l->span->statements[0]->within : NULL;
}

static bool leads_region(const c_lowering *l, const c_node *statement) {
    return !l->is_entry && !l->is_closed && l->frame == l->root &&
           l->span->statements[0] == statement;
}

/* A size is set around the call, so the region may hold nothing else. */
static void note_team_size(c_lowering *l, const c_node *statement) {
    const char *size = firth_c_team_size(l->arena, statement);
    firth_c_policy policy = l->unit->policy;
    if (l->is_entry || !policy.keeps_teams || !(size || policy.isolates_teams)) return;
    if (!leads_region(l, statement) || l->span->count > 1)
        firth_c_refuse(l, "a parallel loop inside it is a region of its own");
    l->out.team_size = size;
}

static bool is_truth(const c_node *node) {
    if (node->op == C_UNKNOWN) return false;
    if (node->type->scalar == FIRTH_BOOL) return true;
    if (node->op == C_CAST) return is_truth(node->children[0]);
    if (node->op == C_CONSTANT && firth_is_integer(node->type->scalar))
        return node->constant.integer == 0 || node->constant.integer == 1;
    return node->op == C_NOT || node->op == C_AND || node->op == C_OR ||
           (node->op == C_BINARY && firth_is_comparison(&(firth_node){.op = node->operation}));
}

/* Is the variable 0 or 1 after this, if it was before? */
static bool keeps_truth(const c_node *node, const c_variable *variable) {
    if (!node) return true;
    for (int i = 0; i < node->count; i++)
        if (!keeps_truth(node->children[i], variable)) return false;
    const c_node *target = node->count ? node->children[0] : NULL;
    if (!target || target->op != C_VARIABLE || target->variable != variable) return true;
    if (node->op == C_ASSIGN) return is_truth(node->children[1]);
    if (node->op != C_UPDATE) return node->op != C_ADDRESS;
    return node->operation == FIRTH_AND ||
           (node->operation == FIRTH_OR && is_truth(node->children[1]));
}

/* OpenMP leaves 0 or 1 in the variable, whatever it started as and whatever the trips assign. */
static void require_truth(c_lowering *l, const c_node *statement, c_variable *variable) {
    if (l->is_entry || variable->type->scalar == FIRTH_BOOL) return;
    if (!keeps_truth(statement, variable))
        firth_c_refuse(l, "OpenMP reduces `%s` to 0 or 1; assign it only those, or make it a _Bool",
                       variable->name);
    const firth_node *start = NULL;
    if (variable->type->kind == C_SCALAR)
        start = firth_c_load(l, firth_c_place_of(l, firth_c_variable_object(l, variable))).node;
    if (start && (firth_is_constant(start, 0) || firth_is_constant(start, 1))) return;
    if (l->has_learned) return; /* it may be a stand-in */
    const char *on_entry = start && leads_region(l, statement) ? variable->name : NULL;
    if (start && start->op == FIRTH_DYNAMIC_CONSTANT && !l->is_closed)
        on_entry = l->out.arguments.items[start->index];
    if (!on_entry)
        firth_c_refuse(
            l, "OpenMP reduces `%s` to 0 or 1; set it to one of those first, or make it a _Bool",
            variable->name);
    firth_c_note_test(l, &l->out.tests, "(%s == 0 || %s == 1)", on_entry, on_entry);
}

void firth_c_open_directives(c_lowering *l, const c_node *statement) {
    if (l->wishes) return;
    if (statement->follows_barrier && !leads_region(l, statement))
        firth_c_refuse(l, "it holds an OpenMP directive that stands alone");
    if (firth_c_starts_team(statement)) {
        note_team_size(l, statement);
        l->team_depth++;
    }
    FIRTH_EACH (variable, statement->truths)
        require_truth(l, statement, *variable);
    for (int i = 0; i < statement->privates.count; i++) {
        c_variable *variable = statement->privates.items[i];
        c_object *copy = firth_c_local(l, (const void *)&statement->privates.items[i],
                                       variable->type, variable->name);
        copy->variable = variable;
        firth_c_create(l, copy, NULL);
        FIRTH_PUSH(l->arena, l->privates, (c_private){l->frame, copy});
    }
}

void firth_c_close_directives(c_lowering *l, const c_node *statement) {
    if (l->wishes) return;
    l->team_depth -= firth_c_starts_team(statement);
    l->privates.count -= statement->privates.count;
}

c_object *firth_c_private_copy(const c_lowering *l, const c_variable *variable) {
    for (int i = l->privates.count - 1; i >= 0; i--) {
        const c_private *own = &l->privates.items[i];
        if (own->frame == l->frame && own->copy->variable == variable) return own->copy;
    }
    return NULL;
}

bool firth_c_may_add_name(const c_lowering *l, const c_variable *variable) {
    return firth_c_may_name(around(l), variable);
}

static bool is_per_thread(const c_lowering *l, const c_variable *variable) {
    return variable->is_static && (variable->is_thread_local ||
                                   firth_has_string(l->unit->thread_privates, variable->name));
}

void firth_c_check_outer_use(c_lowering *l, const c_variable *variable) {
    if (l->team_depth && is_per_thread(l, variable))
        firth_c_refuse(l, "each thread has its own `%s`", variable->name);
    if (l->frame != l->root && !firth_c_may_add_name(l, variable))
        firth_c_refuse(l, "a helper uses `%s`, which OpenMP hides from its caller", variable->name);
}

static c_sharing sharing_of(const c_lowering *l, const c_variable *variable) {
    if (is_per_thread(l, variable) || l->is_entry || l->is_closed || !l->span) return C_OWN;
    if (around(l)) return firth_c_sharing(around(l), variable);
    return variable->is_static && firth_c_runs_in_teams(l->root->function, false) ? C_SHARED
                                                                                  : C_OWN;
}

/* Some variables are assigned after the call, whether or not the user's code would have. And many
 * programs race for a shared temporary, and only work while the compiler keeps it in a register. */
void firth_c_check_outer_store(c_lowering *l, const c_object *object) {
    const c_variable *variable = object->variable;
    if (!variable || object->storage == C_LOCAL || object->type->kind == C_ARRAY) return;
    c_sharing sharing = sharing_of(l, variable);
    if (sharing == C_OWN) return;
    int last = l->span->statements[l->span->count - 1]->last_step;
    bool is_assigned_back = object->storage == C_MEMORY ? object->type->kind == C_POINTER
                                                        : firth_c_is_live(variable, last);
    if (sharing == C_SHARED || is_assigned_back)
        firth_c_refuse(l, "OpenMP's threads share `%s`, which is assigned here", variable->name);
}
