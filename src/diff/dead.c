/* Dropping steps that nothing needs. The rewrites lean on this: they ask for whatever they might
 * use. A variable is live if a needed step may read it later. Arrays that swap live together. */
#include "diff/diff.h"

#include "ir/external.h"

typedef struct change {
    int id;
    bool was_live;
} change;

typedef struct sweeper {
    firth_code *code;
    bool *is_live, is_whole;
    int *seen_by, scope_count; /* by id */
    FIRTH_LIST(change) trail;
    firth_map needed;
    int passed_over;
} sweeper;

static int id_of(const firth_variable *variable) {
    int id = variable->id;
    for (const firth_variable *v = variable->ring; v && v != variable; v = v->ring)
        if (v->id < id) id = v->id;
    return id;
}

static bool is_live(const sweeper *s, const firth_variable *variable) {
    const firth_variable *v = variable;
    do {
        if (s->is_whole && (v->role == FIRTH_ARGUMENT || v->role == FIRTH_OUTPUT)) return true;
        v = v->ring;
    } while (v && v != variable);
    return s->is_live[id_of(variable)];
}

static void set_live(sweeper *s, const firth_variable *variable, bool lives) {
    int id = id_of(variable);
    if (s->is_live[id] == lives) return;
    FIRTH_PUSH(s->code->arena, s->trail, (change){id, !lives});
    s->is_live[id] = lives;
}

static void revive(sweeper *s, firth_nodes reads) {
    FIRTH_EACH (read, reads)
        if ((*read)->variable->role != FIRTH_INDEX) set_live(s, (*read)->variable, true);
}

static bool visit_block(sweeper *s, firth_block block);

/* For a block that may not run: what was live stays so. */
static bool visit_scope(sweeper *s, firth_block block) {
    int start = s->trail.count, kept = start;
    bool is_needed = visit_block(s, block);
    int scope = ++s->scope_count;
    for (int i = start; i < s->trail.count; i++) {
        change first = s->trail.items[i];
        if (s->seen_by[first.id] == scope) continue;
        s->seen_by[first.id] = scope;
        s->is_live[first.id] |= first.was_live;
        if (!first.was_live && s->is_live[first.id]) s->trail.items[kept++] = first;
    }
    s->trail.count = kept;
    return is_needed;
}

/* A later trip may read what a step that was passed over sets. */
static bool visit_loop(sweeper *s, const firth_step *loop) {
    bool is_needed = false;
    for (bool repeats = true; repeats;) {
        int passed_over = s->passed_over, changes = s->trail.count;
        is_needed |= visit_scope(s, loop->body);
        is_needed |= visit_scope(s, loop->other);
        if (is_needed) revive(s, firth_step_reads(s->code, loop));
        repeats = s->trail.count > changes && s->passed_over > passed_over;
    }
    return is_needed;
}

static bool is_wanted(const sweeper *s, const firth_step *step) {
    if (step->kind == FIRTH_STEP_RETURN || firth_get(&s->needed, step)) return true;
    if (step->kind == FIRTH_STEP_DECLARE) return is_live(s, step->variable);
    for (int i = 0; i < step->arguments.count; i++)
        if (step->external->formals.items[i].is_written &&
            is_live(s, step->arguments.items[i]->variable))
            return true;
    return (step->external && s->is_whole) || (step->target && is_live(s, step->target->variable));
}

static bool visit(sweeper *s, const firth_step *step) {
    if (step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE) return visit_loop(s, step);
    if (step->kind == FIRTH_STEP_IF) {
        bool is_needed = visit_scope(s, step->body);
        if (!visit_scope(s, step->other) && !is_needed) return false;
    } else if (!is_wanted(s, step)) {
        s->passed_over++;
        return false;
    }
    if (step->target && !step->target->variable->rank) set_live(s, step->target->variable, false);
    if (step->kind == FIRTH_STEP_DECLARE && !step->variable->ring)
        set_live(s, step->variable, false);
    if (step->kind == FIRTH_STEP_DECLARE) revive(s, firth_extent_reads(s->code, step->variable));
    revive(s, firth_step_reads(s->code, step));
    return true;
}

static bool visit_block(sweeper *s, firth_block block) {
    bool is_needed = false;
    for (int i = block.count - 1; i >= 0; i--) {
        if (!visit(s, block.items[i])) continue;
        firth_put(&s->needed, block.items[i], block.items[i]);
        is_needed = true;
    }
    return is_needed;
}

static firth_block keep_needed(const sweeper *s, firth_block block) {
    firth_block kept = {0};
    FIRTH_EACH (step, block) {
        if (!firth_get(&s->needed, *step)) continue;
        if (!(*step)->body.count && !(*step)->other.count) {
            FIRTH_PUSH(s->code->arena, kept, *step);
            continue;
        }
        firth_step *copy = firth_add_step(s->code, &kept, **step);
        copy->body = keep_needed(s, copy->body);
        copy->other = keep_needed(s, copy->other);
        if (copy->kind != FIRTH_STEP_IF || copy->body.count) continue;
        copy->value = firth_not(s->code, copy->value);
        copy->body = copy->other;
        copy->other = (firth_block){0};
    }
    return kept;
}

firth_block firth_drop_dead(firth_code *c, firth_block block, const firth_variables *live) {
    firth_arena *scratch = firth_child_arena(c->arena);
    sweeper s = {c, FIRTH_NEW_ARRAY(scratch, bool, c->variable_count), !live,
                 FIRTH_NEW_ARRAY(scratch, int, c->variable_count), .needed.arena = scratch};
    for (int i = 0; live && i < live->count; i++)
        s.is_live[id_of(live->items[i])] = true;
    visit_block(&s, block);
    block = keep_needed(&s, block);
    firth_release(scratch);
    return block;
}
