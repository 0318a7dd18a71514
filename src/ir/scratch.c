#include "ir/scratch.h"

#define COPY_LIST(arena, list)                                                                     \
    ((list).capacity = (list).count,                                                               \
     (list).items = (list).count ? firth_duplicate(arena, (const void *)(list).items,              \
                                                   (size_t)(list).count, sizeof(void *))           \
                                 : NULL)

firth_block firth_copy_block(firth_arena *arena, firth_block block) {
    COPY_LIST(arena, block);
    FIRTH_EACH (each, block) {
        firth_step *step = *each = firth_duplicate(arena, *each, 1, sizeof **each);
        COPY_LIST(arena, step->arguments);
        COPY_LIST(arena, step->style.accumulated);
        if (step->task) step->task = firth_duplicate(arena, step->task, 1, sizeof *step->task);
        step->body = firth_copy_block(arena, step->body);
        step->other = firth_copy_block(arena, step->other);
    }
    return block;
}

firth_scratch firth_begin_scratch(firth_code *c) {
    firth_scratch s = {c, c->arena, c->loads, c->polynomials};
    c->arena = firth_child_arena(c->arena);
    c->loads = c->polynomials = (firth_map){.arena = c->arena};
    return s;
}

firth_block firth_end_scratch(const firth_scratch *s, firth_block kept) {
    return firth_end_scratch_in(s, kept, s->outer);
}

firth_block firth_end_scratch_in(const firth_scratch *s, firth_block kept, firth_arena *arena) {
    firth_code *c = s->code;
    kept = firth_copy_block(arena, kept);
    firth_release(c->arena);
    c->arena = s->outer;
    c->loads = s->loads;
    c->polynomials = s->polynomials;
    return kept;
}
