/* Finds the largest runs of statements that can be lowered.
 *
 * A run is first cut where its text or its declarations demand. If lowering then fails, the
 * statement to blame is tried alone, and what is before and after it are runs again; a statement
 * that fails alone gives way to those inside it. Lowering stops at the first failure, so each
 * statement is lowered a few times for each level that encloses it. */
#include "front/c/lower/lower.h"
#include "front/c/openmp.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_LATE_FAILURES = 16 };

/* Statements side by side, whose text must lie within [floor, limit) to be theirs alone. */
typedef struct siblings {
    c_node *const *all;
    int count;
    int floor, limit;
    bool is_then, is_else;
} siblings;

typedef struct run {
    c_span span; /* first, so that a region's span leads back here */
    siblings among;
    int first, end;
    bool is_cut;
} run;

typedef struct search {
    firth_c_unit *unit;
    c_definition *function;
    FIRTH_LIST(run) runs;
    firth_c_regions found;
    int late_failures;
} search;

static void add_run(search *s, siblings among, int first, int end, bool is_cut) {
    if (first < end)
        FIRTH_PUSH(s->unit->arena, s->runs,
                   (run){.among = among, .first = first, .end = end, .is_cut = is_cut});
}

static firth_c_loop describe_loop(const c_node *loop, const char *refusal) {
    return (firth_c_loop){loop->location, refusal, .is_parallel = firth_c_is_parallel_loop(loop)};
}

static void list_loops(firth_arena *arena, firth_c_loops *loops, const c_node *node,
                       const char *refusal) {
    if (!node || !node->has_loops) return;
    if (firth_c_is_loop(node)) FIRTH_PUSH(arena, *loops, describe_loop(node, refusal));
    int inner = loops->count;
    for (int i = 0; i < node->count; i++)
        list_loops(arena, loops, node->children[i], refusal);
    for (; inner < loops->count && firth_c_is_loop(node); inner++)
        loops->items[inner].is_nested = true;
}

static int floor_of(const siblings *among, int i) {
    return i ? among->all[i - 1]->text.end : among->floor;
}

static int limit_of(const siblings *among, int i) {
    return i + 1 < among->count ? among->all[i + 1]->text.begin : among->limit;
}

static bool can_begin(const search *s, const siblings *among, int i) {
    c_range text = among->all[i]->text;
    if (text.file != s->unit->main || text.begin < floor_of(among, i)) return false;
    int before = firth_c_code_token(text.file, firth_c_token_at(text.file, text.begin) - 1, -1);
    return !among->is_else || firth_c_token_is(text.file, before, "else");
}

static bool can_end(const search *s, const siblings *among, int i) {
    c_range text = among->all[i]->text;
    if (text.file != s->unit->main || text.end > limit_of(among, i)) return false;
    int after = firth_c_token_at(text.file, text.end),
        next = firth_c_code_token(text.file, after, 1);
    bool is_closed =
        firth_c_token_is(text.file, after - 1, ";") || firth_c_token_is(text.file, after - 1, "}");
    if (!is_closed && firth_c_token_is(text.file, next, "("))
        return false; /* a macro's arguments */
    return !among->is_then || firth_c_token_is(text.file, next, "else");
}

static bool in_one_branch(const c_node *first, const c_node *last) {
    const c_file *file = first->text.file;
    return file->tokens.items[firth_c_token_at(file, first->text.begin)].branch ==
           file->tokens.items[firth_c_token_at(file, last->text.end) - 1].branch;
}

/* A region is put in braces, which would hide what it declares. */
static bool is_needed_after(const c_node *statement, const c_node *last, bool ends_block) {
    for (int i = 0; statement->op == C_DECLARATIONS && i < statement->count; i++) {
        const c_variable *variable = statement->children[i]->variable;
        if (ends_block) continue;
        if (!variable || variable->last_mention > last->last_step || variable->escapes.first ||
            statement->children[i]->refusal)
            return true;
    }
    return false;
}

static int after_first_token(const c_node *node) {
    const c_file *file = node->text.file;
    int first = file ? firth_c_code_token(file, firth_c_token_at(file, node->text.begin), 1) : 0;
    return file && first < file->tokens.count ? file->tokens.items[first].offset + 1 : INT_MAX;
}

static void search_block(search *s, const c_node *block, int limit) {
    bool has_braces = !block->count || block->children[0]->text.begin != block->text.begin ||
                      (block->children[0]->op != C_CASE && block->children[0]->op != C_LABEL);
    siblings among = {.all = block->children,
                      .count = block->count,
                      .floor = after_first_token(block),
                      .limit = has_braces ? block->text.end - 1 : limit};
    add_run(s, among, 0, block->count, false);
}

static void search_child(search *s, const c_node *parent, int i, int limit) {
    c_node *const *parts = parent->children;
    siblings among = {
        .all = &parts[i], .count = 1, .floor = after_first_token(parent), .limit = limit};
    among.is_then = parent->op == C_IF && i == 1 && parts[2];
    among.is_else = parent->op == C_IF && i == 2;
    if (among.is_then) among.limit = parts[2]->text.begin;
    if (among.is_else) among.floor = parts[1]->text.end;
    if (parent->op == C_DO) among.limit = parent->text.end - 2;
    add_run(s, among, 0, 1, false);
}

/* Leaves a statement as written, and looks inside it. */
static void descend(search *s, const c_node *node, int limit, const char *refusal) {
    firth_arena *arena = s->unit->arena;
    if (node->is_sealed || node->op < C_BLOCK || node->op == C_DECLARATIONS) {
        list_loops(arena, &s->found.refused, node, refusal);
        return;
    }
    if (node->op == C_BLOCK) {
        search_block(s, node, limit);
        return;
    }
    if (firth_c_is_loop(node)) FIRTH_PUSH(arena, s->found.refused, describe_loop(node, refusal));
    for (int i = 0; i < node->count; i++) {
        const c_node *child = node->children[i];
        if (child && !child->type && (node->op != C_FOR || i == C_FOR_BODY))
            search_child(s, node, i, limit);
        else
            list_loops(arena, &s->found.refused, child, refusal);
    }
}

static const char *explain(const search *s, const c_node *statement, const c_lowered *failure) {
    firth_location at = failure->refusal_location, here = statement->location;
    if (!at.file || (at.file == here.file && at.line == here.line)) return failure->refusal;
    if (at.file == here.file)
        return firth_format(s->unit->arena, "line %d: %s", at.line, failure->refusal);
    return firth_format(s->unit->arena, "%s:%d: %s", at.file, at.line, failure->refusal);
}

static void leave_out(search *s, const run *r, int i, const char *refusal) {
    const c_node *statement = r->among.all[i];
    if (statement->has_loops) descend(s, statement, limit_of(&r->among, i), refusal);
}

static const char *const not_whole =
    "its text is part of a macro, another file or an #if that holds "
    "more than it; give the loop a macro or a branch of its own";

static const char *why_cut_out(const c_node *statement) {
    if (statement->op == C_DECLARATIONS) return "it is inside a declaration that later code needs";
    if (!statement->is_pinned) return not_whole;
    if (statement->refusal) return statement->refusal;
    return "it is, or holds, a loop that OpenMP shares among the program's own threads";
}

/* Cuts from the end, where it is known which declarations are still needed. */
static void cut(search *s, const run *r) {
    c_node *const *all = r->among.all;
    for (int end = r->end; end > r->first;) {
        int first = end;
        bool ends_block = end == r->among.count;
        if (can_end(s, &r->among, end - 1))
            while (first > r->first && !all[first - 1]->is_pinned &&
                   !is_needed_after(all[first - 1], all[end - 1], ends_block))
                first--;
        add_run(s, r->among, first, end, true);
        if (first == end) leave_out(s, r, --first, why_cut_out(all[end - 1]));
        end = first;
    }
}

static void take(search *s, const run *r) {
    firth_arena *arena = s->unit->arena;
    run *kept = firth_duplicate(arena, r, 1, sizeof *r);
    const c_lowered *lowered = r->span.lowered;
    firth_c_region *region = FIRTH_NEW(arena, firth_c_region);
    *region = (firth_c_region){
        .graph = lowered->graph, .is_in_team = r->span.statements[0]->within, .span = &kept->span};
    for (int i = 0; i < r->span.count; i++)
        list_loops(arena, &region->loops, r->span.statements[i], NULL);
    for (int i = 0; i < lowered->helpers.count; i++)
        list_loops(arena, &region->loops, lowered->helpers.items[i]->body, NULL);
    bool has_team = false;
    FIRTH_EACH (loop, region->loops)
        has_team |= loop->is_parallel;
    if (!has_team && s->unit->follows_openmp)
        region->is_in_team |= firth_c_runs_in_teams(s->function, true);
    if (region->loops.count) FIRTH_PUSH(arena, s->found.taken, region);
}

static void attempt(search *s, run *r) {
    r->span = (c_span){s->function, r->among.all + r->first, r->end - r->first, NULL};
    const c_lowered *lowered = r->span.lowered = firth_c_lower_span(s->unit, &r->span);
    if (lowered->graph) {
        take(s, r);
    } else if (r->span.count == 1) {
        leave_out(s, r, r->first, explain(s, r->span.statements[0], lowered));
    } else if (lowered->culprit < 0 ||
               (lowered->is_late && ++s->late_failures > MAX_LATE_FAILURES)) {
        add_run(s, r->among, r->first, r->first + r->span.count / 2, false);
        add_run(s, r->among, r->first + r->span.count / 2, r->end, true);
    } else {
        int culprit = r->first + lowered->culprit;
        add_run(s, r->among, r->first, culprit, false);
        add_run(s, r->among, culprit, culprit + 1, false);
        add_run(s, r->among, culprit + 1, r->end, true);
    }
}

static int count_loops(const run *r, int enough, int *last) {
    int count = 0;
    for (int i = r->first; i < r->end && count < enough; i++)
        if (r->among.all[i]->has_loops) {
            count++;
            *last = i;
        }
    return count;
}

static void examine(search *s, run r) {
    int first = r.first, any;
    if (!count_loops(&r, 1, &any)) return;
    if (!r.is_cut) {
        cut(s, &r);
        return;
    }
    c_node *const *all = r.among.all;
    while (first < r.end &&
           !(can_begin(s, &r.among, first) && in_one_branch(all[first], all[r.end - 1])))
        first++;
    if (first == r.first) {
        attempt(s, &r);
        return;
    }
    if (first == r.end) leave_out(s, &r, r.end - 1, not_whole);
    add_run(s, r.among, r.first, first == r.end ? first - 1 : first, false);
    add_run(s, r.among, first, r.end, true);
}

static int by_place(const void *a, const void *b) {
    int left = (*(firth_c_region *const *)a)->span->statements[0]->first_step;
    int right = (*(firth_c_region *const *)b)->span->statements[0]->first_step;
    return (left > right) - (left < right);
}

static int by_location(const void *a, const void *b) {
    firth_location left = ((const firth_c_loop *)a)->location,
                   right = ((const firth_c_loop *)b)->location;
    return left.line != right.line ? left.line - right.line : left.column - right.column;
}

static firth_c_regions finish(search *s) {
    for (int i = 0; i < s->runs.count; i++)
        examine(s, s->runs.items[i]);
    firth_c_regions found = s->found;
    if (found.taken.count)
        qsort((void *)found.taken.items, (size_t)found.taken.count, sizeof *found.taken.items,
              by_place);
    if (found.refused.count)
        qsort(found.refused.items, (size_t)found.refused.count, sizeof *found.refused.items,
              by_location);
    return found;
}

firth_c_regions firth_c_find_regions(firth_c_unit *unit, const firth_c_function *function) {
    search s = {.unit = unit, .function = function->definition};
    const c_node *body = s.function->body;
    descend(&s, body, body->text.end, body->refusal);
    return finish(&s);
}

bool firth_c_is_whole_body(const firth_c_region *region) {
    const c_node *body = region->span->function->body;
    return region->span->statements == body->children && region->span->count == body->count;
}

firth_strings firth_c_list_arguments(const firth_c_region *region) {
    return region->span->lowered->arguments;
}

firth_c_regions firth_c_split_region(firth_c_unit *unit, const firth_c_region *region,
                                     const char *reason) {
    const run *r = (const run *)region->span;
    search s = {.unit = unit, .function = r->span.function};
    int only = r->first;
    if (count_loops(r, 2, &only) == 1)
        leave_out(&s, r, only, reason);
    else
        for (int i = r->first; i < r->end; i++)
            add_run(&s, r->among, i, i + 1, false);
    firth_c_regions found = finish(&s);
    if (found.taken.count) return found;
    found.refused = (firth_c_loops){0};
    for (int i = 0; i < region->loops.count; i++)
        FIRTH_PUSH(unit->arena, found.refused,
                   (firth_c_loop){region->loops.items[i].location, .refusal = reason});
    return found;
}
