/* Recognising products, from any front end. */
#include "loops/gpu/product.h"

#include "ir/scratch.h"
#include "loops/cost.h"

enum { MOST_OPERANDS = 2, FEWEST_ROWS = 8, FEWEST_TERMS = 4 };

static bool only_sets_scalars(firth_code *c, firth_block block) {
    firth_variables changed = firth_changed_in(c, block);
    FIRTH_EACH (variable, changed)
        if ((*variable)->rank) return false;
    return !firth_has_loop(block);
}

/* Takes the loop's body as one assignment, with the scalars that lead up to it written out. */
static bool take_terms(firth_code *c, firth_step *loop, firth_gpu_update *u) {
    firth_box terms = firth_open_inner_rectangle(c, loop, false);
    firth_rewriter r = firth_new_rewriter(c);
    firth_variables carried = firth_carried_scalars(c, terms.body);
    if (!terms.loops.count || carried.count != 1) return false;
    FIRTH_EACH (each, terms.body) {
        const firth_step *step = *each;
        if (step->kind != FIRTH_STEP_ASSIGN || step->target->input_count || u->sum) return false;
        const firth_variable *scalar = step->target->variable;
        firth_node *value = firth_rewrite(&r, step->value);
        if (scalar == carried.items[0]) {
            u->sum = step->target;
            u->next = value;
        } else if (firth_get(&r.done, step->target) || firth_mentions_in(c, u->after, scalar)) {
            return false;
        }
        firth_put(&r.done, step->target, value);
    }
    u->terms = terms.loops;
    return true;
}

static bool split_body(firth_code *c, firth_gpu_update *u) {
    firth_block body = u->nest.body;
    int at = 0;
    while (at < body.count && body.items[at]->kind != FIRTH_STEP_FOR)
        at++;
    u->before = firth_slice(body, 0, at);
    u->after = firth_slice(body, at + 1, body.count);
    if (at == body.count || !only_sets_scalars(c, u->before) || firth_has_loop(u->after) ||
        firth_has_step(u->after, FIRTH_STEP_DECLARE) || !take_terms(c, body.items[at], u) ||
        !u->sum || !firth_assigns(u->before, u->sum->variable))
        return false;
    firth_variables varying = firth_indices_of(c, u->nest.loops),
                    set = firth_changed_in(c, u->before);
    FIRTH_EACH (scalar, set) {
        if (*scalar != u->sum->variable && firth_uses(c, u->next, *scalar)) return false;
        FIRTH_PUSH(c->arena, varying, *scalar);
    }
    firth_node *count = firth_trips_of(c, u->terms);
    return !firth_uses_any(c, count, varying) && !firth_reads_memory(c, count);
}

/* A bit for each of the elements that moves with the loop. */
static uint64_t users_of(firth_code *c, firth_nodes elements, const firth_step *loop) {
    uint64_t users = 0;
    for (int i = 0; i < elements.count; i++)
        users |= (uint64_t)firth_uses(c, elements.items[i], loop->variable) << i % 64;
    return users;
}

/* The rows are the loops that move nothing that the given column does. */
static bool sort_loops(firth_code *c, firth_gpu_update *u, const firth_step *column) {
    firth_nodes loads = firth_loads(c, u->next), elements = {0};
    FIRTH_EACH (load, loads)
        if ((*load)->input_count) FIRTH_PUSH(c->arena, elements, *load);
    uint64_t of_column = users_of(c, elements, column), of_rows = 0;
    u->rows = u->columns = u->batch = (firth_block){0};
    FIRTH_EACH (loop, u->nest.loops)
        if (!(users_of(c, elements, *loop) & of_column)) of_rows |= users_of(c, elements, *loop);
    FIRTH_EACH (loop, u->nest.loops) {
        uint64_t users = users_of(c, elements, *loop);
        FIRTH_PUSH(c->arena,
                   *(!(users & of_column) ? &u->rows
                     : users & of_rows    ? &u->batch
                                          : &u->columns),
                   *loop);
    }
    return of_column && of_rows && firth_typical_count(u->rows) >= FEWEST_ROWS &&
           firth_typical_count(u->columns) >= FEWEST_ROWS;
}

/* Finds the largest parts of f that do without the columns or without the rows. */
static bool find_operands(firth_code *c, firth_gpu_update *u, firth_node *node, firth_map *seen) {
    if (node == u->sum || firth_get(seen, node)) return true;
    firth_put(seen, node, node);
    bool has_row = firth_uses_any(c, node, firth_indices_of(c, u->rows)),
         has_column = firth_uses_any(c, node, firth_indices_of(c, u->columns));
    if (!firth_uses(c, node, u->sum->variable) && !(has_row && has_column)) {
        if (has_row || has_column || firth_uses_any(c, node, firth_indices_of(c, u->terms)))
            FIRTH_PUSH(c->arena, *(has_column ? &u->b : &u->a), node);
        return true;
    }
    for (int i = 0; i < node->input_count; i++)
        if (!find_operands(c, u, node->inputs[i], seen)) return false;
    return node->op != FIRTH_LOAD;
}

static bool match_product(const firth_mapper *g, firth_box nest, firth_gpu_update *u) {
    firth_code *c = g->code;
    *u = (firth_gpu_update){.nest = nest};
    const firth_step *store = firth_store_of(nest);
    if (nest.loops.count < 2 || !store || !split_body(c, u) ||
        firth_typical_count(u->terms) < FEWEST_TERMS)
        return false;
    firth_sort_by_stride(c, nest.loops, store->target);
    if (!sort_loops(c, u, nest.loops.items[nest.loops.count - 1]) ||
        !find_operands(c, u, u->next, &(firth_map){.arena = c->arena}))
        return false;
    return u->a.count && u->a.count <= MOST_OPERANDS && u->b.count && u->b.count <= MOST_OPERANDS;
}

firth_node *firth_lay_out_operand(const firth_mapper *g, const firth_gpu_update *u,
                                  firth_node *operand, firth_block outer, firth_block inner,
                                  firth_block *block) {
    firth_code *c = g->code;
    firth_block loops = {0}, steps = {0};
    FIRTH_EACH (loop, u->batch)
        FIRTH_PUSH(c->arena, loops, *loop);
    firth_add_steps(c, &loops, outer);
    firth_add_steps(c, &loops, inner);
    firth_box filling = {.location = u->nest.location};
    firth_rewriter r = firth_new_rewriter(c);
    FIRTH_EACH (loop, loops)
        firth_replace(&r, (*loop)->variable,
                      firth_extend_box(c, &filling, (*loop)->variable->name, (*loop)->end));
    firth_variable *array =
        firth_define_array(g->maps, "matrix", filling, firth_rewrite(&r, operand), &steps);
    if (steps.count)
        array->extents[0] = firth_greatest(c, firth_all_trips(c, loops), firth_index(c, 0));
    firth_add_steps(c, block, steps);
    return firth_flat_element(c, array, firth_position_in(c, loops));
}

static bool runs_along(firth_code *c, firth_node *operand, firth_block loops) {
    return operand->op == FIRTH_LOAD && operand->input_count &&
           firth_stride_along(c, operand, loops.items[loops.count - 1]->variable) == FIRTH_UNIT;
}

/* The terms follow an operand that is data. Weights are then laid out to suit. */
static void order_terms(const firth_mapper *g, firth_gpu_update *u, firth_block *block) {
    firth_code *c = g->code;
    firth_node *data =
        firth_reads_only_weights(g->maps, u->a.items[0]) ? u->b.items[0] : u->a.items[0];
    firth_nodes loads = firth_loads(c, data);
    for (int i = loads.count - 1; u->may_regroup && i >= 0; i--) {
        if (!loads.items[i]->input_count) continue;
        firth_sort_by_stride(c, u->terms, loads.items[i]);
        break;
    }
    firth_rewriter r = firth_new_rewriter(c);
    for (int side = 0; side < 2; side++) {
        firth_block own = side ? u->columns : u->rows;
        FIRTH_EACH (operand, *(side ? &u->b : &u->a)) {
            if (!firth_reads_only_weights(g->maps, *operand) || runs_along(c, *operand, own) ||
                runs_along(c, *operand, u->terms))
                continue;
            firth_node *laid = firth_lay_out_operand(g, u, *operand, u->terms, own, block);
            firth_put(&r.done, *operand, laid);
            *operand = laid;
        }
    }
    u->next = firth_rewrite(&r, u->next);
}

bool firth_map_product(const firth_mapper *g, firth_box nest, firth_block *block) {
    firth_gpu_update u;
    if (!match_product(g, nest, &u)) return false;
    u.may_regroup = firth_is_reducing(u.terms.items[0]);
    firth_block copies = {0};
    order_terms(g, &u, &copies);
    firth_map_quietly(g, copies, block);
    if (!g->gpu.has_library || !firth_multiply_by_library(g, &u, block))
        firth_tile_on_gpu(g, &u, block);
    return true;
}

static void gather_matrices(firth_maps *m, firth_step *box, firth_block *block) {
    firth_code *c = m->code;
    const firth_mapper g = {m, c, .is_quiet = true};
    firth_gpu_update u;
    firth_block copy = firth_copy_block(c->arena, firth_single(c, box));
    bool is_product = match_product(&g, firth_open_box(c, copy.items[0]), &u);
    u.may_regroup = true;
    if (!is_product || !firth_suits_library(c, &u)) {
        FIRTH_PUSH(c->arena, *block, box);
        return;
    }
    order_terms(&g, &u, block);
    firth_make_matrices(&g, &u, block);
    firth_box terms = {u.terms, .location = box->location};
    firth_add_assign(c, &terms.body, u.sum, u.next);
    u.nest.body = firth_slice(u.before, 0, u.before.count);
    firth_add_box(c, &u.nest.body, terms);
    firth_add_steps(c, &u.nest.body, u.after);
    firth_add_box(c, block, u.nest);
}

void firth_gather_matrices(firth_maps *m) {
    m->code->body = firth_rewrite_boxes(m, m->code->body, gather_matrices);
    firth_inline_maps(m);
}
