/* Giving each side its data: twins for the caller's arrays, a cell on the device for each scalar
 * that a launch sets, fetches for the host's single steps, and copies for its nests. */
#include "plan/gpu/sides.h"

#include <string.h>

typedef struct placer {
    firth_sides sides;
    firth_code *code;
    firth_gpu_layout *layout;
    bool is_region;
    bool has_shared; /* the steps so far have given a region's arrays to the device */
    firth_map mentions, cells;
    firth_block start; /* declares the cells */
    firth_rewriter to_device;
    firth_status status;
    firth_error *error;
} placer;

static bool is_on_device(const placer *p, const firth_variable *variable) {
    return firth_get(&p->sides.on_device, variable);
}

static bool is_constant_table(const placer *p, const firth_variable *array) {
    return array->role == FIRTH_DATA || firth_is_weight(p->sides.maps, array);
}

static void require_length(placer *p, const firth_variable *array) {
    if (p->is_region || p->status != FIRTH_OK ||
        !firth_is_constant(array->extents[0], FIRTH_UNKNOWN_EXTENT))
        return;
    p->status = firth_fail(
        p->error, array->parameter ? array->parameter->node->location : FIRTH_NOWHERE,
        FIRTH_UNSUPPORTED,
        "the length of `%s` is needed to copy it to the GPU; give it with --extent", array->name);
}

/* Twins */

static firth_variable *device_name_of(placer *p, firth_variable *array) {
    firth_code *c = p->code;
    if (!firth_is_callers(array) && !is_constant_table(p, array)) {
        array->space = FIRTH_ON_DEVICE;
        return array;
    }
    firth_variable *twin = firth_get(&p->layout->twins, array);
    if (twin) return twin;
    twin = firth_clone_variable(c, array);
    twin->role = array->role == FIRTH_OUTPUT ? FIRTH_OUTPUT : FIRTH_ARGUMENT;
    twin->space = FIRTH_ON_DEVICE;
    twin->may_coincide = array->may_coincide;
    firth_put(&p->layout->twins, array, twin);
    firth_put(&p->layout->originals, twin, array);
    FIRTH_PUSH(c->arena, p->layout->twinned, array);
    require_length(p, array);
    return twin;
}

static firth_node *name_on_device(firth_rewriter *r, firth_node *node) {
    placer *p = r->data;
    bool is_access = node->op == FIRTH_LOAD || node->op == FIRTH_ADDRESS;
    if (!is_access || !node->variable->rank || !is_on_device(p, node->variable)) return node;
    firth_node renamed = *node;
    renamed.variable = device_name_of(p, node->variable);
    return firth_pure(r->code->pool, &renamed);
}

/* Where both are the caller's, a region's host code must see them swapped too. */
static void add_swap(placer *p, const firth_step *swap, firth_block *block) {
    firth_variable *a = swap->target->variable, *b = swap->value->variable;
    bool is_callers = p->is_region && firth_is_callers(a) && !firth_is_in_mixed_ring(a);
    if (!is_on_device(p, a) || is_callers) firth_add_step(p->code, block, *swap);
    if (!is_on_device(p, a)) return;
    firth_add_step(p->code, block,
                   (firth_step){FIRTH_STEP_SWAP, swap->location,
                                firth_address(p->code, device_name_of(p, a), NULL),
                                .value = firth_address(p->code, device_name_of(p, b), NULL)});
}

/* The device's names form rings of their own. */
static void link_rings(firth_code *c, firth_block block) {
    firth_variables named = firth_named_in(c, block);
    FIRTH_EACH (variable, named)
        (*variable)->ring = NULL;
    firth_join_rings(c, block);
}

/* The host's steps */

/* Where the host copies an array from. The caller's pointer may be on either side. */
static firth_variable *source_of(placer *p, firth_variable *array) {
    if (firth_is_callers(array) && (!p->has_shared || !firth_get(&p->sides.written, array)))
        return array;
    return is_on_device(p, array) && !is_constant_table(p, array) ? device_name_of(p, array) : NULL;
}

static void add_copy(firth_code *c, firth_block *block, firth_node *to, firth_node *from,
                     firth_node *bytes) {
    firth_add_gpu_call(c, block, "gpu_copy", FIRTH_ARGUMENTS(to, from, bytes));
}

bool firth_is_fetch(const firth_step *step) {
    if (step->kind != FIRTH_STEP_EFFECT) return false;
    return strcmp(step->value->intrinsic, "gpu_to_host") == 0 ||
           (strcmp(step->value->intrinsic, "gpu_copy") == 0 &&
            step->value->inputs[0]->variable->space == FIRTH_ON_HOST);
}

typedef struct fetcher {
    placer *placer;
    firth_block *block;
} fetcher;

static firth_node *fetch(firth_rewriter *r, firth_node *node) {
    firth_code *c = r->code;
    const fetcher *f = r->data;
    firth_variable *source =
        node->op == FIRTH_LOAD && node->input_count ? source_of(f->placer, node->variable) : NULL;
    if (!source) return node;
    firth_variable *scalar = firth_new_variable(c, source->name, FIRTH_TEMPORARY, node->type);
    add_copy(c, f->block, firth_address(c, scalar, NULL),
             firth_address(c, source, firth_flat_index(c, node)),
             firth_index(c, firth_type_size(node->type)));
    return firth_value_of(c, scalar);
}

/* The step, after fetches of what it reads itself. */
static firth_step *with_fetches(placer *p, const firth_step *step, firth_block *block) {
    firth_rewriter r = firth_new_rewriter(p->code);
    r.finish = fetch;
    r.data = &(fetcher){p, block};
    return firth_rewrite_step(&r, step);
}

static void add_host_step(placer *p, const firth_step *model, firth_block *block) {
    firth_step *step = with_fetches(p, model, block);
    step->body = step->other = (firth_block){0};
    FIRTH_EACH (inner, model->body)
        add_host_step(p, *inner, &step->body);
    FIRTH_EACH (inner, model->other)
        add_host_step(p, *inner, &step->other);
    FIRTH_PUSH(p->code->arena, *block, step);
}

/* A region's arrays may overlap, so its nests use them where the caller has them. */
static void use_in_place(placer *p, firth_variable *array, bool is_written, bool *needs) {
    firth_include(p->code, &p->layout->on_host, array);
    needs[0] |= p->has_shared && firth_get(&p->sides.written, array);
    needs[1] |= p->has_shared && is_written;
    if (firth_is_in_mixed_ring(array) && p->status == FIRTH_OK)
        p->status = firth_fail(p->error, FIRTH_NOWHERE, FIRTH_UNSUPPORTED,
                               "the host needs `%s`, which swaps with a local array on the GPU",
                               array->name);
}

static void add_host_nests(placer *p, firth_block nests, firth_block *block) {
    firth_code *c = p->code;
    firth_variables named = firth_named_in(c, nests), changed = firth_changed_in(c, nests),
                    declared = firth_declared_in(c, nests);
    firth_rewriter r = firth_new_rewriter(c);
    firth_block after = {0};
    bool needs[2] = {false, false}; /* to fetch the caller's arrays, and to share them anew */
    FIRTH_EACH (each, named) {
        firth_variable *array = *each;
        bool is_written = firth_is_among(changed, array);
        if (p->is_region && array->rank &&
            (firth_is_callers(array) || firth_is_in_mixed_ring(array))) {
            use_in_place(p, array, is_written, needs);
            continue;
        }
        firth_variable *source = array->rank ? source_of(p, array) : NULL;
        if (!source) continue;
        require_length(p, array);
        firth_variable *own = firth_clone_variable(c, array);
        own->space = FIRTH_ON_HOST;
        firth_put(&r.renamed, array, own);
        if (firth_is_among(declared, array)) continue;
        firth_add_declare(c, block, own);
        firth_node *here = firth_address(c, own, NULL), *there = firth_address(c, source, NULL);
        add_copy(c, block, here, there, firth_bytes_in(c, own));
        if (is_written) add_copy(c, &after, there, here, firth_bytes_in(c, own));
    }
    if (needs[0]) firth_add_gpu_call(c, block, "gpu_to_host", NULL);
    firth_add_steps(c, block, firth_rewrite_block(&r, nests));
    if (needs[1]) firth_add_gpu_call(c, block, "gpu_to_device", NULL);
    firth_add_steps(c, block, after);
}

/* The device's steps */

static firth_variable *cell_of(placer *p, const firth_variable *scalar) {
    firth_code *c = p->code;
    firth_variable *cell = firth_get(&p->cells, scalar);
    if (cell) return cell;
    cell = firth_new_buffer(c, scalar->name, scalar->type, 1, FIRTH_ARGUMENTS(firth_index(c, 1)));
    cell->space = FIRTH_ON_DEVICE;
    firth_put(&p->cells, scalar, cell);
    firth_add_declare(c, &p->start, cell);
    return cell;
}

static bool is_set_first(firth_code *c, firth_block body, const firth_variable *scalar) {
    FIRTH_EACH (step, body) {
        int mentions = firth_mentions_in(c, (firth_block){step, 1, 1}, scalar);
        if (mentions)
            return mentions == 1 && (*step)->target && (*step)->target->variable == scalar;
    }
    return false;
}

/* A launch keeps each scalar that it shares with other steps in a variable of its own. */
static void add_launch(placer *p, const firth_step *model, firth_block *block) {
    firth_code *c = p->code;
    firth_variables named = firth_named_in(c, model->body),
                    changed = firth_changed_in(c, model->body);
    firth_map inside = {.arena = c->arena};
    firth_count_mentions(c, model->body, &inside, 1);
    firth_rewriter own = firth_new_rewriter(c);
    firth_block body = {0}, stores = {0}, fetches = {0};
    FIRTH_EACH (each, named) {
        firth_variable *scalar = *each;
        bool is_set = firth_is_among(changed, scalar), stays = is_on_device(p, scalar);
        bool is_private =
            (is_set && !firth_is_one_block(model)) ||
            (stays && firth_tally(&inside, scalar) == firth_tally(&p->mentions, scalar));
        if (scalar->rank || scalar->role == FIRTH_INDEX || is_private || !(is_set || stays))
            continue;
        firth_rename_all(&own, (firth_variables){each, 1, 1});
        firth_node *value = firth_value_of(c, scalar), *local = firth_rewrite(&own, value),
                   *cell = firth_flat_element(c, cell_of(p, scalar), firth_index(c, 0));
        if (!is_set_first(c, model->body, scalar))
            firth_add_assign(c, &body, local, stays ? cell : value);
        if (is_set) firth_add_assign(c, &stores, cell, local);
        if (is_set && !stays)
            add_copy(c, &fetches, firth_address(c, scalar, NULL),
                     firth_address(c, cell->variable, NULL),
                     firth_index(c, firth_type_size(scalar->type)));
    }
    firth_add_steps(c, &body,
                    firth_rewrite_block(&own, firth_rewrite_block(&p->to_device, model->body)));
    if (stores.count && model->block_threads > 1) {
        firth_add_barrier(c, &body);
        firth_add_for_first_thread(c, &body, stores);
    } else {
        firth_add_steps(c, &body, stores);
    }
    firth_add_step(c, block, *model)->body = body;
    firth_add_steps(c, block, fetches);
}

static void add_product(placer *p, const firth_step *call, firth_block *block) {
    firth_code *c = p->code;
    firth_step *step = firth_rewrite_step(&p->to_device, call);
    step->nest =
        firth_rewrite_block(&p->to_device, firth_single(c, (firth_step *)call->nest)).items[0];
    FIRTH_PUSH(c->arena, *block, step);
}

/* Blocks */

static firth_block place_block(placer *p, firth_block block);

static void add_control(placer *p, const firth_step *model, firth_block *block) {
    firth_code *c = p->code;
    if (model->kind == FIRTH_STEP_SWAP) {
        add_swap(p, model, block);
    } else if (model->kind == FIRTH_STEP_DECLARE) {
        firth_step *step = firth_add_step(c, block, *model);
        if (is_on_device(p, step->variable)) step->variable = device_name_of(p, step->variable);
    } else {
        firth_block other = place_block(p, model->other);
        firth_step *step = with_fetches(p, model, model->kind == FIRTH_STEP_WHILE ? &other : block);
        step->other = other;
        step->body = place_block(p, model->body);
        FIRTH_PUSH(c->arena, *block, step);
    }
}

static firth_location first_location(firth_code *c, firth_block steps) {
    firth_block all = firth_all_steps(c, steps);
    FIRTH_EACH (step, all)
        if ((*step)->location.line || (*step)->location.node) return (*step)->location;
    return FIRTH_NOWHERE;
}

static firth_block place_block(placer *p, firth_block block) {
    firth_code *c = p->code;
    firth_block result = {0}, unused = {0};
    for (int at = 0, end; at < block.count; at = end) {
        const firth_step *step = block.items[at];
        firth_side side = firth_side_of(&p->sides, step);
        bool runs_on = side == FIRTH_HOST_NEST || side == FIRTH_ONE_THREAD;
        for (end = at + 1; runs_on && end < block.count; end++)
            if (firth_side_of(&p->sides, block.items[end]) != side) break;
        firth_block run = firth_slice(block, at, end);
        if (side == FIRTH_CONTROL)
            add_control(p, step, &result);
        else if (side == FIRTH_HOST_STEP)
            add_host_step(p, step, &result);
        else if (side == FIRTH_HOST_NEST)
            add_host_nests(p, run, &result);
        else if (side == FIRTH_ONE_THREAD)
            add_launch(
                p, firth_add_launch(c, &unused, first_location(c, run), firth_index(c, 1), 1, run),
                &result);
        else
            (step->kind == FIRTH_STEP_LAUNCH ? add_launch : add_product)(p, step, &result);
    }
    return result;
}

/* A program's input is shared as late as can be, once the checks on its size have passed. */
static firth_block declare_inputs(const placer *p, firth_block block) {
    firth_code *c = p->code;
    firth_block result = {0};
    firth_map declared = {.arena = c->arena};
    FIRTH_EACH (step, block) {
        firth_variables named = firth_named_in(c, firth_single(c, *step));
        FIRTH_EACH (twin, named) {
            const firth_variable *original = firth_get(&p->layout->originals, *twin);
            if (!original || original->role != FIRTH_ARGUMENT || firth_get(&declared, *twin))
                continue;
            firth_put(&declared, *twin, *twin);
            firth_add_declare(c, &result, *twin);
        }
        FIRTH_PUSH(c->arena, result, *step);
    }
    return result;
}

firth_status firth_place_on_gpu(firth_maps *m, const char *prefix, firth_gpu_layout **layout,
                                firth_error *error) {
    firth_code *c = m->code;
    firth_map empty = {.arena = c->arena};
    *layout = FIRTH_NEW(c->arena, firth_gpu_layout);
    (*layout)->twins = (*layout)->originals = empty;
    placer p = {firth_choose_sides(m), c,     *layout, !m->is_loaded,
                m->is_loaded,          empty, empty,   .error = error};
    p.to_device = firth_new_rewriter(c);
    p.to_device.finish = name_on_device;
    p.to_device.data = &p;
    firth_count_mentions(c, c->body, &p.mentions, 1);
    firth_block body = place_block(&p, firth_slice(c->body, 0, p.sides.leading));
    if (p.is_region) firth_add_gpu_call(c, &body, "gpu_upload", NULL);
    p.has_shared = true;
    firth_add_steps(c, &body,
                    place_block(&p, firth_slice(c->body, p.sides.leading, c->body.count)));
    firth_add_steps(c, &p.start, p.is_region ? body : declare_inputs(&p, body));
    (*layout)->written = p.sides.written;
    link_rings(c, p.start);
    c->body = firth_call_launches(c, p.start, prefix, *layout);
    return p.status;
}
