/* Loop generation: a tree becomes one of isl's schedule trees, and isl's loops become code. Each
 * band has a mark above it that leads back to the band, and each leaf's name leads back to it. */
#include "loops/schedule/schedule.h"

#include "ir/polynomial.h"

#include <isl/ast_build.h>
#include <isl/schedule.h>
#include <isl/schedule_node.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/union_set.h>

enum { MAX_BANDS = 2 * FIRTH_MAX_DEPTH + FIRTH_MOST_COUNTERS };

typedef struct leaf_domain {
    const firth_tree *leaf;
    firth_variables indices; /* those that the tree has bands for; any others are parameters */
    isl_set *instances;      /* named */
} leaf_domain;

typedef struct generator {
    firth_poly *poly;
    firth_code *code;
    FIRTH_LIST(leaf_domain *) leaves;
    isl_id *iterators[MAX_BANDS];
    const firth_tree *bands[MAX_BANDS];          /* around the place that is being converted */
    firth_map indices;                           /* iterator to node */
    FIRTH_LIST(const firth_statement *) written; /* so far, once for each copy */
} generator;

static isl_schedule *convert_leaf(generator *g, const firth_tree *leaf, int depth) {
    firth_poly *p = g->poly;
    leaf_domain *own = FIRTH_NEW(g->code->arena, leaf_domain);
    own->leaf = leaf;
    for (int outer = 0; outer < depth; outer++)
        if (g->bands[outer]->is_counted)
            FIRTH_PUSH(g->code->arena, own->indices, g->bands[outer]->position->variable);
    bool has_counters = own->indices.count > 0;
    FIRTH_EACH (index, leaf->indices)
        for (int outer = 0; outer < depth; outer++)
            if (has_counters || firth_uses(g->code, g->bands[outer]->position, *index))
                firth_include(g->code, &own->indices, *index);
    const char *name = firth_format(g->code->arena, "S%d", g->leaves.count);
    isl_set *instances =
        isl_set_unbind_params(isl_set_copy(leaf->where), firth_tuple(p, own->indices));
    own->instances =
        firth_keep_set(p, isl_set_set_tuple_id(instances, isl_id_alloc(p->isl, name, own)));
    FIRTH_PUSH(g->code->arena, g->leaves, own);
    return isl_schedule_from_domain(isl_union_set_from_set(isl_set_copy(own->instances)));
}

/* The band's position for each of the leaves from `first` on. */
static isl_multi_union_pw_aff *positions(generator *g, const firth_tree *band, int first) {
    firth_poly *p = g->poly;
    isl_union_map *all = isl_union_map_empty_ctx(p->isl);
    for (int i = first; i < g->leaves.count; i++) {
        const leaf_domain *each = g->leaves.items[i];
        firth_vocabulary v = {.indices = each->indices};
        isl_map *position = isl_set_unbind_params_insert_domain(
            isl_set_from_pw_aff(firth_affine(p, &v, band->position)), firth_tuple(p, v.indices));
        position =
            isl_map_set_tuple_id(position, isl_dim_in, isl_set_get_tuple_id(each->instances));
        all = isl_union_map_add_map(all, position);
    }
    return isl_multi_union_pw_aff_from_union_map(all);
}

static bool is_innermost(const firth_tree *tree) {
    FIRTH_EACH (child, tree->children)
        if ((*child)->kind == FIRTH_BAND || !is_innermost(*child)) return false;
    return true;
}

/* An innermost loop is cut where its branches change. One that is shared out stays whole. */
enum isl_ast_loop_type firth_loop_type(const firth_tree *band) {
    if (band->loop_type) return band->loop_type;
    return is_innermost(band) && !band->tile ? isl_ast_loop_separate : isl_ast_loop_atomic;
}

/* NULL if the tree has no leaf. */
static isl_schedule *convert(generator *g, const firth_tree *tree, int depth) {
    if (tree->kind == FIRTH_LEAF) return convert_leaf(g, tree, depth);
    if (tree->kind == FIRTH_BAND) g->bands[depth++] = tree;
    int first = g->leaves.count;
    isl_schedule *schedule = NULL;
    FIRTH_EACH (child, tree->children) {
        isl_schedule *next = convert(g, *child, depth);
        if (next) schedule = schedule ? isl_schedule_sequence(schedule, next) : next;
    }
    if (tree->kind == FIRTH_SEQUENCE || !schedule) return schedule;

    schedule = isl_schedule_insert_partial_schedule(schedule, positions(g, tree, first));
    isl_schedule_node *band = isl_schedule_node_child(isl_schedule_get_root(schedule), 0);
    isl_schedule_free(schedule);
    band = isl_schedule_node_band_member_set_ast_loop_type(band, 0, firth_loop_type(tree));
    band = isl_schedule_node_insert_mark(band, isl_id_alloc(g->poly->isl, "band", (void *)tree));
    schedule = isl_schedule_node_get_schedule(band);
    isl_schedule_node_free(band);
    return schedule;
}

static const void *user_of(isl_id *id) {
    const void *user = isl_id_get_user(id);
    isl_id_free(id);
    return user;
}

/* A tile is full if it has two positions that are its length, less one, apart. */
isl_set *firth_full_tiles(isl_set *points, int tile) {
    unsigned last = (unsigned)isl_set_dim(points, isl_dim_set) - 1;
    isl_multi_aff *shift = isl_multi_aff_identity_on_domain_space(isl_set_get_space(points));
    shift = isl_multi_aff_set_at(
        shift, (int)last,
        isl_aff_add_constant_si(isl_multi_aff_get_at(shift, (int)last), tile - 1));
    isl_set *full =
        isl_set_intersect(isl_set_preimage_multi_aff(isl_set_copy(points), shift), points);
    full = isl_set_remove_divs(isl_set_project_out(full, isl_dim_set, last, 1));
    isl_map *option =
        isl_map_move_dims(isl_map_from_domain(full), isl_dim_out, 0, isl_dim_in, last - 1, 1);
    return isl_set_set_tuple_name(isl_map_wrap(option), "isolate");
}

static isl_schedule_node *isolate(isl_schedule_node *band, __isl_take isl_set *option) {
    return isl_schedule_node_band_set_ast_build_options(band, isl_union_set_from_set(option));
}

/* What is isolated refers to the bands above, so it can only be said once they are all there. */
static isl_schedule_node *add_isolation(isl_schedule_node *node, void *unused) {
    (void)unused;
    if (isl_schedule_node_get_type(node) != isl_schedule_node_mark) return node;
    const firth_tree *band = user_of(isl_schedule_node_mark_get_id(node));
    if (band && band->isolated) {
        node = isolate(isl_schedule_node_child(node, 0), isl_set_copy(band->isolated));
        node =
            isl_schedule_node_band_member_set_isolate_ast_loop_type(node, 0, band->isolated_type);
        return isl_schedule_node_parent(node);
    }
    if (!band || !band->tile) return node;
    node = isl_schedule_node_child(isl_schedule_node_child(node, 0), 0);
    isl_set *points = isl_set_from_union_set(
        isl_union_map_range(isl_schedule_node_get_prefix_schedule_relation(node)));

    /* Isolating in the band outside this one keeps the test out of its loop. */
    node = isolate(isl_schedule_node_ancestor(node, 3), firth_full_tiles(points, band->tile));
    return isl_schedule_node_child(node, 0);
}

static void translate(generator *g, __isl_take isl_ast_node *node, int depth, firth_block *block);

static firth_node *expression(generator *g, isl_ast_expr *e) {
    return firth_from_expression(g->poly, e, &g->indices);
}

static void translate_leaf(generator *g, isl_ast_node *node, firth_block *block) {
    isl_ast_expr *call = isl_ast_node_user_get_expr(node);
    isl_ast_expr *name = isl_ast_expr_op_get_arg(call, 0);
    const leaf_domain *leaf = user_of(isl_ast_expr_id_get_id(name));
    isl_ast_expr_free(name);
    if (leaf) {
        firth_rewriter r = firth_new_rewriter(g->code);
        for (int i = 0; i < leaf->indices.count; i++)
            firth_replace(&r, leaf->indices.items[i],
                          expression(g, isl_ast_expr_op_get_arg(call, i + 1)));
        firth_add_steps(g->code, block, firth_rewrite_block(&r, leaf->leaf->code));
        if (leaf->leaf->statement) FIRTH_PUSH(g->code->arena, g->written, leaf->leaf->statement);
    }
    isl_ast_expr_free(call);
}

/* isl writes i <= bound or i < bound. */
static firth_node *end_of(generator *g, isl_ast_node *loop) {
    isl_ast_expr *test = isl_ast_node_for_get_cond(loop);
    firth_node *bound = expression(g, isl_ast_expr_op_get_arg(test, 1));
    bool is_inclusive = isl_ast_expr_op_get_type(test) == isl_ast_expr_op_le;
    isl_ast_expr_free(test);
    return is_inclusive ? firth_offset(g->code, bound, 1) : bound;
}

static bool has_written_twice(const generator *g, int first) {
    for (int i = first; i < g->written.count; i++)
        for (int earlier = first; earlier < i; earlier++)
            if (g->written.items[earlier] == g->written.items[i]) return true;
    return false;
}

static void translate_loop(generator *g, isl_ast_node *node, int depth, firth_block *block) {
    firth_code *c = g->code;
    const firth_tree *band = g->bands[depth - 1];
    const isl_id *iterator = g->iterators[depth - 1];
    firth_node *begin = expression(g, isl_ast_node_for_get_init(node));
    if (isl_ast_node_for_is_degenerate(node)) {
        firth_put(&g->indices, iterator, begin);
        translate(g, isl_ast_node_for_get_body(node), depth, block);
        return;
    }
    firth_node *end = end_of(g, node), *stride = expression(g, isl_ast_node_for_get_inc(node));
    bool is_dense = firth_is_constant(stride, 1);
    const char *name = band->loop->variable->name;
    if (band->position->op != FIRTH_LOAD || band->is_counted)
        name = firth_format(c->arena, "%s_block", name);
    firth_step *loop = is_dense
                           ? firth_add_for(c, block, name, begin, end)
                           : firth_add_for(c, block, name, firth_index(c, 0),
                                           firth_divide_up(c, firth_minus(c, end, begin), stride));
    firth_node *index = firth_value_of(c, loop->variable);
    firth_put(&g->indices, iterator,
              is_dense ? index : firth_plus(c, begin, firth_times(c, stride, index)));
    loop->location = band->loop->location;
    loop->style = band->style;
    if (band->loops) FIRTH_PUSH(c->arena, *band->loops, loop);
    FIRTH_EACH (array, band->declared)
        firth_add_declare(c, &loop->body, *array);
    int first = g->written.count;
    translate(g, isl_ast_node_for_get_body(node), depth, &loop->body);
    /* A statement may read ahead in lanes only if no copy of it has stored there by then. */
    if (loop->style.vector && !loop->style.is_independent && has_written_twice(g, first))
        loop->style = (firth_style){0};
}

static void translate_branch(generator *g, isl_ast_node *node, int depth, firth_block *block) {
    firth_node *condition =
        firth_convert(g->code->pool, FIRTH_BOOL, expression(g, isl_ast_node_if_get_cond(node)));
    firth_block body = {0}, other = {0};
    translate(g, isl_ast_node_if_get_then_node(node), depth, &body);
    if (isl_ast_node_if_has_else_node(node) == isl_bool_true)
        translate(g, isl_ast_node_if_get_else_node(node), depth, &other);
    firth_add_if(g->code, block, condition, body, other);
}

static void translate_block(generator *g, isl_ast_node *node, int depth, firth_block *block) {
    isl_ast_node_list *children = isl_ast_node_block_get_children(node);
    for (int i = 0; i < isl_ast_node_list_size(children); i++)
        translate(g, isl_ast_node_list_get_at(children, i), depth, block);
    isl_ast_node_list_free(children);
}

static void translate_band(generator *g, isl_ast_node *node, int depth, firth_block *block) {
    const firth_tree *band = g->bands[depth] = user_of(isl_ast_node_mark_get_id(node));
    if (!band) return;
    isl_ast_node *loops = isl_ast_node_mark_get_node(node);
    /* Trips that are peeled or unrolled have no loop to declare their arrays in. */
    if (band->is_given &&
        (isl_ast_node_get_type(loops) != isl_ast_node_for || isl_ast_node_for_is_degenerate(loops)))
        FIRTH_EACH (array, band->declared)
            firth_add_declare(g->code, block, *array);
    translate(g, loops, depth + 1, block);
}

static void translate(generator *g, isl_ast_node *node, int depth, firth_block *block) {
    switch (isl_ast_node_get_type(node)) {
    case isl_ast_node_user: translate_leaf(g, node, block); break;
    case isl_ast_node_for: translate_loop(g, node, depth, block); break;
    case isl_ast_node_if: translate_branch(g, node, depth, block); break;
    case isl_ast_node_block: translate_block(g, node, depth, block); break;
    case isl_ast_node_mark: translate_band(g, node, depth, block); break;
    default: break;
    }
    isl_ast_node_free(node);
}

static isl_ast_build *start_build(generator *g, isl_schedule *schedule, isl_set *context) {
    isl_ctx *isl = g->poly->isl;
    isl_union_set *domain = isl_schedule_get_domain(schedule);
    context = context ? isl_set_copy(context) : firth_everywhere(g->poly);
    context = isl_set_align_params(context, isl_union_set_get_space(domain));
    isl_union_set_free(domain);
    isl_id_list *iterators = isl_id_list_alloc(isl, MAX_BANDS);
    for (int depth = 0; depth < MAX_BANDS; depth++) {
        g->iterators[depth] = isl_id_alloc(isl, firth_format(g->code->arena, "c%d", depth), NULL);
        iterators = isl_id_list_add(iterators, g->iterators[depth]);
    }
    return isl_ast_build_set_iterators(isl_ast_build_from_context(context), iterators);
}

firth_block firth_generate(firth_poly *p, const firth_tree *tree, isl_set *context) {
    generator g = {.poly = p, .code = p->code, .indices = {.arena = p->code->arena}};
    firth_block block = {0};
    isl_schedule *schedule = convert(&g, tree, 0);
    if (!schedule) return block;
    schedule = isl_schedule_map_schedule_node_bottom_up(schedule, add_isolation, NULL);
    isl_ast_build *build = start_build(&g, schedule, context);
    isl_ast_node *loops = isl_ast_build_node_from_schedule(build, schedule);
    if (loops) translate(&g, loops, 0, &block);
    isl_ast_build_free(build);
    return block;
}
