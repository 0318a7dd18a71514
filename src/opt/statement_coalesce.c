/* Coalescing: p = s; for j: p = p + x[j]; s = p; becomes for j: s = s + x[j];
 *
 * Each Phi and Reduce has a variable of its own. Sharing them shows that a sum over nested loops,
 * or one under a branch, has a single accumulator. */
#include "opt/normalise.h"

#include "ir/walk.h"

enum { MAX_DISTANCE = 200 };

typedef struct pair {
    firth_code *code;
    firth_variable *source, *destination;
} pair;

static bool reads_destination(const pair *p, const firth_step *step) {
    firth_nodes reads = firth_step_reads(p->code, step);
    FIRTH_EACH (read, reads)
        if ((*read)->variable == p->destination) return true;
    return false;
}

/* Is the destination's old value read after the source has been assigned? */
static bool interferes(const pair *p, firth_block block, bool *source_is_set) {
    for (int i = 0; i < block.count; i++) {
        const firth_step *step = block.items[i];
        bool sets = firth_assigns(firth_slice(block, i, i + 1), p->source);
        bool repeats = step->kind == FIRTH_STEP_FOR || step->kind == FIRTH_STEP_WHILE;
        *source_is_set |= sets && repeats;
        if (*source_is_set && reads_destination(p, step)) return true;
        bool in_body = *source_is_set, in_other = *source_is_set;
        if (interferes(p, step->body, &in_body) || interferes(p, step->other, &in_other))
            return true;
        *source_is_set |= sets;
    }
    return false;
}

static firth_block without_idle_copies(firth_block block) {
    int kept = 0;
    FIRTH_EACH (each, block) {
        firth_step *step = *each;
        step->body = without_idle_copies(step->body);
        step->other = without_idle_copies(step->other);
        bool is_idle = step->kind == FIRTH_STEP_ASSIGN && step->target == step->value &&
                       !step->target->input_count;
        if (!is_idle) block.items[kept++] = step;
    }
    block.count = kept;
    return block;
}

/* The block's last step may be a copy. True if the block has changed. */
static bool coalesce_last(firth_code *c, firth_block *block, firth_map *mentions) {
    int last = block->count - 1;
    const firth_step *copy = block->items[last];
    if (copy->kind != FIRTH_STEP_ASSIGN || copy->value->op != FIRTH_LOAD) return false;
    pair p = {c, copy->value->variable, copy->target->variable};
    if (p.source->rank || p.destination->rank || p.source->role != FIRTH_TEMPORARY ||
        p.source->is_passive || p.destination->is_passive)
        return false;

    int first = last, unseen = firth_tally(mentions, p.source) - 1;
    while (unseen > 0 && first > 0 && last - first < MAX_DISTANCE) {
        first--;
        unseen -= firth_mentions_in(c, firth_slice(*block, first, first + 1), p.source);
    }
    firth_block life = firth_slice(*block, first, last);
    bool source_is_set = false;
    if (unseen > 0 || firth_assigns(life, p.destination) || interferes(&p, life, &source_is_set))
        return false;

    life = firth_slice(*block, first, last + 1);
    firth_count_mentions(c, life, mentions, -1);
    firth_rewriter r = firth_new_rewriter(c);
    firth_put(&r.renamed, p.source, p.destination);
    life = without_idle_copies(firth_rewrite_block(&r, life));
    firth_count_mentions(c, life, mentions, 1);
    block->count = first;
    firth_add_steps(c, block, life);
    return true;
}

firth_block firth_coalesce(firth_code *c, firth_block block, firth_map *mentions) {
    firth_block result = {0};
    FIRTH_EACH (step, block) {
        firth_step *copy = firth_add_step(c, &result, **step);
        copy->body = firth_coalesce(c, copy->body, mentions);
        copy->other = firth_coalesce(c, copy->other, mentions);
        coalesce_last(c, &result, mentions);
    }
    return result;
}
