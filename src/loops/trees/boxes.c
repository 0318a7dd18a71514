#include "loops/trees/boxes.h"

#include "loops/trees/trees.h"
#include "maps/product.h"
#include "opt/normalise.h"
#include "poly/bounds.h"

typedef struct steered_box {
    firth_maps *maps;
    firth_step *step;
    const char *mark; /* of the engine that takes it */
    firth_steered *kernel;
    firth_goal goal;
    firth_part whole;
    firth_notation notation;
    firth_given_tree given;
} steered_box;

/* The model may fear more than is there, where subscripts are not affine. */
static firth_dependences dependences_of(const firth_nest *nest) {
    firth_dependences all = firth_find_dependences(nest), real = {0};
    FIRTH_EACH (d, all) {
        const firth_step *loop =
            d->level < firth_shared_depth(d->source, d->sink) ? d->source->loops[d->level] : NULL;
        if (!loop || !loop->style.is_independent || loop->style.reduces)
            FIRTH_PUSH(nest->poly->code->arena, real, *d);
    }
    return real;
}

static bool model(steered_box *b) {
    firth_code *c = b->maps->code;
    firth_poly *p;
    firth_error ignored;
    if (firth_open_poly(c, &p, &ignored) != FIRTH_OK) return false;
    firth_block steps = firth_find_reductions(c, firth_single(c, b->step), !b->maps->exact);
    firth_nest *nest = firth_model(p, NULL, steps, &(firth_map){.arena = c->arena});
    if (!nest) return false;
    b->goal = (firth_goal){.cpu = b->maps->cpu, .exact = b->maps->exact};
    b->whole = firth_whole(nest, &b->goal, dependences_of(nest));
    b->notation = firth_notation_of(&b->whole);
    return !firth_poly_failed(p) && b->whole.pieces.count && firth_common_depth(&b->whole);
}

static const char *mark_of(firth_maps *m, firth_step *step) {
    firth_box box = firth_open_box(m->code, step);
    firth_product_map product;
    return !firth_holds_box(box.body) && firth_match_product(m, box, &product) ? "product" : "map";
}

/* Leaves `given` without a tree if the entry has none, or has Firth's own. */
static firth_status read_entry(steered_box *b, firth_error *error) {
    const firth_yaml *wanted = b->kernel->entry ? b->kernel->entry->tree : NULL;
    if (!model(b))
        return wanted ? firth_fail(error, wanted->location, FIRTH_BAD_INPUT,
                                   "this kernel can have no tree, since Firth has no model of it")
                      : FIRTH_OK;
    firth_tree *own = firth_new_tree(&b->whole, FIRTH_LEAF);
    own->engine = b->mark;
    const firth_yaml *text = firth_write_tree(&b->notation, &b->whole, own);
    if (wanted && !firth_is_own_tree(&b->notation, text, wanted)) {
        FIRTH_TRY(firth_read_tree(&b->notation, &b->whole, wanted, own->engine, &b->given, error));
        firth_note_change(b->maps->code->steering, b->kernel);
        text = wanted;
    }
    firth_describe_kernel(&b->notation, &b->whole, text, NULL, &b->kernel->topic);
    return FIRTH_OK;
}

/* There is no entry to test at, so Firth's own loops are the other side of a branch. Each side has
 * its own arrays, since Firth may reshape them. */
static firth_status make_branch(const steered_box *b, firth_node **test, firth_block *group,
                                firth_error *error) {
    firth_code *c = b->maps->code;
    firth_poly *p = b->whole.poly;
    firth_block loops;
    FIRTH_TRY(firth_generate_given(&b->whole, &b->given, &loops, error));
    isl_set *anywhere = firth_keep_set(p, firth_everywhere(p));
    firth_node *fits =
        firth_not(c, firth_from_set(p, isl_set_copy(b->whole.nest->violations), anywhere));
    *test = firth_both(c, fits, firth_from_set(p, isl_set_copy(b->given.assumed), anywhere));
    if (firth_poly_failed(p) || firth_is_constant(*test, false) || !firth_is_plausible(fits))
        return firth_fail(error, b->given.location, FIRTH_BAD_INPUT,
                          "this kernel can have no tree, since a subscript may leave its axis");
    firth_rewriter apart = firth_new_rewriter(c);
    firth_rename_all(&apart, firth_declared_in(c, loops));
    loops = firth_rewrite_block(&apart, loops);
    firth_variables declared = firth_declared_in(c, loops);
    firth_rewriter flat = firth_new_flattener(c, &declared);
    firth_add_step(c, group,
                   (firth_step){FIRTH_STEP_GROUP, b->step->location,
                                .body = firth_rewrite_block(&flat, loops)});
    return FIRTH_OK;
}

void firth_steer_box(firth_maps *m, firth_step *box, firth_box_rewrite *schedule,
                     firth_block *block) {
    firth_code *c = m->code;
    firth_steering *s = c->steering;
    steered_box b = {m, box, .mark = mark_of(m, box)};
    b.kernel = firth_open_kernel(c, firth_name_kernel(c, box, b.mark), firth_single(c, box));
    firth_error error;
    firth_status status = firth_wants_tree(s, b.kernel) ? read_entry(&b, &error) : FIRTH_OK;
    firth_node *test = firth_truth(c, false);
    firth_block given = {0}, usual = {0};
    if (status == FIRTH_OK && b.given.tree && !b.given.tree->engine)
        status = make_branch(&b, &test, &given, &error);
    if (status != FIRTH_OK) test = firth_truth(c, false);
    firth_begin_marks(s, b.given.box_choices);
    if (!firth_is_constant(test, true)) schedule(m, box, given.count ? &usual : block);
    if (firth_end_marks(s, status, &error) != FIRTH_OK) firth_refuse_entry(s, b.kernel, &error);
    if (given.count) firth_add_if(c, block, test, given, usual);
    b.kernel->is_taken = b.kernel->is_followed = true;
    s->current = NULL;
}
